// SPDX-License-Identifier: Apache-2.0
#include "external.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "../../formats/file.h"

/* The data files that are mapped so far. Most models have one. */
struct onnx_external {
	struct onnx_external *next;
	const char *location;
	struct vitro_mapping *mapping;
};

struct extent {
	const char *location;
	uint64_t offset;
	uint64_t length;
};

static int parse_size(struct onnx_file *file, const char *text, uint64_t *size)
{
	char *end;

	errno = 0;
	*size = strtoull(text, &end, 10);
	if (*text < '0' || *text > '9' || *end || errno)
		return vitro_fail(file->ctx, VITRO_EINVAL,
				  "'%s' is no offset or length for external data", text);
	return 0;
}

static int read_entry(struct onnx_file *file, struct onnx_bytes bytes, struct extent *extent)
{
	struct onnx_field key = { file }, value = { file };
	onnx_Entry entry = { .key = onnx_bind_bytes(&key), .value = onnx_bind_bytes(&value) };
	const char *text;

	if (onnx_decode(file, bytes, onnx_Entry_fields, &entry) < 0)
		return vitro_error_status(file->ctx);
	text = onnx_decode_string(file, value.bytes);
	if (!text)
		return vitro_error_status(file->ctx);
	if (onnx_bytes_equal(key.bytes, "offset"))
		return parse_size(file, text, &extent->offset);
	if (onnx_bytes_equal(key.bytes, "length"))
		return parse_size(file, text, &extent->length);
	if (onnx_bytes_equal(key.bytes, "location"))
		extent->location = text;
	return 0;
}

static bool climbs(const char *path)
{
	for (const char *dots = strstr(path, ".."); dots; dots = strstr(dots + 1, ".."))
		if ((dots == path || dots[-1] == '/') && (!dots[2] || dots[2] == '/'))
			return true;
	return false;
}

/* What follows @folder in @path, or NULL. Neither holds a link. */
static const char *path_below(const char *folder, const char *path)
{
	size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

	return !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1 : NULL;
}

/* In a Hugging Face cache, the model and its data are both links into one folder of blobs. */
static bool lies_beside_real_model(const struct onnx_file *file, const char *path)
{
	char model[PATH_MAX];
	const char *name = realpath(file->path, model) ? path_below(dirname(model), path) : NULL;

	return name && !strchr(name, '/');
}

static int fail_to_find(struct onnx_file *file, const char *location)
{
	return vitro_fail(file->ctx, VITRO_ESYSTEM, "cannot open the external data '%s': %m",
			  location);
}

static int fail_outside(struct onnx_file *file, const char *location)
{
	return vitro_fail(file->ctx, VITRO_EINVAL,
			  "the external data '%s' lies outside the model's folder", location);
}

static int resolve(struct onnx_file *file, const char *location, char path[PATH_MAX])
{
	char scratch[PATH_MAX], folder[PATH_MAX];

	if (*location == '/' || climbs(location))
		return fail_outside(file, location);
	snprintf(scratch, sizeof(scratch), "%s", file->path);
	if (!realpath(dirname(scratch), folder))
		return fail_to_find(file, location);
	errno = ENAMETOOLONG;
	if (snprintf(scratch, sizeof(scratch), "%s/%s", folder, location) >= PATH_MAX ||
	    !realpath(scratch, path))
		return fail_to_find(file, location);
	if (!path_below(folder, path) && !lies_beside_real_model(file, path))
		return fail_outside(file, location);
	return 0;
}

static struct vitro_mapping *map_location(struct onnx_file *file, const char *location)
{
	/* Looking no further back keeps a model with a file for each tensor linear. */
	int remembered = 64;
	struct onnx_external *external;
	char path[PATH_MAX];

	for (external = file->externals; external && remembered--; external = external->next)
		if (!strcmp(external->location, location))
			return external->mapping;

	external = onnx_alloc(file, 1, sizeof(*external));
	if (!external || resolve(file, location, path) < 0)
		return NULL;
	*external =
		(struct onnx_external){ file->externals, location, map_data_file(file->ctx, path) };
	if (external->mapping)
		file->externals = external;
	return external->mapping;
}

static int read_extent(struct onnx_file *file, const struct onnx_field *entries, size_t needed,
		       struct extent *extent)
{
	*extent = (struct extent){ .location = "", .length = needed };
	for (int i = 0; i < onnx_list_count(entries); i++)
		if (read_entry(file, onnx_list_item(entries, i), extent) < 0)
			return vitro_error_status(file->ctx);
	if (!*extent->location)
		return vitro_fail(file->ctx, VITRO_EINVAL, "its external data has no location");
	if (extent->length != needed)
		return vitro_fail(file->ctx, VITRO_EINVAL,
				  "its external data has %ju bytes, but its type needs %zu",
				  (uintmax_t)extent->length, needed);
	return 0;
}

struct vitro_tensor *onnx_external_tensor(struct onnx_file *file, const struct vitro_type *type,
					  const struct onnx_field *entries)
{
	struct vitro_mapping *mapping;
	struct extent extent;

	if (read_extent(file, entries, vitro_type_bytes(type), &extent) < 0)
		return NULL;
	if (!extent.length)
		return vitro_tensor_new(file->ctx, type);
	mapping = map_location(file, extent.location);
	if (!mapping)
		return NULL;
	if (extent.offset > mapping->size || extent.length > mapping->size - extent.offset) {
		vitro_fail(
			file->ctx, VITRO_EINVAL,
			"the external data '%s' is truncated: it has %zu bytes, and %ju are needed from byte %ju",
			extent.location, mapping->size, (uintmax_t)extent.length,
			(uintmax_t)extent.offset);
		return NULL;
	}
	return wrap_file_data(file->ctx, type, (const char *)mapping->data + extent.offset,
			      vitro_mapping_unref, vitro_mapping_ref(mapping));
}

void onnx_external_close(struct onnx_file *file)
{
	for (struct onnx_external *external = file->externals; external; external = external->next)
		vitro_mapping_unref(external->mapping);
}
