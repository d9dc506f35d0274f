#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0

load ../tools/common

probed() {
	query '.site + ":" + .tensor' run tiny.onnx --random -o out.npz "$@" | tr -d '"'
}

@test "a pattern searches a node's operator, name and outputs" {
	same "$(probed --after Gemm)" after:logits
	same "$(probed --after '^class')" after:logits
	same "$(probed --after 'ogit')" after:logits
	same "$(probed --after '(?i)^max.{1,9}$')" after:pooled
}

@test "probes add up, and arrive once, in program order" {
	same "$(probed --after 'Softmax|Relu' --before Relu --after Relu --before Flatten)" \
		'before:normalized after:activated before:pooled after:probabilities'
	same "$(probed --before Conv)" 'before:x before:conv.weight before:conv.bias'
}

@test "each printer gets each record, once" {
	same "$(query .kind run tiny.onnx --random -o out.npz --after Relu --as stats,values --as stats)" \
		'"stats" "values"'
}

@test "a pattern that matches nothing lists near names" {
	fails 2 "no node matches 'softmux'; nearest: 'Softmax', 'softmax'" \
		run tiny.onnx --random --after Conv --after softmux
	fails 2 "*nearest: 'classifier'" run tiny.onnx --random --before '^.*clasifier$'
	same "$(probed --after softmux --after Gemm --set trace.strict=false)" after:logits
}

@test "a bad pattern or format is an error" {
	fails 2 "bad pattern 'Conv(': missing closing parenthesis" run tiny.onnx --random --after 'Conv('
	fails 2 "unknown trace.format 'xml'*" run tiny.onnx --random --stats --set trace.format=xml
}

@test "options write to standard output, and variables to standard error" {
	vitro run tiny.onnx --random --after Relu >stdout 2>stderr
	same "$(grep -h ': f32' stdout stderr)" \
		$'after relu (Relu), activated: f32{1,4,8,8}\nprobabilities: f32{1,10}'
	[[ ! -s stderr ]]
	VITRO_TRACE_AFTER=Relu vitro run tiny.onnx --random -o out.npz >stdout 2>stderr
	grep -q '^after relu' stderr
	[[ ! -s stdout ]]
}

@test "a config file alone traces to a file" {
	printf '[trace]\nafter = Relu\nafter = Gemm\nformat = json\noutput = log\n' >trace.conf
	VITRO_CONFIG=trace.conf vitro run tiny.onnx --random -o out.npz
	same "$(jq -r .tensor log)" $'activated\nlogits'
}

@test "a failure to write is an error" {
	fails 2 "cannot write the trace to '/dev/full': No space*" \
		run tiny.onnx --random --stats --set trace.output=/dev/full
	identity f32 100000
	fails 2 "cannot write the trace to '/dev/full': No space*" \
		run m.onnx --random --after . --as full --set trace.output=/dev/full
	fails 2 "trace.output: cannot write to 'absent/log'*" \
		run tiny.onnx --random --stats --set trace.output=absent/log
}

@test "the fault of a node that only a probe needs is in its record" {
	model "$(input x i32 1) $(node ratio Div unused x x) $(node copy Identity y x) $(output y)"
	same "$(query '[.kind, has("data") or has("min"), (.fault // "" | test("zero"))]' \
		run m.onnx -i '[0]' --after Div --as values,stats)" \
		'["values",false,true] ["stats",false,true] ["values",true,false]'
	same "$(vitro run m.onnx -i '[0]' --after Div --as values,stats | grep -c 'no value: .*zero')" 2
}
