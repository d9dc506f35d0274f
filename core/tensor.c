// SPDX-License-Identifier: Apache-2.0
/* Tensors, on the host and on a device. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "context.h"
#include "tensor.h"

#define HUGE_PAGE ((size_t)2 << 20)
#define ALIGNMENT 64

/* With @extra bytes behind it, since one malloc() is much cheaper than an aligned one. */
static struct vitro_tensor *new_header(struct vitro_context *ctx, const struct vitro_type *type,
				       size_t extra)
{
	struct vitro_tensor *tensor = malloc(sizeof(*tensor) + extra);

	if (!tensor) {
		vitro_fail(ctx, VITRO_ENOMEM, "out of memory for a tensor of type %s",
			   vitro_type_name(type).text);
		return NULL;
	}
	*tensor = (struct vitro_tensor){ .ctx = ctx, .references = 1, .type = *type };
	return tensor;
}

/* A large tensor would otherwise spend longer on page faults and the TLB than on arithmetic. */
static void prefer_huge_pages(char *data, size_t size)
{
	size_t skipped = -(uintptr_t)data % HUGE_PAGE;

	if (size >= 2 * HUGE_PAGE)
		madvise(data + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

struct vitro_tensor *vitro_tensor_new(struct vitro_context *ctx, const struct vitro_type *type)
{
	struct vitro_tensor *tensor;
	char *behind;

	if (vitro_type_check(ctx, type))
		return NULL;
	tensor = new_header(ctx, type, vitro_type_bytes(type) + ALIGNMENT);
	if (!tensor)
		return NULL;
	behind = (char *)(tensor + 1);
	atomic_init(&tensor->data, behind + -(uintptr_t)behind % ALIGNMENT);
	prefer_huge_pages(behind, vitro_type_bytes(type));
	return tensor;
}

static int check_wrapped(struct vitro_context *ctx, const struct vitro_type *type, const void *data)
{
	int status = vitro_type_check(ctx, type);

	if (!status && !data && vitro_type_count(type))
		return vitro_fail(ctx, VITRO_EINVAL, "the data of a tensor of type %s is NULL",
				  vitro_type_name(type).text);
	return status;
}

struct vitro_tensor *vitro_tensor_wrap(struct vitro_context *ctx, const struct vitro_type *type,
				       const void *data, vitro_release_fn release, void *owner)
{
	struct vitro_tensor *tensor =
		check_wrapped(ctx, type, data) ? NULL : new_header(ctx, type, 0);

	if (!tensor) {
		if (release)
			release(owner);
		return NULL;
	}

	/* NULL data means a failure to callers, so an empty tensor points somewhere. */
	atomic_init(&tensor->data, data ? (void *)data : tensor);
	tensor->release = release;
	tensor->owner = owner;
	return tensor;
}

static void unref_owner(void *owner)
{
	vitro_tensor_unref(owner);
}

/* The data of a host tensor, shared, under another shape. */
struct vitro_tensor *tensor_reshaped(struct vitro_tensor *tensor, const struct vitro_type *type)
{
	/* Views of views would make a chain, and freeing it would recurse. */
	struct vitro_tensor *owner = tensor->release == unref_owner ? tensor->owner : tensor;

	return vitro_tensor_wrap(tensor->ctx, type, tensor->data, unref_owner,
				 vitro_tensor_ref(owner));
}

/* Always inlined, so that a constant @size makes each memcpy() one move. */
static inline __attribute__((always_inline)) void copy_elements(char *to, int64_t to_step,
								const char *from, int64_t from_step,
								int64_t count, int64_t size)
{
	for (int64_t i = 0; i < count; i++)
		memcpy(to + i * to_step * size, from + i * from_step * size, size);
}

static void copy_row(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
		     int64_t size)
{
	if (to_step == 1 && from_step == 1)
		memcpy(to, from, count * size);
	else if (size == sizeof(float))
		copy_elements(to, to_step, from, from_step, count, sizeof(float));
	else
		copy_elements(to, to_step, from, from_step, count, size);
}

void copy_strided(const struct vitro_type *type, struct strided to, struct strided from)
{
	int64_t size = (int64_t)vitro_dtype_size(type->dtype);
	int64_t index[VITRO_MAX_RANK] = { 0 };
	int last = type->rank - 1;

	if (last < 0) {
		memcpy(to.data, from.data, size);
		return;
	}
	if (!vitro_type_count(type))
		return;
	do {
		copy_row((char *)to.data + shape_offset(last, index, to.strides) * size,
			 to.strides[last],
			 (char *)from.data + shape_offset(last, index, from.strides) * size,
			 from.strides[last], type->shape[last], size);
	} while (shape_next(last, type->shape, index));
}

struct vitro_tensor *vitro_tensor_from_strided(struct vitro_context *ctx,
					       const struct vitro_type *type, const void *data,
					       const int64_t *strides)
{
	struct vitro_tensor *tensor = vitro_tensor_new(ctx, type);
	int64_t dense[VITRO_MAX_RANK];

	if (!tensor)
		return NULL;
	vitro_type_strides(type, dense);
	copy_strided(type, (struct strided){ tensor->data, dense },
		     (struct strided){ (void *)data, strides });
	return tensor;
}

/* Uninitialised, in a started context. It is a host tensor where it needs no buffer. */
struct vitro_tensor *tensor_new_on_device(struct vitro_context *ctx, const struct vitro_type *type)
{
	struct vitro_tensor *tensor;

	if (!ctx->backend->alloc || !vitro_type_count(type))
		return vitro_tensor_new(ctx, type);
	tensor = new_header(ctx, type, 0);
	if (!tensor)
		return NULL;
	tensor->buffer = ctx->backend->alloc(ctx->device, vitro_type_bytes(type));
	if (tensor->buffer)
		return tensor;
	free(tensor);
	return NULL;
}

struct vitro_tensor *vitro_tensor_to_device(struct vitro_tensor *tensor)
{
	struct vitro_context *ctx = tensor->ctx;
	struct vitro_tensor *copy;

	if (context_start(ctx))
		return NULL;
	if (tensor->buffer || !ctx->backend->alloc || !vitro_type_count(&tensor->type))
		return vitro_tensor_ref(tensor);
	copy = tensor_new_on_device(ctx, &tensor->type);
	if (!copy || !ctx->backend->upload(ctx->device, copy->buffer, tensor->data,
					   vitro_type_bytes(&tensor->type)))
		return copy;
	vitro_tensor_unref(copy);
	return NULL;
}

struct vitro_tensor *vitro_tensor_ref(struct vitro_tensor *tensor)
{
	if (tensor)
		atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
	return tensor;
}

void vitro_tensor_unref(struct vitro_tensor *tensor)
{
	if (!tensor || atomic_fetch_sub(&tensor->references, 1) > 1)
		return;
	if (tensor->buffer) {
		tensor->ctx->backend->release(tensor->ctx->device, tensor->buffer);
		free(tensor->data);
	}
	if (tensor->release)
		tensor->release(tensor->owner);
	free(tensor);
}

const struct vitro_type *vitro_tensor_type(const struct vitro_tensor *tensor)
{
	return &tensor->type;
}

static void *download(struct vitro_tensor *tensor)
{
	size_t bytes = vitro_type_bytes(&tensor->type);
	struct vitro_context *ctx = tensor->ctx;
	void *data, *first = NULL;

	if (posix_memalign(&data, ALIGNMENT, bytes)) {
		vitro_fail_memory(ctx);
		return NULL;
	}

	/* Where two threads race, both keep the first copy. */
	if (!ctx->backend->download(ctx->device, data, tensor->buffer, bytes) &&
	    atomic_compare_exchange_strong(&tensor->data, &first, data))
		return data;
	free(data);
	return first;
}

void *vitro_tensor_data(struct vitro_tensor *tensor)
{
	void *data = tensor->data;

	return data ?: download(tensor);
}
