/* SPDX-License-Identifier: Apache-2.0 */
/* A model as it is read from its file: checked, with names resolved, but without shapes. */
#ifndef ONNX_MODEL_H
#define ONNX_MODEL_H

#include "names.h"
#include "proto/wire.h"

#define ONNX_NEWEST_OPSET 29

/* Each has a bit in struct onnx_call. */
#define ONNX_MAX_ATTRIBUTES 32

/* In place of a tensor's number: an optional input or output that the node leaves out. */
#define ONNX_ABSENT (-1)

struct onnx_ints {
	const int64_t *values; /* NULL where the list is absent, rather than empty */
	int count;
};

struct onnx_attribute {
	const char *name;
	onnx_Attribute_Kind kind;
	union {
		float f;
		int64_t i;
		const char *s;
		struct onnx_ints ints;
		struct onnx_bytes floats; /* packed, at any alignment */
		struct vitro_tensor *tensor;
	};
};

struct onnx_node {
	const char *name;
	const struct onnx_operator *op;
	int n_inputs;
	int n_outputs;
	int n_attributes;
	int *inputs;
	int *outputs;
	struct onnx_attribute *attributes;
};

struct onnx_model {
	struct vitro_program program;
	struct onnx_file file;
	int64_t opset; /* of the default domain, or 0 */

	/* Tensors are numbered: the initializers, then the inputs, then what the nodes make. */
	struct onnx_names tensors;
	struct vitro_tensor **initializers;
	int n_initializers;
	int *outputs;

	struct onnx_node *nodes;
	int n_nodes;
};

/* model.c */
struct vitro_program *onnx_open(struct vitro_plugin *plugin, const char *path);
bool onnx_is_default_domain(struct onnx_bytes domain);

/* A tensor's number, or a negative status. */
int onnx_define_tensor(struct onnx_model *model, const char *name);
int onnx_find_tensor(struct onnx_model *model, const char *name);

/* signature.c */
int onnx_read_inputs(struct onnx_model *model, const struct onnx_field *ports);
int onnx_read_outputs(struct onnx_model *model, const struct onnx_field *ports);

/* support.c: give each of the nodes its operator, or list all those that are missing. */
int onnx_choose_operators(struct onnx_model *model, const struct onnx_field *nodes);

/* node.c */
int onnx_read_node(struct onnx_model *model, struct onnx_bytes bytes, struct onnx_node *node);
void onnx_node_release(struct onnx_node *node);

/* build.c */
void onnx_build(struct vitro_graph *graph, const vitro_value *in, vitro_value *out, void *data);

#endif
