/* SPDX-License-Identifier: Apache-2.0 */
/* Threads that share out the tasks of one job at a time. */
#ifndef VITRO_CPU_POOL_H
#define VITRO_CPU_POOL_H

#include <vitro/plugin.h>

struct cpu_pool;

/* The caller is worker 0. */
typedef void cpu_task_fn(void *job, int task, int worker);

/* @workers counts the caller. The threads start when a job first needs them. */
struct cpu_pool *cpu_pool_new(struct vitro_context *ctx, int workers);
void cpu_pool_free(struct cpu_pool *pool);

/*
 * Returns when all tasks are done. A caller that finds the pool busy does them all
 * itself. Where they are @pinned, each worker does those that it was dealt, and no others.
 * The result says whether another thread did any.
 */
bool cpu_pool_run(struct cpu_pool *pool, cpu_task_fn *run, void *job, int tasks, bool pinned);

/* Those that wait do not fall asleep yet. */
void cpu_pool_keep_awake(struct cpu_pool *pool);

#endif
