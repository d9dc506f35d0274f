// SPDX-License-Identifier: Apache-2.0
/*
 * Random graphs of every primitive, type and layout. With "flow", they have
 * loops, branches, stacks, gradients and prints too.
 *
 *	random [FIRST_SEED [COUNT [flow]]]
 */
#include <stdio.h>
#include <stdlib.h>

#include "program.h"

static bool with_flow;

static void test_random_graph(void **state)
{
	CHECK(build_random, .seed = strtol((const char *)*state + sizeof("seed"), NULL, 10),
	      .can_print = with_flow);
}

int main(int argc, char **argv)
{
	long first = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 60;
	struct CMUnitTest *tests = calloc(count, sizeof(*tests));
	char(*names)[32] = calloc(count, sizeof(*names));
	int failed;

	with_flow = argc > 3;
	for (long i = 0; i < count; i++) {
		snprintf(names[i], sizeof(names[i]), "seed %ld", first + i);
		tests[i] = (struct CMUnitTest){ names[i], test_random_graph,
						.initial_state = names[i] };
	}
	failed = _cmocka_run_group_tests("random graphs", tests, count, NULL, NULL);
	free(names);
	free(tests);
	return failed != 0;
}
