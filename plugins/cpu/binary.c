// SPDX-License-Identifier: Apache-2.0
/* From routines to loaded code: group them into files, compile what the cache lacks, and load. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler.h"
#include "cpu.h"

/* Starting the compiler costs as much as a few kernels do, so each file gets a good many. */
#define FILE_SIZE (24 << 10)

#define PASS_LIMIT 4

VITRO_EMBED(frame_prelude, "plugins/cpu/frame.jit.h");
VITRO_EMBED(dialect_prelude, "plugins/cpu/dialect.jit.h");
VITRO_EMBED(sums_source, "plugins/cpu/sums.jit.c");

/* A file of routines; with none, it is the one that sums stages. */
struct unit {
	struct vitro_code_file file;
	struct vitro_cache_key key;
	char *draft; /* while it is being compiled */
	struct cpu_compilation compilation;
};

struct build {
	struct vitro_context *ctx;
	struct cpu_device *device;
	const struct vitro_code *code;
	struct cpu_compiler compiler;
	struct vitro_cache *cache;
	struct unit *units;
	int n_units;
	bool compiled; /* something, in the pass that is under way */
};

static void group_routines(struct build *b, int lanes)
{
	struct vitro_code_file file = { .lanes = lanes };

	while (vitro_code_next_file(b->code, FILE_SIZE, &file))
		b->units[b->n_units++].file = file;
}

static void list_units(struct build *b)
{
	int lanes = b->device->target.isa->lanes;

	group_routines(b, lanes);
	group_routines(b, lanes / 2);
	group_routines(b, VITRO_CUSTOM_LANES);
	for (int i = 0; i < b->code->plan->n_taps; i++) {
		if (b->code->plan->taps[i].wants & VITRO_WANT_STATS) {
			b->units[b->n_units++].file.lanes = lanes;
			return;
		}
	}
}

static char *source_of(const struct build *b, const struct unit *unit)
{
	char defines[64];
	const char *const preludes[] = {
		defines,
		frame_prelude,
		dialect_prelude,
		vitro_prelude_scalar(),
		vitro_prelude_vector(),
		vitro_prelude_maths(),
		unit->file.end ? NULL : sums_source,
		NULL,
	};

	snprintf(defines, sizeof(defines), "#define LANES %d\n#define WIDE_LANES %d\n",
		 unit->file.lanes, b->device->target.isa->lanes / 2);
	return vitro_code_source(b->code, &unit->file, preludes);
}

static void drop_draft(struct unit *unit)
{
	unlink(unit->draft);
	free(unit->draft);
	unit->draft = NULL;
}

static int compile_unless_cached(struct build *b, struct unit *unit, const char *source)
{
	size_t size;
	void *cached = vitro_cache_read(b->cache, &unit->key, &size);
	int fd, status;

	if (cached) {
		free(cached);
		return 0;
	}
	b->compiled = true;
	vitro_log_message(b->ctx, VITRO_LOG_INFO, "compiling %s", unit->key.hex);
	fd = vitro_cache_draft(b->cache, &unit->draft);
	if (fd < 0)
		return fd;
	close(fd);
	unit->compilation.custom = unit->file.lanes == VITRO_CUSTOM_LANES;
	status = cpu_compiler_start(&b->compiler, source, unit->draft, &unit->compilation);
	if (status)
		drop_draft(unit);
	return status;
}

static int start_unit(struct build *b, struct unit *unit)
{
	char *source = source_of(b, unit);
	int status;

	if (!source)
		return VITRO_ENOMEM;
	status = vitro_cache_keep_source(b->cache, "c", &source);
	if (!status) {
		unit->key = vitro_cache_key(b->compiler.identity, source);
		status = vitro_cache_show_source(b->device->plugin, &unit->key, "c", source) ?:
				 compile_unless_cached(b, unit, source);
	}
	free(source);
	return status;
}

static int keep_draft(struct build *b, const struct unit *unit)
{
	struct vitro_mapping *object = vitro_map_file(b->ctx, unit->draft);
	int status;

	if (!object)
		return vitro_error_status(b->ctx);
	if (object->size)
		status = vitro_cache_write(b->cache, &unit->key, object->data, object->size);
	else
		status = vitro_fail(b->ctx, VITRO_ESYSTEM, "the C compiler '%s' wrote nothing",
				    b->compiler.path);
	vitro_mapping_unref(object);
	return status;
}

static int finish_unit(struct build *b, struct unit *unit)
{
	int status;

	if (!unit->draft)
		return 0;
	status = cpu_compiler_finish(&b->compiler, &unit->compilation) ?: keep_draft(b, unit);
	drop_draft(unit);
	if (status && unit->compilation.custom)
		return vitro_custom_blame(b->code, b->code->routines[unit->file.first].custom);
	return status;
}

/* One more than there are cores, as they are awaited in order and some take longer. */
static int compile_units(struct build *b)
{
	int started = 0, status = 0;

	for (int finished = 0; finished < started || (!status && finished < b->n_units);
	     finished++) {
		while (!status && started < b->n_units &&
		       started - finished <= b->device->target.cores)
			status = start_unit(b, &b->units[started++]);
		status = finish_unit(b, &b->units[finished]) ?: status;
	}
	return status;
}

/*
 * Compiling is slow, and an entry that was sound before it may be gone or cut short
 * after it, which dlopen() would die of. So the last pass finds them all sound.
 */
static int fill_cache(struct build *b)
{
	for (int pass = 0; pass < PASS_LIMIT; pass++) {
		int status;

		b->compiled = false;
		status = compile_units(b);
		if (status || !b->compiled)
			return status;
	}
	return vitro_fail(b->ctx, VITRO_ESYSTEM,
			  "the kernel cache keeps losing its entries; set VITRO_CACHE_DIR");
}

/*
 * A child that was forked while a thread loaded or unloaded a library would hang in its
 * own first dlopen(). So a fork waits for that. The lock is the process's, as the linker is.
 */
static pthread_mutex_t linker = PTHREAD_MUTEX_INITIALIZER;

static void enter_linker(void)
{
	pthread_mutex_lock(&linker);
}

static void leave_linker(void)
{
	pthread_mutex_unlock(&linker);
}

static __attribute__((constructor)) void make_forks_wait(void)
{
	pthread_atfork(enter_linker, leave_linker, leave_linker);
}

static int find_symbol(struct build *b, void *library, const char *name, void *function)
{
	void *symbol = dlsym(library, name);

	memcpy(function, &symbol, sizeof(symbol));
	return symbol ? 0 :
			vitro_fail(b->ctx, VITRO_ESYSTEM, "cannot load a kernel: %s", dlerror());
}

static int load_unit(struct build *b, const struct unit *unit, struct cpu_binary *binary)
{
	char *path = vitro_cache_path(b->cache, &unit->key), name[32];
	void *library;
	int status = 0;

	if (!path)
		return vitro_fail_memory(b->ctx);
	enter_linker();
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	leave_linker();
	free(path);
	if (!library)
		return vitro_fail(b->ctx, VITRO_ESYSTEM, "cannot load kernels: %s", dlerror());
	binary->libraries[binary->n_libraries++] = library;
	if (!unit->file.end)
		return find_symbol(b, library, "add_stage", &binary->add_stage) ?:
			       find_symbol(b, library, "measure_stage", &binary->measure_stage);
	for (int i = unit->file.first; i < unit->file.end && !status; i++) {
		snprintf(name, sizeof(name), VITRO_ROUTINE_PREFIX "%d", i);
		if (vitro_code_file_has(b->code, &unit->file, i))
			status = find_symbol(b, library, name, &binary->kernels[i]);
	}
	return status;
}

static int build_units(struct build *b, struct cpu_binary *binary)
{
	int status = cpu_compiler_find(&b->compiler, b->device->plugin, &b->device->target);

	if (status)
		goto clear_compiler;
	b->cache = vitro_cache_open(b->device->plugin, &b->device->cache_warned);
	status = b->cache ? fill_cache(b) : vitro_error_status(b->ctx);
	for (int i = 0; i < b->n_units && !status; i++)
		status = load_unit(b, &b->units[i], binary);
	vitro_cache_close(b->cache);
clear_compiler:
	cpu_compiler_clear(&b->compiler);
	return status;
}

int cpu_binary_build(struct cpu_binary *binary, struct cpu_device *device,
		     const struct vitro_code *code)
{
	struct build b = { device->base.ctx, device, code };
	int room = code->n_routines + 1, status;

	b.units = calloc(room, sizeof(*b.units));
	binary->libraries = calloc(room, sizeof(*binary->libraries));
	binary->kernels = calloc(room, sizeof(*binary->kernels));
	if (b.units && binary->libraries && binary->kernels) {
		list_units(&b);
		status = build_units(&b, binary);
	} else {
		status = vitro_fail_memory(b.ctx);
	}
	free(b.units);
	return status;
}

void cpu_binary_clear(struct cpu_binary *binary)
{
	enter_linker();
	for (int i = 0; i < binary->n_libraries; i++)
		dlclose(binary->libraries[i]);
	leave_linker();
	free(binary->libraries);
	free(binary->kernels);
}
