// SPDX-License-Identifier: Apache-2.0
/* A small program, to be timed from its start to its result. */
#include <vitro/vitro.h>

static void mean_squares(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_mean(vitro_add(vitro_mul(in[0], in[0]), vitro_mul(in[0], in[0])));
}

int main(void)
{
	static const float values[] = { 1, 2, 3, 4 };
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_function *function = vitro_jit(ctx, mean_squares, 1, 1, NULL);
	struct vitro_tensor *x = vitro_tensor_of(ctx, values, 4), *mean = NULL;
	int status = vitro_call(function, &x, &mean);

	if (status)
		fprintf(stderr, "start: %s\n", vitro_error(ctx));
	else
		printf("%.1f\n", vitro_tensor_item(mean, 0));
	vitro_tensor_unref(mean);
	vitro_tensor_unref(x);
	vitro_function_free(function);
	vitro_context_free(ctx);
	return status ? 2 : 0;
}
