/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the CPU's lowerings share: the frame of a routine, and the instructions
 * of one point, with their taps. So every loop nest takes any fused epilogue.
 */
#ifndef VITRO_CPU_SCHEDULE_H
#define VITRO_CPU_SCHEDULE_H

#include <inttypes.h>

#include <vitro/compiler.h>

#include "target.h"

/* Generated source has many numbers in it. */
#define N "%" PRId64

extern const struct vitro_lowering_ops cpu_blocks;
extern const struct vitro_lowering_ops cpu_columns;
extern const struct vitro_lowering_ops cpu_custom;
extern const struct vitro_lowering_ops cpu_depthwise;
extern const struct vitro_lowering_ops cpu_moves;
extern const struct vitro_lowering_ops cpu_pairs;
extern const struct vitro_lowering_ops cpu_point;
extern const struct vitro_lowering_ops cpu_ranks;
extern const struct vitro_lowering_ops cpu_relay;
extern const struct vitro_lowering_ops cpu_rows;
extern const struct vitro_lowering_ops cpu_scan;
extern const struct vitro_lowering_ops cpu_scatter;
extern const struct vitro_lowering_ops cpu_serial;
extern const struct vitro_lowering_ops cpu_slide;
extern const struct vitro_lowering_ops cpu_sort;
extern const struct vitro_lowering_ops cpu_product;
extern const struct vitro_lowering_ops cpu_winograd;

struct schedule {
	struct vitro_code *code;
	const struct vitro_kernel *kernel;
	const struct cpu_target *target;
	struct vitro_emitter *e;
	int64_t lanes;
	struct vitro_dialect dialect;
	size_t scratch;
	int64_t tap_stride[2]; /* from lane to lane, of outer and of inner values */
};

/* The lanes of vectors that hold @dtype, where those of f32 have @lanes. */
int schedule_width_of(int lanes, enum vitro_dtype dtype);

/* The lanes of the kernel's vectors. */
int64_t schedule_width(const struct vitro_kernel *kernel, const struct vitro_code *code);

/* Opens the routine, and in it the loop of "unit" over the task's units. Saved values get @saved_vectors each. */
void schedule_begin(struct schedule *s, struct vitro_code *code, const struct vitro_kernel *kernel,
		    int64_t saved_vectors);
int schedule_end(struct schedule *s, int64_t units, double cost);

/* Opens a routine that runs when it is compiled, and makes its second argument from its first. */
int schedule_begin_once(struct schedule *s, struct vitro_code *code, int node,
			struct vitro_kernel_arg from, struct vitro_kernel_arg to);

/* Values are scalars, to the end of the routine. */
void schedule_scalars(struct schedule *s);

/* Declare @name as @bytes of the worker's scratch memory. */
void schedule_scratch(struct schedule *s, const char *type, const char *name, int64_t bytes);

/* The same for @count vectors of an instruction's values, named by @prefix and its @index. */
void schedule_vectors(struct schedule *s, int index, const char *prefix, int64_t count);

/* For a monitor: so many elements of @arg from @start are read, or written. */
void schedule_check_span(struct schedule *s, int arg, const char *start, int64_t count,
			 bool writes);

/* The innermost counter has this @name from here on. */
void schedule_recount(struct schedule *s, const char *name);

/* From here on, @count lanes are real, and they step along @dim, which may be -1. */
void schedule_lanes(struct schedule *s, int dim, int64_t count);

/*
 * Step "i" up to "past", along a run of @length: the body is emitted for whole
 * vectors, and again for the @width that is left at the run's end.
 */
#define for_each_width(width, s, length) \
	for ((width) = 0; ((width) = schedule_next_width(s, length, width));)
int64_t schedule_next_width(struct schedule *s, int64_t length, int64_t previous);

/*
 * Have the kernel say, where that is asked, that it now takes or makes an L1 tile
 * in these @roles. Those with one value of @block make an L2 tile. Spans follow.
 */
#define schedule_note(s, roles, block, ...)  \
	schedule_note_spans(s, roles, block, \
			    (struct vitro_note_text[VITRO_NOTE_SPANS]){ __VA_ARGS__ })
void schedule_note_spans(struct schedule *s, unsigned int roles, const char *block,
			 const struct vitro_note_text *spans);

/* The block of a kernel that streams: its task. */
#define TASK "begin"

/* One instruction and its tap. @value, unless NULL, is what the caller has worked out for it. */
void schedule_insn(struct schedule *s, int index, const char *value);

/* Those from @first up to @end. */
void schedule_insns(struct schedule *s, int first, int end);

/* Once at each parallel point, before its outer instructions. */
void schedule_point(struct schedule *s);

/* The outer instructions of @phase, but for folds, which the caller has defined. */
void schedule_outer(struct schedule *s, int phase);

/* The inner instructions of @phase. @slot numbers this step of the loop, for saved values, or is NULL to save none. */
void schedule_inner(struct schedule *s, int phase, const char *slot);

/* All outer instructions of a kernel with one fold, whose value is @result. */
void schedule_epilogue(struct schedule *s, const char *result);

const char *schedule_identity(struct schedule *s, const struct vitro_insn *fold);

/* Declare "start" and "stop" of the row-major counter over a parallel point's folded ones. */
void schedule_fold_bounds(struct schedule *s);

/* Whether both operands of a contraction are contiguous in its last folded dimension. */
bool schedule_folds_along_rows(const struct vitro_kernel *kernel);

static inline struct vitro_dims schedule_folded_dims(const struct vitro_kernel *kernel)
{
	return vitro_dims_range(kernel->n_parallel, kernel->n_dims);
}

/* Whether a tap is on a value of @stream, as cpu_stream_of() numbers them. */
bool schedule_has_stream(const struct vitro_kernel *kernel, int stream);

/* Whether a debugger may stop in it. */
bool schedule_is_debugged(const struct vitro_kernel *kernel);

/* Whether its routine has no vectors, and so can stand in a file of any width. */
bool schedule_is_scalar(const struct vitro_kernel *kernel);

/* The bytes of all its buffers. */
size_t schedule_footprint(const struct vitro_plan *plan, const struct vitro_kernel *kernel);

/* prefetch.c: whether the kernel's data is too large to be in the cores' own caches. */
bool prefetch_pays(const struct schedule *s);

/* If @access is contiguous in @dim, ask for the line that is so many elements @ahead of it. */
void prefetch_along(struct schedule *s, const struct vitro_insn *access, int dim, int64_t ahead);

/* Take the line that is so many elements @ahead of @store, from any core that has it. */
void prefetch_to_write(struct schedule *s, const struct vitro_insn *store, int64_t ahead);

/* At the start of so many @rows along @dim: where it pays and they are short, ask for later ones. */
void prefetch_short_rows(struct schedule *s, int dim, int64_t rows);

/* At the point "r" of a fold whose lanes each have a row: where it pays, ask for a share of later rows. */
void prefetch_rows_in_lanes(struct schedule *s);

/* The innermost counter is over @rows of @length. Where indices pick short ones, ask for a later one. */
void prefetch_picked_rows(struct schedule *s, int64_t rows, int64_t length);

/* At the vector "i" of a row's @vectors: where it pays, ask for as much of the row that is @ahead. */
void prefetch_share_of_row(struct schedule *s, int dim, int64_t ahead, int64_t vectors);

/* stagger.c: whether a loop over @length is better cut into stages. */
bool stagger_pays(const struct schedule *s, int64_t length);

/* All whole vectors from "i", which is the innermost counter, up to "past". */
void stagger_emit(struct schedule *s, int lane_dim);

/* What the next counts for a load or a store that goes lane by lane. */
#define SCHEDULE_STRIDED_CYCLES 16

/* Rough cycles for one vector of the inner, or of the outer, instructions. */
double schedule_cycles(const struct vitro_kernel *kernel, bool inner);

#endif
