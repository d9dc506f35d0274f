// SPDX-License-Identifier: Apache-2.0
/* Running an executable. Nothing here allocates or looks anything up. */
#include <string.h>

#include "cpu.h"

void cpu_report_fault(struct cpu_frame *frame, int insn, long element, long index)
{
	const struct cpu_step *step = vitro_container_of(frame, struct cpu_worker, frame)->step;
	struct cpu_executable *x = step->executable;

	pthread_mutex_lock(&x->fault_lock);
	vitro_faults_add(&x->faults, &(struct vitro_fault){ &step->launch->kernel->insns[insn],
							    element, index });
	pthread_mutex_unlock(&x->fault_lock);
}

static void run_task(void *job, int task, int self)
{
	const struct cpu_step *step = job;
	struct cpu_executable *x = step->executable;
	struct cpu_worker *worker = &x->workers[self];
	int64_t units = step->launch->units;

	if (worker->serial != x->serial) {
		worker->serial = x->serial;
		worker->step = step;
		worker->frame.scratch_holds = -1;
	}
	if (step->n_watches) {
		worker->tallies = x->tallies + task * step->n_watches;
		memset(worker->tallies, 0, step->n_watches * sizeof(*worker->tallies));
	}
	step->kernel(step->args, units * task / step->tasks, units * (task + 1) / step->tasks,
		     &worker->frame);
}

int cpu_run_step(struct cpu_step *step, struct vitro_run *run)
{
	struct cpu_executable *x = step->executable;
	int status = step->n_watches ? cpu_watch_begin(step) : 0;

	if (!status) {
		x->serial++;
		cpu_pool_run(x->device->pool, run_task, step, step->tasks);
		if (x->faults.count || x->faults.lost)
			status = vitro_faults_check(x->plan, &x->faults, step->launch->kernel);
	}
	return step->n_watches ? cpu_watch_end(step, run, status) : status;
}

int cpu_launch(struct vitro_executable *executable, void *const *inputs, void *const *outputs,
	       struct vitro_run *run)
{
	struct cpu_executable *x = vitro_container_of(executable, struct cpu_executable, base);
	struct cpu_float_mode callers = cpu_float_mode_enter();
	int status = vitro_plan_deliver_empty(x->plan, run);

	for (const struct cpu_binding *b = x->bindings; b < x->bindings + x->n_bindings; b++)
		*b->arg = (b->buffer->kind == VITRO_BUFFER_INPUT ? inputs :
								   outputs)[b->buffer->index];
	x->faults.count = 0;
	x->faults.lost = false;
	for (int i = 0; i < x->n_steps && !status; i++)
		status = cpu_run_step(&x->steps[i], run);
	cpu_float_mode_leave(callers);
	return status;
}
