// SPDX-License-Identifier: Apache-2.0
/* A convolution's items: with its channels last, or in the layout that its data has. */
#include <math.h>

#include "rewriter.h"

/* Beyond this, a row of copied windows no longer stays in the cache. */
#define PLANAR_TERMS 2048

/* A convolution that is alone in its graph, in what its time depends on. */
struct sizes {
	int64_t lanes, groups, channels, filters; /* the last two in a group */
	double terms, step;
	double rows, vectors, pixels; /* of the result */
	double data_pixels;
	bool has_window, is_depthwise;
	double loads; /* of a sum along rows, as a window that slides shares its lines */
};

/* Weights with the output channel innermost, as it is in the data. */
static int interleave_channels(struct rewriter *r, int weights)
{
	int copy = add_copy(r, weights);
	struct item *item = item_at(r, copy);

	for (int i = 0; i < item->type.rank; i++)
		item->order[i] = (i + 1) % item->type.rank;
	item->pinned = true;
	return copy;
}

static bool is_last_convolution(const struct rewriter *r)
{
	for (int i = r->node + 1; i < r->n_nodes; i++)
		if (r->nodes[i].op == VITRO_OP_CONV && r->uses[i].live)
			return false;
	return true;
}

/* Of the result. Where each output has the input at its own place, the rows make one. */
static int64_t row_length(const struct vitro_node *conv)
{
	const struct vitro_window *window = &conv->attrs.conv.shape;
	int64_t length = 1;

	for (int i = 0; i < window->rank; i++) {
		if (window->size[i] > 1 || window->stride[i] > 1 || window->low[i] ||
		    window->high[i])
			return conv->type.shape[conv->type.rank - 1];
		length *= conv->type.shape[2 + i];
	}
	return length;
}

static struct sizes find_sizes(const struct vitro_node *conv, const struct vitro_type *data,
			       const struct vitro_type *weights)
{
	const struct vitro_window *window = &conv->attrs.conv.shape;
	int64_t width = vitro_max(row_length(conv), 1);
	struct sizes is = {
		.lanes = vitro_dtype_size(conv->type.dtype) == 8 ? VECTOR / 2 : VECTOR,
		.groups = conv->attrs.conv.groups,
		.channels = weights->shape[1],
		.filters = weights->shape[0] / conv->attrs.conv.groups,
		.terms = (double)weights->shape[1],
		.step = (double)window->stride[window->rank - 1],
		.pixels = (double)data->shape[0],
		.data_pixels = (double)data->shape[0],
	};

	for (int i = 0; i < window->rank; i++) {
		is.terms *= (double)window->size[i];
		is.pixels *= (double)conv->type.shape[2 + i];
		is.data_pixels *= (double)data->shape[2 + i];
		is.has_window |= window->size[i] > 1;
	}
	is.rows = is.pixels / (double)width;
	is.vectors = is.rows * (double)vitro_div_up(width, is.lanes);
	is.is_depthwise = is.channels * is.filters == 1;
	is.loads = is.terms;
	if (is.is_depthwise && window->rank > 1 && window->size[0] > window->stride[0])
		is.loads *= (double)window->stride[0] / (double)window->size[0];
	return is;
}

/* The factors in these three are fitted to the times of 900 random convolutions on Zen 5. */
static double cycles_along_rows(const struct sizes *is)
{
	double line = 1.4 * is->vectors * is->step + 0.9 * is->rows * is->has_window;

	return (is->vectors * (0.5 * is->terms + 0.8) + is->loads * line) *
	       (double)(is->groups * is->filters);
}

static double cycles_as_planes(const struct sizes *is)
{
	double copy = is->terms * (1.6 * is->vectors * is->step + 1.1 * is->rows);

	return (is->vectors * (0.62 * is->terms + 2.7) * (double)is->filters + copy) *
	       (double)is->groups;
}

/* The data is transposed and padded, and the result is transposed back. */
static double cycles_with_channels_last(const struct sizes *is)
{
	int64_t transposed = vitro_div_up(is->groups * is->channels, is->lanes);
	int64_t padded = is->has_window && !is->is_depthwise ?
				 is->groups * vitro_div_up(is->channels, is->lanes) :
				 0;
	int64_t sums =
		is->is_depthwise ? transposed : is->groups * vitro_div_up(is->filters, is->lanes);

	return is->pixels * (double)sums * (0.41 * is->terms + 22) +
	       is->data_pixels * (double)(10 * transposed + 17 * padded);
}

static bool can_be_planar(const struct rewriter *r, const struct vitro_node *conv,
			  const struct sizes *is)
{
	return r->p->options->planar && vitro_dtype_kind(conv->type.dtype) == VITRO_KIND_FLOAT &&
	       is->filters > 1 && (!is->has_window || is->terms <= PLANAR_TERMS);
}

int rewrite_convolution(struct rewriter *r, const struct vitro_node *node, int *operands)
{
	const struct item *data = item_at(r, operands[0]);
	const struct vitro_type *weights = &item_at(r, operands[1])->type;

	/* Copies also pay where later convolutions can use their layout. */
	bool alone = is_input(r, data) && is_last_convolution(r);
	struct sizes is = find_sizes(node, &data->type, weights);
	double in_rows = cycles_along_rows(&is), last = cycles_with_channels_last(&is);
	bool planar =
		alone && can_be_planar(r, node, &is) && cycles_as_planes(&is) < fmin(in_rows, last);
	bool along_rows = planar || (alone && in_rows < last);
	int conv;

	/* Unlike an input, a copy can be laid out to suit. */
	bool copied =
		!along_rows && data->kind == ITEM_SOURCE && data->type.shape[1] >= MANY_CHANNELS;

	if (node->attrs.conv.groups == node->type.shape[1])
		operands[1] = interleave_channels(r, operands[1]);
	if (copied)
		operands[0] = add_copy(r, operands[0]);
	conv = add_item(r, node->op, node->type, &node->attrs, operands, 2);
	item_at(r, conv)->along_rows = along_rows;
	item_at(r, conv)->planar = planar;
	return conv;
}
