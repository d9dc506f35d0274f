## SPDX-License-Identifier: Apache-2.0
plugin_LTLIBRARIES += plugins/trace/trace.la
plugins_trace_trace_la_SOURCES = \
	plugins/trace/decimal.c \
	plugins/trace/decimal.h \
	plugins/trace/label.c \
	plugins/trace/label.h \
	plugins/trace/number.c \
	plugins/trace/number.h \
	plugins/trace/pattern.c \
	plugins/trace/pattern.h \
	plugins/trace/printers.h \
	plugins/trace/stats.c \
	plugins/trace/trace.c \
	plugins/trace/values.c
plugins_trace_trace_la_CPPFLAGS = $(AM_CPPFLAGS) $(JANSSON_CFLAGS) $(PCRE2_CFLAGS)
plugins_trace_trace_la_LDFLAGS = $(plugin_ldflags)
plugins_trace_trace_la_LIBADD = $(libvitro) $(JANSSON_LIBS) $(PCRE2_LIBS) -lm
dist_confd_DATA += plugins/trace/trace.conf
man_MANS += man/vitro-trace.7
