/* Turns a fragment into a nest: copies its instructions for the unrolled axes, gives their accesses
 * ports, and takes out the numbers. */
#include <stdlib.h>

#include "exec/cpu/emitter/idioms.h"
#include "exec/cpu/emitter/instruction_set.h"
#include "exec/sizes.h"

/* Accesses this many elements apart share a port, as the taps of a filter along a row do. */
enum { NEAR = 64 };

typedef struct port {
    ig_binding binding;
    ig_nest_port own;
    bool is_gathered, is_loaded;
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
    int *values, *bests;      /* by instruction and copy */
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

static int operand_of(translation *state, const ig_instruction *instruction, int k) {
    if (instruction->operands[k] == IG_NONE) return IG_NONE;
    const ig_instruction *operand = &state->kernel->instructions[instruction->operands[k]];
    int value = state->values[place_of(state, instruction->operands[k])];
    return ig_is_reduction(operand->op) ? ig_nest_cast(&state->builder, value, operand->dtype)
                                        : value;
}

static ig_dtype dtype_of_operand(const translation *state, const ig_instruction *instruction) {
    return state->kernel->instructions[instruction->operands[0]].dtype;
}

static bool move_together(const translation *state, const ig_access *one, const ig_access *other) {
    for (int axis = 0; axis < state->kernel->rank; axis++)
        if (!state->weights[axis] && one->map.strides[axis] != other->map.strides[axis])
            return false;
    return one->buffer == other->buffer;
}

/* Sets `distance` to the elements from the port to the instruction's access in the copy in hand. */
static port *find_port(translation *state, const ig_instruction *instruction, int width,
                       int64_t *distance) {
    const ig_vector_schedule *schedule = state->schedule;
    const ig_access *accesses = state->kernel->accesses, *access = &accesses[instruction->access];
    int64_t offset = 0, lane_stride = access->map.strides[schedule->lane_axis];
    for (int axis = 0; axis < state->kernel->rank; axis++)
        offset += state->at[axis] * access->map.strides[axis];
    for (port *old = state->ports; old < state->ports + state->port_count; old++) {
        const ig_access *leader = &accesses[old->binding.access];
        *distance = access->map.offset + offset - leader->map.offset - old->binding.offset;
        if (old->own.width == width && llabs(*distance) <= ig_larger(NEAR, llabs(lane_stride)) &&
            move_together(state, access, leader))
            return old;
    }
    *distance = 0;
    IG_MAKE_ROOM(state->builder.space, state->ports, state->port_capacity, state->port_count + 1);
    int64_t fold_stride = schedule->fold > 1 ? access->map.strides[schedule->fold_axis] : 0;
    state->ports[state->port_count] = (port){.binding = {instruction->access, offset},
                                             .own = {.lane_stride = (int32_t)lane_stride,
                                                     .fold_stride = (int32_t)fold_stride,
                                                     .width = (uint8_t)width}};
    return &state->ports[state->port_count++];
}

static int add_access(translation *state, const ig_instruction *instruction, int operand) {
    ig_op op = instruction->op;
    int64_t distance;
    port *found = find_port(
        state, instruction,
        op == IG_OP_IOTA || op == IG_OP_CHECK ? 1 : ig_width(instruction->dtype), &distance);
    if (op == IG_OP_LOAD) {
        if (!found->is_loaded || distance < found->own.first) found->own.first = (int32_t)distance;
        if (!found->is_loaded || distance > found->own.last) found->own.last = (int32_t)distance;
        found->is_loaded = true;
    }
    found->is_gathered |= op == IG_OP_GATHER;
    found->own.streams |= state->fragment->streams[instruction->access];
    int value = ig_nest_add(&state->builder, (int)op, instruction->dtype, instruction->dtype,
                            operand, IG_NONE);
    state->builder.values[value].op.port = (int16_t)(found - state->ports);
    state->builder.values[value].op.immediate = (int32_t)distance;
    return value;
}

/* An index is multiplied by its step in vectors, so that each load needs only a scaled index. */
static int add_gather(translation *state, const ig_instruction *instruction, int index) {
    ig_nest_builder *builder = &state->builder;
    const ig_access *access = &state->kernel->accesses[instruction->access];
    index = ig_nest_cast(builder, index, dtype_of_operand(state, instruction));
    if (access->step != 1) {
        bool is_small = access->step >= 0 && (ig_wide)access->step * access->limit <= UINT32_MAX;
        ig_dtype dtype = is_small ? IG_U32 : IG_I64;
        index = ig_nest_apply(builder, IG_OP_MUL, dtype, ig_nest_cast(builder, index, dtype),
                              ig_nest_constant(builder, dtype, (ig_bits)access->step));
    }
    return add_access(state, instruction, index);
}

/* An index is usually clamped to the same bound, so the minimum costs nothing. */
static int add_check(translation *state, const ig_instruction *instruction, int a, int highest) {
    ig_nest_builder *builder = &state->builder;
    ig_dtype dtype = instruction->dtype;
    int excess =
        ig_width(dtype) == 8
            ? ig_nest_mask(builder, ig_nest_apply(builder, IG_OP_GREATER, dtype, a, highest), 8)
            : ig_nest_apply(builder, IG_OP_XOR, dtype, a,
                            ig_nest_apply(builder, IG_OP_MINIMUM, dtype, a, highest));
    if (ig_width(dtype) < 8) excess = ig_nest_cast(builder, excess, dtype);
    return add_access(state, instruction, excess);
}

static bool starts_row(const translation *state) {
    return !copy_on(state, state->kernel->row_axes);
}

static int add_term(translation *state, int number, int value) {
    ig_nest_builder *builder = &state->builder;
    const ig_kernel *kernel = state->kernel;
    const ig_instruction *reduce = &kernel->instructions[number];
    ig_term term = ig_choose_term(builder, reduce, value, ig_lanes_in_row(kernel, state->schedule),
                                  ig_kernel_points(kernel, kernel->row_axes));
    ig_dtype from = ig_nest_dtype(builder, term.a);
    int total = state->values[place_of(state, number)];
    if (starts_row(state)) {
        total = ig_nest_add(builder, IG_NEST_TOTAL, term.total, from, IG_NONE, IG_NONE);
        builder->values[total].op.immediate = (int32_t)reduce->combine;
    }
    int added = ig_nest_add(builder, IG_NEST_ACCUMULATE, term.total, from, total, term.a);
    builder->values[added].op.operands[2] = (int16_t)term.b;
    builder->values[added].op.immediate = term.op;
    return total;
}

/* These two have their one row axis unrolled. The place of the best is as wide as the best. */
static int add_candidate(translation *state, int number, int value) {
    ig_nest_builder *builder = &state->builder;
    const ig_instruction *instruction = &state->kernel->instructions[number];
    ig_dtype dtype = dtype_of_operand(state, instruction), place_dtype = ig_unsigned_lane(dtype);
    int own = place_of(state, number), best = state->bests[own];
    int place = ig_nest_constant(builder, place_dtype,
                                 (ig_bits)state->at[__builtin_ctz(state->kernel->row_axes)]);
    state->bests[own] = starts_row(state)
                            ? value
                            : ig_nest_apply(builder, instruction->combine, dtype, value, best);
    if (starts_row(state)) return place;
    int wins =
        ig_nest_apply(builder, instruction->combine == IG_OP_MINIMUM ? IG_OP_LOWER : IG_OP_GREATER,
                      dtype, value, best);
    return ig_nest_where(builder, place_dtype, wins, place, state->values[own]);
}

static int add_scanned(translation *state, int number, int value) {
    const ig_instruction *scan = &state->kernel->instructions[number];
    if (starts_row(state)) return value;
    int before = place_of(state, number) - state->weights[__builtin_ctz(state->kernel->row_axes)];
    return ig_nest_apply(&state->builder, scan->combine, scan->dtype, state->values[before], value);
}

static int add_instruction(translation *state, int number) {
    ig_nest_builder *builder = &state->builder;
    const ig_instruction *instruction = &state->kernel->instructions[number];
    ig_dtype dtype = instruction->dtype;
    int a = operand_of(state, instruction, 0), b = operand_of(state, instruction, 1);
    switch (instruction->op) {
    case IG_OP_CONSTANT: return ig_nest_constant(builder, dtype, instruction->immediate);
    case IG_OP_IOTA:
    case IG_OP_LOAD: return add_access(state, instruction, IG_NONE);
    case IG_OP_STORE: return add_access(state, instruction, ig_nest_cast(builder, a, dtype));
    case IG_OP_GATHER: return add_gather(state, instruction, a);
    case IG_OP_CHECK: return add_check(state, instruction, a, b);
    case IG_OP_REDUCE: return add_term(state, number, a);
    case IG_OP_ARG_REDUCE: return add_candidate(state, number, a);
    case IG_OP_SCAN: return add_scanned(state, number, a);
    case IG_OP_WHERE: return ig_nest_where(builder, dtype, a, b, operand_of(state, instruction, 2));
    case IG_OP_CAST:
        return builder->values[a].is_mask && !ig_is_float(dtype) ? a
                                                                 : ig_nest_cast(builder, a, dtype);
    case IG_OP_REINTERPRET:
        a = ig_nest_cast(builder, a, dtype_of_operand(state, instruction));
        return ig_nest_add(builder, IG_OP_REINTERPRET, dtype, dtype, a, IG_NONE);
    default:
        return ig_nest_apply(builder, instruction->op, dtype_of_operand(state, instruction), a, b);
    }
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
            int value = add_instruction(state, number);
            state->values[place_of(state, number)] = value;
        }
    }
}

static bool has_effect(const ig_nest_op *op) {
    return op->op == IG_OP_STORE || op->op == IG_OP_CHECK || op->op == IG_NEST_ACCUMULATE;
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
    for (int is_busy = 1, count = 0; is_busy >= 0; is_busy--)
        for (port *each = state->ports; each < state->ports + state->port_count; each++) {
            const int64_t *strides = state->kernel->accesses[each->binding.access].map.strides;
            for (int loop = 0; loop < nest->loop_count; loop++)
                if (strides[bound->loop_axes[loop]]) each->own.loops |= (uint16_t)(1U << loop);
            if ((each->is_gathered || 2 * each->own.loops >> nest->loop_count) != is_busy) continue;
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
    ig_nest head = {.vector_bytes = space->set->vector_bytes,
                    .lanes = schedule->lanes,
                    .fold = schedule->fold,
                    .op_count = number_ops(&state->builder),
                    .port_count = state->port_count,
                    .stage_count = kernel->stage_count,
                    .lanes_in_row = ig_is_row_axis(kernel, schedule->lane_axis),
                    .fold_in_row =
                        schedule->fold > 1 && ig_is_row_axis(kernel, schedule->fold_axis),
                    .overlaps = schedule->overlaps,
                    .overwrites = state->fragment->overwrites};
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
                         .copies = 1};
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        if (!(schedule->unrolled_axes >> axis & 1)) continue;
        state.weights[axis] = state.copies;
        state.copies *= (int)kernel->sizes[axis];
    }
    state.values = IG_WORKSPACE_NEW(space, int, kernel->instruction_count *state.copies);
    state.bests = IG_WORKSPACE_NEW(space, int, kernel->instruction_count *state.copies);
    IG_MAKE_ROOM(space, state.builder.values, state.builder.capacity, kernel->instruction_count);
    for (; state.builder.stage < kernel->stage_count; state.builder.stage++)
        add_stage(&state, &kernel->stages[state.builder.stage]);
    return finish(&state);
}
