// SPDX-License-Identifier: Apache-2.0
/* From a graph's sites, through what the observers want of them, to the backend's taps. */
#include "function.h"

#define ALL_WANTS (VITRO_WANT_STATS | VITRO_WANT_VALUES)

#define allocate(probes, field, count) \
	((probes)->field = vitro_arena_alloc(&(probes)->arena, count, sizeof(*(probes)->field)))

/* For a print that belongs to no node of the user's program. */
static const struct vitro_origin lone_print = { .name = "", .op = "print" };

static void add_site(struct probes *probes, enum vitro_site_kind kind,
		     const struct vitro_origin *origin, struct vitro_port port)
{
	probes->sites[probes->n_sites++] = (struct vitro_site){
		kind, origin, port.name, port.node, probes->graph->nodes[port.node].type,
	};
}

/* Adds the prints from node @first up to @end, while they are of @origin. Returns where it got. */
static int add_prints(struct probes *probes, int origin, int first, int end)
{
	const struct vitro_graph *graph = probes->graph;

	for (; first < end && graph->nodes[first].origin == origin; first++) {
		const struct vitro_node *node = &graph->nodes[first];

		if (node->op == VITRO_OP_PRINT)
			add_site(probes, VITRO_SITE_PRINT,
				 origin < 0 ? &lone_print : &graph->origins[origin],
				 (struct vitro_port){ node->attrs.label, node->operands[0] });
	}
	return first;
}

static int list_sites(struct probes *probes)
{
	const struct vitro_graph *graph = probes->graph;
	size_t count = 0;
	int node = 0;

	for (int i = 0; i < graph->n_nodes; i++)
		count += graph->nodes[i].op == VITRO_OP_PRINT;
	for (int i = 0; i < graph->n_origins; i++)
		count += graph->origins[i].n_inputs + graph->origins[i].n_outputs;
	if (!allocate(probes, sites, count))
		return vitro_fail_memory(graph->ctx);
	for (int i = 0; i < graph->n_origins; i++) {
		const struct vitro_origin *origin = &graph->origins[i];

		node = add_prints(probes, -1, node, graph->origin_starts.items[i]);
		for (int j = 0; j < origin->n_inputs; j++)
			add_site(probes, VITRO_SITE_BEFORE, origin, origin->inputs[j]);
		node = add_prints(probes, i, node, graph->n_nodes);
		for (int j = 0; j < origin->n_outputs; j++)
			add_site(probes, VITRO_SITE_AFTER, origin, origin->outputs[j]);
	}
	add_prints(probes, -1, node, graph->n_nodes);
	return 0;
}

static int ask_observer(struct probes *probes, const struct observer *observer)
{
	struct watcher *watcher = &probes->watchers[probes->n_watchers];
	const struct vitro_observer_ops *ops = observer->ops;
	unsigned int *wants = vitro_arena_alloc(&probes->arena, probes->n_sites, sizeof(*wants));
	int status = 0;

	if (!wants)
		return vitro_fail_memory(probes->graph->ctx);
	*watcher = (struct watcher){ .observer = *observer, .wants = wants };
	if (ops->plan)
		status = ops->plan(observer->data, probes->sites, probes->n_sites, wants,
				   &watcher->state);
	if (status)
		return status;
	probes->n_watchers++;
	for (int i = 0; i < probes->n_sites; i++) {
		if (probes->sites[i].kind == VITRO_SITE_PRINT)
			wants[i] |= VITRO_WANT_VALUES;
		wants[i] &= ops->record ? ALL_WANTS : 0;
	}
	return 0;
}

/* Such a node has its operand's elements, so the backend need not form it. */
static bool node_is_looked_through(const struct vitro_node *node)
{
	return node->op == VITRO_OP_RESHAPE || node->op == VITRO_OP_TRANSPOSE ||
	       node->op == VITRO_OP_ALIAS;
}

/* @root_numbers has, for each node, the number from 1 of the root that it is. */
static void want_site(struct probes *probes, int site, int root_node, int *root_numbers)
{
	unsigned int wants = 0;
	struct root *root;

	for (int i = 0; i < probes->n_watchers; i++)
		wants |= probes->watchers[i].wants[site];
	if (!wants)
		return;
	if (!root_numbers[root_node]) {
		probes->roots[probes->n_roots] = (struct root){ root_node, .last_values = -1 };
		root_numbers[root_node] = ++probes->n_roots;
	}
	root = &probes->roots[root_numbers[root_node] - 1];
	root->wants |= wants;
	if (wants & VITRO_WANT_VALUES)
		root->last_values = probes->n_wanted;
	probes->wanted[probes->n_wanted++] =
		(struct probe){ site, (int)(root - probes->roots), wants };
}

static int find_roots(struct probes *probes)
{
	const struct vitro_graph *graph = probes->graph;
	int *root_numbers = vitro_arena_alloc(&probes->arena, graph->n_nodes, sizeof(int));
	int *root_nodes = vitro_arena_alloc(&probes->arena, graph->n_nodes, sizeof(int));

	if (!root_numbers || !root_nodes || !allocate(probes, wanted, probes->n_sites) ||
	    !allocate(probes, roots, probes->n_sites) ||
	    !allocate(probes, view_chain, graph->n_nodes))
		return vitro_fail_memory(graph->ctx);
	for (int i = 0; i < graph->n_nodes; i++)
		root_nodes[i] = node_is_looked_through(&graph->nodes[i]) ?
					root_nodes[graph->nodes[i].operands[0]] :
					i;
	for (int i = 0; i < probes->n_sites; i++)
		want_site(probes, i, root_nodes[probes->sites[i].node], root_numbers);
	return 0;
}

/* The core serves constants itself, and the other roots become taps. */
static int assign_roots(struct probes *probes)
{
	const struct vitro_graph *graph = probes->graph;
	int status = 0;

	if (!allocate(probes, taps, probes->n_roots) ||
	    !allocate(probes, tap_roots, probes->n_roots))
		return vitro_fail_memory(graph->ctx);
	for (int i = 0; !status && i < probes->n_roots; i++) {
		struct root *root = &probes->roots[i];
		const struct vitro_node *node = &graph->nodes[root->node];

		root->constant = node->op == VITRO_OP_CONSTANT;
		if (root->constant) {
			status = root_fill(root, NULL, node->attrs.constant);
			vitro_tensor_evict(node->attrs.constant);
		} else {
			probes->tap_roots[probes->n_taps] = i;
			probes->taps[probes->n_taps++] =
				(struct vitro_tap){ root->node, root->wants, -1 };
		}
	}
	return status;
}

/* With the context locked. @probes starts as zeros, and needs clearing on failure too. */
int probes_plan(struct probes *probes, const struct vitro_graph *graph)
{
	struct vitro_context *ctx = graph->ctx;
	int n_observers = ctx->n_observers, status;

	probes->graph = graph;
	if (!n_observers)
		return 0;
	if (!allocate(probes, watchers, n_observers))
		return vitro_fail_memory(ctx);
	status = list_sites(probes);
	for (int i = 0; !status && i < n_observers; i++)
		status = ask_observer(probes, &ctx->observers[i]);
	status = status ?: find_roots(probes);
	return status ?: assign_roots(probes);
}

void probes_clear(struct probes *probes)
{
	for (int i = 0; i < probes->n_roots; i++)
		root_empty(&probes->roots[i]);
	for (int i = probes->n_watchers - 1; i >= 0; i--) {
		const struct watcher *watcher = &probes->watchers[i];

		if (watcher->observer.ops->forget)
			watcher->observer.ops->forget(watcher->observer.data, watcher->state);
	}
	vitro_arena_clear(&probes->arena);
}
