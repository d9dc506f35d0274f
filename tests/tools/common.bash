# SPDX-License-Identifier: Apache-2.0
# For tests of the command: an empty folder, models written as text, and checks that say why.

bats_require_minimum_version 1.5.0

enter_scratch() {
	cd "$BATS_TEST_TMPDIR" || return
	cp "${abs_top_srcdir:?}"/man/examples/tiny{.onnx,-input.npy} .
}

setup() {
	enter_scratch
	export VITRO_BACKEND=ref
}

element_code() {
	local -A codes=([f32]=1 [u8]=2 [i8]=3 [i32]=6 [i64]=7 [bool]=9 [f16]=10 [f64]=11 [u64]=13)

	echo "${codes[$1]}"
}

encode() {
	protoc --encode="onnx.$1" -I "$abs_top_srcdir/plugins/onnx/proto" schema.proto
}

# input NAME TYPE [SIZE or SYMBOL]...
input() {
	local size

	echo "input { name: '$1' type { tensor { element: $(element_code "$2") shape {"
	for size in "${@:3}"; do
		[[ $size == [0-9]* ]] && echo "size { value: $size }" || echo "size { symbol: '$size' }"
	done
	echo "} } } }"
}

# node NAME OP OUTPUT INPUT...
node() {
	echo "node { name: '$1' op: '$2' output: '$3' $(printf "input: '%s' " "${@:4}") }"
}

output() {
	printf "output { name: '%s' }\n" "$@"
}

# Write m.onnx, whose graph is the arguments.
model() {
	encode Model <<<"opset { version: 17 } graph { $* }" >m.onnx
}

# The model y = x: identity TYPE [SIZE or SYMBOL]...
identity() {
	model "$(input x "$@") $(node copy Identity y x) $(output y)"
}

# The model y = a - b, on vectors of size n.
difference() {
	model "$(input a f32 n) $(input b f32 n) $(node sub Sub y a b) $(output y)"
}

# save FILE TYPE LITERAL: a vector, under the name y where the format has names.
save() {
	(mkdir -p saving && cd saving && identity "$2" n)
	vitro run saving/m.onnx -i "x=$3" -o "$1"
}

# What jq's FILTER makes of the records: query FILTER ARGUMENT...
query() {
	vitro "${@:2}" --json >records && jq -c "$1" records | paste -sd ' '
}

# The data of m.onnx's outputs.
data() {
	query .data run m.onnx "$@"
}

same() {
	[[ $1 == "$2" ]] || { printf 'got:\n%s\nexpected:\n%s\n' "$1" "$2" && false; }
}

# One line on standard error that fits a glob, and nothing else: fails STATUS GLOB ARGUMENT...
fails() {
	local status=0

	vitro "${@:3}" >stdout 2>stderr || status=$?
	cat stdout stderr
	# shellcheck disable=SC2053 # it is a glob
	[[ $status == "$1" && ! -s stdout && $(wc -l <stderr) == 1 && $(<stderr) == vitro:\ error:\ $2 ]]
}
