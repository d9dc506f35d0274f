// SPDX-License-Identifier: Apache-2.0
/* Donation: whose memory an output takes, and whose it must not. */
#include "fixture.h"

static const struct vitro_call_options donate_all = { .donate = (bool[]){ true, true } };

static void plus_one(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_add(in[0], 1);
}

static void sum_and_difference(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_add(in[0], in[1]);
	out[1] = vitro_sub(in[0], in[1]);
}

static struct vitro_tensor *donate_to(struct vitro_function *function, struct vitro_tensor *x)
{
	assert_ok(vitro_call_with(function, &x, &x, &donate_all));
	return x;
}

static void use_cpu(void)
{
	write_file("cpu.conf",
		   "[vitro]\nbackend = cpu\ncache_dir = %s\n"
		   "[cpu]\nlibrary = %s\nprovides = backend:cpu\n",
		   built("cache"), built("plugins/cpu/.libs/cpu.so"));
	setenv("VITRO_CONFIG", "cpu.conf", 1);
	renew_context();
}

static void memory_passes_down_a_chain_of_calls(void **state)
{
	struct vitro_function *f = jitted(plus_one, 1, 1, NULL);
	struct vitro_tensor *x = vitro_tensor_of(ctx, ((float[]){ 1, 2 }), 2);
	void *memory = vitro_tensor_data(x);

	for (int step = 0; step < 1000; step++) {
		struct vitro_tensor *y = donate_to(f, x);

		vitro_tensor_unref(x);
		x = y;
	}
	assert_ptr_equal(vitro_tensor_data(x), memory);
	assert_tensor(keep(x), "f32{2} 1001 1002");
}

static void outputs_that_need_both_inputs_are_right(void **state)
{
	struct vitro_tensor *in[] = { tensor("i32{2} 5 7"), tensor("i32{2} 1 2") }, *out[2];

	assert_ok(vitro_call_with(jitted(sum_and_difference, 2, 2, NULL), in, out, &donate_all));
	assert_tensor(keep(out[0]), "i32{2} 6 9");
	assert_tensor(keep(out[1]), "i32{2} 4 5");
}

static void the_cpu_takes_donations(void **state)
{
	use_cpu();
	memory_passes_down_a_chain_of_calls(state);
	outputs_that_need_both_inputs_are_right(state);
}

static void every_later_use_fails(void **state)
{
	const char *why = "a tensor of type f32{2} is used after it was donated";
	struct vitro_function *f = jitted(plus_one, 1, 1, NULL);
	struct vitro_tensor *x = tensor("f32{2} 1 2"), *y = keep(donate_to(f, x)), *z;

	assert_failure(!vitro_tensor_data(x), VITRO_EINVAL, why);
	assert_failure(!vitro_tensor_to_device(x), VITRO_EINVAL, why);
	assert_failure(!vitro_tensor_to_dlpack(x), VITRO_EINVAL, why);
	assert_failure(vitro_call(f, &x, &z), VITRO_EINVAL, "input 'in0': a tensor of type f32{2}");
	assert_failure(vitro_submit(f, &x, &z, NULL), VITRO_EINVAL, why);
	assert_refused(vitro_constant(graph, x), why);
	assert_tensor(y, "f32{2} 2 3");
}

static void a_tensor_with_other_readers_is_left_alone(void **state)
{
	struct vitro_function *f = jitted(plus_one, 1, 1, NULL);
	struct vitro_tensor *shared = tensor("f32{2} 1 2"), *fixed = tensor("f32{2} 3 4");
	struct vitro_tensor *twice[] = { tensor("i32{} 3"), NULL }, *out[2];
	vitro_value value = vitro_constant(graph, fixed);

	keep(vitro_tensor_ref(shared));
	assert_tensor(keep(donate_to(f, shared)), "f32{2} 2 3");
	assert_tensor(shared, "f32{2} 1 2");
	assert_tensor(keep(donate_to(f, fixed)), "f32{2} 4 5");
	assert_value(value, "f32{2} 3 4");

	twice[1] = twice[0];
	assert_ok(vitro_call_with(jitted(sum_and_difference, 2, 2, NULL), twice, out, &donate_all));
	assert_tensor(keep(out[0]), "i32{} 6");
	assert_tensor(keep(out[1]), "i32{} 0");
	assert_tensor(twice[0], "i32{} 3");
}

static void wrapped_memory_is_never_written(void **state)
{
	static const float read_only[] = { 1, 2 };
	struct vitro_type type = type_of("f32{2}");
	struct vitro_tensor *x = keep(vitro_tensor_wrap(ctx, &type, read_only, NULL, NULL));

	assert_tensor(keep(donate_to(jitted(plus_one, 1, 1, NULL), x)), "f32{2} 2 3");
	assert_failure(!vitro_tensor_data(x), VITRO_EINVAL, "after it was donated");
}

static void only_what_is_offered_in_this_call_is_taken(void **state)
{
	struct vitro_function *f = jitted(sum_and_difference, 2, 2, NULL);

	for (int offered = 0; offered < 2; offered++) {
		struct vitro_call_options options = { .donate = (bool[]){ !offered, offered } };
		struct vitro_tensor *in[] = { tensor("i32{} 4"), tensor("i32{} 4") }, *out[2];
		void *memory = vitro_tensor_data(in[offered]);

		assert_ok(vitro_call_with(f, in, out, &options));
		assert_ptr_equal(vitro_tensor_data(keep(out[0])), memory);
		assert_tensor(keep(out[1]), "i32{} 0");
		assert_tensor(in[!offered], "i32{} 4");
	}
}

static void a_call_that_cannot_compile_takes_nothing(void **state)
{
	struct vitro_tensor *in[] = { tensor("i32{2} 1 2"), tensor("i32{3} 1 2 3") }, *out[2];

	assert_true(vitro_call_with(jitted(sum_and_difference, 2, 2, NULL), in, out, &donate_all));
	assert_tensor(in[0], "i32{2} 1 2");
}

static void a_device_buffer_is_used_again(void **state)
{
	struct vitro_function *f = jitted(plus_one, 1, 1, NULL);
	struct vitro_tensor *x;

	assert_ok(vitro_set(ctx, "vitro.backend", "remote"));
	x = keep(donate_to(f, tensor("f32{2} 1 2")));
	assert_tensor(x, "f32{2} 2 3");
	notes[0] = '\0';
	assert_tensor(keep(donate_to(f, keep(donate_to(f, x)))), "f32{2} 4 5");
	assert_string_equal(notes, "download 8\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(memory_passes_down_a_chain_of_calls),
		TEST(outputs_that_need_both_inputs_are_right),
		TEST(the_cpu_takes_donations),
		TEST(every_later_use_fails),
		TEST(a_tensor_with_other_readers_is_left_alone),
		TEST(wrapped_memory_is_never_written),
		TEST(only_what_is_offered_in_this_call_is_taken),
		TEST(a_call_that_cannot_compile_takes_nothing),
		TEST(a_device_buffer_is_used_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
