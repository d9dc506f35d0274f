// SPDX-License-Identifier: Apache-2.0
/* The backend's side of a tap: from the kernel's stages to statistics and tensors. */
#include <math.h>
#include <string.h>

#include "cpu.h"

static void merge_sums(struct vitro_stats *stats, const struct cpu_sums *sums, int64_t count)
{
	double shift = sums->finite ? sums->sum / sums->finite : 0;

	vitro_stats_merge(stats, &(struct vitro_stats){
					 .finite = sums->finite,
					 .nan = sums->nan,
					 .inf = count - sums->finite - sums->nan,
					 .zeros = sums->zeros,
					 .min = sums->min,
					 .max = sums->max,
					 .mean = sums->pivot + shift,
					 .m2 = fmax(sums->squares - shift * sums->sum, 0),
				 });
}

static void add_stats(const struct cpu_binary *binary, struct cpu_tally *tally,
		      enum vitro_dtype dtype, const void *stage, int count)
{
	struct cpu_sums sums;

	if (dtype != VITRO_F32) {
		vitro_stats_add(&tally->rest, dtype, stage, count);
	} else if (!binary->add_stage(stage, count, &tally->quick)) {
		binary->measure_stage(stage, count, &sums);
		merge_sums(&tally->rest, &sums, count);
	}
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

	for (int i = 0; i < step->n_watches && elements; i++) {
		const struct cpu_watch *watch = &step->watches[i];
		const char *stage = frame->stages + watch->slot * STAGE_BYTES;

		if (watch->stream != stream)
			continue;
		if (watch->tap->wants & VITRO_WANT_STATS)
			add_stats(&step->executable->binary, &worker->tallies[i],
				  watch->tap->type.dtype, stage, elements);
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

	for (int task = 0; task < step->tasks; task++) {
		const struct cpu_tally *tally = &x->tallies[task * step->n_watches + index];

		merge_sums(&stats, &tally->quick, tally->quick.finite);
		vitro_stats_merge(&stats, &tally->rest);
	}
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
