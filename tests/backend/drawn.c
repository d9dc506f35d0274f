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

/* Whole numbers tie often. */
static void build_places(struct program *p)
{
	const enum vitro_dtype dtypes[] = { VITRO_F64, VITRO_F32, VITRO_F16, VITRO_BF16, VITRO_I64,
					    VITRO_U64, VITRO_I32, VITRO_I16, VITRO_U8 };
	enum vitro_dtype dtype = dtypes[p->seed];

	p->specials = p->composed = true;
	for (int way = 0; way < 4; way++) {
		enum vitro_op op = way % 2 ? VITRO_OP_MAX : VITRO_OP_MIN;
		int axis = pick(p, 0, 1);
		vitro_value x = input(p, TYPE(dtype, pick(p, 2, 70), pick(p, 2, 70)));

		if (vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT && one_in(p, 2))
			x = vitro_unary(VITRO_OP_ROUND, x);
		output(p, vitro_arg_reduce(op, x, axis, way / 2));
	}
}

/* Each is an argmax but for one thing. */
enum { NO_NANS, NEAR_FILL, OTHER_VALUES, OTHER_AXIS, SHOWN_TEST, SHOWN_EXTREME, N_LOOKALIKES };

static void build_lookalike_of_places(struct program *p)
{
	vitro_value x, y, most, wins, place;

	p->specials = p->composed = true;
	x = input(p, TYPE(VITRO_F32, 30, 70));
	y = p->seed == OTHER_VALUES ? input(p, TYPE(VITRO_F32, 30, 70)) : x;
	most = vitro_reduce(VITRO_OP_MAX, x, 1);
	wins = vitro_binary(VITRO_OP_EQ, y, most);
	if (p->seed != NO_NANS)
		wins = vitro_binary(VITRO_OP_OR, wins, vitro_binary(VITRO_OP_NE, x, x));
	place = vitro_iota(p->graph, &TYPE(VITRO_I32, 30, 70), p->seed == OTHER_AXIS);
	place = vitro_select(wins, place, vitro_literal(place, p->seed == NEAR_FILL ? 9 : 30));
	output(p, vitro_reduce(VITRO_OP_MIN, place, 1));
	if (p->seed >= SHOWN_TEST)
		output(p, p->seed == SHOWN_TEST ? wins : most);
}

static void test_places_of_extremes(void **state)
{
	for (int seed = 0; seed < 9; seed++)
		CHECK(build_places, .seed = seed);
	for (int seed = 0; seed < N_LOOKALIKES; seed++)
		CHECK(build_lookalike_of_places, .seed = seed);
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
		cmocka_unit_test(test_convolutions),	cmocka_unit_test(test_transposes),
		cmocka_unit_test(test_narrow_folds),	cmocka_unit_test(test_places_of_extremes),
		cmocka_unit_test(test_gathers_of_rows),
	};

	choose_tests(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
