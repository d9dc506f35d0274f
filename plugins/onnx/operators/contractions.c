// SPDX-License-Identifier: Apache-2.0
/* Matrix products and convolutions. */
#include <inttypes.h>
#include <math.h>

#include "formula.h"
#include "window.h"

static vitro_value build_matmul(struct onnx_call *call)
{
	return vitro_raw_matmul(call->in[0], call->in[1]);
}

static vitro_value swap_axes(vitro_value x, int a, int b)
{
	int perm[VITRO_MAX_RANK];

	for (int i = 0; i < VITRO_MAX_RANK; i++)
		perm[i] = i;
	perm[a] = b;
	perm[b] = a;
	return vitro_raw_transpose(x, perm);
}

static vitro_value gemm_operand(struct onnx_call *call, int input, const char *transposed)
{
	struct vitro_type type = vitro_value_type(call->in[input]);
	bool any_rank = input == 0 && call->opset >= 29;

	if (type.rank != 2 && !any_rank)
		return onnx_invalid(call, "input %d is %s, but should be a matrix", input,
				    vitro_type_name(&type).text);
	if (!onnx_flag(call, transposed, false) || type.rank < 2)
		return call->in[input];
	return swap_axes(call->in[input], type.rank - 2, type.rank - 1);
}

static double gemm_factor(struct onnx_call *call, const char *name)
{
	double factor = onnx_float(call, name, 1);

	if (!is_float(call->in[0]) && factor != trunc(factor))
		onnx_unsupported(call, "a fractional %s on integers is unsupported", name);
	return factor;
}

static vitro_value build_gemm(struct onnx_call *call)
{
	double alpha = gemm_factor(call, "alpha"), beta = gemm_factor(call, "beta");
	vitro_value a = gemm_operand(call, 0, "transA"), b = gemm_operand(call, 1, "transB");
	vitro_value product = times(vitro_raw_matmul(a, b), alpha);
	struct vitro_type type = vitro_value_type(product);

	/* As in BLAS, a beta of 0 leaves C unread. */
	if (!onnx_has(call, 2) || beta == 0)
		return product;
	return binary(ADD, product, broadcast_to(times(call->in[2], beta), &type));
}

static vitro_value add_bias(struct onnx_call *call, vitro_value x)
{
	struct vitro_type type = vitro_value_type(x);

	return onnx_has(call, 2) ? binary(ADD, x, per_channel(call->in[2], &type)) : x;
}

static vitro_value build_conv(struct onnx_call *call)
{
	struct vitro_type weights = vitro_value_type(call->in[1]);
	struct vitro_window window;

	onnx_sliding_window(call, &weights, &window);
	return add_bias(call, vitro_raw_conv(call->in[0], call->in[1], &window,
					     onnx_int(call, "group", 1)));
}

/* The input with stride - 1 zeros after each element. */
static vitro_value spread_by_strides(struct onnx_call *call, const struct vitro_window *window)
{
	struct vitro_type pairs = call->type, spread = call->type;
	int64_t none[VITRO_MAX_RANK] = { 0 }, gaps[VITRO_MAX_RANK] = { 0 };
	vitro_value x;

	pairs.rank = 2 + 2 * window->rank;
	for (int i = 0; i < window->rank; i++) {
		pairs.shape[2 + 2 * i] = call->type.shape[2 + i];
		pairs.shape[3 + 2 * i] = 1;
		gaps[3 + 2 * i] = window->stride[i] - 1;
		spread.shape[2 + i] = onnx_size_mul(call, spread.shape[2 + i], window->stride[i]);
	}
	x = reshape_to(call->in[0], &pairs);
	return reshape_to(vitro_raw_pad(x, vitro_literal(x, 0), none, gaps), &spread);
}

/* From {C,O/groups,K...} to {O,C/groups,K...}, with each kernel back to front. */
static vitro_value mirror_weights(struct onnx_call *call, struct vitro_type type, int64_t groups)
{
	int64_t size = onnx_size_product(call, type.shape + 2, type.rank - 2);
	int64_t grouped[] = { groups, type.shape[0] / groups, type.shape[1], size };
	vitro_value weights = vitro_raw_reshape(call->in[1], 4, grouped);

	weights = vitro_slice(weights, (int64_t[]){ 0, 0, 0, size - 1 }, grouped,
			      (int64_t[]){ 1, 1, 1, -1 });
	type.shape[0] = onnx_size_mul(call, groups, grouped[2]);
	type.shape[1] = grouped[1];
	return reshape_to(swap_axes(weights, 1, 2), &type);
}

/* The size of each of the output's image axes. The padding of @window is what was cut from it. */
static void transposed_sizes(struct onnx_call *call, enum onnx_auto_pad mode,
			     struct vitro_window *window, int64_t *sizes)
{
	bool same = mode == ONNX_SAME_UPPER || mode == ONNX_SAME_LOWER;
	bool given = onnx_window_sizes(call, "output_shape", window->rank, 0, sizes);
	int64_t extra[VITRO_MAX_WINDOW] = { 0 };

	onnx_window_sizes(call, "output_padding", window->rank, 0, extra);
	for (int i = 0; i < window->rank; i++) {
		int64_t spread = onnx_size_mul(call, call->type.shape[2 + i], window->stride[i]);
		int64_t overhang = onnx_window_span(window, i) - window->stride[i] + extra[i];
		int64_t full = onnx_size_add(call, spread, overhang);

		if (!given)
			sizes[i] = same ? spread : full - window->low[i] - window->high[i];
		if (given || same)
			onnx_share_padding(window, i, mode, full - sizes[i]);
	}
}

/* A plain convolution of the spread input by the mirrored weights. */
static vitro_value build_conv_transpose(struct onnx_call *call)
{
	struct vitro_type weights = vitro_value_type(call->in[1]), spread;
	int64_t groups = onnx_int(call, "group", 1), sizes[VITRO_MAX_WINDOW];
	int64_t low[VITRO_MAX_RANK] = { 0 }, high[VITRO_MAX_RANK] = { 0 };
	struct vitro_window window;
	vitro_value x;

	transposed_sizes(call, onnx_read_window(call, &weights, &window), &window, sizes);
	if (groups < 1 || weights.shape[0] % groups)
		return onnx_invalid(call, "cannot divide the weights, %s, into %" PRId64 " groups",
				    vitro_type_name(&weights).text, groups);
	x = spread_by_strides(call, &window);
	if (onnx_failed(call))
		return x;
	spread = vitro_value_type(x);
	for (int i = 0; i < window.rank; i++) {
		low[2 + i] = onnx_window_span(&window, i) - 1 - window.low[i];
		high[2 + i] = sizes[i] - spread.shape[2 + i] + window.low[i];
		window.stride[i] = 1;
		window.low[i] = window.high[i] = 0;
	}
	x = vitro_raw_pad(x, vitro_literal(x, 0), low, high);
	return add_bias(call,
			vitro_raw_conv(x, mirror_weights(call, weights, groups), &window, groups));
}

const struct onnx_operator onnx_contractions[] = {
	{ "Conv", 1, 2, 3, build_conv, ONNX_WIDEN },
	{ "ConvTranspose", 1, 2, 3, build_conv_transpose, ONNX_WIDEN },
	{ "Gemm", 7, 2, 3, build_gemm, ONNX_WIDEN },
	{ "MatMul", 1, 2, 2, build_matmul },
	{ 0 },
};
