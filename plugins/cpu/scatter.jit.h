/* SPDX-License-Identifier: Apache-2.0 */
/* Finding the updates of a scatter that land in one part of its data. */

/* Lists the @lanes in which @values are below @limit, and returns how many they are. */
#if WIDE_LANES == 8
INLINE int list_below(i64r *lanes, u64r values, u64 limit)
{
	u8 below;

	__asm__("vpcmpltuq %2, %1, %0" : "=k"(below) : "v"(values), "v"(limit + (u64r){ 0 }));
	__asm__("vpcompressq %1, %0%{%2%}"
		: "=v"(*lanes)
		: "0"((i64r){ 0, 1, 2, 3, 4, 5, 6, 7 }), "Yk"(below));
	return __builtin_popcount(below);
}
#elif WIDE_LANES == 4
INLINE int list_below(i64r *lanes, u64r values, u64 limit)
{
	static const i64r lists[] = { { 0 },	{ 0 },	     { 1 },	  { 0, 1 },
				      { 2 },	{ 0, 2 },    { 1, 2 },	  { 0, 1, 2 },
				      { 3 },	{ 0, 3 },    { 1, 3 },	  { 0, 1, 3 },
				      { 2, 3 }, { 0, 2, 3 }, { 1, 2, 3 }, { 0, 1, 2, 3 } };
	int below = __builtin_ia32_movmskpd256((f64r)(values < limit));

	*lanes = lists[below];
	return __builtin_popcount(below);
}
#endif

/*
 * Lists those of @indices, from @first up to @end, that are from @low and within @span of it,
 * and returns how many they are. @list has room for a register more. An index that is
 * out of range counts as 0, as in checked_index(), so exactly one part reports it.
 */
INLINE i64 list_landing(i64 *list, const i64 *indices, i64 stride, i64 first, i64 end, i64 size,
			i64 low, u64 span)
{
	i64 count = 0;

#if WIDE_LANES >= 4
	for (; stride == 1 && first + WIDE_LANES <= end;
	     first += WIDE_LANES, indices += WIDE_LANES) {
		i64r at = *(const i64r_unaligned *)indices, lanes;
		int landed;

		at += at >> 63 & size;
		at &= (u64r)at < (u64)size;
		landed = list_below(&lanes, (u64r)(at - low), span);
		*(i64r_unaligned *)&list[count] = lanes + first;
		count += landed;
	}
#endif
	for (; first < end; first++, indices += stride) {
		i64 at = *indices + (*indices >> 63 & size);

		list[count] = first;
		count += (u64)(((u64)at < (u64)size ? at : 0) - low) < span;
	}
	return count;
}
