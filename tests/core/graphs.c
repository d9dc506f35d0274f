// SPDX-License-Identifier: Apache-2.0
/* Building graphs: type rules, folding, origins and the failure that sticks. */
#include <sys/mman.h>

#include "fixture.h"

#define MATRIX input("f32{2,3}")

static enum vitro_op op_of(vitro_value value)
{
	assert_ok(vitro_graph_status(graph));
	return vitro_graph_nodes(graph, NULL)[value.node].op;
}

static void elementwise_rules_say_what_would_fit(void **state)
{
	assert_refused(vitro_unary(VITRO_OP_EXP, input("i32{2}")), "exp takes floats, not i32{2}");
	assert_refused(vitro_unary(VITRO_OP_NEG, input("bool{}")), "neg takes numbers, not bool{}");
	assert_refused(vitro_unary(VITRO_OP_NOT, MATRIX), "not takes integers or bools");
	assert_refused(vitro_unary(VITRO_OP_ADD, MATRIX), "add cannot take 1 operands");
	assert_refused(vitro_unary(VITRO_OP_COUNT, MATRIX), "there is no op");
	assert_refused(vitro_binary(VITRO_OP_MATMUL, MATRIX, MATRIX), "not an elementwise op");
	assert_refused(vitro_binary(VITRO_OP_ADD, MATRIX, input("f32{2}")),
		       "add cannot broadcast f32{2,3} with f32{2}");
	assert_refused(vitro_binary(VITRO_OP_ADD, MATRIX, input("f16{2,3}")),
		       "add takes one element type, not f32{2,3} and f16{2,3}");
	assert_refused(vitro_select(MATRIX, MATRIX, MATRIX), "select takes a bool condition");
	assert_refused(vitro_convert(MATRIX, VITRO_DTYPE_COUNT), "is not an element type");
	assert_refused(vitro_graph_add(graph, VITRO_OP_ADD,
				       (vitro_value[]){ MATRIX, input("f32{3}") }, 2, NULL, NULL),
		       "add takes one shape");
}

static void moves_stay_in_bounds(void **state)
{
	assert_refused(vitro_raw_reshape(MATRIX, 1, SIZES(5)), "they have 6 and 5 elements");
	assert_refused(vitro_raw_reshape(MATRIX, 2, SIZES(-2, -3)), "negative size");
	assert_refused(vitro_raw_transpose(MATRIX, (int[]){ 1, 1 }),
		       "axis 1 is out of range or repeated");
	assert_refused(vitro_broadcast(MATRIX, 2, SIZES(4, 3)), "only a size of 1 stretches");
	assert_refused(vitro_broadcast(MATRIX, 1, SIZES(3)), "keeps the rank");
	assert_refused(vitro_raw_squeeze(MATRIX, 2), "no axis 1 of size 1");
	assert_refused(vitro_slice(MATRIX, SIZES(0, 1), SIZES(2, 2), SIZES(1, 2)),
		       "axis 1 has no 2 elements from 1 in steps of 2");
	assert_refused(vitro_slice(MATRIX, SIZES(0, 1), SIZES(2, 3), SIZES(1, INT64_MIN)),
		       "cannot slice");
	assert_refused(vitro_raw_pad(MATRIX, input("f32{}"), SIZES(0, -2), SIZES(0, -2)),
		       "cannot pad axis 1");
	assert_refused(vitro_raw_pad(MATRIX, input("f32{}"), SIZES(0, INT64_MAX), SIZES(0, 0)),
		       "cannot pad");
	assert_refused(vitro_raw_pad(MATRIX, MATRIX, SIZES(0, 1), SIZES(0, 0)), "a fill of rank 0");
	assert_refused(vitro_concat((vitro_value[]){ MATRIX, input("f32{3,2}") }, 2, 0),
		       "cannot join f32{2,3} and f32{3,2}: only axis 0 may differ");
	assert_refused(vitro_raw_take(MATRIX, input("i64{}"), -3), "f32{2,3} has no axis -3");
	assert_refused(vitro_raw_take(MATRIX, MATRIX, 0), "indices must be integers");
	assert_refused(vitro_take_along(MATRIX, input("i64{3,3}"), 1), "its axis 0 is too short");
}

static void contractions_name_the_sizes_that_clash(void **state)
{
	const struct vitro_window plain = { 1, { 4 }, { 1 }, { 1 } },
				  stuck = { 1, { 1 }, { 0 }, { 1 } };

	assert_refused(
		vitro_raw_matmul(input("f32{128,784}"), input("f32{256,10}")),
		"cannot multiply f32{128,784} by f32{256,10}: inner sizes 784 and 256 differ");
	assert_refused(vitro_raw_matmul(input("f32{2,1,1}"), input("f32{3,1,1}")), "batch axes");
	assert_refused(vitro_raw_matmul(MATRIX, input("f32{}")), "no scalars");
	assert_refused(vitro_reduce(VITRO_OP_ADD, MATRIX, 4), "has no axis 2");
	assert_refused(vitro_reduce(VITRO_OP_SUB, MATRIX, 1), "reduce combines with add");
	assert_refused(vitro_reduce(VITRO_OP_AND, MATRIX, 1), "and takes integers or bools");
	assert_refused(vitro_window(VITRO_OP_MAX, MATRIX, &plain),
		       "on axis 1 the window spans 4, and the padded input 3");
	assert_refused(vitro_window(VITRO_OP_MAX, MATRIX, &stuck), "a positive size, stride");
	assert_refused(vitro_raw_conv(input("f32{1,4,9}"), input("f32{2,3,1}"), &plain, 2),
		       "a group has 2 input channels, and the weights take 3");
	assert_refused(vitro_raw_conv(input("f32{1,4,9}"), input("f32{3,2,1}"), &plain, 2),
		       "do not divide into 2 groups");
	assert_refused(vitro_raw_conv(MATRIX, MATRIX, &plain, 1), "conv takes {N,C,D...}");
}

static void the_first_failure_sticks(void **state)
{
	vitro_value x = MATRIX;

	vitro_origin_begin(graph, "bad\033name", "Exp", "m.onnx", 0);
	assert_true(vitro_graph_fail(graph, VITRO_EUNSUPPORTED, "not %s", "today").node < 0);
	assert_true(vitro_raw_softmax(vitro_raw_reshape(x, 1, SIZES(5)), 1).node < 0);
	assert_true(vitro_unary(VITRO_OP_NEG, x).node < 0);
	vitro_fail(ctx, VITRO_ESYSTEM, "something else");
	assert_int_equal(vitro_graph_status(graph), VITRO_EUNSUPPORTED);
	assert_string_equal(vitro_error(ctx), "m.onnx: node 'bad\\x1bname' (Exp): not today");
	assert_failure(!vitro_value_evaluate(x), VITRO_EUNSUPPORTED, "not today");
}

static void foreign_values_are_refused(void **state)
{
	struct vitro_graph *other = vitro_graph_new(ctx);
	vitro_value foreign = vitro_scalar(other, VITRO_F32, (union vitro_scalar){ .f = 1 });

	assert_refused(vitro_binary(VITRO_OP_ADD, MATRIX, foreign), "from another graph");
	assert_refused(vitro_binary(VITRO_OP_ADD, (vitro_value){ 0 }, MATRIX), "never set");
	vitro_graph_free(other);
}

static void shape_arithmetic_folds(void **state)
{
	vitro_value shape = constant("i64{3} 8 3 224"), one = constant("f32{1} 1");
	vitro_value doubled = vitro_binary(
		VITRO_OP_MUL, vitro_raw_take(shape, constant("i64{1} -1"), 0), constant("i64{} 2"));

	assert_int_equal(op_of(doubled), VITRO_OP_CONSTANT);
	assert_value(doubled, "i64{1} 448");
	assert_int_equal(op_of(vitro_concat((vitro_value[]){ one, one }, 2, 0)), VITRO_OP_CONSTANT);
	assert_int_equal(op_of(vitro_unary(VITRO_OP_EXP, one)), VITRO_OP_EXP);
	assert_int_equal(op_of(vitro_convert(shape, VITRO_F32)), VITRO_OP_CONVERT);
	assert_int_equal(op_of(vitro_broadcast(one, 1, SIZES(1000))), VITRO_OP_BROADCAST);
	assert_int_equal(op_of(vitro_binary(VITRO_OP_DIV, shape, constant("i64{} 0"))),
			 VITRO_OP_DIV);
	assert_failure(!vitro_value_evaluate(vitro_raw_relu(MATRIX)), VITRO_EUNSUPPORTED,
		       "depends on an input");
	assert_ok(vitro_graph_status(graph));
}

static void a_view_that_changes_nothing_is_its_operand(void **state)
{
	vitro_value x = input("f32{2,2}");

	assert_int_equal(vitro_raw_reshape(x, 2, SIZES(2, 2)).node, x.node);
	assert_int_equal(vitro_broadcast(x, 2, SIZES(2, 2)).node, x.node);
	assert_int_equal(vitro_raw_transpose(x, (int[]){ 0, 1 }).node, x.node);
	assert_int_equal(vitro_slice(x, SIZES(0, 0), SIZES(2, 2), NULL).node, x.node);
	assert_int_equal(op_of(vitro_raw_transpose(x, (int[]){ 1, 0 })), VITRO_OP_TRANSPOSE);
	assert_int_equal(op_of(vitro_slice(x, SIZES(0, 1), SIZES(2, 2), SIZES(1, -1))),
			 VITRO_OP_SLICE);
}

static void building_reads_no_large_constant(void **state)
{
	struct vitro_type type = type_of("i32{32,32}");
	size_t bytes = vitro_type_bytes(&type);
	void *unreadable = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	vitro_value weights =
		vitro_constant(graph, keep(vitro_tensor_wrap(ctx, &type, unreadable, NULL, NULL)));

	assert_int_equal(op_of(vitro_slice(weights, SIZES(0, 0), SIZES(1, 1), NULL)),
			 VITRO_OP_SLICE);
	assert_int_equal(op_of(vitro_reduce(VITRO_OP_ADD, weights, 3)), VITRO_OP_REDUCE);
	assert_int_equal(op_of(vitro_raw_transpose(weights, (int[]){ 1, 0 })), VITRO_OP_TRANSPOSE);
	munmap(unreadable, bytes);
}

static void origins_keep_their_ports(void **state)
{
	const struct vitro_origin *origins;
	vitro_value x = MATRIX, y;
	char name[] = "x";
	int count;

	vitro_origin_begin(graph, "", "Neg", NULL, 0);
	vitro_origin_input(name, x);
	vitro_origin_begin(graph, "inner", "Inner", NULL, 0);
	y = vitro_unary(VITRO_OP_NEG, x);
	vitro_origin_output("hidden", y);
	vitro_origin_end(graph);
	vitro_origin_output("y", y);
	vitro_origin_end(graph);
	name[0] = 'z';
	vitro_origin_begin(graph, NULL, "Sink", NULL, 0);
	vitro_origin_input(name, y);
	vitro_origin_end(graph);

	origins = vitro_graph_origins(graph, &count);
	assert_int_equal(count, 2);
	assert_string_equal(origins[0].inputs[0].name, "x");
	assert_string_equal(vitro_origin_label(&origins[0]), "y");
	assert_string_equal(vitro_origin_label(&origins[1]), "Sink");
	assert_int_equal(origins[1].inputs[0].node, y.node);
	assert_int_equal(vitro_graph_nodes(graph, NULL)[x.node].origin, -1);
	assert_int_equal(vitro_graph_nodes(graph, NULL)[y.node].origin, 0);
}

static void a_long_chain_needs_no_deep_stack(void **state)
{
	vitro_value one = constant("f32{} 1"), sum = one;

	for (int i = 0; i < 100000; i++)
		sum = vitro_binary(VITRO_OP_ADD, sum, one);
	for (int i = 0; i < 100000; i++)
		sum = vitro_raw_reshape(sum, 1 - i % 2, SIZES(1));
	assert_value(sum, "f32{} 100001");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(elementwise_rules_say_what_would_fit),
		TEST(moves_stay_in_bounds),
		TEST(contractions_name_the_sizes_that_clash),
		TEST(the_first_failure_sticks),
		TEST(foreign_values_are_refused),
		TEST(shape_arithmetic_folds),
		TEST(a_view_that_changes_nothing_is_its_operand),
		TEST(building_reads_no_large_constant),
		TEST(origins_keep_their_ports),
		TEST(a_long_chain_needs_no_deep_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
