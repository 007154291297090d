/* Chooses among the tiles that a method offers, and the parts of the depth, by estimated time. */
#ifndef INGOT_EXEC_GPU_LIBRARY_MATMUL_CUTS_H
#define INGOT_EXEC_GPU_LIBRARY_MATMUL_CUTS_H

#include "exec/gpu/library/matmul/product.h"

/* A tile, and the nanoseconds of one unit that it takes. Those are an H100's; only their ratios
 * matter. */
typedef struct ig_tile_offer {
    int rows, columns, step; /* the step is a depth */
    int step_time;           /* where other jobs keep the unit busy */
    int lone_step_time;      /* where none does */
    int job_time;            /* for starting and storing */
} ig_tile_offer;

typedef struct ig_cut {
    ig_tile_offer tile;
    int64_t parts; /* 0 before any offer */
    double time;
} ig_cut;

/* Replaces `best` if the offer is quicker, in some number of parts, and tells whether it did. No
 * part is deeper than 2^30. */
bool ig_consider_tile(const ig_product *product, ig_tile_offer tile, ig_cut *best);

ig_jobs ig_jobs_of(const ig_product *product, const ig_cut *cut);

#endif
