// SPDX-License-Identifier: Apache-2.0
/* The emitter's lines, names and addresses. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "emitter.h"

/* The end of a name says the most: "/encoder/layer.0/attention/self/Softmax". */
#define NAME_TAIL 24

static VITRO_PRINTF(2, 0) const
	char *format_text(struct vitro_emitter *e, const char *format, va_list args)
{
	char *text, *kept = NULL;
	int length = vasprintf(&text, format, args);

	if (length >= 0) {
		kept = vitro_arena_strndup(e->arena, text, length);
		free(text);
	}
	e->failed |= !kept;
	return kept ?: "";
}

const char *vitro_emit_text(struct vitro_emitter *e, const char *format, ...)
{
	const char *text;
	va_list args;

	va_start(args, format);
	text = format_text(e, format, args);
	va_end(args);
	return text;
}

void vitro_emit(struct vitro_emitter *e, const char *format, ...)
{
	const char *line;
	va_list args;

	va_start(args, format);
	line = format_text(e, format, args);
	va_end(args);
	if (e->failed)
		return;
	e->depth -= line[0] == '}';
	if (line[0] == '}')
		emit_leave_scope(e);
	for (int i = 0; i < e->depth && line[0]; i++)
		fputc('\t', e->out);
	fprintf(e->out, "%s\n", line);
	e->depth += line[0] && line[strlen(line) - 1] == '{';
}

const char *emit_plain(struct vitro_emitter *e, const char *text, const char *also)
{
	char *plain = vitro_arena_strndup(e->arena, text, strlen(text));

	if (!plain) {
		e->failed = true;
		return "";
	}
	for (char *c = plain; *c; c++)
		if (!(*c >= '0' && *c <= '9') && !((*c | 32) >= 'a' && (*c | 32) <= 'z') &&
		    !strchr(also, *c))
			*c = '_';
	return plain;
}

static const char *name_after(struct vitro_emitter *e, char prefix, int number, int node)
{
	int count;
	int origin = node < 0 ? -1 : vitro_graph_nodes(e->graph, &count)[node].origin;
	const char *label;

	if (origin < 0)
		return vitro_emit_text(e, "%c%d", prefix, number);
	label = vitro_origin_label(&vitro_graph_origins(e->graph, &count)[origin]);
	label = emit_plain(e, label + vitro_max(0, (int64_t)strlen(label) - NAME_TAIL), "");
	return vitro_emit_text(e, "%c%d" NAME_MARK "_%s" NAME_MARK, prefix, number,
			       label + strspn(label, "_"));
}

const char *vitro_emit_name(struct vitro_emitter *e, int insn)
{
	return name_after(e, 'v', insn, e->kernel->insns[insn].node);
}

const char *vitro_emit_arg(struct vitro_emitter *e, int arg)
{
	return vitro_emit_text(e, "%s%d", e->kernel->args[arg].written ? "out" : "in", arg);
}

const char *vitro_emit_parameter(struct vitro_emitter *e, int arg)
{
	const struct vitro_kernel_arg *a = &e->kernel->args[arg];

	return vitro_emit_text(e, "%s%s%s *restrict %s", e->dialect->global,
			       a->written ? "" : "const ", vitro_storage_type(a->dtype),
			       vitro_emit_arg(e, arg));
}

void vitro_emit_bind(struct vitro_emitter *e, const struct vitro_dims *dims, const char *name)
{
	e->counters[e->n_counters++] = (struct vitro_counter){ *dims, name };
}

static const char *add_term(struct vitro_emitter *e, const char *sum, const char *term,
			    int64_t factor)
{
	if (factor != 1)
		term = vitro_emit_text(e, "%s * %" PRId64, term, factor);
	return sum ? vitro_emit_text(e, "%s + %s", sum, term) : term;
}

/* Neighbouring dimensions that @at walks evenly need no division between them. */
static const char *add_counter(struct vitro_emitter *e, const char *sum,
			       const struct vitro_counter *counter, const struct vitro_affine *at)
{
	const int64_t *size = e->kernel->size;
	const int *dim = counter->dims.dim;
	int64_t below = vitro_dims_extent(e->kernel, &counter->dims);

	for (int first = 0, last; first < counter->dims.count; first = last + 1) {
		const char *term = counter->name;
		int64_t extent = size[dim[first]];

		for (last = first; last + 1 < counter->dims.count; last++) {
			if (at->stride[dim[last]] !=
			    at->stride[dim[last + 1]] * size[dim[last + 1]])
				break;
			extent *= size[dim[last + 1]];
		}
		below /= extent;
		if (!at->stride[dim[last]])
			continue;
		if (below > 1)
			term = vitro_emit_text(e, "%s / %" PRId64, term, below);
		if (first)
			term = vitro_emit_text(e, "%s %% %" PRId64, term, extent);
		sum = add_term(e, sum, term, at->stride[dim[last]]);
	}
	return sum;
}

const char *vitro_emit_affine(struct vitro_emitter *e, const struct vitro_affine *at)
{
	const char *sum = NULL;

	for (int i = 0; i < e->n_counters; i++)
		sum = add_counter(e, sum, &e->counters[i], at);
	if (!sum)
		return vitro_emit_text(e, "%" PRId64, at->offset);
	if (!at->offset)
		return sum;
	return vitro_emit_text(e, "%s %c %" PRId64, sum, at->offset < 0 ? '-' : '+',
			       (int64_t)llabs(at->offset));
}

/* Joins two paths, so that both files are one text. */
#define AND_THEN "\"\n.incbin \""

VITRO_EMBED(scalar_prelude, "plugins/lib/scalar.jit.h");
VITRO_EMBED(vector_prelude, "plugins/lib/partial.jit.h" AND_THEN "plugins/lib/vector.jit.h" AND_THEN
			    "plugins/lib/gather.jit.h");
VITRO_EMBED(maths_prelude, "plugins/lib/tables.jit.h" AND_THEN "plugins/lib/maths.jit.h");

const char *vitro_prelude_scalar(void)
{
	return scalar_prelude;
}

const char *vitro_prelude_vector(void)
{
	return vector_prelude;
}

const char *vitro_prelude_maths(void)
{
	return maths_prelude;
}
