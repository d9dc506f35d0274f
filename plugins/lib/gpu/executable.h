/* SPDX-License-Identifier: Apache-2.0 */
/* What the files of the GPU runtime share. */
#ifndef VITRO_GPU_EXECUTABLE_H
#define VITRO_GPU_EXECUTABLE_H

#include "schedule.h"

#define HAS_F64
#include "desk.jit.h"

#define RECORDING_LIMIT 8

/* Tallies come in 32 and in 64 bits. */
#define WIDTH_COUNT 2

struct gpu_binary {
	int n_modules;
	void **modules;
	int *module_of; /* by routine */
	void **functions; /* by routine, once found */
	struct gpu_command merges[WIDTH_COUNT]; /* where there are tallies */
};

/* A tap that somebody asked for. Places are on the desk. */
struct gpu_sighting {
	const struct vitro_kernel_tap *tap;
	int width; /* of its tallies, or 0 */
	int n_tallies; /* after merging */
	int64_t tallies;
	int64_t values; /* or -1 */
};

/* A launch, or where that is NULL a merge of tallies. */
struct gpu_step {
	const struct vitro_launch *launch;
	struct gpu_command command;
	int64_t begin, end; /* of what it has on the desk */
	int n_faults; /* on its page */
	int n_sightings;
	struct gpu_sighting *sightings;
	bool stops; /* values wait on the desk, so the host must come before the next step */
};

struct gpu_sequence {
	int count;
	int capacity;
	struct gpu_step *steps;
};

/*
 * The desk starts with scratch memory, for values and for tallies that are yet to
 * be merged. The host has a mirror of the rest: pages, merges and their results.
 */
struct gpu_desk {
	void *buffer;
	int64_t tally_room;
	int64_t scratch; /* tallies, then values */
	char *mirror;
	int length;
	int capacity;
	bool faulted; /* so it must be wiped before the next call */
};

/* A call's launches, as the device kept them for one choice of inputs and outputs. */
struct gpu_recording {
	void **ports;
	void *handle; /* NULL until these ports come a second time */
	uint64_t used;
};

struct gpu_executable {
	struct vitro_executable base;
	struct gpu_device *device;
	struct vitro_plan *plan;
	struct vitro_code code;
	struct gpu_binary binary;

	void *regions[VITRO_REGION_COUNT];
	void **handles; /* by buffer of the plan */
	void **arguments; /* room for any launch's */
	int n_ports;
	int *ports; /* the buffers that are inputs and outputs */

	struct gpu_desk desk;
	struct gpu_sequence setup;
	struct gpu_sequence call;
	struct gpu_recording recordings[RECORDING_LIMIT];
	uint64_t calls;
	struct vitro_faults faults;
};

/* binary.c. Only compiling is done outside gpu_enter(). */
int gpu_binary_build(struct gpu_binary *binary, struct gpu_device *device,
		     const struct vitro_code *code);
int gpu_binary_find(struct gpu_binary *binary, struct gpu_device *device, int routine,
		    struct gpu_command *command);
void gpu_binary_clear(struct gpu_binary *binary, struct gpu_device *device, int n_routines);

/* desk.c: turn the launches into the two sequences, and lay out the desk for them. */
int gpu_desk_arrange(struct gpu_executable *x);
int gpu_desk_wipe(struct gpu_executable *x);

static inline void *gpu_desk_at(const struct gpu_desk *desk, int64_t place)
{
	return desk->mirror + (place - desk->scratch);
}

static inline struct gpu_fault *gpu_faults_of(const struct gpu_desk *desk,
					      const struct gpu_step *step)
{
	return gpu_desk_at(desk, step->command.page +
					 step->launch->kernel->n_taps * sizeof(struct gpu_watch));
}

struct vitro_stats gpu_desk_stats(const struct gpu_desk *desk, const struct gpu_sighting *sighting);

/* launch.c. @run is NULL for the setup, in which nothing is watched. */
int gpu_run(struct gpu_executable *x, const struct gpu_sequence *sequence, struct vitro_run *run);

/* blame.c: put the kernel and the user's nodes before the last failure, and return its status. */
int gpu_blame(const struct gpu_executable *x, const struct vitro_launch *launch);
int gpu_blame_any(const struct gpu_executable *x, const struct gpu_step *first,
		  const struct gpu_step *end);

#endif
