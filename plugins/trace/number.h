/* SPDX-License-Identifier: Apache-2.0 */
/* Numbers as text, whatever the locale. Each function returns the end, and writes no NUL. */
#ifndef TRACE_NUMBER_H
#define TRACE_NUMBER_H

#include <vitro/type.h>

/* The room that any of these needs. */
#define NUMBER_MAX 32

char *put_integer(char *to, int64_t value);

/* A float rounded to so many significant digits, 17 at most, with trailing zeros kept. */
char *put_rounded(char *to, double value, int precision);

/* Exactly: a float takes the fewest digits that read back. In JSON, nan and inf are strings. */
char *put_scalar(char *to, enum vitro_dtype dtype, union vitro_scalar value, bool json);

#endif
