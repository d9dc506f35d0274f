// SPDX-License-Identifier: Apache-2.0
/* Abstract evaluation: promotion, literals, origins and errors, with nothing compiled. */
#include <limits.h>

#include "cases.h"

#define JOIN(line) #line
#define TEXT(line) JOIN(line)
#define THIS_LINE __FILE__ ":" TEXT(__LINE__)

static void types_stand_for_values(void **state)
{
	const struct vitro_type matrix = { VITRO_I32, 2, { 2, 2 } };
	vitro_value sum = vitro_add(input("f32{}"), &matrix);

	assert_type(vitro_add(graph, 1, &matrix), "i32{2,2}");
	assert_type(sum, "f32{2,2}");
	assert_type(vitro_mean(sum), "f32{}");
	assert_type(vitro_matmul(input("f32{2,3}"), input("f32{3,1}")), "f32{2,1}");
	assert_type(vitro_mul(graph, tensor("i8{2} 1 2"), 1.5), "f32?{2}");
	assert_type(vitro_sum(input("f16{1000000000,1000000000}"), 0), "f16{1000000000}");
}

/* An operand of each element type, and then a weak integer and a weak float. */
static vitro_value operand(int kind)
{
	if (kind < VITRO_DTYPE_COUNT)
		return vitro_input(graph, &(struct vitro_type){ kind });
	return kind == VITRO_DTYPE_COUNT ? vitro_where(input("bool{}"), 1, 2) :
					   vitro_where(input("bool{}"), 1.5, 2);
}

/* From jax.dtypes.result_type() with 64-bit types on. Weak types have 32 bits here. */
static void promotion_is_that_of_jax(void **state)
{
	static const char *const rows[] = {
		"bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 i32? f32?",
		"i8 i8 i16 i32 i64 i16 i32 i64 f32? f16 bf16 f32 f64 i8 f32?",
		"i16 i16 i16 i32 i64 i16 i32 i64 f32? f16 bf16 f32 f64 i16 f32?",
		"i32 i32 i32 i32 i64 i32 i32 i64 f32? f16 bf16 f32 f64 i32 f32?",
		"i64 i64 i64 i64 i64 i64 i64 i64 f32? f16 bf16 f32 f64 i64 f32?",
		"u8 i16 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 u8 f32?",
		"u16 i32 i32 i32 i64 u16 u16 u32 u64 f16 bf16 f32 f64 u16 f32?",
		"u32 i64 i64 i64 i64 u32 u32 u32 u64 f16 bf16 f32 f64 u32 f32?",
		"u64 f32? f32? f32? f32? u64 u64 u64 u64 f16 bf16 f32 f64 u64 f32?",
		"f16 f16 f16 f16 f16 f16 f16 f16 f16 f16 f32 f32 f64 f16 f16",
		"bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 bf16 f32 bf16 f32 f64 bf16 bf16",
		"f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f32 f64 f32 f32",
		"f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64 f64",
		"i32? i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 i32? f32?",
		"f32? f32? f32? f32? f32? f32? f32? f32? f32? f16 bf16 f32 f64 f32? f32?",
	};

	for (int a = 0; a < VITRO_ARRAY_SIZE(rows); a++) {
		notes[0] = '\0';
		for (int b = 0; b < VITRO_ARRAY_SIZE(rows); b++) {
			struct vitro_type_name name =
				vitro_type_of(vitro_add(operand(a), operand(b)));

			note("%s%.*s", b ? " " : "", (int)strcspn(name.text, "{"), name.text);
		}
		assert_string_equal(notes, rows[a]);
	}
}

static void integers_become_floats_where_they_must(void **state)
{
	assert_type(vitro_div(input("i32{}"), 2), "f32{}");
	assert_type(vitro_div(input("i64{}"), input("u8{}")), "f64{}");
	assert_type(vitro_mean(input("bool{3}")), "f32{}");
	assert_type(vitro_exp(input("i16{}")), "f32{}");
	assert_type(vitro_floor_div(input("i16{}"), 2), "i16{}");
}

static void weakness_lasts_until_a_typed_operand(void **state)
{
	vitro_value weak = vitro_mul(input("i32{2}"), 0.5);

	assert_type(vitro_sum(vitro_exp(vitro_flip(weak))), "f32?{}");
	assert_type(vitro_add(weak, input("f16{}")), "f16{2}");
	assert_type(vitro_astype(weak, VITRO_F32), "f32{2}");
	assert_type(vitro_lt(weak, 1), "bool{2}");
	assert_type(vitro_argmax(weak), "i64{}");
}

static void literals_keep_their_precision(void **state)
{
	vitro_value tenth = vitro_value_of(graph, 0.1), one = constant("f64{} 1");
	vitro_value big = vitro_left_shift(graph, 1, 40);

	assert_type(tenth, "f32?{}");
	assert_value(tenth, "f32{} 0.1");
	assert_value(vitro_mul(one, tenth), "f64{} 0.1");
	assert_value(vitro_mul(one, vitro_sqrt(vitro_div(graph, 1, 3))),
		     "f64{} 0.5773502691896257");
	assert_value(vitro_mul(one, L(0.1, 16777217)), "f64{2} 0.1 16777217");
	assert_value(vitro_add(constant("i64{} 1"), big), "i64{} 1099511627777");
	assert_value(vitro_sub(UINT64_MAX, constant("u64{} 1")), "u64{} 0xfffffffffffffffe");
	assert_type(vitro_zeros(vitro_add(graph, 1, 2)), "f32{3}");
	assert_refused(vitro_add(input("i8{}"), 128), "the literal 128 does not fit in i8");
	assert_refused(vitro_lt(input("u32{}"), -1), "the literal -1 does not fit in u32");
	assert_refused(vitro_add(input("i64{}"), ULONG_MAX), "does not fit in i64");
}

static void each_macro_is_one_origin(void **state)
{
	vitro_value x = vitro_name(input("i32{4}"), "x");
	int line = __LINE__ + 1, count;
	vitro_value y = vitro_name(vitro_softmax(x), "y"), z = vitro_add(y, 1);
	const struct vitro_origin *origins = vitro_graph_origins(graph, &count);
	const struct vitro_node *nodes = vitro_graph_nodes(graph, NULL);

	assert_int_equal(count, 3);
	assert_string_equal(origins[1].op, "softmax");
	assert_string_equal(origins[1].name, "y");
	assert_string_equal(origins[1].file, __FILE__);
	assert_int_equal(origins[1].line, line);
	assert_string_equal(origins[1].inputs[0].name, "x");
	assert_int_equal(origins[1].outputs[0].node, y.node);
	assert_string_equal(origins[2].inputs[0].name, "y");
	for (int node = x.node + 1; node <= z.node; node++)
		assert_int_equal(nodes[node].origin, node <= y.node ? 1 : 2);
}

static void a_shape_error_says_where_each_size_came_from(void **state)
{
	vitro_value x = vitro_name(input("f32{128,784}"), "x"), w = input("f32{256,784}");
	vitro_value h = vitro_softmax(vitro_add(1, vitro_matmul(x, vitro_transpose(w))));
	vitro_value y = vitro_matmul(h, x);

	assert_type(y, "error");
	assert_type(vitro_add(x, 1), "error");
	assert_failure(vitro_graph_status(graph), VITRO_EINVAL,
		       "node 5 (matmul): cannot multiply f32{128,256} by");
	assert_refused(y, "f32{128,784}: inner sizes 256 and 128 differ; the 256 comes from axis 0 "
			  "of input 1; the 128 comes from axis 0 of input 'x'");
	y = vitro_add(vitro_ravel(input("f32{2,3}")), input("f32{5}"));
	assert_refused(y, "f32{6} with f32{5}; the 6 comes from axis 0 of ravel at " __FILE__);
	assert_refused(vitro_concatenate(L(input("f32{2,3}"), input("f32{4,5}"))),
		       "the 3 comes from axis 1 of input 0; the 5 comes from axis 1 of input 1");
	assert_refused(vitro_conv(input("f32{1,3,8}"), input("f32{4,2,3}")),
		       "the 3 comes from axis 1 of input 0; the 2 comes from axis 1 of input 1");
	assert_refused(vitro_reshape(vitro_take(input("f32{9,1}"), input("i32{7}"), 0), 2, -1),
		       "do not divide by 2; the 7 comes from axis 0 of input 1");
	assert_refused(vitro_exp(graph, "x"), THIS_LINE ": node 0 (exp): 'x' must be a value");
}

#define X input("f32{2,3}")

static void bad_arguments_are_named(void **state)
{
	assert_refused(vitro_add(X), "add needs 'b': it takes (a, b)");
	assert_refused(vitro_add(X, 1, 2), "add is given too many arguments");
	assert_refused(vitro_sum(X, VITRO_ARG("dim", 0)), "sum has no parameter 'dim'");
	assert_refused(vitro_sum(X, 0, VITRO_ARG("axis", 1)), "sum is given 'axis' twice");
	assert_refused(VITRO_APPLY("frob", X), "there is no operation 'frob'");
	assert_refused(vitro_sum(X, 2), "f32{2,3} has no axis 2");
	assert_refused(vitro_sum(X, L(1, -1)), "axis 1 is given twice");
	assert_refused(vitro_sum(X, input("i32{}")), "known when tracing, not i32{}");
	assert_refused(vitro_astype(X, 99), "'dtype' must be an element type");
	assert_refused(vitro_add(X, (vitro_value){ 0 }), "a value is used that was never set");
	assert_refused(vitro_add(X, vitro_zeros(3)), "put the graph first");
	assert_refused(vitro_add(X, (struct vitro_tensor *)NULL), "'b' must be a value, not NULL");
	assert_refused(vitro_expand_dims(X, 3), "f32{2,3} has no place for a new axis 3");
	assert_refused(vitro_array(graph, L(L(1, 2), L(3))), "cannot stack i32{2} and i32{1}");
	assert_refused(vitro_zeros(graph, -1), "axis 0 has the negative size -1");
	assert_refused(vitro_arange(graph, 0, 5, 0), "the range has no end");
	assert_refused(vitro_amax(input("f32{0}")), "f32{0} is empty");
	assert_refused(vitro_pow(input("i32{}"), -1), "an integer has no negative power");
	assert_refused(vitro_top_k(NULL, X, 4), "has no top 4");
	assert_refused(vitro_index(X, 0, 3), "index 3 is out of range for axis 1 of f32{2,3}");
	assert_refused(vitro_index(X, 0, 0, 0), "has 2 axes, and the index takes 3");
	assert_refused(vitro_index(X, 0.5), "indices must be integers");
	assert_refused(vitro_index_set(input("i32{2}"), 0.5, 0), "cannot put floats into i32{2}");
	assert_refused(vitro_dynamic_slice(X, L(0, 2), L(1, 2)), "does not fit there on axis 1");
	assert_refused(vitro_max_pool(X, L(2), 1, "full"), "there is no padding 'full'");
	assert_refused(vitro_random_normal(X), "a key is u32{2}");
	assert_refused(vitro_random_integers(input("u32{2}"), 1, 0, 257, VITRO_U8),
		       "256 does not fit in u8");
}

static void the_raw_functions_promote_nothing(void **state)
{
	assert_refused(vitro_raw_matmul(X, input("i32{3,1}")), "matmul takes one element type");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(types_stand_for_values),
		TEST(promotion_is_that_of_jax),
		TEST(integers_become_floats_where_they_must),
		TEST(weakness_lasts_until_a_typed_operand),
		TEST(literals_keep_their_precision),
		TEST(each_macro_is_one_origin),
		TEST(a_shape_error_says_where_each_size_came_from),
		TEST(bad_arguments_are_named),
		TEST(the_raw_functions_promote_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
