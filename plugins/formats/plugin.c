// SPDX-License-Identifier: Apache-2.0
#include "formats.h"

static int init(struct vitro_plugin *plugin)
{
	static const struct vitro_reader_ops *const readers[] = { &npy_reader, &npz_reader,
								  &pb_reader };
	int status = 0;

	for (int i = 0; i < VITRO_ARRAY_SIZE(readers) && !status; i++)
		status = vitro_register_reader(plugin, readers[i]);
	return status;
}

VITRO_PLUGIN(.name = "formats", .summary = "reads and writes tensor files", .init = init);
