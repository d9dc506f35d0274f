## SPDX-License-Identifier: Apache-2.0

cpu_tests = tests/cpu/cache.bats tests/cpu/loops.bats tests/cpu/sums.bats tests/cpu/toolchain.bats \
	tests/cpu/variants.bats
check_PROGRAMS += tests/cpu/pace tests/cpu/pairs tests/cpu/process tests/cpu/sharing
tests_cpu_pace_SOURCES = tests/cpu/pace.c plugins/cpu/pace.c
tests_cpu_pace_CPPFLAGS = $(AM_CPPFLAGS)
tests_cpu_pace_LDADD = $(test_ldadd)
tests_cpu_pairs_LDADD = $(backend_test_ldadd)
tests_cpu_sharing_LDADD = $(test_ldadd)
tests_cpu_process_LDADD = $(backend_test_ldadd)
TESTS += $(cpu_tests) tests/cpu/pace tests/cpu/pairs tests/cpu/process tests/cpu/sharing
EXTRA_DIST += $(cpu_tests) tests/cpu/common.bash
