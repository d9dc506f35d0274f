// SPDX-License-Identifier: Apache-2.0
/*
 * 3x3 convolutions of stride 1 by Winograd's method, with up to four times less
 * arithmetic. The output is cut into patches. Each point of a transformed patch
 * is a matrix product over the channels, which the register tile does.
 *
 * A unit takes a block of patches and a panel of filters from input to epilogue,
 * so that the transformed data never leaves the worker's cache.
 */
#include <math.h>

#include "tile.h"

VITRO_EMBED(transforms, "plugins/cpu/winograd.jit.h");

/* Register tiles in a block: few where the weights stay in the L2 cache, more where they stream. */
#define CACHED_BLOCK_TILES 2
#define STREAMED_BLOCK_TILES 5

/* Of a transform, for each vector. */
#define POINT_CYCLES 3.0

/* It changes rounding and takes memory, so it has to gain this much. */
#define WORTHWHILE 0.85

/* Dimensions, from the end of the kernel's. */
enum { DOWN = -6, ACROSS, FILTER, WINDOW_DOWN, WINDOW_ACROSS, CHANNEL };

struct winograd {
	const struct vitro_kernel *kernel;
	const struct vitro_insn *data;
	const struct vitro_insn *weights;
	const int64_t *size; /* by the names above */

	int high, wide; /* the outputs of a patch */
	int64_t points;
	int64_t down, across, patches;
	struct tile tile;
	int64_t tiles, blocks, panels;
	double cycles;
};

static bool slides(const struct vitro_affine *at, int n_dims)
{
	const int64_t *stride = at->stride + n_dims;

	return stride[DOWN] == stride[WINDOW_DOWN] && stride[ACROSS] == stride[WINDOW_ACROSS] &&
	       !stride[FILTER];
}

static bool recognise(struct winograd *w, const struct vitro_kernel *kernel,
		      const struct vitro_code *code)
{
	const struct vitro_insn *fold = vitro_kernel_fold(kernel);
	int n_dims = kernel->n_dims;

	if (kernel->form != VITRO_FORM_CONTRACT || kernel->n_parallel < 3 ||
	    n_dims != kernel->n_parallel + 3)
		return false;
	*w = (struct winograd){ kernel, &kernel->insns[fold->operands[0]],
				&kernel->insns[fold->operands[1]], kernel->size + n_dims };
	for (int d = 0; d < n_dims + FILTER; d++)
		if (w->weights->at.stride[d])
			return false;
	for (int i = 0; i < w->data->n_guards; i++)
		if (!slides(&w->data->guards[i].at, n_dims) ||
		    w->data->guards[i].at.stride[n_dims + CHANNEL])
			return false;
	return w->data->dtype == VITRO_F32 && w->size[WINDOW_DOWN] == 3 &&
	       w->size[WINDOW_ACROSS] == 3 && w->size[CHANNEL] >= code->dialect->lanes &&
	       slides(&w->data->at, n_dims) && w->data->at.stride[n_dims + CHANNEL] == 1 &&
	       code->plan->buffers[kernel->args[w->weights->arg].buffer].invariant;
}

static struct vitro_dims batch_dims(const struct winograd *w)
{
	return vitro_dims_range(0, w->kernel->n_dims + DOWN);
}

static int64_t weights_bytes(const struct winograd *w)
{
	return w->panels * w->points * w->size[CHANNEL] * w->tile.columns * sizeof(float);
}

static void cut(struct winograd *w, const struct cpu_target *target, int high, int wide)
{
	struct vitro_dims batch = batch_dims(w);
	double products, transforming;
	struct tile tile;
	bool cached;

	w->high = high;
	w->wide = wide;
	w->points = (high + 2) * (wide + 2);
	w->down = vitro_div_up(w->size[DOWN], high);
	w->across = vitro_div_up(w->size[ACROSS], wide);
	w->patches = vitro_dims_extent(w->kernel, &batch) * w->down * w->across;
	tile = tile_choose(target, (struct tile){ VITRO_F32 }, w->patches, w->size[FILTER],
			   w->size[CHANNEL]);
	tile.left_stride = 1;
	w->tiles = vitro_div_up(w->patches, tile.rows);
	w->panels = vitro_div_up(w->size[FILTER], tile.columns);
	w->tile = tile;
	cached = weights_bytes(w) < (int64_t)target->l2_size * 2 / 3;
	w->blocks = vitro_div_up(w->tiles, cached ? CACHED_BLOCK_TILES : STREAMED_BLOCK_TILES);
	w->blocks = tile_share_out(target, w->blocks, w->tiles, w->panels);

	products = tile_cycles(target, &w->tile) * w->patches / w->tile.rows * w->panels *
		   w->points * w->size[CHANNEL];
	transforming = POINT_CYCLES * w->patches * w->points *
		       (w->size[CHANNEL] + w->size[FILTER]) / target->isa->lanes;
	w->cycles = fmax(products, weights_bytes(w) / STREAMED_BYTES) + transforming;
}

static double plain_cycles(const struct winograd *w, const struct cpu_target *target)
{
	struct vitro_dims pixels = vitro_dims_range(0, w->kernel->n_dims + FILTER);
	int64_t rows = vitro_dims_extent(w->kernel, &pixels), depth = 9 * w->size[CHANNEL];
	struct tile tile =
		tile_choose(target, (struct tile){ VITRO_F32 }, rows, w->size[FILTER], depth);

	return fmax(tile_cycles(target, &tile) * rows / tile.rows * depth *
			    vitro_div_up(w->size[FILTER], tile.columns),
		    depth * w->size[FILTER] * sizeof(float) / STREAMED_BYTES);
}

/* By the shapes and the target alone, and never by timing, as it decides the rounding. */
static bool choose(struct winograd *best, const struct vitro_kernel *kernel,
		   const struct vitro_code *code)
{
	static const int shapes[][2] = { { 2, 2 }, { 4, 2 }, { 4, 4 } };
	struct winograd w;

	*best = (struct winograd){ 0 };
	if (!recognise(&w, kernel, code))
		return false;
	best->cycles = WORTHWHILE * plain_cycles(&w, code->target);
	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++) {
		cut(&w, code->target, shapes[i][0], shapes[i][1]);
		if (w.cycles < best->cycles)
			*best = w;
	}
	return best->kernel;
}

static int64_t weights_stride(const struct winograd *w, int dim)
{
	return w->weights->at.stride[w->kernel->n_dims + dim];
}

/* Transformed, the weights are by panel, point, channel and filter. The filling stays zero. */
static int lower_weights(const struct winograd *w, struct vitro_code *code, int to)
{
	int64_t channels = w->size[CHANNEL], columns = w->tile.columns;
	struct schedule s;
	int status =
		schedule_begin_once(&s, code, w->kernel->node, w->kernel->args[w->weights->arg],
				    (struct vitro_kernel_arg){ to, VITRO_F32 });
	const char *at;

	if (status)
		return status;
	vitro_code_need(code, transforms);
	vitro_emit(s.e, "i64 panel = unit / " N ", c = unit %% " N ";", channels, channels);
	vitro_emit(s.e, "for (i64 j = 0, n = panel * " N "; j < " N "; j += LANES, n += LANES) {",
		   columns, columns);
	vitro_emit(s.e, "f32x g[9] = { 0 };");
	vitro_emit(s.e, "for (int k = 0; k < 9; k++)");
	vitro_emit(s.e, "\tfor (int l = 0; l < MIN(LANES, " N " - n); l++)", w->size[FILTER]);
	at = vitro_emit_text(s.e, N " + (n + l) * " N " + c * " N " + k / 3 * " N " + k %% 3 * " N,
			     w->weights->at.offset, weights_stride(w, FILTER),
			     weights_stride(w, CHANNEL), weights_stride(w, WINDOW_DOWN),
			     weights_stride(w, WINDOW_ACROSS));
	vitro_emit(s.e, "\t\tg[k][l] = %s;", vitro_emit_read(s.e, 0, at));
	vitro_emit(s.e, "f32 *to = out1 + (panel * " N " + c) * " N " + j;", w->points * channels,
		   columns);
	if (s.e->worker)
		vitro_emit(s.e, "for (int point = 0; point < " N "; point++)", w->points);
	vitro_emit_footprint(s.e,
			     &(struct vitro_access){
				     1, vitro_emit_text(s.e, "to + point * " N, channels * columns),
				     1, "LANES", true });
	vitro_emit(s.e, "transform_weights_%dx%d(g, to, " N ");", w->high, w->wide,
		   channels * columns);
	vitro_emit(s.e, "}");
	return schedule_end(&s, w->panels * channels, weights_bytes(w));
}

static struct vitro_dims one_dim(const struct schedule *s, int dim)
{
	return vitro_dims_range(s->kernel->n_dims + dim, s->kernel->n_dims + dim + 1);
}

static void bind_dim(struct schedule *s, int dim, const char *name)
{
	struct vitro_dims dims = one_dim(s, dim);

	vitro_emit_bind(s->e, &dims, name);
}

static struct vitro_note_text panel_span(struct schedule *s, const struct winograd *w)
{
	return (struct vitro_note_text){
		one_dim(s, FILTER), vitro_emit_text(s->e, "panel * " N, w->tile.columns),
		vitro_emit_text(s->e, "(panel + 1) * " N, w->tile.columns)
	};
}

static void emit_patch_note(struct schedule *s, const struct winograd *w, unsigned int roles)
{
	schedule_note(s, roles, "unit", { batch_dims(w), "batch", "batch + 1" },
		      { one_dim(s, DOWN), "top", vitro_emit_text(s->e, "top + %d", w->high) },
		      { one_dim(s, ACROSS), "left", vitro_emit_text(s->e, "left + %d", w->wide) },
		      panel_span(s, w));
}

static void emit_patch_place(struct schedule *s, const struct winograd *w)
{
	vitro_emit(s->e, "i64 batch = patch / " N ";", w->down * w->across);
	vitro_emit(s->e, "i64 top = patch / " N " %% " N " * %d, left = patch %% " N " * %d;",
		   w->across, w->down, w->high, w->across, w->wide);
}

/* A patch at the edge reaches past what any window reads, and takes zeros there. */
static void emit_patch_inputs(struct schedule *s, const struct winograd *w)
{
	struct vitro_emitter *e = s->e;
	struct vitro_access channels = { w->data->arg,
					 vitro_emit_address(e, w->data->arg,
							    vitro_emit_affine(e, &w->data->at)),
					 1, vitro_emit_text(e, N, w->size[CHANNEL]) };

	vitro_emit(e, "const f32 *inputs[" N "], **input = inputs;", w->points);
	vitro_emit(e, "for (i64 y = top; y < top + %d; y++)", w->high + 2);
	vitro_emit(e, "\tfor (i64 x = left; x < left + %d; x++)", w->wide + 2);
	vitro_emit(e, "\t\t*input++ = y < " N " && x < " N " && %s ? %s : zeros;",
		   w->size[DOWN] + 2, w->size[ACROSS] + 2, vitro_emit_inside(e, w->data),
		   vitro_emit_access(e, &channels));
}

/* Between the points of one patch. The odd line keeps them out of each other's cache sets. */
static int64_t spacing(const struct winograd *w, int64_t width)
{
	return vitro_round_up(vitro_div_up(w->tiles, w->blocks) * w->tile.rows * width, 32) + 16;
}

static void emit_data(struct schedule *s, const struct winograd *w)
{
	struct vitro_emitter *e = s->e;

	vitro_emit(
		e,
		"for (i64 patch = start; patch < stop && frame->scratch_holds != block; patch++) {");
	emit_patch_place(s, w);
	emit_patch_note(s, w, VITRO_ROLE_INNER);
	emit_patch_inputs(s, w);
	vitro_emit(
		e, "transform_data_%dx%d(inputs, " N ", spread + (patch - start) * " N ", " N ");",
		w->high, w->wide, w->size[CHANNEL], w->size[CHANNEL], spacing(w, w->size[CHANNEL]));
	vitro_emit(e, "}");
	vitro_emit(e, "frame->scratch_holds = block;");
}

static void emit_products(struct schedule *s, const struct winograd *w)
{
	struct vitro_emitter *e = s->e;
	int64_t channels = w->size[CHANNEL], columns = w->tile.columns;
	int64_t stride = tile_prefetch_stride(&w->tile, w->tiles / w->blocks);

	schedule_note(s, VITRO_ROLE_RIGHT, "unit", panel_span(s, w));
	vitro_emit(e, "static const struct piece all = { 0, " N " };", channels);
	vitro_emit(e, "const f32 *right = %s + panel * " N ";",
		   vitro_emit_arg(e, s->kernel->n_args - 1), w->points * channels * columns);
	vitro_emit(e, "for (int point = 0; point < " N "; point++, right += " N ") {", w->points,
		   channels * columns);
	tile_check_right(s, &w->tile, s->kernel->n_args - 1, "right", "all.length");
	vitro_emit(e, "for (i64 tile = first; tile < last; tile++) {");
	vitro_emit(e, "i64 row = tile * " N " / " N " - start;", w->patches, w->tiles);
	vitro_emit(e, "i64 height = (tile + 1) * " N " / " N " - start - row;", w->patches,
		   w->tiles);
	vitro_emit(e, "const f32 *rows[" N "];", w->tile.rows);
	vitro_emit(e, "#pragma GCC unroll 8");
	vitro_emit(e, "for (int i = 0; i < " N "; i++)", w->tile.rows);
	vitro_emit(e, "\trows[i] = spread + point * " N " + (row + i) * " N ";",
		   spacing(w, channels), channels);
	vitro_emit(e, "%s(sums + point * " N " + row * " N ", rows, right, &all, &all + 1, 0,",
		   tile_function(s, &w->tile, "height", w->patches % w->tiles), spacing(w, columns),
		   columns);
	vitro_emit(e, "\t(const char *)(right + " N ") + (tile - first) * " N ", " N ");",
		   channels * columns, channels * stride, stride);
	vitro_emit(e, "}");
	vitro_emit(e, "}");
}

static void open_outputs(struct schedule *s, const struct winograd *w)
{
	vitro_emit(s->e, "for (i64 y = top; y < MIN(top + %d, " N "); y++)", w->high,
		   w->size[DOWN]);
	vitro_emit(s->e, "for (i64 x = left; x < MIN(left + %d, " N "); x++) {", w->wide,
		   w->size[ACROSS]);
	vitro_emit(s->e, "f32 *sum = results + ((y - top) * %d + x - left) * " N ";", w->wide,
		   w->tile.columns);
}

/* For a monitor: what redo_output() may read. */
static void check_filters(struct schedule *s, const struct winograd *w)
{
	if (!s->e->worker)
		return;
	vitro_emit(s->e, "for (i64 k = 0; k < 9 * filters.count; k++) {");
	vitro_emit_footprint(
		s->e, &(struct vitro_access){ w->weights->arg, "filter_at(&filters, k / 9, k % 9)",
					      weights_stride(w, CHANNEL), "filters.channels" });
	vitro_emit(s->e, "}");
}

static void emit_redo(struct schedule *s, const struct winograd *w)
{
	struct vitro_emitter *e = s->e;
	int64_t columns = w->tile.columns;

	emit_patch_inputs(s, w);
	vitro_emit(e,
		   "struct filters filters = { &%s[" N " + panel * " N "], MIN(" N ", " N
		   " - panel * " N "),",
		   vitro_emit_arg(e, w->weights->arg), w->weights->at.offset,
		   columns * weights_stride(w, FILTER), columns, w->size[FILTER], columns);
	vitro_emit(e, "\t" N ", " N ", " N ", " N ", " N " };", w->size[CHANNEL],
		   weights_stride(w, FILTER), weights_stride(w, CHANNEL),
		   weights_stride(w, WINDOW_DOWN), weights_stride(w, WINDOW_ACROSS));
	check_filters(s, w);
	open_outputs(s, w);
	vitro_emit(e, "redo_output(inputs + (y - top) * %d + x - left, %d, &filters, sum);",
		   w->wide + 2, w->wide + 2);
	vitro_emit(e, "}");
}

static void emit_results(struct schedule *s, const struct winograd *w)
{
	struct vitro_emitter *e = s->e;
	int64_t columns = w->tile.columns;

	vitro_emit(e, "for (i64 patch = start; patch < stop; patch++) {");
	emit_patch_place(s, w);
	emit_patch_note(s, w, VITRO_ROLE_OUTER);
	vitro_emit(e,
		   "if (RARELY(transform_sums_%dx%d(sums + (patch - start) * " N ", " N ", " N
		   ", results))) {",
		   w->high, w->wide, columns, spacing(w, columns), columns);
	emit_redo(s, w);
	vitro_emit(e, "}");
	open_outputs(s, w);
	tile_emit_row(s, &w->tile);
	vitro_emit(e, "}");
	vitro_emit(e, "}");
}

/* It does fewer products than the kernel says, on more weights. */
static void correct_work(const struct winograd *w, const struct vitro_plan *plan,
			 struct vitro_launch *launch)
{
	double pairs = (double)w->size[CHANNEL] * w->size[FILTER];
	double pixels =
		(double)w->patches / (w->down * w->across) * w->size[DOWN] * w->size[ACROSS];

	launch->work = vitro_launch_work(plan, launch);
	launch->work.flops += 2 * pairs * (w->patches * w->points - 9 * pixels);
	launch->work.read += weights_bytes(w) - 9 * pairs * sizeof(float);
}

static int lower_winograd(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct vitro_kernel_arg transformed = { .dtype = VITRO_F32 };
	struct vitro_dims batch;
	struct winograd w;
	struct schedule s;
	int status;

	if (!choose(&w, kernel, code))
		return vitro_fail(code->plan->ctx, VITRO_EINVAL,
				  "not a convolution for Winograd's method");
	transformed.buffer = vitro_plan_add_temporary(code->plan, weights_bytes(&w), true);
	status = transformed.buffer < 0 ? transformed.buffer :
					  lower_weights(&w, code, transformed.buffer);
	if (status)
		return status;
	kernel = vitro_plan_add_arg(code->plan, kernel, &transformed);
	if (!kernel)
		return VITRO_ENOMEM;

	schedule_begin(&s, code, kernel, 0);
	vitro_code_need(code, transforms);
	vitro_emit(s.e, "static f32 zeros[" N "];", w.size[CHANNEL]);
	schedule_scratch(&s, "f32", "spread", 4 * w.points * spacing(&w, w.size[CHANNEL]));
	schedule_scratch(&s, "f32", "sums", 4 * w.points * spacing(&w, w.tile.columns));
	schedule_scratch(&s, "f32", "results", 4 * w.high * w.wide * w.tile.columns);
	vitro_emit(s.e, "i64 block = unit / " N ", panel = unit %% " N ";", w.panels, w.panels);
	vitro_emit(s.e, "i64 first = block * " N " / " N ", last = (block + 1) * " N " / " N ";",
		   w.tiles, w.blocks, w.tiles, w.blocks);
	vitro_emit(s.e, "i64 start = first * " N " / " N ", stop = last * " N " / " N ";",
		   w.patches, w.tiles, w.patches, w.tiles);
	batch = batch_dims(&w);
	vitro_emit_bind(s.e, &batch, "batch");
	bind_dim(&s, DOWN, "y");
	bind_dim(&s, ACROSS, "x");
	emit_data(&s, &w);
	emit_products(&s, &w);
	emit_results(&s, &w);
	status = schedule_end(&s, w.blocks * w.panels, w.cycles);
	if (!status)
		correct_work(&w, code->plan, &code->launches[code->n_launches - 1]);
	return status;
}

static bool claims_winograd(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	struct winograd w;

	return vitro_pass_enabled(code->plan->ctx, "winograd") && choose(&w, kernel, code);
}

const struct vitro_lowering_ops cpu_winograd = {
	.name = "winograd",
	.backend = "cpu",
	.priority = 30,
	.claims = claims_winograd,
	.lower = lower_winograd,
};
