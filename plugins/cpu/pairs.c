// SPDX-License-Identifier: Apache-2.0
/*
 * Products by constant weights, for a processor whose adders would otherwise idle.
 * By Winograd's identity for inner products, two points need one multiplication:
 *
 *	(a0 + b1) (a1 + b0) = a0 b0 + a1 b1 + (a0 a1) + (b0 b1)
 *
 * The two terms too many belong to a row and to a column, and are taken off at the
 * end. A third point goes the plain way, which keeps adders and multipliers level.
 *
 * The sums keep their precision only where a and b are of one size. So each row,
 * column and point is scaled, and weights that this does not even out are left
 * to the plain tile. A worker copies its block of rows, once for all of the panels.
 */
#include <math.h>

#include "product.h"

VITRO_EMBED(pairing, "plugins/cpu/pairs.jit.h");

/* For weighing the methods: cycles to copy a row, for each vector more, and to finish a sum. */
#define ROW_CYCLES 30.0
#define COPY_CYCLES 6.0
#define FINISH_CYCLES 5.0

/* It changes rounding, so it has to gain this much. */
#define WORTHWHILE 0.97

/* A row is listed on the stack as so many stretches, and a block's copies stay in the caches. */
#define SEGMENT_LIMIT 128
#define DEPTH_LIMIT 8192

static int64_t stretch_of(const struct product *p)
{
	return p->kernel->size[p->kernel->n_dims - 1];
}

/* Of a row's copy, or of the points' scales: whole triples of vectors. */
static int64_t room_of(const struct product *p, const struct cpu_target *target)
{
	return vitro_round_up(p->is.depth, 3 * target->isa->lanes);
}

/* An odd number of lines, so that a tile's rows share no cache sets. */
static int64_t pitch_of(const struct product *p, const struct cpu_target *target)
{
	return vitro_round_up(room_of(p, target), 32) + 16;
}

static void cut(struct product *p, const struct cpu_target *target)
{
	p->tile = (struct tile){ VITRO_F32, .paired = true, .left_stride = 1 };
	p->has_weights = true;
	p->n_segments = 1;
	p->segment_length = vitro_round_up(p->is.depth, tile_step(&p->tile));
	product_cut(p, target);
}

static double cycles_of(const struct product *p, const struct cpu_target *target, struct tile tile)
{
	return fmax(tile_cycles(target, &tile) * p->is.n_rows / tile.rows * p->is.depth *
			    vitro_div_up(p->is.n_columns, tile.columns),
		    p->is.depth * p->is.n_columns * sizeof(float) / STREAMED_BYTES);
}

/* By the shapes and the target alone, and never by timing, as it decides the rounding. */
static bool pays(struct product *p, const struct cpu_target *target)
{
	struct tile plain = tile_choose(target, (struct tile){ VITRO_F32 }, p->is.n_rows,
					p->is.n_columns, p->is.depth);
	double around = ROW_CYCLES + (COPY_CYCLES * p->is.depth + FINISH_CYCLES * p->is.n_columns) /
					     target->isa->lanes;

	cut(p, target);
	return cycles_of(p, target, p->tile) + around * p->is.n_rows <
	       WORTHWHILE * cycles_of(p, target, plain);
}

static bool has_stretches(const struct product *p, int lanes)
{
	const struct vitro_insn *left = p->is.left;
	int last = p->kernel->n_dims - 1;

	for (int i = 0; i < left->n_guards; i++)
		if (left->guards[i].at.stride[last])
			return false;
	return last >= p->kernel->n_parallel && left->at.stride[last] == 1 &&
	       stretch_of(p) >= lanes && p->is.depth <= SEGMENT_LIMIT * stretch_of(p) &&
	       p->is.depth <= DEPTH_LIMIT;
}

static bool claims_pairs(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	const struct cpu_target *target = code->target;
	struct product p = { (struct vitro_kernel *)kernel };

	return product_suits_tiles(&p.is, kernel, code) &&
	       vitro_dtype_widened(p.is.left->dtype) == VITRO_F32 && p.is.n_batches == 1 &&
	       !p.is.right->n_guards &&
	       code->plan->buffers[kernel->args[p.is.right->arg].buffer].invariant &&
	       has_stretches(&p, target->isa->lanes) &&
	       (target->always_pairs || (target->has_adders && pays(&p, target))) &&
	       vitro_pass_enabled(code->plan->ctx, "pairs");
}

static void emit_pairing(struct schedule *s, const struct product *p)
{
	vitro_code_need(s->code, pairing);
	vitro_emit(s->e, "static const struct pairing pairing = { " N ", " N ", " N " };",
		   p->is.depth, p->tile.columns, p->panels);
}

/* From the packed weights to those that pairs.jit.h describes. */
static int lower_weights(struct product *p, struct vitro_code *code)
{
	const struct cpu_target *target = code->target;
	int64_t head = target->isa->lanes + room_of(p, target);
	int64_t packed = p->panels * p->panel_stride, count;
	struct schedule s;
	int status;

	p->panel_at.offset = head + 2 * p->tile.columns;
	p->panel_stride = (p->segment_length + 2) * p->tile.columns;
	count = head + p->panels * p->panel_stride;
	status = product_begin_weights(&s, p, code, count);
	if (status)
		return status;
	emit_pairing(&s, p);
	schedule_check_span(&s, 0, vitro_emit_arg(s.e, 0), packed, false);
	schedule_check_span(&s, 1, vitro_emit_arg(s.e, 1), count, true);
	vitro_emit(s.e, "pair_weights(&pairing, %s, %s);", vitro_emit_arg(s.e, 0),
		   vitro_emit_arg(s.e, 1));
	return schedule_end(&s, 1, count);
}

static void emit_copies(struct schedule *s, const struct product *p)
{
	const struct vitro_kernel *kernel = p->kernel;
	struct vitro_dims segments = vitro_dims_range(kernel->n_parallel, kernel->n_dims - 1);
	int64_t count = p->is.depth / stretch_of(p), pitch = pitch_of(p, s->target);
	int64_t rows = vitro_div_up(p->tiles, p->blocks) * p->tile.rows;
	struct vitro_emitter *e = s->e;
	struct vitro_access stretch = { p->is.left->arg, NULL, 1,
					vitro_emit_text(e, N, stretch_of(p)) };

	schedule_scratch(s, "f32", "copies", rows * pitch * sizeof(float));
	schedule_scratch(s, "struct paired_row", "paired", rows * 3 * sizeof(float));
	vitro_emit(e, "static f32 zeros[" N "];", stretch_of(p));
	vitro_emit(e, "const i64 start = first * " N " / " N ", stop = last * " N " / " N ";",
		   p->is.n_rows, p->tiles, p->is.n_rows, p->tiles);
	vitro_emit(e, "for (i64 m = start; m < stop && frame->scratch_holds != block; m++) {");
	vitro_emit(e, "const f32 *segments[" N "];", count);
	vitro_emit(e, "for (i64 segment = 0; segment < " N "; segment++)", count);
	vitro_emit_bind(e, &segments, "segment");
	stretch.pointer = vitro_emit_address(e, stretch.arg, vitro_emit_affine(e, &p->is.left->at));
	vitro_emit(e, "\tsegments[segment] = %s ? %s : zeros;", vitro_emit_inside(e, p->is.left),
		   vitro_emit_access(e, &stretch));
	e->n_counters--;
	vitro_emit(e, "paired[m - start] = pair_row(segments, " N ", " N ", weights,", count,
		   stretch_of(p));
	vitro_emit(e, "\tcopies + (m - start) * " N ");", pitch);
	vitro_emit(e, "}");
	vitro_emit(e, "frame->scratch_holds = block;");
}

static void emit_tiles(struct schedule *s, const struct product *p)
{
	struct vitro_emitter *e = s->e;
	struct tile plain = p->tile;

	plain.paired = false;
	product_open_tile(s, p);
	vitro_emit(e, "rows[m - top] = copies + (m - start) * " N ";", pitch_of(p, s->target));
	vitro_emit(e, "}");
	product_call_tile(s, p,
			  vitro_emit_text(e, "(even ? %s : %s)", product_function(s, p, &p->tile),
					  product_function(s, p, &plain)),
			  PASS_PIECES);
	product_open_row(s, p);
	vitro_emit(e, "if (RARELY(even && paired[m - start].suspect))");
	vitro_emit(e, "\tredo_row(&pairing, rows[m - top], weights + LANES, right, sum);");
	vitro_emit(e, "else if (even)");
	vitro_emit(e, "\tfinish_row(&paired[m - start], right, " N ", sum);", p->tile.columns);
}

static int lower_pairs(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	int left = vitro_kernel_fold(kernel)->operands[0];
	struct product p = { vitro_plan_copy_kernel(code->plan, kernel) };
	int status = p.kernel ? 0 : VITRO_ENOMEM;
	struct schedule s;

	if (!status && kernel->insns[left].dtype != VITRO_F32)
		status = vitro_repack_plain(code, &p.kernel, left);
	if (status)
		return status;
	vitro_product_find(&p.is, p.kernel);
	cut(&p, code->target);
	status = product_pack(&p, code) ?: lower_weights(&p, code);
	if (status)
		return status;
	p.is.left = &p.kernel->insns[left];

	product_begin(&s, &p, code, false);
	emit_pairing(&s, &p);
	vitro_emit(s.e, "const f32 *weights = %s;", vitro_emit_arg(s.e, product_right_arg(&p)));
	schedule_check_span(&s, product_right_arg(&p), "weights", s.lanes + p.is.depth, false);
	schedule_check_span(&s, product_right_arg(&p),
			    vitro_emit_text(s.e, "right - " N, 2 * p.tile.columns),
			    2 * p.tile.columns, false);
	vitro_emit(s.e, "const int even = weights[0] != 0;");
	emit_copies(&s, &p);
	emit_tiles(&s, &p);
	return product_end(&s, &p);
}

const struct vitro_lowering_ops cpu_pairs = {
	.name = "pairs",
	.backend = "cpu",
	.priority = 25,
	.claims = claims_pairs,
	.lower = lower_pairs,
};
