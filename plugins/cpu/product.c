// SPDX-License-Identifier: Apache-2.0
/* Matrix products and convolutions, as register tiles. */
#include "product.h"

/* Enough tiles to hide the fetching of a panel from memory, and few enough to share out. */
#define BLOCK_TILES 14

/* Of a panel, in one pass: it and the next must fit the L2 cache with room to spare. */
#define PASS_SHARE_OF_L2 6

/* For a worker to copy one vector of a panel. */
#define COPY_CYCLES 4.0

/* A sum's way through memory takes as long as so many steps, which shows in a shallow product. */
#define MEMORY_STEPS 3
#define INLINED_DEPTH 96

/* Each vector then has an epilogue to compile. That must be short, and run for enough tiles. */
#define INLINED_CYCLES 12
#define INLINED_TILES 16

/* It is worth another function to leave out one column in so many. */
#define IDLE_SHARE 25

bool product_is_of_quads(const struct vitro_kernel *kernel, const struct cpu_target *target)
{
	const struct vitro_insn *fold = vitro_kernel_fold(kernel);
	const struct vitro_insn *left = &kernel->insns[fold->operands[0]];
	int last = kernel->n_dims - 1;

	return left->dtype == VITRO_U8 && fold->dtype == VITRO_I32 && !left->n_guards &&
	       last >= kernel->n_parallel && left->at.stride[last] == 1 &&
	       kernel->size[last] % TILE_QUAD == 0 && tile_takes_bytes(target);
}

void product_find_segments(struct product *p)
{
	const struct vitro_kernel *kernel = p->kernel;
	int run = vitro_affine_run(kernel, &p->is.left->at, kernel->n_parallel, kernel->n_dims);
	struct vitro_dims segments = vitro_dims_range(kernel->n_parallel, run);

	p->tile.left_stride = run < kernel->n_dims ? p->is.left->at.stride[kernel->n_dims - 1] : 0;
	p->n_segments = vitro_dims_extent(kernel, &segments);
	p->segment_length = p->is.depth / p->n_segments;
}

/* Its batches lie side by side in each row, as the groups of a convolution do. */
static bool is_grouped(const struct product *p)
{
	return p->has_weights && p->is.batch.count && p->is.rows.count &&
	       p->is.batch.dim[0] > p->is.rows.dim[p->is.rows.count - 1];
}

/* Then a core keeps the same rows from one kernel to the next, and they stay in its cache. */
static bool shares_out_rows(const struct product *p, const struct cpu_target *target)
{
	return (p->is.n_batches == 1 || is_grouped(p)) &&
	       p->is.n_rows >= ROWS_PER_CORE * target->cores;
}

void product_cut(struct product *p, const struct cpu_target *target)
{
	int64_t lanes = schedule_width_of(target->isa->lanes, p->tile.dtype), pass_limit;

	p->tile = tile_choose(target, p->tile, p->is.n_rows, p->is.n_columns, p->is.depth);

	/* To be read in place, a panel must fit the operand. */
	if (p->is.n_rows == 1 && !p->has_weights && p->is.n_columns > lanes &&
	    p->tile.columns > p->is.n_columns)
		p->tile.right_stride = p->tile.columns -= lanes;
	p->tiles = vitro_div_up(p->is.n_rows, p->tile.rows);
	p->panels = vitro_div_up(p->is.n_columns, p->tile.columns);
	if (shares_out_rows(p, target)) {
		p->tiles = vitro_round_up(p->tiles, target->cores);
		p->tile.rows = vitro_div_up(p->is.n_rows, p->tiles);
		p->blocks = vitro_round_up(vitro_div_up(p->tiles, BLOCK_TILES), target->cores);
	} else {
		p->blocks = tile_share_out(target, vitro_div_up(p->tiles, BLOCK_TILES), p->tiles,
					   p->is.n_batches * p->panels);
	}

	pass_limit = target->l2_size / PASS_SHARE_OF_L2 /
		     (p->tile.columns * vitro_dtype_size(tile_operand(&p->tile, true)));
	p->cuts = vitro_div_up(p->segment_length, pass_limit);
	p->passes = vitro_min(vitro_div_up(p->n_segments * p->segment_length, pass_limit),
			      p->n_segments * p->cuts);
}

static int64_t count_pieces(const struct product *p)
{
	return p->n_segments * p->cuts;
}

/* The folded point at which a piece starts. */
static int64_t piece_start(const struct product *p, int64_t piece)
{
	int64_t step = tile_step(&p->tile), steps = p->segment_length / step;

	return piece / p->cuts * p->segment_length + piece % p->cuts * steps / p->cuts * step;
}

/* Where a folded point lies in a row. A paired tile reads dense copies. */
static int64_t offset_of(const struct product *p, int64_t point)
{
	const struct vitro_kernel *kernel = p->kernel;
	int64_t offset = 0;

	if (p->tile.paired)
		return point;
	for (int d = kernel->n_dims - 1; d >= kernel->n_parallel; point /= kernel->size[d--])
		offset += point % kernel->size[d] * p->is.left->at.stride[d];
	return offset;
}

void product_emit_pieces(struct schedule *s, const struct product *p)
{
	vitro_emit(s->e, "static const struct piece pieces[] = {");
	for (int64_t i = 0; i < count_pieces(p); i++)
		vitro_emit(s->e, "{ " N ", " N " },", offset_of(p, piece_start(p, i)),
			   piece_start(p, i + 1) - piece_start(p, i));
	vitro_emit(s->e, "};");
	vitro_emit(s->e, "static const struct { i64 piece, depth; } passes[] = {");
	for (int64_t pass = 0; pass <= p->passes; pass++) {
		int64_t piece = pass * count_pieces(p) / p->passes;

		vitro_emit(s->e, "{ " N ", " N " },", piece, piece_start(p, piece));
	}
	vitro_emit(s->e, "};");
}

void product_begin(struct schedule *s, const struct product *p, struct vitro_code *code,
		   bool by_panel)
{
	bool blocks_first = is_grouped(p) && !by_panel;
	struct vitro_emitter *e;

	schedule_begin(s, code, p->kernel, 0);
	e = s->e;
	product_emit_pieces(s, p);
	schedule_scratch(s, vitro_dtype_name(p->tile.dtype), "block_sums",
			 (BLOCK_TILES * p->tile.rows * p->tile.columns + s->lanes) *
				 vitro_dtype_size(p->tile.dtype));
	vitro_emit(e, "i64 batch = unit / " N " %% " N ";",
		   p->panels * (blocks_first ? 1 : p->blocks), p->is.n_batches);
	vitro_emit(e, "i64 block = unit / " N " %% " N ", panel = unit / " N " %% " N ";",
		   by_panel ? 1 : p->panels * (blocks_first ? p->is.n_batches : 1), p->blocks,
		   by_panel ? p->blocks : 1, p->panels);
	vitro_emit(e, "i64 first = block * " N " / " N ", last = (block + 1) * " N " / " N ";",
		   p->tiles, p->blocks, p->tiles, p->blocks);
	vitro_emit_bind(e, &p->is.batch, "batch");
	product_emit_panel(s, p);
	vitro_emit_bind(e, &p->is.rows, "m");
}

static void emit_note(struct schedule *s, const struct product *p, unsigned int roles)
{
	const char *corner = vitro_emit_text(s->e, "panel * " N, p->tile.columns);

	schedule_note(s, roles, vitro_emit_text(s->e, "unit * " N " + pass", p->passes),
		      { p->is.batch, "batch", "batch + 1" }, { p->is.rows, "top", "top + height" },
		      { p->is.columns, corner,
			vitro_emit_text(s->e, "%s + " N, corner, p->tile.columns) },
		      { schedule_folded_dims(p->kernel), "from",
			vitro_emit_text(s->e, "MIN(to, " N ")", p->is.depth) });
}

/* An inlined tile has only one height, so a lower one takes its last row twice. */
static void open_rows(struct schedule *s, const struct product *p)
{
	if (!p->tile.inlined) {
		vitro_emit(s->e, "for (i64 row = 0, m = top; row < height; row++, m++) {");
		return;
	}
	vitro_emit(s->e, "#pragma GCC unroll 8");
	vitro_emit(s->e, "for (int row = 0; row < " N "; row++) {", p->tile.rows);
	vitro_emit(s->e, "const i64 m = top + (row < " N " ? row : height - 1);", p->tile.rows - 1);
}

void product_open_tile(struct schedule *s, const struct product *p)
{
	struct vitro_emitter *e = s->e;

	vitro_emit(e, "for (int pass = 0; pass < " N "; pass++) {", p->passes);
	vitro_emit(e, "for (i64 tile = first; tile < last; tile++) {");
	vitro_emit(e, "i64 top = tile * " N " / " N ", height = (tile + 1) * " N " / " N " - top;",
		   p->is.n_rows, p->tiles, p->is.n_rows, p->tiles);
	vitro_emit(e, "i64 from = passes[pass].depth, to = passes[pass + 1].depth;");
	emit_note(s, p, VITRO_ROLE_INNER | VITRO_ROLE_RIGHT);
	if (p->tile.inlined)
		vitro_emit(e, "%s sums[" N "];", vitro_emit_type(e, p->tile.dtype),
			   p->tile.rows * p->tile.columns / s->lanes);
	else
		vitro_emit(e, "%s *sums = block_sums + (tile - first) * " N ";",
			   vitro_dtype_name(p->tile.dtype),
			   p->passes > 1 ? p->tile.rows * p->tile.columns : 0);
	vitro_emit(e, "const %s *rows[" N "];", vitro_dtype_name(tile_operand(&p->tile, false)),
		   p->tile.rows);
	open_rows(s, p);
	vitro_emit(e, "if (pass == " N ") {", p->passes - 1);
	tile_prefetch_row(s, &p->tile);
	vitro_emit(e, "}");
}

void product_take_rows(struct schedule *s, const struct product *p)
{
	vitro_emit(s->e, "rows[row] = &%s[%s];", vitro_emit_arg(s->e, p->is.left->arg),
		   vitro_emit_affine(s->e, &p->is.left->at));
	vitro_emit(s->e, "}");
	tile_check_left(s, &p->tile, p->is.left->arg, FIRST_PIECE, END_PIECE);
}

const char *product_function(struct schedule *s, const struct product *p, const struct tile *tile)
{
	return tile_function(s, tile, "height", p->is.n_rows % p->tiles && !tile->inlined);
}

/* While a block works on one pass, its tiles between them fetch the next, which follows it. */
void product_call_tile(struct schedule *s, const struct product *p, const char *function,
		       const char *steps)
{
	struct vitro_emitter *e = s->e;
	const char *right = vitro_emit_text(e, "right + from * " N, p->tile.right_stride);
	int64_t stride =
		p->place == RIGHT_PACKED ? tile_prefetch_stride(&p->tile, p->tiles / p->blocks) : 0;

	if (p->place == RIGHT_PACKED || p->place == RIGHT_IN_PLACE)
		tile_check_right(s, &p->tile, product_right_arg(p), right, "(to - from)");
	vitro_emit(e, "%s(sums, rows, %s,", function, right);
	vitro_emit(e, "\t%s, pass,", steps);
	vitro_emit(e,
		   "\t(const char *)(right + to * " N ") + (tile - first) * (to - from) * " N ", " N
		   ");",
		   p->tile.right_stride, stride, stride);
}

void product_open_row(struct schedule *s, const struct product *p)
{
	if (p->passes > 1)
		vitro_emit(s->e, "if (pass < " N ") continue;", p->passes - 1);
	emit_note(s, p, VITRO_ROLE_OUTER);
	vitro_emit(s->e, "for (i64 m = top; m < top + height; m++) {");
	vitro_emit(s->e, "%s *sum = sums + (m - top) * " N " + %s;",
		   vitro_dtype_name(p->tile.dtype), p->tile.columns, product_overlap(s, p));
}

static int end_routine(struct schedule *s, const struct product *p)
{
	double tile_cost =
		tile_cycles(s->target, &p->tile) * p->is.depth +
		schedule_cycles(p->kernel, false) * p->tile.rows * p->tile.columns / s->lanes;
	bool copies = p->place == RIGHT_IN_SCRATCH || p->place == PANEL_IN_SCRATCH;
	double copy_cost = copies * COPY_CYCLES * p->is.depth * p->tile.columns / s->lanes;
	struct vitro_launch *launch;
	int status;

	vitro_emit(s->e, "}");
	vitro_emit(s->e, "}");
	status = schedule_end(s, p->is.n_batches * p->blocks * p->panels,
			      (tile_cost * p->tiles + copy_cost) * p->is.n_batches * p->panels);
	if (status || tile_step(&p->tile) == 1)
		return status;

	/* A profile holds it to the peak of f32 products, of which a step takes one or two. */
	launch = &s->code->launches[s->code->n_launches - 1];
	launch->work = vitro_launch_work(s->code->plan, launch);
	launch->work.flops -= 2.0 * p->is.n_batches * p->is.n_rows * p->is.n_columns * p->is.depth *
			      (1 - (double)tile_products(&p->tile) / tile_step(&p->tile));
	return 0;
}

int product_end(struct schedule *s, const struct product *p)
{
	tile_emit_row(s, &p->tile);
	vitro_emit(s->e, "}");
	return end_routine(s, p);
}

static int end_inlined(struct schedule *s, const struct product *p)
{
	emit_note(s, p, VITRO_ROLE_OUTER);
	for (int64_t row = 0; row < p->tile.rows; row++) {
		if (row < p->is.n_rows / p->tiles)
			vitro_emit(s->e, "{");
		else
			vitro_emit(s->e, "if (height > " N ") {", row);
		vitro_emit(s->e, "const i64 m = top + " N ";", row);
		tile_emit_unrolled_row(s, &p->tile, row);
		vitro_emit(s->e, "}");
	}
	return end_routine(s, p);
}

bool product_goes_by_panel(const struct product *p, const struct cpu_target *target)
{
	return p->place == PANEL_IN_SCRATCH ||
	       (!shares_out_rows(p, target) && p->is.n_columns * p->n_segments > p->is.n_rows);
}

/* Batches that lie end to end in every tensor, as the rows of a picture do, are more columns. */
static void join_columns(struct product *p)
{
	int last = p->kernel->n_parallel - 1, run = vitro_kernel_run(p->kernel, 0, last + 1);

	if (p->is.right->n_guards || !p->is.right->at.stride[last])
		return;
	p->tile.joined = last - run;
	p->is.batch.count -= p->tile.joined;
	p->is.n_batches = vitro_dims_extent(p->kernel, &p->is.batch);
	p->is.columns = tile_column_dims(p->kernel, &p->tile);
	p->is.n_columns = vitro_dims_extent(p->kernel, &p->is.columns);
}

static bool is_worth_inlining(const struct product *p, const struct vitro_code *code)
{
	const struct vitro_kernel *kernel = p->kernel;
	int64_t twice = p->tiles * p->tile.rows - p->is.n_rows;

	if (p->passes > 1 || p->tile.of_bytes || kernel->n_taps || code->monitoring ||
	    schedule_is_debugged(kernel) ||
	    schedule_width(kernel, code) !=
		    schedule_width_of(code->dialect->lanes, p->tile.dtype) ||
	    (p->place == RIGHT_IN_PLACE && p->is.n_columns % p->tile.columns))
		return false;
	return p->is.depth <= INLINED_DEPTH && schedule_cycles(kernel, false) <= INLINED_CYCLES &&
	       p->is.n_batches * p->panels * p->tiles >= INLINED_TILES &&
	       twice * p->is.depth <= MEMORY_STEPS * p->is.n_rows;
}

const char *product_function_by_panel(struct schedule *s, const struct product *p)
{
	int lanes = schedule_width_of(s->target->isa->lanes, p->tile.dtype);
	int64_t columns = p->panels * p->tile.columns;
	struct tile last = p->tile;

	last.idle = columns - vitro_round_up(p->is.n_columns, lanes);
	if (last.idle * IDLE_SHARE < columns || last.inlined || p->place == RIGHT_IN_PLACE)
		return product_function(s, p, &p->tile);
	return vitro_emit_text(s->e, "(panel == " N " ? %s : %s)", p->panels - 1,
			       product_function(s, p, &last), product_function(s, p, &p->tile));
}

static int lower_product(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct vitro_kernel *plain = vitro_plan_copy_kernel(code->plan, kernel);
	struct product p = { .tile = { vitro_kernel_fold(kernel)->dtype,
				       product_is_of_quads(kernel, code->target) } };
	int status = plain ? 0 : VITRO_ENOMEM;
	struct schedule s;

	if (plain && !p.tile.of_bytes)
		status = vitro_repack_plain(code, &plain, vitro_kernel_fold(plain)->operands[0]);
	if (status)
		return status;
	p.kernel = plain;
	vitro_product_find(&p.is, plain);
	join_columns(&p);
	p.has_weights = code->plan->buffers[plain->args[p.is.right->arg].buffer].invariant;
	product_find_segments(&p);
	product_cut(&p, code->target);
	status = product_place(&p, code);
	if (status)
		return status;

	p.tile.inlined = is_worth_inlining(&p, code);
	product_begin(&s, &p, code, product_goes_by_panel(&p, code->target));
	product_open_tile(&s, &p);
	product_take_rows(&s, &p);
	product_call_tile(&s, &p, product_function_by_panel(&s, &p), PASS_PIECES);
	if (p.tile.inlined)
		return end_inlined(&s, &p);
	product_open_row(&s, &p);
	return product_end(&s, &p);
}

/*
 * With one row, each element of the right operand is used once, and packing it costs the most.
 * A tile can read it where it lies, but down its columns, which suits only the caches.
 */
static bool is_worth_tiling(const struct vitro_kernel *kernel, const struct vitro_product *is,
			    const struct vitro_code *code)
{
	const struct cpu_target *target = code->target;
	enum vitro_dtype dtype = is->right->dtype;

	if (product_has_plain_matrix(kernel, is) &&
	    is->n_columns >= schedule_width_of(target->isa->lanes, dtype) &&
	    is->depth * is->n_columns * vitro_dtype_size(dtype) <= target->l2_size / 4)
		return true;
	return is->rows.count ||
	       code->plan->buffers[kernel->args[is->right->arg].buffer].invariant ||
	       (is->right->at.stride[is->columns.dim[0]] != 1 &&
		!schedule_folds_along_rows(kernel));
}

bool product_suits_tiles(struct vitro_product *is, const struct vitro_kernel *kernel,
			 const struct vitro_code *code)
{
	return vitro_product_find(is, kernel) && vitro_product_has_tiles(kernel) &&
	       is_worth_tiling(kernel, is, code) && vitro_pass_enabled(code->plan->ctx, "tile");
}

static bool claims_product(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	struct vitro_product is;

	return product_suits_tiles(&is, kernel, code);
}

const struct vitro_lowering_ops cpu_product = {
	.name = "product",
	.backend = "cpu",
	.priority = 20,
	.claims = claims_product,
	.lower = lower_product,
};
