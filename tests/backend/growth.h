/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TESTS_BACKEND_GROWTH_H
#define TESTS_BACKEND_GROWTH_H

#include "program.h"

#define VALUE_LIMIT 200

struct growth {
	struct program *p;
	bool exact; /* only ops that every backend must round alike */
	bool scalars; /* only values of rank 0, whose loops may become native ones */
	bool ordered; /* scatters, scans and sorts too */
	bool differentiated; /* so a loop's condition has no control flow */
	int depth; /* of loops and branches */
	int count;
	vitro_value values[VALUE_LIMIT]; /* that are in scope */
};

vitro_value keep(struct growth *g, vitro_value value);
vitro_value some_value(struct growth *g);
enum vitro_dtype some_dtype(struct program *p);
struct vitro_type some_type(struct program *p, enum vitro_dtype dtype);
vitro_value partner(struct growth *g, struct vitro_type type);
void grow_scatter(struct growth *g, vitro_value x, struct vitro_type type);
void grow(struct growth *g);

/* flow.c: a step that may be a loop, a branch or a print. */
void grow_with_flow(struct growth *g);

#endif
