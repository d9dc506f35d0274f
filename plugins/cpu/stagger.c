// SPDX-License-Identifier: Apache-2.0
/*
 * A long chain of arithmetic fills the processor's queues with instructions that
 * must wait. So a map's loop is cut before its first costly function, and each turn
 * does the front of the next vector, and then the back of this one.
 */
#include "schedule.h"

/* A shorter front is not worth the copies, and a shorter loop is not worth its start. */
#define FRONT_STEPS 2
#define VECTORS 32

static bool is_costly(const struct vitro_insn *insn)
{
	return insn->kind == VITRO_INSN_COMPUTE &&
	       (insn->op == VITRO_OP_EXP || insn->op == VITRO_OP_LOG || insn->op == VITRO_OP_TANH ||
		insn->op == VITRO_OP_ERF) &&
	       insn->dtype != VITRO_F64;
}

/* Taps and a debugger follow one vector at a time. */
int stagger_find_cut(const struct schedule *s, int64_t length)
{
	const struct vitro_kernel *kernel = s->kernel;
	int cut = 0, steps = 0;

	if (kernel->form != VITRO_FORM_MAP || kernel->n_taps || schedule_is_debugged(kernel) ||
	    length < VECTORS * s->lanes)
		return 0;
	for (; cut < kernel->n_insns && !is_costly(&kernel->insns[cut]); cut++)
		steps += kernel->insns[cut].kind == VITRO_INSN_COMPUTE;
	return cut < kernel->n_insns && steps >= FRONT_STEPS ? cut : 0;
}

static bool crosses_cut(const struct vitro_kernel *kernel, int index, int cut)
{
	for (int i = cut; i < kernel->n_insns; i++)
		for (int j = 0; j < 3; j++)
			if (kernel->insns[i].operands[j] == index)
				return true;
	return false;
}

#define for_each_held(i, kernel, cut)   \
	for (int i = 0; i < (cut); i++) \
		if (crosses_cut(kernel, i, cut))

void stagger_emit(struct schedule *s, int lane_dim, int cut)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_emitter *e = s->e;

	schedule_lanes(s, lane_dim, s->lanes);
	for_each_held(i, kernel, cut)
		vitro_emit(e, "%s held%d = { 0 };", vitro_emit_type(e, kernel->insns[i].dtype), i);
	vitro_emit(e, "for (i64 ahead = i; i + LANES <= past; ahead += LANES) {");
	for_each_held(i, kernel, cut)
		vitro_emit_recall(e, i, vitro_emit_text(e, "held%d", i));
	vitro_emit(e, "if (ahead + LANES <= past) {");
	schedule_recount(s, "ahead");
	schedule_insns(s, 0, cut);
	for_each_held(i, kernel, cut)
		vitro_emit(e, "held%d = %s;", i, vitro_emit_name(e, i));
	schedule_recount(s, "i");
	vitro_emit(e, "}");
	vitro_emit(e, "if (ahead == i)");
	vitro_emit(e, "\tcontinue;");
	schedule_insns(s, cut, kernel->n_insns);
	vitro_emit(e, "i += LANES;");
	vitro_emit(e, "}");
}
