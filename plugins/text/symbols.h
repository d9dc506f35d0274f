/* SPDX-License-Identifier: Apache-2.0 */
/* Names, each held once, so that equal names are equal pointers. */
#ifndef TEXT_SYMBOLS_H
#define TEXT_SYMBOLS_H

#include <vitro/plugin.h>

struct symbol {
	const char *name;
	struct function *function; /* of this name, or NULL */

	/* While parsing: its variable in the last function that had one. */
	const struct function *owner;
	int slot;
};

/* Start from { 0 }. */
struct symbols {
	struct symbol **table;
	size_t capacity;
	size_t count;
};

/* NULL without memory. Symbols live in @arena, and outlast the table. */
struct symbol *symbols_intern(struct symbols *symbols, struct vitro_arena *arena, const char *name,
			      size_t length);
void symbols_clear(struct symbols *symbols);

#endif
