// SPDX-License-Identifier: Apache-2.0
#include "schedule.h"

#include <stdlib.h>

#include "cpu.h"

bool schedule_has_stream(const struct vitro_kernel *kernel, int stream)
{
	for (int i = 0; i < kernel->n_taps && kernel->form != VITRO_FORM_SERIAL; i++)
		if (cpu_stream_of(&kernel->insns[kernel->taps[i].insn]) == stream)
			return true;
	return false;
}

void schedule_scratch(struct schedule *s, const char *type, const char *name, int64_t bytes)
{
	vitro_emit(s->e, "%s *%s = (%s *)(frame->scratch + %zu);", type, name, type, s->scratch);
	s->scratch += vitro_round_up(bytes, 128);
}

void schedule_vectors(struct schedule *s, int index, const char *prefix, int64_t count)
{
	enum vitro_dtype dtype = s->kernel->insns[index].dtype;

	schedule_scratch(s, vitro_emit_type(s->e, dtype),
			 vitro_emit_text(s->e, "%s%d", prefix, index),
			 count * s->lanes * vitro_max(vitro_dtype_size(dtype), 4));
}

void schedule_check_span(struct schedule *s, int arg, const char *start, int64_t count, bool writes)
{
	vitro_emit_footprint(
		s->e,
		&(struct vitro_access){ arg, start, 1, vitro_emit_text(s->e, N, count), writes });
}

static void declare_taps(struct schedule *s)
{
	const struct vitro_kernel *kernel = s->kernel;

	if (!kernel->n_taps)
		return;
	vitro_emit(s->e, "char *stages = frame->stages;");
	vitro_emit(s->e, "i64 *marks = frame->marks;");
	for (int stream = 0; stream <= kernel->n_phases; stream++)
		if (schedule_has_stream(kernel, stream))
			vitro_emit(s->e, "i64 marked%d = 0, staged%d = 0;", stream, stream);
}

/* Compilers keep a vector of two registers in memory, so 64-bit types get half the lanes. */
int schedule_width_of(int lanes, enum vitro_dtype dtype)
{
	return vitro_dtype_size(dtype) == 8 && lanes > 4 ? lanes / 2 : lanes;
}

/* Indices that are only checked do not count, nor does the position that an argmax ends in. */
static bool works_on_64_bits(const struct vitro_kernel *kernel, const struct vitro_insn *insn)
{
	const struct vitro_insn *judged = insn;

	if (insn->kind == VITRO_INSN_LOAD || insn->kind == VITRO_INSN_OFFSET ||
	    (kernel->form == VITRO_FORM_REDUCE && !insn->inner && insn->kind != VITRO_INSN_FOLD))
		return false;
	if (insn->kind == VITRO_INSN_COMPUTE && insn->dtype == VITRO_BOOL)
		judged = &kernel->insns[insn->operands[0]];
	return vitro_dtype_size(judged->dtype) == 8;
}

int64_t schedule_width(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	int lanes = code->dialect->lanes;
	bool wide = false;

	if (schedule_is_scalar(kernel))
		return lanes;
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		/* What is fused around a sum must not change its order. */
		if (i->kind == VITRO_INSN_FOLD && i->dtype == VITRO_F32 &&
		    (i->op == VITRO_OP_ADD || i->op == VITRO_OP_MUL))
			return lanes;
		wide |= works_on_64_bits(kernel, i);
	}
	return wide ? schedule_width_of(lanes, VITRO_F64) : lanes;
}

void schedule_begin(struct schedule *s, struct vitro_code *code, const struct vitro_kernel *kernel,
		    int64_t saved_vectors)
{
	struct vitro_emitter *e = vitro_code_begin(code, kernel);

	*s = (struct schedule){ code, kernel, code->target, e, schedule_width(kernel, code) };
	s->dialect = (struct vitro_dialect){ s->lanes, code->dialect->global };
	e->dialect = &s->dialect;
	if (!schedule_is_scalar(kernel))
		vitro_emit(e, "#if LANES == " N, s->lanes);
	vitro_emit(e, "void %s(void *const *args, i64 begin, i64 end, struct cpu_frame *frame)",
		   vitro_code_routine_name(code));
	vitro_emit(e, "{");

	/* Not restrict, as a donated input is also an output. */
	for (int i = 0; i < kernel->n_args; i++)
		vitro_emit(e, "%s%s *%s = args[%d];", kernel->args[i].written ? "" : "const ",
			   vitro_storage_type(kernel->args[i].dtype), vitro_emit_arg(e, i), i);
	for (int i = 0; i < kernel->n_insns; i++)
		if (kernel->insns[i].saved)
			schedule_vectors(s, i, "saved", saved_vectors);
	vitro_emit_checks(e, "frame->checks", "unit");
	declare_taps(s);
	vitro_emit(e, "for (i64 unit = begin; unit < end; unit++) {");
}

int schedule_begin_once(struct schedule *s, struct vitro_code *code, int node,
			struct vitro_kernel_arg from, struct vitro_kernel_arg to)
{
	struct vitro_kernel_arg args[] = { from, { to.buffer, to.dtype, .written = true } };
	const struct vitro_kernel *kernel = vitro_plan_copy_kernel(
		code->plan, &(struct vitro_kernel){ .stage = VITRO_STAGE_ONCE,
						    .node = node,
						    .n_args = VITRO_ARRAY_SIZE(args),
						    .args = args });

	if (!kernel)
		return VITRO_ENOMEM;
	schedule_begin(s, code, kernel, 0);
	return 0;
}

static void emit_flush(struct schedule *s, int stream)
{
	vitro_emit(s->e, "frame->flush(frame, %d, marked%d, staged%d, " N ");", stream, stream,
		   stream, s->tap_stride[stream > 0]);
}

int schedule_end(struct schedule *s, int64_t units, double cost)
{
	vitro_emit(s->e, "}");
	for (int stream = 0; stream <= s->kernel->n_phases; stream++)
		if (schedule_has_stream(s->kernel, stream))
			emit_flush(s, stream);
	vitro_emit_checks_end(s->e);
	vitro_emit(s->e, "}");
	if (!schedule_is_scalar(s->kernel))
		vitro_emit(s->e, "#endif");
	s->dialect.lanes = s->lanes;
	return vitro_code_end(
		s->code,
		&(struct vitro_launch){ .units = units, .cost = cost, .scratch = s->scratch });
}

void schedule_scalars(struct schedule *s)
{
	s->dialect.lanes = 0;
}

void schedule_recount(struct schedule *s, const char *name)
{
	s->e->counters[s->e->n_counters - 1].name = name;
}

void schedule_lanes(struct schedule *s, int dim, int64_t count)
{
	s->e->lane_dim = dim;
	s->e->n_live = (int)count;
	s->e->lanes_in_row = 0;
	s->e->live_lanes = count == s->lanes ? "LANES" : vitro_emit_text(s->e, N, count);
}

int64_t schedule_next_width(struct schedule *s, int64_t length, int64_t previous)
{
	if (previous)
		vitro_emit(s->e, "}");
	if (!previous && length >= s->lanes) {
		vitro_emit(s->e, "for (; i + LANES <= past; i += LANES) {");
		return s->lanes;
	}
	if (previous % s->lanes || !(length % s->lanes))
		return 0;
	vitro_emit(s->e, "if (i < past) {");
	return length % s->lanes;
}

void schedule_note_spans(struct schedule *s, unsigned int roles, const char *block,
			 const struct vitro_note_text *spans)
{
	const char *note = vitro_emit_note(s->e, roles, "0", block, spans);

	if (note)
		vitro_emit(s->e, "if (frame->note) frame->note(frame, (i64[NOTE_LONGS]){ %s });",
			   note);
}

/* Make room for one more vector in the stages of @stream, and say where it is from. */
static void mark(struct schedule *s, int stream)
{
	const struct vitro_affine *at = &s->kernel->tap_at[stream > 0];
	struct vitro_emitter *e = s->e;

	if (!schedule_has_stream(s->kernel, stream))
		return;
	s->tap_stride[stream > 0] = e->lane_dim < 0 ? 0 : at->stride[e->lane_dim];
	vitro_emit(e, "if (RARELY(marked%d == STAGE_ELEMENTS / LANES)) {", stream);
	emit_flush(s, stream);
	vitro_emit(e, "marked%d = staged%d = 0;", stream, stream);
	vitro_emit(e, "}");
	vitro_emit(e, "marks[%d * STAGE_MARKS + marked%d++] = (%s) * MARK_LANES + %s;", stream,
		   stream, vitro_emit_affine(e, at), e->live_lanes);
	vitro_emit(e, "i64 place%d = staged%d;", stream, stream);
	vitro_emit(e, "staged%d += %s;", stream, e->live_lanes);
}

/* It stages the very register that the next instructions use. */
static void emit_tap(struct schedule *s, int index)
{
	const struct vitro_insn *insn = &s->kernel->insns[index];
	const char *type = vitro_storage_type(insn->dtype);

	vitro_emit(s->e, "store_%sx((%s *)(stages + %d * STAGE_BYTES) + place%d, %s, LANES);", type,
		   type, insn->tap, cpu_stream_of(insn),
		   vitro_emit_to_storage(s->e, insn->dtype, vitro_emit_name(s->e, index)));
}

void schedule_insn(struct schedule *s, int index, const char *value)
{
	if (value)
		vitro_emit_define(s->e, index, value);
	else if (s->kernel->insns[index].kind != VITRO_INSN_FOLD)
		vitro_emit_insn(s->e, index);
	if (s->kernel->insns[index].tap >= 0)
		emit_tap(s, index);
}

void schedule_insns(struct schedule *s, int first, int end)
{
	for (int i = first; i < end; i++)
		schedule_insn(s, i, NULL);
}

void schedule_point(struct schedule *s)
{
	mark(s, 0);
}

void schedule_outer(struct schedule *s, int phase)
{
	for (int i = 0; i < s->kernel->n_insns; i++)
		if (!s->kernel->insns[i].inner && s->kernel->insns[i].phase == phase)
			schedule_insn(s, i, NULL);
}

void schedule_inner(struct schedule *s, int phase, const char *slot)
{
	mark(s, 1 + phase);
	for (int i = 0; i < s->kernel->n_insns; i++) {
		const struct vitro_insn *insn = &s->kernel->insns[i];

		if (!insn->inner || insn->phase > phase)
			continue;
		if (insn->phase == phase)
			schedule_insn(s, i, NULL);
		if (!insn->saved || !slot)
			continue;
		if (insn->phase == phase)
			vitro_emit(s->e, "saved%d[%s] = %s;", i, slot, vitro_emit_name(s->e, i));
		else
			vitro_emit_recall(s->e, i, vitro_emit_text(s->e, "saved%d[%s]", i, slot));
	}
}

void schedule_epilogue(struct schedule *s, const char *result)
{
	schedule_point(s);
	vitro_emit_define(s->e, vitro_kernel_fold(s->kernel) - s->kernel->insns, result);
	schedule_outer(s, 0);
	schedule_outer(s, 1);
}

const char *schedule_identity(struct schedule *s, const struct vitro_insn *fold)
{
	return vitro_emit_literal(s->e, fold->dtype, vitro_op_identity(fold->op, fold->dtype));
}

static int64_t all_folded(const struct vitro_kernel *kernel)
{
	struct vitro_dims dims = schedule_folded_dims(kernel);

	return vitro_dims_extent(kernel, &dims);
}

void schedule_fold_bounds(struct schedule *s)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_affine start = { .stride = { kernel->chunk } };

	if (kernel->chunk)
		vitro_emit(s->e, "const i64 start = %s, stop = MIN(start + " N ", " N ");",
			   vitro_emit_affine(s->e, &start), kernel->chunk, all_folded(kernel));
	else
		vitro_emit(s->e, "const i64 start = 0, stop = " N ";", all_folded(kernel));
}

bool schedule_folds_along_rows(const struct vitro_kernel *kernel)
{
	const struct vitro_insn *fold = vitro_kernel_fold(kernel);

	for (int i = 0; i < 2; i++) {
		const struct vitro_insn *load = &kernel->insns[fold->operands[i]];

		if (kernel->n_dims == kernel->n_parallel || load->n_guards ||
		    load->at.stride[kernel->n_dims - 1] != 1)
			return false;
	}
	return true;
}

bool schedule_is_debugged(const struct vitro_kernel *kernel)
{
	for (int i = 0; i < kernel->n_insns; i++)
		if (kernel->insns[i].named)
			return true;
	return false;
}

bool schedule_is_scalar(const struct vitro_kernel *kernel)
{
	return kernel->form == VITRO_FORM_MAP && !kernel->n_dims && !kernel->n_taps &&
	       !kernel->announces && !schedule_is_debugged(kernel);
}

size_t schedule_footprint(const struct vitro_plan *plan, const struct vitro_kernel *kernel)
{
	size_t bytes = 0;

	for (int i = 0; i < kernel->n_args; i++)
		bytes += plan->buffers[kernel->args[i].buffer].size;
	return bytes;
}
