// SPDX-License-Identifier: Apache-2.0
#include "label.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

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

static const char *site_place(const struct vitro_site *site)
{
	if (site->kind == VITRO_SITE_PRINT)
		return "print";
	if (site->kind == VITRO_SITE_BEFORE)
		return "before";
	return site->origin ? "after" : "output";
}

/* JSON cannot hold a name that is not UTF-8, so that one is given as a terminal would show it. */
static json_t *escaped_string(const char *text)
{
	char *escaped = NULL;
	size_t size;
	FILE *stream = open_memstream(&escaped, &size);

	if (!stream)
		return NULL;
	vitro_write_escaped(stream, text);

	json_t *string = fclose(stream) ? NULL : json_string(escaped);

	free(escaped);
	return string;
}

static int write_json_field(struct vitro_context *ctx, FILE *stream, const char *key,
			    const char *text)
{
	json_t *string = json_string(text) ?: escaped_string(text);

	if (!string)
		return vitro_fail_memory(ctx);
	fprintf(stream, "\"%s\":", key);
	json_dumpf(string, stream, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(string);
	return 0;
}

int write_json_head(struct vitro_context *ctx, FILE *stream, const char *kind,
		    const struct vitro_site *site)
{
	const char *const fields[][2] = {
		{ "kind", kind },
		{ "site", site_place(site) },
		{ "node", site_node(site) },
		{ "op", site_op(site) },
		{ "tensor", site->tensor },
		{ "dtype", vitro_dtype_name(site->type.dtype) },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(fields); i++) {
		fputc(i ? ',' : '{', stream);

		int status = write_json_field(ctx, stream, fields[i][0], fields[i][1]);

		if (status < 0)
			return status;
	}
	fputs(",\"shape\":[", stream);
	for (int axis = 0; axis < site->type.rank; axis++)
		fprintf(stream, "%s%" PRId64, axis ? "," : "", site->type.shape[axis]);
	fputs("],", stream);
	return 0;
}

static int write_json_end(const struct vitro_print_target *target,
			  const struct vitro_record *record)
{
	if (record->fault) {
		int status = write_json_field(target->ctx, target->stream, "fault", record->fault);

		if (status < 0)
			return status;
		fputc(',', target->stream);
	}
	fputs(record->recomputed ? "\"recomputed\":true}\n" : "\"recomputed\":false}\n",
	      target->stream);
	return 0;
}

int write_record_end(const struct vitro_print_target *target, const struct vitro_record *record)
{
	if (target->json)
		return write_json_end(target, record);
	if (record->recomputed)
		fputs("  (recomputed)", target->stream);
	if (record->fault) {
		fputs("  no value: ", target->stream);
		vitro_write_escaped(target->stream, record->fault);
	}
	fputc('\n', target->stream);
	return 0;
}
