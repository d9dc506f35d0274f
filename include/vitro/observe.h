/* SPDX-License-Identifier: Apache-2.0 */
/* Looking inside: sites, the records that they give, and the observers that take them. */
#ifndef VITRO_OBSERVE_H
#define VITRO_OBSERVE_H

#include <vitro/graph.h>

enum vitro_want { VITRO_WANT_STATS = 1, VITRO_WANT_VALUES = 2 };

/*
 * Statistics in a form that merges. The last four cover the finite elements,
 * and mean nothing while there are none. Start from { 0 }.
 */
struct vitro_stats {
	int64_t finite;
	int64_t nan;
	int64_t inf;
	int64_t zeros;
	double min;
	double max;
	double mean;
	double m2; /* the sum of squared distances from the mean */
};

VITRO_API void vitro_stats_merge(struct vitro_stats *stats, const struct vitro_stats *more);
VITRO_API void vitro_stats_add(struct vitro_stats *stats, enum vitro_dtype dtype, const void *data,
			       int64_t count);

enum vitro_site_kind { VITRO_SITE_BEFORE, VITRO_SITE_AFTER, VITRO_SITE_PRINT };

/* A place to look: one input or output of a node of the user's program, or a printed tensor. */
struct vitro_site {
	enum vitro_site_kind kind;
	const struct vitro_origin *origin;
	const char *tensor;
	int node;
	struct vitro_type type;
};

struct vitro_record {
	const struct vitro_site *site;
	int site_index;
	const struct vitro_stats *stats; /* where wanted */
	struct vitro_tensor *values; /* where wanted; take a reference to keep it */
	bool recomputed; /* by other code than what made the outputs */
	const char *fault; /* why there is no value: a node that only observers need failed */
	const int64_t *iteration; /* of each loop around the site, from 0, outermost first */
	int n_loops;
};

/* Any hook may be NULL. One that fails, fails the call. */
struct vitro_observer_ops {
	/*
	 * Once for each graph that is compiled: set the enum vitro_want bits of
	 * @wants, which starts as zeros, for each site. Sites are in program
	 * order, and last as long as the graph. What is left in @state comes
	 * back to the other hooks.
	 */
	int (*plan)(void *data, const struct vitro_site *sites, int n_sites, unsigned int *wants,
		    void **state);
	void (*forget)(void *data, void *state);

	/* Around each call. Once begin has succeeded, end follows, whatever @status is. */
	int (*begin)(void *data, void *state);
	int (*end)(void *data, void *state, int status);

	/* Each time that control passes a site that was wanted, in the calling thread. */
	int (*record)(void *data, void *state, const struct vitro_record *record);
};

/* Stack an observer on the functions that are compiled from now on. */
VITRO_API int vitro_observe(struct vitro_context *ctx, const struct vitro_observer_ops *ops,
			    void *data);

#endif
