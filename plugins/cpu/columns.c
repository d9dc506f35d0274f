// SPDX-License-Identifier: Apache-2.0
/*
 * The lowering that takes any kernel. Lanes step along the last parallel
 * dimensions, and each lane folds its own column.
 */
#include "schedule.h"

/* A window up to this size is unrolled, which leaves its guards as constants or invariants. */
#define UNROLL_LIMIT 9

/* The cycles in one unit, where rows are long enough to cut. */
#define SEGMENT_CYCLES 1000

/*
 * rows.c gives point r of a reduction to lane r % LANES, and then adds the lanes
 * in halves. A column keeps as many sums, so the layout cannot change the result.
 */
static int64_t count_sums(const struct schedule *s, const struct vitro_insn *fold)
{
	int64_t sums = 1;

	if (s->kernel->form != VITRO_FORM_REDUCE ||
	    vitro_dtype_kind(fold->dtype) != VITRO_KIND_FLOAT ||
	    (fold->op != VITRO_OP_ADD && fold->op != VITRO_OP_MUL))
		return 1;
	while (sums < vitro_min(s->lanes, schedule_folded(s->kernel)))
		sums *= 2;
	return sums;
}

static void open_sums(struct schedule *s, int index)
{
	const struct vitro_insn *fold = &s->kernel->insns[index];
	const char *type = vitro_emit_type(s->e, fold->dtype);
	int64_t sums = count_sums(s, fold);

	if (sums == 1) {
		vitro_emit(s->e, "%s sum%d = %s;", type, index, schedule_identity(s, fold));
		return;
	}
	vitro_emit(s->e, "%s sum%d[" N "];", type, index, sums);
	vitro_emit(s->e, "for (int j = 0; j < " N "; j++)", sums);
	vitro_emit(s->e, "\tsum%d[j] = %s;", index, schedule_identity(s, fold));
}

static void add_to_sums(struct schedule *s, int index)
{
	const struct vitro_insn *fold = &s->kernel->insns[index];
	int64_t sums = count_sums(s, fold);
	const char *sum = sums == 1 ? vitro_emit_text(s->e, "sum%d", index) :
				      vitro_emit_text(s->e, "sum%d[r & " N "]", index, sums - 1);

	vitro_emit(s->e, "%s = %s;", sum, vitro_emit_fold_step(s->e, fold, sum));
}

static void close_sums(struct schedule *s, int index)
{
	const struct vitro_insn *fold = &s->kernel->insns[index];
	struct vitro_emitter *e = s->e;
	int64_t sums = count_sums(s, fold);
	const char *low = vitro_emit_text(e, "sum%d[j]", index);

	if (sums > 1) {
		vitro_emit(e, "for (int half = " N "; half; half /= 2)", sums / 2);
		vitro_emit(e, "\tfor (int j = 0; j < half; j++)");
		vitro_emit(e, "\t\t%s = %s;", low,
			   vitro_emit_binary(e, fold->op, fold->dtype, low,
					     vitro_emit_text(e, "sum%d[j + half]", index)));
	}
	vitro_emit_define(e, index, vitro_emit_text(e, "sum%d%s", index, sums > 1 ? "[0]" : ""));
}

/* Returns how many loops it opened. */
static int open_fold_loops(struct schedule *s)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_dims dims = vitro_dims_range(kernel->n_parallel, kernel->n_dims);

	if (kernel->form == VITRO_FORM_REDUCE || !dims.count) {
		vitro_emit(s->e, "for (i64 r = start; r < stop; r++) {");
		vitro_emit_bind(s->e, &dims, "r");
		return 1;
	}
	for (int d = kernel->n_parallel; d < kernel->n_dims; d++) {
		struct vitro_dims one = vitro_dims_range(d, d + 1);
		const char *k = vitro_emit_text(s->e, "k%d", d - kernel->n_parallel);

		if (schedule_folded(kernel) <= UNROLL_LIMIT)
			vitro_emit(s->e, "#pragma GCC unroll " N, kernel->size[d]);
		vitro_emit(s->e, "for (i64 %s = 0; %s < " N "; %s++) {", k, k, kernel->size[d], k);
		vitro_emit_bind(s->e, &one, k);
	}
	return dims.count;
}

static void emit_phase(struct schedule *s, int phase)
{
	int loops;

	for_each_fold(i, s->kernel, phase)
		open_sums(s, i);
	loops = open_fold_loops(s);
	schedule_inner(s, phase, "r");
	for_each_fold(i, s->kernel, phase)
		add_to_sums(s, i);
	for (s->e->n_counters -= loops; loops; loops--)
		vitro_emit(s->e, "}");
	for_each_fold(i, s->kernel, phase)
		close_sums(s, i);
}

static void emit_point(struct schedule *s, int dim, int64_t lanes)
{
	schedule_lanes(s, dim, lanes);
	schedule_point(s);
	for (int phase = 0; phase <= s->kernel->n_phases; phase++) {
		schedule_outer(s, phase);
		if (phase < s->kernel->n_phases)
			emit_phase(s, phase);
	}
	vitro_emit(s->e, "}");
}

static int lower_columns(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	int end = kernel->n_parallel;
	int first = vitro_max(vitro_kernel_run(kernel, 0, end), kernel->chunk ? 1 : 0);
	struct vitro_dims rows = vitro_dims_range(0, first), along = vitro_dims_range(first, end);
	int64_t length = vitro_dims_extent(kernel, &along), lanes = code->dialect->lanes;
	double cycles = schedule_cycles(kernel, false) +
			schedule_cycles(kernel, true) * schedule_folded(kernel);
	int64_t segment = lanes * (int64_t)(1 + SEGMENT_CYCLES / (1 + cycles));
	int64_t segments = vitro_div_up(length, segment), n_rows = vitro_dims_extent(kernel, &rows);
	int lane_dim = along.count ? end - 1 : -1;
	struct schedule s;

	schedule_begin(&s, code, kernel, schedule_folded(kernel));
	if (segments > 1)
		vitro_emit(s.e,
			   "i64 row = unit / " N ", i = unit %% " N " * " N ", past = MIN(i + " N
			   ", " N ");",
			   segments, segments, segment, segment, length);
	else
		vitro_emit(s.e, "i64 row = unit, i = 0, past = " N ";", length);
	vitro_emit_bind(s.e, &rows, "row");
	if (kernel->n_phases)
		schedule_fold_bounds(&s);
	vitro_emit_bind(s.e, &along, "i");
	if (length >= lanes) {
		vitro_emit(s.e, "for (; i + LANES <= past; i += LANES) {");
		emit_point(&s, lane_dim, lanes);
	}
	if (length % lanes) {
		vitro_emit(s.e, "if (i < past) {");
		emit_point(&s, lane_dim, length % lanes);
	}
	return schedule_end(&s, n_rows * segments, cycles * n_rows * vitro_div_up(length, lanes));
}

static bool claims_all(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	return true;
}

const struct vitro_lowering_ops cpu_columns = {
	.name = "columns",
	.backend = "cpu",
	.priority = 0,
	.claims = claims_all,
	.lower = lower_columns,
};
