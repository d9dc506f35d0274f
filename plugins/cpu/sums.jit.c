// SPDX-License-Identifier: Apache-2.0
/*
 * The sums of a stage of f32s. It is compiled like the kernels, to have their
 * vectors. A stage has room for a whole vector past its last element.
 */

/* The variance is a difference of two sums, and may lose this factor of f32's precision. */
#define CANCELLATION_LIMIT 16

/* Below this, some squares have underflowed. */
#define SMALLEST_SQUARES 1e-25f

/* @v's lanes, folded by @op. */
#define FOLD_BY(v, op, distance) \
	if (LANES > distance)    \
		v = op(v, SWAP(v, distance % LANES));
#define FOLD(v, op) \
	({ FOLD_BY(v, op, 8) FOLD_BY(v, op, 4) FOLD_BY(v, op, 2) FOLD_BY(v, op, 1) v[0]; })
#define PLUS(a, b) ((a) + (b))

struct lanes {
	f32x min;
	f32x max;
	f32x sum;
	f32x squares;
	i32x zeros;
};

INLINE i32x count_zeros(i32x count, f32x x)
{
#if LANES == 16
	u16 zero;

	__asm__("vptestnmd %2, %1, %0" : "=Yk"(zero) : "v"(x), "v"(splat_u32x(~SIGN_BIT)));
	__asm__("vpsubd %2, %0, %0 %{%1%}" : "+v"(count) : "Yk"(zero), "v"(splat_i32x(-1)));
	return count;
#else
	return count - (x == 0);
#endif
}

/* A lane that does not count has another element in @bound, and zero in @x. */
INLINE void take(struct lanes *lanes, f32x bound, f32x x)
{
	lanes->min = lesser_f32x(lanes->min, bound);
	lanes->max = greater_f32x(lanes->max, bound);
	lanes->sum += x;
	lanes->squares = fma_f32x(x, x, lanes->squares);
	lanes->zeros = count_zeros(lanes->zeros, x);
}

/* Two sets of sums, as one would wait for itself. */
int add_stage(const f32 *data, int count, struct cpu_sums *sums)
{
	f32x first = splat_f32x(data[0]), x, y;
	struct lanes a = { first, first }, b = a;
	f32 min, max, sum, squares;
	i64 i = 0;

	for (; i + 2 * LANES <= count; i += 2 * LANES) {
		x = load_f32x(data + i, LANES);
		y = load_f32x(data + i + LANES, LANES);
		take(&a, x, x);
		take(&b, y, y);
	}
	for (; i < count; i += LANES) {
		i32x real = LANE_NUMBERS < (int)(count - i);

		x = load_f32x(data + i, LANES);
		take(&a, select_f32x(real, x, first), select_f32x(real, x, (f32x){ 0 }));
	}
	a = (struct lanes){ lesser_f32x(a.min, b.min), greater_f32x(a.max, b.max), a.sum + b.sum,
			    a.squares + b.squares, a.zeros + b.zeros };
	min = FOLD(a.min, lesser_f32x);
	max = FOLD(a.max, greater_f32x);
	sum = FOLD(a.sum, PLUS);
	squares = FOLD(a.squares, PLUS);

	if (!(squares < INF_F32) || (squares < SMALLEST_SQUARES && (min || max)) ||
	    (f64)sum * sum > (1 - 1.0 / CANCELLATION_LIMIT) * count * squares)
		return 0;
	sums->min = sums->finite && sums->min < min ? sums->min : min;
	sums->max = sums->finite && sums->max > max ? sums->max : max;
	sums->finite += count;
	sums->zeros += FOLD(a.zeros, PLUS) - (i - count);
	sums->sum += sum;
	sums->squares += squares;
	return 1;
}

typedef f32 f32h __attribute__((vector_size(WIDE_LANES * 4)));

INLINE f64r widen(f32x x, int part)
{
	return CONVERT(((f32h *)&x)[part], f64r);
}

INLINE f64 total(f64r a, f64r b)
{
	f64 sum = 0;

	for (int l = 0; l < WIDE_LANES; l++)
		sum += a[l] + b[l];
	return sum;
}

INLINE i32x counts(const f32 *data, int i, int count)
{
	return (LANE_NUMBERS < count - i) & (abs_f32x(load_f32x(data + i, LANES)) < INF_F32);
}

/* In f64, and about a mean that a first pass finds: what does not count is put right on it. */
void measure_stage(const f32 *data, int count, struct cpu_sums *sums)
{
	f32x low = splat_f32x(INF_F32), high = -low;
	i32x finite = { 0 }, nan = { 0 }, zeros = { 0 };
	f64r sum[2] = { 0 }, squares[2] = { 0 };

	for (int i = 0; i < count; i += LANES) {
		i32x real = LANE_NUMBERS < count - i, good = counts(data, i, count);
		f32x x = load_f32x(data + i, LANES);

		finite -= good;
		nan -= real & (x != x);
		zeros -= real & (x == 0);
		low = lesser_f32x(low, select_f32x(good, x, low));
		high = greater_f32x(high, select_f32x(good, x, high));
		x = (f32x)((i32x)x & good);
		sum[0] += widen(x, 0);
		sum[1] += widen(x, 1);
	}
	*sums = (struct cpu_sums){ FOLD(finite, PLUS), FOLD(nan, PLUS), FOLD(zeros, PLUS),
				   FOLD(low, lesser_f32x), FOLD(high, greater_f32x) };
	if (!sums->finite)
		return;
	sums->pivot = total(sum[0], sum[1]) / sums->finite;
	sum[0] = sum[1] = (f64r){ 0 };
	for (int i = 0; i < count; i += LANES) {
		f32x x = select_f32x(counts(data, i, count), load_f32x(data + i, LANES),
				     splat_f32x(sums->pivot));

#pragma GCC unroll 2
		for (int part = 0; part < 2; part++) {
			f64r distance = widen(x, part) - (f64)sums->pivot;

			sum[part] += distance;
			squares[part] = FMA64(distance, distance, squares[part]);
		}
	}
	sums->sum = total(sum[0], sum[1]);
	sums->squares = total(squares[0], squares[1]);
}
