/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The steps of a product in register tiles, in the order that a lowering takes
 * them. A unit is a block of tiles down one panel of the right operand.
 */
#ifndef VITRO_CPU_PRODUCT_H
#define VITRO_CPU_PRODUCT_H

#include "tile.h"

/* With this many rows each, cores can all stream the whole of the right operand. */
#define ROWS_PER_CORE 48

/* In a pass. */
#define FIRST_PIECE "pieces + passes[pass].piece"
#define END_PIECE "pieces + passes[pass + 1].piece"
#define PASS_PIECES FIRST_PIECE ", " END_PIECE

enum right_place {
	RIGHT_PACKED, /* by a launch before */
	RIGHT_IN_PLACE,
	RIGHT_IN_SCRATCH, /* packed by each worker for itself */
	PANEL_IN_SCRATCH, /* the same, a panel at a time */
};

struct product {
	struct vitro_kernel *kernel;
	struct vitro_product is;
	bool has_weights; /* the right operand is packed once for all calls */

	struct tile tile;
	int64_t tiles, blocks, panels;
	struct vitro_affine panel_at; /* of the first panel, by batch */
	int64_t panel_stride;
	enum right_place place;

	/* The folded points: segments that the tile's rows walk evenly, cut into pieces. */
	int64_t n_segments;
	int64_t segment_length;
	int64_t cuts; /* of each segment */
	int64_t passes;
};

/* Whether @kernel is a product, as @is then says, that tiles are good for. */
bool product_suits_tiles(struct vitro_product *is, const struct vitro_kernel *kernel,
			 const struct vitro_code *code);

/* Any other product of bytes widens them first. */
bool product_is_of_quads(const struct vitro_kernel *kernel, const struct cpu_target *target);

/* For tiles that read the left operand where it lies. */
void product_find_segments(struct product *p);

/* Given its kind of tile and its segments, choose the tile's shape, the blocks and the passes. */
void product_cut(struct product *p, const struct cpu_target *target);

/* Lay out the right operand by batch, panel, folded point and column, with zeros to fill. */
int product_pack(struct product *p, struct vitro_code *code);

/* Opens a routine that runs once, from the packed weights to @count elements that take their place. */
int product_begin_weights(struct schedule *s, struct product *p, struct vitro_code *code,
			  int64_t count);

/* Whether the right operand is a matrix of the sums' type, whose rows are contiguous. */
bool product_has_plain_matrix(const struct vitro_kernel *kernel, const struct vitro_product *is);

/* Choose the right operand's place, and pack it if that takes a launch. */
int product_place(struct product *p, struct vitro_code *code);

int product_right_arg(const struct product *p);

/* A last panel that is read in place ends with the operand, and so starts this many columns early. */
const char *product_overlap(struct schedule *s, const struct product *p);

/* panel-copy.c: a worker's copy of the panel that @panel names, at @to. */
void product_copy_panel(struct schedule *s, const struct product *p, const char *panel,
			const char *to);

/* For product_begin(): declares "right", at the start of the panel. */
void product_emit_panel(struct schedule *s, const struct product *p);

/* For product_begin(): declares the tables "pieces" and "passes". */
void product_emit_pieces(struct schedule *s, const struct product *p);

/* Threads share out the larger operand, and each reads all of the smaller. */
bool product_goes_by_panel(const struct product *p, const struct cpu_target *target);

/* Opens the routine, and declares "block", "panel", "right", and the tiles "first" to "last". */
void product_begin(struct schedule *s, const struct product *p, struct vitro_code *code,
		   bool by_panel);

/* In each pass, for each tile: the caller then sets rows[row] for each row "m". */
void product_open_tile(struct schedule *s, const struct product *p);

/* Set them to the left operand's own. */
void product_take_rows(struct schedule *s, const struct product *p);

/* The function for @tile, which has the product's shape. */
const char *product_function(struct schedule *s, const struct product *p, const struct tile *tile);

/* That for the product's tile, or a narrower one for a last panel that is far from full. */
const char *product_function_by_panel(struct schedule *s, const struct product *p);

/* @steps is PASS_PIECES, or the order for a ranked tile. */
void product_call_tile(struct schedule *s, const struct product *p, const char *function,
		       const char *steps);

/* After the last pass, for each row "m": the caller may then still change "sum". */
void product_open_row(struct schedule *s, const struct product *p);

/* The epilogue, and the end of the routine. */
int product_end(struct schedule *s, const struct product *p);

#endif
