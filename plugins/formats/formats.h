/* SPDX-License-Identifier: Apache-2.0 */
/* The tensor file formats, and what they share. */
#ifndef FORMATS_H
#define FORMATS_H

#include <vitro/plugin.h>
#include <zip.h>

extern const struct vitro_reader_ops npy_reader, npz_reader, pb_reader;

/* The array in the @size bytes of an npy file. @release is called as by vitro_tensor_wrap(). */
struct vitro_tensor *npy_decode(struct vitro_context *ctx, const void *data, size_t size,
				vitro_release_fn release, void *owner);

/* A new archive that zip_close() writes to the empty file @fd. */
zip_t *open_zip_output(int fd, zip_error_t *error);

#endif
