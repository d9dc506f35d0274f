// SPDX-License-Identifier: Apache-2.0
/* JAX's type promotion, and making values of literals, lists, tensors and types. */
#include <stdlib.h>

#include "call.h"

static bool is_wider(struct element a, struct element b)
{
	return vitro_dtype_size(a.dtype) > vitro_dtype_size(b.dtype);
}

/* Bools, then integers, then floats. */
static int category(struct element element)
{
	return dtype_is_float(element.dtype) ? 2 : element.dtype != VITRO_BOOL;
}

static struct element join_signs(struct element with_sign, struct element without)
{
	if (is_wider(with_sign, without))
		return with_sign;
	if (without.dtype == VITRO_U64)
		return (struct element){ VITRO_F32, true };
	return (struct element){ without.dtype - VITRO_U8 + VITRO_I16 };
}

struct element element_join(struct element a, struct element b)
{
	enum vitro_kind kind = vitro_dtype_kind(a.dtype);

	if (category(a) != category(b))
		return category(a) > category(b) ? a : b;
	if (a.weak != b.weak)
		return a.weak ? b : a;
	if (a.dtype == b.dtype)
		return a;
	if (a.weak && (a.dtype == VITRO_U64 || b.dtype == VITRO_U64))
		return (struct element){ VITRO_U64, true };
	if (kind != vitro_dtype_kind(b.dtype))
		return kind == VITRO_KIND_SIGNED ? join_signs(a, b) : join_signs(b, a);
	if (is_wider(a, b) || is_wider(b, a))
		return is_wider(a, b) ? a : b;
	return (struct element){ VITRO_F32 }; /* f16 and bf16 */
}

/* A literal's own type is only for when it meets no other. */
static struct element number_element(const struct call *call, struct vitro_arg number)
{
	if (number.kind == VITRO_ARG_BOOL)
		return (struct element){ VITRO_BOOL };
	if (number.kind == VITRO_ARG_FLOAT)
		return (struct element){ call->exact ? VITRO_F64 : VITRO_F32, true };
	if (number.kind == VITRO_ARG_UINT && number.u > INT64_MAX)
		return (struct element){ VITRO_U64, true };
	return (struct element){ call->exact || number.i != (int32_t)number.i ? VITRO_I64 :
										VITRO_I32,
				 true };
}

static struct element nested_element(struct call *call, struct vitro_arg arg, int depth)
{
	struct element joint = { VITRO_BOOL };

	if (is_number(arg))
		return number_element(call, arg);
	if (arg.kind == VITRO_ARG_VALUE)
		return (struct element){ dtype_of(arg.value), arg.value.weak };
	if (arg.kind == VITRO_ARG_TENSOR && arg.tensor)
		return (struct element){ arg.tensor->type.dtype };
	if (arg.kind == VITRO_ARG_TYPE && arg.type) {
		if (!vitro_type_check(call->graph->ctx, arg.type))
			return (struct element){ arg.type->dtype };
		graph_keep_failure(call->graph);
	} else if (!is_list(arg)) {
		refuse_arg(call, arg, "a value");
	}
	if (!rank_fits(call, depth + 1) || arg.list.count < 1)
		return (struct element){ VITRO_F32, true };
	for (int i = 0; i < arg.list.count && !failed(call); i++)
		joint = element_join(joint,
				     nested_element(call, list_item(call, arg, i), depth + 1));
	return joint;
}

/* Fails the graph unless @arg can stand for a value. */
struct element element_of(struct call *call, struct vitro_arg arg)
{
	return nested_element(call, arg, 0);
}

/* Of those of the @count parameters from @first that are given. */
struct element joint_element(struct call *call, int first, int count)
{
	struct element joint = { VITRO_BOOL };

	for (int i = first; i < first + count; i++)
		if (given(call, i))
			joint = element_join(joint, element_of(call, call->args[i]));
	return joint;
}

struct element float_element(const struct call *call, struct element element)
{
	bool wide = call->exact || (!element.weak && vitro_dtype_size(element.dtype) == 8);

	if (!dtype_is_float(element.dtype))
		element.dtype = wide ? VITRO_F64 : VITRO_F32;
	return element;
}

/* An integer never wraps in silence. */
static union vitro_scalar convert_number(struct call *call, struct vitro_arg number,
					 enum vitro_dtype dtype)
{
	enum vitro_dtype from = number.kind == VITRO_ARG_FLOAT ? VITRO_F64 :
				number.kind == VITRO_ARG_UINT  ? VITRO_U64 :
								 VITRO_I64;
	union vitro_scalar exact = { .u = number.u };
	bool negative = from == VITRO_I64 && exact.i < 0;

	if (from != VITRO_F64 && dtype_is_integer(dtype) &&
	    (negative ? exact.i < scalar_lowest(dtype).i : exact.u > scalar_highest(dtype).u))
		refuse(call, "the literal %s%" PRIu64 " does not fit in %s", negative ? "-" : "",
		       negative ? -exact.u : exact.u, vitro_dtype_name(dtype));
	return vitro_scalar_convert(from, dtype, exact);
}

/* Whether @arg has numbers alone, in the shape of @type from @axis on. */
static bool holds_numbers(struct call *call, struct vitro_arg arg, const struct vitro_type *type,
			  int axis)
{
	if (axis == type->rank)
		return is_number(arg);
	if (!is_list(arg) || arg.list.count != type->shape[axis])
		return false;
	for (int i = 0; i < arg.list.count; i++)
		if (!holds_numbers(call, list_item(call, arg, i), type, axis + 1))
			return false;
	return true;
}

static void store_numbers(struct call *call, struct vitro_arg arg, struct vitro_tensor *tensor,
			  int64_t *position)
{
	enum vitro_dtype dtype = tensor->type.dtype;

	if (is_number(arg))
		vitro_scalar_store(dtype, tensor->data, (*position)++,
				   convert_number(call, arg, dtype));
	for (int i = 0; is_list(arg) && i < arg.list.count; i++)
		store_numbers(call, list_item(call, arg, i), tensor, position);
}

/* The shape that the first items of a nested list promise. */
static struct vitro_type promised_type(struct call *call, struct vitro_arg arg,
				       enum vitro_dtype dtype)
{
	struct vitro_type type = { dtype };

	while (is_list(arg) && rank_fits(call, type.rank + 1)) {
		type.shape[type.rank++] = arg.list.count;
		arg = arg.list.count > 0 ? list_item(call, arg, 0) : VITRO_NONE;
	}
	return type;
}

static vitro_value read_nested(struct call *call, struct vitro_arg arg, enum vitro_dtype dtype,
			       int depth);

static vitro_value stack_items(struct call *call, struct vitro_arg list, enum vitro_dtype dtype,
			       int depth)
{
	vitro_value *parts = calloc(list.list.count, sizeof(*parts));
	vitro_value result;

	if (!parts)
		return graph_fail_memory(call->graph);
	for (int i = 0; i < list.list.count; i++)
		parts[i] = read_nested(call, list_item(call, list, i), dtype, depth + 1);
	result = stack_values(call, parts, list.list.count, 0);
	free(parts);
	return result;
}

static vitro_value read_list(struct call *call, struct vitro_arg list, enum vitro_dtype dtype,
			     int depth)
{
	struct vitro_type type = promised_type(call, list, dtype);
	struct vitro_tensor *tensor;
	int64_t position = 0;
	vitro_value result;

	if (!rank_fits(call, depth + 1))
		return failure(call);
	if (!holds_numbers(call, list, &type, 0))
		return stack_items(call, list, dtype, depth);
	tensor = vitro_tensor_new(call->graph->ctx, &type);
	if (tensor)
		store_numbers(call, list, tensor, &position);
	result = vitro_constant(call->graph, tensor);
	vitro_tensor_unref(tensor);
	return result;
}

static vitro_value read_nested(struct call *call, struct vitro_arg arg, enum vitro_dtype dtype,
			       int depth)
{
	struct vitro_graph *graph = call->graph;
	vitro_value value;

	if (failed(call))
		return failure(call);
	if (is_number(arg))
		return vitro_scalar(graph, dtype, convert_number(call, arg, dtype));
	if (is_list(arg))
		return read_list(call, arg, dtype, depth);
	if (arg.kind == VITRO_ARG_TENSOR && arg.tensor)
		value = vitro_constant(graph, arg.tensor);
	else if (arg.kind == VITRO_ARG_TYPE && arg.type)
		value = vitro_input(graph, arg.type);
	else if (arg.kind != VITRO_ARG_VALUE)
		value = refuse_arg(call, arg, "a value");
	else
		value = graph_owns(graph, arg.value) ? arg.value : failure(call);
	value.weak = 0;
	return vitro_convert(value, dtype);
}

/* A literal is rounded once, from what was written to @dtype. The result is not weak. */
vitro_value read_value(struct call *call, struct vitro_arg arg, enum vitro_dtype dtype)
{
	return read_nested(call, arg, dtype, 0);
}

vitro_value natural_value(struct call *call, struct vitro_arg arg)
{
	return read_value(call, arg, element_of(call, arg).dtype);
}

/* A constant of the default width, which remembers @number. */
vitro_value make_literal(struct call *call, struct vitro_arg number)
{
	struct vitro_graph *graph = call->graph;
	vitro_value value = natural_value(call, number);

	if (number.kind == VITRO_ARG_BOOL || failed(call))
		return value;
	if (!vitro_push(graph->literals, graph->n_literals, graph->literals_capacity))
		return graph_fail_memory(graph);
	graph->literals[graph->n_literals - 1] = unwrap_literal(graph, number);
	value.weak = graph->n_literals;
	return value;
}

/* Brings the given ones of @count parameters to one type, which the result takes its weakness from. */
void promote_args(struct call *call, int first, int count, vitro_value *values)
{
	struct element joint = joint_element(call, first, count);

	if (call->operation->flags & TO_FLOAT)
		joint = float_element(call, joint);
	call->weak = joint.weak;
	for (int i = 0; i < count; i++)
		values[i] = given(call, first + i) ?
				    read_value(call, call->args[first + i], joint.dtype) :
				    (vitro_value){ 0 };
}

vitro_value data_arg(struct call *call, int parameter)
{
	vitro_value value;

	promote_args(call, parameter, 1, &value);
	return value;
}
