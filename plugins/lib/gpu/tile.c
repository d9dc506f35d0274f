// SPDX-License-Identifier: Apache-2.0
/* Choosing a product's tile: the one that a model of the device expects to finish first. */
#include "tile.h"

#include <math.h>

#define SLICE_LIMIT 16
#define STAGE_LIMIT 4
#define PART_LIMIT 16

/* Splitting the depth cannot pay once each core has this many groups. */
#define GROUPS_PER_CORE 4

#define SUM_BYTES 256 /* of one work item */
#define CORE_REGISTERS 65536

/* Cycles of one core, estimated from the times of products and convolutions on an H100. */
static const struct costs {
	/* In each step: for a warp's instruction, or for a warp. */
	double multiply, read, copy, guard, step;
	double narrow; /* a copy of one element, against one of a quad */
	double warps; /* with this many on a core, half of its time is spent waiting */
	double fetch; /* for a byte from the L2 cache */
	double latency; /* of a step that is not hidden */
	double first; /* for a byte of the first stage, which nothing hides */

	/* At the end, for an element. */
	double lay_out, finish, send;
	double meeting; /* of a cluster */
	double launch, spill; /* for a second kernel, and for each sum that it reads */
} costs = { 0.27, 0.5, 4, 2, 15, 2, 3, 0.02, 100, 0.025, 0.06, 0.3, 0.03, 600, 2500, 0.002 };

int gpu_tile_stage(const struct gpu_tile *tile, int side)
{
	return gpu_side_lines(&tile->sides[side]) *
	       (tile->stretch + (tile->sides[side].along_depth ? SKEW : 0));
}

int gpu_tile_inbox_offset(const struct gpu_tile *tile)
{
	int staged = tile->stages * (gpu_tile_stage(tile, 0) + gpu_tile_stage(tile, 1));

	return vitro_max(staged, tile->slices * gpu_side_lines(&tile->sides[0]) *
					 (gpu_side_lines(&tile->sides[1]) + SKEW));
}

int gpu_tile_share(const struct gpu_tile *tile)
{
	return vitro_div_up(gpu_side_lines(&tile->sides[0]) * gpu_side_lines(&tile->sides[1]) /
				    QUAD,
			    tile->clustered ? tile->parts : 1);
}

size_t gpu_tile_shared(const struct gpu_tile *tile)
{
	int inbox = tile->clustered ? (tile->parts * gpu_tile_share(tile) + 1) * QUAD : 0;

	return (gpu_tile_inbox_offset(tile) + inbox) * tile->element_size;
}

int64_t gpu_tile_steps(const struct gpu_tile *tile, const struct vitro_product *product)
{
	return vitro_div_up(product->depth, tile->parts * tile->stretch);
}

int64_t gpu_tile_count(const struct gpu_tile *tile, const struct vitro_product *product)
{
	return product->n_batches * vitro_div_up(product->n_rows, gpu_side_lines(&tile->sides[0])) *
	       vitro_div_up(product->n_columns, gpu_side_lines(&tile->sides[1]));
}

static double step_cycles(const struct gpu_tile *tile, const struct vitro_product *product,
			  double warps)
{
	const struct gpu_side *left = &tile->sides[0], *right = &tile->sides[1];
	double rows = gpu_side_lines(left), columns = gpu_side_lines(right);
	double copies = rows * (left->wide ? 1 : costs.narrow) *
				(costs.copy + product->left->n_guards * costs.guard) +
			columns * (right->wide ? 1 : costs.narrow) * costs.copy;
	double reads = left->items * right->items * (left->each + right->each) * costs.read;
	double issue = (rows * columns * costs.multiply + (reads + copies) / QUAD) * tile->stretch +
		       gpu_tile_items(tile) * costs.step;
	double fetch = (rows + columns) * tile->stretch * tile->element_size * costs.fetch;

	issue *= (1 + costs.warps / warps) / 32;
	return sqrt(issue * issue + fetch * fetch);
}

/* Of the core with the most groups. Those that it holds at once wait together. */
static double expected_cycles(const struct gpu_tile *tile, const struct vitro_product *product,
			      const struct gpu_limits *limits)
{
	int rows = gpu_side_lines(&tile->sides[0]), columns = gpu_side_lines(&tile->sides[1]);
	int items = gpu_tile_items(tile), sums = tile->sides[0].each * tile->sides[1].each;
	int64_t groups = gpu_groups_per_core(limits, gpu_tile_count(tile, product) * tile->parts,
					     tile->clustered ? tile->parts : 0);
	int64_t room = vitro_min(limits->shared / gpu_tile_shared(tile),
				 CORE_REGISTERS / (items * vitro_min(48 + 2 * sums, 128)));
	int64_t together = vitro_max(vitro_min(groups, room), 1);
	double steps = gpu_tile_steps(tile, product);
	double work = steps * step_cycles(tile, product, together * items / 32.0);
	double waits = (rows + columns) * tile->stretch * tile->element_size * costs.first +
		       steps * costs.latency / (tile->stages - 1) + tile->clustered * costs.meeting;
	double second = costs.launch + costs.spill * tile->parts * product->n_batches *
					       product->n_rows * product->n_columns;

	work += rows * columns * (tile->slices * costs.lay_out + tile->clustered * costs.send) +
		gpu_tile_share(tile) * QUAD * costs.finish;
	return groups * work + vitro_div_up(groups, together) * waits +
	       (tile->parts > 1 && !tile->clustered ? second : 0);
}

struct search {
	const struct vitro_product *product;
	const struct gpu_limits *limits;
	int part_limit;
	struct gpu_tile best;
	double cycles;
};

static void consider(struct search *search, const struct gpu_tile *tile)
{
	double cycles = gpu_tile_shared(tile) <= search->limits->shared ?
				expected_cycles(tile, search->product, search->limits) :
				INFINITY;

	if (cycles < search->cycles) {
		search->cycles = cycles;
		search->best = *tile;
	}
}

static void try_parts(struct search *search, struct gpu_tile tile)
{
	int64_t room =
		GROUPS_PER_CORE * search->limits->cores / gpu_tile_count(&tile, search->product);
	int most = vitro_max(vitro_min(search->part_limit, room), 1);

	for (tile.parts = 1; tile.parts <= most; tile.parts++) {
		int64_t steps = gpu_tile_steps(&tile, search->product);

		if ((tile.parts - 1) * steps * tile.stretch >= search->product->depth)
			continue;
		tile.clustered = tile.parts > 1 && tile.parts <= search->limits->cluster;
		for (tile.stages = 2; tile.stages <= vitro_min(STAGE_LIMIT, steps + 1);
		     tile.stages++)
			consider(search, &tile);
	}
}

static void try_depths(struct search *search, struct gpu_tile tile)
{
	const struct gpu_side *left = &tile.sides[0], *right = &tile.sides[1];
	int most_items = vitro_min(USUAL_GROUP, search->limits->group_size);

	if ((!left->along_depth && left->each % QUAD) ||
	    left->each * right->each * tile.element_size > SUM_BYTES)
		return;
	for (tile.slices = 1; tile.slices <= SLICE_LIMIT; tile.slices *= 2) {
		if (gpu_tile_items(&tile) < GPU_TILE_ITEMS || gpu_tile_items(&tile) > most_items)
			continue;
		for (tile.stretch = vitro_max(16, QUAD * tile.slices);
		     tile.stretch <= vitro_min(128, 32 * tile.slices); tile.stretch *= 2)
			try_parts(search, tile);
	}
}

void gpu_tile_choose(struct gpu_tile *tile, const struct vitro_product *product,
		     const struct gpu_limits *limits, bool split)
{
	struct search search = { product, limits, split ? PART_LIMIT : 1, .cycles = INFINITY };
	struct gpu_side *left = &tile->sides[0], *right = &tile->sides[1];

	for (left->items = 4; left->items <= 16; left->items *= 2)
		for (right->items = 4; right->items <= 16; right->items *= 2)
			for (left->each = 4; left->each <= 8; left->each++)
				for (right->each = 4; right->each <= 8; right->each *= 2)
					try_depths(&search, *tile);
	*tile = search.best;
}
