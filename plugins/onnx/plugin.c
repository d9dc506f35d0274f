// SPDX-License-Identifier: Apache-2.0
#include "model.h"

static const struct vitro_reader_ops onnx_reader = { .extension = "onnx", .open = onnx_open };

static int init(struct vitro_plugin *plugin)
{
	return vitro_register_reader(plugin, &onnx_reader);
}

VITRO_PLUGIN(.name = "onnx", .summary = "reads ONNX models", .init = init);
