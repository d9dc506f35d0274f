// SPDX-License-Identifier: Apache-2.0
/* One ONNX tensor in a file, as in ONNX's test data. */
#include "../onnx/proto/tensor.h"
#include "formats.h"

static int add_tensor(struct onnx_file *file, struct vitro_tensor_list *list)
{
	struct onnx_bytes bytes = { file->mapping->data, file->mapping->size };
	const char *name;
	struct vitro_tensor *tensor = onnx_decode_tensor(file, bytes, &name);

	if (!tensor)
		return vitro_fail_at(file->ctx, "%s", file->path);
	return vitro_tensor_list_add(file->ctx, list, *name ? name : NULL, tensor);
}

static int load(struct vitro_plugin *plugin, const char *path, struct vitro_tensor_list *list)
{
	struct onnx_file file;
	int status = onnx_file_open(&file, vitro_plugin_context(plugin), path);

	if (!status)
		status = add_tensor(&file, list);
	onnx_file_close(&file);
	return status;
}

const struct vitro_reader_ops pb_reader = { .extension = "pb", .load = load };
