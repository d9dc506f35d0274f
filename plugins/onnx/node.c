// SPDX-License-Identifier: Apache-2.0
/* Reading a node's inputs, outputs and attributes. */
#include <limits.h>

#include "operator.h"
#include "proto/tensor.h"

static int read_ints(struct onnx_file *file, struct onnx_bytes bytes, struct onnx_ints *ints)
{
	size_t count = onnx_count_varints(bytes);
	int64_t *values;

	if (count > INT_MAX)
		return vitro_fail(file->ctx, VITRO_EUNSUPPORTED, "the list is too long");
	values = onnx_alloc(file, count, sizeof(*values));
	if (!values)
		return VITRO_ENOMEM;
	*ints = (struct onnx_ints){ values, (int)count };
	return onnx_decode_varints(file, bytes, values, sizeof(*values));
}

static int read_tensor(struct onnx_file *file, const struct onnx_field *list,
		       struct vitro_tensor **tensor)
{
	const char *name;

	if (onnx_list_count(list) != 1)
		return vitro_fail(file->ctx, VITRO_EINVAL, "it should hold one tensor");
	*tensor = onnx_decode_tensor(file, onnx_list_item(list, 0), &name);
	return *tensor ? 0 : vitro_error_status(file->ctx);
}

struct attribute_fields {
	struct onnx_field name, string, tensor, floats, ints;
};

static int read_value(struct onnx_file *file, const onnx_Attribute *message,
		      const struct attribute_fields *fields, struct onnx_attribute *attribute)
{
	attribute->kind = message->kind;
	switch (attribute->kind) {
	case onnx_Attribute_Kind_UNKNOWN:
		return vitro_fail(file->ctx, VITRO_EINVAL, "its type is missing");
	case onnx_Attribute_Kind_FLOAT:
		attribute->f = message->f;
		return 0;
	case onnx_Attribute_Kind_INT:
		attribute->i = message->i;
		return 0;
	case onnx_Attribute_Kind_STRING:
		attribute->s = onnx_decode_string(file, fields->string.bytes);
		return attribute->s ? 0 : vitro_error_status(file->ctx);
	case onnx_Attribute_Kind_TENSOR:
		return read_tensor(file, &fields->tensor, &attribute->tensor);
	case onnx_Attribute_Kind_FLOATS:
		attribute->floats = fields->floats.bytes;
		if (attribute->floats.size % sizeof(float))
			return vitro_fail(file->ctx, VITRO_EINVAL, "a list of floats is damaged");
		return 0;
	case onnx_Attribute_Kind_INTS:
		return read_ints(file, fields->ints.bytes, &attribute->ints);
	}
	return vitro_fail(file->ctx, VITRO_EUNSUPPORTED, "its type is unsupported");
}

static int read_attribute(struct onnx_file *file, struct onnx_bytes bytes,
			  struct onnx_attribute *attribute)
{
	struct attribute_fields fields = { { file }, { file }, { file }, { file }, { file } };
	onnx_Attribute message = {
		.name = onnx_bind_bytes(&fields.name),
		.s = onnx_bind_bytes(&fields.string),
		.t = onnx_bind_list(&fields.tensor),
		.floats = onnx_bind_numbers(&fields.floats),
		.ints = onnx_bind_numbers(&fields.ints),
	};

	if (onnx_decode(file, bytes, onnx_Attribute_fields, &message) < 0)
		return vitro_error_status(file->ctx);
	attribute->name = onnx_decode_string(file, fields.name.bytes);
	if (!attribute->name)
		return vitro_error_status(file->ctx);
	if (read_value(file, &message, &fields, attribute) < 0)
		return vitro_fail_at(file->ctx, "attribute '%s'", attribute->name);
	return 0;
}

static int read_attributes(struct onnx_file *file, const struct onnx_field *list,
			   struct onnx_node *node)
{
	int count = onnx_list_count(list);

	if (count > ONNX_MAX_ATTRIBUTES)
		return vitro_fail(file->ctx, VITRO_EINVAL, "no operator has %d attributes", count);
	node->attributes = onnx_alloc(file, count, sizeof(*node->attributes));
	if (!node->attributes)
		return VITRO_ENOMEM;
	node->n_attributes = count;
	for (int i = 0; i < count; i++)
		if (read_attribute(file, onnx_list_item(list, i), &node->attributes[i]) < 0)
			return vitro_error_status(file->ctx);
	return 0;
}

/* Returns how many are left without the absent ones at the end, or a negative status. */
static int number_tensors(struct onnx_model *model, const struct onnx_field *names,
			  int (*number)(struct onnx_model *model, const char *name), int **numbers)
{
	int count = 0;

	*numbers = onnx_alloc(&model->file, onnx_list_count(names), sizeof(**numbers));
	if (!*numbers)
		return VITRO_ENOMEM;
	for (int i = 0; i < onnx_list_count(names); i++) {
		const char *name = onnx_decode_string(&model->file, onnx_list_item(names, i));

		if (!name)
			return vitro_error_status(model->file.ctx);
		(*numbers)[i] = *name ? number(model, name) : ONNX_ABSENT;
		if (!*name)
			continue;
		if ((*numbers)[i] < 0)
			return (*numbers)[i];
		count = i + 1;
	}
	return count;
}

static int check_inputs(struct vitro_context *ctx, const struct onnx_node *node)
{
	int required = node->op->min_inputs;

	if (node->n_inputs > node->op->max_inputs)
		return vitro_fail(ctx, VITRO_EINVAL,
				  "it has %d inputs, but takes at most %d in the model's opset",
				  node->n_inputs, node->op->max_inputs);
	if (node->op->max_inputs == ONNX_VARIADIC && node->n_inputs)
		required = node->n_inputs;
	for (int i = 0; i < required; i++)
		if (i >= node->n_inputs || node->inputs[i] == ONNX_ABSENT)
			return vitro_fail(ctx, VITRO_EINVAL, "input %d is missing", i);
	return 0;
}

static int read_parts(struct onnx_model *model, struct onnx_bytes bytes, struct onnx_node *node)
{
	struct onnx_file *file = &model->file;
	struct onnx_field inputs = { file }, outputs = { file }, attributes = { file };
	onnx_Node message = {
		.input = onnx_bind_list(&inputs),
		.output = onnx_bind_list(&outputs),
		.attribute = onnx_bind_list(&attributes),
	};

	if (onnx_decode(file, bytes, onnx_Node_fields, &message) < 0)
		return vitro_error_status(file->ctx);
	node->n_inputs = number_tensors(model, &inputs, onnx_find_tensor, &node->inputs);
	if (node->n_inputs < 0 || check_inputs(file->ctx, node) < 0)
		return vitro_error_status(file->ctx);
	node->n_outputs = number_tensors(model, &outputs, onnx_define_tensor, &node->outputs);
	if (node->n_outputs < 0)
		return node->n_outputs;
	if (!node->n_outputs)
		return vitro_fail(file->ctx, VITRO_EINVAL, "it has no outputs");
	return read_attributes(file, &attributes, node);
}

int onnx_read_node(struct onnx_model *model, struct onnx_bytes bytes, struct onnx_node *node)
{
	if (read_parts(model, bytes, node) == 0)
		return 0;
	if (*node->name)
		return vitro_fail_at(model->file.ctx, "node '%s' (%s)", node->name, node->op->name);
	return vitro_fail_at(model->file.ctx, "node %td (%s)", node - model->nodes, node->op->name);
}

void onnx_node_release(struct onnx_node *node)
{
	for (int i = 0; i < node->n_attributes; i++)
		if (node->attributes[i].kind == onnx_Attribute_Kind_TENSOR)
			vitro_tensor_unref(node->attributes[i].tensor);
}
