// SPDX-License-Identifier: Apache-2.0
/* Abstract evaluation: outside jit, an operation gives its result's type at once. */
#include <stdio.h>
#include <vitro/vitro.h>

#define SHOW(value) puts(vitro_type_of(value).text)

static void mean(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_mean(in[0]);
}

int main(void)
{
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_graph *graph = ctx ? vitro_graph_new(ctx) : NULL;
	struct vitro_function *f, *slope;
	vitro_value integers, floats, x, gradient;

	if (!graph)
		return 1;
	integers = vitro_abstract(graph, VITRO_I32, 2, 2);
	floats = vitro_add(vitro_abstract(graph, VITRO_F32), integers);
	SHOW(vitro_add(1, integers));
	SHOW(floats);
	SHOW(vitro_mean(floats));
	SHOW(vitro_mul(integers, 0.5));

	x = vitro_name(vitro_abstract(graph, VITRO_F32, 2, 3), "x");
	SHOW(vitro_matmul(x, vitro_abstract(graph, VITRO_F32, 3, 1)));

	f = vitro_jit(ctx, mean, 1, 1, NULL);
	slope = vitro_grad(f, NULL, 1);
	vitro_inline(graph, slope, &floats, &gradient);
	SHOW(gradient);

	/* A mistake says where it is, and where each size came from. */
	vitro_matmul(vitro_tanh(x), vitro_name(integers, "w"));
	if (vitro_graph_status(graph))
		puts(vitro_error(ctx));

	vitro_function_free(slope);
	vitro_function_free(f);
	vitro_graph_free(graph);
	vitro_context_free(ctx);
	return 0;
}
