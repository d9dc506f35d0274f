// SPDX-License-Identifier: Apache-2.0
#include <stdlib.h>

#include <vitro/util.h>

#include "pace.h"

/* On a virtual machine, a thread can take milliseconds to wake. Until then, times say nothing. */
#define WAKING_TIME 8000000

/* Enough for data to settle in the caches. */
#define SETTLING_TIME 100000
#define SETTLING_CALLS 3

/* Between trials lie so many times their length. A winner may have been lucky, so it gets fewer. */
#define SPELL_AFTER_LOSS 48
#define SPELL_AFTER_WIN 4

/* No call that takes longer on all threads is tried on one. */
#define LONGEST_ALONE 100000

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t median_time(struct cpu_pace *pace)
{
	qsort(pace->latest, CPU_PACE_SAMPLES, sizeof(*pace->latest), compare_times);
	return pace->latest[CPU_PACE_SAMPLES / 2];
}

static void begin_trial(struct cpu_pace *pace)
{
	pace->to_beat = vitro_max(median_time(pace), 1);
	pace->on_trial = pace->alone || pace->to_beat <= LONGEST_ALONE;
	pace->alone ^= pace->on_trial;
	pace->spell = SETTLING_TIME / pace->to_beat;
}

static void end_trial(struct cpu_pace *pace)
{
	int64_t time = median_time(pace);
	bool won = time < pace->to_beat;

	pace->on_trial = false;
	pace->alone ^= !won;
	pace->spell = won ? pace->calls * SPELL_AFTER_WIN :
			    (pace->calls + pace->waits) * SPELL_AFTER_LOSS * time / pace->to_beat;
}

void cpu_pace_record(struct cpu_pace *pace, int64_t time, bool helped)
{
	if (pace->on_trial && !pace->alone && !helped &&
	    pace->waits < WAKING_TIME / pace->to_beat) {
		pace->waits++;
		return;
	}
	pace->latest[pace->calls++ % CPU_PACE_SAMPLES] = time;
	if (pace->calls < vitro_max(pace->spell, SETTLING_CALLS + CPU_PACE_SAMPLES))
		return;
	if (pace->on_trial)
		end_trial(pace);
	else
		begin_trial(pace);
	pace->calls = pace->waits = 0;
}
