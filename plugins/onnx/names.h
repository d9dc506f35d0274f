/* SPDX-License-Identifier: Apache-2.0 */
/* A hash table that numbers strings in the order in which they are added. */
#ifndef ONNX_NAMES_H
#define ONNX_NAMES_H

#include <vitro/util.h>

/* Start from { 0 }. */
struct onnx_names {
	const char **names; /* by number; not copied */
	int count;
	int capacity;
	int *buckets; /* a number plus one, or 0 where free */
	size_t n_buckets;
};

/* The number of @name, or -1. */
int onnx_names_find(const struct onnx_names *table, const char *name);

/* The number of @name, which is new, or -1 without memory. */
int onnx_names_add(struct onnx_names *table, const char *name);
void onnx_names_clear(struct onnx_names *table);

#endif
