// SPDX-License-Identifier: Apache-2.0
#include "symbols.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static struct symbol **find(const struct symbols *symbols, const char *name, size_t length)
{
	for (size_t i = XXH3_64bits(name, length);; i++) {
		struct symbol **entry = &symbols->table[i & (symbols->capacity - 1)];

		if (!*entry || (!strncmp((*entry)->name, name, length) && !(*entry)->name[length]))
			return entry;
	}
}

static bool grow(struct symbols *symbols)
{
	struct symbols grown = { NULL, symbols->capacity * 2 ?: 64, symbols->count };

	grown.table = calloc(grown.capacity, sizeof(*grown.table));
	if (!grown.table)
		return false;
	for (size_t i = 0; i < symbols->capacity; i++) {
		struct symbol *symbol = symbols->table[i];

		if (symbol)
			*find(&grown, symbol->name, strlen(symbol->name)) = symbol;
	}
	free(symbols->table);
	*symbols = grown;
	return true;
}

struct symbol *symbols_intern(struct symbols *symbols, struct vitro_arena *arena, const char *name,
			      size_t length)
{
	struct symbol **entry, *symbol;

	if (symbols->count * 2 >= symbols->capacity && !grow(symbols))
		return NULL;
	entry = find(symbols, name, length);
	if (*entry)
		return *entry;
	symbol = vitro_arena_alloc(arena, 1, sizeof(*symbol));
	if (!symbol)
		return NULL;
	symbol->name = vitro_arena_strndup(arena, name, length);
	if (!symbol->name)
		return NULL;
	symbols->count++;
	return *entry = symbol;
}

void symbols_clear(struct symbols *symbols)
{
	free(symbols->table);
}
