// SPDX-License-Identifier: Apache-2.0
#include <math.h>
#include <stdlib.h>

#include "tile.h"

/* Each row holds a general register. */
#define ROW_LIMIT 8
#define VECTOR_LIMIT 6

/* With fewer, a tile reads its panel faster than the L2 cache can give it. */
#define LEAST_ROWS 3

/* What current cores do in a cycle, and how long a sum waits for itself. */
#define FMAS_PER_CYCLE 2.0
#define LOADS_PER_CYCLE 2.0
#define FMA_LATENCY 4.0

/* To start and end a tile, and each of its rows. */
#define TILE_CYCLES 30
#define ROW_CYCLES 4

static int64_t registers_across(const struct cpu_target *target, const struct tile *tile)
{
	return (tile->columns - tile->idle) * vitro_dtype_size(tile->dtype) /
	       cpu_vector_bytes(target);
}

static double cycles_for_rows(const struct cpu_target *target, const struct tile *tile, double rows)
{
	int64_t across = registers_across(target, tile);
	double loads = (rows + across) * (tile->paired ? 3 : 1 + tile->ranked) / LOADS_PER_CYCLE;
	double fmas = fmax(rows * across / FMAS_PER_CYCLE, FMA_LATENCY) * tile_products(tile);

	/* Loads that hide behind the arithmetic still cost a little. Pairs strain the L2 cache. */
	return (fmax(fmas, loads) + loads / 8 + across * tile->paired) / tile_step(tile);
}

double tile_cycles(const struct cpu_target *target, const struct tile *tile)
{
	return cycles_for_rows(target, tile, tile->rows);
}

bool tile_takes_bytes(const struct cpu_target *target)
{
	return target->isa->lanes >= 8;
}

static int64_t count_fitting_rows(const struct cpu_target *target, const struct tile *tile)
{
	int64_t across = registers_across(target, tile);

	/* Without VNNI, each operand is taken apart into two registers. */
	int parts = tile->of_bytes && !target->has_vnni ? 2 : 1;
	bool fused = tile->of_bytes ? target->has_vnni :
				      vitro_dtype_kind(tile->dtype) == VITRO_KIND_FLOAT;

	/* A pair holds both of its points on each side, and their two sums. */
	if (tile->paired)
		return vitro_min((target->isa->registers - 4) / across - 2, ROW_LIMIT);
	return vitro_min((target->isa->registers - parts - !fused) / across - parts, ROW_LIMIT);
}

struct tile tile_choose(const struct cpu_target *target, struct tile kind, int64_t rows,
			int64_t columns, int64_t depth)
{
	int lanes = schedule_width_of(target->isa->lanes, kind.dtype);
	struct tile best = { 0 };
	double least = INFINITY;

	for (int vectors = 1; vectors <= VECTOR_LIMIT; vectors++) {
		struct tile tile = kind;
		int64_t fitting, tiles;
		double cycles;

		tile.columns = vectors * lanes;
		fitting = count_fitting_rows(target, &tile);
		if (fitting < (kind.paired ? 1 : vitro_min(rows, LEAST_ROWS)))
			break;
		tiles = vitro_div_up(rows, fitting);
		tile.rows = vitro_div_up(rows, tiles);
		cycles = ((cycles_for_rows(target, &tile, (double)rows / tiles) * depth +
			   TILE_CYCLES) *
				  tiles +
			  ROW_CYCLES * rows) *
			 vitro_div_up(columns, tile.columns);
		if (cycles < least) {
			least = cycles;
			best = tile;
		}
	}
	best.right_stride = best.columns;
	return best;
}

static void write_sums(FILE *out, const struct tile *tile, int64_t across, bool loading)
{
	int64_t pitch = across * tile->columns / (tile->columns - tile->idle);

	for (int i = 0; i < tile->rows; i++)
		for (int j = 0; j < across; j++)
			if (loading)
				fprintf(out, "\t\ts%d%d = sums[" N "];\n", i, j, i * pitch + j);
			else
				fprintf(out, "\tsums[" N "] = s%d%d;\n", i * pitch + j, i, j);
}

/* A whole register, which a kernel with 64-bit values has fewer lanes than. */
static const char *vector_of(const struct tile *tile)
{
	return tile->dtype == VITRO_F32 ? "f32x" : tile->dtype == VITRO_F64 ? "f64r" : "i32r";
}

static const char *multiply_add_of(const struct cpu_target *target, const struct tile *tile)
{
	if (tile->of_bytes)
		return target->has_vnni ? "QUADS_BY_VNNI" : "QUADS_BY_PAIRS";
	return tile->dtype == VITRO_F32 ? "FMA32" :
	       tile->dtype == VITRO_F64 ? "FMA64" :
					  "MULTIPLY_ADD";
}

/* Declare @name and a number as the right operand's registers at @point of a step. */
static void write_right(FILE *out, const struct tile *tile, int64_t across, char name, int point)
{
	for (int j = 0; j < across; j++)
		fprintf(out, "\t\t\t%s %c%d = ((const %s_unaligned *)(right + " N "))[%d];\n",
			vector_of(tile), name, j, vector_of(tile), point * tile->right_stride, j);
}

static void write_left(FILE *out, const struct tile *tile, int row, char name, int point)
{
	fprintf(out, "\t\t\t%s %c%d = %s(row%d[k + %d]) - (%s){ 0 };\n", vector_of(tile), name, row,
		tile->of_bytes		 ? "QUAD_AT" :
		tile->dtype == VITRO_U32 ? "(i32)" :
					   "",
		row, point, vector_of(tile));
}

static void write_pair(FILE *out, const struct tile *tile, int64_t across)
{
	write_right(out, tile, across, 'u', 0);
	write_right(out, tile, across, 'v', 1);
	for (int i = 0; i < tile->rows; i++) {
		write_left(out, tile, i, 'x', 0);
		write_left(out, tile, i, 'y', 1);
		for (int j = 0; j < across; j++)
			fprintf(out, "\t\t\ts%d%d = FMA32(x%d + v%d, y%d + u%d, s%d%d);\n", i, j, i,
				j, i, j, i, j);
	}
	fprintf(out, "\t\t\t__builtin_prefetch(ahead + %d, 0, 2);\n", CACHE_LINE);
}

static void write_point(FILE *out, const struct tile *tile, int64_t across, int point,
			const char *multiply_add)
{
	write_right(out, tile, across, 'b', point);
	for (int i = 0; i < tile->rows; i++) {
		write_left(out, tile, i, 'a', point);
		for (int j = 0; j < across; j++)
			fprintf(out, "\t\t\ts%d%d = %s(a%d, b%d, s%d%d);\n", i, j, multiply_add, i,
				j, i, j);
	}
}

static void write_step(FILE *out, const struct cpu_target *target, const struct tile *tile)
{
	int64_t across = registers_across(target, tile), step = tile_step(tile);

	fprintf(out, "\t\t\t__builtin_prefetch(ahead, 0, 2);\n");
	if (tile->paired)
		write_pair(out, tile, across);
	write_point(out, tile, across, tile->paired ? 2 : 0, multiply_add_of(target, tile));
	fprintf(out, "\t\t\tk += " N ", right += " N ", ahead += " N " * stride;\n",
		step * tile->left_stride, step * tile->right_stride, step);
}

static void write_pieces(FILE *out, const struct cpu_target *target, const struct tile *tile)
{
	fprintf(out,
		"\tdo {\n"
		"\t\tconst %s *stop = right + piece->length * " N ";\n"
		"\t\ti64 k = piece->offset;\n\n\t\tdo {\n",
		vitro_dtype_name(tile_operand(tile, true)), tile->right_stride);
	write_step(out, target, tile);
	fprintf(out, "\t\t} while (right != stop);\n\t} while (++piece != end);\n");
}

static void write_quads_together(FILE *out, const struct tile *tile, int64_t across)
{
	write_right(out, tile, across, 'b', 0);
	write_right(out, tile, across, 'd', TILE_QUAD);
	for (int i = 0; i < tile->rows; i++) {
		write_left(out, tile, i, 'a', 0);
		write_left(out, tile, i, 'c', TILE_QUAD);
		for (int j = 0; j < across; j++)
			fprintf(out, "\t\t\ts%d%d = STEP_OF_RANK0(a%d, b%d, c%d, d%d, s%d%d);\n", i,
				j, i, j, i, j, i, j);
	}
}

static void write_rank(FILE *out, const struct tile *tile, int64_t across, int rank)
{
	fprintf(out, "\tfor (const i32 *stop = order + 1 + *order; ++order != stop;) {\n"
		     "\t\tconst i64 k = *order;\n\n");
	for (int point = 0; point < TILE_RANKED_STEP; point += TILE_QUAD) {
		fprintf(out, "\t\t{\n\t\t\t__builtin_prefetch(ahead + %d * stride, 0, 2);\n",
			point);
		if (rank)
			write_point(out, tile, across, point,
				    rank == 1 ? "STEP_OF_RANK1" : "QUADS_BY_PAIRS");
		else if (point)
			write_quads_together(out, tile, across);
		fprintf(out, "\t\t}\n");
	}
	fprintf(out, "\t\tright += " N ", ahead += %d * stride;\n\t}\n",
		TILE_RANKED_STEP * tile->right_stride, TILE_RANKED_STEP);
}

static void write_function(FILE *out, const char *name, const struct cpu_target *target,
			   const struct tile *tile)
{
	const char *type = vitro_dtype_name(tile_operand(tile, false));
	const char *right_type = vitro_dtype_name(tile_operand(tile, true));
	const char *vector = vector_of(tile);
	int64_t across = registers_across(target, tile);

	fprintf(out,
		"%s %svoid\n"
		"%s(void *memory, const %s *const *rows, const %s *right, %s,\n"
		"\tint resume, const char *ahead, i64 stride)\n"
		"{\n\t%s *sums = memory;\n",
		tile->inlined ? "INLINE" : "static __attribute__((noinline))",
		tile->of_bytes && target->has_vnni ? "WITH_VNNI " : "", name, type, right_type,
		tile->ranked ? "const i32 *order" :
			       "const struct piece *piece, const struct piece *end",
		vector);
	if (tile->inlined)
		fprintf(out, "\tVACATE_REGISTERS;\n");
	for (int i = 0; i < tile->rows; i++) {
		fprintf(out, "\tconst %s *row%d = rows[%d];\n", type, i, i);
		for (int j = 0; j < across; j++)
			fprintf(out, "\t%s s%d%d = { 0 };\n", vector, i, j);
	}
	fprintf(out, "\n\tif (resume) {\n");
	write_sums(out, tile, across, true);
	fprintf(out, "\t}\n");
	if (!tile->ranked)
		write_pieces(out, target, tile);
	for (int rank = 0; rank < TILE_RANKS && tile->ranked; rank++)
		write_rank(out, tile, across, rank);
	write_sums(out, tile, across, false);
	fprintf(out, "}\n");
}

static const char *need_function(struct schedule *s, const struct tile *tile)
{
	const char *name =
		vitro_emit_text(s->e, "%s_%s_" N "x" N "_" N "_%" PRIx64 "_%" PRIx64,
				tile->paired  ? "paired" :
				tile->ranked  ? "ranked" :
				tile->inlined ? "inlined" :
						"tile",
				vitro_dtype_name(tile_operand(tile, false)), tile->rows,
				tile->columns, tile->idle, tile->left_stride, tile->right_stride);
	char *text = NULL;
	size_t size;
	FILE *out = vitro_open_text(&text, &size);

	if (out)
		write_function(out, name, s->target, tile);
	if (!out || vitro_close_stream(out))
		s->e->failed = true;
	else
		vitro_code_need(s->code, text);
	free(text);
	return name;
}

const char *tile_function(struct schedule *s, const struct tile *tile, const char *height,
			  bool ragged)
{
	const char *full = need_function(s, tile);
	struct tile lower = *tile;

	if (!ragged)
		return full;
	lower.rows--;
	return vitro_emit_text(s->e, "(%s == " N " ? %s : %s)", height, tile->rows, full,
			       need_function(s, &lower));
}

void tile_check_right(struct schedule *s, const struct tile *tile, int arg, const char *right,
		      const char *steps)
{
	struct vitro_access all = { arg, right, 1,
				    vitro_emit_text(s->e, "%s * " N, steps, tile->columns) };

	if (!s->e->worker)
		return;
	if (tile->right_stride != tile->columns) {
		vitro_emit(s->e, "for (i64 k = 0; k < %s; k++)", steps);
		all.pointer = vitro_emit_text(s->e, "%s + k * " N, right, tile->right_stride);
		all.count = vitro_emit_text(s->e, N, tile->columns);
	}
	vitro_emit_footprint(s->e, &all);
}

void tile_check_left(struct schedule *s, const struct tile *tile, int arg, const char *piece,
		     const char *end)
{
	if (!s->e->worker)
		return;
	vitro_emit(s->e, "for (const struct piece *piece = %s; piece < %s; piece++)", piece, end);
	vitro_emit(s->e, "for (int row = 0; row < height; row++) {");
	vitro_emit_footprint(s->e, &(struct vitro_access){ arg, "rows[row] + piece->offset",
							   tile->left_stride, "piece->length" });
	vitro_emit(s->e, "}");
}

int64_t tile_share_out(const struct cpu_target *target, int64_t blocks, int64_t tiles,
		       int64_t panels)
{
	int64_t most = vitro_min(tiles, blocks + target->cores);

	/* With this many units for each core, one more or less no longer shows. */
	while (blocks < most && blocks * panels % target->cores &&
	       blocks * panels < 16 * target->cores)
		blocks++;
	return blocks;
}

int64_t tile_prefetch_stride(const struct tile *tile, int64_t tiles)
{
	return vitro_min(
		vitro_div_up(tile->columns * vitro_dtype_size(tile_operand(tile, true)), tiles),
		tile_products(tile) * CACHE_LINE / tile_step(tile));
}

static bool streams_along_rows(const struct schedule *s, const struct vitro_insn *insn)
{
	int column = s->kernel->n_parallel - 1;
	bool moves = false;

	for (int d = 0; d < column; d++)
		moves |= insn->at.stride[d] != 0;
	return (insn->kind == VITRO_INSN_LOAD || insn->kind == VITRO_INSN_STORE) && !insn->inner &&
	       insn->operands[1] < 0 && insn->at.stride[column] == 1 && moves;
}

struct vitro_dims tile_column_dims(const struct vitro_kernel *kernel, const struct tile *tile)
{
	return vitro_dims_range(kernel->n_parallel - 1 - tile->joined, kernel->n_parallel);
}

void tile_prefetch_row(struct schedule *s, const struct tile *tile)
{
	const struct vitro_kernel *kernel = s->kernel;
	struct vitro_dims columns = tile_column_dims(kernel, tile);
	struct vitro_emitter *e = s->e;

	vitro_emit_bind(e, &columns, vitro_emit_text(e, "(panel * " N ")", tile->columns));
	for (const struct vitro_insn *i = kernel->insns; i < kernel->insns + kernel->n_insns; i++)
		if (streams_along_rows(s, i))
			vitro_emit(e, "PREFETCH(%s, " N ", %d);",
				   vitro_emit_address(e, i->arg, vitro_emit_affine(e, &i->at)),
				   tile->columns * vitro_dtype_size(i->dtype),
				   i->kind == VITRO_INSN_STORE);
	e->n_counters--;
}

void tile_emit_row(struct schedule *s, const struct tile *tile)
{
	struct vitro_emitter *e = s->e;
	int column = s->kernel->n_parallel - 1;
	struct vitro_dims columns = tile_column_dims(s->kernel, tile);
	int64_t count = vitro_dims_extent(s->kernel, &columns);
	const char *result = vitro_emit_text(e, "*(%s_unaligned *)(sum + i - corner)",
					     vitro_emit_type(e, tile->dtype));
	int64_t width;

	vitro_emit_bind(e, &columns, "i");
	vitro_emit(e, "i64 corner = panel * " N ", i = corner, past = i + " N ";", tile->columns,
		   tile->columns);
	if (count % tile->columns)
		vitro_emit(e, "past = MIN(past, " N ");", count);
	for_each_width(width, s, count) {
		schedule_lanes(s, column, width);
		schedule_epilogue(s, result);
	}
	e->n_counters--;
}

void tile_emit_unrolled_row(struct schedule *s, const struct tile *tile, int64_t row)
{
	struct vitro_emitter *e = s->e;
	struct vitro_dims columns = tile_column_dims(s->kernel, tile);
	int64_t count = vitro_dims_extent(s->kernel, &columns), last = (count - 1) / tile->columns;

	for (int64_t j = 0; j < tile->columns; j += s->lanes) {
		int64_t in_last = vitro_min(count - last * tile->columns - j, s->lanes);
		const char *result =
			vitro_emit_text(e, "sums[" N "]", (row * tile->columns + j) / s->lanes);

		vitro_emit_bind(e, &columns,
				vitro_emit_text(e, "(panel * " N " + " N ")", tile->columns, j));
		if (in_last == s->lanes || last) {
			vitro_emit(e, "if (panel < " N ") {", last + (in_last == s->lanes));
			schedule_lanes(s, s->kernel->n_parallel - 1, s->lanes);
			schedule_epilogue(s, result);
			vitro_emit(e, "}");
		}
		if (in_last > 0 && in_last < s->lanes) {
			vitro_emit(e, "if (panel == " N ") {", last);
			schedule_lanes(s, s->kernel->n_parallel - 1, in_last);
			schedule_epilogue(s, result);
			vitro_emit(e, "}");
		}
		e->n_counters--;
	}
}
