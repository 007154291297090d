/* The planner's working state, and its passes in order:
 *
 *   segment   a trace that repeats itself -> shorter ones, which each take the other passes
 *   simplify  trace -> values: shares equal nodes, composes views, spells out compound ops
 *   group     values -> groups: decides what is stored and which kernel computes what
 *   lower     group -> kernel: SSA with ranges, then narrow lanes, ordered axes and stages
 *   schedule  steps -> regions, buffers -> slots, and kernels -> partitions, tiles and tasks
 */
#ifndef INGOT_FUSE_PLANNER_H
#define INGOT_FUSE_PLANNER_H

#include <setjmp.h>

#include "fuse/layout.h"
#include "fuse/plan.h"
#include "fuse/range.h"

typedef struct ig_value ig_value;
typedef struct ig_use ig_use;
typedef struct ig_group ig_group;

/* A value that is written to part of a larger one. */
typedef struct ig_cat_part {
    ig_value *value;
    const ig_layout *layout;
    int64_t first; /* in a cat: its first coordinate on the joined axis */
} ig_cat_part;

/* A value read as [outer, times, unit] is the same all along the middle axis. */
typedef struct ig_repeat {
    int64_t unit, times;
} ig_repeat;

/* Element c along a pad's axis is element c - `before` of its operand, which has `size`. */
typedef struct ig_padding {
    int64_t mode; /* an ig_border_mode */
    int64_t before, size;
} ig_padding;

/* What a value computes. Equal recipes have equal bytes, and are one value. Operands have the
 * value's own count, except those of a view, a gather's table and the ops along an axis.
 *
 * op           inputs           fields
 * -----------  ---------------  -----------------------------------------------------------------
 * SOURCE                        bits: its slot
 * CONSTANT                      bits
 * IOTA                          (the flat index, as i64)
 * CHECK        x                bits: the trait that says what is wrong; length: an index's limit.
 *                               Gives x, or for an index a safe unsigned one
 * VIEW         x                layout
 * GATHER       table, index     layout, length: the limit, inner: the step
 * REDUCE, ARG_REDUCE, SCAN  x   combine, length, inner
 * PAD          x                padding, length, inner, bits: the fill
 * CAT                           parts, length, inner, bits: whether the parts share their work.
 *                               With a length of 0 the parts lie anywhere, and may leave gaps
 * ASSIGN       x, y             layout
 * SCATTER      x, index, y      combine, layout, length: the limit, inner: the step, bits: row axes
 * SORT, ARGSORT  x              bits: descending, length, inner: the number kept
 * MATMUL       left, right      matmul
 * BUILD        table            bits: the ig_search
 * PROBE        index, keys      bits: the ig_search, length: the table's
 */
typedef struct ig_recipe {
    ig_op op, combine;
    ig_dtype dtype;
    int part_count;
    int64_t count, length, inner;
    ig_bits bits;
    ig_value *inputs[3];
    union {
        const ig_layout *layout;
        const ig_cat_part *parts;
        const ig_padding *padding;
        const ig_matmul_step *matmul;
    };
} ig_recipe;

struct ig_value {
    ig_recipe recipe;
    ig_value *previous; /* in order of creation, so inputs come before consumers */
    int number;
    int entry; /* the trace entry that it was made for */
    int flag;  /* of a CHECK */
    ig_interval range;
    ig_repeat repeat;
    const ig_layout *affine; /* its positions are the value's elements; or NULL (affine.h) */
    double made_bytes;       /* the planner's `made_bytes` at that time */
    double products;         /* that it takes part in, in the matmuls so far */
    int cost;                /* of computing one element again, in additions; saturates */
    uint64_t origins;        /* a Bloom filter of the stored values that it is computed from */
    const ig_space *digits;  /* see layout.h */
    const ig_space *row;     /* of a reduction: the digits that it reduces */
    ig_value *reduction;     /* a reduction that it is, or is an elementwise function of */
    /* The latest value beneath its views and elementwise ops that is neither those nor a leaf. */
    const ig_value *follows;

    ig_reason stored; /* consumers load it, so they are free of its digits */
    bool is_known;    /* the plan alone decides its integers, so one element folds to a constant */
    bool is_result;
    bool wanted;     /* it needs a buffer even if no kernel uses it */
    int first_group; /* the lowest number that the group which stores it may have */
    int buffer;
    const ig_value *destination; /* the source whose memory its buffer must be, or NULL */
    int use_count;
    ig_use *uses;
};

/* Where a kernel needs a value: `map` takes the kernel's coordinates to the value's flat index.
 * Under a gather, `index`, which is below `limit`, is the coordinate on IG_INDEX_AXIS. Under
 * pads, each border adds its step times its coordinate, once its mode has brought that inside. A
 * position never has both. */
typedef struct ig_position {
    ig_map map;
    int64_t limit;
    ig_use *index;
    int64_t border_count;
    const ig_border *borders;
    ig_bits fill; /* in the value's dtype */
} ig_position;

/* A value at a position in a group, which becomes one SSA value. */
struct ig_use {
    ig_value *value;
    const ig_position *position;
    ig_group *group;
    ig_use *next, *next_in_group;
    ig_use *inputs[3];
    ig_use *clone;  /* its copy, while its group is being cut */
    bool inlined;   /* computed here, not loaded */
    bool is_masked; /* it is its input, at a position that clamps, or else its fill */
    bool pointwise; /* its consumer runs for each point of a row */
    int depth;      /* the reductions of this group that wait for it */
    int instruction;
    int64_t radix; /* unless 0, it joins two indices: its first input times this, plus its second */
};

typedef struct ig_sink {
    struct ig_sink *next;
    ig_value *target;
    ig_use *use, *index; /* `index` is a scatter's */
    ig_map map;
} ig_sink;

/* The values that one step will compute. Groups are made from the results back, and run from the
 * highest number down. The pieces of a group that was cut share its number. */
struct ig_group {
    ig_group *previous;
    int number;
    ig_value *library; /* the SORT, ARGSORT, MATMUL or BUILD that it runs; NULL for a kernel */
    ig_kernel_kind kind;
    ig_space space;
    unsigned row_axes;
    ig_map point_map; /* where a value with an element for each point has it, if `open` */
    bool is_for_cpu;
    bool open; /* other results may join it */
    uint64_t origins;
    int op_count, access_count, reduction_count;
    int live_inputs;              /* the large temporaries that stay in memory for it */
    const ig_value *cached_table; /* that its gathers keep in a GPU's cache, or NULL */
    double
        stored_later; /* the part of the planner's `stored_bytes` that it and later groups store */
    int pending_uses, pending_accesses; /* what inlining the value being weighed would add */
    int *pieces;                        /* how many groups this one and those cut from it are */
    ig_use *uses;
    ig_sink *sinks;
};

typedef enum ig_pass {
    IG_PASS_DECODE,
    IG_PASS_SIMPLIFY,
    IG_PASS_GROUP,
    IG_PASS_LOWER,
    IG_PASS_MEMORY,
} ig_pass;

typedef struct ig_planner ig_planner;

/* Is called after each pass, to print or to verify what it made. */
typedef void ig_observer(ig_planner *planner, void *user);

struct ig_planner {
    const ig_target *target;
    ig_caches caches; /* the ones that may decide what is fused: see ig_caches_for_fusion */
    ig_pass finished; /* the latest to have ended */
    ig_observer *observe;
    void *user;
    ig_plan *plan;
    ig_arena scratch;
    /* The passes own nothing outside the two arenas, so running out of memory is one jump. */
    jmp_buf out_of_memory;

    struct ig_interned *interned;
    int entry; /* the one being simplified */
    ig_value *last_value;
    double made_bytes; /* about how much of the values so far will be stored */
    ig_value **entry_values;
    int *next_alias; /* for each entry, another that has the same value, or IG_NONE */

    ig_group *last_group;
    int group_count;
    double stored_bytes; /* of the values that have been given groups */
    struct ig_builders *lowering;
};

/* ig_plan_new, with an observer, which may be NULL. */
ig_plan *ig_plan_observed(const int64_t *words, size_t word_count, const ig_target *target,
                          ig_observer *observe, void *user);

/* Memory from one of the planner's arenas. None of these returns NULL. */
static inline void *ig_planner_reserve(ig_planner *planner, ig_arena *arena, size_t bytes) {
    void *memory = ig_arena_reserve(arena, bytes);
    if (!memory) longjmp(planner->out_of_memory, 1);
    return memory;
}

/* Zeroed. */
static inline void *ig_planner_allocate(ig_planner *planner, ig_arena *arena, size_t bytes) {
    return memset(ig_planner_reserve(planner, arena, bytes), 0, bytes);
}

/* A copy that lasts as long as the plan. */
static inline void *ig_planner_copy(ig_planner *planner, const void *from, size_t bytes) {
    return memcpy(ig_planner_reserve(planner, &planner->plan->arena, bytes), from, bytes);
}

#define IG_SCRATCH(planner, type, count)                                                           \
    ((type *)ig_planner_allocate(planner, &(planner)->scratch, sizeof(type) * (size_t)(count)))
#define IG_KEPT(planner, type, count)                                                              \
    ((type *)ig_planner_allocate(planner, &(planner)->plan->arena, sizeof(type) * (size_t)(count)))

void ig_simplify(ig_planner *planner);
void ig_form_groups(ig_planner *planner);
void ig_lower_group(ig_planner *planner, ig_group *group, ig_kernel *kernel);

#endif
