// SPDX-License-Identifier: Apache-2.0
/* Examples with loops, branches and stacks. */
#include "cases.h"

#define STEP(name) static void name(vitro_value *state, void *data)

/* The callbacks' data is the example's inputs. */
#define IN(position) (((const vitro_value *)data)[position])

static vitro_value is_small(const vitro_value *state, void *data)
{
	return vitro_lt(vitro_sum(state[0]), 9);
}

STEP(grow)
{
	vitro_value factor = vitro_add(vitro_sin(state[0]), IN(1));

	state[0] = vitro_add(state[0], vitro_mul(factor, factor));
	state[0] = vitro_add(state[0], 0.5);
}

BODY(loop)
{
	out[0] = in[0];
	vitro_while(is_small, grow, out, 1, (void *)in);
}

/* One carry never changes, two trade places, and one is set from outside. */
static void shuffle(vitro_value i, vitro_value *state, void *data)
{
	vitro_value first = state[0];

	state[0] = state[1];
	state[1] = vitro_tanh(vitro_mul(first, vitro_add(state[2], state[3])));
	state[3] = IN(1);
}

BODY(loop_of_carries)
{
	vitro_value state[] = { in[0], in[1], in[0], in[0] };

	vitro_fori(0, in[2], shuffle, state, 4, (void *)in);
	out[0] = vitro_add(state[0], state[2]);
}

static void recur(vitro_value i, vitro_value *state, void *data)
{
	vitro_value mixed = vitro_matmul(IN(1), state[0]);

	state[0] = vitro_sin(vitro_add(mixed, vitro_index(IN(0), i)));
	state[1] = vitro_index_set(state[1], state[0], i);
}

BODY(recurrence)
{
	vitro_value state[] = { vitro_index(in[0], 0), in[0] };

	vitro_fori(0, in[2], recur, state, 2, (void *)in);
	out[0] = state[1];
}

/* Either gives NaN on the other's side. */
STEP(root)
{
	state[0] = vitro_mul(vitro_sqrt(state[0]), IN(1));
}

STEP(opposite_log)
{
	state[0] = vitro_log(vitro_neg(state[0]));
}

BODY(branch)
{
	out[0] = in[0];
	vitro_if(vitro_gt(in[0], 0), root, opposite_log, out, 1, (void *)in);
}

STEP(root_of_product)
{
	vitro_value roots = vitro_sqrt(vitro_mul(state[0], vitro_exp(IN(2))));

	state[0] = vitro_sum(vitro_sqrt(vitro_matmul(IN(1), roots)));
}

BODY(branch_of_products)
{
	out[0] = in[0];
	vitro_if(vitro_gt(in[0], 0), root_of_product, NULL, out, 1, (void *)in);
}

STEP(grow_fully)
{
	vitro_while(is_small, grow, state, 1, data);
}

STEP(halve)
{
	state[0] = vitro_mul(state[0], IN(1));
	state[0] = vitro_div(state[0], 2);
}

static void grow_or_halve(vitro_value i, vitro_value *state, void *data)
{
	vitro_if(vitro_lt(vitro_sum(state[0]), 6), grow_fully, halve, state, 1, data);
	state[1] = vitro_add(state[1], vitro_cos(state[0]));
}

BODY(nested)
{
	vitro_value state[] = { in[0], in[0] };

	vitro_fori(0, in[2], grow_or_halve, state, 2, (void *)in);
	out[0] = state[1];
}

static void grow_once(vitro_value i, vitro_value *state, void *data)
{
	grow(state, data);
}

STEP(nudge)
{
	state[0] = vitro_add(state[0], vitro_div(vitro_sin(vitro_sum(state[0])), 4));
}

STEP(grow_twice)
{
	vitro_if(vitro_lt(IN(1), 2), nudge, NULL, state, 1, data);
	vitro_fori(0, 2, grow_once, state, 1, data);
}

/* Under vmap, all can agree on the branch and the inner loop, yet not all may use their tapes. */
BODY(fixed_in_varying)
{
	out[0] = vitro_mul(in[0], 4);
	vitro_while(is_small, grow_twice, out, 1, (void *)in);
}

BODY(body_uses_condition)
{
	vitro_value total;

	vitro_while_begin(into, in, 1, out);
	total = vitro_sum(vitro_mul(out[0], out[0]));
	vitro_while_test(vitro_lt(total, 8));
	out[0] = vitro_add(out[0], vitro_sqrt(total));
	vitro_while_end(into, out, out);
}

/* The first push is never popped, and the second moves no gradient. */
BODY(stacks)
{
	union vitro_attrs attrs = { .stack = vitro_graph_new_stack(into) };
	vitro_value all = vitro_eq(in[1], in[1]), some = vitro_eq(in[1], 1);
	vitro_value pushes[][2] = { { in[0], all },
				    { vitro_ones_like(in[0]), all },
				    { vitro_sin(in[0]), some },
				    { vitro_exp(in[0]), all } };
	struct vitro_type type = vitro_value_type(in[0]);

	for (int i = 0; i < VITRO_ARRAY_SIZE(pushes); i++)
		vitro_graph_add(into, VITRO_OP_PUSH, pushes[i], 2, NULL, &attrs);
	out[0] = vitro_graph_add(into, VITRO_OP_POP, &all, 1, &type, &attrs);
	out[0] = vitro_mul(out[0], vitro_graph_add(into, VITRO_OP_POP, &all, 1, &type, &attrs));
}

BODY(sine_rule)
{
	out[0] = vitro_mul(in[2], vitro_cos(in[0]));
}

static void custom_sine(vitro_value i, vitro_value *state, void *data)
{
	vitro_value x = state[0];

	state[0] = vitro_stop_gradient(vitro_sin(x));
	vitro_custom_gradient(&x, 1, state, 1, sine_rule, NULL);
	state[0] = vitro_mul(state[0], state[0]);
}

BODY(custom_in_loop)
{
	out[0] = in[0];
	vitro_fori(0, in[1], custom_sine, out, 1, NULL);
}

/* The gradient of a loop is taken inside another. */
static void descend(vitro_value i, vitro_value *state, void *data)
{
	const struct vitro_closure inner = { loop, NULL, 2, 1 }, gradient = gradient_of(&inner);
	vitro_value slopes[2];

	gradient.body(i.graph, (vitro_value[]){ state[0], IN(1) }, slopes, gradient.data);
	state[0] = vitro_sub(state[0], vitro_div(vitro_tanh(slopes[0]), 4));
}

BODY(descent)
{
	out[0] = in[0];
	vitro_fori(0, 2, descend, out, 1, (void *)in);
}

const struct example control_examples[] = {
	{ "loop", loop, "f64{2};f64{}" },
	{ "loop_of_carries", loop_of_carries, "f64{2};f64{2};i32{}<6" },
	{ "loop_of_no_steps", loop_of_carries, "f64{2};f64{2};i32{} 0" },
	{ "recurrence", recurrence, "f64{3,2};f64{2,2};i64{}<4" },
	{ "full_recurrence", recurrence, "f64{3,2};f64{2,2};i64{} 3" },
	{ "branch", branch, "f64{};f64{}" },
	{ "first_arm", branch, "f64{}+;f64{}" },
	{ "second_arm", branch, "f64{} -0.5;f64{}" },
	{ "branch_of_products", branch_of_products, "f64{};f64{2,3}+;f64{3}" },
	{ "nested", nested, "f64{2};f64{};i32{}<5" },
	{ "long_nested", nested, "f64{2};f64{};i32{} 4" },
	{ "fixed_in_varying", fixed_in_varying, "f64{2};f64{}" },
	{ "body_uses_condition", body_uses_condition, "f64{2}+" },
	{ "stacks", stacks, "f64{3,2};i32{3}<2" },
	{ "custom_in_loop", custom_in_loop, "f64{2}+;i32{}<4" },
	{ "descent", descent, "f64{2};f64{}" },
	{ 0 },
};
