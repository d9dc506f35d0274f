// SPDX-License-Identifier: Apache-2.0
/*
 * The least time that this machine needs to read and write so many bytes, to do
 * so many operations, and to take so many dependent steps. Each thread works
 * through a share of its own, and none waits for another.
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "timing.h"

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#define STREAMS 4
#define CHAINS 12 /* enough to hide the latency, and few enough for 16 registers */
#define ROUNDS 10000
#define FLOPS_A_STEP (2.0 * ROUNDS * CHAINS * VECTOR_BYTES / sizeof(float))
#define HUGE_PAGE ((size_t)2 << 20)

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

struct share {
	pthread_t thread;
	cpu_set_t cpu; /* its own, since two threads that took turns on one would each look fast */
	void (*step)(void *share);
	double seconds;
	double median;
	vector *from, *to;
	size_t n_read, n_written;
	vector sink;
	float scalar_sink;
};

/* Several streams at once keep more of the memory's requests in flight than one. */
static inline __attribute__((always_inline)) void move(struct share *share, size_t stream_step,
						       size_t step)
{
	const vector *from = share->from;
	size_t n_read = share->n_read / STREAMS, n_written = share->n_written / STREAMS;
	vector sums[STREAMS] = { 0 }, *to = share->to;

	for (size_t i = 0; i < n_written; i++)
#pragma GCC unroll 16
		for (size_t j = 0; j < STREAMS; j++)
			to[i * step + j * stream_step] = from[i * step + j * stream_step] + 1;
	for (size_t i = n_written; i < n_read; i++)
#pragma GCC unroll 16
		for (size_t j = 0; j < STREAMS; j++)
			sums[j] += from[i * step + j * stream_step];
	for (int j = 0; j < STREAMS; j++)
		share->sink += sums[j];
}

static void move_in_order(void *share)
{
	move(share, 1, STREAMS);
}

static void move_in_streams(void *share)
{
	move(share, ((struct share *)share)->n_read / STREAMS, 1);
}

/* The C library knows when to write around the cache. */
static void move_by_memcpy(void *data)
{
	struct share *share = data;

	memcpy(share->to, share->from, share->n_read * sizeof(vector));
}

static void multiply_and_add(void *data)
{
	struct share *share = data;
	vector chains[CHAINS];

	for (int j = 0; j < CHAINS; j++)
		chains[j] = share->sink + (float)j;
	for (int i = 0; i < ROUNDS; i++)
#pragma GCC unroll 16
		for (int j = 0; j < CHAINS; j++)
			chains[j] = chains[j] * 0.25F + 1;
	for (int j = 0; j < CHAINS; j++)
		share->sink = share->sink * 0.25F + chains[j];
}

/* Each operation rounds, as it does in Vitro: the sum cannot fuse with the product. */
static void depend(void *data)
{
	struct share *share = data;
	float x = share->scalar_sink;

	for (int i = 0; i < ROUNDS; i++) {
		x *= 0.99F;
#if defined(__x86_64__)
		__asm__("" : "+x"(x));
#else
		__asm__("" : "+w"(x));
#endif
		x += 1;
	}
	share->scalar_sink = x;
}

static void *serve(void *data)
{
	struct share *share = data;

	sched_setaffinity(0, sizeof(share->cpu), &share->cpu);
	share->median = median_ns(share->step, share, share->seconds);
	return NULL;
}

static void require(int condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "limits: cannot %s\n", what);
	exit(2);
}

/* The mean of the threads' medians. */
static double time_shares(struct share *shares, int count, void (*step)(void *share))
{
	double sum = 0;

	for (int i = 0; i < count; i++) {
		shares[i].step = step;
		require(!pthread_create(&shares[i].thread, NULL, serve, &shares[i]),
			"start a thread");
	}
	for (int i = 0; i < count; i++) {
		pthread_join(shares[i].thread, NULL);
		sum += shares[i].median;
	}
	return sum / count;
}

static vector *touched(size_t count)
{
	size_t size = (count * sizeof(vector) / HUGE_PAGE + 1) * HUGE_PAGE;
	vector *data = aligned_alloc(HUGE_PAGE, size);

	require(data != NULL, "allocate");
	madvise(data, size, MADV_HUGEPAGE);
	for (size_t i = 0; i < count; i++)
		data[i] = (vector){ 1 };
	return data;
}

static double least(double a, double b)
{
	return a < b ? a : b;
}

/* Where more is written than read, the two change places: reading is no slower. */
static double time_bytes(struct share *shares, int count, size_t read, size_t written)
{
	size_t n_read = (read > written ? read : written) / sizeof(vector) / count;
	size_t n_written = (read > written ? written : read) / sizeof(vector) / count;
	double best;

	for (int i = 0; i < count; i++) {
		shares[i].from = touched(n_read);
		shares[i].to = touched(n_read);
		shares[i].n_read = n_read;
		shares[i].n_written = n_written;
	}
	best = least(time_shares(shares, count, move_in_order),
		     time_shares(shares, count, move_in_streams));
	if (n_written == n_read)
		best = least(best, time_shares(shares, count, move_by_memcpy));
	for (int i = 0; i < count; i++) {
		free(shares[i].from);
		free(shares[i].to);
	}
	return best;
}

int main(int argc, char **argv)
{
	static struct share shares[CPU_SETSIZE];
	cpu_set_t cpus;
	int count = 0;

	if (argc < 2 || argc % 2) {
		fputs("usage: limits SECONDS [BYTES_READ BYTES_WRITTEN]...\n", stderr);
		return 2;
	}
	require(!sched_getaffinity(0, sizeof(cpus), &cpus), "count the cores");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &cpus))
			continue;
		CPU_SET(cpu, &shares[count].cpu);
		shares[count++].seconds = strtod(argv[1], NULL);
	}
	printf("{\"flop_ns\": %g, ",
	       time_shares(shares, count, multiply_and_add) / FLOPS_A_STEP / count);
	printf("\"step_ns\": %g, \"move_ns\": [", time_shares(shares, 1, depend) / ROUNDS);
	for (int i = 2; i < argc; i += 2)
		printf("%s%g", i > 2 ? ", " : "",
		       time_bytes(shares, count, strtoull(argv[i], NULL, 10),
				  strtoull(argv[i + 1], NULL, 10)));
	puts("]}");
	return 0;
}
