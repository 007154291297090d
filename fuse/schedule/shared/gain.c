#include "fuse/schedule/shared/gain.h"

#include <math.h>
#include <stdlib.h>

#include "fuse/schedule/cost.h"

/* An H100 makes about 17 million additions in a microsecond. */
enum {
    CACHED_BYTE_COST = 3,
    BYTE_COST = 6,       /* beyond the cache */
    VECTOR_COST = 16,    /* finding a vector's coordinates */
    SHARED_ROW_COST = 3, /* finding, and starting to load, one row of a stencil */
    ROW_COST = 8,        /* the same in global memory */
    BORDER_COST = 8,     /* more, if it has any */
    STAGE_COST = 16,     /* for each thread of a block: a member's loop and its barrier */
    TILE_COST = 40,      /* and the start and the end of the block */
    IDLE_SHARE = 4,      /* a warp that waits at a barrier costs this part of one that works */
    RAMP_TILES = 2,      /* what a unit loses while its first tile starts and its last ends */
    LEAST_RUN = 64,      /* points in a row of a tile */
};

static bool is_intermediate(const ig_draft_region *draft, int buffer) {
    for (int k = 0; draft && k < draft->box_count; k++)
        if (draft->boxes[k].box.buffer == buffer) return true;
    return false;
}

/* Whether an earlier access of the same buffer lies within `distance`. */
static bool follows_another(const ig_kernel *kernel, const ig_access *own, int64_t distance) {
    for (const ig_access *other = kernel->accesses; other < own; other++)
        if (other->buffer == own->buffer && llabs(other->map.offset - own->map.offset) <= distance)
            return true;
    return false;
}

/* Narrow values share a word, and a cast of an integer is free. `draft` may be NULL. */
static double vector_cost(const ig_draft_region *draft, const ig_kernel *kernel, int lanes) {
    double cost = VECTOR_COST;
    for (const ig_instruction *own = kernel->instructions;
         own < kernel->instructions + kernel->instruction_count; own++) {
        bool is_float = ig_is_float(own->dtype);
        if (own->op == IG_OP_CAST && !is_float) continue;
        int width =
            is_float || own->range.low < 0 ? 4 : (int)ig_lesser(ig_interval_width(own->range), 4);
        bool is_single = own->access != IG_NONE || own->op == IG_OP_MUL_ADD;
        cost += lanes * width / 4.0 * (is_single ? 1 : ig_op_cost(own->op, own->dtype, false));
        if (own->access == IG_NONE) continue;
        const ig_access *access = &kernel->accesses[own->access];
        if (follows_another(kernel, access, IG_VECTOR_BYTES)) continue;
        cost += (is_intermediate(draft, access->buffer) ? SHARED_ROW_COST : ROW_COST) +
                (access->border_count ? BORDER_COST : 0);
    }
    return cost;
}

/* Of the buffers that the kernel uses in global memory. */
static double bytes_moved(const ig_plan *plan, const ig_draft_region *draft,
                          const ig_kernel *kernel) {
    double bytes = 0;
    for (const ig_access *own = kernel->accesses; own < kernel->accesses + kernel->access_count;
         own++) {
        if (own->buffer == IG_NONE || is_intermediate(draft, own->buffer) ||
            follows_another(kernel, own, INT64_MAX))
            continue;
        const ig_buffer *buffer = &plan->buffers[own->buffer];
        int64_t most = ig_kernel_points(kernel, ~0U) * kernel->access_count;
        bytes += (double)ig_lesser(buffer->count, most) * ig_width(buffer->dtype);
    }
    return bytes;
}

/* The lesser of arithmetic and traffic mostly hides behind the greater. */
static double launch_cost(const ig_plan *plan, double arithmetic, double bytes) {
    const ig_gpu_target *gpu = &plan->target.gpu;
    double traffic = bytes * (2 * bytes > (double)gpu->cache_bytes ? BYTE_COST : CACHED_BYTE_COST);
    return (double)ig_launch_cost(gpu) + hypot(arithmetic, traffic);
}

double ig_cost_alone(const ig_plan *plan, const ig_step *step) {
    const ig_kernel *kernel = &step->kernel;
    double vectors = (double)ig_count_vectors(kernel, step->grid, ~0U);
    return launch_cost(plan, vectors * vector_cost(NULL, kernel, step->grid->lanes),
                       bytes_moved(plan, NULL, kernel));
}

static int64_t vectors_in_box(const ig_draft_member *member) {
    ig_kernel box = member->tiled.kernel;
    for (int level = 0; level < member->tiled.rank; level++)
        box.sizes[member->tiled.axes[level]] = member->ranges[level].extent;
    ig_grid grid = {.lanes = member->grid.lanes, .aligned_store = IG_NONE};
    return ig_count_vectors(&box, &grid, ~0U);
}

static double tile_cost(const ig_draft_region *draft, const double *vector_costs) {
    double cost = IG_BLOCK * TILE_COST;
    for (int number = 0; number < draft->member_count; number++) {
        int64_t vectors = vectors_in_box(&draft->members[number]);
        int64_t busy = ig_align_up(vectors, IG_WARP), idle = ig_align_up(vectors, IG_BLOCK) - busy;
        cost += ((double)busy + (double)idle / (double)IDLE_SHARE) * vector_costs[number] +
                IG_BLOCK * STAGE_COST;
    }
    return cost;
}

/* The tiles of the busiest unit. */
static double turns_of(const ig_plan *plan, const ig_draft_region *draft) {
    int64_t tiles = 1;
    for (int level = 0; level < draft->rank; level++) tiles *= draft->tile_counts[level];
    return (double)ig_divide_up(tiles, plan->target.gpu.compute_units);
}

/* Moves on to the next tile whose sides are powers of two, or half as much again. */
static bool next_tile(const ig_draft_region *draft, int64_t *sides) {
    const int64_t *sizes = draft->members->tiled.kernel.sizes;
    for (int level = draft->rank - 1; level >= 0; level--) {
        if (sides[level] < sizes[level] && sides[0] * sides[1] * sides[2] < IG_REGION_BYTES) {
            sides[level] += ig_larger(ig_power_below(sides[level]) / 2, 1);
            return true;
        }
        sides[level] = 1;
    }
    return false;
}

/* A narrow tile would waste most of each cache line, and a small one most of its threads. */
static bool is_worth_trying(const ig_draft_region *draft, const int64_t *sides) {
    const ig_kernel *output = &draft->members->tiled.kernel;
    int64_t whole = 1;
    for (int axis = draft->rank; axis < output->rank; axis++) whole *= output->sizes[axis];
    return sides[draft->rank - 1] * whole >= LEAST_RUN &&
           sides[0] * sides[1] * sides[2] * whole >= 2 * IG_BLOCK;
}

double ig_choose_tile(const ig_plan *plan, ig_draft_region *draft) {
    double vector_costs[IG_MOST_SHARING] = {0}, bytes = 0, least = INFINITY;
    for (int number = 0; number < draft->member_count; number++) {
        const ig_draft_member *member = &draft->members[number];
        vector_costs[number] = vector_cost(draft, &member->tiled.kernel, member->grid.lanes);
        bytes += bytes_moved(plan, draft, &member->tiled.kernel);
    }
    int64_t sides[IG_TILE_RANK] = {1, 1, 1}, best[IG_TILE_RANK] = {0};
    do {
        if (!is_worth_trying(draft, sides) || !ig_infer_boxes(draft, sides)) continue;
        double cost = tile_cost(draft, vector_costs) * (turns_of(plan, draft) + (double)RAMP_TILES);
        if (cost >= least) continue;
        least = cost;
        memcpy(best, sides, sizeof best);
    } while (next_tile(draft, sides));
    if (isinf(least)) return least;
    ig_infer_boxes(draft, best);
    /* Any launch has its ramps, so here they are a part of what that costs. */
    double turns = turns_of(plan, draft) * plan->target.gpu.compute_units;
    return launch_cost(plan, tile_cost(draft, vector_costs) * turns, bytes);
}
