// SPDX-License-Identifier: Apache-2.0
#include "window.h"

#include <inttypes.h>
#include <string.h>

/* So that products of two of a window's sizes, and sums of those, fit in 64 bits. */
#define MAX_WINDOW_SIZE (1 << 30)

static bool size_fits(struct onnx_call *call, const char *name, int64_t size, int64_t least)
{
	if (size < least)
		onnx_invalid(call, "'%s' holds %" PRId64 ", but the least is %" PRId64, name, size,
			     least);
	else if (size > MAX_WINDOW_SIZE)
		onnx_unsupported(call, "'%s' holds %" PRId64 ", but the limit is %d", name, size,
				 MAX_WINDOW_SIZE);
	return !onnx_failed(call);
}

bool onnx_window_sizes(struct onnx_call *call, const char *name, int count, int64_t least,
		       int64_t *sizes)
{
	struct onnx_ints given = onnx_ints(call, name);

	if (!given.count)
		return false;
	if (given.count != count) {
		onnx_invalid(call, "'%s' has %d values, but needs %d for the input %s", name,
			     given.count, count, vitro_type_name(&call->type).text);
		return false;
	}
	for (int i = 0; i < count; i++)
		if (!size_fits(call, name, given.values[i], least))
			return false;
	memcpy(sizes, given.values, count * sizeof(*sizes));
	return true;
}

static void read_kernel_shape(struct onnx_call *call, const struct vitro_type *weights,
			      struct vitro_window *window)
{
	bool given = onnx_window_sizes(call, "kernel_shape", window->rank, 1, window->size);

	if (!weights) {
		if (!given)
			onnx_invalid(call, "attribute 'kernel_shape' is missing");
		return;
	}
	if (weights->rank != call->type.rank)
		onnx_invalid(call, "the weights, %s, differ in rank from the input, %s",
			     vitro_type_name(weights).text, vitro_type_name(&call->type).text);
	for (int i = 0; i < window->rank; i++) {
		if (given && window->size[i] != weights->shape[2 + i])
			onnx_invalid(call, "'kernel_shape' is not that of the weights, %s",
				     vitro_type_name(weights).text);
		if (size_fits(call, "kernel_shape", weights->shape[2 + i], 1))
			window->size[i] = weights->shape[2 + i];
	}
}

enum onnx_auto_pad onnx_read_window(struct onnx_call *call, const struct vitro_type *weights,
				    struct vitro_window *window)
{
	static const char *const modes[] = { "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL };
	enum onnx_auto_pad mode = onnx_choice(call, "auto_pad", modes);
	int64_t pads[2 * VITRO_MAX_WINDOW] = { 0 };
	int rank = call->type.rank - 2;

	*window = (struct vitro_window){ 0 };
	if (rank > VITRO_MAX_WINDOW)
		onnx_unsupported(call, "a window over %d axes is unsupported: the limit is %d",
				 rank, VITRO_MAX_WINDOW);
	if (!onnx_has_rank(call, 3, true))
		return mode;
	window->rank = rank;
	onnx_window_sizes(call, "pads", 2 * rank, 0, pads);
	for (int i = 0; i < rank; i++) {
		window->size[i] = window->stride[i] = window->dilation[i] = 1;
		window->low[i] = pads[i];
		window->high[i] = pads[rank + i];
		if (mode != ONNX_EXPLICIT && (window->low[i] || window->high[i]))
			onnx_invalid(call, "'pads' cannot be given with auto_pad %s", modes[mode]);
	}
	read_kernel_shape(call, weights, window);
	onnx_window_sizes(call, "strides", rank, 1, window->stride);
	onnx_window_sizes(call, "dilations", rank, 1, window->dilation);
	return mode;
}

int64_t onnx_window_span(const struct vitro_window *window, int axis)
{
	return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

void onnx_share_padding(struct vitro_window *window, int axis, enum onnx_auto_pad mode,
			int64_t total)
{
	total = vitro_max(total, 0);
	window->low[axis] = mode == ONNX_SAME_UPPER ? total / 2 : total - total / 2;
	window->high[axis] = total - window->low[axis];
}

enum onnx_auto_pad onnx_sliding_window(struct onnx_call *call, const struct vitro_type *weights,
				       struct vitro_window *window)
{
	enum onnx_auto_pad mode = onnx_read_window(call, weights, window);

	if (mode != ONNX_SAME_UPPER && mode != ONNX_SAME_LOWER)
		return mode;
	for (int i = 0; i < window->rank; i++) {
		/* How much of the input is left where the last window starts. */
		int64_t left = (call->type.shape[2 + i] - 1) % window->stride[i] + 1;

		onnx_share_padding(window, i, mode, onnx_window_span(window, i) - left);
	}
	return mode;
}
