// SPDX-License-Identifier: Apache-2.0
/*
 * Operators on literals alone. They give a literal, so that sizes can be worked
 * out, and nothing is rounded before it meets a typed operand.
 */
#include <math.h>
#include <string.h>

#include "builder.h"

#define IS(name) (!strcmp(operation, name))

bool is_number(struct vitro_arg arg)
{
	return arg.kind == VITRO_ARG_BOOL || arg.kind == VITRO_ARG_INT ||
	       arg.kind == VITRO_ARG_UINT || arg.kind == VITRO_ARG_FLOAT;
}

static __int128 integer_of(struct vitro_arg arg)
{
	return arg.kind == VITRO_ARG_UINT ? (__int128)arg.u : arg.i;
}

static double real_of(struct vitro_arg arg)
{
	return arg.kind == VITRO_ARG_FLOAT ? arg.f : (double)integer_of(arg);
}

static bool fold_comparison(const char *operation, struct vitro_arg a, struct vitro_arg b,
			    bool *result)
{
	bool real = a.kind == VITRO_ARG_FLOAT || b.kind == VITRO_ARG_FLOAT;
	bool less = real ? real_of(a) < real_of(b) : integer_of(a) < integer_of(b);
	bool more = real ? real_of(a) > real_of(b) : integer_of(a) > integer_of(b);
	bool equal = real ? real_of(a) == real_of(b) : !less && !more;

	if (IS("eq") || IS("ne"))
		*result = equal == IS("eq");
	else if (IS("lt") || IS("le"))
		*result = less || (equal && IS("le"));
	else if (IS("gt") || IS("ge"))
		*result = more || (equal && IS("ge"));
	else if (IS("logical_and"))
		*result = real_of(a) != 0 && real_of(b) != 0;
	else if (IS("logical_or"))
		*result = real_of(a) != 0 || real_of(b) != 0;
	else if (IS("logical_not"))
		*result = real_of(a) == 0;
	else
		return false;
	return true;
}

/* As in Python, the remainder has the divisor's sign. */
static double real_modulo(double a, double b)
{
	double rest = fmod(a, b);

	if (rest == 0)
		return copysign(0, b);
	return (rest < 0) != (b < 0) ? rest + b : rest;
}

static enum folding fold_reals(const char *operation, double a, double b, double *result)
{
	if (IS("add") || IS("sub"))
		*result = IS("add") ? a + b : a - b;
	else if (IS("mul"))
		*result = a * b;
	else if (IS("div") || (IS("floor_div") && b == 0))
		*result = a / b;
	else if (IS("floor_div"))
		*result =
			isinf(b) && isfinite(a) ? -(a * b < 0) : round((a - real_modulo(a, b)) / b);
	else if (IS("mod"))
		*result = real_modulo(a, b);
	else if (IS("pow"))
		*result = pow(a, b);
	else if (IS("neg"))
		*result = -a;
	else
		return FOLD_NOTHING;
	return FOLD_DONE;
}

static enum folding integer_power(__int128 base, __int128 exponent, __int128 *result)
{
	for (*result = 1; exponent; exponent >>= 1) {
		if (exponent & 1 && __builtin_mul_overflow(*result, base, result))
			return FOLD_TOO_LARGE;
		if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
			return FOLD_TOO_LARGE;
	}
	return FOLD_DONE;
}

static enum folding fold_integers(const char *operation, __int128 a, __int128 b, __int128 *result)
{
	if (IS("floor_div") || IS("mod")) {
		if (!b)
			return FOLD_BY_ZERO;
		*result = a / b - (a % b && (a < 0) != (b < 0));
		*result = IS("mod") ? a - *result * b : *result;
	} else if (IS("mul") || (IS("left_shift") && b >= 0)) {
		if (__builtin_mul_overflow(a, IS("mul") ? b : (__int128)1 << (b < 65 ? b : 65),
					   result))
			return FOLD_TOO_LARGE;
	} else if (IS("right_shift") && b >= 0) {
		*result = a >> (b < 64 ? b : 64);
	} else if (IS("add") || IS("sub")) {
		*result = IS("add") ? a + b : a - b;
	} else if (IS("neg") || IS("bitwise_not")) {
		*result = IS("neg") ? -a : ~a;
	} else if (IS("bitwise_and") || IS("bitwise_or") || IS("bitwise_xor")) {
		*result = IS("bitwise_and") ? a & b : IS("bitwise_or") ? a | b : a ^ b;
	} else {
		return IS("pow") ? integer_power(a, b, result) : FOLD_NOTHING;
	}
	return FOLD_DONE;
}

enum folding fold_literals(const char *operation, struct vitro_arg a, struct vitro_arg b,
			   struct vitro_arg *result)
{
	enum folding folding;
	__int128 integer = 0;
	bool truth;

	if (!is_number(a) || !is_number(b))
		return FOLD_NOTHING;
	if (fold_comparison(operation, a, b, &truth)) {
		*result = vitro_arg_bool(truth);
		return FOLD_DONE;
	}
	if (a.kind == VITRO_ARG_BOOL && b.kind == VITRO_ARG_BOOL)
		return FOLD_NOTHING;
	if (a.kind == VITRO_ARG_FLOAT || b.kind == VITRO_ARG_FLOAT || IS("div") ||
	    (IS("pow") && integer_of(b) < 0)) {
		*result = vitro_arg_float(0);
		return fold_reals(operation, real_of(a), real_of(b), &result->f);
	}
	folding = fold_integers(operation, integer_of(a), integer_of(b), &integer);
	if (folding == FOLD_DONE && (integer < INT64_MIN || integer > UINT64_MAX))
		return FOLD_TOO_LARGE;
	*result = integer > INT64_MAX ? vitro_arg_uint(integer) : vitro_arg_int(integer);
	return folding;
}
