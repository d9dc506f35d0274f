// SPDX-License-Identifier: Apache-2.0
/* Functions of one number. */
#include <math.h>

#include "formula.h"

/* Past this, x * x + 1 is x * x in any float type. */
#define LARGE 1e9

static vitro_value build_unary(struct onnx_call *call)
{
	return vitro_unary(call->primitive, call->in[0]);
}

static vitro_value build_reciprocal(struct onnx_call *call)
{
	return reciprocal(call->in[0]);
}

/* An odd function, given its value at |x|. Zeros and NaN stay as they are. */
static vitro_value odd(vitro_value x, vitro_value magnitude)
{
	vitro_value from_zero_up = vitro_select(exceeds(x, 0), magnitude, x);
	vitro_value negative = with_number(LT, x, 0);

	return vitro_select(negative, unary(NEG, magnitude), from_zero_up);
}

static vitro_value build_sign(struct onnx_call *call)
{
	return odd(call->in[0], vitro_literal(call->in[0], 1));
}

static vitro_value build_tan(struct onnx_call *call)
{
	vitro_value sine = unary(SIN, call->in[0]);

	return binary(DIV, sine, unary(COS, call->in[0]));
}

/* exp(x) / 2, which stays finite a little longer than exp(x). */
static vitro_value half_exp(vitro_value x)
{
	vitro_value root = unary(EXP, times(x, 0.5));

	return binary(MUL, times(root, 0.5), root);
}

static vitro_value build_sinh(struct onnx_call *call)
{
	vitro_value x = unary(ABS, call->in[0]);
	vitro_value t = unary(EXPM1, x);
	vitro_value near = times(binary(ADD, t, binary(DIV, t, with_number(ADD, t, 1))), 0.5);
	vitro_value far = half_exp(x);

	return odd(call->in[0], vitro_select(exceeds(x, 20), far, near));
}

static vitro_value build_cosh(struct onnx_call *call)
{
	vitro_value half = half_exp(unary(ABS, call->in[0]));

	return binary(ADD, half, binary(DIV, vitro_literal(half, 0.25), half));
}

/* Both asinh and acosh tend to log(2x), which is used where their own formulas would overflow. */
static vitro_value log_twice_if_large(vitro_value x, vitro_value otherwise)
{
	vitro_value log_twice = with_number(ADD, unary(LOG, x), M_LN2);

	return vitro_select(exceeds(x, LARGE), log_twice, otherwise);
}

static vitro_value build_asinh(struct onnx_call *call)
{
	vitro_value x = unary(ABS, call->in[0]);
	vitro_value x2 = square(x);
	vitro_value root = unary(SQRT, with_number(ADD, x2, 1));
	vitro_value root_less_one = binary(DIV, x2, with_number(ADD, root, 1));

	return odd(call->in[0], log_twice_if_large(x, unary(LOG1P, binary(ADD, x, root_less_one))));
}

static vitro_value build_acosh(struct onnx_call *call)
{
	vitro_value x = call->in[0];
	vitro_value t = with_number(SUB, x, 1);
	vitro_value root = unary(SQRT, t);

	root = binary(MUL, root, unary(SQRT, with_number(ADD, x, 1)));
	return log_twice_if_large(x, unary(LOG1P, binary(ADD, t, root)));
}

static vitro_value build_atanh(struct onnx_call *call)
{
	vitro_value above = unary(LOG1P, call->in[0]);

	return times(binary(SUB, above, unary(LOG1P, unary(NEG, call->in[0]))), 0.5);
}

static vitro_value build_is_nan(struct onnx_call *call)
{
	return binary(NE, call->in[0], call->in[0]);
}

static vitro_value build_is_inf(struct onnx_call *call)
{
	bool negative = onnx_flag(call, "detect_negative", true);
	bool positive = onnx_flag(call, "detect_positive", true);
	vitro_value x = call->in[0];

	if (!negative && !positive)
		return binary(LT, x, x);
	if (negative && positive)
		x = unary(ABS, x);
	return with_number(EQ, x, positive ? INFINITY : -INFINITY);
}

static vitro_value cast(struct onnx_call *call, enum vitro_dtype dtype)
{
	/* These apply to the 8-bit floats alone. */
	onnx_irrelevant(call, "saturate");
	onnx_irrelevant(call, "round_mode");
	return vitro_convert(call->in[0], dtype);
}

static vitro_value build_cast(struct onnx_call *call)
{
	onnx_required_int(call, "to");
	return cast(call, onnx_dtype_attribute(call, "to", VITRO_F32));
}

static vitro_value build_cast_like(struct onnx_call *call)
{
	return cast(call, dtype_of(call->in[1]));
}

const struct onnx_operator onnx_math[] = {
	{ "Abs", 6, 1, 1, build_unary, .primitive = VITRO_OP_ABS },
	{ "Acosh", 9, 1, 1, build_acosh, ONNX_WIDEN },
	{ "Asinh", 9, 1, 1, build_asinh, ONNX_WIDEN },
	{ "Atanh", 9, 1, 1, build_atanh, ONNX_WIDEN },
	{ "BitwiseNot", 18, 1, 1, build_unary, .primitive = VITRO_OP_NOT },
	{ "Cast", 6, 1, 1, build_cast },
	{ "CastLike", 15, 2, 2, build_cast_like },
	{ "Ceil", 6, 1, 1, build_unary, .primitive = VITRO_OP_CEIL },
	{ "Cos", 7, 1, 1, build_unary, .primitive = VITRO_OP_COS },
	{ "Cosh", 9, 1, 1, build_cosh, ONNX_WIDEN },
	{ "Erf", 9, 1, 1, build_unary, .primitive = VITRO_OP_ERF },
	{ "Exp", 6, 1, 1, build_unary, .primitive = VITRO_OP_EXP },
	{ "Floor", 6, 1, 1, build_unary, .primitive = VITRO_OP_FLOOR },
	{ "IsInf", 10, 1, 1, build_is_inf, ONNX_FLOAT },
	{ "IsNaN", 9, 1, 1, build_is_nan, ONNX_FLOAT },
	{ "Log", 6, 1, 1, build_unary, .primitive = VITRO_OP_LOG },
	{ "Neg", 6, 1, 1, build_unary, .primitive = VITRO_OP_NEG },
	{ "Not", 1, 1, 1, build_unary, .primitive = VITRO_OP_NOT },
	{ "Reciprocal", 6, 1, 1, build_reciprocal, ONNX_FLOAT },
	{ "Round", 11, 1, 1, build_unary, .primitive = VITRO_OP_ROUND },
	{ "Sign", 9, 1, 1, build_sign },
	{ "Sin", 7, 1, 1, build_unary, .primitive = VITRO_OP_SIN },
	{ "Sinh", 9, 1, 1, build_sinh, ONNX_WIDEN },
	{ "Sqrt", 6, 1, 1, build_unary, .primitive = VITRO_OP_SQRT },
	{ "Tan", 7, 1, 1, build_tan, ONNX_WIDEN },
	{ "Tanh", 6, 1, 1, build_unary, .primitive = VITRO_OP_TANH },
	{ 0 },
};
