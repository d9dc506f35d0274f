/* SPDX-License-Identifier: Apache-2.0 */
/* Small functions that between them use every primitive, and ways to transform and run them. */
#ifndef TESTS_TRANSFORM_CASES_H
#define TESTS_TRANSFORM_CASES_H

#include <math.h>
#include <vitro/vitro.h>

#include "../core/fixture.h"

#define MAX_VALUES 8

#define ON_REF(name) cmocka_unit_test_setup_teardown(name, open_on_ref, fixture_close)

#define BODY(name)                                                                          \
	static void name(struct vitro_graph *into, const vitro_value *in, vitro_value *out, \
			 void *data)

/*
 * Semicolons part the inputs. Each is a tensor, or a type to fill at random:
 * floats from -1 to 1, or from 0.5 to 1.5 with a "+" after, or integers "<N".
 */
struct example {
	const char *name;
	vitro_body_fn body; /* has one output */
	const char *inputs;
};

/* Each ends with { 0 }. */
extern const struct example plain_examples[], control_examples[];

/* They belong to the fixture. */
struct tensors {
	struct vitro_tensor *items[MAX_VALUES];
	int count;
};

/* A new context on this backend, which reads ONNX, and notes what is printed. */
void use_backend(const char *name);
int open_on_ref(void **state);
void each_example(void (*visit)(const struct example *example));
const struct example *example_named(const char *name);
struct vitro_closure closure_of(const struct example *example);
struct tensors draw(const char *inputs);

/* These borrow @f. */
struct vitro_closure loss_of(const struct vitro_closure *f);
struct vitro_closure gradient_of(const struct vitro_closure *f);

struct mapped {
	const struct vitro_closure *f;
	int axes[MAX_VALUES];
};

struct vitro_closure vmap_of(const struct mapped *mapped);

struct vitro_function *function_from(const struct vitro_closure *f);
struct tensors call_on(struct vitro_function *function, struct tensors inputs);
struct tensors run(const struct vitro_closure *f, struct tensors inputs);
struct vitro_graph *trace_on(const struct vitro_closure *f, struct tensors inputs);
int count_op(const struct vitro_closure *f, const char *inputs, enum vitro_op op);

/* Relative to 1, or to a larger value. A NaN is close to nothing. */
void assert_close(const char *what, struct vitro_tensor *actual, struct vitro_tensor *expected,
		  double tolerance);

/* Each element of each f64 input's gradient, against central differences of loss_of(@f). */
void check_differences(const char *what, const struct vitro_closure *f, struct tensors inputs);

#endif
