// SPDX-License-Identifier: Apache-2.0
/*
 * Long rows of several phases, such as a softmax's. One phase waits for memory, and
 * the next for arithmetic. So one loop takes them all at once, each on a row of its
 * own, and then hands each row on to the next phase.
 */
#include "rows.h"

/* Shorter rows go better in bands. */
#define LEAST_VECTORS 12
#define LEAST_ROWS 32

/* Of a prefetch, which runs on into the next row. */
#define ELEMENTS_AHEAD 1024

/* Each phase keeps its sums and its outer values in registers. */
#define PHASE_LIMIT 3
#define LEAST_REGISTERS 32

/* The last phase that uses an instruction. */
static int last_use(const struct vitro_kernel *kernel, int index)
{
	int last = -1;

	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		for (int j = 0; j < 3; j++)
			if (i->operands[j] == index)
				last = vitro_max(last, i->phase - (i->kind == VITRO_INSN_FOLD));
	return last;
}

/* For how many rows saved values are kept. A later phase reads a slot just before it is refilled. */
static int count_slots(const struct vitro_kernel *kernel)
{
	int slots = 1;

	for (int i = 0; i < kernel->n_insns; i++)
		if (kernel->insns[i].saved)
			slots = vitro_max(slots, last_use(kernel, i) - kernel->insns[i].phase);
	return slots;
}

/* Whether a row brings the value with it to @phase. */
static bool is_held(const struct vitro_kernel *kernel, int index, int phase)
{
	return !kernel->insns[index].inner && kernel->insns[index].phase <= phase &&
	       last_use(kernel, index) >= phase;
}

#define for_each_held(i, kernel, phase)             \
	for (int i = 0; i < (kernel)->n_insns; i++) \
		if (is_held(kernel, i, phase))

/* Opens a block for the row that is in @phase, if there is one. */
static void open_row(struct schedule *s, int phase)
{
	vitro_emit(s->e, "if (has_row%d) {", phase);
	s->e->counters[0].name = vitro_emit_text(s->e, "(unit - %d)", phase);
	if (s->e->worker)
		s->e->worker = s->e->counters[0].name;
	schedule_lanes(s, -1, 1);
	for_each_held(i, s->kernel, phase)
		vitro_emit_recall(s->e, i, vitro_emit_text(s->e, "held%d_%d", i, phase));
}

/* The outer instructions that lead to @phase. */
static void hand_on(struct schedule *s, int phase)
{
	schedule_outer(s, phase);
	if (phase < s->kernel->n_phases)
		for_each_held(i, s->kernel, phase)
			vitro_emit(s->e, "held%d_%d = %s;", i, phase, vitro_emit_name(s->e, i));
	vitro_emit(s->e, "}");
}

/* Of the rows that the first phase reads, and of those that any writes. */
static void prefetch_streams(struct schedule *s, int phase)
{
	const struct vitro_kernel *kernel = s->kernel;

	if (!prefetch_pays(s))
		return;
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		if (i->inner && i->phase == phase && i->at.stride[kernel->n_parallel - 1] &&
		    (!phase || i->kind == VITRO_INSN_STORE))
			prefetch_along(s, i, kernel->n_dims - 1, ELEMENTS_AHEAD);
}

#define for_each_phase_downward(phase, kernel) \
	for (int phase = (kernel)->n_phases - 1; phase >= 0; phase--)

static void emit_loop(struct rows *r)
{
	struct schedule *s = &r->s;
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_dims along = schedule_folded_dims(kernel);
	int64_t width;

	vitro_emit_bind(s->e, &along, "i");
	for_each_width(width, s, vitro_kernel_folded(kernel)) {
		for_each_phase_downward(phase, kernel) {
			open_row(s, phase);
			schedule_lanes(s, kernel->n_dims - 1, width);
			prefetch_streams(s, phase);
			rows_step(r, phase,
				  vitro_emit_text(s->e,
						  "(u64)(unit - %d) %% %d * " N " + (u64)i / LANES",
						  phase, count_slots(kernel), r->vectors));
			vitro_emit(s->e, "}");
		}
	}
	s->e->n_counters--;
}

static void emit_turn(struct rows *r)
{
	struct schedule *s = &r->s;

	vitro_emit(s->e, "i64 i = 0, past = " N ";", vitro_kernel_folded(s->kernel));
	for_each_phase_downward(phase, s->kernel) {
		vitro_emit(s->e, "const int has_row%d = WITHIN(unit - %d - begin, end - begin);",
			   phase, phase);
		rows_open_sums(r, phase);
	}
	schedule_lanes(s, -1, 1);
	vitro_emit(s->e, "if (has_row0) {");
	schedule_note(s, VITRO_EVERY_ROLE, TASK, { s->e->counters[0].dims, "unit", "unit + 1" },
		      { schedule_folded_dims(s->kernel), "0", "past" });
	hand_on(s, 0);
	emit_loop(r);
	for_each_phase_downward(phase, s->kernel) {
		open_row(s, phase);
		vitro_emit(s->e, "const int k = 0;");
		rows_open_band(r, phase);
		rows_close_sums(r, phase);
		rows_close_band(r, phase);
		hand_on(s, phase + 1);
	}
}

static int64_t count_rows(const struct vitro_kernel *kernel)
{
	struct vitro_dims rows = vitro_dims_range(0, kernel->n_parallel);

	return vitro_dims_extent(kernel, &rows);
}

static int lower_relay(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct vitro_dims rows = vitro_dims_range(0, kernel->n_parallel);
	struct rows r = { .height = 1,
			  .vectors = vitro_div_up(vitro_kernel_folded(kernel),
						  schedule_width(kernel, code)) };
	struct schedule *s = &r.s;

	schedule_begin(s, code, kernel, count_slots(kernel) * r.vectors);
	for_each_phase_downward(phase, kernel)
		for_each_held(i, kernel, phase)
			vitro_emit(s->e, "%s held%d_%d = { 0 };",
				   vitro_emit_type(s->e, kernel->insns[i].dtype), i, phase);

	/* One run of turns takes all of the task's rows. */
	vitro_emit(s->e, "for (; unit < end + %d; unit++) {", kernel->n_phases - 1);
	vitro_emit_bind(s->e, &rows, "unit");
	emit_turn(&r);
	vitro_emit(s->e, "}");
	return schedule_end(s, count_rows(kernel),
			    count_rows(kernel) * (schedule_cycles(kernel, false) +
						  schedule_cycles(kernel, true) * r.vectors));
}

/* The outer values of a row share one mark in their stage, so a tap needs them to come together. */
static bool claims_relay(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	const struct cpu_target *target = code->target;

	return kernel->n_phases > 1 && kernel->n_phases <= PHASE_LIMIT &&
	       target->isa->registers >= LEAST_REGISTERS && !kernel->chunk &&
	       !schedule_has_stream(kernel, 0) && !schedule_is_debugged(kernel) &&
	       count_rows(kernel) >= LEAST_ROWS &&
	       vitro_kernel_folded(kernel) >= LEAST_VECTORS * schedule_width(kernel, code) &&
	       cpu_rows.claims(kernel, code);
}

const struct vitro_lowering_ops cpu_relay = {
	.name = "relay",
	.backend = "cpu",
	.priority = 15,
	.claims = claims_relay,
	.lower = lower_relay,
};
