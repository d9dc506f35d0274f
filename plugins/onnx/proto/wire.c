// SPDX-License-Identifier: Apache-2.0
#include "wire.h"

#include <limits.h>
#include <pb_decode.h>
#include <string.h>

#include "../../formats/file.h"
#include "external.h"

int onnx_file_open(struct onnx_file *file, struct vitro_context *ctx, const char *path)
{
	*file = (struct onnx_file){ .ctx = ctx, .mapping = map_data_file(ctx, path) };
	if (!file->mapping)
		return vitro_error_status(ctx);
	file->path = vitro_arena_strndup(&file->arena, path, strlen(path));
	return file->path ? 0 : vitro_fail_memory(ctx);
}

void onnx_file_close(struct onnx_file *file)
{
	onnx_external_close(file);
	vitro_mapping_unref(file->mapping);
	vitro_arena_clear(&file->arena);
}

void *onnx_alloc(struct onnx_file *file, size_t count, size_t size)
{
	void *memory = vitro_arena_alloc(&file->arena, count, size);

	if (!memory)
		vitro_fail_memory(file->ctx);
	return memory;
}

/* A buffer stream's state is its position, and reading into NULL touches no page. */
static struct onnx_bytes take_rest(pb_istream_t *stream)
{
	struct onnx_bytes bytes = { stream->state, stream->bytes_left };

	pb_read(stream, NULL, bytes.size);
	return bytes;
}

/* nanopb hands over a lone number in a buffer on its stack, whatever the field should hold. */
static bool lies_in_file(const struct onnx_file *file, struct onnx_bytes bytes)
{
	return (uintptr_t)bytes.data - (uintptr_t)file->mapping->data <= file->mapping->size;
}

static bool append(struct onnx_field *field, const void *data, size_t size)
{
	struct onnx_bytes *bytes = &field->bytes;
	uint8_t *buffer = (uint8_t *)bytes->data;

	if (!size)
		return true;
	if (bytes->size + size > field->capacity) {
		field->capacity = 2 * (bytes->size + size);
		buffer = vitro_arena_alloc(&field->file->arena, field->capacity, 1);
		if (!buffer) {
			field->file->out_of_memory = true;
			return false;
		}
		if (bytes->size)
			memcpy(buffer, bytes->data, bytes->size);
	}
	memcpy(buffer + bytes->size, data, size);
	*bytes = (struct onnx_bytes){ buffer, bytes->size + size };
	return true;
}

static bool receive_bytes(pb_istream_t *stream, const pb_field_t *schema, void **arg)
{
	struct onnx_field *field = *arg;

	field->bytes = take_rest(stream);
	return lies_in_file(field->file, field->bytes);
}

static bool receive_numbers(pb_istream_t *stream, const pb_field_t *schema, void **arg)
{
	struct onnx_field *field = *arg;
	struct onnx_bytes more = take_rest(stream);

	if (field->bytes.size || !lies_in_file(field->file, more))
		return append(field, more.data, more.size);
	field->bytes = more;
	return true;
}

static bool receive_item(pb_istream_t *stream, const pb_field_t *schema, void **arg)
{
	struct onnx_field *list = *arg;
	struct onnx_bytes item = take_rest(stream);

	return lies_in_file(list->file, item) && onnx_list_count(list) < INT_MAX &&
	       append(list, &item, sizeof(item));
}

pb_callback_t onnx_bind_bytes(struct onnx_field *field)
{
	return (pb_callback_t){ .funcs.decode = receive_bytes, .arg = field };
}

pb_callback_t onnx_bind_numbers(struct onnx_field *field)
{
	return (pb_callback_t){ .funcs.decode = receive_numbers, .arg = field };
}

pb_callback_t onnx_bind_list(struct onnx_field *field)
{
	return (pb_callback_t){ .funcs.decode = receive_item, .arg = field };
}

int onnx_list_count(const struct onnx_field *list)
{
	return (int)(list->bytes.size / sizeof(struct onnx_bytes));
}

struct onnx_bytes onnx_list_item(const struct onnx_field *list, int index)
{
	return ((const struct onnx_bytes *)list->bytes.data)[index];
}

static bool ran_out(const char *nanopb_error)
{
	return !strcmp(nanopb_error, "end-of-stream") ||
	       !strcmp(nanopb_error, "parent stream too short");
}

int onnx_decode(struct onnx_file *file, struct onnx_bytes bytes, const pb_msgdesc_t *schema,
		void *message)
{
	pb_istream_t stream = pb_istream_from_buffer(bytes.data, bytes.size);

	if (pb_decode(&stream, schema, message))
		return 0;
	if (file->out_of_memory)
		return vitro_fail_memory(file->ctx);
	if (bytes.size == file->mapping->size && ran_out(PB_GET_ERROR(&stream)))
		return vitro_fail(
			file->ctx, VITRO_EINVAL,
			"the file is truncated, or is not ONNX: a field runs past its %zu bytes",
			bytes.size);
	return vitro_fail(file->ctx, VITRO_EINVAL,
			  "the file is damaged, or is not ONNX: %s in the message at byte %td",
			  PB_GET_ERROR(&stream), bytes.data - (const uint8_t *)file->mapping->data);
}

int onnx_decode_file(struct onnx_file *file, const pb_msgdesc_t *schema, void *message)
{
	return onnx_decode(file, (struct onnx_bytes){ file->mapping->data, file->mapping->size },
			   schema, message);
}

bool onnx_bytes_equal(struct onnx_bytes bytes, const char *text)
{
	return bytes.size == strlen(text) && (!bytes.size || !memcmp(bytes.data, text, bytes.size));
}

const char *onnx_decode_string(struct onnx_file *file, struct onnx_bytes bytes)
{
	char *text;

	if (!bytes.size)
		return "";
	if (memchr(bytes.data, 0, bytes.size)) {
		vitro_fail(file->ctx, VITRO_EINVAL, "the string '%s' goes on after a NUL byte",
			   (const char *)bytes.data);
		return NULL;
	}
	text = onnx_alloc(file, bytes.size + 1, 1);
	return text ? memcpy(text, bytes.data, bytes.size) : NULL;
}

size_t onnx_count_varints(struct onnx_bytes bytes)
{
	size_t count = 0;

	for (size_t i = 0; i < bytes.size; i++)
		count += bytes.data[i] < 0x80;
	return count;
}

int onnx_decode_varints(struct onnx_file *file, struct onnx_bytes bytes, void *elements,
			size_t size)
{
	pb_istream_t stream = pb_istream_from_buffer(bytes.data, bytes.size);
	uint64_t value;

	for (char *next = elements; stream.bytes_left; next += size) {
		if (!pb_decode_varint(&stream, &value))
			return vitro_fail(file->ctx, VITRO_EINVAL, "a list of integers is damaged");
		memcpy(next, &value, size);
	}
	return 0;
}
