// SPDX-License-Identifier: Apache-2.0
/* Programs that fail as they run: every backend names the node and element that ref names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

#define COUNT 50000

static int want_all(void *data, const struct vitro_site *sites, int n_sites, unsigned int *wants,
		    void **state)
{
	for (int i = 0; i < n_sites; i++)
		wants[i] = VITRO_WANT_STATS;
	return 0;
}

static int note_record(void *data, void *state, const struct vitro_record *record)
{
	fprintf(data, "%s: %s\n", record->site->tensor, record->fault ?: "fine");
	return 0;
}

/* What two calls in a row come to, as text to free(). */
static char *outcome(struct program p, const char *backend, bool probed)
{
	static const struct vitro_observer_ops observer = { .plan = want_all,
							    .record = note_record };
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_tensor *outputs[PROGRAM_LIMIT];
	struct vitro_function *function;
	size_t size;
	char *text;
	FILE *log = open_memstream(&text, &size);

	assert_int_equal(vitro_set(ctx, "vitro.threads", "3"), 0);
	if (backend) {
		assert_int_equal(vitro_set(ctx, "vitro.backend", backend), 0);
		assert_int_equal(vitro_set(ctx, "vitro.disable_pass", ""), 0);
	}
	if (probed)
		assert_int_equal(vitro_observe(ctx, &observer, log), 0);
	function = program_function(&p, ctx);
	for (int call = 0; call < 2; call++) {
		int status = vitro_call(function, p.inputs, outputs);

		fprintf(log, "status %d %s\n", status, status ? vitro_error(ctx) : "");
		for (int i = 0; i < p.n_outputs; i++)
			vitro_tensor_unref(outputs[i]);
	}
	program_clear(&p);
	vitro_function_free(function);
	vitro_context_free(ctx);
	assert_int_equal(fclose(log), 0);
	return text;
}

static void check_outcome(struct program p, bool probed, const char *status, const char *detail)
{
	char *got = outcome(p, NULL, probed), *want = outcome(p, "ref", probed);

	assert_string_equal(got, want);
	assert_non_null(strstr(got, status));
	assert_non_null(strstr(got, detail));
	free(got);
	free(want);
}

/* All ones, but for @bad at two places, of which the first must be reported. */
static struct vitro_tensor *spoiled(struct program *p, int64_t bad)
{
	struct vitro_tensor *tensor = random_tensor(p, TYPE(VITRO_I64, COUNT));
	int64_t *data = vitro_tensor_data(tensor);

	for (int i = 0; i < COUNT; i++)
		data[i] = i == 31007 || i == COUNT - 1 ? bad : 1;
	return tensor;
}

static vitro_value bad_take(struct program *p)
{
	vitro_value table = input(p, TYPE(VITRO_F32, 10, 3));

	return named(vitro_raw_take(table, as_input(p, spoiled(p, -11)), 0));
}

static void build_bad_index(struct program *p)
{
	output(p, vitro_reduce(VITRO_OP_ADD, bad_take(p), 3));
}

static void test_an_index_out_of_range(void **state)
{
	check_outcome((struct program){ build_bad_index }, false, "status -5", "31007");
}

/* The slice keeps no bad element, and the division must fail all the same. */
static void build_bad_division(struct program *p)
{
	vitro_value divisor = p->seed ? as_constant(p, spoiled(p, 0)) : as_input(p, spoiled(p, 0));
	vitro_value x = named(vitro_binary(VITRO_OP_REM, vitro_literal(divisor, 7), divisor));

	output(p, vitro_slice(x, (int64_t[]){ 0 }, (int64_t[]){ 4 }, (int64_t[]){ 1 }));
}

static void test_a_division_by_zero(void **state)
{
	for (int from_constants = 0; from_constants < 2; from_constants++)
		check_outcome((struct program){ build_bad_division, .seed = from_constants }, false,
			      "status -5", "31007");
}

static void build_take_from_nothing(struct program *p)
{
	output(p, vitro_raw_take(input(p, TYPE(VITRO_F32, 0, 3)), as_input(p, spoiled(p, 1)), 0));
}

static void test_an_index_into_an_empty_tensor(void **state)
{
	check_outcome((struct program){ build_take_from_nothing }, false, "status -5", "index 1");
}

static void build_unused_fault(struct program *p)
{
	vitro_value x = named(vitro_unary(VITRO_OP_NEG, input(p, TYPE(VITRO_F32, 3))));
	vitro_value unused = named(vitro_unary(VITRO_OP_ABS, x));

	named(vitro_binary(VITRO_OP_ADD, bad_take(p), unused));
	output(p, vitro_unary(VITRO_OP_FLOOR, x));
}

static void test_a_fault_that_only_a_probe_meets(void **state)
{
	check_outcome((struct program){ build_unused_fault }, false, "status 0", "");
	check_outcome((struct program){ build_unused_fault }, true, "status 0", "31007");
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_an_index_out_of_range),
		cmocka_unit_test(test_a_division_by_zero),
		cmocka_unit_test(test_an_index_into_an_empty_tensor),
		cmocka_unit_test(test_a_fault_that_only_a_probe_meets),
	};

	choose_tests(argc, argv);
	return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
