// SPDX-License-Identifier: Apache-2.0
/*
 * Runs the ONNX suites in $VITRO_SUITES:
 *
 *	suite [BACKEND [PATTERN]]
 *
 * Each case must be right, or be refused as unsupported. The backend defaults
 * to $VITRO_BACKEND, then to ref. A shell pattern picks cases and reports on each.
 */
#include <err.h>
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vitro/util.h>
#include <vitro/vitro.h>

#include "../formats/scratch.h"

/*
 * How a case's operands reach the model. Many give shapes and axes as inputs,
 * and run only where those are constants. Constants take other paths through
 * a compiler too.
 */
enum mode { INPUTS, WEIGHTS, CONSTANTS, MODE_COUNT };

static const char *const mode_names[] = {
	[INPUTS] = "as inputs",
	[WEIGHTS] = "as constants but for the first",
	[CONSTANTS] = "as constants",
};

/* @floor is how many cases pass, so that none can turn into a refusal. Raise it with the count. */
static const struct suite {
	const char *name;
	int floor[MODE_COUNT];
} suites[] = {
	{ "onnx-node", { 850, 1065, 1078 } },
	{ "onnx-edge", { 15, 15, 15 } },
};

/* Both kinds of refusal are clean. One at load holds in every mode. */
enum verdict { RIGHT, REFUSED, REFUSED_AT_LOAD, WRONG, VERDICT_COUNT };

struct runner {
	struct vitro_context *ctx;
	const char *pattern;
	int n_tests;
	bool failed;
};

static char *data_path(const char *folder, const char *role, int index)
{
	return format("%stest_data_set_0/%s_%d.pb", folder, role, index);
}

static int count_inputs(const char *folder)
{
	for (int count = 0;; count++) {
		char *path = data_path(folder, "input", count);
		bool missing = access(path, F_OK);

		free(path);
		if (missing)
			return count;
	}
}

static int load_data(struct vitro_context *ctx, const char *folder, const char *role, int count,
		     struct vitro_tensor_list *list)
{
	int status = 0;

	for (int i = 0; i < count && !status; i++) {
		char *path = data_path(folder, role, i);

		status = vitro_tensors_load(ctx, path, list);
		free(path);
	}
	return status;
}

/* The tag and the length of a field that holds a message, always in these many bytes. */
#define FIELD_HEAD_SIZE 5

static void put_field_head(FILE *stream, int field, size_t size)
{
	fputc(field << 3 | 2, stream);
	for (int shift = 0; shift <= 21; shift += 7)
		fputc((int)(size >> shift & 0x7f) | (shift < 21 ? 0x80 : 0), stream);
}

/* Protocol buffers merge when joined, so a second graph can add an initializer for each input. */
static void write_model(const char *path, const char *folder, int first_constant, int n_inputs)
{
	enum { GRAPH = 7, INITIALIZER = 5 };
	char *original = format("%smodel.onnx", folder);
	size_t size;
	char *data = read_file(original, &size);
	FILE *stream;

	write_file(path, data, size);
	free(original);
	free(data);
	stream = fopen(path, "a");
	if (!stream)
		err(EXIT_FAILURE, "cannot open '%s'", path);
	for (int i = first_constant; i < n_inputs; i++) {
		char *input = data_path(folder, "input", i);

		data = read_file(input, &size);
		put_field_head(stream, GRAPH, FIELD_HEAD_SIZE + size);
		put_field_head(stream, INITIALIZER, size);
		fwrite(data, 1, size, stream);
		free(input);
		free(data);
	}
	if (fclose(stream))
		err(EXIT_FAILURE, "cannot write '%s'", path);
}

/* ONNX's own tolerances. */
static bool is_close(enum vitro_dtype dtype, union vitro_scalar got, union vitro_scalar expected)
{
	double rtol = dtype == VITRO_BF16 ? 0x1p-6 : 1e-3, atol = 1e-7;

	if (vitro_dtype_kind(dtype) != VITRO_KIND_FLOAT)
		return got.u == expected.u;
	if (!isfinite(expected.f))
		return isnan(expected.f) ? isnan(got.f) : got.f == expected.f;
	return fabs(got.f - expected.f) <= atol + rtol * fabs(expected.f);
}

static int compare(struct vitro_context *ctx, struct vitro_tensor *got,
		   struct vitro_tensor *expected)
{
	const struct vitro_type *type = vitro_tensor_type(expected);

	if (!vitro_type_equal(vitro_tensor_type(got), type))
		return vitro_fail(ctx, VITRO_EFAULT, "got %s, expected %s",
				  vitro_type_name(vitro_tensor_type(got)).text,
				  vitro_type_name(type).text);
	for (int64_t i = 0; i < vitro_type_count(type); i++) {
		union vitro_scalar a = vitro_scalar_load(type->dtype, vitro_tensor_data(got), i);
		union vitro_scalar b =
			vitro_scalar_load(type->dtype, vitro_tensor_data(expected), i);

		if (!is_close(type->dtype, a, b))
			return vitro_fail(ctx, VITRO_EFAULT,
					  "element %" PRId64 " is %.17g, expected %.17g", i,
					  vitro_scalar_convert(type->dtype, VITRO_F64, a).f,
					  vitro_scalar_convert(type->dtype, VITRO_F64, b).f);
	}
	return 0;
}

static int call_and_compare(struct vitro_context *ctx, struct vitro_function *function,
			    const char *folder)
{
	const struct vitro_signature *signature = vitro_function_signature(function);
	struct vitro_tensor_list data = { 0 };
	struct vitro_tensor **in = calloc(signature->n_inputs + signature->n_outputs, sizeof(*in));
	struct vitro_tensor **out;
	int status;

	if (!in)
		return vitro_fail_memory(ctx);
	out = in + signature->n_inputs;
	status = load_data(ctx, folder, "input", signature->n_inputs, &data);
	for (int i = 0; i < data.count; i++)
		in[i] = data.items[i].tensor;
	status = status ?: vitro_call(function, in, out);
	vitro_tensor_list_clear(&data);
	status = status ?: load_data(ctx, folder, "output", signature->n_outputs, &data);
	for (int i = 0; i < signature->n_outputs; i++) {
		if (!status && compare(ctx, out[i], data.items[i].tensor) < 0)
			status = vitro_fail_at(ctx, "output %d", i);
		vitro_tensor_unref(out[i]);
	}
	vitro_tensor_list_clear(&data);
	free(in);
	return status;
}

static enum verdict run_case(struct vitro_context *ctx, const char *folder, int first_constant,
			     int n_inputs)
{
	struct vitro_function *function;
	int status;

	write_model("model.onnx", folder, first_constant, n_inputs);
	function = vitro_load(ctx, "model.onnx");
	if (!function)
		return vitro_error_status(ctx) == VITRO_EUNSUPPORTED ? REFUSED_AT_LOAD : WRONG;
	status = call_and_compare(ctx, function, folder);
	vitro_function_free(function);
	if (!status)
		return RIGHT;
	return status == VITRO_EUNSUPPORTED ? REFUSED : WRONG;
}

static void comment(const char *folder, enum mode mode, const char *text)
{
	printf("# %s %s: ", folder, mode_names[mode]);
	vitro_write_escaped(stdout, text);
	putchar('\n');
}

static void run_modes(struct runner *runner, const char *folder, int counts[][VERDICT_COUNT])
{
	int n_inputs = count_inputs(folder), previous = -1;
	const int first_constant[] = { n_inputs, (int)vitro_min(n_inputs, 1), 0 };
	enum verdict verdict = WRONG;

	for (int mode = 0; mode < MODE_COUNT; previous = first_constant[mode++]) {
		if (first_constant[mode] != previous && verdict != REFUSED_AT_LOAD) {
			verdict = run_case(runner->ctx, folder, first_constant[mode], n_inputs);
			if (verdict == WRONG || runner->pattern)
				comment(folder, mode,
					verdict == RIGHT ? "right" : vitro_error(runner->ctx));
		}
		counts[mode][verdict]++;
	}
}

static void run_suite(struct runner *runner, const struct suite *suite, const char *archives)
{
	char *archive = format("%s/%s.tar.xz", archives, suite->name);
	char *pattern = format("%s/%s/", suite->name, runner->pattern ?: "*");
	int counts[MODE_COUNT][VERDICT_COUNT] = { 0 };
	glob_t cases = { 0 };

	run_program((const char *[]){ "tar", "-xJf", archive, NULL }, NULL, NULL);
	glob(pattern, 0, NULL, &cases);
	for (size_t i = 0; i < cases.gl_pathc; i++)
		run_modes(runner, cases.gl_pathv[i], counts);
	for (int mode = 0; mode < MODE_COUNT; mode++) {
		const int *count = counts[mode], floor = runner->pattern ? 0 : suite->floor[mode];
		bool ok = !count[WRONG] && count[RIGHT] >= floor;

		printf("%s %d - %s, operands %s: %d right (at least %d), %d refused, %d wrong\n",
		       ok ? "ok" : "not ok", ++runner->n_tests, suite->name, mode_names[mode],
		       count[RIGHT], floor, count[REFUSED] + count[REFUSED_AT_LOAD], count[WRONG]);
		runner->failed |= !ok;
	}
	globfree(&cases);
	free(pattern);
	free(archive);
}

int main(int argc, char **argv)
{
	const char *backend = argc > 1 ? argv[1] : getenv("VITRO_BACKEND") ?: "ref";
	struct runner runner = { .pattern = argc > 2 ? argv[2] : NULL };
	const char *given = getenv("VITRO_SUITES");
	char *archives;

	if (!given || !*given) {
		puts("1..1\nok 1 # SKIP VITRO_SUITES does not name the folder of the ONNX suites");
		return EXIT_SUCCESS;
	}
	archives = realpath(given, NULL);
	if (!archives)
		err(EXIT_FAILURE, "cannot find '%s'", given);
	runner.ctx = vitro_context_new();
	if (!runner.ctx || vitro_set(runner.ctx, "vitro.backend", backend) < 0)
		errx(EXIT_FAILURE, "cannot choose the backend '%s'", backend);

	setlinebuf(stdout);
	enter_scratch_folder();
	printf("1..%d\n", VITRO_ARRAY_SIZE(suites) * MODE_COUNT);
	for (int i = 0; i < VITRO_ARRAY_SIZE(suites); i++)
		run_suite(&runner, &suites[i], archives);
	vitro_context_free(runner.ctx);
	free(archives);
	return runner.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
