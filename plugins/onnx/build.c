// SPDX-License-Identifier: Apache-2.0
/* Turning a model into a graph of primitives, for one set of input types. */
#include <inttypes.h>

#include "operator.h"

/* The value of a tensor that nothing has made yet has no graph. */
static vitro_value tensor_value(const struct onnx_model *model, struct vitro_graph *graph,
				vitro_value *values, int tensor)
{
	if (!values[tensor].graph)
		values[tensor] = vitro_constant(graph, model->initializers[tensor]);
	return values[tensor];
}

static vitro_value run_operator(struct onnx_call *call)
{
	const struct onnx_node *node = call->node;
	enum vitro_dtype narrow = call->type.dtype, wide = vitro_dtype_widened(narrow);
	vitro_value result;

	if (node->op->flags & ONNX_FLOAT && vitro_dtype_kind(narrow) != VITRO_KIND_FLOAT)
		return onnx_invalid(call, "it takes floats, not %s", vitro_dtype_name(narrow));
	if (!(node->op->flags & ONNX_WIDEN) || wide == narrow)
		return node->op->build(call);

	for (int i = 0; i < node->n_inputs; i++)
		if (onnx_has(call, i) && vitro_value_type(call->in[i]).dtype == narrow)
			call->in[i] = vitro_convert(call->in[i], wide);
	call->type.dtype = wide;
	result = node->op->build(call);
	return vitro_convert(result, narrow);
}

static void refuse_leftovers(struct onnx_call *call)
{
	const struct onnx_node *node = call->node;

	for (int i = 0; i < node->n_attributes; i++)
		if (!(call->attributes_read & 1U << i))
			onnx_unsupported(call, "unsupported attribute '%s' at opset %" PRId64,
					 node->attributes[i].name, call->opset);
	for (int i = 0; i < node->n_outputs; i++)
		if (onnx_wants(call, i) && !call->out[i].graph)
			onnx_unsupported(call, "unsupported output %d, '%s'", i,
					 call->model->tensors.names[node->outputs[i]]);
}

static void build_node(struct onnx_call *call, vitro_value *values)
{
	const struct onnx_model *model = call->model;
	const struct onnx_node *node = call->node;

	call->in = onnx_scratch(call, node->n_inputs, sizeof(*call->in));
	call->out = onnx_scratch(call, node->n_outputs, sizeof(*call->out));
	if (!call->in || !call->out)
		return;

	/* Before the origin begins: a weight belongs to no one node. */
	for (int i = 0; i < node->n_inputs; i++)
		if (onnx_has(call, i))
			call->in[i] = tensor_value(model, call->graph, values, node->inputs[i]);
	if (node->n_inputs)
		call->type = vitro_value_type(call->in[0]);

	vitro_origin_begin(call->graph, node->name, node->op->name, model->file.path, 0);
	for (int i = 0; i < node->n_inputs; i++)
		if (onnx_has(call, i))
			vitro_origin_input(model->tensors.names[node->inputs[i]], call->in[i]);
	call->out[0] = run_operator(call);
	refuse_leftovers(call);
	for (int i = 0; i < node->n_outputs && !onnx_failed(call); i++) {
		if (onnx_wants(call, i)) {
			values[node->outputs[i]] = call->out[i];
			vitro_origin_output(model->tensors.names[node->outputs[i]], call->out[i]);
		}
	}
	vitro_origin_end(call->graph);
}

void onnx_build(struct vitro_graph *graph, const vitro_value *in, vitro_value *out, void *data)
{
	const struct onnx_model *model = vitro_container_of(data, struct onnx_model, program);
	const struct vitro_signature *signature = &model->program.signature;
	struct vitro_arena scratch = { 0 };
	struct onnx_call call = { .graph = graph, .scratch = &scratch };
	vitro_value *values = onnx_scratch(&call, model->tensors.count, sizeof(*values));

	if (!values)
		return;
	for (int i = 0; i < signature->n_inputs; i++)
		values[model->n_initializers + i] = in[i];
	for (int i = 0; i < model->n_nodes && !onnx_failed(&call); i++) {
		call = (struct onnx_call){
			.graph = graph,
			.model = model,
			.node = &model->nodes[i],
			.opset = model->opset,
			.primitive = model->nodes[i].op->primitive,
			.scratch = &scratch,
		};
		build_node(&call, values);
	}
	for (int i = 0; i < signature->n_outputs && !onnx_failed(&call); i++)
		out[i] = tensor_value(model, graph, values, model->outputs[i]);
	vitro_arena_clear(&scratch);
}
