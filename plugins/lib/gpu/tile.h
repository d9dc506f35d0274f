/* SPDX-License-Identifier: Apache-2.0 */
/* How a product of matrices is cut up. */
#ifndef VITRO_GPU_TILE_H
#define VITRO_GPU_TILE_H

#include "schedule.h"

/* Padding of a line in shared memory, which spreads the lines over the banks. */
#define SKEW QUAD

/* The fewest work items of any tile. Its shared memory is less than any device has. */
#define GPU_TILE_ITEMS 64

/* The left operand's lines are rows, and the right's are columns. */
struct gpu_side {
	bool along_depth; /* it lies, and is staged, line by line; else depth by depth */
	bool wide; /* it can be copied in quads */
	int items; /* work items side by side */
	int each; /* lines for each of them */
};

/*
 * A work-group stages both operands in shared memory, a stretch of the depth at
 * a time. Its slices of work items each take a share of that stretch. Where there
 * are few tiles, several groups, the parts, each take a share of the whole depth.
 */
struct gpu_tile {
	struct gpu_side sides[2];
	int slices;
	int stretch;
	int stages; /* stretches in shared memory at once */
	int parts;
	bool clustered; /* the parts meet in shared memory, not in a second kernel */
	size_t element_size;
};

static inline int gpu_side_lines(const struct gpu_side *side)
{
	return side->items * side->each;
}

static inline int gpu_tile_items(const struct gpu_tile *tile)
{
	return tile->sides[0].items * tile->sides[1].items * tile->slices;
}

/* Elements of shared memory: one stage of one side, and where a cluster's parts meet. */
int gpu_tile_stage(const struct gpu_tile *tile, int side);
int gpu_tile_inbox_offset(const struct gpu_tile *tile);
size_t gpu_tile_shared(const struct gpu_tile *tile);

/* Quads of results that each part of a cluster finishes. */
int gpu_tile_share(const struct gpu_tile *tile);

/* Stretches that each part takes. */
int64_t gpu_tile_steps(const struct gpu_tile *tile, const struct vitro_product *product);
int64_t gpu_tile_count(const struct gpu_tile *tile, const struct vitro_product *product);

/* Fills in @tile, which has its element size and how its sides lie. */
void gpu_tile_choose(struct gpu_tile *tile, const struct vitro_product *product,
		     const struct gpu_limits *limits, bool split);

#endif
