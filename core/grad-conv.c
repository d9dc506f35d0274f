// SPDX-License-Identifier: Apache-2.0
/*
 * The gradients of a convolution. Under a stride, input position q * stride + r
 * meets only the taps t * stride + r. So each phase r is a dense convolution of
 * the cotangent, and the phases interleave. No zeros are multiplied in between.
 */
#include "grad.h"

struct phased {
	const struct step *step;
	struct vitro_window window; /* the forward one, with a stride of 1 where it has no phases */
	vitro_value cotangent;
	vitro_value weights; /* {groups, filters, channels, taps, phases, taps, phases...} */
	int64_t positions[VITRO_MAX_WINDOW]; /* in each phase */

	/* The phases to convolve at once, which have equally many taps. */
	int64_t first[VITRO_MAX_WINDOW];
	int64_t count[VITRO_MAX_WINDOW];
};

static int64_t taps_in_phase(const struct vitro_window *window, int i, int64_t phase)
{
	return vitro_div_up(window->size[i] - phase, window->stride[i]);
}

/* {groups * channels * phases, filters, taps...}, with the taps mirrored. */
static vitro_value weights_of_phases(const struct phased *p)
{
	struct vitro_type type = vitro_value_type(p->weights);
	int64_t start[VITRO_MAX_RANK] = { 0 }, step[VITRO_MAX_RANK] = { 1, 1, 1 };
	int64_t shape[VITRO_MAX_RANK] = { type.shape[0] * type.shape[2], type.shape[1] };
	int rank = p->window.rank, perm[VITRO_MAX_RANK] = { 0, 2 };

	perm[2 + rank] = 1;
	for (int i = 0; i < rank; i++) {
		int taps = 3 + 2 * i, phases = taps + 1;

		type.shape[taps] = shape[2 + i] = taps_in_phase(&p->window, i, p->first[i]);
		type.shape[phases] = p->count[i];
		start[taps] = type.shape[taps] - 1;
		start[phases] = p->first[i];
		step[taps] = -1;
		step[phases] = 1;
		perm[2 + i] = phases;
		perm[3 + rank + i] = taps;
		shape[0] *= p->count[i];
	}
	return vitro_raw_reshape(
		vitro_raw_transpose(vitro_slice(p->weights, start, type.shape, step), perm),
		2 + rank, shape);
}

/* {N, C, phases..., positions...} */
static vitro_value convolve_phases(const struct phased *p)
{
	struct vitro_type type = step_type(p->step, 0);
	struct vitro_window window = p->window;
	vitro_value weights = weights_of_phases(p), x;

	type.rank += window.rank;
	for (int i = 0; i < window.rank; i++) {
		window.size[i] = taps_in_phase(&p->window, i, p->first[i]);
		window.low[i] = (window.size[i] - 1) * window.dilation[i] -
				(window.stride[i] == 1 ? window.low[i] : 0);
		window.stride[i] = 1;
		type.shape[2 + i] = p->count[i];
		type.shape[2 + window.rank + i] = p->positions[i];
	}
	x = fitted(p->cotangent, &window, p->positions);
	return shaped_like(vitro_raw_conv(x, weights, &window, p->step->node.attrs.conv.groups),
			   &type);
}

/* From axis @i of the window on. The first phases may have one tap more than the rest. */
static vitro_value join_phases(struct phased *p, int i)
{
	vitro_value parts[2];
	int64_t longer;
	int count = 0;

	if (i == p->window.rank)
		return convolve_phases(p);
	longer = p->window.size[i] % p->window.stride[i];
	if (longer) {
		p->first[i] = 0;
		p->count[i] = longer;
		parts[count++] = join_phases(p, i + 1);
	}
	if (p->window.size[i] >= p->window.stride[i]) {
		p->first[i] = longer;
		p->count[i] = p->window.stride[i] - longer;
		parts[count++] = join_phases(p, i + 1);
	}
	return vitro_concat(parts, count, 2 + i);
}

/* Phases that meet no tap are zeros, and the forward padding is cropped. */
static vitro_value interleave(const struct phased *p, vitro_value x)
{
	int64_t none[VITRO_MAX_RANK] = { 0 }, unmet[VITRO_MAX_RANK] = { 0 };
	int64_t low[VITRO_MAX_RANK] = { 0 }, high[VITRO_MAX_RANK] = { 0 };
	int perm[VITRO_MAX_RANK] = { 0, 1 }, rank = p->window.rank;
	struct vitro_type type = step_type(p->step, 0);
	vitro_value zero = vitro_literal(x, 0);

	for (int i = 0; i < rank; i++) {
		int64_t stride = p->window.stride[i], size = type.shape[2 + i];

		perm[2 + 2 * i] = 2 + rank + i;
		perm[3 + 2 * i] = 2 + i;
		unmet[3 + 2 * i] = vitro_max(stride - p->window.size[i], 0);
		type.shape[2 + i] = p->positions[i] * stride;
		low[2 + i] = stride == 1 ? 0 : -p->window.low[i];
		high[2 + i] = size - low[2 + i] - type.shape[2 + i];
	}
	x = vitro_raw_pad(vitro_raw_transpose(x, perm), zero, none, unmet);
	return vitro_raw_pad(shaped_like(x, &type), zero, low, high);
}

static vitro_value reverse_conv_input(const struct step *step, int64_t groups)
{
	struct phased p = { step, step->node.attrs.conv.shape, step->cotangent };
	struct vitro_type input = step_type(step, 0), weights = step_type(step, 1);
	int64_t split[VITRO_MAX_RANK] = { groups, weights.shape[0] / groups, weights.shape[1] };
	int64_t none[VITRO_MAX_RANK] = { 0 }, unread[VITRO_MAX_RANK] = { 0 };

	for (int i = 0; i < p.window.rank; i++) {
		int64_t outputs = step->node.type.shape[2 + i], *stride = &p.window.stride[i];

		/* With a dilation too, which is rare, zeros spread the cotangent out. */
		if (p.window.dilation[i] > 1 || outputs == 1) {
			p.cotangent = dilated(p.cotangent, 2 + i, *stride);
			*stride = 1;
		}
		split[3 + 2 * i] = taps_in_phase(&p.window, i, 0);
		split[4 + 2 * i] = vitro_min(*stride, p.window.size[i]);
		unread[2 + i] = split[3 + 2 * i] * split[4 + 2 * i] - p.window.size[i];
		p.positions[i] = *stride == 1 ? input.shape[2 + i] : outputs + split[3 + 2 * i] - 1;
	}
	p.weights = step_operand(step, 1);
	p.weights = vitro_raw_pad(p.weights, vitro_literal(p.weights, 0), none, unread);
	p.weights = vitro_raw_reshape(p.weights, 3 + 2 * p.window.rank, split);
	return interleave(&p, join_phases(&p, 0));
}

/* The batch becomes the channels, the cotangent the weights, and the stride the dilation. */
static vitro_value reverse_conv_weights(const struct step *step, int64_t groups)
{
	struct vitro_window forward = step->node.attrs.conv.shape, window = forward;
	struct vitro_type type = step_type(step, 0);
	int64_t batch = type.shape[0], channels = type.shape[1] / groups;
	int64_t split[VITRO_MAX_RANK] = { batch, groups, channels };
	vitro_value x;

	type.shape[0] = channels;
	type.shape[1] = groups * batch;
	for (int i = 0; i < window.rank; i++) {
		split[3 + i] = type.shape[2 + i];
		window.size[i] = step->node.type.shape[2 + i];
		window.stride[i] = forward.dilation[i];
		window.dilation[i] = forward.stride[i];
	}
	x = vitro_raw_reshape(step_operand(step, 0), 3 + window.rank, split);
	x = vitro_raw_transpose(x, (int[VITRO_MAX_RANK]){ 2, 1, 0, 3, 4, 5, 6 });
	x = fitted(shaped_like(x, &type), &window, forward.size);
	return move_axis(vitro_raw_conv(x, move_axis(step->cotangent, 1, 0), &window, groups), 1,
			 0);
}

void reverse_conv(const struct step *step)
{
	struct vitro_type input = step_type(step, 0);

	if (!vitro_type_count(&input))
		return;
	if (step_wants(step, 0))
		step_credit(step, 0, reverse_conv_input(step, step->node.attrs.conv.groups));
	if (step_wants(step, 1))
		step_credit(step, 1, reverse_conv_weights(step, step->node.attrs.conv.groups));
}
