#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The backend suite with other vectors, another compiler and passes off; and the ONNX tests.

tests=${abs_top_builddir:?}/tests

# Each variant gets random graphs of its own: suite FIRST_SEED
suite() {
	"$tests/backend/bytes"
	"$tests/backend/drawn"
	"$tests/backend/numbers"
	"$tests/backend/shapes"
	"$tests/backend/random" "$1" 6
	"$tests/backend/random" "$1" 3 flow
}

with_isa() {
	export VITRO_CPU_ISA=$1
	vitro info cpu | grep -q ", $1, " || skip "this processor has no $1"
}

@test "random graphs with loops, branches, gradients and prints" {
	"$tests/backend/random" 1 45 flow
}

@test "with AVX2" {
	with_isa avx2
	suite 1000
}

@test "with SSE2" {
	with_isa sse2
	suite 2000
}

@test "with clang" {
	command -v clang || skip "clang is not installed"
	VITRO_CPU_CC=clang suite 3000
}

@test "with each pass off" {
	passes=$(vitro info cpu --json | jq -r 'select(.kind == "pass").name')
	[[ $passes == *fuse* ]]
	seed=4000
	for pass in $passes; do
		VITRO_DISABLE_PASS=$pass "$tests/backend/random" $((seed += 100)) 5
	done
	VITRO_DISABLE_PASS=$passes "$tests/backend/shapes"
}

@test "the ONNX operators" {
	VITRO_BACKEND=cpu "$tests/onnx/operators"
}

@test "ONNX's own suite" {
	[[ $VITRO_SUITES ]] || skip "VITRO_SUITES does not name the folder of the ONNX suites"
	"$tests/onnx/suite" cpu | tee "$BATS_TEST_TMPDIR/tap"
	grep -q '^ok' "$BATS_TEST_TMPDIR/tap"
	[[ $(grep -c '^not ok' "$BATS_TEST_TMPDIR/tap") == 0 ]]
}
