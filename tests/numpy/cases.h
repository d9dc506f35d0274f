/* SPDX-License-Identifier: Apache-2.0 */
/* Tests as an application would write them, whose cases are compiled and run on each backend. */
#ifndef TESTS_NUMPY_CASES_H
#define TESTS_NUMPY_CASES_H

#include <vitro/vitro.h>

#include "../core/fixture.h"

#define L(...) VITRO_LIST(__VA_ARGS__)
#define assert_type(value, expected) assert_string_equal(vitro_type_of(value).text, expected)

/* Within a list of cases: an input with these elements, and a value that must have those. */
vitro_value given(const char *elements);
#define expect(value, elements) expect_at(__LINE__, value, elements)
void expect_at(int line, vitro_value value, const char *elements);

/* Floats may be off by 1e-6, or f64 by 1e-14, relative to 1 or to a larger value. */
void run_cases(void (*cases)(struct vitro_graph *g));

/* Whether any case so far has had an origin with this operator. */
bool was_run(const char *op);

/* Start again on "ref" or "cpu". */
void use_backend(const char *name);

#endif
