// SPDX-License-Identifier: Apache-2.0
/* Reading the arguments that are known when tracing: numbers, axes, shapes and element types. */
#include "call.h"

/* A literal that was kept in a value is the number that it was written as. */
struct vitro_arg unwrap_literal(struct vitro_graph *graph, struct vitro_arg arg)
{
	if (arg.kind == VITRO_ARG_VALUE && arg.value.graph == graph && arg.value.weak > 0 &&
	    arg.value.weak <= graph->n_literals)
		return vitro_arg_named(arg.name, graph->literals[arg.value.weak - 1]);
	if (arg.kind == VITRO_ARG_UINT && arg.u <= INT64_MAX)
		arg.kind = VITRO_ARG_INT;
	return arg;
}

struct vitro_arg list_item(struct call *call, struct vitro_arg list, int index)
{
	struct vitro_arg item = vitro_arg_int(0);

	if (!list.list.items)
		refuse(call, "a list of %d items is NULL", list.list.count);
	else if (list.kind == VITRO_ARG_INTS)
		item = vitro_arg_int(((const int64_t *)list.list.items)[index]);
	else if (list.kind == VITRO_ARG_VALUES)
		item = vitro_arg_value(((const vitro_value *)list.list.items)[index]);
	else
		item = ((const struct vitro_arg *)list.list.items)[index];
	return unwrap_literal(call->graph, vitro_arg_named(list.name, item));
}

static const char *describe(struct vitro_arg arg)
{
	static const char *const kinds[] = {
		[VITRO_ARG_NONE] = "nothing",	       [VITRO_ARG_BOOL] = "a bool",
		[VITRO_ARG_INT] = "an integer",	       [VITRO_ARG_UINT] = "an integer past 2^63",
		[VITRO_ARG_FLOAT] = "a float",	       [VITRO_ARG_TEXT] = "text",
		[VITRO_ARG_DTYPE] = "an element type", [VITRO_ARG_TYPE] = "a type",
		[VITRO_ARG_TENSOR] = "a tensor",       [VITRO_ARG_GRAPH] = "a graph",
		[VITRO_ARG_RANGE] = "a range",	       [VITRO_ARG_ELLIPSIS] = "an ellipsis",
	};

	if (is_list(arg))
		return "a list";
	if ((arg.kind == VITRO_ARG_TENSOR && !arg.tensor) ||
	    (arg.kind == VITRO_ARG_TYPE && !arg.type))
		return "NULL";
	if ((unsigned int)arg.kind >= VITRO_ARRAY_SIZE(kinds))
		return "an unknown kind of argument";
	return kinds[arg.kind];
}

vitro_value refuse_arg(struct call *call, struct vitro_arg arg, const char *wanted)
{
	return refuse(call, "'%s' must be %s, not %s", arg.name ?: "value", wanted,
		      arg.kind == VITRO_ARG_VALUE ? TYPE_NAME(arg.value) : describe(arg));
}

/* Whether @arg is a number or a constant scalar, of one of @kinds. If so, @number is it as @dtype. */
static bool known_number(struct call *call, struct vitro_arg arg, unsigned int kinds,
			 enum vitro_dtype dtype, union vitro_scalar *number)
{
	enum vitro_dtype from = arg.kind == VITRO_ARG_FLOAT ? VITRO_F64 : VITRO_I64;

	if (arg.kind == VITRO_ARG_VALUE && graph_owns(call->graph, arg.value)) {
		const struct vitro_node *node = &call->graph->nodes[arg.value.node];

		if (node->op != VITRO_OP_CONSTANT || node->type.rank)
			return false;
		from = node->type.dtype;
		*number = vitro_scalar_load(from, node->attrs.constant->data, 0);
	} else if (is_number(arg) && arg.kind != VITRO_ARG_UINT) {
		number->u = arg.u;
	} else {
		return false;
	}
	if (from == VITRO_U64 && number->u > INT64_MAX)
		return false;
	*number = vitro_scalar_convert(from, dtype, *number);
	return vitro_dtype_kind(from) & kinds;
}

bool known_int(struct call *call, struct vitro_arg arg, int64_t *number)
{
	union vitro_scalar scalar = { 0 };
	bool known = known_number(call, arg, ~VITRO_KIND_FLOAT, VITRO_I64, &scalar);

	*number = known ? scalar.i : 0;
	return known;
}

int64_t read_int(struct call *call, struct vitro_arg arg)
{
	int64_t number;

	if (!known_int(call, arg, &number))
		refuse_arg(call, arg, "an integer that is known when tracing");
	return number;
}

int64_t int_arg(struct call *call, int parameter, int64_t fallback)
{
	return given(call, parameter) ? read_int(call, call->args[parameter]) : fallback;
}

double float_arg(struct call *call, int parameter, double fallback)
{
	union vitro_scalar number = { fallback };

	if (given(call, parameter) &&
	    !known_number(call, call->args[parameter], ~0U, VITRO_F64, &number))
		refuse_arg(call, call->args[parameter], "a number that is known when tracing");
	return number.f;
}

bool rank_fits(struct call *call, int rank)
{
	if (rank > VITRO_MAX_RANK)
		vitro_graph_fail(call->graph, VITRO_EUNSUPPORTED,
				 "this needs %d axes, and the limit is %d", rank, VITRO_MAX_RANK);
	return !failed(call);
}

/* So that f(x, 2, 3) and f(x, [2, 3]) are the same. */
static struct vitro_arg sole_item(struct call *call, struct vitro_arg arg)
{
	struct vitro_arg item;

	if (arg.kind != VITRO_ARG_LIST || arg.list.count != 1)
		return arg;
	item = list_item(call, arg, 0);
	return is_list(item) || item.kind == VITRO_ARG_TYPE ? item : arg;
}

/* One integer is a list of one, a type is its shape, and nothing is an empty list. */
struct int_list ints_arg(struct call *call, int parameter)
{
	struct vitro_arg arg = sole_item(call, call->args[parameter]);
	struct int_list list = { 0 };

	if (arg.kind == VITRO_ARG_TYPE && arg.type && rank_fits(call, arg.type->rank))
		for (; list.count < arg.type->rank; list.count++)
			list.items[list.count] = arg.type->shape[list.count];
	else if (is_list(arg) && rank_fits(call, arg.list.count))
		for (; list.count < arg.list.count; list.count++)
			list.items[list.count] = read_int(call, list_item(call, arg, list.count));
	else if (given(call, parameter))
		list.items[list.count++] = read_int(call, arg);
	return list;
}

enum vitro_dtype dtype_arg(struct call *call, int parameter, enum vitro_dtype fallback)
{
	struct vitro_arg arg = call->args[parameter];
	int64_t dtype = arg.kind == VITRO_ARG_DTYPE ? (int64_t)arg.dtype : arg.i;

	if (!given(call, parameter))
		return fallback;
	if ((arg.kind == VITRO_ARG_DTYPE || arg.kind == VITRO_ARG_INT) && dtype >= 0 &&
	    dtype < VITRO_DTYPE_COUNT)
		return (enum vitro_dtype)dtype;
	refuse_arg(call, arg, "an element type");
	return fallback;
}

/* A checked type. */
struct vitro_type shape_arg(struct call *call, int parameter, enum vitro_dtype dtype)
{
	struct int_list sizes = ints_arg(call, parameter);
	struct vitro_type type = { dtype, sizes.count };

	for (int axis = 0; axis < sizes.count; axis++)
		type.shape[axis] = sizes.items[axis];
	if (!failed(call) && vitro_type_check(call->graph->ctx, &type))
		graph_keep_failure(call->graph);
	return failed(call) ? (struct vitro_type){ dtype } : type;
}

/* Counts from 0. */
int read_axis(struct call *call, int64_t axis, const struct vitro_type *type)
{
	if (axis >= -type->rank && axis < type->rank)
		return (int)(axis < 0 ? axis + type->rank : axis);
	refuse(call, "%s has no axis %" PRId64, vitro_type_name(type).text, axis);
	return 0;
}

int axis_arg(struct call *call, int parameter, vitro_value x, int fallback)
{
	struct vitro_type type = vitro_value_type(x);

	return read_axis(call, int_arg(call, parameter, fallback), &type);
}

/* A bit for each. */
uint32_t axes_arg(struct call *call, int parameter, const struct vitro_type *type,
		  uint32_t fallback)
{
	struct int_list list = ints_arg(call, parameter);
	uint32_t axes = 0;

	for (int i = 0; i < list.count; i++) {
		int axis = read_axis(call, list.items[i], type);

		if (axes & 1U << axis)
			refuse(call, "axis %d is given twice", axis);
		axes |= 1U << axis;
	}
	return given(call, parameter) ? axes : fallback;
}

/* One amount for all of @rank axes, or for each an amount or a pair. */
void read_padding(struct call *call, struct vitro_arg arg, int rank, int64_t *low, int64_t *high)
{
	if (is_list(arg) && arg.list.count != rank) {
		refuse(call, "'%s' must have an amount or a pair for each of %d axes, not for %d",
		       arg.name, rank, arg.list.count);
		return;
	}
	for (int axis = 0; axis < rank; axis++) {
		struct vitro_arg item = is_list(arg) ? list_item(call, arg, axis) : arg;
		bool pair = is_list(item) && item.list.count == 2;

		low[axis] = read_int(call, pair ? list_item(call, item, 0) : item);
		high[axis] = pair ? read_int(call, list_item(call, item, 1)) : low[axis];
	}
}
