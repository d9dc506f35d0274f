## SPDX-License-Identifier: Apache-2.0

tool_tests = \
	tests/tools/bench.bats \
	tests/tools/errors.bats \
	tests/tools/info.bats \
	tests/tools/inputs.bats \
	tests/tools/install.bats \
	tests/tools/manual.bats \
	tests/tools/outputs.bats \
	tests/tools/prints.bats \
	tests/tools/random.bats
TESTS += $(tool_tests)
EXTRA_DIST += $(tool_tests) tests/tools/common.bash

# It goes last, since libtool moves each library aside for a moment while it installs it.
install_log = tests/tools/install.log
$(install_log): | $(filter-out $(install_log),$(TEST_LOGS))
