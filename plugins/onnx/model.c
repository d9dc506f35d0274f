// SPDX-License-Identifier: Apache-2.0
/* Opening a model file: its opset, its initializers, and the order in which the rest is read. */
#include "model.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/tensor.h"

struct model_fields {
	struct onnx_field opsets, nodes, initializers, sparse_initializers, inputs, outputs;
};

bool onnx_is_default_domain(struct onnx_bytes domain)
{
	return !domain.size || onnx_bytes_equal(domain, "ai.onnx");
}

int onnx_define_tensor(struct onnx_model *model, const char *name)
{
	struct vitro_context *ctx = model->file.ctx;
	int number;

	if (!*name)
		return vitro_fail(ctx, VITRO_EINVAL, "an input or an initializer has no name");
	if (onnx_names_find(&model->tensors, name) >= 0)
		return vitro_fail(ctx, VITRO_EINVAL, "tensor '%s' is defined twice", name);
	number = onnx_names_add(&model->tensors, name);
	return number < 0 ? vitro_fail_memory(ctx) : number;
}

int onnx_find_tensor(struct onnx_model *model, const char *name)
{
	int number = onnx_names_find(&model->tensors, name);

	if (number < 0)
		return vitro_fail(
			model->file.ctx, VITRO_EINVAL,
			"tensor '%s' is no input, initializer or output of an earlier node", name);
	return number;
}

static int read_opset(struct onnx_model *model, const struct onnx_field *opsets)
{
	struct onnx_file *file = &model->file;

	if (!onnx_list_count(opsets))
		return vitro_fail(file->ctx, VITRO_EINVAL,
				  "the file is truncated, or is no ONNX model: it names no opset");
	for (int i = 0; i < onnx_list_count(opsets); i++) {
		struct onnx_field domain = { file };
		onnx_Opset opset = { .domain = onnx_bind_bytes(&domain) };

		if (onnx_decode(file, onnx_list_item(opsets, i), onnx_Opset_fields, &opset) < 0)
			return vitro_error_status(file->ctx);
		if (onnx_is_default_domain(domain.bytes))
			model->opset = opset.version;
	}
	if (model->opset > ONNX_NEWEST_OPSET)
		return vitro_fail(file->ctx, VITRO_EUNSUPPORTED,
				  "unsupported opset %" PRId64 ": the newest known is %d",
				  model->opset, ONNX_NEWEST_OPSET);
	return 0;
}

static int read_initializers(struct onnx_model *model, const struct model_fields *fields)
{
	struct onnx_file *file = &model->file;
	int count = onnx_list_count(&fields->initializers);

	if (onnx_list_count(&fields->sparse_initializers))
		return vitro_fail(file->ctx, VITRO_EUNSUPPORTED,
				  "sparse initializers are unsupported");
	model->initializers = onnx_alloc(file, count, sizeof(*model->initializers));
	if (!model->initializers)
		return VITRO_ENOMEM;
	for (int i = 0; i < count; i++) {
		const char *name;

		model->initializers[i] =
			onnx_decode_tensor(file, onnx_list_item(&fields->initializers, i), &name);
		model->n_initializers++;
		if (!model->initializers[i] || onnx_define_tensor(model, name) < 0)
			return vitro_error_status(file->ctx);
	}
	return 0;
}

static int read_graph(struct onnx_model *model, const struct model_fields *fields)
{
	int count = onnx_list_count(&fields->nodes);

	model->nodes = onnx_alloc(&model->file, count, sizeof(*model->nodes));
	if (!model->nodes)
		return VITRO_ENOMEM;
	model->n_nodes = count;

	/* Operators come first: a type that is refused would hide the list of the missing ones. */
	if (onnx_choose_operators(model, &fields->nodes) < 0 ||
	    read_initializers(model, fields) < 0 || onnx_read_inputs(model, &fields->inputs) < 0)
		return vitro_error_status(model->file.ctx);
	for (int i = 0; i < count; i++)
		if (onnx_read_node(model, onnx_list_item(&fields->nodes, i), &model->nodes[i]) < 0)
			return vitro_error_status(model->file.ctx);
	return onnx_read_outputs(model, &fields->outputs);
}

static int read_model(struct onnx_model *model)
{
	struct onnx_file *file = &model->file;
	struct model_fields fields = { { file }, { file }, { file }, { file }, { file }, { file } };
	onnx_Model message = {
		.opset = onnx_bind_list(&fields.opsets),
		.graph.node = onnx_bind_list(&fields.nodes),
		.graph.initializer = onnx_bind_list(&fields.initializers),
		.graph.sparse_initializer = onnx_bind_list(&fields.sparse_initializers),
		.graph.input = onnx_bind_list(&fields.inputs),
		.graph.output = onnx_bind_list(&fields.outputs),
	};

	if (onnx_decode_file(file, onnx_Model_fields, &message) < 0)
		return vitro_error_status(file->ctx);
	if (!message.has_graph)
		return vitro_fail(file->ctx, VITRO_EINVAL,
				  "the file is truncated, or is no ONNX model: it holds no graph");
	if (read_opset(model, &fields.opsets) < 0)
		return vitro_error_status(file->ctx);
	return read_graph(model, &fields);
}

static void close_model(struct vitro_program *program)
{
	struct onnx_model *model = vitro_container_of(program, struct onnx_model, program);

	for (int i = 0; i < model->n_nodes; i++)
		onnx_node_release(&model->nodes[i]);
	for (int i = 0; i < model->n_initializers; i++)
		vitro_tensor_unref(model->initializers[i]);
	onnx_names_clear(&model->tensors);
	onnx_file_close(&model->file);
	free(model);
}

struct vitro_program *onnx_open(struct vitro_plugin *plugin, const char *path)
{
	struct vitro_context *ctx = vitro_plugin_context(plugin);
	struct onnx_model *model = calloc(1, sizeof(*model));

	if (!model) {
		vitro_fail_memory(ctx);
		return NULL;
	}
	model->program.body = onnx_build;
	model->program.close = close_model;
	if (onnx_file_open(&model->file, ctx, path) == 0) {
		if (read_model(model) == 0)
			return &model->program;
		vitro_fail_at(ctx, "%s", path);
	}
	close_model(&model->program);
	return NULL;
}
