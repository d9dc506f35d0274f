// SPDX-License-Identifier: Apache-2.0
/* The CPU backend: its parameters, its device, and what it registers. */
#include <inttypes.h>
#include <stdlib.h>

#include "cpu.h"
#include "schedule.h"

#define THREAD_LIMIT 1024

static int find_target(struct vitro_plugin *plugin, int index, struct cpu_target *target)
{
	if (index)
		return vitro_fail(vitro_plugin_context(plugin), VITRO_EINVAL,
				  "no device cpu:%d: all cores are one device, cpu:0", index);
	return cpu_target_find(plugin, target);
}

static char *cpu_describe(struct vitro_plugin *plugin, int index)
{
	struct cpu_target target = { 0 };
	char *text;

	if (find_target(plugin, index, &target) || !target.isa)
		return NULL;
	if (asprintf(&text, "%s, %d core%s, %s, %zu KiB of L2", target.model, target.cores,
		     target.cores == 1 ? "" : "s", target.isa->name, target.l2_size >> 10) >= 0)
		return text;
	vitro_fail_memory(vitro_plugin_context(plugin));
	return NULL;
}

static int count_threads(struct cpu_device *device)
{
	int64_t threads = vitro_param_int(device->plugin, "vitro.threads") ?:
				  vitro_param_int(device->plugin, "threads");

	if (threads < 0 || threads > THREAD_LIMIT)
		return vitro_fail(device->base.ctx, VITRO_EINVAL,
				  "cannot run on %" PRId64
				  " threads: give 1 to %d, or 0 for every core",
				  threads, THREAD_LIMIT);
	device->threads = vitro_param_bool(device->plugin, "vitro.serial") ? 1 :
			  threads					   ?:
									     device->target.cores;
	return 0;
}

static struct vitro_device *cpu_open(struct vitro_plugin *plugin, int index)
{
	struct vitro_context *ctx = vitro_plugin_context(plugin);
	struct cpu_device *device = calloc(1, sizeof(*device));

	if (!device) {
		vitro_fail_memory(ctx);
		return NULL;
	}
	device->base.ctx = ctx;
	device->plugin = plugin;
	if (!find_target(plugin, index, &device->target) && !count_threads(device))
		device->pool = cpu_pool_new(ctx, device->threads);
	if (device->pool)
		return &device->base;
	free(device);
	return NULL;
}

static void cpu_close(struct vitro_device *base)
{
	struct cpu_device *device = vitro_container_of(base, struct cpu_device, base);

	cpu_pool_free(device->pool);
	free(device);
}

static const struct vitro_code *code_of(struct vitro_executable *executable)
{
	return &vitro_container_of(executable, struct cpu_executable, base)->code;
}

static bool cpu_may_alias(struct vitro_executable *executable, int input, int output)
{
	return vitro_code_may_alias(code_of(executable), input, output);
}

static int cpu_show(struct vitro_executable *executable, const char *stage, FILE *out)
{
	return vitro_code_show(code_of(executable), stage, out);
}

static const struct vitro_pass passes[] = {
	VITRO_PLAN_PASSES,
	{ "tile", "multiply matrices and convolve in register tiles, on packed operands" },
	{ "pairs", "multiply by constant weights with fewer products, and other rounding" },
	{ "winograd", "convolve 3x3 windows with fewer products, and other rounding" },
	{ 0 },
};

static const struct vitro_level levels[] = {
	[CPU_MAIN] = { "main", "the whole tensor" },
	[CPU_L2] = { "L2", "a block of a product, or all that one task streams through" },
	[CPU_L1] = { "L1", "a register tile, a Winograd patch, or a stretch of a row" },
	{ 0 },
};

static const struct vitro_backend_ops backend = {
	.name = "cpu",
	.passes = passes,
	.levels = levels,
	.taps = true,
	.flags = true,
	.control = true,
	.describe = cpu_describe,
	.open = cpu_open,
	.close = cpu_close,
	.compile = cpu_compile,
	.destroy = cpu_destroy,
	.launch = cpu_launch,
	.may_alias = cpu_may_alias,
	.show = cpu_show,
	.monitors = true,
	.measure = cpu_measure,
};

static int cpu_init(struct vitro_plugin *plugin)
{
	static const struct vitro_lowering_ops *const lowerings[] = {
		&cpu_blocks,	&cpu_columns, &cpu_rows,     &cpu_product, &cpu_pairs, &cpu_ranks,
		&cpu_depthwise, &cpu_slide,   &cpu_winograd, &cpu_scan,	   &cpu_sort,  &cpu_scatter,
		&cpu_point,	&cpu_serial,  &cpu_custom,   &cpu_relay,   &cpu_moves,
	};
	int status = vitro_register_backend(plugin, &backend);

	for (int i = 0; i < VITRO_ARRAY_SIZE(lowerings) && !status; i++)
		status = vitro_register_lowering(plugin, lowerings[i]);
	return status;
}

static const struct vitro_param params[] = {
	{ "threads", VITRO_PARAM_INT, "0", "threads where vitro.threads is 0; 0 is every core" },
	{ "cc", VITRO_PARAM_STRING, "cc",
	  "the C compiler for kernels: gcc 12 or clang 14, or later" },
	{ "isa", VITRO_PARAM_STRING, "auto",
	  "the vectors to use: auto, avx512, avx2, sse2 or neon" },
	{ "always_pair", VITRO_PARAM_BOOL, "false",
	  "use the pass 'pairs' even where it gains nothing, to try its rounding" },
	{ "source_dir", VITRO_PARAM_STRING, "", "a folder to write the kernels' source to" },
	{ 0 },
};

VITRO_PLUGIN(.name = "cpu", .summary = "compiles fused, vectorised kernels for all cores",
	     .params = params, .init = cpu_init);
