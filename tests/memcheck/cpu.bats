#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0

load common

setup() {
	enter_faulty
	export VITRO_BACKEND=cpu
}

@test "a kernel without its bound is named, and is clean once mended" {
	sed '/i >= n/,+1d; s/i % 4 == 1/0/' scale.c >unbounded.c
	fails 1 "scale.vt:6: node 'y' (scale): out-of-bounds-write: work item 10 of kernel 'scale' writes element \[10\] of 'y' (f32{10}), past its end" \
		run scale.vt --kernel scale=unbounded.c --memcheck
	VITRO_PLUGINS=memcheck fails 1 '*work item 11 *element \[11\]*' \
		run scale.vt --kernel scale=unbounded.c --work-item 11
	VITRO_BACKEND=ref run -1 vitro run scale.vt --kernel scale=unbounded.c --memcheck
	VITRO_PLUGINS=memcheck vitro run scale.vt --kernel scale=scale.c
}

@test "each fault of a custom kernel" {
	custom_faults
}

@test "each fault of a generated kernel" {
	generated_faults
}

@test "an overrun in the arena names the neighbour" {
	finds_planted 'out-of-bounds-write kernel? g g (4,0) (*)' write g
	says "past its end, where 'h' lies"
	vitro run -e "${chain:?}" --random --set faulty.fault=write --set faulty.node=g
}

@test "a kernel that never runs, a lifetime that is too short, and a leak" {
	finds_planted 'unwritten-output null y y (0,0) null' drop y
	finds_planted 'use-after-release kernel? h sum (0,0) (0)' expire ''
	says 'whose lifetime ended with launch'
	export ASAN_OPTIONS=detect_leaks=0
	run -1 vitro run -e 1 --set faulty.fault=leak --memcheck
	[[ $output == *'leak: a tensor of type i16{7} is never released; leaked: 1 tensor, of 14 bytes' ]]
	vitro run -e 1 --set faulty.fault=leak --set memcheck.leaks=false
}

@test "a finding in a loop has its iteration" {
	echo 'void mark(float *y, int i) { y[0] = 1; y[i / 3] = 1; }' >mark.c
	finds 'out-of-bounds-write mark y y (1) (0)' --kernel mark=mark.c \
		-e 'i = 0; s = zeros([1]); while i < 5 { y = kernel("mark", out=f32{1}, args=i); s += y; i += 1 }; s'
	says 'in iteration 3'

	# The output of the turn before must not pass for this one's.
	echo 'void skip(float *y, int i) { y[0] = i; if (i != 2) y[1] = i; }' >skip.c
	finds 'unwritten-output skip y y (1) null' --kernel skip=skip.c \
		-e 'i = 0; y = zeros([2]); while i < 5 { y = kernel("skip", out=f32{2}, grid=1, block=1, args=i); i += 1 }; y'
	says 'in iteration 2'
}

@test "the footprints of products, packing and sorts" {
	product='func main(a: f32{9,20}, b: f32{20,32}, c: f32{20,7}) { y = a @ b; z = a @ c; return y, z }'
	finds_planted 'out-of-bounds-read kernel? y a (9,0) (*)' read y "$product"
	finds_planted 'out-of-bounds-read kernel? y b (20,0) (*)' read y "$product" --set faulty.load=1
	finds_planted 'out-of-bounds-read kernel? z c (20,0) (*)' read z "$product" --set faulty.load=1
	finds_planted 'out-of-bounds-read kernel? y x (-1) (0)' read y \
		'func main(x: f32{50}) { y = argsort(x); return y }' --set faulty.by=-1
}

@test "the footprints of Winograd's method" {
	convolution='func main(x: f32{1,32,16,16}) {
		w = reshape(f32(arange(9216)), [32, 32, 3, 3])
		y = conv(x, w, padding=1)
		return y
	}'
	planted=(read y "$convolution" --set faulty.contraction=true)
	vitro show -e "$convolution" --stage plan --memcheck | grep 'call  winograd'
	finds_planted 'out-of-bounds-read kernel? y x (0,0,16,0) (*)' "${planted[@]}"
	finds_planted 'out-of-bounds-read kernel? y w (*) (*)' "${planted[@]}" --set faulty.load=1
}

@test "the footprints of a depthwise window, large and small" {
	for window in depthwise:7 slide:3; do
		side=${window#*:}
		convolution="func main(image: f32{1,2,9,19}, lift: f32{32,2,1,1}) {
			x = conv(image, lift)
			w = reshape(f32(arange($((32 * side * side)))), [32, 1, $side, $side])
			y = conv(x, w, padding=$((side / 2)), groups=32)
			return y
		}"
		vitro show -e "$convolution" --stage plan --memcheck | grep "call  ${window%:*}"
		vitro run -e "$convolution" --random --memcheck
		finds_planted 'out-of-bounds-read kernel* y x (0,0,9,0) (*)' read y "$convolution" \
			--set faulty.contraction=true
	done
}

@test "the footprints of paired products" {
	product='func main(x: f32{48,300}) {
		w = sin(reshape(f32(arange(115200)), [300, 384]))
		y = x @ w
		return y
	}'
	export VITRO_CPU_ALWAYS_PAIR=true
	vitro show -e "$product" --stage plan --memcheck | grep 'call  pairs'
	finds_planted 'out-of-bounds-read kernel? y x (48,0) (*)' read y "$product" \
		--set faulty.contraction=true
}

@test "a kernel whose results vary is no finding" {
	echo 'void count(int *y) { static int calls; *y = calls++; }' >count.c
	run -0 vitro run -e 'kernel("count", out=i32{})' --kernel count=count.c --memcheck
	[[ $output == *"warning: memcheck cannot see stray reads of kernel 'count'"* ]]
}

@test "a sample of the backend suite is clean" {
	export VITRO_PLUGINS=memcheck
	for arguments in bytes faults 'random 1 2' 'random 1 2 flow'; do
		# shellcheck disable=SC2086 # several words
		cases backend/$arguments
		same "$(grep warning cases.log | grep -v "backend 'ref' shows no kernels")" ""
	done
}

@test "outputs and statistics keep their bits" {
	same "$(tiny --stats --json --memcheck)" "$(tiny --stats --json)"
}

@test "parameters are checked, and documented" {
	fails 2 'bad memcheck.guard 0: *' run -e 1 --set memcheck.guard=0
	for plugin in memcheck profile; do
		same "$(vitro info $plugin --json | jq -r 'select(.kind == "param").name')" \
			"$(sed -n "s/^.\($plugin\.[a-z_]*\).$/\1/p" "${abs_top_srcdir:?}/man/vitro-$plugin.7.md")"
	done
}
