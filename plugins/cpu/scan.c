// SPDX-License-Identifier: Apache-2.0
/* Scans: each point of a line has the total of those up to it. */
#include "schedule.h"

/* Binds "r", and the parallel dimensions before @run to @name. Returns their extent. */
static int64_t bind_rows(struct schedule *s, int run, const char *name)
{
	struct vitro_dims rows = vitro_dims_range(0, run);
	struct vitro_dims folded = schedule_folded_dims(s->kernel);

	vitro_emit_bind(s->e, &rows, name);
	vitro_emit_bind(s->e, &folded, "r");
	return vitro_dims_extent(s->kernel, &rows);
}

static void emit_scan(struct schedule *s)
{
	const struct vitro_insn *fold = vitro_kernel_fold(s->kernel);
	int index = fold - s->kernel->insns;

	vitro_emit(s->e, "%s total = %s;", vitro_emit_type(s->e, fold->dtype),
		   schedule_identity(s, fold));
	vitro_emit(s->e, "for (i64 r = 0; r < " N "; r++) {", vitro_kernel_folded(s->kernel));
	schedule_insns(s, 0, index);
	vitro_emit(s->e, "total = %s;", vitro_emit_fold_step(s->e, fold, "total"));
	vitro_emit_define(s->e, index, "total");
	schedule_insns(s, index + 1, s->kernel->n_insns);
	vitro_emit(s->e, "}");
}

/* Down columns, each lane has a total of its own. Along a row, there is only one. */
static int lower_scan(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	int end = kernel->n_parallel, run = vitro_kernel_run(kernel, 0, end);
	struct vitro_dims along = vitro_dims_range(run, end);
	int64_t length = vitro_dims_extent(kernel, &along), units, vectors, width;
	struct schedule s;

	schedule_begin(&s, code, kernel, 0);
	if (kernel->along_rows || !end) {
		schedule_scalars(&s);
		units = bind_rows(&s, end, "unit");
		schedule_note(&s, VITRO_EVERY_ROLE, TASK,
			      { vitro_dims_range(0, end), "unit", "unit + 1" });
		emit_scan(&s);
		return schedule_end(&s, units, 4.0 * units * vitro_kernel_folded(kernel));
	}
	vectors = vitro_div_up(length, s.lanes);
	vitro_emit(s.e, "i64 row = unit / " N ", i = unit %% " N " * LANES;", vectors, vectors);
	vitro_emit(s.e, "i64 past = MIN(i + LANES, " N ");", length);
	units = bind_rows(&s, run, "row") * vectors;
	vitro_emit_bind(s.e, &along, "i");
	schedule_note(&s, VITRO_EVERY_ROLE, TASK, { vitro_dims_range(0, run), "row", "row + 1" },
		      { along, "i", "past" });
	for_each_width(width, &s, length) {
		schedule_lanes(&s, end - 1, width);
		emit_scan(&s);
	}
	return schedule_end(&s, units, 8.0 * units * vitro_kernel_folded(kernel));
}

static bool claims_scan(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	return kernel->form == VITRO_FORM_SCAN;
}

const struct vitro_lowering_ops cpu_scan = {
	.name = "scan",
	.backend = "cpu",
	.priority = 10,
	.claims = claims_scan,
	.lower = lower_scan,
};
