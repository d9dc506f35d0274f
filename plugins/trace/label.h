/* SPDX-License-Identifier: Apache-2.0 */
/* The text around a record's numbers, which is escaped and laid out once for each site. */
#ifndef TRACE_LABEL_H
#define TRACE_LABEL_H

#include <vitro/plugin.h>

/* Pieces of text, known by the order in which they were written. */
struct labels {
	FILE *stream; /* write a label here, then call labels_next() */
	char *text;
	size_t size;
	int count;
	long offsets[];
};

struct labels *labels_new(struct vitro_context *ctx, int capacity);
void labels_next(struct labels *labels);
int labels_finish(struct vitro_context *ctx, struct labels *labels);
void labels_write(const struct labels *labels, int index, FILE *stream);

/* Takes void *, to serve as a printer's forget hook. */
void labels_free(void *data);

/* A program's output has no origin, and stands for itself. */
const char *site_node(const struct vitro_site *site);
const char *site_op(const struct vitro_site *site);

/* One that has no name goes by its place in the source. */
void write_tensor_name(FILE *stream, const struct vitro_site *site);

/* The start of a JSON record, up to and with the comma after its shape. */
void write_json_head(FILE *stream, const char *kind, const struct vitro_site *site);

/* The end of a record in either format: its iteration, if it was recomputed, its fault, a newline. */
void write_record_end(const struct vitro_print_target *target, const struct vitro_record *record);

#endif
