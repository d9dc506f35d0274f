/* SPDX-License-Identifier: Apache-2.0 */
/* The CPU backend's device, and the executables that it makes. */
#ifndef VITRO_CPU_CPU_H
#define VITRO_CPU_CPU_H

#include <pthread.h>
#include <stdatomic.h>

#include <vitro/compiler.h>

#include "frame.jit.h"
#include "pace.h"
#include "pool.h"
#include "target.h"

struct cpu_device {
	struct vitro_device base;
	struct vitro_plugin *plugin;
	struct cpu_target target;
	int threads;
	bool cache_warned;
	struct cpu_pool *pool;
	struct cpu_sharing *lenders;
};

/* Compiled routines, and the libraries that hold them. */
struct cpu_binary {
	int n_libraries;
	void **libraries;
	cpu_kernel_fn **kernels; /* by routine */
	cpu_add_stage_fn *add_stage; /* these two where statistics are wanted */
	cpu_measure_stage_fn *measure_stage;
};

/* The backend's levels of memory. */
enum { CPU_MAIN, CPU_L2, CPU_L1 };

/* A slice of a tap's values, on its way out of a kernel. */
struct cpu_capture {
	struct vitro_tensor *values; /* NULL where there is none */
	char *data;
	int64_t size; /* of an element */
	int64_t strides[VITRO_MAX_RANK];
	const struct vitro_kernel_tap *tap;
	const struct vitro_box *slice;
	struct vitro_range reach;
	int n_axes;
	int axes[VITRO_MAX_RANK]; /* from the innermost of the kernel's numbering */
};

/* A tap that some call may ask for. */
struct cpu_watch {
	struct cpu_step *step;
	const struct vitro_kernel_tap *tap;
	int slot; /* among the kernel's taps */
	int stream;
	const struct vitro_request *request;
	bool counts; /* in the run of the kernel that is under way, and so is the next */
	struct cpu_capture capture;

	void *const *memory; /* the argument in which its values lie, or NULL */
	bool offered;
	struct cpu_watch *next_offer;
};

/* A launch, ready to run. */
struct cpu_step {
	struct cpu_executable *executable;
	const struct vitro_launch *launch;
	cpu_kernel_fn *kernel;
	void **args;
	void *checks; /* these three as a monitor has dispatched it */
	int64_t items;
	bool quiet;
	bool in_calls;
	int tasks;
	int n_watches;
	struct cpu_watch *watches;
	bool counts; /* in the run that is under way, some watch does */
	bool takes_notes; /* the same */
	int64_t *windows; /* of a serial kernel that has any */
};

/* What one task has seen of one tap. */
struct cpu_tally {
	struct cpu_sums quick;
	struct vitro_stats rest;
} __attribute__((aligned(64)));

struct cpu_worker {
	struct cpu_frame frame __attribute__((aligned(128)));
	const struct cpu_step *step;
	uint64_t serial; /* of the launch that it last worked on */
	struct cpu_tally *tallies; /* of the task in hand, by watch */
	struct vitro_notes *notes; /* of the task in hand */
};

/* An argument that each call sets. */
struct cpu_binding {
	void **arg;
	const struct vitro_buffer *buffer;
};

struct cpu_block {
	char *data;
	size_t size;
};

struct cpu_executable {
	struct vitro_executable base;
	struct cpu_device *device;
	struct vitro_plan *plan;
	struct vitro_code code;
	struct cpu_binary binary;
	struct cpu_block regions[VITRO_REGION_COUNT];
	struct cpu_sharing *sharing; /* or NULL */

	struct cpu_step *steps; /* by launch */
	int n_bindings;
	struct cpu_binding *bindings;

	struct cpu_block workspace; /* the workers, and what they point to */
	struct cpu_worker *workers;
	struct cpu_tally *tallies; /* by task, then by watch */
	struct vitro_notes *notes; /* by task, where the plan has taps on tiles */
	atomic_bool notes_lost; /* for want of memory */
	struct cpu_watch *offers;
	uint64_t serial;
	struct cpu_pace pace;
	bool paced; /* its calls are timed, as they could go either way */
	bool helped; /* in this call, another thread has taken a task */

	struct vitro_flow flow;
	struct vitro_cancels cancels;
	int status; /* of what a serial kernel asked for */
	pthread_mutex_t fault_lock;
	struct vitro_faults faults;
};

/* binary.c */
int cpu_binary_build(struct cpu_binary *binary, struct cpu_device *device,
		     const struct vitro_code *code);
void cpu_binary_clear(struct cpu_binary *binary);

/* executable.c */
int cpu_block_allocate(struct vitro_context *ctx, struct cpu_block *block, size_t size);
void cpu_block_release(struct cpu_block *block);
struct vitro_executable *cpu_compile(struct vitro_device *device, const struct vitro_graph *graph,
				     const struct vitro_tap *taps, int n_taps);
void cpu_destroy(struct vitro_executable *executable);

/* launch.c */
int cpu_run_kernel(struct cpu_step *step);
int cpu_run_step(struct cpu_step *step);
void cpu_report_fault(struct cpu_frame *frame, int index, long element, long value);
int cpu_act(struct cpu_frame *frame, int index, void *data);
int cpu_take(struct cpu_frame *frame, int launch);
void cpu_give_up(struct cpu_frame *frame);
int cpu_launch(struct vitro_executable *executable, void *const *inputs, void *const *outputs,
	       struct vitro_run *run);

/* loops.c: give the WHILE of each small loop a routine that runs all of it. */
int cpu_join_loops(struct vitro_code *code);

/* limits.c */
int cpu_measure(struct vitro_device *base, struct vitro_limit *limits, int count, double seconds);

/* sharing.c: borrow before placing the buffers, and lend once they are filled. */
int cpu_borrow(struct cpu_executable *x);
void *cpu_borrowed(const struct cpu_executable *x, const struct vitro_buffer *buffer);
bool cpu_is_needless(const struct cpu_executable *x, int launch);
int cpu_lend(struct cpu_executable *x);
void cpu_stop_sharing(struct cpu_executable *x);

/* watch.c */
int cpu_watch_run(struct cpu_step *step);
void cpu_watch_flush(struct cpu_frame *frame, int stream, int vectors, int elements, long stride);
void cpu_watch_note(struct cpu_frame *frame, const long *note);

/* capture.c */
int cpu_capture_begin(struct cpu_capture *capture, struct vitro_context *ctx,
		      const struct vitro_kernel_tap *tap, const struct vitro_box *slice);
void cpu_capture_stage(const struct cpu_capture *capture, const char *stage, const long *marks,
		       int vectors, long stride);

/* offers.c */
bool cpu_lies_in_memory(const struct cpu_watch *watch);
int cpu_offer_memory(struct cpu_watch *watch, const struct vitro_stats *stats);
int cpu_withdraw_overwritten(const struct cpu_step *step);
int cpu_withdraw_spent(const struct cpu_step *step);
void cpu_forget_offers(struct cpu_executable *x);

static inline bool cpu_runs_loop(const struct cpu_step *step)
{
	return step->kernel && step->launch->kernel->form == VITRO_FORM_CONTROL;
}

/* The outer values of a kernel share stream 0, and each loop over inner ones has its own. */
static inline int cpu_stream_of(const struct vitro_insn *insn)
{
	return insn->inner ? 1 + insn->phase : 0;
}

#endif
