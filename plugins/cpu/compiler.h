/* SPDX-License-Identifier: Apache-2.0 */
/* Running the system's C compiler: by argv, with no shell, and with the source on its input. */
#ifndef VITRO_CPU_COMPILER_H
#define VITRO_CPU_COMPILER_H

#include <sys/types.h>

#include "target.h"

struct cpu_compiler {
	struct vitro_context *ctx;
	const struct cpu_target *target;
	char *path;
	bool debug;
	char *identity; /* changes with the compiler, or its flags */
};

struct cpu_compilation {
	bool custom; /* the source is the user's; the caller sets this */
	pid_t pid;
	int messages; /* what the compiler says is read from here */
};

int cpu_compiler_find(struct cpu_compiler *compiler, struct vitro_plugin *plugin,
		      const struct cpu_target *target);
void cpu_compiler_clear(struct cpu_compiler *compiler);

/* Start to make the shared object @output. Each start that succeeds needs its finish. */
int cpu_compiler_start(const struct cpu_compiler *compiler, const char *source, const char *output,
		       struct cpu_compilation *compilation);
int cpu_compiler_finish(const struct cpu_compiler *compiler, struct cpu_compilation *compilation);

#endif
