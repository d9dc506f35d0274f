// SPDX-License-Identifier: Apache-2.0
/* From graph nodes to items: drop what nobody needs, and add the steps that kernels do. */
#include <string.h>

#include "planner.h"

/* Each part of a concatenation costs every element a test, so a long one becomes a tree. */
#define CONCAT_WAYS 8

struct use {
	bool live; /* an output needs it */
	bool needed; /* an output or a tap does */
	bool visible;
	int item;
};

struct rewriter {
	struct planner *p;
	const struct vitro_node *nodes;
	int n_nodes;
	struct use *uses;
	bool fold;
	int node; /* being rewritten */
	bool failed;
	struct item spare; /* takes the writes after a failure, so that one check is enough */
};

static struct item *item_at(struct rewriter *r, int index)
{
	return r->failed ? &r->spare : &r->p->items[index];
}

static enum item_kind kind_of(enum vitro_op op, const struct vitro_type *type)
{
	if (!vitro_type_count(type))
		return ITEM_EMPTY;
	if (op == VITRO_OP_INPUT || op == VITRO_OP_CONSTANT)
		return ITEM_SOURCE;
	return vitro_op_info(op)->op_class == VITRO_CLASS_VIEW ? ITEM_VIEW : ITEM_COMPUTED;
}

static enum vitro_stage stage_of(struct rewriter *r, const struct item *item)
{
	if (item->op == VITRO_OP_INPUT)
		return VITRO_STAGE_CALL;
	if (item->kind == ITEM_SOURCE)
		return VITRO_STAGE_ONCE;
	if (!r->uses[r->node].live)
		return VITRO_STAGE_SIDE;
	if (item->kind == ITEM_COMPUTED && !r->fold)
		return VITRO_STAGE_CALL;
	for (int i = 0; i < item->n_operands; i++)
		if (item_at(r, item->operands[i])->stage != VITRO_STAGE_ONCE)
			return VITRO_STAGE_CALL;
	return VITRO_STAGE_ONCE;
}

/* @type is by value, as it often comes from an item, and items move. */
static int add_item(struct rewriter *r, enum vitro_op op, struct vitro_type type,
		    const union vitro_attrs *attrs, const int *operands, int n_operands)
{
	struct planner *p = r->p;
	union vitro_attrs *own_attrs = vitro_arena_alloc(&p->scratch, 1, sizeof(*attrs));
	int *own_operands = vitro_arena_alloc(&p->scratch, n_operands, sizeof(int));
	struct item *item = vitro_push(p->items, p->n_items, p->item_capacity);

	if (r->failed || !own_attrs || !own_operands || !item) {
		r->failed = true;
		return 0;
	}
	if (attrs)
		*own_attrs = *attrs;
	for (int i = 0; i < n_operands; i++)
		own_operands[i] = operands[i];
	*item = (struct item){
		.kind = kind_of(op, &type),
		.op = op,
		.type = type,
		.attrs = own_attrs,
		.n_operands = n_operands,
		.operands = own_operands,
		.node = r->node,
		.output = -1,
		.tap = -1,
		.group = -1,
		.next = -1,
		.buffer = -1,
	};
	item->stage = stage_of(r, item);
	return p->n_items - 1;
}

static int add_convert(struct rewriter *r, int operand, enum vitro_dtype dtype)
{
	struct vitro_type type = item_at(r, operand)->type;

	type.dtype = dtype;
	return add_item(r, VITRO_OP_CONVERT, type, NULL, &operand, 1);
}

static int add_copy(struct rewriter *r, int operand)
{
	return add_convert(r, operand, item_at(r, operand)->type.dtype);
}

static int add_row_major_copy(struct rewriter *r, int operand)
{
	int copy = add_copy(r, operand);
	struct item *item = item_at(r, copy);

	order_row_major(item->order, item->type.rank);
	item->pinned = true;
	return copy;
}

/* What a node that folds nothing comes to. */
static int add_identity(struct rewriter *r, const struct vitro_node *node, enum vitro_op combiner)
{
	int index = add_item(r, VITRO_OP_CONSTANT, node->type, NULL, NULL, 0);
	struct item *item = item_at(r, index);

	item->kind = ITEM_COMPUTED;
	item->stage = stage_of(r, item);
	item->fill = vitro_op_identity(combiner, node->type.dtype);
	return index;
}

static bool is_empty(struct rewriter *r, int item)
{
	return item_at(r, item)->kind == ITEM_EMPTY;
}

/* A vector, broadcast: if it has to be in memory, it stays small. */
static int rewrite_iota(struct rewriter *r, const struct vitro_node *node)
{
	struct vitro_type line = node->type;
	int iota;

	for (int axis = 0; axis < line.rank; axis++)
		if (axis != node->attrs.axis)
			line.shape[axis] = 1;
	iota = add_item(r, VITRO_OP_IOTA, line, &node->attrs, NULL, 0);
	return add_item(r, VITRO_OP_BROADCAST, node->type, NULL, &iota, 1);
}

static int rewrite_reshape(struct rewriter *r, const struct vitro_node *node, int operand)
{
	int copy = add_row_major_copy(r, operand);

	item_at(r, copy)->optional = true;
	return add_item(r, VITRO_OP_RESHAPE, node->type, NULL, &copy, 1);
}

static int add_concat(struct rewriter *r, const struct vitro_node *node, const int *parts,
		      int count)
{
	struct vitro_type type = node->type;
	int axis = node->attrs.axis;

	type.shape[axis] = 0;
	for (int i = 0; i < count; i++)
		type.shape[axis] += item_at(r, parts[i])->type.shape[axis];
	return add_item(r, VITRO_OP_CONCAT, type, &node->attrs, parts, count);
}

static int rewrite_concat(struct rewriter *r, const struct vitro_node *node, int *parts)
{
	int count = 0;

	for (int i = 0; i < node->n_operands; i++)
		if (!is_empty(r, parts[i]))
			parts[count++] = parts[i];
	while (count > CONCAT_WAYS) {
		int joined = 0;

		for (int i = 0; i < count; i += CONCAT_WAYS)
			parts[joined++] =
				add_concat(r, node, parts + i, vitro_min(CONCAT_WAYS, count - i));
		count = joined;
	}
	return add_concat(r, node, parts, count);
}

static int rewrite_pad(struct rewriter *r, const struct vitro_node *node, int *operands)
{
	static const struct vitro_type ones = { .shape = { [0 ... VITRO_MAX_RANK - 1] = 1 } };
	struct vitro_type point = ones;
	int fill;

	if (!is_empty(r, operands[0]))
		return add_item(r, VITRO_OP_PAD, node->type, &node->attrs, operands, 2);
	point.dtype = node->type.dtype;
	point.rank = node->type.rank;
	fill = add_item(r, VITRO_OP_RESHAPE, point, NULL, &operands[1], 1);
	return add_item(r, VITRO_OP_BROADCAST, node->type, NULL, &fill, 1);
}

int64_t folded_count(const struct vitro_type *type, uint32_t axes)
{
	int64_t count = 1;

	for (int axis = 0; axis < type->rank; axis++)
		if (axes & 1U << axis)
			count *= type->shape[axis];
	return count;
}

/* The steps depend on the shape alone, so that threads and fusion cannot change a sum. */
static int rewrite_reduce(struct rewriter *r, const struct vitro_node *node, int operand)
{
	const struct vitro_plan_options *options = r->p->options;
	uint32_t axes = node->attrs.reduce.axes;
	int64_t count = folded_count(&item_at(r, operand)->type, axes);

	if (!count)
		return add_identity(r, node, node->attrs.reduce.combiner);
	if (count == 1)
		return add_copy(r, operand);
	while (count > options->row_limit) {
		struct vitro_type partial = node->type;

		count = vitro_div_up(count, options->chunk);
		partial.dtype = vitro_dtype_widened(partial.dtype);
		partial.shape[__builtin_ctz(axes)] = count;
		operand = add_item(r, VITRO_OP_REDUCE, partial, &node->attrs, &operand, 1);
		item_at(r, operand)->chunk = options->chunk;
	}
	return add_item(r, VITRO_OP_REDUCE, node->type, &node->attrs, &operand, 1);
}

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

static int rewrite_contraction(struct rewriter *r, const struct vitro_node *node, int *operands)
{
	const struct item *data = item_at(r, operands[0]);
	bool awkward = data->kind == ITEM_SOURCE && data->type.shape[1] >= MANY_CHANNELS;

	if (is_empty(r, operands[0]) || is_empty(r, operands[1]))
		return add_identity(r, node, VITRO_OP_ADD);
	if (node->op == VITRO_OP_CONV && node->attrs.conv.groups == node->type.shape[1])
		operands[1] = interleave_channels(r, operands[1]);
	if (node->op == VITRO_OP_CONV && awkward)
		operands[0] =
			add_copy(r, operands[0]); /* unlike an input, it can be laid out to suit */
	return add_item(r, node->op, node->type, &node->attrs, operands, 2);
}

static int rewrite_node(struct rewriter *r, const struct vitro_node *node)
{
	int *operands = vitro_arena_alloc(&r->p->scratch, node->n_operands, sizeof(int));

	if (!operands) {
		r->failed = true;
		return 0;
	}
	if (!vitro_type_count(&node->type))
		return add_item(r, node->op, node->type, NULL, NULL, 0);
	for (int i = 0; i < node->n_operands; i++)
		operands[i] = r->uses[node->operands[i]].item;

	switch (node->op) {
	case VITRO_OP_IOTA:
		return rewrite_iota(r, node);
	case VITRO_OP_RESHAPE:
		return rewrite_reshape(r, node, operands[0]);
	case VITRO_OP_CONCAT:
		return rewrite_concat(r, node, operands);
	case VITRO_OP_PAD:
		return rewrite_pad(r, node, operands);
	case VITRO_OP_REDUCE:
		return rewrite_reduce(r, node, operands[0]);
	case VITRO_OP_MATMUL:
	case VITRO_OP_CONV:
		return rewrite_contraction(r, node, operands);
	case VITRO_OP_WINDOW:
		if (is_empty(r, operands[0]))
			return add_identity(r, node, node->attrs.window.combiner);
		break;
	default:
		break;
	}
	return add_item(r, node->op, node->type, &node->attrs, operands, node->n_operands);
}

static int look_through(const struct rewriter *r, int node, bool transposes)
{
	while (r->nodes[node].op == VITRO_OP_RESHAPE ||
	       (transposes && r->nodes[node].op == VITRO_OP_TRANSPOSE))
		node = r->nodes[node].operands[0];
	return node;
}

/* Every value that could be asked for gets a tap, so that other questions find the same code. */
static void mark_visible(struct rewriter *r)
{
	int count;
	const struct vitro_origin *origins = vitro_graph_origins(r->p->plan->graph, &count);

	for (int i = 0; i < count; i++)
		for (int j = 0; j < origins[i].n_outputs; j++)
			r->uses[look_through(r, origins[i].outputs[j].node, true)].visible = true;
}

static void mark_uses(struct rewriter *r)
{
	const struct vitro_plan *plan = r->p->plan;
	int n_outputs;
	const int *outputs = vitro_graph_outputs(plan->graph, &n_outputs);

	/* A reshape keeps the bytes, so an output is stored as what went into it. */
	for (int i = 0; i < n_outputs; i++)
		r->uses[look_through(r, outputs[i], false)].live = true;
	for (int i = 0; i < plan->n_taps; i++)
		r->uses[plan->taps[i].node].needed = true;
	for (int i = r->n_nodes - 1; i >= 0; i--) {
		r->uses[i].needed |= r->uses[i].live;
		for (int j = 0; j < r->nodes[i].n_operands; j++) {
			r->uses[r->nodes[i].operands[j]].live |= r->uses[i].live;
			r->uses[r->nodes[i].operands[j]].needed |= r->uses[i].needed;
		}
	}
	if (plan->n_taps)
		mark_visible(r);
}

/* What no kernel computes is read from its buffer by a side kernel. */
static void attach_tap(struct rewriter *r, int tap)
{
	int index = r->uses[r->node].item;

	if (is_empty(r, index))
		return;
	if (item_at(r, index)->kind != ITEM_COMPUTED) {
		index = add_copy(r, index);
		item_at(r, index)->stage = VITRO_STAGE_SIDE;
	}
	item_at(r, index)->tap = tap;
	item_at(r, index)->visible = true;
}

static void attach_output(struct rewriter *r, int output)
{
	struct item *copy = item_at(r, add_row_major_copy(r, r->uses[r->node].item));

	copy->output = output;
	copy->stage = VITRO_STAGE_CALL;
}

/* For each node, the first of the taps or outputs at it; @next chains the outputs. */
struct attachments {
	int *tap;
	int *output;
	int *next;
};

static bool find_attachments(struct rewriter *r, struct attachments *at)
{
	const struct vitro_plan *plan = r->p->plan;
	int n_outputs;
	const int *outputs = vitro_graph_outputs(plan->graph, &n_outputs);

	at->tap = vitro_arena_alloc(&r->p->scratch, r->n_nodes, sizeof(int));
	at->output = vitro_arena_alloc(&r->p->scratch, r->n_nodes, sizeof(int));
	at->next = vitro_arena_alloc(&r->p->scratch, n_outputs, sizeof(int));
	if (!at->tap || !at->output || !at->next)
		return false;
	memset(at->tap, -1, r->n_nodes * sizeof(int));
	memset(at->output, -1, r->n_nodes * sizeof(int));
	for (int i = 0; i < plan->n_taps; i++)
		at->tap[plan->taps[i].node] = i;
	for (int i = n_outputs - 1; i >= 0; i--) {
		int node = look_through(r, outputs[i], false);

		at->next[i] = at->output[node];
		at->output[node] = i;
	}
	return true;
}

int plan_rewrite(struct planner *p)
{
	struct rewriter r = { .p = p, .fold = vitro_pass_enabled(p->plan->ctx, "fold") };
	struct attachments at;

	r.nodes = vitro_graph_nodes(p->plan->graph, &r.n_nodes);
	r.uses = vitro_arena_alloc(&p->scratch, r.n_nodes, sizeof(*r.uses));
	if (!r.uses || !find_attachments(&r, &at))
		return vitro_fail_memory(p->plan->ctx);
	mark_uses(&r);

	for (r.node = 0; r.node < r.n_nodes && !r.failed; r.node++) {
		struct use *use = &r.uses[r.node];

		if (!use->needed)
			continue;
		use->item = rewrite_node(&r, &r.nodes[r.node]);
		item_at(&r, use->item)->visible = use->visible;
		for (int i = at.output[r.node]; i >= 0; i = at.next[i])
			attach_output(&r, i);
		if (at.tap[r.node] >= 0)
			attach_tap(&r, at.tap[r.node]);
	}
	return r.failed ? vitro_fail_memory(p->plan->ctx) : 0;
}
