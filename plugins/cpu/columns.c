// SPDX-License-Identifier: Apache-2.0
/*
 * The lowering that takes any map or fold. Lanes step along the last parallel
 * dimensions, and each lane folds its own column.
 */
#include "columns.h"

/* A run of up to so many vectors costs less than finding it, so a unit takes several. */
#define SHORT_RUN 4

bool columns_is_steady(const struct vitro_kernel *kernel, int index, int dim)
{
	const struct vitro_insn *insn = &kernel->insns[index];

	if (insn->kind == VITRO_INSN_OFFSET)
		return columns_is_steady(kernel, insn->operands[0], dim) &&
		       (insn->operands[1] < 0 || columns_is_steady(kernel, insn->operands[1], dim));
	return insn->kind == VITRO_INSN_LOAD && !insn->at.stride[dim] && !insn->n_guards &&
	       insn->operands[1] < 0 && insn->tap < 0;
}

void columns_emit_insns(struct schedule *s, int dim, bool steady)
{
	for (int i = 0; i < s->kernel->n_insns; i++)
		if (columns_is_steady(s->kernel, i, dim) == steady)
			schedule_insn(s, i, NULL);
}

void columns_emit_run(struct columns *c)
{
	struct schedule *s = &c->s;
	bool cut = stagger_pays(s, c->length);
	bool lifts = !cut && s->kernel->form == VITRO_FORM_MAP && c->length > s->lanes &&
		     !schedule_is_debugged(s->kernel);
	int64_t width;

	if (cut)
		stagger_emit(s, c->lane_dim);
	if (lifts) {
		schedule_lanes(s, c->lane_dim, s->lanes);
		columns_emit_insns(s, c->lane_dim, true);
	}
	for_each_width(width, s, cut ? c->length % s->lanes : c->length) {
		schedule_lanes(s, c->lane_dim, width);
		if (lifts) {
			schedule_point(s);
			columns_emit_insns(s, c->lane_dim, false);
		} else {
			columns_emit_point(c);
		}
	}
}

/* How many rows along @dim lie between the lanes of a load, and so read the same lines. */
static int64_t count_interleaved(const struct columns *c, int dim)
{
	const struct vitro_kernel *kernel = c->s.kernel;

	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		if (dim >= 0 && i->kind == VITRO_INSN_LOAD && i->at.stride[dim] > 0 &&
		    i->at.stride[dim] * kernel->size[dim] <= i->at.stride[c->lane_dim])
			return kernel->size[dim];
	return 1;
}

/* Declares a unit's "row", and its @segment from "i" to "past". Rows are the dimensions before @first. */
static void open_segment(struct columns *c, int first, int64_t segment)
{
	int64_t segments = vitro_div_up(c->length, segment), together;

	if (segments == 1) {
		vitro_emit(c->s.e, "i64 row = unit, i = 0, past = " N ";", c->length);
		return;
	}
	together = count_interleaved(c, first - 1);
	vitro_emit(c->s.e, "i64 row = unit / " N " * " N " + unit %% " N ";", segments * together,
		   together, together);
	vitro_emit(c->s.e, "i64 i = unit / " N " %% " N " * " N ", past = MIN(i + " N ", " N ");",
		   together, segments, segment, segment, c->length);
}

static int lower_columns(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	int end = kernel->n_parallel;
	int first = vitro_max(vitro_kernel_run(kernel, 0, end), kernel->chunk ? 1 : 0);
	struct vitro_dims rows = vitro_dims_range(0, first), along = vitro_dims_range(first, end);
	struct columns c = { .lane_dim = along.count ? end - 1 : -1,
			     .length = vitro_dims_extent(kernel, &along) };
	double cycles = schedule_cycles(kernel, false) +
			schedule_cycles(kernel, true) * vitro_kernel_folded(kernel);
	int64_t n_rows = vitro_dims_extent(kernel, &rows), segment, segments;
	double run_cycles;
	struct schedule *s = &c.s;

	schedule_begin(s, code, kernel, vitro_kernel_folded(kernel));
	columns_choose_strip(&c, n_rows);
	run_cycles = cycles * (double)vitro_div_up(c.length, s->lanes);
	if (first && along.count && !c.strip && !kernel->chunk &&
	    (c.length <= SHORT_RUN * s->lanes || columns_share_indices(&c, first - 1)))
		return schedule_end(s, columns_emit_short_runs(&c, first, run_cycles),
				    run_cycles * n_rows);
	segment = s->lanes * (c.strip ?: (int64_t)(1 + SEGMENT_CYCLES / (1 + cycles)));
	segments = vitro_div_up(c.length, segment);
	open_segment(&c, first, segment);
	vitro_emit_bind(s->e, &rows, "row");
	if (along.count)
		prefetch_picked_rows(s, n_rows, c.length);
	if (kernel->n_phases)
		schedule_fold_bounds(s);
	vitro_emit_bind(s->e, &along, "i");
	schedule_note(s, VITRO_EVERY_ROLE, TASK, { rows, "row", "row + 1" }, { along, "i", "past" },
		      { vitro_dims_range(end, kernel->n_dims), "start", "stop" });
	if (c.strip)
		columns_emit_sweep(&c);
	columns_emit_run(&c);
	return schedule_end(s, n_rows * segments, run_cycles * n_rows);
}

static bool claims_columns(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	return kernel->form <= VITRO_FORM_CONTRACT;
}

const struct vitro_lowering_ops cpu_columns = {
	.name = "columns",
	.backend = "cpu",
	.priority = 0,
	.claims = claims_columns,
	.lower = lower_columns,
};
