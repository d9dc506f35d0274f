// SPDX-License-Identifier: Apache-2.0
#include "libraries.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define QUOTE(name) #name
#define SPELL(name) QUOTE(name)
#define NAME_SYMBOL(name) SPELL(name),

/* NVRTC and cuBLAS have the toolkit's major version in their names. */
#define TOOLKIT_LIBRARY(name) name ".so." SPELL(CUBLAS_VER_MAJOR)

#define OPEN_FLAGS (RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)

/* @table has a function pointer for each of @names, which end with NULL. */
static int bind_symbols(struct vitro_context *ctx, void *library, const char *file,
			const char *const *names, void *table)
{
	int status = 0;

	for (int i = 0; names[i] && !status; i++) {
		void *symbol = dlsym(library, names[i]);

		memcpy((char *)table + i * sizeof(symbol), &symbol, sizeof(symbol));
		if (!symbol)
			status = vitro_fail(ctx, VITRO_EUNSUPPORTED,
					    "%s is too old for CUDA %d: it lacks %s", file,
					    CUDA_VERSION / 1000, names[i]);
	}
	dlclose(library);
	return status;
}

int cuda_bind_driver(struct vitro_plugin *plugin, struct cuda_driver *driver)
{
	static const char *const names[] = { DRIVER_SYMBOLS(NAME_SYMBOL) NULL };
	struct vitro_context *ctx = vitro_plugin_context(plugin);
	const char *file = vitro_param_string(plugin, "driver");
	void *library = dlopen(file, OPEN_FLAGS);

	if (!library)
		return vitro_fail(ctx, VITRO_EUNSUPPORTED, "no NVIDIA driver was found: %s",
				  dlerror());
	return bind_symbols(ctx, library, file, names, driver);
}

/* From the toolkit's folder, or else from wherever the system's loader looks. */
static int bind_toolkit(struct vitro_plugin *plugin, const char *file, const char *const *names,
			void *table)
{
	struct vitro_context *ctx = vitro_plugin_context(plugin);
	const char *folder = vitro_param_string(plugin, "libraries");
	void *library = NULL;
	char *path;

	if (*folder) {
		if (asprintf(&path, "%s/%s", folder, file) < 0)
			return vitro_fail_memory(ctx);
		library = dlopen(path, OPEN_FLAGS);
		free(path);
	}
	library = library ?: dlopen(file, OPEN_FLAGS);
	if (!library)
		return vitro_fail(
			ctx, VITRO_EUNSUPPORTED,
			"%s; set cuda.libraries to the CUDA toolkit's folder of libraries",
			dlerror());
	return bind_symbols(ctx, library, file, names, table);
}

int cuda_bind_nvrtc(struct vitro_plugin *plugin, struct cuda_nvrtc *nvrtc)
{
	static const char *const names[] = { NVRTC_SYMBOLS(NAME_SYMBOL) NULL };

	return bind_toolkit(plugin, TOOLKIT_LIBRARY("libnvrtc"), names, nvrtc);
}

int cuda_bind_blas(struct vitro_plugin *plugin, struct cuda_blas *blas)
{
	static const char *const names[] = { BLAS_SYMBOLS(NAME_SYMBOL) NULL };

	return bind_toolkit(plugin, TOOLKIT_LIBRARY("libcublasLt"), names, blas);
}
