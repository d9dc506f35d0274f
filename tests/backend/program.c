// SPDX-License-Identifier: Apache-2.0
/* Building seeded programs. */
#include <math.h>
#include <stdio.h>

#include "program.h"

int64_t pick(struct program *p, int64_t low, int64_t high)
{
	p->random = p->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return low + (int64_t)((p->random >> 24) % (uint64_t)(high - low + 1));
}

bool one_in(struct program *p, int n)
{
	return !pick(p, 0, n - 1);
}

static union vitro_scalar random_scalar(struct program *p, enum vitro_dtype dtype)
{
	static const double specials[] = { NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 0.5, 2.5 };
	bool special = p->specials && one_in(p, 40);

	if (dtype == VITRO_BOOL)
		return (union vitro_scalar){ .u = pick(p, 0, 1) };
	if (vitro_dtype_kind(dtype) != VITRO_KIND_FLOAT)
		return special ? vitro_op_identity(one_in(p, 2) ? VITRO_OP_MAX : VITRO_OP_MIN,
						   dtype) :
				 (union vitro_scalar){ .i = pick(p, -9, 70) };
	if (special)
		return (union vitro_scalar){ specials[pick(p, 0, VITRO_ARRAY_SIZE(specials) - 1)] };
	return (union vitro_scalar){ pick(p, -(1LL << 31), 1LL << 31) * 0x1p-30 };
}

struct vitro_tensor *random_tensor(struct program *p, struct vitro_type type)
{
	struct vitro_tensor *tensor = vitro_tensor_new(vitro_graph_context(p->graph), &type);
	int64_t count = vitro_type_count(&type);

	assert_non_null(tensor);
	for (int64_t i = 0; i < count; i++)
		vitro_scalar_store(type.dtype, vitro_tensor_data(tensor), i,
				   random_scalar(p, type.dtype));
	return tensor;
}

vitro_value as_input(struct program *p, struct vitro_tensor *tensor)
{
	assert_in_range(p->n_inputs, 0, PROGRAM_LIMIT - 1);
	if (p->in) {
		vitro_tensor_unref(tensor);
		return p->in[p->n_inputs++];
	}
	p->inputs[p->n_inputs++] = tensor;

	/* A stand-in, as an input cannot be added within a loop. Only the first is differentiated. */
	if (p->n_inputs > 1)
		return vitro_constant(p->graph, tensor);
	return vitro_input(p->graph, vitro_tensor_type(tensor));
}

vitro_value as_constant(struct program *p, struct vitro_tensor *tensor)
{
	vitro_value value = vitro_constant(p->graph, tensor);

	vitro_tensor_unref(tensor);
	return value;
}

vitro_value input(struct program *p, struct vitro_type type)
{
	return as_input(p, random_tensor(p, type));
}

vitro_value constant(struct program *p, struct vitro_type type)
{
	return as_constant(p, random_tensor(p, type));
}

vitro_value input_or_constant(struct program *p, struct vitro_type type)
{
	return one_in(p, 2) ? input(p, type) : constant(p, type);
}

vitro_value named(vitro_value value)
{
	char name[32];

	snprintf(name, sizeof(name), "n%d", value.node);
	vitro_origin_begin(value.graph, name, "Test", NULL, 0);
	vitro_origin_output(name, value);
	vitro_origin_end(value.graph);
	return value;
}

void output(struct program *p, vitro_value value)
{
	assert_in_range(p->n_outputs, 0, PROGRAM_LIMIT - 1);
	p->outputs[p->n_outputs++] = named(value);
}

static void build_in(struct program *p, struct vitro_graph *graph, const vitro_value *in)
{
	p->graph = graph;
	p->in = in;
	p->random = p->seed * 0x9e3779b97f4a7c15ULL + 1;
	p->specials = false;
	p->n_inputs = p->n_outputs = 0;
	p->build(p);
	if (vitro_graph_status(graph))
		fail_msg("seed %d: %s", (int)p->seed, vitro_error(vitro_graph_context(graph)));
}

static void body(struct vitro_graph *graph, const vitro_value *in, vitro_value *out, void *data)
{
	struct program *p = data;

	build_in(p, graph, in ?: p->outputs);
	for (int i = 0; i < p->n_outputs; i++)
		out[i] = p->outputs[i];
}

struct vitro_function *program_function(struct program *p, struct vitro_context *ctx)
{
	struct vitro_graph *graph = vitro_graph_new(ctx);
	struct vitro_function *function;

	build_in(p, graph, NULL);
	vitro_graph_free(graph);
	function = vitro_function_new(ctx, body, p->n_inputs, p->n_outputs, p);
	assert_non_null(function);
	return function;
}

void program_clear(struct program *p)
{
	for (int i = 0; i < p->n_inputs; i++)
		vitro_tensor_unref(p->inputs[i]);
}
