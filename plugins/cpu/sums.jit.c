// SPDX-License-Identifier: Apache-2.0
/* The sums of a stage of f32s. It is compiled with the kernels, to have their vectors. */

struct lanes {
	f32x min;
	f32x max;
	f32x sum;
	f32x squares;
	i32x zeros;
};

INLINE void take(struct lanes *lanes, f32x x, f32x distance, i32x zero)
{
	lanes->min = lesser_f32x(lanes->min, x);
	lanes->max = greater_f32x(lanes->max, x);
	lanes->sum += distance;
	lanes->squares = fma_f32x(distance, distance, lanes->squares);
	lanes->zeros -= zero;
}

INLINE void join(struct lanes *lanes, struct lanes other)
{
	lanes->min = lesser_f32x(lanes->min, other.min);
	lanes->max = greater_f32x(lanes->max, other.max);
	lanes->sum += other.sum;
	lanes->squares += other.squares;
	lanes->zeros += other.zeros;
}

#define JOIN_LANES(a, d)                                                         \
	join(&a, (struct lanes){ SWAP(a.min, d), SWAP(a.max, d), SWAP(a.sum, d), \
				 SWAP(a.squares, d), SWAP(a.zeros, d) })

/* The stage has room for a whole vector past @count. */
INLINE void sum_from(const f32 *data, int count, f32 pivot, struct cpu_sums *sums)
{
	f32x first = splat_f32x(data[0]), nothing = { 0 };
	struct lanes a = { first, first }, b = a;
	int i = 0;

	for (; i + 2 * LANES <= count; i += 2 * LANES) {
		f32x x = load_f32x(data + i, LANES), y = load_f32x(data + i + LANES, LANES);

		take(&a, x, x - pivot, x == 0);
		take(&b, y, y - pivot, y == 0);
	}
	for (; i < count; i += LANES) {
		i32x real = LANE_NUMBERS < count - i;
		f32x x = select_f32x(real, load_f32x(data + i, LANES), first);

		take(&a, x, select_f32x(real, x - pivot, nothing), real & (x == 0));
	}
	join(&a, b);
#if LANES > 8
	JOIN_LANES(a, 8);
#endif
#if LANES > 4
	JOIN_LANES(a, 4);
#endif
	JOIN_LANES(a, 2);
	JOIN_LANES(a, 1);
	*sums = (struct cpu_sums){ a.min[0], a.max[0], a.sum[0], a.squares[0], a.zeros[0] };
}

void sum_stage(const f32 *data, int count, f32 pivot, struct cpu_sums *sums)
{
	if (pivot == 0)
		sum_from(data, count, 0, sums);
	else
		sum_from(data, count, pivot, sums);
}
