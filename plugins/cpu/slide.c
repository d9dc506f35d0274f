// SPDX-License-Identifier: Apache-2.0
/*
 * Windows that overlap, as in a pool or a depthwise convolution, in any layout. A vector
 * slides down a band of rows. It loads each line of the window once, and adds that to the
 * sums of all the outputs that have it. Each sum still takes its terms in order.
 */
#include "schedule.h"

/* The whole window is unrolled. */
#define TERM_LIMIT 128

/* So is a short band. In a loop, the processor would fetch on, into the rows of another core. */
#define SHORT_BAND 7
#define LONG_BAND 96

/* What the vectors of one unit read stays in the caches until their neighbours come. */
#define PANEL_VECTORS 12

/* With fewer pixels, cores share out the channels, as the products on both sides do. */
#define FEW_PIXELS 96

struct slide {
	struct schedule s;
	const struct vitro_insn *fold, *data, *weights;
	int down; /* the parallel dimension that goes with the first folded one */
	struct vitro_dims planes, across; /* those before it, and those between it and the lanes' */
	struct vitro_dims line; /* the other folded dimensions */
	int64_t step, height, sums;

	int64_t bands, panels;
	bool unrolls;
};

static bool moves_with_window(const struct slide *d, const struct vitro_affine *at, int window)
{
	return at->stride[d->down] == d->step * at->stride[window];
}

static bool slides_down(struct slide *d, int window)
{
	d->step = d->data->at.stride[d->down] / d->data->at.stride[window];
	if (d->step < 1 || d->step >= d->height || !moves_with_window(d, &d->data->at, window))
		return false;
	for (int i = 0; i < d->data->n_guards; i++)
		if (!moves_with_window(d, &d->data->guards[i].at, window))
			return false;
	d->sums = vitro_div_up(d->height, d->step);
	d->planes = vitro_dims_range(0, d->down);
	d->across = vitro_dims_range(d->down + 1, window - 1);
	return !d->weights || !d->weights->at.stride[d->down];
}

static bool recognise(struct slide *d, const struct vitro_kernel *kernel)
{
	int window = kernel->n_parallel;

	if ((kernel->form != VITRO_FORM_WINDOW && kernel->form != VITRO_FORM_CONTRACT) ||
	    window == kernel->n_dims)
		return false;
	d->fold = vitro_kernel_fold(kernel);
	d->data = &kernel->insns[d->fold->operands[0]];
	d->weights = d->fold->operands[1] < 0 ? NULL : &kernel->insns[d->fold->operands[1]];
	d->height = kernel->size[window];
	d->line = vitro_dims_range(window + 1, kernel->n_dims);
	if (!d->data->at.stride[window] || (d->weights && d->weights->n_guards))
		return false;
	for (d->down = 0; d->down < window - 1; d->down++)
		if (slides_down(d, window))
			return true;
	return false;
}

static void open_unrolled(struct slide *d, const char *name, int64_t first, int64_t end)
{
	vitro_emit(d->s.e, "#pragma GCC unroll %d", TERM_LIMIT);
	vitro_emit(d->s.e, "for (i64 %s = " N "; %s < " N "; %s++) {", name, first, name, end,
		   name);
}

static int64_t line_length(const struct slide *d)
{
	return vitro_dims_extent(d->s.kernel, &d->line);
}

static int64_t count_rows(const struct slide *d)
{
	return d->s.kernel->size[d->down];
}

static void load_line(struct slide *d, const struct vitro_insn *load, const char *array)
{
	struct vitro_emitter *e = d->s.e;
	int index = load - d->s.kernel->insns;

	open_unrolled(d, "point", 0, line_length(d));
	if (load->n_guards)
		vitro_emit_insn(e, load->operands[0]);
	vitro_emit_insn(e, index);
	vitro_emit(e, "%s[point] = %s;", array, vitro_emit_name(e, index));
	vitro_emit(e, "}");
}

static void load_weights(struct slide *d)
{
	vitro_emit(d->s.e, "%s weights[" N "][" N "];", vitro_emit_type(d->s.e, d->weights->dtype),
		   d->height, line_length(d));
	open_unrolled(d, "line", 0, d->height);
	load_line(d, d->weights, "weights[line]");
	vitro_emit(d->s.e, "}");
}

/* The processor follows no walk down a plane, so each step asks for its place in the next band. */
static void prefetch_next_band(struct slide *d, const struct vitro_insn *access)
{
	if (!d->across.count && prefetch_pays(&d->s))
		prefetch_along(&d->s, access, d->s.e->lane_dim,
			       vitro_div_up(count_rows(d), d->bands) * access->at.stride[d->down]);
}

/* Another core may hold the lines of the next column's results, and is slow to give them up. */
static void prefetch_for_epilogue(struct slide *d)
{
	const struct vitro_kernel *kernel = d->s.kernel;

	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		if (!i->inner && i->at.stride[d->down])
			prefetch_next_band(d, i);
		if (i->kind == VITRO_INSN_STORE && d->across.count)
			prefetch_to_write(&d->s, i, i->at.stride[kernel->n_parallel - 2]);
	}
}

/* The output that is "ahead" rows below "y" has each line so many steps higher in its window. */
static void add_lines(struct slide *d, int64_t first, int64_t end)
{
	struct vitro_emitter *e = d->s.e;

	open_unrolled(d, "line", first, end);
	vitro_emit(e, "%s data[" N "];", vitro_emit_type(e, d->data->dtype), line_length(d));
	load_line(d, d->data, "data");
	vitro_emit(e, "const i64 point = 0;");
	prefetch_next_band(d, d->data);
	open_unrolled(d, "ahead", 0, d->sums);
	vitro_emit(e, "if (line < ahead * " N ") continue;", d->step);
	open_unrolled(d, "point", 0, line_length(d));
	vitro_emit_recall(e, d->fold->operands[0], "data[point]");
	if (d->weights)
		vitro_emit_recall(
			e, d->fold->operands[1],
			vitro_emit_text(e, "weights[line - ahead * " N "][point]", d->step));
	vitro_emit(e, "sums[ahead] = %s;", vitro_emit_fold_step(e, d->fold, "sums[ahead]"));
	for (int loop = 0; loop < 3; loop++)
		vitro_emit(e, "}");
}

static void open_band(struct slide *d)
{
	struct vitro_emitter *e = d->s.e;

	if (!d->unrolls) {
		vitro_emit(e, "for (; y < bottom; y++) {");
		return;
	}
	open_unrolled(d, "turn", 0, vitro_div_up(count_rows(d), d->bands));
	vitro_emit(e, "y = top + turn;");
	vitro_emit(e, "if (turn == " N " && y == bottom) break;", count_rows(d) / d->bands);
}

/* Each turn takes the lines that the window of "y" is the first to have. */
static void emit_slide(struct slide *d)
{
	struct schedule *s = &d->s;
	const char *identity = schedule_identity(s, d->fold);

	vitro_emit(s->e, "i64 y = top;");
	if (d->weights)
		load_weights(d);
	vitro_emit(s->e, "%s sums[" N "];", vitro_emit_type(s->e, d->fold->dtype), d->sums);
	open_unrolled(d, "ahead", 0, d->sums);
	vitro_emit(s->e, "sums[ahead] = %s;", identity);
	vitro_emit(s->e, "}");
	add_lines(d, 0, d->height - d->step);

	open_band(d);
	add_lines(d, d->height - d->step, d->height);
	prefetch_for_epilogue(d);
	schedule_epilogue(s, "sums[0]");
	open_unrolled(d, "ahead", 1, d->sums);
	vitro_emit(s->e, "sums[ahead - 1] = sums[ahead];");
	vitro_emit(s->e, "}");
	vitro_emit(s->e, "sums[" N "] = %s;", d->sums - 1, identity);
	vitro_emit(s->e, "}");
}

/* Declares a unit's "plane", its rows from "top" to "bottom", and its run from "front" to "past". */
static void open_unit(struct slide *d, int64_t length)
{
	struct schedule *s = &d->s;
	int64_t planes = vitro_dims_extent(s->kernel, &d->planes), rows = count_rows(d);
	int64_t vectors = vitro_div_up(length, s->lanes), cores = s->target->cores;
	bool by_panel = d->across.count && vectors >= cores &&
			planes * rows * vitro_dims_extent(s->kernel, &d->across) < FEW_PIXELS;

	/* Along rows, the weights of a convolution take longer to spread than a short band to run. */
	d->unrolls = d->across.count || !d->weights;
	d->bands = vitro_div_up(rows, d->unrolls ? vitro_max(SHORT_BAND / d->step, 1) : LONG_BAND);
	d->panels = vitro_div_up(vectors, PANEL_VECTORS);
	if (by_panel)
		d->panels = vitro_min(vitro_round_up(d->panels, cores), vectors);
	else if (planes < 2 * cores)
		d->bands = vitro_min(vitro_round_up(d->bands, cores), rows);

	vitro_emit(s->e, "const i64 layer = unit / " N " %% " N ", panel = unit / " N " %% " N ";",
		   by_panel ? 1 : d->panels, planes * d->bands, by_panel ? planes * d->bands : 1,
		   d->panels);
	vitro_emit(s->e, "const i64 plane = layer / " N ", band = layer %% " N ";", d->bands,
		   d->bands);
	vitro_emit(s->e,
		   "const i64 top = band * " N " / " N ", bottom = (band + 1) * " N " / " N ";",
		   rows, d->bands, rows, d->bands);
	vitro_emit(s->e, "const i64 front = panel * " N " / " N " * LANES;", vectors, d->panels);
	vitro_emit(s->e, "const i64 past = MIN((panel + 1) * " N " / " N " * LANES, " N ");",
		   vectors, d->panels, length);
}

/* For one vector of results. */
static double count_cycles(const struct slide *d)
{
	const struct vitro_kernel *kernel = d->s.kernel;

	return schedule_cycles(kernel, false) + (double)vitro_kernel_folded(kernel) / 2 +
	       schedule_cycles(kernel, true) * (double)(d->step * line_length(d));
}

static int lower_slide(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	int end = kernel->n_parallel;
	struct vitro_dims down, along = vitro_dims_range(end - 1, end);
	struct vitro_dims window = vitro_dims_range(end, end + 1);
	int64_t length = kernel->size[end - 1], planes, columns, width;
	struct slide d;
	struct schedule *s = &d.s;

	if (!recognise(&d, kernel))
		return vitro_fail(code->plan->ctx, VITRO_EINVAL, "not a window that slides");
	down = vitro_dims_range(d.down, d.down + 1);
	planes = vitro_dims_extent(kernel, &d.planes);
	columns = vitro_dims_extent(kernel, &d.across);

	schedule_begin(s, code, kernel, 0);
	open_unit(&d, length);
	schedule_note(s, VITRO_EVERY_ROLE, TASK, { d.planes, "plane", "plane + 1" },
		      { down, "top", "bottom" }, { along, "front", "past" });
	vitro_emit_bind(s->e, &d.planes, "plane");
	vitro_emit_bind(s->e, &down, "y");
	vitro_emit_bind(s->e, &d.across, "x");
	vitro_emit_bind(s->e, &along, "i");
	vitro_emit_bind(s->e, &window, "line");
	vitro_emit_bind(s->e, &d.line, "point");
	vitro_emit(s->e, "for (i64 x = 0, i = front; x < " N "; x++, i = front) {", columns);
	for_each_width(width, s, length) {
		schedule_lanes(s, end - 1, width);
		emit_slide(&d);
	}
	vitro_emit(s->e, "}");
	return schedule_end(s, planes * d.bands * d.panels,
			    count_cycles(&d) * (double)(planes * count_rows(&d) * columns *
							vitro_div_up(length, s->lanes)));
}

static bool claims_slide(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	const struct cpu_target *target = code->target;
	struct slide d;

	return recognise(&d, kernel) && vitro_kernel_folded(kernel) <= TERM_LIMIT &&
	       d.sums <= target->isa->registers / 2 && !schedule_is_debugged(kernel) &&
	       vitro_pass_enabled(code->plan->ctx, "tile");
}

const struct vitro_lowering_ops cpu_slide = {
	.name = "slide",
	.backend = "cpu",
	.priority = 12,
	.claims = claims_slide,
	.lower = lower_slide,
};
