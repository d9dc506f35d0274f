#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# shellcheck disable=SC2154 # common.bash sets $examples

load common

@test "check needs no backend, and makes no tensor" {
	export VITRO_BACKEND=none
	same "$(vitro check tiny.onnx)" 'probabilities: f32{1,10}'
	has_type 'sum(f64{1000000,1000000} @ f64{1000000,7}, axis=0)' 'f64{7}'
}

@test "check takes types from --shape and -i" {
	same "$(vitro check -e 'x + f32{n}' --shape x=4x1 --shape n=3)" 'f32{4,3}'
	same "$(vitro check -e 'x[0, 0]' -i x=tiny-input.npy)" 'f32{8,8}'
	same "$(query . check -e 'i8{2} * 0.5')" \
		'{"kind":"type","tensor":"out0","dtype":"f32","shape":[2],"weak":true}'
	fails 2 "cannot make up 'x' (any type) without --shape" check -e x
}

@test "check tells where a model's clashing sizes came from" {
	model "$(input a f32 2 3) $(input b f32 k 5) $(node mm MatMul y a b) $(output y)"
	same "$(vitro check m.onnx --shape k=3)" 'y: f32{2,5}'
	fails 2 "m.onnx: node 'mm' (MatMul): *f32{2,3} by f32{4,5}*axis 0 of input 'b'" \
		check m.onnx --shape k=4
}

@test "what show saves can move, and gives the same records" {
	mkdir here
	vitro show tiny.onnx -o here/tiny.vt
	mv here there
	same "$(ls -A there)" $'tiny.vt\ntiny.vt.npz'
	same "$(vitro run there/tiny.vt -i tiny-input.npy --before . --after . --as full)" \
		"$(vitro run tiny.onnx -i tiny-input.npy --before . --after . --as full)"
	vitro show "$examples/descent.vt" --shape n=2 >descent.vt
	same "$(vitro run descent.vt --random --stats)" \
		"$(vitro run "$examples/descent.vt" --shape n=2 --random --stats)"
}

@test "a func can differentiate a saved graph" {
	vitro show -e 'x = f32{}; x * x * x' >cube.vt
	echo 'print(grad(main)(2))' >>cube.vt
	same "$(vitro run cube.vt)" 12.0
}

@test "show draws nodes, edges and loops" {
	vitro show tiny.onnx --dot >shown
	vitro show tiny.onnx -o saved.dot
	cmp shown saved.dot
	grep -F '[label="conv\nConv"]' shown
	grep -E 'n0 -> n[0-9]+ \[label="f32\{1,3,8,8\}"\]' shown
	# shellcheck disable=SC2016 # a quoted name
	vitro show -e '`a"b` = f32{}; while `a"b` < 1 { `a"b` += 1 }' --dot >shown
	grep -F 'label="a\"b\nadd"' shown
	same "$(grep -c '{$' shown) $(grep -c '}$' shown)" '2 2'
}

@test "show has the backend's stages, where it has them" {
	vitro show tiny.onnx --backend cpu --stage source | grep -q '^void\|^static'
	fails 3 'the ref backend has no plan to show' show tiny.onnx --stage plan
	fails 2 "bad --stage 'ir': expected graph, plan, source or memory" show tiny.onnx --stage ir
	fails 2 '--dot and -o are for --stage graph' show tiny.onnx --stage plan --dot
	fails 2 'cannot write a program as .onnx' show tiny.onnx -o copy.onnx
}

@test "-e stands for the program, in bench too" {
	same "$(query .runs bench -e 'x + 1' -i x=1 --runs 3)" 3
	fails 2 '*one program, and this is the second' run tiny.onnx -e 1
	fails 2 "missing input*'x' (any type)" run -e 'x + 1'
}
