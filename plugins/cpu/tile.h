/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The register tile, which does the arithmetic of every matrix product and
 * convolution: some rows of the left operand, by a panel of the right.
 *
 * It leaves its sums in memory, in the L1 cache, where an ordinary loop runs the
 * epilogue; a shallow one is inlined, and keeps them in registers. Each sum takes its
 * products in order, so its bits depend neither on the tile's shape nor on where a
 * pass over the folded dimensions stops.
 */
#ifndef VITRO_CPU_TILE_H
#define VITRO_CPU_TILE_H

#include "schedule.h"

#define TILE_QUAD 4
#define TILE_RANKED_STEP (2 * TILE_QUAD)
#define TILE_RANKS 3

struct tile {
	enum vitro_dtype dtype; /* of the sums: f32, f64, i32 or u32 */
	bool of_bytes; /* a lane holds TILE_QUAD neighbouring points, of u8 on the left and i8 on the right */
	bool ranked; /* of bytes, in steps that are sorted by the size of their weights: see ranks.c */
	bool paired; /* two of every three points share one product: see pairs.c */
	bool inlined; /* with the epilogue unrolled */
	int64_t rows;
	int64_t columns; /* whole vectors */
	int64_t idle; /* of those, at the end, whose sums are left alone */
	int joined; /* parallel dimensions before the last that the columns run on through */
	int64_t left_stride; /* of one point along a piece, in elements */
	int64_t right_stride;
};

/* Whether the target can multiply bytes as they are. */
bool tile_takes_bytes(const struct cpu_target *target);

/* @kind, in the shape that covers @rows by @columns by @depth soonest, for a packed right operand. */
struct tile tile_choose(const struct cpu_target *target, struct tile kind, int64_t rows,
			int64_t columns, int64_t depth);

/* How many points along the folded dimensions one step takes. */
static inline int64_t tile_step(const struct tile *tile)
{
	return tile->ranked ? TILE_RANKED_STEP : tile->of_bytes ? TILE_QUAD : tile->paired ? 3 : 1;
}

/* How many multiplications each sum takes in a step. */
static inline int tile_products(const struct tile *tile)
{
	return tile->paired || tile->ranked ? 2 : 1;
}

/* The element type of the left operand, or of the right. */
static inline enum vitro_dtype tile_operand(const struct tile *tile, bool right)
{
	return !tile->of_bytes ? tile->dtype : right ? VITRO_I8 : VITRO_U8;
}

/* What a core gets from memory in a cycle. */
#define STREAMED_BYTES 6.0

/* Cycles for one point along the folded dimensions. */
double tile_cycles(const struct cpu_target *target, const struct tile *tile);

/* At least @blocks blocks of @tiles tiles, so that they and @panels divide well among the cores. */
int64_t tile_share_out(const struct cpu_target *target, int64_t blocks, int64_t tiles,
		       int64_t panels);

/* Bytes for each point, for @tiles tiles to fetch between them as much as one of them reads. */
int64_t tile_prefetch_stride(const struct tile *tile, int64_t tiles);

struct vitro_dims tile_column_dims(const struct vitro_kernel *kernel, const struct tile *tile);

/* Before the tile, so that its time hides the wait: fetch what the epilogue of one row touches. */
void tile_prefetch_row(struct schedule *s, const struct tile *tile);

/* The epilogue of one row of "panel", whose sums start at "sum". Its position is bound. */
void tile_emit_row(struct schedule *s, const struct tile *tile);

/* The same for a @row of an inlined tile, whose "sums" are an array of vectors. */
void tile_emit_unrolled_row(struct schedule *s, const struct tile *tile, int64_t row);

/* For a monitor: what the function reads of a right operand in @arg, in so many @steps from @right. */
void tile_check_right(struct schedule *s, const struct tile *tile, int arg, const char *right,
		      const char *steps);

/* And of a left one, through its "rows", "height" and the pieces from @piece up to @end. */
void tile_check_left(struct schedule *s, const struct tile *tile, int arg, const char *piece,
		     const char *end);

/*
 * The function for a tile whose height is the expression @height: tile->rows,
 * or, where @ragged, perhaps one less. Its parameters:
 *
 *	sums		height by columns
 *	rows		a pointer into the left operand for each
 *	right
 *	piece, end	offsets from those pointers, and how many points to take from each
 *	order		in their place, for a ranked tile: as sort_by_rank() lists it
 *	resume		go on from the sums that are there
 *	ahead, stride	what to prefetch, and how many bytes of it for each point
 */
const char *tile_function(struct schedule *s, const struct tile *tile, const char *height,
			  bool ragged);

#endif
