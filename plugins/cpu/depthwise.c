// SPDX-License-Identifier: Apache-2.0
/*
 * Depthwise convolutions with large windows and channels last. A unit is a band of
 * rows by a panel of channels, and goes by strips of neighbouring outputs.
 */
#include "tile.h"

VITRO_EMBED(strip_source, "plugins/cpu/depthwise.jit.h");

/* The first two are the sizes of the arrays in strip_sums(). */
#define STRIP_LIMIT 8
#define WIDTH_LIMIT 16
#define STEP_LIMIT 4
#define LINE_LIMIT 64

/* What the strips of a unit read stays in the L1 cache. */
#define PANEL_LIMIT 64
#define BAND_LIMIT 8

/* Up to this, slide.c is faster: it keeps all the weights in registers, and its sums too. */
#define SMALL_WINDOW 25

/* Which of a strip's inputs are there. */
struct reach {
	int64_t low, high;
};

struct depthwise {
	const struct vitro_kernel *kernel;
	const struct vitro_insn *data, *weights;
	int across, channel, window; /* dimensions */
	struct vitro_dims rows, lines;
	int64_t step;
	struct vitro_insn line_load; /* the data's, with only the guards that a line shares */
	struct vitro_guard line_guards[VITRO_MAX_WINDOW];
	struct reach row; /* counted from the first window's start */

	int64_t outputs, strips;
	struct tile panel;
};

static bool sort_guards(struct depthwise *d)
{
	int64_t width = d->kernel->size[d->window];

	d->row = (struct reach){ 0, (d->kernel->size[d->across] - 1) * d->step + width };
	d->line_load = *d->data;
	d->line_load.guards = d->line_guards;
	d->line_load.n_guards = 0;
	for (int i = 0; i < d->data->n_guards; i++) {
		const struct vitro_guard *guard = &d->data->guards[i];
		const int64_t *stride = guard->at.stride;
		int64_t others = 0;

		if (!stride[d->across] && !stride[d->window] && !stride[d->channel]) {
			d->line_guards[d->line_load.n_guards++] = *guard;
			continue;
		}
		for (int dim = 0; dim < d->kernel->n_dims; dim++)
			others += dim == d->across || dim == d->window ? 0 : stride[dim];
		if (others || stride[d->window] != 1 || stride[d->across] != d->step)
			return false;
		d->row.low = vitro_max(d->row.low, -guard->at.offset);
		d->row.high = vitro_min(d->row.high, guard->size - guard->at.offset);
	}
	return d->row.low < d->row.high;
}

static int64_t count_inputs(const struct depthwise *d)
{
	return (d->outputs - 1) * d->step + d->kernel->size[d->window];
}

static struct reach reach_of(const struct depthwise *d, int64_t strip)
{
	int64_t start = strip * d->outputs * d->step;
	int64_t low = vitro_max(d->row.low - start, 0);

	return (struct reach){ low, vitro_min(d->row.high - start, count_inputs(d)) };
}

/* Only the strips at the two ends may meet the padding, as each of those is code of its own. */
static bool cut_strips(struct depthwise *d, int64_t most)
{
	d->strips = vitro_div_up(d->kernel->size[d->across], most);
	d->outputs = vitro_div_up(d->kernel->size[d->across], d->strips);
	return reach_of(d, 0).low < reach_of(d, 0).high && reach_of(d, d->strips - 1).high > 0 &&
	       (d->strips < 3 ||
		(!reach_of(d, 1).low && reach_of(d, d->strips - 2).high == count_inputs(d)));
}

static bool cut(struct depthwise *d, const struct cpu_target *target)
{
	const int64_t *size = d->kernel->size;
	int64_t most = vitro_min(STRIP_LIMIT, target->isa->registers - size[d->window] - 2);
	int64_t panels = vitro_div_up(size[d->channel], PANEL_LIMIT);

	d->panel = (struct tile){ VITRO_F32,
				  .columns = vitro_round_up(vitro_div_up(size[d->channel], panels),
							    target->isa->lanes) };
	for (; most >= 2; most--)
		if (cut_strips(d, most))
			return true;
	return false;
}

static bool recognise(struct depthwise *d, const struct vitro_kernel *kernel,
		      const struct vitro_code *code)
{
	const struct vitro_insn *fold = vitro_kernel_fold(kernel);
	int channel = kernel->n_parallel - 1, window = kernel->n_dims - 1;
	const int64_t *stride;

	if (kernel->form != VITRO_FORM_CONTRACT || channel < 1 || window <= channel)
		return false;
	*d = (struct depthwise){ kernel,
				 &kernel->insns[fold->operands[0]],
				 &kernel->insns[fold->operands[1]],
				 channel - 1,
				 channel,
				 window,
				 vitro_dims_range(0, channel - 1),
				 vitro_dims_range(channel + 1, window) };
	stride = d->data->at.stride;
	if (d->data->dtype != VITRO_F32 || stride[channel] != 1 || stride[window] <= 0 ||
	    d->weights->at.stride[channel] != 1 || d->weights->at.stride[d->across] ||
	    d->weights->n_guards || kernel->size[channel] < code->dialect->lanes)
		return false;
	d->step = stride[d->across] / stride[window];
	return d->step * stride[window] == stride[d->across] && d->step >= 1 &&
	       d->step <= STEP_LIMIT && kernel->size[window] <= WIDTH_LIMIT &&
	       vitro_dims_extent(kernel, &d->lines) <= LINE_LIMIT && sort_guards(d) &&
	       cut(d, code->target);
}

/* Defines the function for one strip, and returns its name. */
static const char *need_function(struct schedule *s, const struct depthwise *d, int64_t strip)
{
	struct reach reach = reach_of(d, strip);
	int64_t width = d->kernel->size[d->window];
	const char *name = vitro_emit_text(s->e, "strip_" N "_" N "_" N "_" N "_" N, d->outputs,
					   width, d->step, reach.low, reach.high);

	vitro_code_need(s->code,
			vitro_emit_text(s->e, "STRIP_SUMS(%s, " N ", " N ", " N ", " N ", " N ")\n",
					name, d->outputs, width, d->step, reach.low, reach.high));
	return name;
}

/* The expression that is @first, @last or @between, by the strip. */
static const char *by_strip(struct schedule *s, const struct depthwise *d, const char *first,
			    const char *last, const char *between)
{
	return vitro_emit_text(s->e, "(!strip ? %s : strip == " N " ? %s : %s)", first,
			       d->strips - 1, last, between);
}

/* For a monitor: the channels of each of @count neighbours, from @start. */
static void check_line(struct schedule *s, const struct vitro_insn *load, const char *start,
		       const char *count, int window)
{
	if (!s->e->worker)
		return;
	vitro_emit(s->e, "for (i64 j = 0; j < %s; j++)", count);
	vitro_emit_footprint(s->e,
			     &(struct vitro_access){ load->arg,
						     vitro_emit_text(s->e, "%s + j * " N, start,
								     load->at.stride[window]),
						     1, "channels" });
}

static void emit_lines(struct schedule *s, const struct depthwise *d)
{
	struct vitro_dims across = vitro_dims_range(d->across, d->across + 1);
	struct vitro_dims channel = vitro_dims_range(d->channel, d->channel + 1);
	int64_t count = vitro_dims_extent(d->kernel, &d->lines);
	int64_t pitch = d->data->at.stride[d->window];
	struct vitro_emitter *e = s->e;

	vitro_emit(e, "struct line lines[" N "];", count);
	vitro_emit(e, "#pragma GCC unroll 3");
	vitro_emit(e, "for (i64 line = 0; line < " N "; line++) {", count);
	vitro_emit_bind(e, &across, "left");
	vitro_emit_bind(e, &channel, "front");
	vitro_emit_bind(e, &d->lines, "line");
	vitro_emit(e, "lines[line] = (struct line){ zeros + LANES, 0, %s };",
		   vitro_emit_address(e, d->weights->arg, vitro_emit_affine(e, &d->weights->at)));
	check_line(s, d->weights, "lines[line].weights",
		   vitro_emit_text(e, N, d->kernel->size[d->window]), d->window);
	vitro_emit(e, "if (%s) {", vitro_emit_inside(e, &d->line_load));
	vitro_emit(e, "lines[line].data = &%s[%s + low * " N "];", vitro_emit_arg(e, d->data->arg),
		   vitro_emit_affine(e, &d->data->at), pitch);
	vitro_emit(e, "lines[line].pitch = " N ";", pitch);
	check_line(s, d->data, "lines[line].data",
		   vitro_emit_text(e, "MIN(" N " - left * " N ", " N ") - low", d->row.high,
				   d->step, count_inputs(d)),
		   d->window);
	vitro_emit(e, "}");
	e->n_counters -= 3;
	vitro_emit(e, "}");
}

static int lower_depthwise(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct vitro_dims across, channel;
	const struct cpu_target *target = code->target;
	int64_t panels, spacing, rows, bands;
	struct depthwise d;
	struct schedule s;

	if (!recognise(&d, kernel, code))
		return vitro_fail(code->plan->ctx, VITRO_EINVAL, "not a depthwise convolution");
	across = vitro_dims_range(d.across, d.across + 1);
	channel = vitro_dims_range(d.channel, d.channel + 1);
	panels = vitro_div_up(kernel->size[d.channel], d.panel.columns);
	rows = vitro_dims_extent(kernel, &d.rows);
	bands = vitro_min(vitro_round_up(vitro_div_up(rows, BAND_LIMIT), target->cores), rows);

	schedule_begin(&s, code, kernel, 0);
	spacing = d.panel.columns + s.lanes;
	vitro_code_need(code, strip_source);
	schedule_scratch(&s, "f32", "sums", d.outputs * spacing * sizeof(float));
	vitro_emit(s.e, "static f32 zeros[" N "];", spacing);
	vitro_emit(s.e, "i64 band = unit / " N ", panel = unit %% " N ";", panels, panels);
	vitro_emit(s.e, "for (i64 strip = 0; strip < " N "; strip++)", d.strips);
	vitro_emit(s.e,
		   "for (i64 row = band * " N " / " N "; row < (band + 1) * " N " / " N
		   "; row++) {",
		   rows, bands, rows, bands);
	vitro_emit(s.e, "i64 left = strip * " N ", right = MIN(left + " N ", " N ");", d.outputs,
		   d.outputs, kernel->size[d.across]);
	vitro_emit(s.e, "i64 front = panel * " N ", channels = MIN(" N " - front, " N ");",
		   d.panel.columns, kernel->size[d.channel], d.panel.columns);
	vitro_emit(s.e, "i64 low = strip ? strip == " N " ? " N " : 0 : " N ";", d.strips - 1,
		   reach_of(&d, d.strips - 1).low, d.row.low);
	vitro_emit_bind(s.e, &d.rows, "row");
	schedule_note(&s, VITRO_EVERY_ROLE, TASK, { d.rows, "row", "row + 1" },
		      { across, "left", "right" }, { channel, "front", "front + channels" });
	emit_lines(&s, &d);
	vitro_emit(s.e, "%s(sums + LANES, " N ", lines, lines + " N ", " N ", channels);",
		   by_strip(&s, &d, need_function(&s, &d, 0), need_function(&s, &d, d.strips - 1),
			    need_function(&s, &d, d.strips > 2)),
		   spacing, vitro_dims_extent(kernel, &d.lines), d.weights->at.stride[d.window]);
	vitro_emit_bind(s.e, &across, "x");
	vitro_emit(s.e, "for (i64 x = left; x < right; x++) {");
	vitro_emit(s.e, "const f32 *sum = sums + LANES + (x - left) * " N ";", spacing);
	tile_emit_row(&s, &d.panel);
	vitro_emit(s.e, "}");
	vitro_emit(s.e, "}");
	return schedule_end(&s, bands * panels,
			    (vitro_kernel_folded(kernel) + schedule_cycles(kernel, false)) * rows *
				    kernel->size[d.across] * kernel->size[d.channel] / s.lanes);
}

static bool claims_depthwise(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	struct depthwise d;

	return recognise(&d, kernel, code) && vitro_kernel_folded(kernel) > SMALL_WINDOW &&
	       vitro_pass_enabled(code->plan->ctx, "tile");
}

const struct vitro_lowering_ops cpu_depthwise = {
	.name = "depthwise",
	.backend = "cpu",
	.priority = 15,
	.claims = claims_depthwise,
	.lower = lower_depthwise,
};
