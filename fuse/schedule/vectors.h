/* Chooses what one step of emitted code covers. A step has `lanes` positions on the lane axis, with
 * `fold` positions on the folded axis for each, side by side in vectors; and a copy of that code
 * for each point of the unrolled axes. Every axis that a step does not cover whole has a loop.
 *
 * This takes several microseconds, so it is asked for only once a kernel is hot. */
#ifndef INGOT_FUSE_SCHEDULE_VECTORS_H
#define INGOT_FUSE_SCHEDULE_VECTORS_H

#include "fuse/kernel.h"

/* How an access should treat its memory. */
typedef struct ig_hint {
    bool streams;   /* a store is non-temporal */
    bool has_slack; /* as the buffer of a gather has */
    int64_t ahead;  /* unless 0, a load prefetches what lies this many elements on */
} ig_hint;

/* A kernel, or the part of one that lies between two of the interpreter's loops, over the block of
 * points that one call covers. */
typedef struct ig_fragment {
    /* Its sizes are the most that a call covers. Only the instructions that its stages list count.
     * Accesses with the same `buffer` are in the same memory. A CHECK has one for its flag, and an
     * ARG_REDUCE one whose position is the place in the row. */
    ig_kernel kernel;
    const ig_hint *hints; /* by access */
    unsigned cut_axes;    /* on which a call may cover less */
    unsigned moving_axes; /* on which calls start at different coordinates */
    unsigned loose_axes;  /* on which strides may change from call to call */
    bool overwrites;      /* it may store where it has loaded */
    bool merges;          /* its last stage combines each row's total with one in memory */
    int summed_lanes;     /* unless 0, it sums floats in the order of lanes.h, in this many lanes */
} ig_fragment;

typedef struct ig_vector_sizes {
    int vector_bytes, registers;
    int segment_bytes; /* a shuffle is cheap if bytes stay within aligned segments of this size */
    int table_bytes;   /* a gather from a table of up to this size is a few shuffles */
} ig_vector_sizes;

enum { IG_MOST_COPIES = 16, IG_ALL_LANES = INT32_MAX };

typedef struct ig_vector_schedule {
    int lane_axis, fold_axis; /* the second may be IG_NONE, and `fold` is then 1 */
    int lanes, fold;          /* `fold` divides its axis; a loop over lanes has a power of two */
    int idle;                 /* or it passes the axis by this many, whose results are dropped */
    unsigned unrolled_axes, loop_axes;
    bool overlaps; /* points may be visited twice, so a last step can overlap the one before */
    double cost;   /* instructions for each point */
} ig_vector_schedule;

/* False if no axis has strides that vectors can follow. */
bool ig_schedule_vectors(const ig_fragment *fragment, ig_vector_sizes sizes,
                         ig_vector_schedule *schedule);

/* The instructions for each point if every access were dense and every vector full. */
double ig_least_cost(const ig_fragment *fragment, int vector_bytes);

/* The axis among `unrolled_axes` along which a gather takes a run of neighbouring elements that one
 * word holds, or IG_NONE; and the dtype of that word. */
int ig_gathered_run(const ig_kernel *kernel, const ig_instruction *gather, unsigned unrolled_axes);

static inline ig_dtype ig_word_for(ig_dtype dtype, int64_t count) {
    int64_t bytes = count * ig_width(dtype);
    return bytes <= 2 ? IG_U16 : bytes <= 4 ? IG_U32 : IG_U64;
}

static inline unsigned ig_axis_bit(int axis) {
    return axis < 0 || axis >= IG_MAX_AXES ? 0 : 1U << axis;
}

static inline unsigned ig_lane_axes(const ig_vector_schedule *schedule) {
    return ig_axis_bit(schedule->lane_axis) | ig_axis_bit(schedule->fold_axis);
}

/* The elements of a gather's table, if that is dense, has at most `most_bytes`, and is the same all
 * along `axes`. Otherwise 0. An index as wide as an element reaches them all. */
int ig_table_entries(const ig_kernel *kernel, const ig_instruction *gather, unsigned axes,
                     int64_t most_bytes);

/* Whether a gather has one index for all the lanes, which lie side by side. */
bool ig_gathers_lanes(const ig_kernel *kernel, const ig_instruction *gather,
                      const ig_vector_schedule *schedule);

/* Whether a gather has one index for each fold, which lies side by side; and how many elements of
 * such a fold one load takes. */
bool ig_gathers_folds(const ig_kernel *kernel, const ig_instruction *gather,
                      const ig_vector_schedule *schedule);

static inline int ig_fold_run(int fold, int width) {
    int bytes = fold * width | 16;
    return (bytes & -bytes) / width;
}

/* How many neighbouring lanes belong to the same row, or IG_ALL_LANES. */
int ig_lanes_in_row(const ig_kernel *kernel, const ig_vector_schedule *schedule);

#endif
