/* SPDX-License-Identifier: Apache-2.0 */
/* What every public header needs. */
#ifndef VITRO_API_H
#define VITRO_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* libvitro exports a function that has this mark and a line in core/libvitro.map. */
#ifdef __cplusplus
#define VITRO_API extern "C" __attribute__((visibility("default")))
#else
#define VITRO_API __attribute__((visibility("default")))
#endif

#define VITRO_PRINTF(string, first) __attribute__((format(printf, string, first)))

struct vitro_context;
struct vitro_function;
struct vitro_graph;
struct vitro_tensor;

#endif
