// SPDX-License-Identifier: Apache-2.0
/* The part of the tests of effects that is compiled with prints removed. */
#define VITRO_NDEBUG
#include <vitro/vitro.h>

void quiet_body(const vitro_value *in, vitro_value *out, void *evaluations);

void quiet_body(const vitro_value *in, vitro_value *out, void *evaluations)
{
	/* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the compiler must count it as used */
	vitro_value only_printed = in[0];

	vitro_print("{} {}", only_printed, ++*(int *)evaluations);
	vitro_print_tensor("x", only_printed);
	vitro_print_value("x", only_printed);
	out[0] = vitro_print_gradient("x", in[0]);
	vitro_check(vitro_ge(out[0], 0), "negative");
}
