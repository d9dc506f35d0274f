// SPDX-License-Identifier: Apache-2.0
/* The reference backend: it evaluates one node after another, as the core defines them. */
#include <stdlib.h>
#include <string.h>
#include <vitro/plugin.h>

#define NO_TAP (-1)

struct slot {
	int last_use; /* the last node that reads it, or 0; an output's is past the end */
	int tap;
	bool observed; /* a tap needs it */
	bool essential; /* an output needs it */

	/* During a run, one or the other. */
	struct vitro_tensor *value;
	const char *fault;
};

struct interpreter {
	struct vitro_executable base;
	struct vitro_context *ctx;
	const struct vitro_graph *graph;
	const struct vitro_node *nodes;
	int n_nodes;
	const int *outputs;
	int n_outputs;
	struct slot *slots;
	struct vitro_tensor **operands;
	struct vitro_arena faults;
};

static bool has_device(struct vitro_plugin *plugin, int index)
{
	if (index)
		vitro_fail(vitro_plugin_context(plugin), VITRO_EINVAL,
			   "there is no device %d: ref has only device 0", index);
	return !index;
}

static void *or_fail(struct vitro_context *ctx, void *allocated)
{
	if (!allocated)
		vitro_fail_memory(ctx);
	return allocated;
}

static char *ref_describe(struct vitro_plugin *plugin, int index)
{
	if (!has_device(plugin, index))
		return NULL;
	return or_fail(vitro_plugin_context(plugin), strdup("an interpreter on one host thread"));
}

static struct vitro_device *ref_open(struct vitro_plugin *plugin, int index)
{
	if (!has_device(plugin, index))
		return NULL;
	return or_fail(vitro_plugin_context(plugin), calloc(1, sizeof(struct vitro_device)));
}

static void ref_close(struct vitro_device *device)
{
	free(device);
}

static void ref_destroy(struct vitro_executable *executable)
{
	struct interpreter *ref = vitro_container_of(executable, struct interpreter, base);

	free(ref->operands);
	free(ref->slots);
	free(ref);
}

static bool is_needed(const struct slot *slot)
{
	return slot->essential || slot->observed;
}

static void plan_slots(struct interpreter *ref, const struct vitro_tap *taps, int n_taps)
{
	struct slot *slots = ref->slots;

	for (int i = 0; i < ref->n_nodes; i++)
		slots[i].tap = NO_TAP;
	for (int i = 0; i < n_taps; i++) {
		slots[taps[i].node].tap = i;
		slots[taps[i].node].observed = true;
	}
	for (int i = 0; i < ref->n_outputs; i++) {
		slots[ref->outputs[i]].essential = true;
		slots[ref->outputs[i]].last_use = ref->n_nodes;
	}
	for (int i = ref->n_nodes - 1; i >= 0; i--) {
		for (int j = 0; is_needed(&slots[i]) && j < ref->nodes[i].n_operands; j++) {
			struct slot *operand = &slots[ref->nodes[i].operands[j]];

			operand->essential |= slots[i].essential;
			operand->observed |= slots[i].observed;
			operand->last_use = operand->last_use ?: i;
		}
	}
}

static struct vitro_executable *ref_compile(struct vitro_device *device,
					    const struct vitro_graph *graph,
					    const struct vitro_tap *taps, int n_taps)
{
	struct interpreter *ref = or_fail(device->ctx, calloc(1, sizeof(*ref)));
	int64_t most_operands = 1;

	if (!ref)
		return NULL;
	ref->ctx = device->ctx;
	ref->graph = graph;
	ref->nodes = vitro_graph_nodes(graph, &ref->n_nodes);
	ref->outputs = vitro_graph_outputs(graph, &ref->n_outputs);
	for (int i = 0; i < ref->n_nodes; i++)
		most_operands = vitro_max(most_operands, ref->nodes[i].n_operands);
	ref->slots = or_fail(ref->ctx, calloc(ref->n_nodes + 1, sizeof(*ref->slots)));
	ref->operands = or_fail(ref->ctx, calloc(most_operands, sizeof(*ref->operands)));
	if (!ref->slots || !ref->operands) {
		ref_destroy(&ref->base);
		return NULL;
	}
	plan_slots(ref, taps, n_taps);
	return &ref->base;
}

/* Copied, since an observer may keep it after the caller has freed its own. */
static struct vitro_tensor *copy_input(struct interpreter *ref, const struct vitro_node *node,
				       void *const *inputs)
{
	struct vitro_tensor *copy = vitro_tensor_new(ref->ctx, &node->type);

	if (copy)
		memcpy(vitro_tensor_data(copy), inputs[node->attrs.input],
		       vitro_type_bytes(&node->type));
	return copy;
}

/* A fault that no output depends on stays in the slot, and passes to what reads it. */
static int evaluate(struct interpreter *ref, int index, void *const *inputs)
{
	const struct vitro_node *node = &ref->nodes[index];
	struct slot *slot = &ref->slots[index];
	const char *message;

	for (int i = 0; i < node->n_operands; i++) {
		ref->operands[i] = ref->slots[node->operands[i]].value;
		slot->fault = slot->fault ?: ref->slots[node->operands[i]].fault;
	}
	if (slot->fault)
		return 0;
	slot->value = node->op == VITRO_OP_INPUT ?
			      copy_input(ref, node, inputs) :
			      vitro_node_evaluate(ref->graph, index, ref->operands);
	if (slot->value)
		return 0;
	if (slot->essential || vitro_error_status(ref->ctx) != VITRO_EFAULT)
		return vitro_error_status(ref->ctx);
	message = vitro_error(ref->ctx);
	slot->fault = vitro_arena_strndup(&ref->faults, message, strlen(message));
	return slot->fault ? 0 : vitro_fail_memory(ref->ctx);
}

static void release_by(struct slot *slot, int node)
{
	if (slot->last_use > node)
		return;
	vitro_tensor_unref(slot->value);
	slot->value = NULL;
	slot->fault = NULL;
}

static int step(struct interpreter *ref, int index, void *const *inputs, struct vitro_run *run)
{
	const struct vitro_node *node = &ref->nodes[index];
	struct slot *slot = &ref->slots[index];
	int status = evaluate(ref, index, inputs);

	for (int i = 0; i < node->n_operands; i++)
		release_by(&ref->slots[node->operands[i]], index);
	if (!status && slot->tap != NO_TAP) {
		if (slot->fault)
			vitro_fail(ref->ctx, VITRO_EFAULT, "%s", slot->fault);
		status = vitro_deliver(run, slot->tap, NULL, slot->value);
	}
	release_by(slot, index);
	return status;
}

static int ref_launch(struct vitro_executable *executable, void *const *inputs,
		      void *const *outputs, struct vitro_run *run)
{
	struct interpreter *ref = vitro_container_of(executable, struct interpreter, base);
	int status = 0;

	for (int i = 0; !status && i < ref->n_nodes; i++)
		if (is_needed(&ref->slots[i]))
			status = step(ref, i, inputs, run);
	for (int i = 0; !status && i < ref->n_outputs; i++) {
		struct vitro_tensor *value = ref->slots[ref->outputs[i]].value;
		const struct vitro_type *type = vitro_tensor_type(value);

		memcpy(outputs[i], vitro_tensor_data(value), vitro_type_bytes(type));
		vitro_canonicalise_nans(type->dtype, outputs[i], vitro_type_count(type));
	}
	for (int i = 0; i < ref->n_nodes; i++)
		release_by(&ref->slots[i], ref->n_nodes);
	vitro_arena_clear(&ref->faults);
	return status;
}

static const struct vitro_backend_ops ref_backend = {
	.name = "ref",
	.taps = true,
	.describe = ref_describe,
	.open = ref_open,
	.close = ref_close,
	.compile = ref_compile,
	.destroy = ref_destroy,
	.launch = ref_launch,
};

static int ref_init(struct vitro_plugin *plugin)
{
	return vitro_register_backend(plugin, &ref_backend);
}

VITRO_PLUGIN(.name = "ref", .summary = "a plain interpreter, to hold other backends to",
	     .init = ref_init);
