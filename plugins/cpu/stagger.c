// SPDX-License-Identifier: Apache-2.0
/*
 * A long chain of arithmetic fills the processor's queues with instructions that
 * must wait. So a map's loop is cut before its first costly function, and each turn
 * does the front of the next vector, and then the back of this one.
 *
 * The processors with narrow vectors have shorter queues, and fewer registers. There,
 * each costly function gets a loop of its own, over a batch that stays in the L1 cache.
 */
#include "schedule.h"

/* A shorter stage is not worth the copies, and a shorter loop is not worth its start. */
#define STAGE_STEPS 2
#define VECTORS 32

#define BATCH_VECTORS 64

static bool is_costly(const struct vitro_insn *insn)
{
	return insn->kind == VITRO_INSN_COMPUTE &&
	       (insn->op == VITRO_OP_EXP || insn->op == VITRO_OP_LOG || insn->op == VITRO_OP_TANH ||
		insn->op == VITRO_OP_ERF) &&
	       insn->dtype != VITRO_F64;
}

static int first_costly(const struct vitro_kernel *kernel, int from)
{
	while (from < kernel->n_insns && !is_costly(&kernel->insns[from]))
		from++;
	return from;
}

static bool is_worth_a_stage(const struct vitro_kernel *kernel, int first, int end)
{
	int steps = 0;

	for (int i = first; i < end; i++)
		steps += kernel->insns[i].kind == VITRO_INSN_COMPUTE;
	return steps >= STAGE_STEPS;
}

/* Where the stage that starts at @first ends. */
static int next_cut(const struct vitro_kernel *kernel, int first)
{
	int costly = first_costly(kernel, first);

	if (is_worth_a_stage(kernel, first, costly))
		return costly;
	return is_worth_a_stage(kernel, costly + 1, kernel->n_insns) ? costly + 1 : kernel->n_insns;
}

/* Taps and a debugger follow one vector at a time. */
bool stagger_pays(const struct schedule *s, int64_t length)
{
	const struct vitro_kernel *kernel = s->kernel;

	if (kernel->form != VITRO_FORM_MAP || kernel->n_taps || schedule_is_debugged(kernel) ||
	    length < VECTORS * s->lanes || next_cut(kernel, 0) == kernel->n_insns)
		return false;
	return cpu_has_narrow_vectors(s->target) || next_cut(kernel, 0) == first_costly(kernel, 0);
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

static void emit_staggered(struct schedule *s, int cut)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_emitter *e = s->e;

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

static void emit_stage(struct schedule *s, int first, int end)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_emitter *e = s->e;

	for_each_held(i, kernel, end)
		if (i >= first)
			schedule_vectors(s, i, "held", BATCH_VECTORS);
	vitro_emit(e, "for (i64 k = 0, i = head; k < batch; k++, i += LANES) {");
	for_each_held(i, kernel, first)
		vitro_emit_recall(e, i, vitro_emit_text(e, "held%d[k]", i));
	schedule_insns(s, first, end);
	for_each_held(i, kernel, end)
		if (i >= first)
			vitro_emit(e, "held%d[k] = %s;", i, vitro_emit_name(e, i));
	vitro_emit(e, "}");
}

static void emit_batches(struct schedule *s)
{
	vitro_emit(s->e, "while (i + LANES <= past) {");
	vitro_emit(s->e, "const i64 head = i, batch = MIN((u64)(past - i) / LANES, %d);",
		   BATCH_VECTORS);
	for (int first = 0; first < s->kernel->n_insns; first = next_cut(s->kernel, first))
		emit_stage(s, first, next_cut(s->kernel, first));
	vitro_emit(s->e, "i += batch * LANES;");
	vitro_emit(s->e, "}");
}

void stagger_emit(struct schedule *s, int lane_dim)
{
	schedule_lanes(s, lane_dim, s->lanes);
	if (cpu_has_narrow_vectors(s->target))
		emit_batches(s);
	else
		emit_staggered(s, next_cut(s->kernel, 0));
}
