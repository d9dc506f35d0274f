// SPDX-License-Identifier: Apache-2.0
/* Pooling over windows, and over the whole image. */
#include <inttypes.h>

#include "formula.h"
#include "window.h"

/* Pad for a last window that hangs over the end, unless it would start in the padding. */
static void round_output_up(struct onnx_call *call, struct vitro_window *window, int axis)
{
	int64_t span = onnx_window_span(window, axis), stride = window->stride[axis];
	int64_t data_end = onnx_size_add(call, call->type.shape[2 + axis], window->low[axis]);
	int64_t reach = onnx_size_add(call, data_end, window->high[axis] - span + stride - 1);
	int64_t last_start = reach - reach % stride;

	if (reach < 0)
		return;
	if (last_start >= data_end)
		last_start -= stride;
	window->high[axis] = vitro_max(last_start - data_end + span, 0);
}

/* @declared, which may be NULL, gets the window without what ceil_mode adds. */
static struct vitro_window pool_window(struct onnx_call *call, struct vitro_window *declared)
{
	bool rounds_up = onnx_flag(call, "ceil_mode", false);
	struct vitro_window window;
	enum onnx_auto_pad mode = onnx_sliding_window(call, NULL, &window);

	if (declared)
		*declared = window;
	for (int i = 0; i < window.rank && rounds_up && mode == ONNX_EXPLICIT; i++)
		round_output_up(call, &window, i);
	return window;
}

static vitro_value build_max_pool(struct onnx_call *call)
{
	struct vitro_window window = pool_window(call, NULL);

	/* It orders the indices, which are refused. */
	onnx_irrelevant(call, "storage_order");
	return vitro_window(VITRO_OP_MAX, call->in[0], &window);
}

/* How many of each window's elements lie in the input, or in the padding of @counted. */
static vitro_value count_elements(struct onnx_call *call, struct vitro_window window,
				  const struct vitro_window *counted)
{
	int64_t shape[VITRO_MAX_WINDOW];
	bool all_alike = true;
	double size = 1;

	for (int i = 0; i < window.rank; i++) {
		int64_t high = vitro_min(counted->high[i], window.high[i]);

		shape[i] = onnx_size_add(call, call->type.shape[2 + i], counted->low[i] + high);
		window.low[i] -= counted->low[i];
		window.high[i] -= high;
		all_alike = all_alike && !window.low[i] && !window.high[i];
		size *= (double)window.size[i];
	}
	if (all_alike)
		return vitro_literal(call->in[0], size);
	return vitro_window(VITRO_OP_ADD,
			    vitro_broadcast(vitro_literal(call->in[0], 1), window.rank, shape),
			    &window);
}

static vitro_value build_average_pool(struct onnx_call *call)
{
	struct vitro_window declared, unpadded = { 0 }, window = pool_window(call, &declared);
	bool counts_padding = onnx_flag(call, "count_include_pad", false);
	vitro_value count = count_elements(call, window, counts_padding ? &declared : &unpadded);

	return binary(DIV, vitro_window(VITRO_OP_ADD, call->in[0], &window), count);
}

/* @window is NULL for the whole image. */
static vitro_value lp_pool(struct onnx_call *call, const struct vitro_window *window)
{
	int64_t p = onnx_int(call, "p", 2);
	vitro_value x = call->in[0];

	if (p < 1)
		return onnx_invalid(call, "there is no norm with p = %" PRId64, p);
	x = p == 2 ? square(x) : with_number(POW, unary(ABS, x), (double)p);
	x = window ? vitro_window(VITRO_OP_ADD, x, window) :
		     vitro_reduce(VITRO_OP_ADD, x, onnx_axes_from(2, call->type.rank));
	return p == 2 ? unary(SQRT, x) : with_number(POW, x, 1 / (double)p);
}

static vitro_value build_lp_pool(struct onnx_call *call)
{
	struct vitro_window window = pool_window(call, NULL);

	return lp_pool(call, &window);
}

static vitro_value build_global_lp_pool(struct onnx_call *call)
{
	return lp_pool(call, NULL);
}

static vitro_value build_global_average_pool(struct onnx_call *call)
{
	return vitro_reduce_mean(call->in[0], onnx_axes_from(2, call->type.rank));
}

static vitro_value build_global_max_pool(struct onnx_call *call)
{
	return vitro_reduce(VITRO_OP_MAX, call->in[0], onnx_axes_from(2, call->type.rank));
}

const struct onnx_operator onnx_pools[] = {
	{ "AveragePool", 1, 1, 1, build_average_pool, ONNX_WIDEN | ONNX_FLOAT },
	{ "GlobalAveragePool", 1, 1, 1, build_global_average_pool, ONNX_FLOAT },
	{ "GlobalLpPool", 2, 1, 1, build_global_lp_pool, ONNX_WIDEN },
	{ "GlobalMaxPool", 1, 1, 1, build_global_max_pool },
	{ "LpPool", 2, 1, 1, build_lp_pool, ONNX_WIDEN },
	{ "MaxPool", 1, 1, 1, build_max_pool },
	{ 0 },
};
