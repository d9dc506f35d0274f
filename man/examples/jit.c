// SPDX-License-Identifier: Apache-2.0
/* A body runs once for each set of input types, so its printf() shows a type, once. */
#include <stdio.h>
#include <vitro/vitro.h>

static void body(const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value x = in[0];

	printf("tracing %s\n", vitro_type_of(x).text);
	out[0] = vitro_mean(vitro_add(vitro_mul(x, x), vitro_mul(x, x)));
}

int main(void)
{
	static const int32_t numbers[2][4] = { { 1, 2, 3, 4 }, { 0, 1, 2, 3 } };
	const struct vitro_type type = { VITRO_I32, 2, { 2, 2 } };
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_function *f;
	int status = 0;

	if (!ctx)
		return 1;
	f = vitro_jit(ctx, body, 1, 1, NULL);
	for (int i = 0; i < 2 && !status; i++) {
		struct vitro_tensor *x = vitro_tensor_wrap(ctx, &type, numbers[i], NULL, NULL);
		struct vitro_tensor *y = NULL;

		status = vitro_call(f, &x, &y) < 0 || !vitro_tensor_data(y);
		if (status)
			fprintf(stderr, "%s\n", vitro_error(ctx));
		else
			printf("%g\n", *(float *)vitro_tensor_data(y));
		vitro_tensor_unref(y);
		vitro_tensor_unref(x);
	}
	vitro_function_free(f);
	vitro_context_free(ctx);
	return status;
}
