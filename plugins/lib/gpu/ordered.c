// SPDX-License-Identifier: Apache-2.0
/* Scans, sorts and scatters: kernels with points that must be taken in order. */
#include "schedule.h"

/* Such a kernel often has few work items, and small groups spread them over more cores. */
#define GROUP_SIZE 64

bool gpu_claims_ordered(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	return kernel->form == VITRO_FORM_SCAN || kernel->form == VITRO_FORM_SORT ||
	       kernel->form == VITRO_FORM_SCATTER;
}

/* Opens a scope in which "i" counts @count work items. */
static void begin_items(struct gpu_schedule *s, struct vitro_code *code,
			const struct vitro_kernel *kernel, int64_t count)
{
	int size = vitro_min(GROUP_SIZE, gpu_limits_of(code)->group_size);

	gpu_begin(s, code, kernel,
		  &(struct gpu_grid){ vitro_div_up(count, size), size, .repeats = true });
	vitro_emit(s->e, "const %s i = unit * %d + item;", s->index, size);
	vitro_emit(s->e, "if (i < " N ") {", count);
}

static int end_items(struct gpu_schedule *s)
{
	vitro_emit(s->e, "}");
	return gpu_end(s);
}

static void open_loop(struct gpu_schedule *s, int64_t count)
{
	vitro_emit(s->e, "for (%s r = 0; r < " N "; r++) {", s->index, count);
}

static void emit_insns(struct gpu_schedule *s, int first, int end)
{
	for (int i = first; i < end; i++)
		vitro_emit_insn(s->e, i);
}

static int lower_scan(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	const struct vitro_insn *fold = vitro_kernel_fold(kernel);
	int index = fold - kernel->insns;
	struct gpu_schedule s;

	begin_items(&s, code, kernel, gpu_extent(kernel, 0, kernel->n_parallel));
	gpu_bind(&s, 0, kernel->n_parallel, "i");
	gpu_bind(&s, kernel->n_parallel, kernel->n_dims, "r");
	vitro_emit(s.e, "%s total = %s;", vitro_emit_type(s.e, fold->dtype),
		   vitro_emit_literal(s.e, fold->dtype, vitro_op_identity(fold->op, fold->dtype)));
	open_loop(&s, vitro_kernel_folded(kernel));
	emit_insns(&s, 0, index);
	vitro_emit(s.e, "total = %s;", vitro_emit_fold_step(s.e, fold, "total"));
	vitro_emit_define(s.e, index, "total");
	emit_insns(&s, index + 1, kernel->n_insns);
	vitro_emit(s.e, "}");
	return end_items(&s);
}

/* Whether @a comes strictly before @b. NaN is last, and a bool's register holds 0 or -1. */
static const char *precedes(struct vitro_emitter *e, enum vitro_dtype dtype, const char *a,
			    const char *b)
{
	if (vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT)
		return vitro_emit_text(e, "(%s == %s && !(%s <= %s))", a, a, b, a);
	return vitro_emit_text(e, "(%s %c %s)", a, dtype == VITRO_BOOL ? '>' : '<', b);
}

/* Each element finds its own place, by counting those that come before it. */
static int lower_sort(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	const struct vitro_insn *fold = vitro_kernel_fold(kernel);
	enum vitro_dtype dtype = kernel->insns[fold->operands[0]].dtype;
	int64_t length = vitro_kernel_folded(kernel);
	int index = fold - kernel->insns;
	struct gpu_schedule s;
	const char *key;

	begin_items(&s, code, kernel, gpu_extent(kernel, 0, kernel->n_dims));
	key = vitro_emit_name(s.e, fold->operands[0]);
	vitro_emit(s.e, "const %s line = i / " N ", own = i %% " N ";", s.index, length, length);
	vitro_emit(s.e, "%s r = own, place = 0;", s.index);
	gpu_bind(&s, 0, kernel->n_parallel, "line");
	gpu_bind(&s, kernel->n_parallel, kernel->n_dims, "r");
	emit_insns(&s, 0, index);
	vitro_emit(s.e, "const %s mine = %s;", vitro_emit_type(s.e, dtype), key);
	open_loop(&s, length);
	emit_insns(&s, 0, index);
	vitro_emit(s.e, "place += r < own ? !%s : %s;", precedes(s.e, dtype, "mine", key),
		   precedes(s.e, dtype, key, "mine"));
	vitro_emit(s.e, "}");
	vitro_emit(s.e, "r = place;");
	vitro_emit_define(s.e, index, "own");
	emit_insns(&s, index + 1, kernel->n_insns);
	return end_items(&s);
}

/* Work items share the dimensions that are apart, and each takes the others in order. */
static int lower_scatter(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	struct vitro_dims apart = { 0 }, ordered = { 0 };
	struct gpu_schedule s;

	for (int d = 0; d < kernel->n_dims; d++) {
		struct vitro_dims *dims = kernel->apart & 1U << d ? &apart : &ordered;

		dims->dim[dims->count++] = d;
	}
	begin_items(&s, code, kernel, vitro_dims_extent(kernel, &apart));
	vitro_emit_bind(s.e, &apart, "i");
	vitro_emit_bind(s.e, &ordered, "r");
	open_loop(&s, vitro_dims_extent(kernel, &ordered));
	emit_insns(&s, 0, kernel->n_insns);
	vitro_emit(s.e, "}");
	return end_items(&s);
}

int gpu_lower_ordered(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	if (kernel->form == VITRO_FORM_SCAN)
		return lower_scan(kernel, code);
	return kernel->form == VITRO_FORM_SORT ? lower_sort(kernel, code) :
						 lower_scatter(kernel, code);
}
