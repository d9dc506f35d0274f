// SPDX-License-Identifier: Apache-2.0
/*
 * An argmax is two folds: a max, and then the least place whose value equals it.
 * A column has both from one pass, if it notes each place that takes the lead.
 */
#include <string.h>

#include "columns.h"

static const struct vitro_insn *operand(const struct vitro_kernel *kernel,
					const struct vitro_insn *insn, int i)
{
	const struct vitro_insn *found = &kernel->insns[insn->operands[i]];

	/* A register holds an f16 as it does the f32 that it widens to. */
	if (found->kind == VITRO_INSN_COMPUTE && found->op == VITRO_OP_CONVERT &&
	    (kernel->insns[found->operands[0]].dtype == found->dtype ||
	     kernel->insns[found->operands[0]].kind == VITRO_INSN_FOLD) &&
	    vitro_dtype_widened(found->dtype) == kernel->insns[found->operands[0]].dtype)
		return &kernel->insns[found->operands[0]];
	return found;
}

static bool computes(const struct vitro_insn *insn, enum vitro_op op)
{
	return insn->kind == VITRO_INSN_COMPUTE && insn->op == op;
}

static bool is_plain_load(const struct vitro_insn *insn)
{
	return insn->kind == VITRO_INSN_LOAD && !insn->n_guards && insn->operands[1] < 0;
}

static bool are_same(const struct vitro_insn *a, const struct vitro_insn *b)
{
	return a == b || (is_plain_load(a) && is_plain_load(b) && a->arg == b->arg &&
			  a->dtype == b->dtype && !memcmp(&a->at, &b->at, sizeof(a->at)));
}

/* Whether @test holds just where the operand of @extreme is its result. */
static bool finds(const struct vitro_kernel *kernel, const struct vitro_insn *test,
		  const struct vitro_insn *extreme)
{
	const struct vitro_insn *value = &kernel->insns[extreme->operands[0]], *nan;

	if (vitro_dtype_kind(value->dtype) == VITRO_KIND_FLOAT) {
		if (!computes(test, VITRO_OP_OR))
			return false;
		nan = operand(kernel, test, 1);
		test = operand(kernel, test, 0);
		if (!computes(nan, VITRO_OP_NE) || nan->operands[0] != nan->operands[1] ||
		    !are_same(&kernel->insns[nan->operands[0]], value))
			return false;
	}
	return computes(test, VITRO_OP_EQ) && are_same(&kernel->insns[test->operands[0]], value) &&
	       operand(kernel, test, 1) == extreme;
}

static bool counts_points(const struct vitro_kernel *kernel, const struct vitro_insn *index)
{
	struct vitro_affine point = { 0 };

	point.stride[kernel->n_parallel] = 1;
	return index->kind == VITRO_INSN_INDEX && !memcmp(&index->at, &point, sizeof(point));
}

static bool never_wins(const struct vitro_kernel *kernel, const struct vitro_insn *place,
		       const struct vitro_insn *fill)
{
	return fill->kind == VITRO_INSN_LITERAL &&
	       (place->op == VITRO_OP_MAX ? fill->literal.i <= 0 :
					    fill->literal.i >= vitro_kernel_folded(kernel));
}

/* The fold that the loop of @phase feeds, if it is the only one, and a max or a min. */
static const struct vitro_insn *lone_extreme(const struct vitro_kernel *kernel, int phase)
{
	int i = vitro_kernel_next_fold(kernel, phase, 0);

	if (i < 0 || vitro_kernel_next_fold(kernel, phase, i + 1) >= 0 ||
	    (kernel->insns[i].op != VITRO_OP_MAX && kernel->insns[i].op != VITRO_OP_MIN))
		return NULL;
	return &kernel->insns[i];
}

/* Whether anything but its fold would miss the second pass. */
static bool second_pass_shows(const struct vitro_kernel *kernel)
{
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		if (i->inner && i->phase &&
		    (i->kind == VITRO_INSN_STORE || i->tap >= 0 || i->flags ||
		     vitro_insn_can_fault(i)))
			return true;
	return schedule_is_debugged(kernel);
}

bool places_take_one_pass(const struct vitro_kernel *kernel)
{
	const struct vitro_insn *extreme = lone_extreme(kernel, 0),
				*place = lone_extreme(kernel, 1);
	const struct vitro_insn *choice;

	if (kernel->n_phases != 2 || kernel->n_dims != kernel->n_parallel + 1 || !extreme ||
	    !place || place->dtype != VITRO_I32 || extreme->dtype == VITRO_BOOL ||
	    second_pass_shows(kernel))
		return false;
	choice = operand(kernel, place, 0);
	return computes(choice, VITRO_OP_SELECT) &&
	       finds(kernel, operand(kernel, choice, 0), extreme) &&
	       counts_points(kernel, operand(kernel, choice, 1)) &&
	       never_wins(kernel, place, operand(kernel, choice, 2));
}

/* As wide as the values, where narrowing their masks would cross the lanes. */
static const char *place_type(struct schedule *s)
{
	return vitro_dtype_size(lone_extreme(s->kernel, 0)->dtype) == 8 ? "i64x" : "i32x";
}

void places_open(struct schedule *s)
{
	const struct vitro_insn *extreme = lone_extreme(s->kernel, 0);

	vitro_emit(s->e, "%s leader = %s;", vitro_emit_type(s->e, extreme->dtype),
		   schedule_identity(s, extreme));
	vitro_emit(s->e, "%s place = { 0 }, here = { 0 };", place_type(s));
}

void places_step(struct schedule *s)
{
	const struct vitro_insn *extreme = lone_extreme(s->kernel, 0);

	vitro_emit(s->e, "NOTE_%s(%s, place, leader, %s, %s, here);",
		   lone_extreme(s->kernel, 1)->op == VITRO_OP_MIN ? "FIRST" : "LAST", place_type(s),
		   extreme->op == VITRO_OP_MAX ? ">=" : "<=",
		   vitro_emit_name(s->e, extreme->operands[0]));
	vitro_emit(s->e, "here += 1;");
}
