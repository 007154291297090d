/* Chooses what one step of emitted code covers. A step has `lanes` positions on the lane axis, with
 * `fold` positions on the folded axis for each, side by side in vectors; and a copy of that code
 * for each point of the unrolled axes. Every axis that a step does not cover whole has a loop. */
#ifndef INGOT_EXEC_CPU_EMITTER_SCHEDULE_H
#define INGOT_EXEC_CPU_EMITTER_SCHEDULE_H

#include "exec/cpu/emitter/fragment.h"

enum { IG_MOST_COPIES = 16, IG_ALL_LANES = INT32_MAX };

typedef struct ig_vector_schedule {
    int lane_axis, fold_axis; /* the second may be IG_NONE, and `fold` is then 1 */
    int lanes, fold;          /* `fold` divides its axis; a loop over lanes has a power of two */
    unsigned unrolled_axes, loop_axes;
    bool overlaps; /* points may be visited twice, so a last step can overlap the one before */
    double cost;   /* instructions for each point */
} ig_vector_schedule;

/* False if no axis has strides that vectors can follow. */
bool ig_choose_schedule(const ig_fragment *fragment, const ig_instruction_set *set,
                        ig_vector_schedule *schedule);

/* The instructions for each point if every access were dense and every vector full. */
double ig_least_cost(const ig_fragment *fragment, const ig_instruction_set *set);

/* The axis among `unrolled_axes` along which a gather takes a run of neighbouring elements that one
 * word holds, or IG_NONE; and the dtype of that word. */
int ig_gathered_run(const ig_kernel *kernel, const ig_instruction *gather, unsigned unrolled_axes);

static inline ig_dtype ig_word_for(ig_dtype dtype, int64_t count) {
    int64_t bytes = count * ig_width(dtype);
    return bytes <= 2 ? IG_U16 : bytes <= 4 ? IG_U32 : IG_U64;
}

/* Whether a gather has one index for each fold, which lies side by side; and how many elements of
 * such a fold one load takes. */
bool ig_gathers_folds(const ig_kernel *kernel, const ig_instruction *gather,
                      const ig_vector_schedule *schedule);

static inline int ig_fold_run(int fold, int width) {
    int bytes = fold * width | 8;
    return (bytes & -bytes) / width;
}

/* How many neighbouring lanes belong to the same row, or IG_ALL_LANES. */
int ig_lanes_in_row(const ig_kernel *kernel, const ig_vector_schedule *schedule);

#endif
