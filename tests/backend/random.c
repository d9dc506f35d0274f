// SPDX-License-Identifier: Apache-2.0
/*
 * Random graphs of every primitive, type and layout. With "flow", they have
 * loops, branches, stacks, gradients and prints too.
 *
 *	random [FIRST_SEED [COUNT [flow]]]
 */
#include <stdio.h>
#include <stdlib.h>

#include "growth.h"

#define STEPS 22

static bool with_flow;

static bool is_float(vitro_value value)
{
	return vitro_dtype_kind(vitro_value_type(value).dtype) == VITRO_KIND_FLOAT;
}

/* Of the sum of every float in scope, for the first. */
static void add_gradient(struct growth *g)
{
	vitro_value floats[VALUE_LIMIT], gradient;
	int count = 0;

	for (int i = 0; i < g->count; i++)
		if (is_float(g->values[i]))
			floats[count++] = g->values[i];
	vitro_backpropagate(g->p->graph, floats, NULL, count, g->values, 1, &gradient);
	keep(g, gradient);
	g->p->composed = true;
}

/* What no output needs is still probed, through side kernels. */
static void build_random(struct program *p)
{
	struct growth g = { p, .exact = with_flow ? p->seed % 3 : p->seed % 3 == 0,
			    .scalars = with_flow && p->seed % 2, .ordered = with_flow };
	bool differentiated = with_flow && p->seed % 5 < 2;
	enum vitro_dtype dtype;

	p->specials = one_in(p, 2);
	dtype = differentiated ? VITRO_F32 : some_dtype(p);
	keep(&g, input(p, g.scalars ? (struct vitro_type){ dtype } : some_type(p, dtype)));
	for (int step = 0; step < (with_flow ? STEPS / 3 : STEPS); step++)
		(with_flow ? grow_with_flow : grow)(&g);
	if (differentiated)
		add_gradient(&g);
	for (int i = 0; i < g.count; i++)
		if (i == g.count - 1 || one_in(p, 7))
			output(p, g.values[i]);
}

static void test_random_graph(void **state)
{
	CHECK(build_random, .seed = strtol((const char *)*state + sizeof("seed"), NULL, 10),
	      .can_print = with_flow);
}

int main(int argc, char **argv)
{
	long first = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 60;
	struct CMUnitTest *tests = calloc(count, sizeof(*tests));
	char(*names)[32] = calloc(count, sizeof(*names));
	int failed;

	with_flow = argc > 3;
	for (long i = 0; i < count; i++) {
		snprintf(names[i], sizeof(names[i]), "seed %ld", first + i);
		tests[i] = (struct CMUnitTest){ names[i], test_random_graph,
						.initial_state = names[i] };
	}
	failed = _cmocka_run_group_tests("random graphs", tests, count, NULL, NULL);
	free(names);
	free(tests);
	return failed != 0;
}
