// SPDX-License-Identifier: Apache-2.0
/*
 * The memory plan. A buffer lives from its first launch to its last, and takes
 * the lowest gap that fits, which keeps the part of the arena in use small and
 * warm.
 */
#include <stdlib.h>
#include <string.h>

#include "memory.h"

/* The widest access of any device, and a whole number of cache lines. */
#define ALIGNMENT 256

/* A constant up to this size is worth a copy that is aligned, and beside the others. */
#define SMALL_CONSTANT (64 << 10)

#define REGION_LIMIT ((size_t)1 << 62)

struct gap {
	size_t offset;
	size_t size;
};

/* The gaps below @top, in order, and none touching another. */
struct heap {
	struct gap *gaps;
	int n_gaps;
	size_t top;
};

static size_t footprint(const struct vitro_code *code, const struct vitro_buffer *buffer)
{
	return vitro_round_up(vitro_max(buffer->size, 1), vitro_max(code->alignment, ALIGNMENT));
}

static void remove_gap(struct heap *heap, int i)
{
	memmove(&heap->gaps[i], &heap->gaps[i + 1], (--heap->n_gaps - i) * sizeof(*heap->gaps));
}

static size_t take(struct heap *heap, size_t size)
{
	size_t offset = heap->top;

	for (int i = 0; i < heap->n_gaps; i++) {
		struct gap *gap = &heap->gaps[i];

		if (gap->size < size)
			continue;
		offset = gap->offset;
		gap->offset += size;
		gap->size -= size;
		if (!gap->size)
			remove_gap(heap, i);
		return offset;
	}
	heap->top += size;
	return offset;
}

static void give_back(struct heap *heap, struct gap gap)
{
	int i = 0;

	while (i < heap->n_gaps && heap->gaps[i].offset < gap.offset)
		i++;
	if (i < heap->n_gaps && gap.offset + gap.size == heap->gaps[i].offset) {
		gap.size += heap->gaps[i].size;
		remove_gap(heap, i);
	}
	if (i && heap->gaps[i - 1].offset + heap->gaps[i - 1].size == gap.offset) {
		gap = (struct gap){ heap->gaps[i - 1].offset, heap->gaps[i - 1].size + gap.size };
		remove_gap(heap, --i);
	}
	if (gap.offset + gap.size == heap->top) {
		heap->top = gap.offset;
		return;
	}
	memmove(&heap->gaps[i + 1], &heap->gaps[i], (heap->n_gaps++ - i) * sizeof(gap));
	heap->gaps[i] = gap;
}

static enum vitro_region region_for(const struct vitro_buffer *buffer)
{
	if (buffer->kind == VITRO_BUFFER_CONSTANT)
		return buffer->used_in_calls && buffer->size <= SMALL_CONSTANT ? VITRO_REGION_KEPT :
										 VITRO_REGION_NONE;
	if (buffer->kind != VITRO_BUFFER_TEMPORARY)
		return VITRO_REGION_NONE;
	if (!buffer->used_once)
		return VITRO_REGION_ARENA;
	return buffer->used_in_calls ? VITRO_REGION_KEPT : VITRO_REGION_SETUP;
}

static void find_uses(struct vitro_code *code)
{
	for (int i = 0; i < code->n_launches; i++) {
		const struct vitro_launch *launch = &code->launches[i];

		for (int j = 0; j < launch->kernel->n_args; j++) {
			struct vitro_buffer *buffer =
				&code->plan->buffers[launch->kernel->args[j].buffer];

			if (!buffer->used_once && !buffer->used_in_calls)
				buffer->first_launch = i;
			buffer->last_launch = i;
			buffer->used_once |= vitro_launch_runs_once(launch);
			buffer->used_in_calls |= vitro_launch_runs_in_calls(launch);
			buffer->region = region_for(buffer);
		}
	}
}

static bool place_args(struct vitro_code *code, struct heap *heaps, int launch)
{
	const struct vitro_kernel *kernel = code->launches[launch].kernel;

	for (int j = 0; j < kernel->n_args; j++) {
		struct vitro_buffer *buffer = &code->plan->buffers[kernel->args[j].buffer];
		struct heap *heap = &heaps[buffer->region];

		if (buffer->region == VITRO_REGION_NONE || buffer->first_launch != launch)
			continue;
		buffer->offset = take(heap, footprint(code, buffer));
		if (heap->top > REGION_LIMIT)
			return false;
		code->region_size[buffer->region] =
			vitro_max(code->region_size[buffer->region], heap->top);
	}
	return true;
}

static void release_args(struct vitro_code *code, struct heap *heaps, int launch)
{
	const struct vitro_kernel *kernel = code->launches[launch].kernel;

	for (int j = 0; j < kernel->n_args; j++) {
		struct vitro_buffer *buffer = &code->plan->buffers[kernel->args[j].buffer];

		if (buffer->last_launch == launch &&
		    (buffer->region == VITRO_REGION_ARENA || buffer->region == VITRO_REGION_SETUP))
			give_back(&heaps[buffer->region],
				  (struct gap){ buffer->offset, footprint(code, buffer) });
	}
}

int plan_memory(struct vitro_code *code)
{
	struct vitro_context *ctx = code->plan->ctx;
	int room = code->plan->n_buffers + 1;
	struct gap *gaps = calloc(VITRO_REGION_COUNT, room * sizeof(*gaps));
	struct heap heaps[VITRO_REGION_COUNT];
	int status = 0;

	if (!gaps)
		return vitro_fail_memory(ctx);
	for (int i = 0; i < VITRO_REGION_COUNT; i++)
		heaps[i] = (struct heap){ .gaps = gaps + i * room };
	find_uses(code);
	for (int i = 0; i < code->n_launches && !status; i++) {
		if (place_args(code, heaps, i))
			release_args(code, heaps, i);
		else
			status = vitro_fail_memory(ctx);
	}
	free(gaps);
	return status;
}
