// SPDX-License-Identifier: Apache-2.0
/* Printing from inside compiled code, on a vector and then on an empty one. */
#include <stdio.h>
#include <vitro/vitro.h>

static void inspect(const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value total = vitro_sum(in[0]);

	vitro_print("sum={s} mean={m}", VITRO_ARG("s", total), VITRO_ARG("m", vitro_mean(in[0])));
	out[0] = vitro_add(total, 1);
}

static int call_on(struct vitro_context *ctx, struct vitro_function *f, int64_t count)
{
	static const float numbers[] = { 1, 2, 3 };
	const struct vitro_type type = { VITRO_F32, 1, { count } };
	struct vitro_tensor *x = vitro_tensor_wrap(ctx, &type, numbers, NULL, NULL), *result = NULL;
	int status = vitro_call(f, &x, &result);

	if (status < 0)
		fprintf(stderr, "%s\n", vitro_error(ctx));
	vitro_tensor_unref(result);
	vitro_tensor_unref(x);
	return status;
}

int main(void)
{
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_function *f;
	bool failed;

	if (!ctx)
		return 1;
	f = vitro_jit(ctx, inspect, 1, 1, NULL);
	failed = call_on(ctx, f, 3) || call_on(ctx, f, 0);
	vitro_function_free(f);
	vitro_context_free(ctx);
	return failed;
}
