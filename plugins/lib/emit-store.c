// SPDX-License-Identifier: Apache-2.0
/* Stores as statements, and the short cuts that 16-bit floats take on their way to memory. */
#include "emitter.h"
#include "lanes.h"

/* Its first operand, if that comes just before it: the operands of that are then in reach too. */
static const struct vitro_insn *just_made(const struct vitro_emitter *e,
					  const struct vitro_insn *user)
{
	int before = user - e->kernel->insns - 1;

	if (before < 0 || user->operands[0] != before || user[-1].phase != user->phase ||
	    user[-1].inner != user->inner)
		return NULL;
	return user - 1;
}

/* The same, past conversions that change nothing. */
static const struct vitro_insn *source_of(const struct vitro_emitter *e,
					  const struct vitro_insn *store)
{
	const struct vitro_insn *made = just_made(e, store);

	while (made && made->kind == VITRO_INSN_COMPUTE && made->op == VITRO_OP_CONVERT &&
	       e->kernel->insns[made->operands[0]].dtype == made->dtype)
		made = just_made(e, made);
	return made;
}

/* Storing an f16 rounds it. So one that was only just computed goes as it was before its rounding. */
static const char *unrounded(struct vitro_emitter *e, const struct vitro_insn *made)
{
	if (made->kind != VITRO_INSN_COMPUTE || made->dtype != VITRO_F16)
		return NULL;
	if (made->op == VITRO_OP_ADD || made->op == VITRO_OP_SUB || made->op == VITRO_OP_MUL ||
	    made->op == VITRO_OP_DIV)
		return vitro_emit_binary(e, made->op, VITRO_F32,
					 vitro_emit_name(e, made->operands[0]),
					 vitro_emit_name(e, made->operands[1]));
	if (made->op == VITRO_OP_CONVERT && e->kernel->insns[made->operands[0]].dtype == VITRO_F32)
		return vitro_emit_name(e, made->operands[0]);
	return NULL;
}

static const char *stored_value(struct vitro_emitter *e, const struct vitro_insn *store)
{
	const struct vitro_insn *made = e->dialect->lanes ? source_of(e, store) : NULL;
	enum vitro_dtype dtype = e->kernel->args[store->arg].dtype;
	const char *value;

	value = (made ? unrounded(e, made) : NULL) ?: vitro_emit_name(e, store->operands[0]);

	/* A lowering may have taken 16-bit floats as their bits. */
	if (store->canonical && store->dtype != dtype)
		return vitro_emit_text(e, "canonical_%s%s(%s)", vitro_dtype_name(dtype),
				       emit_suffix(e), value);
	if (store->canonical)
		value = vitro_emit_text(e, "canonical_%s(%s)", vitro_emit_type(e, store->dtype),
					value);
	return vitro_emit_to_storage(e, store->dtype, value);
}

void emit_store(struct vitro_emitter *e, const struct vitro_insn *store)
{
	const char *type = vitro_storage_type(store->dtype), *value = stored_value(e, store);
	const char *at = vitro_emit_affine(e, &store->at);
	int64_t stride = lane_stride(e, &store->at);

	if (store->operands[1] >= 0)
		at = vitro_emit_text(e, "%s + %s", at, lane_value(e, store->operands[1], "0"));
	if (!stride)
		vitro_emit(e, "%s = %s%s;", vitro_emit_write(e, store->arg, at), value,
			   e->dialect->lanes ? "[0]" : "");
	else if (stride == 1 && e->streams)
		vitro_emit(e, "STREAM(%s, %s, %s, %s);", type, lanes_at(e, store, at), value,
			   e->live_lanes);
	else if (stride == 1)
		vitro_emit(e, "store_%sx(%s, %s, %s);", type, lanes_at(e, store, at), value,
			   e->live_lanes);
	else
		vitro_emit(e, "scatter_%sx(%s, %" PRId64 ", %s, %s);", type, lanes_at(e, store, at),
			   stride, value, e->live_lanes);
}
