/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Gradients and vmap, on values inside a trace and on whole functions: see vitro_grad(3).
 * Those on values report through the graph, and then leave failed values in their results.
 */
#ifndef VITRO_TRANSFORM_H
#define VITRO_TRANSFORM_H

#include <limits.h>

#include <vitro/function.h>

/* In place of an axis: every element of the batch shares the value. */
#define VITRO_UNMAPPED INT_MIN

/*
 * What a transformation traces, once. It may use any value from outside. The
 * values that it makes are renumbered afterwards, so only its outputs may leave it.
 */
struct vitro_closure {
	vitro_body_fn body;
	void *data;
	int n_inputs;
	int n_outputs;
};

/*
 * Set @out to the outputs of @f at @in, and @gradients to those of the first
 * output, a float with one element, for the @n_wrt float inputs that @wrt
 * numbers. A NULL @wrt is the first @n_wrt. Further outputs are auxiliary.
 * @out may be NULL.
 */
VITRO_API void vitro_apply_grad(struct vitro_graph *graph, const struct vitro_closure *f,
				const vitro_value *in, const int *wrt, int n_wrt, vitro_value *out,
				vitro_value *gradients);

/* The same, given a cotangent of each output's type. One without a graph, { 0 }, is zero. */
VITRO_API void vitro_apply_vjp(struct vitro_graph *graph, const struct vitro_closure *f,
			       const vitro_value *in, const vitro_value *cotangents, const int *wrt,
			       int n_wrt, vitro_value *out, vitro_value *gradients);

/*
 * The same on nodes that exist already, and stay valid: the gradients of @out
 * for the values @in. NULL @cotangents are ones. Where control flow lies in
 * between, the forward pass is computed again, without its effects.
 */
VITRO_API void vitro_backpropagate(struct vitro_graph *graph, const vitro_value *out,
				   const vitro_value *cotangents, int n_out, const vitro_value *in,
				   int n_in, vitro_value *gradients);

/* Apply @f along one axis of each input, and stack its outputs along one. NULL axes are all 0. */
VITRO_API void vitro_apply_vmap(struct vitro_graph *graph, const struct vitro_closure *f,
				const vitro_value *in, const int *in_axes, const int *out_axes,
				vitro_value *out);

/* @x, as a constant to every gradient. */
VITRO_API vitro_value vitro_stop_gradient(vitro_value x);

/*
 * Replace each of @out by a value whose gradient goes through @rule to @in, and
 * nowhere else. The rule gets @in, @out, and a cotangent for each of @out. It
 * uses no other value, and gives a gradient for each of @in, or leaves it unset
 * for zero. It is traced when a gradient is, so @data must last through the trace.
 */
VITRO_API void vitro_custom_gradient(const vitro_value *in, int n_in, vitro_value *out, int n_out,
				     vitro_body_fn rule, void *data);

/* @x. The gradient that reaches the result is printed under @label, in the backward pass. */
VITRO_API vitro_value vitro_print_gradient(const char *label, vitro_value x);

/*
 * New functions, which @function must outlive. That of vitro_grad() returns the
 * gradients and then the auxiliary outputs, and that of vitro_value_and_grad()
 * all of the outputs and then the gradients. The arrays are copied. A NULL
 * @function gives NULL, and keeps its failure.
 */
VITRO_API struct vitro_function *vitro_grad(struct vitro_function *function, const int *wrt,
					    int n_wrt);
VITRO_API struct vitro_function *vitro_value_and_grad(struct vitro_function *function,
						      const int *wrt, int n_wrt);
VITRO_API struct vitro_function *vitro_vmap(struct vitro_function *function, const int *in_axes,
					    const int *out_axes);

#endif
