/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The emitter prints kernel instructions as C, OpenCL C or CUDA C. A lowering
 * writes the loops, binds their counters to dimensions, and asks for the
 * instructions inside them. What it prints calls the preludes declared below.
 *
 * Strings that it returns last until the code is built. A failure sticks in the
 * emitter, and vitro_code_end() reports it.
 */
#ifndef VITRO_EMIT_H
#define VITRO_EMIT_H

#include <vitro/kernel.h>

struct vitro_dialect {
	int lanes; /* of each value; 0 where values are scalars */
	const char *global; /* qualifies a pointer to a buffer, with a space after it */
};

struct vitro_counter {
	struct vitro_dims dims;
	const char *name;
};

/* For a debugger's stops: where a named value is in reach. */
struct vitro_definition {
	int depth; /* or 0, where it is not */
	const char *lanes; /* that are real, or NULL for one value */
};

struct vitro_emitter {
	struct vitro_code *code;
	const struct vitro_dialect *dialect;
	const struct vitro_graph *graph;
	const struct vitro_kernel *kernel;
	struct vitro_arena *arena;
	FILE *out;
	int depth;
	bool failed;
	unsigned int announced; /* the roles of its notes so far */

	/* A dimension that no counter walks is at position 0. Pop by lowering the count. */
	int n_counters;
	struct vitro_counter counters[VITRO_MAX_DIMS + 4];

	/* With vectors: the dimension that lanes step along, or -1, and how many are real. */
	int lane_dim;
	const char *live_lanes;
	int n_live; /* the same, or 0 where only the kernel knows */

	/* Where not 0, lanes wrap after so many, and go on one step along row_dim. No guard may. */
	int lanes_in_row;
	int row_dim;

	bool streams; /* whole vectors are stored with STREAM() */
	bool lanes_inside; /* no guard that differs from lane to lane can fail */
	const char *worker; /* where accesses are checked: who makes them */
	bool *uniform; /* by instruction: it has one value in all lanes */
	bool declared; /* the lowering has declared every value, so a definition only assigns */
	struct vitro_definition *definitions; /* by instruction */
	bool has_definitions;
};

/* One line, indented by the braces that open and close lines. */
VITRO_API void vitro_emit(struct vitro_emitter *e, const char *format, ...) VITRO_PRINTF(2, 3);
VITRO_API const char *vitro_emit_text(struct vitro_emitter *e, const char *format, ...)
	VITRO_PRINTF(2, 3);

/* The expression @name, which binds tighter than "/", now counts @dims. */
VITRO_API void vitro_emit_bind(struct vitro_emitter *e, const struct vitro_dims *dims,
			       const char *name);

/* Expressions. With vectors, an affine is that of lane 0, and guards that vary by lane are left out. */
VITRO_API const char *vitro_emit_affine(struct vitro_emitter *e, const struct vitro_affine *at);
VITRO_API const char *vitro_emit_inside(struct vitro_emitter *e, const struct vitro_insn *load);
VITRO_API const char *vitro_emit_name(struct vitro_emitter *e, int insn);
VITRO_API const char *vitro_emit_arg(struct vitro_emitter *e, int arg);
VITRO_API const char *vitro_emit_literal(struct vitro_emitter *e, enum vitro_dtype dtype,
					 union vitro_scalar value);

/* A binary op that cannot fault; and @sum + @a * @b, fused where the type is a float. */
VITRO_API const char *vitro_emit_binary(struct vitro_emitter *e, enum vitro_op op,
					enum vitro_dtype dtype, const char *a, const char *b);
VITRO_API const char *vitro_emit_multiply_add(struct vitro_emitter *e, enum vitro_dtype dtype,
					      const char *a, const char *b, const char *sum);

/* @sum, with the operands of @fold folded in. */
VITRO_API const char *vitro_emit_fold_step(struct vitro_emitter *e, const struct vitro_insn *fold,
					   const char *sum);

/* An unsigned number, no wider than its register, that orders as a sort does instruction @value. */
VITRO_API const char *vitro_emit_sort_key(struct vitro_emitter *e, int value);

/*
 * In a register, f16 and bf16 are an f32, and a bool is an i32 of 0 or -1. In
 * memory they are a u16 and a u8. These name the types and go between them.
 */
VITRO_API const char *vitro_emit_type(struct vitro_emitter *e, enum vitro_dtype dtype);
VITRO_API const char *vitro_storage_type(enum vitro_dtype dtype);

/* Whether it is a float of 16 bits, which a register holds widened. */
static inline bool vitro_is_half(enum vitro_dtype dtype)
{
	return vitro_dtype_widened(dtype) != dtype;
}
VITRO_API const char *vitro_emit_to_storage(struct vitro_emitter *e, enum vitro_dtype dtype,
					    const char *value);
VITRO_API const char *vitro_emit_from_storage(struct vitro_emitter *e, enum vitro_dtype dtype,
					      const char *stored);

/* "const f32 *restrict NAME" */
VITRO_API const char *vitro_emit_parameter(struct vitro_emitter *e, int arg);

/*
 * Checked accesses. Where a monitor asks for them, so that code->checks is set, a
 * routine that calls vitro_emit_checks() after naming its arguments must touch them
 * only through the functions below and vitro_emit_insn(). One that does not call it
 * is treated as a library's code. The monitor defines these, in the backend's dialect:
 *
 *	CHECK_BEGIN(buffer), CHECK_ARG(type, arg, name)		declarations
 *	CHECK_READ(type, arg, pointer, stride, count, worker)	the pointer to use
 *	CHECK_WRITE(type, arg, pointer, stride, count, worker)
 *	CHECK_END(arg)						for each that is written
 *
 * With vectors, a check may return from the routine. Without, an access is of at most
 * four neighbours. @buffer is the dispatch's, and @worker numbers whoever makes an access,
 * below the launch's units times their size: no two workers may write one element.
 */
VITRO_API void vitro_emit_checks(struct vitro_emitter *e, const char *buffer, const char *worker);
VITRO_API void vitro_emit_checks_end(struct vitro_emitter *e);

/* The element at the expression @at: as a value, as a place to assign, and its bare address. */
VITRO_API const char *vitro_emit_read(struct vitro_emitter *e, int arg, const char *at);
VITRO_API const char *vitro_emit_write(struct vitro_emitter *e, int arg, const char *at);
VITRO_API const char *vitro_emit_address(struct vitro_emitter *e, int arg, const char *at);

/* The @count elements, @stride apart, from a @pointer into an argument. */
struct vitro_access {
	int arg;
	const char *pointer;
	int64_t stride;
	const char *count;
	bool writes;
};

/* The pointer to make it through. */
VITRO_API const char *vitro_emit_access(struct vitro_emitter *e, const struct vitro_access *access);

/*
 * Only check it, ahead of the helper or the inner loop that makes it. With vectors
 * that is a statement; without, it is a condition under which to go on.
 */
VITRO_API void vitro_emit_footprint(struct vitro_emitter *e, const struct vitro_access *access);
VITRO_API const char *vitro_emit_allowed(struct vitro_emitter *e,
					 const struct vitro_access *access);

/* Declare an instruction's value as @value: how a lowering supplies a fold, or a load it made. */
VITRO_API void vitro_emit_define(struct vitro_emitter *e, int insn, const char *value);

/* The same for a value that was defined before, and kept: a debugger does not stop at it again. */
VITRO_API void vitro_emit_recall(struct vitro_emitter *e, int insn, const char *value);

/*
 * Any instruction but a fold or a control. One that can fault passes a variable
 * "frame" to report_fault(). A store's offset must be the same in all lanes.
 */
VITRO_API void vitro_emit_insn(struct vitro_emitter *e, int insn);

/* The loops and branches that are open in a serial kernel. Start from { 0 }. */
struct vitro_nest {
	int loops;
	int depth;
	bool is_loop[VITRO_MAX_DEPTH];
	int windows; /* see vitro_emit_window() */
};

/*
 * Any instruction of a serial kernel but an enter, a push or a pop, for which this
 * is false. A loop counts its turns in the i64 "turnN", for the N loops around it.
 */
VITRO_API bool vitro_emit_serial(struct vitro_emitter *e, struct vitro_nest *nest, int insn);

/*
 * Source that generated code needs before it. Each says at its top what a
 * backend must define first. Vectors need all of them, in this order.
 */
VITRO_API const char *vitro_prelude_scalar(void);
VITRO_API const char *vitro_prelude_vector(void);
VITRO_API const char *vitro_prelude_maths(void);

/* Define the string @name as the text of a file, which the assembler's -I finds. */
#define VITRO_EMBED(name, path)                                                                  \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))

#endif
