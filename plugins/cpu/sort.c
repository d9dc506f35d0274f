// SPDX-License-Identifier: Apache-2.0
/* Sorts: a row at a time, or a row in each lane where only a few places are wanted. */
#include <math.h>

#include "schedule.h"

VITRO_EMBED(sorting, "plugins/cpu/sort.jit.h");

/* Cycles for a sort to start a line, to look at an element, and to put one in its place. */
#define LINE_CYCLES 200
#define KEY_CYCLES 3
#define PLACE_CYCLES 30

/* With a row in each lane: cycles to hold a key to one of the best. */
#define NARROW_INSERT_CYCLES 0.7
#define WIDE_INSERT_CYCLES 2.0

/* The size of the arrays in pick_in_lanes(), and the keys in a row whose band stays in the cache. */
#define WANTED_LIMIT 32
#define LANE_KEY_LIMIT 640

static int fold_of(const struct vitro_kernel *kernel)
{
	return vitro_kernel_fold(kernel) - kernel->insns;
}

/* The i64s that order as the values of instruction @index do. */
static const char *keys_of(struct schedule *s, int index)
{
	enum vitro_dtype dtype = s->kernel->insns[index].dtype;
	const char *name = vitro_emit_name(s->e, index);

	if (vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT)
		return vitro_emit_text(s->e, "keys_%s(%s)", vitro_emit_type(s->e, dtype), name);
	if (dtype == VITRO_U64)
		return vitro_emit_text(s->e, "(i64x)(%s ^ 1UL << 63)", name);
	return vitro_emit_text(s->e, "CONVERT(%s%s, i64x)", dtype == VITRO_BOOL ? "-" : "", name);
}

static void emit_keys(struct schedule *s, int fold, const char *keys)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_dims folded = schedule_folded_dims(kernel);
	int64_t length = vitro_kernel_folded(kernel), width;

	vitro_emit(s->e, "i64 i = 0, past = " N ";", length);
	vitro_emit_bind(s->e, &folded, "i");
	for_each_width(width, s, length) {
		schedule_lanes(s, kernel->n_parallel, width);
		schedule_insns(s, 0, fold);
		vitro_emit(s->e, "store_i64x(%s + i, %s, LANES);", keys,
			   keys_of(s, kernel->insns[fold].operands[0]));
	}
	s->e->n_counters--;
}

/* The rest of the kernel, for each place "r" that is wanted. */
static void emit_places(struct schedule *s, const char *position)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_dims folded = schedule_folded_dims(kernel);

	schedule_scalars(s);
	vitro_emit_bind(s->e, &folded, "r");
	vitro_emit(s->e, "for (i64 r = " N "; r < " N "; r++) {", kernel->wanted.first,
		   kernel->wanted.end);
	vitro_emit_define(s->e, fold_of(kernel), position);
	schedule_insns(s, fold_of(kernel) + 1, kernel->n_insns);
	vitro_emit(s->e, "}");
}

/* How many places there are from the nearer end to the last that is wanted. */
static int64_t count_wanted(const struct vitro_kernel *kernel)
{
	return vitro_min(kernel->wanted.end, vitro_kernel_folded(kernel) - kernel->wanted.first);
}

static bool has_narrow_keys(const struct vitro_kernel *kernel)
{
	return vitro_dtype_size(kernel->insns[vitro_kernel_fold(kernel)->operands[0]].dtype) <= 4;
}

static double cycles_by_row(const struct vitro_kernel *kernel, int64_t rows)
{
	return (double)rows * (double)(LINE_CYCLES + KEY_CYCLES * vitro_kernel_folded(kernel) +
				       PLACE_CYCLES * count_wanted(kernel));
}

static int lower_sort_by_row(struct schedule *s, const struct vitro_dims *rows)
{
	const struct vitro_kernel *kernel = s->kernel;
	int64_t length = vitro_kernel_folded(kernel), units = vitro_dims_extent(kernel, rows);

	schedule_scratch(s, "i64", "keys", vitro_round_up(length, 64) * 8);
	schedule_scratch(s, "i64", "positions", vitro_round_up(length, 64) * 8);
	schedule_scratch(s, "struct ranked", "items", 2 * length * 16);
	vitro_emit_bind(s->e, rows, "unit");
	schedule_note(s, VITRO_EVERY_ROLE, TASK, { *rows, "unit", "unit + 1" });
	emit_keys(s, fold_of(kernel), "keys");
	vitro_emit(s->e,
		   "struct ranked *sorted = sort_keys(keys, " N ", " N ", " N
		   ", positions, items);",
		   length, kernel->wanted.first, kernel->wanted.end);
	emit_places(s, "sorted[r].position");
	return schedule_end(s, units, cycles_by_row(kernel, units));
}

static double cycles_in_lanes(const struct schedule *s, int64_t rows)
{
	const struct vitro_kernel *kernel = s->kernel;
	double place = has_narrow_keys(kernel) ? NARROW_INSERT_CYCLES : WIDE_INSERT_CYCLES;

	/* Only AVX-512 has a min and a max of 64 bits, and four lanes of them take two registers. */
	if (s->target->isa->lanes < 8)
		return INFINITY;
	if (s->target->isa->lanes < 16)
		place *= 3;
	return (double)(vitro_div_up(rows, s->lanes) * vitro_kernel_folded(kernel)) *
	       ((double)s->lanes + place * (double)count_wanted(kernel));
}

/* A unit is a band of rows, one for each lane. */
static int lower_sort_in_lanes(struct schedule *s, const struct vitro_dims *rows)
{
	const struct vitro_kernel *kernel = s->kernel;
	int64_t length = vitro_kernel_folded(kernel), pitch = vitro_round_up(length, s->lanes);
	int64_t count = vitro_dims_extent(kernel, rows), wanted = count_wanted(kernel);
	bool flips = wanted < kernel->wanted.end;

	schedule_scratch(s, "i64", "keys", pitch * s->lanes * 8);
	schedule_scratch(s, "i64x", "columns", pitch * s->lanes * 8);
	schedule_scratch(s, "i64x", "positions", wanted * s->lanes * 8);
	vitro_emit(s->e, "const i64 top = unit * LANES, bottom = MIN(top + LANES, " N ");", count);
	schedule_note(s, VITRO_EVERY_ROLE, TASK, { *rows, "top", "bottom" });
	vitro_emit_bind(s->e, rows, "row");
	vitro_emit(s->e, "for (i64 row = top; row < bottom; row++) {");
	emit_keys(s, fold_of(kernel), vitro_emit_text(s->e, "keys + (row - top) * " N, pitch));
	vitro_emit(s->e, "}");
	vitro_emit(s->e, "pick_in_lanes(keys, " N ", " N ", %d, " N ", %d, columns, positions);",
		   length, pitch, -flips, wanted, has_narrow_keys(kernel));
	vitro_emit(s->e, "for (i64 row = top; row < bottom; row++)");
	emit_places(s,
		    flips ? vitro_emit_text(s->e, "positions[" N " - r][row - top]", length - 1) :
			    "positions[r][row - top]");
	return schedule_end(s, vitro_div_up(count, s->lanes), cycles_in_lanes(s, count));
}

static int lower_sort(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct vitro_dims rows = vitro_dims_range(0, kernel->n_parallel);
	int64_t count = vitro_dims_extent(kernel, &rows);
	struct schedule s;

	schedule_begin(&s, code, kernel, 0);
	vitro_code_need(code, sorting);
	if (count_wanted(kernel) <= WANTED_LIMIT && vitro_kernel_folded(kernel) <= LANE_KEY_LIMIT &&
	    cycles_in_lanes(&s, count) < cycles_by_row(kernel, count))
		return lower_sort_in_lanes(&s, &rows);
	return lower_sort_by_row(&s, &rows);
}

static bool claims_sort(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	return kernel->form == VITRO_FORM_SORT;
}

const struct vitro_lowering_ops cpu_sort = {
	.name = "sort",
	.backend = "cpu",
	.priority = 10,
	.claims = claims_sort,
	.lower = lower_sort,
};
