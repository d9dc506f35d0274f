// SPDX-License-Identifier: Apache-2.0
/* The choice between one thread and all, on calls whose times are made up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../../plugins/cpu/pace.h"

#define CALLS 1000000

#define WAKING_TIME 3000000

/*
 * The percentage of calls that no thread helped with. Threads sleep after a spell
 * alone, and one call in 50 is interrupted.
 */
static int share_alone(struct cpu_pace *pace, int64_t on_one, int64_t on_all)
{
	int64_t until_awake = WAKING_TIME;
	int alone = 0;

	for (int call = 0; call < CALLS; call++) {
		bool helped = !pace->alone && until_awake <= 0;

		if (!pace->alone)
			until_awake -= on_one;
		else if (!pace->on_trial)
			until_awake = WAKING_TIME;
		alone += !helped;
		cpu_pace_record(pace, (helped ? on_all : on_one) * (call % 50 ? 1 : 100), helped);
	}
	return 100 * alone / CALLS;
}

static void test_the_faster_way_is_found_from_either_guess_and_after_a_change(void **state)
{
	for (int guess = 0; guess < 2; guess++) {
		struct cpu_pace pace = { .alone = guess };

		assert_in_range(share_alone(&pace, 4000, 10000), 95, 100);
		assert_in_range(share_alone(&pace, 4000, 2500), 0, 4);
		assert_in_range(share_alone(&pace, 60000, 70000), 95, 100);
	}
}

static void test_a_long_call_is_not_tried_alone(void **state)
{
	struct cpu_pace pace = { .alone = true };

	assert_int_equal(share_alone(&pace, 8000000, 1000000), 0);
	for (int call = 0; call < CALLS; call++) {
		cpu_pace_record(&pace, 1000000, true);
		assert_false(pace.alone);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_faster_way_is_found_from_either_guess_and_after_a_change),
		cmocka_unit_test(test_a_long_call_is_not_tried_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
