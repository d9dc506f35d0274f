// SPDX-License-Identifier: Apache-2.0
/* Running a program in each of the ways that must agree. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

struct sighting {
	bool has_stats;
	struct vitro_stats stats;
	struct vitro_tensor *values;
};

/* One way to run, and what came of it. */
struct trial {
	const char *backend; /* or the environment's */
	const char *threads;
	unsigned int wants;
	int every; /* probes every so many sites */

	struct program program;
	struct vitro_context *ctx;
	struct vitro_function *function;
	struct vitro_tensor *outputs[PROGRAM_LIMIT];
	struct sighting *seen; /* by node */
	int n_nodes;
	int expected;
	int last_site;
};

static int plan(void *data, const struct vitro_site *sites, int n_sites, unsigned int *wants,
		void **state)
{
	struct trial *t = data;

	for (int i = 0; i < n_sites; i++) {
		wants[i] = i % t->every ? 0 : t->wants;
		t->expected += !!wants[i];
	}
	return 0;
}

static int record(void *data, void *state, const struct vitro_record *record)
{
	struct trial *t = data;
	struct sighting *seen = &t->seen[record->site->node];

	assert_null(record->fault);
	assert_false(record->recomputed);
	assert_true(record->site_index > t->last_site);
	t->last_site = record->site_index;
	t->expected--;
	seen->has_stats = t->wants & VITRO_WANT_STATS;
	if (seen->has_stats)
		seen->stats = *record->stats;
	if ((t->wants & VITRO_WANT_VALUES) && !seen->values)
		seen->values = vitro_tensor_ref(record->values);
	return 0;
}

static struct vitro_graph *trace(struct trial *t)
{
	static struct vitro_type types[PROGRAM_LIMIT];

	for (int i = 0; i < t->program.n_inputs; i++)
		types[i] = *vitro_tensor_type(t->program.inputs[i]);
	return vitro_trace(t->function, types);
}

static void run(struct trial *t, const struct program *p)
{
	static const struct vitro_observer_ops observer = { .plan = plan, .record = record };
	struct vitro_graph *graph;

	t->program = *p;
	t->last_site = -1;
	t->ctx = vitro_context_new();
	assert_int_equal(vitro_set(t->ctx, "vitro.threads", t->threads), 0);
	if (t->backend) {
		assert_int_equal(vitro_set(t->ctx, "vitro.backend", t->backend), 0);
		assert_int_equal(vitro_set(t->ctx, "vitro.disable_pass", ""), 0);
	}
	if (t->wants)
		assert_int_equal(vitro_observe(t->ctx, &observer, t), 0);
	t->function = program_function(&t->program, t->ctx);
	graph = trace(t);
	assert_non_null(graph);
	vitro_graph_nodes(graph, &t->n_nodes);
	vitro_graph_free(graph);
	t->seen = calloc(t->n_nodes + 1, sizeof(*t->seen));
	if (vitro_call(t->function, t->program.inputs, t->outputs))
		fail_msg("seed %d: %s", (int)p->seed, vitro_error(t->ctx));
	assert_int_equal(t->expected, 0);
}

static void clear(struct trial *t)
{
	for (int i = 0; i < t->program.n_outputs; i++)
		vitro_tensor_unref(t->outputs[i]);
	for (int i = 0; i < t->n_nodes; i++)
		vitro_tensor_unref(t->seen[i].values);
	free(t->seen);
	program_clear(&t->program);
	vitro_function_free(t->function);
	vitro_context_free(t->ctx);
}

static bool identical(struct vitro_tensor *a, struct vitro_tensor *b)
{
	size_t size = vitro_type_bytes(vitro_tensor_type(a));

	return vitro_type_equal(vitro_tensor_type(a), vitro_tensor_type(b)) &&
	       (!size || !memcmp(vitro_tensor_data(a), vitro_tensor_data(b), size));
}

static void check_outputs(const struct trial *t, const struct trial *full, const char *how)
{
	for (int i = 0; i < t->program.n_outputs; i++)
		if (!identical(t->outputs[i], full->seen[t->program.outputs[i].node].values))
			fail_msg("seed %d: output %d has other bits %s", (int)t->program.seed, i,
				 how);
}

static void check_sightings(const struct trial *t, const struct trial *full)
{
	for (int i = 0; i < t->n_nodes; i++) {
		const struct sighting *seen = &t->seen[i];
		char *problem =
			seen->has_stats ? check_stats(&seen->stats, full->seen[i].values) : NULL;

		if (problem)
			fail_msg("seed %d: node %d %s", (int)t->program.seed, i, problem);
		if (seen->values && !identical(seen->values, full->seen[i].values))
			fail_msg("seed %d: node %d depends on what else is probed",
				 (int)t->program.seed, i);
	}
}

/* Each node gets the backend's own operands, so that no error is passed on. Returns if all are exact. */
static bool check_nodes(struct trial *t)
{
	struct vitro_graph *graph = trace(t);
	int count;
	const struct vitro_node *nodes = vitro_graph_nodes(graph, &count);
	struct vitro_tensor **known = calloc(count + 1, sizeof(*known));
	bool exact = true;

	for (int i = 0; i < count; i++) {
		struct vitro_tensor *operands[PROGRAM_LIMIT], *got = t->seen[i].values;
		char *problem = NULL;

		for (int j = 0; j < nodes[i].n_operands; j++)
			operands[j] = known[nodes[i].operands[j]];
		if (nodes[i].op == VITRO_OP_INPUT)
			known[i] = vitro_tensor_ref(t->program.inputs[nodes[i].attrs.input]);
		else if (got)
			problem = check_meaning(graph, i, operands, got, t->program.slack ?: 1);
		if (problem)
			fail_msg("seed %d: %s", (int)t->program.seed, problem);
		if (!known[i])
			known[i] = got ? vitro_tensor_ref(got) :
					 vitro_node_evaluate(graph, i, operands);
		assert_non_null(known[i]);
		exact &= !rounds_freely(&nodes[i]);
	}
	for (int i = 0; i < count; i++)
		vitro_tensor_unref(known[i]);
	free(known);
	vitro_graph_free(graph);
	return exact;
}

static void check_trial(struct trial *t, const struct program *p, const struct trial *full,
			const char *how)
{
	run(t, p);
	check_outputs(t, full, how);
	check_sightings(t, full);
	clear(t);
}

void check_program(struct program *p)
{
	struct trial full = { .threads = "2",
			      .wants = VITRO_WANT_VALUES | VITRO_WANT_STATS,
			      .every = 1 };

	run(&full, p);
	if (check_nodes(&full))
		check_trial(&(struct trial){ .backend = "ref", .threads = "1" }, p, &full,
			    "on ref");
	check_outputs(&full, &full, "than its probe");
	check_sightings(&full, &full);
	check_trial(&(struct trial){ .threads = "1" }, p, &full, "unprobed, on 1 thread");
	check_trial(&(struct trial){ .threads = "3" }, p, &full, "unprobed, on 3 threads");
	check_trial(&(struct trial){ .threads = "3", .wants = VITRO_WANT_STATS, .every = 1 }, p,
		    &full, "with statistics");
	check_trial(&(struct trial){ .threads = "1", .wants = VITRO_WANT_VALUES, .every = 3 }, p,
		    &full, "with some probes");
	clear(&full);
}
