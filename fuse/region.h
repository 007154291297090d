/* A region is consecutive steps that a CPU runs tile by tile, each tile through all of them on one
 * thread. What they pass to each other then stays in the cache, and is never stored whole.
 *
 * A member's space is cut into slices, one for each point of its first few kept axes. A tile is an
 * equal share of the slices of every output: a member whose results outlive the region. Bounds
 * inference, from the outputs back, gives the slices that each other member must compute for it.
 *
 * Each thread has a sliding window on each intermediate buffer: a range of its positions. What the
 * tile before left there is used again, so only a thread's first tile computes its whole halo.
 *
 * An intermediate is periodic. Position p + count is the same element as p, and slice s +
 * slice_count of a member is slice s, with its intermediates one period on. A load that wraps
 * around a whole intermediate therefore needs no border, and may point beyond its ends. */
#ifndef INGOT_FUSE_REGION_H
#define INGOT_FUSE_REGION_H

#include "fuse/border.h"

enum {
    IG_MAX_MEMBERS = 32,
    IG_MAX_INTERMEDIATES = 32,
    IG_MAX_SLICED_AXES = 4,
    IG_WINDOW_ALIGNMENT =
        64, /* elements; a window starts on a multiple, and has as many to spare */
};

/* The positions of an intermediate that a member touches: `span` in its first slice, moved by
 * `strides` along the sliced axes. Those of a writer are positive, and never turn back. */
typedef struct ig_footprint {
    int intermediate;
    bool writes;
    bool wraps; /* it may leave its period; otherwise what lies outside is not touched */
    ig_span span;
    int64_t strides[IG_MAX_SLICED_AXES];
} ig_footprint;

/* The axes of a sort are its rows, and those of a matmul are its batch and then its rows, or else
 * its columns if it goes by those. */
typedef struct ig_member {
    bool is_output;
    int axis_count, axes[IG_MAX_SLICED_AXES];
    int64_t sizes[IG_MAX_SLICED_AXES];
    int64_t slice_count;
    int64_t unit; /* a tile's slices start on a multiple of this */
    int footprint_count;
    const ig_footprint *footprints;
} ig_member;

typedef struct ig_intermediate {
    int buffer;
    int64_t count;    /* the buffer's */
    int64_t capacity; /* of a window, in elements */
    int64_t offset;   /* of the window in a thread's memory, in bytes */
} ig_intermediate;

typedef struct ig_region {
    int member_count, intermediate_count;
    ig_member *members; /* one for each step */
    ig_intermediate *intermediates;
    int64_t tile_count;
    int64_t thread_bytes; /* of all the windows; a multiple of 64 */
    /* On a GPU, this stands for all but the counts of members and tiles: see shared_region.h. */
    const struct ig_shared_region *shared;
} ig_region;

typedef struct ig_tile {
    ig_span slices[IG_MAX_MEMBERS];
    /* By intermediate: */
    ig_span touched[IG_MAX_INTERMEDIATES];
    ig_span reused[IG_MAX_INTERMEDIATES]; /* what an earlier tile computed */
} ig_tile;

/* Infers a tile's bounds. `valid` has the positions of each intermediate that the thread holds, and
 * becomes those that it holds after the tile. If it is all empty, the tile fits the windows. */
void ig_infer_bounds(const ig_region *region, int64_t index, ig_span *valid, ig_tile *tile);

/* Slices that form a box: on each sliced axis, `sizes` coordinates from `first`. */
typedef struct ig_slice_box {
    int64_t period;
    int64_t first[IG_MAX_SLICED_AXES], sizes[IG_MAX_SLICED_AXES];
} ig_slice_box;

/* Takes the largest box off the front of `slices`. False if there are none left. */
bool ig_take_box(const ig_member *member, ig_span *slices, ig_slice_box *box);

static inline int64_t ig_span_length(ig_span span) { return span.end - span.first; }
static inline bool ig_span_is_empty(ig_span span) { return span.end <= span.first; }

static inline ig_span ig_span_join(ig_span a, ig_span b) {
    if (ig_span_is_empty(a)) return b;
    if (ig_span_is_empty(b)) return a;
    return (ig_span){a.first < b.first ? a.first : b.first, a.end > b.end ? a.end : b.end};
}

#endif
