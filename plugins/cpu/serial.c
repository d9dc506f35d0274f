// SPDX-License-Identifier: Apache-2.0
/* Loops and branches on scalars, as C's own. They call the backend only to show, push or pop. */
#include "schedule.h"

VITRO_EMBED(scalar_maths, "plugins/cpu/serial.jit.h");

struct serial {
	struct schedule s;
	int loops; /* that are open */
	int depth;
	bool is_loop[VITRO_MAX_DEPTH];
};

static void emit_act(struct vitro_emitter *e, int index, const char *data)
{
	vitro_emit(e, "if (frame->act(frame, %d, %s))", index, data);
	vitro_emit(e, "\treturn;");
}

/* Through a copy in memory, so that the value itself can stay in its register. */
static void emit_exchange(struct vitro_emitter *e, int index, int value, bool receives)
{
	enum vitro_dtype dtype = e->kernel->insns[value].dtype;
	const char *name = vitro_emit_name(e, value),
		   *stored = vitro_emit_text(e, "stored%d", index);

	vitro_emit(e, "%s %s = %s;", vitro_storage_type(dtype), stored,
		   vitro_emit_to_storage(e, dtype, name));
	emit_act(e, index, vitro_emit_text(e, "&%s", stored));
	if (receives)
		vitro_emit(e, "%s = %s;", name, vitro_emit_from_storage(e, dtype, stored));
}

static void emit_control(struct serial *serial, int index)
{
	struct vitro_emitter *e = serial->s.e;
	const struct vitro_insn *insn = &e->kernel->insns[index];

	switch (insn->op) {
	case VITRO_OP_WHILE:
		vitro_emit(e, "for (i64 turn%d = 0;; turn%d++) {", serial->loops, serial->loops);
		serial->is_loop[serial->depth++] = true;
		serial->loops++;
		break;
	case VITRO_OP_TEST:
		vitro_emit(e, "if (!%s)", vitro_emit_name(e, insn->operands[0]));
		vitro_emit(e, "\tbreak;");
		break;
	case VITRO_OP_IF:
		vitro_emit(e, "if (%s) {", vitro_emit_name(e, insn->operands[0]));
		serial->is_loop[serial->depth++] = false;
		break;
	case VITRO_OP_ELSE:
		vitro_emit(e, "} else {");
		break;
	case VITRO_OP_END:
		vitro_emit(e, "}");
		serial->loops -= serial->is_loop[--serial->depth];
		break;
	case VITRO_OP_ENTER:
		for (int i = 0; i < serial->loops; i++)
			vitro_emit(e, "frame->iteration[%d] = turn%d;", i, i);
		emit_act(e, index, "0");
		break;
	default:
		emit_exchange(e, index, insn->operands[0], insn->op == VITRO_OP_POP);
	}
}

static int lower_serial(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct serial serial = { 0 };
	struct vitro_emitter *e;

	schedule_begin(&serial.s, code, kernel, 0);
	schedule_scalars(&serial.s);
	vitro_code_need(code, scalar_maths);
	e = serial.s.e;
	for (int i = 0; i < kernel->n_insns; i++) {
		const struct vitro_insn *insn = &kernel->insns[i];

		if (insn->kind == VITRO_INSN_CONTROL)
			emit_control(&serial, i);
		else
			vitro_emit_insn(e, i);
		if (vitro_insn_can_fault(insn) && !insn->side) {
			vitro_emit(e, "if (frame->failed)");
			vitro_emit(e, "\treturn;");
		}
		if (insn->tap >= 0)
			emit_exchange(e, i, i, false);
	}
	return schedule_end(&serial.s, 1, 0);
}

static bool claims_serial(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	return kernel->form == VITRO_FORM_SERIAL;
}

const struct vitro_lowering_ops cpu_serial = {
	.name = "serial",
	.backend = "cpu",
	.priority = 10,
	.claims = claims_serial,
	.lower = lower_serial,
};
