// SPDX-License-Identifier: Apache-2.0
/* The error codes of OpenCL 1.2, and the later ones that a newer driver may give. */
#include "opencl.h"

#define CODE(name, meaning)          \
	{                            \
		name, #name, meaning \
	}

static const struct code {
	int number;
	const char *name;
	const char *meaning;
} codes[] = {
	CODE(CL_SUCCESS, "no error"),
	CODE(CL_DEVICE_NOT_FOUND, "the platform has no device of that type"),
	CODE(CL_DEVICE_NOT_AVAILABLE, "the device exists, but cannot be used now"),
	CODE(CL_COMPILER_NOT_AVAILABLE, "the platform cannot compile source"),
	CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device is out of memory"),
	CODE(CL_OUT_OF_RESOURCES,
	     "the device ran out of registers or memory, or a kernel went out of bounds"),
	CODE(CL_OUT_OF_HOST_MEMORY, "the driver is out of host memory"),
	CODE(CL_PROFILING_INFO_NOT_AVAILABLE,
	     "the queue does not profile, or the event is not over"),
	CODE(CL_MEM_COPY_OVERLAP, "a copy's source and destination overlap"),
	CODE(CL_IMAGE_FORMAT_MISMATCH, "two images differ in format"),
	CODE(CL_IMAGE_FORMAT_NOT_SUPPORTED, "the device lacks that image format"),
	CODE(CL_BUILD_PROGRAM_FAILURE, "the program did not build"),
	CODE(CL_MAP_FAILURE, "the region could not be mapped into host memory"),
	CODE(CL_MISALIGNED_SUB_BUFFER_OFFSET, "a sub-buffer is not aligned as the device needs"),
	CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a command that this waited for failed"),
	CODE(CL_COMPILE_PROGRAM_FAILURE, "the program did not compile"),
	CODE(CL_LINKER_NOT_AVAILABLE, "the platform cannot link programs"),
	CODE(CL_LINK_PROGRAM_FAILURE, "the programs did not link"),
	CODE(CL_DEVICE_PARTITION_FAILED, "the device could not be divided"),
	CODE(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program was built without argument details"),
	CODE(CL_INVALID_VALUE, "an argument is out of range, or is NULL where it may not be"),
	CODE(CL_INVALID_DEVICE_TYPE, "there is no such type of device"),
	CODE(CL_INVALID_PLATFORM, "that is not a platform"),
	CODE(CL_INVALID_DEVICE, "that is not a device, or not one of this context"),
	CODE(CL_INVALID_CONTEXT, "that is not a context, or the objects are from different ones"),
	CODE(CL_INVALID_QUEUE_PROPERTIES, "the device lacks a property asked of the queue"),
	CODE(CL_INVALID_COMMAND_QUEUE, "that is not a queue, or an earlier failure has broken it"),
	CODE(CL_INVALID_HOST_PTR, "the host pointer does not agree with the buffer's flags"),
	CODE(CL_INVALID_MEM_OBJECT, "that is not a buffer or an image"),
	CODE(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the image format is malformed"),
	CODE(CL_INVALID_IMAGE_SIZE, "the image is larger than the device allows"),
	CODE(CL_INVALID_SAMPLER, "that is not a sampler"),
	CODE(CL_INVALID_BINARY, "the binary is damaged, or is for another device"),
	CODE(CL_INVALID_BUILD_OPTIONS, "the compiler refused an option"),
	CODE(CL_INVALID_PROGRAM, "that is not a program"),
	CODE(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for this device"),
	CODE(CL_INVALID_KERNEL_NAME, "the program has no kernel of that name"),
	CODE(CL_INVALID_KERNEL_DEFINITION, "the kernel differs from one device to another"),
	CODE(CL_INVALID_KERNEL, "that is not a kernel"),
	CODE(CL_INVALID_ARG_INDEX, "the kernel has no argument of that number"),
	CODE(CL_INVALID_ARG_VALUE, "the value does not suit the kernel's argument"),
	CODE(CL_INVALID_ARG_SIZE, "the size is not that of the kernel's argument"),
	CODE(CL_INVALID_KERNEL_ARGS, "an argument of the kernel has not been set"),
	CODE(CL_INVALID_WORK_DIMENSION, "the device does not have that many dimensions of work"),
	CODE(CL_INVALID_WORK_GROUP_SIZE,
	     "the work-group is larger than the device or the kernel allows, is not the size that the kernel requires, or does not divide the global size"),
	CODE(CL_INVALID_WORK_ITEM_SIZE, "the work-group is too large along one dimension"),
	CODE(CL_INVALID_GLOBAL_OFFSET, "the global offset and size together are out of range"),
	CODE(CL_INVALID_EVENT_WAIT_LIST, "the list of events to wait for is malformed"),
	CODE(CL_INVALID_EVENT, "that is not an event"),
	CODE(CL_INVALID_OPERATION, "the device or the object cannot do that, or not now"),
	CODE(CL_INVALID_GL_OBJECT, "that is not an OpenGL object with storage"),
	CODE(CL_INVALID_BUFFER_SIZE, "the buffer is empty, or larger than the device allows"),
	CODE(CL_INVALID_MIP_LEVEL, "the texture has no such mipmap level"),
	CODE(CL_INVALID_GLOBAL_WORK_SIZE, "the global size is zero, or too large for the device"),
	CODE(CL_INVALID_PROPERTY, "a property is unknown, repeated or has a bad value"),
	CODE(CL_INVALID_IMAGE_DESCRIPTOR, "the image's description is malformed"),
	CODE(CL_INVALID_COMPILER_OPTIONS, "the compiler refused an option"),
	CODE(CL_INVALID_LINKER_OPTIONS, "the linker refused an option"),
	CODE(CL_INVALID_DEVICE_PARTITION_COUNT,
	     "the device cannot be divided into that many parts"),
	{ -69, "CL_INVALID_PIPE_SIZE", "the pipe is empty, or its packets are too large" },
	{ -70, "CL_INVALID_DEVICE_QUEUE", "that is not a queue on the device" },
	{ -71, "CL_INVALID_SPEC_ID", "the program has no such specialisation constant" },
	{ -72, "CL_MAX_SIZE_RESTRICTION_EXCEEDED",
	  "an argument is larger than the kernel declares" },
	{ -1001, "CL_PLATFORM_NOT_FOUND_KHR",
	  "the ICD loader found no driver; install one, such as PoCL or the GPU vendor's" },
};

static const struct code *find_code(int number)
{
	for (int i = 0; i < VITRO_ARRAY_SIZE(codes); i++)
		if (codes[i].number == number)
			return &codes[i];
	return NULL;
}

int opencl_check(struct vitro_context *ctx, const char *call, cl_int number)
{
	bool memory = number == CL_MEM_OBJECT_ALLOCATION_FAILURE || number == CL_OUT_OF_HOST_MEMORY;
	const struct code *code = find_code(number);

	if (number == CL_SUCCESS)
		return 0;
	if (!code)
		return vitro_fail(ctx, VITRO_ESYSTEM,
				  "%s failed with OpenCL error %d, a code of the driver's own",
				  call, number);
	return vitro_fail(ctx, memory ? VITRO_ENOMEM : VITRO_ESYSTEM,
			  "%s failed with OpenCL error %d, %s: %s", call, number, code->name,
			  code->meaning);
}

void opencl_warn(struct vitro_context *ctx, const char *call, cl_int number)
{
	const struct code *code = find_code(number);

	if (number != CL_SUCCESS)
		vitro_log_message(ctx, VITRO_LOG_WARNING, "%s failed with OpenCL error %d, %s",
				  call, number, code ? code->name : "a code of the driver's own");
}

char *opencl_explain(struct vitro_plugin *plugin, int number)
{
	struct vitro_context *ctx = vitro_plugin_context(plugin);
	const struct code *code = find_code(number);
	char *text;

	if (!code)
		vitro_fail(ctx, VITRO_EINVAL, "OpenCL has no error %d%s", number,
			   number > 0 ? ": its codes are negative" : "");
	else if (asprintf(&text, "%s: %s", code->name, code->meaning) < 0)
		vitro_fail_memory(ctx);
	else
		return text;
	return NULL;
}
