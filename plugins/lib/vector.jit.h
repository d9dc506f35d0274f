/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Vectors of LANES elements of each type, in GNU C. A backend first defines
 * LANES, as 4, 8 or 16, and WIDE_LANES, as the f64s of them that one register
 * holds: LANES, or half as many.
 *
 * <immintrin.h> alone takes longer to read than a file of kernels, so the few
 * instructions that C cannot spell come from builtins.
 */

/* F(lane, ...) for each lane, with commas between. */
#define FOUR_OF(F, l, ...) \
	F(l, __VA_ARGS__), F(l + 1, __VA_ARGS__), F(l + 2, __VA_ARGS__), F(l + 3, __VA_ARGS__)
#define EIGHT_OF(F, l, ...) FOUR_OF(F, l, __VA_ARGS__), FOUR_OF(F, l + 4, __VA_ARGS__)
#if LANES == 16
#define ALL_OF(F, ...) EIGHT_OF(F, 0, __VA_ARGS__), EIGHT_OF(F, 8, __VA_ARGS__)
#elif LANES == 8
#define ALL_OF(F, ...) EIGHT_OF(F, 0, __VA_ARGS__)
#else
#define ALL_OF(F, ...) FOUR_OF(F, 0, __VA_ARGS__)
#endif

#define SWAPPED(l, distance) (l) ^ distance
#define ALTERNATE(l, first) 2 * (l) + first

#define LANE_NUMBERS ((i32x){ ALL_OF(SWAPPED, 0) })
#define LANES_BETWEEN(low, high) ((LANE_NUMBERS >= (int)(low)) & (LANE_NUMBERS < (int)(high)))
#define CONVERT(v, T) __builtin_convertvector(v, T)
#define COUNTS(shift, width) MASK(((shift) >= 0) & ((shift) < width))

/* The low 32 bits of each lane of @wide, or the high. */
#define HALF_OF(wide, high)                                         \
	__builtin_shufflevector(((const i32x_unaligned *)&wide)[0], \
				((const i32x_unaligned *)&wide)[1], ALL_OF(ALTERNATE, high))

/* Without AVX-512, gcc takes five shuffles to narrow what one can. */
#if WIDE_LANES == 8
#define MASK(test) CONVERT(test, i32x)
#else
#define MASK(test)                                                                             \
	({                                                                                     \
		__auto_type holding = test;                                                    \
		sizeof(holding) > sizeof(i32x) ? HALF_OF(holding, 0) : CONVERT(holding, i32x); \
	})
#endif

/* Each lane changes places with the one @distance away. */
#define SWAP(v, distance) __builtin_shufflevector(v, v, ALL_OF(SWAPPED, distance))

/* A lane of the low half, then one of the high, and so on. */
#define BY_TURNS(l, unused) (l) / 2 + (l) % 2 * LANES / 2
#define ZIP_HALVES(v) __builtin_shufflevector(v, v, ALL_OF(BY_TURNS, 0))

/* Of two vectors, each of whose lanes is to meet the one @distance away: half from each. */
#define KEPT(l, distance) (l) + ((l)&distance ? LANES : 0)
#define CROSSED(l, distance) KEPT(l, distance) ^ distance
#define KEEP(a, b, distance) __builtin_shufflevector(a, b, ALL_OF(KEPT, distance))
#define CROSS(a, b, distance) __builtin_shufflevector(a, b, ALL_OF(CROSSED, distance))

/* The lanes that one instruction zips: AVX2 takes each half of a register by itself. */
#define ZIP_LANES(v) (WIDE_LANES == 4 && sizeof(v) == 32 ? LANES / 2 : LANES)
#define ZIPPED(l, n, half) (l) / n *n + (l) % n / 2 + (l) % 2 * LANES + half *n / 2
#define HALVES_OF(l, half) (l) % (LANES / 2) + (l) / (LANES / 2) * LANES + half *LANES / 2

/* Of an array of LANES vectors. Zipping its halves log2(LANES) times does it. */
#define TRANSPOSE(rows)                                                                          \
	_Pragma("GCC unroll 4") for (int round = 1; round < LANES; round *= 2)                   \
	{                                                                                        \
		enum { n = ZIP_LANES(rows[0]) };                                                 \
		__typeof__(rows) zipped;                                                         \
		_Pragma("GCC unroll 16") for (int l = 0; l < LANES; l += 2)                      \
		{                                                                                \
			const int first = round < n ? l / n * n + l % n / 2 : l / 2;             \
			__auto_type a = rows[first];                                             \
			__auto_type b = rows[first + (round < n ? n : LANES) / 2];               \
			if (round < n) {                                                         \
				zipped[l] = __builtin_shufflevector(a, b, ALL_OF(ZIPPED, n, 0)); \
				zipped[l + 1] =                                                  \
					__builtin_shufflevector(a, b, ALL_OF(ZIPPED, n, 1));     \
			} else {                                                                 \
				zipped[l / 2] =                                                  \
					__builtin_shufflevector(a, b, ALL_OF(HALVES_OF, 0));     \
				zipped[l / 2 + n] =                                              \
					__builtin_shufflevector(a, b, ALL_OF(HALVES_OF, 1));     \
			}                                                                        \
		}                                                                                \
		_Pragma("GCC unroll 16") for (int l = 0; l < LANES; l++) rows[l] = zipped[l];    \
	}

/* A scalar expression of the lane l, in each lane; or that of lane 0 in all. */
#define EACH(T, scalar)                         \
	({                                      \
		T each;                         \
		for (int l = 0; l < LANES; l++) \
			each[l] = (scalar);     \
		each;                           \
	})
#define ONCE(T, scalar)            \
	({                         \
		const int l = 0;   \
		splat_##T(scalar); \
	})

#define DEFINE_TYPE(T, name, lanes)                                     \
	typedef T name __attribute__((vector_size(lanes * sizeof(T)))); \
	typedef T name##_unaligned __attribute__((vector_size(lanes * sizeof(T)), aligned(1)));

DEFINE_TYPE(i8, i8x, LANES)
DEFINE_TYPE(i16, i16x, LANES)
DEFINE_TYPE(i32, i32x, LANES)
DEFINE_TYPE(i64, i64x, LANES)
DEFINE_TYPE(u8, u8x, LANES)
DEFINE_TYPE(u16, u16x, LANES)
DEFINE_TYPE(u32, u32x, LANES)
DEFINE_TYPE(u64, u64x, LANES)
DEFINE_TYPE(f32, f32x, LANES)
DEFINE_TYPE(f64, f64x, LANES)
DEFINE_TYPE(f64, f64r, WIDE_LANES) /* one register */
DEFINE_TYPE(i64, i64r, WIDE_LANES)
DEFINE_TYPE(u64, u64r, WIDE_LANES)
DEFINE_TYPE(i32, i32r, 2 * WIDE_LANES)

/* An expression of f64 registers, in which PART(x) is the matching part of an f64x. */
#define PART(x) ((f64r *)&x)[part]
#if WIDE_LANES == LANES
#define BY_REGISTER(expression)     \
	({                          \
		const int part = 0; \
		(f64x)(expression); \
	})
#else
#define BY_REGISTER(expression)                      \
	({                                           \
		f64x whole;                          \
		for (int part = 0; part < 2; part++) \
			PART(whole) = (expression);  \
		whole;                               \
	})
#endif

/* The OR of a register's lanes. */
INLINE u64 union_of(u64r bits)
{
	u64 all = 0;

#pragma GCC unroll 8
	for (int l = 0; l < WIDE_LANES; l++)
		all |= bits[l];
	return all;
}

/* One of x86's, whose result has the type of @a. */
#define INSTRUCTION(name, a, b)                                              \
	({                                                                   \
		__typeof__((a) + 0) result;                                  \
		__asm__(name " %2, %1, %0" : "=v"(result) : "v"(a), "v"(b)); \
		result;                                                      \
	})

/*
 * GREATER(a, b) is a > b ? a : b, so a NaN on either side gives b; LESSER is
 * its twin. FMA rounds twice where the hardware cannot fuse.
 */
#if LANES == 16
#define ANY(mask) __builtin_ia32_cvtd2mask512(mask)
#define FMA32(a, b, c) __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4)
#ifdef __clang__
#define GREATER(a, b) __builtin_ia32_maxps512(a, b, 4)
#define LESSER(a, b) __builtin_ia32_minps512(a, b, 4)
#define SQRT(x) __builtin_ia32_sqrtps512(x, 4)
#else
#define GREATER(a, b) __builtin_ia32_maxps512_mask(a, b, a, -1, 4)
#define LESSER(a, b) __builtin_ia32_minps512_mask(a, b, a, -1, 4)
#define SQRT(x) __builtin_ia32_sqrtps512_mask(x, x, -1, 4)
#endif
#define SCALE(x, n) __builtin_ia32_scalefps512_mask(x, n, x, -1, 4)
#elif LANES == 8
#define ANY(mask) __builtin_ia32_movmskps256((f32x)(mask))
#define FMA32(a, b, c) __builtin_ia32_vfmaddps256(a, b, c)
#define GREATER(a, b) __builtin_ia32_maxps256(a, b)
#define LESSER(a, b) __builtin_ia32_minps256(a, b)
#define SQRT(x) __builtin_ia32_sqrtps256(x)
#define SCALE(x, n) __builtin_ia32_scalefps256_mask(x, n, x, -1) /* AVX-512 only */
#else
#define ANY(mask) ((__int128)(mask) != 0)
#define FMLA(shape, a, b, c)                                         \
	({                                                           \
		__auto_type sum = c;                                 \
		__asm__("fmla %0." shape ", %1." shape ", %2." shape \
			: "+w"(sum)                                  \
			: "w"(a), "w"(b));                           \
		sum;                                                 \
	})
#if defined(__aarch64__)
#define FMA32(a, b, c) FMLA("4s", a, b, c)
#elif defined(__FMA__)
#define FMA32(a, b, c) __builtin_ia32_vfmaddps(a, b, c)
#else
#define FMA32(a, b, c) ((a) * (b) + (c))
#endif
#ifdef __SSE2__
#define GREATER(a, b) __builtin_ia32_maxps(a, b)
#define LESSER(a, b) __builtin_ia32_minps(a, b)
#define SQRT(x) __builtin_ia32_sqrtps(x)
#else
#define GREATER(a, b) select_f32x(a > b, a, b)
#define LESSER(a, b) select_f32x(a < b, a, b)
#define SQRT(x) EACH(f32x, sqrt_f32(x[l]))
#endif
#endif

/* Whether a comparison holds in any of the first @n lanes. */
#if LANES == 16
#define ANY_LANE(test, n) (__builtin_ia32_cvtd2mask512(MASK(test)) & ((1 << (n)) - 1))
#elif LANES == 8
#define ANY_LANE(test, n) (__builtin_ia32_movmskps256((f32x)MASK(test)) & ((1 << (n)) - 1))
#else
#define ANY_LANE(test, n)                                      \
	({                                                     \
		i32x holds = MASK(test) & LANES_BETWEEN(0, n); \
		holds |= SWAP(holds, 2);                       \
		holds[0] | holds[1];                           \
	})
#endif

#if WIDE_LANES == 8
#define FMA64(a, b, c) __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4)
#ifdef __clang__
#define GREATER64(a, b) __builtin_ia32_maxpd512(a, b, 4)
#define LESSER64(a, b) __builtin_ia32_minpd512(a, b, 4)
#else
#define GREATER64(a, b) __builtin_ia32_maxpd512_mask(a, b, a, -1, 4)
#define LESSER64(a, b) __builtin_ia32_minpd512_mask(a, b, a, -1, 4)
#endif
#elif WIDE_LANES == 4
#define FMA64(a, b, c) __builtin_ia32_vfmaddpd256(a, b, c)
#define LESSER64(a, b) __builtin_ia32_minpd256(a, b)
#elif defined(__aarch64__)
#define FMA64(a, b, c) FMLA("2d", a, b, c)
#else
#define FMA64(a, b, c) ((a) * (b) + (c))
#endif

/* Whether a whole vector at @p is known to lie in one variable, which masks would keep in memory. */
#define HAS_ROOM(T, p) (__builtin_object_size(p, 2) >= sizeof(T##x))

#define IN_LANES(place) ((place) < 0 ? 0 : (place) < LANES ? (place) : LANES)

/* A copy of two registers as one goes in small pieces, which stall the loads after it. */
#define AT_ONCE(T, p) *(const T##x_unaligned *)p
#define IN_PARTS(T, p) (T##x) BY_REGISTER(((const f64r_unaligned *)p)[part])

/* I is the signed type as wide as T. In a splat, taking 0 away keeps a -0, which adding would not. */
#define DEFINE_ACCESS(T, I, LOAD, STORE, WHOLE)                                             \
	INLINE T##x splat_##T##x(T value)                                                   \
	{                                                                                   \
		return value - (T##x){ 0 };                                                 \
	}                                                                                   \
	INLINE T##x select_##T##x(i32x test, T##x a, T##x b)                                \
	{                                                                                   \
		I##x mask = CONVERT(test, I##x);                                            \
                                                                                            \
		return (T##x)((mask & (I##x)a) | (~mask & (I##x)b));                        \
	}                                                                                   \
	INLINE T##x load_##T##x(const T *p, int n)                                          \
	{                                                                                   \
		if (n == LANES)                                                             \
			return WHOLE(T, p);                                                 \
		if (HAS_ROOM(T, p))                                                         \
			return select_##T##x(LANE_NUMBERS < n, *(const T##x_unaligned *)p,  \
					     (T##x){ 0 });                                  \
		return LOAD(T, p, 0, n);                                                    \
	}                                                                                   \
	INLINE T##x load_between_##T##x(const T *p, i64 stride, int low, int high)          \
	{                                                                                   \
		if (__builtin_constant_p(high - low) && stride == 1 && high - low == LANES) \
			return *(const T##x_unaligned *)p;                                  \
		if (stride == 1)                                                            \
			return LOAD(T, p, low, high);                                       \
		if (stride == 2)                                                            \
			return __builtin_shufflevector(                                     \
				LOAD(T, p, IN_LANES(2 * low), IN_LANES(2 * high - 1)),      \
				LOAD(T, p + LANES, IN_LANES(2 * low - LANES),               \
				     IN_LANES(2 * high - 1 - LANES)),                       \
				ALL_OF(ALTERNATE, 0));                                      \
		if (stride == 0)                                                            \
			return splat_##T##x(*p);                                            \
		return EACH(T##x, l >= low && l < high ? p[l * stride] : 0);                \
	}                                                                                   \
	INLINE void store_##T##x(T *p, T##x v, int n)                                       \
	{                                                                                   \
		if (n == LANES)                                                             \
			*(T##x_unaligned *)p = v;                                           \
		else if (HAS_ROOM(T, p))                                                    \
			*(T##x_unaligned *)p =                                              \
				select_##T##x(LANE_NUMBERS < n, v, *(T##x_unaligned *)p);   \
		else                                                                        \
			STORE(T, p, v, n);                                                  \
	}                                                                                   \
	INLINE void scatter_##T##x(T *p, i64 stride, T##x v, int n)                         \
	{                                                                                   \
		for (int l = 0; l < n; l++)                                                 \
			p[l * stride] = v[l];                                               \
	}

DEFINE_ACCESS(i8, i8, LOAD_8, STORE_8, AT_ONCE)
DEFINE_ACCESS(i16, i16, LOAD_16, STORE_16, AT_ONCE)
DEFINE_ACCESS(i32, i32, LOAD_32, STORE_32, AT_ONCE)
DEFINE_ACCESS(i64, i64, LOAD_64, STORE_64, IN_PARTS)
DEFINE_ACCESS(u8, i8, LOAD_8, STORE_8, AT_ONCE)
DEFINE_ACCESS(u16, i16, LOAD_16, STORE_16, AT_ONCE)
DEFINE_ACCESS(u32, i32, LOAD_32, STORE_32, AT_ONCE)
DEFINE_ACCESS(u64, i64, LOAD_64, STORE_64, IN_PARTS)
DEFINE_ACCESS(f32, i32, LOAD_32, STORE_32, AT_ONCE)
DEFINE_ACCESS(f64, i64, LOAD_64, STORE_64, IN_PARTS)

/* A store that goes around the caches where it fills a line. Others see it after END_STREAMS. */
#if WIDE_LANES == 8
#define STREAM(T, address, value, n)                                                    \
	do {                                                                            \
		union {                                                                 \
			T##x all;                                                       \
			f64r line;                                                      \
		} out = { value };                                                      \
		T *to = address;                                                        \
		if (sizeof(T##x) == 64 && n == LANES && (u64)to % 64 == 0)              \
			__asm__("vmovntps %1, %0" : "=m"(*(f64r *)to) : "v"(out.line)); \
		else                                                                    \
			store_##T##x(to, out.all, n);                                   \
	} while (0)
#define END_STREAMS __asm__ volatile("sfence" ::: "memory")
#else
#define STREAM(T, address, value, n) store_##T##x(address, value, n)
#define END_STREAMS
#endif

/* With a mask as wide as the lanes, as a comparison of them gives. */
#define BLEND(T, mask, a, b) (((T)(mask) & (a)) | (~(T)(mask) & (b)))

#define bits_f32x(x) ((u32x)(x))
#define from_bits_f32x(u) ((f32x)(u))
#define PICK_VECTOR(test, a, b) (((u32x)(test) & (a)) | (~(u32x)(test) & (b)))
DEFINE_BF16(x, PICK_VECTOR)

#if LANES == 16
#define TO_F16(x) __builtin_ia32_vcvtps2ph512_mask(x, 0, (i16x){ 0 }, -1)
#define FROM_F16(h) __builtin_ia32_vcvtph2ps512_mask(h, (f32x){ 0 }, -1, 4)
#elif LANES == 8
/* Zen 3 converts and then stores in less time than it converts into memory. */
#define TO_F16(x)                                                        \
	({                                                               \
		i16x halves;                                             \
		__asm__("vcvtps2ph $0, %1, %0" : "=v"(halves) : "v"(x)); \
		halves;                                                  \
	})
#define FROM_F16(h) __builtin_ia32_vcvtph2ps256(h)
#endif

/* Narrowing rounds, which the emitter counts on. */
#ifdef TO_F16
#define round_f16x(x) FROM_F16(TO_F16(x))
#define narrow_f16x(x) ((u16x)TO_F16(x))
#define widen_f16x(h) FROM_F16((i16x)(h))
#else
DEFINE_F16(x, PICK_VECTOR)
#define narrow_f16x(x) CONVERT(pack_f16x(round_f16x(x)), u16x)
#define widen_f16x(h) unpack_f16x(CONVERT(h, u32x))
#endif

/* Scalars get the instructions too. */
#ifdef __F16C__
typedef i16 i16q __attribute__((vector_size(16)));
typedef f32 f32q __attribute__((vector_size(16)));
#define pack_f16(x) (u16) __builtin_ia32_vcvtps2ph((f32q){ x }, 0)[0]
#define unpack_f16(h) __builtin_ia32_vcvtph2ps((i16q)(u32 __attribute__((vector_size(16)))){ h })[0]
#define round_f16(x) __builtin_ia32_vcvtph2ps(__builtin_ia32_vcvtps2ph((f32q){ x }, 0))[0]
#endif

#define narrow_bf16x(x) CONVERT(pack_bf16x(x), u16x)
#define widen_bf16x(h) unpack_bf16x(CONVERT(h, u32x))

INLINE f32x fma_f32x(f32x a, f32x b, f32x c)
{
	return FMA32(a, b, c);
}

INLINE f64x fma_f64x(f64x a, f64x b, f64x c)
{
	return BY_REGISTER(FMA64(PART(a), PART(b), PART(c)));
}

/* For each class of number, what a fix-up takes: its first operand for NaNs, else its second. */
#define FIX_NANS 0x11111100

INLINE f32x canonical_f32x(f32x x)
{
#if LANES == 16
	return __builtin_ia32_fixupimmps512_mask(splat_f32x(NAN_F32), x, splat_i32x(FIX_NANS), 0,
						 -1, 4);
#else
	return select_f32x(x == x, x, splat_f32x(NAN_F32));
#endif
}

/* These take the bits, as memory has them. */
INLINE u16x canonical_halves(u16x h, i16 infinity, u16 nan)
{
	i16x is_nan = (i16x)(h & 0x7fff) > infinity;

#if WIDE_LANES == 4 && LANES == 8
	__asm__("vpblendvb %2, %1, %0, %0" : "+x"(h) : "x"(splat_u16x(nan)), "x"(is_nan));
	return h;
#else
	return BLEND(u16x, is_nan, splat_u16x(nan), h);
#endif
}

#define canonical_f16x(h) canonical_halves(h, 0x7c00, 0x7e00)
#define canonical_bf16x(h) canonical_halves(h, 0x7f80, 0x7fc0)
#define canonical_f16(h) canonical_f16x(splat_u16x(h))[0]
#define canonical_bf16(h) canonical_bf16x(splat_u16x(h))[0]

INLINE f64x canonical_f64x(f64x x)
{
	return BY_REGISTER((f64r)BLEND(i64r, PART(x) == PART(x), (i64r)PART(x),
				       (i64r)((f64)NAN_F32 - (f64r){ 0 })));
}
