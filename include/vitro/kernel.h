/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The kernel IR: scalar instructions over an index space. It says what is
 * computed and where data lies, and leaves loops, threads and vectors to a
 * lowering.
 *
 * The space has parallel dimensions, outermost in memory first, and then folded
 * ones, which reductions run over. None has size 0 or 1. For each parallel point:
 *
 *	for each phase:
 *		the outer instructions of that phase
 *		for each folded point: the inner instructions of that phase
 *
 * A fold is an outer instruction that has combined its inner operands over the
 * loop of the phase before its own.
 */
#ifndef VITRO_KERNEL_H
#define VITRO_KERNEL_H

#include <vitro/plugin.h>

#define VITRO_MAX_DIMS (VITRO_MAX_RANK + VITRO_MAX_WINDOW)

/* offset + the sum of stride[d] * position[d], in elements. */
struct vitro_affine {
	int64_t offset;
	int64_t stride[VITRO_MAX_DIMS];
};

/* Holds where 0 <= at < size. No stride is negative. */
struct vitro_guard {
	struct vitro_affine at;
	int64_t size;
};

enum vitro_insn_kind {
	VITRO_INSN_LITERAL,
	VITRO_INSN_INDEX, /* the value of at, as an i64 or an i32 */
	VITRO_INSN_OFFSET, /* operand 0, checked as an index, times a stride, plus any operand 1 */
	VITRO_INSN_LOAD, /* arg[at + any operand 1], or, with guards, operand 0 where one fails */
	VITRO_INSN_COMPUTE, /* an elementwise op */
	VITRO_INSN_FOLD, /* op over operand 0; with an operand 1, the sum of their products */
	VITRO_INSN_STORE, /* arg[at + any operand 1] = operand 0 */

	/* Only in a serial kernel. */
	VITRO_INSN_VARIABLE,
	VITRO_INSN_ASSIGN, /* the variable that is operand 1 = operand 0 */
	VITRO_INSN_CONTROL, /* its op, as in a control kernel, on any operand 0; a pop assigns it */
};

/* Under vitro.debug: a value as the user knows it. Only a result has more than a name. */
struct vitro_named {
	const char *name;
	const struct vitro_origin *origin; /* of which it is the result, or NULL */
	struct vitro_type type;
	struct vitro_type computed; /* before any reshape */
	int64_t strides[VITRO_MAX_RANK]; /* of the computed axes, at the kernel's tap_at */
};

struct vitro_insn {
	enum vitro_insn_kind kind;
	enum vitro_op op;
	enum vitro_dtype dtype;
	int operands[3]; /* earlier instructions, or -1 */
	int node; /* in the graph, or -1 */
	bool inner;
	int phase;
	bool saved; /* inner, and a later phase uses it: the lowering must keep it */
	bool side; /* only records need it, so its fault fails no call */
	bool canonical; /* a store whose NaN bits can show */
	unsigned int flags; /* enum vitro_flag: what makes it set the bool in flag_arg */
	int flag_arg;
	int tap; /* among the kernel's taps, or -1 */
	int arg; /* of a load or a store; of a push or a pop, the stack, where it is a buffer */
	const struct vitro_named *named; /* or NULL */
	struct vitro_affine at; /* of one that can fault: the row-major element of its node */
	int n_guards;
	struct vitro_guard *guards;
	union vitro_scalar literal;
	struct {
		int axis;
		int64_t size;
		int64_t stride;
	} index;
};

struct vitro_kernel_arg {
	int buffer; /* in the plan */
	enum vitro_dtype dtype;
	bool written;
};

/* A value that the kernel can show. Whether it does is a launch argument. */
struct vitro_kernel_tap {
	int insn;
	int tap; /* as vitro_deliver() counts them, or -1 where nobody asked */
	unsigned int wants;
	struct vitro_type type;
	int64_t strides[VITRO_MAX_RANK]; /* of its axes, when written at the kernel's tap_at */

	/* Where the value also lies once the kernel has run, in elements. */
	struct {
		int buffer; /* or -1 */
		int64_t offset;
		int64_t strides[VITRO_MAX_RANK];
	} memory;
};

/* Which of a kernel's values a tile is of. */
enum vitro_role {
	VITRO_ROLE_OUTER = 1,
	VITRO_ROLE_INNER = 2, /* of a contraction, its left operand */
	VITRO_ROLE_RIGHT = 4,
	VITRO_EVERY_ROLE = 7,
};

/* A value whose tiles are asked for. */
struct vitro_tile_tap {
	int tap;
	enum vitro_role role;
	struct vitro_type type;
	const struct vitro_affine
		*axes; /* its index along each, which padding takes out of range */
};

enum vitro_form {
	VITRO_FORM_MAP, /* nothing is folded */
	VITRO_FORM_REDUCE, /* any phases; folded dimensions are in the user's order */
	/* In these two, the inner instructions are the one fold's loads, and their fills. */
	VITRO_FORM_WINDOW,
	VITRO_FORM_CONTRACT,

	/*
	 * These two have one folded dimension, and an inner fold with a value at each
	 * point of it: the total so far, or the position of the next in order.
	 */
	VITRO_FORM_SCAN,
	VITRO_FORM_SORT,

	/* A map whose points, unless they differ in a dimension that is apart, must go in order. */
	VITRO_FORM_SCATTER,

	/* Loops and branches on scalars: no dimensions, and the instructions run in order. */
	VITRO_FORM_SERIAL,

	/* No lowering sees it. Its instructions say where the operands of vitro_flow_step() lie. */
	VITRO_FORM_CONTROL,

	/* The same for a push or a pop, where the backend lowers it. The stack is the last argument. */
	VITRO_FORM_STACK,

	/*
	 * The user's own code. It has no dimensions, and an instruction for each parameter
	 * in order: a load of each input, a store of each output, and a load of each scalar.
	 * Each of those is all of its buffer, in row-major order.
	 */
	VITRO_FORM_CUSTOM,
};

/* A control op beside the markers, push and pop: the start of a block that a tap names. */
#define VITRO_OP_ENTER VITRO_OP_PRINT

enum vitro_stage {
	VITRO_STAGE_ONCE, /* depends on no input: runs when compiled, and again if tapped */
	VITRO_STAGE_CALL,
	VITRO_STAGE_SIDE, /* only observers need it */
};

/* Along a line, from @first up to @end. */
struct vitro_places {
	int64_t first;
	int64_t end;
};

struct vitro_kernel {
	enum vitro_form form;
	enum vitro_stage stage;
	int node; /* the one that it is named after */
	int n_parallel;
	int n_dims;
	int64_t size[VITRO_MAX_DIMS];
	bool along_rows; /* its data is contiguous in a folded dimension */
	uint32_t apart; /* of a scatter: a bit for each dimension along which no stores collide */
	enum vitro_op control; /* of a control kernel, or a stack's */
	const struct vitro_custom *custom; /* of a custom kernel */

	/*
	 * Where not 0, parallel dimension 0 counts chunks: chunk c folds the
	 * points from c * chunk, in row-major order, and only the last is short.
	 */
	int64_t chunk;

	/* Of a sort: the places that anything reads. The others need not be worked out. */
	struct vitro_places wanted;

	int n_phases; /* loops over the folded dimensions */
	int n_insns;
	struct vitro_insn *insns;
	int n_args;
	struct vitro_kernel_arg *args;
	int n_taps;
	struct vitro_kernel_tap *taps;
	struct vitro_affine tap_at[2]; /* a dense numbering of outer, and of inner, values */

	/* The roles in which it makes notes of its tiles: see <vitro/taps.h>. */
	unsigned int announces;
	int n_tile_taps;
	const struct vitro_tile_tap *tile_taps;
};

/* How many of a custom kernel's parameters are pointers. */
static inline int vitro_custom_pointers(const struct vitro_kernel *kernel)
{
	return kernel->n_insns - kernel->custom->n_scalars;
}

/* Of a custom kernel's grid, or of its block. */
static inline int64_t vitro_grid_count(const int64_t *sizes)
{
	return sizes[0] * sizes[1] * sizes[2];
}

/* Dimensions, outermost first, that one row-major counter walks. */
struct vitro_dims {
	int count;
	int dim[VITRO_MAX_DIMS];
};

/* Dimensions @first up to, and without, @end. */
VITRO_API struct vitro_dims vitro_dims_range(int first, int end);
VITRO_API int64_t vitro_dims_extent(const struct vitro_kernel *kernel,
				    const struct vitro_dims *dims);

/* The first of the dimensions from @first to @end that @at walks evenly to the end. */
VITRO_API int vitro_affine_run(const struct vitro_kernel *kernel, const struct vitro_affine *at,
			       int first, int end);

/* The same for every address and guard of the kernel at once. */
VITRO_API int vitro_kernel_run(const struct vitro_kernel *kernel, int first, int end);

/* The first fold, or NULL. */
VITRO_API const struct vitro_insn *vitro_kernel_fold(const struct vitro_kernel *kernel);

/* The fold from instruction @from on that the loop of @phase feeds, or -1. */
VITRO_API int vitro_kernel_next_fold(const struct vitro_kernel *kernel, int phase, int from);

#define vitro_for_each_fold(i, kernel, phase)                            \
	for (int i = vitro_kernel_next_fold(kernel, phase, 0); (i) >= 0; \
	     (i) = vitro_kernel_next_fold(kernel, phase, (i) + 1))

/* The most points that any one parallel point folds. */
VITRO_API int64_t vitro_kernel_folded(const struct vitro_kernel *kernel);

VITRO_API bool vitro_insn_can_fault(const struct vitro_insn *insn);

/* Whether any of its taps was asked for. */
VITRO_API bool vitro_kernel_watched(const struct vitro_kernel *kernel);

#endif
