// SPDX-License-Identifier: Apache-2.0
/* Growing a random graph by loops, branches, stacks and prints. */
#include "growth.h"

#define DEPTH_LIMIT 2
#define CARRY_LIMIT 4

static vitro_value number(struct growth *g, int64_t value)
{
	return vitro_scalar(g->p->graph, VITRO_I32, (union vitro_scalar){ .i = value });
}

/* An input, so that no compiler can know the way. */
static vitro_value unknown_number(struct growth *g, int64_t low, int64_t high)
{
	struct vitro_tensor *tensor = random_tensor(g->p, (struct vitro_type){ VITRO_I32 });

	*(int32_t *)vitro_tensor_data(tensor) = pick(g->p, low, high);
	return as_input(g->p, tensor);
}

static vitro_value some_condition(struct growth *g)
{
	vitro_value x = some_value(g);
	struct vitro_type type = vitro_value_type(x);

	if (one_in(g->p, 2))
		return vitro_binary(VITRO_OP_EQ, unknown_number(g, 0, 1), number(g, 0));
	x = vitro_convert(x, VITRO_BOOL);
	return vitro_raw_reshape(
		type.rank ? vitro_reduce(VITRO_OP_XOR, x, (1U << type.rank) - 1) : x, 0, NULL);
}

static void grow_body(struct growth *g)
{
	g->depth++;
	for (int steps = pick(g->p, 0, 3); steps; steps--)
		grow_with_flow(g);
	g->depth--;
}

/* A value of @x's type: itself, another, or one of the updates that can be done in place. */
static vitro_value successor(struct growth *g, vitro_value x)
{
	struct vitro_type type = vitro_value_type(x);
	enum vitro_op op = type.dtype == VITRO_BOOL ? VITRO_OP_XOR : VITRO_OP_SUB;
	int perm[VITRO_MAX_RANK] = { 1, 0, 2, 3, 4 };
	vitro_value other = vitro_broadcast(partner(g, type), type.rank, type.shape);

	switch (pick(g->p, 0, 7)) {
	case 0:
		return x;
	case 1:
		return other;
	case 2:
	case 3:
		if (!type.rank)
			break;
		grow_scatter(g, x, type);
		return g->values[g->count - 1];
	case 4:
		if (type.rank > 1)
			other = vitro_raw_reshape(vitro_raw_transpose(x, perm), type.rank,
						  type.shape);
		break;
	case 5:
		if (type.rank)
			other = named(
				vitro_reduce(VITRO_OP_MAX, x, 1U << pick(g->p, 0, type.rank - 1)));
		break;
	default:
		break;
	}
	return keep(g, vitro_binary(op, x, other));
}

/* Pops what a loop pushed, and one more, which finds the stack empty. */
static void unwind(struct growth *g, int stack, vitro_value like, vitro_value turns,
		   const vitro_value *mask)
{
	struct vitro_type type = vitro_value_type(like);
	vitro_value state[] = { turns, like }, carried[2], popped;

	vitro_while_begin(g->p->graph, state, 2, carried);
	vitro_while_test(vitro_binary(VITRO_OP_LE, number(g, 0), carried[0]));
	popped = named(vitro_graph_add(g->p->graph, VITRO_OP_POP, mask, !!mask, &type,
				       &(union vitro_attrs){ .stack = stack }));
	state[0] = vitro_binary(VITRO_OP_SUB, carried[0], number(g, 1));
	state[1] = vitro_binary(type.dtype == VITRO_BOOL ? VITRO_OP_XOR : VITRO_OP_SUB, popped,
				carried[1]);
	vitro_while_end(g->p->graph, state, carried);
	keep(g, carried[1]);
}

static void grow_loop(struct growth *g)
{
	vitro_value state[CARRY_LIMIT] = { number(g, 0) }, carried[CARRY_LIMIT], pushed[2];
	vitro_value turns = unknown_number(g, 0, 3);
	int count = pick(g->p, 2, CARRY_LIMIT), outside = g->count;
	int stack = one_in(g->p, 3) ? vitro_graph_new_stack(g->p->graph) : -1;
	struct vitro_type first;
	bool masked;

	for (int i = 1; i < count; i++)
		state[i] = some_value(g);
	first = vitro_value_type(state[1]);
	masked = first.rank && one_in(g->p, 2);
	if (masked)
		pushed[1] = input(g->p, TYPE(VITRO_BOOL, first.shape[0]));
	vitro_while_begin(g->p->graph, state, count, carried);
	for (int i = 0; i < count; i++)
		keep(g, carried[i]);
	if (one_in(g->p, 4))
		(g->differentiated ? grow : grow_body)(g);
	vitro_while_test(vitro_binary(VITRO_OP_LT, carried[0], turns));
	pushed[0] = carried[1];
	if (stack >= 0)
		vitro_graph_add(g->p->graph, VITRO_OP_PUSH, pushed, 1 + masked, NULL,
				&(union vitro_attrs){ .stack = stack });
	grow_body(g);
	state[0] = vitro_binary(VITRO_OP_ADD, carried[0], number(g, 1));
	for (int i = 1; i < count; i++)
		state[i] = successor(g, carried[i]);
	vitro_while_end(g->p->graph, state, carried);
	g->count = outside;
	for (int i = 1; i < count; i++)
		keep(g, carried[i]);
	if (stack >= 0)
		unwind(g, stack, carried[1], turns, masked ? &pushed[1] : NULL);
}

static void grow_branch(struct growth *g)
{
	vitro_value x = some_value(g), arms[2], result;
	int outside = g->count;

	vitro_if_begin(some_condition(g));
	for (int arm = 0; arm < 2; arm++) {
		if (arm)
			vitro_if_else(g->p->graph);
		grow_body(g);
		arms[arm] = successor(g, x);
		g->count = outside;
	}
	vitro_if_end(g->p->graph, &arms[0], &arms[1], 1, &result);
	keep(g, result);
}

/* It draws the same numbers with prints on and off, so that the rest of the graph is the same. */
static void grow_print(struct growth *g)
{
	vitro_value x = some_value(g), condition = some_condition(g);
	bool guarded = one_in(g->p, 2), formatted = one_in(g->p, 2);

	if (!g->p->prints)
		return;
	if (guarded)
		vitro_if_begin(condition);
	if (formatted)
		vitro_print("{} and {}", x, condition);
	else
		vitro_print_value("x", x);
	if (guarded) {
		vitro_if_else(g->p->graph);
		vitro_if_end(g->p->graph, NULL, NULL, 0, NULL);
	}
}

void grow_with_flow(struct growth *g)
{
	if (one_in(g->p, 2))
		grow_print(g);
	if (g->depth >= DEPTH_LIMIT || !one_in(g->p, 2 + g->depth))
		grow(g);
	else if (one_in(g->p, 3))
		grow_branch(g);
	else
		grow_loop(g);
}
