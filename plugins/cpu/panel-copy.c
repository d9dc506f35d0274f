// SPDX-License-Identifier: Apache-2.0
/*
 * A worker's copy of one panel of a product's right operand, with zeros to fill. The first and
 * the last panel have code of their own, in which a window's padding is known when compiling.
 */
#include "product.h"

/* A panel's rows lie too far apart for the processor to fetch them unasked. */
#define ROWS_AHEAD 8

/* The longest row of a window whose copying is unrolled. */
#define UNROLLED_WINDOW 7

struct copy {
	struct schedule *s;
	const struct product *p;
	struct vitro_dims lines, along; /* the folded dimensions, and those that are unrolled */
	int64_t low, high; /* the inner columns, whose windows meet no padding at a row's ends */
};

static void find_inner_columns(struct copy *c)
{
	const struct vitro_kernel *kernel = c->s->kernel;
	const struct vitro_insn *right = c->p->is.right;
	int column = kernel->n_parallel - 1;

	c->low = 0;
	c->high = c->p->is.n_columns;
	for (const struct vitro_guard *g = right->guards; g < right->guards + right->n_guards;
	     g++) {
		int64_t step = g->at.stride[column], room = g->size - g->at.offset;

		if (!step)
			continue;
		for (int d = 0; d < kernel->n_dims; d++)
			room -= d == column ? 0 : g->at.stride[d] * (kernel->size[d] - 1);
		c->low = vitro_max(c->low, vitro_div_up(vitro_max(-g->at.offset, 0), step));
		c->high = vitro_min(c->high, vitro_div_up(vitro_max(room, 0), step));
	}
}

static bool is_inner(const struct copy *c, int64_t first, int64_t count)
{
	return first >= c->low && first + count <= c->high;
}

/* So many real @lanes from the panel's column @j, at each point of "line". */
static void copy_vector(const struct copy *c, int64_t j, int64_t lanes)
{
	const struct vitro_insn *right = c->p->is.right;
	struct vitro_emitter *e = c->s->e;
	const char *type = vitro_emit_type(e, c->p->tile.dtype);
	int load = right - c->p->kernel->insns;

	vitro_emit(e, "#pragma GCC unroll 8");
	vitro_emit(e, "for (i64 point = 0; point < " N "; point++) {",
		   vitro_dims_extent(c->s->kernel, &c->along));
	vitro_emit_bind(e, &c->along, "point");
	vitro_emit_bind(e, &c->p->is.columns, vitro_emit_text(e, "(corner + " N ")", j));
	if (!j && c->p->panels > 1 && c->s->kernel->n_dims == c->s->kernel->n_parallel + 1)
		vitro_emit(e, "PREFETCH(%s + " N ", " N ", 0);",
			   vitro_emit_address(e, right->arg, vitro_emit_affine(e, &right->at)),
			   ROWS_AHEAD * right->at.stride[c->s->kernel->n_dims - 1],
			   c->p->tile.columns * vitro_dtype_size(right->dtype));
	if (lanes > 0) {
		schedule_lanes(c->s, c->s->kernel->n_parallel - 1, lanes);
		if (right->operands[0] >= 0)
			vitro_emit_insn(e, right->operands[0]);
		vitro_emit_insn(e, load);
	}
	vitro_emit(e, "*(%s *)(copy + point * " N " + " N ") = %s;", type, c->p->tile.columns, j,
		   lanes > 0 ? vitro_emit_name(e, load) : vitro_emit_text(e, "(%s){ 0 }", type));
	e->n_counters -= 2;
	vitro_emit(e, "}");
}

/* A line above or below the picture. */
static void skip_padding(const struct copy *c)
{
	struct schedule *s = c->s;
	const char *type = vitro_emit_type(s->e, c->p->tile.dtype);

	schedule_lanes(s, s->kernel->n_parallel - 1, s->lanes);
	vitro_emit(s->e, "if (!(%s)) {", vitro_emit_inside(s->e, c->p->is.right));
	vitro_emit(s->e, "for (int j = 0; j < " N "; j++)",
		   vitro_dims_extent(s->kernel, &c->along) * c->p->tile.columns / s->lanes);
	vitro_emit(s->e, "\t((%s *)copy)[j] = (%s){ 0 };", type, type);
	vitro_emit(s->e, "continue;");
	vitro_emit(s->e, "}");
}

/* The code for the panels from column @first to column @last. The one in hand starts at @corner. */
static void copy_lines(const struct copy *c, const char *to, const char *corner, int64_t first,
		       int64_t last)
{
	struct vitro_emitter *e = c->s->e;
	int64_t columns = c->p->tile.columns, lines = vitro_dims_extent(c->s->kernel, &c->lines);

	vitro_emit(e, "for (i64 line = 0; line < " N "; line++) {", lines);
	vitro_emit(e, "const i64 corner = %s;", corner);
	vitro_emit(e, "%s *copy = %s + line * " N ";", vitro_dtype_name(c->p->tile.dtype), to,
		   c->p->is.depth / lines * columns);
	vitro_emit_bind(e, &c->lines, "line");
	if (c->p->is.right->n_guards)
		skip_padding(c);
	for (int64_t j = 0; j < columns; j += c->s->lanes) {
		int64_t lanes = vitro_min(c->p->is.n_columns - last - j, c->s->lanes);

		e->lanes_inside = is_inner(c, first + j, last - first + lanes);
		copy_vector(c, j, lanes);
	}
	e->lanes_inside = false;
	e->n_counters--;
	vitro_emit(e, "}");
}

/* Whether the last folded dimension is a short row of a window, and runs the way of the columns. */
static bool has_short_lines(const struct vitro_kernel *kernel, const struct vitro_insn *right)
{
	int last = kernel->n_dims - 1;

	for (const struct vitro_guard *g = right->guards; g < right->guards + right->n_guards; g++)
		if (g->at.stride[last])
			return g->at.stride[kernel->n_parallel - 1] &&
			       kernel->size[last] <= UNROLLED_WINDOW;
	return false;
}

void product_copy_panel(struct schedule *s, const struct product *p, const char *panel,
			const char *to)
{
	int end = s->kernel->n_dims;
	int cut = end - has_short_lines(s->kernel, p->is.right);
	struct copy c = { s, p, vitro_dims_range(s->kernel->n_parallel, cut),
			  vitro_dims_range(cut, end) };
	int64_t columns = p->tile.columns, first = 0, last = (p->panels - 1) * columns;
	struct vitro_emitter *e = s->e;

	find_inner_columns(&c);
	vitro_emit(e, "{");
	if (!is_inner(&c, last, columns)) {
		vitro_emit(e, "if (%s == " N ")", panel, p->panels - 1);
		copy_lines(&c, to, vitro_emit_text(e, N, last), last, last);
		last -= columns;
	}
	if (first <= last && !is_inner(&c, first, columns)) {
		vitro_emit(e, "if (%s == 0)", panel);
		copy_lines(&c, to, "0", 0, 0);
		first += columns;
	}
	if (first <= last) {
		const char *corner = vitro_emit_text(e, "%s * " N, panel, columns);

		vitro_emit(e, "if (%s >= " N " && %s <= " N ")", corner, first, corner, last);
		copy_lines(&c, to, corner, first, last);
	}
	vitro_emit(e, "}");
}
