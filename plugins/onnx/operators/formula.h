/* SPDX-License-Identifier: Apache-2.0 */
/* Short names for the primitives, so that an operator reads like its formula. */
#ifndef ONNX_FORMULA_H
#define ONNX_FORMULA_H

#include "../operator.h"

#define unary(op, x) vitro_unary(VITRO_OP_##op, x)
#define binary(op, a, b) vitro_binary(VITRO_OP_##op, a, b)

static inline vitro_value apply_number(enum vitro_op op, vitro_value x, double number)
{
	return vitro_binary(op, x, vitro_literal(x, number));
}

/* with_number(ADD, x, 1) is x + 1. */
#define with_number(op, x, number) apply_number(VITRO_OP_##op, x, number)

/* NumPy's operation of that name, on an operand that needs no promotion. */
#define numpy(name, ...) VITRO_APPLY(#name, __VA_ARGS__)

static inline vitro_value exceeds(vitro_value x, double number)
{
	return binary(LT, vitro_literal(x, number), x);
}

static inline vitro_value square(vitro_value x)
{
	return binary(MUL, x, x);
}

static inline vitro_value times(vitro_value x, double factor)
{
	return factor == 1 ? x : with_number(MUL, x, factor);
}

static inline vitro_value reciprocal(vitro_value x)
{
	return binary(DIV, vitro_literal(x, 1), x);
}

static inline vitro_value zero_unless(vitro_value condition, vitro_value x)
{
	return vitro_select(condition, x, vitro_literal(x, 0));
}

static inline enum vitro_dtype dtype_of(vitro_value x)
{
	return vitro_value_type(x).dtype;
}

static inline bool is_float(vitro_value x)
{
	return vitro_dtype_kind(dtype_of(x)) == VITRO_KIND_FLOAT;
}

/* For an operator that takes integers, but whose formula needs fractions. */
static inline vitro_value as_float(vitro_value x)
{
	return is_float(x) ? x : vitro_convert(x, VITRO_F64);
}

static inline vitro_value index_scalar(struct vitro_graph *graph, int64_t value)
{
	return vitro_scalar(graph, VITRO_I64, (union vitro_scalar){ .i = value });
}

/* 0, 1, 2... along @axis of @rank axes, of which the others have size 1. */
static inline vitro_value positions(struct vitro_graph *graph, int rank, int axis, int64_t count)
{
	struct vitro_type type = { .dtype = VITRO_I64, .rank = rank };

	for (int i = 0; i < rank; i++)
		type.shape[i] = i == axis ? count : 1;
	return vitro_iota(graph, &type, axis);
}

/* Column minus row, for each element of a matrix. */
static inline vitro_value diagonals(struct vitro_graph *graph, int64_t rows, int64_t columns)
{
	vitro_value row = positions(graph, 2, 0, rows);

	return binary(SUB, positions(graph, 2, 1, columns), row);
}

/* A vector as {C,1,1...}, to broadcast along axis 1 of @type. */
static inline vitro_value per_channel(vitro_value vector, const struct vitro_type *type)
{
	int64_t shape[VITRO_MAX_RANK] = { type->shape[1] };

	for (int i = 1; i < type->rank - 1; i++)
		shape[i] = 1;
	return vitro_raw_reshape(vector, (int)vitro_max(type->rank - 1, 0), shape);
}

static inline vitro_value broadcast_to(vitro_value x, const struct vitro_type *type)
{
	return vitro_broadcast(x, type->rank, type->shape);
}

static inline vitro_value reshape_to(vitro_value x, const struct vitro_type *type)
{
	return vitro_raw_reshape(x, type->rank, type->shape);
}

#endif
