/* SPDX-License-Identifier: Apache-2.0 */
/* Copying an operand of a kernel into a form that its loops can read without a test or a stride. */
#ifndef VITRO_CPU_REPACK_H
#define VITRO_CPU_REPACK_H

#include <vitro/compiler.h>

/* A dense copy, built one dimension at a time, outermost first. Zeros fill where a guard fails. */
struct repack {
	int n_dims;
	int64_t size[VITRO_MAX_DIMS];
	struct vitro_affine from;
	struct vitro_affine to;
	int n_guards;
	struct vitro_guard guards[VITRO_MAX_WINDOW];
};

/* A step along it is @stride in the operand, and @step in guard number @guard, unless that is -1. */
void repack_add_dim(struct repack *repack, int64_t size, int64_t stride, int guard, int64_t step);

/*
 * Lower the copy, in the fold's type, and replace @kernel by one whose
 * instruction @load reads it, without guards. The caller sets the address.
 */
int repack_lower(const struct repack *repack, struct vitro_code *code, struct vitro_kernel **kernel,
		 int load);

/* Where @load has guards or is narrower than the fold, make it read a padded and widened copy. */
int repack_plain(struct vitro_code *code, struct vitro_kernel **kernel, int load);

#endif
