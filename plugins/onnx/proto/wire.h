/* SPDX-License-Identifier: Apache-2.0 */
/* Decoding a mapped protocol buffer, one message at a time and without copying. */
#ifndef ONNX_WIRE_H
#define ONNX_WIRE_H

#include <vitro/plugin.h>

#include "plugins/onnx/proto/schema.pb.h"

struct onnx_file {
	struct vitro_context *ctx;
	const char *path;
	struct vitro_mapping *mapping;
	struct vitro_arena arena; /* holds all that is decoded */
	struct onnx_external *externals;
	bool out_of_memory; /* in a callback, which can only return false */
};

int onnx_file_open(struct onnx_file *file, struct vitro_context *ctx, const char *path);
void onnx_file_close(struct onnx_file *file);

/* Zeroed memory that lasts until the file is closed. */
void *onnx_alloc(struct onnx_file *file, size_t count, size_t size);

/* @data is NULL where the field is absent. */
struct onnx_bytes {
	const uint8_t *data;
	size_t size;
};

/* Where a callback leaves a field. Start from { file }. */
struct onnx_field {
	struct onnx_file *file;
	struct onnx_bytes bytes;
	size_t capacity; /* 0 while @bytes points into the file */
};

/* One string. */
pb_callback_t onnx_bind_bytes(struct onnx_field *field);

/* A list of numbers, in the packed encoding whichever the file uses. */
pb_callback_t onnx_bind_numbers(struct onnx_field *field);

/* A list of strings, or of messages to decode later. */
pb_callback_t onnx_bind_list(struct onnx_field *field);
int onnx_list_count(const struct onnx_field *list);
struct onnx_bytes onnx_list_item(const struct onnx_field *list, int index);

int onnx_decode(struct onnx_file *file, struct onnx_bytes bytes, const pb_msgdesc_t *schema,
		void *message);
int onnx_decode_file(struct onnx_file *file, const pb_msgdesc_t *schema, void *message);

bool onnx_bytes_equal(struct onnx_bytes bytes, const char *text);

/* A copy that ends with NUL. An absent string is empty. */
const char *onnx_decode_string(struct onnx_file *file, struct onnx_bytes bytes);

size_t onnx_count_varints(struct onnx_bytes bytes);

/* Store each as an element of @size bytes: its low bits. */
int onnx_decode_varints(struct onnx_file *file, struct onnx_bytes bytes, void *elements,
			size_t size);

#endif
