// SPDX-License-Identifier: Apache-2.0
/* A function, compiled for one set of input types, and a call of it. */
#include <stdlib.h>

#include "function.h"

static int compile(struct specialisation *special)
{
	struct vitro_context *ctx = special->ctx;
	int n_inputs = special->graph->inputs.count, status;
	struct probes *probes = &special->probes;

	special->inputs = vitro_arena_alloc(&special->arena, n_inputs, sizeof(*special->inputs));
	special->staging = vitro_arena_alloc(&special->arena, n_inputs, sizeof(*special->staging));
	if (!special->inputs || !special->staging)
		return vitro_fail_memory(ctx);
	status = context_start(ctx) ?: probes_plan(probes, special->graph);
	if (status)
		return status;
	vitro_log(ctx, VITRO_LOG_INFO, "compiling %d nodes with %d taps", special->graph->n_nodes,
		  probes->n_taps);
	if (ctx->backend->taps)
		return program_compile(&special->program, &special->arena, probes->taps,
				       probes->n_taps);
	status = program_compile(&special->program, &special->arena, NULL, 0);
	return status ?: sides_compile(special);
}

/* Takes over @graph, on failure too. */
struct specialisation *specialisation_new(struct vitro_graph *graph)
{
	struct specialisation *special = calloc(1, sizeof(*special));
	struct vitro_context *ctx = graph->ctx;
	int status;

	if (!special) {
		vitro_fail_memory(ctx);
		vitro_graph_free(graph);
		return NULL;
	}
	special->ctx = ctx;
	special->references = 1;
	special->graph = graph;
	special->program.graph = graph;
	special->lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	pthread_mutex_lock(&ctx->lock);
	status = compile(special);
	pthread_mutex_unlock(&ctx->lock);
	if (!status)
		return special;
	specialisation_unref(special);
	return NULL;
}

void specialisation_unref(struct specialisation *special)
{
	if (!special || atomic_fetch_sub(&special->references, 1) > 1)
		return;
	pthread_mutex_lock(&special->ctx->lock);
	for (int i = 0; i < special->n_sides; i++)
		program_destroy(&special->sides[i].program);
	program_destroy(&special->program);
	probes_clear(&special->probes);
	pthread_mutex_unlock(&special->ctx->lock);
	for (int i = 0; special->staging && i < special->graph->inputs.count; i++)
		vitro_tensor_unref(special->staging[i]);
	vitro_graph_free(special->graph);
	vitro_arena_clear(&special->arena);
	pthread_mutex_destroy(&special->lock);
	free(special);
}

static int upload_input(struct specialisation *special, int index, const void *data,
			const struct vitro_type *type)
{
	struct vitro_tensor **staging = &special->staging[index];
	struct vitro_context *ctx = special->ctx;

	*staging = *staging ?: tensor_new_on_device(ctx, type);
	if (!*staging)
		return vitro_error_status(ctx) ?: VITRO_ESYSTEM;
	special->inputs[index] = (*staging)->buffer;
	if (!(*staging)->buffer)
		return 0;
	return ctx->backend->upload(ctx->device, (*staging)->buffer, data, vitro_type_bytes(type));
}

static int bind_input(struct specialisation *special, int index, struct vitro_tensor *tensor)
{
	struct vitro_context *ctx = special->ctx;
	void *data;

	if (tensor->buffer && tensor->ctx == ctx) {
		special->inputs[index] = tensor->buffer;
		return 0;
	}
	data = vitro_tensor_data(tensor);
	if (!data)
		return vitro_fail(ctx, vitro_error_status(tensor->ctx), "%s",
				  vitro_error(tensor->ctx));
	if (ctx->backend->alloc)
		return upload_input(special, index, data, &tensor->type);
	special->inputs[index] = data;
	return 0;
}

static int run_locked(struct specialisation *special, struct vitro_tensor *const *inputs)
{
	struct vitro_run run = { .probes = &special->probes };
	int status = 0;

	for (int i = 0; !status && i < special->graph->inputs.count; i++)
		status = bind_input(special, i, inputs[i]);
	if (status)
		return status;
	status = run_begin(&run);
	status = status ?: program_launch(&special->program, special->inputs, &run);
	status = status ?: sides_run(special, &run);
	return run_end(&run, status);
}

/* @outputs is written last, and only on success, so it may be the same array as @inputs. */
int specialisation_run(struct specialisation *special, struct vitro_tensor *const *inputs,
		       struct vitro_tensor **outputs)
{
	struct program *program = &special->program;
	int status;

	if (pthread_mutex_lock(&special->lock))
		return vitro_fail(special->ctx, VITRO_EINVAL,
				  "an observer cannot call the function that it is watching");
	status = run_locked(special, inputs);
	for (int i = 0; !status && i < special->graph->outputs.count; i++) {
		outputs[i] = program->results[i];
		program->results[i] = NULL;
	}
	program_drop_results(program);
	pthread_mutex_unlock(&special->lock);
	return status;
}
