/* SPDX-License-Identifier: Apache-2.0 */
/* What the lowering by columns shares with its folds, and with its way through short runs. */
#ifndef VITRO_CPU_COLUMNS_H
#define VITRO_CPU_COLUMNS_H

#include "schedule.h"

/* The cycles in one unit, where rows are long enough to cut. */
#define SEGMENT_CYCLES 1000

struct columns {
	struct schedule s;
	int lane_dim;
	int64_t length;
	int64_t strip; /* its vectors, or 0 where each vector is folded on its own */
	int64_t streams; /* the rows that it reads at once, in a reduction */
};

/* From "i" up to "past". */
void columns_emit_run(struct columns *c);

/* Whether an instruction is a load, or the check of an index, that is the same all along @dim. */
bool columns_is_steady(const struct vitro_kernel *kernel, int index, int dim);

/* Those, or else the others. A compiler cannot lift them from a loop, as a store might change them. */
void columns_emit_insns(struct schedule *s, int dim, bool steady);

/* folds.c: sets the strip and its streams, where one pays for a kernel of so many @rows. */
void columns_choose_strip(struct columns *c, int64_t rows);

/* Folds the strip from "i" up to "past" into its sums. */
void columns_emit_sweep(struct columns *c);

/* All that is left to do for the vector in hand. */
void columns_emit_point(struct columns *c);

/* places.c: whether the kernel's two phases find an extreme and then its place, as one pass can. */
bool places_take_one_pass(const struct vitro_kernel *kernel);

/* Before the first phase's loop, and at its point "r". After it, "place" has the second's result. */
void places_open(struct schedule *s);
void places_step(struct schedule *s);

/* runs.c: whether runs of up to a few kilobytes, along @row_dim, all gather by the same indices. */
bool columns_share_indices(const struct columns *c, int row_dim);

/* The runs are the dimensions from @first on, of @cycles each. Returns the units. */
int64_t columns_emit_short_runs(struct columns *c, int first, double cycles);

#endif
