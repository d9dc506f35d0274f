// SPDX-License-Identifier: Apache-2.0
/* The strides of a contraction's operands say what each of its dimensions is. */
#include <vitro/product.h>

static bool stands_still(const struct vitro_insn *load, int dim)
{
	for (int i = 0; i < load->n_guards; i++)
		if (load->guards[i].at.stride[dim])
			return false;
	return !load->at.stride[dim];
}

bool vitro_product_find(struct vitro_product *product, const struct vitro_kernel *kernel)
{
	const struct vitro_insn *fold = vitro_kernel_fold(kernel);
	int last = kernel->n_parallel - 1;

	if (kernel->form != VITRO_FORM_CONTRACT || last < 0)
		return false;
	*product = (struct vitro_product){
		.left = &kernel->insns[fold->operands[0]],
		.right = &kernel->insns[fold->operands[1]],
		.columns = vitro_dims_range(last, last + 1),
		.n_columns = kernel->size[last],
		.depth = vitro_kernel_folded(kernel),
	};
	for (int d = 0; d < last; d++) {
		struct vitro_dims *role =
			stands_still(product->right, d) ? &product->rows : &product->batch;

		role->dim[role->count++] = d;
	}
	product->n_batches = vitro_dims_extent(kernel, &product->batch);
	product->n_rows = vitro_dims_extent(kernel, &product->rows);
	return stands_still(product->left, last);
}

bool vitro_product_has_tiles(const struct vitro_kernel *kernel)
{
	enum vitro_dtype dtype = vitro_kernel_fold(kernel)->dtype;

	return vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT || vitro_dtype_size(dtype) == 4;
}
