#include "fuse/schedule/unrolling.h"

#include "fuse/schedule/axes.h"
#include "fuse/schedule/grid.h"
#include "fuse/schedule/tuning.h"

/* On an H100, jamming takes a product with weights of 4 bits from 152 us to 85. With wider weights
 * or fewer points it gains nothing. */
enum {
    JAMMED_ROWS = 4,
    JAMMED_POINTS = 1024, /* for each thread */
    SHARED_WIDTHS = 8,    /* bytes that rows share, for each of their own */
};

static bool has_room_to_unroll(const ig_kernel *kernel, ig_unrolling unrolling) {
    int64_t instructions = 0, accesses = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *own = &kernel->instructions[number];
        int64_t copies = own->varies >> unrolling.axis & 1 ? unrolling.copies : 1;
        instructions += own->op == IG_OP_REDUCE ? 2 * unrolling.copies : copies;
        accesses += own->access == IG_NONE ? 0 : copies;
    }
    return instructions <= IG_MOST_OPS && accesses <= IG_MAX_ACCESSES;
}

/* Threads of one lane each already move 4-byte channels well, but would repeat a pixel's work. */
static bool gains_from_pixels(const ig_kernel *kernel, int axis) {
    int shared = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *own = &kernel->instructions[number];
        if (own->op == IG_OP_STORE && ig_width(own->dtype) < 4) return true;
        shared += own->varies && !(own->varies >> axis & 1);
    }
    return 2 * shared >= kernel->instruction_count;
}

static int channel_axis(const ig_kernel *kernel) {
    int last = kernel->rank - 1;
    bool is_short =
        last && kernel->sizes[last] <= IG_TINY_AXIS && kernel->sizes[last - 1] >= IG_SHORT_AXIS;
    return is_short && gains_from_pixels(kernel, last) ? last : IG_NONE;
}

/* Whether the kernel only accumulates integers, whose order is free, and visits its rows once. */
static bool reduces_in_any_order(const ig_kernel *kernel) {
    for (int k = 0; k < kernel->stages->count; k++) {
        const ig_instruction *own = &kernel->instructions[kernel->stages->instructions[k]];
        if (own->op == IG_OP_ARG_REDUCE || own->op == IG_OP_STORE ||
            (own->op == IG_OP_REDUCE && ig_is_float(own->dtype)))
            return false;
    }
    return kernel->stage_count == 2 && kernel->stages->per_point;
}

/* A reduced axis along which the lanes' windows slide. Unrolled, one load serves all its terms. */
static int sliding_axis(const ig_kernel *kernel) {
    int last = kernel->rank - 1;
    if (ig_is_row_axis(kernel, last) || __builtin_popcount(kernel->row_axes) < 2 ||
        !reduces_in_any_order(kernel))
        return IG_NONE;
    for (int axis = last - 1; axis >= 0; axis--)
        for (int k = 0; k < kernel->access_count; k++) {
            const int64_t *strides = kernel->accesses[k].map.strides;
            if (ig_is_row_axis(kernel, axis) && kernel->sizes[axis] <= IG_SHORT_AXIS &&
                ig_is_near(strides[axis]) && ig_is_near(strides[last]))
                return axis;
        }
    return IG_NONE;
}

/* Whether the loads that the rows along an axis share are far wider than their own. The
 * first cache then bounds the kernel, as it does a product of floats with quantised weights. */
static bool mostly_share_loads(const ig_kernel *kernel, int axis) {
    int balance = 0;
    for (int number = 0; number < kernel->instruction_count; number++) {
        const ig_instruction *own = &kernel->instructions[number];
        if (own->op == IG_OP_LOAD && own->varies >> (kernel->rank - 1) & 1)
            balance += ig_width(own->dtype) * (own->varies >> axis & 1 ? -SHARED_WIDTHS : 1);
    }
    return balance >= 0;
}

/* A kept axis to unroll and jam, so that several long rows share loads in registers. */
static int jammed_axis(const ig_kernel *kernel) {
    if (kernel->stage_count != 2 || !kernel->stages->per_point ||
        !ig_is_row_axis(kernel, kernel->rank - 1) ||
        ig_kernel_points(kernel, kernel->row_axes) < IG_BLOCK)
        return IG_NONE;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (!ig_is_row_axis(kernel, axis) && kernel->sizes[axis] % JAMMED_ROWS == 0 &&
            kernel->sizes[axis] >= IG_LONG_AXIS && mostly_share_loads(kernel, axis))
            return axis;
    return IG_NONE;
}

ig_unrolling ig_choose_unrolling(const ig_target *target, const ig_kernel *kernel) {
    int64_t threads = (int64_t)target->gpu.compute_units * IG_BLOCK;
    int64_t points = threads ? ig_kernel_points(kernel, ~0U) / threads : 0;
    bool reduces = kernel->kind == IG_KERNEL_REDUCE;
    if (points < IG_FEW_LANES || (!reduces && kernel->kind != IG_KERNEL_MAP))
        return (ig_unrolling){0};
    ig_unrolling chosen = {.axis = reduces ? sliding_axis(kernel) : channel_axis(kernel)};
    if (chosen.axis != IG_NONE)
        chosen.copies = kernel->sizes[chosen.axis];
    else if (reduces && points >= JAMMED_POINTS && (chosen.axis = jammed_axis(kernel)) != IG_NONE)
        chosen.copies = JAMMED_ROWS;
    return chosen.copies && has_room_to_unroll(kernel, chosen) ? chosen : (ig_unrolling){0};
}
