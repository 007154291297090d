/* Tries each pair of a lane axis and a folded axis at a few lengths of step, and counts the
 * instructions that each would run. */
#include "fuse/schedule/vectors.h"

#include <math.h>
#include <stdlib.h>

#include "fuse/schedule/cost.h"
#include "fuse/schedule/short_axes.h"

static bool folds_rows(const ig_kernel *kernel, const ig_vector_schedule *schedule) {
    return kernel->row_axes & ig_axis_bit(schedule->fold_axis);
}

int ig_lanes_in_row(const ig_kernel *kernel, const ig_vector_schedule *schedule) {
    if (ig_is_row_axis(kernel, schedule->lane_axis)) return IG_ALL_LANES;
    return folds_rows(kernel, schedule) ? schedule->fold : 1;
}

static int64_t stride_of(const ig_kernel *kernel, const ig_instruction *instruction, int axis) {
    return axis == IG_NONE ? 0 : kernel->accesses[instruction->access].map.strides[axis];
}

int ig_gathered_run(const ig_kernel *kernel, const ig_instruction *gather, unsigned unrolled_axes) {
    const ig_access *access = &kernel->accesses[gather->access];
    unsigned axes = unrolled_axes & ~kernel->instructions[gather->operands[0]].varies;
    for (int axis = 0; axis < kernel->rank; axis++) {
        int64_t count = kernel->sizes[axis];
        if (axes >> axis & 1 && access->map.strides[axis] == 1 &&
            (access->limit - 1) * access->step >= count && count * ig_width(gather->dtype) <= 8)
            return axis;
    }
    return IG_NONE;
}

int ig_table_entries(const ig_kernel *kernel, const ig_instruction *gather, unsigned axes,
                     int64_t most_bytes) {
    const ig_access *access = &kernel->accesses[gather->access];
    int width = ig_width(gather->dtype);
    bool fits = access->limit * width <= most_bytes && (width > 1 || access->limit <= 256);
    return fits && access->step == 1 && !(ig_map_axes(&access->map) & axes) ? (int)access->limit
                                                                            : 0;
}

bool ig_gathers_lanes(const ig_kernel *kernel, const ig_instruction *gather,
                      const ig_vector_schedule *schedule) {
    return schedule->fold == 1 && stride_of(kernel, gather, schedule->lane_axis) == 1 &&
           !(ig_operand_of(kernel, gather, 0)->varies & ig_axis_bit(schedule->lane_axis));
}

bool ig_gathers_folds(const ig_kernel *kernel, const ig_instruction *gather,
                      const ig_vector_schedule *schedule) {
    return stride_of(kernel, gather, schedule->fold_axis) == 1 &&
           !(kernel->instructions[gather->operands[0]].varies & ig_axis_bit(schedule->fold_axis));
}

/* What no schedule changes. */
typedef struct facts {
    const ig_fragment *fragment;
    const ig_kernel *kernel;
    ig_vector_sizes sizes;
    unsigned axes;      /* those with more than one position */
    unsigned near_axes; /* those whose strides may be built in */
    bool is_in_order;   /* an arg-reduction or a scan, so that no vector may run along a row */
    bool counts_points; /* a sum or a product */
    bool only_maps;     /* it accumulates nothing, and its accesses are loads and stores */
    bool gathers;
} facts;

static bool is_fixed(const facts *all, int axis) {
    return !((all->fragment->cut_axes | all->fragment->loose_axes) >> axis & 1);
}

static bool is_whole(const facts *all, int axis) {
    return is_fixed(all, axis) && ig_fits_in_step(all->kernel->sizes[axis]);
}

static facts find_facts(const ig_fragment *fragment, ig_vector_sizes sizes) {
    const ig_kernel *kernel = &fragment->kernel;
    facts all = {.fragment = fragment,
                 .kernel = kernel,
                 .sizes = sizes,
                 .only_maps = kernel->kind == IG_KERNEL_MAP};
    for (int axis = 0; axis < kernel->rank; axis++)
        all.axes |= (unsigned)(kernel->sizes[axis] > 1) << axis;
    all.near_axes = all.axes & ~fragment->loose_axes;
    for (const ig_stage *stage = kernel->stages; stage < kernel->stages + kernel->stage_count;
         stage++)
        for (int k = 0; k < stage->count; k++) {
            const ig_instruction *instruction = &kernel->instructions[stage->instructions[k]];
            all.is_in_order |= ig_accumulates(instruction->op) && instruction->op != IG_OP_REDUCE;
            all.only_maps &= instruction->access == IG_NONE || instruction->op == IG_OP_LOAD ||
                             instruction->op == IG_OP_STORE;
            all.gathers |= instruction->op == IG_OP_GATHER;
            all.counts_points |=
                instruction->op == IG_OP_REDUCE && ig_op_has(instruction->combine, IG_MODULAR);
            for (int axis = 0; axis < kernel->rank && instruction->access != IG_NONE; axis++)
                if (llabs(stride_of(kernel, instruction, axis)) >
                    IG_LONGEST_STRIDE / ig_width(instruction->dtype))
                    all.near_axes &= ~(1U << axis);
        }
    return all;
}

/* The width of the lanes that an instruction works in. Sums along vectors widen as they add. */
static int lane_width(const ig_kernel *kernel, const ig_instruction *instruction, int in_row) {
    if (instruction->op == IG_OP_DIV_IN_F64) return 8;
    if (instruction->op == IG_OP_REDUCE && in_row >= 8 && ig_width(instruction->dtype) == 4 &&
        ig_operand_of(kernel, instruction, 0)->op == IG_OP_MUL_ADD)
        return 2;
    bool by_operand = ig_op_has(instruction->op, IG_GIVES_BOOL) ||
                      instruction->op == IG_OP_ARG_REDUCE ||
                      (instruction->op == IG_OP_REDUCE && in_row >= 8 &&
                       ig_width(kernel->instructions[instruction->operands[0]].dtype) <= 2);
    return ig_width(by_operand ? kernel->instructions[instruction->operands[0]].dtype
                               : instruction->dtype);
}

static int widest_lane(const facts *all, const ig_vector_schedule *schedule) {
    const ig_kernel *kernel = all->kernel;
    int widest = 1, in_row = ig_lanes_in_row(kernel, schedule);
    unsigned axes = ig_lane_axes(schedule);
    for (const ig_stage *stage = kernel->stages; stage < kernel->stages + kernel->stage_count;
         stage++)
        for (int k = 0; k < stage->count && (stage->per_point || kernel->stage_count == 1); k++) {
            const ig_instruction *instruction = &kernel->instructions[stage->instructions[k]];
            if (instruction->varies & axes || ig_is_reduction(instruction->op))
                widest = (int)ig_larger(widest, lane_width(kernel, instruction, in_row));
        }
    return widest;
}

/* The instructions that bring one vector's elements together, or take them apart. */
static double shuffles(ig_vector_sizes sizes, int width, int64_t lane_stride, int64_t fold_stride,
                       int fold) {
    if (fold == 1
            ? lane_stride == 1 || lane_stride == 0
            : fold_stride == 1 && (lane_stride == fold || fold * width % sizes.vector_bytes == 0))
        return 0;
    int64_t elements = sizes.segment_bytes / width, run = ig_lesser(fold, elements);
    int64_t runs = ig_divide_up(elements, run), reach = (run - 1) * llabs(fold_stride) + 1;
    if (fold > 1 && lane_stride == fold_stride) return 0.25; /* windows overlap, and are shared */
    int64_t apart = runs * ig_lesser(run, ig_divide_up(reach, elements));
    int64_t together = ig_divide_up((runs - 1) * llabs(lane_stride) + reach, elements);
    /* Folds seldom start where a window does. */
    return fmin((double)apart, (double)together + (fold > 1 && together > 1) * 0.5) *
           sizes.vector_bytes / sizes.segment_bytes;
}

/* Whether the stores of one step to this buffer leave elements between them untouched. */
static bool leaves_gaps(const ig_kernel *kernel, const ig_stage *stage,
                        const ig_vector_schedule *schedule, const ig_instruction *store) {
    int64_t written = 0, stride = llabs(stride_of(kernel, store, schedule->lane_axis));
    for (int k = 0; k < stage->count; k++) {
        const ig_instruction *other = &kernel->instructions[stage->instructions[k]];
        written += other->op == IG_OP_STORE &&
                   kernel->accesses[other->access].buffer == kernel->accesses[store->access].buffer;
    }
    for (int axis = 0; axis < kernel->rank; axis++) {
        int64_t own = llabs(stride_of(kernel, store, axis));
        if (own && own < stride && schedule->unrolled_axes >> axis & 1)
            written *= kernel->sizes[axis];
        if (own && own < stride && axis == schedule->fold_axis)
            written *= schedule->fold - schedule->idle;
    }
    return written < stride;
}

static double gathering_cost(const facts *all, const ig_vector_schedule *schedule,
                             const ig_instruction *gather, int lanes, int fold) {
    const ig_kernel *kernel = all->kernel;
    int width = ig_width(gather->dtype), in_vector = all->sizes.vector_bytes / width;
    int most = all->sizes.table_bytes, whole = lanes / in_vector;
    int bytes = width * ig_table_entries(kernel, gather, ig_lane_axes(schedule), most);
    if (bytes)
        return (double)(ig_divide_up((int64_t)lanes * fold, in_vector) * IG_SEQUENCE_COST *
                        ig_divide_up(4 * bytes, most));
    if (ig_gathers_lanes(kernel, gather, schedule)) return 2 * (whole + lanes % in_vector);
    int axis = ig_gathered_run(kernel, gather, schedule->unrolled_axes);
    int run = ig_gathers_folds(kernel, gather, schedule) ? ig_fold_run(fold, width) : 1;
    return 2.0 * lanes * fold / (axis == IG_NONE ? run : (double)kernel->sizes[axis]);
}

/* Of one copy of an instruction, in one step of a stage. */
static double instructions_in(const facts *all, const ig_stage *stage,
                              const ig_vector_schedule *schedule,
                              const ig_instruction *instruction) {
    const ig_kernel *kernel = all->kernel;
    int in_row = ig_lanes_in_row(kernel, schedule), width = lane_width(kernel, instruction, in_row);
    int fold = stage->per_point || !folds_rows(kernel, schedule) ? schedule->fold : 1;
    int lanes =
        stage->per_point || !ig_is_row_axis(kernel, schedule->lane_axis) ? schedule->lanes : 1;
    bool is_reduction = ig_is_reduction(instruction->op);
    bool repeats = all->sizes.vector_bytes % (fold * width) == 0 ||
                   fold * width % all->sizes.vector_bytes == 0;
    if (!is_reduction && repeats && !(instruction->varies >> schedule->lane_axis & 1)) lanes = 1;
    double vectors = (double)ig_divide_up((int64_t)lanes * fold * width, all->sizes.vector_bytes);
    if (instruction->op == IG_OP_GATHER)
        return gathering_cost(all, schedule, instruction, lanes, fold);
    if (instruction->op == IG_OP_MUL && instruction->dtype == IG_I32) return 2 * vectors;
    /* A distance is three instructions, unless one sums eight of them along a row. */
    if (instruction->op == IG_OP_DISTANCE && in_row < 8) return 3 * vectors;
    if (instruction->op != IG_OP_LOAD && instruction->op != IG_OP_STORE)
        return vectors * ig_op_cost(instruction->op, instruction->dtype, false);
    int64_t fold_stride = stride_of(kernel, instruction, schedule->fold_axis);
    double moves = shuffles(all->sizes, width, stride_of(kernel, instruction, schedule->lane_axis),
                            fold_stride, fold);
    /* The controls of a long chain of shuffles no longer stay in registers beside the totals. */
    int segments = all->sizes.vector_bytes / all->sizes.segment_bytes;
    if (kernel->kind != IG_KERNEL_MAP) moves += fmax(moves - IG_TINY_AXIS * segments, 0);
    if (instruction->op == IG_OP_STORE && schedule->idle) moves = fmax(moves, 2);
    if (moves > 0 && instruction->op == IG_OP_STORE &&
        leaves_gaps(kernel, stage, schedule, instruction))
        return 3.0 * lanes * (fold_stride == 1 ? __builtin_popcount((unsigned)fold) + 1 : fold);
    /* Each further piece of a vector that is not full is moved, and then shuffled. */
    int rest = lanes * fold * width % all->sizes.vector_bytes;
    return vectors * (1 + moves) + 2 * (__builtin_popcount((unsigned)rest) - (rest != 0));
}

static double steps_along(const facts *all, const ig_vector_schedule *schedule, int axis) {
    int64_t size = all->kernel->sizes[axis];
    if (axis == schedule->fold_axis) return (double)size / schedule->fold;
    if (axis != schedule->lane_axis) return (double)size;
    if (schedule->overlaps) return (double)ig_divide_up(size, schedule->lanes);
    return (double)size / schedule->lanes + (size % schedule->lanes != 0);
}

static double steps_over(const facts *all, const ig_vector_schedule *schedule, unsigned axes) {
    double steps = 1;
    for (axes &= schedule->loop_axes; axes; axes &= axes - 1)
        steps *= steps_along(all, schedule, __builtin_ctz(axes));
    return steps;
}

/* Loops over rows are inside the others. */
static unsigned innermost(const facts *all, unsigned axes) {
    if (axes & all->kernel->row_axes) axes &= all->kernel->row_axes;
    return axes ? (unsigned)ig_power_below(axes) : 0;
}

static double finishing_cost(const facts *all, const ig_vector_schedule *schedule, double vectors) {
    if (ig_is_row_axis(all->kernel, schedule->lane_axis))
        return (double)IG_WHOLE_FOLD_COST + vectors;
    if (!folds_rows(all->kernel, schedule)) return vectors;
    return (double)IG_SEQUENCE_COST * (fmin(vectors / 2, schedule->lanes) + log2(schedule->fold));
}

/* Adds the stage's instructions in one step to `size`, and returns those that a call runs. A chain
 * of ops waits for each in turn, which counts as one more vector of each. */
static double stage_cost(const facts *all, const ig_stage *stage,
                         const ig_vector_schedule *schedule, double *size) {
    const ig_kernel *kernel = all->kernel;
    unsigned axes = schedule->loop_axes & (stage->per_point ? ~0U : ~kernel->row_axes);
    unsigned inner = innermost(all, axes);
    double in_step = IG_SEQUENCE_COST, in_loop = 2 * IG_ROW_COST, finishing = 0, totals = 0;
    for (int k = 0; k < stage->count; k++) {
        const ig_instruction *instruction = &kernel->instructions[stage->instructions[k]];
        if (instruction->op == IG_OP_CONSTANT) continue;
        bool is_reduction = ig_is_reduction(instruction->op);
        unsigned varies = instruction->varies | (is_reduction ? kernel->row_axes : 0);
        double one = instructions_in(all, stage, schedule, instruction);
        double own = one * (double)ig_kernel_points(kernel, varies & schedule->unrolled_axes);
        if (is_reduction && schedule->idle) own *= 1.5; /* idle lanes are masked */
        *size += own;
        *(varies & inner || !inner ? &in_step : &in_loop) += own + 1;
        if (instruction->access != IG_NONE && varies & inner) in_loop += 1;
        if (!is_reduction) continue;
        double copies =
            (double)ig_kernel_points(kernel, instruction->varies & schedule->unrolled_axes);
        finishing += finishing_cost(all, schedule, one) * copies;
        totals += one / ig_op_cost(instruction->op, instruction->dtype, false) * copies;
    }
    /* A total that has no register is loaded and stored in each step. */
    if (axes & kernel->row_axes && !ig_is_row_axis(kernel, schedule->lane_axis))
        in_step += 3 * fmax(totals - all->sizes.registers * 0.75, 0);
    return in_step * steps_over(all, schedule, axes) +
           in_loop * steps_over(all, schedule, axes & ~inner) +
           finishing * steps_over(all, schedule, axes & ~kernel->row_axes);
}

/* Makes the candidate the best if it gains enough. Its step may be large if it is the first. */
static void consider(const facts *all, ig_vector_schedule candidate, ig_vector_schedule *best) {
    const ig_kernel *kernel = all->kernel;
    candidate.loop_axes = all->axes & ~candidate.unrolled_axes;
    if (candidate.lanes == kernel->sizes[candidate.lane_axis] && is_whole(all, candidate.lane_axis))
        candidate.loop_axes &= ~ig_axis_bit(candidate.lane_axis);
    if (candidate.fold_axis != IG_NONE && candidate.fold >= kernel->sizes[candidate.fold_axis])
        candidate.loop_axes &= ~ig_axis_bit(candidate.fold_axis);
    double size = 0;
    for (int stage = 0; stage < kernel->stage_count; stage++)
        candidate.cost += stage_cost(all, &kernel->stages[stage], &candidate, &size);
    candidate.cost /= (double)ig_kernel_points(kernel, ~0U);
    if (size > (double)IG_LARGEST_STEP) candidate.cost *= size / (double)IG_LARGEST_STEP;
    if (candidate.cost < best->cost * (1 - (double)IG_LEAST_GAIN / 100)) *best = candidate;
}

/* In bytes: four vectors, or more of those that are too short to hide a loop's own instructions. */
static int longest_step(const facts *all) {
    return (int)ig_larger(4 * all->sizes.vector_bytes, 128);
}

static void try_lengths(const facts *all, ig_vector_schedule candidate, ig_vector_schedule *best) {
    int64_t size = all->kernel->sizes[candidate.lane_axis];
    int widest = widest_lane(all, &candidate), bytes = all->sizes.vector_bytes;
    int most = ig_lanes_in_row(all->kernel, &candidate) > 1 && candidate.fold > 1
                   ? IG_MOST_VECTORS
                   : longest_step(all) / bytes;
    if (is_whole(all, candidate.lane_axis) &&
        size * candidate.fold * widest <= (int64_t)IG_MOST_VECTORS * bytes) {
        candidate.lanes = (int)size;
        consider(all, candidate, best);
    }
    for (int vectors = 1, tried = 0; vectors <= most; vectors *= 2, tried = candidate.lanes) {
        candidate.lanes = ig_power_below(
            ig_lesser(vectors * bytes / widest / ig_power_below(candidate.fold), size));
        if (candidate.lanes != tried) consider(all, candidate, best);
    }
}

/* Whether some access takes shorter steps along `axis` than along `other`. */
static bool is_interleaved(const ig_kernel *kernel, int axis, int other) {
    for (int access = 0; access < kernel->access_count; access++) {
        const int64_t *strides = kernel->accesses[access].map.strides;
        if (strides[axis] && llabs(strides[axis]) < llabs(strides[other])) return true;
    }
    return false;
}

static bool has_room_for_copies(const ig_kernel *kernel, unsigned axes) {
    int64_t copies = ig_kernel_points(kernel, axes);
    return copies <= IG_MOST_COPIES &&
           copies * kernel->instruction_count <= 2 * (int64_t)IG_MOST_COPIES * IG_MOST_OPS;
}

/* Copies pay where they share loads and stores with each other, or spare a short inner loop. */
static unsigned choose_unrolled(const facts *all, const ig_vector_schedule *candidate) {
    const ig_kernel *kernel = all->kernel;
    unsigned axes = 0;
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        if (axis == candidate->lane_axis || axis == candidate->fold_axis ||
            !(all->axes & ig_axis_bit(axis)) || !is_whole(all, axis) ||
            !has_room_for_copies(kernel, axes | 1U << axis))
            continue;
        if (is_interleaved(kernel, axis, candidate->lane_axis) ||
            (ig_is_row_axis(kernel, axis) ? all->near_axes >> axis & 1
                                          : axis > candidate->lane_axis))
            axes |= 1U << axis;
    }
    return axes;
}

/* A short kept axis, outside the lanes, whose copies would share work that changes with the lanes;
 * as a mask, or 0. A dense load is no such work: it is an operand of the op that uses it. */
static unsigned sharing_axis(const facts *all, const ig_vector_schedule *candidate) {
    const ig_kernel *kernel = all->kernel;
    unsigned shared = 0;
    for (int k = 0; k < kernel->stages->count; k++) {
        const ig_instruction *own = &kernel->instructions[kernel->stages->instructions[k]];
        bool is_free = own->op == IG_OP_LOAD && stride_of(kernel, own, candidate->lane_axis) == 1;
        if (own->varies & ig_axis_bit(candidate->lane_axis) && !is_free) shared |= ~own->varies;
    }
    shared &= all->axes & ~(kernel->row_axes | candidate->unrolled_axes);
    for (int axis = candidate->lane_axis - 1; axis >= 0; axis--)
        if (shared >> axis & 1 && axis != candidate->fold_axis && is_whole(all, axis) &&
            has_room_for_copies(kernel, candidate->unrolled_axes | ig_axis_bit(axis)))
            return ig_axis_bit(axis);
    return 0;
}

static void try_fold(const facts *all, ig_vector_schedule candidate, int axis, int64_t fold,
                     ig_vector_schedule *best) {
    candidate.fold_axis = axis;
    candidate.fold = (int)fold;
    unsigned interleaved = choose_unrolled(all, &candidate);
    candidate.unrolled_axes = interleaved;
    try_lengths(all, candidate, best);
    candidate.unrolled_axes |= sharing_axis(all, &candidate);
    if (candidate.unrolled_axes != interleaved) try_lengths(all, candidate, best);
}

/* The stride along the lanes of the first access that is dense along `axis`, or 0. */
static int64_t period_of_loads(const ig_kernel *kernel, int lane_axis, int axis) {
    for (int access = 0; access < kernel->access_count; access++)
        if (kernel->accesses[access].map.strides[axis] == 1)
            return kernel->accesses[access].map.strides[lane_axis];
    return 0;
}

/* The rows in a vector are halved until each is one lane, so they have a power of two of lanes. */
static void try_folds(const facts *all, ig_vector_schedule candidate, int axis,
                      ig_vector_schedule *best) {
    const ig_kernel *kernel = all->kernel;
    int64_t size = kernel->sizes[axis];
    bool is_row = ig_is_row_axis(kernel, axis);
    if (ig_is_row_axis(kernel, candidate.lane_axis) ? !is_row : is_row && all->is_in_order) return;
    if (!is_row || ig_is_row_axis(kernel, candidate.lane_axis)) {
        if (size <= IG_LONG_AXIS) try_fold(all, candidate, axis, size, best);
        int64_t period = all->only_maps ? period_of_loads(kernel, candidate.lane_axis, axis) : 0;
        candidate.idle = (int)(period - size);
        if (size <= IG_TINY_AXIS && period > size && period <= 2 * size)
            try_fold(all, candidate, axis, period, best);
        return;
    }
    int64_t fold = size & -size, vector = all->sizes.vector_bytes;
    if (fold > 1) try_fold(all, candidate, axis, ig_lesser(fold, longest_step(all)), best);
    if (fold > vector) try_fold(all, candidate, axis, vector, best);
}

/* The order of a float sum leaves only one choice: whether several rows share a step. */
static void try_summed_lanes(const facts *all, ig_vector_schedule *best) {
    ig_vector_schedule candidate = {.lane_axis = all->kernel->rank - 1,
                                    .fold_axis = IG_NONE,
                                    .lanes = all->fragment->summed_lanes,
                                    .fold = 1};
    if (all->is_in_order || !(all->near_axes & ig_axis_bit(candidate.lane_axis))) return;
    consider(all, candidate, best);
    candidate.unrolled_axes = sharing_axis(all, &candidate);
    if (candidate.unrolled_axes) consider(all, candidate, best);
}

/* A row of any other length is filled up to a power of two with idle lanes, which its totals leave
 * out. Otherwise lanes would cross the rows, and each load be a shuffle of as many vectors. */
static void try_filled_rows(const facts *all, ig_vector_schedule candidate, int axis,
                            ig_vector_schedule *best) {
    const ig_kernel *kernel = all->kernel;
    int64_t size = kernel->sizes[axis], fold = 2 * ig_power_below(size);
    if (!ig_is_row_axis(kernel, axis) || ig_is_row_axis(kernel, candidate.lane_axis) ||
        all->is_in_order || all->gathers || fold == 2 * size || fold > longest_step(all))
        return;
    candidate.idle = (int)(fold - size);
    try_fold(all, candidate, axis, fold, best);
}

bool ig_schedule_vectors(const ig_fragment *fragment, ig_vector_sizes sizes,
                         ig_vector_schedule *schedule) {
    facts all = find_facts(fragment, sizes);
    const ig_kernel *kernel = all.kernel;
    *schedule = (ig_vector_schedule){.cost = (double)INFINITY};
    if (fragment->summed_lanes) {
        try_summed_lanes(&all, schedule);
        return schedule->lanes;
    }
    for (int lane_axis = kernel->rank - 1; lane_axis >= 0; lane_axis--) {
        bool is_row = ig_is_row_axis(kernel, lane_axis);
        if (!(all.near_axes >> lane_axis & 1) || (is_row && all.is_in_order)) continue;
        ig_vector_schedule candidate = {
            .lane_axis = lane_axis,
            .overlaps = !fragment->overwrites && !(is_row ? all.counts_points : fragment->merges)};
        try_fold(&all, candidate, IG_NONE, 1, schedule);
        for (int axis = kernel->rank - 1; axis >= 0; axis--) {
            if (axis == lane_axis || !(all.near_axes >> axis & 1)) continue;
            if (is_whole(&all, axis)) try_folds(&all, candidate, axis, schedule);
            if (is_fixed(&all, axis)) try_filled_rows(&all, candidate, axis, schedule);
        }
    }
    return schedule->lanes;
}

double ig_least_cost(const ig_fragment *fragment, int vector_bytes) {
    const ig_kernel *kernel = &fragment->kernel;
    double cost = 0;
    for (const ig_stage *stage = kernel->stages; stage < kernel->stages + kernel->stage_count;
         stage++)
        for (int k = 0; k < stage->count && stage->per_point; k++) {
            const ig_instruction *instruction = &kernel->instructions[stage->instructions[k]];
            double vectors = lane_width(kernel, instruction, 1) / (double)vector_bytes;
            if (instruction->op == IG_OP_GATHER)
                cost += 2;
            else if (instruction->op == IG_OP_LOAD || instruction->op == IG_OP_STORE)
                cost += vectors;
            else
                cost += vectors * ig_op_cost(instruction->op, instruction->dtype, false);
        }
    return cost;
}
