// SPDX-License-Identifier: Apache-2.0
/* Asking for lines early, where the processor's own prefetching falls short. */
#include "schedule.h"

#define BYTES_AHEAD 1024
#define SHORT_ROW_BYTES 256
#define PICKED_ROW_BYTES 768

bool prefetch_pays(const struct schedule *s)
{
	return schedule_footprint(s->code->plan, s->kernel) >=
	       s->target->l2_size * s->target->cores;
}

static bool is_access(const struct vitro_insn *insn)
{
	return insn->kind == VITRO_INSN_LOAD || insn->kind == VITRO_INSN_STORE;
}

static const char *address_ahead(struct schedule *s, const struct vitro_insn *access,
				 int64_t elements)
{
	struct vitro_affine at = access->at;

	at.offset += elements;
	return vitro_emit_address(s->e, access->arg, vitro_emit_affine(s->e, &at));
}

void prefetch_along(struct schedule *s, const struct vitro_insn *access, int dim, int64_t ahead)
{
	if (is_access(access) && access->operands[1] < 0 && access->at.stride[dim] == 1)
		vitro_emit(s->e, "__builtin_prefetch(%s);", address_ahead(s, access, ahead));
}

void prefetch_to_write(struct schedule *s, const struct vitro_insn *store, int64_t ahead)
{
	vitro_emit(s->e, "__builtin_prefetch(%s, 1);", address_ahead(s, store, ahead));
}

/* A walk from memory by masked loads and stores alone takes up to three times as long. */
void prefetch_short_rows(struct schedule *s, int dim, int64_t rows)
{
	const struct vitro_kernel *kernel = s->kernel;

	if (dim < 0 || !prefetch_pays(s))
		return;
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		int64_t size = vitro_dtype_size(i->dtype), bytes = i->at.stride[dim] * rows * size;

		if (is_access(i) && bytes > 0 && bytes <= SHORT_ROW_BYTES)
			vitro_emit(s->e, "PREFETCH(%s, " N ", %d);",
				   address_ahead(s, i, BYTES_AHEAD / size), bytes,
				   i->kind == VITRO_INSN_STORE);
	}
}

void prefetch_rows_in_lanes(struct schedule *s)
{
	const struct vitro_kernel *kernel = s->kernel;
	int64_t length = vitro_kernel_folded(kernel), all = s->lanes * length;

	if (kernel->form != VITRO_FORM_REDUCE || s->e->lane_dim < 0 || !prefetch_pays(s))
		return;
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		int64_t size = vitro_dtype_size(i->dtype);

		if (i->kind == VITRO_INSN_LOAD && !i->phase && i->operands[1] < 0 &&
		    i->at.stride[kernel->n_dims - 1] == 1 &&
		    i->at.stride[s->e->lane_dim] == length && all * size > 2 * CACHE_LINE)
			vitro_emit(s->e, "__builtin_prefetch(%s + r * (LANES - 1));",
				   address_ahead(s, i, vitro_max(all, 2 * BYTES_AHEAD / size)));
	}
}

/* The load of the one index that picks a whole row for @load, or NULL. */
static const struct vitro_insn *index_of_row(const struct vitro_kernel *kernel,
					     const struct vitro_insn *load)
{
	int lane_dim = kernel->n_parallel - 1;
	const struct vitro_insn *offset, *index;

	if (load->kind != VITRO_INSN_LOAD || load->operands[1] < 0 ||
	    load->at.stride[lane_dim] != 1)
		return NULL;
	offset = &kernel->insns[load->operands[1]];
	index = &kernel->insns[offset->operands[0]];
	return offset->operands[1] < 0 && index->kind == VITRO_INSN_LOAD &&
			       index->operands[1] < 0 && !index->n_guards &&
			       !index->at.stride[lane_dim] ?
		       index :
		       NULL;
}

/* Rows that share lines, where they use most of a table: each asks for its share of the one after. */
static void prefetch_next_table(struct schedule *s, const struct vitro_insn *load, int64_t rows)
{
	const struct vitro_insn *offset = &s->kernel->insns[load->operands[1]];
	int64_t table = offset->index.size * offset->index.stride,
		size = vitro_dtype_size(load->dtype);
	size_t all = s->code->plan->buffers[s->kernel->args[load->arg].buffer].size;

	if (table > 0 && table * size <= rows * CACHE_LINE && 2 * (size_t)table * size <= all)
		vitro_emit(s->e, "__builtin_prefetch(%s + %s * " N ");",
			   address_ahead(s, load, table), s->e->counters[s->e->n_counters - 1].name,
			   vitro_div_up(table, rows));
}

/* The index is not checked yet, but no address makes a prefetch fault. */
void prefetch_picked_rows(struct schedule *s, int64_t rows, int64_t length)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_emitter *e = s->e;
	const char *row = e->counters[e->n_counters - 1].name;

	if (kernel->form != VITRO_FORM_MAP || rows < 2 || e->worker || !prefetch_pays(s))
		return;
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		const struct vitro_insn *index = index_of_row(kernel, i);
		int64_t bytes = length * vitro_dtype_size(i->dtype);

		if (index && bytes < CACHE_LINE)
			prefetch_next_table(s, i, rows);
		if (!index || bytes < CACHE_LINE || bytes > PICKED_ROW_BYTES)
			continue;
		schedule_recount(s, vitro_emit_text(e, "MIN(%s + " N ", " N ")", row,
						    vitro_div_up(BYTES_AHEAD, bytes), rows - 1));
		vitro_emit(e, "PREFETCH(%s + *%s * " N ", " N ", 0);", address_ahead(s, i, 0),
			   address_ahead(s, index, 0), kernel->insns[i->operands[1]].index.stride,
			   bytes);
		schedule_recount(s, row);
	}
}

void prefetch_share_of_row(struct schedule *s, int dim, int64_t ahead, int64_t vectors)
{
	const struct vitro_kernel *kernel = s->kernel;

	if (!prefetch_pays(s))
		return;
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		int64_t row = i->at.stride[dim], share = vitro_div_up(row, vectors);
		int64_t bytes = share * vitro_dtype_size(i->dtype);

		/* A gather's own address stays at the start of its row. */
		if (is_access(i) && row > 0 && bytes <= SHORT_ROW_BYTES)
			vitro_emit(s->e, "PREFETCH(%s + i / LANES * " N ", " N ", %d);",
				   address_ahead(s, i, ahead * row),
				   i->at.stride[s->e->lane_dim] ? 0 : share, bytes,
				   i->kind == VITRO_INSN_STORE);
	}
}
