// SPDX-License-Identifier: Apache-2.0
/* Scans, sorts and scatters at sizes that take other paths, and loops that must keep their values. */
#include <string.h>

#include "program.h"

struct line {
	struct vitro_type type;
	int axis;
};

static void build_scan_and_sort(struct program *p)
{
	const struct line *line = p->data;
	union vitro_attrs scan = { .scan = { VITRO_OP_MAX, line->axis } };
	vitro_value x;

	p->specials = true;
	x = input(p, line->type);
	output(p, vitro_graph_add(p->graph, VITRO_OP_SORT, &x, 1, NULL,
				  &(union vitro_attrs){ .axis = line->axis }));
	output(p, vitro_graph_add(p->graph, VITRO_OP_SCAN, &x, 1, NULL, &scan));
	if (line->type.dtype == VITRO_BOOL)
		return;
	p->specials = false;
	x = input(p, line->type);
	scan.scan.combiner = VITRO_OP_ADD;
	output(p, vitro_graph_add(p->graph, VITRO_OP_SCAN, &x, 1, NULL, &scan));
}

static void test_scans_and_sorts(void **state)
{
	const struct line lines[] = {
		{ TYPE(VITRO_F32, 5000), 0 },	 { TYPE(VITRO_F32, 300, 70), 0 },
		{ TYPE(VITRO_F64, 40, 300), 1 }, { TYPE(VITRO_F16, 3, 100, 5), 1 },
		{ TYPE(VITRO_I64, 2, 700), 1 },	 { TYPE(VITRO_I8, 600, 3), 0 },
		{ TYPE(VITRO_U32, 9, 60), 1 },	 { TYPE(VITRO_BOOL, 2, 90), 1 },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(lines); i++)
		CHECK(build_scan_and_sort, &lines[i], i);
}

struct ends {
	struct vitro_type type;
	int64_t count;
};

/* The first places of one sort, and the last of another, from the end. */
static void build_ends_of_sorts(struct program *p)
{
	const struct ends *ends = p->data;
	int64_t length = ends->type.shape[1], shape[] = { ends->type.shape[0], ends->count };

	p->specials = p->composed = true;
	for (int last = 0; last < 2; last++) {
		vitro_value x = input(p, ends->type);

		x = vitro_graph_add(p->graph, VITRO_OP_SORT, &x, 1, NULL,
				    &(union vitro_attrs){ .axis = 1 });
		output(p, vitro_slice(x, (int64_t[]){ 0, last * (length - 1) }, shape,
				      (int64_t[]){ 1, last ? -1 : 1 }));
	}
}

static void test_sorts_of_which_one_end_is_used(void **state)
{
	const struct ends ends[] = {
		{ TYPE(VITRO_F32, 3, 1999), 5 },  { TYPE(VITRO_F64, 5, 147), 1 },
		{ TYPE(VITRO_I8, 2, 3000), 150 }, { TYPE(VITRO_U64, 4, 65), 7 },
		{ TYPE(VITRO_F32, 43, 77), 6 },	  { TYPE(VITRO_F64, 29, 50), 9 },
		{ TYPE(VITRO_I8, 24, 301), 20 },  { TYPE(VITRO_U32, 17, 9), 9 },
		{ TYPE(VITRO_I64, 35, 12), 11 },  { TYPE(VITRO_U64, 35, 12), 3 },
		{ TYPE(VITRO_F16, 16, 640), 2 },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(ends); i++)
		CHECK(build_ends_of_sorts, &ends[i], i);
}

/* Large enough that threads each take a part of the data. */
static void build_spread_scatter(struct program *p)
{
	const struct vitro_type *data = p->data;
	union vitro_attrs attrs = { .scatter = { { VITRO_INDEXED, 1 }, VITRO_OP_ADD } };
	struct vitro_type updates = *data, places = TYPE(VITRO_I64, data->shape[0] / 9, 1);
	struct vitro_tensor *indices = random_tensor(p, places);
	vitro_value operands[3];

	updates.shape[0] = places.shape[0];
	for (int64_t i = 0; i < places.shape[0]; i++)
		((int64_t *)vitro_tensor_data(indices))[i] =
			pick(p, -data->shape[0], data->shape[0] - 1) & ~7;
	operands[0] = input(p, *data);
	operands[1] = input(p, updates);
	operands[2] = vitro_broadcast(as_input(p, indices), 2, updates.shape);
	output(p, vitro_graph_add(p->graph, VITRO_OP_SCATTER, operands, 3, NULL, &attrs));
}

static void test_scatters_into_large_data(void **state)
{
	CHECK(build_spread_scatter, &TYPE(VITRO_F32, 60008, 1));
	CHECK(build_spread_scatter, &TYPE(VITRO_I64, 400008, 1));
	CHECK(build_spread_scatter, &TYPE(VITRO_F16, 3000, 21));
}

/* Thousands of updates meet in a few rows, so their order shows in every sum. */
static void build_scatter(struct program *p)
{
	const struct line *line = p->data;
	union vitro_attrs attrs = { .scatter = { { 0, 1 },
						 p->seed % 2 ? VITRO_REPLACE : VITRO_OP_ADD } };
	struct vitro_type data = line->type, places = TYPE(VITRO_I64, 1, 1);
	struct vitro_tensor *indices;
	vitro_value operands[3];

	attrs.scatter.follows[line->axis] = VITRO_INDEXED;
	data.shape[line->axis] = 7;
	places.shape[line->axis] = line->type.shape[line->axis];
	if (line->type.dtype != VITRO_F32) /* each element has an index of its own */
		places.shape[!line->axis] = line->type.shape[!line->axis];
	indices = random_tensor(p, places);
	for (int64_t i = 0; i < vitro_type_count(&places); i++)
		((int64_t *)vitro_tensor_data(indices))[i] = pick(p, -7, 6);
	operands[0] = input(p, data);
	operands[1] = input(p, line->type);
	operands[2] = vitro_broadcast(as_input(p, indices), 2, line->type.shape);
	output(p, vitro_graph_add(p->graph, VITRO_OP_SCATTER, operands, 3, NULL, &attrs));
}

static void test_scatters_apply_in_order(void **state)
{
	const struct line lines[] = { { TYPE(VITRO_F32, 900, 531), 0 },
				      { TYPE(VITRO_F32, 50, 4000), 1 },
				      { TYPE(VITRO_F16, 1500, 3), 0 } };

	for (int i = 0; i < 2 * VITRO_ARRAY_SIZE(lines); i++)
		CHECK(build_scatter, &lines[i / 2], i);
}

static vitro_value number(struct program *p, int64_t value)
{
	return vitro_scalar(p->graph, VITRO_I64, (union vitro_scalar){ .i = value });
}

/* a, b = b, a - b, while c is multiplied by itself: none may be updated in place. */
static void build_entangled_carries(struct program *p)
{
	struct vitro_type type = p->seed ? TYPE(VITRO_I32, 40, 40) : TYPE(VITRO_I32, 1, 1);
	vitro_value state[4] = { number(p, 0) }, carried[4];

	for (int i = 1; i < 4; i++)
		state[i] = input(p, type);
	vitro_while_begin(p->graph, state, 4, carried);
	vitro_while_test(vitro_binary(VITRO_OP_LT, carried[0], number(p, 9)));
	state[0] = vitro_binary(VITRO_OP_ADD, carried[0], number(p, 1));
	state[1] = carried[2];
	state[2] = named(vitro_binary(VITRO_OP_SUB, carried[1], carried[2]));
	state[3] = p->seed ? named(vitro_raw_matmul(carried[3], carried[3])) : carried[1];
	vitro_while_end(p->graph, state, carried);
	for (int i = 0; i < 4; i++)
		output(p, carried[i]);
}

static void test_carries_that_read_each_other(void **state)
{
	CHECK(build_entangled_carries, .seed = 0);
	CHECK(build_entangled_carries, .seed = 1);
}

/* The loop is a native one until a print of a tensor is put in it. */
static void build_scalar_maths(struct program *p)
{
	struct vitro_type type = { p->seed };
	vitro_value tensor = input(p, TYPE(VITRO_F32, 5));
	vitro_value state[2] = { number(p, 0), input(p, type) }, carried[2], x;

	vitro_while_begin(p->graph, state, 2, carried);
	vitro_while_test(vitro_binary(VITRO_OP_LT, carried[0], number(p, 200)));
	x = vitro_binary(VITRO_OP_ADD, vitro_unary(VITRO_OP_ABS, carried[1]),
			 vitro_literal(carried[1], 0.25));
	state[1] = vitro_binary(VITRO_OP_POW, x, vitro_literal(x, 1.5));
	state[1] = vitro_binary(VITRO_OP_ATAN2, state[1], x);
	for (enum vitro_op op = VITRO_OP_SQRT; op <= VITRO_OP_ERF; op++)
		state[1] = vitro_binary(VITRO_OP_ADD, state[1], vitro_unary(op, x));
	state[1] = vitro_binary(VITRO_OP_REM, state[1], vitro_literal(x, 2));
	state[0] = vitro_binary(VITRO_OP_ADD, carried[0], number(p, 1));
	if (p->prints)
		vitro_print_value("tensor", tensor);
	vitro_while_end(p->graph, state, carried);
	output(p, carried[1]);
}

static void test_a_chaotic_loop_has_the_same_bits_however_it_is_run(void **state)
{
	CHECK(build_scalar_maths, .seed = VITRO_F32, .can_print = true);
	CHECK(build_scalar_maths, .seed = VITRO_F64, .can_print = true);
}

/* x[i] for i up to 5, of 4 elements: only printed, or in a check that any element would pass. */
static void build_overrun(struct program *p)
{
	vitro_value x = input(p, p->seed % 2 ? TYPE(VITRO_F32, 4, 3) : TYPE(VITRO_F32, 4));
	vitro_value i = number(p, 0), element;

	vitro_while_begin(p->graph, &i, 1, &i);
	vitro_while_test(vitro_binary(VITRO_OP_LT, i, number(p, 6)));
	element = vitro_reduce(VITRO_OP_MAX, vitro_raw_take(x, i, 0), p->seed % 2);
	element = vitro_raw_reshape(element, 0, NULL);
	if (p->seed / 2)
		vitro_check(vitro_binary(VITRO_OP_LT, element, vitro_literal(element, 9)), "large");
	else
		vitro_print("{}", element);
	i = vitro_binary(VITRO_OP_ADD, i, number(p, 1));
	vitro_while_end(p->graph, &i, &i);
	output(p, i);
}

static int count_faults(void *data, const char *text, size_t length)
{
	*(int *)data += strstr(text, "out of range") != NULL;
	return 0;
}

static void test_a_fault_spoils_a_print_and_fails_a_check(void **state)
{
	for (int seed = 0; seed < 4; seed++) {
		struct program p = { build_overrun, .seed = seed };
		struct vitro_context *ctx = vitro_context_new();
		struct vitro_function *function = program_function(&p, ctx);
		struct vitro_tensor *result = NULL;
		int faults = 0;

		vitro_set_print_sink(ctx, count_faults, &faults);
		assert_int_equal(vitro_call(function, p.inputs, &result),
				 seed / 2 ? VITRO_EFAULT : 0);
		assert_int_equal(faults, seed / 2 ? 0 : 2);
		vitro_tensor_unref(result);
		program_clear(&p);
		vitro_function_free(function);
		vitro_context_free(ctx);
	}
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_scans_and_sorts),
		cmocka_unit_test(test_sorts_of_which_one_end_is_used),
		cmocka_unit_test(test_scatters_into_large_data),
		cmocka_unit_test(test_scatters_apply_in_order),
		cmocka_unit_test(test_carries_that_read_each_other),
		cmocka_unit_test(test_a_chaotic_loop_has_the_same_bits_however_it_is_run),
		cmocka_unit_test(test_a_fault_spoils_a_print_and_fails_a_check),
	};

	choose_tests(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
