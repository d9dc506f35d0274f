/* SPDX-License-Identifier: Apache-2.0 */
/* Functions of the scalar prelude that one instruction does, with the same results. */

#if __CUDA_ARCH__ >= 800
INLINE f32 hardware_max(f32 a, f32 b)
{
	asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
	return a;
}

INLINE f32 hardware_min(f32 a, f32 b)
{
	asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
	return a;
}

#define max_f32 hardware_max
#define min_f32 hardware_min
#endif
