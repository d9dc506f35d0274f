// SPDX-License-Identifier: Apache-2.0
/* Questions that lowerings ask of a kernel. */
#include <vitro/kernel.h>

struct vitro_dims vitro_dims_range(int first, int end)
{
	struct vitro_dims dims = { 0 };

	for (int d = first; d < end; d++)
		dims.dim[dims.count++] = d;
	return dims;
}

int64_t vitro_dims_extent(const struct vitro_kernel *kernel, const struct vitro_dims *dims)
{
	int64_t extent = 1;

	for (int i = 0; i < dims->count; i++)
		extent *= kernel->size[dims->dim[i]];
	return extent;
}

int vitro_affine_run(const struct vitro_kernel *kernel, const struct vitro_affine *at, int first,
		     int end)
{
	for (int d = end - 1; d > first; d--)
		if (at->stride[d - 1] != at->stride[d] * kernel->size[d])
			return d;
	return first;
}

int vitro_kernel_run(const struct vitro_kernel *kernel, int first, int end)
{
	for (int i = 0; i < kernel->n_insns; i++) {
		const struct vitro_insn *insn = &kernel->insns[i];

		first = vitro_affine_run(kernel, &insn->at, first, end);
		for (int j = 0; j < insn->n_guards; j++)
			first = vitro_affine_run(kernel, &insn->guards[j].at, first, end);
	}
	for (int level = 0; level < 2; level++)
		first = vitro_affine_run(kernel, &kernel->tap_at[level], first, end);

	/* The count of chunks is no part of any inner address. */
	return kernel->chunk && first == 0 && end > 1 ? 1 : first;
}

const struct vitro_insn *vitro_kernel_fold(const struct vitro_kernel *kernel)
{
	for (int i = 0; i < kernel->n_insns; i++)
		if (kernel->insns[i].kind == VITRO_INSN_FOLD)
			return &kernel->insns[i];
	return NULL;
}

int vitro_kernel_next_fold(const struct vitro_kernel *kernel, int phase, int from)
{
	for (int i = from; i < kernel->n_insns; i++)
		if (kernel->insns[i].kind == VITRO_INSN_FOLD && kernel->insns[i].phase == phase + 1)
			return i;
	return -1;
}

int64_t vitro_kernel_folded(const struct vitro_kernel *kernel)
{
	struct vitro_dims dims = vitro_dims_range(kernel->n_parallel, kernel->n_dims);

	return kernel->chunk ?: vitro_dims_extent(kernel, &dims);
}

bool vitro_insn_can_fault(const struct vitro_insn *insn)
{
	if (insn->kind != VITRO_INSN_COMPUTE)
		return insn->kind == VITRO_INSN_OFFSET;
	return (insn->op == VITRO_OP_DIV || insn->op == VITRO_OP_REM) &&
	       vitro_dtype_kind(insn->dtype) != VITRO_KIND_FLOAT;
}

bool vitro_kernel_watched(const struct vitro_kernel *kernel)
{
	for (int i = 0; i < kernel->n_taps; i++)
		if (kernel->taps[i].wants)
			return true;
	return false;
}
