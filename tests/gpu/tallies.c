// SPDX-License-Identifier: Apache-2.0
/* The tallies of a device with warps, which no OpenCL device runs. Here a thread is a work item. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "../backend/program.h"

#define WARP 8
#define ITEMS (2 * WARP)
#define ELEMENTS 1000

typedef uint32_t u32;
typedef int64_t i64;
typedef float f32;
typedef struct {
	f32 v[4];
} quad_f32;

static pthread_barrier_t barrier;
static __thread int item;

static double trade(double mine, int apart)
{
	static double values[ITEMS];
	double other;

	values[item] = mine;
	pthread_barrier_wait(&barrier);
	other = values[item ^ apart];
	pthread_barrier_wait(&barrier);
	return other;
}

static u32 warp_count(u32 count)
{
	for (int apart = WARP / 2; apart; apart /= 2)
		count += (u32)trade(count, apart);
	return count;
}

union word {
	f32 f;
	u32 u;
};

#define bits_f32(x) ((union word){ .f = (x) }.u)
#define from_bits_f32(x) ((union word){ .u = (x) }.f)
#define abs_f32 fabsf
#define fma_f32 fmaf
#define INF_F32 INFINITY
#define LIBM32(name) name##f
#define INLINE static inline __attribute__((unused))
#define GLOBAL
#define LOCAL
#define UNROLL
#define ROLLED
#define ITEM item
#define GROUP 0
#define BARRIER() pthread_barrier_wait(&barrier)
#define SHUFFLE(value, apart) ((f32)trade(value, apart))
#define ROUGH_RATIO(a, b) ((a) / (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define WIDTH 32

#include "../../plugins/lib/gpu/desk.jit.h"
#include "../../plugins/lib/gpu/tally.jit.h"

static const f32 *data;
static struct tally_f32 desk[ITEMS / WARP];

/* The last items get nothing. The others get quads, or single elements, in unequal shares. */
static void *run_item(void *number)
{
	const i64 places[] = { -1, 0 };
	struct tally_f32 mine[] = { empty_tally_f32(), empty_tally_f32() };

	item = *(int *)number;
	for (int i = 0; i < ELEMENTS; i += 4) {
		quad_f32 quad;

		if (i * i / 16 % (ITEMS - 3) != item)
			continue;
		memcpy(&quad, &data[i], sizeof(quad));
		for (int j = 0; j < 4 && item % 2; j++)
			add_to_tally_f32(&mine[1], quad.v[j]);
		if (item % 2 == 0)
			add_quad_to_tally_f32(&mine[1], quad);
	}
	write_warp_tallies_f32((char *)desk, places, mine, 2, 4, ITEMS);
	return NULL;
}

static struct vitro_stats tally_all(const f32 *elements)
{
	pthread_t threads[ITEMS];
	int numbers[ITEMS];
	struct tally_f32 t;

	data = elements;
	pthread_barrier_init(&barrier, NULL, ITEMS);
	for (int i = 0; i < ITEMS; i++) {
		numbers[i] = i;
		assert_int_equal(pthread_create(&threads[i], NULL, run_item, &numbers[i]), 0);
	}
	for (int i = 0; i < ITEMS; i++)
		pthread_join(threads[i], NULL);
	pthread_barrier_destroy(&barrier);
	t = merged_f32(desk[0], desk[1]);
	return (struct vitro_stats){ t.finite,
				     t.nan,
				     t.inf,
				     t.zeros,
				     t.min,
				     t.max,
				     ((double)t.mean + t.rest) * t.unit,
				     (double)t.m2 * t.unit * t.unit };
}

static void test_any_mean_and_scale(void **state)
{
	static const struct {
		f32 mean, spread, outlier;
	} cases[] = {
		{ 0, 1, 0 },	      { 40000, 1, 40000 }, { 0, 1e-42f, 0 },
		{ 0, 3e38f, 0 },      { 1, 0, 1 },	   { 1, 0, 0 },
		{ 1, 0, 1.0000001f }, { -5, 1, 1e30f },	   { 1e-30f, 1e-33f, NAN },
		{ 7, 2, -INFINITY },  { NAN, 0, 3 },	   { INFINITY, 0, NAN },
	};
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_tensor *tensor = vitro_tensor_new(ctx, &TYPE(VITRO_F32, ELEMENTS));
	f32 *elements = vitro_tensor_data(tensor);

	for (int i = 0; i < 2 * VITRO_ARRAY_SIZE(cases); i++) {
		struct vitro_stats stats;
		char *problem;

		for (int j = 0; j < ELEMENTS; j++)
			elements[j] = cases[i / 2].mean + cases[i / 2].spread * sinf(j * j);
		elements[i % 2 * 413] = cases[i / 2].outlier;
		stats = tally_all(elements);
		problem = check_stats(&stats, tensor);
		if (problem)
			fail_msg("case %d %s", i, problem);
	}
	vitro_tensor_unref(tensor);
	vitro_context_free(ctx);
}

int main(void)
{
	static const struct CMUnitTest tests[] = { cmocka_unit_test(test_any_mean_and_scale) };

	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
