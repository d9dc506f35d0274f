// SPDX-License-Identifier: Apache-2.0
/* A kernel that only moves 16-bit floats takes them as bits, and need not widen and narrow them. */
#include "schedule.h"

static bool only_moves(const struct vitro_kernel *kernel, const struct vitro_insn *insn)
{
	const struct vitro_insn *insns = kernel->insns;

	if (insn->flags)
		return false;
	if (insn->kind != VITRO_INSN_COMPUTE || insn->op == VITRO_OP_SELECT)
		return true;
	if (vitro_is_half(insn->dtype) || vitro_is_half(insns[insn->operands[0]].dtype))
		return insn->op == VITRO_OP_CONVERT &&
		       insns[insn->operands[0]].dtype == insn->dtype;
	return true;
}

static bool claims_moves(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	bool has_halves = false;

	if ((kernel->form != VITRO_FORM_MAP && kernel->form != VITRO_FORM_SCATTER) ||
	    kernel->n_taps || kernel->announces || schedule_is_debugged(kernel))
		return false;
	for (int i = 0; i < kernel->n_insns; i++) {
		if (!only_moves(kernel, &kernel->insns[i]))
			return false;
		has_halves |= vitro_is_half(kernel->insns[i].dtype);
	}
	return has_halves;
}

/* The arguments keep their types, from which a store knows which bits are a NaN. */
static int lower_moves(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct vitro_kernel *copy = vitro_plan_copy_kernel(code->plan, kernel);

	if (!copy)
		return VITRO_ENOMEM;
	for (struct vitro_insn *i = copy->insns; i < copy->insns + copy->n_insns; i++) {
		uint16_t bits;

		if (!vitro_is_half(i->dtype))
			continue;
		vitro_scalar_store(i->dtype, &bits, 0, i->literal);
		i->literal.u = bits;
		i->dtype = VITRO_U16;
	}
	return vitro_code_lower(code, copy);
}

const struct vitro_lowering_ops cpu_moves = {
	.name = "moves",
	.backend = "cpu",
	.priority = 30,
	.claims = claims_moves,
	.lower = lower_moves,
};
