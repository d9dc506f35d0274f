// SPDX-License-Identifier: Apache-2.0
/* Expressions. */
#include <limits.h>

#include "builder.h"

struct item operate(struct builder *builder, const char *operation, const struct call *call)
{
	struct vitro_arg *args = to_args(builder, call->args, call->n_args);
	vitro_value results[VITRO_MAX_RESULTS];

	if (!args)
		return nothing;
	vitro_apply(builder->graph, origin_place(builder, call->place), operation, args,
		    call->n_args, results);
	if (!sound(builder, call->place))
		return nothing;
	return results_item(builder, call->place, results,
			    vitro_operation_named(operation)->n_results);
}

struct item combine(struct builder *builder, struct place place, const char *operation,
		    struct item *operands, int count)
{
	struct vitro_arg folded;

	if (builder->failed)
		return nothing;
	switch (fold_literals(operation, operands[0].arg, operands[count - 1].arg, &folded)) {
	case FOLD_DONE:
		return data_item(folded);
	case FOLD_TOO_LARGE:
		return fail(builder, place,
			    "this integer does not fit in 64 bits; write an operand as a float");
	case FOLD_BY_ZERO:
		return fail(builder, place, "integer division by zero");
	default:
		return operate(builder, operation, &(struct call){ place, operands, count });
	}
}

struct item *evaluate_items(struct builder *builder, const struct expr *expr, int spare)
{
	struct item *items = scratch(builder, expr->place, spare + expr->n_items, sizeof(*items));

	for (const struct expr *item = expr->items; items && item; item = item->next, spare++) {
		items[spare] = evaluate(builder, item);
		items[spare].arg.name = item->keyword;
		if (!is_single(builder, items[spare]))
			return NULL;
	}
	return items;
}

static struct item refuse_name(struct builder *builder, const struct variable *variable)
{
	const char *name = variable->symbol->name, *nearest = nearest_name(builder, name);
	struct place lost_in = builder->frame->variables[variable->slot].place;

	if (lost_in.line)
		return fail(
			builder, variable->place,
			"'%s' may have no value after the loop or branch on line %d; assign it before that",
			name, lost_in.line);
	if (nearest)
		return fail(builder, variable->place, "unknown name '%s'; did you mean '%s'?", name,
			    nearest);
	return fail(builder, variable->place, "unknown name '%s'", name);
}

/* A variable that holds data hides no function from a call, so sum = sum(x) can be repeated. */
static struct item look_up(struct builder *builder, const struct variable *variable, bool to_call)
{
	struct item held = builder->frame->variables[variable->slot], found;
	const struct symbol *symbol = variable->symbol;

	if (held.kind == ITEM_FUNCTION || (held.kind == ITEM_DATA && !to_call))
		return held;
	if (held.place.line && !to_call)
		return refuse_name(builder, variable);
	if (symbol->function)
		return function_item(builder, variable->place, callable_of(symbol->function));
	found = predefined(builder, variable->place, symbol->name);
	if (found.kind != ITEM_UNSET)
		return found;
	return held.kind == ITEM_DATA ? held : refuse_name(builder, variable);
}

static struct item evaluate_type(struct builder *builder, const struct expr *expr)
{
	const struct pattern *pattern = expr->type.pattern;
	struct vitro_type *type;

	if (expr->type.input >= 0)
		return data_item(vitro_arg_value(builder->placeholders[expr->type.input]));
	type = scratch(builder, expr->place, 1, sizeof(*type));
	if (!type)
		return nothing;
	*type = pattern->declared.type;
	for (int axis = 0; axis < type->rank; axis++) {
		const char *symbol = pattern->declared.symbols[axis];
		const struct item *size = &builder->frame->variables[pattern->slots[axis]];

		if (type->shape[axis] != VITRO_ANY_SIZE)
			continue;
		if (!symbol || size->kind != ITEM_DATA || size->arg.kind != VITRO_ARG_INT)
			return fail(builder, expr->place, "the size '%s' is not a known integer",
				    symbol ?: "?");
		type->shape[axis] = size->arg.i;
	}
	return data_item(vitro_arg_type(type));
}

static struct item evaluate_list(struct builder *builder, const struct expr *expr)
{
	struct vitro_arg *args = scratch(builder, expr->place, expr->n_items, sizeof(*args));
	struct item list = data_item(vitro_arg_list(VITRO_ARG_LIST, args, expr->n_items));

	for (const struct expr *part = expr->items; args && part; part = part->next) {
		struct item item = evaluate(builder, part);

		if (!is_data(builder, item))
			break;
		*args++ = item.arg;
		list.weight = vitro_min((int64_t)list.weight + item.weight + 1, INT_MAX);
	}
	return list;
}

static struct item evaluate_range(struct builder *builder, const struct expr *expr)
{
	struct item *parts = evaluate_items(builder, expr, 0);
	int64_t bounds[3];

	if (!parts)
		return nothing;
	for (int i = 0; i < 3; i++) {
		bool given = parts[i].arg.kind != VITRO_ARG_NONE;

		if (is_data(builder, parts[i]) && given && parts[i].arg.kind != VITRO_ARG_INT)
			fail(builder, parts[i].place,
			     "a slice takes known integers, not %s; dynamic_slice(x, starts, sizes) can start anywhere",
			     describe(parts[i]).text);
		bounds[i] = given ? parts[i].arg.i : VITRO_END;
	}
	return data_item(vitro_arg_range(bounds[0], bounds[1], bounds[2]));
}

static int clamp_bound(int64_t bound, int count, int fallback)
{
	if (bound == VITRO_END)
		return fallback;
	return bound < 0 ? vitro_max(bound + count, 0) : vitro_min(bound, count);
}

/* Parts of a list stay literals, so that shape(x)[0] is a size. Unset where it takes a node. */
static struct item index_list(struct item list, struct vitro_arg index)
{
	const struct vitro_arg *items = list.arg.list.items;
	int count = list.arg.list.count;

	if (index.kind == VITRO_ARG_INT && index.i >= -count && index.i < count) {
		list.arg = items[index.i < 0 ? index.i + count : index.i];
		list.weight = list.arg.kind == VITRO_ARG_LIST ? list.weight : 0;
	} else if (index.kind == VITRO_ARG_RANGE && index.range.step == VITRO_END) {
		int start = clamp_bound(index.range.start, count, 0);
		int stop = clamp_bound(index.range.stop, count, count);

		list.arg =
			vitro_arg_list(VITRO_ARG_LIST, items + start, vitro_max(stop - start, 0));
	} else {
		return nothing;
	}
	return list;
}

static struct item evaluate_index(struct builder *builder, const struct expr *expr)
{
	struct item subject = evaluate(builder, expr->subject), part = nothing;
	struct call call = { expr->place, evaluate_items(builder, expr, 1), 1 + expr->n_items };

	if (!call.args)
		return nothing;
	if (subject.arg.kind == VITRO_ARG_LIST && expr->n_items == 1)
		part = index_list(subject, call.args[1].arg);
	call.args[0] = subject;
	return part.kind != ITEM_UNSET ? part : operate(builder, "index", &call);
}

static struct item cast(struct builder *builder, struct item dtype, const struct call *call)
{
	if (call->n_args != 1 || call->args->arg.name)
		return fail(builder, call->place, "a cast takes one value, as in f32(x)");
	return operate(builder, "astype",
		       &(struct call){ call->place, (struct item[]){ *call->args, dtype }, 2 });
}

static struct item evaluate_call(struct builder *builder, const struct expr *expr)
{
	const struct expr *subject = expr->subject;
	struct item callee = subject->kind == EXPR_NAME ?
				     look_up(builder, &subject->variable, true) :
				     evaluate(builder, subject);
	struct call call = { expr->place, evaluate_items(builder, expr, 0), expr->n_items };

	if (!call.args || !is_single(builder, callee))
		return nothing;
	if (callee.kind == ITEM_FUNCTION)
		return callee.function->call(builder, callee.function, &call);
	if (callee.arg.kind == VITRO_ARG_DTYPE)
		return cast(builder, callee, &call);
	return fail(builder, expr->place, "cannot call %s: it is not a function",
		    describe(callee).text);
}

static struct item evaluate_operators(struct builder *builder, const struct expr *expr)
{
	struct item operands[2] = { evaluate(builder, expr->subject) };

	if (expr->kind == EXPR_UNARY)
		return combine(builder, expr->place, expr->unary->operation, operands, 1);
	for (const struct expr *item = expr->items; item && !builder->failed; item = item->next) {
		operands[1] = evaluate(builder, item);
		operands[0] =
			combine(builder, item->joint, item->joined_by->operation, operands, 2);
		operands[0].place = item->joint;
	}
	return operands[0];
}

static struct item evaluate_literal(struct builder *builder, const struct expr *expr)
{
	return data_item(expr->literal);
}

static struct item evaluate_name(struct builder *builder, const struct expr *expr)
{
	return look_up(builder, &expr->variable, false);
}

static struct item (*const evaluators[])(struct builder *builder, const struct expr *expr) = {
	[EXPR_LITERAL] = evaluate_literal, [EXPR_NAME] = evaluate_name,
	[EXPR_TYPE] = evaluate_type,	   [EXPR_LIST] = evaluate_list,
	[EXPR_UNARY] = evaluate_operators, [EXPR_CHAIN] = evaluate_operators,
	[EXPR_CALL] = evaluate_call,	   [EXPR_INDEX] = evaluate_index,
	[EXPR_RANGE] = evaluate_range,
};

struct item evaluate(struct builder *builder, const struct expr *expr)
{
	struct item item;

	if (!step_in(builder, expr->place))
		return nothing;
	item = evaluators[expr->kind](builder, expr);
	step_out(builder);
	if (!sound(builder, expr->place))
		return nothing;
	item.place = expr->place;
	item.arg.name = NULL;
	return item;
}
