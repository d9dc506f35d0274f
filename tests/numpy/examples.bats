#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0

load ../tools/common

examples=${abs_top_srcdir:?}/man/examples

# Make ./app as an application would: build COMPILER FLAG...
build() {
	# shellcheck disable=SC2086 # they are lists of words
	$1 "${@:2}" -Wall -Werror $SANITIZER_FLAGS -I "$abs_top_srcdir/include" -o app \
		-L "${abs_top_builddir:?}/core/.libs" -lvitro
}

# The program prints these lines on each backend: prints SOURCE LINE...
prints() {
	build "$CC" -std=c11 -pedantic "$1"
	for backend in ref cpu; do
		VITRO_BACKEND=$backend ./app >printed
		same "$(<printed)" "$(printf '%s\n' "${@:2}")"
	done
}

@test "abstract evaluation gives types at once, through grad too" {
	cp "$examples/abstract.c" .
	place="abstract.c:$(grep -n vitro_tanh abstract.c | cut -d: -f1): node 12 (matmul)"
	clash='cannot multiply f32{2,3} by f32{2,2}: inner sizes 3 and 2 differ'
	sizes="the 3 comes from axis 1 of input 'x'; the 2 comes from axis 0 of input 'w'"
	prints abstract.c 'i32{2,2}' 'f32{2,2}' 'f32{}' 'f32?{2,2}' 'f32{2,1}' 'f32{2,2}' \
		"$place: $clash; $sizes"
}

@test "a shape error in a model says where each size came from" {
	model "$(input x f32 1 2)" \
		"initializer { name: 'w' element: 1 shape: [3, 1] floats: [1, 2, 3] }" \
		"node { name: 'join' op: 'Concat' output: 'j' input: ['x', 'x']" \
		"attribute { name: 'axis' kind: INT i: 1 } }" \
		"$(node act Relu r j) $(node dense MatMul y r w) $(output y)"
	sizes="the 4 comes from axis 1 of node 'join' (Concat); the 3 comes from axis 0 of constant 'w'"
	fails 2 "*node 'dense' (MatMul): cannot multiply f32{1,4} by f32{3,1}*$sizes" run m.onnx --random
}

@test "a body is traced once for two calls" {
	prints "$examples/jit.c" 'tracing i32{2,2}' 15 7
}

@test "a compiled loop prints in order" {
	prints "$examples/loop.c" {1..10} 'returned 11'
}

@test "a print shows a sum and a mean, of nothing too" {
	prints "$examples/inspect.c" 'sum=6.0 mean=2.0' 'sum=0.0 mean=nan'
}

@test "a network trains to a low loss in one compiled loop" {
	build "$CC" -std=c11 -pedantic "$examples/mlp.c"
	VITRO_BACKEND=cpu VITRO_LOG=info ./app >printed 2>log
	cat printed log
	same "$(grep -c 'compiling .* nodes' log)" 1
	same "$(grep -c '^step' printed)" 4
	grep -qE '^step 1000 loss 0\.0[0-4]' printed
	grep -qx 'accuracy 1.00' printed
}

@test "the example in libvitro(3) runs, and its operations can be probed" {
	sed -n '/^# EXAMPLE/,/^It prints/s/^    //p' "$abs_top_srcdir/man/libvitro.3.md" >app.c
	prints app.c 'squares=[ 1.0   4.0   9.0  16.0]' 8.5
	VITRO_TRACE_AFTER=mean VITRO_TRACE_FORMAT=json ./app 2>records
	same "$(jq -c '[.op, .data]' records)" '["mean",[7.5]]'
	VITRO_TRACE_AFTER=mean VITRO_TRACE_AS=stats ./app 2>table
	grep -qE "^app.c:$(grep -n vitro_mean app.c | cut -d: -f1) +mean " table
}

@test "the macros work in C++" {
	cat >app.cc <<-'END'
		#include <vitro/vitro.h>
		int main()
		{
			vitro_context *ctx = vitro_context_new();
			vitro_graph *graph = vitro_graph_new(ctx);
			const int64_t shape[] = { 3, 2 };
			vitro_value x = vitro_ones(graph, VITRO_INTS(shape, 2), VITRO_I8);

			vitro_fori(0, 3u, [](vitro_value i, vitro_value *state, void *) {
				vitro_print("{i}", VITRO_ARG("i", i));
				*state = vitro_add(*state, true);
			}, &x, 1, nullptr);
			x = vitro_sum(vitro_index(x, VITRO_NONE, VITRO_RANGE(1, VITRO_END)),
				      VITRO_ARG("axis", VITRO_LIST(-1)));
			puts(vitro_type_of(vitro_log(vitro_mul(x, 0.5f))).text);
			vitro_graph_free(graph);
			vitro_context_free(ctx);
		}
	END
	build "${CXX:-c++}" -std=c++11 app.cc
	same "$(./app)" 'f32?{1,2}'
}
