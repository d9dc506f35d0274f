## SPDX-License-Identifier: Apache-2.0
plugin_LTLIBRARIES += plugins/ref/ref.la
plugins_ref_ref_la_SOURCES = plugins/ref/interpreter.c plugins/ref/interpreter.h plugins/ref/ref.c
plugins_ref_ref_la_LDFLAGS = $(plugin_ldflags)
plugins_ref_ref_la_LIBADD = $(libvitro)
dist_confd_DATA += plugins/ref/ref.conf
