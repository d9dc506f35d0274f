/* SPDX-License-Identifier: Apache-2.0 */
/* Kernels run with IEEE defaults, whatever rounding, traps or flushing the caller has set. */
#ifndef VITRO_CPU_FLOAT_MODE_H
#define VITRO_CPU_FLOAT_MODE_H

#include <fenv.h>

struct cpu_float_mode {
	femode_t mode;
};

static inline struct cpu_float_mode cpu_float_mode_enter(void)
{
	struct cpu_float_mode callers;

	fegetmode(&callers.mode);
	fesetmode(FE_DFL_MODE);
	return callers;
}

static inline void cpu_float_mode_leave(struct cpu_float_mode callers)
{
	fesetmode(&callers.mode);
}

#endif
