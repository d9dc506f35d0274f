// SPDX-License-Identifier: Apache-2.0
/* Loops and branches, and the variables that pass through them. A part may be traced twice. */
#include <string.h>

#include "builder.h"

struct flow {
	struct builder *builder;
	const struct statement *statement;
	struct item *before; /* each variable that it changes; or where it returns, every one */
	vitro_value *first; /* the state as the loop's body, or the second arm, finds it */
	const struct sequel *sequel;
	int n_results; /* of the first arm, where it returns */
};

static vitro_value to_condition(struct builder *builder, struct item item)
{
	vitro_value condition = to_value(builder, item);
	struct vitro_type type = vitro_value_type(condition);

	if (type.dtype != VITRO_BOOL || type.rank)
		fail(builder, item.place, "a condition is a bool{}, not %s; %s",
		     vitro_type_of(condition).text,
		     type.rank ? "use any() or all(), or where() to choose by element" :
				 "compare it, as in x != 0");
	return condition;
}

static const struct variable *changed(const struct flow *flow, int index)
{
	return &flow->statement->changes[index].variable;
}

static struct item *held(const struct flow *flow, int index)
{
	return &flow->builder->frame->variables[changed(flow, index)->slot];
}

/* Whether a variable is part of the state. Any other has no value afterwards. */
static bool passes(const struct flow *flow, int index)
{
	const struct statement *statement = flow->statement;
	const struct change *change = &statement->changes[index];
	const struct slot *slot = &flow->builder->frame->function->slots[change->variable.slot];

	if (statement->kind == STATEMENT_IF && slot->last_use < statement->later)
		return false;
	return flow->before[index].kind != ITEM_UNSET || change->surely;
}

static int save_state(const struct flow *flow, vitro_value *state)
{
	int count = 0;

	for (int i = 0; i < flow->statement->n_changes && !flow->builder->failed; i++) {
		struct item item = *held(flow, i);

		if (!passes(flow, i))
			continue;
		item.place = changed(flow, i)->place;
		state[count++] = to_value(flow->builder, item);
	}
	spend(flow->builder, flow->statement->place, flow->statement->n_changes);
	return count;
}

static void load_state(const struct flow *flow, const vitro_value *state, bool name)
{
	for (int i = 0; i < flow->statement->n_changes && !flow->builder->failed; i++) {
		struct variable variable = *changed(flow, i);

		variable.place = flow->statement->place;
		if (!passes(flow, i))
			*held(flow, i) = (struct item){ ITEM_UNSET, .place = variable.place };
		else if (name)
			assign(flow->builder, &variable, data_item(vitro_arg_value(*state++)));
		else
			*held(flow, i) = data_item(vitro_arg_value(*state++));
	}
}

/* Whether @value cannot take the type of @other, as a weak one can. */
static bool resists(vitro_value value, vitro_value other)
{
	struct vitro_type from = vitro_value_type(value), to = vitro_value_type(other);
	bool is_float = vitro_dtype_kind(from.dtype) == VITRO_KIND_FLOAT;

	if (value.weak && (!is_float || vitro_dtype_kind(to.dtype) == VITRO_KIND_FLOAT)) {
		from.dtype = to.dtype;
		if (!from.rank)
			return false;
	}
	return !vitro_type_equal(&from, &to);
}

static bool clash(vitro_value a, vitro_value b)
{
	return resists(a, b) && resists(b, a) && !(a.weak && b.weak);
}

/* The builders would refuse it too, but they do not know the variable's name. */
static void compare_states(const struct flow *flow, const vitro_value *second)
{
	const vitro_value *first = flow->first;
	bool loop = flow->statement->kind == STATEMENT_WHILE;

	for (int i = 0; i < flow->statement->n_changes && !flow->builder->failed; i++) {
		if (!passes(flow, i))
			continue;
		if (clash(*first, *second))
			fail(flow->builder, changed(flow, i)->place,
			     "'%s' is %s %s, and %s %s; it must keep one type",
			     changed(flow, i)->symbol->name, vitro_type_of(*first).text,
			     loop ? "before the loop" : "where the condition is true",
			     vitro_type_of(*second).text,
			     loop ? "after its body" : "where it is false");
		first++;
		second++;
	}
}

/* Returns room for the state. */
static vitro_value *begin_flow(struct flow *flow)
{
	struct place place = flow->statement->place;
	int count = flow->statement->n_changes;

	flow->before = scratch(flow->builder, place, count, sizeof(*flow->before));
	flow->first = scratch(flow->builder, place, count, sizeof(*flow->first));
	for (int i = 0; flow->first && i < count; i++)
		flow->before[i] = *held(flow, i);
	return scratch(flow->builder, place, count, sizeof(vitro_value));
}

static vitro_value trace_test(const vitro_value *state, void *data)
{
	const struct flow *flow = data;

	sound(flow->builder, flow->statement->place);
	load_state(flow, state, false);
	return to_condition(flow->builder, evaluate(flow->builder, flow->statement->values));
}

static void trace_body(vitro_value *state, void *data)
{
	const struct flow *flow = data;

	save_state(flow, flow->first);
	execute(flow->builder, flow->statement->body, NULL);
	save_state(flow, state);
	compare_states(flow, state);
}

void execute_while(struct builder *builder, const struct statement *statement)
{
	struct flow flow = { builder, statement };
	vitro_value *state = begin_flow(&flow);

	if (!state)
		return;
	vitro_while_at(builder->graph, origin_place(builder, statement->place), trace_test,
		       trace_body, state, save_state(&flow, state), &flow);
	if (sound(builder, statement->place))
		load_state(&flow, state, true);
}

static int trace_arm(const struct flow *flow, const struct statement *arm, vitro_value *state)
{
	sound(flow->builder, flow->statement->place);
	for (int i = 0; i < flow->statement->n_changes; i++)
		*held(flow, i) = flow->before[i];
	execute(flow->builder, arm, NULL);
	return save_state(flow, state);
}

static void trace_then(vitro_value *state, void *data)
{
	const struct flow *flow = data;
	int count = trace_arm(flow, flow->statement->body, state);

	memcpy(flow->first, state, count * sizeof(*state));
}

static void trace_else(vitro_value *state, void *data)
{
	const struct flow *flow = data;

	trace_arm(flow, flow->statement->otherwise, state);
	compare_states(flow, state);
}

static void branch_to_assign(struct flow *flow, vitro_value condition)
{
	struct place place = flow->statement->place;
	vitro_value *state = begin_flow(flow);
	int count = 0;

	if (!state)
		return;
	for (int i = 0; i < flow->statement->n_changes; i++)
		count += passes(flow, i);
	vitro_if_at(origin_place(flow->builder, place), condition, trace_then, trace_else, state,
		    count, flow);
	if (sound(flow->builder, place))
		load_state(flow, state, true);
}

/* An arm runs on to the function's end, and its state is what that returns. */
static int trace_to_return(const struct flow *flow, const struct statement *arm, vitro_value *state)
{
	struct builder *builder = flow->builder;
	const struct frame *frame = builder->frame;
	struct item results;

	if (!spend(builder, flow->statement->place, frame->function->n_slots))
		return 0;
	memcpy(frame->variables, flow->before, frame->function->n_slots * sizeof(*flow->before));
	results = execute(builder, arm, flow->sequel);
	if (results.kind == ITEM_UNSET)
		return 0;
	if (count_of(results) > MAX_RESULTS)
		fail(builder, results.place, "a branch returns %d values at most", MAX_RESULTS);
	for (int i = 0; i < count_of(results) && !builder->failed; i++)
		state[i] = to_value(builder, result_at(results, i));
	return count_of(results);
}

static void return_then(vitro_value *state, void *data)
{
	struct flow *flow = data;

	flow->n_results = trace_to_return(flow, flow->statement->body, state);
}

static void return_else(vitro_value *state, void *data)
{
	const struct flow *flow = data;
	int count = trace_to_return(flow, flow->statement->otherwise, state);

	if (count != flow->n_results)
		fail(flow->builder, flow->statement->place,
		     "the function returns %d value%s where this is true, and %d where it is false",
		     flow->n_results, flow->n_results == 1 ? "" : "s", count);
}

static struct item branch_to_return(struct flow *flow, vitro_value condition)
{
	struct builder *builder = flow->builder;
	struct place place = flow->statement->place;
	int n_slots = builder->frame->function->n_slots;
	vitro_value state[MAX_RESULTS] = { { 0 } };
	struct item results;

	flow->before = scratch(builder, place, n_slots, sizeof(*flow->before));
	if (!flow->before)
		return nothing;
	memcpy(flow->before, builder->frame->variables, n_slots * sizeof(*flow->before));
	vitro_if_at(origin_place(builder, place), condition, return_then, return_else, state,
		    MAX_RESULTS, flow);
	if (!sound(builder, place))
		return nothing;
	results = results_item(builder, place, state, flow->n_results);
	results.place = place;
	return results;
}

struct item execute_branch(struct builder *builder, const struct statement *statement,
			   struct item test, const struct sequel *sequel)
{
	struct flow flow = { builder, statement, .sequel = sequel };
	vitro_value condition = to_condition(builder, test);

	if (statement->returns)
		return branch_to_return(&flow, condition);
	branch_to_assign(&flow, condition);
	return nothing;
}
