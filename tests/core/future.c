// SPDX-License-Identifier: Apache-2.0
/* A plugin for another ABI, in which nothing past the number can be trusted. */
#include <vitro/plugin.h>

VITRO_API const uint32_t vitro_plugin_descriptor = VITRO_PLUGIN_ABI + 1;
