// SPDX-License-Identifier: Apache-2.0
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sleef.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler.h"

#define ARGV_LIMIT 48

static const char *const flags[] = {
	"-std=gnu11",
	"-ffp-contract=off", /* every primitive rounds its own result */
	"-fno-math-errno",
	"-fno-stack-protector",
	"-fno-strict-aliasing",
	"-fPIC",
	"-shared",
	"-pipe",
	NULL,
};

static const char *const generated_flags[] = {
	"-O1", /* -O2 takes longer, and finds nothing more in code this explicit */
	"-fcaller-saves", /* a tap's rare call must not cost its loop the registers */
	"-falign-loops=64", /* Zen 3 mispredicts the end of a short loop that straddles two lines */
	"-fwrapv",
	"-nostdlib",
	"-w",
	NULL,
};

static const char *const custom_flags[] = {
	"-O3",
	"-fvisibility=hidden", /* or a kernel called step() or index() would be the C library's */
	"-Wl,-z,defs",
	NULL,
};

static const char *const debug_flags[] = { "-O0", "-g", NULL };

static bool is_program(const char *path, struct stat *status)
{
	return !stat(path, status) && S_ISREG(status->st_mode) && !access(path, X_OK);
}

/* Only absolute folders are searched: the working directory is no place to find a compiler. */
static char *search(const char *name, struct stat *status)
{
	const char *folders = secure_getenv("PATH") ?: "/usr/bin:/bin";
	char *path;

	if (strchr(name, '/'))
		return is_program(name, status) ? strdup(name) : NULL;
	for (int length; *folders; folders += length + (folders[length] == ':')) {
		length = strcspn(folders, ":");
		if (folders[0] != '/' || asprintf(&path, "%.*s/%s", length, folders, name) < 0)
			continue;
		if (is_program(path, status))
			return path;
		free(path);
	}
	return NULL;
}

static int append(const char **argv, int count, const char *const *words)
{
	while (*words)
		argv[count++] = *words++;
	argv[count] = NULL;
	return count;
}

/* Kernels link to the copy that is loaded, which needs no development package. */
static const char *sleef_path(void)
{
	Dl_info found;

	return dladdr(Sleef_sin_u10, &found) ? found.dli_fname : "-lsleef";
}

static void fill_argv(const struct cpu_compiler *compiler, const char **argv, const char *output,
		      bool custom)
{
	int count = append(argv, 0, (const char *[]){ compiler->path, NULL });

	count = append(argv, append(argv, count, flags), compiler->target->isa->flags);
	if (compiler->target->has_prefetchw)
		count = append(argv, count, (const char *[]){ "-mprfchw", NULL });
	count = append(argv, count, custom ? custom_flags : generated_flags);
	if (compiler->debug)
		count = append(argv, count, debug_flags);
	count = append(argv, count,
		       (const char *[]){ "-o", output, "-x", "c", "-", "-x", "none", NULL });
	append(argv, count, (const char *[]){ "-Wl,--as-needed", sleef_path(), "-lm", NULL });
}

int cpu_compiler_find(struct cpu_compiler *compiler, struct vitro_plugin *plugin,
		      const struct cpu_target *target)
{
	const char *name = vitro_param_string(plugin, "cc"), *argv[ARGV_LIMIT];
	struct stat status = { 0 };
	size_t size;
	FILE *identity;

	*compiler =
		(struct cpu_compiler){ vitro_plugin_context(plugin), target, search(name, &status),
				       vitro_param_bool(plugin, "vitro.debug") };
	if (!compiler->path)
		return vitro_fail(
			compiler->ctx, VITRO_ESYSTEM,
			"cannot find the C compiler '%s', which the cpu backend needs: install gcc or clang, or name one in cpu.cc",
			name);
	identity = vitro_open_text(&compiler->identity, &size);
	if (!identity)
		return vitro_fail_memory(compiler->ctx);
	fprintf(identity, "%jd %jd", (intmax_t)status.st_size, (intmax_t)status.st_mtime);
	for (int custom = 0; custom < 2; custom++) {
		fill_argv(compiler, argv, "", custom);
		for (int i = 0; argv[i]; i++)
			fprintf(identity, " %s", argv[i]);
	}
	return vitro_close_stream(identity) ? vitro_fail_memory(compiler->ctx) : 0;
}

void cpu_compiler_clear(struct cpu_compiler *compiler)
{
	free(compiler->path);
	free(compiler->identity);
}

/* Returns an errno. */
static int spawn(const struct cpu_compiler *compiler, const char *output, int input,
		 struct cpu_compilation *compilation)
{
	posix_spawn_file_actions_t actions;
	const char *argv[ARGV_LIMIT];
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return error;
	fill_argv(compiler, argv, output, compilation->custom);
	error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && !error; fd++)
		error = posix_spawn_file_actions_adddup2(&actions, compilation->messages, fd);
	if (!error)
		error = posix_spawn(&compilation->pid, compiler->path, &actions, NULL,
				    (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

/* Files in memory, unlike pipes, never make either side wait. */
int cpu_compiler_start(const struct cpu_compiler *compiler, const char *source, const char *output,
		       struct cpu_compilation *compilation)
{
	int input = memfd_create("kernels.c", MFD_CLOEXEC), error;

	compilation->messages = memfd_create("messages", MFD_CLOEXEC);
	if (input < 0 || compilation->messages < 0 || dprintf(input, "%s", source) < 0 ||
	    lseek(input, 0, SEEK_SET))
		error = errno;
	else
		error = spawn(compiler, output, input, compilation);
	if (input >= 0)
		close(input);
	if (!error)
		return 0;
	if (compilation->messages >= 0)
		close(compilation->messages);
	return vitro_fail(compiler->ctx, VITRO_ESYSTEM, "cannot run the C compiler '%s': %s",
			  compiler->path, strerror(error));
}

/* Where the application reaps children itself, the status is lost, and the output must tell. */
int cpu_compiler_finish(const struct cpu_compiler *compiler, struct cpu_compilation *compilation)
{
	char said[4096];
	ssize_t length;
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(compilation->pid, &status, 0));
	length = vitro_max(pread(compilation->messages, said, sizeof(said), 0), 0);
	close(compilation->messages);
	if (!status)
		return 0;
	vitro_fail(compiler->ctx, VITRO_ESYSTEM, "the C compiler '%s' %s %d", compiler->path,
		   WIFEXITED(status) ? "failed with status" : "was killed by signal",
		   WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	length -= length && said[length - 1] == '\n';
	if (length)
		vitro_fail(compiler->ctx, VITRO_ESYSTEM, "%s:\n%.*s", vitro_error(compiler->ctx),
			   (int)length, said);
	return VITRO_ESYSTEM;
}
