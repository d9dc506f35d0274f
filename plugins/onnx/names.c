// SPDX-License-Identifier: Apache-2.0
#include "names.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* The bucket that holds @name, or else the free one where it belongs. */
static int *find_bucket(const struct onnx_names *table, const char *name)
{
	for (size_t probe = XXH3_64bits(name, strlen(name));; probe++) {
		int *bucket = &table->buckets[probe & (table->n_buckets - 1)];

		if (!*bucket || !strcmp(table->names[*bucket - 1], name))
			return bucket;
	}
}

int onnx_names_find(const struct onnx_names *table, const char *name)
{
	return table->count ? *find_bucket(table, name) - 1 : -1;
}

static bool grow(struct onnx_names *table)
{
	size_t n_buckets = table->n_buckets ? 4 * table->n_buckets : 256;
	int *buckets = calloc(n_buckets, sizeof(*buckets));

	if (!buckets)
		return false;
	free(table->buckets);
	table->buckets = buckets;
	table->n_buckets = n_buckets;
	for (int i = 0; i < table->count; i++)
		*find_bucket(table, table->names[i]) = i + 1;
	return true;
}

int onnx_names_add(struct onnx_names *table, const char *name)
{
	if ((size_t)table->count >= table->n_buckets / 2 && !grow(table))
		return -1;
	if (!vitro_push(table->names, table->count, table->capacity))
		return -1;
	table->names[table->count - 1] = name;
	*find_bucket(table, name) = table->count;
	return table->count - 1;
}

void onnx_names_clear(struct onnx_names *table)
{
	free(table->names);
	free(table->buckets);
	*table = (struct onnx_names){ 0 };
}
