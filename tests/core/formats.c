// SPDX-License-Identifier: Apache-2.0
/* Format specs, held to Python's answers and, in seeded cases, to printf() and to their own laws. */
#include <inttypes.h>
#include <math.h>

#include "fixture.h"

#define CASES 4000

static char printed[8192];

static int take_print(void *data, const char *text, size_t length)
{
	snprintf(printed, sizeof(printed), "%.*s", (int)length - 1, text);
	return 0;
}

static void print_input(struct vitro_graph *g, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_print((const char *)data, in[0]);
}

static const char *formatted(const char *format, struct vitro_tensor *values)
{
	struct vitro_function *function =
		vitro_function_new(ctx, print_input, 1, 0, (void *)format);
	int status;

	vitro_set_print_sink(ctx, take_print, NULL);
	status = vitro_call(function, &values, NULL);
	vitro_function_free(function);
	return status ? vitro_error(ctx) : printed;
}

static const char *const python_cases[][3] = {
	{ "{}", "f32{} 6", "6.0" },
	{ "{}", "f32{} 0.1", "0.1" },
	{ "{}", "f16{} 0.1", "0.1" },
	{ "{}", "f64{} 1e15", "1000000000000000.0" },
	{ "{}", "f64{} 1e16", "1e+16" },
	{ "{}", "f64{} 0.0001", "0.0001" },
	{ "{}", "f64{} -0.00001", "-1e-05" },
	{ "{}", "f32{} -nan", "nan" },
	{ "{}", "bool{} 1", "true" },
	{ "{:d}", "bool{} 1", "1" },
	{ "{:.3}", "f64{} 100", "1e+02" },
	{ "{:.3}", "f64{} 10", "10.0" },
	{ "{:#}", "f64{} 1e16", "1.e+16" },
	{ "{:.0f}", "f64{} 2.5", "2" },
	{ "{:.2f}", "f64{} 2.675", "2.67" },
	{ "{:z.1f}", "f64{} -0.04", "0.0" },
	{ "{:.1f}", "f64{} -0.04", "-0.0" },
	{ "{:.1%}", "f32{} 0.125", "12.5%" },
	{ "{:+08,F}", "f32{} inf", "+0000INF" },
	{ "{:012,.1f}", "f64{} -1234.56", "-0,001,234.6" },
	{ "{:08,}", "i32{} 1234", "0,001,234" },
	{ "{:<05}", "i32{} 12", "12000" },
	{ "{:*^7}", "i8{} -128", "*-128**" },
	{ "{:\xc3\xa9=+6}", "u8{} 255",
	  "+\xc3\xa9\xc3\xa9"
	  "255" },
	{ "{:#_x}", "i64{} -0x12345", "-0x1_2345" },
	{ "{:#010b}", "u8{} 5", "0b00000101" },
	{ "{:.1e}", "u64{} -1", "1.8e+19" },
	{ "{:3c}", "i32{} 0x20ac", "  \xe2\x82\xac" },
	{ "{{{0}}} {0:x}}}", "i32{} 10", "{10} a}" },
};

static void specs_follow_python(void **state)
{
	for (int i = 0; i < VITRO_ARRAY_SIZE(python_cases); i++)
		assert_string_equal(formatted(python_cases[i][0], tensor(python_cases[i][1])),
				    python_cases[i][2]);
}

static void tensors_nest_and_abridge(void **state)
{
	struct vitro_tensor *many =
		keep(vitro_tensor_new(ctx, &(struct vitro_type){ VITRO_U8, 1, { 1000 } }));

	assert_string_equal(formatted("{}", tensor("f32{2,2} 1 -2.25 30 4")),
			    "[[ 1.0   -2.25]\n [30.0    4.0 ]]");
	assert_string_equal(formatted("{:.1f}!", tensor("i32{3} 1 2 10")), "[ 1.0   2.0  10.0]!");
	assert_string_equal(formatted("{:#x}", tensor("u8{2} 14 255")), "[ 0xe  0xff]");
	assert_string_equal(formatted("{}", tensor("f32{0}")), "[]");
	memset(vitro_tensor_data(many), 7, 1000);
	assert_string_equal(formatted("{:02}", many), "[07  07  07  ...  07  07  07]");
	assert_int_equal(strlen(formatted("{:\xf0\x90\x80\x80^999}", tensor("i8{2} 1 2"))),
			 2 * (4 * 998 + 1) + 4);
	assert_int_equal(strlen(formatted("{:,.999f}", tensor("f64{} 1e308"))), 309 + 102 + 1000);
}

static void control_characters_are_escaped(void **state)
{
	assert_string_equal(formatted("\033[2J\t{:c}\n\xff", tensor("i8{} 27")),
			    "\\x1b[2J\t\xef\xbf\xbd\n\\xff");
}

static void bad_specs_are_refused(void **state)
{
	static const char *const cases[][3] = {
		{ "{:d}", "f32{} 1", "field {:d} of \"{:d}\": a float takes the types" },
		{ "{:.2}", "i32{} 1", "an integer takes a precision" },
		{ "{:s}", "i32{} 1", "the type s is for text" },
		{ "{:+c}", "i32{} 1", "takes no sign" },
		{ "{:,x}", "i32{} 1", "grouping does not go" },
		{ "{:.f}", "f32{} 1", "a precision must follow" },
		{ "{:99999999999}", "f32{} 1", "999 at most" },
		{ "{:5q}", "f32{} 1", "a spec is [[fill]align]" },
		{ "{!r}", "f32{} 1", "conversions" },
		{ "{:{}}", "f32{} 1", "do not nest" },
		{ "{} {0}", "f32{} 1", "number all fields, or none" },
		{ "{} {", "f32{} 1", "lone '{'" },
		{ "{} }", "f32{} 1", "lone '}'" },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(cases); i++) {
		assert_contains(formatted(cases[i][0], tensor(cases[i][1])), cases[i][2]);
		assert_int_equal(vitro_error_status(ctx), VITRO_EFORMAT);
	}
}

static uint64_t draw(uint64_t *seed, uint64_t bound)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed ^ *seed >> 29) % bound;
}

/* Any bits at all, short decimals, which lie near ties, and eighths, which lie on them. */
static double some_double(uint64_t *seed)
{
	union vitro_scalar bits = { .u = draw(seed, UINT64_MAX) };
	double whole = (double)draw(seed, 20000) - 10000;

	switch (draw(seed, 3)) {
	case 0:
		return isfinite(bits.f) ? bits.f : 0;
	case 1:
		return whole / pow(10, (double)draw(seed, 9));
	default:
		return whole / 8;
	}
}

static const char *formatted_scalar(const char *format, enum vitro_dtype dtype, const void *data)
{
	struct vitro_tensor *value =
		vitro_tensor_wrap(ctx, &(struct vitro_type){ dtype }, data, NULL, NULL);
	const char *text = formatted(format, value);

	vitro_tensor_unref(value);
	return text;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static void floats_agree_with_printf(void **state)
{
	static const char *const signs[] = { "", "+", " " };
	uint64_t seed = 1;

	for (int i = 0; i < CASES; i++) {
		char type = "eEfgG"[draw(&seed, 5)], spec[32], ours[40], theirs[40], expected[512];
		double value = some_double(&seed);

		/* The C library's %#g drops its zeros where rounding carries into a new digit. */
		snprintf(spec, sizeof(spec), "%s%s%s%d.%d%c", signs[draw(&seed, 3)],
			 draw(&seed, 2) && !strchr("gG", type) ? "#" : "",
			 draw(&seed, 2) ? "0" : "", (int)draw(&seed, 30) + 1,
			 (int)draw(&seed, draw(&seed, 2) ? 5 : 25), type);
		snprintf(ours, sizeof(ours), "{:%s}", spec);
		snprintf(theirs, sizeof(theirs), "%%%s", spec);
		snprintf(expected, sizeof(expected), theirs, value);
		assert_string_equal(formatted_scalar(ours, VITRO_F64, &value), expected);
	}
}

static void grouped_integers_fill_their_width_and_read_back(void **state)
{
	uint64_t seed = 2;

	for (int i = 0; i < CASES; i++) {
		int kind = (int)draw(&seed, 4), width = (int)draw(&seed, 40), length, count = 0;
		int64_t value = (int64_t)draw(&seed, UINT64_MAX) >> draw(&seed, 64);
		int base = (int[]){ 10, 2, 8, 16 }[kind], period = kind ? 5 : 4;
		char format[32], bare[128] = "";
		const char *text;

		snprintf(format, sizeof(format), "{:+0%d_%c}", width, "dbox"[kind]);
		text = formatted_scalar(format, VITRO_I64, &value);
		length = (int)strlen(text);
		assert_true(length >= width);
		assert_true(length <= width + 1 || text[1] != '0' || !value);
		assert_int_not_equal(text[1], '_');
		for (int at = 0; at < length; at++) {
			assert_int_equal(text[at] == '_', at && (length - at) % period == 0);
			if (text[at] != '_')
				bare[count++] = text[at];
		}
		assert_int_equal(strtoll(bare, NULL, base), value);
	}
}

static void plain_floats_read_back(void **state)
{
	uint64_t seed = 3;

	for (int i = 0; i < CASES; i++) {
		double value = some_double(&seed);
		float narrow = (float)value;

		assert_true(strtod(formatted_scalar("{}", VITRO_F64, &value), NULL) == value);
		assert_true(strtof(formatted_scalar("{}", VITRO_F32, &narrow), NULL) == narrow);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(specs_follow_python),
		TEST(tensors_nest_and_abridge),
		TEST(control_characters_are_escaped),
		TEST(bad_specs_are_refused),
		TEST(floats_agree_with_printf),
		TEST(grouped_integers_fill_their_width_and_read_back),
		TEST(plain_floats_read_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
