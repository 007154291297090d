#include "fuse/schedule/calls.h"

#include <stdlib.h>
#include <string.h>

static const double transposing_cost = 0.4; /* instructions for each point */

static bool is_far(const ig_kernel *kernel, int axis) {
    for (int access = 0; access < kernel->access_count; access++)
        if (llabs(kernel->accesses[access].map.strides[axis]) > IG_LONG_AXIS) return true;
    return false;
}

/* Shortens the `axes`, the outermost first, until they have `points`. False if they had no more. */
static bool shorten(int64_t *extents, unsigned axes, int64_t points) {
    bool shortened = false;
    for (int axis = IG_MAX_AXES - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1)) continue;
        shortened |= extents[axis] > points;
        extents[axis] = ig_lesser(extents[axis], points);
        points /= extents[axis];
    }
    return shortened;
}

/* The most terms of every 64-bit sum that 32 bits can add up, or INT64_MAX if that is too few. */
static int64_t partial_terms(const ig_kernel *kernel) {
    int64_t terms = INT64_MAX;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *sum = &kernel->instructions[number];
        if (sum->op != IG_OP_REDUCE || sum->combine != IG_OP_ADD || ig_width(sum->dtype) != 8)
            continue;
        ig_wide bound = ig_interval_magnitude(ig_operand_of(kernel, sum, 0)->range);
        if (bound && bound <= INT32_MAX / IG_CALL_POINTS)
            terms = ig_lesser(terms, ig_align_down(INT32_MAX / (int64_t)bound, IG_CALL_POINTS));
    }
    return terms;
}

/* A step that goes down rows which lie far apart reads a little of each. Prefetchers follow only so
 * many such streams, so a call covers fewer of them, unless they fit in L1. */
bool ig_choose_call_extents(const ig_kernel *kernel, const ig_schedule *schedule, ig_caches caches,
                            bool may_exit, int64_t *extents) {
    int last = ig_last_axis(ig_long_axes(kernel));
    memcpy(extents, schedule->box, sizeof(int64_t) * IG_MAX_AXES);
    unsigned far = 0;
    int64_t streams = 1;
    for (int axis = 0; axis < last && !ig_is_row_axis(kernel, last); axis++) {
        if (!ig_is_row_axis(kernel, axis) || !is_far(kernel, axis)) continue;
        far |= 1U << axis;
        streams *= extents[axis];
    }
    int64_t rows = schedule->outgrows_cache ? IG_ROWS_FROM_MEMORY : IG_MOST_STREAMS / 2;
    bool is_whole = streams <= IG_MOST_STREAMS || ig_kernel_has(kernel, IG_OP_ARG_REDUCE) ||
                    !shorten(extents, far, ig_larger(rows, ig_l1_points(caches) / extents[last]));
    is_whole &= !shorten(extents, kernel->row_axes,
                         may_exit ? 2 * (int64_t)IG_CALL_POINTS : partial_terms(kernel));
    return is_whole && schedule->parts == 1;
}

/* The interpreter dispatches each code for each tile, takes a tile's rows one by one in its copy
 * loops and reductions, and must copy every access but a wide and dense one. Its values pass
 * through memory, so each op counts twice. Many rows are transposed in vectors, and few an element
 * at a time. */
double ig_cost_in_tiles(const ig_fragment *fragment, const ig_tiling *tiling, int vector_bytes) {
    const ig_kernel *kernel = &fragment->kernel;
    double in_row =
        (double)IG_DISPATCH_COST * (kernel->instruction_count + 1.0) / (double)tiling->rows;
    double in_point = 2 * ig_least_cost(fragment, vector_bytes);
    if (kernel->kind != IG_KERNEL_MAP) in_row += (double)(IG_ROW_COST + IG_WHOLE_FOLD_COST);
    if (kernel->kind == IG_KERNEL_REDUCE) in_row += (double)IG_WHOLE_FOLD_COST;
    if (ig_kernel_has(kernel, IG_OP_ARG_REDUCE) && !ig_is_row_axis(kernel, tiling->inner))
        in_point += 1;
    for (int access = 0; access < kernel->access_count; access++) {
        bool is_strided = llabs(kernel->accesses[access].map.strides[tiling->inner]) > 1;
        if (is_strided || tiling->width < IG_LANE_MULTIPLE) in_row += (double)IG_ROW_COST;
        if (is_strided) in_point += tiling->rows < IG_SHORT_AXIS ? 1 : transposing_cost;
    }
    return in_point + in_row / (double)tiling->width;
}
