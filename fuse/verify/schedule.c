/* The rules of schedule/tiles.h and schedule/grid.h. */
#include "fuse/schedule/grid.h"
#include "fuse/schedule/tiles.h"
#include "fuse/verify/verifier.h"

static int64_t size_on(const ig_kernel *kernel, int axis) {
    return axis == IG_NO_AXIS ? 1 : kernel->sizes[axis];
}

static bool is_tile_axis(const ig_kernel *kernel, int axis) {
    return axis == IG_NO_AXIS || ig_is_below(axis, kernel->rank);
}

static void verify_tiling(ig_verifier *verifier, const ig_kernel *kernel, const ig_tiling *tile) {
    ig_require(verifier,
               is_tile_axis(kernel, tile->inner) && is_tile_axis(kernel, tile->outer) &&
                   (tile->inner != tile->outer || tile->inner == IG_NO_AXIS),
               "a tile needs two axes of the kernel");
    ig_require(verifier,
               ig_is_below(tile->width - 1, size_on(kernel, tile->inner)) &&
                   ig_is_below(tile->rows - 1, size_on(kernel, tile->outer)),
               "a tile is empty, or larger than the kernel");
    ig_require(verifier, tile->pitch >= tile->width, "a tile's rows overlap");
}

static int64_t count_boxes(const ig_kernel *kernel, const ig_schedule *schedule, unsigned axes) {
    int64_t count = 1;
    for (int axis = 0; axis < kernel->rank; axis++)
        if (axes >> axis & 1) count *= ig_divide_up(kernel->sizes[axis], schedule->box[axis]);
    return count;
}

void ig_verify_schedule(ig_verifier *verifier, const ig_kernel *kernel,
                        const ig_schedule *schedule) {
    static const ig_split_kind splits[] = {[IG_KERNEL_MAP] = IG_SPLIT_NONE,
                                           [IG_KERNEL_REDUCE] = IG_SPLIT_PARTIALS,
                                           [IG_KERNEL_SCAN] = IG_SPLIT_CHAINED,
                                           [IG_KERNEL_SCATTER] = IG_SPLIT_BINS};
    for (int stage = 0; stage < kernel->stage_count; stage++)
        verify_tiling(verifier, kernel, &schedule->tilings[kernel->stages[stage].per_point]);
    for (int axis = 0; axis < kernel->rank; axis++)
        ig_require(verifier, ig_is_below(schedule->box[axis] - 1, kernel->sizes[axis]),
                   "a box is empty, or larger than the kernel");
    ig_require(verifier,
               schedule->kept_boxes == count_boxes(kernel, schedule, ~kernel->row_axes) &&
                   schedule->parts == count_boxes(kernel, schedule, kernel->row_axes),
               "the tasks do not cover the kernel");
    ig_split_kind split = splits[kernel->kind];
    if (split == IG_SPLIT_BINS && ig_depends_on_order(kernel)) split = IG_SPLIT_ORDERED_BINS;
    bool is_split = schedule->parts > 1 || schedule->replicas > 1;
    ig_require(verifier, schedule->split == (is_split ? split : IG_SPLIT_NONE),
               "the split does not suit the kernel");
    ig_require(verifier, schedule->shares == 1 || (kernel->kind == IG_KERNEL_SCATTER && !is_split),
               "only a scatter that is not split has shares");
    ig_require(verifier, ig_is_below(schedule->threads - 1, ig_task_count(schedule)),
               "there are more threads than tasks, or none");
}

static bool is_power_up_to(int64_t number, int64_t most) {
    return ig_is_below(number - 1, most) && !(number & (number - 1));
}

static bool has_buffer_at(const ig_kernel *kernel, int access) {
    return ig_is_below(access, kernel->access_count) && kernel->accesses[access].buffer != IG_NONE;
}

void ig_verify_grid(ig_verifier *verifier, const ig_kernel *kernel, const ig_grid *grid) {
    ig_require(verifier, is_power_up_to(grid->lanes, IG_VECTOR_BYTES) && grid->depth > 0,
               "a thread has a wrong number of lanes or vectors");
    ig_require(verifier,
               grid->aligned_store == IG_NONE || has_buffer_at(kernel, grid->aligned_store),
               "vectors are aligned to no store");
    if (grid->tile.axis != IG_NONE)
        ig_require(verifier,
                   kernel->kind == IG_KERNEL_MAP &&
                       ig_is_below(grid->tile.axis, kernel->rank - 1) && grid->tile.height > 0 &&
                       grid->tile.width > 0,
                   "a shared tile needs two axes of a map");
    if (kernel->kind != IG_KERNEL_REDUCE && kernel->kind != IG_KERNEL_SCAN) return;
    const ig_subgroups *subgroups = &grid->subgroups;
    ig_require(verifier, is_power_up_to(subgroups->size, IG_BLOCK) && subgroups->parts > 0,
               "subgroups do not divide a block");
    ig_require(verifier, !subgroups->looks_back || verifier->plan->target.gpu.forward_progress,
               "looking back could hang on this target");
}
