/* SPDX-License-Identifier: Apache-2.0 */
/* Choosing nodes by a regular expression over their name, operator and output names. */
#ifndef TRACE_PATTERN_H
#define TRACE_PATTERN_H

#include <vitro/plugin.h>

struct pattern;

/* @text is not copied. */
struct pattern *pattern_new(struct vitro_context *ctx, const char *text);
void pattern_free(struct pattern *pattern);

/*
 * Set @chosen for the sites of @kind whose node matches. Returns 1 if any node
 * does, though it have no such site, and 0 if none.
 */
int pattern_choose(const struct pattern *pattern, enum vitro_site_kind kind,
		   const struct vitro_site *sites, int n_sites, unsigned int *chosen);

/* Fail, with the names that come nearest to matching. */
int pattern_fail_unmatched(const struct pattern *pattern, const struct vitro_site *sites,
			   int n_sites);

#endif
