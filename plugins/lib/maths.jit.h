/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Maths on vectors, after vector.jit.h. Each polynomial is a minimax fit on
 * the range beside it, and each function made from one is within 3 units in the last place.
 */

#define SIGN_BIT 0x80000000U

/* A whole register, even where the lanes fill half. SWAP(full, 0) takes them out again. */
#if LANES == WIDE_LANES
typedef f32 f32r __attribute__((vector_size(LANES * 8)));
#define FULL(x) __builtin_shufflevector(x, x, ALL_OF(SWAPPED, 0), ALL_OF(SWAPPED, 0))
#else
typedef f32x f32r;
#define FULL(x) (x)
#endif

INLINE f32x greater_f32x(f32x a, f32x b)
{
	return GREATER(a, b);
}

INLINE f32x lesser_f32x(f32x a, f32x b)
{
	return LESSER(a, b);
}

/* One instruction, in which gcc would find two. */
#define OR_BUT_AND_SIGNS(a, b, signs) \
	__builtin_ia32_pternlogd512_mask((i32r)(a), (i32r)(b), (i32r)(signs), 0xd4, -1)

/* Asked both ways round, one answer holds the NaN, or the zero with a sign. */
INLINE f32x min_f32x(f32x a, f32x b)
{
	return (f32x)((u32x)lesser_f32x(a, b) | (u32x)lesser_f32x(b, a));
}

INLINE f32x max_f32x(f32x a, f32x b)
{
#if LANES == 16
	return (f32x)OR_BUT_AND_SIGNS(greater_f32x(a, b), greater_f32x(b, a), splat_i32x(SIGN_BIT));
#else
	/* In an unrolled chain, the compiler drops the signs' changes between the links. */
	return -min_f32x(-a, -b);
#endif
}

/* gcc makes a comparison and a blend of these, which take twice as long as the one instruction. */
#if WIDE_LANES >= 4
INLINE i32x max_i32x(i32x a, i32x b)
{
	return INSTRUCTION("vpmaxsd", a, b);
}

INLINE i32x min_i32x(i32x a, i32x b)
{
	return INSTRUCTION("vpminsd", a, b);
}
#else
#define max_i32x(a, b) BLEND(i32x, a < b, b, a)
#define min_i32x(a, b) BLEND(i32x, a < b, a, b)
#endif

#if WIDE_LANES == 8
INLINE i64x max_i64x(i64x a, i64x b)
{
	return (i64x)BY_REGISTER(INSTRUCTION("vpmaxsq", PART(a), PART(b)));
}

INLINE i64x min_i64x(i64x a, i64x b)
{
	return (i64x)BY_REGISTER(INSTRUCTION("vpminsq", PART(a), PART(b)));
}
#else
#define max_i64x(a, b) BLEND(i64x, a < b, b, a)
#define min_i64x(a, b) BLEND(i64x, a < b, a, b)
#endif

INLINE f32x abs_f32x(f32x x)
{
	return (f32x)((u32x)x & ~SIGN_BIT);
}

INLINE f32x relu_f32x(f32x x)
{
	return abs_f32x(greater_f32x(splat_f32x(0), x));
}

INLINE f32x with_sign_f32x(f32x size, f32x sign)
{
	return (f32x)((u32x)size | ((u32x)sign & SIGN_BIT));
}

INLINE f32x sqrt_f32x(f32x x)
{
	return SQRT(x);
}

#if WIDE_LANES >= 4
#if WIDE_LANES == 8
#define ROUNDING "vrndscaleps"
#else
#define ROUNDING "vroundps"
#endif
#define DEFINE_ROUNDING(name, mode)                                \
	INLINE f32x name##_f32x(f32x x)                            \
	{                                                          \
		__asm__(ROUNDING " $" #mode ", %0, %0" : "+v"(x)); \
		return x;                                          \
	}

DEFINE_ROUNDING(round, 8)
DEFINE_ROUNDING(floor, 9)
DEFINE_ROUNDING(ceil, 10)
#else
/* From 2^23 up, every f32 is whole. */
INLINE f32x round_f32x(f32x x)
{
	f32x a = abs_f32x(x);

	return with_sign_f32x(select_f32x(a < 0x1p23f, a + 0x1p23f - 0x1p23f, a), x);
}

INLINE f32x floor_f32x(f32x x)
{
	f32x near = round_f32x(x);

	return select_f32x(near > x, near - 1, near);
}

INLINE f32x ceil_f32x(f32x x)
{
	return -floor_f32x(-x);
}
#endif

/* One step of Horner's rule. */
INLINE f32x step_f32x(f32x sum, f32x x, f32 coefficient)
{
	return fma_f32x(sum, x, splat_f32x(coefficient));
}

/* ln(2) in two parts, the first short enough to multiply exactly. */
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f
#define LOG2_E 1.44269502f

/* x is (1 + m) * 2^n, with 1 + m between the roots of 1/2 and 2. */
INLINE f32x log_f32x(f32x x)
{
	i32x tiny = x < 0x1p-126f;
	i32x bits = (i32x)select_f32x(tiny, x * 0x1p23f, x);
	i32x power = (bits - 0x3f3504f3) >> 23;
	f32x m = (f32x)(bits - (power << 23)) - 1;
	f32x n = CONVERT(power - (tiny & 23), f32x);
	f32x p = step_f32x(splat_f32x(-0.0762317032f), m, 0.129147291f);

	p = step_f32x(step_f32x(step_f32x(p, m, -0.132475004f), m, 0.141805962f), m, -0.166084304f);
	p = step_f32x(step_f32x(step_f32x(p, m, 0.200020134f), m, -0.250016093f), m, 0.333333254f);
	p = fma_f32x(step_f32x(p, m, -0.499999881f) * m, m, n * LN2_LOW) + m;
	p = fma_f32x(n, splat_f32x(LN2_HIGH), p);
	p = select_f32x(x < INF_F32, p, x);
	return select_f32x(x <= 0, select_f32x(x < 0, splat_f32x(NAN_F32), splat_f32x(-INF_F32)),
			   p);
}

/*
 * Beyond these bounds, e^x is 0 or infinite. At the lower one, the two halves of the power
 * of two are 0 themselves, so a masked softmax does not wait for products to underflow.
 */
INLINE f32x exp_range_f32x(f32x x)
{
	return lesser_f32x(splat_f32x(89), greater_f32x(splat_f32x(-176), x));
}

INLINE f32x less_ln2s_f32x(f32x x, f32x n)
{
	return fma_f32x(n, splat_f32x(-LN2_LOW), fma_f32x(n, splat_f32x(-LN2_HIGH), x));
}

/* By the lowest bits of @at, from a row of tables.jit.h. It takes one instruction. */
#ifdef __clang__
#define FROM_8(row, at) __builtin_ia32_permvarsf256(row[0], at)
#define FROM_16(row, at) __builtin_ia32_permvarsf512(row[0], at)
#define FROM_32(row, at) __builtin_ia32_vpermi2varps512(row[0], at, row[1])
#else
#define FROM_8(row, at) __builtin_shuffle(row[0], at)
#define FROM_16 FROM_8
#define FROM_32(row, at) __builtin_shuffle(row[0], row[1], at)
#endif
#define ENTRY(count, row, at)                                                  \
	({                                                                     \
		f32r full = FROM_##count(((const f32r *)row), FULL((i32x)at)); \
		SWAP(full, 0);                                                 \
	})

#if WIDE_LANES == 8
#define PIECE(row, at) ENTRY(32, row, at)

/* n counts 16ths, and SCALE() takes its floor. */
INLINE f32x exp_f32x(f32x x)
{
	f32x within = exp_range_f32x(x), at = step_f32x(within, splat_f32x(LOG2_E), 0x1.8p19f);
	f32x n = at - 0x1.8p19f, r = less_ln2s_f32x(within, n);
	f32x power = ENTRY(16, powers_of_two[0], at);
	f32x rest = fma_f32x(power, r, ENTRY(16, powers_of_two[1], at));
	f32x p = step_f32x(step_f32x(splat_f32x(0.166666672f), r, 0.500016212f), r, 1);

	return SCALE(fma_f32x(p, rest, power), n);
}

#else
#define PIECE(row, at) ENTRY(8, row, at)

/* e^r for |r| up to ln(2) / 2. */
INLINE f32x small_exp_f32x(f32x r)
{
	f32x p = step_f32x(splat_f32x(0.00138203229f), r, 0.00836867653f);

	p = step_f32x(step_f32x(step_f32x(p, r, 0.0416682698f), r, 0.166665211f), r, 0.49999994f);
	return step_f32x(step_f32x(p, r, 1), r, 1);
}

/* Added to a small number, these leave the nearest whole one in the lowest bits, with a bias or two. */
#define TO_EXPONENT (0x1.8p23f + 127)
#define TO_EXPONENTS (TO_EXPONENT + 127)

/* The power of two comes in two halves, so that subnormals round once. */
INLINE f32x exp_f32x(f32x x)
{
	f32x within = exp_range_f32x(x), at = step_f32x(within, splat_f32x(LOG2_E), TO_EXPONENTS);
	u32x half = (u32x)at >> 1 << 23, other = ((u32x)at << 23) - half;

	return small_exp_f32x(less_ln2s_f32x(within, at - TO_EXPONENTS)) * (f32x)half * (f32x)other;
}
#endif

#if WIDE_LANES >= 4
/*
 * An odd function that levels off at 1. A slope at 0 that is no f32 comes less 1, and t
 * makes up for it: only in the first piece is t the greater.
 */
INLINE f32x piecewise_f32x(f32x x, const struct pieces *f, int slope_less_one)
{
	f32x a = lesser_f32x(splat_f32x(f->limit), abs_f32x(x));
	i32x at = (i32x)(a + f->shift) >> f->bit;
	f32x t = a - PIECE(f->origin, at), base = PIECE(f->coefficients[0], at);
	f32x p = PIECE(f->coefficients[f->degree], at);

#pragma GCC unroll 8
	for (int power = f->degree - 1; power > 0; power--)
		p = fma_f32x(p, t, PIECE(f->coefficients[power], at));
	return with_sign_f32x(fma_f32x(p, t, slope_less_one ? greater_f32x(base, t) : base), x);
}

#define erf_f32x(x) piecewise_f32x(x, &erf_pieces, 1)
#else
/* Near 0, an odd polynomial. From there to 4, where it is 1, a polynomial for log2(erfc). */
INLINE f32x erf_f32x(f32x x)
{
	f32x a = lesser_f32x(splat_f32x(4), abs_f32x(x)), s = a * a, n;
	f32x p = step_f32x(splat_f32x(-0.00060061767f), s, 0.00499675749f);
	f32x q = step_f32x(splat_f32x(0.000260508095f), a, -0.00420139497f);

	p = step_f32x(step_f32x(step_f32x(p, s, -0.0267694704f), s, 0.112819076f), s,
		      -0.376125038f);
	p = fma_f32x(step_f32x(p, s, 0.128379151f), a, a);
	q = step_f32x(step_f32x(step_f32x(q, a, 0.0314155221f), a, -0.148781776f), a,
		      -0.920386553f);
	q = step_f32x(step_f32x(q, a, -1.62632573f), a, -0.000397287542f);
	n = q + 0x1.8p23f;
	q = small_exp_f32x((q - (n - 0x1.8p23f)) * 0.693147182f);
	q = 1 - q * (f32x)(((u32x)n + 127) << 23);
	return with_sign_f32x(select_f32x(a < 0.875f, p, q), x);
}
#endif

#if WIDE_LANES == 8
#define tanh_f32x(x) piecewise_f32x(x, &tanh_pieces, 0)
#else
/*
 * The tanh of a sum, n ln(2) / 2 + r, of whose first part it is (2^n - 1) / (2^n + 1).
 * The division costs AVX2 half as much as a table's permutations.
 */
INLINE f32x tanh_f32x(f32x x)
{
	f32x a = lesser_f32x(splat_f32x(9.3f), abs_f32x(x));
	f32x at = step_f32x(a, splat_f32x(2 * LOG2_E), TO_EXPONENT), power = (f32x)((u32x)at << 23);
	f32x r = fma_f32x(at - TO_EXPONENT, splat_f32x(-0.346573591f), a), s = r * r;
	f32x p = step_f32x(step_f32x(splat_f32x(-0.052717302f), s, 0.133311465f), s, -0.333333224f);
	f32x t = fma_f32x(r * s, p, r);

	return with_sign_f32x(fma_f32x(power + 1, t, power - 1) / fma_f32x(power - 1, t, power + 1),
			      x);
}
#endif

/* Out of range, the conversion's result is only discarded. */
INLINE i32x saturate_f32x_i32x(f32x x)
{
	i32x whole = CONVERT(greater_f32x(x, splat_f32x(-0x1p31f)), i32x);

	return select_i32x(x >= 0x1p31f, splat_i32x(0x7fffffff), whole & (x == x));
}

INLINE f64x abs_f64x(f64x x)
{
	return (f64x)((u64x)x << 1 >> 1);
}

INLINE f64x min_f64x(f64x a, f64x b)
{
#ifdef LESSER64
	return BY_REGISTER(
		(f64r)((i64r)LESSER64(PART(a), PART(b)) | (i64r)LESSER64(PART(b), PART(a))));
#else
	return (f64x)(((i64x)a & ~(a > b)) | ((i64x)b & ~(b > a)));
#endif
}

INLINE f64x max_f64x(f64x a, f64x b)
{
#if WIDE_LANES == 8
	return BY_REGISTER((f64r)OR_BUT_AND_SIGNS(GREATER64(PART(a), PART(b)),
						  GREATER64(PART(b), PART(a)), -(f64r){ 0 }));
#else
	return -min_f64x(-a, -b);
#endif
}

/* The rest come from SLEEF, within 1 unit in the last place, by names such as Sleef_sinf16_u10. */
#define PASTE(name, width, lanes) Sleef_##name##width##lanes##_u10
#define SLEEF(name, width, lanes) PASTE(name, width, lanes)

/* Always on a full register, since each width has code of its own, which may round its own way. */
#if WIDE_LANES == 8
#define FULL_LANES 16
#elif WIDE_LANES == 4
#define FULL_LANES 8
#else
#define FULL_LANES 4
#endif
#define SLEEF_F32(name, ...)                                         \
	({                                                           \
		f32r full = SLEEF(name, f, FULL_LANES)(__VA_ARGS__); \
		SWAP(full, 0);                                       \
	})

#define DEFINE_SLEEF_F32(name)                   \
	f32r SLEEF(name, f, FULL_LANES)(f32r);   \
	INLINE f32x name##_f32x(f32x x)          \
	{                                        \
		return SLEEF_F32(name, FULL(x)); \
	}
#define DEFINE_SLEEF_F64(name)                                           \
	f64r SLEEF(name, d, WIDE_LANES)(f64r);                           \
	INLINE f64x name##_f64x(f64x x)                                  \
	{                                                                \
		return BY_REGISTER(SLEEF(name, d, WIDE_LANES)(PART(x))); \
	}
#define DEFINE_SLEEF_BINARY(name)                                                 \
	f32r SLEEF(name, f, FULL_LANES)(f32r, f32r);                              \
	f64r SLEEF(name, d, WIDE_LANES)(f64r, f64r);                              \
	INLINE f32x name##_f32x(f32x a, f32x b)                                   \
	{                                                                         \
		return SLEEF_F32(name, FULL(a), FULL(b));                         \
	}                                                                         \
	INLINE f64x name##_f64x(f64x a, f64x b)                                   \
	{                                                                         \
		return BY_REGISTER(SLEEF(name, d, WIDE_LANES)(PART(a), PART(b))); \
	}

DEFINE_SLEEF_F32(expm1)
DEFINE_SLEEF_F32(sin)
DEFINE_SLEEF_F32(cos)
DEFINE_SLEEF_F64(exp)
DEFINE_SLEEF_F64(expm1)
DEFINE_SLEEF_F64(log)
DEFINE_SLEEF_F64(sin)
DEFINE_SLEEF_F64(cos)
DEFINE_SLEEF_F64(tanh)
DEFINE_SLEEF_F64(erf)
DEFINE_SLEEF_BINARY(pow)
DEFINE_SLEEF_BINARY(atan2)

f32r SLEEF(log1p, f, FULL_LANES)(f32r);
f64r SLEEF(log1p, d, WIDE_LANES)(f64r);

/* SLEEF's overflows near the top of the range, where a power of two can be taken out first. */
INLINE f32x log1p_f32x(f32x x)
{
	f32x y = SLEEF_F32(log1p, FULL(select_f32x(x > 0x1p100f, x * 0x1p-16f, x)));

	return select_f32x(x > 0x1p100f, y + 16 * 0.693147182f, y);
}

INLINE f64x log1p_f64x(f64x x)
{
	i32x huge = MASK(x > 0x1p100);

	x = select_f64x(huge, x * 0x1p-16, x);
	x = BY_REGISTER(SLEEF(log1p, d, WIDE_LANES)(PART(x)));
	return select_f64x(huge, x + 16 * 0.69314718055994531, x);
}
