// SPDX-License-Identifier: Apache-2.0
/* The files of tensors that a program names. */
#include <stdlib.h>
#include <string.h>

#include "syntax.h"

/* A program that is passed around may not reach the reader's other files. */
static bool stays_beside(const char *file)
{
	return *file != '/' && strncmp(file, "../", 3) != 0 && !strstr(file, "/../");
}

static struct attachment *attach(struct unit *unit, const char *file)
{
	const struct source *source = &unit->source;
	const char *slash = source->is_file ? strrchr(source->name, '/') : NULL;
	struct attachment *attachment = vitro_arena_alloc(&unit->arena, 1, sizeof(*attachment));
	char *path;
	int status;

	if (!stays_beside(file)) {
		vitro_fail(source->ctx, VITRO_EINVAL,
			   "cannot load '%s': a file must be in the program's folder, or below it",
			   file);
		return NULL;
	}
	if (!attachment || asprintf(&path, "%.*s%s", slash ? (int)(slash + 1 - source->name) : 0,
				    source->name, file) < 0) {
		vitro_fail_memory(source->ctx);
		return NULL;
	}
	status = vitro_tensors_load(source->ctx, path, &attachment->tensors);
	free(path);
	if (status) {
		vitro_tensor_list_clear(&attachment->tensors);
		return NULL;
	}
	attachment->name = file;
	attachment->next = unit->attachments;
	return unit->attachments = attachment;
}

static struct vitro_tensor *find_tensor(struct unit *unit, const char *file, const char *name)
{
	struct attachment *attachment = unit->attachments;
	const struct vitro_tensor_list *list;

	while (attachment && strcmp(attachment->name, file) != 0)
		attachment = attachment->next;
	attachment = attachment ?: attach(unit, file);
	if (!attachment)
		return NULL;
	list = &attachment->tensors;
	if (!name && list->count == 1)
		return list->items->tensor;
	for (int i = 0; name && i < list->count; i++) {
		const struct vitro_named_tensor *item = &list->items[attachment->cursor];

		attachment->cursor = (attachment->cursor + 1) % list->count;
		if (item->name && !strcmp(item->name, name))
			return item->tensor;
	}
	if (name)
		vitro_fail(unit->source.ctx, VITRO_EINVAL, "'%s' has no tensor named '%s'", file,
			   name);
	else
		vitro_fail(unit->source.ctx, VITRO_EINVAL,
			   "'%s' holds %d tensors; name one after the file", file, list->count);
	return NULL;
}

struct vitro_tensor *attachment_tensor(struct unit *unit, const char *file, const char *name)
{
	struct vitro_tensor *tensor;

	pthread_mutex_lock(&unit->lock);
	tensor = find_tensor(unit, file, name);
	pthread_mutex_unlock(&unit->lock);
	return tensor;
}

void attachments_clear(struct unit *unit)
{
	for (struct attachment *attachment = unit->attachments; attachment;
	     attachment = attachment->next)
		vitro_tensor_list_clear(&attachment->tensors);
}
