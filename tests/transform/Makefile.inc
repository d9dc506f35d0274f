## SPDX-License-Identifier: Apache-2.0
check_LTLIBRARIES += tests/transform/libcases.la
tests_transform_libcases_la_SOURCES = \
	tests/transform/cases.c \
	tests/transform/cases.h \
	tests/transform/cases-control.c \
	tests/transform/harness.c

transform_tests = tests/transform/gradients tests/transform/mapping tests/transform/rules
check_PROGRAMS += $(transform_tests)
TESTS += $(transform_tests)

transform_test_ldadd = tests/transform/libcases.la $(core_test_ldadd)
tests_transform_gradients_LDADD = $(transform_test_ldadd)
tests_transform_mapping_LDADD = $(transform_test_ldadd)
tests_transform_rules_LDADD = $(transform_test_ldadd)
