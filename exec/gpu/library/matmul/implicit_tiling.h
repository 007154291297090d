/* How an implicit GEMM is cut among blocks and threads, and laid out in shared memory. The files
 * implicit_*.inc say what each choice means on the device. */
#ifndef INGOT_EXEC_GPU_LIBRARY_MATMUL_IMPLICIT_TILING_H
#define INGOT_EXEC_GPU_LIBRARY_MATMUL_IMPLICIT_TILING_H

#include "exec/gpu/library/matmul/implicit_places.h"
#include "exec/gpu/library/matmul/product.h"

/* How a stage is filled with one operand. */
typedef struct ig_staging {
    int width, piece, pitch; /* in bytes */
    bool gathers, along_terms, across;
} ig_staging;

/* Sides, threads and steps are powers of two. The threads are a multiple of an operand's lines, and
 * of the pieces in one. */
typedef struct ig_implicit_tiling {
    ig_product product; /* with all places as its rows, and all terms as its depth */
    ig_places places;
    bool has_bytes, on_tensor_cores;
    bool copies_ahead; /* by cp.async, into dynamic shared memory */
    bool reads_early;  /* the right operand, while the kernel before it still runs */
    int sum_width;
    ig_jobs jobs; /* each is a cluster's, and `part_depth` is a block's */
    int cluster, teams, threads, step, stages;
    ig_staging operands[2];
    int stage_bytes, runs_pitch, runs_start, bytes; /* in shared memory */
} ig_implicit_tiling;

/* Reserves scratch memory if the jobs have parts. */
void ig_tile_implicitly(const ig_product *product, ig_implicit_tiling *self);

#endif
