#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0

load common

@test "the record has every time, and the runs asked for" {
	same "$(query '.kind, .runs, ([.load_ns, .compile_ns, .first_ns, .min_ns] | min > 0),
		.median_ns >= .min_ns' bench tiny.onnx --random --runs 7)" '"bench" 7 true true'
	same "$(vitro bench tiny.onnx --random --runs 1 | grep -cE '^[a-z]+ +[0-9.]+ (us|ms|s)$')" 5
}

@test "the nearer limit holds" {
	same "$(query .runs bench tiny.onnx --random --runs 1000 --time 1e-9)" 1
	same "$(query .runs bench tiny.onnx --random --runs 3 --time 1000)" 3
	fails 2 "bad --runs '0'*" bench tiny.onnx --random --runs 0
	fails 2 "bad --time '1s'*" bench tiny.onnx --random --time 1s
}

@test "probes stay off the result, but are formatted on every run" {
	same "$(query .kind bench tiny.onnx --random --runs 3 --stats 2>&1)" '"bench"'
	vitro bench tiny.onnx --random --runs 3 --stats --set trace.output=option.txt
	VITRO_TRACE_OUTPUT=variable.txt vitro bench tiny.onnx --random --runs 3 --stats
	same "$(grep -c Softmax option.txt variable.txt)" $'option.txt:4\nvariable.txt:4'
}

@test "it saves what vitro run would" {
	vitro bench tiny.onnx -i tiny-input.npy --runs 2 -o bench.npy
	vitro run tiny.onnx -i tiny-input.npy -o run.npy
	cmp bench.npy run.npy
}
