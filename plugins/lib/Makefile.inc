## SPDX-License-Identifier: Apache-2.0

libcompiler = plugins/lib/libvitro-compiler.la
lib_LTLIBRARIES += plugins/lib/libvitro-compiler.la
pkginclude_HEADERS += \
	include/vitro/cache.h \
	include/vitro/code.h \
	include/vitro/compiler.h \
	include/vitro/dispatch.h \
	include/vitro/emit.h \
	include/vitro/kernel.h \
	include/vitro/plan.h \
	include/vitro/product.h \
	include/vitro/taps.h

# Where VITRO_EMBED() finds its files.
embed_cppflags = -Wa,-I$(srcdir)
preludes = \
	plugins/lib/custom.jit.h \
	plugins/lib/gather.jit.h \
	plugins/lib/maths.jit.h \
	plugins/lib/partial.jit.h \
	plugins/lib/scalar.jit.h \
	plugins/lib/tables.jit.h \
	plugins/lib/vector.jit.h

plugins_lib_libvitro_compiler_la_SOURCES = \
	plugins/lib/build-args.c \
	plugins/lib/build-looks.c \
	plugins/lib/build-values.c \
	plugins/lib/build.c \
	plugins/lib/builder.h \
	plugins/lib/cache-folder.c \
	plugins/lib/cache-folder.h \
	plugins/lib/cache.c \
	plugins/lib/code.c \
	plugins/lib/custom.c \
	plugins/lib/deliver.c \
	plugins/lib/describe.c \
	plugins/lib/dispatch.c \
	plugins/lib/emit-access.c \
	plugins/lib/emit-flag.c \
	plugins/lib/emit-insn.c \
	plugins/lib/emit-load.c \
	plugins/lib/emit-op.c \
	plugins/lib/emit-serial.c \
	plugins/lib/emit-store.c \
	plugins/lib/emit.c \
	plugins/lib/emitter.h \
	plugins/lib/files.c \
	plugins/lib/fuse.c \
	plugins/lib/gemm.c \
	plugins/lib/halves.c \
	plugins/lib/hoist.c \
	plugins/lib/homes.c \
	plugins/lib/host-call.c \
	plugins/lib/kernel.c \
	plugins/lib/lanes.h \
	plugins/lib/layout.c \
	plugins/lib/memory.c \
	plugins/lib/memory.h \
	plugins/lib/monitoring.h \
	plugins/lib/narrow.c \
	plugins/lib/notes.c \
	plugins/lib/plan.c \
	plugins/lib/planner.h \
	plugins/lib/product.c \
	plugins/lib/repack.c \
	plugins/lib/rewrite-conv.c \
	plugins/lib/rewrite-custom.c \
	plugins/lib/rewrite-flow.c \
	plugins/lib/rewrite-graph.c \
	plugins/lib/rewrite-names.c \
	plugins/lib/rewrite.c \
	plugins/lib/rewriter.h \
	plugins/lib/show.c \
	plugins/lib/space.c \
	plugins/lib/tile-taps.c \
	plugins/lib/stops.c \
	$(preludes)
plugins_lib_libvitro_compiler_la_CPPFLAGS = $(AM_CPPFLAGS) $(XXHASH_CFLAGS) $(embed_cppflags)
plugins_lib_libvitro_compiler_la_LDFLAGS = $(library_ldflags) -version-info 0:0:0
plugins_lib_libvitro_compiler_la_LIBADD = $(libvitro) $(XXHASH_LIBS) -lm
$(plugins_lib_libvitro_compiler_la_OBJECTS): $(preludes)
EXTRA_DIST += plugins/lib/tables.py
