// SPDX-License-Identifier: Apache-2.0
/* Finding each node's operator, and telling the user of all that are missing at once. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "operator.h"

static const struct onnx_operator *const families[] = {
	onnx_activations, onnx_arithmetic, onnx_contractions, onnx_generators,
	onnx_indexing,	  onnx_math,	   onnx_norms,	      onnx_pools,
	onnx_reductions,  onnx_resizing,   onnx_shapes,
};

/* One operator that the model uses, and the nodes that use it. */
struct use {
	const struct onnx_operator *op; /* NULL where it is unsupported */
	const char *first_node;
	int n_nodes;
};

struct census {
	struct onnx_names names;
	struct use *uses; /* numbered as the names are */
	int count;
	int capacity;
};

static const struct onnx_operator *find_operator(const char *name, int64_t opset)
{
	const struct onnx_operator *newest = NULL;

	for (int i = 0; i < VITRO_ARRAY_SIZE(families); i++)
		for (const struct onnx_operator *op = families[i]; op->name; op++)
			if (op->since <= opset && !strcmp(op->name, name) &&
			    (!newest || op->since > newest->since))
				newest = op;
	return newest;
}

/* "Conv", or "com.microsoft.Attention". */
static const char *qualified_name(struct onnx_file *file, struct onnx_bytes domain,
				  struct onnx_bytes op)
{
	size_t size = domain.size + 1 + op.size;
	uint8_t *joined;

	if (onnx_is_default_domain(domain))
		return onnx_decode_string(file, op);
	joined = onnx_alloc(file, size, 1);
	if (!joined)
		return NULL;
	memcpy(joined, domain.data, domain.size);
	joined[domain.size] = '.';
	memcpy(joined + domain.size + 1, op.data, op.size);
	return onnx_decode_string(file, (struct onnx_bytes){ joined, size });
}

/* NULL without memory. */
static struct use *find_use(struct census *census, const char *name, int64_t opset)
{
	int number = onnx_names_find(&census->names, name);
	struct use *use;

	if (number >= 0)
		return &census->uses[number];
	use = vitro_push(census->uses, census->count, census->capacity);
	if (!use || onnx_names_add(&census->names, name) < 0)
		return NULL;
	use->op = find_operator(name, opset);
	return use;
}

static int count_node(struct onnx_model *model, struct census *census, struct onnx_bytes bytes,
		      struct onnx_node *node)
{
	struct onnx_file *file = &model->file;
	struct onnx_field name = { file }, op = { file }, domain = { file };
	onnx_Node message = {
		.name = onnx_bind_bytes(&name),
		.op = onnx_bind_bytes(&op),
		.domain = onnx_bind_bytes(&domain),
	};
	const char *qualified;
	struct use *use;

	if (onnx_decode(file, bytes, onnx_Node_fields, &message) < 0)
		return vitro_error_status(file->ctx);
	if (!op.bytes.size)
		return vitro_fail(file->ctx, VITRO_EINVAL, "node %td has no operator",
				  node - model->nodes);
	if (onnx_is_default_domain(domain.bytes) && model->opset < 1)
		return vitro_fail(
			file->ctx, VITRO_EINVAL,
			"the file is truncated or damaged: it names no opset for ONNX's own operators");
	node->name = onnx_decode_string(file, name.bytes);
	qualified = node->name ? qualified_name(file, domain.bytes, op.bytes) : NULL;
	if (!qualified)
		return vitro_error_status(file->ctx);

	use = find_use(census, qualified, model->opset);
	if (!use)
		return vitro_fail_memory(file->ctx);
	if (!use->n_nodes++)
		use->first_node = node->name;
	node->op = use->op;
	return 0;
}

static void describe_use(FILE *stream, const char *name, const struct use *use, int64_t opset)
{
	fputs("\n  ", stream);
	vitro_write_escaped(stream, name);
	if (find_operator(name, ONNX_NEWEST_OPSET))
		fprintf(stream, " at opset %" PRId64, opset);
	fprintf(stream, ": %d node%s", use->n_nodes, use->n_nodes == 1 ? "" : "s");
	if (!*use->first_node)
		return;
	fputs(use->n_nodes == 1 ? ", '" : ", the first '", stream);
	vitro_write_escaped(stream, use->first_node);
	fputc('\'', stream);
}

static int refuse_missing(const struct onnx_model *model, const struct census *census)
{
	struct vitro_context *ctx = model->file.ctx;
	int missing = 0, status;
	char *list = NULL;
	FILE *stream;
	size_t size;

	for (int i = 0; i < census->count; i++)
		missing += !census->uses[i].op;
	if (!missing)
		return 0;
	stream = open_memstream(&list, &size);
	if (!stream)
		return vitro_fail_memory(ctx);
	for (int i = 0; i < census->count; i++)
		if (!census->uses[i].op)
			describe_use(stream, census->names.names[i], &census->uses[i],
				     model->opset);
	if (fclose(stream) || !list)
		status = vitro_fail_memory(ctx);
	else
		status = vitro_fail(ctx, VITRO_EUNSUPPORTED, "%d unsupported operator%s:%s",
				    missing, missing == 1 ? "" : "s", list);
	free(list);
	return status;
}

int onnx_choose_operators(struct onnx_model *model, const struct onnx_field *nodes)
{
	struct census census = { 0 };
	int status = 0;

	for (int i = 0; i < model->n_nodes && !status; i++)
		status = count_node(model, &census, onnx_list_item(nodes, i), &model->nodes[i]);
	if (!status)
		status = refuse_missing(model, &census);
	onnx_names_clear(&census.names);
	free(census.uses);
	return status;
}
