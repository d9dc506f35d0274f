/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Vectors of LANES elements of each type, in GNU C. A backend first defines
 * LANES as the f32s of one register: 4, 8 or 16.
 *
 * <immintrin.h> alone takes longer to read than a file of kernels, so the few
 * instructions that C cannot spell come from builtins.
 */

#if LANES == 16
#define LANE_LIST(h)                                                                          \
	0 ^ h, 1 ^ h, 2 ^ h, 3 ^ h, 4 ^ h, 5 ^ h, 6 ^ h, 7 ^ h, 8 ^ h, 9 ^ h, 10 ^ h, 11 ^ h, \
		12 ^ h, 13 ^ h, 14 ^ h, 15 ^ h
#elif LANES == 8
#define LANE_LIST(h) 0 ^ h, 1 ^ h, 2 ^ h, 3 ^ h, 4 ^ h, 5 ^ h, 6 ^ h, 7 ^ h
#else
#define LANE_LIST(h) 0 ^ h, 1 ^ h, 2 ^ h, 3 ^ h
#endif

#define LANE_NUMBERS ((i32x){ LANE_LIST(0) })
#define CONVERT(v, T) __builtin_convertvector(v, T)
#define MASK(test) CONVERT(test, i32x)

/* Each lane changes places with the one @distance away. */
#define SWAP(v, distance) __builtin_shufflevector(v, v, LANE_LIST(distance))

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

#define DEFINE_TYPE(T)                                                  \
	typedef T T##x __attribute__((vector_size(LANES * sizeof(T)))); \
	typedef T T##u __attribute__((vector_size(LANES * sizeof(T)), aligned(1), may_alias));

DEFINE_TYPE(i8)
DEFINE_TYPE(i16)
DEFINE_TYPE(i32)
DEFINE_TYPE(i64)
DEFINE_TYPE(u8)
DEFINE_TYPE(u16)
DEFINE_TYPE(u32)
DEFINE_TYPE(u64)
DEFINE_TYPE(f32)
DEFINE_TYPE(f64)

/* One register, which holds half as many f64s as LANES. */
typedef f32x f32r;
typedef f32u f32r_unaligned;
typedef f64 f64r __attribute__((vector_size(LANES * 4), may_alias));
typedef f64 f64r_unaligned __attribute__((vector_size(LANES * 4), aligned(1)));

#define LOAD_SOME(T, p, n)                                   \
	({                                                   \
		T##x some = { 0 };                           \
		__builtin_memcpy(&some, p, (n) * sizeof(T)); \
		some;                                        \
	})
#define STORE_SOME(T, p, v, n) __builtin_memcpy(p, &v, (n) * sizeof(T))

/*
 * GREATER(a, b) is a > b ? a : b, so a NaN on either side gives b; LESSER is
 * its twin. FMA rounds twice where the hardware cannot fuse.
 */
#if LANES == 16
#define LOAD_SOME_F32(T, p, n) __builtin_ia32_loadups512_mask(p, (f32x){ 0 }, (1 << (n)) - 1)
#define STORE_SOME_F32(T, p, v, n) __builtin_ia32_storeups512_mask(p, v, (1 << (n)) - 1)
#define FMA32(a, b, c) __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4)
#define FMA64(a, b, c) __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4)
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
#define LOAD_SOME_F32(T, p, n) __builtin_ia32_maskloadps256((const f32x *)(p), LANE_NUMBERS < (n))
#define STORE_SOME_F32(T, p, v, n) __builtin_ia32_maskstoreps256((f32x *)(p), LANE_NUMBERS < (n), v)
#define FMA32(a, b, c) __builtin_ia32_vfmaddps256(a, b, c)
#define FMA64(a, b, c) __builtin_ia32_vfmaddpd256(a, b, c)
#define GREATER(a, b) __builtin_ia32_maxps256(a, b)
#define LESSER(a, b) __builtin_ia32_minps256(a, b)
#define SQRT(x) __builtin_ia32_sqrtps256(x)
#else
#define LOAD_SOME_F32 LOAD_SOME
#define STORE_SOME_F32 STORE_SOME
#ifdef __aarch64__
#define FMLA(shape, a, b, c)                                         \
	({                                                           \
		__auto_type sum = c;                                 \
		__asm__("fmla %0." shape ", %1." shape ", %2." shape \
			: "+w"(sum)                                  \
			: "w"(a), "w"(b));                           \
		sum;                                                 \
	})
#define FMA32(a, b, c) FMLA("4s", a, b, c)
#define FMA64(a, b, c) FMLA("2d", a, b, c)
#else
#define FMA32(a, b, c) ((a) * (b) + (c))
#define FMA64 FMA32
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

/* I is the signed type as wide as T. Taking 0 away keeps a -0, which adding would not. */
#define DEFINE_ACCESS(T, I, LOAD, STORE)                             \
	INLINE T##x splat_##T##x(T value)                            \
	{                                                            \
		return value - (T##x){ 0 };                          \
	}                                                            \
	INLINE T##x select_##T##x(i32x test, T##x a, T##x b)         \
	{                                                            \
		I##x mask = CONVERT(test, I##x);                     \
                                                                     \
		return (T##x)((mask & (I##x)a) | (~mask & (I##x)b)); \
	}                                                            \
	INLINE T##x load_##T##x(const T *p, int n)                   \
	{                                                            \
		if (n == LANES)                                      \
			return *(const T##u *)p;                     \
		return LOAD(T, p, n);                                \
	}                                                            \
	INLINE void store_##T##x(T *p, T##x v, int n)                \
	{                                                            \
		if (n == LANES)                                      \
			*(T##u *)p = v;                              \
		else                                                 \
			STORE(T, p, v, n);                           \
	}                                                            \
	INLINE T##x gather_##T##x(const T *p, i64 stride, int n)     \
	{                                                            \
		return (T##x){ GATHERED(p, stride, n) };             \
	}                                                            \
	INLINE void scatter_##T##x(T *p, i64 stride, T##x v, int n)  \
	{                                                            \
		for (int l = 0; l < n; l++)                          \
			p[l * stride] = v[l];                        \
	}

/* Spelled out, as a vector that is filled through memory stalls the load after it. */
#define GATHERED1(p, s, n, l) (l) < (n) ? p[(l) * (s)] : 0
#define GATHERED2(p, s, n, l) GATHERED1(p, s, n, l), GATHERED1(p, s, n, l + 1)
#define GATHERED4(p, s, n, l) GATHERED2(p, s, n, l), GATHERED2(p, s, n, l + 2)
#define GATHERED8(p, s, n, l) GATHERED4(p, s, n, l), GATHERED4(p, s, n, l + 4)
#if LANES == 16
#define GATHERED(p, s, n) GATHERED8(p, s, n, 0), GATHERED8(p, s, n, 8)
#elif LANES == 8
#define GATHERED(p, s, n) GATHERED8(p, s, n, 0)
#else
#define GATHERED(p, s, n) GATHERED4(p, s, n, 0)
#endif

DEFINE_ACCESS(i8, i8, LOAD_SOME, STORE_SOME)
DEFINE_ACCESS(i16, i16, LOAD_SOME, STORE_SOME)
DEFINE_ACCESS(i32, i32, LOAD_SOME, STORE_SOME)
DEFINE_ACCESS(i64, i64, LOAD_SOME, STORE_SOME)
DEFINE_ACCESS(u8, i8, LOAD_SOME, STORE_SOME)
DEFINE_ACCESS(u16, i16, LOAD_SOME, STORE_SOME)
DEFINE_ACCESS(u32, i32, LOAD_SOME, STORE_SOME)
DEFINE_ACCESS(u64, i64, LOAD_SOME, STORE_SOME)
DEFINE_ACCESS(f32, i32, LOAD_SOME_F32, STORE_SOME_F32)
DEFINE_ACCESS(f64, i64, LOAD_SOME, STORE_SOME)

#define bits_f32x(x) ((u32x)(x))
#define from_bits_f32x(u) ((f32x)(u))
#define PICK_VECTOR(test, a, b) (((u32x)(test) & (a)) | (~(u32x)(test) & (b)))
DEFINE_HALVES(x, PICK_VECTOR)

INLINE f32x fma_f32x(f32x a, f32x b, f32x c)
{
	return FMA32(a, b, c);
}

INLINE f64x fma_f64x(f64x a, f64x b, f64x c)
{
	for (int half = 0; half < 2; half++)
		((f64r *)&c)[half] =
			FMA64(((f64r *)&a)[half], ((f64r *)&b)[half], ((f64r *)&c)[half]);
	return c;
}

INLINE f32x canonical_f32x(f32x x)
{
	return select_f32x(x == x, x, splat_f32x(NAN_F32));
}

INLINE f64x canonical_f64x(f64x x)
{
	return EACH(f64x, canonical_f64(x[l]));
}
