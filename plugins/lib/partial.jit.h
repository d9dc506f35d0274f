/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Loads and stores of some lanes, for vector.jit.h. They touch no memory for the
 * others, which load as zero. LOAD_n and STORE_n are for lanes of n bits.
 */

#define UNALIGNED(T, p) (*(struct __attribute__((packed, may_alias)) { T it; } *)(p)).it

typedef u64 two_words __attribute__((vector_size(16)));

/* Up to eight bytes, from two loads that may overlap. */
INLINE u64 load_word(const u8 *p, int bytes)
{
	if (bytes >= 8)
		return UNALIGNED(u64, p);
	if (bytes >= 4)
		return UNALIGNED(u32, p) | (u64)UNALIGNED(u32, p + bytes - 4) << 8 * (bytes - 4);
	if (bytes >= 2)
		return UNALIGNED(u16, p) | (u64)UNALIGNED(u16, p + bytes - 2) << 8 * (bytes - 2);
	return bytes > 0 ? *p : 0;
}

#define WORD(n) load_word(first + 8 * n, bytes - 8 * n)

/* Going through memory stalls, so the first lanes are put together in registers. */
#define LOAD_SOME(T, p, low, high)                                              \
	({                                                                      \
		const u8 *first = (const u8 *)((p) + (low));                    \
		const int bytes = ((high) - (low)) * sizeof(T);                 \
		union {                                                         \
			two_words words;                                        \
			T##x some;                                              \
		} got = { .some = { 0 } };                                      \
		if (__builtin_constant_p(low) && !(low) && sizeof(T##x) <= 16)  \
			got.words = (two_words){ WORD(0), WORD(1) };            \
		else                                                            \
			__builtin_memcpy((T *)&got.some + (low), first, bytes); \
		got.some;                                                       \
	})

INLINE void store_word(u8 *p, u64 word, int bytes)
{
	if (bytes >= 8) {
		UNALIGNED(u64, p) = word;
		return;
	}
	if (bytes > 0 && bytes & 4)
		UNALIGNED(u32, p) = word, p += 4, word >>= 32;
	if (bytes > 0 && bytes & 2)
		UNALIGNED(u16, p) = word, p += 2, word >>= 16;
	if (bytes > 0 && bytes & 1)
		*p = word;
}

/* The first lanes leave in words too, as a piece of a vector that was only just stored is slow to load. */
#define STORE_SOME(T, p, v, n)                                                                  \
	if (__builtin_constant_p(n)) {                                                          \
		const int bytes = (n) * sizeof(T);                                              \
		union {                                                                         \
			T##x some;                                                              \
			u64 __attribute__((vector_size(sizeof(T##x) < 16 ? 16 : sizeof(T##x)))) \
			words;                                                                  \
		} all = { v };                                                                  \
		if (bytes >= 16)                                                                \
			UNALIGNED(two_words, p) =                                               \
				__builtin_shufflevector(all.words, all.words, 0, 1);            \
		_Pragma("GCC unroll 8") for (int w = bytes >= 16 ? 2 : 0; w < sizeof(all) / 8;  \
					     w++)                                               \
			store_word((u8 *)(p) + 8 * w, all.words[w], bytes - 8 * w);             \
	} else                                                                                  \
		__builtin_memcpy(p, &v, (n) * sizeof(T))

#ifdef __AVX512BW__
#define LOAD_MASKED(V, bits, p, mask)                                           \
	({                                                                      \
		V some;                                                         \
		__asm__("vmovdqu" bits " %1, %0%{%2%}%{z%}"                     \
			: "=v"(some)                                            \
			: "m"(*(const V##_unaligned *)(p)), "Yk"((u16)(mask))); \
		some;                                                           \
	})
#define STORE_MASKED(V, bits, p, v, mask)      \
	__asm__("vmovdqu" bits " %1, %0%{%2%}" \
		: "+m"(*(V##_unaligned *)(p))  \
		: "v"(v), "Yk"((u16)(mask)))
#define BETWEEN(low, high) ((1 << (high)) - (1 << (low)))
#define LOAD_16(T, p, low, high) LOAD_MASKED(T##x, "16", p, BETWEEN(low, high))
#define STORE_16(T, p, v, n) STORE_MASKED(T##x, "16", p, v, BETWEEN(0, n))
#define LOAD_32(T, p, low, high) LOAD_MASKED(T##x, "32", p, BETWEEN(low, high))
#define STORE_32(T, p, v, n) STORE_MASKED(T##x, "32", p, v, BETWEEN(0, n))
#define LOAD_64(T, p, low, high) \
	(T##x) BY_REGISTER(LOAD_MASKED(f64r, "64", p + 8 * part, BETWEEN(low, high) >> 8 * part))
#define STORE_64(T, p, v, n)                         \
	for (int part = 0; part < LANES / 8; part++) \
	STORE_MASKED(f64r, "64", p + 8 * part, PART(v), BETWEEN(0, n) >> 8 * part)
#else
#define LOAD_16 LOAD_SOME
#define STORE_16 STORE_SOME
#define STORE_64 STORE_SOME
#if LANES == 8
#define LOAD_32(T, p, low, high) \
	(T##x) __builtin_ia32_maskloadps256((const f32x *)(p), LANES_BETWEEN(low, high))

/* Before Zen 5, a masked store takes as long as a dozen plain ones. */
#define STORE_32(T, p, v, n)            \
	if (__builtin_constant_p(n))    \
		STORE_SOME(T, p, v, n); \
	else                            \
		__builtin_ia32_maskstoreps256((f32x *)(p), LANE_NUMBERS < (n), (f32x)v)
#else
#define LOAD_32 LOAD_SOME
#define STORE_32 STORE_SOME
#endif
#if WIDE_LANES == 4
#define HALF_LANES(part) ((i32r){ 0, 0, 1, 1, 2, 2, 3, 3 } + 4 * part)
#define LOAD_64(T, p, low, high)                               \
	(T##x) BY_REGISTER((f64r)__builtin_ia32_maskloadps256( \
		(const void *)(p + 4 * part),                  \
		(HALF_LANES(part) >= (int)(low)) & (HALF_LANES(part) < (int)(high))))
#else
#define LOAD_64 LOAD_SOME
#endif
#endif
#if LANES == 16
#define LOAD_8(T, p, low, high) LOAD_MASKED(T##x, "8", p, BETWEEN(low, high))
#define STORE_8(T, p, v, n) STORE_MASKED(T##x, "8", p, v, BETWEEN(0, n))
#else
#define LOAD_8 LOAD_SOME
#define STORE_8 STORE_SOME
#endif
