// SPDX-License-Identifier: Apache-2.0
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixture.h"

#define MAX_TEXT 8192
#define MAX_FUNCTIONS 8

struct vitro_context *ctx;
struct vitro_graph *graph;
char notes[MAX_TEXT];

static char folder[PATH_MAX];
static struct vitro_arena strings;
static struct vitro_tensor_list kept;
static struct vitro_function *functions[MAX_FUNCTIONS];
static int n_functions;

static const char *keep_text(const char *text)
{
	return vitro_arena_strndup(&strings, text, strlen(text));
}

void note(const char *format, ...)
{
	size_t used = strlen(notes);
	va_list args;

	va_start(args, format);
	vsnprintf(notes + used, sizeof(notes) - used, format, args);
	va_end(args);
}

static void note_warning(void *data, enum vitro_log_level level, const char *message)
{
	if (level == VITRO_LOG_WARNING)
		note("%s\n", message);
}

void write_file(const char *path, const char *format, ...)
{
	char parent[PATH_MAX];
	va_list args;
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		mkdir(parent, 0700);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);
	assert_int_equal(fclose(file), 0);
}

const char *built(const char *path)
{
	char whole[PATH_MAX];

	snprintf(whole, sizeof(whole), "%s/%s", getenv("abs_top_builddir") ?: ".", path);
	return keep_text(whole);
}

void renew_graph(void)
{
	vitro_graph_free(graph);
	graph = vitro_graph_new(ctx);
}

static void free_context(void)
{
	while (n_functions)
		vitro_function_free(functions[--n_functions]);
	vitro_graph_free(graph);
	graph = NULL;
	vitro_tensor_list_clear(&kept);
	vitro_context_free(ctx);
	ctx = NULL;
}

void renew_context(void)
{
	free_context();
	notes[0] = '\0';
	ctx = vitro_context_new();
	vitro_set_log(ctx, note_warning, NULL);
	renew_graph();
}

static void forget_variables(void)
{
	char name[MAX_TEXT];

	for (char **entry = environ; *entry;) {
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(*entry, "="), *entry);
		if (strncmp(name, "VITRO_", strlen("VITRO_")) != 0 || unsetenv(name))
			entry++;
	}
}

int fixture_open(void **state)
{
	char template[PATH_MAX];

	snprintf(template, sizeof(template), "%s/vitro-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(template) || !realpath(template, folder) || chdir(folder))
		return -1;
	forget_variables();
	setenv("XDG_CONFIG_HOME", folder, 1);
	write_file("vitro/vitro.conf",
		   "[vitro]\nbackend = ref\nprint_output = prints\n"
		   "[ref]\nlibrary = %s\nprovides = backend:ref\n"
		   "[mock]\nlibrary = %s\n"
		   "provides = backend:remote, backend:backward, lowering:remote\n"
		   "provides = observer:mock, reader:mock\n",
		   built("plugins/ref/.libs/ref.so"), built("tests/core/.libs/mock.so"));
	renew_context();
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

int fixture_close(void **state)
{
	free_context();
	vitro_arena_clear(&strings);
	return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

struct vitro_tensor *keep(struct vitro_tensor *made)
{
	assert_ok(vitro_tensor_list_add(ctx, &kept, NULL, made));
	return made;
}

struct vitro_function *jitted(vitro_jit_fn body, int n_inputs, int n_outputs, void *data)
{
	assert_true(n_functions < MAX_FUNCTIONS);
	functions[n_functions] = vitro_jit(ctx, body, n_inputs, n_outputs, data);
	return functions[n_functions++];
}

struct vitro_function *function_of(vitro_body_fn body, int n_inputs, int n_outputs)
{
	assert_true(n_functions < MAX_FUNCTIONS);
	functions[n_functions] = vitro_function_new(ctx, body, n_inputs, n_outputs, NULL);
	return functions[n_functions++];
}

struct vitro_type type_of(const char *text)
{
	size_t length = strcspn(text, "{");
	struct vitro_type type = { 0 };
	char *next = (char *)text + length;

	while (strncmp(text, vitro_dtype_name(type.dtype), length) != 0)
		assert_true(++type.dtype < VITRO_DTYPE_COUNT);
	while (*next != '}' && *++next != '}')
		type.shape[type.rank++] = strtoll(next, &next, 10);
	return type;
}

struct vitro_tensor *tensor(const char *text)
{
	struct vitro_type type = type_of(text);
	struct vitro_tensor *made = keep(vitro_tensor_new(ctx, &type));
	char *next = strchr(text, '}') + 1;

	for (int64_t i = 0; i < vitro_type_count(&type); i++) {
		union vitro_scalar value;

		assert_int_equal(*next, ' ');
		if (vitro_dtype_kind(type.dtype) == VITRO_KIND_FLOAT)
			value.f = strtod(next, &next);
		else
			value.u = strtoull(next, &next, 0);
		vitro_scalar_store(type.dtype, vitro_tensor_data(made), i, value);
	}
	assert_string_equal(next, "");
	return made;
}

const char *spell(struct vitro_tensor *values)
{
	const struct vitro_type *type = vitro_tensor_type(values);
	enum vitro_kind kind = vitro_dtype_kind(type->dtype);
	char text[MAX_TEXT];
	FILE *stream = fmemopen(text, sizeof(text), "w");

	fputs(vitro_type_name(type).text, stream);
	for (int64_t i = 0; i < vitro_type_count(type); i++) {
		union vitro_scalar x = vitro_scalar_load(type->dtype, vitro_tensor_data(values), i);

		if (kind == VITRO_KIND_FLOAT)
			fprintf(stream, " %.17g", isnan(x.f) ? NAN : x.f);
		else
			fprintf(stream, kind == VITRO_KIND_SIGNED ? " %" PRId64 : " %" PRIu64, x.i);
	}
	assert_true(ftell(stream) < MAX_TEXT - 1);
	fclose(stream);
	return keep_text(text);
}

vitro_value constant(const char *text)
{
	return vitro_constant(graph, tensor(text));
}

vitro_value input(const char *text)
{
	struct vitro_type type = type_of(text);

	return vitro_input(graph, &type);
}

/* What @value holds, with each element that is near enough replaced by the expected one. */
struct vitro_tensor *snapped(vitro_value value, const char *expected)
{
	struct vitro_tensor *actual = keep(vitro_value_evaluate(value)), *goal = tensor(expected);
	const struct vitro_type *type = vitro_tensor_type(goal);

	if (!vitro_type_equal(vitro_tensor_type(actual), type))
		return actual;
	for (int64_t i = 0; i < vitro_type_count(type); i++) {
		union vitro_scalar got =
			vitro_scalar_load(type->dtype, vitro_tensor_data(actual), i);
		union vitro_scalar right =
			vitro_scalar_load(type->dtype, vitro_tensor_data(goal), i);

		if (isfinite(right.f) && fabs(got.f - right.f) <= 1e-6 * fmax(1, fabs(right.f)))
			vitro_scalar_store(type->dtype, vitro_tensor_data(actual), i, right);
	}
	return actual;
}
