// SPDX-License-Identifier: Apache-2.0
/* What only an application can ask of the plugin: prints, several functions, and threads. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <vitro/util.h>
#include <vitro/vitro.h>

#include <cmocka.h>

#include "../formats/scratch.h"

#define CALLS 200
#define CHAIN 50

static struct vitro_context *ctx;

static int open_context(void **state)
{
	ctx = vitro_context_new();
	return vitro_set(ctx, "vitro.backend", "ref")	     ?:
		       vitro_set(ctx, "trace.output", "log") ?:
		       vitro_set(ctx, "vitro.print_output", "log");
}

static int close_context(void **state)
{
	vitro_context_free(ctx);
	return 0;
}

/* Nodes that are all named @data. */
static void chain(struct vitro_graph *graph, const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = in[0];
	for (int i = 0; i < CHAIN; i++) {
		vitro_origin_begin(graph, data, "Neg", "app.c", 7);
		out[0] = vitro_unary(VITRO_OP_NEG, out[0]);
		vitro_origin_output(data, out[0]);
		vitro_origin_end(graph);
	}
}

static void printing(struct vitro_graph *graph, const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_binary(VITRO_OP_ADD, in[0], in[0]);
	vitro_print_value("doubled", out[0]);
}

static int call(vitro_body_fn body, const char *name, int times)
{
	static const float value = 1.5F;
	struct vitro_function *function = vitro_function_new(ctx, body, 1, 1, (void *)name);
	struct vitro_tensor *input =
		vitro_tensor_wrap(ctx, &(struct vitro_type){ VITRO_F32 }, &value, NULL, NULL);
	int status = 0;

	for (int i = 0; !status && i < times; i++) {
		struct vitro_tensor *output;

		status = vitro_call(function, &input, &output);
		vitro_tensor_unref(output);
	}
	vitro_tensor_unref(input);
	vitro_function_free(function);
	return status;
}

static void assert_log_starts(const char *expected)
{
	size_t size;
	char *log = read_file("log", &size);

	log[vitro_min(size, strlen(expected))] = '\0';
	assert_string_equal(log, expected);
	free(log);
}

static void prints_are_written_before_the_call_returns(void **state)
{
	assert_int_equal(call(printing, NULL, 2), 0);
	assert_log_starts("doubled: f32{}\n3.0\ndoubled: f32{}\n3.0\n");
}

static void a_pattern_must_have_matched_some_function(void **state)
{
	assert_int_equal(vitro_set(ctx, "trace.after", "wanted"), 0);
	assert_int_equal(call(chain, "other", 1), VITRO_EINVAL);
	assert_int_equal(call(chain, "wanted", 1), 0);
	assert_int_equal(call(chain, "other", 1), 0);
	assert_log_starts("app.c:7: after wanted (Neg), wanted: f32{}\n-1.5\n");
}

static void *call_many_times(void *name)
{
	return call(chain, name, CALLS) ? NULL : name;
}

static void threads_do_not_share_a_table(void **state)
{
	static char names[][2] = { "a", "b", "c" };
	pthread_t threads[VITRO_ARRAY_SIZE(names)];
	int lines = 0;
	char owner = 0;
	size_t size;

	assert_int_equal(vitro_set(ctx, "trace.after", "."), 0);
	assert_int_equal(vitro_set(ctx, "trace.as", "stats"), 0);
	for (int i = 0; i < VITRO_ARRAY_SIZE(names); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, call_many_times, names[i]), 0);
	for (int i = 0; i < VITRO_ARRAY_SIZE(names); i++) {
		void *result;

		pthread_join(threads[i], &result);
		assert_non_null(result);
	}

	char *log = read_file("log", &size);

	for (char *line = strtok(log, "\n"); line; line = strtok(NULL, "\n"), lines++) {
		int row = lines % (CHAIN + 1);

		if (row == 1)
			owner = line[0];
		assert_int_equal(line[0], row ? owner : 't');
	}
	assert_int_equal(lines, VITRO_ARRAY_SIZE(names) * CALLS * (CHAIN + 1));
	free(log);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(prints_are_written_before_the_call_returns),
		TEST(a_pattern_must_have_matched_some_function),
		TEST(threads_do_not_share_a_table),
	};

	enter_scratch_folder();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
