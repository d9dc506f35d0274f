// SPDX-License-Identifier: Apache-2.0
/* The "values" and "full" printers: a header, then nested rows that line up on the point. */
#include <string.h>

#include "label.h"
#include "number.h"
#include "printers.h"

#define LINE_WIDTH 120

/* A tensor of more elements is abridged, to so many at each end of its rows and columns. */
#define ABRIDGE_ABOVE 256
#define EDGE_ITEMS 3

struct grid {
	FILE *stream;
	const struct vitro_type *type;
	const void *data;
	int64_t strides[VITRO_MAX_RANK];
	bool abridged;
	int whole_width; /* before the point */
	int rest_width;
};

struct cell {
	char text[NUMBER_MAX];
	int whole_width;
	int rest_width;
};

static void write_header(FILE *stream, const struct vitro_site *site)
{
	const struct vitro_origin *origin = site->origin;

	if (origin && origin->file && origin->line) {
		vitro_write_escaped(stream, origin->file);
		fprintf(stream, ":%d: ", origin->line);
	}
	if (origin && site->kind != VITRO_SITE_PRINT) {
		fputs(site->kind == VITRO_SITE_BEFORE ? "before " : "after ", stream);
		vitro_write_escaped(stream, site_node(site));
		fputs(" (", stream);
		vitro_write_escaped(stream, site_op(site));
		fputs("), ", stream);
	}
	vitro_write_escaped(stream, site->tensor);
	fprintf(stream, ": %s", vitro_type_name(&site->type).text);
}

static int label_sites(const struct vitro_print_target *target, struct labels *labels,
		       const struct vitro_site *const *sites, int n_sites)
{
	for (int i = 0; i < n_sites; i++) {
		if (!target->json)
			write_header(labels->stream, sites[i]);
		else if (write_json_head(target->ctx, labels->stream, "values", sites[i]) < 0)
			return VITRO_ENOMEM;
		labels_next(labels);
	}
	return labels_finish(target->ctx, labels);
}

static int plan(const struct vitro_print_target *target, const struct vitro_site *const *sites,
		int n_sites, void **state)
{
	struct labels *labels = labels_new(target->ctx, n_sites);

	if (!labels || label_sites(target, labels, sites, n_sites) < 0) {
		labels_free(labels);
		return VITRO_ENOMEM;
	}
	*state = labels;
	return 0;
}

static void write_json_data(FILE *stream, const struct vitro_type *type, const void *data)
{
	char chunk[4096];
	char *at = stpcpy(chunk, "\"data\":[");
	int64_t count = vitro_type_count(type);

	for (int64_t i = 0; i < count; i++) {
		if (i)
			*at++ = ',';
		at = put_scalar(at, type->dtype, vitro_scalar_load(type->dtype, data, i), true);
		if (at > chunk + sizeof(chunk) - 2 * NUMBER_MAX) {
			fwrite(chunk, 1, at - chunk, stream);
			at = chunk;
		}
	}
	fwrite(chunk, 1, stpcpy(at, "],") - chunk, stream);
}

/* The index to show after @index. Outer axes keep their first and last alone. */
static int64_t next_shown(const struct grid *grid, int axis, int64_t index)
{
	int64_t edge = axis >= grid->type->rank - 2 ? EDGE_ITEMS : 1;
	int64_t size = grid->type->shape[axis];

	if (grid->abridged && index + 1 == edge && size > 2 * edge + 1)
		return size - edge;
	return index + 1;
}

static struct cell format_cell(const struct grid *grid, int64_t offset)
{
	enum vitro_dtype dtype = grid->type->dtype;
	struct cell cell;
	char *end =
		put_scalar(cell.text, dtype, vitro_scalar_load(dtype, grid->data, offset), false);

	*end = '\0';
	cell.whole_width = strcspn(cell.text, dtype == VITRO_BOOL ? "" : ".e");
	cell.rest_width = end - cell.text - cell.whole_width;
	return cell;
}

static void measure(struct grid *grid, int axis, int64_t offset)
{
	if (axis == grid->type->rank) {
		struct cell cell = format_cell(grid, offset);

		grid->whole_width = vitro_max(grid->whole_width, cell.whole_width);
		grid->rest_width = vitro_max(grid->rest_width, cell.rest_width);
		return;
	}
	for (int64_t i = 0; i < grid->type->shape[axis]; i = next_shown(grid, axis, i))
		measure(grid, axis + 1, offset + i * grid->strides[axis]);
}

static char *put_spaces(char *to, int count)
{
	return (char *)memset(to, ' ', count) + count;
}

static void write_row(const struct grid *grid, int64_t offset)
{
	int axis = grid->type->rank - 1;
	int indent = grid->type->rank;
	int cell_width = grid->whole_width + grid->rest_width;
	int column = indent;
	int owed = 0; /* blanks after the last cell, which must not end a line */

	for (int64_t i = 0, last = -1; i < grid->type->shape[axis]; i = next_shown(grid, axis, i)) {
		struct cell cell = format_cell(grid, offset + i);
		char text[4 * NUMBER_MAX + VITRO_MAX_RANK];
		char *at = text;

		if (i > last + 1) {
			at = stpcpy(put_spaces(at, owed), "  ...");
			owed = 0;
		}
		if (i && !grid->abridged && column + 2 + cell_width + indent > LINE_WIDTH) {
			at = put_spaces(stpcpy(at, "\n"), indent);
			column = indent;
		} else if (i) {
			at = put_spaces(at, owed + 2);
			column += 2;
		}
		at = stpcpy(put_spaces(at, grid->whole_width - cell.whole_width), cell.text);
		fwrite(text, 1, at - text, grid->stream);
		owed = grid->rest_width - cell.rest_width;
		column += cell_width;
		last = i;
	}
	fprintf(grid->stream, "%*s", owed, "");
}

static void write_axis(const struct grid *grid, int axis, int64_t offset)
{
	const char *line_break = axis < grid->type->rank - 2 ? "\n\n" : "\n";

	fputc('[', grid->stream);
	if (axis == grid->type->rank - 1) {
		write_row(grid, offset);
		fputc(']', grid->stream);
		return;
	}
	for (int64_t i = 0, last = -1; i < grid->type->shape[axis]; i = next_shown(grid, axis, i)) {
		if (i > last + 1)
			fprintf(grid->stream, "%s%*s...", line_break, axis + 1, "");
		if (i)
			fprintf(grid->stream, "%s%*s", line_break, axis + 1, "");
		write_axis(grid, axis + 1, offset + i * grid->strides[axis]);
		last = i;
	}
	fputc(']', grid->stream);
}

static void write_grid(FILE *stream, const struct vitro_type *type, const void *data, bool abridge)
{
	int64_t count = vitro_type_count(type);
	struct grid grid = {
		.stream = stream,
		.type = type,
		.data = data,
		.abridged = abridge && count > ABRIDGE_ABOVE,
	};

	if (!count) {
		fputs("[]", stream);
	} else if (!type->rank) {
		fputs(format_cell(&grid, 0).text, stream);
	} else {
		vitro_type_strides(type, grid.strides);
		measure(&grid, 0, 0);
		write_axis(&grid, 0, 0);
	}
	fputc('\n', stream);
}

static int print(const struct vitro_print_target *target, const struct labels *labels,
		 const struct vitro_record *record, bool abridge)
{
	const struct vitro_type *type = &record->site->type;
	const void *data = record->fault ? NULL : vitro_tensor_data(record->values);

	if (!record->fault && !data)
		return vitro_error_status(target->ctx);

	labels_write(labels, record->site_index, target->stream);
	if (data && target->json)
		write_json_data(target->stream, type, data);

	int status = write_record_end(target, record);

	if (data && !target->json)
		write_grid(target->stream, type, data, abridge);
	return status;
}

static int print_abridged(const struct vitro_print_target *target, void *state,
			  const struct vitro_record *record)
{
	return print(target, state, record, true);
}

static int print_full(const struct vitro_print_target *target, void *state,
		      const struct vitro_record *record)
{
	return print(target, state, record, false);
}

const struct vitro_printer_ops values_printer = {
	.name = "values",
	.wants = VITRO_WANT_VALUES,
	.plan = plan,
	.forget = labels_free,
	.print = print_abridged,
};

const struct vitro_printer_ops full_printer = {
	.name = "full",
	.wants = VITRO_WANT_VALUES,
	.plan = plan,
	.forget = labels_free,
	.print = print_full,
};
