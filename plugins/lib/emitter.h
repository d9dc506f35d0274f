/* SPDX-License-Identifier: Apache-2.0 */
/* What the emitter's files share. */
#ifndef VITRO_LIB_EMITTER_H
#define VITRO_LIB_EMITTER_H

#include <vitro/emit.h>

/* Stands on both sides of the user's names, which must not keep two kernels from being one. */
#define NAME_MARK "\001"

/* Stands for the routine's number, until it has one. */
#define NUMBER_MARK "\002"

/* A line that becomes the mark of the generated file's own next line, once that has a path. */
#define RESUME_LINE "#pragma vitro resume\n"

/* emit-flag.c */
void emit_flag(struct vitro_emitter *e, int index);

/* emit-load.c */
const char *emit_load(struct vitro_emitter *e, int index);

/* The vector of indices that @offset checks, as an lvalue for @user. */
const char *emit_indices(struct vitro_emitter *e, const struct vitro_insn *offset,
			 const struct vitro_insn *user);

/* emit-store.c */
void emit_store(struct vitro_emitter *e, const struct vitro_insn *store);

/* stops.c */
void emit_note_definition(struct vitro_emitter *e, int index, bool stops);
void emit_leave_scope(struct vitro_emitter *e);

/* @source as it will stand in the file @path. To free(), or NULL without memory. */
char *emit_place_lines(const char *source, const char *path);

/* @text with only letters, digits and the characters in @also; "_" stands for the rest. */
const char *emit_plain(struct vitro_emitter *e, const char *text, const char *also);

/* The type of one lane of a register. */
const char *emit_lane_type(enum vitro_dtype dtype);

/* "x" after the name of a type or function that takes vectors. */
static inline const char *emit_suffix(const struct vitro_emitter *e)
{
	return e->dialect->lanes ? "x" : "";
}

/* The value @scalar in every lane. */
const char *emit_splat(struct vitro_emitter *e, const char *lane_type, const char *scalar);

/* Operands are names, or other expressions that "[l]" can follow. NULL ends fewer than three. */
const char *emit_op(struct vitro_emitter *e, enum vitro_op op, enum vitro_dtype operand_dtype,
		    const char *const operands[3]);
const char *emit_convert(struct vitro_emitter *e, enum vitro_dtype from, enum vitro_dtype to,
			 const char *value);
const char *emit_bitcast(struct vitro_emitter *e, enum vitro_dtype from, enum vitro_dtype to,
			 const char *value);

#endif
