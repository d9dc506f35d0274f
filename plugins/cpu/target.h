/* SPDX-License-Identifier: Apache-2.0 */
/* The machine that kernels are made for. */
#ifndef VITRO_CPU_TARGET_H
#define VITRO_CPU_TARGET_H

#include <vitro/plugin.h>

#define CACHE_LINE 64
#define L1_WAY_BYTES 4096

struct cpu_isa {
	const char *name;
	int lanes; /* f32s in a register */
	int registers;
	const char *flags[7]; /* for the compiler; ends with NULL */
};

struct cpu_target {
	const struct cpu_isa *isa;
	bool has_vnni; /* in the vectors of that set */
	bool has_adders; /* that work while the multipliers do, with registers to feed both */
	bool has_prefetchw; /* which takes a line from another core before a store needs it */
	bool always_pairs;
	int cores; /* that this process may use */
	size_t l2_size;
	size_t l3_size; /* or 0 */
	char model[64];
};

int cpu_target_find(struct vitro_plugin *plugin, struct cpu_target *target);

static inline int64_t cpu_vector_bytes(const struct cpu_target *target)
{
	return target->isa->lanes * sizeof(float);
}

static inline bool cpu_has_narrow_vectors(const struct cpu_target *target)
{
	return cpu_vector_bytes(target) < CACHE_LINE;
}

/* Whether rows so many @bytes apart all fall into so few @sets of the L1 cache. */
static inline bool cpu_crowds_sets(int64_t bytes, int sets)
{
	return bytes % (L1_WAY_BYTES / sets) == 0;
}

#endif
