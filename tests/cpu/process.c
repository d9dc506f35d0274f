// SPDX-License-Identifier: Apache-2.0
/* The CPU backend as a guest in somebody's process, and the choices that change rounding. */
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../backend/program.h"

#define CALLERS 4

struct compiled {
	struct program program;
	struct vitro_context *ctx;
	struct vitro_function *function;
	struct vitro_tensor *result; /* of the first call */
};

static void build_layer(struct program *p)
{
	struct vitro_window window = { 2, .stride = { 1, 1 }, .dilation = { 1, 1 }, .low = { 1, 1 },
				       .high = { 1, 1 } };
	vitro_value x = input(p, TYPE(VITRO_F32, 1, 64, 28, 28));

	x = vitro_raw_conv(x, constant(p, TYPE(VITRO_F32, 64, 64, 3, 3)), &window, 1);
	output(p, vitro_raw_softmax(vitro_raw_relu(x), 1 << 3));
}

static void compile(struct compiled *c, struct vitro_context *ctx)
{
	c->program = (struct program){ build_layer };
	c->ctx = ctx;
	c->function = program_function(&c->program, ctx);
	assert_int_equal(vitro_call(c->function, c->program.inputs, &c->result), 0);
}

static struct vitro_context *context_without(const char *pass)
{
	struct vitro_context *ctx = vitro_context_new();

	assert_int_equal(vitro_set(ctx, "vitro.backend", "cpu"), 0);
	assert_int_equal(vitro_set(ctx, "vitro.threads", "3"), 0);
	if (pass)
		assert_int_equal(vitro_set(ctx, "vitro.disable_pass", pass), 0);
	return ctx;
}

static void forget(struct compiled *c)
{
	vitro_tensor_unref(c->result);
	program_clear(&c->program);
	vitro_function_free(c->function);
}

static bool gives(struct compiled *c, struct vitro_tensor *expected)
{
	struct vitro_tensor *result = NULL;
	bool same = !vitro_call(c->function, c->program.inputs, &result) &&
		    !memcmp(vitro_tensor_data(result), vitro_tensor_data(expected),
			    vitro_type_bytes(vitro_tensor_type(expected)));

	vitro_tensor_unref(result);
	return same;
}

static int set_up(void **state)
{
	*state = malloc(sizeof(struct compiled));
	compile(*state, context_without(NULL));
	return 0;
}

static int tear_down(void **state)
{
	struct compiled *c = *state;

	forget(c);
	vitro_context_free(c->ctx);
	free(c);
	return 0;
}

static bool same_without(struct compiled *c, const char *pass)
{
	struct compiled other;
	bool same;

	compile(&other, context_without(pass));
	same = gives(&other, c->result);
	forget(&other);
	vitro_context_free(other.ctx);
	return same;
}

/* So the suite's 3x3 convolutions do test it. */
static void test_winograd_is_used_and_can_be_turned_off(void **state)
{
	assert_false(same_without(*state, "winograd"));
}

static void test_fusion_changes_no_bit(void **state)
{
	assert_true(same_without(*state, "fuse"));
}

static void *call_often(void *data)
{
	struct compiled *c = data;
	bool same = true;

	for (int i = 0; i < 100; i++)
		same &= gives(c, c->result);
	return same ? c : NULL;
}

static void test_threads_share_functions_and_the_pool(void **state)
{
	struct compiled *first = *state, second;
	pthread_t threads[CALLERS];
	void *passed;

	compile(&second, first->ctx);
	for (int i = 0; i < CALLERS; i++)
		assert_int_equal(
			pthread_create(&threads[i], NULL, call_often, i % 2 ? first : &second), 0);
	for (int i = 0; i < CALLERS; i++) {
		assert_int_equal(pthread_join(threads[i], &passed), 0);
		assert_non_null(passed);
	}
	forget(&second);
}

static void test_a_forked_child_goes_on(void **state)
{
	struct compiled *c = *state;
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!gives(c, c->result));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void test_the_callers_rounding_neither_counts_nor_changes(void **state)
{
	struct compiled *c = *state;
	bool same;
	int mode;

	assert_int_equal(fesetround(FE_UPWARD), 0);
	same = gives(c, c->result);
	mode = fegetround();
	assert_int_equal(fesetround(FE_TONEAREST), 0);
	assert_true(same);
	assert_int_equal(mode, FE_UPWARD);
}

/* Spinning workers would use at least the whole of the second nap. */
static void test_an_idle_pool_sleeps(void **state)
{
	struct compiled *c = *state;
	clock_t before;

	assert_true(gives(c, c->result));
	usleep(300000);
	before = clock();
	usleep(200000);
	assert_true(clock() - before < CLOCKS_PER_SEC / 20);
	assert_true(gives(c, c->result));
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_winograd_is_used_and_can_be_turned_off),
		cmocka_unit_test(test_fusion_changes_no_bit),
		cmocka_unit_test(test_threads_share_functions_and_the_pool),
		cmocka_unit_test(test_a_forked_child_goes_on),
		cmocka_unit_test(test_the_callers_rounding_neither_counts_nor_changes),
		cmocka_unit_test(test_an_idle_pool_sleeps),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down) != 0;
}
