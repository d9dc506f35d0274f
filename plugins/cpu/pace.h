/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Whether short calls go faster on one thread or on all. That depends on how far apart the
 * cores lie, and on where the caller's data is, which only trying shows. The bits are the same.
 */
#ifndef VITRO_CPU_PACE_H
#define VITRO_CPU_PACE_H

#include <stdbool.h>
#include <stdint.h>

#define CPU_PACE_SAMPLES 7

/* All zeros but for a guess at @alone, to start with. Times are in nanoseconds. */
struct cpu_pace {
	bool alone; /* the caller takes every task of the next call */
	bool on_trial;
	int64_t calls, spell; /* made, and to be made, until a trial begins or ends */
	int64_t waits; /* calls that did not count */
	int64_t to_beat;
	int64_t latest[CPU_PACE_SAMPLES];
};

/* A call has taken this @time, and another thread has @helped with it or not. */
void cpu_pace_record(struct cpu_pace *pace, int64_t time, bool helped);

#endif
