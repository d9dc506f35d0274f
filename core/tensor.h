/* SPDX-License-Identifier: Apache-2.0 */
/* The inside of a tensor, and the core's helpers for shapes and elements. */
#ifndef CORE_TENSOR_H
#define CORE_TENSOR_H

#include <stdatomic.h>
#include <vitro/tensor.h>

/* How many elements are widened at a time, on the stack. */
#define SCALAR_BLOCK 512

struct vitro_tensor {
	struct vitro_context *ctx;
	atomic_long references;
	struct vitro_type type;
	void *_Atomic data; /* NULL until what is on a device is first read */
	void *buffer; /* on the context's device, or NULL */
	vitro_release_fn release;
	void *owner;
};

/* Elements that lie @strides elements apart. */
struct strided {
	void *data;
	const int64_t *strides;
};

/* type.c */
int64_t shape_count(int rank, const int64_t *shape);
bool shape_equal(const struct vitro_type *a, const struct vitro_type *b);
bool shape_next(int rank, const int64_t *shape, int64_t *index);
int64_t shape_offset(int rank, const int64_t *index, const int64_t *strides);

/* scalar.c: these take the @count elements from @first. */
void scalars_load(enum vitro_dtype dtype, const void *data, int64_t first, int64_t count,
		  union vitro_scalar *values);
void scalars_store(enum vitro_dtype dtype, void *data, int64_t first, int64_t count,
		   const union vitro_scalar *values);
int64_t find_stray_nan(enum vitro_dtype dtype, const void *data, int64_t first, int64_t count);
union vitro_scalar scalar_lowest(enum vitro_dtype dtype);
union vitro_scalar scalar_highest(enum vitro_dtype dtype);

static inline bool dtype_is_float(enum vitro_dtype dtype)
{
	return vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT;
}

/* tensor.c */
struct vitro_tensor *tensor_new_on_device(struct vitro_context *ctx, const struct vitro_type *type);
struct vitro_tensor *tensor_reshaped(struct vitro_tensor *tensor, const struct vitro_type *type);
void copy_strided(const struct vitro_type *type, struct strided to, struct strided from);

#endif
