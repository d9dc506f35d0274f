// SPDX-License-Identifier: Apache-2.0
#include "fixture.h"

#include <inttypes.h>
#include <math.h>

struct vitro_context *ctx;

int open_fixture(void **state)
{
	enter_scratch_folder();
	ctx = vitro_context_new();
	return ctx ? vitro_set(ctx, "vitro.backend", getenv("VITRO_BACKEND") ?: "ref") : -1;
}

int close_fixture(void **state)
{
	vitro_context_free(ctx);
	return 0;
}

static void write_element(FILE *stream, enum vitro_dtype dtype, union vitro_scalar element)
{
	if (vitro_dtype_kind(dtype) == VITRO_KIND_FLOAT)
		fprintf(stream, " %g", isnan(element.f) ? NAN : element.f);
	else if (vitro_dtype_kind(dtype) == VITRO_KIND_SIGNED)
		fprintf(stream, " %" PRId64, element.i);
	else
		fprintf(stream, " %" PRIu64, element.u);
}

void assert_tensor(struct vitro_tensor *tensor, const char *expected)
{
	const struct vitro_type *type = vitro_tensor_type(tensor);
	char text[1024];
	FILE *stream = fmemopen(text, sizeof(text), "w");

	assert_non_null(stream);
	fputs(vitro_type_name(type).text, stream);
	for (int64_t i = 0; i < vitro_type_count(type); i++)
		write_element(stream, type->dtype,
			      vitro_scalar_load(type->dtype, vitro_tensor_data(tensor), i));
	fclose(stream);
	assert_string_equal(text, expected);
}

void assert_failure(enum vitro_status status, const char *part)
{
	if (vitro_error_status(ctx) != status || !strstr(vitro_error(ctx), part))
		fail_msg("expected %d \"%s\", got %d \"%s\"", status, part, vitro_error_status(ctx),
			 vitro_error(ctx));
}

void write_message(const char *path, const char *message, const char *text)
{
	char *encode = format("--encode=onnx.%s", message);
	const char *argv[] = { "protoc",       encode, "-I", source_path("plugins/onnx/proto"),
			       "schema.proto", NULL };

	write_file("message.txt", text, strlen(text));
	run_program(argv, "message.txt", path);
	free(encode);
}

void try_damage(const char *original, const char *path, int n_changes, int (*try)(const char *path))
{
	unsigned short seed[3] = { 0 };
	size_t size;
	char *data = read_file(original, &size);

	write_file(path, data, size);
	assert_int_equal(try(path), 0);
	for (size_t kept = 0; kept < size; kept++) {
		write_file(path, data, kept);
		assert_int_equal(try(path), VITRO_EINVAL);
		assert_failure(VITRO_EINVAL, path);
		assert_failure(VITRO_EINVAL, kept ? "truncated" : "empty");
	}
	for (int i = 0; i < n_changes && size; i++) {
		size_t at = nrand48(seed) % size;
		char byte = data[at];

		/* A flipped bit leaves a message whole more often than a new byte does. */
		data[at] = (char)(i % 2 ? nrand48(seed) : byte ^ 1 << nrand48(seed) % 8);
		write_file(path, data, size);
		if (try(path) < 0)
			assert_string_not_equal(vitro_error(ctx), "");
		data[at] = byte;
	}
	free(data);
}
