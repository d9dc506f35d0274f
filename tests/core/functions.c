// SPDX-License-Identifier: Apache-2.0
/* Tracing, the cache, signatures, and calls on the host and on a device. */
#include <pthread.h>

#include "fixture.h"

#define N_THREADS 4
#define MANY_SIZES 40

static int traces;

static void doubled(struct vitro_graph *traced, const vitro_value *in, vitro_value *out, void *data)
{
	traces++;
	out[0] = vitro_binary(VITRO_OP_ADD, in[0], in[0]);
}

static struct vitro_tensor *call_one(struct vitro_function *function, struct vitro_tensor *x)
{
	assert_ok(vitro_call(function, &x, &x));
	return keep(x);
}

static void a_body_is_traced_once_for_each_type(void **state)
{
	struct vitro_function *function = function_of(doubled, 1, 1);
	struct vitro_type pair = type_of("f32{2}");

	traces = 0;
	assert_ok(vitro_compile(function, &pair));
	assert_tensor(call_one(function, tensor("f32{2} 1 2")), "f32{2} 2 4");
	assert_int_equal(traces, 1);
	assert_tensor(call_one(function, tensor("i8{2} 1 64")), "i8{2} 2 -128");
	assert_tensor(call_one(function, tensor("f32{2,0}")), "f32{2,0}");
	assert_tensor(call_one(function, tensor("f32{2} 3 4")), "f32{2} 6 8");
	assert_int_equal(traces, 3);
	assert_string_equal(vitro_function_signature(function)->outputs[0].name, "out0");
}

static void the_cache_drops_the_least_recently_used(void **state)
{
	struct vitro_function *function = function_of(doubled, 1, 1);
	struct vitro_type type = type_of("f32{0}"), favourite = type_of("i32{}");

	traces = 0;
	for (; type.shape[0] < MANY_SIZES; type.shape[0]++) {
		assert_ok(vitro_compile(function, &favourite));
		assert_ok(vitro_compile(function, &type));
	}
	assert_int_equal(traces, MANY_SIZES + 1);
	call_one(function, tensor("f32{0}"));
	assert_int_equal(traces, MANY_SIZES + 2);
}

/* Returns what went wrong, since cmocka's assertions belong to the main thread. */
static void *call_often(void *function)
{
	int32_t data[MANY_SIZES];
	char mine[32];
	bool right = true;

	snprintf(mine, sizeof(mine), "%p", (void *)data);
	vitro_fail(ctx, VITRO_EINVAL, "%s", mine);
	for (int i = 0; right && i < 1000; i++) {
		struct vitro_type type = { VITRO_I32, 1, { i % 2 ? 1 : 1 + i / 2 % MANY_SIZES } };
		struct vitro_tensor *x = vitro_tensor_wrap(ctx, &type, data, NULL, NULL), *y;

		for (int j = 0; j < MANY_SIZES; j++)
			data[j] = i + (int)((uintptr_t)data >> 16 & 0xffff);
		right = !vitro_call(function, &x, &y) &&
			*(int32_t *)vitro_tensor_data(y) == 2 * data[0];
		vitro_tensor_unref(y);
		vitro_tensor_unref(x);
	}
	return right && !strcmp(vitro_error(ctx), mine) ? NULL : function;
}

static void threads_share_a_function_and_not_errors(void **state)
{
	struct vitro_function *function = function_of(doubled, 1, 1);
	pthread_t threads[N_THREADS];
	void *wrong[N_THREADS];

	for (int i = 0; i < N_THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, call_often, function), 0);
	for (int i = 0; i < N_THREADS; i++)
		pthread_join(threads[i], &wrong[i]);
	for (int i = 0; i < N_THREADS; i++)
		assert_null(wrong[i]);
	assert_int_equal(vitro_error_status(ctx), VITRO_OK);
}

static int compile_for(struct vitro_function *function, const char *x, const char *y, const char *z)
{
	return vitro_compile(function, (struct vitro_type[]){ type_of(x), type_of(y), type_of(z) });
}

static void inputs_must_fit_the_signature(void **state)
{
	struct vitro_function *model = vitro_load(ctx, "sum.mock");
	struct vitro_tensor *inputs[] = { tensor("f32{1,3} 1 2 3"), NULL, tensor("i64{0}") };
	struct vitro_tensor *sum = inputs[0];

	assert_failure(compile_for(model, "f64{2,3}", "f32{2,1}", "i64{}"), VITRO_EINVAL,
		       "input 'x' is f64{2,3}, but the program takes f32{n,3}: the element types");
	assert_failure(compile_for(model, "f32{2,3}", "f32{2}", "i64{}"), VITRO_EINVAL,
		       "input 'y' is f32{2}, but the program takes f32{n,?}: it has rank 1, not 2");
	assert_failure(compile_for(model, "f32{2,4}", "f32{2,1}", "i64{}"), VITRO_EINVAL,
		       "axis 1 has size 4, not 3");
	assert_failure(compile_for(model, "f32{2,3}", "f32{1,1}", "i64{}"), VITRO_EINVAL,
		       "'n' is 1 here, and 2 on axis 0 of input 'x'");
	assert_failure(compile_for(model, "f32{2,3}", "f32{2,1}", "i32{}"), VITRO_EINVAL,
		       "takes i64 of any shape");
	assert_failure(compile_for(model, "f32{-1,3}", "f32{2,1}", "i64{}"), VITRO_EINVAL,
		       "input 'x': axis 0 has the negative size");
	assert_failure(vitro_call(model, inputs, &sum), VITRO_EINVAL, "input 'y' is missing");
	assert_null(sum);
	inputs[1] = tensor("f32{1,1} 10");
	assert_ok(vitro_call(model, inputs, &sum));
	assert_tensor(keep(sum), "f32{1,3} 11 12 13");
	vitro_function_free(model);
}

static void recursive(struct vitro_graph *traced, const vitro_value *in, vitro_value *out,
		      void *data)
{
	if (vitro_compile(*(struct vitro_function **)data, NULL))
		vitro_graph_fail(traced, VITRO_EINVAL, "%s", vitro_error(ctx));
}

static void a_bad_body_is_an_error(void **state)
{
	struct vitro_function *self = vitro_function_new(ctx, recursive, 0, 0, &self);
	struct vitro_type type = type_of("f32{}");

	assert_failure(!vitro_trace(function_of(doubled, 1, 2), &type), VITRO_EINVAL,
		       "the body did not set output 'out1'");
	assert_failure(vitro_compile(self, NULL), VITRO_EINVAL,
		       "while this thread is compiling it");
	vitro_function_free(self);
}

static void divided(struct vitro_graph *traced, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_binary(VITRO_OP_DIV, in[0], vitro_literal(in[0], 0));
	out[0] = vitro_binary(VITRO_OP_DIV, vitro_literal(in[0], 6), in[0]);
	out[1] = in[0];
	out[2] = out[0];
}

static void only_a_needed_node_can_fault(void **state)
{
	struct vitro_function *function = function_of(divided, 1, 3);
	struct vitro_tensor *x = tensor("i32{2} 3 0"), *results[3];

	assert_failure(vitro_call(function, &x, results), VITRO_EFAULT, "by zero, at element [1]");
	assert_true(!results[0] && !results[1] && !results[2]);
	x = tensor("i32{2} 3 2");
	assert_ok(vitro_call(function, &x, results));
	assert_tensor(keep(results[0]), "i32{2} 2 3");
	assert_tensor(keep(results[1]), "i32{2} 3 2");
	assert_tensor(keep(results[2]), "i32{2} 2 3");
}

static void output_nans_are_canonical(void **state)
{
	struct vitro_tensor *x = tensor("f32{} -nan"), *results[3];

	assert_ok(vitro_call(function_of(divided, 1, 3), &x, results));
	for (int i = 0; i < 3; i++)
		assert_int_equal(*(uint32_t *)vitro_tensor_data(keep(results[i])), 0x7fc00000);
	assert_int_equal(*(uint32_t *)vitro_tensor_data(x), 0xffc00000);
}

static void assert_traffic(const char *expected)
{
	assert_string_equal(notes, expected);
	notes[0] = '\0';
}

static void results_stay_on_the_device(void **state)
{
	struct vitro_function *function = function_of(doubled, 1, 1);
	struct vitro_tensor *y;

	assert_ok(vitro_set(ctx, "vitro.backend", "remote"));
	call_one(function, tensor("f32{2} 5 5"));
	assert_traffic("alloc 8\nupload 8\nalloc 8\n");
	y = call_one(function, call_one(function, tensor("f32{2} 1 2")));
	assert_traffic("upload 8\nalloc 8\nalloc 8\n");
	assert_tensor(y, "f32{2} 4 8");
	assert_traffic("download 8\n");

	y = keep(vitro_tensor_to_device(tensor("f32{2} 3 4")));
	assert_ptr_equal(keep(vitro_tensor_to_device(y)), y);
	assert_tensor(call_one(function, y), "f32{2} 6 8");
	assert_traffic("alloc 8\nupload 8\nalloc 8\ndownload 8\n");
	assert_value(vitro_unary(VITRO_OP_NEG, vitro_constant(graph, y)), "f32{2} -3 -4");
	assert_traffic("download 8\n");

	assert_tensor(call_one(function, keep(vitro_tensor_to_device(tensor("f32{0}")))), "f32{0}");
	assert_traffic("");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_body_is_traced_once_for_each_type),
		TEST(the_cache_drops_the_least_recently_used),
		TEST(threads_share_a_function_and_not_errors),
		TEST(inputs_must_fit_the_signature),
		TEST(a_bad_body_is_an_error),
		TEST(only_a_needed_node_can_fault),
		TEST(output_nans_are_canonical),
		TEST(results_stay_on_the_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
