/* SPDX-License-Identifier: Apache-2.0 */
/* Turning what a C or C++ programmer writes in a macro's parentheses into arguments. */
#ifndef VITRO_ARG_H
#define VITRO_ARG_H

#include <vitro/apply.h>

static inline struct vitro_arg vitro_arg_of_kind(enum vitro_arg_kind kind)
{
	struct vitro_arg arg;

	__builtin_memset(&arg, 0, sizeof(arg));
	arg.kind = kind;
	return arg;
}

#define VITRO_ARG_MAKER(suffix, ctype, KIND, field)                         \
	static inline struct vitro_arg vitro_arg_##suffix(ctype given)      \
	{                                                                   \
		struct vitro_arg arg = vitro_arg_of_kind(VITRO_ARG_##KIND); \
                                                                            \
		arg.field = given;                                          \
		return arg;                                                 \
	}
VITRO_ARG_MAKER(value, vitro_value, VALUE, value)
VITRO_ARG_MAKER(bool, bool, BOOL, i)
VITRO_ARG_MAKER(int, int64_t, INT, i)
VITRO_ARG_MAKER(uint, uint64_t, UINT, u)
VITRO_ARG_MAKER(float, double, FLOAT, f)
VITRO_ARG_MAKER(text, const char *, TEXT, text)
VITRO_ARG_MAKER(type, const struct vitro_type *, TYPE, type)
VITRO_ARG_MAKER(tensor, struct vitro_tensor *, TENSOR, tensor)
VITRO_ARG_MAKER(graph, struct vitro_graph *, GRAPH, graph)
#undef VITRO_ARG_MAKER

static inline struct vitro_arg vitro_arg_list(enum vitro_arg_kind kind, const void *items,
					      int count)
{
	struct vitro_arg arg = vitro_arg_of_kind(kind);

	arg.list.items = items;
	arg.list.count = count;
	return arg;
}

static inline struct vitro_arg vitro_arg_range(int64_t start, int64_t stop, int64_t step)
{
	struct vitro_arg arg = vitro_arg_of_kind(VITRO_ARG_RANGE);

	arg.range.start = start;
	arg.range.stop = stop;
	arg.range.step = step;
	return arg;
}

static inline struct vitro_arg vitro_arg_named(const char *name, struct vitro_arg arg)
{
	arg.name = name;
	return arg;
}

static inline struct vitro_arg vitro_arg_itself(struct vitro_arg arg)
{
	return arg;
}

static inline struct vitro_place vitro_place_at(const char *file, int line)
{
	struct vitro_place place = { file, line };

	return place;
}

/*
 * VITRO_TO_ARG() takes one thing of any type below. VITRO_ARGS() is an array of
 * 1 to 16 of them, which lasts to the end of the statement at least.
 */
/* clang-format off */
#ifdef __cplusplus
extern "C++" {
inline vitro_arg vitro_to_arg(vitro_arg x) { return x; }
inline vitro_arg vitro_to_arg(vitro_value x) { return vitro_arg_value(x); }
inline vitro_arg vitro_to_arg(bool x) { return vitro_arg_bool(x); }
inline vitro_arg vitro_to_arg(int x) { return vitro_arg_int(x); }
inline vitro_arg vitro_to_arg(long x) { return vitro_arg_int(x); }
inline vitro_arg vitro_to_arg(long long x) { return vitro_arg_int(x); }
inline vitro_arg vitro_to_arg(unsigned int x) { return vitro_arg_int(x); }
inline vitro_arg vitro_to_arg(unsigned long x) { return vitro_arg_uint(x); }
inline vitro_arg vitro_to_arg(unsigned long long x) { return vitro_arg_uint(x); }
inline vitro_arg vitro_to_arg(double x) { return vitro_arg_float(x); }
inline vitro_arg vitro_to_arg(long double x) { return vitro_arg_float(static_cast<double>(x)); }
inline vitro_arg vitro_to_arg(const char *x) { return vitro_arg_text(x); }
inline vitro_arg vitro_to_arg(const vitro_type *x) { return vitro_arg_type(x); }
inline vitro_arg vitro_to_arg(vitro_tensor *x) { return vitro_arg_tensor(x); }
inline vitro_arg vitro_to_arg(vitro_graph *x) { return vitro_arg_graph(x); }
vitro_arg vitro_to_arg(const void *) = delete; /* or any pointer would pass for a bool */

template <int count> struct vitro_arg_array {
	vitro_arg items[count];
	const vitro_arg *data() const { return items; }
};

template <typename... T> vitro_arg_array<sizeof...(T)> vitro_to_args(T... x)
{
	return { { vitro_to_arg(x)... } };
}
}
#define VITRO_TO_ARG(x) vitro_to_arg(x)
#define VITRO_ARGS(...) vitro_to_args(__VA_ARGS__).data()
#else
#define VITRO_TO_ARG(x) _Generic((x), \
	struct vitro_arg: vitro_arg_itself, vitro_value: vitro_arg_value, bool: vitro_arg_bool, \
	unsigned long: vitro_arg_uint, unsigned long long: vitro_arg_uint, \
	float: vitro_arg_float, double: vitro_arg_float, long double: vitro_arg_float, \
	char *: vitro_arg_text, const char *: vitro_arg_text, \
	struct vitro_type *: vitro_arg_type, const struct vitro_type *: vitro_arg_type, \
	struct vitro_tensor *: vitro_arg_tensor, struct vitro_graph *: vitro_arg_graph, \
	default: vitro_arg_int)(x)
#define VITRO_ARGS(...) \
	((const struct vitro_arg[]){ VITRO_EACH(VITRO_COUNT(__VA_ARGS__), __VA_ARGS__) })
#define VITRO_EACH(count, ...) VITRO_EACH_OF(count, __VA_ARGS__)
#define VITRO_EACH_OF(count, ...) VITRO_EACH_##count(__VA_ARGS__)
#define VITRO_EACH_1(x) VITRO_TO_ARG(x)
#define VITRO_EACH_2(x, ...) VITRO_TO_ARG(x), VITRO_EACH_1(__VA_ARGS__)
#define VITRO_EACH_3(x, ...) VITRO_TO_ARG(x), VITRO_EACH_2(__VA_ARGS__)
#define VITRO_EACH_4(x, ...) VITRO_TO_ARG(x), VITRO_EACH_3(__VA_ARGS__)
#define VITRO_EACH_5(x, ...) VITRO_TO_ARG(x), VITRO_EACH_4(__VA_ARGS__)
#define VITRO_EACH_6(x, ...) VITRO_TO_ARG(x), VITRO_EACH_5(__VA_ARGS__)
#define VITRO_EACH_7(x, ...) VITRO_TO_ARG(x), VITRO_EACH_6(__VA_ARGS__)
#define VITRO_EACH_8(x, ...) VITRO_TO_ARG(x), VITRO_EACH_7(__VA_ARGS__)
#define VITRO_EACH_9(x, ...) VITRO_TO_ARG(x), VITRO_EACH_8(__VA_ARGS__)
#define VITRO_EACH_10(x, ...) VITRO_TO_ARG(x), VITRO_EACH_9(__VA_ARGS__)
#define VITRO_EACH_11(x, ...) VITRO_TO_ARG(x), VITRO_EACH_10(__VA_ARGS__)
#define VITRO_EACH_12(x, ...) VITRO_TO_ARG(x), VITRO_EACH_11(__VA_ARGS__)
#define VITRO_EACH_13(x, ...) VITRO_TO_ARG(x), VITRO_EACH_12(__VA_ARGS__)
#define VITRO_EACH_14(x, ...) VITRO_TO_ARG(x), VITRO_EACH_13(__VA_ARGS__)
#define VITRO_EACH_15(x, ...) VITRO_TO_ARG(x), VITRO_EACH_14(__VA_ARGS__)
#define VITRO_EACH_16(x, ...) VITRO_TO_ARG(x), VITRO_EACH_15(__VA_ARGS__)
#endif

#define VITRO_COUNT(...) \
	VITRO_17TH(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define VITRO_17TH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
/* clang-format on */

#define VITRO_HERE vitro_place_at(__FILE__, __LINE__)

/* An argument by name: VITRO_ARG("axis", 0). */
#define VITRO_ARG(name, x) vitro_arg_named(name, VITRO_TO_ARG(x))

/* A shape, some axes, several values, or an array: VITRO_LIST(2, 3). Lists nest. */
#define VITRO_LIST(...) \
	vitro_arg_list(VITRO_ARG_LIST, VITRO_ARGS(__VA_ARGS__), VITRO_COUNT(__VA_ARGS__))

/* The same from an array of int64_t or of vitro_value, whose length may be 0. */
#define VITRO_INTS(items, count) \
	vitro_arg_list(VITRO_ARG_INTS, 1 ? (items) : (const int64_t *)0, count)
#define VITRO_VALUES(items, count) \
	vitro_arg_list(VITRO_ARG_VALUES, 1 ? (items) : (const vitro_value *)0, count)

/* In an index, these are NumPy's a:b, a:b:c, :, None and the ellipsis. */
#define VITRO_RANGE(start, stop) vitro_arg_range(start, stop, 1)
#define VITRO_STEP(start, stop, step) vitro_arg_range(start, stop, step)
#define VITRO_ALL VITRO_RANGE(VITRO_END, VITRO_END)
#define VITRO_NONE vitro_arg_of_kind(VITRO_ARG_NONE)
#define VITRO_ELLIPSIS vitro_arg_of_kind(VITRO_ARG_ELLIPSIS)

#endif
