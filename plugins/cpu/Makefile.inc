## SPDX-License-Identifier: Apache-2.0

cpu_preludes = \
	plugins/cpu/custom.jit.h \
	plugins/cpu/depthwise.jit.h \
	plugins/cpu/dialect.jit.h \
	plugins/cpu/frame.jit.h \
	plugins/cpu/limits.jit.c \
	plugins/cpu/pairs.jit.h \
	plugins/cpu/ranks.jit.h \
	plugins/cpu/scatter.jit.h \
	plugins/cpu/serial.jit.h \
	plugins/cpu/sort.jit.h \
	plugins/cpu/sums.jit.c \
	plugins/cpu/winograd.jit.h

plugin_LTLIBRARIES += plugins/cpu/cpu.la
plugins_cpu_cpu_la_SOURCES = \
	plugins/cpu/binary.c \
	plugins/cpu/blocks.c \
	plugins/cpu/capture.c \
	plugins/cpu/columns.c \
	plugins/cpu/columns.h \
	plugins/cpu/compiler.c \
	plugins/cpu/compiler.h \
	plugins/cpu/cpu.c \
	plugins/cpu/cpu.h \
	plugins/cpu/custom.c \
	plugins/cpu/cycles.c \
	plugins/cpu/depthwise.c \
	plugins/cpu/executable.c \
	plugins/cpu/folds.c \
	plugins/cpu/launch.c \
	plugins/cpu/limits.c \
	plugins/cpu/loops.c \
	plugins/cpu/moves.c \
	plugins/cpu/offers.c \
	plugins/cpu/pace.c \
	plugins/cpu/pace.h \
	plugins/cpu/pairs.c \
	plugins/cpu/panel-copy.c \
	plugins/cpu/panels.c \
	plugins/cpu/places.c \
	plugins/cpu/pool.c \
	plugins/cpu/pool.h \
	plugins/cpu/prefetch.c \
	plugins/cpu/product.c \
	plugins/cpu/product.h \
	plugins/cpu/ranks.c \
	plugins/cpu/relay.c \
	plugins/cpu/rows.c \
	plugins/cpu/rows.h \
	plugins/cpu/runs.c \
	plugins/cpu/scan.c \
	plugins/cpu/scatter.c \
	plugins/cpu/schedule.c \
	plugins/cpu/schedule.h \
	plugins/cpu/serial.c \
	plugins/cpu/sharing.c \
	plugins/cpu/slide.c \
	plugins/cpu/sort.c \
	plugins/cpu/stagger.c \
	plugins/cpu/target.c \
	plugins/cpu/target.h \
	plugins/cpu/tile.c \
	plugins/cpu/tile.h \
	plugins/cpu/watch.c \
	plugins/cpu/winograd.c
plugins_cpu_cpu_la_CPPFLAGS = $(AM_CPPFLAGS) $(HWLOC_CFLAGS) $(SLEEF_CFLAGS) $(XXHASH_CFLAGS) $(embed_cppflags)
plugins_cpu_cpu_la_LDFLAGS = $(plugin_ldflags)
plugins_cpu_cpu_la_LIBADD = $(libcompiler) $(libvitro) $(HWLOC_LIBS) $(SLEEF_LIBS) $(XXHASH_LIBS) -lm
$(plugins_cpu_cpu_la_OBJECTS): $(cpu_preludes)
dist_confd_DATA += plugins/cpu/cpu.conf
EXTRA_DIST += $(cpu_preludes)
