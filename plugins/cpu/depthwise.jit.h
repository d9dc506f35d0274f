/* SPDX-License-Identifier: Apache-2.0 */
/* The sums of a strip of neighbouring outputs, whose windows share their loads. */

#define EVERY(i, count) _Pragma("GCC unroll 64") for (int i = 0; i < (count); i++)

/* One row of the window. A row in the padding has zeros, at a pitch of 0. */
struct line {
	const f32 *data;
	i64 pitch;
	const f32 *weights;
};

/*
 * @outputs windows of @width, @step apart, on inputs of which those from @low up to
 * @high are no padding. Each sum takes its terms in order. The last vector of
 * channels may overlap the one before, even in the panel before.
 */
INLINE void strip_sums(int outputs, int width, int step, int low, int high, f32 *sums, i64 spacing,
		       const struct line *lines, const struct line *end, i64 weights_pitch,
		       i64 channels)
{
	for (i64 next = 0; next < channels; next += LANES) {
		i64 c = MIN(next, channels - LANES);
		const struct line *line = lines;
		f32x sum[8], w[16];

		EVERY(i, outputs)
			sum[i] = (f32x){ 0 };
		do {
			const f32 *data = line->data + c;

			EVERY(k, width)
				w[k] = load_f32x(line->weights + k * weights_pitch + c, LANES);
			EVERY(j, (outputs - 1) * step + width) {
				f32x x = { 0 };

				if (j >= low && j < high)
					x = load_f32x(data, LANES), data += line->pitch;
				EVERY(i, outputs)
					if (j >= i * step && j < i * step + width)
						sum[i] = fma_f32x(x, w[j - i * step], sum[i]);
			}
		} while (++line != end);
		EVERY(i, outputs)
			store_f32x(sums + i * spacing + c, sum[i], LANES);
	}
}

#define STRIP_SUMS(name, ...)                                                                \
	static __attribute__((noinline)) void name(                                          \
		f32 *sums, i64 spacing, const struct line *lines, const struct line *end,    \
		i64 weights_pitch, i64 channels)                                             \
	{                                                                                    \
		strip_sums(__VA_ARGS__, sums, spacing, lines, end, weights_pitch, channels); \
	}
