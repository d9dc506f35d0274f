// SPDX-License-Identifier: Apache-2.0
/* A graph in the hands of the backend. */
#include "function.h"

/* @program has its graph. */
int program_compile(struct program *program, struct vitro_arena *arena,
		    const struct vitro_tap *taps, int n_taps)
{
	struct vitro_context *ctx = program->graph->ctx;
	int count = program->graph->outputs.count;

	program->results = vitro_arena_alloc(arena, count, sizeof(*program->results));
	program->buffers = vitro_arena_alloc(arena, count, sizeof(*program->buffers));
	if (!program->results || !program->buffers)
		return vitro_fail_memory(ctx);
	program->executable = ctx->backend->compile(ctx->device, program->graph, taps, n_taps);
	if (!program->executable)
		return vitro_error_status(ctx) ?: VITRO_ESYSTEM;
	program->executable->device = ctx->device;
	return 0;
}

/* Leaves new tensors in the results, on failure too. */
int program_launch(struct program *program, void *const *inputs, struct vitro_run *run)
{
	const struct vitro_graph *graph = program->graph;
	struct vitro_context *ctx = graph->ctx;

	for (int i = 0; i < graph->outputs.count; i++) {
		struct vitro_tensor *result =
			tensor_new_on_device(ctx, &graph->nodes[graph->outputs.items[i]].type);

		if (!result)
			return vitro_error_status(ctx) ?: VITRO_ESYSTEM;
		program->results[i] = result;
		program->buffers[i] = ctx->backend->alloc ? result->buffer : result->data;
	}
	return ctx->backend->launch(program->executable, inputs, program->buffers, run);
}

void program_drop_results(struct program *program)
{
	for (int i = 0; i < program->graph->outputs.count; i++) {
		vitro_tensor_unref(program->results[i]);
		program->results[i] = NULL;
	}
}

void program_destroy(struct program *program)
{
	if (program->executable)
		program->graph->ctx->backend->destroy(program->executable);
}
