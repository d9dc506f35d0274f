/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Statistics in the type that WIDTH names, 32 or 64. No sum has an order that
 * depends on timing. Updates are Welford's, and merges are Chan's.
 */

#if WIDTH == 32
#define T f32
#define NAME(name) name##_f32
#define LIBM LIBM32
#define RATIO ROUGH_RATIO
#define SMALLEST_UNIT from_bits_f32(1U << 23)
#define UNIT_OF(x) from_bits_f32(MIN(bits_f32(x) & 255U << 23, 253U << 23))
#define INVERSE(unit) from_bits_f32((254U << 23) - bits_f32(unit))
#else
#define T f64
#define NAME(name) name##_f64
#define LIBM LIBM64
#define RATIO(a, b) ((a) / (b))
#define SMALLEST_UNIT from_bits_f64(1UL << 52)
#define UNIT_OF(x) from_bits_f64(MIN(bits_f64(x) & 2047UL << 52, 2045UL << 52))
#define INVERSE(unit) from_bits_f64((2046UL << 52) - bits_f64(unit))
#endif
#define TALLY struct NAME(tally)

INLINE TALLY NAME(empty_tally)(void)
{
	TALLY tally = { INF_F32, -INF_F32, SMALLEST_UNIT, 0, 0, 0, 0, 0, 0, 0 };

	return tally;
}

INLINE void NAME(raise_unit)(TALLY *tally, T at_least)
{
	T unit = LIBM(fmax)(tally->unit, at_least), ratio = tally->unit * INVERSE(unit);

	tally->unit = unit;
	tally->mean *= ratio;
	tally->rest *= ratio;
	tally->m2 *= ratio * ratio;
}

/* Take in @count elements whose mean is @distance from the tally's. */
INLINE void NAME(move_mean)(TALLY *tally, T distance, u32 count)
{
	T step = distance * RATIO((T)count, (T)(tally->finite + count)), mean;

	tally->m2 = NAME(fma)(distance * step, (T)tally->finite, tally->m2);
	tally->finite += count;
	step += tally->rest;
	mean = tally->mean + step;
	tally->rest = step - (mean - tally->mean);
	tally->mean = mean;
}

INLINE void NAME(add_to_tally)(TALLY *tally, T x)
{
	if (!(NAME(abs)(x) < INF_F32)) {
		tally->nan += x != x;
		tally->inf += x == x;
		return;
	}
	tally->zeros += x == 0;
	tally->min = LIBM(fmin)(tally->min, x);
	tally->max = LIBM(fmax)(tally->max, x);
	NAME(raise_unit)(tally, UNIT_OF(x));
	x *= INVERSE(tally->unit);
	tally->mean = tally->finite ? tally->mean : x;
	NAME(move_mean)(tally, x - tally->mean - tally->rest, 1);
}

/* Four at once cost little more than one. Their sum is finite only if all of them are. */
INLINE void NAME(add_quad_to_tally)(TALLY *tally, NAME(quad) x)
{
	T low = LIBM(fmin)(LIBM(fmin)(x.v[0], x.v[1]), LIBM(fmin)(x.v[2], x.v[3]));
	T high = LIBM(fmax)(LIBM(fmax)(x.v[0], x.v[1]), LIBM(fmax)(x.v[2], x.v[3]));
	T inverse, distance;

	if (!(NAME(abs)(x.v[0] + x.v[1] + (x.v[2] + x.v[3])) < INF_F32)) {
		ROLLED
		for (int i = 0; i < 4; i++) {
			NAME(add_to_tally)(tally, x.v[0]);
			x.v[0] = x.v[1];
			x.v[1] = x.v[2];
			x.v[2] = x.v[3];
		}
		return;
	}
	tally->min = LIBM(fmin)(tally->min, low);
	tally->max = LIBM(fmax)(tally->max, high);
	NAME(raise_unit)(tally, UNIT_OF(LIBM(fmax)(high, -low)));
	inverse = INVERSE(tally->unit);
	tally->mean = tally->finite ? tally->mean : low * inverse;
	UNROLL
	for (int i = 0; i < 4; i++) {
		tally->zeros += x.v[i] == 0;
		x.v[i] = NAME(fma)(x.v[i], inverse, -tally->mean);
	}
	distance = (x.v[0] + x.v[1] + (x.v[2] + x.v[3])) * 0.25f;
	UNROLL
	for (int i = 0; i < 4; i++)
		tally->m2 = NAME(fma)(x.v[i] - distance, x.v[i] - distance, tally->m2);
	NAME(move_mean)(tally, distance - tally->rest, 4);
}

/* The smaller moves the larger, which keeps the step, and so its rounding, small. */
INLINE TALLY NAME(merged)(TALLY one, TALLY other)
{
	TALLY a = one.finite < other.finite ? other : one;
	TALLY b = one.finite < other.finite ? one : other;

	a.nan += b.nan;
	a.inf += b.inf;
	a.zeros += b.zeros;
	if (!b.finite)
		return a;
	a.min = LIBM(fmin)(a.min, b.min);
	a.max = LIBM(fmax)(a.max, b.max);
	NAME(raise_unit)(&a, b.unit);
	NAME(raise_unit)(&b, a.unit);
	a.m2 += b.m2;
	NAME(move_mean)(&a, b.mean - a.mean + (b.rest - a.rest), b.finite);
	return a;
}

/*
 * Merge the @count tallies of each of the group's 2^@levels work items, and write
 * those that have a place. Shared memory has room for @together from each item.
 */
INLINE void NAME(write_group_tallies)(GLOBAL char *desk, const i64 *places, const TALLY *mine,
				      int count, int together, int levels, LOCAL char *shared)
{
	LOCAL TALLY *all = (LOCAL TALLY *)shared;

	for (int first = 0; first < count; first += together) {
		int wanted = 0;

		BARRIER();
		UNROLL
		for (int i = first; i < first + together; i++)
			if (i < count && places[i] >= 0)
				all[(wanted++ << levels) + ITEM] = mine[i];
		for (int level = wanted ? levels - 1 : -1; level >= 0; level--) {
			BARRIER();
			for (int i = ITEM; i < wanted << level; i += 1 << levels) {
				int at = (i >> level << levels) + (i & ((1 << level) - 1));

				all[at] = NAME(merged)(all[at], all[at + (1 << level)]);
			}
		}
		BARRIER();
		wanted = 0;
		UNROLL
		for (int i = first; i < first + together; i++)
			if (i < count && places[i] >= 0 && ITEM == 0)
				((GLOBAL TALLY *)(desk + places[i]))[GROUP] =
					all[wanted++ << levels];
	}
}

#ifdef SHUFFLE
INLINE T NAME(warp_sum)(T x)
{
	UNROLL
	for (int apart = WARP / 2; apart; apart /= 2)
		x += SHUFFLE(x, apart);
	return x;
}

/* In three rounds: the range, which gives a unit; a rough mean; and the distances from that. */
INLINE TALLY NAME(merged_over_warp)(TALLY mine)
{
	TALLY all = { mine.min, mine.max };
	T count = mine.finite, share, pivot, distance, excess;

	UNROLL
	for (int apart = WARP / 2; apart; apart /= 2) {
		all.min = LIBM(fmin)(all.min, SHUFFLE(all.min, apart));
		all.max = LIBM(fmax)(all.max, SHUFFLE(all.max, apart));
	}
	all.finite = warp_count(mine.finite);
	all.nan = warp_count(mine.nan);
	all.inf = warp_count(mine.inf);
	all.zeros = warp_count(mine.zeros);
	NAME(raise_unit)(&mine, UNIT_OF(LIBM(fmax)(all.max, -all.min)));
	all.unit = mine.unit;
	share = RATIO((T)1, (T)MAX(all.finite, 1));
	pivot = all.min * INVERSE(all.unit);
	all.mean = pivot + NAME(warp_sum)(count * (mine.mean - pivot + mine.rest)) * share;
	distance = mine.mean - all.mean + mine.rest;
	excess = NAME(warp_sum)(count * distance);
	all.rest = excess * share;
	all.m2 = NAME(warp_sum)(NAME(fma)(count * distance, distance, mine.m2));
	all.m2 = LIBM(fmax)(all.m2 - excess * all.rest, 0);
	return all;
}

/* With warps, each writes its own tallies, and needs no barrier. Several at once hide the waits. */
INLINE void NAME(write_warp_tallies)(GLOBAL char *desk, const i64 *places, TALLY *mine, int count,
				     int together, int items)
{
	UNROLL
	for (int first = 0; first < count; first += together) {
		bool wanted = false;

		UNROLL
		for (int i = first; i < MIN(first + together, count); i++)
			wanted |= places[i] >= 0;
		if (!wanted)
			continue;
		UNROLL
		for (int i = first; i < MIN(first + together, count); i++)
			mine[i] = NAME(merged_over_warp)(mine[i]);
		UNROLL
		for (int i = first; i < MIN(first + together, count); i++)
			if (places[i] >= 0 && ITEM % WARP == 0)
				((GLOBAL TALLY *)(desk + places[i]))[(i64)GROUP * (items / WARP) +
								     ITEM / WARP] = mine[i];
	}
}
#endif

#ifdef MERGE_LEVELS
KERNEL(1 << MERGE_LEVELS) void NAME(merge)(GLOBAL char *desk, i64 page)
{
	SHARED(sizeof(TALLY) << MERGE_LEVELS);
	FOLLOW();
	struct gpu_merge job = ((GLOBAL struct gpu_merge *)(desk + page))[GROUP];
	i64 place = job.to - GROUP * (i64)sizeof(TALLY);
	TALLY tally = NAME(empty_tally)();

	for (i64 first = ITEM; first < job.count; first += 4 << MERGE_LEVELS) {
		TALLY more[4];

		UNROLL
		for (int i = 0; i < 4; i++) {
			i64 at = first + (i << MERGE_LEVELS);

			more[i] = at < job.count ? ((GLOBAL TALLY *)(desk + job.from))[at] :
						   NAME(empty_tally)();
		}
		UNROLL
		for (int i = 0; i < 4; i++)
			tally = NAME(merged)(tally, more[i]);
	}
	NAME(write_group_tallies)(desk, &place, &tally, 1, 1, MERGE_LEVELS, shared);
}
#endif

#undef TALLY
#undef INVERSE
#undef UNIT_OF
#undef SMALLEST_UNIT
#undef RATIO
#undef LIBM
#undef NAME
#undef T
#undef WIDTH
