// SPDX-License-Identifier: Apache-2.0
/* Loops, branches and stacks. */
#include "fixture.h"

static vitro_value plus(vitro_value x, double amount)
{
	return vitro_binary(VITRO_OP_ADD, x, vitro_literal(x, amount));
}

static vitro_value below(vitro_value x, double limit)
{
	return vitro_binary(VITRO_OP_LT, x, vitro_literal(x, limit));
}

static void assert_call(vitro_body_fn body, const char *argument, const char *expected)
{
	struct vitro_tensor *in = tensor(argument), *out;

	assert_ok(vitro_call(function_of(body, 1, 1), &in, &out));
	assert_tensor(keep(out), expected);
}

/* Each carry's next value is read before any is written. */
static void fibonacci(struct vitro_graph *g, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value zero = vitro_literal(in[0], 0), one = vitro_literal(in[0], 1), x[3], next;

	vitro_while_begin(g, (vitro_value[]){ zero, one, zero }, 3, x);
	next = plus(x[0], 1);
	vitro_while_test(vitro_binary(VITRO_OP_LE, next, in[0]));
	vitro_while_end(g, (vitro_value[]){ next, vitro_binary(VITRO_OP_ADD, x[1], x[2]), x[1] },
			x);
	out[0] = x[2];
}

static void collatz(struct vitro_graph *g, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value one = vitro_literal(in[0], 1), x[2], odd, even;

	vitro_while_begin(g, (vitro_value[]){ in[0], vitro_literal(one, 0) }, 2, x);
	vitro_while_test(vitro_binary(VITRO_OP_NE, x[0], one));
	vitro_if_begin(vitro_convert(vitro_binary(VITRO_OP_AND, x[0], one), VITRO_BOOL));
	odd = plus(vitro_binary(VITRO_OP_MUL, x[0], vitro_literal(one, 3)), 1);
	vitro_if_else(g);
	even = vitro_binary(VITRO_OP_SHR, x[0], one);
	vitro_if_end(g, &odd, &even, 1, &x[0]);
	x[1] = plus(x[1], 1);
	vitro_while_end(g, x, x);
	out[0] = x[1];
}

static void triangle(struct vitro_graph *g, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value zero = vitro_literal(in[0], 0), outer[2], inner[2];

	vitro_while_begin(g, (vitro_value[]){ zero, zero }, 2, outer);
	vitro_while_test(vitro_binary(VITRO_OP_LT, outer[0], in[0]));
	vitro_while_begin(g, (vitro_value[]){ zero, outer[1] }, 2, inner);
	vitro_while_test(vitro_binary(VITRO_OP_LT, inner[0], outer[0]));
	vitro_while_end(g, (vitro_value[]){ plus(inner[0], 1), plus(inner[1], 1) }, inner);
	vitro_while_end(g, (vitro_value[]){ plus(outer[0], 1), inner[1] }, outer);
	out[0] = outer[1];
}

static void safe_inverse(struct vitro_graph *g, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value ratio;

	vitro_if_begin(vitro_convert(in[0], VITRO_BOOL));
	ratio = vitro_binary(VITRO_OP_DIV, vitro_literal(in[0], 12), in[0]);
	vitro_if_end(g, &ratio, in, 1, out);
}

static void loops_and_branches_run(void **state)
{
	assert_call(fibonacci, "i32{} 0", "i32{} 0");
	assert_call(fibonacci, "i32{} 10", "i32{} 55");
	assert_call(collatz, "i64{} 27", "i64{} 111");
	assert_call(triangle, "f32{} 5", "f32{} 10");
	assert_call(safe_inverse, "i32{} 4", "i32{} 3");
	assert_call(safe_inverse, "i32{} 0", "i32{} 0");
}

static vitro_value push(int stack, const vitro_value *operands, int count)
{
	return vitro_graph_add(operands->graph, VITRO_OP_PUSH, operands, count, NULL,
			       &(union vitro_attrs){ .stack = stack });
}

static vitro_value pop(struct vitro_graph *g, int stack, const char *type, const vitro_value *mask)
{
	struct vitro_type popped = type_of(type);

	return vitro_graph_add(g, VITRO_OP_POP, mask, mask != NULL, &popped,
			       &(union vitro_attrs){ .stack = stack });
}

static void count_and_pop(struct vitro_graph *g, const vitro_value *in, vitro_value *out,
			  void *data)
{
	int stack = vitro_graph_new_stack(g);
	vitro_value x, popped[2];

	vitro_while_begin(g, in, 1, &x);
	vitro_while_test(below(x, 1000));
	x = vitro_raw_reshape(plus(x, 1), 1, SIZES(1));
	push(stack, &x, 1);
	x = vitro_raw_reshape(x, 0, NULL);
	vitro_while_end(g, &x, &x);
	popped[0] = pop(g, stack, "i32{1}", NULL);
	popped[1] = pop(g, stack, "i32{1}", NULL);
	out[0] = vitro_concat(popped, 2, 0);
}

static void masked_rows(struct vitro_graph *g, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value both = vitro_constant(g, tensor("bool{2} 1 1")), popped[2];
	vitro_value first = vitro_constant(g, tensor("bool{2} 1 0"));
	int stack = vitro_graph_new_stack(g);

	push(stack, (vitro_value[]){ in[0], both }, 2);
	push(stack, (vitro_value[]){ plus(in[0], 10), first }, 2);
	pop(g, stack, "i16{2,3}", &first);
	popped[0] = pop(g, stack, "i16{2,3}", &first);
	popped[1] = pop(g, stack, "i16{2,3}", &both);
	out[0] = vitro_concat(popped, 2, 1);
}

static void stacks_reverse(void **state)
{
	assert_call(count_and_pop, "i32{} 0", "i32{2} 1000 999");
	assert_call(count_and_pop, "i32{} 999", "i32{2} 1000 0");
	assert_call(count_and_pop, "i32{} 1000", "i32{2} 0 0");
	assert_call(masked_rows, "i16{2,3} 1 2 3 4 5 6", "i16{2,6} 1 2 3 0 0 0 0 0 0 4 5 6");
}

static void stacks_are_checked(void **state)
{
	vitro_value x = input("f32{2}");

	assert_refused(push(0, &x, 1), "there is no stack 0");
	x = input("f32{2}");
	push(vitro_graph_new_stack(graph), &x, 1);
	assert_refused(pop(graph, 0, "f32{3}", NULL), "cannot pop f32{3}: its stack holds f32{2}");
	x = input("bool{3}");
	assert_refused(pop(graph, vitro_graph_new_stack(graph), "f32{2}", &x), "is not bool{3}");
	x = input("bool{2}");
	push(vitro_graph_new_stack(graph), &x, 1);
	assert_refused(pop(graph, 0, "bool{2}", &x), "with a mask of rank 1");
	x = input("f32{}");
	assert_refused(plus(push(vitro_graph_new_stack(graph), &x, 1), 1), "a push has no result");
}

/* Leaves the graph in the body of a loop, and returns its carry. */
static vitro_value open_loop(void)
{
	vitro_value x = constant("i32{} 0");

	vitro_while_begin(graph, &x, 1, &x);
	vitro_while_test(below(x, 3));
	return x;
}

static void scopes_are_checked(void **state)
{
	vitro_value x = open_loop(), y, flag;

	vitro_origin_begin(graph, "", "add", "loop.c", 7);
	y = plus(x, 1);
	vitro_origin_end(graph);
	vitro_while_end(graph, &y, &x);
	assert_refused(plus(y, 1), "the i32{} from loop.c:7 is used outside the loop that made it");
	vitro_if_begin(input("bool{}"));
	x = constant("f32{} 1");
	vitro_if_else(graph);
	assert_refused(plus(x, 1), "a f32{} is used outside the branch");
	vitro_if_begin(input("bool{}"));
	vitro_if_else(graph);
	x = constant("f32{} 1");
	vitro_if_end(graph, &x, &x, 1, &y);
	assert_refused(y, "first arm was made in its second");
	x = open_loop();
	vitro_output(x);
	assert_refused(plus(x, 1), "while a loop or a branch is open");
	flag = input("bool{}");
	for (int i = 0; i <= VITRO_MAX_DEPTH; i++)
		vitro_if_begin(flag);
	assert_refused(constant("f32{} 1"), "nest more than 64 deep");
}

static void structure_is_checked(void **state)
{
	vitro_value x = vitro_convert(open_loop(), VITRO_F32), y;

	vitro_while_end(graph, &x, &y);
	assert_refused(y, "value 0 of the loop starts as i32{}, and its body makes it f32{}");
	x = input("f32{}");
	vitro_while_begin(graph, &x, 1, &x);
	vitro_while_end(graph, &x, &y);
	assert_refused(y, "a loop ends without a test");
	x = open_loop();
	vitro_while_test(below(x, 1));
	assert_refused(plus(x, 1), "a test comes once");
	x = open_loop();
	vitro_if_end(graph, &x, &x, 1, &y);
	assert_refused(y, "there is no branch to end");
	vitro_if_begin(input("bool{1}"));
	assert_refused(input("f32{}"), "must be a bool{}, not bool{1}");
	x = input("bool{}");
	y = input("f32{}");
	vitro_if_begin(x);
	vitro_if_end(graph, &x, &y, 1, &y);
	assert_refused(y, "is bool{} in one arm and f32{} in the other");
	assert_refused(vitro_graph_add(graph, VITRO_OP_END, NULL, 0, NULL, NULL),
		       "only the builders");
}

static void state_is_not_folded(void **state)
{
	vitro_value x = open_loop();

	vitro_while_end(graph, &x, &x);
	assert_failure(!vitro_value_evaluate(plus(x, 1)), VITRO_EUNSUPPORTED, "depends on a loop");
	x = vitro_graph_add(graph, VITRO_OP_ALIAS, (vitro_value[]){ constant("i8{} 3") }, 1, NULL,
			    NULL);
	assert_int_equal(vitro_graph_nodes(graph, NULL)[x.node].op, VITRO_OP_ALIAS);
	assert_value(x, "i8{} 3");
}

static void only_what_is_needed_is_marked(void **state)
{
	vitro_value x[2] = { input("i32{}"), input("i32{}") }, next[2];
	bool needed[32] = { 0 };
	int count;

	vitro_while_begin(graph, x, 2, x);
	vitro_while_test(below(x[0], 3));
	next[0] = plus(x[0], 1);
	next[1] = plus(x[1], 1);
	vitro_while_end(graph, next, x);
	needed[x[0].node] = true;
	assert_ok(vitro_graph_mark_needed(graph, needed));
	vitro_graph_nodes(graph, &count);
	notes[0] = '\0';
	for (int i = 0; i < count; i++)
		if (needed[i])
			note("%s ", vitro_op_info(vitro_graph_nodes(graph, NULL)[i].op)->name);
	assert_string_equal(notes, "input while carry constant lt test constant add end result ");
}

static void named_loop(struct vitro_graph *g, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_origin_begin(g, "steps", "while", "f.c", 3);
	fibonacci(g, in, out, data);
	vitro_origin_end(g);
}

static void unused_loop(struct vitro_graph *g, const vitro_value *in, vitro_value *out, void *data)
{
	fibonacci(g, in, out, data);
	out[0] = plus(in[0], 1);
}

static void a_backend_without_control_is_spared(void **state)
{
	struct vitro_type type = type_of("i32{}");

	assert_ok(vitro_set(ctx, "vitro.backend", "remote"));
	assert_failure(vitro_compile(function_of(named_loop, 1, 1), &type), VITRO_EUNSUPPORTED,
		       "f.c:3: node 'steps' (while): backend 'remote' cannot run loops");
	assert_ok(vitro_compile(function_of(unused_loop, 1, 1), &type));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(loops_and_branches_run),
		TEST(stacks_reverse),
		TEST(stacks_are_checked),
		TEST(scopes_are_checked),
		TEST(structure_is_checked),
		TEST(state_is_not_folded),
		TEST(only_what_is_needed_is_marked),
		TEST(a_backend_without_control_is_spared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
