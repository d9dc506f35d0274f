// SPDX-License-Identifier: Apache-2.0
/* Elementwise ops, conversions and literals as expressions. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "emitter.h"

enum {
	BOOL = VITRO_KIND_BOOL,
	SIGNED = VITRO_KIND_SIGNED,
	INT = VITRO_KIND_SIGNED | VITRO_KIND_UNSIGNED,
	FLOAT = VITRO_KIND_FLOAT,
	ANY = BOOL | INT | FLOAT,
	DOUBLE = ANY + 1,
	WORD = 2 * DOUBLE, /* i32 and i64 */
};

/*
 * $a, $b and $c are operands, $T is their type, $U an unsigned type to wrap in,
 * $B their width and $O the op's name. The first rule that fits is used, and
 * one without a vector form is applied lane by lane. A float op that is not
 * here is the prelude's function of its name.
 */
static const struct rule {
	enum vitro_op op;
	unsigned int kinds;
	const char *scalar;
	const char *vector;
} rules[] = {
	{ VITRO_OP_NEG, FLOAT, "-$a", "-$a" },
	{ VITRO_OP_ADD, FLOAT, "$a + $b", "$a + $b" },
	{ VITRO_OP_SUB, FLOAT, "$a - $b", "$a - $b" },
	{ VITRO_OP_MUL, FLOAT, "$a * $b", "$a * $b" },
	{ VITRO_OP_DIV, FLOAT, "$a / $b", "$a / $b" },
	{ VITRO_OP_FLOOR, DOUBLE, "$O_$T($a)" },
	{ VITRO_OP_CEIL, DOUBLE, "$O_$T($a)" },
	{ VITRO_OP_ROUND, DOUBLE, "$O_$T($a)" },
	{ VITRO_OP_SQRT, DOUBLE, "$O_$T($a)" },
	{ VITRO_OP_REM, FLOAT, "$O_$T($a, $b)" },

	{ VITRO_OP_NEG, INT, "($T)(0 - ($U)$a)", "-$a" },
	{ VITRO_OP_ADD, INT, "($T)(($U)$a + ($U)$b)", "$a + $b" },
	{ VITRO_OP_SUB, INT, "($T)(($U)$a - ($U)$b)", "$a - $b" },
	{ VITRO_OP_MUL, INT, "($T)(($U)$a * ($U)$b)", "$a * $b" },
	{ VITRO_OP_DIV, SIGNED, "($T)(!$b ? 0 : $b == -1 ? 0 - ($U)$a : ($U)($a / $b))" },
	{ VITRO_OP_DIV, INT, "($T)($b ? $a / $b : 0)" },
	{ VITRO_OP_REM, SIGNED, "($T)($b && $b != -1 ? $a % $b : 0)" },
	{ VITRO_OP_REM, INT, "($T)($b ? $a % $b : 0)" },
	{ VITRO_OP_ABS, SIGNED, "($T)($a < 0 ? 0 - ($U)$a : ($U)$a)",
	  "BLEND($T, $a < 0, -$a, $a)" },
	{ VITRO_OP_ABS, INT, "$a", "$a" },
	{ VITRO_OP_MAX, WORD, "$a < $b ? $b : $a", "$O_$T($a, $b)" },
	{ VITRO_OP_MIN, WORD, "$a < $b ? $a : $b", "$O_$T($a, $b)" },
	{ VITRO_OP_MAX, INT, "$a < $b ? $b : $a", "BLEND($T, $a < $b, $b, $a)" },
	{ VITRO_OP_MIN, INT, "$a < $b ? $a : $b", "BLEND($T, $a < $b, $a, $b)" },
	{ VITRO_OP_SHL, INT, "($T)(($U)$b < $B ? ($U)$a << $b : 0)",
	  "select_$T(COUNTS($b, $B), $a << ($b & ($B - 1)), $a & 0)" },
	{ VITRO_OP_SHR, SIGNED, "($T)($a >> (($U)$b < $B ? $b : $B - 1))",
	  "$a >> select_$T(COUNTS($b, $B), $b, ($b & 0) + ($B - 1))" },
	{ VITRO_OP_SHR, INT, "($T)($b < $B ? $a >> $b : 0)",
	  "select_$T(COUNTS($b, $B), $a >> ($b & ($B - 1)), $a & 0)" },

	{ VITRO_OP_NOT, BOOL | INT, "($T)~$a", "~$a" },
	{ VITRO_OP_AND, BOOL | INT, "$a & $b", "$a & $b" },
	{ VITRO_OP_OR, BOOL | INT, "$a | $b", "$a | $b" },
	{ VITRO_OP_XOR, BOOL | INT, "$a ^ $b", "$a ^ $b" },
	{ VITRO_OP_MAX, BOOL, "$a | $b", "$a | $b" },
	{ VITRO_OP_MIN, BOOL, "$a & $b", "$a & $b" },

	{ VITRO_OP_EQ, ANY, "-($a == $b)", "MASK($a == $b)" },
	{ VITRO_OP_NE, ANY, "-($a != $b)", "MASK($a != $b)" },
	{ VITRO_OP_LT, ANY, "-($a < $b)", "MASK($a < $b)" },
	{ VITRO_OP_LE, ANY, "-($a <= $b)", "MASK($a <= $b)" },
	{ VITRO_OP_SELECT, ANY, "$a ? $b : $c", "select_$T($a, $b, $c)" },
};

const char *emit_lane_type(enum vitro_dtype dtype)
{
	return vitro_dtype_name(dtype == VITRO_BOOL ? VITRO_I32 : vitro_dtype_widened(dtype));
}

const char *vitro_emit_type(struct vitro_emitter *e, enum vitro_dtype dtype)
{
	return vitro_emit_text(e, "%s%s", emit_lane_type(dtype), emit_suffix(e));
}

const char *vitro_storage_type(enum vitro_dtype dtype)
{
	if (vitro_is_half(dtype))
		return "u16";
	return vitro_dtype_name(dtype == VITRO_BOOL ? VITRO_U8 : dtype);
}

const char *emit_splat(struct vitro_emitter *e, const char *lane_type, const char *scalar)
{
	return e->dialect->lanes ? vitro_emit_text(e, "splat_%sx(%s)", lane_type, scalar) : scalar;
}

/* C's own conversion of each lane. */
static const char *cast(struct vitro_emitter *e, const char *lane_type, const char *value)
{
	if (e->dialect->lanes)
		return vitro_emit_text(e, "CONVERT(%s, %sx)", value, lane_type);
	return vitro_emit_text(e, "(%s)(%s)", lane_type, value);
}

/* The operand of a scalar expression that each_lane() then repeats. */
static const char *lane_of(struct vitro_emitter *e, const char *value)
{
	return e->dialect->lanes ? vitro_emit_text(e, "%s[l]", value) : value;
}

static const char *each_lane(struct vitro_emitter *e, const char *lane_type, const char *scalar)
{
	return e->dialect->lanes ? vitro_emit_text(e, "EACH(%sx, %s)", lane_type, scalar) : scalar;
}

static const char *expand_field(struct vitro_emitter *e, char field, enum vitro_op op,
				enum vitro_dtype dtype, const char *const operands[3], bool vector)
{
	switch (field) {
	case 'T':
		return vector ? vitro_emit_type(e, dtype) : emit_lane_type(dtype);
	case 'U':
		return vitro_dtype_size(dtype) > 4 ? "u64" : "u32";
	case 'B':
		return vitro_emit_text(e, "%zu", 8 * vitro_dtype_size(dtype));
	case 'O':
		return vitro_op_info(op)->name;
	default:
		return vector ? operands[field - 'a'] : lane_of(e, operands[field - 'a']);
	}
}

static const char *expand(struct vitro_emitter *e, const char *form, enum vitro_op op,
			  enum vitro_dtype dtype, const char *const operands[3], bool vector)
{
	const char *text = "", *field;

	for (; (field = strchr(form, '$')); form = field + 2)
		text = vitro_emit_text(e, "%s%.*s%s", text, (int)(field - form), form,
				       expand_field(e, field[1], op, dtype, operands, vector));
	return vitro_emit_text(e, "%s%s", text, form);
}

static struct rule rule_for(enum vitro_op op, enum vitro_dtype dtype)
{
	const char *call = vitro_op_info(op)->operands == 1 ? "$O_$T($a)" : "$O_$T($a, $b)";
	unsigned int kinds = vitro_dtype_kind(dtype);

	if (dtype == VITRO_F64)
		kinds |= DOUBLE;
	if (dtype == VITRO_I32 || dtype == VITRO_I64)
		kinds |= WORD;
	for (int i = 0; i < VITRO_ARRAY_SIZE(rules); i++)
		if (rules[i].op == op && (rules[i].kinds & kinds))
			return rules[i];
	return (struct rule){ .scalar = call, .vector = call };
}

static const char *round_to(struct vitro_emitter *e, enum vitro_dtype dtype, const char *value)
{
	if (!vitro_is_half(dtype))
		return value;
	return vitro_emit_text(e, "round_%s%s(%s)", vitro_dtype_name(dtype), emit_suffix(e), value);
}

const char *emit_op(struct vitro_emitter *e, enum vitro_op op, enum vitro_dtype dtype,
		    const char *const operands[3])
{
	struct rule rule = rule_for(op, dtype);
	bool exact = vitro_op_info(op)->op_class == VITRO_CLASS_COMPARISON ||
		     op == VITRO_OP_SELECT || op == VITRO_OP_MAX || op == VITRO_OP_MIN;
	const char *value;

	if (e->dialect->lanes && rule.vector)
		value = expand(e, rule.vector, op, dtype, operands, true);
	else
		value = each_lane(e, emit_lane_type(dtype),
				  expand(e, rule.scalar, op, dtype, operands, false));
	return exact ? value : round_to(e, dtype, value);
}

const char *vitro_emit_binary(struct vitro_emitter *e, enum vitro_op op, enum vitro_dtype dtype,
			      const char *a, const char *b)
{
	return emit_op(e, op, dtype, (const char *[3]){ a, b });
}

const char *vitro_emit_multiply_add(struct vitro_emitter *e, enum vitro_dtype dtype, const char *a,
				    const char *b, const char *sum)
{
	if (vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT)
		return vitro_emit_text(e, "fma_%s(%s, %s, %s)", vitro_emit_type(e, dtype), a, b,
				       sum);
	return vitro_emit_binary(
		e, VITRO_OP_ADD, dtype, sum,
		vitro_emit_text(e, "(%s)", vitro_emit_binary(e, VITRO_OP_MUL, dtype, a, b)));
}

static const char *float_literal(struct vitro_emitter *e, enum vitro_dtype dtype, double value)
{
	if (isnan(value))
		return "NAN_F32";
	if (isinf(value))
		return value < 0 ? "-INF_F32" : "INF_F32";
	if (dtype == VITRO_F64)
		return vitro_emit_text(e, "%#.17g", value);
	return vitro_emit_text(e, "%#.9gf", value);
}

static const char *scalar_literal(struct vitro_emitter *e, enum vitro_dtype dtype,
				  union vitro_scalar value)
{
	if (vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT)
		return float_literal(e, dtype, value.f);
	if (dtype == VITRO_BOOL)
		return value.u ? "-1" : "0";
	if (value.i > INT32_MIN && value.i <= INT32_MAX)
		return vitro_emit_text(e, "%" PRId64, value.i);
	return vitro_emit_text(e, "(%s)%#" PRIx64 "UL", emit_lane_type(dtype), value.u);
}

const char *vitro_emit_literal(struct vitro_emitter *e, enum vitro_dtype dtype,
			       union vitro_scalar value)
{
	return emit_splat(e, emit_lane_type(dtype), scalar_literal(e, dtype, value));
}

static const char *saturate(struct vitro_emitter *e, enum vitro_dtype to, const char *value)
{
	union vitro_scalar low = vitro_op_identity(VITRO_OP_MAX, to);
	union vitro_scalar high = vitro_op_identity(VITRO_OP_MIN, to);
	bool has_sign = vitro_dtype_kind(to) == VITRO_KIND_SIGNED;
	double past = ldexp(1, 8 * (int)vitro_dtype_size(to) - has_sign);
	const char *type = emit_lane_type(to), *x = lane_of(e, value);

	return each_lane(
		e, type,
		vitro_emit_text(
			e, "%s != %s ? 0 : %s <= %.1ff ? (%s)%s : %s >= %.1ff ? (%s)%s : (%s)%s", x,
			x, x, has_sign ? -past : 0, type, scalar_literal(e, to, low), x, past, type,
			scalar_literal(e, to, high), type, x));
}

/* Rounding to odd on the way keeps two roundings from differing from one. */
static const char *narrow(struct vitro_emitter *e, enum vitro_dtype from, const char *value)
{
	const char *wide = vitro_dtype_kind(from) == VITRO_KIND_SIGNED	 ? "i64" :
			   vitro_dtype_kind(from) == VITRO_KIND_UNSIGNED ? "u64" :
									   "f64";

	return each_lane(e, "f32", vitro_emit_text(e, "odd_from_%s(%s)", wide, lane_of(e, value)));
}

/*
 * An integer, in types of the same sign until its width is next to that of @to. gcc
 * converts a vector lane by lane where the width more than doubles or halves.
 */
static const char *step_towards(struct vitro_emitter *e, enum vitro_dtype from, enum vitro_dtype to,
				const char *value)
{
	if (!e->dialect->lanes || !(vitro_dtype_kind(from) & INT))
		return value;
	while (2 * vitro_dtype_size(from) < vitro_dtype_size(vitro_dtype_widened(to)))
		value = cast(e, emit_lane_type(++from), value);
	while (vitro_dtype_kind(to) & INT && vitro_dtype_size(from) > 2 * vitro_dtype_size(to))
		value = cast(e, emit_lane_type(--from), value);
	return value;
}

const char *emit_convert(struct vitro_emitter *e, enum vitro_dtype from, enum vitro_dtype to,
			 const char *value)
{
	if (from == to)
		return value;
	if (to == VITRO_BOOL)
		return vitro_emit_binary(e, VITRO_OP_NE, from, value, "0");
	if (from == VITRO_BOOL)
		return cast(e, emit_lane_type(to), vitro_emit_text(e, "%s & 1", value));
	if (e->dialect->lanes && vitro_dtype_widened(from) == VITRO_F32 && to == VITRO_I32)
		return vitro_emit_text(e, "saturate_f32x_i32x(%s)", value);
	if (vitro_dtype_kind(from) == VITRO_KIND_FLOAT && vitro_dtype_kind(to) != VITRO_KIND_FLOAT)
		return saturate(e, to, value);
	if (vitro_dtype_widened(from) == vitro_dtype_widened(to))
		return round_to(e, to, value);
	if (vitro_is_half(to) && vitro_dtype_size(from) > 2)
		return round_to(e, to, narrow(e, from, value));
	return round_to(e, to, cast(e, emit_lane_type(to), step_towards(e, from, to, value)));
}

const char *vitro_emit_to_storage(struct vitro_emitter *e, enum vitro_dtype dtype,
				  const char *value)
{
	if (dtype == VITRO_BOOL)
		return cast(e, "u8", vitro_emit_text(e, "%s & 1", value));
	if (!vitro_is_half(dtype))
		return value;
	return vitro_emit_text(e, e->dialect->lanes ? "narrow_%sx(%s)" : "(u16)(pack_%s(%s))",
			       vitro_dtype_name(dtype), value);
}

const char *vitro_emit_from_storage(struct vitro_emitter *e, enum vitro_dtype dtype,
				    const char *stored)
{
	if (dtype == VITRO_BOOL)
		return vitro_emit_binary(e, VITRO_OP_NE, VITRO_I32,
					 emit_convert(e, VITRO_U8, VITRO_I32, stored), "0");
	if (!vitro_is_half(dtype))
		return stored;
	return vitro_emit_text(e, e->dialect->lanes ? "widen_%sx(%s)" : "unpack_%s((u32)(%s))",
			       vitro_dtype_name(dtype), stored);
}

const char *emit_bitcast(struct vitro_emitter *e, enum vitro_dtype from, enum vitro_dtype to,
			 const char *value)
{
	const char *source = vitro_storage_type(from), *target = vitro_storage_type(to);

	if (vitro_dtype_kind(from) == VITRO_KIND_FLOAT)
		value = vitro_emit_text(e, "canonical_%s(%s)", vitro_emit_type(e, from), value);
	value = vitro_emit_to_storage(e, from, value);
	if (e->dialect->lanes)
		return vitro_emit_from_storage(e, to,
					       vitro_emit_text(e, "(%sx)(%s)", target, value));
	if (source[0] == 'f')
		value = vitro_emit_text(e, "bits_%s(%s)", source, value);
	return vitro_emit_from_storage(
		e, to,
		vitro_emit_text(e, target[0] == 'f' ? "from_bits_%s(%s)" : "(%s)(%s)", target,
				value));
}
