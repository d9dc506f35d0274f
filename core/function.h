/* SPDX-License-Identifier: Apache-2.0 */
/* Functions, and what each set of input types compiles to. */
#ifndef CORE_FUNCTION_H
#define CORE_FUNCTION_H

#include "context.h"
#include "graph.h"

/* An observer, as one specialisation has it. */
struct watcher {
	struct observer observer;
	void *state;
	unsigned int *wants; /* for each site */
};

/* A node whose value some sites show, as it is or through reshapes and transposes. */
struct root {
	int node;
	unsigned int wants;
	int last_values; /* the last probe that wants its values, or -1 */
	bool constant; /* always ready, and what follows stays between runs */
	bool ready;
	struct vitro_stats stats;
	struct vitro_tensor *values;
	char *fault;
};

/* A site that some observer wants. */
struct probe {
	int site;
	int root;
	unsigned int wants;
};

/* What is looked at in one graph. */
struct probes {
	const struct vitro_graph *graph;
	struct vitro_arena arena;
	struct vitro_site *sites;
	int n_sites;
	struct watcher *watchers;
	int n_watchers;
	struct probe *wanted; /* in program order */
	int n_wanted;
	struct root *roots;
	int n_roots;
	struct vitro_tap *taps; /* the roots that the backend computes, in order of first use */
	int *tap_roots;
	int n_taps;
	int *view_chain; /* room for the views between a site and its root */
};

struct vitro_run {
	struct probes *probes;
	int n_begun; /* watchers */
	int next; /* the first probe that has not gone out */
	int status;
	bool recomputed;
	struct lane **stacks; /* NULL until the first push, as is each of them */
};

/* A compiled graph, with room for the results of one launch. */
struct program {
	const struct vitro_graph *graph;
	struct vitro_executable *executable;
	struct vitro_tensor **results;
	void **buffers;
};

/* A copy of the graph whose outputs are taps, for a backend that cannot tap. */
struct side_program {
	struct vitro_graph graph; /* borrows everything but its outputs */
	struct program program;
	int *taps; /* for each output */
};

struct specialisation {
	struct vitro_context *ctx;
	atomic_int references;
	struct vitro_arena arena;
	struct vitro_graph *graph;

	/* Held for a whole call, which changes what follows. */
	pthread_mutex_t lock;
	struct program program;
	struct side_program *sides;
	int n_sides;
	struct probes probes;
	void **inputs;
	struct vitro_tensor **staging; /* on the device, for inputs that come from the host */
};

/* function.c */
struct vitro_function *function_of_program(struct vitro_context *ctx, struct vitro_program *program,
					   const char *path);

/* signature.c */
int signature_make_generic(struct vitro_context *ctx, struct vitro_arena *arena,
			   struct vitro_signature *signature);
int signature_check(struct vitro_context *ctx, const struct vitro_signature *signature,
		    const struct vitro_type *types);

/* specialisation.c */
struct specialisation *specialisation_new(struct vitro_graph *graph);
void specialisation_unref(struct specialisation *special);
int specialisation_run(struct specialisation *special, struct vitro_tensor *const *inputs,
		       struct vitro_tensor **outputs);

/* program.c */
int program_compile(struct program *program, struct vitro_arena *arena,
		    const struct vitro_tap *taps, int n_taps);
int program_launch(struct program *program, void *const *inputs, struct vitro_run *run);
void program_drop_results(struct program *program);
void program_destroy(struct program *program);

/* recompute.c */
int sides_compile(struct specialisation *special);
int sides_run(struct specialisation *special, struct vitro_run *run);

/* stack.c */
void run_free_stacks(struct vitro_run *run);

/* probes.c */
int probes_plan(struct probes *probes, const struct vitro_graph *graph);
void probes_clear(struct probes *probes);

/* delivery.c */
int root_fill(struct root *root, const struct vitro_stats *stats, struct vitro_tensor *values);
void root_empty(struct root *root);
int run_begin(struct vitro_run *run);
int run_end(struct vitro_run *run, int status);

#endif
