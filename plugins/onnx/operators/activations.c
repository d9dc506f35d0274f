// SPDX-License-Identifier: Apache-2.0
/* Activation functions, the softmax family and Dropout. */
#include <float.h>

#include "formula.h"

static vitro_value build_relu(struct onnx_call *call)
{
	return vitro_raw_relu(call->in[0]);
}

static vitro_value build_sigmoid(struct onnx_call *call)
{
	return vitro_raw_sigmoid(call->in[0]);
}

static vitro_value build_gelu(struct onnx_call *call)
{
	static const char *const forms[] = { "none", "tanh", NULL };

	return vitro_raw_gelu(call->in[0], onnx_choice(call, "approximate", forms));
}

static vitro_value clamp_between(vitro_value x, double low, double high)
{
	vitro_value floor = vitro_literal(x, low);

	return vitro_clamp(x, floor, vitro_literal(x, high));
}

static vitro_value build_clip_by_attributes(struct onnx_call *call)
{
	return clamp_between(call->in[0], onnx_float(call, "min", -FLT_MAX),
			     onnx_float(call, "max", FLT_MAX));
}

static vitro_value build_clip(struct onnx_call *call)
{
	vitro_value x = call->in[0], low;

	if (!onnx_has(call, 1))
		return onnx_has(call, 2) ? binary(MIN, x, onnx_scalar_input(call, 2)) : x;
	low = onnx_scalar_input(call, 1);
	return onnx_has(call, 2) ? vitro_clamp(x, low, onnx_scalar_input(call, 2)) :
				   binary(MAX, x, low);
}

static vitro_value if_negative(vitro_value x, vitro_value instead)
{
	return vitro_select(with_number(LT, x, 0), instead, x);
}

static vitro_value build_leaky_relu(struct onnx_call *call)
{
	return if_negative(call->in[0], times(call->in[0], onnx_float(call, "alpha", 0.01F)));
}

static vitro_value build_prelu(struct onnx_call *call)
{
	vitro_value slope = broadcast_to(call->in[1], &call->type);

	return if_negative(call->in[0], binary(MUL, call->in[0], slope));
}

static vitro_value elu(vitro_value x, double alpha)
{
	return if_negative(x, times(unary(EXPM1, x), alpha));
}

static vitro_value build_elu(struct onnx_call *call)
{
	return elu(call->in[0], onnx_float(call, "alpha", 1));
}

static vitro_value build_selu(struct onnx_call *call)
{
	return times(elu(call->in[0], onnx_float(call, "alpha", 1.67326319F)),
		     onnx_float(call, "gamma", 1.05070102F));
}

static vitro_value build_celu(struct onnx_call *call)
{
	double alpha = onnx_float(call, "alpha", 1);
	vitro_value x = call->in[0];

	return if_negative(x, times(unary(EXPM1, with_number(DIV, x, alpha)), alpha));
}

static vitro_value build_thresholded_relu(struct onnx_call *call)
{
	return zero_unless(exceeds(call->in[0], onnx_float(call, "alpha", 1)), call->in[0]);
}

static vitro_value hard_sigmoid(vitro_value x, double alpha, double beta)
{
	return clamp_between(with_number(ADD, times(x, alpha), beta), 0, 1);
}

static vitro_value build_hard_sigmoid(struct onnx_call *call)
{
	return hard_sigmoid(call->in[0], onnx_float(call, "alpha", 0.2F),
			    onnx_float(call, "beta", 0.5F));
}

static vitro_value build_hard_swish(struct onnx_call *call)
{
	return binary(MUL, call->in[0], hard_sigmoid(call->in[0], 1.0 / 6, 0.5));
}

static vitro_value build_swish(struct onnx_call *call)
{
	vitro_value x = call->in[0];

	return binary(MUL, x, vitro_raw_sigmoid(times(x, onnx_float(call, "alpha", 1))));
}

/* log(1 + exp(x)), in a form that does not overflow. */
static vitro_value build_softplus(struct onnx_call *call)
{
	return numpy(softplus, call->in[0]);
}

static vitro_value build_mish(struct onnx_call *call)
{
	return binary(MUL, call->in[0], unary(TANH, build_softplus(call)));
}

static vitro_value build_softsign(struct onnx_call *call)
{
	return binary(DIV, call->in[0], with_number(ADD, unary(ABS, call->in[0]), 1));
}

static vitro_value build_shrink(struct onnx_call *call)
{
	double bias = onnx_float(call, "bias", 0), limit = onnx_float(call, "lambd", 0.5F);
	vitro_value x = as_float(call->in[0]);
	vitro_value raised = with_number(ADD, x, bias), lowered = with_number(SUB, x, bias);

	lowered = zero_unless(exceeds(x, limit), lowered);
	return vitro_convert(vitro_select(with_number(LT, x, -limit), raised, lowered),
			     call->type.dtype);
}

/* Before opset 13, these work on the input as a matrix whose rows start at the axis. */
static bool flattens(const struct onnx_call *call)
{
	return call->opset < 13;
}

static int softmax_axis(struct onnx_call *call)
{
	return onnx_axis_attribute(call, flattens(call) ? 1 : -1);
}

static uint32_t softmax_axes(struct onnx_call *call)
{
	int axis = softmax_axis(call);

	return flattens(call) ? onnx_axes_from(axis, call->type.rank) : 1U << axis;
}

static vitro_value build_softmax(struct onnx_call *call)
{
	return vitro_raw_softmax(call->in[0], softmax_axes(call));
}

static vitro_value build_log_softmax(struct onnx_call *call)
{
	return vitro_raw_log_softmax(call->in[0], softmax_axes(call));
}

static vitro_value build_hardmax(struct onnx_call *call)
{
	struct vitro_type rows = call->type;
	int axis = softmax_axis(call);
	vitro_value winner;

	if (flattens(call)) {
		rows.shape[axis] = onnx_size_product(call, &rows.shape[axis], rows.rank - axis);
		rows.rank = axis + 1;
	}
	winner = vitro_arg_reduce(VITRO_OP_MAX, reshape_to(call->in[0], &rows), axis, false);
	winner = binary(EQ, winner, positions(call->graph, rows.rank, axis, rows.shape[axis]));
	return reshape_to(vitro_convert(winner, rows.dtype), &call->type);
}

static vitro_value build_dropout(struct onnx_call *call)
{
	enum vitro_dtype mask_dtype = call->opset < 10 ? call->type.dtype : VITRO_BOOL;
	bool training = onnx_has(call, 2) && onnx_known_scalar(call, 2, VITRO_BOOL).u;

	if (training && (!onnx_has(call, 1) || onnx_known_scalar(call, 1, VITRO_F64).f != 0))
		return onnx_unsupported(call, "training mode is unsupported");
	onnx_irrelevant(call, call->opset < 12 ? "ratio" : "seed");
	if (onnx_wants(call, 1))
		call->out[1] = broadcast_to(vitro_convert(index_scalar(call->graph, 1), mask_dtype),
					    &call->type);
	return call->in[0];
}

const struct onnx_operator onnx_activations[] = {
	{ "Celu", 12, 1, 1, build_celu, ONNX_WIDEN },
	{ "Clip", 6, 1, 1, build_clip_by_attributes, ONNX_FLOAT },
	{ "Clip", 11, 1, 3, build_clip },
	{ "Dropout", 7, 1, 1, build_dropout },
	{ "Dropout", 12, 1, 3, build_dropout },
	{ "Elu", 6, 1, 1, build_elu, ONNX_WIDEN },
	{ "Gelu", 20, 1, 1, build_gelu },
	{ "HardSigmoid", 6, 1, 1, build_hard_sigmoid, ONNX_WIDEN | ONNX_FLOAT },
	{ "HardSwish", 14, 1, 1, build_hard_swish, ONNX_WIDEN | ONNX_FLOAT },
	{ "Hardmax", 1, 1, 1, build_hardmax },
	{ "LeakyRelu", 6, 1, 1, build_leaky_relu, ONNX_WIDEN | ONNX_FLOAT },
	{ "LogSoftmax", 1, 1, 1, build_log_softmax },
	{ "Mish", 18, 1, 1, build_mish, ONNX_WIDEN | ONNX_FLOAT },
	{ "PRelu", 7, 2, 2, build_prelu },
	{ "Relu", 6, 1, 1, build_relu },
	{ "Selu", 6, 1, 1, build_selu, ONNX_WIDEN },
	{ "Shrink", 9, 1, 1, build_shrink, ONNX_WIDEN },
	{ "Sigmoid", 6, 1, 1, build_sigmoid },
	{ "Softmax", 1, 1, 1, build_softmax },
	{ "Softplus", 1, 1, 1, build_softplus, ONNX_FLOAT },
	{ "Softsign", 1, 1, 1, build_softsign, ONNX_WIDEN | ONNX_FLOAT },
	{ "Swish", 24, 1, 1, build_swish, ONNX_WIDEN },
	{ "ThresholdedRelu", 10, 1, 1, build_thresholded_relu, ONNX_WIDEN | ONNX_FLOAT },
	{ 0 },
};
