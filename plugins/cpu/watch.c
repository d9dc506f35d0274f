// SPDX-License-Identifier: Apache-2.0
/* The backend's side of a tap: from the kernel's stages to statistics and tensors. */
#include <math.h>
#include <string.h>

#include "cpu.h"

/* The variance is a difference of two sums, and may lose this factor of f32's precision. */
#define CANCELLATION_LIMIT 16

/* Below this, some squares have underflowed. */
#define SMALLEST_SQUARES 1e-25

/* False where f32 sums are not good enough: a NaN, an infinity, or an extreme scale. */
static bool summarise(cpu_sums_fn *sum_stage, const float *data, int count,
		      struct vitro_stats *stats)
{
	float pivot = 0;

	for (int attempt = 0; attempt < 2; attempt++) {
		struct cpu_sums sums;
		double shift, m2;

		sum_stage(data, count, pivot, &sums);
		if (!isfinite(sums.squares))
			return false;
		shift = (double)sums.sum / count;
		m2 = sums.squares - shift * sums.sum;
		*stats = (struct vitro_stats){ .finite = count,
					       .zeros = sums.zeros,
					       .min = sums.min,
					       .max = sums.max,
					       .mean = sums.min };
		if (sums.min == sums.max)
			return true;
		if (sums.squares < SMALLEST_SQUARES)
			return false;
		stats->mean = pivot + shift;
		stats->m2 = m2;
		if (sums.squares <= CANCELLATION_LIMIT * m2)
			return true;
		pivot = stats->mean;
	}
	return false;
}

static void add_stats(const struct cpu_executable *x, struct vitro_stats *stats,
		      enum vitro_dtype dtype, const void *stage, int count)
{
	struct vitro_stats more;

	if (dtype == VITRO_F32 && summarise(x->binary.sum_stage, stage, count, &more))
		vitro_stats_merge(stats, &more);
	else
		vitro_stats_add(stats, dtype, stage, count);
}

static void copy_values(const struct cpu_watch *watch, const char *stage, const long *marks,
			int vectors, long stride)
{
	size_t size = vitro_dtype_size(watch->tap->type.dtype);
	char *values = vitro_tensor_data(watch->values);

	for (int i = 0; i < vectors; i++) {
		char *to = values + marks[i] / MARK_LANES * size;
		int lanes = marks[i] % MARK_LANES, together = stride == 1 ? lanes : 1;

		for (int lane = 0; lane < lanes; lane += together)
			memcpy(to + lane * stride * size, stage + lane * size, together * size);
		stage += lanes * size;
	}
}

void cpu_watch_flush(struct cpu_frame *frame, int stream, int vectors, int elements, long stride)
{
	struct cpu_worker *worker = vitro_container_of(frame, struct cpu_worker, frame);
	const struct cpu_step *step = worker->step;

	for (int i = 0; i < step->n_watches; i++) {
		const struct cpu_watch *watch = &step->watches[i];
		const char *stage = frame->stages + watch->slot * STAGE_BYTES;

		if (watch->stream != stream)
			continue;
		if (watch->tap->wants & VITRO_WANT_STATS)
			add_stats(step->executable, &worker->stats[i], watch->tap->type.dtype,
				  stage, elements);
		if (watch->values)
			copy_values(watch, stage, frame->marks + stream * STAGE_MARKS, vectors,
				    stride);
	}
}

int cpu_watch_begin(struct cpu_step *step)
{
	struct vitro_context *ctx = step->executable->plan->ctx;

	for (struct cpu_watch *watch = step->watches; watch < step->watches + step->n_watches;
	     watch++) {
		if (!(watch->tap->wants & VITRO_WANT_VALUES))
			continue;
		watch->values = vitro_tensor_new(ctx, &watch->tap->type);
		if (!watch->values)
			return vitro_error_status(ctx);
	}
	return 0;
}

static int deliver(const struct cpu_step *step, int index, struct vitro_run *run)
{
	const struct cpu_executable *x = step->executable;
	const struct cpu_watch *watch = &step->watches[index];
	struct vitro_stats stats = { 0 };

	for (int task = 0; task < step->tasks; task++)
		vitro_stats_merge(&stats, &x->task_stats[task * step->n_watches + index]);
	return vitro_plan_deliver(x->plan, &x->faults, run, watch->tap,
				  watch->tap->wants & VITRO_WANT_STATS ? &stats : NULL,
				  watch->values);
}

int cpu_watch_end(struct cpu_step *step, struct vitro_run *run, int status)
{
	for (int i = 0; i < step->n_watches; i++) {
		status = status ?: deliver(step, i, run);
		vitro_tensor_unref(step->watches[i].values);
		step->watches[i].values = NULL;
	}
	return status;
}
