// SPDX-License-Identifier: Apache-2.0
/* Products of bytes, with weights on both sides of where a sum in 16 bits would saturate. */
#include "program.h"

/* Most are small. Here and there, two or four of one column add up to about 128. */
static vitro_value weights(struct program *p, struct vitro_type type, int64_t stride)
{
	struct vitro_tensor *tensor = random_tensor(p, type);
	int64_t count = vitro_type_count(&type);
	int8_t *weight = vitro_tensor_data(tensor);

	for (int64_t i = 0; i < count; i++)
		weight[i] = (int8_t)pick(p, -9, 9);
	for (int64_t n = 0; n <= count / 200; n++) {
		static const int points[] = { 0, 1, 4, 5 };
		int64_t at = pick(p, 0, count - 1 - 5 * stride), sign = one_in(p, 2) ? 1 : -1;
		int many = one_in(p, 2) ? 2 : 4;

		for (int i = 0; i < many; i++)
			weight[at + points[i] * stride] =
				(int8_t)(sign * (128 / many + (i ? 0 : pick(p, -1, 1))));
	}
	return as_constant(p, tensor);
}

/* Most are 255. */
static vitro_value bright_input(struct program *p, struct vitro_type type)
{
	struct vitro_tensor *tensor = random_tensor(p, type);
	uint8_t *byte = vitro_tensor_data(tensor);

	for (int64_t i = 0; i < vitro_type_count(&type); i++)
		byte[i] = one_in(p, 8) ? pick(p, 0, 255) : 255;
	return as_input(p, tensor);
}

struct product {
	int64_t batch, rows, depth, columns;
};

static void build_product(struct program *p)
{
	const struct product *shape = p->data;
	vitro_value x = bright_input(p, TYPE(VITRO_U8, shape->batch, shape->rows, shape->depth));
	vitro_value w = weights(p, TYPE(VITRO_I8, shape->batch, shape->depth, shape->columns),
				shape->columns);

	x = named(vitro_raw_matmul(x, w));
	output(p, p->seed % 2 ? vitro_convert(x, VITRO_F64) : x);
}

static void test_products(void **state)
{
	static const struct product shapes[] = {
		{ 1, 13, 384, 64 }, { 3, 9, 72, 37 }, { 1, 5, 24008, 20 }, { 1, 1, 512, 100 },
		{ 1, 101, 8, 19 },  { 2, 7, 200, 1 }, { 1, 10, 100, 33 },  { 1, 50, 152, 105 },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_product, &shapes[i], i);
}

struct convolution {
	int64_t channels, groups, pad;
};

static void build_convolution(struct program *p)
{
	const struct convolution *shape = p->data;
	struct vitro_window window = { 2, .stride = { 1, 2 }, .dilation = { 1, 1 },
				       .low = { 0, shape->pad } };
	vitro_value x = bright_input(p, TYPE(VITRO_U8, 2, shape->groups * shape->channels, 7, 9));
	vitro_value w = weights(p, TYPE(VITRO_I8, 20, shape->channels, 3, 3), 9);

	output(p, named(vitro_raw_conv(x, w, &window, shape->groups)));
}

static void test_convolutions(void **state)
{
	static const struct convolution shapes[] = {
		{ 12, 1, 0 }, { 12, 1, 1 }, { 24, 1, 0 }, { 16, 1, 1 }, { 16, 2, 0 },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(shapes); i++)
		CHECK(build_convolution, &shapes[i], i);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_products),
		cmocka_unit_test(test_convolutions),
	};

	choose_tests(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
