// SPDX-License-Identifier: Apache-2.0
/* In place of the backend suite's check.c, for a device that runs nothing: compile each program. */
#include "../backend/program.h"

static int want_all(void *data, const struct vitro_site *sites, int n_sites, unsigned int *wants,
		    void **state)
{
	for (int i = 0; i < n_sites; i++)
		wants[i] = VITRO_WANT_STATS | VITRO_WANT_VALUES;
	return 0;
}

static int ignore(void *data, void *state, const struct vitro_record *record)
{
	return 0;
}

/* With taps, whose source holds all that the plain kernels have. */
void check_program(struct program *p)
{
	static const struct vitro_observer_ops observer = { .plan = want_all, .record = ignore };
	static struct vitro_type types[PROGRAM_LIMIT];
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_function *function;

	assert_int_equal(vitro_observe(ctx, &observer, NULL), 0);
	function = program_function(p, ctx);
	for (int i = 0; i < p->n_inputs; i++)
		types[i] = *vitro_tensor_type(p->inputs[i]);
	if (vitro_compile(function, types))
		fail_msg("seed %d: %s", (int)p->seed, vitro_error(ctx));
	program_clear(p);
	vitro_function_free(function);
	vitro_context_free(ctx);
}
