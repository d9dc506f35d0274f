/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The register tile, which does the arithmetic of every matrix product and
 * convolution: some rows of the left operand, by a panel of the right.
 *
 * It leaves its sums in memory, in the L1 cache, where an ordinary loop runs the
 * epilogue. Each sum takes its products in order, so its bits depend neither on
 * the tile's shape nor on where a pass over the folded dimensions stops.
 */
#ifndef VITRO_CPU_TILE_H
#define VITRO_CPU_TILE_H

#include "schedule.h"

struct tile {
	enum vitro_dtype dtype; /* f32 or f64 */
	int64_t rows;
	int64_t columns; /* whole vectors */
	int64_t left_stride; /* of one step along a piece, in elements */
	int64_t right_stride;
};

/* The shape that covers @rows by @columns soonest, for a packed right operand. */
struct tile tile_choose(const struct cpu_target *target, enum vitro_dtype dtype, int64_t rows,
			int64_t columns);

/* Cycles for one step along the folded dimensions. */
double tile_cycles(const struct cpu_target *target, const struct tile *tile);

/* At least @blocks blocks of @tiles tiles, so that they and @panels divide well among the cores. */
int64_t tile_share_out(const struct cpu_target *target, int64_t blocks, int64_t tiles,
		       int64_t panels);

/* Bytes in each step, for @tiles tiles to fetch between them as much as one of them reads. */
int64_t tile_prefetch_stride(const struct tile *tile, int64_t tiles);

/* The epilogue of one row of "panel", whose sums start at "sum". Its position is bound. */
void tile_emit_row(struct schedule *s, const struct tile *tile);

/*
 * The function for a tile whose height is the expression @height: tile->rows,
 * or, where @ragged, perhaps one less. Its parameters:
 *
 *	sums		height by columns
 *	rows		a pointer into the left operand for each
 *	right
 *	piece, end	offsets from those pointers, and how many steps to take from each
 *	resume		go on from the sums that are there
 *	ahead, stride	what to prefetch, and how many bytes of it in each step
 */
const char *tile_function(struct schedule *s, const struct tile *tile, const char *height,
			  bool ragged);

#endif
