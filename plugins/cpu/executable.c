// SPDX-License-Identifier: Apache-2.0
/* Making an executable: plan, compile, place the memory, and run what needs running only once. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cpu.h"
#include "schedule.h"

#define HUGE_PAGE ((size_t)2 << 20)
#define CACHE_LINES 128

/* A task is long enough to be worth waking a core for, and short enough to share out evenly. */
#define TASK_CYCLES 8000
#define TASK_LIMIT 512

/* A call of fewer cycles, for each launch and in all, starts on one thread. */
#define LONE_LAUNCH_CYCLES 20000
#define LONE_CYCLES 64000

/* With taps, each task also ends in half-empty stages, and in tallies that change cores. */
#define WATCHED_TASKS_PER_CORE 8

/* More gains nothing. One thread has no rows to keep apart, and wants the warmest place. */
#define WAITING_BYTES (8 << 20)

static const struct vitro_plan_options plan_options = {
	.serial = true,
	.short_offsets = true,
	.planar = true,
	.row_limit = 32768,
	.chunk = 16384,
	.column_chunk = 1024,
};

void cpu_block_release(struct cpu_block *block)
{
	if (block->data)
		munmap(block->data, block->size);
	*block = (struct cpu_block){ 0 };
}

/* Zeroed, and on huge pages where it is large enough to fill some. */
int cpu_block_allocate(struct vitro_context *ctx, struct cpu_block *block, size_t size)
{
	size_t slack = size >= HUGE_PAGE / 2 ? HUGE_PAGE : 0, skipped;
	char *start;

	if (!size)
		return 0;
	block->size = slack ? (size_t)vitro_round_up(size, HUGE_PAGE) : size;
	start = mmap(NULL, block->size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	if (start == MAP_FAILED)
		return vitro_fail(ctx, VITRO_ENOMEM,
				  "out of memory: the program needs a block of %zu bytes", size);
	block->data = start;
	if (!slack)
		return 0;
	skipped = -(uintptr_t)start % HUGE_PAGE;
	block->data += skipped;
	if (skipped)
		munmap(start, skipped);
	munmap(block->data + block->size, slack - skipped);
	madvise(block->data, block->size, MADV_HUGEPAGE);
	return 0;
}

/* NULL for an input or an output. */
static void *address_of(const struct cpu_executable *x, const struct vitro_buffer *buffer)
{
	if (buffer->region != VITRO_REGION_NONE)
		return cpu_borrowed(x, buffer) ?: x->regions[buffer->region].data + buffer->offset;
	return buffer->constant ? vitro_tensor_data(buffer->constant) : NULL;
}

static int place_buffers(struct cpu_executable *x)
{
	int status = cpu_borrow(x);

	for (int i = 0; i < VITRO_REGION_COUNT && !status; i++)
		status = cpu_block_allocate(x->plan->ctx, &x->regions[i], x->code.region_size[i]);
	for (int i = 0; i < x->plan->n_buffers && !status; i++) {
		const struct vitro_buffer *buffer = &x->plan->buffers[i];

		if (buffer->constant && buffer->region != VITRO_REGION_NONE)
			memcpy(address_of(x, buffer), vitro_tensor_data(buffer->constant),
			       buffer->size);
	}
	return status;
}

/* It ignores the thread count, so that statistics, which are merged by task, do too. */
static int count_tasks(const struct cpu_target *target, const struct vitro_launch *launch)
{
	int limit = vitro_kernel_watched(launch->kernel) ? WATCHED_TASKS_PER_CORE * target->cores :
							   TASK_LIMIT;
	int tasks = 1;

	while (tasks < limit && 2.0 * tasks * TASK_CYCLES <= launch->cost)
		tasks *= 2;
	return vitro_min(tasks, launch->units);
}

static int prepare_step(struct cpu_executable *x, struct cpu_step *step,
			const struct vitro_launch *launch)
{
	const struct vitro_kernel *kernel = launch->kernel;
	int n_windows = vitro_windows_length(kernel);

	*step = (struct cpu_step){
		.executable = x,
		.launch = launch,
		.kernel = launch->routine < 0 ? NULL : x->binary.kernels[launch->routine],
		.args = vitro_arena_alloc(&x->plan->arena, kernel->n_args, sizeof(*step->args)),
		.tasks = count_tasks(&x->device->target, launch),
		.watches =
			vitro_arena_alloc(&x->plan->arena, kernel->n_taps, sizeof(*step->watches)),
	};
	if (n_windows)
		step->windows =
			vitro_arena_alloc(&x->plan->arena, n_windows, sizeof(*step->windows));
	if (!step->args || !step->watches || (n_windows && !step->windows))
		return vitro_fail_memory(x->plan->ctx);
	for (int i = 0; i < kernel->n_args; i++)
		step->args[i] = address_of(x, &x->plan->buffers[kernel->args[i].buffer]);
	return 0;
}

static void add_watch(struct cpu_step *step, int slot)
{
	const struct vitro_kernel *kernel = step->launch->kernel;
	const struct vitro_kernel_tap *tap = &kernel->taps[slot];
	struct cpu_watch *watch = &step->watches[step->n_watches++];

	*watch = (struct cpu_watch){ step, tap, slot, cpu_stream_of(&kernel->insns[tap->insn]) };
	for (int i = 0; i < kernel->n_args; i++)
		if (kernel->args[i].buffer == tap->memory.buffer)
			watch->memory = &step->args[i];
}

static void attach_step(struct cpu_executable *x, struct cpu_step *step)
{
	const struct vitro_kernel *kernel = step->launch->kernel;

	for (int i = 0; i < kernel->n_args; i++)
		if (!step->args[i])
			x->bindings[x->n_bindings++] =
				(struct cpu_binding){ &step->args[i],
						      &x->plan->buffers[kernel->args[i].buffer] };
	step->in_calls = true;
	for (int i = 0; i < kernel->n_taps && kernel->form != VITRO_FORM_SERIAL; i++)
		if (kernel->taps[i].wants)
			add_watch(step, i);
}

/* Nobody knows what a custom kernel costs. Two cores also have twice the cache. */
static void choose_pace(struct cpu_executable *x)
{
	const struct vitro_code *code = &x->code;
	double cycles = 0, stake = 0;
	bool fits = true, divides = false;

	for (int i = 0; i < code->n_launches; i++) {
		const struct vitro_launch *l = &code->launches[i];

		if (!vitro_launch_runs_in_calls(l))
			continue;
		if (l->kernel->custom || l->n_tile_taps || l->checked)
			return;
		fits &= schedule_footprint(x->plan, l->kernel) <= x->device->target.l2_size / 4 * 3;
		divides |= x->steps[i].tasks > 1;
		cycles += l->cost;
		stake += LONE_LAUNCH_CYCLES;
	}
	x->pace.alone = fits && cycles < fmin(stake, LONE_CYCLES);
	x->paced = divides && x->device->threads > 1;
}

/* The most that any launch needs. */
struct demands {
	size_t scratch;
	size_t stages;
	size_t marks;
	size_t tallies;
	int args;
	int tasks;
};

static struct demands find_demands(const struct vitro_code *code)
{
	struct demands most = { 0 };

	for (const struct vitro_launch *l = code->launches; l < code->launches + code->n_launches;
	     l++) {
		const struct vitro_kernel *kernel = l->kernel;

		most.scratch = vitro_max(most.scratch, vitro_round_up(l->scratch, CACHE_LINES));
		most.stages = vitro_max(most.stages,
					vitro_round_up(kernel->n_taps * STAGE_BYTES, CACHE_LINES));
		if (kernel->n_taps)
			most.marks = vitro_max(most.marks,
					       (1 + kernel->n_phases) * STAGE_MARKS * sizeof(long));
		most.tallies =
			vitro_max(most.tallies, count_tasks(code->target, l) * kernel->n_taps *
							sizeof(struct cpu_tally));
		most.args += kernel->n_args;
		most.tasks = vitro_max(most.tasks, count_tasks(code->target, l));
	}
	return most;
}

static int prepare_workers(struct cpu_executable *x, const struct demands *most)
{
	int count = x->device->threads;
	size_t each = sizeof(struct cpu_worker) + most->scratch + most->stages + most->marks;
	int status = cpu_block_allocate(x->plan->ctx, &x->workspace, count * each + most->tallies);
	char *next;

	if (status)
		return status;
	x->workers = (struct cpu_worker *)x->workspace.data;
	next = (char *)(x->workers + count);
	for (int i = 0; i < count; i++) {
		x->workers[i].frame = (struct cpu_frame){
			.scratch = next,
			.stages = next + most->scratch,
			.marks = (long *)(next + most->scratch + most->stages),
			.flush = cpu_watch_flush,
			.fault = cpu_report_fault,
			.act = cpu_act,
			.take = cpu_take,
			.give_up = cpu_give_up,
		};
		next += each - sizeof(struct cpu_worker);
	}
	x->tallies = (struct cpu_tally *)next;
	return 0;
}

/* Weights that now have a packed copy need not stay in memory twice. */
static void evict_spent_constants(struct cpu_executable *x, int launch)
{
	const struct vitro_kernel *kernel = x->code.launches[launch].kernel;

	for (int i = 0; i < kernel->n_args; i++) {
		const struct vitro_buffer *buffer = &x->plan->buffers[kernel->args[i].buffer];

		if (buffer->constant)
			vitro_tensor_evict(buffer->constant);
	}
}

/* The routine of a whole loop takes the arguments of each launch in it. */
static int prepare_loop(struct cpu_executable *x, struct cpu_step *step)
{
	int count = step->launch->jump - (step - x->steps);

	step->args = vitro_arena_alloc(&x->plan->arena, count, sizeof(*step->args));
	if (!step->args)
		return vitro_fail_memory(x->plan->ctx);
	for (int i = 0; i < count; i++)
		step->args[i] = step[i].args;
	return 0;
}

static int prepare_steps(struct cpu_executable *x)
{
	struct demands most = find_demands(&x->code);
	int status;

	x->steps = vitro_arena_alloc(&x->plan->arena, x->code.n_launches, sizeof(*x->steps));
	x->bindings = vitro_arena_alloc(&x->plan->arena, most.args, sizeof(*x->bindings));
	x->notes = vitro_arena_alloc(&x->plan->arena, x->plan->has_tile_taps ? most.tasks : 0,
				     sizeof(*x->notes));
	if (!x->steps || !x->bindings || !x->notes)
		return vitro_fail_memory(x->plan->ctx);
	status = prepare_workers(x, &most);
	for (int i = 0; i < x->code.n_launches && !status; i++) {
		const struct vitro_launch *launch = &x->code.launches[i];
		struct cpu_step *step = &x->steps[i];

		status = prepare_step(x, step, launch);
		if (!status && vitro_launch_runs_once(launch) && !cpu_is_needless(x, i)) {
			status = cpu_run_step(step);
			evict_spent_constants(x, i);
		}
		if (!status && vitro_launch_runs_in_calls(launch))
			attach_step(x, step);
	}
	for (int i = 0; i < x->code.n_launches && !status; i++)
		if (cpu_runs_loop(&x->steps[i]))
			status = prepare_loop(x, &x->steps[i]);
	choose_pace(x);
	cpu_block_release(&x->regions[VITRO_REGION_SETUP]);
	return status ?: cpu_lend(x);
}

static int build(struct cpu_executable *x)
{
	const struct cpu_target *target = &x->device->target;
	struct vitro_dialect dialect = { .lanes = target->isa->lanes, .global = "" };
	int status;

	x->code = (struct vitro_code){ .plan = x->plan,
				       .dialect = &dialect,
				       .target = target,
				       .waiting_bytes = x->device->threads > 1 ? WAITING_BYTES : 0,
				       .memory = vitro_host_memory(),
				       .device = &x->device->base };
	x->flow = (struct vitro_flow){ .plan = x->plan, .faults = &x->faults };
	x->cancels = vitro_run_cancels(NULL);
	status = vitro_code_build(&x->code, "cpu");
	x->code.dialect = NULL;
	status = status ?: cpu_join_loops(&x->code);
	status = status ?: cpu_binary_build(&x->binary, x->device, &x->code);
	status = status ?: place_buffers(x);
	status = status ?: vitro_code_begin_run(&x->code, true);
	return vitro_code_end_run(&x->code, status ?: prepare_steps(x));
}

struct vitro_executable *cpu_compile(struct vitro_device *device, const struct vitro_graph *graph,
				     const struct vitro_tap *taps, int n_taps)
{
	struct cpu_executable *x = calloc(1, sizeof(*x));

	if (!x) {
		vitro_fail_memory(device->ctx);
		return NULL;
	}
	x->base.device = device;
	x->device = vitro_container_of(device, struct cpu_device, base);
	pthread_mutex_init(&x->fault_lock, NULL);
	x->plan = vitro_plan_new(graph, taps, n_taps, &plan_options);
	if (x->plan && !build(x))
		return &x->base;
	cpu_destroy(&x->base);
	return NULL;
}

void cpu_destroy(struct vitro_executable *executable)
{
	struct cpu_executable *x = vitro_container_of(executable, struct cpu_executable, base);

	cpu_stop_sharing(x);
	for (int i = 0; i < VITRO_REGION_COUNT; i++)
		cpu_block_release(&x->regions[i]);
	cpu_block_release(&x->workspace);
	cpu_binary_clear(&x->binary);
	vitro_code_clear(&x->code);
	vitro_plan_free(x->plan);
	pthread_mutex_destroy(&x->fault_lock);
	free(x->faults.items);
	free(x);
}
