## SPDX-License-Identifier: Apache-2.0
## These run on the backend that VITRO_BACKEND names.

check_LTLIBRARIES += tests/backend/libprogram.la
tests_backend_libprogram_la_SOURCES = \
	tests/backend/check.c \
	tests/backend/flow.c \
	tests/backend/growth.c \
	tests/backend/growth.h \
	tests/backend/meaning.c \
	tests/backend/program.c \
	tests/backend/program.h \
	tests/backend/random-graph.c
backend_test_ldadd = tests/backend/libprogram.la $(test_ldadd)

backend_tests = \
	tests/backend/bytes \
	tests/backend/cancel \
	tests/backend/drawn \
	tests/backend/faults \
	tests/backend/numbers \
	tests/backend/ordered \
	tests/backend/questions \
	tests/backend/random \
	tests/backend/shapes
tests_backend_bytes_LDADD = $(backend_test_ldadd)
tests_backend_cancel_LDADD = $(test_ldadd)
tests_backend_drawn_LDADD = $(backend_test_ldadd)
tests_backend_faults_LDADD = $(backend_test_ldadd)
tests_backend_numbers_LDADD = $(backend_test_ldadd)
tests_backend_shapes_LDADD = $(backend_test_ldadd)
tests_backend_ordered_LDADD = $(backend_test_ldadd)
tests_backend_questions_SOURCES = \
	tests/backend/questions.c \
	tests/backend/survey.c \
	tests/backend/survey.h
tests_backend_questions_LDADD = $(backend_test_ldadd)
tests_backend_random_LDADD = $(backend_test_ldadd)

check_PROGRAMS += $(backend_tests)
TESTS += $(backend_tests) tests/backend/cancel.bats
EXTRA_DIST += tests/backend/cancel.bats
