/* SPDX-License-Identifier: Apache-2.0 */
/* Functions: programs that are traced and compiled once for each set of input types. */
#ifndef VITRO_FUNCTION_H
#define VITRO_FUNCTION_H

#include <vitro/graph.h>

/* A size that each call decides. */
#define VITRO_ANY_SIZE (-1)

/* An input or an output, as the program declares it. */
struct vitro_declaration {
	const char *name;
	bool typed; /* false: any type will do */
	bool ranked; /* false: the element type alone is fixed */
	struct vitro_type type;
	const char *symbols[VITRO_MAX_RANK]; /* the name of a VITRO_ANY_SIZE, or NULL */
};

struct vitro_signature {
	int n_inputs;
	int n_outputs;
	const struct vitro_declaration *inputs;
	const struct vitro_declaration *outputs;
};

/* Builds @out from @in. A failure goes through vitro_graph_fail(). */
typedef void (*vitro_body_fn)(struct vitro_graph *graph, const vitro_value *in, vitro_value *out,
			      void *data);

/* A function of inputs in0, in1... of any type, with outputs out0, out1... */
VITRO_API struct vitro_function *vitro_function_new(struct vitro_context *ctx, vitro_body_fn body,
						    int n_inputs, int n_outputs, void *data);

/* The program in a file, whose extension chooses the reader. */
VITRO_API struct vitro_function *vitro_load(struct vitro_context *ctx, const char *path);
VITRO_API void vitro_function_free(struct vitro_function *function);
VITRO_API const struct vitro_signature *vitro_function_signature(
	const struct vitro_function *function);

/* A graph for these input types, to walk and to free. Nothing is compiled. */
VITRO_API struct vitro_graph *vitro_trace(struct vitro_function *function,
					  const struct vitro_type *types);

/* Compile for these input types now, rather than in the first call. */
VITRO_API int vitro_compile(struct vitro_function *function, const struct vitro_type *types);

/*
 * Run it, and wait until the results are ready and every record is delivered.
 * Each of @outputs gets a new tensor, or NULL on failure. Any NaN in them is
 * the canonical one: quiet, positive and without payload. Several threads may
 * call one function.
 */
VITRO_API int vitro_call(struct vitro_function *function, struct vitro_tensor *const *inputs,
			 struct vitro_tensor **outputs);

#endif
