// SPDX-License-Identifier: Apache-2.0
/* A compiled loop that prints x while x <= 10. */
#include <stdio.h>
#include <vitro/vitro.h>

static vitro_value goes_on(const vitro_value *x, void *data)
{
	return vitro_le(*x, 10);
}

static void step(vitro_value *x, void *data)
{
	vitro_print("{}", *x);
	*x = vitro_add(*x, 1);
}

static void count(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_value_of(in[0].graph, 1);
	vitro_while(goes_on, step, out, 1, NULL);
}

int main(void)
{
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_tensor *last = NULL;
	struct vitro_function *f;
	bool failed;

	if (!ctx)
		return 1;
	f = vitro_jit(ctx, count, 0, 1, NULL);
	failed = vitro_call(f, NULL, &last) < 0 || !vitro_tensor_data(last);
	if (failed)
		fprintf(stderr, "%s\n", vitro_error(ctx));
	else
		printf("returned %d\n", *(int32_t *)vitro_tensor_data(last));
	vitro_tensor_unref(last);
	vitro_function_free(f);
	vitro_context_free(ctx);
	return failed;
}
