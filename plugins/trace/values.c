// SPDX-License-Identifier: Apache-2.0
/* The "values" and "full" printers: a header, then nested rows that line up on the point. */
#include "label.h"
#include "printers.h"

static void write_header(FILE *stream, const struct vitro_site *site)
{
	const struct vitro_origin *origin = site->origin;

	if (origin && origin->file && origin->line) {
		vitro_write_escaped(stream, origin->file);
		fprintf(stream, ":%d: ", origin->line);
	}
	if (origin) {
		fputs(site->kind == VITRO_SITE_BEFORE ? "before " : "after ", stream);
		vitro_write_escaped(stream, site_node(site));
		fputs(" (", stream);
		vitro_write_escaped(stream, site_op(site));
		fputs("), ", stream);
	}
	write_tensor_name(stream, site);
	fprintf(stream, ": %s", vitro_type_name(&site->type).text);
}

static int label_sites(const struct vitro_print_target *target, struct labels *labels,
		       const struct vitro_site *const *sites, int n_sites)
{
	for (int i = 0; i < n_sites; i++) {
		if (target->json)
			write_json_head(labels->stream, "values", sites[i]);
		else
			write_header(labels->stream, sites[i]);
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

static int print(const struct vitro_print_target *target, const struct labels *labels,
		 const struct vitro_record *record, bool abridge)
{
	const struct vitro_type *type = &record->site->type;
	const void *data = record->fault ? NULL : vitro_tensor_data(record->values);

	if (!record->fault && !data)
		return vitro_error_status(target->ctx);

	labels_write(labels, record->site_index, target->stream);
	if (data && target->json) {
		fputs("\"data\":", target->stream);
		vitro_write_json_array(target->stream, type->dtype, data, vitro_type_count(type));
		fputc(',', target->stream);
	}
	write_record_end(target, record);
	if (data && !target->json) {
		vitro_write_values(target->stream, type, data, abridge);
		fputc('\n', target->stream);
	}
	return 0;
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
