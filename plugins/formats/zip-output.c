// SPDX-License-Identifier: Apache-2.0
/* libzip writes to a path or to memory. This lets it write to a file that is already open. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "file.h"
#include "formats.h"

struct output {
	int fd;
	zip_error_t error;
};

static zip_int64_t fail(struct output *output, int code, int cause)
{
	zip_error_set(&output->error, code, cause);
	return -1;
}

static zip_int64_t seek(struct output *output, zip_source_args_seek_t to)
{
	off_t position = lseek(output->fd, to.offset, to.whence);

	return position < 0 ? fail(output, ZIP_ER_SEEK, errno) : position;
}

static zip_int64_t serve(void *state, void *data, zip_uint64_t size, zip_source_cmd_t command)
{
	struct output *output = state;

	switch (command) {
	case ZIP_SOURCE_SUPPORTS:
		return ZIP_SOURCE_SUPPORTS_WRITABLE;
	case ZIP_SOURCE_STAT:
		/* This is how libzip learns that there is no archive to read. */
		return fail(output, ZIP_ER_READ, ENOENT);
	case ZIP_SOURCE_WRITE:
		return write_all(output->fd, data, size) ? (zip_int64_t)size :
							   fail(output, ZIP_ER_WRITE, errno);
	case ZIP_SOURCE_SEEK_WRITE:
		return vitro_min(seek(output, *(zip_source_args_seek_t *)data), 0);
	case ZIP_SOURCE_TELL_WRITE:
		return seek(output, (zip_source_args_seek_t){ 0, SEEK_CUR });
	case ZIP_SOURCE_ERROR:
		return zip_error_to_data(&output->error, data, size);
	case ZIP_SOURCE_FREE:
		zip_error_fini(&output->error);
		free(output);
		return 0;
	default:
		/* Beginning, committing and undoing the write are the business of the file's owner. */
		return 0;
	}
}

zip_t *open_zip_output(int fd, zip_error_t *error)
{
	struct output *output = malloc(sizeof(*output));
	zip_source_t *source;
	zip_t *archive;

	if (!output) {
		zip_error_set(error, ZIP_ER_MEMORY, 0);
		return NULL;
	}
	output->fd = fd;
	zip_error_init(&output->error);
	source = zip_source_function_create(serve, output, error);
	if (!source) {
		free(output);
		return NULL;
	}
	archive = zip_open_from_source(source, ZIP_CREATE, error);
	if (!archive)
		zip_source_free(source);
	return archive;
}
