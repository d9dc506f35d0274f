// SPDX-License-Identifier: Apache-2.0
/* Choosing a product's tile: the one that a model of the device expects to finish first. */
#include "tile.h"

#include <math.h>
#include <stdlib.h>

#define PART_LIMIT 16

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

static double expected_cycles(const struct gpu_tile *tile, const struct vitro_product *product,
			      const struct gpu_limits *limits)
{
	const struct gpu_side *left = &tile->sides[0], *right = &tile->sides[1];
	double rows = gpu_side_lines(left), columns = gpu_side_lines(right);
	double groups = vitro_div_up(gpu_tile_count(tile, product) * tile->parts, limits->cores);
	double steps = gpu_tile_steps(tile, product), items = gpu_tile_items(tile);
	double multiply = rows * columns * tile->stretch / 128 *
			  (1 + 1.5 * (left->each + right->each) / (left->each * right->each));
	double copy = tile->stretch *
		      (rows * (left->wide ? 1 : 3) + columns * (right->wide ? 1 : 3)) / 16;
	double busy = fmin(1, groups * items / 256);
	double finish = tile->slices * rows * columns / 12;
	double meet = tile->parts == 1 ? 0 : tile->clustered ? 1000 : 3000;

	return groups * (steps * (multiply + copy + 30) + finish) / sqrt(busy) + meet +
	       300 * groups;
}

static bool fits(const struct gpu_tile *tile, const struct vitro_product *product,
		 const struct gpu_limits *limits)
{
	const struct gpu_side *left = &tile->sides[0], *right = &tile->sides[1];
	int items = gpu_tile_items(tile);

	return items >= 64 && items <= vitro_min(USUAL_GROUP, limits->group_size) &&
	       left->items * right->items >= 16 && tile->stretch >= QUAD * tile->slices &&
	       tile->stretch <= 32 * tile->slices &&
	       (left->along_depth || left->each % QUAD == 0) &&
	       left->each * right->each * tile->element_size <= 256 &&
	       (int64_t)gpu_tile_shared(tile) <= vitro_min(limits->shared, 112 << 10) &&
	       (tile->parts - 1) * gpu_tile_steps(tile, product) * tile->stretch < product->depth;
}

struct search {
	const struct vitro_product *product;
	const struct gpu_limits *limits;
	int part_limit;
	struct gpu_tile best;
	double cycles;
};

static void try_depths(struct search *search, struct gpu_tile tile)
{
	const struct gpu_limits *limits = search->limits;
	int64_t room = 4 * limits->cores / gpu_tile_count(&tile, search->product);
	int part_limit = vitro_max(vitro_min(search->part_limit, room), 1);

	for (tile.slices = 1; tile.slices <= 16; tile.slices *= 2) {
		for (tile.stretch = 16; tile.stretch <= 64; tile.stretch *= 2) {
			for (tile.parts = 1; tile.parts <= part_limit; tile.parts++) {
				double cycles;

				tile.clustered = tile.parts > 1 && tile.parts <= limits->cluster;
				tile.stages =
					vitro_min(3, gpu_tile_steps(&tile, search->product) + 1);
				if (!fits(&tile, search->product, limits))
					continue;
				cycles = expected_cycles(&tile, search->product, limits);
				if (cycles < search->cycles) {
					search->cycles = cycles;
					search->best = tile;
				}
			}
		}
	}
}

bool gpu_tile_choose(struct gpu_tile *tile, const struct vitro_product *product,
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
	return isfinite(search.cycles);
}
