/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The steps of a ranked tile, and the sorting of a panel's steps by rank. A step
 * is two quads: @a and @c on the left, and @b and @d on the right.
 */

typedef i16 i16r __attribute__((vector_size(sizeof(i32r))));

/* In 16 bits: the sum of each two neighbouring u8s by i8s. */
#define PAIR_SUMS(a, b) ((i16r)INSTRUCTION("vpmaddubsw", a, b))
#define ONES(T) ((T){ 0 } + 1)

#define STEP_OF_RANK0(a, b, c, d, sum) (sum + PAIRS(PAIR_SUMS(a, b) + PAIR_SUMS(c, d), ONES(i16r)))
#define STEP_OF_RANK1(a, b, sum) (sum + PAIRS(PAIR_SUMS(a, b), ONES(i16r)))

/* What weights of one sign may add up to, for 255 times as much to fit 16 bits. */
#define SAFE_WEIGHT 128

INLINE int are_safe(i16r above, i16r below)
{
	return !union_of((u64r)((above > SAFE_WEIGHT) | (below < -SAFE_WEIGHT)));
}

#define RANKS 3

INLINE int rank_of(const i32r *step, i64 across)
{
	const i32r ones = ONES(i32r) * 0x01010101, zero = { 0 };
	int rank = 0;

	for (i64 j = 0; j < across; j++) {
		i16r above = PAIR_SUMS(ones, INSTRUCTION("vpmaxsb", step[j], zero));
		i16r below = PAIR_SUMS(ones, INSTRUCTION("vpminsb", step[j], zero));
		i16r next_above = PAIR_SUMS(ones, INSTRUCTION("vpmaxsb", step[across + j], zero));
		i16r next_below = PAIR_SUMS(ones, INSTRUCTION("vpminsb", step[across + j], zero));

		if (are_safe(above + next_above, below + next_below))
			continue;
		if (!are_safe(above, below) || !are_safe(next_above, next_below))
			return RANKS - 1;
		rank = 1;
	}
	return rank;
}

/* One pass of a panel. For each rank, @order gets a count, and so many offsets into a row. */
static void sort_by_rank(const i32r *from, i64 across, const struct piece *first,
			 const struct piece *end, i32r *to, i32 *order)
{
	for (int rank = 0; rank < RANKS; rank++) {
		const i32r *step = from;
		i32 *count = order++;

		for (const struct piece *piece = first; piece < end; piece++) {
			for (i64 k = 0; k < piece->length;
			     k += 2 * sizeof(quad), step += 2 * across) {
				if (rank_of(step, across) != rank)
					continue;
				*order++ = piece->offset + k;
				for (i64 j = 0; j < 2 * across; j++)
					*to++ = step[j];
			}
		}
		*count = order - count - 1;
	}
}
