// SPDX-License-Identifier: Apache-2.0
/* Config files, the environment and vitro_set(). */
#include "fixture.h"

struct lookup {
	const char *name;
	char value[1024];
	char source[1024];
};

static void find_param(void *data, const struct vitro_info *info)
{
	struct lookup *lookup = data;

	if (info->kind != VITRO_INFO_PARAM || strcmp(info->name, lookup->name) != 0)
		return;
	snprintf(lookup->value, sizeof(lookup->value), "%s", info->value);
	snprintf(lookup->source, sizeof(lookup->source), "%s", info->source);
}

static void assert_param(const char *name, const char *value, const char *source)
{
	struct lookup lookup = { name };

	assert_ok(vitro_describe(ctx, find_param, &lookup));
	assert_string_equal(lookup.value, value);
	assert_contains(lookup.source, source);
}

static void use_config(const char *text)
{
	write_file("my.conf", "%s", text);
	setenv("VITRO_CONFIG", "my.conf", 1);
	renew_context();
}

static void each_layer_beats_those_below(void **state)
{
	assert_param("mock.devices", "2", "default");
	write_file("vitro/vitro.conf.d/b.conf", "[mock]\ndevices = 4\n");
	write_file("vitro/vitro.conf.d/a.conf", "[mock]\ndevices = 3\n[vitro]\nbackend = remote\n");
	write_file("vitro/vitro.conf.d/c.conf~", "[mock]\ndevices = 9\n");
	renew_context();
	assert_param("vitro.backend", "remote", "a.conf:4");
	assert_param("mock.devices", "4", "b.conf:2");
	use_config("[mock]\n\ndevices = 5\n");
	assert_param("mock.devices", "5", "my.conf:3");
	setenv("VITRO_MOCK_DEVICES", "", 1);
	renew_context();
	assert_param("mock.devices", "5", "my.conf:3");
	setenv("VITRO_MOCK_DEVICES", "6", 1);
	renew_context();
	assert_param("mock.devices", "6", "VITRO_MOCK_DEVICES");
	assert_ok(vitro_set(ctx, "mock.devices", "7"));
	assert_param("mock.devices", "7", "call");
	assert_string_equal(notes, "");
}

static void a_list_grows_within_one_layer(void **state)
{
	use_config("[vitro]\nbackend = a, b\nbackend = c\n");
	assert_param("vitro.backend", "a, b,c", "my.conf:3");
	assert_ok(vitro_set(ctx, "vitro.backend", "d"));
	assert_ok(vitro_set(ctx, "vitro.backend", "e"));
	assert_param("vitro.backend", "d,e", "call");
}

static void files_read_as_people_save_them(void **state)
{
	static const char *const spellings[] = {
		"\xef\xbb\xbf[vitro]\r\ncache_dir = a;b#c\r\nthreads = 3\r\n",
		"  [vitro]\n  cache_dir = a;b#c\n\t\tthreads = 3",
		"# notes\n[ vitro ] ; here\ncache_dir: a;b#c # there\n\n; more\nthreads=3\t; all\n",
		"[vitro]\ncache_dir = \"a;b#c\"\nthreads = \"3\" # quoted\n",
	};
	char path[600] = "", text[1500];

	for (int i = 0; i < VITRO_ARRAY_SIZE(spellings); i++) {
		use_config(spellings[i]);
		assert_param("vitro.cache_dir", "a;b#c", "my.conf");
		assert_param("vitro.threads", "3", "my.conf");
	}
	use_config("[vitro]\ncache_dir = \" a # b \"\n");
	assert_param("vitro.cache_dir", " a # b ", "my.conf");
	memset(path, 'x', sizeof(path) - 1);
	snprintf(text, sizeof(text), "[vitro]\n# %s\ncache_dir = %s\nthreads = 3\n", path, path);
	use_config(text);
	assert_param("vitro.cache_dir", path, "my.conf:3");
	assert_param("vitro.threads", "3", "my.conf:4");
}

static void mistakes_name_the_file_and_line(void **state)
{
	static const char *const mistakes[][2] = {
		{ "[vitro]\nthreads\n[x] y\n", "my.conf:2: expected KEY = VALUE" },
		{ "[vitro\n", "my.conf:1: expected [SECTION]" },
		{ "[vitro] threads = 2\n", "my.conf:1: expected [SECTION] on a line of its own" },
		{ "[vitro]\ncache_dir =\xc2\xa0/x\n", "my.conf:2: the line has a no-break space" },
		{ "threads = 2\n", "my.conf:1: a setting needs a [SECTION]" },
		{ "# old\r[vitro]\rthreads = 2\r", "my.conf:1: lines must end in LF or CRLF" },
		{ "[vitro]\nthread = 2\n",
		  "my.conf:2: unknown parameter 'vitro.thread'; vitro has: " },
		{ "[vitro]\nlibrary = x.so\n", "my.conf:2: unknown parameter 'vitro.library'" },
		{ "[vitro]\nthreads = 2x\n",
		  "my.conf:2: bad value for vitro.threads: '2x' is not" },
		{ "[vitro]\nthreads = -1\n", "'-1' is negative" },
		{ "[vitro]\nlog = loud\n", "'loud' is not quiet, warning, info or debug" },
		{ "[mock]\n\nloud = maybe\n",
		  "my.conf:3: bad value for mock.loud: 'maybe' is not" },
		{ "[mock]\nlod = on\n", "mock has: devices, mistake, watch, loud" },
		{ "[mock]\nprovides = backend\n", "my.conf:2: 'backend' is not KIND:NAME" },
	};

	for (int i = 0; i < VITRO_ARRAY_SIZE(mistakes); i++) {
		use_config(mistakes[i][0]);
		for (int attempt = 0; attempt < 2; attempt++)
			assert_failure(vitro_set(ctx, "mock.devices", "1"), VITRO_EINVAL,
				       mistakes[i][1]);
	}
	write_file("my.conf", "\xff\xfe[%cv%c", 0, 0);
	renew_context();
	assert_failure(vitro_set(ctx, "vitro.threads", "1"), VITRO_EINVAL, "UTF-16");
	setenv("VITRO_CONFIG", "absent.conf", 1);
	assert_failure(vitro_set(ctx, "vitro.threads", "1"), VITRO_ESYSTEM,
		       "/absent.conf': No such");
	setenv("VITRO_CONFIG", "vitro", 1);
	assert_failure(vitro_set(ctx, "vitro.threads", "1"), VITRO_ESYSTEM, "Is a directory");
}

static void what_has_no_effect_is_warned_of(void **state)
{
	setenv("VITRO_MOCK_DEVICE", "1", 1);
	use_config("[mokc]\ndevices = 1\n");
	assert_param("mock.devices", "2", "default");
	assert_contains(notes,
			"my.conf:2: ignoring 'devices': no config file gives [mokc] a library");
	assert_contains(notes, "ignoring VITRO_MOCK_DEVICE: plugin 'mock' has no such parameter");
}

static void bad_settings_change_nothing(void **state)
{
	assert_failure(vitro_set(ctx, "threads", "1"), VITRO_EINVAL, "PLUGIN.PARAM");
	assert_failure(vitro_set(ctx, "cuda.x", "1"), VITRO_EINVAL,
		       "unknown plugin 'cuda'; the config names: vitro, ref, mock");
	assert_failure(vitro_set(ctx, "ref.x", "1"), VITRO_EINVAL, "ref has: none");
	assert_failure(vitro_set(ctx, "mock.devices", "99999999999999999999"), VITRO_EINVAL,
		       "not a whole number");
	keep(vitro_tensor_to_device(tensor("f32{} 1")));
	assert_failure(vitro_set(ctx, "mock.devices", "1"), VITRO_EINVAL, "settings are fixed");
	assert_param("mock.devices", "2", "default");
	setenv("VITRO_THREADS", "many", 1);
	renew_context();
	assert_failure(vitro_set(ctx, "mock.devices", "1"), VITRO_EINVAL,
		       "VITRO_THREADS: bad value for vitro.threads");
}

static void text_cannot_drive_a_terminal(void **state)
{
	const char *text = "\033[2J caf\xc3\xa9\n\xc2\x9b \xff \xe2\x80\xae\xe2\x80\xac \xe2\x82";
	char written[100];
	FILE *stream = fmemopen(written, sizeof(written), "w");

	vitro_write_escaped(stream, text);
	fclose(stream);
	assert_string_equal(written, "\\x1b[2J caf\xc3\xa9\\n\\xc2\\x9b \\xff "
				     "\\xe2\\x80\\xae\\xe2\\x80\\xac \\xe2\\x82");
	vitro_fail(ctx, VITRO_EFAULT, "one\n%s", "\r%n");
	assert_int_equal(vitro_fail_at(ctx, "%s", "\a"), VITRO_EFAULT);
	assert_string_equal(vitro_error(ctx), "\\x07: one\n\\x0d%n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_layer_beats_those_below),    TEST(a_list_grows_within_one_layer),
		TEST(files_read_as_people_save_them),  TEST(mistakes_name_the_file_and_line),
		TEST(what_has_no_effect_is_warned_of), TEST(bad_settings_change_nothing),
		TEST(text_cannot_drive_a_terminal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
