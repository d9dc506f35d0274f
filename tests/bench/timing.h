/* SPDX-License-Identifier: Apache-2.0 */
/* Timing a step from C, in the same way as timing.py. */
#ifndef TESTS_BENCH_TIMING_H
#define TESTS_BENCH_TIMING_H

#include <stdlib.h>
#include <time.h>

#define MAX_SAMPLES 65536
#define MIN_SAMPLES 3
#define BATCH_NS 1e5 /* short steps are timed in batches, beside which the clock costs nothing */
#define WARM_UP_SHARE 0.25

static inline double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int compare_times(const void *a, const void *b)
{
	return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static inline double median_ns(void (*step)(void *data), void *data, double seconds)
{
	double start = now_ns(), end = start + seconds * 1e9;
	float samples[MAX_SAMPLES];
	int count = 0, batch = 0;

	do {
		step(data);
		batch++;
	} while (now_ns() < start + WARM_UP_SHARE * seconds * 1e9);
	batch = 1 + (int)(batch * BATCH_NS / (now_ns() - start));
	while (count < MIN_SAMPLES || (count < MAX_SAMPLES && now_ns() < end)) {
		start = now_ns();
		for (int i = 0; i < batch; i++)
			step(data);
		samples[count++] = (float)((now_ns() - start) / batch);
	}
	qsort(samples, count, sizeof(*samples), compare_times);
	return samples[count / 2];
}

#endif
