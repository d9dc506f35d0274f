// SPDX-License-Identifier: Apache-2.0
/* Columns in short runs: a unit takes many runs, and one vector may take several. */
#include <stdlib.h>

#include "columns.h"

/* A unit that goes down its runs has at least so many, and they must stay in the caches until it ends. */
#define DOWNWARD_RUNS 16
#define DOWNWARD_RUN_BYTES 4096

static bool lets_lanes_wrap(const struct columns *c, const struct vitro_insn *insn, int row_dim,
			    int64_t rows)
{
	int64_t step = insn->at.stride[c->lane_dim], row_step = insn->at.stride[row_dim];

	for (int i = 0; i < insn->n_guards; i++)
		if (insn->guards[i].at.stride[c->lane_dim] || insn->guards[i].at.stride[row_dim])
			return false;
	if (insn->kind == VITRO_INSN_STORE)
		return row_step == step * c->length;

	/* Rows that an index picks would be gathered element by element. */
	if (insn->kind == VITRO_INSN_LOAD && insn->operands[1] >= 0 && step == 1)
		return false;
	if (insn->kind == VITRO_INSN_LOAD && (insn->operands[1] < 0 || step))
		return llabs(step) > 1 ||
		       llabs(row_step) * (rows - 1) + c->length <= rows * c->s.lanes / 2;
	return true;
}

/* How many runs one vector takes, one after another along @row_dim. */
static int64_t count_wrapped(const struct columns *c, int row_dim, int64_t n_runs)
{
	const struct vitro_kernel *kernel = c->s.kernel;
	int64_t rows = vitro_min(c->s.lanes / c->length, n_runs);

	if (kernel->form != VITRO_FORM_MAP || rows < 2 || schedule_is_debugged(kernel))
		return 1;
	for (int i = 0; i < kernel->n_insns; i++)
		if (!lets_lanes_wrap(c, &kernel->insns[i], row_dim, rows))
			return 1;
	return rows;
}

/* So many @rows at a time, for as long as there are that many. */
static void emit_wrapped(struct columns *c, int row_dim, int64_t rows)
{
	struct schedule *s = &c->s;

	schedule_lanes(s, c->lane_dim, rows * c->length);
	s->e->lanes_in_row = (int)c->length;
	s->e->row_dim = row_dim;
	vitro_emit(s->e, "if (run + " N " <= last) {", rows);
	columns_emit_insns(s, row_dim, true);
	vitro_emit(s->e, "for (; run + " N " <= last; run += " N ") {", rows, rows);
	prefetch_short_rows(s, row_dim, rows);
	schedule_point(s);
	columns_emit_insns(s, row_dim, false);
	vitro_emit(s->e, "}");
	vitro_emit(s->e, "}");
}

bool columns_share_indices(const struct columns *c, int row_dim)
{
	const struct vitro_kernel *kernel = c->s.kernel;
	struct vitro_dims runs =
		vitro_dims_range(vitro_kernel_run(kernel, 0, row_dim + 1), row_dim + 1);
	bool shares = false;

	if (kernel->form != VITRO_FORM_MAP || schedule_is_debugged(kernel) ||
	    vitro_dims_extent(kernel, &runs) < 2 * DOWNWARD_RUNS)
		return false;
	for (int i = 0; i < kernel->n_insns; i++) {
		const struct vitro_insn *insn = &kernel->insns[i];

		if (llabs(insn->at.stride[row_dim]) * vitro_dtype_size(insn->dtype) >
		    DOWNWARD_RUN_BYTES)
			return false;
		shares |= insn->kind == VITRO_INSN_OFFSET &&
			  columns_is_steady(kernel, i, row_dim) &&
			  !columns_is_steady(kernel, i, c->lane_dim);
	}
	return shares;
}

/* One vector of every run and then the next, so that its indices are checked once. */
static void emit_downward(struct columns *c, int row_dim)
{
	struct schedule *s = &c->s;
	int64_t width;

	vitro_emit(s->e, "i64 i = 0, top = run;");
	for_each_width(width, s, c->length) {
		schedule_lanes(s, c->lane_dim, width);
		columns_emit_insns(s, row_dim, true);
		vitro_emit(s->e, "for (i64 run = top; run < last; run++) {");
		prefetch_share_of_row(s, row_dim, DOWNWARD_RUNS, vitro_div_up(c->length, s->lanes));
		schedule_point(s);
		columns_emit_insns(s, row_dim, false);
		vitro_emit(s->e, "}");
	}
}

int64_t columns_emit_short_runs(struct columns *c, int first, double cycles)
{
	struct schedule *s = &c->s;
	const struct vitro_kernel *kernel = s->kernel;
	int start = vitro_kernel_run(kernel, 0, first);
	struct vitro_dims rest = vitro_dims_range(0, start), runs = vitro_dims_range(start, first);
	struct vitro_dims along = vitro_dims_range(first, kernel->n_parallel);
	int64_t n_runs = vitro_dims_extent(kernel, &runs);
	int64_t wrapped = count_wrapped(c, first - 1, n_runs);
	bool downward = wrapped == 1 && columns_share_indices(c, first - 1);
	int64_t segment = vitro_max(wrapped * (int64_t)(1 + SEGMENT_CYCLES / (1 + cycles)),
				    downward ? DOWNWARD_RUNS : 1);
	int64_t segments = vitro_div_up(n_runs, segment);

	vitro_emit(s->e, "i64 row = unit / " N ", run = unit %% " N " * " N ";", segments, segments,
		   segment);
	vitro_emit(s->e, "const i64 last = MIN(run + " N ", " N "), past = " N ";", segment, n_runs,
		   c->length);
	vitro_emit_bind(s->e, &rest, "row");
	vitro_emit_bind(s->e, &runs, "run");
	if (kernel->n_phases)
		schedule_fold_bounds(s);
	schedule_note(s, VITRO_EVERY_ROLE, TASK, { rest, "row", "row + 1" },
		      { runs, "run", "last" }, { along, "0", "past" },
		      { schedule_folded_dims(kernel), "start", "stop" });
	if (wrapped > 1) {
		emit_wrapped(c, first - 1, wrapped);
	} else if (downward) {
		vitro_emit_bind(s->e, &along, "i");
		emit_downward(c, first - 1);
	} else {
		vitro_emit(s->e, "for (i64 i = 0; run < last; run++, i = 0) {");
		prefetch_short_rows(s, first - 1, 1);
		prefetch_picked_rows(s, n_runs, c->length);
		vitro_emit_bind(s->e, &along, "i");
		columns_emit_run(c);
		vitro_emit(s->e, "}");
	}
	if (n_runs % wrapped)
		emit_wrapped(c, first - 1, n_runs % wrapped);
	return vitro_dims_extent(kernel, &rest) * segments;
}
