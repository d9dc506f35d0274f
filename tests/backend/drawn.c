// SPDX-License-Identifier: Apache-2.0
/* Single operations at drawn sizes, for the paths whose code depends on where a row ends. */
#include "program.h"

static enum vitro_dtype float_type(const struct program *p)
{
	return (enum vitro_dtype[]){ VITRO_F32, VITRO_F16, VITRO_F32, VITRO_F64 }[p->seed % 4];
}

/* With few filters, so that it stays in the input's layout. */
static void build_convolution(struct program *p)
{
	int64_t channels = pick(p, 1, 4), rows = pick(p, 1, 3), columns = pick(p, 1, 9);
	struct vitro_window window = { 2 };
	vitro_value x;

	for (int i = 0; i < 2; i++) {
		window.stride[i] = one_in(p, 3) ? pick(p, 2, 3) : 1;
		window.dilation[i] = one_in(p, 4) ? 2 : 1;
		window.low[i] = pick(p, 0, i && one_in(p, 4) ? 40 : 3);
		window.high[i] = pick(p, 0, i && one_in(p, 4) ? 40 : 3);
	}
	x = input(p, TYPE(float_type(p), 1, channels, 5, pick(p, 17, one_in(p, 3) ? 400 : 90)));
	output(p,
	       named(vitro_raw_conv(
		       x, constant(p, TYPE(float_type(p), pick(p, 5, 12), channels, rows, columns)),
		       &window, 1)));
}

static void test_convolutions(void **state)
{
	for (int seed = 0; seed < 16; seed++)
		CHECK(build_convolution, .seed = seed);
}

/* On one side or on both, the rows are a power of two apart. */
static void build_transpose(struct program *p)
{
	int64_t round = 256 * pick(p, 1, 2), other = one_in(p, 4) ? 256 : pick(p, 5, 150);
	vitro_value x = input(p, p->seed / 4 % 2 ? TYPE(float_type(p), round, other) :
						   TYPE(float_type(p), other, round));

	output(p, vitro_raw_transpose(x, (int[]){ 1, 0 }));
}

static void test_transposes(void **state)
{
	for (int seed = 0; seed < 8; seed++)
		CHECK(build_transpose, .seed = seed);
}

static void build_narrow_folds(struct program *p)
{
	vitro_value x = input(p, TYPE(float_type(p), 2, pick(p, 33, 300), pick(p, 9, 56)));
	vitro_value few = input(p, TYPE(float_type(p), pick(p, 10, 32), pick(p, 1, 40)));

	output(p, named(vitro_reduce(VITRO_OP_ADD, x, 2)));
	output(p, named(vitro_reduce(VITRO_OP_MAX, x, 2)));
	output(p, vitro_arg_reduce(VITRO_OP_MAX, few, 0, false));
	few = input(p, TYPE(float_type(p), pick(p, 1, 40), pick(p, 4, 16)));
	output(p, named(vitro_reduce(VITRO_OP_ADD, few, 2)));
	output(p, vitro_arg_reduce(VITRO_OP_MIN, few, 1, true));
}

static void test_narrow_folds(void **state)
{
	for (int seed = 0; seed < 6; seed++)
		CHECK(build_narrow_folds, .seed = seed);
}

/* Large enough for later rows to be prefetched, by indices that may count from the end. */
static void build_gather_of_rows(struct program *p)
{
	int64_t length = (int64_t[]){ 6, 23, 141 }[p->seed], rows = 1200 / length * 20;
	struct vitro_tensor *indices = random_tensor(p, TYPE(VITRO_I64, rows + 7));
	vitro_value x = input(p, TYPE(float_type(p), 13, rows, length));

	for (int64_t i = 0; i < rows + 7; i++)
		((int64_t *)vitro_tensor_data(indices))[i] = pick(p, -rows, rows - 1);
	output(p, vitro_raw_take(x, as_input(p, indices), 1));
}

static void test_gathers_of_rows(void **state)
{
	for (int seed = 0; seed < 3; seed++)
		CHECK(build_gather_of_rows, .seed = seed);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_convolutions),
		cmocka_unit_test(test_transposes),
		cmocka_unit_test(test_narrow_folds),
		cmocka_unit_test(test_gathers_of_rows),
	};

	choose_tests(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
