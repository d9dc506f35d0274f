/* SPDX-License-Identifier: Apache-2.0 */
/* The hooks of the reference backend that take a graph. */
#ifndef REF_INTERPRETER_H
#define REF_INTERPRETER_H

#include <vitro/plugin.h>

struct vitro_executable *interpreter_compile(struct vitro_device *device,
					     const struct vitro_graph *graph,
					     const struct vitro_tap *taps, int n_taps);
void interpreter_destroy(struct vitro_executable *executable);
int interpreter_launch(struct vitro_executable *executable, void *const *inputs,
		       void *const *outputs, struct vitro_run *run);

#endif
