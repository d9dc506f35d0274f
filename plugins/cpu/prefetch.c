// SPDX-License-Identifier: Apache-2.0
/* Asking for lines early, where the processor's own prefetching falls short. */
#include "schedule.h"

#define BYTES_AHEAD 1024
#define SHORT_ROW_BYTES 256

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
