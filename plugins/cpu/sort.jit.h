/* SPDX-License-Identifier: Apache-2.0 */
/* A stable sort by i64 keys, which each type's values map to in their own order. */

/* Up to this many keys, comparing every pair in vectors is faster than a pass for each byte. */
#define FEW_KEYS (WIDE_LANES >= 4 ? 256 : 64)

/* And up to this many, where the keys are so close together that one or two passes would do. */
#define FEW_CLOSE_KEYS (32 * WIDE_LANES)

struct ranked {
	u64 key;
	i64 position;
};

/* A float's size takes its sign, so the two zeros are equal, and the canonical NaN is last. */
INLINE i64x keys_f32x(f32x x)
{
	i32x bits = (i32x)canonical_f32x(x), sign = bits >> 31;

	return CONVERT(((bits & 0x7fffffff) ^ sign) - sign, i64x);
}

INLINE i64x keys_f64x(f64x x)
{
	i64x bits = (i64x)canonical_f64x(x), sign = bits >> 63;

	return ((bits & 0x7fffffffffffffff) ^ sign) - sign;
}

/* Adds 1 to @counts in the lanes where @key is less than @others, or where it is no greater. */
#if WIDE_LANES == 8
#define SUFFIX_i32 "d"
#define SUFFIX_i64 "q"
#define COUNT_WHERE(test, T, counts, key, others)                                     \
	do {                                                                          \
		u16 holds;                                                            \
		__asm__("vpcmp" test SUFFIX_##T " %3, %2, %1\n\tvpadd" SUFFIX_##T     \
			" %4, %0, %0%{%1%}"                                           \
			: "+v"(counts), "=&Yk"(holds)                                 \
			: "v"(key + (T##r){ 0 }), "v"(others), "v"(1 + (T##r){ 0 })); \
	} while (0)
#define COUNT_LESS(...) COUNT_WHERE("lt", __VA_ARGS__)
#define COUNT_NO_GREATER(...) COUNT_WHERE("le", __VA_ARGS__)
#else
#define COUNT_LESS(T, counts, key, others) counts -= key < others
#define COUNT_NO_GREATER(T, counts, key, others) counts -= key <= others
#endif

/*
 * A key's place is the number of those that go before it. Two registers of keys count at once.
 * Among themselves, they count the less, and then in passing the equal ones that come earlier.
 */
#define DEFINE_COUNTING(T)                                                                     \
	static void sort_by_counting_##T(const T *keys, T count, struct ranked *sorted)        \
	{                                                                                      \
		const T lanes = sizeof(T##r) / sizeof(T);                                      \
                                                                                               \
		for (i64 i = 0, j; i < count; i += 2 * lanes) {                                \
			T##r a = *(const T##r *)&keys[i], b = *(const T##r *)&keys[i + lanes]; \
			T##r to_a = { 0 }, to_b = { 0 };                                       \
			u8 equals[FEW_KEYS];                                                   \
                                                                                               \
			for (j = 0; j < i; j++) {                                              \
				COUNT_NO_GREATER(T, to_a, keys[j], a);                         \
				COUNT_NO_GREATER(T, to_b, keys[j], b);                         \
			}                                                                      \
			for (; j < count; j++) {                                               \
				COUNT_LESS(T, to_a, keys[j], a);                               \
				COUNT_LESS(T, to_b, keys[j], b);                               \
			}                                                                      \
                                                                                               \
			T##r places[] = { to_a, to_b };                                        \
                                                                                               \
			__builtin_memset(equals, 0, sizeof(equals));                           \
			for (j = i; j < MIN(i + 2 * lanes, count); j++) {                      \
				T place = ((T *)places)[j - i];                                \
                                                                                               \
				sorted[place + equals[place]++].position = j;                  \
			}                                                                      \
		}                                                                              \
	}

DEFINE_COUNTING(i32)
DEFINE_COUNTING(i64)

/* By each byte in which the keys differ, lowest first. Returns either half of @items. */
static struct ranked *sort_by_bytes(const i64 *keys, i64 count, struct ranked *items)
{
	struct ranked *spare = items + count;
	i64 least = keys[0];
	u64 differing = 0;

	for (i64 i = 1; i < count; i++)
		least = MIN(least, keys[i]);
	for (i64 i = 0; i < count; i++) {
		items[i] = (struct ranked){ (u64)keys[i] - least, i };
		differing |= items[i].key;
	}
	for (int shift = 0; shift < 64; shift += 8) {
		struct ranked *sorted = spare;
		i64 starts[257];

		if (!(u8)(differing >> shift))
			continue;
		__builtin_memset(starts, 0, sizeof(starts));
		for (i64 i = 0; i < count; i++)
			starts[(u8)(items[i].key >> shift) + 1]++;
		for (int byte = 0; byte < 256; byte++)
			starts[byte + 1] += starts[byte];
		for (i64 i = 0; i < count; i++)
			sorted[starts[(u8)(items[i].key >> shift)]++] = items[i];
		spare = items;
		items = sorted;
	}
	return items;
}

/* Keys that fit in 32 bits count twice as fast. */
static struct ranked *sort_all(const i64 *keys, i64 count, struct ranked *items)
{
	i32x narrow[FEW_KEYS / LANES] __attribute__((aligned(64)));
	i64x lost = { 0 }, spread = { 0 };

	if (count > FEW_KEYS)
		return sort_by_bytes(keys, count, items);
	for (int i = 0; i < count; i += LANES) {
		i64x some = load_i64x(&keys[i], LANES),
		     real = CONVERT(LANE_NUMBERS < (int)count - i, i64x);

		narrow[i / LANES] = CONVERT(some, i32x);
		lost |= (some ^ CONVERT(narrow[i / LANES], i64x)) & real;
		spread |= (some - keys[0] + 256) & real;
	}
	if (count > FEW_CLOSE_KEYS && !ANY_LANE((spread & -512) != 0, LANES))
		return sort_by_bytes(keys, count, items);
	if (ANY_LANE(lost != 0, LANES))
		sort_by_counting_i64(keys, count, items);
	else
		sort_by_counting_i32((const i32 *)narrow, count, items);
	return items;
}

INLINE i64r lesser_keys(i64r a, i64r b)
{
	return BLEND(i64r, a < b, a, b);
}

/* Key i is in group i % @groups. Each key is first XORed with @flip, which may reverse the order. */
static void find_least_of_groups(const i64 *keys, i64 count, i64 flip, i64 groups, i64 *least)
{
	for (i64 group = 0; group < groups; group += WIDE_LANES) {
		const i64r *next = (const i64r *)&keys[group];
		i64 step = groups / WIDE_LANES, left = count / groups;
		i64r best = next[0] ^ flip;

		for (; left >= 4; left -= 4, next += 4 * step)
			best = lesser_keys(
				best, lesser_keys(lesser_keys(next[0] ^ flip, next[step] ^ flip),
						  lesser_keys(next[2 * step] ^ flip,
							      next[3 * step] ^ flip)));
		for (; left; left--, next += step)
			best = lesser_keys(best, next[0] ^ flip);
		*(i64r *)&least[group] = best;
	}
}

/* 1, 2, 4 and so on. */
#define LANE_BITS (((const u64r_unaligned *)(const u64[]){ 1, 2, 4, 8, 16, 32, 64, 128 })[0])

/* Moves the keys up to @bound to the front, in order, and returns how many they are. */
static i64 keep_up_to(i64 *keys, i64 count, i64 flip, i64 bound, i64 *positions)
{
	i64 kept = 0;

	for (i64 first = 0; first < count; first += 64) {
		u64r bits = { 0 }, bit = LANE_BITS;
		u64 within;

#pragma GCC unroll 8
		for (int i = 0; i < 64; i += WIDE_LANES)
			bits |= bit << i & (u64r)((*(i64r *)&keys[first + i] ^ flip) <= bound);
		within = union_of(bits) & ~0UL >> (64 - MIN(count - first, 64));
		for (; within; within &= within - 1) {
			positions[kept] = first + __builtin_ctzl(within);
			keys[kept] = keys[positions[kept]];
			kept++;
		}
	}
	return kept;
}

/*
 * The result has the positions for the places from @first up to @end. @keys and
 * @positions have room for @count rounded up to 64, and @items for twice @count.
 *
 * Where only the k least or greatest are wanted, k groups' own extremes bound them all,
 * and few other keys lie within that bound.
 */
static struct ranked *sort_keys(i64 *keys, i64 count, i64 first, i64 end, i64 *positions,
				struct ranked *items)
{
	i64 flip = -(count - first < end), wanted = MIN(count - first, end);
	i64 groups = (2 * wanted + WIDE_LANES - 1) / WIDE_LANES * WIDE_LANES, kept, skipped;

	if (count < 2 * groups)
		return sort_all(keys, count, items);
	find_least_of_groups(keys, count, flip, groups, positions);
	kept = keep_up_to(keys, count, flip,
			  positions[sort_all(positions, groups, items)[wanted - 1].position],
			  positions);
	skipped = flip & (count - kept);
	items = sort_all(keys, kept, items) - skipped;
	for (i64 place = first; place < end; place++)
		items[place].position = positions[items[place].position];
	return items;
}

/* A key of 32 bits has room for its position below it. */
#define POSITION_BITS 16

#define EACH_DOWN(j, count) _Pragma("GCC unroll 32") for (int j = (count)-1; j >= 0; j--)

/*
 * For LANES rows of @count keys, @pitch apart: the positions of the @wanted least in order, or with
 * @flip of the greatest. Each lane inserts its own row's keys among its best, and nothing branches.
 */
INLINE void pick_in_lanes(const i64 *keys, i64 count, i64 pitch, i64 flip, int wanted, int narrow,
			  i64x *columns, i64x *picked)
{
	i64x best[32], positions[32];

	for (i64 i = 0; i < count; i += LANES) {
		i64x block[LANES];

		EACH_DOWN(row, LANES)
		block[row] = *(const i64x *)&keys[row * pitch + i];
		TRANSPOSE(block)
		EACH_DOWN(j, LANES)
		columns[i + j] = block[j];
	}
	EACH_DOWN(j, wanted)
	best[j] = positions[j] = splat_i64x(~0UL >> 1);

	/* In this order, a key goes before its equals. */
	for (i64 step = 0; step < count; step++) {
		i64 i = flip ? step : count - 1 - step;
		i64x key = (narrow ? columns[i] * (1 << POSITION_BITS) + i : columns[i]) ^ flip;

		EACH_DOWN(j, wanted)
		{
			i64x least = min_i64x(best[j], key);

			if (!narrow)
				positions[j] =
					BLEND(i64x, key > best[j], positions[j], splat_i64x(i));
			if (!narrow && j)
				positions[j] = BLEND(i64x, key > best[j - 1], positions[j],
						     positions[j - 1]);
			best[j] = j ? max_i64x(best[j - 1], least) : least;
		}
	}
	EACH_DOWN(j, wanted)
	picked[j] = narrow ? (best[j] ^ flip) & ((1 << POSITION_BITS) - 1) : positions[j];
}
