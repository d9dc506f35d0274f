// SPDX-License-Identifier: Apache-2.0
/* Running an executable. Nothing here looks anything up, and only records allocate. */
#include <string.h>

#include "cpu.h"

static const struct cpu_step *step_of(struct cpu_frame *frame)
{
	struct cpu_worker *worker = vitro_container_of(frame, struct cpu_worker, frame);

	return &worker->step->executable->steps[frame->launch];
}

void cpu_report_fault(struct cpu_frame *frame, int index, long element, long value)
{
	const struct vitro_insn *insn = &step_of(frame)->launch->kernel->insns[index];
	struct cpu_executable *x = step_of(frame)->executable;

	frame->failed |= !insn->side;
	pthread_mutex_lock(&x->fault_lock);
	vitro_faults_add(&x->faults, &(struct vitro_fault){ insn, element, value });
	pthread_mutex_unlock(&x->fault_lock);
}

int cpu_act(struct cpu_frame *frame, int index, void *data)
{
	const struct vitro_kernel *kernel = step_of(frame)->launch->kernel;
	const struct vitro_insn *insn = &kernel->insns[index];
	struct cpu_executable *x = step_of(frame)->executable;

	if (insn->kind == VITRO_INSN_CONTROL)
		x->status =
			vitro_flow_act(&x->flow, insn->op, insn->node, (void *[]){ data, NULL });
	else
		x->status = vitro_flow_show(&x->flow, &kernel->taps[insn->tap], data);
	return x->status;
}

void cpu_give_up(struct cpu_frame *frame)
{
	struct cpu_executable *x = step_of(frame)->executable;

	x->status = vitro_run_check(x->flow.run);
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
		worker->frame.launch = step->launch - x->code.launches;
		worker->frame.scratch_holds = -1;
		worker->frame.failed = false;
		worker->frame.checks = step->checks;
		worker->frame.items = step->items;
		worker->frame.quiet = step->quiet;
		worker->frame.iteration = x->flow.iteration + x->flow.depth;
		worker->frame.windows = step->windows;
		worker->frame.cancels = x->cancels.count;
		worker->frame.cancels_seen = x->cancels.seen;
		worker->frame.note = step->takes_notes ? cpu_watch_note : NULL;
	}
	if (step->takes_notes) {
		worker->notes = &x->notes[task];
		worker->notes->count = 0;
	}
	if (step->counts) {
		worker->tallies = x->tallies + task * step->n_watches;
		memset(worker->tallies, 0, step->n_watches * sizeof(*worker->tallies));
	}
	step->kernel(step->args, units * task / step->tasks, units * (task + 1) / step->tasks,
		     &worker->frame);
}

/* Tasks that make notes stay with their workers, so that every run gives the same records. */
static int run_tasks(struct cpu_step *step)
{
	struct cpu_executable *x = step->executable;
	int64_t start = x->code.timed ? vitro_clock() : 0;

	x->serial++;
	if (step->launch->call)
		x->status = vitro_host_call_run(x->plan, step->launch, step->args);
	else if (x->pace.alone)
		for (int task = 0; task < step->tasks; task++)
			run_task(step, task, 0);
	else
		x->helped |= cpu_pool_run(x->device->pool, run_task, step, step->tasks,
					  step->takes_notes);
	if (x->code.timed)
		vitro_code_timed(&x->code, &(struct vitro_timing){ step->launch - x->code.launches,
								   start, vitro_clock() });
	if (x->status || (!x->faults.count && !x->faults.lost))
		return x->status;
	if (cpu_runs_loop(step))
		step = &x->steps[x->workers[0].frame.launch];
	return vitro_faults_check(x->plan, &x->faults, step->launch->kernel);
}

static int run_dispatched(const struct vitro_dispatch *dispatch)
{
	struct cpu_step step = *(struct cpu_step *)dispatch->job;

	step.args = (void **)dispatch->args;
	step.checks = dispatch->checks;
	step.items = dispatch->items;
	step.quiet = dispatch->quiet;
	return run_tasks(&step);
}

static int dispatch(struct cpu_step *step)
{
	struct cpu_executable *x = step->executable;

	return vitro_dispatch_run(&(struct vitro_dispatch){
		.launch = step->launch - x->code.launches,
		.args = step->args,
		.iteration = x->flow.iteration,
		.n_loops = x->flow.depth,
		.code = &x->code,
		.run = step->kernel || step->launch->call ? run_dispatched : NULL,
		.job = step,
	});
}

int cpu_run_kernel(struct cpu_step *step)
{
	return step->executable->code.dispatched ? dispatch(step) : run_tasks(step);
}

int cpu_run_step(struct cpu_step *step)
{
	struct cpu_executable *x = step->executable;
	int status;

	if (!step->in_calls)
		return cpu_run_kernel(step);
	if (step->windows)
		vitro_windows_fill(&x->flow, step->launch->kernel, x->flow.iteration,
				   step->windows);
	status = step->n_watches || step->launch->n_tile_taps ? cpu_watch_run(step) :
								cpu_run_kernel(step);
	return status || !x->offers ? status : cpu_withdraw_spent(step);
}

/* Returns the next step, or a negative status. */
static int take_step(struct cpu_executable *x, int index)
{
	struct cpu_step *step = &x->steps[index];
	const struct vitro_kernel *kernel = step->launch->kernel;
	void *operands[2] = { NULL };
	int status;

	if (!step->in_calls)
		return index + 1;
	status = x->offers ? cpu_withdraw_overwritten(step) : 0;
	if (status)
		return status;
	if (kernel->form != VITRO_FORM_CONTROL)
		return cpu_run_step(step) ?: index + 1;
	if (cpu_runs_loop(step) && !x->offers)
		return run_tasks(step) ?: step->launch->jump;
	if (x->code.dispatched && dispatch(step))
		return vitro_error_status(x->plan->ctx);
	for (int i = 0; i < kernel->n_insns; i++) {
		const struct vitro_insn *insn = &kernel->insns[i];

		operands[i] = (char *)step->args[insn->arg] +
			      insn->at.offset * vitro_dtype_size(insn->dtype);
	}
	return vitro_flow_step(&x->flow, step->launch, index, operands);
}

int cpu_take(struct cpu_frame *frame, int launch)
{
	struct cpu_executable *x = step_of(frame)->executable;

	x->status = vitro_min(take_step(x, launch), 0);
	return x->status;
}

static void record_pace(struct cpu_executable *x, int64_t time)
{
	cpu_pace_record(&x->pace, time, x->helped);
	x->helped = false;
	if (x->pace.on_trial && x->pace.alone)
		cpu_pool_keep_awake(x->device->pool);
}

int cpu_launch(struct vitro_executable *executable, void *const *inputs, void *const *outputs,
	       struct vitro_run *run)
{
	struct cpu_executable *x = vitro_container_of(executable, struct cpu_executable, base);
	int next = vitro_plan_deliver_empty(x->plan, run);
	int64_t start = x->paced ? vitro_clock() : 0;

	for (const struct cpu_binding *b = x->bindings; b < x->bindings + x->n_bindings; b++)
		*b->arg = (b->buffer->kind == VITRO_BUFFER_INPUT ? inputs :
								   outputs)[b->buffer->index];
	x->faults.count = 0;
	x->faults.lost = false;
	x->flow.run = run;
	x->flow.depth = 0;
	x->cancels = vitro_run_cancels(run);
	x->status = 0;
	if (x->code.monitoring)
		next = next ?: vitro_code_begin_run(&x->code, false);
	while (next >= 0 && next < x->code.n_launches)
		next = vitro_run_check(run) ?: take_step(x, next);
	if (x->paced)
		record_pace(x, vitro_clock() - start);
	cpu_forget_offers(x);
	next = vitro_min(next, 0);
	return x->code.monitoring ? vitro_code_end_run(&x->code, next) : next;
}
