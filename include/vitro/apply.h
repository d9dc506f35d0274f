/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The table of operations, and the one function that applies any of them by
 * name. The macros of <vitro/numpy.h> call it, as do text programs and other
 * languages.
 */
#ifndef VITRO_APPLY_H
#define VITRO_APPLY_H

#include <vitro/graph.h>

#define VITRO_MAX_PARAMETERS 8
#define VITRO_MAX_RESULTS 2

/* A bound that a range leaves out. */
#define VITRO_END INT64_MIN

enum vitro_arg_kind {
	VITRO_ARG_NONE, /* the default; in an index, a new axis */
	VITRO_ARG_VALUE,
	VITRO_ARG_BOOL, /* in .i */
	VITRO_ARG_INT,
	VITRO_ARG_UINT,
	VITRO_ARG_FLOAT,
	VITRO_ARG_TEXT,
	VITRO_ARG_DTYPE, /* an INT will do too, since that is what C makes of an enumerator */
	VITRO_ARG_TYPE, /* where a value is wanted, it becomes a new input */
	VITRO_ARG_TENSOR, /* where a value is wanted, it becomes a constant */
	VITRO_ARG_GRAPH, /* says where to build, and takes no parameter's place */
	VITRO_ARG_LIST, /* of arguments; where a value is wanted, it is an array */
	VITRO_ARG_INTS, /* a list of int64_t */
	VITRO_ARG_VALUES, /* a list of vitro_value */
	VITRO_ARG_RANGE, /* start:stop:step, each of which may be VITRO_END */
	VITRO_ARG_ELLIPSIS,
};

/* An argument borrows what it points to, for the length of the call. */
struct vitro_arg {
	enum vitro_arg_kind kind;
	const char *name; /* of the parameter, or NULL to go by position */
	union {
		vitro_value value;
		int64_t i;
		uint64_t u;
		double f;
		const char *text;
		enum vitro_dtype dtype;
		const struct vitro_type *type;
		struct vitro_tensor *tensor;
		struct vitro_graph *graph;
		struct {
			const void *items;
			int count;
		} list;
		struct {
			int64_t start, stop, step;
		} range;
	};
};

/* Where a call was written. Strings are copied, and may be NULL. */
struct vitro_place {
	const char *file;
	int line;
};

struct vitro_operation {
	const char *name;
	/*
	 * As in "x, axis?, keepdims?". One with "?" may be left out, and a last
	 * one with "..." takes the remaining arguments.
	 */
	const char *parameters;
	int n_results;
};

/* NULL past the last, or where there is none of that name. */
VITRO_API const struct vitro_operation *vitro_operation_at(int index);
VITRO_API const struct vitro_operation *vitro_operation_named(const char *name);

/*
 * Apply the operation @name, as one origin, and return its first result.
 * @results, which may be NULL, gets them all. A NULL @graph is that of the
 * first argument that has one. A number is a weak literal.
 */
VITRO_API vitro_value vitro_apply(struct vitro_graph *graph, struct vitro_place place,
				  const char *name, const struct vitro_arg *args, int n_args,
				  vitro_value *results);

/* Any argument that can stand for a value, as one. It makes no origin. */
VITRO_API vitro_value vitro_arg_to_value(struct vitro_graph *graph, struct vitro_arg arg);

/*
 * Name the origin that has just made @value, and its tensor, for probes and
 * errors. Any other value gets a new origin of that name. Returns @value.
 */
VITRO_API vitro_value vitro_name_at(struct vitro_place place, vitro_value value, const char *name);

/* "f32{2,2}", or "f32?{2,2}" for a weak value, or "error" for one that failed. */
VITRO_API struct vitro_type_name vitro_type_of(vitro_value value);

/*
 * Control flow over the @count values of @state, which the callbacks, and in the
 * end the call, replace. Where a body changes a weak value's element type, or
 * stretches a literal, the value starts that way and the body is traced again.
 */
typedef vitro_value (*vitro_test_fn)(const vitro_value *state, void *data);
typedef void (*vitro_step_fn)(vitro_value *state, void *data);
typedef void (*vitro_count_fn)(vitro_value i, vitro_value *state, void *data);

/* A NULL @graph is that of the state, here and below. */
VITRO_API void vitro_while_at(struct vitro_graph *graph, struct vitro_place place,
			      vitro_test_fn test, vitro_step_fn body, vitro_value *state, int count,
			      void *data);

/* For each integer i from @start, and below @stop. */
VITRO_API void vitro_fori_at(struct vitro_graph *graph, struct vitro_place place,
			     struct vitro_arg start, struct vitro_arg stop, vitro_count_fn body,
			     vitro_value *state, int count, void *data);

/*
 * A NULL arm changes nothing. An item of @state that both arms set may start as
 * { 0 }; one that neither sets stays so.
 */
VITRO_API void vitro_if_at(struct vitro_place place, vitro_value condition, vitro_step_fn if_true,
			   vitro_step_fn if_false, vitro_value *state, int count, void *data);

#endif
