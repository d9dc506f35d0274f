// SPDX-License-Identifier: Apache-2.0
#include "label.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct labels *labels_new(struct vitro_context *ctx, int capacity)
{
	struct labels *labels = calloc(1, sizeof(*labels) + sizeof(long) * ((size_t)capacity + 1));

	if (labels)
		labels->stream = open_memstream(&labels->text, &labels->size);
	if (!labels || !labels->stream) {
		free(labels);
		vitro_fail_memory(ctx);
		return NULL;
	}
	return labels;
}

void labels_next(struct labels *labels)
{
	labels->offsets[++labels->count] = ftell(labels->stream);
}

int labels_finish(struct vitro_context *ctx, struct labels *labels)
{
	bool failed = ferror(labels->stream);

	failed |= fclose(labels->stream) != 0;
	labels->stream = NULL;
	return failed || !labels->text ? vitro_fail_memory(ctx) : 0;
}

void labels_write(const struct labels *labels, int index, FILE *stream)
{
	long start = labels->offsets[index];

	fwrite(labels->text + start, 1, labels->offsets[index + 1] - start, stream);
}

void labels_free(void *data)
{
	struct labels *labels = data;

	if (!labels)
		return;
	if (labels->stream)
		fclose(labels->stream);
	free(labels->text);
	free(labels);
}

const char *site_node(const struct vitro_site *site)
{
	return site->origin ? vitro_origin_label(site->origin) : site->tensor;
}

const char *site_op(const struct vitro_site *site)
{
	return site->origin ? site->origin->op : "output";
}

void write_tensor_name(FILE *stream, const struct vitro_site *site)
{
	const struct vitro_origin *origin = site->origin;
	const char *slash;

	if (site->tensor[0] || !origin || !origin->file || !origin->line) {
		vitro_write_escaped(stream, site->tensor);
		return;
	}
	slash = strrchr(origin->file, '/');
	vitro_write_escaped(stream, slash ? slash + 1 : origin->file);
	fprintf(stream, ":%d", origin->line);
}

static const char *site_place(const struct vitro_site *site)
{
	if (site->kind == VITRO_SITE_BEFORE)
		return "before";
	return site->origin ? "after" : "output";
}

static void write_json_field(FILE *stream, const char *key, const char *text)
{
	fprintf(stream, "\"%s\":", key);
	vitro_write_json_string(stream, text);
	fputc(',', stream);
}

void write_json_head(FILE *stream, const char *kind, const struct vitro_site *site)
{
	const char *const fields[][2] = {
		{ "kind", kind },
		{ "site", site_place(site) },
		{ "node", site_node(site) },
		{ "op", site_op(site) },
		{ "tensor", site->tensor },
		{ "dtype", vitro_dtype_name(site->type.dtype) },
	};

	fputc('{', stream);
	for (int i = 0; i < VITRO_ARRAY_SIZE(fields); i++)
		write_json_field(stream, fields[i][0], fields[i][1]);
	fputs("\"shape\":", stream);
	vitro_write_json_array(stream, VITRO_I64, site->type.shape, site->type.rank);
	fputc(',', stream);
}

static void write_json_end(FILE *stream, const struct vitro_record *record)
{
	if (record->fault)
		write_json_field(stream, "fault", record->fault);
	fputs("\"iteration\":", stream);
	vitro_write_json_array(stream, VITRO_I64, record->iteration, record->n_loops);
	fputs(record->recomputed ? ",\"recomputed\":true}\n" : ",\"recomputed\":false}\n", stream);
}

void write_record_end(const struct vitro_print_target *target, const struct vitro_record *record)
{
	if (target->json) {
		write_json_end(target->stream, record);
		return;
	}
	for (int i = 0; i < record->n_loops; i++)
		fprintf(target->stream, "%s%" PRId64, i ? "," : "  iteration ",
			record->iteration[i]);
	if (record->recomputed)
		fputs("  (recomputed)", target->stream);
	if (record->fault) {
		fputs("  no value: ", target->stream);
		vitro_write_escaped(target->stream, record->fault);
	}
	fputc('\n', target->stream);
}
