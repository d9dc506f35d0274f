// SPDX-License-Identifier: Apache-2.0
/* Drawing inputs, transforming closures, and comparing results. */
#include "cases.h"

#define STEP 1e-6
#define DIFFERENCE_TOLERANCE 1e-6

static unsigned short seed[3];

static int note_print(void *data, const char *text, size_t length)
{
	note("%s", text);
	return 0;
}

void use_backend(const char *name)
{
	write_file("vitro/vitro.conf",
		   "[vitro]\nbackend = %s\ncache_dir = %s/cache\n"
		   "[%s]\nlibrary = %s/plugins/%s/.libs/%s.so\nprovides = backend:%s\n"
		   "[onnx]\nlibrary = %s\nprovides = reader:onnx\n",
		   name, getenv("XDG_CONFIG_HOME"), name, built(""), name, name, name,
		   built("plugins/onnx/.libs/onnx.so"));
	renew_context();
	vitro_set_print_sink(ctx, note_print, NULL);
	memcpy(seed, (unsigned short[]){ 0x330e, 0xabcd, 0x1234 }, sizeof(seed));
}

int open_on_ref(void **state)
{
	int status = fixture_open(state);

	if (!status)
		use_backend("ref");
	return status;
}

/* Each gets a context and a seed of its own, so that one can be added without moving the others. */
void each_example(void (*visit)(const struct example *example))
{
	const struct example *const lists[] = { plain_examples, control_examples };

	for (int i = 0; i < VITRO_ARRAY_SIZE(lists); i++) {
		for (const struct example *example = lists[i]; example->name; example++) {
			use_backend("ref");
			visit(example);
		}
	}
}

const struct example *example_named(const char *name)
{
	const struct example *example = plain_examples;

	while (example->name && strcmp(example->name, name) != 0)
		example++;
	if (example->name)
		return example;
	for (example = control_examples; strcmp(example->name ?: name, name) != 0;)
		example++;
	assert_non_null(example->name);
	return example;
}

struct vitro_closure closure_of(const struct example *example)
{
	struct vitro_closure f = { example->body, NULL, 1, 1 };

	for (const char *next = example->inputs; *next; next++)
		f.n_inputs += *next == ';';
	return f;
}

static struct vitro_tensor *draw_one(const char *text)
{
	const char *rest = strchr(text, '}') + 1;
	struct vitro_type type = type_of(text);
	struct vitro_tensor *drawn;

	if (*rest == ' ')
		return tensor(text);
	drawn = keep(vitro_tensor_new(ctx, &type));
	for (int64_t i = 0; i < vitro_type_count(&type); i++) {
		union vitro_scalar x = { erand48(seed) };

		if (*rest == '<')
			x.f = floor(x.f * strtod(rest + 1, NULL));
		else
			x.f = *rest == '+' ? x.f + 0.5 : 2 * x.f - 1;
		vitro_scalar_store(type.dtype, vitro_tensor_data(drawn), i,
				   vitro_scalar_convert(VITRO_F64, type.dtype, x));
	}
	return drawn;
}

struct tensors draw(const char *inputs)
{
	struct tensors drawn = { 0 };
	char *copy = strdup(inputs), *rest = copy;

	while (rest)
		drawn.items[drawn.count++] = draw_one(strsep(&rest, ";"));
	free(copy);
	return drawn;
}

static bool is_f64(vitro_value x)
{
	return vitro_value_type(x).dtype == VITRO_F64;
}

/* Every element of every output gets a weight of its own. */
BODY(weighted_sum)
{
	const struct vitro_closure *f = data;
	vitro_value values[MAX_VALUES];

	f->body(into, in, values, f->data);
	out[0] = vitro_scalar(into, VITRO_F64, (union vitro_scalar){ 0 });
	for (int i = 0; i < f->n_outputs; i++) {
		struct vitro_type type = vitro_value_type(values[i]);
		struct vitro_type flat = { VITRO_F64, 1, { vitro_type_count(&type) } };
		vitro_value weights = vitro_cos(vitro_add(vitro_iota(into, &flat, 0), i + 0.5));
		vitro_value terms = vitro_mul(vitro_ravel(values[i]), weights);

		out[0] = vitro_add(out[0], vitro_sum(terms));
	}
}

struct vitro_closure loss_of(const struct vitro_closure *f)
{
	return (struct vitro_closure){ weighted_sum, (void *)f, f->n_inputs, 1 };
}

/* An input that is no f64 is passed through. */
BODY(all_gradients)
{
	const struct vitro_closure loss = loss_of(data);
	vitro_value gradients[MAX_VALUES];
	int wrt[MAX_VALUES], count = 0;

	for (int i = 0; i < loss.n_inputs; i++)
		if (is_f64(in[i]))
			wrt[count++] = i;
	vitro_apply_grad(into, &loss, in, wrt, count, NULL, gradients);
	count = 0;
	for (int i = 0; i < loss.n_inputs; i++)
		out[i] = is_f64(in[i]) ? gradients[count++] : in[i];
}

struct vitro_closure gradient_of(const struct vitro_closure *f)
{
	return (struct vitro_closure){ all_gradients, (void *)f, f->n_inputs, f->n_inputs };
}

BODY(map_over)
{
	const struct mapped *mapped = data;

	vitro_apply_vmap(into, mapped->f, in, mapped->axes, NULL, out);
}

struct vitro_closure vmap_of(const struct mapped *mapped)
{
	return (struct vitro_closure){ map_over, (void *)mapped, mapped->f->n_inputs,
				       mapped->f->n_outputs };
}

struct vitro_function *function_from(const struct vitro_closure *f)
{
	return vitro_function_new(ctx, f->body, f->n_inputs, f->n_outputs, f->data);
}

struct tensors call_on(struct vitro_function *function, struct tensors inputs)
{
	struct tensors outputs = { 0 };

	assert_ok(vitro_call(function, inputs.items, outputs.items));
	while (outputs.count < vitro_function_signature(function)->n_outputs)
		keep(outputs.items[outputs.count++]);
	return outputs;
}

struct tensors run(const struct vitro_closure *f, struct tensors inputs)
{
	struct vitro_function *function = function_from(f);
	struct tensors outputs = call_on(function, inputs);

	vitro_function_free(function);
	return outputs;
}

/* It takes the place of the fixture's graph. */
struct vitro_graph *trace_on(const struct vitro_closure *f, struct tensors inputs)
{
	struct vitro_function *function = function_from(f);
	struct vitro_type types[MAX_VALUES];

	for (int i = 0; i < inputs.count; i++)
		types[i] = *vitro_tensor_type(inputs.items[i]);
	vitro_graph_free(graph);
	graph = vitro_trace(function, types);
	vitro_function_free(function);
	return graph;
}

int count_op(const struct vitro_closure *f, const char *inputs, enum vitro_op op)
{
	const struct vitro_node *nodes;
	int n_nodes, count = 0;

	assert_ok(!trace_on(f, draw(inputs)));
	nodes = vitro_graph_nodes(graph, &n_nodes);
	for (int i = 0; i < n_nodes; i++)
		count += nodes[i].op == op;
	return count;
}

void assert_close(const char *what, struct vitro_tensor *actual, struct vitro_tensor *expected,
		  double tolerance)
{
	const struct vitro_type *type = vitro_tensor_type(expected);

	if (!vitro_type_equal(vitro_tensor_type(actual), type))
		fail_msg("%s is %s, not %s", what, vitro_type_name(vitro_tensor_type(actual)).text,
			 vitro_type_name(type).text);
	for (int i = 0; i < vitro_type_count(type); i++) {
		double got = vitro_tensor_item(actual, i), right = vitro_tensor_item(expected, i);

		if (!(fabs(got - right) <= tolerance * fmax(1, fabs(right))))
			fail_msg("%s: element %d is %.17g, not %.17g", what, i, got, right);
	}
}

static double difference(struct vitro_function *loss, struct tensors inputs, double *element,
			 double step)
{
	double centre = *element, above, below;

	*element = centre + step;
	above = vitro_tensor_item(call_on(loss, inputs).items[0], 0);
	*element = centre - step;
	below = vitro_tensor_item(call_on(loss, inputs).items[0], 0);
	*element = centre;
	return (above - below) / (2 * step);
}

/* Two steps cancel the first term of the error, which a loop's high derivatives make large. */
static double slope_at(struct vitro_function *loss, struct tensors inputs, double *element)
{
	double near = difference(loss, inputs, element, STEP);

	return near + (near - difference(loss, inputs, element, 2 * STEP)) / 3;
}

void check_differences(const char *what, const struct vitro_closure *f, struct tensors inputs)
{
	const struct vitro_closure loss = loss_of(f), gradient = gradient_of(f);
	struct tensors gradients = run(&gradient, inputs);
	struct vitro_function *function = function_from(&loss);

	for (int i = 0; i < inputs.count; i++) {
		const struct vitro_type *type = vitro_tensor_type(inputs.items[i]);
		struct vitro_tensor *slopes = keep(vitro_tensor_new(ctx, type));
		double *elements = vitro_tensor_data(inputs.items[i]);
		double *expected = vitro_tensor_data(slopes);

		if (type->dtype != VITRO_F64)
			continue;
		for (int64_t j = 0; j < vitro_type_count(type); j++)
			expected[j] = slope_at(function, inputs, &elements[j]);
		assert_close(what, gradients.items[i], slopes, DIFFERENCE_TOLERANCE);
	}
	vitro_function_free(function);
}
