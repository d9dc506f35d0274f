// SPDX-License-Identifier: Apache-2.0
/*
 * Each worker is dealt an even run of tasks, so that it meets the same data in
 * one kernel after another, and then takes what others have left, from the far
 * end. A job waits for its tasks and never for a thread: one that is asleep or
 * descheduled holds nothing up, unless the tasks are pinned.
 */
#include <fenv.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pool.h"

/* Two lines, as neighbours are prefetched together. */
#define APART __attribute__((aligned(128)))

/* A waiting thread offers its core every few microseconds, and sleeps after some hundred. */
#define SPINS_PER_YIELD 256
#define YIELDS_BEFORE_SLEEP 64

/* Set in a worker's tasks where no other may take them. */
#define PINNED ((uint64_t)1 << 63)

struct worker {
	_Atomic uint64_t tasks APART; /* the next in the low half, and the end in the high */
	struct cpu_pool *pool;
	pthread_t thread;
};

struct cpu_pool {
	/* Read only by a thread that holds a task, which the job cannot outrun. */
	cpu_task_fn *run;
	void *job;

	struct vitro_context *ctx;
	int n_workers;
	int n_started;
	unsigned int generation; /* of the process that has the threads; 0 before they start */

	atomic_int unfinished APART;
	atomic_uint busy APART; /* the generation of the caller that has it, or 0 */
	atomic_int sleepers;
	atomic_int wakers_core;
	atomic_uint alarm;
	atomic_uint nudges;
	atomic_bool closing;
	struct worker workers[];
};

/* Returns whether it gave the core away. */
static bool relax(unsigned int *spins)
{
	if (++*spins % SPINS_PER_YIELD == 0) {
		sched_yield();
		return true;
	}
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
	return false;
}

/*
 * The kernel often puts a new or a woken thread on its waker's core, and leaves
 * the two to share that. Taking the core out of the thread's mask moves it at once.
 * The mask is then put back, so it never has a core more, nor for long a core fewer.
 */
static void move_off(pthread_t thread, int core)
{
	cpu_set_t given, others;

	if (pthread_getaffinity_np(thread, sizeof(given), &given))
		return;
	others = given;
	CPU_CLR(core, &others);
	if (CPU_COUNT(&others) && !CPU_EQUAL(&others, &given) &&
	    !pthread_setaffinity_np(thread, sizeof(others), &others))
		pthread_setaffinity_np(thread, sizeof(given), &given);
}

static bool holds_tasks(uint64_t tasks)
{
	return (uint32_t)tasks < (tasks & ~PINNED) >> 32;
}

static int take(struct worker *from, bool last)
{
	uint64_t tasks = atomic_load(&from->tasks);

	while (holds_tasks(tasks) && !(last && tasks & PINNED))
		if (atomic_compare_exchange_weak(&from->tasks, &tasks,
						 last ? tasks - ((uint64_t)1 << 32) : tasks + 1))
			return last ? (int)(tasks >> 32) - 1 : (int)(uint32_t)tasks;
	return -1;
}

/* Returns how many tasks it did. */
static int work(struct cpu_pool *pool, int self)
{
	int done = 0, task;

	for (int i = 0; i < pool->n_workers; i++) {
		struct worker *from = &pool->workers[(self + i) % pool->n_workers];

		for (; (task = take(from, i > 0)) >= 0; done++)
			pool->run(pool->job, task, self);
	}
	if (done)
		atomic_fetch_sub(&pool->unfinished, done);
	return done;
}

static bool is_called(struct worker *worker)
{
	return holds_tasks(atomic_load(&worker->tasks)) || atomic_load(&worker->pool->closing);
}

static void doze(struct worker *worker)
{
	struct cpu_pool *pool = worker->pool;
	unsigned int alarm = atomic_load(&pool->alarm);

	atomic_fetch_add(&pool->sleepers, 1);
	if (is_called(worker))
		return;
	syscall(SYS_futex, &pool->alarm, FUTEX_WAIT_PRIVATE, alarm, NULL, NULL, 0);
	if (sched_getcpu() == pool->wakers_core && !pool->closing)
		move_off(pthread_self(), pool->wakers_core);
}

static void wake(struct cpu_pool *pool)
{
	if (!atomic_load(&pool->sleepers) || !atomic_exchange(&pool->sleepers, 0))
		return;
	pool->wakers_core = sched_getcpu();
	atomic_fetch_add(&pool->alarm, 1);
	syscall(SYS_futex, &pool->alarm, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void *serve(void *data)
{
	struct worker *worker = data;
	struct cpu_pool *pool = worker->pool;
	unsigned int spins = 0, nudges = 0;

	fesetenv(FE_DFL_ENV);
	for (;;) {
		if (holds_tasks(atomic_load(&worker->tasks))) {
			work(pool, worker - pool->workers);
			spins = 0;
		} else if (!relax(&spins)) {
			continue;
		} else if (atomic_load(&pool->closing)) {
			return NULL;
		} else if (spins >= SPINS_PER_YIELD * YIELDS_BEFORE_SLEEP) {
			if (nudges == atomic_load(&pool->nudges))
				doze(worker);
			nudges = atomic_load(&pool->nudges);
			spins = 0;
		}
	}
}

/* Again in a forked child, which may have inherited a part of a job. */
static void start(struct cpu_pool *pool)
{
	int error = 0;

	pool->generation = vitro_generation();
	for (int i = 0; i < pool->n_workers; i++) {
		pool->workers[i].pool = pool;
		pool->workers[i].tasks = 0;
	}
	for (pool->n_started = 1; pool->n_started < pool->n_workers && !error;) {
		struct worker *worker = &pool->workers[pool->n_started];

		error = vitro_thread_start(&worker->thread, serve, worker);
		if (!error)
			move_off(worker->thread, sched_getcpu());
		pool->n_started += !error;
	}
	if (error)
		vitro_log_message(pool->ctx, VITRO_LOG_WARNING, "running on %d of %d threads: %s",
				  pool->n_started, pool->n_workers, strerror(error));
}

bool cpu_pool_run(struct cpu_pool *pool, cpu_task_fn *run, void *job, int tasks, bool pinned)
{
	int workers = vitro_min(pool->n_workers, tasks), done;
	unsigned int spins = 0, generation = vitro_generation();

	if (workers < 2 || atomic_exchange(&pool->busy, generation) == generation) {
		for (int task = 0; task < tasks; task++)
			run(job, task, 0);
		return false;
	}
	if (pool->generation != generation)
		start(pool);
	if (pinned)
		workers = vitro_min(workers, pool->n_started);
	pool->run = run;
	pool->job = job;
	atomic_store_explicit(&pool->unfinished, tasks, memory_order_relaxed);
	for (int i = workers - 1; i >= 0; i--)
		atomic_store_explicit(&pool->workers[i].tasks,
				      (uint64_t)tasks * (i + 1) / workers << 32 |
					      (uint64_t)tasks * i / workers | (pinned ? PINNED : 0),
				      memory_order_release);
	atomic_thread_fence(memory_order_seq_cst);
	wake(pool);
	done = work(pool, 0);
	while (atomic_load(&pool->unfinished))
		relax(&spins);
	atomic_store_explicit(&pool->busy, 0, memory_order_release);
	return done < tasks;
}

void cpu_pool_keep_awake(struct cpu_pool *pool)
{
	atomic_fetch_add_explicit(&pool->nudges, 1, memory_order_relaxed);
}

struct cpu_pool *cpu_pool_new(struct vitro_context *ctx, int workers)
{
	size_t size = sizeof(struct cpu_pool) + workers * sizeof(struct worker);
	struct cpu_pool *pool = aligned_alloc(_Alignof(struct cpu_pool), size);

	if (!pool) {
		vitro_fail_memory(ctx);
		return NULL;
	}
	memset(pool, 0, size);
	pool->ctx = ctx;
	pool->n_workers = workers;
	return pool;
}

void cpu_pool_free(struct cpu_pool *pool)
{
	if (!pool)
		return;
	atomic_store(&pool->closing, true);
	wake(pool);
	for (int i = 1; i < pool->n_started && pool->generation == vitro_generation(); i++)
		pthread_join(pool->workers[i].thread, NULL);
	free(pool);
}
