/* SPDX-License-Identifier: Apache-2.0 */
/* Loads whose lanes do not lie side by side, after vector.jit.h. */

/* Spelled out, as a vector that is filled through memory stalls the load after it. */
#define GATHERED(l, p, stride, n) (l) < (n) ? p[(l) * (stride)] : 0
#define GATHER(T, address, stride, n)                             \
	({                                                        \
		const T *from = address;                          \
		(T##x){ ALL_OF(GATHERED, from, (i64)stride, n) }; \
	})

/* Whether the first @n are in range, and none counts from the end. */
#if WIDE_LANES == 4
#define ARE_PLAIN(indices, size, n)                                                            \
	__builtin_expect(({                                                                    \
				 int outside = 0;                                              \
				 _Pragma("GCC unroll 2") for (int part = 0; part < LANES / 4;  \
							      part++)                          \
				 {                                                             \
					 i64r each = ((const i64r_unaligned *)&indices)[part]; \
					 outside |= __builtin_ia32_movmskpd256(                \
							    (f64r)(each | (size - 1 - each)))  \
						    << 4 * part;                               \
				 }                                                             \
				 !(outside & ((1 << (n)) - 1));                                \
			 }),                                                                   \
			 1)
#else
#define ARE_PLAIN(indices, size, n) \
	__builtin_expect(           \
		!ANY_LANE((u32x)(HALF_OF(indices, 0) | (HALF_OF(indices, 1) != 0)) >= size, n), 1)
#endif

/* The first @n of @indices, counted from 0, where all are in range. Otherwise, the @fallback. */
#define INDICES(indices, size, n, fallback)                                            \
	({                                                                             \
		i32x low = HALF_OF(indices, 0), high = HALF_OF(indices, 1),            \
		     live = LANE_NUMBERS < n;                                          \
		i32x at = (low + (high & size)) & live;                                \
		ARE_PLAIN(indices, size, n)				 ? low &live : \
		ANY((((low >> 31) != high) | ((u32x)at >= size)) & live) ? fallback :  \
									   at;         \
	})

/* p[at[l]] in the first @n lanes. */
#define AT_OFFSET(l, p, at, n) (l) < (n) ? p[at[l]] : 0
#define PICK(T, address, offsets, n)                       \
	({                                                 \
		const T *base = address;                   \
		const __auto_type all = offsets;           \
		(T##x){ ALL_OF(AT_OFFSET, base, all, n) }; \
	})

/* Plain indices come sooner from their tensor than from a register, even to a gather instruction. */
#define AT_INDEX(l, p, indices, stride, at, n) (l) < (n) ? p[indices[l] * stride + at[l]] : 0
#define PICK_BY(T, address, indices, stride, offsets, n)                \
	({                                                              \
		const T *base = address;                                \
		const i64 *list = indices;                              \
		const i32x all = offsets;                               \
		(T##x){ ALL_OF(AT_INDEX, base, list, stride, all, n) }; \
	})

/* p[at[l]] from a table of @count, which @SHUFFLE takes so many @vectors of at a time. */
#define FROM_TABLE(SHUFFLE, vectors, T, bits, p, count, at)                                      \
	({                                                                                       \
		T##x found = SHUFFLE(T, bits, p, count, at);                                     \
		_Pragma("GCC unroll 8") for (int first = vectors * LANES; first < count;         \
					     first += vectors * LANES) found =                   \
			(T##x)BLEND(i##bits##x, CONVERT(at, i##bits##x) < (i##bits)first,        \
				    (i##bits##x)found,                                           \
				    (i##bits##x)SHUFFLE(T, bits, p + first, count - first, at)); \
		found;                                                                           \
	})

/*
 * For offsets below @range that only a run knows. A short table, or neighbours as in a
 * resize, come fastest from whole loads. Next best is @direct, where it is @possible.
 */
#if defined(__AVX512BW__) && !defined(__clang__)
#define GATHER_BY(name, V, p, at, n) \
	__builtin_ia32_##name((V){ 0 }, p, at, BETWEEN(0, n), sizeof(*p))
#if LANES == 16
#define GATHER_32(T, p, at, n) (T##x) GATHER_BY(gathersiv16sf, f32x, p, at, n)
#define GATHER_64 PICK
#else
#define GATHER_32(T, p, at, n) (T##x) GATHER_BY(gather3siv8sf, f32x, p, at, n)
#define GATHER_64(T, p, at, n) (T##x) GATHER_BY(gathersiv8df, f64x, p, at, n)
#endif
#define GATHER_16 PICK
#define GATHER_8 PICK
#define FROM_TWO(T, bits, p, count, at)                                                          \
	__builtin_shuffle(                                                                       \
		load_between_##T##x(p, 1, 0, MIN(count, LANES)),                                 \
		load_between_##T##x(p + LANES, 1, 0, MIN(count, 2 * LANES) - MIN(count, LANES)), \
		CONVERT(at, i##bits##x))
#define LOOK_UP(T, bits, address, offsets, n, range, possible, direct)            \
	({                                                                        \
		const T *from = address;                                          \
		const int permutes = bits > 8 && bits * LANES <= 512;             \
		i32x at = offsets, near = at - at[0];                             \
		int span = near[n - 1] + 1;                                       \
		permutes &&range <= 4 * LANES ?                                   \
			FROM_TABLE(FROM_TWO, 2, T, bits, from, range, at) :       \
		permutes && (u32)span - 1 < 2 * LANES &&                          \
				!ANY(((u32x)near >= span) & (LANE_NUMBERS < n)) ? \
			FROM_TWO(T, bits, from + at[0], span, near) :             \
		permutes && range <= LANES * LANES / 2 ?                          \
			FROM_TABLE(FROM_TWO, 2, T, bits, from, range, at) :       \
		possible ? direct :                                               \
			   GATHER_##bits(T, from, at, n);                         \
	})
#elif WIDE_LANES == 4 && LANES == 8 && !defined(__clang__)
#define FROM_ONE(T, bits, p, count, at) \
	__builtin_shuffle(load_between_##T##x(p, 1, 0, MIN(count, LANES)), CONVERT(at, i##bits##x))
#define LOOK_UP(T, bits, address, offsets, n, range, possible, direct)      \
	({                                                                  \
		const T *from = address;                                    \
		i32x at = offsets;                                          \
		bits == 32 && range <= (n) / 2 * LANES ?                    \
			FROM_TABLE(FROM_ONE, 1, T, bits, from, range, at) : \
		possible ? direct :                                         \
			   PICK(T, from, at, n);                            \
	})
#else
#define LOOK_UP(T, bits, address, offsets, n, range, possible, direct) \
	(possible ? direct : PICK(T, address, offsets, n))
#endif

/* Narrow a range of lanes to those in which 0 <= @at + lane * @stride < @size. */
#define NARROW(low, high, at, stride, size)                               \
	do {                                                              \
		i64 first = (stride - 1 - (at)) / stride,                 \
		    end = (size + stride - 1 - (at)) / stride;            \
		low = first <= low ? low : first < LANES ? first : LANES; \
		high = end >= high ? high : end > 0 ? end : 0;            \
	} while (0)
