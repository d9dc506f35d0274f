// SPDX-License-Identifier: Apache-2.0
/* The tuned paths, on shapes that are too large or too particular for the random graphs. */
#include <math.h>

#include "program.h"

/* Winograd's transforms add and scale the operands, which multiplies their rounding. */
#define WINOGRAD_SLACK 12

struct product {
	enum vitro_dtype dtype;
	int64_t batch, rows, depth, columns;
	bool constant, transposed;
};

static void build_product(struct program *p)
{
	const struct product *shape = p->data;
	vitro_value (*make)(struct program *, struct vitro_type) =
		shape->constant ? constant : input;
	vitro_value x = input(p, TYPE(shape->dtype, shape->batch, shape->rows, shape->depth));
	enum vitro_dtype right = shape->dtype == VITRO_U8 ? VITRO_I8 : shape->dtype;
	vitro_value w = shape->transposed ?
				vitro_raw_transpose(make(p, TYPE(right, shape->batch,
								 shape->columns, shape->depth)),
						    (int[]){ 0, 2, 1 }) :
				make(p, TYPE(right, shape->batch, shape->depth, shape->columns));

	x = named(vitro_raw_matmul(x, w));
	x = named(vitro_binary(VITRO_OP_ADD, x,
			       constant(p, TYPE(vitro_value_type(x).dtype, shape->columns))));
	output(p, vitro_raw_relu(x));
}

static void test_products(void **state)
{
	static const struct product shapes[] = {
		{ VITRO_F32, 1, 131, 1543, 67, true },
		{ VITRO_F32, 1, 1, 2048, 1000, true, true },
		{ VITRO_F32, 1, 1, 300, 128 },
		{ VITRO_F32, 1, 517, 211, 1 },
		{ VITRO_F32, 12, 70, 32, 70, false, true },
		{ VITRO_F32, 3, 64, 64, 32 },
		{ VITRO_F32, 1, 300, 1, 300 },
		{ VITRO_F32, 1, 260, 200, 260 },
		{ VITRO_F32, 2, 23, 301, 131 },
		{ VITRO_F32, 2, 5, 3000, 203 },
		{ VITRO_F64, 1, 2, 86, 301 },
		{ VITRO_F64, 1, 19, 700, 128 },
		{ VITRO_F64, 2, 45, 900, 37, true },
		{ VITRO_F16, 1, 33, 100, 80, true },
		{ VITRO_BF16, 2, 20, 70, 17 },
		{ VITRO_I32, 2, 19, 40, 33 },
		{ VITRO_I64, 1, 5, 9, 11 },
		{ VITRO_U8, 1, 21, 4100, 70, true },
		{ VITRO_U8, 2, 9, 36, 17, false, true },
		{ VITRO_U8, 1, 9, 37, 20 },
		{ VITRO_U8, 1, 7, 40, 1 },
		{ VITRO_F32, 2, 97, 9, 171 },
		{ VITRO_F32, 1, 203, 24, 9, true },
		{ VITRO_F64, 3, 61, 13, 53 },
		{ VITRO_F16, 1, 130, 17, 112 },
		{ VITRO_U32, 1, 121, 5, 83 },
		{ VITRO_F32, 1, 1, 527, 69 },
		{ VITRO_F64, 3, 1, 40, 9 },
		{ VITRO_I32, 2, 1, 33, 130 },
		{ VITRO_F32, 1, 50, 150, 105 },
		{ VITRO_F64, 1, 50, 5000, 51, true },
		{ VITRO_U8, 1, 50, 152, 105, true },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_product, &shapes[i], i);
}

static void build_widened_product(struct program *p)
{
	enum vitro_dtype dtype = *(const enum vitro_dtype *)p->data;
	vitro_value x = input(p, TYPE(dtype, 20, 40));

	x = named(
		vitro_raw_matmul(x, input(p, TYPE(dtype == VITRO_U8 ? VITRO_I8 : dtype, 40, 70))));
	output(p, vitro_convert(x, VITRO_F64));
}

static void test_products_before_wider_values(void **state)
{
	static const enum vitro_dtype dtypes[] = { VITRO_I32, VITRO_U32, VITRO_U8, VITRO_F16,
						   VITRO_F32 };

	for (int i = 0; i < VITRO_ARRAY_SIZE(dtypes); i++)
		CHECK(build_widened_product, &dtypes[i], i);
}

struct short_rows {
	enum vitro_dtype dtype;
	int64_t table, length;
};

/* Rows that share a vector, and each way of gathering along one. */
static void build_short_rows(struct program *p)
{
	const struct short_rows *shape = p->data;
	struct vitro_tensor *indices = random_tensor(p, TYPE(VITRO_I64, shape->length));
	vitro_value x = input(p, TYPE(shape->dtype, 3, 35, shape->table));
	int64_t *at = vitro_tensor_data(indices);

	for (int64_t i = 0; i < shape->length; i++)
		at[i] = p->seed % 2 ? i * shape->table / shape->length :
				      pick(p, i < shape->length / 2 ? 0 : -shape->table,
					   shape->table - 1);
	x = named(vitro_raw_take(x, as_input(p, indices), 2));
	output(p, vitro_binary(VITRO_OP_ADD, x, input(p, TYPE(shape->dtype, 35, 1))));
	output(p, vitro_raw_transpose(x, (int[]){ 2, 1, 0 }));
	output(p, vitro_slice(x, (int64_t[]){ 0, 34, shape->length - 1 },
			      (int64_t[]){ 3, 35, vitro_div_up(shape->length, 3) },
			      (int64_t[]){ 1, -1, -3 }));
}

static void test_short_rows(void **state)
{
	static const struct short_rows shapes[] = {
		{ VITRO_F32, 7, 2 },	 { VITRO_F32, 100, 70 },  { VITRO_F32, 201, 37 },
		{ VITRO_F64, 70, 50 },	 { VITRO_F32, 999, 21 },  { VITRO_F16, 5, 3 },
		{ VITRO_F16, 131, 45 },	 { VITRO_I64, 9, 4 },	  { VITRO_I64, 300, 11 },
		{ VITRO_U8, 40, 5 },	 { VITRO_F32, 3001, 77 }, { VITRO_F64, 5000, 3 },
		{ VITRO_BF16, 700, 50 },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_short_rows, &shapes[i], i);
}

/* Once they are donated, the first output takes the place of the indices. */
static void build_gather_beside_its_indices(struct program *p)
{
	struct vitro_tensor *tensor = random_tensor(p, TYPE(VITRO_I64, 45));
	vitro_value table = input(p, TYPE(VITRO_I64, 500)), indices;

	for (int i = 0; i < 45; i++)
		((int64_t *)vitro_tensor_data(tensor))[i] = pick(p, 0, 499);
	indices = as_input(p, tensor);
	output(p, named(vitro_binary(VITRO_OP_MUL, indices, vitro_literal(indices, 1000))));
	output(p,
	       vitro_binary(VITRO_OP_ADD, named(vitro_raw_take(table, indices, 0)), p->outputs[0]));
}

static void test_a_gather_beside_its_indices(void **state)
{
	CHECK(build_gather_beside_its_indices);
}

static void build_gram(struct program *p)
{
	vitro_value x = input(p, TYPE(VITRO_F32, 40, 40));
	vitro_value y = named(vitro_raw_matmul(x, vitro_raw_transpose(x, (int[]){ 1, 0 })));

	output(p, vitro_binary(VITRO_OP_ADD, y, x));
}

static void test_one_tensor_on_every_side_of_a_product(void **state)
{
	CHECK(build_gram);
}

struct convolution {
	int64_t batch, channels, height, width, filters, size, stride, pad, groups;
	bool specials;
};

/* After another convolution, so that the data has the layout that it has inside a network. */
static void build_convolution(struct program *p)
{
	const struct convolution *c = p->data;
	struct vitro_window point = { 2, .stride = { 1, 1 }, .dilation = { 1, 1 } }, window = point;
	vitro_value x = input(p, TYPE(VITRO_F32, c->batch, 2, c->height, c->width)), weights;

	for (int i = 0; i < 2; i++) {
		window.stride[i] = c->stride;
		window.low[i] = window.high[i] = c->pad;
	}
	if (c->specials) {
		struct vitro_tensor *spots = random_tensor(p, vitro_value_type(x));
		float *data = vitro_tensor_data(spots);

		data[0] = data[7 * c->width + 3] = INFINITY;
		data[3 * c->width + 8] = NAN;
		x = as_input(p, spots);
	}
	x = named(vitro_raw_conv(x, constant(p, TYPE(VITRO_F32, c->channels, 2, 1, 1)), &point, 1));
	if (c->specials)
		x = named(vitro_raw_relu(x));
	weights =
		constant(p, TYPE(VITRO_F32, c->filters, c->channels / c->groups, c->size, c->size));
	if (c->specials)
		weights = named(vitro_unary(VITRO_OP_ABS, weights));
	x = named(vitro_raw_conv(x, weights, &window, c->groups));
	x = named(vitro_binary(VITRO_OP_MUL, x, constant(p, TYPE(VITRO_F32, c->filters, 1, 1))));
	output(p, vitro_binary(VITRO_OP_MIN, named(vitro_raw_relu(x)), vitro_literal(x, 6)));
}

static void test_convolutions(void **state)
{
	static const struct convolution shapes[] = {
		{ 2, 70, 9, 27, 70, 7, 1, 3, 70 },	  { 1, 17, 11, 40, 17, 5, 2, 2, 17 },
		{ 1, 32, 12, 12, 32, 4, 3, 0, 32 },	  { 1, 32, 12, 12, 32, 5, 1, 2, 32, true },
		{ 1, 16, 3, 2, 16, 7, 1, 3, 16 },	  { 1, 3, 61, 45, 64, 7, 2, 3, 1 },
		{ 1, 256, 7, 7, 130, 3, 2, 1, 1 },	  { 2, 70, 13, 9, 144, 1, 1, 0, 1 },
		{ 1, 64, 14, 14, 96, 1, 2, 0, 1 },	  { 2, 144, 15, 14, 144, 3, 1, 1, 144 },
		{ 1, 40, 17, 31, 40, 3, 2, 1, 40 },	  { 1, 24, 9, 9, 24, 5, 1, 2, 24 },
		{ 1, 32, 2, 1, 32, 3, 1, 1, 32 },	  { 1, 64, 10, 10, 64, 3, 1, 1, 8 },
		{ 1, 32, 12, 12, 32, 3, 1, 1, 32, true }, { 1, 210, 7, 7, 210, 3, 1, 1, 210 },
		{ 1, 19, 23, 5, 19, 3, 1, 0, 19 },	  { 1, 32, 12, 12, 32, 7, 1, 3, 32, true },
		{ 1, 17, 11, 40, 17, 7, 2, 3, 17 },	  { 1, 32, 15, 15, 32, 6, 3, 0, 32 },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_convolution, &shapes[i], i);
}

struct lone_convolution {
	enum vitro_dtype dtype;
	struct convolution shape;
	bool of_constants;
};

static void build_lone_convolution(struct program *p)
{
	const struct lone_convolution *lone = p->data;
	const struct convolution *c = &lone->shape;
	struct vitro_window window = { 2, .stride = { c->stride, c->stride }, .dilation = { 1, 1 },
				       .low = { c->pad, c->pad }, .high = { c->pad, c->pad } };
	vitro_value x = (lone->of_constants ? constant : input)(
		p, TYPE(lone->dtype, c->batch, c->channels, c->height, c->width));
	vitro_value weights = (lone->of_constants ? input : constant)(
		p, TYPE(lone->dtype, c->filters, c->channels / c->groups, c->size, c->size));

	x = named(vitro_raw_conv(x, weights, &window, c->groups));
	output(p, vitro_binary(VITRO_OP_ADD, x, constant(p, TYPE(lone->dtype, c->filters, 1, 1))));
}

/* No address moves with the row, and only the padding does. */
static void build_convolution_of_one_row(struct program *p)
{
	struct vitro_window window = { 2, .stride = { 1, 1 }, .dilation = { 1, 1 }, .low = { 1, 1 },
				       .high = { 1, 1 } };
	vitro_value x = input(p, TYPE(VITRO_F32, 1, 3, 1, *(const int *)p->data));

	output(p, vitro_raw_conv(x, input(p, TYPE(VITRO_F32, 8, 3, 1, 3)), &window, 1));
}

static void test_convolutions_of_one_padded_row(void **state)
{
	for (int width = 8; width < 80; width += 32)
		CHECK(build_convolution_of_one_row, &width);
}

static void test_convolutions_from_an_input_to_an_output(void **state)
{
	static const struct lone_convolution cases[] = {
		{ VITRO_F32, { 2, 12, 9, 73, 38, 3, 2, 1, 2 } },
		{ VITRO_F16, { 1, 3, 1, 211, 13, 5, 1, 2, 1 } },
		{ VITRO_F64, { 2, 11, 3, 26, 9, 1, 1, 0, 1 } },
		{ VITRO_F32, { 3, 40, 13, 7, 22, 1, 1, 0, 2 } },
		{ VITRO_F32, { 1, 20, 9, 5, 9, 1, 1, 0, 1 }, true },
		{ VITRO_F32, { 1, 3, 9, 37, 3, 5, 2, 2, 3 } },
		{ VITRO_F64, { 1, 2, 7, 13, 2, 3, 2, 1, 2 } },
		{ VITRO_F16, { 1, 2, 6, 31, 2, 3, 2, 2, 2 } },
		{ VITRO_F32, { 1, 19, 4, 73, 19, 5, 1, 2, 19 } },
		{ VITRO_F32, { 1, 2, 5, 20, 7, 3, 1, 1, 1 }, true },
		{ VITRO_F32, { 1, 5, 101, 211, 5, 7, 1, 3, 5 } },
		{ VITRO_F32, { 1, 1, 37, 45, 1, 4, 3, 2, 1 } },
		{ VITRO_F32, { 1, 52, 72, 39, 172, 3, 2, 1, 4 } },
		{ VITRO_F32, { 1, 84, 22, 37, 8, 1, 2, 0, 4 } },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(cases); i++)
		CHECK(build_lone_convolution, &cases[i], i);
}

/* NaN and infinity stay in the elements where the plain algorithm has them. */
static void test_three_by_three_convolutions(void **state)
{
	static const struct convolution shapes[] = {
		{ 1, 64, 28, 28, 64, 3, 1, 1, 1 },	 { 2, 40, 23, 18, 75, 3, 1, 1, 1 },
		{ 1, 48, 21, 30, 32, 3, 1, 0, 1 },	 { 1, 256, 14, 14, 256, 3, 1, 1, 1 },
		{ 1, 400, 7, 7, 400, 3, 1, 1, 1 },	 { 1, 32, 19, 19, 48, 3, 1, 2, 1 },
		{ 1, 64, 26, 27, 70, 3, 1, 1, 1, true },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_convolution, &shapes[i], i, WINOGRAD_SLACK);
}

/* Of an input, and with few terms, so that it stays along rows. */
static void build_light_convolution(struct program *p)
{
	struct vitro_window window = { 2, .stride = { 1, 1 }, .dilation = { 1, 1 },
				       .low = { 1, 1 } };
	int64_t groups = p->seed ? 12 : 4;
	vitro_value x = input(p, TYPE(VITRO_F32, 2, 12, 5, 37));

	x = vitro_raw_conv(x, constant(p, TYPE(VITRO_F32, 12, 12 / groups, 3, 3)), &window, groups);
	output(p, vitro_raw_relu(named(x)));
}

static void test_light_convolutions(void **state)
{
	CHECK(build_light_convolution, .seed = 0);
	CHECK(build_light_convolution, .seed = 1);
}

/* A greatest goes one axis at a time, and a sum a row of its window at a time. */
static void build_large_windows(struct program *p)
{
	union vitro_attrs attrs = { .window = { p->seed % 2 ? VITRO_OP_MAX : VITRO_OP_ADD,
						{ 2, .size = { 7, 5 }, .stride = { 1, 1 },
						  .dilation = { 2, 1 }, .low = { 3, 1 },
						  .high = { 0, 2 } } } };
	vitro_value x;

	p->specials = p->seed % 2;
	x = input(p, TYPE(p->seed / 2 ? VITRO_F16 : VITRO_F32, 3, 19, 45));
	output(p, vitro_graph_add(p->graph, VITRO_OP_WINDOW, &x, 1, NULL, &attrs));
}

static void test_large_windows(void **state)
{
	for (int seed = 0; seed < 4; seed++)
		CHECK(build_large_windows, .seed = seed);
}

struct rows {
	struct vitro_type type;
	uint32_t axes;
};

static vitro_value sum_of_squares(vitro_value x, uint32_t axes)
{
	return named(vitro_reduce(VITRO_OP_ADD, named(vitro_binary(VITRO_OP_MUL, x, x)), axes));
}

static void build_rows(struct program *p)
{
	const struct rows *rows = p->data;
	vitro_value x = input(p, rows->type);

	x = named(vitro_binary(VITRO_OP_SUB, x, named(vitro_reduce(VITRO_OP_MAX, x, rows->axes))));
	x = named(vitro_unary(VITRO_OP_EXP, x));
	output(p, vitro_binary(VITRO_OP_DIV, x, sum_of_squares(x, rows->axes)));
}

static void test_long_reductions(void **state)
{
	const struct rows shapes[] = {
		{ TYPE(VITRO_F32, 300, 1000), 2 }, { TYPE(VITRO_F32, 1000, 70), 1 },
		{ TYPE(VITRO_F32, 200003), 1 },	   { TYPE(VITRO_F32, 3, 70001), 2 },
		{ TYPE(VITRO_F32, 40001, 5), 1 },  { TYPE(VITRO_F32, 300, 3, 130), 5 },
		{ TYPE(VITRO_F16, 2, 50000), 2 },  { TYPE(VITRO_F64, 9, 4099), 2 },
		{ TYPE(VITRO_F16, 4100, 43), 1 },  { TYPE(VITRO_F32, 70, 700, 11), 3 },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_rows, &shapes[i], i);
}

static void test_reductions_of_many_short_rows(void **state)
{
	const struct rows shapes[] = { { TYPE(VITRO_F32, 3, 37, 21), 4 },
				       { TYPE(VITRO_F64, 19, 130), 2 },
				       { TYPE(VITRO_F16, 70, 9), 2 },
				       { TYPE(VITRO_F64, 70, 7), 2 } };

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_rows, &shapes[i], i);
}

/* Values that last one phase and two, and a result for each row as well as each element. */
static void build_norms(struct program *p)
{
	struct vitro_type type = *(const struct vitro_type *)p->data;
	struct vitro_type row = TYPE(type.dtype, type.shape[type.rank - 1]);
	vitro_value x = named(vitro_unary(VITRO_OP_TANH, input(p, type))), scale = input(p, row);

	p->composed = true;
	output(p, named(vitro_softmax(input(p, type), -1)));
	scale = named(vitro_layer_norm(x, scale, input(p, row)));
	output(p, named(vitro_binary(VITRO_OP_ADD, scale, x)));
	output(p,
	       sum_of_squares(named(vitro_log_softmax(input(p, type), -1)), 1U << (type.rank - 1)));
}

static void test_norms_of_many_long_rows(void **state)
{
	const struct vitro_type types[] = { TYPE(VITRO_F32, 3, 47, 512), TYPE(VITRO_F32, 33, 1001),
					    TYPE(VITRO_F16, 40, 300), TYPE(VITRO_F64, 35, 261) };

	for (int i = 0; i < VITRO_ARRAY_SIZE(types); i++)
		CHECK(build_norms, &types[i], i);
}

/* One phase, so that two rows share a vector. The last band has an odd number of them. */
static void build_sums_of_tiny_rows(struct program *p)
{
	struct vitro_type type = *(const struct vitro_type *)p->data;

	output(p, sum_of_squares(input(p, type), 2));
	p->specials = true;
	output(p, vitro_reduce(VITRO_OP_MAX, input(p, type), 2));
}

static void test_reductions_of_tiny_rows(void **state)
{
	const struct vitro_type types[] = { TYPE(VITRO_F32, 37, 5), TYPE(VITRO_I32, 48, 6),
					    TYPE(VITRO_F16, 31, 7), TYPE(VITRO_F32, 50, 8),
					    TYPE(VITRO_F64, 19, 4) };

	for (int i = 0; i < VITRO_ARRAY_SIZE(types); i++)
		CHECK(build_sums_of_tiny_rows, &types[i], i);
}

static void build_column_sums(struct program *p)
{
	output(p, sum_of_squares(input(p, TYPE(VITRO_F32, 139, 301)), 1));
	output(p, vitro_reduce(VITRO_OP_MAX, input(p, TYPE(VITRO_I64, 5, 67, 169)), 2));
	output(p, sum_of_squares(input(p, TYPE(VITRO_F32, 203, 2701)), 1));
}

/* A float's sum has many partial ones, and a greatest has one or a few. */
static void build_unlike_folds(struct program *p)
{
	vitro_value x =
		named(vitro_unary(VITRO_OP_ABS, input(p, *(const struct vitro_type *)p->data)));

	output(p, vitro_binary(VITRO_OP_DIV, named(vitro_reduce(VITRO_OP_ADD, x, 1)),
			       named(vitro_reduce(VITRO_OP_MAX, x, 1))));
}

static void test_sums_of_wide_strips(void **state)
{
	CHECK(build_column_sums);
	CHECK(build_unlike_folds, &TYPE(VITRO_F32, 100, 300));
	CHECK(build_unlike_folds, &TYPE(VITRO_F32, 333, 600));
	CHECK(build_unlike_folds, &TYPE(VITRO_F64, 90, 200));
}

/* Without probes, the loop is staggered before the tanh. */
static void build_long_map(struct program *p)
{
	vitro_value x = input(p, TYPE(VITRO_F32, 3, 1237)), y;

	y = named(vitro_binary(VITRO_OP_MUL, x, input(p, TYPE(VITRO_F32, 3, 1))));
	y = named(vitro_unary(VITRO_OP_TANH, named(vitro_binary(VITRO_OP_ADD, y, x))));
	output(p, vitro_binary(VITRO_OP_MUL, y, x));
}

/* Values that skip stages, and a result of each stage. */
static void build_map_of_stages(struct program *p)
{
	const enum vitro_op costly[] = { VITRO_OP_EXP, VITRO_OP_ERF, VITRO_OP_TANH };
	vitro_value x = input(p, TYPE(p->seed ? VITRO_F16 : VITRO_F32, 2, 1531)), y = x;
	vitro_value positive = named(vitro_binary(VITRO_OP_LT, vitro_literal(x, 0), x));

	for (int i = 0; i < VITRO_ARRAY_SIZE(costly); i++) {
		vitro_value z = named(vitro_unary(costly[i], y));

		y = named(vitro_select(positive, named(vitro_binary(VITRO_OP_SUB, z, y)), z));
		output(p, y);
	}
}

static void test_a_long_map_with_a_costly_function(void **state)
{
	CHECK(build_long_map);
	CHECK(build_map_of_stages);
	CHECK(build_map_of_stages, .seed = 1);
}

/* Only the positions have 64 bits. Ties and NaN make the order show. */
static void build_positions_of_extremes(struct program *p)
{
	const struct rows *rows = p->data;
	int axis = __builtin_ctz(rows->axes);

	p->specials = p->composed = true;
	output(p, vitro_arg_reduce(VITRO_OP_MAX, input(p, rows->type), axis, false));
	output(p, vitro_arg_reduce(VITRO_OP_MIN, input(p, rows->type), axis, true));
}

static void test_positions_of_extremes(void **state)
{
	const struct rows shapes[] = {
		{ TYPE(VITRO_F32, 70, 10), 2 },	    { TYPE(VITRO_I32, 35, 6), 2 },
		{ TYPE(VITRO_F16, 131, 150), 1 },   { TYPE(VITRO_I8, 37, 301), 2 },
		{ TYPE(VITRO_F64, 3, 131, 28), 2 }, { TYPE(VITRO_I32, 300, 5), 1 }
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_positions_of_extremes, &shapes[i], i);
}

/* Short rows into long ones, and whole rows into another order. */
static void build_transposes(struct program *p)
{
	output(p, vitro_raw_transpose(input(p, TYPE(VITRO_F32, 2, 2111, 3)), (int[]){ 0, 2, 1 }));
	output(p, vitro_raw_transpose(input(p, TYPE(VITRO_F64, 45, 37, 83)), (int[]){ 1, 0, 2 }));
}

static void test_transposes_of_rows(void **state)
{
	CHECK(build_transposes);
}

static void build_short_product(struct program *p)
{
	output(p, vitro_reduce(VITRO_OP_MUL, input(p, TYPE(VITRO_F32, 19, 11)), 2));
	output(p, vitro_reduce(VITRO_OP_MUL, input(p, TYPE(VITRO_F64, 11, 19)), 1));
}

static void test_products_of_elements(void **state)
{
	CHECK(build_short_product);
}

static void build_long_chain(struct program *p)
{
	vitro_value x = input(p, TYPE(VITRO_F32, 5, 37)), first = x;

	for (int i = 0; i < 150; i++)
		x = named(vitro_binary(i % 2 ? VITRO_OP_SUB : VITRO_OP_MAX, x,
				       i % 7 ? constant(p, TYPE(VITRO_F32, 37)) : first));
	output(p, x);
}

static void test_a_chain_longer_than_one_kernel(void **state)
{
	CHECK(build_long_chain);
}

static void build_hard_statistics(struct program *p)
{
	static const double scales[] = { 1e-30, 1e-42, 1e25, 1e-3 };
	vitro_value x = input(p, TYPE(VITRO_F32, 9000));

	for (int i = 0; i < VITRO_ARRAY_SIZE(scales); i++)
		output(p, vitro_binary(VITRO_OP_MUL, x, vitro_literal(x, scales[i])));
	output(p, vitro_binary(VITRO_OP_ADD, x, vitro_literal(x, 40000)));
}

static void test_statistics_at_extreme_scales(void **state)
{
	CHECK(build_hard_statistics);
}

/* Each output has the size of an input, which the check donates. */
static void build_donors(struct program *p)
{
	vitro_value sums = named(vitro_reduce(VITRO_OP_ADD, input(p, TYPE(VITRO_I32, 6, 90)), 2));
	vitro_value half = vitro_slice(input(p, TYPE(VITRO_I32, 1200)), (int64_t[]){ 0 },
				       (int64_t[]){ 600 }, (int64_t[]){ 1 });

	output(p, vitro_binary(VITRO_OP_SUB, input(p, vitro_value_type(sums)), sums));
	output(p, vitro_convert(half, VITRO_I64));
}

static void test_outputs_in_the_place_of_inputs(void **state)
{
	CHECK(build_donors);
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_products),
		cmocka_unit_test(test_products_before_wider_values),
		cmocka_unit_test(test_one_tensor_on_every_side_of_a_product),
		cmocka_unit_test(test_short_rows),
		cmocka_unit_test(test_a_gather_beside_its_indices),
		cmocka_unit_test(test_convolutions),
		cmocka_unit_test(test_convolutions_from_an_input_to_an_output),
		cmocka_unit_test(test_convolutions_of_one_padded_row),
		cmocka_unit_test(test_three_by_three_convolutions),
		cmocka_unit_test(test_light_convolutions),
		cmocka_unit_test(test_large_windows),
		cmocka_unit_test(test_long_reductions),
		cmocka_unit_test(test_reductions_of_many_short_rows),
		cmocka_unit_test(test_reductions_of_tiny_rows),
		cmocka_unit_test(test_norms_of_many_long_rows),
		cmocka_unit_test(test_sums_of_wide_strips),
		cmocka_unit_test(test_a_long_map_with_a_costly_function),
		cmocka_unit_test(test_positions_of_extremes),
		cmocka_unit_test(test_transposes_of_rows),
		cmocka_unit_test(test_products_of_elements),
		cmocka_unit_test(test_a_chain_longer_than_one_kernel),
		cmocka_unit_test(test_statistics_at_extreme_scales),
		cmocka_unit_test(test_outputs_in_the_place_of_inputs),
	};

	choose_tests(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
