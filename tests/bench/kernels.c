// SPDX-License-Identifier: Apache-2.0
/* Vitro's side of the rows in rows.py, as an application would write them. */
#include <stdlib.h>
#include <string.h>
#include <vitro/util.h>
#include <vitro/vitro.h>

#include "timing.h"

#define MAX_TENSORS 8
#define MLP_PARAMETERS 4

static struct vitro_tensor *inputs[MAX_TENSORS];

static void add_one(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_add(in[0], 1);
}

static void mean_squares(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_mean(vitro_add(vitro_mul(in[0], in[0]), vitro_mul(in[0], in[0])));
}

static void gelu(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_gelu(in[0], VITRO_ARG("approximate", (bool)true));
}

static void softmax(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_softmax(in[0], -1);
}

static void layer_norm(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_layer_norm(in[0], in[1], in[2], VITRO_ARG("epsilon", 1e-5));
}

static void column_sum(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_sum(in[0], 0);
}

static void transpose(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_transpose(in[0]);
}

static void matmul(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_matmul(in[0], in[1]);
}

/* The weights are a constant, as in a model. */
static void dense(const vitro_value *in, vitro_value *out, void *data)
{
	out[0] = vitro_matmul(in[0], inputs[1]);
}

static void decay(vitro_value i, vitro_value *x, void *data)
{
	*x = vitro_add(vitro_mul(*x, 0.99), 1);
}

static void print_always(vitro_value i, vitro_value *x, void *data)
{
	vitro_print("{}", *x);
	*x = vitro_add(*x, 0.37);
}

static void print_state(vitro_value *x, void *data)
{
	vitro_print("{}", *x);
}

static void print_never(vitro_value i, vitro_value *x, void *data)
{
	vitro_if(vitro_lt(*x, -100), print_state, NULL, x, 1, NULL);
	*x = vitro_add(*x, 0.37);
}

struct row {
	const char *name;
	vitro_jit_fn body;
	int n_inputs;
	int n_outputs;
	vitro_count_fn step;
};

static void loop(const vitro_value *in, vitro_value *out, void *row)
{
	out[0] = in[0];
	vitro_fori(0, in[1], ((const struct row *)row)->step, out, 1, NULL);
}

/* Two weights, each with its bias, then the images and their labels as probabilities. */
static void mlp_loss(struct vitro_graph *graph, const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value hidden = vitro_relu(vitro_add(vitro_matmul(in[4], in[0]), in[1]));
	vitro_value logits = vitro_add(vitro_matmul(hidden, in[2]), in[3]);

	out[0] =
		vitro_neg(vitro_mean(vitro_sum(vitro_mul(in[5], vitro_log_softmax(logits, 1)), 1)));
}

static void mlp_step(const vitro_value *in, vitro_value *out, void *data)
{
	struct vitro_closure loss = { mlp_loss, NULL, MLP_PARAMETERS + 2, 1 };

	vitro_apply_grad(in->graph, &loss, in, NULL, MLP_PARAMETERS, &out[MLP_PARAMETERS], out);
	for (int i = 0; i < MLP_PARAMETERS; i++)
		out[i] = vitro_sub(in[i], vitro_mul(0.1, out[i]));
}

static const struct row rows[] = {
	{ "add_one", add_one, 1, 1 },
	{ "mean_squares", mean_squares, 1, 1 },
	{ "gelu", gelu, 1, 1 },
	{ "softmax", softmax, 1, 1 },
	{ "layer_norm", layer_norm, 3, 1 },
	{ "column_sum", column_sum, 1, 1 },
	{ "transpose", transpose, 1, 1 },
	{ "matmul", matmul, 2, 1 },
	{ "dense", dense, 1, 1 },
	{ "decay", loop, 2, 1, decay },
	{ "print_always", loop, 2, 1, print_always },
	{ "print_never", loop, 2, 1, print_never },
	{ "mlp_step", mlp_step, MLP_PARAMETERS + 2, MLP_PARAMETERS + 1 },
};

/* Copied, since a file's data need not be aligned. */
static int load_inputs(struct vitro_context *ctx, const char *path)
{
	struct vitro_tensor_list list = { 0 };
	int status = vitro_tensors_load(ctx, path, &list);

	for (int i = 0; !status && i < list.count && i < MAX_TENSORS; i++) {
		const struct vitro_type *type = vitro_tensor_type(list.items[i].tensor);
		struct vitro_tensor *copy =
			vitro_tensor_from(ctx, type->dtype, type->rank, type->shape,
					  vitro_tensor_data(list.items[i].tensor));

		inputs[i] = vitro_tensor_to_device(copy);
		vitro_tensor_unref(copy);
		status = inputs[i] ? 0 : vitro_error_status(ctx);
	}
	vitro_tensor_list_clear(&list);
	return status;
}

static int compile(struct vitro_function *function)
{
	struct vitro_type types[MAX_TENSORS] = { 0 };

	for (int i = 0; i < MAX_TENSORS && inputs[i]; i++)
		types[i] = *vitro_tensor_type(inputs[i]);
	return vitro_compile(function, types);
}

static int call_and_save(struct vitro_function *function, int n_outputs, const char *path)
{
	const char *names[MAX_TENSORS] = { NULL };
	struct vitro_tensor *outputs[MAX_TENSORS];
	int status = vitro_call(function, inputs, outputs);

	for (int i = 0; i < n_outputs; i++)
		names[i] = vitro_function_signature(function)->outputs[i].name;
	status = status ?:
			  vitro_tensors_save_named(vitro_function_context(function), path, names,
						   outputs);
	for (int i = 0; i < n_outputs; i++)
		vitro_tensor_unref(outputs[i]);
	return status;
}

struct timed {
	struct vitro_function *function;
	int n_outputs;
	int status;
};

static void call(void *data)
{
	struct vitro_tensor *outputs[MAX_TENSORS];
	struct timed *timed = data;

	timed->status |= vitro_call(timed->function, inputs, outputs);
	for (int i = 0; i < timed->n_outputs; i++)
		vitro_tensor_unref(outputs[i]);
}

static int run(struct vitro_context *ctx, const struct row *row, const char *output, double seconds)
{
	double start = now_ns(), compile_ns, call_ns = 0;
	struct timed timed = { vitro_jit(ctx, row->body, row->n_inputs, row->n_outputs,
					 (void *)row),
			       row->n_outputs };

	timed.status = compile(timed.function);
	compile_ns = now_ns() - start;
	if (!timed.status && seconds > 0)
		call_ns = median_ns(call, &timed, seconds);
	else if (!timed.status)
		timed.status = call_and_save(timed.function, row->n_outputs, output);
	printf("{\"compile_ns\": %.0f, \"median_ns\": %.1f}\n", compile_ns, call_ns);
	vitro_function_free(timed.function);
	return timed.status;
}

int main(int argc, char **argv)
{
	const struct row *row = NULL;
	struct vitro_context *ctx;
	int status;

	for (int i = 0; argc == 5 && i < VITRO_ARRAY_SIZE(rows); i++)
		if (!strcmp(argv[1], rows[i].name))
			row = &rows[i];
	if (!row) {
		fputs("usage: kernels BODY INPUTS.npz OUTPUTS.npz SECONDS\n"
		      "With 0 seconds, it makes one call and saves the outputs.\n",
		      stderr);
		return 2;
	}
	ctx = vitro_context_new();
	if (!ctx)
		return 2;
	status = load_inputs(ctx, argv[2]) ?: run(ctx, row, argv[3], strtod(argv[4], NULL));
	if (status)
		fprintf(stderr, "kernels: %s\n", vitro_error(ctx));
	for (int i = 0; i < MAX_TENSORS; i++)
		vitro_tensor_unref(inputs[i]);
	vitro_context_free(ctx);
	return status ? 2 : 0;
}
