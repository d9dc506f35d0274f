// SPDX-License-Identifier: Apache-2.0
/*
 * Where the tiles of a product find its right operand. A constant is packed once.
 * Any other is read where it lies, or copied by the worker that needs it, if it can be.
 */
#include "product.h"

/* A panel this small stays in the caches however far apart its rows lie. */
#define UNPACKED_BYTES (32 << 10)

/* Rows that share so few sets of the L1 cache slow a narrow tile. */
#define FEW_SETS 4
#define MANY_TILES 32

/* What is this many times the L2 cache's size still comes from the next cache. */
#define NEAR_L2S 6

/* Elements this far apart are still shuffled out of whole vectors. */
#define NEAR_COLUMNS 4

int product_right_arg(const struct product *p)
{
	return p->kernel->insns[vitro_kernel_fold(p->kernel)->operands[1]].arg;
}

static int64_t row_stride(const struct product *p)
{
	return p->is.right->at.stride[p->kernel->n_dims - 1];
}

static int64_t column_stride(const struct product *p)
{
	return p->is.right->at.stride[p->kernel->n_parallel - 1];
}

bool product_has_plain_matrix(const struct vitro_kernel *kernel, const struct vitro_product *is)
{
	const int64_t *stride = is->right->at.stride;

	return is->right->dtype == vitro_kernel_fold(kernel)->dtype && !is->right->n_guards &&
	       kernel->n_dims == kernel->n_parallel + 1 && stride[kernel->n_dims - 1] > 0 &&
	       stride[kernel->n_parallel - 1] == 1;
}

/* A launch does better where it runs only once, or has to transpose. */
static bool suits_workers(const struct product *p)
{
	return !p->has_weights && vitro_dtype_widened(p->is.right->dtype) == p->tile.dtype &&
	       column_stride(p) > 0 && column_stride(p) <= NEAR_COLUMNS;
}

static int64_t panel_bytes(const struct product *p)
{
	return p->is.depth * p->tile.columns * vitro_dtype_size(p->tile.dtype);
}

/* Ragged rows split lines, so only what is read once or twice is then left where it lies. */
static bool suits_its_place(const struct product *p, const struct cpu_target *target, int64_t room)
{
	int64_t bytes = p->is.depth * row_stride(p) * vitro_dtype_size(p->tile.dtype);

	if (!product_has_plain_matrix(p->kernel, &p->is) || p->is.n_columns < p->tile.columns)
		return false;
	if (cpu_has_narrow_vectors(target) && p->tiles >= MANY_TILES &&
	    cpu_crowds_sets(bytes / p->is.depth, FEW_SETS))
		return false;
	return p->tiles <= 2 || (p->is.n_columns % p->tile.columns == 0 &&
				 (panel_bytes(p) <= UNPACKED_BYTES || bytes <= room));
}

/* A copy that one core makes and another reads costs more than two private ones. */
static enum right_place choose_place(const struct product *p, const struct vitro_code *code)
{
	const struct cpu_target *target = code->target;
	int64_t room = target->l2_size / 2, size = vitro_dtype_size(p->tile.dtype);

	if (!suits_workers(p))
		return RIGHT_PACKED;
	if (suits_its_place(p, target, room))
		return RIGHT_IN_PLACE;
	if (p->panels * panel_bytes(p) <= room &&
	    p->is.n_batches * p->is.n_rows >= ROWS_PER_CORE * target->cores)
		return RIGHT_IN_SCRATCH;

	/* The left operand is then read once for each panel. */
	if (p->is.n_rows <= p->is.n_columns &&
	    vitro_max(p->is.n_rows, p->tile.columns) * p->is.depth * size <=
		    NEAR_L2S * (int64_t)target->l2_size)
		return PANEL_IN_SCRATCH;
	return RIGHT_PACKED;
}

int product_pack(struct product *p, struct vitro_code *code)
{
	struct vitro_kernel *kernel = p->kernel;
	const int64_t *stride = p->is.right->at.stride;
	int64_t across = column_stride(p), columns = p->tile.columns;
	struct vitro_repack repack = { .from.offset = p->is.right->at.offset,
				       .narrow = p->tile.of_bytes,
				       .n_guards = p->is.n_columns % columns != 0,
				       .guards[0].size = p->is.n_columns };
	int64_t count = p->panels * p->is.depth * columns;
	int64_t quad = p->tile.of_bytes ? TILE_QUAD : 1;
	int last = kernel->n_dims - 1;

	for (int i = 0; i < p->is.batch.count; i++)
		vitro_repack_add_dim(&repack, kernel->size[p->is.batch.dim[i]],
				     stride[p->is.batch.dim[i]], -1, 0);
	vitro_repack_add_dim(&repack, p->panels, across * columns, 0, columns);
	for (int d = kernel->n_parallel; d < kernel->n_dims; d++) {
		int64_t points = d == last ? quad : 1;

		vitro_repack_add_dim(&repack, kernel->size[d] / points, stride[d] * points, -1, 0);
	}
	vitro_repack_add_dim(&repack, columns, across, 0, 1);
	vitro_repack_add_dim(&repack, quad, stride[last], -1, 0);

	p->panel_stride = p->is.depth * columns;
	for (int i = p->is.batch.count - 1; i >= 0; i--) {
		p->panel_at.stride[p->is.batch.dim[i]] = count;
		count *= kernel->size[p->is.batch.dim[i]];
	}
	return vitro_repack_lower(&repack, code, &p->kernel, p->is.right - kernel->insns);
}

int product_begin_weights(struct schedule *s, struct product *p, struct vitro_code *code,
			  int64_t count)
{
	struct vitro_kernel_arg from = p->kernel->args[product_right_arg(p)];
	struct vitro_kernel_arg to = { .dtype = tile_operand(&p->tile, true) };

	to.buffer = vitro_plan_add_temporary(code->plan, count * vitro_dtype_size(to.dtype), true);
	if (to.buffer < 0)
		return to.buffer;
	p->kernel = vitro_plan_redirect(code->plan, p->kernel,
					vitro_kernel_fold(p->kernel)->operands[1], &to);
	return p->kernel ? schedule_begin_once(s, code, p->kernel->node, from, to) : VITRO_ENOMEM;
}

int product_place(struct product *p, struct vitro_code *code)
{
	p->place = choose_place(p, code);
	if (p->place == RIGHT_IN_PLACE) {
		p->tile.right_stride = row_stride(p);
		p->panel_stride = p->tile.columns;
		p->panel_at = p->is.right->at;
	}
	if (p->place != RIGHT_PACKED)
		return 0;
	if (p->is.right->n_guards) {
		int status = vitro_repack_plain(code, &p->kernel, p->is.right - p->kernel->insns);

		if (status)
			return status;
		vitro_product_find(&p->is, p->kernel);
	}
	return product_pack(p, code);
}

static void emit_all_panels(struct schedule *s, const struct product *p)
{
	const char *type = vitro_dtype_name(p->tile.dtype);
	int64_t size = p->is.depth * p->tile.columns;

	schedule_scratch(s, type, "packed", p->panels * panel_bytes(p));
	vitro_emit(s->e,
		   "for (i64 each = 0; each < " N " && frame->scratch_holds != batch; each++)",
		   p->panels);
	product_copy_panel(s, p, "each", vitro_emit_text(s->e, "packed + each * " N, size));
	vitro_emit(s->e, "frame->scratch_holds = batch;");
	vitro_emit(s->e, "const %s *right = packed + panel * " N ";", type, size);
}

static void emit_one_panel(struct schedule *s, const struct product *p)
{
	schedule_scratch(s, vitro_dtype_name(p->tile.dtype), "right", panel_bytes(p));
	vitro_emit(s->e, "if (frame->scratch_holds != unit / " N ")", p->blocks);
	product_copy_panel(s, p, "panel", "right");
	vitro_emit(s->e, "frame->scratch_holds = unit / " N ";", p->blocks);
}

const char *product_overlap(struct schedule *s, const struct product *p)
{
	int64_t spare = p->panels * p->tile.columns - p->is.n_columns;

	if (p->place != RIGHT_IN_PLACE || !spare)
		return "0";
	return vitro_emit_text(s->e, "(panel == " N ") * " N, p->panels - 1, spare);
}

void product_emit_panel(struct schedule *s, const struct product *p)
{
	if (p->place == RIGHT_IN_SCRATCH)
		emit_all_panels(s, p);
	else if (p->place == PANEL_IN_SCRATCH)
		emit_one_panel(s, p);
	else
		vitro_emit(s->e, "const %s *right = &%s[%s + panel * " N " - %s];",
			   vitro_dtype_name(tile_operand(&p->tile, true)),
			   vitro_emit_arg(s->e, product_right_arg(p)),
			   vitro_emit_affine(s->e, &p->panel_at), p->panel_stride,
			   product_overlap(s, p));
}
