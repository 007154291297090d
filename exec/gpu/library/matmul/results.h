/* Where a product's sums go. Every method hands them to one generated function:
 *
 *     void ig_store_sums(i64 at, int room, const IG_RESULT *sums, IG_KERNEL_PARAMETERS)
 *
 * `sums` are those of IG_RUN neighbouring columns, from a multiple of that, and `room` of them or
 * all lie inside the result. `at` is the first one's position there, or in the results of parts. */
#ifndef INGOT_EXEC_GPU_LIBRARY_MATMUL_RESULTS_H
#define INGOT_EXEC_GPU_LIBRARY_MATMUL_RESULTS_H

#include "exec/gpu/library/matmul/product.h"

/* Defines that function, IG_RESULT, IG_RUN and IG_HAS_EPILOGUE. It runs the epilogue if there is
 * one, unless the jobs have only parts of the sums. */
void ig_define_store(const ig_product *product, const ig_jobs *jobs);

/* Starts a kernel that does the jobs: defines all that and the tile's sides, and declares
 * `product`. */
void ig_begin_jobs(const ig_product *product, const ig_jobs *jobs);
/* Ends a kernel that stores sums, and adds up the parts. */
void ig_end_jobs(const ig_product *product, const ig_jobs *jobs, int64_t blocks, int threads);

#endif
