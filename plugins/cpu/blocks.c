// SPDX-License-Identifier: Apache-2.0
/*
 * Elementwise kernels that read across the grain, such as a transpose. Such a
 * load is made along its own contiguous dimension, in a square block that is
 * then transposed in registers.
 */
#include <stdlib.h>

#include "schedule.h"

/* A unit is a tile of so many elements each way, whose lines are soon used in full. */
#define TILE 128

/* Up to so many instructions are repeated for each row, which keeps the block in registers. */
#define UNROLL_LIMIT 4

/* The processor fetches ahead along so many by itself. */
#define FOLLOWED_ROWS 16

/* For a vector to be loaded and transposed. */
#define TRANSPOSED_CYCLES 4

/* A tile's rows need more sets of the L1 cache than these. */
#define FEW_SETS 8

/* Each side is a run of dimensions that every address walks evenly. */
struct side {
	struct vitro_dims dims;
	int last;
	int64_t length;
};

struct blocks {
	struct side down; /* that the crossing loads are contiguous in */
	struct side across; /* the last, which everything else is */
	struct vitro_dims rest;
};

static bool crosses(const struct vitro_kernel *kernel, const struct vitro_insn *insn, int down)
{
	int fill = insn->operands[0];

	return insn->kind == VITRO_INSN_LOAD && insn->operands[1] < 0 &&
	       insn->at.stride[down] == 1 && llabs(insn->at.stride[kernel->n_dims - 1]) > 2 &&
	       (fill < 0 || kernel->insns[fill].kind == VITRO_INSN_LITERAL);
}

static struct side side_ending_at(const struct vitro_kernel *kernel, int last)
{
	struct vitro_dims dims = vitro_dims_range(vitro_kernel_run(kernel, 0, last + 1), last + 1);

	return (struct side){ dims, last, vitro_dims_extent(kernel, &dims) };
}

static bool find_blocks(struct blocks *b, const struct vitro_kernel *kernel, int64_t lanes)
{
	if (kernel->form != VITRO_FORM_MAP || kernel->n_dims < 2)
		return false;
	b->across = side_ending_at(kernel, kernel->n_dims - 1);
	for (int d = b->across.dims.dim[0] - 1; d >= 0 && 2 * b->across.length >= lanes; d--) {
		b->down = side_ending_at(kernel, d);
		for (int i = 0; i < kernel->n_insns && 2 * b->down.length >= lanes; i++)
			if (crosses(kernel, &kernel->insns[i], d))
				return true;
	}
	return false;
}

static void unroll_if_small(struct schedule *s)
{
	if (s->kernel->n_insns <= UNROLL_LIMIT && !s->kernel->n_taps && !s->e->worker)
		vitro_emit(s->e, "#pragma GCC unroll 16");
}

static int64_t height_of(const struct schedule *s, const struct blocks *b)
{
	return vitro_min(s->lanes, b->down.length);
}

/* A tile reads more rows at once than the processor can follow, so each asks for its next line. */
static void prefetch_next_line(struct schedule *s, const struct blocks *b,
			       const struct vitro_insn *load)
{
	int64_t line = CACHE_LINE / vitro_dtype_size(load->dtype);

	if (cpu_has_narrow_vectors(s->target) && b->across.length > FOLLOWED_ROWS &&
	    b->down.length > line && prefetch_pays(s))
		prefetch_along(s, load, b->down.last, line);
}

static void emit_block_load(struct schedule *s, const struct blocks *b, int index, int64_t width)
{
	const struct vitro_insn *load = &s->kernel->insns[index];
	struct vitro_emitter *e = s->e;

	vitro_emit(e, "%s block%d[LANES];", vitro_emit_type(e, load->dtype), index);
	unroll_if_small(s);
	vitro_emit(e, "for (int k = 0; k < " N "; k++) {", width);
	vitro_emit_bind(e, &b->down.dims, "top");
	vitro_emit_bind(e, &b->across.dims, "(i + k)");
	schedule_lanes(s, b->down.last, height_of(s, b));
	if (load->operands[0] >= 0)
		vitro_emit_insn(e, load->operands[0]);
	vitro_emit_insn(e, index);
	prefetch_next_line(s, b, load);
	vitro_emit(e, "block%d[k] = %s;", index, vitro_emit_name(e, index));
	vitro_emit(e, "}");
	e->n_counters -= 2;
	vitro_emit(e, "TRANSPOSE(block%d)", index);
}

static void emit_block(struct schedule *s, const struct blocks *b, int64_t width)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_emitter *e = s->e;
	int64_t height = height_of(s, b);

	/* Masked loads are slower, so a ragged last block starts early, and skips some rows. */
	vitro_emit(e, "const i64 first = roof + band * LANES, top = %s;",
		   b->down.length % s->lanes ?
			   vitro_emit_text(e, "MIN(first, " N ")", b->down.length - height) :
			   "first");
	if (!cpu_has_narrow_vectors(s->target) &&
	    (b->across.length % s->lanes == 0 || b->down.length % s->lanes == 0))
		vitro_emit(e, "band = band + 1 < bands ? band + 1 : 0;");
	schedule_note(s, VITRO_ROLE_OUTER, "unit", { b->rest, "rest", "rest + 1" },
		      { b->down.dims, "first", vitro_emit_text(e, "top + " N, height) },
		      { b->across.dims, "i", "MIN(i + LANES, past)" });
	for (int i = 0; i < kernel->n_insns; i++)
		if (crosses(kernel, &kernel->insns[i], b->down.last))
			emit_block_load(s, b, i, width);
	unroll_if_small(s);
	vitro_emit(e, "for (i64 j = 0; j < " N "; j++) {", height);
	vitro_emit(e, "if (j < first - top) continue;");
	vitro_emit_bind(e, &b->down.dims, "(top + j)");
	vitro_emit_bind(e, &b->across.dims, "i");
	schedule_lanes(s, b->across.last, width);
	schedule_point(s);
	for (int i = 0; i < kernel->n_insns; i++)
		schedule_insn(s, i,
			      crosses(kernel, &kernel->insns[i], b->down.last) ?
				      vitro_emit_text(e, "block%d[j]", i) :
				      NULL);
	e->n_counters -= 2;
	vitro_emit(e, "}");
}

/* Whether it only hands out what the kernel before has left in the cores' caches, in long rows. */
static bool follows_its_data(const struct schedule *s, const struct blocks *b)
{
	const struct vitro_kernel *kernel = s->kernel;
	bool follows = false;

	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		const struct vitro_buffer *buffer;

		if (i->kind != VITRO_INSN_STORE && !crosses(kernel, i, b->down.last))
			continue;
		buffer = &s->code->plan->buffers[kernel->args[i->arg].buffer];
		if (i->kind == VITRO_INSN_STORE && buffer->kind != VITRO_BUFFER_OUTPUT)
			return false;
		follows |= buffer->kind == VITRO_BUFFER_TEMPORARY;
	}
	return follows && b->across.length >= TILE * s->target->cores;
}

/*
 * Declares a unit's tile, and returns how many there are. They go in the order of the
 * results, and are low enough for each core to get rows of its own, as shared lines are slow.
 * Those that follow their data go in the order of that.
 */
static int64_t open_tile(struct schedule *s, const struct blocks *b)
{
	struct vitro_dims before = vitro_dims_range(0, b->down.dims.dim[0]);
	struct vitro_dims between = vitro_dims_range(b->down.last + 1, b->across.dims.dim[0]);
	int64_t outer = vitro_dims_extent(s->kernel, &before);
	int64_t inner = vitro_dims_extent(s->kernel, &between);
	int64_t length = b->across.length, across = vitro_div_up(length, TILE);
	int64_t depth = b->down.length, roofs = vitro_div_up(depth, TILE), height, width;
	bool follows = follows_its_data(s, b);
	struct vitro_emitter *e = s->e;

	if (outer < s->target->cores && follows)
		across = vitro_round_up(across, s->target->cores);
	else if (outer < s->target->cores)
		roofs = vitro_round_up(roofs, s->target->cores);
	height = vitro_round_up(vitro_div_up(depth, roofs), s->lanes);
	roofs = vitro_div_up(depth, height);
	width = follows ? vitro_round_up(vitro_div_up(length, across), s->lanes) : TILE;
	across = vitro_div_up(length, width);
	vitro_emit(e, "const i64 roof = unit / " N " %% " N " * " N ";",
		   follows ? 1 : inner * across, roofs, height);
	vitro_emit(e, "const i64 strip = unit / " N " %% " N ";", follows ? roofs : 1,
		   inner * across);
	vitro_emit(e, "const i64 rest = unit / " N " * " N " + strip / " N ";",
		   roofs * inner * across, inner, across);
	vitro_emit(e, "const i64 left = strip %% " N " * " N ", past = MIN(left + " N ", " N ");",
		   across, width, width, length);
	vitro_emit(e, "const int bands = (MIN(" N ", " N " - roof) + LANES - 1) / LANES;", height,
		   depth);
	vitro_emit_bind(e, &b->rest, "rest");
	return outer * roofs * inner * across;
}

static double count_cycles(const struct schedule *s, const struct blocks *b)
{
	const struct vitro_kernel *kernel = s->kernel;
	double cycles = schedule_cycles(kernel, false);

	for (int i = 0; i < kernel->n_insns; i++)
		if (crosses(kernel, &kernel->insns[i], b->down.last))
			cycles -= SCHEDULE_STRIDED_CYCLES - TRANSPOSED_CYCLES;
	return cycles * (double)vitro_dims_extent(kernel, &b->rest) *
	       (double)(vitro_div_up(b->down.length, s->lanes) * b->across.length);
}

/*
 * Blocks go along a tile's diagonals. Along a row or a column, a stride that is a
 * power of two would put all the lines of one side into the same few cache sets.
 * Where neighbours share lines, as narrow or ragged blocks do, they go along rows.
 */
static void emit_sweeps(struct schedule *s, const struct blocks *b)
{
	int64_t width;

	vitro_emit(s->e, "for (int sweep = 0; sweep < bands; sweep++) {");
	vitro_emit(s->e, "i64 i = left, band = sweep;");
	for_each_width(width, s, b->across.length)
		emit_block(s, b, width);
	vitro_emit(s->e, "}");
}

static bool crowds_cache_sets(const struct vitro_kernel *kernel, const struct blocks *b)
{
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		int64_t stride =
			i->at.stride[i->kind == VITRO_INSN_STORE ? b->down.last : b->across.last];

		if ((i->kind == VITRO_INSN_STORE || crosses(kernel, i, b->down.last)) &&
		    cpu_crowds_sets(stride * vitro_dtype_size(i->dtype), FEW_SETS))
			return true;
	}
	return false;
}

/* At such a stride, narrow blocks go in squares, which use up their lines on both sides. */
static void emit_squares(struct schedule *s, const struct blocks *b)
{
	const struct vitro_kernel *kernel = s->kernel;
	int64_t side = 1, width;

	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		if (crosses(kernel, i, b->down.last))
			side = vitro_max(side,
					 CACHE_LINE / (s->lanes * vitro_dtype_size(i->dtype)));
	vitro_emit(s->e, "for (i64 upper = 0, right = past; upper < bands; upper += " N ")", side);
	vitro_emit(s->e, "for (i64 corner = left; corner < right; corner += " N ")",
		   side * s->lanes);
	vitro_emit(s->e, "for (i64 band = upper; band < MIN(upper + " N ", bands); band++) {",
		   side);
	vitro_emit(s->e, "i64 i = corner, past = MIN(corner + " N ", right);", side * s->lanes);
	for_each_width(width, s, b->across.length)
		emit_block(s, b, width);
	vitro_emit(s->e, "}");
}

static int lower_blocks(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	int64_t units;
	struct schedule s;
	struct blocks b = { 0 };

	schedule_begin(&s, code, kernel, 0);
	find_blocks(&b, kernel, s.lanes);
	for (int d = 0; d < b.across.dims.dim[0]; d++)
		if (d < b.down.dims.dim[0] || d > b.down.last)
			b.rest.dim[b.rest.count++] = d;

	/* Results that the caches cannot keep need not be read into them first. */
	s.e->streams = s.target->l3_size && b.across.length % s.lanes == 0 &&
		       schedule_footprint(code->plan, kernel) >= s.target->l3_size / 4 * 3;
	units = open_tile(&s, &b);
	if (cpu_has_narrow_vectors(s.target) && crowds_cache_sets(kernel, &b))
		emit_squares(&s, &b);
	else
		emit_sweeps(&s, &b);
	if (s.e->streams)
		vitro_emit(s.e, "END_STREAMS;");
	return schedule_end(&s, units, count_cycles(&s, &b));
}

static bool claims_blocks(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	struct blocks b;

	return find_blocks(&b, kernel, schedule_width(kernel, code));
}

const struct vitro_lowering_ops cpu_blocks = {
	.name = "blocks",
	.backend = "cpu",
	.priority = 10,
	.claims = claims_blocks,
	.lower = lower_blocks,
};
