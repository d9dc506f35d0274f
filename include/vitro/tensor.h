/* SPDX-License-Identifier: Apache-2.0 */
/* Tensors: a type and dense row-major data, counted by reference. */
#ifndef VITRO_TENSOR_H
#define VITRO_TENSOR_H

#include <vitro/type.h>

typedef void (*vitro_release_fn)(void *owner);

/* Uninitialised host memory, aligned to 64 bytes. */
VITRO_API struct vitro_tensor *vitro_tensor_new(struct vitro_context *ctx,
						const struct vitro_type *type);

/*
 * Use @data, at any alignment, without a copy. @release, which may be NULL, is
 * called with @owner when the last reference goes, and also on failure.
 */
VITRO_API struct vitro_tensor *vitro_tensor_wrap(struct vitro_context *ctx,
						 const struct vitro_type *type, const void *data,
						 vitro_release_fn release, void *owner);

/* A dense copy of @data, whose elements lie @strides elements apart. */
VITRO_API struct vitro_tensor *vitro_tensor_from_strided(struct vitro_context *ctx,
							 const struct vitro_type *type,
							 const void *data, const int64_t *strides);

/* A reference to the same values on the context's device, which calls then need not upload. */
VITRO_API struct vitro_tensor *vitro_tensor_to_device(struct vitro_tensor *tensor);

VITRO_API struct vitro_tensor *vitro_tensor_ref(struct vitro_tensor *tensor);
VITRO_API void vitro_tensor_unref(struct vitro_tensor *tensor);
VITRO_API const struct vitro_type *vitro_tensor_type(const struct vitro_tensor *tensor);

/* The data on the host. NULL only if it lives on a device, and the copy failed. */
VITRO_API void *vitro_tensor_data(struct vitro_tensor *tensor);

/* @name is NULL where the file gives none. */
struct vitro_named_tensor {
	char *name;
	struct vitro_tensor *tensor;
};

/* Start from { 0 }. */
struct vitro_tensor_list {
	struct vitro_named_tensor *items;
	int count;
	int capacity;
};

/* Copies @name, and takes over the reference to @tensor, on failure too. */
VITRO_API int vitro_tensor_list_add(struct vitro_context *ctx, struct vitro_tensor_list *list,
				    const char *name, struct vitro_tensor *tensor);
VITRO_API void vitro_tensor_list_clear(struct vitro_tensor_list *list);

/* The extension chooses the format. Loading appends; a saved file appears whole or not at all. */
VITRO_API int vitro_tensors_load(struct vitro_context *ctx, const char *path,
				 struct vitro_tensor_list *list);
VITRO_API int vitro_tensors_save(struct vitro_context *ctx, const char *path,
				 const struct vitro_tensor_list *list);

#endif
