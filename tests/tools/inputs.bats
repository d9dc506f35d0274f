#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0

load common

@test "a literal takes the input's type, and its shape from the nesting" {
	identity f32 rows columns
	same "$(query '.shape,.data' run m.onnx -i 'x= [[1, -2.5e1, nan], [inf,-inf,.5]] ')" \
		'[2,3] [1,-25,"nan","inf","-inf",0.5]'
	same "$(query .shape run m.onnx -i 'x=[[],[]]')" '[2,0]'
	identity bool n
	same "$(data -i 'x=[true,False,1,0]')" '[true,false,true,false]'
	identity i8
	same "$(data -i -128)" '[-128]'
}

@test "64-bit literals are exact" {
	identity u64
	same "$(vitro run m.onnx -i x=18446744073709551615 | tail -1)" 18446744073709551615
	identity i64
	same "$(vitro run m.onnx -i x=-9223372036854775807 | tail -1)" -9223372036854775807
}

@test "a malformed literal says where" {
	identity f32 rows columns
	fails 2 "input 'x': bad literal at character 10: the lists differ in length" \
		run m.onnx -i 'x=[[1,2],[]]'
	fails 2 "*not nested alike" run m.onnx -i 'x=[[1],2]'
	fails 2 "*expected ',' or ']'" run m.onnx -i 'x=[[1 2]]'
	fails 2 "*expected a value" run m.onnx -i 'x=[[1,]]'
	fails 2 "*ends early" run m.onnx -i 'x=[[1],'
	fails 2 "*expected the end" run m.onnx -i 'x=[[1]]]'
	fails 2 "*'one' is not a value of type f32" run m.onnx -i 'x=[[one]]'
	fails 2 "*nested too deeply" run m.onnx -i 'x=[[[[[[[[[[[[[1]]]]]]]]]]]]]'
}

@test "a literal that does not fit its type is refused" {
	for case in u8=256 u8=-1 i8=128 bool=2 u64=18446744073709551616 i64=9223372036854775808 \
		f16=65520 f32=1e39 f64=1e309; do
		identity "${case%=*}"
		fails 2 "input 'x': ${case#*=} is out of range for ${case%=*}" run m.onnx -i "x=${case#*=}"
	done
	identity i32
	fails 2 "*'1.5' is not a value of type i32" run m.onnx -i x=1.5
}

@test "files go by name, and the later of two wins" {
	difference
	save first.npy f32 '[5,7]'
	save second.npz f32 '[1,2]'
	same "$(data -i b=second.npz -i a=first.npy)" '[4,5]'
	same "$(data -i a=first.npy -i b=first.npy -i 'b=[0,1]')" '[5,6]'
}

@test "a lone file goes to a lone input, or by its own name" {
	save b.npy f32 '[1,2]'
	save other.npz f32 '[3]'
	identity f32 n
	same "$(data -i b.npy) $(data -i other.npz)" '[1,2] [3]'
	difference
	same "$(data -i b.npy -i 'a=[0,0]')" '[-1,-2]'
	fails 2 "'other.npz' names no input*'a' (f32{n}), 'b' (f32{n})" run m.onnx -i other.npz
}

# Save x, -x and x*x for x = [3], under these names.
save_three() {
	model "$(input x f32 1) $(node '' Identity "$2" x) $(node '' Neg "$3" x)" \
		"$(node '' Mul "$4" x x) $(output "${@:2}")"
	vitro run m.onnx -i 'x=[3]' -o "$1"
}

@test "an npz goes by name or by position, and what is left over gets a warning" {
	save_three named.npz b labels a
	save_three numbered.npz arr_1 arr_0 arr_2
	difference
	same "$(data -i named.npz 2>stderr)" '[6]'
	same "$(<stderr)" "vitro: warning: ignoring 'labels' in 'named.npz': no such input"
	same "$(data -i numbered.npz)" '[-6]'
	same "$(data -i a=named.npz -i 'b=[1]')" '[8]'
	identity f32 1
	fails 2 "'named.npz' holds 3 tensors, and none is named 'x'" run m.onnx -i x=named.npz
}

@test "a folder goes by position, whatever the tensors in it are called" {
	difference
	mkdir set
	encode Tensor <<<"name: 'b' element: 1 shape: 1 floats: 10" >set/input_0.pb
	encode Tensor <<<"name: 'a' element: 1 shape: 1 floats: 1" >set/input_1.pb
	echo junk >set/output_0.pb
	same "$(data -i set)" '[9]'
	save set/a.npy f32 '[0]'
	fails 2 "both 'set/a.npy' and 'input_0.pb' are for input 'a'" run m.onnx -i set
}

@test "a folder of outputs feeds the inputs of the same names" {
	save_three folder /stage/a b unused
	model "$(input /stage/a f32 1) $(input b f32 1) $(node sub Sub y /stage/a b) $(output y)"
	same "$(data -i folder)" '[6]'
	mkdir empty
	fails 2 "no file in 'empty' is named for an input*" run m.onnx -i empty --random
}

@test "names and paths may hold an equals sign" {
	model "$(input a f32 1) $(input a=b f32 1) $(node sub Sub y a a=b) $(output y)"
	same "$(data -i 'a=b=[1]' -i 'a=[5]')" '[4]'
	identity f32 n
	save lr=0.1.npy f32 '[2]'
	same "$(data -i lr=0.1.npy)" '[2]'
}

@test "an unknown input or a missing file is named" {
	fails 2 "unknown input 'image'; the program takes 'x' (f32{1,3,8,8})" \
		run tiny.onnx -i image=tiny-input.npy
	fails 2 "*'absent.npy': No such file*" run tiny.onnx -i x=absent.npy
	fails 2 "*'absent': No such file*" run tiny.onnx -i absent
}

@test "f64 and i64 files are narrowed, with a warning" {
	save doubles.npy f64 '[0.1,nan,-inf,1e-60]'
	identity f32 n
	same "$(data -i doubles.npy 2>stderr)" '[0.1,"nan","-inf",0]'
	same "$(<stderr)" "vitro: warning: converted input 'x' from f64 to f32"
	save longs.npy i64 '[0,255]'
	identity u8 n
	same "$(data -i longs.npy)" '[0,255]'
}

@test "a value that cannot be narrowed is an error, and so is another kind" {
	save doubles.npy f64 '[1,1e39]'
	save longs.npy i64 '[1,2,-1]'
	identity f32 n
	fails 2 "input 'x': 1e+39, at element 1, is out of range for f32" run m.onnx -i doubles.npy
	fails 2 "*is i64{3}*" run m.onnx -i longs.npy
	identity u64 n
	fails 2 "input 'x': -1, at element 2, is out of range for u64" run m.onnx -i longs.npy
}
