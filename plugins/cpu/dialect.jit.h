/* SPDX-License-Identifier: Apache-2.0 */
/* What the scalar prelude needs, in GNU C and with no header. */

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef float f32;
typedef double f64;

#define HAS_F64
#define INLINE static inline __attribute__((always_inline))
#define STOP static __attribute__((noinline))
#define LIBM32(name) __builtin_##name##f
#define LIBM64(name) __builtin_##name
#define FRAME struct cpu_frame *
#define report_fault(frame, insn, element, index) frame->fault(frame, insn, element, index)
#define RARELY(test) __builtin_expect(test, 0)
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* One load, which nothing waits for. It is beside a loop's own test, and as well predicted. */
#define WATCH_CANCELS                                 \
	const volatile u32 *cancels = frame->cancels; \
	const u32 cancels_seen = frame->cancels_seen
#define GIVE_UP_IF_CANCELLED                                                    \
	if (RARELY(__atomic_load_n(cancels, __ATOMIC_RELAXED) != cancels_seen)) \
	return frame->give_up(frame)

union word {
	f32 f;
	u32 u;
};

#define bits_f32(x) ((union word){ .f = (x) }.u)
#define from_bits_f32(x) ((union word){ .u = (x) }.f)

/* For the tile: integer products, and in each lane the sum of four u8s by four i8s. */
typedef i32 quad __attribute__((aligned(1), may_alias));
#define QUAD_AT(byte) (*(const quad *)&(byte))
#define MULTIPLY_ADD(a, b, sum) ((a) * (b) + (sum))
#define WITH_VNNI __attribute__((target("avx512vnni")))
#ifdef __clang__
#define QUADS_BY_VNNI(a, b, sum) __builtin_ia32_vpdpbusd512(sum, a, b)
#else
#define QUADS_BY_VNNI(a, b, sum) __builtin_ia32_vpdpbusd_v16si(sum, a, b)
#endif
#define PAIRS(a, b) ((i32r)INSTRUCTION("vpmaddwd", a, b))
#define HALVES(T, x) ((T __attribute__((vector_size(sizeof(x)))))(x))

/* Taken apart as words, a splat of @a would go through the general registers. */
#define QUADS_BY_PAIRS(a, b, sum)                                      \
	(sum + PAIRS(HALVES(u16, a) & 255, HALVES(i16, b << 8) >> 8) + \
	 PAIRS(HALVES(u16, a) >> 8, HALVES(i16, b) >> 8))

/* The @leader keeps its @place unless @value takes the lead. @holds is >= or <=, and a NaN beats a number. */
#define NOTE_FIRST(T, place, leader, holds, value, here) \
	NOTE_LEAD(T, place, leader, ~(leader holds value) & (leader == leader), value, here)
#define NOTE_LAST(T, place, leader, holds, value, here) \
	NOTE_LEAD(T, place, leader, (value holds leader) | (value != value), value, here)
#define NOTE_LEAD(T, place, leader, test, value, here)                             \
	do {                                                                       \
		typedef __typeof__(test) M;                                        \
		M leads = test;                                                    \
		leader = (__typeof__(leader))BLEND(M, leads, (M)value, (M)leader); \
		place = BLEND(T, CONVERT(leads, T), here, place);                  \
	} while (0)

#define PREFETCH(start, bytes, to_write)                                                 \
	_Pragma("GCC unroll 12") for (int fetched = 0; fetched < (bytes); fetched += 64) \
		__builtin_prefetch((const char *)(start) + fetched, to_write)

/* What a compiler keeps in vector registers across an inlined tile would crowd out the tile's own. */
#define EIGHT(name, a, b, c, d, e, f, g, h) \
	name #a, name #b, name #c, name #d, name #e, name #f, name #g, name #h
#define LOW_16(name) EIGHT(name, 0, 1, 2, 3, 4, 5, 6, 7), EIGHT(name, 8, 9, 10, 11, 12, 13, 14, 15)
#define ALL_32(name)                                               \
	LOW_16(name), EIGHT(name, 16, 17, 18, 19, 20, 21, 22, 23), \
		EIGHT(name, 24, 25, 26, 27, 28, 29, 30, 31)
#if defined(__AVX512F__)
#define VACATE_REGISTERS __asm__ volatile("" : : : ALL_32("xmm"))
#elif defined(__x86_64__)
#define VACATE_REGISTERS __asm__ volatile("" : : : LOW_16("xmm"))
#elif defined(__aarch64__)
#define VACATE_REGISTERS __asm__ volatile("" : : : ALL_32("v"))
#else
#define VACATE_REGISTERS
#endif

/* A stretch of the folded dimensions that a product's left operand walks evenly. */
struct piece {
	i64 offset;
	i64 length;
};
