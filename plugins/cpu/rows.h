/* SPDX-License-Identifier: Apache-2.0 */
/* The steps of a reduction along a row, in the order that a lowering takes them. */
#ifndef VITRO_CPU_ROWS_H
#define VITRO_CPU_ROWS_H

#include "schedule.h"

struct rows {
	struct schedule s;
	struct vitro_dims down; /* the dimensions that bands are cut from */
	int64_t height; /* of a band: a power of two */
	int64_t vectors; /* in a row */
	bool ragged; /* the band in hand may be lower */
	bool in_twos; /* a vector holds two neighbouring rows */
};

/* How many vectors of results @fold keeps along a row: a power of two. */
int rows_count_turns(const struct schedule *s, const struct vitro_insn *fold);

/* Declares the sums of the folds that @phase feeds. */
void rows_open_sums(struct rows *r, int phase);

/* One vector of @phase, whose lanes are set. @slot is for saved values. */
void rows_step(struct rows *r, int phase, const char *slot);

/* Leaves each fold's lanes in its array of "sums", at row "k" of the band. */
void rows_close_sums(struct rows *r, int phase);

/* Declares those arrays. */
void rows_open_band(struct rows *r, int phase);

/* Defines the folds, with a lane for each row of the band. */
void rows_close_band(struct rows *r, int phase);

#endif
