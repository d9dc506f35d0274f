// SPDX-License-Identifier: Apache-2.0
/* Functions: tracing them, and the cache of what they compile to. */
#include <stdlib.h>

#include "function.h"

#define CACHE_SIZE 32

struct vitro_function {
	struct vitro_context *ctx;
	struct vitro_arena arena;
	struct vitro_signature signature;
	vitro_body_fn body;
	void *data;
	struct vitro_program *program; /* where it was loaded */

	/* Held while the body runs or is compiled. Calls that hit the cache do not wait for it. */
	pthread_mutex_t trace_lock;

	pthread_mutex_t cache_lock;
	struct specialisation *cache[CACHE_SIZE]; /* the most recently used first */
	int n_cached;
};

/* Input types, as whichever of the two the caller has. */
struct input_types {
	const struct vitro_type *types;
	struct vitro_tensor *const *tensors;
};

static const struct vitro_type *input_type(struct input_types inputs, int index)
{
	return inputs.tensors ? &inputs.tensors[index]->type : &inputs.types[index];
}

static struct vitro_function *allocate(struct vitro_context *ctx, vitro_body_fn body, void *data)
{
	struct vitro_function *function = calloc(1, sizeof(*function));

	if (!function) {
		vitro_fail_memory(ctx);
		return NULL;
	}
	function->ctx = ctx;
	function->body = body;
	function->data = data;
	function->trace_lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	function->cache_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	return function;
}

struct vitro_function *vitro_function_new(struct vitro_context *ctx, vitro_body_fn body,
					  int n_inputs, int n_outputs, void *data)
{
	struct vitro_function *function;

	if (!body || n_inputs < 0 || n_outputs < 0) {
		vitro_fail(ctx, VITRO_EINVAL, "a function needs a body, and counts from 0 up");
		return NULL;
	}
	function = allocate(ctx, body, data);
	if (!function)
		return NULL;
	function->signature.n_inputs = n_inputs;
	function->signature.n_outputs = n_outputs;
	if (!signature_make_generic(ctx, &function->arena, &function->signature))
		return function;
	vitro_function_free(function);
	return NULL;
}

/* Takes over @program, which is NULL after a failure. */
struct vitro_function *function_of_program(struct vitro_context *ctx, struct vitro_program *program,
					   const char *path)
{
	struct vitro_function *function;

	if (!program)
		return NULL;
	function = allocate(ctx, program->body, program);
	if (!function) {
		program->close(program);
		return NULL;
	}
	function->program = program;
	function->signature = program->signature;
	return function;
}

void vitro_function_free(struct vitro_function *function)
{
	if (!function)
		return;
	for (int i = 0; i < function->n_cached; i++)
		specialisation_unref(function->cache[i]);
	if (function->program)
		function->program->close(function->program);
	pthread_mutex_destroy(&function->cache_lock);
	pthread_mutex_destroy(&function->trace_lock);
	vitro_arena_clear(&function->arena);
	free(function);
}

struct vitro_context *vitro_function_context(const struct vitro_function *function)
{
	return function->ctx;
}

const struct vitro_signature *vitro_function_signature(const struct vitro_function *function)
{
	return &function->signature;
}

static void run_body(struct vitro_function *function, struct vitro_graph *graph,
		     struct input_types inputs)
{
	const struct vitro_signature *signature = &function->signature;
	struct vitro_arena *arena = &graph->arena;
	struct vitro_type *types = vitro_arena_alloc(arena, signature->n_inputs, sizeof(*types));
	vitro_value *in = vitro_arena_alloc(arena, signature->n_inputs, sizeof(*in));
	vitro_value *out = vitro_arena_alloc(arena, signature->n_outputs, sizeof(*out));

	if (!types || !in || !out) {
		graph_fail_memory(graph);
		return;
	}
	for (int i = 0; i < signature->n_inputs; i++)
		types[i] = *input_type(inputs, i);
	if (signature_check(function->ctx, signature, types))
		graph_keep_failure(graph);
	for (int i = 0; i < signature->n_inputs; i++)
		in[i] = vitro_input(graph, &types[i]);
	if (graph->status)
		return;
	function->body(graph, in, out, function->data);
	if (graph->origin_depth || graph->group_depth)
		vitro_graph_fail(graph, VITRO_EINVAL, "the body left an origin or a group open");
	if (graph->depth)
		vitro_graph_fail(graph, VITRO_EINVAL, "the body left a loop or a branch open");
	if (graph->inputs.count != signature->n_inputs || graph->outputs.count)
		vitro_graph_fail(graph, VITRO_EINVAL, "a body may not add inputs or outputs");
	for (int i = 0; i < signature->n_outputs; i++) {
		if (!out[i].graph)
			vitro_graph_fail(graph, VITRO_EINVAL, "the body did not set output '%s'",
					 signature->outputs[i].name);
		if (graph_owns(graph, out[i]))
			vitro_output(out[i]);
	}
}

static struct vitro_graph *trace(struct vitro_function *function, struct input_types inputs)
{
	struct vitro_graph *graph = vitro_graph_new(function->ctx);

	if (!graph)
		return NULL;
	run_body(function, graph, inputs);
	if (!vitro_graph_status(graph))
		return graph;
	vitro_graph_free(graph);
	return NULL;
}

static int lock_for_tracing(struct vitro_function *function)
{
	if (pthread_mutex_lock(&function->trace_lock))
		return vitro_fail(function->ctx, VITRO_EINVAL,
				  "a function cannot be used while this thread is compiling it");
	return 0;
}

struct vitro_graph *vitro_trace(struct vitro_function *function, const struct vitro_type *types)
{
	struct vitro_graph *graph;

	if (lock_for_tracing(function))
		return NULL;
	graph = trace(function, (struct input_types){ .types = types });
	pthread_mutex_unlock(&function->trace_lock);
	return graph;
}

static bool serves(const struct specialisation *special, struct input_types inputs)
{
	const struct vitro_graph *graph = special->graph;

	for (int i = 0; i < graph->inputs.count; i++)
		if (!vitro_type_equal(&graph->nodes[graph->inputs.items[i]].type,
				      input_type(inputs, i)))
			return false;
	return true;
}

/* Puts @special first, in place of entry @vacated, and takes the caller's reference. */
static void promote(struct vitro_function *function, struct specialisation *special, int vacated)
{
	for (; vacated; vacated--)
		function->cache[vacated] = function->cache[vacated - 1];
	function->cache[0] = special;
	atomic_fetch_add_explicit(&special->references, 1, memory_order_relaxed);
}

static struct specialisation *cache_find(struct vitro_function *function, struct input_types inputs)
{
	struct specialisation *found = NULL;

	pthread_mutex_lock(&function->cache_lock);
	for (int i = 0; !found && i < function->n_cached; i++) {
		if (serves(function->cache[i], inputs)) {
			found = function->cache[i];
			promote(function, found, i);
		}
	}
	pthread_mutex_unlock(&function->cache_lock);
	return found;
}

static void cache_add(struct vitro_function *function, struct specialisation *special)
{
	struct specialisation *evicted;

	pthread_mutex_lock(&function->cache_lock);
	evicted = function->cache[CACHE_SIZE - 1];
	function->n_cached += !evicted;
	promote(function, special, function->n_cached - 1);
	pthread_mutex_unlock(&function->cache_lock);
	specialisation_unref(evicted);
}

/* A new reference. */
static struct specialisation *specialise(struct vitro_function *function, struct input_types inputs)
{
	struct specialisation *special = cache_find(function, inputs);

	if (special || lock_for_tracing(function))
		return special;

	/* Another thread may have compiled it while this one waited. */
	special = cache_find(function, inputs);
	if (!special) {
		struct vitro_graph *graph = trace(function, inputs);

		special = graph ? specialisation_new(graph) : NULL;
		if (special)
			cache_add(function, special);
	}
	pthread_mutex_unlock(&function->trace_lock);
	return special;
}

static int last_failure(struct vitro_function *function)
{
	return vitro_error_status(function->ctx) ?: VITRO_ESYSTEM;
}

int vitro_compile(struct vitro_function *function, const struct vitro_type *types)
{
	struct specialisation *special =
		specialise(function, (struct input_types){ .types = types });

	if (!special)
		return last_failure(function);
	specialisation_unref(special);
	return 0;
}

static int check_present(struct vitro_function *function, struct vitro_tensor *const *inputs)
{
	for (int i = 0; i < function->signature.n_inputs; i++)
		if (!inputs || !inputs[i])
			return vitro_fail(function->ctx, VITRO_EINVAL, "input '%s' is missing",
					  function->signature.inputs[i].name);
	return 0;
}

int vitro_call(struct vitro_function *function, struct vitro_tensor *const *inputs,
	       struct vitro_tensor **outputs)
{
	int status = check_present(function, inputs);

	if (!status) {
		struct specialisation *special =
			specialise(function, (struct input_types){ .tensors = inputs });

		status = special ? specialisation_run(special, inputs, outputs) :
				   last_failure(function);
		specialisation_unref(special);
	}
	for (int i = 0; status && i < function->signature.n_outputs; i++)
		outputs[i] = NULL;
	return status;
}
