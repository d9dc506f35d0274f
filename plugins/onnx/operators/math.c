// SPDX-License-Identifier: Apache-2.0
/* Functions of one number. */
#include <math.h>

#include "formula.h"

static vitro_value build_unary(struct onnx_call *call)
{
	return vitro_unary(call->primitive, call->in[0]);
}

static vitro_value build_reciprocal(struct onnx_call *call)
{
	return reciprocal(call->in[0]);
}

static vitro_value build_sign(struct onnx_call *call)
{
	return numpy(sign, call->in[0]);
}

static vitro_value build_tan(struct onnx_call *call)
{
	return numpy(tan, call->in[0]);
}

static vitro_value build_sinh(struct onnx_call *call)
{
	return numpy(sinh, call->in[0]);
}

static vitro_value build_cosh(struct onnx_call *call)
{
	return numpy(cosh, call->in[0]);
}

static vitro_value build_asinh(struct onnx_call *call)
{
	return numpy(asinh, call->in[0]);
}

static vitro_value build_acosh(struct onnx_call *call)
{
	return numpy(acosh, call->in[0]);
}

static vitro_value build_atanh(struct onnx_call *call)
{
	return numpy(atanh, call->in[0]);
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
	{ "Acosh", 9, 1, 1, build_acosh, ONNX_FLOAT },
	{ "Asinh", 9, 1, 1, build_asinh, ONNX_FLOAT },
	{ "Atanh", 9, 1, 1, build_atanh, ONNX_FLOAT },
	{ "BitwiseNot", 18, 1, 1, build_unary, .primitive = VITRO_OP_NOT },
	{ "Cast", 6, 1, 1, build_cast },
	{ "CastLike", 15, 2, 2, build_cast_like },
	{ "Ceil", 6, 1, 1, build_unary, .primitive = VITRO_OP_CEIL },
	{ "Cos", 7, 1, 1, build_unary, .primitive = VITRO_OP_COS },
	{ "Cosh", 9, 1, 1, build_cosh, ONNX_FLOAT },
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
	{ "Sinh", 9, 1, 1, build_sinh, ONNX_FLOAT },
	{ "Sqrt", 6, 1, 1, build_unary, .primitive = VITRO_OP_SQRT },
	{ "Tan", 7, 1, 1, build_tan, ONNX_FLOAT },
	{ "Tanh", 6, 1, 1, build_unary, .primitive = VITRO_OP_TANH },
	{ 0 },
};
