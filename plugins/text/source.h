/* SPDX-License-Identifier: Apache-2.0 */
/* A program's text, and messages that point into it. */
#ifndef TEXT_SOURCE_H
#define TEXT_SOURCE_H

#include <vitro/plugin.h>

struct source {
	struct vitro_context *ctx;
	const char *name;
	bool is_file;
	char *text; /* lines end with a line feed alone, and a NUL follows the last */
	int size;
};

struct place {
	int offset;
	int line;
};

/* Returned by value, so that it fits in a printf(). What is too long is cut. */
struct excerpt {
	char text[1024];
};

/* Copies @data into @source, which has its context and name. Free its text afterwards. */
int source_take(struct source *source, const char *data, size_t size);

/* Counted in characters, from 1. */
int source_column(const struct source *source, struct place place);

/* The line of @place, and a caret on the next. */
struct excerpt source_excerpt(const struct source *source, struct place place);

#endif
