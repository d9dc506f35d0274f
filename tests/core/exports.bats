#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0

declared() {
	cat "${abs_top_srcdir:?}"/include/vitro/*.h | tr '\n' ' ' |
		grep -oE 'VITRO_API [A-Za-z0-9_ *]*\(' | grep -oE 'vitro_[a-z0-9_]*\($' | tr -d '(' | sort
}

exported() {
	nm -D --defined-only "$@" | sed -n 's/.* T \(vitro_[a-z0-9_]*\).*/\1/p' | sort
}

@test "the libraries export what the headers declare" {
	diff <(declared) <(exported "${abs_top_builddir:?}"/{core,plugins/lib}/.libs/libvitro*.so)
}

@test "the version script names what libvitro exports, and no more" {
	diff <(sed -n 's/^\t\(vitro_.*\);$/\1/p' "${abs_top_srcdir:?}/core/libvitro.map" | sort) \
		<(exported "${abs_top_builddir:?}/core/.libs/libvitro.so")
}
