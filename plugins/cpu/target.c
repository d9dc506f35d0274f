// SPDX-License-Identifier: Apache-2.0
/* Finding the instruction set, the cores and the caches. */
#include <errno.h>
#include <hwloc.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "target.h"

/* Where the system does not say. */
#define USUAL_L2_SIZE (512 << 10)

/* Widest first. The flags name every feature that kernels use, so the cache key does too. */
static const struct cpu_isa isas[] = {
#if defined(__x86_64__)
	{ "avx512",
	  16,
	  32,
	  { "-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq", "-mfma", "-mf16c" } },
	{ "avx2", 8, 16, { "-mavx2", "-mfma", "-mf16c" } },
	{ "sse2", 4, 16, { "-msse2" } },
#elif defined(__aarch64__)
	{ "neon", 4, 32 },
#else
	{ "generic", 4, 16 },
#endif
};

static const struct cpu_isa *widest_isa(void)
{
#if defined(__x86_64__)
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
		return &isas[2];
	if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw") ||
	    !__builtin_cpu_supports("avx512dq"))
		return &isas[1];
#endif
	return &isas[0];
}

#if defined(__x86_64__)
static bool has_prefetchw(void)
{
	unsigned int a, b, c, d;

	return __get_cpuid(0x80000001, &a, &b, &c, &d) && c & bit_PRFCHW;
}
#endif

static int choose_isa(struct vitro_plugin *plugin, struct cpu_target *target)
{
	const char *wanted = vitro_param_string(plugin, "isa");
	char choices[64] = "auto", *end = strchr(choices, '\0');

	for (target->isa = widest_isa(); target->isa < isas + VITRO_ARRAY_SIZE(isas);
	     target->isa++) {
		if (!strcmp(wanted, "auto") || !strcmp(wanted, target->isa->name))
			return 0;
		end = stpcpy(stpcpy(end, ", "), target->isa->name);
	}
	return vitro_fail(vitro_plugin_context(plugin), VITRO_EINVAL,
			  "cpu.isa cannot be '%s' on this processor: choose from %s", wanted,
			  choices);
}

/* The whole cores that one cgroup's "QUOTA PERIOD" allows. */
static long quota_in(const char *group)
{
	char path[PATH_MAX], line[64], *rest;
	long quota, period;
	FILE *file;

	if (snprintf(path, sizeof(path), "/sys/fs/cgroup%s/cpu.max", group) >= (int)sizeof(path))
		return INT_MAX;
	file = fopen(path, "re");
	if (!file)
		return INT_MAX;
	rest = fgets(line, sizeof(line), file);
	fclose(file);
	if (!rest)
		return INT_MAX;
	quota = strtol(line, &rest, 10);
	period = strtol(rest, NULL, 10);
	return quota > 0 && period > 0 ? vitro_max(quota / period, 1) : INT_MAX;
}

/* hwloc knows a cgroup's set of cores, but not its share of their time. */
static long cgroup_quota(void)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[PATH_MAX], *cut;
	long cores = INT_MAX;

	if (!file)
		return cores;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, "0::", 3) != 0)
			continue;
		for (cut = strchr(line, '\n'); cut; cut = strrchr(line, '/')) {
			*cut = '\0';
			cores = vitro_min(cores, quota_in(line + 3));
		}
	}
	fclose(file);
	return cores;
}

/* Zen 3 has such adders too, but with its 16 registers, pairs gain only 3%. */
static bool is_zen5_or_later(hwloc_obj_t package)
{
	const char *vendor = hwloc_obj_get_info_by_name(package, "CPUVendor");
	const char *family = hwloc_obj_get_info_by_name(package, "CPUFamilyNumber");

	return vendor && family && !strcmp(vendor, "AuthenticAMD") &&
	       strtol(family, NULL, 10) >= 0x1a;
}

static void read_topology(hwloc_topology_t topology, struct cpu_target *target)
{
	hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
	hwloc_obj_t l2 = hwloc_get_obj_by_type(topology, HWLOC_OBJ_L2CACHE, 0);
	hwloc_obj_t l3 = hwloc_get_obj_by_type(topology, HWLOC_OBJ_L3CACHE, 0);
	const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
	int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);

	target->cores = vitro_min(hwloc_get_nbobjs_by_depth(topology, depth), cgroup_quota());
	target->l2_size = l2 && l2->attr->cache.size ? l2->attr->cache.size : USUAL_L2_SIZE;
	target->l3_size = l3 ? l3->attr->cache.size : 0;
	target->has_adders = package && is_zen5_or_later(package);
	snprintf(target->model, sizeof(target->model), "%s", model ?: "processor");
}

int cpu_target_find(struct vitro_plugin *plugin, struct cpu_target *target)
{
	hwloc_topology_t topology;
	int failed;

	if (hwloc_topology_init(&topology))
		return vitro_fail_memory(vitro_plugin_context(plugin));
	hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
						   HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
						   HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
	failed = hwloc_topology_load(topology) ? errno ?: EIO : 0;
	if (!failed)
		read_topology(topology, target);
	hwloc_topology_destroy(topology);
	if (failed)
		return vitro_fail(vitro_plugin_context(plugin), VITRO_ESYSTEM,
				  "cannot read the processor's topology: %s", strerror(failed));
	failed = choose_isa(plugin, target);
	if (failed)
		return failed;
	target->has_adders &= target->isa->registers >= 32;
	target->always_pairs = vitro_param_bool(plugin, "always_pair");
#if defined(__x86_64__)
	target->has_prefetchw = has_prefetchw();
	target->has_vnni = target->isa == isas && __builtin_cpu_supports("avx512vnni");
#endif
	return 0;
}
