// SPDX-License-Identifier: Apache-2.0
/* The folds of the lowering by columns: down one vector of them, or down a strip of many. */
#include "columns.h"
#include "rows.h"

/* A fold up to this size is unrolled, so guards become invariants, and sums stay in registers. */
#define UNROLL_LIMIT 9

/* So is a longer reduction, for as long as it comes to no more than these. */
#define UNROLLED_POINTS 32
#define UNROLLED_INSNS 256

/* A long fold sweeps a strip of columns at once, whose sums take up to this much of the L1 cache. */
#define LONG_REDUCTION 64
#define STRIP_BYTES 32768

/* A strip's sums wait on memory at each step. So few go faster in turn, where the rows stay cached. */
#define NARROW_VECTORS 3
#define NARROW_AREA 4096

/* A strip reads several rows at once, which keeps more requests in flight. */
#define STREAMS 4

/* With fewer vectors, it is narrow. */
#define STREAM_VECTORS 8

/* Where a partial sum has no more rows than this, it takes them all at once. */
#define STREAM_LIMIT 10

/* A strip of up to so many vectors ends before the processor has learnt to fetch it. */
#define PREFETCHED_VECTORS 64

/* Steps that a long fold of few columns has under way at once. */
#define TURNS 8

/*
 * rows.c gives the points of a reduction to its lanes and turns in rotation, and adds
 * those in halves. A column keeps as many sums, so the layout cannot change the result.
 */
static int64_t count_sums(const struct columns *c, const struct vitro_insn *fold)
{
	const struct vitro_kernel *kernel = c->s.kernel;
	int64_t sums = 1, lanes = c->s.lanes;

	if (kernel->form != VITRO_FORM_REDUCE)
		return 1;

	/* Where the order cannot show, several sums only keep a few columns from waiting. */
	if (vitro_dtype_kind(fold->dtype) != VITRO_KIND_FLOAT ||
	    (fold->op != VITRO_OP_ADD && fold->op != VITRO_OP_MUL))
		return vitro_kernel_folded(kernel) > LONG_REDUCTION &&
				       c->length < STREAM_VECTORS * lanes ?
			       TURNS :
			       1;
	while (sums < vitro_min(lanes * rows_count_turns(&c->s, fold), vitro_kernel_folded(kernel)))
		sums *= 2;
	return sums;
}

static int64_t most_sums(const struct columns *c)
{
	int64_t most = 1;

	vitro_for_each_fold(i, c->s.kernel, 0)
		most = vitro_max(most, count_sums(c, &c->s.kernel->insns[i]));
	return most;
}

/* The sum of fold @index that the point @r goes to. Within a strip, each vector has its own. */
static const char *sum_for(struct columns *c, int index, const char *r)
{
	int64_t sums = count_sums(c, &c->s.kernel->insns[index]);

	return vitro_emit_text(c->s.e, "sum%d[%s]%s", index,
			       sums > 1 ? vitro_emit_text(c->s.e, "(%s) & " N, r, sums - 1) : "0",
			       c->strip ? "[(u64)(i - head) / LANES]" : "[0]");
}

/* The instructions of a point in all phases, but for those that a compiler drops or lifts. */
static int count_steps(const struct vitro_kernel *kernel)
{
	int steps = 0;

	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		steps += i->kind == VITRO_INSN_FOLD ||
			 (i->inner && i->kind != VITRO_INSN_LITERAL && i->kind != VITRO_INSN_INDEX);
	return steps;
}

static void unroll_if_short(struct schedule *s)
{
	const struct vitro_kernel *kernel = s->kernel;
	int64_t folded = vitro_kernel_folded(kernel);

	if (folded <= UNROLL_LIMIT ||
	    (kernel->form == VITRO_FORM_REDUCE && folded <= UNROLLED_POINTS &&
	     folded * count_steps(kernel) <= UNROLLED_INSNS))
		vitro_emit(s->e, "#pragma GCC unroll 64");
}

/* Such as a window of 5 by 5. */
static bool has_short_fold_rows(const struct vitro_kernel *kernel)
{
	return kernel->form != VITRO_FORM_REDUCE && kernel->n_dims - kernel->n_parallel > 1 &&
	       kernel->size[kernel->n_dims - 1] <= UNROLL_LIMIT;
}

static void open_sums(struct columns *c, int index)
{
	struct schedule *s = &c->s;
	const struct vitro_insn *fold = &s->kernel->insns[index];
	int64_t sums = count_sums(c, fold), strip = c->strip ?: 1;

	vitro_emit(s->e, "%s sum%d[" N "][" N "];", vitro_emit_type(s->e, fold->dtype), index, sums,
		   strip);
	if (c->streams)
		return;
	unroll_if_short(s);
	vitro_emit(s->e, "for (u32 j = 0; j < " N "; j++)", sums * strip);
	vitro_emit(s->e, "\tsum%d[j / " N "][j %% " N "] = %s;", index, strip, strip,
		   schedule_identity(s, fold));
}

static void add_to_sums(struct columns *c, int index)
{
	const char *sum = sum_for(c, index, "r");

	vitro_emit(c->s.e, "%s = %s;", sum,
		   vitro_emit_fold_step(c->s.e, &c->s.kernel->insns[index], sum));
}

/* Of the sums from @first on that lie @step apart. */
static const char *total_of(struct columns *c, int index, int64_t first, int64_t step)
{
	const struct vitro_insn *fold = &c->s.kernel->insns[index];

	if (step == count_sums(c, fold))
		return sum_for(c, index, vitro_emit_text(c->s.e, N, first));
	return vitro_emit_text(c->s.e, "(%s)",
			       vitro_emit_binary(c->s.e, fold->op, fold->dtype,
						 total_of(c, index, first, 2 * step),
						 total_of(c, index, first + step, 2 * step)));
}

static void open_fold_loop(struct schedule *s, int dim)
{
	struct vitro_dims one = vitro_dims_range(dim, dim + 1);
	const char *k = vitro_emit_text(s->e, "k%d", dim - s->kernel->n_parallel);

	vitro_emit(s->e, "for (i64 %s = 0; %s < " N "; %s++) {", k, k, s->kernel->size[dim], k);
	vitro_emit_bind(s->e, &one, k);
}

/* Those of the dimensions up to @end. Returns how many loops it opened. */
static int open_fold_loops(struct schedule *s, int end)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_dims dims = vitro_dims_range(kernel->n_parallel, end);

	if (kernel->form == VITRO_FORM_REDUCE || !dims.count) {
		unroll_if_short(s);
		vitro_emit(s->e, "for (i64 r = start; r < stop; r++) {");
		vitro_emit_bind(s->e, &dims, "r");
		if (vitro_kernel_folded(kernel) > LONG_REDUCTION)
			prefetch_short_rows(s, end - 1, 1);
		return 1;
	}
	for (int d = kernel->n_parallel; d < end; d++) {
		if (d == kernel->n_dims - 1 && has_short_fold_rows(kernel))
			vitro_emit(s->e, "#pragma GCC unroll 16");
		else
			unroll_if_short(s);
		open_fold_loop(s, d);
	}
	return dims.count;
}

static void close_fold_loops(struct schedule *s, int loops)
{
	for (s->e->n_counters -= loops; loops; loops--)
		vitro_emit(s->e, "}");
}

static void emit_step(struct columns *c, int phase, const char *slot)
{
	schedule_inner(&c->s, phase, slot);
	vitro_for_each_fold(i, c->s.kernel, phase)
		add_to_sums(c, i);
}

static void emit_pass(struct columns *c, int phase, bool notes_places)
{
	struct schedule *s = &c->s;
	int loops;

	vitro_for_each_fold(i, s->kernel, phase)
		open_sums(c, i);
	if (notes_places)
		places_open(s);
	loops = open_fold_loops(s, s->kernel->n_dims);
	if (!phase)
		prefetch_rows_in_lanes(s);
	emit_step(c, phase, notes_places ? NULL : "r");
	if (notes_places)
		places_step(s);
	close_fold_loops(s, loops);
}

void columns_emit_point(struct columns *c)
{
	struct schedule *s = &c->s;
	bool notes_places = places_take_one_pass(s->kernel);

	schedule_point(s);
	schedule_outer(s, 0);
	for (int phase = 0; phase < s->kernel->n_phases; phase++) {
		bool noted = notes_places && phase;

		if (!c->strip && !noted)
			emit_pass(c, phase, notes_places);
		vitro_for_each_fold(i, s->kernel, phase)
			vitro_emit_define(s->e, i, noted ? "MASK(place)" : total_of(c, i, 0, 1));
		schedule_outer(s, phase + 1);
	}
}

static void prefetch_next_streams(struct schedule *s)
{
	schedule_recount(s, "(r + leap)");
	for (int i = 0; i < s->kernel->n_insns && prefetch_pays(s); i++)
		if (s->kernel->insns[i].inner)
			prefetch_along(s, &s->kernel->insns[i], s->e->lane_dim, 0);
	schedule_recount(s, "r");
}

/* Streams start each sum at its own first point. Folds of one kernel may differ in their count. */
static const char *sum_so_far(struct columns *c, int index)
{
	const struct vitro_insn *fold = &c->s.kernel->insns[index];

	if (!c->streams)
		return sum_for(c, index, "first");
	return vitro_emit_text(c->s.e, "first < start + " N " ? %s : %s", count_sums(c, fold),
			       schedule_identity(&c->s, fold), sum_for(c, index, "first"));
}

/* One turn of the lanes' loop takes several points, so a sum is loaded and stored once for them. */
static void emit_several_steps(struct columns *c)
{
	struct schedule *s = &c->s;
	const struct vitro_kernel *kernel = s->kernel;

	vitro_for_each_fold(i, kernel, 0)
		vitro_emit(s->e, "%s kept%d = %s;", vitro_emit_type(s->e, kernel->insns[i].dtype),
			   i, sum_so_far(c, i));
	if (c->streams) {
		vitro_emit(s->e, "#pragma GCC unroll 16");
		vitro_emit(s->e, "for (int stream = 0; stream < " N "; stream++) {", c->streams);
		vitro_emit(s->e, "const i64 r = first + stream * " N ";", most_sums(c));
		vitro_emit(s->e, "if (r >= stop) break;");
		if (c->strip <= PREFETCHED_VECTORS)
			prefetch_next_streams(s);
	} else {
		vitro_emit(s->e, "#pragma GCC unroll 16");
		open_fold_loop(s, kernel->n_dims - 1);
	}
	schedule_inner(s, 0, "r");
	vitro_for_each_fold(i, kernel, 0)
		vitro_emit(s->e, "kept%d = %s;", i,
			   vitro_emit_fold_step(s->e, &kernel->insns[i],
						vitro_emit_text(s->e, "kept%d", i)));
	vitro_emit(s->e, "}");
	s->e->n_counters -= !c->streams;
	vitro_for_each_fold(i, kernel, 0)
		vitro_emit(s->e, "%s = kept%d;", sum_for(c, i, "first"), i);
}

/* The points of one partial sum come together, which leaves the others out of the cache. */
static void open_streams_by_sum(struct columns *c, int64_t sums)
{
	struct schedule *s = &c->s;

	vitro_emit(s->e, "for (i64 lead = start; lead < start + " N "; lead++)", sums);
	vitro_emit(s->e, "for (i64 first = lead; first == lead || first < stop; first += " N ") {",
		   c->streams * sums);
	vitro_emit(s->e, "const i64 leap = first + " N " < stop ? " N " : lead + 1 - first;",
		   c->streams * sums, c->streams * sums);
}

/* Short rows share their lines, so the sums take turns. */
static void open_streams_by_turns(struct columns *c, int64_t sums)
{
	vitro_emit(c->s.e, "for (i64 lead = start, leap = " N "; lead < stop; lead += leap)",
		   c->streams * sums);
	vitro_emit(c->s.e, "for (i64 first = lead; first < lead + " N "; first++) {", sums);
}

static int open_stream_loops(struct columns *c)
{
	struct schedule *s = &c->s;
	struct vitro_dims dims = schedule_folded_dims(s->kernel);

	if (c->strip < STREAM_VECTORS)
		open_streams_by_turns(c, most_sums(c));
	else
		open_streams_by_sum(c, most_sums(c));
	vitro_emit_bind(s->e, &dims, "r");
	return 1;
}

/* With the fold outside the lanes' loop, each step reads a stretch of memory instead of one line. */
void columns_emit_sweep(struct columns *c)
{
	struct schedule *s = &c->s;
	bool by_rows = has_short_fold_rows(s->kernel);
	int64_t width;
	int loops;

	vitro_emit(s->e, "const i64 head = i;");
	vitro_for_each_fold(i, s->kernel, 0)
		open_sums(c, i);
	loops = c->streams ? open_stream_loops(c) : open_fold_loops(s, s->kernel->n_dims - by_rows);
	vitro_emit(s->e, "i = head;");
	for_each_width(width, s, c->length) {
		schedule_lanes(s, c->lane_dim, width);
		if (c->streams || by_rows)
			emit_several_steps(c);
		else
			emit_step(c, 0, "r");
	}
	close_fold_loops(s, loops);
	vitro_emit(s->e, "i = head;");
}

/* A vector narrower than a line comes back for the rest of each, so strips pay sooner. */
static int64_t longest_without_strips(const struct columns *c)
{
	if (c->s.kernel->form != VITRO_FORM_REDUCE)
		return UNROLL_LIMIT;
	return LONG_REDUCTION / (cpu_has_narrow_vectors(c->s.target) ? 2 : 1);
}

void columns_choose_strip(struct columns *c, int64_t rows)
{
	const struct vitro_kernel *kernel = c->s.kernel;
	int64_t vectors = vitro_div_up(c->length, c->s.lanes), sums = 0, strips;
	int64_t room = STRIP_BYTES / cpu_vector_bytes(c->s.target);

	if (kernel->n_phases != 1 || vectors < 2 ||
	    vitro_kernel_folded(kernel) <= longest_without_strips(c))
		return;
	if (kernel->form == VITRO_FORM_CONTRACT && vectors <= NARROW_VECTORS &&
	    vectors * vitro_kernel_folded(kernel) <= NARROW_AREA)
		return;
	vitro_for_each_fold(i, kernel, 0)
		sums += count_sums(c, &kernel->insns[i]);
	strips = vitro_div_up(vectors, vitro_max(room / vitro_max(sums, 1), 1));
	if (rows < 2 * c->s.target->cores)
		strips = vitro_round_up(strips, c->s.target->cores);
	c->strip = vitro_div_up(vectors, strips);
	if (kernel->form != VITRO_FORM_REDUCE)
		return;
	c->streams = vitro_div_up(vitro_kernel_folded(kernel), most_sums(c));
	if (c->streams > STREAM_LIMIT)
		c->streams = STREAMS;
}
