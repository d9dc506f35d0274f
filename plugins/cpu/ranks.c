// SPDX-License-Identifier: Apache-2.0
/*
 * Products by constant bytes, for a processor without VNNI. The one instruction
 * that multiplies bytes adds two products in 16 bits, and saturates. Whether it can
 * do so depends on the weights alone, and few trained weights are large enough.
 *
 * So each step of a panel has a rank, which is how its sums can be taken exactly:
 *
 *	0	four products in 16 bits
 *	1	two
 *	2	none: the bytes are widened first, as in the plain tile
 *
 * Integers add up alike in any order, so the steps of a pass are sorted by rank,
 * and the tile has a loop for each. Their order is listed before the panel.
 */
#include "product.h"

VITRO_EMBED(ranking, "plugins/cpu/ranks.jit.h");

static bool claims_ranks(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	const struct cpu_target *target = code->target;
	const struct vitro_buffer *buffers = code->plan->buffers;
	struct vitro_product is;

	return !target->has_vnni && product_suits_tiles(&is, kernel, code) &&
	       product_is_of_quads(kernel, target) &&
	       kernel->size[kernel->n_dims - 1] % TILE_RANKED_STEP == 0 && !is.right->n_guards &&
	       buffers[kernel->args[is.right->arg].buffer].invariant &&
	       buffers[kernel->args[is.left->arg].buffer].size <= INT32_MAX;
}

static int64_t order_bytes(const struct product *p)
{
	return vitro_round_up((p->is.depth / TILE_RANKED_STEP + TILE_RANKS * p->passes) *
				      sizeof(int32_t),
			      CACHE_LINE);
}

/* Of the pass that starts at the point "from", in the panel at "right". */
static const char *order_of_pass(struct schedule *s, const struct product *p)
{
	return vitro_emit_text(s->e, "(i32 *)(right - " N ") + from / %d + %d * pass",
			       order_bytes(p), TILE_RANKED_STEP, TILE_RANKS);
}

static int lower_weights(struct product *p, struct vitro_code *code)
{
	int64_t packed = p->panel_stride, panels = p->is.n_batches * p->panels;
	struct schedule s;
	int status;

	p->panel_at.offset = order_bytes(p);
	p->panel_stride += order_bytes(p);
	for (int i = 0; i < p->is.batch.count; i++)
		p->panel_at.stride[p->is.batch.dim[i]] =
			p->panel_at.stride[p->is.batch.dim[i]] / packed * p->panel_stride;
	status = product_begin_weights(&s, p, code, panels * p->panel_stride);
	if (status)
		return status;
	vitro_code_need(code, ranking);
	product_emit_pieces(&s, p);
	vitro_emit(s.e, "const i8 *packed = %s + unit * " N ";", vitro_emit_arg(s.e, 0), packed);
	vitro_emit(s.e, "i8 *right = %s + unit * " N " + " N ";", vitro_emit_arg(s.e, 1),
		   p->panel_stride, order_bytes(p));
	schedule_check_span(&s, 0, "packed", packed, false);
	schedule_check_span(&s, 1, vitro_emit_text(s.e, "right - " N, order_bytes(p)),
			    p->panel_stride, true);
	vitro_emit(s.e, "for (int pass = 0; pass < " N "; pass++) {", p->passes);
	vitro_emit(s.e, "const i64 from = passes[pass].depth;");
	vitro_emit(s.e, "sort_by_rank((const i32r *)(packed + from * " N "), " N ", %s,",
		   p->tile.columns, p->tile.columns / s.lanes, PASS_PIECES);
	vitro_emit(s.e, "\t(i32r *)(right + from * " N "), %s);", p->tile.columns,
		   order_of_pass(&s, p));
	vitro_emit(s.e, "}");
	return schedule_end(&s, panels, (double)panels * packed);
}

static int lower_ranks(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct product p = { vitro_plan_copy_kernel(code->plan, kernel), .has_weights = true,
			     .tile = { VITRO_I32, .of_bytes = true, .ranked = true } };
	struct schedule s;
	int status;

	if (!p.kernel)
		return VITRO_ENOMEM;
	vitro_product_find(&p.is, p.kernel);
	product_find_segments(&p);
	product_cut(&p, code->target);
	status = product_pack(&p, code) ?: lower_weights(&p, code);
	if (status)
		return status;

	product_begin(&s, &p, code, product_goes_by_panel(&p, code->target));
	vitro_code_need(code, ranking);
	schedule_check_span(&s, product_right_arg(&p),
			    vitro_emit_text(s.e, "right - " N, order_bytes(&p)), order_bytes(&p),
			    false);
	product_open_tile(&s, &p);
	product_take_rows(&s, &p);
	product_call_tile(&s, &p, product_function_by_panel(&s, &p), order_of_pass(&s, &p));
	product_open_row(&s, &p);
	return product_end(&s, &p);
}

const struct vitro_lowering_ops cpu_ranks = {
	.name = "ranks",
	.backend = "cpu",
	.priority = 25,
	.claims = claims_ranks,
	.lower = lower_ranks,
};
