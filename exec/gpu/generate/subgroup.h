/* What reductions and scans share: the threads of a subgroup (fuse/schedule/grid.h), and the
 * totals that they exchange. */
#ifndef INGOT_EXEC_GPU_GENERATE_SUBGROUP_H
#define INGOT_EXEC_GPU_GENERATE_SUBGROUP_H

#include "exec/gpu/generate/body.h"

/* Declares the kept coordinates, and
 *   row, rows    the subgroup's vector of rows, and their number
 *   length       the vectors in a row
 *   part         the part of the row that this block takes
 *   subgroup     its threads, of which this is number `member`
 *   near, far    the distance between its neighbouring threads, and that times their number
 *   exchanged    shared memory for ig_exchange
 *   active       false if it has no row. It then repeats the last, as it must reach the barriers */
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
