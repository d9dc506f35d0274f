// SPDX-License-Identifier: Apache-2.0
/*
 * Reductions along contiguous rows, such as a softmax or a norm. Lanes step
 * along the row, and the row stays in the cache from one phase to the next.
 *
 * Short rows go in bands. Their sums are joined all at once, into a lane for each
 * row, and the outer instructions then serve the whole band.
 */
#include "rows.h"

#include "columns.h"

/* The elements of a band, which must stay in the L1 cache with what is saved of them. */
#define BAND_ELEMENTS 2048

/* A float's max or min takes this many times longer to finish than to start. */
#define TURNS 4

/* A long sum of floats has a cache line of partial sums, in however many vectors that takes. */
#define LONG_SUM 128

/* From so many vectors on, several phases are worth the time that unrolled loops take to compile. */
#define LONG_VECTORS 64

/* Rows of more vectors than this are prefetched vector by vector, and so far ahead. */
#define SHORT_VECTORS 4
#define BYTES_AHEAD 4096

/* The longest row that goes by columns in a kernel of several phases, or one that is slow to join. */
#define VERY_SHORT_IN_PHASES 7
#define VERY_SHORT_TO_JOIN 15

/* Columns save an argmax a pass. That pays up to so many elements in the rows of one vector. */
#define ONE_PASS_AREA 256

/* Up to so many instructions are repeated for each short row, which keeps a band in registers. */
#define UNROLL_LIMIT 16

/* Several results take turns, so that none waits for the one before. */
int rows_count_turns(const struct schedule *s, const struct vitro_insn *fold)
{
	int64_t folded = vitro_kernel_folded(s->kernel);

	if (fold->op == VITRO_OP_MAX || fold->op == VITRO_OP_MIN)
		return folded >= 2 * TURNS * s->lanes ? TURNS : 1;
	if (vitro_dtype_kind(fold->dtype) != VITRO_KIND_FLOAT || folded < LONG_SUM)
		return 1;
	return vitro_max(
		CACHE_LINE / (s->lanes * vitro_dtype_size(vitro_dtype_widened(fold->dtype))), 1);
}

static bool is_loaded_before(const struct vitro_kernel *kernel, const struct vitro_insn *insn)
{
	for (const struct vitro_insn *i = kernel->insns; i < insn; i++)
		if (i->kind == VITRO_INSN_LOAD && insn->kind == VITRO_INSN_LOAD &&
		    i->arg == insn->arg && i->at.offset == insn->at.offset)
			return true;
	return false;
}

/*
 * Only the first phase reads memory, and only the last writes it. So that it is not idle
 * between them, the second asks for the next band's operands and this band's results.
 */
static void prefetch_for_other_phases(struct rows *r)
{
	const struct vitro_kernel *kernel = r->s.kernel;
	int down = kernel->n_parallel - 1;

	if (down < 0 || vitro_kernel_folded(kernel) > 2 * BAND_ELEMENTS || !prefetch_pays(&r->s))
		return;
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		if (!i->inner || !i->at.stride[down] || is_loaded_before(kernel, i))
			continue;
		if (i->kind == VITRO_INSN_LOAD)
			prefetch_along(&r->s, i, kernel->n_dims - 1,
				       r->height * i->at.stride[down]);
		else if (i->phase > 1)
			prefetch_along(&r->s, i, kernel->n_dims - 1, 0);
	}
}

static void prefetch_along_row(struct schedule *s)
{
	const struct vitro_kernel *kernel = s->kernel;

	if (!prefetch_pays(s))
		return;
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		if (i->inner && !is_loaded_before(kernel, i) &&
		    (!kernel->n_parallel || i->at.stride[kernel->n_parallel - 1] || kernel->chunk))
			prefetch_along(s, i, kernel->n_dims - 1,
				       BYTES_AHEAD / vitro_dtype_size(i->dtype));
}

/* Without AVX-512, a max of floats is a min between negations. Sums that stay negated save two. */
static const char *sign_of_sums(const struct schedule *s, const struct vitro_insn *fold)
{
	bool negated =
		fold->op == VITRO_OP_MAX && vitro_dtype_kind(fold->dtype) == VITRO_KIND_FLOAT;

	return negated && cpu_has_narrow_vectors(s->target) ? "-" : "";
}

void rows_open_sums(struct rows *r, int phase)
{
	struct schedule *s = &r->s;

	vitro_for_each_fold(i, s->kernel, phase) {
		const struct vitro_insn *fold = &s->kernel->insns[i];
		const char *type = vitro_emit_type(s->e, fold->dtype);

		for (int turn = 0; turn < rows_count_turns(s, fold); turn++)
			vitro_emit(s->e, "%s sum%d_%d = %s%s;", type, i, turn,
				   sign_of_sums(s, fold), schedule_identity(s, fold));
	}
}

void rows_step(struct rows *r, int phase, const char *slot)
{
	struct schedule *s = &r->s;
	struct vitro_emitter *e = s->e;

	schedule_inner(s, phase, slot);
	vitro_for_each_fold(i, s->kernel, phase) {
		const struct vitro_insn *fold = &s->kernel->insns[i];
		const char *sum = vitro_emit_text(e, "sum%d_0", i), *sign = sign_of_sums(s, fold);
		const char *step = vitro_emit_text(
			e, "%s%s", sign,
			vitro_emit_fold_step(e, fold, vitro_emit_text(e, "%s%s", sign, sum)));
		int turns = rows_count_turns(s, fold);

		if (e->n_live < s->lanes)
			step = vitro_emit_text(e, "select_%s(LANE_NUMBERS < %d, %s, %s)",
					       vitro_emit_type(e, fold->dtype), e->n_live, step,
					       sum);
		if (turns > 1) {
			vitro_emit(e, "__auto_type next%d = %s;", i, step);
			step = vitro_emit_text(e, "next%d", i);
		}
		for (int turn = 1; turn < turns; turn++)
			vitro_emit(e, "sum%d_%d = sum%d_%d;", i, turn - 1, i, turn);
		vitro_emit(e, "sum%d_%d = %s;", i, turns - 1, step);
	}
}

/* In halves, which gives the same bits whichever sum has the turn. */
void rows_close_sums(struct rows *r, int phase)
{
	struct schedule *s = &r->s;
	struct vitro_emitter *e = s->e;

	vitro_for_each_fold(i, s->kernel, phase) {
		const struct vitro_insn *fold = &s->kernel->insns[i];

		for (int turn = 0; *sign_of_sums(s, fold) && turn < rows_count_turns(s, fold);
		     turn++)
			vitro_emit(e, "sum%d_%d = -sum%d_%d;", i, turn, i, turn);
		for (int half = rows_count_turns(s, fold) / 2; half; half /= 2)
			for (int turn = 0; turn < half; turn++)
				vitro_emit(e, "sum%d_%d = %s;", i, turn,
					   vitro_emit_binary(
						   e, fold->op, fold->dtype,
						   vitro_emit_text(e, "sum%d_%d", i, turn),
						   vitro_emit_text(e, "sum%d_%d", i, turn + half)));
		vitro_emit(e, "sums%d[k] = sum%d_0;", i, i);
	}
}

static void emit_vector(struct rows *r, int phase, int64_t width, bool starts_line)
{
	struct schedule *s = &r->s;

	schedule_lanes(s, s->kernel->n_dims - 1, width);
	if (starts_line && phase == 1)
		prefetch_for_other_phases(r);
	if (starts_line && s->kernel->n_phases == 1 && r->vectors > SHORT_VECTORS)
		prefetch_along_row(s);
	rows_step(r, phase, vitro_emit_text(s->e, "k * " N " + (u64)i / LANES", r->vectors));
}

/* With vectors narrower than a line, the loop's own steps and its prefetches would show. */
static bool goes_in_rounds(const struct rows *r)
{
	return cpu_has_narrow_vectors(r->s.target) &&
	       r->vectors >= (r->s.kernel->n_phases > 1 ? LONG_VECTORS : 2 * TURNS) &&
	       !r->s.kernel->n_taps && !r->s.e->worker && !schedule_is_debugged(r->s.kernel);
}

static void emit_rounds(struct rows *r, int phase)
{
	struct schedule *s = &r->s;
	size_t widest = 1;

	for (int i = 0; i < s->kernel->n_args; i++)
		widest = vitro_max(widest, vitro_dtype_size(s->kernel->args[i].dtype));
	vitro_emit(s->e, "while (i + %d * LANES <= past) {", TURNS);
	for (int turn = 0; turn < TURNS; turn++) {
		vitro_emit(s->e, "{");
		emit_vector(r, phase, s->lanes, turn * s->lanes * widest % CACHE_LINE == 0);
		vitro_emit(s->e, "}");
		vitro_emit(s->e, "i += LANES;");
	}
	vitro_emit(s->e, "}");
}

/* Row "k" of the band. */
static void emit_row(struct rows *r, int phase)
{
	struct schedule *s = &r->s;
	struct vitro_dims dims = schedule_folded_dims(s->kernel);
	int64_t length = vitro_dims_extent(s->kernel, &dims), width;
	struct vitro_emitter *e = s->e;

	if (s->kernel->n_phases == 1)
		prefetch_short_rows(s, s->kernel->n_parallel - 1, 1);
	rows_open_sums(r, phase);
	vitro_emit_bind(e, &dims, "i");
	vitro_emit(e, "i = start;");
	if (goes_in_rounds(r))
		emit_rounds(r, phase);
	for_each_width(width, s, length)
		emit_vector(r, phase, width, true);
	e->n_counters--;
	rows_close_sums(r, phase);
}

/* From here on, each lane is a row of the band; or all are the one row. */
static void lanes_down_band(struct rows *r)
{
	schedule_lanes(&r->s, r->down.count ? r->down.dim[r->down.count - 1] : -1, r->height);
	if (r->ragged) {
		r->s.e->live_lanes = "height";
		r->s.e->n_live = 0;
	}
}

static bool is_small(const struct rows *r)
{
	const struct vitro_kernel *kernel = r->s.kernel;

	return r->vectors == 1 && kernel->n_insns <= UNROLL_LIMIT && !kernel->n_taps &&
	       !r->s.e->worker;
}

static void unroll_if_small(struct rows *r)
{
	if (is_small(r) && !r->ragged)
		vitro_emit(r->s.e, "#pragma GCC unroll 16");
}

/* Each step halves the lanes that a row takes up, and so puts two vectors' rows into one. */
static void join_lanes(struct rows *r, int index)
{
	const struct vitro_insn *fold = &r->s.kernel->insns[index];
	struct vitro_emitter *e = r->s.e;

	for (int64_t half = r->s.lanes / (r->in_twos ? 4 : 2); half; half /= 2) {
		const char *pair = vitro_emit_text(e, "sums%d[k], sums%d[k + " N "], " N, index,
						   index, half % r->height, half);

		unroll_if_small(r);
		vitro_emit(e, "for (int k = 0; k < " N "; k++) {", vitro_min(half, r->height));
		vitro_emit(e, "%s one = KEEP(%s), other = CROSS(%s);",
			   vitro_emit_type(e, fold->dtype), pair, pair);
		vitro_emit(e, "sums%d[k] = %s;", index,
			   vitro_emit_binary(e, fold->op, fold->dtype, "one", "other"));
		vitro_emit(e, "}");
	}
	vitro_emit_define(
		e, index,
		vitro_emit_text(e, r->in_twos ? "ZIP_HALVES(sums%d[0])" : "sums%d[0]", index));
}

static bool is_used_inside(const struct vitro_kernel *kernel, int outer, int phase)
{
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		for (int j = 0; j < 3 && i->inner && i->phase == phase; j++)
			if (i->operands[j] == outer)
				return !kernel->insns[outer].inner;
	return false;
}

/* Within row "k", an outer value's name stands for that row's lane. */
static void spread_outer_values(struct schedule *s, int phase)
{
	for (int i = 0; i < s->kernel->n_insns; i++) {
		if (!is_used_inside(s->kernel, i, phase))
			continue;
		vitro_emit(s->e, "__auto_type lane%d = %s[k];", i, vitro_emit_name(s->e, i));
		vitro_emit_recall(s->e, i,
				  vitro_emit_text(s->e, "splat_%s(lane%d)",
						  vitro_emit_type(s->e, s->kernel->insns[i].dtype),
						  i));
	}
}

void rows_open_band(struct rows *r, int phase)
{
	vitro_for_each_fold(i, r->s.kernel, phase)
		vitro_emit(r->s.e, "%s sums%d[" N "];",
			   vitro_emit_type(r->s.e, r->s.kernel->insns[i].dtype), i, r->height);
}

void rows_close_band(struct rows *r, int phase)
{
	lanes_down_band(r);
	vitro_for_each_fold(i, r->s.kernel, phase)
		join_lanes(r, i);
}

/* The lanes run on through @count rows from "2 * k", if the band has them. Each then goes to a half. */
static void emit_neighbours(struct rows *r, int count)
{
	struct schedule *s = &r->s;
	struct vitro_emitter *e = s->e;
	int64_t length = vitro_kernel_folded(s->kernel), half = s->lanes / 2;
	const char *spread = "";

	vitro_emit(e, "if (2 * k + %d <= height) {", count);
	schedule_lanes(s, s->kernel->n_dims - 1, count * length);
	schedule_inner(s, 0, "0");
	for (int row = 0; row < 2; row++)
		for (int64_t i = 0; i < half; i++)
			spread = vitro_emit_text(e, "%s, " N, spread,
						 i < length ? row * length + i :
							      s->lanes + row * half + i);
	vitro_for_each_fold(i, s->kernel, 0) {
		const char *identity = schedule_identity(s, &s->kernel->insns[i]);

		vitro_emit(e, "sums%d[k] = __builtin_shufflevector(%s, %s%s);", i,
			   vitro_emit_fold_step(e, &s->kernel->insns[i], identity), identity,
			   spread);
	}
	vitro_emit(e, "continue;");
	vitro_emit(e, "}");
}

/* Rows of up to half a vector come two to a load, which saves the first step of joining too. */
static void emit_band_in_twos(struct rows *r)
{
	struct schedule *s = &r->s;
	struct vitro_dims dims = schedule_folded_dims(s->kernel);

	rows_open_band(r, 0);
	unroll_if_small(r);
	vitro_emit(s->e, "for (int k = 0; k < " N "; k++) {", r->height / 2);
	schedule_recount(s, "(top + 2 * k)");
	prefetch_short_rows(s, s->kernel->n_parallel - 1, 2);
	vitro_emit_bind(s->e, &dims, "0");
	emit_neighbours(r, 2);
	if (r->ragged)
		emit_neighbours(r, 1);
	s->e->n_counters--;
	schedule_recount(s, "top");
	vitro_emit(s->e, "}");
	rows_close_band(r, 0);
}

static bool goes_in_twos(const struct rows *r)
{
	const struct vitro_kernel *kernel = r->s.kernel;
	int64_t length = vitro_kernel_folded(kernel);

	if (kernel->n_phases > 1 || kernel->n_taps || r->height < r->s.lanes ||
	    2 * length > r->s.lanes || kernel->n_dims > kernel->n_parallel + 1)
		return false;
	for (int i = 0; i < kernel->n_insns; i++) {
		const struct vitro_insn *insn = &kernel->insns[i];

		if (is_used_inside(kernel, i, 0) && insn->kind != VITRO_INSN_LITERAL)
			return false;
		if (insn->inner &&
		    (insn->n_guards || insn->at.stride[kernel->n_parallel - 1] !=
					       length * insn->at.stride[kernel->n_parallel]))
			return false;
	}
	return true;
}

static void emit_phase(struct rows *r, int phase)
{
	struct schedule *s = &r->s;

	rows_open_band(r, phase);
	unroll_if_small(r);
	vitro_emit(s->e, "for (int k = 0; k < " N " && k < height; k++) {", r->height);
	if (r->height > 1)
		spread_outer_values(s, phase);
	schedule_recount(s, "(top + k)");
	emit_row(r, phase);
	schedule_recount(s, "top");
	vitro_emit(s->e, "}");
	rows_close_band(r, phase);
}

static void emit_band(struct rows *r, const struct vitro_dims *rest)
{
	struct schedule *s = &r->s;
	const struct vitro_kernel *kernel = s->kernel;

	if (r->ragged)
		vitro_emit(s->e, "const int height = MIN(" N ", " N " - top);", r->height,
			   vitro_dims_extent(kernel, &r->down));
	else
		vitro_emit(s->e, "const int height = " N ";", r->height);
	schedule_note(s, VITRO_EVERY_ROLE, TASK, { *rest, "rest", "rest + 1" },
		      { r->down, "top", "top + height" },
		      { schedule_folded_dims(kernel), "start", "stop" });
	vitro_emit(s->e, "i64 i, past = stop;");
	lanes_down_band(r);
	schedule_point(s);
	for (int phase = 0; phase <= kernel->n_phases; phase++) {
		schedule_outer(s, phase);
		if (phase < kernel->n_phases && r->in_twos)
			emit_band_in_twos(r);
		else if (phase < kernel->n_phases)
			emit_phase(r, phase);
	}
}

/* A debugger shows one row at a time. */
static int64_t choose_height(const struct vitro_kernel *kernel, int64_t lanes, int64_t rows)
{
	int64_t most =
		vitro_min(vitro_min(lanes, rows), BAND_ELEMENTS / vitro_kernel_folded(kernel));
	int64_t height = 1;

	if (kernel->chunk || schedule_is_debugged(kernel))
		return 1;

	/* A long row's joining hardly shows, and a second row would crowd it out of the L1 cache. */
	if (kernel->n_phases > 1 && vitro_kernel_folded(kernel) > LONG_VECTORS * lanes)
		return 1;
	while (2 * height <= most)
		height *= 2;
	return height;
}

static int lower_rows(const struct vitro_kernel *kernel, struct vitro_code *code)
{
	int end = kernel->n_parallel, run = vitro_kernel_run(kernel, 0, end);
	int64_t lanes = schedule_width(kernel, code), length, bands, units;
	struct rows r = { .down = vitro_dims_range(run, end),
			  .vectors = vitro_div_up(vitro_kernel_folded(kernel), lanes) };
	double joining = 20.0 * kernel->n_phases;
	struct schedule *s = &r.s;
	struct vitro_dims rest;

	r.height = choose_height(kernel, lanes, vitro_dims_extent(kernel, &r.down));
	rest = vitro_dims_range(0, r.height > 1 ? run : end);
	r.down = vitro_dims_range(rest.count, end);
	length = vitro_dims_extent(kernel, &r.down);
	bands = vitro_div_up(length, r.height);
	units = vitro_dims_extent(kernel, &rest) * bands;

	schedule_begin(s, code, kernel, r.height * r.vectors);
	r.in_twos = goes_in_twos(&r);
	vitro_emit(s->e, "const i64 rest = unit / " N ", top = unit %% " N " * " N ";", bands,
		   bands, r.height);
	vitro_emit_bind(s->e, &rest, "rest");
	vitro_emit_bind(s->e, &r.down, "top");
	schedule_fold_bounds(s);

	/* To stay in registers, whole bands have code of their own. */
	if (length % r.height && is_small(&r)) {
		vitro_emit(s->e, "if (top + " N " <= " N ") {", r.height, length);
		emit_band(&r, &rest);
		vitro_emit(s->e, "continue;");
		vitro_emit(s->e, "}");
	}
	r.ragged = length % r.height;
	emit_band(&r, &rest);
	return schedule_end(s, units,
			    units * (schedule_cycles(kernel, false) + joining +
				     schedule_cycles(kernel, true) * r.vectors * r.height));
}

/* With AVX2, joining lanes takes long where they have 64 bits, or for a max or a min of f32s. */
static bool is_slow_to_join(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	bool slow = false;

	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++) {
		if (i->inner && i->kind == VITRO_INSN_STORE)
			return false;
		if (i->kind == VITRO_INSN_FOLD)
			slow |= vitro_dtype_size(i->dtype) == 8 ||
				(kernel->insns[i->operands[0]].dtype == VITRO_F32 &&
				 (i->op == VITRO_OP_MAX || i->op == VITRO_OP_MIN));
	}
	return slow && code->dialect->lanes == 8;
}

/* Shuffling a column out of very short rows costs less than joining their lanes in each phase. */
static int64_t longest_by_columns(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	if (places_take_one_pass(kernel) && cpu_has_narrow_vectors(code->target))
		return ONE_PASS_AREA / schedule_width(kernel, code);
	if (is_slow_to_join(kernel, code))
		return VERY_SHORT_TO_JOIN;
	return kernel->n_phases > 1 ? VERY_SHORT_IN_PHASES :
				      vitro_max(schedule_width(kernel, code) / 4, 3);
}

static bool claims_rows(const struct vitro_kernel *kernel, const struct vitro_code *code)
{
	int first = kernel->n_parallel, run = vitro_kernel_run(kernel, first, kernel->n_dims);
	struct vitro_dims even = vitro_dims_range(run, kernel->n_dims);
	int64_t lanes = schedule_width(kernel, code);

	/* No vector may straddle a break in the row. */
	if (!even.count || (run > first && vitro_dims_extent(kernel, &even) % lanes))
		return false;
	if (kernel->form == VITRO_FORM_CONTRACT)
		return schedule_folds_along_rows(kernel) && vitro_kernel_folded(kernel) >= lanes;
	if (kernel->form != VITRO_FORM_REDUCE)
		return false;

	return first == (kernel->chunk ? 1 : 0) ||
	       (kernel->along_rows &&
		vitro_kernel_folded(kernel) > longest_by_columns(kernel, code));
}

const struct vitro_lowering_ops cpu_rows = {
	.name = "rows",
	.backend = "cpu",
	.priority = 10,
	.claims = claims_rows,
	.lower = lower_rows,
};
