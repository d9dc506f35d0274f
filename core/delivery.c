// SPDX-License-Identifier: Apache-2.0
/* Taps come in any order, and records go out in that of the program. */
#include <stdlib.h>
#include <string.h>

#include "function.h"

/* A new reference, on the host. A copy where a NaN must change, since @tensor may be the user's. */
static struct vitro_tensor *with_canonical_nans(struct vitro_tensor *tensor)
{
	const struct vitro_type *type = &tensor->type;
	int64_t count = vitro_type_count(type);
	struct vitro_tensor *copy;

	if (find_stray_nan(type->dtype, tensor->data, 0, count) == count)
		return vitro_tensor_ref(tensor);
	copy = vitro_tensor_new(tensor->ctx, type);
	if (!copy)
		return NULL;
	memcpy(copy->data, tensor->data, vitro_type_bytes(type));
	vitro_canonicalise_nans(type->dtype, copy->data, count);
	return copy;
}

/* Keeps what @root wants, from @stats where there are any, and else from @values. */
int root_fill(struct root *root, const struct vitro_stats *stats, struct vitro_tensor *values)
{
	bool keep = root->wants & VITRO_WANT_VALUES;
	bool count = root->wants & VITRO_WANT_STATS && !stats;

	if ((keep || count) && !vitro_tensor_data(values))
		return vitro_error_status(values->ctx) ?: VITRO_ESYSTEM;
	root->stats = stats ? *stats : (struct vitro_stats){ 0 };
	if (count)
		vitro_stats_add(&root->stats, values->type.dtype, values->data,
				vitro_type_count(&values->type));
	root->values = keep ? with_canonical_nans(values) : NULL;
	root->ready = !keep || root->values;
	return root->ready ? 0 : VITRO_ENOMEM;
}

void root_empty(struct root *root)
{
	vitro_tensor_unref(root->values);
	free(root->fault);
	root->values = NULL;
	root->fault = NULL;
	root->ready = false;
}

/* A new reference to the values of @node, which is @root or a view of it. */
static struct vitro_tensor *view_of_root(struct probes *probes, const struct root *root, int node)
{
	struct vitro_tensor *values = vitro_tensor_ref(root->values);
	int length = 0;

	for (; node != root->node; node = probes->graph->nodes[node].operands[0])
		probes->view_chain[length++] = node;
	while (values && length) {
		struct vitro_tensor *operand = values;

		values = vitro_node_evaluate(probes->graph, probes->view_chain[--length], &operand);
		vitro_tensor_unref(operand);
	}
	return values;
}

static int send_record(const struct vitro_run *run, const struct probe *probe)
{
	struct probes *probes = run->probes;
	struct performer *performer = &probes->performer;
	const struct root *root = probe->root;
	struct vitro_record record = {
		.site = &probes->sites[probe->site],
		.site_index = probe->site,
		.recomputed = run->recomputed && !root->constant,
		.fault = root->fault,
		.iteration = performer->iteration,
		.n_loops = performer->n_loops,
	};
	struct vitro_tensor *values = NULL;
	int status = 0;

	if (probe->wants & VITRO_WANT_VALUES && !root->fault) {
		values = view_of_root(probes, root, record.site->node);
		if (!values)
			return VITRO_ENOMEM;
	}
	for (int i = 0; !status && i < probes->n_watchers; i++) {
		const struct watcher *watcher = &probes->watchers[i];
		unsigned int wants = watcher->wants[probe->site];

		if (!wants)
			continue;
		record.stats = wants & VITRO_WANT_STATS && !root->fault ? &root->stats : NULL;
		record.values = wants & VITRO_WANT_VALUES ? values : NULL;
		status = watcher->observer.ops->record(watcher->observer.data, watcher->state,
						       &record);
	}
	vitro_tensor_unref(values);
	if (status || !record.n_loops)
		return status;
	return pacer_note(&performer->pacer, probes->graph->ctx);
}

/* The last use of a root takes over its reference, which is a tenth of a scalar print's time. */
static int take_operand(const struct vitro_run *run, const struct probe *probe)
{
	struct performer *performer = &run->probes->performer;
	struct vitro_tensor *values = NULL;
	struct root *root = probe->root;

	if (root->last_values == run->next && root->node == probe->node && !root->constant) {
		values = root->values;
		root->values = NULL;
	} else if (!root->fault) {
		values = view_of_root(run->probes, root, probe->node);
	}
	performer->values[performer->n_operands] = values;
	performer->faults[performer->n_operands++] = root->fault;
	return values || root->fault ? 0 : VITRO_ENOMEM;
}

/* Sends every probe of the block, up to the first whose root has yet to come. */
static int send_ready(struct vitro_run *run)
{
	struct probes *probes = run->probes;
	int status = 0;

	for (; !status && run->next < run->block->end_probe; run->next++) {
		const struct probe *probe = &probes->wanted[run->next];
		struct root *root = probe->root;

		if (probe->kind == PROBE_EFFECT) {
			status = perform(&probes->performer, &probes->graph->nodes[probe->node]);
			continue;
		}
		if (!root->ready)
			break;
		if (probe->kind == PROBE_SITE)
			status = send_record(run, probe);
		else if (probe->kind == PROBE_OPERAND)
			status = take_operand(run, probe);
		else if (!root->fault)
			probes->performer.iteration[probe->site] =
				vitro_scalar_load(VITRO_I64, root->values->data, 0).i;
		if (root->last_values != run->next || !root->values)
			continue;
		if (root->constant) {
			vitro_tensor_evict(root->values);
		} else {
			vitro_tensor_unref(root->values);
			root->values = NULL;
		}
	}
	return status;
}

static int blame_backend(const struct probes *probes, int tap, const char *mistake)
{
	struct vitro_context *ctx = probes->graph->ctx;

	return vitro_fail(ctx, VITRO_ESYSTEM, "backend '%s' is at fault: tap %d %s",
			  ctx->backend->name, tap, mistake);
}

static int accept_tap(const struct vitro_run *run, int tap, const struct vitro_stats *stats,
		      struct vitro_tensor *values)
{
	struct probes *probes = run->probes;
	struct vitro_context *ctx = probes->graph->ctx;
	struct root *root;

	if (tap < 0 || tap >= probes->n_taps)
		return blame_backend(probes, tap, "does not exist");
	if (!run->block || tap < run->block->first_tap || tap >= run->block->end_tap)
		return blame_backend(probes, tap, "came outside its block");
	root = probes->tap_roots[tap];
	if (root->ready)
		return blame_backend(probes, tap, "came twice");
	if (!stats && !values) {
		root->fault = strdup(vitro_error(ctx));
		root->ready = root->fault;
		return root->ready ? 0 : vitro_fail_memory(ctx);
	}
	if (values ? !vitro_type_equal(&values->type, &probes->graph->nodes[root->node].type) :
		     root->wants & VITRO_WANT_VALUES)
		return blame_backend(probes, tap, "came without values of its type");
	return root_fill(root, stats, values);
}

/* A failure sticks, so that it fails the call even where the backend goes on. */
int vitro_deliver(struct vitro_run *run, int tap, const struct vitro_stats *stats,
		  struct vitro_tensor *values)
{
	if (!run->status)
		run->status = accept_tap(run, tap, stats, values) ?: send_ready(run);
	return run->status;
}

/* Returns @status, or else the backend's mistake. */
static int leave_block(struct vitro_run *run, int status)
{
	const struct block *block = run->block;

	if (!block)
		return status;
	for (int tap = block->first_tap; tap < block->end_tap; tap++) {
		struct root *root = run->probes->tap_roots[tap];

		if (!status && !root->ready)
			status = blame_backend(run->probes, tap, "never came");
		root_empty(root);
	}
	run->block = NULL;
	return status;
}

static int enter_block(struct vitro_run *run, const struct block *block, const int64_t *iteration)
{
	struct performer *performer = &run->probes->performer;

	run->block = block;
	run->next = block->first_probe;
	run->n_outer_blocks += block->outer;
	performer->n_loops = block->n_loops;
	for (int i = 0; iteration && i < block->n_loops; i++)
		performer->iteration[i] = iteration[i];
	return send_ready(run);
}

int vitro_run_enter(struct vitro_run *run, int block, const int64_t *iteration)
{
	const struct probes *probes = run->probes;

	run->status = leave_block(run, run->status);
	if (!run->status && probes->n_blocks && block >= 0 && block < probes->graph->n_nodes &&
	    probes->marker_blocks[block])
		run->status = enter_block(run, probes->marker_blocks[block], iteration);
	return run->status;
}

/* run_end() must follow, whatever the result. */
int run_begin(struct vitro_run *run)
{
	for (; run->n_begun < run->probes->n_watchers; run->n_begun++) {
		const struct watcher *watcher = &run->probes->watchers[run->n_begun];
		const struct observer *observer = &watcher->observer;
		int status = observer->ops->begin ?
				     observer->ops->begin(observer->data, watcher->state) :
				     0;

		if (status)
			return status;
	}
	if (!run->probes->n_blocks || run->probes->blocks[0].marker >= 0)
		return 0;
	return enter_block(run, &run->probes->blocks[0], NULL);
}

/* Returns the status of the whole call. */
int run_end(struct vitro_run *run, int status)
{
	struct probes *probes = run->probes;
	struct vitro_context *ctx = probes->graph->ctx;

	status = leave_block(run, run->status ?: status);
	if (!status && run->n_outer_blocks != probes->n_outer_blocks)
		status = vitro_fail(
			ctx, VITRO_ESYSTEM,
			"backend '%s' is at fault: it did not enter each outer block once",
			ctx->backend->name);
	stacks_empty(probes);
	performer_drop_operands(&probes->performer);
	status = pacer_finish(&probes->performer.pacer, ctx, status);
	while (run->n_begun) {
		const struct watcher *watcher = &probes->watchers[--run->n_begun];
		const struct observer *observer = &watcher->observer;
		int ended = observer->ops->end ?
				    observer->ops->end(observer->data, watcher->state, status) :
				    0;

		status = status ?: ended;
	}
	return status;
}
