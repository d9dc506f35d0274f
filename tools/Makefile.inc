## SPDX-License-Identifier: Apache-2.0
bin_PROGRAMS += tools/vitro
tools_vitro_SOURCES = \
	tools/bench.c \
	tools/check.c \
	tools/info.c \
	tools/inputs.c \
	tools/job.c \
	tools/job.h \
	tools/literal.c \
	tools/main.c \
	tools/narrow.c \
	tools/options.c \
	tools/outputs.c \
	tools/random.c \
	tools/run.c \
	tools/show.c \
	tools/signals.c \
	tools/text.c \
	tools/text.h \
	tools/tool.h
tools_vitro_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS)
tools_vitro_LDFLAGS = $(program_ldflags)
tools_vitro_LDADD = $(libvitro) $(JANSSON_LIBS) -lm
