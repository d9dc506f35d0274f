// SPDX-License-Identifier: Apache-2.0
/*
 * A loop of small kernels would spend its time between them. So it gets a routine
 * of its own, with C's loops and branches, and with the kernels' very text inlined.
 * Small buffers become its variables, which a compiler can keep in registers.
 */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cpu.h"
#include "schedule.h"

/* Beside a turn of more cycles, the launches cost little. More launches take long to compile. */
#define TURN_CYCLES 4000
#define LAUNCH_LIMIT 100

#define VARIABLE_BYTES 512

enum { USED = 1, WRITTEN = 2, IN_MEMORY = 4 };

struct loop {
	struct vitro_code *code;
	int begin; /* the launches from its WHILE, up to the one after its END */
	int end;
	struct vitro_routine routine;
	int helper_capacity;
	unsigned char *uses; /* by buffer */
	FILE *out;
	int depth;
	bool failed;
};

#define for_each_launch(l, loop)                                                    \
	for (const struct vitro_launch *l = (loop)->code->launches + (loop)->begin; \
	     l < (loop)->code->launches + (loop)->end; l++)                         \
		if (vitro_launch_runs_in_calls(l))

static VITRO_PRINTF(2, 3) void line(struct loop *loop, const char *format, ...)
{
	va_list args;

	loop->depth -= format[0] == '}';
	for (int i = 0; i < loop->depth; i++)
		fputc('\t', loop->out);
	va_start(args, format);
	vfprintf(loop->out, format, args);
	va_end(args);
	fputc('\n', loop->out);
	loop->depth += format[strlen(format) - 1] == '{';
}

static bool is_marker(const struct vitro_launch *launch)
{
	return launch->kernel->form == VITRO_FORM_CONTROL &&
	       vitro_op_info(launch->kernel->control)->op_class == VITRO_CLASS_MARKER;
}

static bool has_plain_routine(const struct vitro_launch *launch)
{
	return launch->routine >= 0 && launch->kernel->form <= VITRO_FORM_SCATTER;
}

/* One file has vectors of one width. The backend is called for the launches that are left. */
static bool is_inlined(const struct loop *loop, const struct vitro_launch *launch)
{
	return has_plain_routine(launch) &&
	       (schedule_is_scalar(launch->kernel) ||
		loop->code->routines[launch->routine].lanes == loop->routine.lanes);
}

/* Whatever is shown needs the backend to follow each turn. */
static bool is_small_and_unwatched(const struct loop *loop)
{
	double cycles = 0;

	if (loop->end - loop->begin > LAUNCH_LIMIT)
		return false;
	for_each_launch(l, loop) {
		if (l->kernel->n_taps || l->n_tile_taps || l->kernel->custom ||
		    l->kernel->control == VITRO_OP_ENTER || vitro_windows_length(l->kernel) ||
		    schedule_is_debugged(l->kernel))
			return false;
		cycles += l->cost;
	}
	return cycles <= TURN_CYCLES;
}

static int commonest_lanes(const struct loop *loop)
{
	int full = ((const struct cpu_target *)loop->code->target)->isa->lanes, lead = 0;

	for_each_launch(l, loop)
		if (has_plain_routine(l) && !schedule_is_scalar(l->kernel))
			lead += loop->code->routines[l->routine].lanes == full ? 1 : -1;
	return lead >= 0 ? full : full / 2;
}

static void note_uses(struct loop *loop)
{
	for_each_launch(l, loop) {
		for (int i = 0; i < l->kernel->n_args; i++) {
			const struct vitro_kernel_arg *arg = &l->kernel->args[i];
			const struct vitro_buffer *buffer = &loop->code->plan->buffers[arg->buffer];

			loop->uses[arg->buffer] |= arg->written ? WRITTEN : 0;
			if ((arg->written && buffer->kind != VITRO_BUFFER_TEMPORARY) ||
			    buffer->size > VARIABLE_BYTES || !(is_marker(l) || is_inlined(loop, l)))
				loop->uses[arg->buffer] |= IN_MEMORY;
		}
	}
}

static void need_helpers(struct loop *loop, const struct vitro_routine *of)
{
	struct vitro_routine *own = &loop->routine;

	for (int i = 0; i < of->n_helpers; i++) {
		int *slot = vitro_push(own->helpers, own->n_helpers, loop->helper_capacity);

		if (slot)
			*slot = of->helpers[i];
		loop->failed |= !slot;
	}
}

/* A copy for each launch, under another name, as the routine itself may be in the same file. */
static void write_copies(struct loop *loop)
{
	for_each_launch(l, loop) {
		if (!is_inlined(loop, l))
			continue;
		line(loop, "#define " VITRO_ROUTINE_PREFIX "%d launch%td", l->routine,
		     l - loop->code->launches);
		line(loop, "INLINE cpu_kernel_fn launch%td;", l - loop->code->launches);
		fputs(loop->code->routines[l->routine].text, loop->out);
		line(loop, "#undef " VITRO_ROUTINE_PREFIX "%d", l->routine);
		need_helpers(loop, &loop->code->routines[l->routine]);
	}
}

/* A variable has room for a whole vector at each element: see HAS_ROOM(). */
static void declare_buffer(struct loop *loop, int launch, int index)
{
	const struct vitro_kernel_arg *arg = &loop->code->launches[launch].kernel->args[index];
	const struct vitro_buffer *buffer = &loop->code->plan->buffers[arg->buffer];
	size_t room = buffer->size + (loop->routine.lanes - 1) * vitro_dtype_size(arg->dtype);
	bool is_variable = !(loop->uses[arg->buffer] & IN_MEMORY);

	line(loop, "void *%s%d = ((void **)args[%d])[%d];", is_variable ? "home" : "buffer",
	     arg->buffer, launch - loop->begin, index);
	if (!is_variable)
		return;
	line(loop, "u8 buffer%d[%zu] __attribute__((aligned(64))) = { 0 };", arg->buffer, room);
	if (buffer->first_launch < loop->begin || !(loop->uses[arg->buffer] & WRITTEN))
		line(loop, "__builtin_memcpy(buffer%d, home%d, %zu);", arg->buffer, arg->buffer,
		     buffer->size);
}

static void declare_buffers(struct loop *loop)
{
	for_each_launch(l, loop) {
		for (int i = 0; i < l->kernel->n_args; i++) {
			if (!(loop->uses[l->kernel->args[i].buffer] & USED))
				declare_buffer(loop, l - loop->code->launches, i);
			loop->uses[l->kernel->args[i].buffer] |= USED;
		}
	}
}

/* This also leaves the uses clear for the next loop. */
static void store_results(struct loop *loop)
{
	for_each_launch(l, loop) {
		for (int i = 0; i < l->kernel->n_args; i++) {
			int index = l->kernel->args[i].buffer;
			const struct vitro_buffer *buffer = &loop->code->plan->buffers[index];

			if (loop->uses[index] == (USED | WRITTEN) &&
			    buffer->last_launch >= loop->end)
				line(loop, "__builtin_memcpy(home%d, buffer%d, %zu);", index, index,
				     buffer->size);
			loop->uses[index] = 0;
		}
	}
}

static void write_marker(struct loop *loop, const struct vitro_kernel *kernel)
{
	const struct vitro_insn *test = kernel->insns;

	switch (kernel->control) {
	case VITRO_OP_WHILE:
		line(loop, "for (;;) {");
		line(loop, "GIVE_UP_IF_CANCELLED;");
		break;
	case VITRO_OP_TEST:
		line(loop, "if (!((u8 *)buffer%d)[" N "])", kernel->args[test->arg].buffer,
		     test->at.offset);
		line(loop, "\tbreak;");
		break;
	case VITRO_OP_IF:
		line(loop, "if (((u8 *)buffer%d)[" N "]) {", kernel->args[test->arg].buffer,
		     test->at.offset);
		break;
	case VITRO_OP_ELSE:
		line(loop, "} else {");
		break;
	default:
		line(loop, "}");
	}
}

static bool can_fault(const struct vitro_kernel *kernel)
{
	for (int i = 0; i < kernel->n_insns; i++)
		if (vitro_insn_can_fault(&kernel->insns[i]))
			return true;
	return false;
}

static void write_inlined(struct loop *loop, const struct vitro_launch *launch, int index)
{
	const struct vitro_kernel *kernel = launch->kernel;

	line(loop, "void *args%d[] = {", index);
	for (int i = 0; i < kernel->n_args; i++)
		line(loop, "buffer%d,", kernel->args[i].buffer);
	line(loop, "};");
	if (launch->scratch)
		line(loop, "frame->scratch_holds = -1;");
	if (can_fault(kernel))
		line(loop, "frame->launch = %d;", index);
	line(loop, "launch%d(args%d, 0, " N ", frame);", index, index, launch->units);
	if (can_fault(kernel)) {
		line(loop, "if (frame->failed)");
		line(loop, "\treturn;");
	}
}

static void write_routine(struct loop *loop)
{
	write_copies(loop);
	line(loop,
	     "void " VITRO_ROUTINE_PREFIX
	     "%d(void *const *args, i64 begin, i64 end, struct cpu_frame *frame)",
	     loop->code->n_routines);
	line(loop, "{");
	line(loop, "WATCH_CANCELS;");
	note_uses(loop);
	declare_buffers(loop);
	for_each_launch(l, loop) {
		int index = l - loop->code->launches;

		if (is_marker(l)) {
			write_marker(loop, l->kernel);
		} else if (is_inlined(loop, l)) {
			write_inlined(loop, l, index);
		} else {
			line(loop, "if (frame->take(frame, %d))", index);
			line(loop, "\treturn;");
		}
	}
	store_results(loop);
	line(loop, "}");
}

static bool add_routine(struct loop *loop)
{
	struct vitro_code *code = loop->code;
	struct vitro_routine *routines;
	size_t length;

	loop->routine.lanes = commonest_lanes(loop);
	loop->out = vitro_open_text(&loop->routine.text, &length);
	if (!loop->out)
		return false;
	write_routine(loop);
	loop->failed |= vitro_close_stream(loop->out);
	routines = reallocarray(code->routines, code->n_routines + 1, sizeof(*routines));
	code->routines = routines ?: code->routines;
	if (!routines || loop->failed) {
		free(loop->routine.text);
		free(loop->routine.helpers);
		return false;
	}
	code->launches[loop->begin].routine = code->n_routines;
	code->launches[loop->begin].units = 1;
	routines[code->n_routines++] = loop->routine;
	return true;
}

int cpu_join_loops(struct vitro_code *code)
{
	unsigned char *uses;
	bool done;

	if (code->monitoring || !vitro_pass_enabled(code->plan->ctx, "fuse"))
		return 0;
	uses = calloc(code->plan->n_buffers + 1, sizeof(*uses));
	done = uses;
	for (int i = 0; done && i < code->n_launches; i++) {
		struct loop loop = { code, i, code->launches[i].jump, .uses = uses };

		if (code->launches[i].kernel->control != VITRO_OP_WHILE ||
		    !is_small_and_unwatched(&loop))
			continue;
		done = add_routine(&loop);
		i = loop.end - 1;
	}
	free(uses);
	return done ? 0 : vitro_fail_memory(code->plan->ctx);
}
