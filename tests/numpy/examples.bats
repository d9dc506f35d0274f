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

@test "a body is traced once for two calls" {
	prints "$examples/jit.c" 'tracing i32{2,2}' 15 7
}

@test "a compiled loop prints in order" {
	prints "$examples/loop.c" {1..10} 'returned 11'
}

@test "a print shows a sum and a mean, of nothing too" {
	prints "$examples/inspect.c" 'sum=6.0 mean=2.0' 'sum=0.0 mean=nan'
}

@test "the example in libvitro(3) runs, and its operations can be probed" {
	sed -n '/^# EXAMPLE/,/^It prints/s/^    //p' "$abs_top_srcdir/man/libvitro.3.md" >app.c
	prints app.c 'squares=[ 1.0   4.0   9.0  16.0]' 8.5
	VITRO_TRACE_AFTER=mean VITRO_TRACE_FORMAT=json ./app 2>records
	same "$(jq -c '[.op, .data]' records)" '["mean",[7.5]]'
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
