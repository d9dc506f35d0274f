#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0

setup() {
	cd "${abs_top_srcdir:?}" || return
}

# Lines of "NAME FIRST-OPSET".
operators_in_code() {
	sed -n 's/^\t{ "\([A-Za-z0-9]*\)", \([0-9]*\), .*/\1 \2/p' plugins/onnx/operators/*.c |
		sort -k1,1 -k2,2n | sort -s -u -k1,1
}

operators_in_manual() {
	sed -n '/^# OPERATORS/,/^# [^O]/s/^[: ] //p' man/vitro-onnx.7.md | tr , '\n' |
		sed '/^$/d; s/^ //; s/[()]//g; /^[^ ]*$/s/$/ 1/' | sort -k1,1
}

@test "the manual lists every operator, with its first opset" {
	operators_in_code | grep -qx 'Conv 1'
	diff <(operators_in_code) <(operators_in_manual)
}

@test "the manual gives the newest opset" {
	newest=$(sed -n 's/^#define ONNX_NEWEST_OPSET //p' plugins/onnx/model.h)
	grep -q "opsets up to $newest\b" man/vitro-onnx.7.md
}
