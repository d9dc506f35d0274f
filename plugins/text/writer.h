/* SPDX-License-Identifier: Apache-2.0 */
/* Writing graphs. Each is the write hook of a reader. */
#ifndef TEXT_WRITER_H
#define TEXT_WRITER_H

#include <vitro/plugin.h>

int write_listing(struct vitro_plugin *plugin, const struct vitro_graph *graph,
		  const struct vitro_signature *signature, FILE *out, const char *path);
int write_dot(struct vitro_plugin *plugin, const struct vitro_graph *graph,
	      const struct vitro_signature *signature, FILE *out, const char *path);

#endif
