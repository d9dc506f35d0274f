// SPDX-License-Identifier: Apache-2.0
/* What a running backend hands back: faults, and the records of taps. */
#include <stdlib.h>

#include <vitro/plan.h>

void vitro_faults_add(struct vitro_faults *faults, const struct vitro_fault *fault)
{
	struct vitro_fault *item;

	for (int i = faults->count - 1; i >= 0; i--) {
		item = &faults->items[i];
		if (item->insn != fault->insn)
			continue;
		if (fault->element < item->element)
			*item = *fault;
		return;
	}
	item = vitro_push(faults->items, faults->count, faults->capacity);
	if (item)
		*item = *fault;
	else
		faults->lost = true;
}

/* The order in which an interpreter would meet them. */
static bool comes_before(const struct vitro_fault *a, const struct vitro_fault *b)
{
	if (a->insn->node != b->insn->node)
		return a->insn->node < b->insn->node;
	if (a->element != b->element)
		return a->element < b->element;
	return a->insn->index.axis < b->insn->index.axis;
}

static int report(const struct vitro_plan *plan, const struct vitro_fault *fault)
{
	return vitro_node_fault(plan->graph, fault->insn->node, fault->element,
				fault->insn->index.axis, fault->index);
}

int vitro_faults_check(const struct vitro_plan *plan, const struct vitro_faults *faults,
		       const struct vitro_kernel *kernel)
{
	const struct vitro_fault *first = NULL;

	if (faults->lost)
		return vitro_fail_memory(plan->ctx);
	if (kernel->stage == VITRO_STAGE_SIDE)
		return 0;
	for (int i = 0; i < faults->count; i++) {
		const struct vitro_fault *fault = &faults->items[i];

		if (fault->insn >= kernel->insns && fault->insn < kernel->insns + kernel->n_insns &&
		    (!first || comes_before(fault, first)))
			first = fault;
	}
	return first ? report(plan, first) : 0;
}

/* VITRO_EFAULT, with its message, where @node depends on a node that faulted. */
static int find_spoiler(const struct vitro_plan *plan, const struct vitro_faults *faults, int node)
{
	const struct vitro_fault *first = NULL;
	int count;
	const struct vitro_node *nodes = vitro_graph_nodes(plan->graph, &count);
	bool *needed = calloc(count, sizeof(*needed));

	if (!needed)
		return vitro_fail_memory(plan->ctx);
	needed[node] = true;
	for (int i = node; i >= 0; i--)
		for (int j = 0; needed[i] && j < nodes[i].n_operands; j++)
			needed[nodes[i].operands[j]] = true;
	for (int i = 0; i < faults->count; i++)
		if (needed[faults->items[i].insn->node] &&
		    (!first || comes_before(&faults->items[i], first)))
			first = &faults->items[i];
	free(needed);
	return first ? report(plan, first) : 0;
}

static bool is_row_major(const struct vitro_kernel_tap *tap)
{
	int64_t strides[VITRO_MAX_RANK];

	vitro_type_strides(&tap->type, strides);
	for (int axis = 0; axis < tap->type.rank; axis++)
		if (tap->type.shape[axis] > 1 && tap->strides[axis] != strides[axis])
			return false;
	return true;
}

int vitro_plan_deliver(const struct vitro_plan *plan, const struct vitro_faults *faults,
		       struct vitro_run *run, const struct vitro_kernel_tap *tap,
		       const struct vitro_stats *stats, struct vitro_tensor *values)
{
	int status = faults->count ? find_spoiler(plan, faults, plan->taps[tap->tap].node) : 0;
	struct vitro_tensor *ordered;

	if (status)
		return status == VITRO_EFAULT ? vitro_deliver(run, tap->tap, NULL, NULL) : status;
	if (!values || is_row_major(tap))
		return vitro_deliver(run, tap->tap, stats, values);
	ordered = vitro_tensor_from_strided(plan->ctx, &tap->type, vitro_tensor_data(values),
					    tap->strides);
	if (!ordered)
		return vitro_error_status(plan->ctx);
	status = vitro_deliver(run, tap->tap, stats, ordered);
	vitro_tensor_unref(ordered);
	return status;
}

int vitro_plan_deliver_empty(const struct vitro_plan *plan, struct vitro_run *run)
{
	int count, status = 0;
	const struct vitro_node *nodes = vitro_graph_nodes(plan->graph, &count);

	for (int i = 0; i < plan->n_taps && !status; i++) {
		const struct vitro_type *type = &nodes[plan->taps[i].node].type;
		struct vitro_tensor *empty;

		if (vitro_type_count(type))
			continue;
		empty = vitro_tensor_new(plan->ctx, type);
		if (!empty)
			return vitro_error_status(plan->ctx);
		status = vitro_deliver(run, i, NULL, empty);
		vitro_tensor_unref(empty);
	}
	return status;
}
