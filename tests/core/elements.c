// SPDX-License-Identifier: Apache-2.0
/* Types, conversions and statistics. */
#include <float.h>
#include <math.h>

#include "fixture.h"

#define assert_close(actual, expected) \
	assert_true(fabs((actual) - (expected)) <= 1e-12 * fabs(expected))

static void types_are_checked(void **state)
{
	struct vitro_type type = type_of("f32{1073741824,1073741824}");

	assert_ok(vitro_type_check(ctx, &type));
	type.shape[0]++;
	assert_failure(vitro_type_check(ctx, &type), VITRO_EINVAL, "is too large");
	type = type_of("u8{0,4294967296,4294967296}");
	assert_failure(vitro_type_check(ctx, &type), VITRO_EINVAL, "is too large");
	type = type_of("i8{2,-1}");
	assert_failure(vitro_type_check(ctx, &type), VITRO_EINVAL, "negative size -1");
	assert_string_equal(vitro_type_name(&type).text, "i8{2,?}");
	type.rank = VITRO_MAX_RANK + 1;
	assert_failure(vitro_type_check(ctx, &type), VITRO_EUNSUPPORTED, "not 13");
	type.dtype = VITRO_DTYPE_COUNT;
	assert_failure(vitro_type_check(ctx, &type), VITRO_EINVAL, "not an element type");
}

static uint16_t half_bits(enum vitro_dtype dtype, double value)
{
	uint16_t bits;

	vitro_scalar_store(dtype, &bits, 0, (union vitro_scalar){ .f = value });
	return bits;
}

static double half_value(enum vitro_dtype dtype, uint16_t bits)
{
	return vitro_scalar_load(dtype, &bits, 0).f;
}

/* Every finite value, and both sides of every midpoint between two. */
static void check_half(enum vitro_dtype dtype, uint16_t infinity)
{
	for (uint16_t bits = 0; bits < infinity; bits++) {
		double value = half_value(dtype, bits);
		double gap = bits + 1 < infinity ? half_value(dtype, bits + 1) - value :
						   value - half_value(dtype, bits - 1);
		double midpoint = value + gap / 2;

		assert_int_equal(half_bits(dtype, value), bits);
		assert_int_equal(half_bits(dtype, -value), bits | 0x8000);
		assert_int_equal(half_bits(dtype, nextafter(midpoint, 0)), bits);
		assert_int_equal(half_bits(dtype, midpoint), bits + (bits & 1));
		assert_int_equal(half_bits(dtype, nextafter(midpoint, INFINITY)), bits + 1);
	}
	assert_int_equal(half_bits(dtype, DBL_MAX), infinity);
	assert_true(half_value(dtype, infinity | 0x8000) == -INFINITY);
	assert_true(isnan(half_value(dtype, infinity + 1)));
}

static void halves_round_to_nearest_even(void **state)
{
	assert_true(half_value(VITRO_F16, 0x0001) == 0x1p-24);
	assert_true(half_value(VITRO_F16, 0x3c01) == 1 + 0x1p-10);
	assert_true(half_value(VITRO_F16, 0x7bff) == 65504);
	assert_true(half_value(VITRO_BF16, 0x0001) == 0x1p-133);
	assert_true(half_value(VITRO_BF16, 0x4049) == 3.140625);
	check_half(VITRO_F16, 0x7c00);
	check_half(VITRO_BF16, 0x7f80);
}

static vitro_value converted(const char *text, enum vitro_dtype dtype)
{
	return vitro_convert(constant(text), dtype);
}

/* Each is just past a midpoint, by a bit that a detour through a wider float would lose. */
static void conversions_round_once(void **state)
{
	assert_value(converted("i64{2} 0x1000001000000001 -0x1000001000000001", VITRO_F32),
		     "f32{2} 0x1.000002p60 -0x1.000002p60");
	assert_value(converted("u64{2} 0x8080000000000001 0xffffffffffffffff", VITRO_BF16),
		     "bf16{2} 0x1.02p63 0x1p64");
	assert_value(converted("f64{} 0x1.0020000001p0", VITRO_F16), "f16{} 0x1.004p0");
	assert_value(converted("i64{2} 9007199254740993 9007199254740995", VITRO_F64),
		     "f64{2} 9007199254740992 9007199254740996");
	assert_value(vitro_convert(converted("f32{2} 1e-12 123456.7", VITRO_F16), VITRO_F32),
		     "f32{2} 0 inf");
}

static void floats_saturate_and_integers_wrap(void **state)
{
	const char *floats = "f32{7} nan -inf inf -1.9 1.9 300 -0";

	assert_value(converted(floats, VITRO_I8), "i8{7} 0 -128 127 -1 1 127 0");
	assert_value(converted(floats, VITRO_U8), "u8{7} 0 0 255 0 1 255 0");
	assert_value(converted(floats, VITRO_BOOL), "bool{7} 1 1 1 1 1 1 0");
	assert_value(converted("f64{2} 0x1p63 -0x1p63", VITRO_I64),
		     "i64{2} 9223372036854775807 -9223372036854775808");
	assert_value(converted("f64{2} 0x1p63 0x1p64", VITRO_U64),
		     "u64{2} 9223372036854775808 18446744073709551615");
	assert_value(converted("i32{3} 200 -1 256", VITRO_I8), "i8{3} -56 -1 0");
	assert_value(converted("i32{3} 0 -1 256", VITRO_BOOL), "bool{3} 0 1 1");
	assert_value(converted("i8{} -1", VITRO_U32), "u32{} 4294967295");
	assert_value(converted("bool{2} 0 1", VITRO_F16), "f16{2} 0 1");
}

static void nans_become_canonical(void **state)
{
	uint32_t singles[100] = { 0xffc00000, 0xff800000, [99] = 0x7f800001 };
	uint16_t halves[] = { 0xfc01, 0x7c00 }, brains[] = { 0xffff, 0x7c01 };
	uint64_t twice = 0xfff0000000000001;

	vitro_canonicalise_nans(VITRO_F32, singles, 100);
	vitro_canonicalise_nans(VITRO_F16, halves, 2);
	vitro_canonicalise_nans(VITRO_BF16, brains, 2);
	vitro_canonicalise_nans(VITRO_I64, &twice, 1);
	assert_int_equal(twice, 0xfff0000000000001);
	vitro_canonicalise_nans(VITRO_F64, &twice, 1);
	assert_int_equal(twice, 0x7ff8000000000000);
	assert_memory_equal(singles, ((uint32_t[100]){ 0x7fc00000, 0xff800000, [99] = 0x7fc00000 }),
			    sizeof(singles));
	assert_memory_equal(halves, ((uint16_t[]){ 0x7e00, 0x7c00 }), sizeof(halves));
	assert_memory_equal(brains, ((uint16_t[]){ 0x7fc0, 0x7c01 }), sizeof(brains));
}

static struct vitro_stats stats_of(const char *text)
{
	struct vitro_type type = type_of(text);
	struct vitro_stats stats = { 0 };

	vitro_stats_add(&stats, type.dtype, vitro_tensor_data(tensor(text)),
			vitro_type_count(&type));
	return stats;
}

static void stats_cover_the_finite_elements(void **state)
{
	const struct vitro_stats mixed = { 4, 1, 2, 2, -2, 6, 1, 36 };
	const struct vitro_stats integers = { 2, 0, 0, 0, -7, -1, -4, 18 };
	struct vitro_stats stats = stats_of("f16{7} nan 6 inf 0 -2 -inf -0");
	struct vitro_stats parts = stats_of("f32{2} nan inf");
	const char *rest[] = { "f32{1} 6", "f32{0}", "f32{4} 0 -2 -inf -0" };

	assert_memory_equal(&stats, &mixed, sizeof(stats));
	stats = stats_of("i8{2} -1 -7");
	assert_memory_equal(&stats, &integers, sizeof(stats));
	for (int i = 0; i < VITRO_ARRAY_SIZE(rest); i++) {
		stats = stats_of(rest[i]);
		vitro_stats_merge(&parts, &stats);
	}
	assert_memory_equal(&parts, &mixed, offsetof(struct vitro_stats, mean));
	assert_close(parts.mean, 1.0);
	assert_close(parts.m2, 36.0);
}

static void stats_survive_extreme_values(void **state)
{
	struct vitro_stats stats = { 0 }, low = stats_of("f64{} -1.5e308");
	double shifted[3000];

	for (int i = 0; i < VITRO_ARRAY_SIZE(shifted); i++)
		shifted[i] = 1e12 + i % 4;
	vitro_stats_add(&stats, VITRO_F64, shifted, VITRO_ARRAY_SIZE(shifted));
	assert_true(stats.mean == 1e12 + 1.5);
	assert_close(stats.m2, 3000 * 1.25);

	stats = stats_of("f64{3} 1.7e308 1.7e308 1.7e308");
	assert_true(stats.mean == 1.7e308 && stats.m2 == 0);
	vitro_stats_merge(&stats, &low);
	assert_close(stats.mean, 0.9e308);
	assert_close(stats_of("f64{3} 1.5e308 1.5e308 -1.5e308").mean, 0.5e308);
	assert_true(stats_of("f64{2} 0x1p-1074 0x3p-1074").mean == 0x2p-1074);
	assert_close(stats_of("f32{2} 0x1p127 -0x1p127").m2, 0x1p255);
	assert_close(stats_of("f64{3} 0x1p52 0x1p52 4503599627370497").m2, 2.0 / 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(types_are_checked),
		TEST(halves_round_to_nearest_even),
		TEST(conversions_round_once),
		TEST(floats_saturate_and_integers_wrap),
		TEST(nans_become_canonical),
		TEST(stats_cover_the_finite_elements),
		TEST(stats_survive_extreme_values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
