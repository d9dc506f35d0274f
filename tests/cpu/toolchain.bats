#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The C compiler, the source that it is given, and the cache of what it makes.

load ../tools/common

setup() {
	enter_scratch
	export VITRO_BACKEND=cpu VITRO_CACHE_DIR=$PWD/cache
}

tiny() {
	vitro run tiny.onnx -i tiny-input.npy "$@"
}

# How many files a run of the tiny model compiles.
compilations() {
	VITRO_LOG=info tiny "$@" 2>&1 >/dev/null | grep -c 'compiling [0-9a-f]\{32\}' || true
}

# A compiler that runs a line of shell: fake_compiler LINE
fake_compiler() {
	printf '#!/bin/sh\n%s\n' "$1" >fake-cc
	chmod +x fake-cc
	export VITRO_CPU_CC=./fake-cc
}

@test "a missing compiler is one clear error" {
	fails 2 "cannot find the C compiler 'no-such-cc'*install gcc or clang*cpu.cc" \
		run tiny.onnx --random --set cpu.cc=no-such-cc
	run -2 env PATH=/nonexistent "$(command -v vitro)" run tiny.onnx --random
	[[ $output == *"cannot find the C compiler 'cc'"* ]]
}

@test "a compiler in the working directory is not found through an empty PATH entry" {
	fake_compiler 'touch ran'
	PATH=:.:$PATH fails 2 "cannot find the C compiler*" run tiny.onnx --random --set cpu.cc=fake-cc
	[[ ! -e ran ]]
}

@test "a compiler that fails is quoted, and leaves nothing in the cache" {
	fake_compiler 'echo out of ink; exit 7'
	run -2 tiny
	[[ $output == *"'./fake-cc' failed with status 7:"*"out of ink" ]]
	fake_compiler 'kill -KILL $$'
	fails 2 "*was killed by signal 9" run tiny.onnx --random
	fake_compiler true
	fails 2 "*wrote nothing" run tiny.onnx --random
	same "$(ls cache)" ''
}

@test "vectors that the processor lacks, a second device and too many threads are refused" {
	fails 2 "*cpu.isa cannot be 'mmx'*choose from auto, *" run tiny.onnx --random --set cpu.isa=mmx
	fails 2 "*no device cpu:1*" run tiny.onnx --random --backend cpu:1
	fails 2 "*100000 threads*" run tiny.onnx --random --threads 100000
}

@test "a second run, another thread count and another question compile nothing" {
	(($(compilations) > 0))
	same "$(compilations --threads 3)" 0
	(($(compilations --after Conv --as stats) > 0))
	same "$(compilations --after 'Relu|Softmax')" 0
}

@test "a damaged entry is compiled again" {
	tiny >expected
	for entry in cache/*; do
		truncate -s -100 "$entry"
	done
	(($(compilations) > 0))
	tiny | cmp - expected
}

@test "processes share a cold cache" {
	for i in 1 2 3 4; do
		tiny >"out$i" &
	done
	wait
	tiny >expected
	for i in 1 2 3 4; do
		cmp "out$i" expected
	done
}

@test "the cache is private, and one that others can write is not used" {
	tiny >expected
	same "$(stat -c %a cache)" 700
	chmod o+w cache
	mkdir temporary
	export TMPDIR=$PWD/temporary
	(($(compilations) > 0))
	tiny 2>stderr | cmp - expected
	grep -q 'other users can write to it' stderr
	same "$(ls temporary)" ''
}

@test "a full cache loses its oldest entries, and no file of the user's" {
	old=cache/0123456789abcdef0123456789abcdef.kernel
	mkdir cache
	truncate -s 300M "$old" cache/notes.kernel
	touch -d '2 days ago' "$old" cache/notes.kernel
	tiny
	[[ ! -e $old && -e cache/notes.kernel ]]
	same "$(compilations)" 0
}

@test "values carry the user's names, which stay text in the source" {
	name='*/ #error \" %n \001\002 \\\n#error x ??/'
	model "$(input x f32 2) $(node "$name" Neg t x) $(node tidy Abs y t) $(output y)"
	mkdir source
	same "$(data -i 'x=[1,-2]' --set cpu.source_dir=source)" '[1,2]'
	grep -q 'f32x v[0-9]*_tidy = abs_f32x' source/*.c
	same "$(grep -c '#error' source/*.c)" 0
}

@test "vitro-cpu(7) defines the parameters and the passes" {
	diff <(vitro info cpu --json | jq -r 'select(.kind == "param" or .kind == "pass").name' | sort) \
		<(grep -B1 '^: ' "${abs_top_srcdir:?}/man/vitro-cpu.7.md" | grep '^`' | tr -d '`' | sort)
}
