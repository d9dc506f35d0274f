// SPDX-License-Identifier: Apache-2.0
/* The last failure, for each context and thread. */
#include <stdarg.h>
#include <stdlib.h>

#include "context.h"

/* Only its own thread touches one, so the lock covers the list alone. */
struct thread_error {
	struct thread_error *next;
	pthread_t thread;
	unsigned long count;
	enum vitro_status status;
	char *message; /* NULL when memory is short */
};

static struct thread_error *own_error(struct vitro_context *ctx, bool create)
{
	struct thread_error *error;

	pthread_mutex_lock(&ctx->errors_lock);
	error = ctx->errors;
	while (error && !pthread_equal(error->thread, pthread_self()))
		error = error->next;
	if (!error && create) {
		error = calloc(1, sizeof(*error));
		if (error) {
			error->thread = pthread_self();
			error->next = ctx->errors;
			ctx->errors = error;
		}
	}
	pthread_mutex_unlock(&ctx->errors_lock);
	return error;
}

/* Takes over @message. */
void error_record(struct vitro_context *ctx, enum vitro_status status, char *message)
{
	struct thread_error *error = own_error(ctx, true);

	if (!error) {
		ctx->error_lost = true;
		free(message);
		return;
	}
	free(error->message);
	error->count++;
	error->message = message;
	error->status = message ? status : VITRO_ENOMEM;
}

void errors_free(struct vitro_context *ctx)
{
	while (ctx->errors) {
		struct thread_error *error = ctx->errors;

		ctx->errors = error->next;
		free(error->message);
		free(error);
	}
}

/* The thread's failures so far, which shows whether a hook that failed said why. */
unsigned long error_count(struct vitro_context *ctx)
{
	const struct thread_error *error = own_error(ctx, false);

	return error ? error->count : 0;
}

const char *vitro_error(struct vitro_context *ctx)
{
	const struct thread_error *error = own_error(ctx, false);

	if (error && error->message)
		return error->message;
	return error || ctx->error_lost ? "out of memory" : "";
}

enum vitro_status vitro_error_status(struct vitro_context *ctx)
{
	const struct thread_error *error = own_error(ctx, false);

	if (error)
		return error->status;
	return ctx->error_lost ? VITRO_ENOMEM : VITRO_OK;
}

int vitro_fail(struct vitro_context *ctx, enum vitro_status status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_record(ctx, status, text_format_escaped(format, args));
	va_end(args);
	return status;
}

int vitro_fail_memory(struct vitro_context *ctx)
{
	error_record(ctx, VITRO_ENOMEM, NULL);
	return VITRO_ENOMEM;
}

int vitro_fail_at(struct vitro_context *ctx, const char *format, ...)
{
	/* Never 0, even for a plugin that failed and did not say why. */
	enum vitro_status status = vitro_error_status(ctx) ?: VITRO_ESYSTEM;
	va_list args;
	char *place;

	va_start(args, format);
	place = text_format_escaped(format, args);
	va_end(args);
	if (place)
		vitro_fail(ctx, status, "%s: %s", place, vitro_error(ctx));
	free(place);
	return status;
}
