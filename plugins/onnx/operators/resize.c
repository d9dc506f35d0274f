// SPDX-License-Identifier: Apache-2.0
/* Resize, one axis at a time: a weighted sum of gathers, from tables that are worked out here. */
#include <float.h>
#include <math.h>

#include "formula.h"

/* The positions along one axis, times the neighbours that each of them reads. */
#define MAX_TABLE_SIZE (1 << 24)

/* Up to so many, the taps are terms of one elementwise sum, and past that, a reduction. */
#define MAX_SEPARATE_TAPS 8

enum filter { NEAREST, LINEAR, CUBIC };
enum rounding { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL, CEIL_IF_SHRINKING };
enum mapping { HALF_PIXEL, SYMMETRIC, PYTORCH, ALIGN_CORNERS, ASYMMETRIC, TF_NEAREST, CROP };
enum aspect { STRETCH, NOT_LARGER, NOT_SMALLER };

struct method {
	enum filter filter;
	enum rounding rounding;
	enum mapping mapping;
	double cubic_a;
	bool antialias;
	bool exclude_outside;
	double fill; /* where a crop leaves the input */
};

/* The scale is @to / @from, kept apart so that a position halfway between two is exactly that. */
struct stretch {
	int64_t in;
	int64_t out;
	double to;
	double from;
	bool is_float; /* the scale was given as one */
	double crop[2]; /* the first and the last position, where 1 is the input's last */
};

static struct method read_method(struct onnx_call *call)
{
	static const char *const filters[] = { "nearest", "linear", "cubic", NULL };
	static const char *const roundings[] = { "round_prefer_floor", "round_prefer_ceil", "floor",
						 "ceil", NULL };
	static const char *const mappings[] = { "half_pixel",	      "half_pixel_symmetric",
						"pytorch_half_pixel", "align_corners",
						"asymmetric",	      "tf_half_pixel_for_nn",
						"tf_crop_and_resize", NULL };

	return (struct method){
		.filter = onnx_choice(call, "mode", filters),
		.rounding = onnx_choice(call, "nearest_mode", roundings),
		.mapping = onnx_choice(call, "coordinate_transformation_mode", mappings),
		.cubic_a = onnx_float(call, "cubic_coeff_a", -0.75F),
		.antialias = onnx_flag(call, "antialias", false),
		.exclude_outside = onnx_flag(call, "exclude_outside", false),
		.fill = onnx_float(call, "extrapolation_value", 0),
	};
}

/* Exact at both ends, so that a crop of the whole axis stays inside it. */
static double cropped_position(const struct stretch *stretch, double x)
{
	double share = stretch->out > 1 ? x / (double)(stretch->out - 1) : 0.5;
	double position = (1 - share) * stretch->crop[0] + share * stretch->crop[1];

	/* The bounds are only as exact as a float. */
	return (float)(position * (double)(stretch->in - 1));
}

/* A float of 0.2 is a little more than a fifth, which rounding the quotient to float undoes. */
static double unscaled(const struct stretch *stretch, double x)
{
	x = x * stretch->from / stretch->to;
	return stretch->is_float && x < 1 << (FLT_MANT_DIG - 1) ? (float)x : x;
}

/* Where in the input the output's element @index lies. */
static double source_position(enum mapping mapping, const struct stretch *stretch, int64_t index)
{
	double in = (double)stretch->in, out = (double)stretch->out, x = (double)index;
	double centred = unscaled(stretch, x + 0.5) - 0.5;

	switch (mapping) {
	case SYMMETRIC:
		return (x + 0.5 - out / 2) * stretch->from / stretch->to + in / 2 - 0.5;
	case PYTORCH:
		return stretch->out > 1 ? centred : 0;
	case ALIGN_CORNERS:
		return stretch->out > 1 ? x * (in - 1) / (out - 1) : 0;
	case ASYMMETRIC:
		return unscaled(stretch, x);
	case TF_NEAREST:
		return centred + 0.5;
	case CROP:
		return cropped_position(stretch, x);
	default:
		return centred;
	}
}

static double round_position(enum rounding rounding, const struct stretch *stretch, double x)
{
	switch (rounding) {
	case PREFER_FLOOR:
		return ceil(x - 0.5);
	case PREFER_CEIL:
		return floor(x + 0.5);
	case FLOOR:
		return floor(x);
	case CEIL_IF_SHRINKING:
		return stretch->to < stretch->from ? ceil(x) : floor(x);
	default:
		return ceil(x);
	}
}

static double filter_weight(const struct method *method, double distance)
{
	double d = fabs(distance), a = method->cubic_a;

	if (method->filter == LINEAR)
		return fmax(1 - d, 0);
	if (d <= 1)
		return ((a + 2) * d - (a + 3)) * d * d + 1;
	return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/* Each array has a row for each tap, and a column for each position in the output. */
struct table {
	int64_t taps;
	int64_t columns;
	double narrowing; /* of distances: below 1, it widens the filter against aliasing */
	int64_t *indices;
	double *weights;
};

static void fill_column(const struct method *method, const struct stretch *stretch,
			struct table *table, int64_t column)
{
	double x = source_position(method->mapping, stretch, column), total = 0;
	double last = (double)(stretch->in - 1);
	double first = method->filter == NEAREST ? round_position(method->rounding, stretch, x) :
						   floor(x) + 1 - (double)table->taps / 2;

	for (int64_t tap = 0; tap < table->taps; tap++) {
		double index = first + (double)tap, inside = fmin(fmax(index, 0), last);
		double weight = filter_weight(method, (index - x) * table->narrowing);

		if (method->exclude_outside && index != inside)
			weight = 0;
		table->indices[tap * stretch->out + column] = (int64_t)inside;
		table->weights[tap * stretch->out + column] = weight;
		total += weight;
	}
	for (int64_t tap = 0; tap < table->taps && total != 0; tap++)
		table->weights[tap * stretch->out + column] /= total;
}

static bool make_table(struct onnx_call *call, const struct method *method,
		       const struct stretch *stretch, struct table *table)
{
	double narrowing = method->antialias ? fmin(stretch->to / stretch->from, 1) : 1;
	double radius = method->filter == CUBIC ? 2 : 1;
	double taps = method->filter == NEAREST ? 1 : 2 * ceil(radius / narrowing);

	if (!stretch->in && stretch->out)
		onnx_invalid(call, "an empty axis has nothing to resize");
	if (stretch->out && taps * (double)stretch->out > MAX_TABLE_SIZE)
		onnx_unsupported(call, "the output's size times the filter's is past the limit, %d",
				 MAX_TABLE_SIZE);
	if (onnx_failed(call))
		return false;
	*table = (struct table){ stretch->out ? (int64_t)taps : 1, stretch->out, narrowing };
	table->indices = onnx_scratch(call, table->taps * stretch->out, sizeof(*table->indices));
	table->weights = onnx_scratch(call, table->taps * stretch->out, sizeof(*table->weights));
	if (!table->indices || !table->weights)
		return false;
	for (int64_t column = 0; column < stretch->out; column++)
		fill_column(method, stretch, table, column);
	return true;
}

static bool is_shifted(const struct method *method, const struct stretch *stretch)
{
	return method->mapping == CROP && (stretch->crop[0] != 0 || stretch->crop[1] != 1);
}

/* Along @axis, whether each of the output's positions lies in the input. */
static vitro_value inside_crop(struct onnx_call *call, const struct stretch *stretch, int axis)
{
	struct vitro_type type = { VITRO_BOOL, call->type.rank - axis, { stretch->out } };
	bool *inside = onnx_scratch(call, stretch->out, sizeof(*inside));

	if (!inside)
		return call->in[0];
	for (int i = 1; i < type.rank; i++)
		type.shape[i] = 1;
	for (int64_t i = 0; i < stretch->out; i++) {
		double x = cropped_position(stretch, (double)i);

		inside[i] = x >= 0 && x <= (double)(stretch->in - 1);
	}
	return onnx_constant(call, type, inside);
}

/* Whether the table takes each element the same number of times, which needs no gather. */
static bool only_repeats(const struct stretch *stretch, const struct table *table)
{
	if (table->taps != 1 || !stretch->out || stretch->out % stretch->in)
		return false;
	for (int64_t i = 0; i < stretch->out; i++)
		if (table->indices[i] != i / (stretch->out / stretch->in))
			return false;
	return true;
}

/* The weighted sum of @count taps from @first, which one gather reads. */
static vitro_value apply_taps(struct onnx_call *call, const struct table *table, int64_t first,
			      int64_t count, vitro_value x, int axis)
{
	struct vitro_type indices = { VITRO_I64, 1, { table->columns } }, weights;
	int64_t start = first * table->columns;

	if (count > 1)
		indices = (struct vitro_type){ VITRO_I64, 2, { count, table->columns } };
	x = vitro_raw_take(x, onnx_constant(call, indices, table->indices + start), axis);
	if (table->taps == 1)
		return x;
	weights = indices;
	weights.dtype = VITRO_F64;
	while (weights.rank < rank_of(x) - axis)
		weights.shape[weights.rank++] = 1;
	x = binary(MUL, x, converted_like(onnx_constant(call, weights, table->weights + start), x));
	return count > 1 ? vitro_raw_squeeze(sum_over(x, 1U << axis), 1U << axis) : x;
}

static vitro_value resize_axis(struct onnx_call *call, const struct method *method,
			       const struct stretch *stretch, vitro_value x, int axis)
{
	vitro_value sum = NOTHING;
	struct table table;

	if (stretch->to == stretch->from && stretch->in == stretch->out &&
	    !is_shifted(method, stretch))
		return x;
	if (!make_table(call, method, stretch, &table))
		return x;
	if (only_repeats(stretch, &table) && rank_of(x) < VITRO_MAX_RANK)
		return numpy(repeat, x, stretch->out / stretch->in, axis);
	if (table.taps > MAX_SEPARATE_TAPS)
		return apply_taps(call, &table, 0, table.taps, x, axis);
	for (int64_t tap = 0; tap < table.taps; tap++)
		sum = combine(VITRO_OP_ADD, sum, apply_taps(call, &table, tap, 1, x, axis));
	return sum;
}

/* Saturates, and gives 0 for NaN. */
static int64_t to_size(double size)
{
	return vitro_scalar_convert(VITRO_F64, VITRO_I64, (union vitro_scalar){ .f = size }).i;
}

static struct stretch by_scale(struct onnx_call *call, enum mapping mapping, int64_t in,
			       double scale)
{
	/* In float, as the scale is stored, so that 10 times 0.7 is 7. */
	float size = (float)in * (float)scale;

	if (!(scale > 0))
		onnx_invalid(call, "a scale is %g", scale);

	/* ONNX's test cases put the last corner at the fraction. */
	if (mapping == ALIGN_CORNERS && size != floorf(size))
		onnx_disputed(call, "align_corners with a scale that gives a fractional size");
	return (struct stretch){ in, scale == 1 ? in : to_size(size), scale, 1, true };
}

/* Give every axis the smallest of their scales, or the largest. */
static void keep_aspect(struct stretch *stretches, int count, enum aspect aspect)
{
	struct stretch chosen = stretches[0];

	for (int i = 1; i < count; i++) {
		double excess = stretches[i].to * chosen.from - chosen.to * stretches[i].from;

		if (aspect == NOT_LARGER ? excess < 0 : excess > 0)
			chosen = stretches[i];
	}
	for (int i = 0; i < count; i++) {
		chosen.in = stretches[i].in;
		chosen.out = to_size((double)chosen.in * chosen.to / chosen.from + 0.5);
		stretches[i] = chosen;
	}
}

static void read_stretches(struct onnx_call *call, enum mapping mapping, const int *axes, int count,
			   struct stretch *stretches)
{
	static const char *const aspects[] = { "stretch", "not_larger", "not_smaller", NULL };
	enum aspect aspect = onnx_choice(call, "keep_aspect_ratio_policy", aspects);
	int n_scales = 0;
	const union vitro_scalar *scales =
		onnx_has(call, 2) ? onnx_known_input(call, 2, VITRO_F64, &n_scales) : NULL;
	struct onnx_ints sizes = onnx_ints_operand(call, 3, "sizes");

	if ((n_scales && sizes.count) || n_scales + sizes.count != count) {
		onnx_invalid(call, "it needs either scales or sizes, for %d axes", count);
		return;
	}
	for (int i = 0; i < count; i++) {
		int64_t in = call->type.shape[axes[i]], out = n_scales ? 0 : sizes.values[i];

		stretches[i] = n_scales ? by_scale(call, mapping, in, scales[i].f) :
					  (struct stretch){ in, out, (double)out, (double)in };
		if (out < 0)
			onnx_invalid(call, "the size of axis %d is negative", axes[i]);
	}
	if (sizes.count && aspect != STRETCH)
		keep_aspect(stretches, count, aspect);
}

static void read_crops(struct onnx_call *call, int count, struct stretch *stretches)
{
	int n_bounds = 0;
	const union vitro_scalar *bounds =
		onnx_has(call, 1) ? onnx_known_input(call, 1, VITRO_F64, &n_bounds) : NULL;

	if (!bounds || n_bounds != 2 * count) {
		onnx_invalid(call, "a crop needs a start and an end for each of %d axes", count);
		return;
	}
	for (int i = 0; i < count; i++) {
		stretches[i].crop[0] = bounds[i].f;
		stretches[i].crop[1] = bounds[count + i].f;
	}
}

/* Integers and 16-bit floats are interpolated as wider floats, and round once. */
static vitro_value resize(struct onnx_call *call, const struct method *method, const int *axes,
			  int count, const struct stretch *stretches)
{
	bool rounds = method->filter != NEAREST && !is_float(call->in[0]);
	vitro_value x = call->in[0];

	if (rounds)
		x = vitro_convert(x, vitro_dtype_size(dtype_of(x)) > 2 ? VITRO_F64 : VITRO_F32);
	else if (method->filter != NEAREST)
		x = vitro_convert(x, vitro_dtype_widened(dtype_of(x)));

	/* A gather along the last axis costs the most, so it is done while the data is smallest. */
	for (int i = 0; i < count; i++)
		if (stretches[i].out <= stretches[i].in)
			x = resize_axis(call, method, &stretches[i], x, axes[i]);
	for (int i = count - 1; i >= 0; i--)
		if (stretches[i].out > stretches[i].in)
			x = resize_axis(call, method, &stretches[i], x, axes[i]);
	for (int i = 0; i < count && !onnx_failed(call); i++)
		if (is_shifted(method, &stretches[i]))
			x = number_unless(inside_crop(call, &stretches[i], axes[i]), x,
					  method->fill);
	return vitro_convert(rounds ? unary(ROUND, x) : x, call->type.dtype);
}

static vitro_value build_resize(struct onnx_call *call)
{
	struct stretch stretches[VITRO_MAX_RANK] = { 0 };
	struct method method = read_method(call);
	int axes[VITRO_MAX_RANK];
	int count = onnx_listed_axes(call, onnx_ints(call, "axes"), call->type.rank, axes);

	read_stretches(call, method.mapping, axes, count, stretches);
	if (method.mapping == CROP)
		read_crops(call, count, stretches);
	return resize(call, &method, axes, count, stretches);
}

/* An input from opset 9, a list from opset 7, and before that the two of an image. */
static void read_old_scales(struct onnx_call *call, double *scales)
{
	const union vitro_scalar *given = NULL;
	int count = 0;

	if (call->opset < 7 && onnx_has_rank(call, 4, false)) {
		scales[0] = scales[1] = 1;
		scales[2] = onnx_float(call, "height_scale", 0);
		scales[3] = onnx_float(call, "width_scale", 0);
	}
	for (int i = 0; call->opset >= 7 && call->opset < 9 && i < call->type.rank; i++)
		scales[i] = onnx_listed_float(call, "scales", i, 0);
	if (call->opset >= 9 && onnx_has_shape(call, 1, SHAPE(call->type.rank)))
		given = onnx_known_input(call, 1, VITRO_F64, &count);
	for (int i = 0; i < count; i++)
		scales[i] = given[i].f;
}

/* Upsample, and the Resize of opset 10, which say nothing of positions. These are ONNX Runtime's. */
static vitro_value build_old_resize(struct onnx_call *call)
{
	const char *const filters[] = { "nearest", call->opset < 7 ? "bilinear" : "linear", NULL };
	struct method method = { onnx_choice(call, "mode", filters), CEIL_IF_SHRINKING,
				 ASYMMETRIC };
	struct stretch stretches[VITRO_MAX_RANK] = { 0 };
	double scales[VITRO_MAX_RANK] = { 0 };
	int axes[VITRO_MAX_RANK];
	int count = onnx_listed_axes(call, (struct onnx_ints){ 0 }, call->type.rank, axes);

	read_old_scales(call, scales);
	for (int i = 0; i < count; i++)
		stretches[i] = by_scale(call, method.mapping, call->type.shape[i], scales[i]);
	return resize(call, &method, axes, count, stretches);
}

/* Resampling. */
const struct onnx_operator onnx_resizing[] = {
	{ "Resize", 10, 2, 2, build_old_resize },
	{ "Resize", 11, 1, 4, build_resize },
	{ "Upsample", 1, 1, 1, build_old_resize },
	{ "Upsample", 9, 2, 2, build_old_resize },
	{ 0 },
};
