/* SPDX-License-Identifier: Apache-2.0 */
/* Files of data, for the formats and onnx plugins. */
#ifndef FORMATS_FILE_H
#define FORMATS_FILE_H

#include <vitro/plugin.h>

/* As vitro_map_file(), but it names the usual leavings of a failed download. */
struct vitro_mapping *map_data_file(struct vitro_context *ctx, const char *path);

/*
 * A tensor of the little-endian row-major elements at @data, which it points
 * into where it can. @release is called as by vitro_tensor_wrap().
 */
struct vitro_tensor *wrap_file_data(struct vitro_context *ctx, const struct vitro_type *type,
				    const void *data, vitro_release_fn release, void *owner);

/* False, with errno set, on failure. */
bool write_all(int fd, const void *data, size_t size);

#endif
