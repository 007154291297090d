/* How the CPU walks a kernel's space. The space is cut into boxes, each a task for one thread, and
 * a box into tiles of two axes, each small enough for all its live values to stay in L1. */
#ifndef INGOT_FUSE_SCHEDULE_TILES_H
#define INGOT_FUSE_SCHEDULE_TILES_H

#include "fuse/schedule/cost.h"
#include "fuse/schedule/lanes.h"
#include "graph/core/sizes.h"

/* An axis of size 1 and stride 0, for a tile that has fewer than two. */
enum { IG_NO_AXIS = IG_MAX_AXES, IG_AXIS_SLOTS };

static inline int64_t ig_stride_on(const int64_t *strides, int axis) {
    return axis == IG_NO_AXIS ? 0 : strides[axis];
}

static inline int ig_last_axis(unsigned axes) {
    return axes ? 31 - __builtin_clz(axes) : IG_NO_AXIS;
}

/* The axes that have more than one position, or else the first. */
static inline unsigned ig_long_axes(const ig_kernel *kernel) {
    unsigned axes = 0;
    for (int axis = 0; axis < kernel->rank; axis++)
        axes |= (unsigned)(kernel->sizes[axis] > 1) << axis;
    return axes ? axes : 1;
}

typedef struct ig_tiling {
    int inner, outer;
    int64_t width, rows;
    int64_t pitch; /* above `width` where that lets stencils load whole tiles in place */
} ig_tiling;

static inline int64_t ig_tile_lanes(const ig_tiling *tiling) {
    return ig_align_up(tiling->rows * tiling->pitch, IG_LANE_MULTIPLE);
}

/* Fills in a tile's length on each of IG_AXIS_SLOTS axes. */
static inline void ig_tile_extents(const ig_tiling *tiling, int64_t *extents) {
    for (int axis = 0; axis < IG_AXIS_SLOTS; axis++) extents[axis] = 1;
    extents[tiling->outer] = tiling->rows;
    extents[tiling->inner] = tiling->width;
}

/* What happens where a row is longer than a box. */
typedef enum ig_split_kind {
    IG_SPLIT_NONE,
    IG_SPLIT_PARTIALS,     /* a reduction: each part has its own totals, which are then merged */
    IG_SPLIT_CHAINED,      /* a scan: each part finds its total, and waits for those before it */
    IG_SPLIT_BINS,         /* a scatter: each thread has its own copy of the target */
    IG_SPLIT_ORDERED_BINS, /* one that adds floats: each part has, and they are merged in order */
} ig_split_kind;

typedef struct ig_schedule {
    ig_tiling tilings[2]; /* by whether the stage is per point */
    int64_t box[IG_AXIS_SLOTS];
    int64_t kept_boxes, parts; /* a task is one part of the rows of one kept box */
    ig_split_kind split;
    bool outgrows_cache; /* the kernel touches more memory than the last level holds */
    int threads;
    int replicas; /* of a thread's bins */
    int shares;   /* of a scatter's indices. Each has a task, which skips the others' updates */
    int64_t kept_strides[IG_AXIS_SLOTS]; /* lay out a box's row values */
    int64_t kept_points;
    unsigned cut_axes; /* on which a launch may cover any range, and not only whole boxes */
} ig_schedule;

static inline int64_t ig_task_count(const ig_schedule *schedule) {
    return schedule->kept_boxes * schedule->parts * schedule->shares;
}

/* Whether each row of a tile has one index, and updates a run of the target. Short rows are indexed
 * an element at a time. */
static inline bool ig_scatters_rows(const ig_kernel *kernel, const ig_tiling *tiling,
                                    const ig_instruction *scatter) {
    return !(ig_operand_of(kernel, scatter, 0)->varies >> tiling->inner & 1) &&
           ig_stride_on(kernel->accesses[scatter->access].map.strides, tiling->inner) == 1 &&
           tiling->width >= IG_FEW_LANES;
}

/* Whether the instruction takes a list of indices or keys to a table that outgrows the caches. */
bool ig_has_far_table(const ig_plan *plan, const ig_kernel *kernel,
                      const ig_instruction *instruction);

struct ig_planner;

/* Schedules a kernel, any of whose axes may have size 1, for at most `threads`. The plan's buffers
 * must have their counts and dtypes. `cut_axes` are kept axes. A kernel that has some is not split,
 * unless it depends on order: the split is then the one that it would have had anyway. */
const ig_schedule *ig_schedule_kernel(struct ig_planner *planner, const ig_kernel *kernel,
                                      int threads, unsigned cut_axes);

#endif
