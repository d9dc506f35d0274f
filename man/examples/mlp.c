// SPDX-License-Identifier: Apache-2.0
/*
 * A network learns whether a point's two coordinates have the same sign. The data,
 * the first weights and every step of training are one compiled program.
 */
#include <stdio.h>
#include <vitro/vitro.h>

#define POINTS 128
#define HIDDEN 16
#define STEPS 1000
#define REPORT_EVERY 250
#define RATE 1.0

enum { W1, B1, W2, B2, N_WEIGHTS, X = N_WEIGHTS, LABELS, N_ARGUMENTS };

struct training {
	struct vitro_function *loss;
	struct vitro_function *loss_and_slopes;
	vitro_value x, labels;
};

static vitro_value predict(const vitro_value *weights, vitro_value x)
{
	vitro_value hidden = vitro_tanh(vitro_add(vitro_matmul(x, weights[W1]), weights[B1]));

	return vitro_name(vitro_add(vitro_matmul(hidden, weights[W2]), weights[B2]), "logits");
}

static void cross_entropy(const vitro_value *in, vitro_value *out, void *data)
{
	vitro_value scores = vitro_log_softmax(predict(in, in[X]));

	out[0] = vitro_neg(
		vitro_mean(vitro_sum(vitro_mul(scores, vitro_one_hot(in[LABELS], 2)), 1)));
}

static void report(vitro_value *step_and_loss, void *data)
{
	vitro_print("step {:4} loss {:.3f}", step_and_loss[0], step_and_loss[1]);
}

static void descend(vitro_value i, vitro_value *weights, void *data)
{
	const struct training *training = data;
	vitro_value in[N_ARGUMENTS] = { [X] = training->x, [LABELS] = training->labels };
	vitro_value out[1 + N_WEIGHTS], shown[2];

	for (int k = 0; k < N_WEIGHTS; k++)
		in[k] = weights[k];
	vitro_inline(i.graph, training->loss_and_slopes, in, out);
	for (int k = 0; k < N_WEIGHTS; k++)
		weights[k] = vitro_sub(weights[k], vitro_mul(RATE, out[1 + k]));

	shown[0] = vitro_add(i, 1);
	shown[1] = out[0];
	vitro_if(vitro_eq(vitro_mod(shown[0], REPORT_EVERY), 0), report, NULL, shown, 2, NULL);
}

/* From a seed to the trained weights. */
static void train(const vitro_value *in, vitro_value *weights, void *data)
{
	struct training *training = data;
	vitro_value keys = vitro_random_split(vitro_random_key(in[0]), 3), guesses;

	training->x = vitro_random_normal(vitro_index(keys, 0), VITRO_LIST(POINTS, 2));
	training->labels = vitro_astype(vitro_gt(vitro_prod(training->x, 1), 0), VITRO_I32);
	weights[W1] = vitro_random_normal(vitro_index(keys, 1), VITRO_LIST(2, HIDDEN));
	weights[B1] = vitro_zeros(keys.graph, HIDDEN);
	weights[W2] =
		vitro_div(vitro_random_normal(vitro_index(keys, 2), VITRO_LIST(HIDDEN, 2)), 4);
	weights[B2] = vitro_zeros(keys.graph, 2);

	vitro_fori(0, STEPS, descend, weights, N_WEIGHTS, training);

	guesses = vitro_argmax(predict(weights, training->x), 1);
	vitro_print("accuracy {:.2f}", vitro_mean(vitro_eq(guesses, training->labels)));
}

int main(void)
{
	const struct vitro_type scalar = { VITRO_I32 };
	struct vitro_context *ctx = vitro_context_new();
	struct vitro_tensor *seed, *weights[N_WEIGHTS] = { NULL };
	struct training training;
	struct vitro_function *f;
	int32_t number = 0;
	int status;

	if (!ctx)
		return 1;
	training.loss = vitro_jit(ctx, cross_entropy, N_ARGUMENTS, 1, NULL);
	training.loss_and_slopes = vitro_value_and_grad(training.loss, NULL, N_WEIGHTS);
	f = vitro_jit(ctx, train, 1, N_WEIGHTS, &training);
	seed = vitro_tensor_wrap(ctx, &scalar, &number, NULL, NULL);
	status = vitro_call(f, &seed, weights);
	if (status < 0)
		fprintf(stderr, "%s\n", vitro_error(ctx));

	for (int k = 0; k < N_WEIGHTS; k++)
		vitro_tensor_unref(weights[k]);
	vitro_tensor_unref(seed);
	vitro_function_free(f);
	vitro_function_free(training.loss_and_slopes);
	vitro_function_free(training.loss);
	vitro_context_free(ctx);
	return status < 0;
}
