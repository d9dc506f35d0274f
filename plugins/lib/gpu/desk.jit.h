/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What kernels and the host must agree on. A kernel with taps or checks takes
 * the desk, a buffer, and the offset in it of the launch's page. Each long here
 * that is a place is an offset in the desk too.
 */
#ifndef VITRO_GPU_DESK_H
#define VITRO_GPU_DESK_H

/* A page has one for each tap, and then a fault for each instruction. -1 is off. */
struct gpu_watch {
	long tallies; /* one for each warp or, without warps, each work-group */
	long values;
};

/*
 * OpenCL 1.2 has only 32-bit atomics, so the first bad element is pinned down
 * over three runs, between which the host puts what it knows in .sought.
 */
struct gpu_fault {
	unsigned int high;
	unsigned int low;
	long sought;
	long index;
};

#define GPU_NO_FAULT 0xffffffffU

/*
 * Statistics that merge. The mean is in two parts, so a large one keeps the
 * digits of a small spread. It and m2 count in units, a power of two near the
 * largest element, so no scale can make them overflow or underflow.
 */
#define GPU_DEFINE_TALLY(name, T)                     \
	struct name {                                 \
		T min, max, unit, mean, rest, m2;     \
		unsigned int finite, nan, inf, zeros; \
	}

GPU_DEFINE_TALLY(tally_f32, float);
#ifdef HAS_F64
GPU_DEFINE_TALLY(tally_f64, double);
#endif

/* One work-group merges some tallies into one. */
struct gpu_merge {
	long from;
	long count;
	long to;
};

#endif
