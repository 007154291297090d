/* Chooses a nest's loops and boxes, and calls it. */
#include "exec/cpu/native/nest.h"

#include <stdlib.h>

#include "fuse/layout.h"

enum {
    FEWEST_LANES = 16,
    MOST_UNROLLED = 16,         /* points */
    MOST_INSTRUCTIONS = 768,    /* once unrolled; gcc takes about a millisecond for each */
    WIDEST_INTERLEAVING = 8,    /* lanes that lie further apart cost more to load than they gain */
    MOST_KEPT_BYTES = 32 << 10, /* a group's row values lie on the stack */
    LONG_ROW = 256,             /* pays for adding up its lanes */
    LONGEST_CHASE = 3,          /* gathers, each indexed by the one before */
    LONGEST_ROW_ALONE = 1024,   /* a longer one pays for the tiles' dispatch */
};

/* Whether wide tiles go straight from memory through compiled code and reductions. */
static bool is_direct(const ig_bytecode *tiled) {
    const ig_routine *routine = tiled->routines;
    for (const ig_tile_code *code = routine->codes; code < routine->codes + routine->count; code++)
        if (code->opcode != IG_CODE_NATIVE && code->opcode != IG_CODE_BIND &&
            code->opcode != IG_CODE_REDUCE && !code->per_row && !code->in_place && !code->remembers)
            return false;
    return tiled->geometry.tilings[true].width >= IG_LANE_GROUP;
}

/* Whether some access takes shorter steps along `axis` than along `lane_axis`. */
static bool is_interleaved(const ig_kernel *kernel, int axis, int lane_axis) {
    for (int access = 0; access < kernel->access_count; access++) {
        const int64_t *strides = kernel->accesses[access].map.strides;
        if (strides[axis] && llabs(strides[axis]) < llabs(strides[lane_axis])) return true;
    }
    return false;
}

/* The last of `axes` that fills vectors, or that would be too much to unroll. */
static int choose_lane_axis(const ig_kernel *kernel, unsigned axes) {
    int64_t points = 1;
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) continue;
        points *= kernel->sizes[axis];
        if (kernel->sizes[axis] >= FEWEST_LANES || points > MOST_UNROLLED) return axis;
    }
    return IG_NO_AXIS;
}

/* Whether an access that moves along some of `axes` is too sparse along the lanes to vectorise. */
static bool lanes_lie_apart(const ig_kernel *kernel, int lane_axis, unsigned axes) {
    for (int access = 0; access < kernel->access_count; access++) {
        const ig_map *map = &kernel->accesses[access].map;
        if (ig_map_axes(map) & axes && llabs(map->strides[lane_axis]) > WIDEST_INTERLEAVING)
            return true;
    }
    return false;
}

static bool takes_rows_alone(const ig_kernel *kernel, int lane_axis) {
    int last = kernel->rank - 1;
    return ig_is_row_axis(kernel, last) && kernel->sizes[last] >= FEWEST_LANES &&
           (lane_axis == IG_NO_AXIS || lanes_lie_apart(kernel, lane_axis, 1U << last));
}

/* The compiler sees that interleaved loads fill whole vectors only if they are in one loop body. */
static unsigned choose_unrolled(const ig_kernel *kernel, unsigned kept, int lane_axis) {
    unsigned axes = kept & ~((2U << lane_axis) - 1);
    for (int axis = IG_MAX_AXES - 1; axis >= 0; axis--)
        if (axis != lane_axis && is_interleaved(kernel, axis, lane_axis) &&
            ig_kernel_points(kernel, axes | 1U << axis) <= MOST_UNROLLED)
            axes |= 1U << axis;
    return axes;
}

/* Only tiles use every element of the cache lines that such a kernel touches. */
static bool transposes(const ig_kernel *kernel, const ig_nest *nest) {
    for (int axis = 0; axis < kernel->rank; axis++)
        if (nest->outer_axes >> axis & 1 && kernel->sizes[axis] >= FEWEST_LANES &&
            is_interleaved(kernel, axis, nest->lane_axis) &&
            lanes_lie_apart(kernel, nest->lane_axis, 1U << axis))
            return true;
    return false;
}

/* At most: an arg-reduction keeps two arrays, and a check one. */
static int64_t kept_bytes(const ig_kernel *kernel, const ig_nest *nest) {
    int64_t arrays = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        arrays += (ig_accumulates(instruction->op) || instruction->row_value) +
                  (instruction->op == IG_OP_ARG_REDUCE) + (instruction->op == IG_OP_CHECK);
    }
    return arrays * ig_kernel_points(kernel, nest->unrolled_axes & ~kernel->row_axes) *
           nest->group * 8;
}

static bool choose_loops(const ig_kernel *kernel, ig_nest *nest) {
    unsigned all = (1U << kernel->rank) - 1;
    unsigned rows = kernel->kind == IG_KERNEL_SCATTER ? 0 : kernel->row_axes, kept = all & ~rows;
    nest->lane_axis = choose_lane_axis(kernel, kept);
    if (rows && takes_rows_alone(kernel, nest->lane_axis)) {
        nest->lane_axis = IG_NO_AXIS;
        nest->outer_axes = kept;
        nest->row_axes = rows;
        return kernel->kind == IG_KERNEL_REDUCE && !ig_kernel_has(kernel, IG_OP_ARG_REDUCE) &&
               kernel->sizes[kernel->rank - 1] <= LONGEST_ROW_ALONE;
    }
    if (nest->lane_axis == IG_NO_AXIS) return false;
    nest->unrolled_axes = choose_unrolled(kernel, kept, nest->lane_axis);
    nest->outer_axes = kept & ~nest->unrolled_axes & ~(1U << nest->lane_axis);
    nest->row_axes = rows & ~nest->unrolled_axes;

    if (transposes(kernel, nest)) return false;

    int64_t lanes = kernel->sizes[nest->lane_axis];
    if (!nest->overwrites && kernel->kind != IG_KERNEL_SCATTER &&
        (rows || !lanes_lie_apart(kernel, nest->lane_axis, ~0U)))
        nest->group = lanes >= IG_LANE_GROUP ? IG_LANE_GROUP
                      : lanes % FEWEST_LANES == 0
                          ? lanes
                          : (int64_t)1 << (31 - __builtin_clz((unsigned)lanes));
    return (nest->group || !rows) && kept_bytes(kernel, nest) <= MOST_KEPT_BYTES;
}

/* For one pass over long rows, such as the sums of an image's channels. */
static bool choose_loops_along_rows(const ig_bytecode *tiled, ig_nest *nest) {
    const ig_kernel *kernel = tiled->kernel;
    unsigned all = (1U << kernel->rank) - 1;
    int axis = choose_lane_axis(kernel, all);
    if (kernel->kind != IG_KERNEL_REDUCE || kernel->stage_count != 2 ||
        kernel->stages[1].per_point || !tiled->total_count || tiled->routines->decider ||
        ig_kernel_has(kernel, IG_OP_ARG_REDUCE) || !ig_is_row_axis(kernel, axis) ||
        kernel->sizes[axis] < LONG_ROW || is_direct(tiled))
        return false;
    unsigned unrolled = choose_unrolled(kernel, all, axis);
    *nest = (ig_nest){.outer_axes = all & ~unrolled & ~(1U << axis),
                      .unrolled_axes = unrolled,
                      .lane_axis = axis,
                      .feeds_totals = true};
    return !transposes(kernel, nest);
}

/* Cuts the outermost loops first, into about as many boxes as the tiles have. */
static void choose_boxes(const ig_kernel *kernel, const ig_nest *nest, ig_geometry *geometry) {
    int64_t wanted = geometry->kept_boxes;
    geometry->kept_boxes = 1;
    for (int axis = 0; axis < kernel->rank; axis++) {
        int64_t size = kernel->sizes[axis], *box = &geometry->box[axis];
        int64_t unit = axis == nest->lane_axis ? IG_LANE_GROUP : 1;
        *box = size;
        if (axis != nest->lane_axis && !(nest->outer_axes >> axis & 1)) continue;
        *box = ig_round_up(ig_divide_up(size, ig_divide_up(wanted, geometry->kept_boxes)), unit);
        while (*box < size && size % *box && size % *box < unit) *box += unit;
        *box = ig_lesser(*box, size);
        geometry->kept_boxes *= ig_divide_up(size, *box);
    }
}

static bool overwrites(const ig_plan *plan, const ig_kernel *kernel) {
    for (int number = 0; number < kernel->access_count; number++)
        for (int earlier = 0; earlier < number; earlier++) {
            int one = kernel->accesses[number].buffer, other = kernel->accesses[earlier].buffer;
            if (one != IG_NONE && other != IG_NONE && one != other &&
                plan->buffers[one].slot == plan->buffers[other].slot)
                return true;
        }
    return false;
}

static bool move_together(const ig_nest *nest, const ig_access *one, const ig_access *other) {
    for (int axis = 0; axis < IG_MAX_AXES; axis++)
        if (!(nest->unrolled_axes >> axis & 1) &&
            one->map.strides[axis] != other->map.strides[axis])
            return false;
    return one->buffer == other->buffer;
}

static void assign_ports(const ig_kernel *kernel, ig_nest *nest) {
    for (int number = 0; number < kernel->access_count; number++) {
        const ig_access *access = &kernel->accesses[number];
        int port = 0;
        while (port < nest->port_count &&
               !move_together(nest, access, &kernel->accesses[nest->leaders[port]]))
            port++;
        nest->ports[number] = access->buffer == IG_NONE ? IG_NONE : port;
        if (nest->ports[number] == nest->port_count) nest->leaders[nest->port_count++] = number;
    }
    for (int number = 0; number < kernel->instruction_count; number++)
        if (kernel->instructions[number].op == IG_OP_SCATTER)
            nest->is_scattered[nest->ports[kernel->instructions[number].access]] = true;
}

/* A nest that shares bins or totals with the tiles keeps their boxes, which must hold the unrolled
 * axes whole. */
static bool keeps_boxes(const ig_kernel *kernel, const ig_nest *nest, const ig_geometry *geometry) {
    for (int axis = 0; axis < kernel->rank; axis++)
        if (nest->unrolled_axes >> axis & 1 && geometry->box[axis] < kernel->sizes[axis])
            return false;
    return true;
}

/* In a loop, a gather whose index comes from the one before waits for it, and in tiles many such
 * loads are under way at once: a binary search took five times as long. */
static bool chases_indices(ig_arena *arena, const ig_kernel *kernel) {
    int *depths = IG_NEW(arena, int, kernel->instruction_count);
    for (int number = 0; depths && number < kernel->instruction_count; number++) {
        const ig_instruction *instruction = &kernel->instructions[number];
        for (int k = 0; k < 3 && instruction->operands[k] != IG_NONE; k++)
            if (depths[instruction->operands[k]] > depths[number])
                depths[number] = depths[instruction->operands[k]];
        depths[number] += instruction->op == IG_OP_GATHER;
        if (depths[number] > LONGEST_CHASE) return true;
    }
    return !depths;
}

/* Where tiles stream their results, a nest finds out whether the cache would have held them. */
static bool choose_nest(const ig_bytecode *tiled, ig_nest *nest) {
    const ig_kernel *kernel = tiled->kernel;
    bool only_moves = !tiled->natives && tiled->geometry.tilings[true].width >= IG_LANE_GROUP;
    if (kernel->kind == IG_KERNEL_MAP && (only_moves || (is_direct(tiled) && !tiled->streams)))
        return false;
    if (choose_loops_along_rows(tiled, nest)) return keeps_boxes(kernel, nest, &tiled->geometry);
    *nest = (ig_nest){.overwrites = overwrites(tiled->plan, kernel)};
    if (!choose_loops(kernel, nest)) return false;
    return kernel->kind == IG_KERNEL_SCATTER ? keeps_boxes(kernel, nest, &tiled->geometry)
                                             : !tiled->geometry.split;
}

ig_bytecode *ig_assemble_nest(ig_arena *arena, const ig_bytecode *tiled) {
    const ig_kernel *kernel = tiled->kernel;
    ig_nest nest;
    if (ig_depends_on_order(kernel) || chases_indices(arena, kernel) ||
        !choose_nest(tiled, &nest) ||
        ig_kernel_points(kernel, nest.unrolled_axes) * kernel->instruction_count >
            MOST_INSTRUCTIONS)
        return NULL;
    assign_ports(kernel, &nest);
    ig_bytecode made = *tiled;
    made.natives = NULL;
    if (!nest.feeds_totals) {
        made.routine_count = made.operand_count = made.total_count = 0;
        made.register_bytes = made.row_bytes = 0;
        made.streams = false;
        if (kernel->kind != IG_KERNEL_SCATTER) choose_boxes(kernel, &nest, &made.geometry);
    }
    made.geometry.replicas = 1;
    made.nest = ig_arena_copy(arena, &nest, sizeof nest);
    return made.nest ? ig_arena_copy(arena, &made, sizeof made) : NULL;
}

void ig_run_nest(const ig_thread_frame *frame) {
    const ig_bytecode *bytecode = frame->bytecode;
    const ig_nest *nest = bytecode->nest;
    void *ports[IG_MAX_ACCESSES];
    for (int port = 0; port < nest->port_count; port++) {
        const ig_access *access = &bytecode->kernel->accesses[nest->leaders[port]];
        char *memory = frame->bins && nest->is_scattered[port]
                           ? frame->bins + bytecode->bin_offsets[nest->leaders[port]]
                           : frame->buffers[access->buffer];
        ports[port] =
            memory + access->map.offset * ig_width(bytecode->plan->buffers[access->buffer].dtype);
    }
    nest->function(ports, nest->parameters, frame->start, frame->end, frame->faults, frame->rows);
}
