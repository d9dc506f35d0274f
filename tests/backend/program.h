/* SPDX-License-Identifier: Apache-2.0 */
/* Seeded programs for the tests of a backend, and the checks that hold it to the promises. */
#ifndef TESTS_BACKEND_PROGRAM_H
#define TESTS_BACKEND_PROGRAM_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <vitro/plugin.h>

#define PROGRAM_LIMIT 512

#define TYPE(dtype, ...)      \
	((struct vitro_type){ \
		dtype, VITRO_ARRAY_SIZE(((int64_t[]){ __VA_ARGS__ })), { __VA_ARGS__ } })

struct program {
	void (*build)(struct program *p);
	const void *data; /* for build() */
	uint64_t seed;
	double slack; /* scales the error that a contraction may have; 0 is 1 */
	bool can_print; /* build() adds prints where this is set: */
	bool prints;

	/* While it is being built. */
	struct vitro_graph *graph;
	uint64_t random;
	bool composed; /* some named values are more than one primitive */
	bool specials; /* new floats include NaN, infinities and signed zeros */
	const vitro_value *in; /* NULL in the first build, which makes the inputs */
	int n_inputs;
	struct vitro_tensor *inputs[PROGRAM_LIMIT];
	int n_outputs;
	vitro_value outputs[PROGRAM_LIMIT];
};

/* An argument is a pattern, with * and ?, of the tests to run. */
static inline void choose_tests(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
}

/* From @low to @high, both included. */
int64_t pick(struct program *p, int64_t low, int64_t high);
bool one_in(struct program *p, int n);

struct vitro_tensor *random_tensor(struct program *p, struct vitro_type type);

/* These take over the reference. */
vitro_value as_input(struct program *p, struct vitro_tensor *tensor);
vitro_value as_constant(struct program *p, struct vitro_tensor *tensor);

vitro_value input(struct program *p, struct vitro_type type);
vitro_value constant(struct program *p, struct vitro_type type);
vitro_value input_or_constant(struct program *p, struct vitro_type type);

/* Give @value a name, so that it is probed and checked. It must be one primitive, after views. */
vitro_value named(vitro_value value);
void output(struct program *p, vitro_value value);

/* random-graph.c: a build(). Where it can print, it has loops, branches and gradients too. */
void build_random(struct program *p);

/* Build it once, to make p->inputs, and return it as a function of them. */
struct vitro_function *program_function(struct program *p, struct vitro_context *ctx);
void program_clear(struct program *p);

/*
 * On the backend that the environment chooses:
 * - each named value is what its primitive means, given the values before it;
 * - its statistics are those of its values;
 * - the outputs are those values, with or without probes, at 1, 2 and 3 threads;
 * - prints, donation and turning fusion off do not change them;
 * - where no op may round in its own way, they and every record are the ref backend's.
 * The first is left out where there are loops, branches or compositions.
 */
void check_program(struct program *p);

#define CHECK(...) check_program(&(struct program){ __VA_ARGS__ })

/* meaning.c: NULL if @got is what @node gives on @operands, else why not, to free(). */
char *check_meaning(const struct vitro_graph *graph, int index,
		    struct vitro_tensor *const *operands, struct vitro_tensor *got, double slack);
bool rounds_freely(const struct vitro_node *node);
char *check_stats(const struct vitro_stats *stats, struct vitro_tensor *values);

#endif
