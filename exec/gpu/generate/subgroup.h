/* Deals rows to subgroups: the threads of one block that work on a row together.
 *
 * Where the last axis runs along the rows, a subgroup's members are neighbouring threads. Where it
 * runs across them, neighbouring threads are in different subgroups, and each subgroup has a row
 * for each lane. Either way a warp's accesses coalesce. A long row may also be cut into parts, one
 * for each block. */
#ifndef INGOT_EXEC_GPU_GENERATE_SUBGROUP_H
#define INGOT_EXEC_GPU_GENERATE_SUBGROUP_H

#include "exec/gpu/generate/body.h"

/* Below this many points a reduction or a scan is bound by its launch, and gets one lane. */
enum { IG_LEAST_SUBGROUP_POINTS = 2048 };

typedef struct ig_subgroups {
    int64_t rows;   /* vectors of rows, where lanes are rows */
    int64_t length; /* the vectors in a row */
    int size;       /* a power of two, up to IG_BLOCK */
    int64_t parts;
    bool looks_back; /* a part waits for those before it, so they must start in order */
} ig_subgroups;

/* Subgroups of one, on whole rows. */
ig_subgroups ig_subgroups_of(const ig_gpu_layout *layout);
/* Enlarges subgroups that cross rows, for as long as a block would have threads with no row, or the
 * device is short of threads and at least `least_width` subgroups stay side by side. */
void ig_grow_crossing_subgroups(const ig_gpu_layout *layout, ig_subgroups *subgroups, int64_t turns,
                                int least_width);

/* The blocks that one part of every row takes. */
static inline int64_t ig_row_blocks(const ig_subgroups *subgroups) {
    return ig_divide_up(subgroups->rows, IG_BLOCK / subgroups->size);
}

/* Declares the kept coordinates and `exchanged`, `subgroup`, `near`, `far`, `member`, `rows`,
 * `row`, `part`, `length` and `active`. A subgroup with no row is not active: it shadows the last
 * row, since every thread must reach the barriers. */
void ig_write_subgroups(const ig_gpu_layout *layout, const ig_subgroups *subgroups);

/* The function that exchanges values of a dtype between threads. */
static inline const char *ig_exchange_function(ig_dtype dtype) {
    if (ig_is_float(dtype)) return dtype == IG_F64 ? "ig_exchange_f64" : "ig_exchange_f32";
    return ig_width(dtype) == 8 ? "ig_exchange_64" : "ig_exchange_32";
}

static inline ig_phrase ig_combine_function(ig_op combine, ig_dtype dtype) {
    return ig_phrase_of("ig_%s_%s", ig_ops[combine].name, ig_dtype_name(dtype));
}

/* What a thread keeps a total in: a type, its identity, and its functions or casts. */
typedef struct ig_total_type {
    const char *name;
    ig_phrase identity, combine, exchange;
    ig_phrase widen;   /* makes a total of an element */
    const char *value; /* makes a number of a total */
} ig_total_type;

ig_total_type ig_plain_total(ig_op combine, ig_dtype dtype);
/* That of float products. It includes the type's source in the launch that is being written. */
ig_total_type ig_product_total(ig_gpu_builder *builder);

/* Defines IG_VALUE, IG_COMBINE and IG_IDENTITY. */
void ig_define_accumulator(ig_gpu_builder *builder, ig_total_type type);
/* Defines them, and ig_scan_subgroup. */
void ig_include_subgroup_scan(ig_gpu_builder *builder, ig_total_type type);

#endif
