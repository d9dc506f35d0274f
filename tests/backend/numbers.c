// SPDX-License-Identifier: Apache-2.0
/* Every elementwise op and conversion, over the whole range of each type. */
#include <math.h>
#include <string.h>

#include "program.h"

#define EDGES 24

/* Any bit pattern, and so any exponent, subnormals and NaN. */
static vitro_value any_bits(struct program *p, enum vitro_dtype dtype, int64_t count)
{
	struct vitro_tensor *tensor = random_tensor(p, TYPE(dtype, count));
	unsigned char *bytes = vitro_tensor_data(tensor);

	for (size_t i = 0; dtype != VITRO_BOOL && i < count * vitro_dtype_size(dtype); i++)
		bytes[i] = pick(p, 0, 255);
	return as_input(p, tensor);
}

/* Where types end, and where roundings tie or almost tie. */
static vitro_value edges(struct program *p, enum vitro_dtype dtype)
{
	static const double floats[EDGES] = {
		0.0,
		-0.0,
		0.5,
		-1.5,
		2.5,
		-1,
		NAN,
		INFINITY,
		-INFINITY,
		65504,
		65519.99,
		65520,
		0x1p-25,
		0x1.000001p-25,
		0x1.8p-24,
		0x1p31,
		-0x1p31,
		0x1p63,
		0x1p64,
		255.9,
		-128.9,
		0x1.0020000001p0,
		0x1.0100000001p0,
		0x1p-149,
	};
	static const int64_t integers[EDGES] = {
		0,	   1,	      -1,	 2,	    7,	    8,
		15,	   16,	      31,	 32,	    63,	    64,
		127,	   -128,      2049,	 32767,	    -32768, INT32_MAX,
		INT32_MIN, INT64_MAX, INT64_MIN, 0x1010001, 65520,  0x1010000000000001,
	};
	struct vitro_tensor *tensor = random_tensor(p, TYPE(dtype, EDGES));
	bool is_float = vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT;

	for (int i = 0; i < EDGES; i++)
		vitro_scalar_store(
			dtype, vitro_tensor_data(tensor), i,
			vitro_scalar_convert(is_float ? VITRO_F64 : VITRO_I64, dtype,
					     is_float ? (union vitro_scalar){ floats[i] } :
							(union vitro_scalar){ .i = integers[i] }));
	return as_input(p, tensor);
}

static vitro_value mixed(struct program *p, enum vitro_dtype dtype, int64_t count)
{
	vitro_value parts[] = { edges(p, dtype), any_bits(p, dtype, count),
				input(p, TYPE(dtype, count)) };

	return named(vitro_concat(parts, VITRO_ARRAY_SIZE(parts), 0));
}

static bool takes(enum vitro_op op, int operands, enum vitro_dtype dtype)
{
	return vitro_op_info(op)->operands == operands &&
	       (vitro_op_info(op)->kinds & vitro_dtype_kind(dtype));
}

static void build_unary(struct program *p)
{
	enum vitro_dtype dtype = p->seed;
	vitro_value x = mixed(p, dtype, dtype == VITRO_F32 ? 100000 : 2000);

	for (enum vitro_op op = VITRO_OP_NEG; op < VITRO_OP_CONVERT; op++)
		if (takes(op, 1, dtype))
			output(p, vitro_unary(op, x));
	for (enum vitro_dtype to = 0; to < VITRO_DTYPE_COUNT; to++)
		if (to != dtype)
			output(p, vitro_convert(x, to));
}

static vitro_value nonzero(vitro_value x)
{
	vitro_value zero = named(vitro_binary(VITRO_OP_EQ, x, vitro_literal(x, 0)));

	return named(vitro_select(zero, vitro_literal(x, 3), x));
}

static void build_binary(struct program *p)
{
	static const double bounds[] = { 0.0, -0.0, 6, NAN };
	enum vitro_dtype dtype = p->seed;
	bool is_float = vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT;
	vitro_value x = mixed(p, dtype, 20);
	vitro_value y = vitro_raw_reshape(mixed(p, dtype, 20), 2, (int64_t[]){ EDGES + 40, 1 });

	for (enum vitro_op op = VITRO_OP_ADD; op < VITRO_OP_SELECT; op++) {
		bool divides = !is_float && (op == VITRO_OP_DIV || op == VITRO_OP_REM);

		if (takes(op, 2, dtype))
			output(p, vitro_binary(op, x, divides ? nonzero(y) : y));
	}
	for (int i = 0; is_float && i < VITRO_ARRAY_SIZE(bounds); i++) {
		output(p, vitro_binary(VITRO_OP_MAX, x, vitro_literal(x, bounds[i])));
		output(p, vitro_binary(VITRO_OP_MIN, x, vitro_literal(x, bounds[i])));
	}
}

static void test_unary_ops_and_conversions(void **state)
{
	for (int dtype = 0; dtype < VITRO_DTYPE_COUNT; dtype++)
		CHECK(build_unary, .seed = dtype);
}

static void test_binary_ops(void **state)
{
	for (int dtype = 0; dtype < VITRO_DTYPE_COUNT; dtype++)
		CHECK(build_binary, .seed = dtype);
}

/* NaNs of every kind, signalling ones too, leave as the canonical one. */
static void build_moves(struct program *p)
{
	vitro_value x = any_bits(p, p->seed, 20002), rows = input(p, TYPE(VITRO_BOOL, 5));

	x = vitro_raw_reshape(x, 2, (int64_t[]){ 2, 10001 });
	output(p, vitro_raw_take(x, named(vitro_convert(rows, VITRO_I64)), 0));
	output(p, vitro_slice(x, (int64_t[]){ 0, 3 }, (int64_t[]){ 2, 9990 }, (int64_t[]){ 1, 1 }));
	x = vitro_raw_reshape(x, 2, (int64_t[]){ 146, 137 });
	output(p, vitro_raw_transpose(x, (int[]){ 1, 0 }));
	output(p,
	       vitro_raw_pad(x, vitro_literal(x, -1.5), (int64_t[]){ 1, 2 }, (int64_t[]){ 0, 3 }));
	output(p, vitro_concat((vitro_value[]){ x, x }, 2, 1));
	output(p, vitro_select(input(p, TYPE(VITRO_BOOL, 146, 137)), x, vitro_literal(x, NAN)));
	output(p, vitro_slice(x, (int64_t[]){ 0, 0 }, (int64_t[]){ 1, 1 }, (int64_t[]){ 1, 1 }));
}

static void test_floats_that_are_only_moved(void **state)
{
	for (int dtype = 0; dtype < VITRO_DTYPE_COUNT; dtype++)
		if (vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT)
			CHECK(build_moves, .seed = dtype);
}

/* Fused into an FMA, this would leave the product's rounding error instead of zero. */
static void build_cancellation(struct program *p)
{
	vitro_value x = input(p, TYPE(VITRO_F32, 100));
	vitro_value square = named(vitro_binary(VITRO_OP_MUL, x, x));

	output(p, vitro_binary(VITRO_OP_SUB, named(vitro_binary(VITRO_OP_MUL, x, x)), square));
	output(p, vitro_binary(VITRO_OP_ADD, named(vitro_binary(VITRO_OP_MUL, x, square)), x));
}

static void test_nodes_are_not_contracted(void **state)
{
	CHECK(build_cancellation);
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_unary_ops_and_conversions),
		cmocka_unit_test(test_binary_ops),
		cmocka_unit_test(test_floats_that_are_only_moved),
		cmocka_unit_test(test_nodes_are_not_contracted),
	};

	choose_tests(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
