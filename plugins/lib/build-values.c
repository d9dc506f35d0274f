// SPDX-License-Identifier: Apache-2.0
/* The instructions that compute each kind of item. */
#include "builder.h"

struct vitro_insn insn_for(const struct item *item, enum vitro_insn_kind kind,
			   enum vitro_dtype dtype)
{
	return (struct vitro_insn){
		.kind = kind,
		.dtype = dtype,
		.operands = { NONE, NONE, NONE },
		.node = NONE,
		.inner = item->inner,
		.side = !item->vital,
		.phase = item->phase,
		.tap = NONE,
	};
}

int add_insn(struct builder *b, const struct vitro_insn *insn)
{
	struct vitro_kernel *k = &b->kernel;
	struct vitro_insn *added = vitro_push(k->insns, k->n_insns, b->insn_capacity);
	int loop = insn->phase - (insn->kind == VITRO_INSN_FOLD && !insn->inner);

	if (!added || b->failed)
		return build_fail(b);
	*added = *insn;
	for (int i = 0; i < 3; i++)
		if (insn->operands[i] >= 0 && k->insns[insn->operands[i]].inner)
			k->insns[insn->operands[i]].saved |=
				k->insns[insn->operands[i]].phase < loop;
	if (insn->inner)
		k->n_phases = vitro_max(k->n_phases, insn->phase + 1);
	return k->n_insns - 1;
}

static int add_literal(struct builder *b, const struct item *user, enum vitro_dtype dtype,
		       union vitro_scalar value)
{
	struct vitro_insn insn = insn_for(user, VITRO_INSN_LITERAL, dtype);

	insn.literal = value;
	return add_insn(b, &insn);
}

static int add_convert(struct builder *b, const struct item *user, int operand,
		       enum vitro_dtype dtype)
{
	struct vitro_insn insn = insn_for(user, VITRO_INSN_COMPUTE, dtype);

	insn.op = VITRO_OP_CONVERT;
	insn.operands[0] = operand;
	return add_insn(b, &insn);
}

struct vitro_insn load_of(struct builder *b, const struct item *user, const struct item *operand,
			  struct vitro_affine at)
{
	struct vitro_insn insn = insn_for(user, VITRO_INSN_LOAD, operand->type.dtype);

	insn.arg = arg_of(b, root_of(b->p, operand), false);
	insn.node = operand->node;
	insn.at = at;
	return insn;
}

/* Keep those of @guards that can fail, and return whether there are any. */
static bool set_guards(struct builder *b, struct vitro_insn *load, const struct vitro_guard *guards,
		       int count)
{
	load->guards = vitro_arena_alloc(&b->p->scratch, count, sizeof(*guards));
	if (!load->guards)
		return build_fail(b);
	for (int i = 0; i < count; i++)
		if (space_guard_can_fail(b, &guards[i]))
			load->guards[load->n_guards++] = guards[i];
	return load->n_guards;
}

static bool is_literal(const struct builder *b, const struct item *operand,
		       union vitro_scalar *value)
{
	const struct item *root = root_of(b->p, operand);

	if (root->kind != ITEM_SOURCE || root->op != VITRO_OP_CONSTANT ||
	    vitro_type_count(&root->type) != 1)
		return false;
	*value = vitro_scalar_load(root->type.dtype, vitro_tensor_data(root->attrs->constant), 0);
	return true;
}

/* An iota's element is its own address. */
static int add_index(struct builder *b, const struct item *user, const struct item *operand)
{
	struct vitro_insn insn = insn_for(user, VITRO_INSN_INDEX,
					  operand->type.dtype == VITRO_I32 ? VITRO_I32 : VITRO_I64);

	insn.at = space_affine(b, operand->view.offset, operand->view.stride, user->inner);
	return add_convert(b, user, add_insn(b, &insn), operand->type.dtype);
}

int add_operand(struct builder *b, const struct item *user, int i)
{
	static const int64_t still[VITRO_MAX_RANK];
	const struct item *operand = operand_of(b->p, user, i);
	const struct item *root = root_of(b->p, operand);
	const int64_t *strides = operand->type.rank ? operand->view.stride : still;
	union vitro_scalar value;
	struct vitro_insn load;

	if (root->group == user->group)
		return root->insn;
	if (is_literal(b, operand, &value))
		return add_literal(b, user, operand->type.dtype, value);
	if (root->op == VITRO_OP_IOTA && used_in_place(user, i))
		return add_index(b, user, operand);
	load = load_of(b, user, operand,
		       space_affine(b, operand->view.offset, strides, user->inner));
	load.named = name_alone(b, operand);
	return add_insn(b, &load);
}

static struct vitro_affine element_of(const struct builder *b, const struct item *item)
{
	int64_t strides[VITRO_MAX_RANK];

	vitro_type_strides(&(item->op == VITRO_OP_SCATTER ? operand_of(b->p, item, 1) : item)->type,
			   strides);
	return space_affine(b, 0, strides, item->inner);
}

static int add_elementwise(struct builder *b, const struct item *item)
{
	struct vitro_insn insn = insn_for(item, VITRO_INSN_COMPUTE, item->type.dtype);

	insn.op = item->op;
	for (int i = 0; i < item->n_operands; i++)
		insn.operands[i] = i && item->operands[i] == item->operands[0] ?
					   insn.operands[0] :
					   add_operand(b, item, i);
	if (vitro_insn_can_fault(&insn))
		insn.at = element_of(b, item);
	return add_insn(b, &insn);
}

/* Operand @i, placed at @start in the result, and @fill around it. */
static int add_placed(struct builder *b, const struct item *item, int i, const int64_t *start,
		      int fill)
{
	const struct item *part = operand_of(b->p, item, i);
	struct vitro_guard guards[VITRO_MAX_RANK];
	int64_t offset = part->view.offset;
	struct vitro_insn load;

	for (int axis = 0; axis < item->type.rank; axis++) {
		offset -= start[axis] * part->view.stride[axis];
		guards[axis] =
			space_guard(b, axis, start[axis], part->type.shape[axis], item->inner);
	}
	load = load_of(b, item, part, space_affine(b, offset, part->view.stride, item->inner));
	if (set_guards(b, &load, guards, item->type.rank))
		load.operands[0] = fill;
	return add_insn(b, &load);
}

static int add_zero(struct builder *b, const struct item *item)
{
	return add_literal(b, item, item->type.dtype, (union vitro_scalar){ 0 });
}

static int add_concat(struct builder *b, const struct item *item)
{
	int64_t start[VITRO_MAX_RANK] = { 0 };
	int axis = item->attrs->axis;
	int value = add_zero(b, item);

	for (int i = 0; i < item->n_operands; i++) {
		value = add_placed(b, item, i, start, value);
		start[axis] += operand_of(b->p, item, i)->type.shape[axis];
	}
	return value;
}

/* The load of a gather, or of what a scatter updates. Index operands start at @next_index. */
static struct vitro_insn indexed_load(struct builder *b, const struct item *item,
				      const int *follows, int next_index)
{
	const struct item *data = operand_of(b->p, item, 0);
	int64_t strides[VITRO_MAX_RANK] = { 0 };
	bool is_short = b->p->options->short_offsets &&
			vitro_type_count(&root_of(b->p, data)->type) <= INT32_MAX / 2 &&
			vitro_type_count(&data->type) <= INT32_MAX / 2;
	int offset = NONE;
	struct vitro_insn load;

	for (int axis = 0; axis < data->type.rank; axis++) {
		struct vitro_insn insn =
			insn_for(item, VITRO_INSN_OFFSET, is_short ? VITRO_I32 : VITRO_I64);

		if (follows[axis] != VITRO_INDEXED) {
			strides[follows[axis]] += data->view.stride[axis];
			continue;
		}
		insn.node = item->node;
		insn.operands[0] = add_operand(b, item, next_index++);
		insn.operands[1] = offset;
		insn.at = element_of(b, item);
		insn.index.axis = axis;
		insn.index.size = data->type.shape[axis];
		insn.index.stride = data->view.stride[axis];
		offset = add_insn(b, &insn);
	}
	load = load_of(b, item, data, space_affine(b, data->view.offset, strides, item->inner));
	load.operands[1] = offset;
	return load;
}

static int add_gather(struct builder *b, const struct item *item)
{
	struct vitro_insn load = indexed_load(b, item, item->attrs->gather.follows, 1);

	return add_insn(b, &load);
}

void add_scatter(struct builder *b, struct item *item)
{
	struct vitro_insn combine = insn_for(item, VITRO_INSN_COMPUTE, item->type.dtype);
	int value = add_operand(b, item, 1);
	struct vitro_insn access = indexed_load(b, item, item->attrs->scatter.follows, 2);

	combine.op = item->attrs->scatter.combiner;
	if (combine.op != VITRO_REPLACE) {
		combine.operands[0] = add_insn(b, &access);
		combine.operands[1] = value;
		value = add_insn(b, &combine);
	}
	access.kind = VITRO_INSN_STORE;
	access.operands[0] = value;
	access.arg = arg_of(b, item, true);
	access.canonical = shows_nans(home_of(b->p, item));
	add_insn(b, &access);
}

/* Of a scan or a sort. */
static int add_running_fold(struct builder *b, const struct item *item)
{
	struct vitro_insn fold =
		insn_for(item, VITRO_INSN_FOLD, vitro_dtype_widened(item->type.dtype));

	fold.op = item->op == VITRO_OP_SCAN ? item->attrs->scan.combiner : item->op;
	fold.operands[0] = add_operand(b, item, 0);
	return add_convert(b, item, add_insn(b, &fold), item->type.dtype);
}

static int add_anchor_load(struct builder *b, const struct item *loop, int i,
			   const struct vitro_insn *fold)
{
	const struct item *operand = operand_of(b->p, loop, i);
	struct vitro_guard guards[VITRO_MAX_WINDOW];
	struct vitro_affine at;
	int n_guards = space_anchor_access(b, i, &at, guards);
	struct vitro_insn load = load_of(b, loop, operand, at);

	if (set_guards(b, &load, guards, n_guards))
		load.operands[0] =
			add_literal(b, loop, load.dtype, vitro_op_identity(fold->op, load.dtype));
	return add_insn(b, &load);
}

static int add_fold(struct builder *b, const struct item *item)
{
	struct vitro_insn fold =
		insn_for(item, VITRO_INSN_FOLD, vitro_dtype_widened(item->type.dtype));
	struct item loop = *item; /* the item as its operands see it */
	int result;

	loop.inner = true;
	loop.phase--;
	fold.node = item->node;
	if (item->op == VITRO_OP_REDUCE) {
		fold.op = item->attrs->reduce.combiner;
		fold.operands[0] = add_operand(b, &loop, 0);
	} else {
		fold.op = item->op == VITRO_OP_WINDOW ? item->attrs->window.combiner : VITRO_OP_ADD;
		for (int i = 0; i < item->n_operands; i++)
			fold.operands[item->planar ? 1 - i : i] =
				add_anchor_load(b, &loop, i, &fold);
	}
	result = add_insn(b, &fold);
	return fold.dtype == item->type.dtype ? result :
						add_convert(b, item, result, item->type.dtype);
}

int add_value(struct builder *b, const struct item *item)
{
	switch (item->op) {
	case VITRO_OP_CONSTANT:
		return add_literal(b, item, item->type.dtype, item->fill);
	case VITRO_OP_IOTA:
		return add_index(b, item, item);
	case VITRO_OP_PAD:
		return add_placed(b, item, 0, item->attrs->pad.low, add_operand(b, item, 1));
	case VITRO_OP_CONCAT:
		return add_concat(b, item);
	case VITRO_OP_GATHER:
		return add_gather(b, item);
	case VITRO_OP_SCAN:
	case VITRO_OP_SORT:
		return add_running_fold(b, item);
	case VITRO_OP_REDUCE:
	case VITRO_OP_WINDOW:
	case VITRO_OP_MATMUL:
	case VITRO_OP_CONV:
		return add_fold(b, item);
	default:
		return add_elementwise(b, item);
	}
}
