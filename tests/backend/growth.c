// SPDX-License-Identifier: Apache-2.0
/* Growing a random graph by one primitive of any kind, type and layout. */
#include "growth.h"

#include <stdlib.h>

#define ELEMENT_LIMIT 60000
#define CHOOSE(p, array) ((array)[pick(p, 0, VITRO_ARRAY_SIZE(array) - 1)])

vitro_value keep(struct growth *g, vitro_value value)
{
	assert_in_range(g->count, 0, VALUE_LIMIT - 1);
	return g->values[g->count++] = named(value);
}

/* Mostly the latest, which makes the chains that fuse. */
vitro_value some_value(struct growth *g)
{
	return g->values[one_in(g->p, 4) ? pick(g->p, 0, g->count - 1) : g->count - 1];
}

enum vitro_dtype some_dtype(struct program *p)
{
	return one_in(p, 2) ? VITRO_F32 : pick(p, 0, VITRO_DTYPE_COUNT - 1);
}

static int64_t some_size(struct program *p)
{
	static const int64_t sizes[] = { 1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 24, 32, 33, 50, 64, 130 };

	return one_in(p, 150) ? 0 : CHOOSE(p, sizes);
}

struct vitro_type some_type(struct program *p, enum vitro_dtype dtype)
{
	struct vitro_type type = { dtype, one_in(p, 2) ? 4 : pick(p, 0, 5) };

	do {
		for (int axis = 0; axis < type.rank; axis++)
			type.shape[axis] = some_size(p);
	} while (vitro_type_count(&type) > ELEMENT_LIMIT / 2);
	return type;
}

/* An earlier value of @type, or a new one that broadcasts to it. */
vitro_value partner(struct growth *g, struct vitro_type type)
{
	int kept = pick(g->p, 0, 2);

	for (int tries = 0; tries < 6; tries++) {
		vitro_value value = g->values[pick(g->p, 0, g->count - 1)];
		struct vitro_type other = vitro_value_type(value);

		if (vitro_type_equal(&other, &type))
			return value;
	}
	for (int axis = 0; axis < type.rank; axis++)
		if (pick(g->p, 0, 1) >= kept)
			type.shape[axis] = 1;
	return input_or_constant(g->p, type);
}

static bool allowed(const struct growth *g, struct vitro_node node, enum vitro_op op)
{
	return (vitro_op_info(op)->kinds & vitro_dtype_kind(node.type.dtype)) &&
	       !(g->exact && rounds_freely(&node));
}

static void grow_elementwise(struct growth *g, vitro_value x, struct vitro_type type)
{
	enum vitro_op op = pick(g->p, VITRO_OP_NEG, VITRO_OP_SELECT);
	vitro_value y;

	if (!allowed(g, (struct vitro_node){ .op = op, .type = type }, op))
		op = VITRO_OP_CONVERT;
	if (op == VITRO_OP_CONVERT) {
		keep(g, vitro_convert(x, some_dtype(g->p)));
		return;
	}
	if (op == VITRO_OP_BITCAST) {
		do
			type.dtype = pick(g->p, VITRO_I8, VITRO_F64);
		while (vitro_dtype_size(type.dtype) != vitro_dtype_size(vitro_value_type(x).dtype));
		keep(g, vitro_graph_add(x.graph, op, &x, 1, &type, NULL));
		return;
	}
	if (vitro_op_info(op)->operands == 1) {
		keep(g, vitro_unary(op, x));
		return;
	}
	y = partner(g, type);
	if ((op == VITRO_OP_DIV || op == VITRO_OP_REM) &&
	    vitro_dtype_kind(type.dtype) != VITRO_KIND_FLOAT)
		y = named(vitro_binary(VITRO_OP_OR, y, vitro_literal(y, 1)));
	type.dtype = VITRO_BOOL;
	if (op == VITRO_OP_SELECT)
		keep(g, vitro_select(partner(g, type), x, y));
	else if (op == VITRO_OP_DIV || op == VITRO_OP_REM || one_in(g->p, 2))
		keep(g, vitro_binary(op, x, y));
	else
		keep(g, vitro_binary(op, y, x));
}

static void grow_transpose(struct growth *g, vitro_value x, struct vitro_type type)
{
	int perm[VITRO_MAX_RANK] = { 0 };

	for (int i = 0; i < type.rank; i++) {
		int j = pick(g->p, 0, i);

		perm[i] = perm[j];
		perm[j] = i;
	}
	keep(g, vitro_raw_transpose(x, perm));
}

static void grow_reshape(struct growth *g, vitro_value x, struct vitro_type type)
{
	int64_t left = vitro_type_count(&type), shape[VITRO_MAX_RANK];
	int rank = pick(g->p, 1, 4);

	for (int i = 0; i < rank - 1; i++) {
		shape[i] = i < type.rank && one_in(g->p, 2) ? type.shape[i] : pick(g->p, 1, 16);
		while (shape[i] > 1 && left % shape[i])
			shape[i]--;
		shape[i] = vitro_max(shape[i], 1);
		left /= shape[i];
	}
	shape[rank - 1] = left;
	keep(g, vitro_raw_reshape(x, rank, shape));
}

static void grow_broadcast(struct growth *g, vitro_value x, struct vitro_type type)
{
	for (int axis = 0; axis < type.rank; axis++)
		if (type.shape[axis] == 1 && vitro_type_count(&type) < ELEMENT_LIMIT / 20)
			type.shape[axis] = pick(g->p, 1, 20);
	keep(g, vitro_broadcast(x, type.rank, type.shape));
}

static void grow_slice(struct growth *g, vitro_value x, struct vitro_type type)
{
	static const int64_t steps[] = { 1, 1, 1, 1, 2, 3, -1, -2 };
	int64_t start[VITRO_MAX_RANK], count[VITRO_MAX_RANK], step[VITRO_MAX_RANK];

	for (int axis = 0; axis < type.rank; axis++) {
		int64_t size = type.shape[axis], skipped = size ? pick(g->p, 0, (size - 1) / 3) : 0;

		step[axis] = size ? CHOOSE(g->p, steps) : 1;
		start[axis] = step[axis] > 0 ? skipped : size - 1 - skipped;
		count[axis] = vitro_div_up(size - skipped, llabs(step[axis]));
	}
	keep(g, vitro_slice(x, start, count, step));
}

static void grow_pad(struct growth *g, vitro_value x, struct vitro_type type)
{
	int64_t low[VITRO_MAX_RANK], high[VITRO_MAX_RANK];

	for (int axis = 0; axis < type.rank; axis++) {
		low[axis] = one_in(g->p, 2) ? pick(g->p, 0, 3) : 0;
		high[axis] = one_in(g->p, 2) ? pick(g->p, 0, 3) : 0;
	}
	keep(g, vitro_raw_pad(x, input_or_constant(g->p, (struct vitro_type){ type.dtype }), low,
			      high));
}

static void grow_concat(struct growth *g, vitro_value x, struct vitro_type type)
{
	int count = one_in(g->p, 5) ? 11 : pick(g->p, 1, 3);
	int axis = pick(g->p, 0, type.rank - 1);
	vitro_value parts[11];

	for (int i = 0; i < count; i++) {
		type.shape[axis] = pick(g->p, 0, 3);
		parts[i] = i == count / 2 ? x : input_or_constant(g->p, type);
	}
	keep(g, vitro_concat(parts, count, axis));
}

static vitro_value some_indices(struct program *p, struct vitro_type type, int64_t size)
{
	struct vitro_tensor *indices = random_tensor(p, type);

	for (int64_t i = 0; i < vitro_type_count(&type); i++)
		vitro_scalar_store(type.dtype, vitro_tensor_data(indices), i,
				   (union vitro_scalar){ .i = pick(p, -size, size - 1) });
	return one_in(p, 2) ? as_input(p, indices) : as_constant(p, indices);
}

static void grow_gather(struct growth *g, vitro_value x, struct vitro_type type)
{
	int axis = pick(g->p, 0, type.rank - 1);
	int64_t size = type.shape[axis];
	bool along = one_in(g->p, 2);
	vitro_value indices;

	type.shape[axis] = size ? pick(g->p, 1, 2 * size) : 0;
	if (!along)
		type = TYPE(VITRO_I64, type.shape[axis]);
	type.dtype = one_in(g->p, 2) ? VITRO_I64 : VITRO_I32;
	indices = some_indices(g->p, type, size);
	keep(g, along ? vitro_take_along(x, indices, axis) : vitro_raw_take(x, indices, axis));
}

static void grow_iota(struct growth *g, vitro_value x, struct vitro_type type)
{
	if (type.dtype != VITRO_BOOL)
		keep(g,
		     vitro_binary(VITRO_OP_SUB, x,
				  named(vitro_iota(x.graph, &type, pick(g->p, 0, type.rank - 1)))));
}

/* A product of many floats overflows sooner or later by its order, so that is tested apart. */
static enum vitro_op some_combiner(struct growth *g, struct vitro_type type)
{
	static const enum vitro_op combiners[] = { VITRO_OP_ADD, VITRO_OP_ADD, VITRO_OP_MAX,
						   VITRO_OP_MIN, VITRO_OP_MUL, VITRO_OP_AND,
						   VITRO_OP_OR,	 VITRO_OP_XOR };
	struct vitro_node node = { VITRO_OP_REDUCE, .type = type };
	enum vitro_op combiner = node.attrs.reduce.combiner = CHOOSE(g->p, combiners);

	if (!allowed(g, node, combiner) || (combiner == VITRO_OP_MUL && rounds_freely(&node)))
		return VITRO_OP_MAX;
	return combiner;
}

/* Each update rounds, and they go in order, so even a sum is exact. */
void grow_scatter(struct growth *g, vitro_value x, struct vitro_type type)
{
	struct growth loose = { g->p };
	union vitro_attrs attrs = { .scatter.combiner = one_in(g->p, 2) ?
								VITRO_REPLACE :
								some_combiner(&loose, type) };
	int axis = pick(g->p, 0, type.rank - 1);
	int64_t size = type.shape[axis];
	vitro_value operands[3] = { x };
	struct vitro_type places;

	for (int i = 0; i < type.rank; i++)
		attrs.scatter.follows[i] = i == axis ? VITRO_INDEXED : i;
	type.shape[axis] = size ? pick(g->p, 1, size + 1) : 0;
	operands[1] = vitro_broadcast(partner(g, type), type.rank, type.shape);
	places = type;
	places.dtype = VITRO_I64;
	for (int i = 0; i < type.rank; i++)
		if (i != axis && !one_in(g->p, 4))
			places.shape[i] = 1;
	operands[2] = vitro_broadcast(some_indices(g->p, places, size), type.rank, type.shape);
	keep(g, vitro_graph_add(x.graph, VITRO_OP_SCATTER, operands, 3, NULL, &attrs));
}

static void grow_scan(struct growth *g, vitro_value x, struct vitro_type type)
{
	union vitro_attrs attrs = { .scan.combiner = some_combiner(g, type) };

	attrs.scan.axis = pick(g->p, 0, type.rank - 1);
	keep(g, vitro_graph_add(x.graph, VITRO_OP_SCAN, &x, 1, NULL, &attrs));
}

static void grow_sort(struct growth *g, vitro_value x, struct vitro_type type)
{
	union vitro_attrs attrs = { .axis = pick(g->p, 0, type.rank - 1) };
	vitro_value order = named(vitro_graph_add(x.graph, VITRO_OP_SORT, &x, 1, NULL, &attrs));

	keep(g, vitro_take_along(x, order, attrs.axis));
}

/* Often followed by what it takes to be a softmax or a norm. */
static void grow_reduce(struct growth *g, vitro_value x, struct vitro_type type)
{
	uint32_t axes =
		one_in(g->p, 2) ? 1U << (type.rank - 1) : pick(g->p, 1, (1 << type.rank) - 1);
	vitro_value reduced = keep(g, vitro_reduce(some_combiner(g, type), x, axes));

	for (int rounds = pick(g->p, 0, 2); rounds; rounds--) {
		x = named(vitro_binary(type.dtype == VITRO_BOOL ? VITRO_OP_XOR : VITRO_OP_SUB, x,
				       reduced));
		if (rounds == 1)
			keep(g, x);
		else
			reduced = keep(g, vitro_reduce(some_combiner(g, type), x, axes));
	}
}

static struct vitro_window some_window(struct program *p, const struct vitro_type *type, int rank)
{
	struct vitro_window window = { rank };

	for (int i = 0; i < rank; i++) {
		int64_t size = type->shape[type->rank - rank + i], reach;

		window.size[i] = pick(p, 1, 3);
		window.stride[i] = one_in(p, 2) ? 1 : pick(p, 1, 3);
		window.dilation[i] = 1 + one_in(p, 5);
		reach = (window.size[i] - 1) * window.dilation[i] + 1;
		window.low[i] = pick(p, 0, 2);
		window.high[i] = pick(p, 0, 1);
		window.high[i] = vitro_max(window.high[i], reach - size - window.low[i]);
	}
	return window;
}

static void grow_window(struct growth *g, vitro_value x, struct vitro_type type)
{
	struct vitro_window window =
		some_window(g->p, &type, pick(g->p, 1, vitro_min(type.rank, 3)));

	keep(g, vitro_window(some_combiner(g, type), x, &window));
}

static bool may_contract(const struct growth *g, struct vitro_type type)
{
	return allowed(g, (struct vitro_node){ VITRO_OP_MATMUL, .type = type }, VITRO_OP_MATMUL);
}

static void grow_matmul(struct growth *g, vitro_value x, struct vitro_type type)
{
	static const int flip[] = { 1, 0 };
	int64_t size = some_size(g->p), depth = type.shape[type.rank - 1];
	struct vitro_type other = type;

	if (!may_contract(g, type) ||
	    vitro_type_count(&type) / vitro_max(depth, 1) * size > ELEMENT_LIMIT)
		return;
	if (type.rank > 2 && one_in(g->p, 2) && size < 64) {
		other.shape[type.rank - 2] = depth;
		other.shape[type.rank - 1] = size;
		keep(g, vitro_raw_matmul(x, input_or_constant(g->p, other)));
	} else if (type.rank > 1 && one_in(g->p, 3)) {
		other = TYPE(type.dtype, size % 20, type.shape[type.rank - 2]);
		keep(g, vitro_raw_matmul(input_or_constant(g->p, other), x));
	} else if (type.rank > 1) {
		other = one_in(g->p, 2) ? TYPE(type.dtype, depth, size) :
					  TYPE(type.dtype, size, depth);
		keep(g, vitro_raw_matmul(x, other.shape[0] == depth ?
						    input_or_constant(g->p, other) :
						    vitro_raw_transpose(
							    input_or_constant(g->p, other), flip)));
	}
}

static void grow_conv(struct growth *g, vitro_value x, struct vitro_type type)
{
	struct vitro_type weights = type;
	struct vitro_window window;
	int64_t groups;

	if (type.rank < 3 || !type.shape[1] || !may_contract(g, type))
		return;
	window = some_window(g->p, &type, type.rank - 2);
	groups = one_in(g->p, 3) ? type.shape[1] : pick(g->p, 1, 2);
	groups -= type.shape[1] % groups;
	weights.shape[0] = groups * (groups > 2 ? 1 + one_in(g->p, 4) : pick(g->p, 1, 40));
	weights.shape[1] = type.shape[1] / groups;
	for (int i = 0; i < window.rank; i++)
		weights.shape[2 + i] = window.size[i];
	if (vitro_type_count(&type) / type.shape[1] * weights.shape[0] <= ELEMENT_LIMIT)
		keep(g, vitro_raw_conv(x, input_or_constant(g->p, weights), &window, groups));
}

void grow(struct growth *g)
{
	static void (*const ways[])(struct growth *, vitro_value, struct vitro_type) = {
		grow_transpose, grow_reshape, grow_broadcast, grow_slice,  grow_pad,
		grow_concat,	grow_gather,  grow_iota,      grow_reduce, grow_reduce,
		grow_window,	grow_matmul,  grow_matmul,    grow_conv,   grow_conv,
		grow_scatter,	grow_scan,    grow_sort,
	};
	vitro_value x = some_value(g);
	struct vitro_type type = vitro_value_type(x);

	if (!g->scalars && (vitro_type_count(&type) > ELEMENT_LIMIT ||
			    one_in(g->p, vitro_type_count(&type) < 4 ? 2 : 15)))
		keep(g, input(g->p, some_type(g->p, some_dtype(g->p))));
	else if (g->scalars || !type.rank || one_in(g->p, 2))
		grow_elementwise(g, x, type);
	else
		ways[pick(g->p, 0, VITRO_ARRAY_SIZE(ways) - (g->ordered ? 1 : 4))](g, x, type);
}
