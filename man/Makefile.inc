## SPDX-License-Identifier: Apache-2.0
man_MANS += man/vitro.1 man/vitro-bench.1 man/vitro-info.1 man/vitro-run.1
