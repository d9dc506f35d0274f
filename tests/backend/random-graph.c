// SPDX-License-Identifier: Apache-2.0
/* A whole random graph, from its seed. */
#include "growth.h"

#define STEPS 22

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
void build_random(struct program *p)
{
	bool with_flow = p->can_print;
	struct growth g = { p, .exact = with_flow ? p->seed % 3 : p->seed % 3 == 0,
			    .scalars = with_flow && p->seed % 2, .ordered = with_flow };
	bool differentiated = with_flow && p->seed % 5 < 2;
	enum vitro_dtype dtype;

	g.differentiated = differentiated;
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
