# SPDX-License-Identifier: Apache-2.0

load ../tools/common

# shellcheck disable=SC2034 # the tests use it
examples=${abs_top_srcdir:?}/man/examples

# has_type PROGRAM TYPE
has_type() {
	same "$(vitro check -e "$1")" "$2"
}

# prints PROGRAM OUTPUT [OPTION]...
prints() {
	same "$(vitro run -e "$1" "${@:3}")" "$2"
}

# The first line of the error, after the program's name: refuses PROGRAM GLOB
refuses() {
	local status=0

	printf '%s' "$1" >bad.vt
	vitro check bad.vt 2>stderr || status=$?
	head -c 2000 stderr
	# shellcheck disable=SC2053 # it is a glob
	[[ $status == 2 && $(head -1 stderr) == bad.vt:$2 ]]
}

# repeat COUNT TEXT, in which & is the number from 1
repeat() {
	seq "$1" | sed "s/.*/$2/"
}
