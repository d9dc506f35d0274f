// SPDX-License-Identifier: Apache-2.0
/* Instructions as statements: definitions, checks and the steps of folds. */
#include <math.h>

#include "emitter.h"
#include "lanes.h"

static bool is_uniform(const struct vitro_emitter *e, const struct vitro_insn *insn)
{
	if (!e->dialect->lanes || e->lane_dim < 0)
		return true;
	for (int i = 0; i < 3; i++)
		if (insn->operands[i] >= 0 && !e->uniform[insn->operands[i]])
			return false;
	return vitro_insn_can_fault(insn) ||
	       (!lane_stride(e, &insn->at) && !row_stride(e, &insn->at) &&
		guards_are_uniform(e, insn));
}

static void define(struct vitro_emitter *e, int insn, const char *value, bool stops)
{
	if (e->failed)
		return;
	if (e->declared)
		vitro_emit(e, "%s = %s;", vitro_emit_name(e, insn), value);
	else
		vitro_emit(e, "%s %s = %s;", vitro_emit_type(e, e->kernel->insns[insn].dtype),
			   vitro_emit_name(e, insn), value);
	e->uniform[insn] = !e->dialect->lanes || e->lane_dim < 0;
	emit_note_definition(e, insn, stops);
}

void vitro_emit_define(struct vitro_emitter *e, int insn, const char *value)
{
	define(e, insn, value, true);
	if (e->kernel->insns[insn].flags)
		emit_flag(e, insn);
}

void vitro_emit_recall(struct vitro_emitter *e, int insn, const char *value)
{
	define(e, insn, value, false);
}

/* @scalar, which speaks of lane "l", for each real lane; once, where they are all the same. */
static const char *each_live_lane(struct vitro_emitter *e, const struct vitro_insn *insn,
				  const char *scalar)
{
	const char *type =
		insn->kind == VITRO_INSN_OFFSET ? vitro_emit_type(e, insn->dtype) : "i64x";

	if (!e->dialect->lanes)
		return scalar;
	if (is_uniform(e, insn))
		return vitro_emit_text(e, "ONCE(%s, %s)", type, scalar);
	return vitro_emit_text(e, "EACH(%s, l < %s ? %s : 0)", type, e->live_lanes, scalar);
}

static const char *offset_value(struct vitro_emitter *e, int index)
{
	const struct vitro_insn *insn = &e->kernel->insns[index];
	bool at_once = insn->dtype == VITRO_I32 && !is_uniform(e, insn);
	const char *indices = at_once ? emit_indices(e, insn, insn) : NULL;
	const char *offset = vitro_emit_text(e, "checked_index(frame, %d, %s, %s, %" PRId64 ")",
					     index, at_lane(e, &insn->at, "l"),
					     at_once ? vitro_emit_text(e, "%s[l]", indices) :
						       lane_value(e, insn->operands[0], "l"),
					     insn->index.size);

	if (at_once)
		offset = vitro_emit_text(e, "INDICES(%s, %" PRId64 ", %s, %s)", indices,
					 insn->index.size, e->live_lanes,
					 each_live_lane(e, insn, offset));
	offset = vitro_emit_text(e, "%s * %" PRId64, offset, insn->index.stride);
	if (insn->operands[1] >= 0)
		offset = vitro_emit_text(e, "%s + %s", offset,
					 at_once ? vitro_emit_name(e, insn->operands[1]) :
						   lane_value(e, insn->operands[1], "l"));
	return at_once ? offset : each_live_lane(e, insn, offset);
}

/* Such a divisor needs no check, and compilers turn it into a product, on whole vectors too. */
static bool divides_by_constant(const struct vitro_emitter *e, const struct vitro_insn *insn)
{
	const struct vitro_insn *divisor;

	if (insn->kind != VITRO_INSN_COMPUTE || !vitro_insn_can_fault(insn))
		return false;
	divisor = &e->kernel->insns[insn->operands[1]];
	return e->dialect->lanes && divisor->kind == VITRO_INSN_LITERAL && divisor->literal.i > 0;
}

static void check_divisor(struct vitro_emitter *e, int index)
{
	const struct vitro_insn *insn = &e->kernel->insns[index];
	const char *check =
		vitro_emit_text(e, "checked_divisor(frame, %d, %s, %s != 0)", index,
				at_lane(e, &insn->at, "l"), lane_value(e, insn->operands[1], "l"));

	vitro_emit(e, "%s;", each_live_lane(e, insn, check));
}

/* Against a constant that is a number, one hardware instruction gets NaN right. */
static const char *bounded_value(struct vitro_emitter *e, const struct vitro_insn *insn,
				 const char *const operands[3])
{
	const struct vitro_insn *bound = &e->kernel->insns[insn->operands[1]];
	bool lower = insn->op == VITRO_OP_MAX;

	if (!e->dialect->lanes || vitro_dtype_widened(insn->dtype) != VITRO_F32 ||
	    bound->kind != VITRO_INSN_LITERAL || isnan(bound->literal.f))
		return NULL;
	if (bound->literal.f != 0)
		return vitro_emit_text(e, "%s_f32x(%s, %s)", lower ? "greater" : "lesser",
				       operands[1], operands[0]);
	if (lower && !signbit(bound->literal.f))
		return vitro_emit_text(e, "relu_f32x(%s)", operands[0]);
	return NULL;
}

static const char *computed_value(struct vitro_emitter *e, const struct vitro_insn *insn)
{
	const char *operands[3] = { NULL }, *value = NULL;
	enum vitro_dtype dtype = insn->dtype;

	for (int i = 0; i < 3 && insn->operands[i] >= 0; i++) {
		operands[i] = vitro_emit_name(e, insn->operands[i]);
		dtype = e->kernel->insns[insn->operands[i]].dtype;
	}
	if (insn->op == VITRO_OP_CONVERT)
		return emit_convert(e, dtype, insn->dtype, operands[0]);
	if (insn->op == VITRO_OP_BITCAST)
		return emit_bitcast(e, dtype, insn->dtype, operands[0]);
	if (divides_by_constant(e, insn))
		return vitro_emit_text(e, "%s %c %s", operands[0],
				       insn->op == VITRO_OP_DIV ? '/' : '%', operands[1]);
	if (insn->op == VITRO_OP_MAX || insn->op == VITRO_OP_MIN)
		value = bounded_value(e, insn, operands);
	return value ?: emit_op(e, insn->op, dtype, operands);
}

static const char *index_value(struct vitro_emitter *e, const struct vitro_insn *insn)
{
	const char *first =
		emit_splat(e, vitro_dtype_name(insn->dtype), vitro_emit_affine(e, &insn->at));

	if (!lane_stride(e, &insn->at) && !row_stride(e, &insn->at))
		return first;
	return vitro_emit_text(e, "%s + %s", first,
			       lane_offsets(e, &insn->at, vitro_emit_type(e, insn->dtype)));
}

static const char *value_of(struct vitro_emitter *e, int index)
{
	const struct vitro_insn *insn = &e->kernel->insns[index];

	switch (insn->kind) {
	case VITRO_INSN_LITERAL:
		return vitro_emit_literal(e, insn->dtype, insn->literal);
	case VITRO_INSN_VARIABLE:
		return vitro_emit_literal(e, insn->dtype, (union vitro_scalar){ 0 });
	case VITRO_INSN_INDEX:
		return index_value(e, insn);
	case VITRO_INSN_OFFSET:
		return offset_value(e, index);
	case VITRO_INSN_LOAD:
		return emit_load(e, index);
	default:
		return computed_value(e, insn);
	}
}

void vitro_emit_insn(struct vitro_emitter *e, int index)
{
	const struct vitro_insn *insn = &e->kernel->insns[index];

	if (e->failed)
		return;
	if (insn->kind == VITRO_INSN_STORE) {
		emit_store(e, insn);
		return;
	}
	if (insn->kind == VITRO_INSN_ASSIGN) {
		vitro_emit(e, "%s = %s;", vitro_emit_name(e, insn->operands[1]),
			   vitro_emit_name(e, insn->operands[0]));
		return;
	}
	if (insn->kind == VITRO_INSN_COMPUTE && vitro_insn_can_fault(insn) &&
	    !divides_by_constant(e, insn))
		check_divisor(e, index);
	vitro_emit_define(e, index, value_of(e, index));
	e->uniform[index] = is_uniform(e, insn);
}

/* A register holds f16 and bf16 widened already, and not so a byte. */
static const char *folded_value(struct vitro_emitter *e, const struct vitro_insn *fold, int operand)
{
	enum vitro_dtype dtype = e->kernel->insns[fold->operands[operand]].dtype;
	const char *name = vitro_emit_name(e, fold->operands[operand]);

	return vitro_dtype_widened(dtype) == fold->dtype ?
		       name :
		       emit_convert(e, dtype, fold->dtype, name);
}

const char *vitro_emit_fold_step(struct vitro_emitter *e, const struct vitro_insn *fold,
				 const char *sum)
{
	const char *value = folded_value(e, fold, 0);

	if (fold->operands[1] < 0)
		return vitro_emit_binary(e, fold->op, fold->dtype, sum, value);
	return vitro_emit_multiply_add(e, fold->dtype, value, folded_value(e, fold, 1), sum);
}

const char *vitro_emit_sort_key(struct vitro_emitter *e, int value)
{
	enum vitro_dtype dtype = e->kernel->insns[value].dtype;
	const char *name = vitro_emit_name(e, value);

	if (vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT)
		return vitro_emit_text(e, "key_%s(%s)", vitro_emit_type(e, dtype), name);
	if (vitro_dtype_kind(dtype) == VITRO_KIND_SIGNED)
		return vitro_emit_text(e, "(u64)%s + (1UL << %zu)", name,
				       8 * vitro_dtype_size(dtype) - 1);
	return vitro_emit_to_storage(e, dtype, name);
}
