// SPDX-License-Identifier: Apache-2.0
/* CUDA's error codes. Where the driver and the runtime both have a number, it means the same. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "backend.h"

#define DRIVER_PREFIX "CUDA_"
#define RUNTIME_PREFIX "cuda"

struct entry {
	int number;
	const char *text;
};

static const struct entry names[] = {
#include "plugins/cuda/codes.def"
};

/* The others are told by their names. */
static const struct entry meanings[] = {
	{ 0, "no error" },
	{ 1,
	  "an argument is out of range, such as a block, a grid or its shared memory that is larger than the device allows" },
	{ 2, "the device is out of memory" },
	{ 3, "the driver is not initialised, as in a process that was forked after using it" },
	{ 4, "the driver is shutting down" },
	{ 9,
	  "a launch asks for more than the device has: too many threads in a block, too many blocks or too much shared memory; or for a size of zero" },
	{ 12, "a pitch is out of range" },
	{ 13, "there is no device variable of that name" },
	{ 21, "a copy's direction is not one of those defined" },
	{ 34, "the library that was loaded is the toolkit's stub, not the driver" },
	{ 35, "the driver is older than the CUDA runtime; update it" },
	{ 36, "the call needs a newer driver" },
	{ 46, "the device is busy, or its compute mode forbids this process" },
	{ 52, "a kernel was launched without a configuration" },
	{ 98, "the function is not a kernel, or was not compiled for this device" },
	{ 100, "the driver found no GPU, or CUDA_VISIBLE_DEVICES hides them all" },
	{ 101, "there is no device of that number" },
	{ 200, "the kernel's binary is damaged, or is for a newer driver" },
	{ 201, "the thread has no context, or the context has been destroyed" },
	{ 209, "the binary has no code for this device's architecture" },
	{ 214, "the device's memory has an error that ECC could not correct" },
	{ 217, "these two devices cannot reach each other's memory" },
	{ 218, "the driver could not compile the PTX" },
	{ 221, "the driver's PTX compiler is missing" },
	{ 222, "the PTX is from a toolkit newer than the driver" },
	{ 300, "the kernel's source is invalid" },
	{ 301, "a file was not found" },
	{ 304, "a call to the operating system failed" },
	{ 400, "a stream, an event or another handle is invalid, or is from another context" },
	{ 401, "the object is not in a state that allows this" },
	{ 500, "the module has no kernel or variable of that name" },
	{ 600, "the work is not finished yet, which is no failure" },
	{ 700,
	  "a kernel read or wrote an invalid address; the process must start again to use the GPU" },
	{ 701, "a block needs more registers than the device has; use fewer threads in each" },
	{ 702,
	  "a kernel ran past the display's watchdog; the process must start again to use the GPU" },
	{ 709, "the context has been destroyed" },
	{ 710, "an assertion in a kernel failed; the process must start again to use the GPU" },
	{ 714, "a kernel overflowed or corrupted its stack" },
	{ 715, "a kernel ran an illegal instruction" },
	{ 716, "a kernel accessed memory at an address not aligned for its type" },
	{ 717, "a kernel used an address from the wrong memory space" },
	{ 718, "a kernel jumped to an invalid address" },
	{ 719, "a kernel failed as it ran, often by going out of bounds in shared memory" },
	{ 720, "a cooperative launch has more blocks than can be resident at once" },
	{ 800, "the operation is not permitted" },
	{ 801, "this device or system does not support the operation" },
	{ 802, "the system is not ready: a daemon such as the fabric manager is not running" },
	{ 803,
	  "the driver's library and its kernel module differ in version; reboot or reinstall" },
	{ 804, "this GPU does not support the forward-compatibility driver" },
	{ 900, "the operation is not allowed while a stream is being captured" },
	{ 901, "an earlier error has spoiled the stream's capture" },
	{ 912, "the device cannot form clusters of that size" },
	{ 999, "the driver failed and does not know why; see the kernel's log" },
};

static const char *name_of(int number, const char *prefix)
{
	for (int i = 0; i < VITRO_ARRAY_SIZE(names); i++)
		if (names[i].number == number && !strncmp(names[i].text, prefix, strlen(prefix)))
			return names[i].text;
	return NULL;
}

struct meaning {
	char text[256];
};

/* "CUDA_ERROR_NOT_MAPPED" and "cudaErrorNotMapped" are both "not mapped". */
static struct meaning in_words(const char *name)
{
	bool camel = islower(name[0]);
	struct meaning words = { "" };
	size_t length = 0;

	name += strlen(camel ? RUNTIME_PREFIX "Error" : DRIVER_PREFIX "ERROR_");
	for (; *name && length + 2 < sizeof(words.text); name++) {
		if (camel && length && isupper(*name) && islower(name[-1]))
			words.text[length++] = ' ';
		words.text[length++] = *name == '_' ? ' ' : tolower(*name);
	}
	return words;
}

static struct meaning meaning_of(int number, const char *name)
{
	struct meaning meaning;

	for (int i = 0; i < VITRO_ARRAY_SIZE(meanings); i++) {
		if (meanings[i].number == number) {
			snprintf(meaning.text, sizeof(meaning.text), "%s", meanings[i].text);
			return meaning;
		}
	}
	return in_words(name);
}

int cuda_check(struct vitro_context *ctx, const char *call, CUresult number)
{
	const char *name;

	if (number == CUDA_SUCCESS)
		return 0;
	name = name_of(number, DRIVER_PREFIX);
	if (!name)
		return vitro_fail(ctx, VITRO_ESYSTEM,
				  "%s failed with CUDA error %d, which is newer than this plugin",
				  call, number);
	return vitro_fail(ctx, number == CUDA_ERROR_OUT_OF_MEMORY ? VITRO_ENOMEM : VITRO_ESYSTEM,
			  "%s failed with CUDA error %d, %s: %s", call, number, name,
			  meaning_of(number, name).text);
}

void cuda_warn(struct vitro_context *ctx, const char *call, CUresult number)
{
	if (number != CUDA_SUCCESS)
		vitro_log_message(
			ctx, VITRO_LOG_WARNING, "%s failed with CUDA error %d, %s", call, number,
			name_of(number, DRIVER_PREFIX) ?: "which is newer than this plugin");
}

char *cuda_explain(struct vitro_plugin *plugin, int number)
{
	const char *driver = name_of(number, DRIVER_PREFIX);
	const char *runtime = name_of(number, RUNTIME_PREFIX);
	struct vitro_context *ctx = vitro_plugin_context(plugin);
	char *text;

	if (!driver && !runtime)
		vitro_fail(ctx, VITRO_EINVAL, "CUDA %d has no error %d", CUDA_VERSION / 1000,
			   number);
	else if (asprintf(&text, "%s%s%s%s%s: %s", driver ?: "", driver ? " (driver)" : "",
			  driver && runtime ? ", " : "", runtime ?: "", runtime ? " (runtime)" : "",
			  meaning_of(number, driver ?: runtime).text) < 0)
		vitro_fail_memory(ctx);
	else
		return text;
	return NULL;
}
