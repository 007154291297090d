/* A region on a GPU: consecutive maps that are one launch. Each block takes a tile of the last, the
 * output, and computes what that needs of the others, halos included, into shared memory.
 *
 * Tiles lie along up to IG_TILE_RANK axes. Each member has one axis for each of those, and its
 * other axes are taken whole. An intermediate is read as an array of that rank, such as rows and
 * columns. Bounds inference, from the output back, gives every member and intermediate a box, which
 * is the same for all tiles but for where it starts. A member need not compute the points of its
 * box that lie outside its kernel: borders keep its consumers from reading those.
 *
 * The last vector of a producer's row may pass the end of its box, and its extra lanes may be
 * computed from anything. So a producer neither gathers nor checks. */
#ifndef INGOT_FUSE_SHARED_REGION_H
#define INGOT_FUSE_SHARED_REGION_H

#include "fuse/border.h"

enum {
    IG_TILE_RANK = 3,
    IG_REGION_BYTES = 31 << 10, /* of shared memory; every device has 32 KiB */
};

/* Along one axis, the tile numbered t has `extent` coordinates from `first` + t * `step` on. */
typedef struct ig_tile_range {
    int64_t first, extent, step;
} ig_tile_range;

/* The part of an intermediate that a block holds. */
typedef struct ig_shared_box {
    int buffer;
    int64_t pitches[IG_TILE_RANK]; /* of the whole buffer; the last is 1 */
    ig_tile_range ranges[IG_TILE_RANK];
    int64_t strides[IG_TILE_RANK]; /* in shared memory */
    int64_t offset;                /* there, in bytes. Boxes whose lives do not overlap may share */
} ig_shared_box;

typedef struct ig_shared_member {
    int axes[IG_TILE_RANK];
    ig_tile_range ranges[IG_TILE_RANK];
    /* The step's kernel, with the maps of intermediates leading into their boxes. Those maps take
     * each coordinate less t * step, and so are the same for all tiles. */
    ig_kernel kernel;
    /* Unless it is empty, the kernel is a copy whose load's last border changes nothing at these
     * last coordinates. They are whole vectors, and threads take the other points one each. */
    ig_span interior;
} ig_shared_member;

typedef struct ig_shared_region {
    int rank;
    int64_t tile_counts[IG_TILE_RANK];
    ig_shared_member *members;
    int box_count;
    ig_shared_box *boxes;
    int64_t bytes;
} ig_shared_region;

/* The number of a buffer's box, or IG_NONE. */
static inline int ig_find_shared_box(const ig_shared_region *region, int buffer) {
    int number = region->box_count - 1;
    while (number >= 0 && region->boxes[number].buffer != buffer) number--;
    return number;
}

/* The member's range along any axis of its kernel. */
static inline ig_tile_range ig_range_along(const ig_shared_region *region,
                                           const ig_shared_member *member, int axis) {
    for (int level = 0; level < region->rank; level++)
        if (member->axes[level] == axis) return member->ranges[level];
    return (ig_tile_range){0, member->kernel.sizes[axis], 0};
}

#endif
