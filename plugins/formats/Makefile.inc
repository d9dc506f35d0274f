## SPDX-License-Identifier: Apache-2.0

plugin_LTLIBRARIES += plugins/formats/formats.la
plugins_formats_formats_la_SOURCES = \
	plugins/formats/formats.h \
	plugins/formats/npy-header.c plugins/formats/npy-header.h \
	plugins/formats/npy.c \
	plugins/formats/npz.c \
	plugins/formats/pb.c \
	plugins/formats/plugin.c \
	plugins/formats/zip-output.c
plugins_formats_formats_la_CPPFLAGS = $(AM_CPPFLAGS) $(LIBZIP_CFLAGS)
plugins_formats_formats_la_LDFLAGS = $(onnx_ldflags)
plugins_formats_formats_la_LIBADD = $(libonnxproto) $(libvitro) $(LIBZIP_LIBS)
dist_confd_DATA += plugins/formats/formats.conf
