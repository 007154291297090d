/* Turns a fragment into a nest: copies its instructions for the unrolled axes, gives their accesses
 * ports, and takes out the numbers. */
#include <assert.h>
#include <stdlib.h>

#include "exec/cpu/emitter/instruction_set.h"
#include "exec/cpu/emitter/lookups.h"
#include "exec/cpu/emitter/nest_builder.h"
#include "exec/system/thread.h"
#include "graph/core/sizes.h"

/* Accesses this many elements apart share a port, as the taps of a filter along a row do. */
enum { NEAR = 64 };

typedef struct port {
    ig_binding binding;
    ig_nest_port own;
    bool is_gathered, is_loaded;
    unsigned prefetching_stages;
    int number; /* in the finished nest */
} port;

typedef struct translation {
    ig_nest_builder builder;
    const ig_fragment *fragment;
    const ig_kernel *kernel;
    const ig_vector_schedule *schedule;
    int copies, copy;         /* a copy's number is its coordinates on the unrolled axes */
    int at[IG_MAX_AXES];      /* those of the copy in hand */
    int weights[IG_MAX_AXES]; /* 0 on the other axes */
    int *values;              /* by instruction and copy */
    int *sources; /* likewise, what a value is taken from: its total, or the word of a gathered run
                   */
    const int *keys;  /* see lookups.h */
    int (*tables)[2]; /* like `values`: what it is for each value of its key, in two halves */
    int key, half;    /* of the table that is being computed; or IG_NONE */
    port *ports;
    int port_count, port_capacity;
} translation;

/* The copy that stands for the one in hand, in a value that changes only along `axes`. */
static int copy_on(const translation *state, unsigned axes) {
    int copy = 0;
    for (axes &= state->schedule->unrolled_axes; axes; axes &= axes - 1)
        copy += state->at[__builtin_ctz(axes)] * state->weights[__builtin_ctz(axes)];
    return copy;
}

static int place_of(const translation *state, int number) {
    return number * state->copies + copy_on(state, state->kernel->instructions[number].varies);
}

static int lane_numbers(translation *state, const ig_instruction *key) {
    ig_nest_builder *builder = &state->builder;
    int value =
        ig_nest_add(builder, IG_NEST_LANE_NUMBERS, key->dtype, key->dtype, IG_NONE, IG_NONE);
    builder->values[value].op.immediate = ig_key_mask(key) | state->half << 8;
    return ig_nest_assume(builder, value, (ig_interval){0, ig_key_mask(key)});
}

static int operand_of(translation *state, const ig_instruction *instruction, int k) {
    if (instruction->operands[k] == IG_NONE) return IG_NONE;
    const ig_instruction *operand = &state->kernel->instructions[instruction->operands[k]];
    if (instruction->operands[k] == state->key) return lane_numbers(state, operand);
    bool is_table = state->key != IG_NONE && state->keys[instruction->operands[k]] != IG_NONE;
    int place = place_of(state, instruction->operands[k]);
    int value = is_table ? state->tables[place][state->half] : state->values[place];
    if (ig_is_reduction(operand->op)) value = ig_nest_cast(&state->builder, value, operand->dtype);
    assert(state->builder.values[value].is_mask ||
           ig_nest_dtype(&state->builder, value) == operand->dtype);
    return ig_nest_assume(&state->builder, value, operand->range);
}

static ig_dtype dtype_of_operand(const translation *state, const ig_instruction *instruction) {
    return state->kernel->instructions[instruction->operands[0]].dtype;
}

/* Strides may differ on an axis that is unrolled, if every call covers the same part of it. */
static bool move_together(const translation *state, const ig_access *one, const ig_access *other) {
    unsigned fixed = state->schedule->unrolled_axes & ~state->fragment->moving_axes;
    for (int axis = 0; axis < state->kernel->rank; axis++)
        if (!(fixed >> axis & 1) && one->map.strides[axis] != other->map.strides[axis])
            return false;
    return one->buffer == other->buffer;
}

/* Sets `distance` to the elements from the port to `offset` past an access, in the copy in hand. */
static port *find_port(translation *state, int number, int width, int64_t offset,
                       int64_t *distance) {
    const ig_vector_schedule *schedule = state->schedule;
    const ig_access *accesses = state->kernel->accesses, *access = &accesses[number];
    int64_t lane_stride = access->map.strides[schedule->lane_axis];
    for (int axis = 0; axis < state->kernel->rank; axis++)
        offset += state->at[axis] * access->map.strides[axis];
    for (int k = 0; k < state->port_count; k++) {
        port *old = &state->ports[k];
        const ig_access *leader = &accesses[old->binding.access];
        *distance = access->map.offset + offset - leader->map.offset - old->binding.offset;
        if (old->own.width == width && llabs(*distance) <= ig_larger(NEAR, llabs(lane_stride)) &&
            move_together(state, access, leader))
            return old;
    }
    *distance = 0;
    IG_MAKE_ROOM(state->builder.space, state->ports, state->port_capacity, state->port_count + 1);
    int64_t fold_stride = schedule->fold > 1 ? access->map.strides[schedule->fold_axis] : 0;
    state->ports[state->port_count] = (port){.binding = {number, offset},
                                             .own = {.lane_stride = (int32_t)lane_stride,
                                                     .fold_stride = (int32_t)fold_stride,
                                                     .width = (uint8_t)width}};
    return &state->ports[state->port_count++];
}

static int add_op_at(translation *state, int op, ig_dtype dtype, int operand, const port *at,
                     int64_t distance) {
    int value = ig_nest_add(&state->builder, op, dtype, dtype, operand, IG_NONE);
    state->builder.values[value].op.port = (int16_t)(at - state->ports);
    state->builder.values[value].op.immediate = (int32_t)distance;
    return value;
}

static int add_access(translation *state, const ig_instruction *instruction, int operand) {
    ig_op op = instruction->op;
    int width = op == IG_OP_IOTA || op == IG_OP_CHECK ? 1 : ig_width(instruction->dtype);
    int64_t distance;
    port *found = find_port(state, instruction->access, width, 0, &distance);
    if (op == IG_OP_LOAD) {
        if (!found->is_loaded || distance < found->own.first) found->own.first = (int32_t)distance;
        if (!found->is_loaded || distance > found->own.last) found->own.last = (int32_t)distance;
        found->is_loaded = true;
    }
    found->is_gathered |= op == IG_OP_GATHER;
    found->own.streams |= state->fragment->hints[instruction->access].streams;
    int value = add_op_at(state, (int)op, instruction->dtype, operand, found, distance);
    state->builder.values[value].stays = op == IG_OP_LOAD && !found->own.lane_stride;
    state->builder.values[value].is_uniform = !found->own.lane_stride && !found->own.fold_stride;
    return value;
}

static int add_load(translation *state, const ig_instruction *load) {
    int64_t distance, ahead = state->fragment->hints[load->access].ahead;
    if (ahead) {
        port *found = find_port(state, load->access, ig_width(load->dtype), ahead, &distance);
        /* The taps of a filter need one prefetch between them. */
        if (!(found->prefetching_stages >> state->builder.stage & 1) ||
            llabs(distance) * ig_width(load->dtype) >= IG_CACHE_LINE)
            add_op_at(state, IG_NEST_PREFETCH, load->dtype, IG_NONE, found, distance);
        found->prefetching_stages |= 1U << state->builder.stage;
    }
    return add_access(state, load, IG_NONE);
}

/* An index is multiplied by its step in vectors, so that each load needs only a scaled index. For
 * three channels, two additions are quicker. */
static int offset_of(translation *state, const ig_instruction *gather, int index) {
    const ig_access *access = &state->kernel->accesses[gather->access];
    if (access->step == 1)
        return ig_nest_cast(&state->builder, index, dtype_of_operand(state, gather));
    bool is_small = access->step >= 0 && (ig_wide)access->step * access->limit <= UINT32_MAX;
    ig_dtype dtype = is_small ? IG_U32 : IG_I64;
    if (is_small && access->step * access->limit <= UINT16_MAX &&
        ig_width(dtype_of_operand(state, gather)) <= 2)
        dtype = IG_U16;
    if (access->step != 3)
        return ig_nest_with(&state->builder, IG_OP_MUL, dtype, index, (ig_bits)access->step);
    int twice = ig_nest_with(&state->builder, IG_OP_LEFT_SHIFT, dtype, index, 1);
    return ig_nest_apply(&state->builder, IG_OP_ADD, dtype, twice, index);
}

/* The word that starts with a run of `count` elements. Unless the table has slack, what the word
 * has too much comes from before the run, but for the table's first, so that it stays inside the
 * table. */
static int gather_word(translation *state, const ig_instruction *gather, int offset, int count) {
    ig_nest_builder *builder = &state->builder;
    ig_dtype word = ig_word_for(gather->dtype, count), dtype = ig_nest_dtype(builder, offset);
    int excess = ig_width(word) / ig_width(gather->dtype) - count;
    if (state->fragment->hints[gather->access].has_slack) excess = 0;
    int back =
        excess ? ig_nest_with(builder, IG_OP_MINIMUM, dtype, offset, (ig_bits)excess) : IG_NONE;
    int value = add_access(
        state, gather, excess ? ig_nest_apply(builder, IG_OP_SUB, dtype, offset, back) : offset);
    builder->values[value].op.dtype = (uint8_t)word;
    builder->values[value].range = ig_interval_of(word);
    if (!excess) return value;
    back = ig_nest_with(builder, IG_OP_LEFT_SHIFT, word,
                        ig_nest_assume(builder, back, (ig_interval){0, excess}),
                        (ig_bits)__builtin_ctz(8U * (unsigned)ig_width(gather->dtype)));
    ig_nest_assume(builder, back, (ig_interval){0, 8 * ig_width(word) - 1});
    return ig_nest_apply(builder, IG_OP_RIGHT_SHIFT, word, value, back);
}

static int add_table(translation *state, const ig_instruction *gather, int index, int entries) {
    ig_nest_builder *builder = &state->builder;
    index = ig_nest_cast(builder, index, ig_unsigned_lane(gather->dtype));
    int count = ig_nest_add(builder, IG_NEST_LITERAL, IG_U32, IG_U32, IG_NONE, IG_NONE);
    builder->values[count].op.immediate = entries;
    int64_t distance;
    const port *found = find_port(state, gather->access, ig_width(gather->dtype), 0, &distance);
    int value = add_op_at(state, IG_NEST_TABLE, gather->dtype, index, found, distance);
    builder->values[value].op.operands[1] = (int16_t)count;
    return value;
}

/* The copies that take neighbouring elements, such as a pixel's channels, share one load. */
static int add_gather(translation *state, int number, int index) {
    ig_nest_builder *builder = &state->builder;
    const ig_instruction *gather = &state->kernel->instructions[number];
    int entries = ig_table_entries(state->kernel, gather, ig_lane_axes(state->schedule),
                                   builder->space->set->table_bytes);
    if (entries) return add_table(state, gather, index, entries);
    int axis = ig_gathered_run(state->kernel, gather, state->schedule->unrolled_axes);
    if (axis == IG_NONE) {
        int value = add_access(state, gather, offset_of(state, gather, index));
        if (ig_gathers_folds(state->kernel, gather, state->schedule))
            builder->values[value].op.op = IG_NEST_GATHER_FOLDS;
        if (ig_gathers_lanes(state->kernel, gather, state->schedule))
            builder->values[value].op.op = IG_NEST_GATHER_LANES;
        return value;
    }
    int *word = &state->sources[place_of(state, number) - state->at[axis] * state->weights[axis]];
    if (!state->at[axis])
        *word = gather_word(state, gather, offset_of(state, gather, index),
                            (int)state->kernel->sizes[axis]);
    ig_dtype dtype = ig_nest_dtype(builder, *word), own = ig_unsigned_lane(gather->dtype);
    int value = ig_nest_add(builder, IG_NEST_FIELD, dtype, own, *word, IG_NONE);
    builder->values[value].op.immediate = ig_width(own) * state->at[axis];
    value = ig_nest_cast(builder, ig_nest_assume(builder, value, ig_interval_of(own)), own);
    if (!ig_is_float(gather->dtype)) return ig_nest_cast(builder, value, gather->dtype);
    return ig_nest_add(builder, IG_OP_REINTERPRET, gather->dtype, own, value, IG_NONE);
}

/* The total that an instruction keeps in `totals`, which its row's first copy declares. */
static int total_of(translation *state, int *totals, int number, ig_op combine, ig_dtype dtype,
                    ig_dtype from) {
    unsigned kept = state->kernel->instructions[number].varies & ~state->kernel->row_axes;
    int *total = &totals[number * state->copies + copy_on(state, kept)];
    if (copy_on(state, state->kernel->row_axes)) return *total;
    *total = ig_nest_add(&state->builder, IG_NEST_TOTAL, dtype, from, IG_NONE, IG_NONE);
    state->builder.values[*total].op.immediate = (int32_t)combine;
    return *total;
}

static int accumulate(ig_nest_builder *builder, int total, ig_term term) {
    int value = ig_nest_add(builder, IG_NEST_ACCUMULATE, term.total, ig_nest_dtype(builder, term.a),
                            total, term.a);
    builder->values[value].op.operands[2] = (int16_t)term.b;
    builder->values[value].op.immediate = term.op;
    return value;
}

static int add_scan(translation *state, int number, int value) {
    const ig_instruction *scan = &state->kernel->instructions[number];
    ig_term term = ig_plain_term(&state->builder, scan->combine, scan->dtype, value);
    int total = total_of(state, state->sources, number, scan->combine, scan->dtype, scan->dtype);
    value = accumulate(&state->builder, total, term);
    /* The interpreter's running extremes have plain NaNs, and need no further pass. */
    return ig_is_float(scan->dtype)
               ? ig_nest_apply(&state->builder, IG_OP_PLAIN_NAN, scan->dtype, value, IG_NONE)
               : value;
}

/* Returns the total. */
static int add_terms(translation *state, int number, int value) {
    ig_nest_builder *builder = &state->builder;
    const ig_kernel *kernel = state->kernel;
    const ig_instruction *reduce = &kernel->instructions[number];
    ig_summation how = ig_choose_summation(builder->space->set, kernel, reduce,
                                           ig_lanes_in_row(kernel, state->schedule));
    int total = total_of(state, state->sources, number, reduce->combine, how.total, how.from);
    if (!how.takes_operands)
        accumulate(builder, total, ig_nest_term(builder, &how, value, IG_NONE));
    for (int link = reduce->operands[0]; how.takes_operands && link != IG_NONE;
         link = kernel->instructions[link].operands[2]) {
        int a = operand_of(state, &kernel->instructions[link], 0);
        int b = operand_of(state, &kernel->instructions[link], 1);
        accumulate(builder, total, ig_nest_term(builder, &how, a, b));
    }
    return total;
}

/* The links that end here are one dot product, unless they lie in different fragments or stages. */
static int add_link(translation *state, const ig_instruction *link, int a, int b) {
    ig_nest_builder *builder = &state->builder;
    ig_dtype dtype = link->dtype;
    int firsts[2] = {a, IG_NONE}, seconds[2] = {b, IG_NONE};
    bool is_dot = link->immediate > 0 && !ig_multiplies_wide(builder->space->set);
    const ig_instruction *before =
        is_dot && link->immediate == 2 ? ig_operand_of(state->kernel, link, 2) : link;
    if (before != link && before->op == IG_OP_MUL_ADD && !before->row_value) {
        link = before;
        firsts[1] = operand_of(state, link, 0);
        seconds[1] = operand_of(state, link, 1);
    }
    int c = operand_of(state, link, 2);
    if (is_dot && c != IG_NONE && builder->values[c].op.op == IG_NEST_UNZIP)
        return ig_nest_dot_pairs(builder, dtype, firsts, seconds, c);
    int value = is_dot ? ig_nest_dot_pairs(builder, dtype, firsts, seconds, IG_NONE)
                       : ig_nest_apply(builder, IG_OP_MUL, dtype, a, b);
    return c == IG_NONE ? value : ig_nest_apply(builder, IG_OP_ADD, dtype, value, c);
}

/* The first place of the best is the last at which an element beat all before it. The instruction's
 * access gives the place. */
static int add_candidate(translation *state, int number, int value) {
    ig_nest_builder *builder = &state->builder;
    const ig_kernel *kernel = state->kernel;
    ig_instruction position = kernel->instructions[number];
    ig_op combine = position.combine;
    ig_dtype dtype = dtype_of_operand(state, &position);
    int width = ig_interval_width((ig_interval){0, ig_kernel_points(kernel, kernel->row_axes) - 1});
    position.op = IG_OP_IOTA;
    position.dtype = ig_integer_dtype((int)ig_larger(width, ig_width(dtype)), false);
    int best = total_of(state, state->sources, number, combine, dtype, dtype);
    int place =
        total_of(state, state->values, number, IG_OP_MAXIMUM, position.dtype, position.dtype);
    int wins = ig_nest_apply(builder, combine == IG_OP_MINIMUM ? IG_OP_LOWER : IG_OP_GREATER, dtype,
                             value, best);
    accumulate(builder, best, ig_plain_term(builder, combine, dtype, value));
    int found = ig_nest_apply(builder, IG_OP_MUL, position.dtype, wins,
                              add_access(state, &position, IG_NONE));
    accumulate(builder, place, ig_plain_term(builder, IG_OP_MAXIMUM, position.dtype, found));
    return place;
}

/* Only the last factor can be read from memory. */
static int add_fma(ig_nest_builder *builder, int total, int a, int b) {
    ig_dtype dtype = ig_nest_dtype(builder, total);
    bool swaps = builder->values[a].op.op == IG_OP_LOAD && builder->values[a].op.from == dtype;
    int value = ig_nest_add(builder, IG_OP_FMA, dtype, dtype, total, swaps ? b : a);
    builder->values[value].op.operands[2] = (int16_t)(swaps ? a : b);
    return value;
}

static int add_instruction(translation *state, int number) {
    ig_nest_builder *builder = &state->builder;
    const ig_instruction *instruction = &state->kernel->instructions[number];
    ig_dtype dtype = instruction->dtype;
    int a = operand_of(state, instruction, 0), b = operand_of(state, instruction, 1);
    switch (instruction->op) {
    case IG_OP_CONSTANT: return ig_nest_constant(builder, dtype, instruction->immediate);
    case IG_OP_IOTA: return add_access(state, instruction, IG_NONE);
    case IG_OP_LOAD: return add_load(state, instruction);
    case IG_OP_CHECK:
    case IG_OP_STORE: return add_access(state, instruction, ig_nest_cast(builder, a, dtype));
    case IG_OP_GATHER: return add_gather(state, number, a);
    case IG_OP_REDUCE: return add_terms(state, number, a);
    case IG_OP_SCAN: return add_scan(state, number, a);
    case IG_OP_FROM_HALF: return ig_nest_from_half(builder, a);
    case IG_OP_MUL_ADD: return add_link(state, instruction, a, b);
    case IG_OP_FMA: return add_fma(builder, a, b, operand_of(state, instruction, 2));
    case IG_OP_SATURATE:
        a = ig_nest_cast(builder, a, dtype_of_operand(state, instruction));
        return ig_nest_add(builder, IG_OP_SATURATE, dtype, ig_nest_dtype(builder, a), a, IG_NONE);
    case IG_OP_ARG_REDUCE: return add_candidate(state, number, a);
    case IG_OP_WHERE: return ig_nest_where(builder, dtype, a, b, operand_of(state, instruction, 2));
    case IG_OP_CAST:
        return builder->values[a].is_mask && !ig_is_float(dtype) ? a
                                                                 : ig_nest_cast(builder, a, dtype);
    case IG_OP_REINTERPRET:
        a = ig_nest_cast(builder, a, dtype_of_operand(state, instruction));
        return ig_nest_add(builder, IG_OP_REINTERPRET, dtype, dtype, a, IG_NONE);
    default: {
        /* With their operands in one order, the tables of a byte's fields are found equal. */
        bool swaps = state->key != IG_NONE && state->keys[instruction->operands[0]] == IG_NONE &&
                     ig_op_has(instruction->op, IG_COMMUTATIVE);
        return ig_nest_apply(builder, instruction->op, dtype_of_operand(state, instruction),
                             swaps ? b : a, swaps ? a : b);
    }
    }
}

static int value_in_hand(void *user, int number) {
    translation *state = user;
    return ig_nest_assume(&state->builder, state->values[place_of(state, number)],
                          state->kernel->instructions[number].range);
}

/* What the lookups leave unused is dropped later. */
static int add_value(translation *state, int number) {
    ig_nest_builder *builder = &state->builder;
    int key = state->keys[number];
    if (key == IG_NONE || key == number) return add_instruction(state, number);
    int mask = ig_key_mask(&state->kernel->instructions[key]),
        lanes = builder->space->set->vector_bytes / 4;
    int *tables = state->tables[place_of(state, number)];
    state->key = key;
    for (state->half = 0; state->half <= (mask >= lanes); state->half++)
        tables[state->half] = add_instruction(state, number);
    state->key = IG_NONE;
    if (state->kernel->instructions[number].dtype != IG_F32) return add_instruction(state, number);
    int index = ig_nest_index(&(ig_key_source){builder, state->kernel, value_in_hand, state}, key);
    if (mask < lanes)
        return ig_nest_add(builder, IG_LANE_PERMUTE, IG_F32, IG_U32, index, tables[0]);
    int value = ig_nest_add(builder, IG_LANE_PERMUTE_PAIR, IG_F32, IG_U32, index, tables[0]);
    builder->values[value].op.operands[2] = (int16_t)tables[1];
    return value;
}

/* A whole copy at a time keeps few values live. */
static void add_stage(translation *state, const ig_stage *stage) {
    const ig_kernel *kernel = state->kernel;
    for (int copy = 0; copy < state->copies; copy++) {
        for (int axis = 0; axis < kernel->rank; axis++)
            if (state->weights[axis])
                state->at[axis] = copy / state->weights[axis] % (int)kernel->sizes[axis];
        for (int k = 0; k < stage->count; k++) {
            int number = stage->instructions[k];
            const ig_instruction *instruction = &kernel->instructions[number];
            unsigned rows = ig_is_reduction(instruction->op) ? kernel->row_axes : 0;
            if (copy_on(state, instruction->varies | rows) != copy) continue;
            int value = add_value(state, number);
            state->values[place_of(state, number)] = value;
        }
    }
}

static bool has_effect(const ig_nest_op *op) {
    return op->op == IG_OP_STORE || op->op == IG_OP_CHECK || op->op == IG_NEST_ACCUMULATE ||
           op->op == IG_NEST_PREFETCH;
}

/* Numbers the ops that are needed from 0, gives the rest IG_NONE, and returns how many. */
static int number_ops(const ig_nest_builder *builder) {
    ig_nest_value *values = builder->values;
    for (int value = builder->count - 1; value >= 0; value--) {
        if (!(values[value].number |= has_effect(&values[value].op))) continue;
        for (int k = 0; k < 3 && values[value].op.operands[k] != IG_NONE; k++)
            values[values[value].op.operands[k]].number = 1;
    }
    int count = 0;
    for (int value = 0; value < builder->count; value++)
        values[value].number = values[value].number ? count++ : IG_NONE;
    return count;
}

static void list_loops(const translation *state, ig_bound_nest *bound) {
    const ig_vector_schedule *schedule = state->schedule;
    ig_nest *nest = bound->nest;
    nest->lane_loop = nest->fold_loop = IG_NONE;
    for (int rows = 0; rows < 2; rows++) {
        nest->kept_loops = nest->loop_count;
        for (int axis = 0; axis < state->kernel->rank; axis++) {
            if (!(schedule->loop_axes >> axis & 1) || ig_is_row_axis(state->kernel, axis) != rows)
                continue;
            if (axis == schedule->lane_axis) nest->lane_loop = nest->loop_count;
            if (axis == schedule->fold_axis) nest->fold_loop = nest->loop_count;
            bound->loop_axes[nest->loop_count++] = axis;
        }
    }
}

/* The first ports get registers, so those that the innermost loop uses come first. */
static void list_ports(const translation *state, ig_bound_nest *bound) {
    ig_nest *nest = bound->nest;
    for (int pass = 0, count = 0; pass < 2; pass++)
        for (port *each = state->ports; each < state->ports + state->port_count; each++) {
            const int64_t *strides = state->kernel->accesses[each->binding.access].map.strides;
            for (int loop = 0; loop < nest->loop_count; loop++)
                if (strides[bound->loop_axes[loop]]) each->own.loops |= (uint16_t)(1U << loop);
            bool moves_innermost = 2 * each->own.loops >> nest->loop_count;
            if ((each->is_gathered || moves_innermost) == pass) continue;
            each->number = count++;
            ((ig_nest_port *)ig_nest_ports(nest))[each->number] = each->own;
            bound->bindings[each->number] = each->binding;
            for (int loop = 0; loop < nest->loop_count; loop++)
                bound->scalars[ig_stride_scalar(nest, each->number, loop)] =
                    strides[bound->loop_axes[loop]] * each->own.width;
        }
}

/* Equal constants share a parameter, and so a register. */
static int32_t parameter_for(const ig_bound_nest *bound, ig_bits bits) {
    int64_t *parameters = &bound->scalars[ig_parameter_scalar(bound->nest, 0)];
    int32_t number = 0;
    while (number < bound->nest->parameter_count && parameters[number] != (int64_t)bits) number++;
    if (number == bound->nest->parameter_count)
        parameters[bound->nest->parameter_count++] = (int64_t)bits;
    return number;
}

static void list_ops(const translation *state, const ig_bound_nest *bound) {
    const ig_nest_value *values = state->builder.values;
    for (const ig_nest_value *value = values; value < values + state->builder.count; value++) {
        if (value->number == IG_NONE) continue;
        ig_nest_op *op = &bound->nest->ops[value->number];
        *op = value->op;
        for (int k = 0; k < 3 && op->operands[k] != IG_NONE; k++)
            op->operands[k] = (int16_t)values[op->operands[k]].number;
        if (op->port != IG_NONE) op->port = (int16_t)state->ports[op->port].number;
        if (op->op == IG_OP_CONSTANT) op->immediate = parameter_for(bound, value->bits);
    }
}

static ig_bound_nest finish(translation *state) {
    ig_workspace *space = state->builder.space;
    const ig_kernel *kernel = state->kernel;
    const ig_vector_schedule *schedule = state->schedule;
    ig_nest head = {
        .isa = (int32_t)space->set->isa,
        .lanes = schedule->lanes,
        .fold = schedule->fold,
        .idle = schedule->idle,
        .op_count = number_ops(&state->builder),
        .port_count = state->port_count,
        .stage_count = kernel->stage_count,
        .lanes_in_row = ig_is_row_axis(kernel, schedule->lane_axis),
        .fold_in_row = schedule->fold > 1 && ig_is_row_axis(kernel, schedule->fold_axis),
        .overlaps = schedule->overlaps,
        .overwrites = state->fragment->overwrites,
        .has_long_rows = kernel->sizes[schedule->lane_axis] >= 8 * (int64_t)schedule->lanes};
    for (int stage = 0; stage < kernel->stage_count; stage++)
        head.per_point |= kernel->stages[stage].per_point << stage;
    ig_bound_nest bound = {.nest = ig_workspace_reserve(space, ig_nest_bytes(&head)),
                           .bindings = IG_WORKSPACE_NEW(space, ig_binding, state->port_count)};
    *bound.nest = head;
    list_loops(state, &bound);
    bound.scalars =
        IG_WORKSPACE_NEW(space, int64_t, ig_parameter_scalar(bound.nest, head.op_count));
    list_ports(state, &bound);
    list_ops(state, &bound);
    return bound;
}

ig_bound_nest ig_translate(ig_workspace *space, const ig_fragment *fragment,
                           const ig_vector_schedule *schedule) {
    const ig_kernel *kernel = &fragment->kernel;
    translation state = {.builder = {.space = space},
                         .fragment = fragment,
                         .kernel = kernel,
                         .schedule = schedule,
                         .copies = 1,
                         .keys = ig_find_lookup_keys(space, kernel, schedule),
                         .key = IG_NONE};
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        if (!(schedule->unrolled_axes >> axis & 1)) continue;
        state.weights[axis] = state.copies;
        state.copies *= (int)kernel->sizes[axis];
    }
    state.values = IG_WORKSPACE_NEW(space, int, kernel->instruction_count *state.copies);
    state.tables = ig_workspace_reserve(
        space, sizeof *state.tables * (size_t)(kernel->instruction_count * state.copies));
    state.sources = IG_WORKSPACE_NEW(space, int, kernel->instruction_count *state.copies);
    IG_MAKE_ROOM(space, state.builder.values, state.builder.capacity, kernel->instruction_count);
    for (; state.builder.stage < kernel->stage_count; state.builder.stage++)
        add_stage(&state, &kernel->stages[state.builder.stage]);
    return finish(&state);
}
