/* A plan: the steps that turn a trace's sources into its results, and the memory that they use. */
#ifndef INGOT_FUSE_PLAN_H
#define INGOT_FUSE_PLAN_H

#include "fuse/arena.h"
#include "fuse/kernel.h"
#include "fuse/matmul.h"
#include "fuse/region.h"
#include "fuse/target.h"
#include "fuse/trace.h"
#include "graph/core/search.h"

/* The first `kept` elements of the stable sort of each of `rows` dense rows. Nothing is empty, and
 * no output shares the input's slot. */
typedef struct ig_sort_step {
    ig_dtype dtype; /* an integer dtype */
    bool descending;
    int64_t rows, length, kept;
    int input, values, indices; /* buffers; one of the outputs may be IG_NONE */
} ig_sort_step;

/* Makes a search index of a table that is not empty. */
typedef struct ig_build_step {
    ig_search search;
    int64_t length;
    int table, index; /* buffers of i64 */
} ig_build_step;

typedef enum ig_step_kind {
    IG_STEP_KERNEL,
    IG_STEP_SORT,
    IG_STEP_MATMUL,
    IG_STEP_BUILD
} ig_step_kind;

/* A box of a kernel's space, as a kernel of its own with the same instructions and axes. Its axes
 * may have size 1, and it has only the borders that it crosses. */
typedef struct ig_partition {
    int64_t first[IG_MAX_AXES];
    const ig_kernel *kernel;
    const struct ig_schedule *schedule; /* see schedule/tiles.h */
} ig_partition;

typedef struct ig_step {
    ig_step_kind kind;
    union {
        ig_kernel kernel;
        ig_sort_step sort;
        ig_matmul_step matmul;
        ig_build_step build;
    };
    int partition_count; /* of a kernel on a CPU, at least 1 */
    ig_partition *partitions;
    const ig_region *region;    /* that it is the first step of, or NULL */
    const struct ig_grid *grid; /* of a kernel on a GPU: see schedule/grid.h */
    /* Of a matmul on a GPU: the next step is a map that alone reads the sums, and the two are one
     * launch. See schedule/epilogues.h. */
    bool has_epilogue;
    int entry_count;
    const int *entries; /* the trace entries that it computes, each once, for people to read */
} ig_step;

/* X(ID, text): why a value has a buffer, and is not computed where it is used. */
#define IG_REASONS(X)                                                                              \
    X(NONE, "")                                                                                    \
    X(SOURCE, "already evaluated")                                                                 \
    X(RESULT, "asked for")                                                                         \
    X(LIBRARY_INPUT, "a sort or matmul reads it")                                                  \
    X(LIBRARY_OUTPUT, "a sort or matmul writes it")                                                \
    X(PIECES, "written in pieces")                                                                 \
    X(RESHAPED, "read in an order that its loads cannot follow")                                   \
    X(SHARED, "used more than once, and costly to compute again")                                  \
    X(OTHER_ROWS, "its consumer does not run over the same rows")                                  \
    X(NESTED_GATHER, "a gather reads a gather")                                                    \
    X(BORDER, "its loads cannot follow a pad or a roll, or would do so too often")                 \
    X(STAGED, "a region's copy of a tile of its input")                                            \
    X(KERNEL_FULL, "its consumer's kernel is full")                                                \
    X(SERIAL, "computed on all threads, for a scatter that cannot split it")                       \
    X(CACHE, "gathered apart, so that its table stays in the cache")                               \
    X(EARLY, "computed early, so that its large input can go")                                     \
    X(UPDATE, "computed first, so that the update needs no copy")

#define IG_REASON_ID(id, text) IG_BECAUSE_##id,
typedef enum ig_reason { IG_REASONS(IG_REASON_ID) } ig_reason;
#undef IG_REASON_ID

/* A dense array that steps read or write. Buffers whose lives do not overlap share a slot. */
typedef struct ig_buffer {
    int slot;       /* IG_NONE for a region's intermediate, or sums that an epilogue takes */
    int64_t window; /* of such a buffer: what a thread or block holds. Otherwise 0 */
    int entry;      /* the trace entry that it holds, or holds a part of the work for */
    ig_dtype dtype;
    int64_t count;
    int64_t gaps; /* elements that no step writes or uses */
    ig_reason reason;
    bool has_slack;     /* the device allocates it, so a CPU may read a word past its end */
    bool outlives_uses; /* it is a result, or becomes another buffer with no step */
} ig_buffer;

/* A part of a trace, as a trace of its own. Its sources include values of earlier segments. */
typedef struct ig_segment {
    const int64_t *words;
    size_t word_count;
    int first_equal;    /* the first segment with these words */
    const int *entries; /* for each of its entries, the whole trace's */
    /* Once it is linked: */
    const struct ig_plan *plan;
    int *slots;      /* for each of that plan's, the whole plan's */
    int first_check; /* among the whole plan's flags */
} ig_segment;

/* A check's flag stays 0 unless it fails. It then holds the greatest of these for the bad elements,
 * which does not depend on the order in which they were met:
 *
 *   an index or an exponent   its bits, as an unsigned number; any, if no index would be valid
 *   a divisor                 the elements of its tensor from that one on, so the first wins */
typedef uint64_t ig_flag;

typedef struct ig_plan {
    ig_arena arena; /* holds the plan and all that it points to */
    const int64_t *words;
    size_t word_count;
    ig_trace trace;
    ig_target target;

    /* A plan with segments runs their plans in order, and has no steps or buffers of its own. Its
     * slots and flags are set by ig_link_segments. */
    int segment_count;
    ig_segment *segments;

    int step_count;
    ig_step *steps;
    int buffer_count;
    ig_buffer *buffers;

    /* Slots below `source_count` are the trace's sources, in order. The runtime allocates the rest.
     * A result fills its slot from the start. It may share the slot with a source or another
     * result, which then has the same bytes or was given up to be overwritten. */
    int source_count, slot_count;
    size_t *slot_bytes; /* may be 0 */
    int *result_slots;

    int check_count;   /* the number of fault flags */
    int *entry_checks; /* for each entry, its fault flag or IG_NONE */
} ig_plan;

/* Plans a copy of the trace in `words`. Returns NULL, with the error set, if memory runs out. */
ig_plan *ig_plan_new(const int64_t *words, size_t word_count, const ig_target *target);
void ig_plan_free(ig_plan *plan);

/* Completes a plan whose segments have been given theirs. False if memory runs out. */
bool ig_link_segments(ig_plan *plan);

/* How many steps, from this one on, run as one. */
static inline int ig_steps_joined(const ig_step *step) {
    return step->region ? step->region->member_count : 1;
}

static inline bool ig_is_epilogue(const ig_plan *plan, const ig_step *step) {
    return step > plan->steps && step[-1].has_epilogue;
}

/* How many steps, from this one on, use their memory at the same time. */
static inline int ig_steps_overlapping(const ig_step *step) {
    return ig_steps_joined(step) + step->has_epilogue;
}

/* Lists the step's buffers, some of them IG_NONE, in an array of IG_MAX_ACCESSES. */
int ig_step_buffers(const ig_step *step, int *buffers);

#endif
