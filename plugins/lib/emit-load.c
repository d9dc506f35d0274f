// SPDX-License-Identifier: Apache-2.0
/* Loads as expressions: whole, shuffled, gathered, or in part where a guard fails. */
#include "emitter.h"
#include "lanes.h"

static const char *both(struct vitro_emitter *e, const char *a, const char *b)
{
	return a ? vitro_emit_text(e, "%s && %s", a, b) : b;
}

const char *vitro_emit_inside(struct vitro_emitter *e, const struct vitro_insn *load)
{
	const char *test = NULL;

	for (const struct vitro_guard *g = load->guards; g < load->guards + load->n_guards; g++)
		if (!lane_stride(e, &g->at))
			test = both(e, test,
				    vitro_emit_text(e, "WITHIN(%s, %" PRId64 ")",
						    vitro_emit_affine(e, &g->at), g->size));
	return test ?: "1";
}

/* The least of the real lanes' offsets, and how many elements they span from there. */
static int64_t find_span(const struct vitro_emitter *e, const struct vitro_affine *at,
			 int64_t *least)
{
	int64_t most = *least = 0;

	for (int lane = 1; lane < e->n_live; lane++) {
		*least = vitro_min(*least, lane_offset(e, at, lane));
		most = vitro_max(most, lane_offset(e, at, lane));
	}
	return most - *least + 1;
}

/* Under a checker, only what is used may be read. */
static bool shuffles(const struct vitro_emitter *e, const struct vitro_insn *load)
{
	int64_t least, loads = vitro_div_up(find_span(e, &load->at, &least), e->dialect->lanes);
	size_t bytes = vitro_dtype_size(load->dtype) * e->dialect->lanes;
	bool in_one_step =
		bytes == 64 || e->dialect->lanes == 16; /* AVX-512 permutes two vectors */

	/* Compilers take a vector of two registers apart, lane by lane. */
	return !e->worker && e->n_live && bytes <= 64 &&
	       loads <= vitro_max(e->n_live / (in_one_step ? 2 : 4), 1);
}

/* Lanes that lie close together, from whole loads. The last of several overlaps the one before. */
static const char *shuffled_load(struct vitro_emitter *e, const struct vitro_insn *load,
				 const char *pointer)
{
	int64_t least, span = find_span(e, &load->at, &least), lanes = e->dialect->lanes;
	int64_t loads = vitro_div_up(span, lanes);
	const char *type = vitro_storage_type(load->dtype);
	const char *value = vitro_emit_text(e, "load_%sx(%s + %" PRId64 ", %" PRId64 ")", type,
					    pointer, least, vitro_min(span, lanes));

	for (int64_t part = 1; part < vitro_max(loads, 2); part++) {
		int64_t start = vitro_min(part * lanes, span - lanes);
		const char *more = vitro_emit_text(e, "load_%sx(%s + %" PRId64 ", LANES)", type,
						   pointer, least + start);

		value = vitro_emit_text(e, "__builtin_shufflevector(%s, %s", value,
					loads > 1 ? more : vitro_emit_text(e, "(%sx){ 0 }", type));
		for (int lane = 0; lane < lanes; lane++) {
			int64_t offset = lane_offset(e, &load->at, lane % e->n_live) - least;
			int64_t kept = part > 1 ? lane : offset % lanes;

			value = vitro_emit_text(e, "%s, %" PRId64, value,
						offset / lanes == part ? lanes + offset - start :
									 kept);
		}
		value = vitro_emit_text(e, "%s)", value);
	}
	return value;
}

/* Each lane by itself, with any offset of its own. */
static const char *load_by_lane(struct vitro_emitter *e, const struct vitro_insn *load)
{
	const char *at = at_lane(e, &load->at, "l");

	if (load->operands[1] >= 0)
		at = vitro_emit_text(e, "%s + %s", at, lane_value(e, load->operands[1], "l"));
	return vitro_emit_text(e, "EACH(%sx, l < %s ? %s : 0)", vitro_storage_type(load->dtype),
			       e->live_lanes, vitro_emit_read(e, load->arg, at));
}

static const char *even_load(struct vitro_emitter *e, const struct vitro_insn *load)
{
	const char *type = vitro_storage_type(load->dtype);
	const char *at = vitro_emit_affine(e, &load->at), *stored;
	int64_t stride = lane_stride(e, &load->at);
	bool even = is_even(e, &load->at);

	if (load->operands[1] >= 0)
		at = vitro_emit_text(e, "%s + %s", at, lane_value(e, load->operands[1], "0"));
	if (even && !stride)
		stored = emit_splat(e, type, vitro_emit_read(e, load->arg, at));
	else if (even && stride == 1)
		stored = vitro_emit_text(e, "load_%sx(%s, %s)", type, lanes_at(e, load, at),
					 e->live_lanes);
	else if (shuffles(e, load))
		stored = shuffled_load(e, load, vitro_emit_address(e, load->arg, at));
	else if (even)
		stored = vitro_emit_text(e, "GATHER(%s, %s, %" PRId64 ", %s)", type,
					 lanes_at(e, load, at), stride, e->live_lanes);
	else if (!e->worker)
		stored = vitro_emit_text(e, "PICK(%s, %s, %s, %s)", type,
					 vitro_emit_address(e, load->arg, at),
					 lane_offsets(e, &load->at, "i64x"), e->live_lanes);
	else
		stored = load_by_lane(e, load);
	return vitro_emit_from_storage(e, load->dtype, stored);
}

/* One more than the greatest offset of a lane of a gather. It is huge where one is negative. */
static int64_t find_range(const struct vitro_emitter *e, const struct vitro_insn *load)
{
	int64_t least, range = find_span(e, &load->at, &least);

	for (int i = load->operands[1]; i >= 0; i = e->kernel->insns[i].operands[1]) {
		const struct vitro_insn *offset = &e->kernel->insns[i];

		least = vitro_min(least, offset->index.stride);
		range += (offset->index.size - 1) * offset->index.stride;
	}
	return least < 0 || !e->n_live ? INT32_MAX : range;
}

/* Whether the indices of @offset still lie side by side in their tensor, when @user comes. */
static bool has_index_in_memory(const struct vitro_emitter *e, const struct vitro_insn *offset,
				const struct vitro_insn *user)
{
	const struct vitro_insn *index = &e->kernel->insns[offset->operands[0]];

	/* An output may have taken the place of the indices. */
	for (const struct vitro_insn *i = index; i < user; i++)
		if (i->kind == VITRO_INSN_STORE)
			return false;
	return index->kind == VITRO_INSN_LOAD && index->dtype == VITRO_I64 &&
	       index->operands[1] < 0 && !index->n_guards && index->phase == user->phase &&
	       index->inner == user->inner && lane_stride(e, &index->at) == 1 &&
	       is_even(e, &index->at);
}

/* A variable of two registers would be copied in pieces, which stall the loads after them. */
const char *emit_indices(struct vitro_emitter *e, const struct vitro_insn *offset,
			 const struct vitro_insn *user)
{
	const struct vitro_insn *index = &e->kernel->insns[offset->operands[0]];

	if (e->worker || e->n_live != e->dialect->lanes || !has_index_in_memory(e, offset, user))
		return vitro_emit_name(e, offset->operands[0]);
	return vitro_emit_text(e, "(*(const i64x_unaligned *)%s)",
			       vitro_emit_address(e, index->arg, vitro_emit_affine(e, &index->at)));
}

/* The last two arguments of LOOK_UP(). */
static const char *direct_load(struct vitro_emitter *e, const struct vitro_insn *load,
			       const char *address)
{
	const struct vitro_insn *offset = &e->kernel->insns[load->operands[1]];
	const struct vitro_insn *index = &e->kernel->insns[offset->operands[0]];
	const char *type = vitro_storage_type(load->dtype);

	if (offset->operands[1] >= 0 || !has_index_in_memory(e, offset, load))
		return vitro_emit_text(e, "0, (%sx){ 0 }", type);
	return vitro_emit_text(
		e, "ARE_PLAIN(%s, %" PRId64 ", %s), PICK_BY(%s, %s, %s, %" PRId64 ", %s, %s)",
		emit_indices(e, offset, load), offset->index.size, e->live_lanes, type, address,
		vitro_emit_address(e, index->arg, vitro_emit_affine(e, &index->at)),
		offset->index.stride, lane_offsets(e, &load->at, "i32x"), e->live_lanes);
}

/* A gather whose lanes each have an index of their own. */
static const char *indexed_load(struct vitro_emitter *e, const struct vitro_insn *load)
{
	const char *address = vitro_emit_address(e, load->arg, vitro_emit_affine(e, &load->at));
	const char *stored;

	if (e->worker || e->kernel->insns[load->operands[1]].dtype != VITRO_I32)
		stored = load_by_lane(e, load);
	else
		stored = vitro_emit_text(
			e, "LOOK_UP(%s, %zu, %s, %s + %s, %s, %" PRId64 ", %s)",
			vitro_storage_type(load->dtype), 8 * vitro_dtype_size(load->dtype), address,
			vitro_emit_name(e, load->operands[1]), lane_offsets(e, &load->at, "i32x"),
			e->live_lanes, find_range(e, load), direct_load(e, load, address));
	return vitro_emit_from_storage(e, load->dtype, stored);
}

/* Whether the guards hold in @all of the real lanes, or else whether each holds in some. */
static const char *lanes_inside(struct vitro_emitter *e, const struct vitro_insn *load, bool all)
{
	const char *test = vitro_emit_inside(e, load);

	for (const struct vitro_guard *g = load->guards; g < load->guards + load->n_guards; g++) {
		const char *first = vitro_emit_affine(e, &g->at);
		const char *last =
			at_lane(e, &g->at, vitro_emit_text(e, "(%s - 1)", e->live_lanes));

		if (lane_stride(e, &g->at))
			test = vitro_emit_text(e, "%s && %s >= 0 && %s < %" PRId64, test,
					       all ? first : last, all ? last : first, g->size);
	}
	return test;
}

/* Finds the range of lanes that are inside, and loads those. */
static const char *partial_load(struct vitro_emitter *e, const struct vitro_insn *load)
{
	const char *steps = vitro_emit_text(e, "int low = 0, high = %s;", e->live_lanes), *some;
	struct vitro_access lanes = {
		load->arg, vitro_emit_address(e, load->arg, at_lane(e, &load->at, "low")),
		lane_stride(e, &load->at), "(high - low)"
	};

	for (const struct vitro_guard *g = load->guards; g < load->guards + load->n_guards; g++)
		if (lane_stride(e, &g->at))
			steps = vitro_emit_text(
				e, "%s NARROW(low, high, %s, %" PRId64 ", %" PRId64 ");", steps,
				vitro_emit_affine(e, &g->at), lane_stride(e, &g->at), g->size);
	if (e->worker)
		steps = vitro_emit_text(e, "%s %s;", steps, vitro_emit_access(e, &lanes));
	some = vitro_emit_text(
		e, "load_between_%sx(%s, %" PRId64 ", low, high)", vitro_storage_type(load->dtype),
		vitro_emit_address(e, load->arg, vitro_emit_affine(e, &load->at)), lanes.stride);
	return vitro_emit_text(
		e, "({ %s low < high ? select_%s(LANES_BETWEEN(low, high), %s, %s) : %s; })", steps,
		vitro_emit_type(e, load->dtype), vitro_emit_from_storage(e, load->dtype, some),
		vitro_emit_name(e, load->operands[0]), vitro_emit_name(e, load->operands[0]));
}

/* Most vectors lie wholly inside or outside, which a few comparisons show. */
static const char *edge_load(struct vitro_emitter *e, const struct vitro_insn *load)
{
	return vitro_emit_text(e, "%s ? %s : %s ? %s : %s", lanes_inside(e, load, true),
			       even_load(e, load), lanes_inside(e, load, false),
			       partial_load(e, load), vitro_emit_name(e, load->operands[0]));
}

const char *emit_load(struct vitro_emitter *e, int index)
{
	const struct vitro_insn *load = &e->kernel->insns[index];

	if (load->operands[1] >= 0 && !e->uniform[load->operands[1]])
		return indexed_load(e, load);
	if (!load->n_guards)
		return even_load(e, load);
	if (!e->lanes_inside && !guards_are_uniform(e, load))
		return edge_load(e, load);
	return vitro_emit_text(e, "%s ? %s : %s", vitro_emit_inside(e, load), even_load(e, load),
			       vitro_emit_name(e, load->operands[0]));
}
