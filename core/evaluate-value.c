// SPDX-License-Identifier: Apache-2.0
/* Evaluating a value, at a cost that depends on its operands alone and not on the whole graph. */
#include <search.h>
#include <stdlib.h>

#include "graph.h"

/* A node that the value depends on. */
struct step {
	int node;
	int uses; /* by steps that are yet to run */
	struct vitro_tensor *result;
};

struct cone {
	const struct vitro_graph *graph;
	struct vitro_arena arena;
	void *by_node; /* a tsearch() tree of the steps */
	struct step **steps;
	int n_steps;
	int capacity;
};

static int compare_steps(const void *a, const void *b)
{
	return ((const struct step *)a)->node - ((const struct step *)b)->node;
}

static int compare_step_pointers(const void *a, const void *b)
{
	return compare_steps(*(struct step *const *)a, *(struct step *const *)b);
}

static void leave_in_arena(void *step)
{
}

static struct step *find_step(struct cone *cone, int node)
{
	struct step **found = tfind(&(struct step){ .node = node }, &cone->by_node, compare_steps);

	return found ? *found : NULL;
}

static bool use_node(struct cone *cone, int node)
{
	struct step *step = find_step(cone, node);

	if (!step) {
		step = vitro_arena_alloc(&cone->arena, 1, sizeof(*step));
		if (!step || !vitro_push(cone->steps, cone->n_steps, cone->capacity))
			return false;
		step->node = node;
		cone->steps[cone->n_steps - 1] = step;
		if (!tsearch(step, &cone->by_node, compare_steps))
			return false;
	}
	step->uses++;
	return true;
}

static int find_steps(struct cone *cone, int last)
{
	struct vitro_context *ctx = cone->graph->ctx;

	if (!use_node(cone, last))
		return vitro_fail_memory(ctx);
	for (int i = 0; i < cone->n_steps; i++) {
		const struct vitro_node *node = &cone->graph->nodes[cone->steps[i]->node];

		if (node->op == VITRO_OP_INPUT)
			return vitro_fail(
				ctx, VITRO_EUNSUPPORTED,
				"the value depends on an input, and is not known before the run");
		if (op_is_control(node->op))
			return vitro_fail(
				ctx, VITRO_EUNSUPPORTED,
				"the value depends on a loop, a branch or a stack, and is not known before the run");
		for (int j = 0; j < node->n_operands; j++)
			if (!use_node(cone, node->operands[j]))
				return vitro_fail_memory(ctx);
	}
	qsort(cone->steps, cone->n_steps, sizeof(*cone->steps), compare_step_pointers);
	return 0;
}

static int run_step(struct cone *cone, struct step *step)
{
	const struct vitro_node *node = &cone->graph->nodes[step->node];
	struct vitro_tensor **operands =
		vitro_arena_alloc(&cone->arena, node->n_operands, sizeof(*operands));

	if (!operands)
		return vitro_fail_memory(cone->graph->ctx);
	for (int i = 0; i < node->n_operands; i++)
		operands[i] = find_step(cone, node->operands[i])->result;
	step->result = vitro_node_evaluate(cone->graph, step->node, operands);
	for (int i = 0; i < node->n_operands; i++) {
		struct step *operand = find_step(cone, node->operands[i]);

		if (!--operand->uses) {
			vitro_tensor_unref(operand->result);
			operand->result = NULL;
		}
	}
	return step->result ? 0 : -1;
}

struct vitro_tensor *vitro_value_evaluate(vitro_value value)
{
	struct cone cone = { .graph = value.graph };
	struct vitro_tensor *result = NULL;
	int status;

	if (!graph_has(value.graph, value)) {
		if (value.graph)
			vitro_graph_status(value.graph);
		return NULL;
	}
	if (value.graph->nodes[value.node].op == VITRO_OP_CONSTANT)
		return vitro_node_evaluate(value.graph, value.node, NULL);
	status = find_steps(&cone, value.node);
	for (int i = 0; !status && i < cone.n_steps; i++)
		status = run_step(&cone, cone.steps[i]);
	if (!status)
		result = vitro_tensor_ref(find_step(&cone, value.node)->result);
	for (int i = 0; i < cone.n_steps; i++)
		vitro_tensor_unref(cone.steps[i]->result);
	tdestroy(cone.by_node, leave_in_arena);
	free(cone.steps);
	vitro_arena_clear(&cone.arena);
	return result;
}
