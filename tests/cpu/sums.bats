#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0

load ../tools/common

@test "a sum has the same bits down columns as along rows" {
	for shape in f32:7:301 f32:8:99 f32:50:300 f32:70:40 f32:130:300 f32:999:200 f64:99:100; do
		IFS=: read -r type rows columns <<<"$shape"
		vitro run --random -o both.npz \
			-e "func main(a: $type{$rows,$columns}) { x = a; y = transpose(a); return x, y }"
		vitro run -i both.npz -o sums --backend cpu -e "
			func main(x: $type{$rows,$columns}, y: $type{$columns,$rows}) {
				down = sum(x, 0)
				along = sum(y, 1)
				return down, along
			}"
		cmp sums/down.npy sums/along.npy
	done
}
