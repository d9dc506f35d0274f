/* SPDX-License-Identifier: Apache-2.0 */
/* Tensor data that lies in files beside the model. */
#ifndef ONNX_EXTERNAL_H
#define ONNX_EXTERNAL_H

#include "wire.h"

/* The tensor whose location, offset and length are in the list @entries. */
struct vitro_tensor *onnx_external_tensor(struct onnx_file *file, const struct vitro_type *type,
					  const struct onnx_field *entries);
void onnx_external_close(struct onnx_file *file);

#endif
