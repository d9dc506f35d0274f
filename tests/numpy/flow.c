// SPDX-License-Identifier: Apache-2.0
/* Loops and branches with callbacks, and the types that weak values settle on. */
#include "cases.h"

static int n_traces;

static vitro_value is_not_one(const vitro_value *state, void *data)
{
	return vitro_ne(state[0], 1);
}

static void halve(vitro_value *state, void *data)
{
	state[0] = vitro_floor_div(state[0], 2);
}

static void triple(vitro_value *state, void *data)
{
	state[0] = vitro_add(vitro_mul(state[0], 3), 1);
}

static void collatz_step(vitro_value *state, void *data)
{
	vitro_if(vitro_eq(vitro_mod(state[0], 2), 0), halve, triple, state, 2, NULL);
	state[1] = vitro_add(state[1], 1);
}

static void add_row(vitro_value i, vitro_value *state, void *rows)
{
	n_traces++;
	state[0] = vitro_add(state[0], vitro_index(*(vitro_value *)rows, i));
}

static void write_square(vitro_value i, vitro_value *state, void *data)
{
	state[0] = vitro_index_set(state[0], vitro_mul(i, i), i);
}

/* The second value learns its type a trace before the first can. */
static void pass_along(vitro_value i, vitro_value *state, void *next)
{
	state[0] = state[1];
	state[1] = *(vitro_value *)next;
}

static void set_tenth(vitro_value *state, void *data)
{
	state[0] = vitro_value_of(((vitro_value *)data)->graph, 0.1);
}

static void set_given(vitro_value *state, void *data)
{
	state[0] = *(vitro_value *)data;
}

static void loops(struct vitro_graph *g)
{
	vitro_value collatz[] = { given("i64{} 27"), vitro_value_of(g, 0) };
	vitro_value rows = given("f64{3,2} 1 2 3 4 5 6"), two = given("i32{} 2");
	vitro_value total = vitro_value_of(g, 0.1), none = total;
	vitro_value squares = vitro_zeros(g, 4, VITRO_I32);
	vitro_value chain[] = { vitro_value_of(g, 0), vitro_value_of(g, 0) };

	vitro_while(is_not_one, collatz_step, collatz, 2, NULL);
	expect(collatz[1], "i32{} 111");
	vitro_fori(0, two, add_row, &total, 1, &rows);
	expect(total, "f64{2} 4.1 6.1");
	vitro_fori(two, 0, add_row, &none, 1, &rows);
	expect(none, "f64{2} 0.1 0.1");
	vitro_fori(1, 4, write_square, &squares, 1, NULL);
	expect(squares, "i32{4} 0 1 4 9");
	vitro_fori(0, 2, pass_along, chain, 2, &rows);
	expect(chain[0], "f64{3,2} 1 2 3 4 5 6");
}

static void branches(struct vitro_graph *g)
{
	vitro_value yes = given("bool{} 1"), wide = given("f64{2} 1 2");
	vitro_value first = { 0 }, second = { 0 }, kept = wide;

	vitro_if(yes, set_tenth, set_given, &first, 1, &wide);
	expect(first, "f64{2} 0.1 0.1");
	vitro_if(vitro_logical_not(yes), set_given, set_tenth, &second, 1, &wide);
	expect(second, "f64{2} 0.1 0.1");
	vitro_if(vitro_logical_not(yes), set_tenth, NULL, &kept, 1, &wide);
	expect(kept, "f64{2} 1 2");
}

static void loops_run(void **state)
{
	run_cases(loops);
}

static void branches_run(void **state)
{
	run_cases(branches);
}

static int count_nodes(enum vitro_op op)
{
	int count, found = 0;
	const struct vitro_node *nodes = vitro_graph_nodes(graph, &count);

	for (int i = 0; i < count; i++)
		found += nodes[i].op == op;
	return found;
}

static void a_body_is_traced_again_only_for_a_weak_value(void **state)
{
	vitro_value rows = input("f16{3}"), typed = input("f16{}"), weak = vitro_value_of(graph, 0);

	n_traces = 0;
	vitro_fori(0, 3, add_row, &typed, 1, &rows);
	assert_int_equal(n_traces, 1);
	vitro_fori(0, 3, add_row, &weak, 1, &rows);
	assert_int_equal(n_traces, 3);
	assert_type(weak, "f16{}");
	assert_int_equal(count_nodes(VITRO_OP_WHILE), 2);
	assert_int_equal(count_nodes(VITRO_OP_GATHER), 2);
}

static void a_counter_stays_weak_and_is_no_literal(void **state)
{
	vitro_value x = vitro_value_of(graph, 8);

	vitro_while(is_not_one, halve, &x, 1, NULL);
	assert_type(x, "i32?{}");
	assert_refused(vitro_zeros(x), "known when tracing, not i32?{}");
}

static vitro_value is_itself(const vitro_value *state, void *data)
{
	return state[0];
}

static void mistakes_have_a_place(void **state)
{
	vitro_value rows = input("f32{3}"), x = input("i32{}"), unset = { 0 };

	vitro_fori(0, 3, add_row, &x, 1, &rows);
	assert_failure(vitro_graph_status(graph), VITRO_EINVAL, __FILE__);
	assert_refused(x,
		       "(while): value 0 of the loop starts as i32{}, and its body makes it f32{}");
	x = input("i32{}");
	vitro_while(is_itself, halve, &x, 1, NULL);
	assert_refused(x, "(while): the condition of a loop must be a bool{}");
	x = input("f32{}");
	vitro_fori(0, x, write_square, &x, 1, NULL);
	assert_refused(x, "a loop counts between two integers");
	x = input("bool{}");
	vitro_if(x, set_given, NULL, &unset, 1, &x);
	assert_refused(unset, "(if): value 0 of a branch is set in one arm alone");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(loops_run),
		TEST(branches_run),
		TEST(a_body_is_traced_again_only_for_a_weak_value),
		TEST(a_counter_stays_weak_and_is_no_literal),
		TEST(mistakes_have_a_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
