/* The interpreter's inner loops: written once in loops/, and built for each instruction set.
 * Tables go by IG_DTYPE_INDEX(dtype), or by IG_SIZE_CLASS where only the width matters. */
#ifndef INGOT_EXEC_CPU_INTERPRETER_LOOPS_H
#define INGOT_EXEC_CPU_INTERPRETER_LOOPS_H

#include "exec/system/isa.h"
#include "fuse/schedule/lanes.h"
#include "graph/core/ops.h"

enum { IG_SIZE_CLASSES = 4 };

#define IG_SIZE_CLASS(dtype) __builtin_ctz((unsigned)ig_width(dtype))

/* A tile as it lies in a register: `rows` of `width` elements, `pitch` apart. `lanes` covers it
 * and is a multiple of IG_LANE_MULTIPLE. The lanes outside the rows hold garbage, which elementwise
 * loops compute on and all others skip. */
typedef struct ig_tile_block {
    int64_t rows, width, pitch, lanes;
} ig_tile_block;

/* A tile as it lies in memory; strides are in elements. */
typedef struct ig_strided {
    void *start;
    int64_t row, column;
} ig_strided;

/* `out` may be an operand of the same width, but not overlap one otherwise. */
typedef void ig_apply(void *out, const void *a, const void *b, const void *c, int64_t lanes);

typedef struct ig_arithmetic {
    ig_apply *vectors[IG_TABLE_OP_COUNT][IG_DTYPE_COUNT];
    ig_apply *with_scalar[IG_TABLE_OP_COUNT][IG_DTYPE_COUNT]; /* b is one element */
    ig_apply *casts[IG_DTYPE_COUNT][IG_DTYPE_COUNT];          /* from, to */
    ig_apply *saturations[2][IG_DTYPE_COUNT];                 /* from i16 or i32, to */
    ig_apply *mul_add[2][2]; /* of i16 in 32 bits: whether b is one element, and whether c counts */
    ig_apply *fma[2];        /* of f32 and f64 */
    ig_apply *where[3][IG_SIZE_CLASSES]; /* the one operand that is a scalar, or 0 for none */
} ig_arithmetic;

/* Writes only the tile's own elements, and reads nothing before the first or after the last. */
typedef void ig_move(const ig_strided *to, const ig_strided *from, int64_t rows, int64_t width);

typedef struct ig_copy_loops {
    ig_move *copy[IG_SIZE_CLASSES];
    ig_move *stream[IG_SIZE_CLASSES]; /* for column strides of 1; it is non-temporal */
    void (*fence)(void);              /* makes what was streamed visible */
    void (*iota[IG_SIZE_CLASSES])(void *tile, int64_t first, int64_t row, int64_t column,
                                  const ig_tile_block *block);
} ig_copy_loops;

/* Row r of the block uses the totals from `r * stride` on: one of them along rows, and one for each
 * column across rows. */
typedef void ig_fold_tile(void *totals, int64_t stride, const void *tile,
                          const ig_tile_block *block);
typedef void ig_scan_tile(void *out, void *totals, int64_t stride, const void *tile,
                          const ig_tile_block *block);
/* A float sum: `errors` lies as `totals` does, and holds what rounding has cost each. */
typedef void ig_sum_tile(void *totals, void *errors, int64_t stride, const void *tile,
                         const ig_tile_block *block);
/* `first` is the block's first coordinate on the reduced axis. Only a better element wins, and none
 * is better than `absorbing`. */
typedef void ig_find_tile(void *best, int64_t *places, int64_t stride, const void *tile,
                          const ig_tile_block *block, int64_t first, uint64_t absorbing);
typedef void ig_merge_found(void *best, int64_t *places, const void *later_best,
                            const int64_t *later_places, int64_t count);

typedef enum ig_direction { IG_ALONG_ROWS, IG_ACROSS_ROWS } ig_direction;

/* Totals that are wider than the elements. Only reductions need `merge` and `round`. */
typedef struct ig_wide_totals {
    int width; /* 0 where the totals have the elements' dtype */
    void (*start)(void *totals, int64_t count);
    void (*merge)(void *totals, const void *later, int64_t count);
    void (*round)(void *out, const void *totals, int64_t count);
} ig_wide_totals;

typedef struct ig_accumulator {
    ig_fold_tile *fold[2]; /* by ig_direction */
    ig_scan_tile *scan[2];
    ig_sum_tile *sum[2];   /* for ADD of floats */
    ig_find_tile *find[2]; /* these two for MINIMUM and MAXIMUM */
    ig_merge_found *merge_found;
    ig_wide_totals wide;
} ig_accumulator;

typedef struct ig_accumulators {
    ig_accumulator by_op[IG_TABLE_OP_COUNT][IG_DTYPE_COUNT];
    ig_fold_tile *widening_sums[IG_DTYPE_COUNT][IG_SIZE_CLASSES][2];
    ig_accumulator long_running_sum; /* of f32, with totals in f64 */
} ig_accumulators;

/* MUL of floats. */
typedef struct ig_products {
    ig_accumulator by_dtype[IG_DTYPE_COUNT];
} ig_products;

/* The memory that an index tile points into: the element for lane (r, c) is at
 * r * row + c * column + index * step, and each index is below `limit`. */
typedef struct ig_indexed {
    ig_strided memory;
    int64_t step, limit;
    int64_t replica;      /* a scatter may add 1 to 3 times this to an element's place; may be 0 */
    struct ig_hits *hits; /* for the counted scatters */
    bool is_far;          /* it outgrows the caches, so its elements are prefetched */
    int64_t ahead;        /* a scatter prefetches the bytes that lie this far past each update */
} ig_indexed;

typedef void ig_index_tile(void *tile, const void *indices, const ig_indexed *table,
                           const ig_tile_block *block);

typedef struct ig_updates {
    void *indices, *values;
} ig_updates;

/* Of `count` updates, lists those whose index is from `first` to before `end`, and returns how
 * many. The values may be NULL. Each array of `to` has ig_filtered_bytes(count). */
typedef int64_t ig_filter(ig_updates to, ig_updates from, int64_t count, uint64_t first,
                          uint64_t end);

static inline int64_t ig_filtered_bytes(int64_t count) { return (count / 8 + 2) * 64; }

typedef struct ig_indexers {
    ig_filter *filter[IG_SIZE_CLASSES][IG_SIZE_CLASSES];     /* element, index */
    ig_index_tile *gather[IG_SIZE_CLASSES][IG_SIZE_CLASSES]; /* element, index */
    /* By shuffles, for a table of at most `lookup_bytes` with a step of 1 and a column stride of 0.
     * The index is as wide as the element. */
    ig_index_tile *lookup[IG_SIZE_CLASSES];
    int64_t lookup_bytes[IG_SIZE_CLASSES];
    ig_index_tile *probe; /* the memory is a search index, and the indices are its keys */
    /* op (the last for STORE), element, index, whether the tile is one scalar */
    ig_index_tile *scatter[IG_TABLE_OP_COUNT + 1][IG_DTYPE_COUNT][IG_SIZE_CLASSES][2];
    /* ADD of f32 by way of hits.h: by the index's size, and for one run of elements. */
    ig_index_tile *counted_scatter[IG_SIZE_CLASSES];
    void (*counted_add)(struct ig_hits *hits, float *place, const float *terms, int64_t width);
} ig_indexers;

IG_DECLARE_PER_ISA(ig_arithmetic, ig_arithmetic);
IG_DECLARE_PER_ISA(ig_copy_loops, ig_copy_loops);
IG_DECLARE_PER_ISA(ig_accumulators, ig_accumulators);
IG_DECLARE_PER_ISA(ig_products, ig_products);
IG_DECLARE_PER_ISA(ig_indexers, ig_indexers);

typedef struct ig_loops {
    const ig_arithmetic *arithmetic;
    const ig_copy_loops *copy_loops;
    const ig_accumulators *accumulators;
    const ig_products *products;
    const ig_indexers *indexers;
} ig_loops;

#endif
