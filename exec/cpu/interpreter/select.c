/* Chooses the codes and loops for a stage's instructions. */
#include <stdlib.h>

#include "exec/cpu/emitter/instruction_set.h"
#include "exec/cpu/interpreter/assembler.h"
#include "exec/cpu/interpreter/far.h"

enum {
    MOST_CACHED_LOADS = 16,     /* more owned registers would crowd L1 */
    LONGEST_GATHERED_ROW = 32,  /* bytes; copying a longer one beats loading its words */
    MOST_DEPENDENT_GATHERS = 3, /* past this, only a tile has enough independent loads under way */
    SHORTEST_PROBED_ROW = 1024, /* a probe that fails then adds little */
    CROWDED_STRIDE = 512, /* bytes; rows a multiple of this apart share a few sets of the cache */
};

static const int64_t no_strides[IG_MAX_AXES];

static const ig_instruction *instruction_at(const ig_assembler *assembler, int number) {
    return &assembler->bytecode->kernel->instructions[number];
}

static bool is_per_row(const ig_assembler *assembler, const ig_instruction *instruction) {
    return !(instruction->varies >> assembler->tiling->inner & 1);
}

/* Whether the value is the same all over a tile. */
static bool is_scalar(const ig_assembler *assembler, int number) {
    const ig_instruction *instruction = instruction_at(assembler, number);
    const ig_tiling *tiling = assembler->tiling;
    return is_per_row(assembler, instruction) &&
           (tiling->rows == 1 || !(instruction->varies >> tiling->outer & 1));
}

int ig_new_operand(ig_assembler *assembler, ig_dtype dtype, bool per_row) {
    ig_bytecode *bytecode = assembler->bytecode;
    bytecode->operands[bytecode->operand_count] = (ig_operand){.dtype = dtype, .per_row = per_row};
    return bytecode->operand_count++;
}

static ig_tile_code *add_code(ig_assembler *assembler, ig_opcode opcode,
                              const ig_instruction *instruction, bool per_row, int a, int b,
                              int c) {
    ig_tile_code *code = &assembler->codes[assembler->code_count++];
    *code =
        (ig_tile_code){.opcode = opcode,
                       .op = instruction->op,
                       .per_row = per_row,
                       .out = IG_NONE,
                       .in = {a, b == IG_NONE ? a : b, c == IG_NONE ? (b == IG_NONE ? a : b) : c},
                       .instruction = instruction};
    return code;
}

static int give_result(ig_assembler *assembler, ig_tile_code *code, ig_dtype dtype) {
    return code->out = ig_new_operand(assembler, dtype, code->per_row);
}

static bool matches_tile(const ig_assembler *assembler, const ig_tile_code *code) {
    const ig_tiling *tiling = assembler->tiling;
    if (code->per_row) return code->place.column == 1 || tiling->rows == 1;
    return code->place.column == 1 && (tiling->rows == 1 || code->place.row == tiling->pitch);
}

/* The fastest axis on which a tile is shorter than `extents`, or IG_NO_AXIS. */
static int stepping_axis(const ig_assembler *assembler, const int64_t *extents) {
    const ig_tiling *tiling = assembler->tiling;
    for (int axis = assembler->bytecode->kernel->rank - 1; axis >= 0; axis--) {
        int64_t own = axis == tiling->inner ? tiling->width : 1;
        if ((axis == tiling->outer ? tiling->rows : own) < extents[axis]) return axis;
    }
    return IG_NO_AXIS;
}

/* Whether one tile after another is likely to load the same elements. */
static bool repeats(const ig_assembler *assembler, const ig_tile_code *code) {
    int axis = stepping_axis(assembler, assembler->bytecode->schedule->box);
    if (axis == IG_NO_AXIS) axis = stepping_axis(assembler, assembler->bytecode->kernel->sizes);
    return axis != IG_NO_AXIS && !code->place.strides[axis];
}

/* What changes only along a tile's whole rows is the same in every tile. */
static void make_bordered(ig_assembler *assembler, ig_tile_code *code) {
    const ig_tiling *tiling = assembler->tiling;
    code->opcode = IG_CODE_BORDERED;
    code->is_cached = code->instruction->varies == 1U << tiling->inner &&
                      tiling->width == assembler->bytecode->kernel->sizes[tiling->inner] &&
                      assembler->cached_loads < MOST_CACHED_LOADS;
    assembler->cached_loads += code->is_cached;
    code->in_place &= !code->is_cached;
}

/* Loads a value that needs no computing: from memory, a row value or a constant. */
static int load(ig_assembler *assembler, int number, bool per_row) {
    const ig_instruction *instruction = instruction_at(assembler, number);
    ig_tile_code *code =
        add_code(assembler, IG_CODE_LOAD, instruction, per_row, IG_NONE, IG_NONE, IG_NONE);
    if (instruction->op == IG_OP_LOAD)
        code->place = ig_place_in_memory(assembler, instruction, code->per_row);
    else if (instruction->op == IG_OP_CONSTANT)
        code->place = (ig_place){
            .slot = IG_SLOT_LITERAL, .width = ig_width(instruction->dtype), .strides = no_strides};
    else
        code->place = ig_place_among_rows(assembler, number, code->per_row);
    code->move = assembler->bytecode->loops->copy_loops->copy[IG_SIZE_CLASS(instruction->dtype)];
    code->is_exact = true;
    code->in_place = instruction->op != IG_OP_CONSTANT && matches_tile(assembler, code);
    if (ig_has_borders(assembler->bytecode->kernel, instruction)) {
        make_bordered(assembler, code);
        return give_result(assembler, code, instruction->dtype);
    }
    bool may_copy =
        !code->in_place || assembler->tiling->rows * assembler->tiling->pitch % IG_LANE_MULTIPLE;
    code->is_cached = may_copy && code->place.slot != IG_SLOT_ROWS &&
                      assembler->cached_loads < MOST_CACHED_LOADS && repeats(assembler, code);
    assembler->cached_loads += code->is_cached;
    return give_result(assembler, code, instruction->dtype);
}

/* An operand that points at the place of a LOAD or CONSTANT, whatever its strides. */
static int forward(ig_assembler *assembler, int number) {
    int operand = load(assembler, number, false);
    ig_tile_code *code = &assembler->codes[assembler->code_count - 1];
    assembler->cached_loads -= code->is_cached;
    code->is_cached = false;
    code->forwards = code->in_place = true;
    assembler->bytecode->operands[operand].row = code->place.row;
    assembler->bytecode->operands[operand].column = code->place.column;
    return operand;
}

static int spread(ig_assembler *assembler, const ig_instruction *instruction, int operand,
                  ig_dtype dtype) {
    ig_tile_code *code =
        add_code(assembler, IG_CODE_SPREAD, instruction, false, operand, IG_NONE, IG_NONE);
    code->move = assembler->bytecode->loops->copy_loops->copy[IG_SIZE_CLASS(dtype)];
    code->is_exact = true;
    return give_result(assembler, code, dtype);
}

int ig_tile_of(ig_assembler *assembler, int number, bool per_row) {
    ig_locations *locations = &assembler->locations[number];
    const ig_instruction *instruction = instruction_at(assembler, number);
    int *form = per_row ? &locations->per_row : &locations->full;
    if (*form != IG_NONE) return *form;
    if (per_row || locations->per_row == IG_NONE || instruction->op == IG_OP_CONSTANT ||
        instruction->op == IG_OP_LOAD)
        return *form = load(assembler, number, per_row);
    return *form = spread(assembler, instruction, locations->per_row, instruction->dtype);
}

/* An operand whose first element is the value, which `is_scalar`. */
static int scalar_of(ig_assembler *assembler, int number) {
    const ig_instruction *instruction = instruction_at(assembler, number);
    ig_locations *locations = &assembler->locations[number];
    if (instruction->op != IG_OP_CONSTANT) return ig_tile_of(assembler, number, true);
    if (locations->literal == IG_NONE) {
        locations->literal = ig_new_operand(assembler, instruction->dtype, true);
        assembler->bytecode->operands[locations->literal].literal = &instruction->immediate;
    }
    return locations->literal;
}

static int cast(ig_assembler *assembler, const ig_instruction *instruction, int operand,
                ig_dtype from, ig_dtype to) {
    if (ig_width(from) == ig_width(to) && ig_is_float(from) == ig_is_float(to)) return operand;
    bool per_row = assembler->bytecode->operands[operand].per_row;
    ig_tile_code *code =
        add_code(assembler, IG_CODE_APPLY, instruction, per_row, operand, IG_NONE, IG_NONE);
    code->op = IG_OP_CAST;
    code->apply =
        assembler->bytecode->loops->arithmetic->casts[IG_DTYPE_INDEX(from)][IG_DTYPE_INDEX(to)];
    return give_result(assembler, code, to);
}

/* A loop takes one scalar, which is not its first operand. */
static int select_elementwise(ig_assembler *assembler, const ig_instruction *instruction) {
    const ig_arithmetic *arithmetic = assembler->bytecode->loops->arithmetic;
    bool per_row = is_per_row(assembler, instruction);
    int operands[3] = {instruction->operands[0], instruction->operands[1],
                       instruction->operands[2]},
        scalar = 0;
    ig_dtype dtype = instruction_at(assembler, operands[0])->dtype;
    if (instruction->op == IG_OP_CAST)
        return cast(assembler, instruction, ig_tile_of(assembler, operands[0], per_row), dtype,
                    instruction->dtype);
    if (instruction->op == IG_OP_REINTERPRET) return ig_tile_of(assembler, operands[0], per_row);
    for (int k = 0; k < 3 && operands[k] != IG_NONE; k++) {
        bool constant = instruction_at(assembler, operands[k])->op == IG_OP_CONSTANT;
        if (k > 0 && !scalar && instruction->op != IG_OP_FMA &&
            (per_row ? constant : is_scalar(assembler, operands[k]))) {
            scalar = k;
            operands[k] = scalar_of(assembler, operands[k]);
        } else {
            operands[k] = ig_tile_of(assembler, operands[k], per_row);
        }
    }
    ig_tile_code *code = add_code(assembler, IG_CODE_APPLY, instruction, per_row, operands[0],
                                  operands[1], operands[2]);
    if (instruction->op == IG_OP_WHERE)
        code->apply = arithmetic->where[scalar][IG_SIZE_CLASS(instruction->dtype)];
    else if (instruction->op == IG_OP_FMA)
        code->apply = arithmetic->fma[dtype == IG_F64];
    else if (instruction->op == IG_OP_SATURATE)
        code->apply = arithmetic->saturations[dtype == IG_I32][IG_DTYPE_INDEX(instruction->dtype)];
    else
        code->apply = (scalar ? arithmetic->with_scalar
                              : arithmetic->vectors)[instruction->op][IG_DTYPE_INDEX(dtype)];
    return give_result(assembler, code, instruction->dtype);
}

/* A factor of a MUL_ADD in `lane`: one for each row if `per_row`, else one for each point. */
static int factor_of(ig_assembler *assembler, int number, ig_dtype lane, bool per_row) {
    const ig_instruction *factor = instruction_at(assembler, number);
    if (ig_width(factor->dtype) == ig_width(lane)) return ig_tile_of(assembler, number, per_row);
    int *widened = &assembler->locations[number].widened;
    if (!per_row && *widened != IG_NONE) return *widened;
    bool by_rows = is_per_row(assembler, factor);
    int operand =
        cast(assembler, factor, ig_tile_of(assembler, number, by_rows), factor->dtype, lane);
    if (per_row) return operand;
    return *widened = by_rows ? spread(assembler, factor, operand, lane) : operand;
}

/* One loop widens, multiplies and adds in 32 bits. In fewer, a product and a sum are two. */
static int select_mul_add(ig_assembler *assembler, const ig_instruction *instruction) {
    const ig_arithmetic *arithmetic = assembler->bytecode->loops->arithmetic;
    const int *operands = instruction->operands;
    ig_dtype dtype = instruction->dtype, lane = ig_width(dtype) == 4 ? IG_I16 : dtype;
    bool per_row = is_per_row(assembler, instruction), swaps = is_scalar(assembler, operands[0]);
    int first = operands[swaps && !per_row], second = operands[!swaps || per_row];
    bool constant = instruction_at(assembler, second)->op == IG_OP_CONSTANT;
    bool scalar = per_row ? constant : is_scalar(assembler, second);
    int a = factor_of(assembler, first, lane, per_row);
    int b = constant ? scalar_of(assembler, second)
                     : factor_of(assembler, second, lane, per_row || scalar);
    int c = operands[2] == IG_NONE ? IG_NONE : ig_tile_of(assembler, operands[2], per_row);
    ig_tile_code *code =
        add_code(assembler, IG_CODE_APPLY, instruction, per_row, a, b, lane == dtype ? IG_NONE : c);
    if (lane != dtype) {
        code->apply = arithmetic->mul_add[scalar][c != IG_NONE];
        return give_result(assembler, code, dtype);
    }
    code->op = IG_OP_MUL;
    code->apply =
        (scalar ? arithmetic->with_scalar : arithmetic->vectors)[IG_OP_MUL][IG_DTYPE_INDEX(dtype)];
    int product = give_result(assembler, code, dtype);
    if (c == IG_NONE) return product;
    code = add_code(assembler, IG_CODE_APPLY, instruction, per_row, product, c, IG_NONE);
    code->op = IG_OP_ADD;
    code->apply = arithmetic->vectors[IG_OP_ADD][IG_DTYPE_INDEX(dtype)];
    return give_result(assembler, code, dtype);
}

/* Whether each row of the tile is a run of the table, so that it needs just one index. Short rows
 * are indexed an element at a time, unless they are dense. */
static bool gathers_rows(const ig_assembler *assembler, const ig_instruction *instruction) {
    const ig_tiling *tiling = assembler->tiling;
    const ig_access *access = &assembler->bytecode->kernel->accesses[instruction->access];
    int64_t column = ig_stride_on(access->map.strides, tiling->inner);
    if (!is_per_row(assembler, instruction_at(assembler, instruction->operands[0]))) return false;
    return column == 1 || (column && tiling->width >= IG_LONG_AXIS);
}

/* Whether all the lanes of a tile gather from one table of at most `bytes`. */
static bool has_small_table(const ig_assembler *assembler, const ig_instruction *gather,
                            int64_t bytes) {
    const ig_tiling *tiling = assembler->tiling;
    unsigned axes = 1U << tiling->inner | (tiling->rows > 1 ? 1U << tiling->outer : 0);
    return !is_per_row(assembler, gather) &&
           ig_table_entries(assembler->bytecode->kernel, gather, axes, bytes);
}

static bool is_lookup(const ig_assembler *assembler, const ig_instruction *gather) {
    const ig_indexers *indexers = assembler->bytecode->loops->indexers;
    return has_small_table(assembler, gather, indexers->lookup_bytes[IG_SIZE_CLASS(gather->dtype)]);
}

/* The most gathers that each wait for the one before, as those of a binary search do. */
static int dependent_gathers(const ig_assembler *assembler) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    int *depths = assembler->scratch + 2 * kernel->instruction_count, longest = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        int depth = 0;
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
            depth = (int)ig_larger(depth, depths[instruction->operands[k]]);
        depths[number] = depth + (instruction->op == IG_OP_GATHER);
        longest = (int)ig_larger(longest, depths[number]);
    }
    return longest;
}

/* Whether emitted code would do more with a value than copy it. */
static bool is_computed_on(const ig_kernel *kernel, const ig_instruction *value) {
    const ig_instruction *end = kernel->instructions + kernel->instruction_count;
    for (const ig_instruction *user = value + 1; user < end; user++)
        for (int k = 0; k < 3 && user->operands[k] != IG_NONE; k++)
            if (ig_operand_of(kernel, user, k) == value && !ig_is_sink(user->op) &&
                !(ig_accumulates(user->op) && ig_is_float(user->dtype)))
                return true;
    return false;
}

bool ig_has_better_gather(const ig_assembler *assembler, const ig_instruction *gather) {
    if (has_small_table(assembler, gather, assembler->bytecode->set->table_bytes)) return false;
    const ig_kernel *kernel = assembler->bytecode->kernel;
    int64_t bytes = assembler->tiling->width * ig_width(gather->dtype);
    if (gathers_rows(assembler, gather) && bytes >= assembler->bytecode->set->vector_bytes &&
        kernel->accesses[gather->access].map.strides[assembler->tiling->inner] == 1 &&
        is_computed_on(kernel, gather))
        return false;
    return is_lookup(assembler, gather) || ig_always_gathers_far(assembler->bytecode, gather) ||
           (gathers_rows(assembler, gather) && bytes > LONGEST_GATHERED_ROW) ||
           (assembler->tiling->width >= IG_LANE_MULTIPLE &&
            dependent_gathers(assembler) > MOST_DEPENDENT_GATHERS);
}

static int select_gather(ig_assembler *assembler, const ig_instruction *instruction) {
    const ig_loops *loops = assembler->bytecode->loops;
    ig_dtype index_dtype = instruction_at(assembler, instruction->operands[0])->dtype;
    bool rows = gathers_rows(assembler, instruction), per_row = is_per_row(assembler, instruction);
    int size = IG_SIZE_CLASS(instruction->dtype),
        index = ig_tile_of(assembler, instruction->operands[0], per_row || rows);
    bool looks_up = is_lookup(assembler, instruction);
    if (looks_up)
        index =
            cast(assembler, instruction, index, index_dtype, ig_integer_dtype(1 << size, false));
    ig_tile_code *code = add_code(assembler, rows ? IG_CODE_GATHER_ROWS : IG_CODE_GATHER,
                                  instruction, per_row, index, IG_NONE, IG_NONE);
    code->place = ig_place_in_memory(assembler, instruction, code->per_row);
    code->is_exact = !looks_up;
    code->is_far =
        ig_has_far_table(assembler->bytecode->plan, assembler->bytecode->kernel, instruction);
    if (rows)
        code->move = loops->copy_loops->copy[size];
    else
        code->index = looks_up ? loops->indexers->lookup[size]
                               : loops->indexers->gather[size][IG_SIZE_CLASS(index_dtype)];
    return give_result(assembler, code, instruction->dtype);
}

static int select_probe(ig_assembler *assembler, const ig_instruction *instruction) {
    bool per_row = is_per_row(assembler, instruction);
    int keys = ig_tile_of(assembler, instruction->operands[0], per_row);
    ig_tile_code *code =
        add_code(assembler, IG_CODE_GATHER, instruction, per_row, keys, IG_NONE, IG_NONE);
    code->place = ig_place_in_memory(assembler, instruction, code->per_row);
    code->is_exact = true;
    code->index = assembler->bytecode->loops->indexers->probe;
    return give_result(assembler, code, instruction->dtype);
}

static bool may_drift(const ig_kernel *kernel, const ig_instruction *instruction) {
    return ig_may_drift(instruction->combine, instruction->dtype,
                        ig_kernel_points(kernel, kernel->row_axes));
}

/* What a box can hit, where each index serves an element, or else a row of a tile. */
static ig_hit_bounds hit_bounds(const ig_assembler *assembler, const ig_place *target, bool rows) {
    const ig_kernel *kernel = assembler->bytecode->kernel;
    const int64_t *box = assembler->bytecode->schedule->box;
    int inner = assembler->tiling->inner;
    int64_t width = rows ? assembler->tiling->width : 1, runs = ig_divide_up(box[inner], width);
    int64_t updates = runs;
    for (int axis = 0; axis < kernel->rank; axis++) updates *= axis == inner ? 1 : box[axis];
    int64_t places = rows ? target->readable / kernel->sizes[inner] * runs : target->readable;
    return (ig_hit_bounds){ig_lesser(places, updates), updates, width};
}

static void select_scatter(ig_assembler *assembler, const ig_instruction *instruction) {
    const ig_loops *loops = assembler->bytecode->loops;
    bool rows = ig_scatters_rows(assembler->bytecode->kernel, assembler->tiling, instruction),
         stores = instruction->combine == IG_OP_STORE;
    bool wraps = instruction->combine == IG_OP_ADD && !ig_is_float(instruction->dtype);
    bool scalar = !rows && wraps && is_scalar(assembler, instruction->operands[1]);
    int index = ig_tile_of(assembler, instruction->operands[0], rows);
    const ig_instruction *update = instruction_at(assembler, instruction->operands[1]);
    bool forwards = rows && update->op == IG_OP_LOAD &&
                    !ig_has_borders(assembler->bytecode->kernel, update) &&
                    assembler->bytecode->kernel->accesses[update->access]
                            .map.strides[assembler->tiling->inner] == 1;
    int value = scalar     ? scalar_of(assembler, instruction->operands[1])
                : forwards ? forward(assembler, instruction->operands[1])
                           : ig_tile_of(assembler, instruction->operands[1], false);
    ig_tile_code *code = add_code(assembler, rows ? IG_CODE_SCATTER_ROWS : IG_CODE_SCATTER,
                                  instruction, false, index, value, IG_NONE);
    code->place = ig_place_in_memory(assembler, instruction, code->per_row);
    code->forwards = forwards;
    code->has_one_update = scalar;
    code->is_far =
        ig_has_far_table(assembler->bytecode->plan, assembler->bytecode->kernel, instruction);
    /* The scalar loop is too slow to keep the hardware's prefetcher ahead. */
    code->prefetches = update->op == IG_OP_LOAD && assembler->bytecode->schedule->outgrows_cache;
    ig_dtype dtype = instruction->dtype,
             index_dtype = instruction_at(assembler, instruction->operands[0])->dtype;
    if (stores || wraps) dtype = ig_integer_dtype(ig_width(dtype), false);
    if (may_drift(assembler->bytecode->kernel, instruction)) {
        assembler->bytecode->hits = hit_bounds(assembler, &code->place, rows);
        code->index = loops->indexers->counted_scatter[IG_SIZE_CLASS(index_dtype)];
    } else if (!rows)
        code->index =
            loops->indexers->scatter[stores ? IG_TABLE_OP_COUNT : (int)instruction->combine]
                                    [IG_DTYPE_INDEX(dtype)][IG_SIZE_CLASS(index_dtype)][scalar];
    else if (!stores)
        code->fold = loops->accumulators->by_op[instruction->combine][IG_DTYPE_INDEX(dtype)]
                         .fold[IG_ACROSS_ROWS];
}

int ig_arg_reduce_for(const ig_kernel *kernel, const ig_instruction *instruction) {
    for (int number = 0; instruction->op == IG_OP_REDUCE && number < kernel->instruction_count;
         number++) {
        const ig_instruction *other = &kernel->instructions[number];
        if (other->op == IG_OP_ARG_REDUCE && other->combine == instruction->combine &&
            other->operands[0] == instruction->operands[0])
            return number;
    }
    return IG_NONE;
}

const ig_accumulator *ig_accumulator_for(const ig_bytecode *bytecode,
                                         const ig_instruction *instruction, ig_dtype dtype) {
    const ig_loops *loops = bytecode->loops;
    if (ig_multiplies_floats(instruction->combine, dtype))
        return &loops->products->by_dtype[IG_DTYPE_INDEX(dtype)];
    if (instruction->op == IG_OP_SCAN && may_drift(bytecode->kernel, instruction))
        return &loops->accumulators->long_running_sum;
    return &loops->accumulators->by_op[instruction->combine][IG_DTYPE_INDEX(dtype)];
}

int ig_early_exit_of(const ig_kernel *kernel, const ig_stage *stage) {
    int early_exit = IG_NONE;
    for (int k = 0; k < stage->count; k++) {
        const ig_instruction *instruction = &kernel->instructions[stage->instructions[k]];
        if ((!ig_is_sink(instruction->op) && !ig_accumulates(instruction->op)) ||
            ig_arg_reduce_for(kernel, instruction) != IG_NONE)
            continue;
        if (early_exit != IG_NONE || !ig_is_reduction(instruction->op) ||
            ig_op_has(instruction->combine, IG_MODULAR) || ig_is_float(instruction->dtype))
            return IG_NONE;
        early_exit = stage->instructions[k];
    }
    return early_exit;
}

static int select_accumulation(ig_assembler *assembler, int number, bool upsweep) {
    const ig_bytecode *bytecode = assembler->bytecode;
    const ig_accumulators *accumulators = bytecode->loops->accumulators;
    const ig_instruction *instruction = instruction_at(assembler, number);
    if (ig_arg_reduce_for(bytecode->kernel, instruction) != IG_NONE) return IG_NONE;
    ig_dtype from = instruction_at(assembler, instruction->operands[0])->dtype;
    const ig_accumulator *loops = ig_accumulator_for(bytecode, instruction, from);
    ig_direction direction =
        ig_is_row_axis(bytecode->kernel, assembler->tiling->inner) ? IG_ALONG_ROWS : IG_ACROSS_ROWS;
    int value = ig_tile_of(assembler, instruction->operands[0], false);
    ig_tile_code *code =
        add_code(assembler, IG_CODE_REDUCE, instruction, false, value, IG_NONE, IG_NONE);
    code->place = ig_place_among_rows(assembler, number, code->per_row);
    if (loops->wide.width) {
        code->place.offset = ig_total_found(bytecode, code->place.offset)->offset;
        code->place.width = loops->wide.width;
    }
    if (instruction->op == IG_OP_ARG_REDUCE) {
        code->opcode = IG_CODE_FIND;
        code->find = loops->find[direction];
    } else if (instruction->op == IG_OP_SCAN && !upsweep) {
        code->opcode = IG_CODE_SCAN;
        code->scan = loops->scan[direction];
        code->is_exact = true;
        return give_result(assembler, code, instruction->dtype);
    } else if (loops->sum[direction]) {
        code->opcode = IG_CODE_SUM;
        code->sum = loops->sum[direction];
    } else if (ig_width(from) < ig_width(instruction->dtype)) {
        code->fold =
            accumulators
                ->widening_sums[IG_DTYPE_INDEX(from)][IG_SIZE_CLASS(instruction->dtype)][direction];
    } else {
        code->fold = loops->fold[direction];
        code->probes = instruction->op == IG_OP_REDUCE &&
                       !ig_op_has(instruction->combine, IG_MODULAR) && ig_width(from) == 1 &&
                       direction == IG_ALONG_ROWS &&
                       assembler->tiling->width >= SHORTEST_PROBED_ROW;
    }
    return IG_NONE;
}

/* Whether the STORE `instruction` only copies memory or a constant, and may do so without a
 * register. */
static bool can_forward(const ig_assembler *assembler, const ig_instruction *instruction) {
    ig_tile_code store = {.instruction = instruction};
    ig_tile_code load = {.instruction = instruction_at(assembler, instruction->operands[0])};
    store.place = ig_place_in_memory(assembler, instruction, false);
    if (load.instruction->op == IG_OP_CONSTANT) return !ig_should_stream(assembler, instruction);
    if (load.instruction->op != IG_OP_LOAD) return false;
    load.place = ig_place_in_memory(assembler, load.instruction, false);
    if (assembler->bytecode->kernel->accesses[load.instruction->access].is_in_place) return false;
    bool has_borders = ig_has_borders(assembler->bytecode->kernel, load.instruction);
    if (load.place.column == 1 && !has_borders) return true;
    if (ig_should_stream(assembler, instruction)) return false;
    if (load.place.column == 1) return true;
    bool transposes =
        llabs(load.place.column) > llabs(load.place.row) && assembler->tiling->rows > 1;
    return !load.place.column ||
           (store.place.column == 1 && !repeats(assembler, &load) &&
            !(transposes && store.place.row * store.place.width % CROWDED_STRIDE == 0));
}

/* Stores the value of instruction `number`: to memory for the STORE `instruction`, else among the
 * rows. */
static void select_store(ig_assembler *assembler, const ig_instruction *instruction, int number) {
    const ig_copy_loops *copy_loops = assembler->bytecode->loops->copy_loops;
    bool forwards = instruction->op == IG_OP_STORE && can_forward(assembler, instruction);
    const ig_instruction *source = instruction_at(assembler, number);
    if (forwards && ig_has_borders(assembler->bytecode->kernel, source)) {
        add_code(assembler, IG_CODE_COPY, source, false, IG_NONE, IG_NONE, IG_NONE)->place =
            ig_place_in_memory(assembler, instruction, false);
        return;
    }
    int value = forwards ? forward(assembler, number) : ig_tile_of(assembler, number, false);
    ig_tile_code *code =
        add_code(assembler, IG_CODE_STORE, instruction, false, value, IG_NONE, IG_NONE);
    if (instruction->op == IG_OP_STORE)
        code->place = ig_place_in_memory(assembler, instruction, code->per_row);
    else
        code->place = ig_place_among_rows(assembler, number, code->per_row);
    bool streams = code->streams =
        instruction->op == IG_OP_STORE && ig_should_stream(assembler, instruction);
    assembler->bytecode->streams |= streams;
    code->move =
        (streams ? copy_loops->stream : copy_loops->copy)[IG_SIZE_CLASS(instruction->dtype)];
    code->forwards = forwards;
    code->in_place =
        !streams && !forwards && matches_tile(assembler, code) &&
        (assembler->tiling->rows == 1 || assembler->tiling->pitch == assembler->tiling->width);
}

void ig_select_saving(ig_assembler *assembler, int number) {
    select_store(assembler, instruction_at(assembler, number), number);
}

static void select_check(ig_assembler *assembler, const ig_instruction *instruction) {
    bool per_row = is_per_row(assembler, instruction);
    int value = ig_tile_of(assembler, instruction->operands[0], per_row);
    ig_tile_code *code =
        add_code(assembler, IG_CODE_CHECK, instruction, per_row, value, IG_NONE, IG_NONE);
    const ig_accumulators *accumulators = assembler->bytecode->loops->accumulators;
    code->fold =
        accumulators->by_op[IG_OP_MAXIMUM][IG_DTYPE_INDEX(instruction->dtype)].fold[IG_ALONG_ROWS];
}

static int select_iota(ig_assembler *assembler, const ig_instruction *instruction) {
    ig_tile_code *code = add_code(assembler, IG_CODE_IOTA, instruction,
                                  is_per_row(assembler, instruction), IG_NONE, IG_NONE, IG_NONE);
    if (ig_has_borders(assembler->bytecode->kernel, instruction)) make_bordered(assembler, code);
    code->is_exact = true;
    code->place = ig_place_in_memory(assembler, instruction, code->per_row);
    return give_result(assembler, code, instruction->dtype);
}

/* Returns the operand that the instruction's value is computed into, if it is. */
static int select_instruction(ig_assembler *assembler, int number, bool upsweep) {
    const ig_instruction *instruction = instruction_at(assembler, number);
    switch (instruction->op) {
    case IG_OP_CONSTANT:
    case IG_OP_LOAD: return IG_NONE; /* loaded when first used, in the form that is wanted */
    case IG_OP_STORE:
        select_store(assembler, instruction, instruction->operands[0]);
        return IG_NONE;
    case IG_OP_SCATTER: select_scatter(assembler, instruction); return IG_NONE;
    case IG_OP_CHECK: select_check(assembler, instruction); return IG_NONE;
    case IG_OP_IOTA: return select_iota(assembler, instruction);
    case IG_OP_GATHER: return select_gather(assembler, instruction);
    case IG_OP_PROBE: return select_probe(assembler, instruction);
    case IG_OP_MUL_ADD: return select_mul_add(assembler, instruction);
    case IG_OP_REDUCE:
    case IG_OP_ARG_REDUCE:
    case IG_OP_SCAN: return select_accumulation(assembler, number, upsweep);
    default: return select_elementwise(assembler, instruction);
    }
}

void ig_select_codes(ig_assembler *assembler, const ig_stage *listed, const ig_stage *stage,
                     bool upsweep) {
    const ig_bytecode *bytecode = assembler->bytecode;
    bool has_stored = false;
    for (int k = 0; k < listed->count; k++) {
        int number = listed->instructions[k];
        const ig_instruction *instruction = instruction_at(assembler, number);
        if (!assembler->needed[number] || ig_is_saved_before(assembler, number, stage)) continue;
        /* Every load comes before the first store, which may overwrite it. */
        bool is_first_store = instruction->op == IG_OP_STORE && !has_stored;
        has_stored |= is_first_store;
        for (int later = k; is_first_store && later < listed->count; later++) {
            const ig_instruction *store = instruction_at(assembler, listed->instructions[later]);
            if (store->op == IG_OP_STORE && !can_forward(assembler, store))
                ig_tile_of(assembler, store->operands[0], false);
        }
        int operand = select_instruction(assembler, number, upsweep);
        if (operand == IG_NONE) continue;
        ig_locations *locations = &assembler->locations[number];
        *(bytecode->operands[operand].per_row ? &locations->per_row : &locations->full) = operand;
        if (instruction->row_value || assembler->is_saved[number])
            ig_select_saving(assembler, number);
    }
}
