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
    bool goes_in_pairs; /* a unit ends two jobs together, and so takes on two more, however few are
                           left */
} ig_tile_offer;

typedef struct ig_cut {
    ig_tile_offer tile;
    int choice;    /* the method's own name for the tile */
    int64_t parts; /* 0 before any offer */
    double time;
} ig_cut;

/* Replaces `best` if the offer is quicker, in some number of parts. No part is deeper than 2^30. */
void ig_consider_tile(const ig_product *product, ig_tile_offer tile, int choice, ig_cut *best);

/* Some of a product's rows, with launches of their own. */
typedef struct ig_band {
    ig_product product;
    ig_cut cut;
} ig_band;

/* Gives one band, or two where the last tiles would leave most units idle: those rows are then cut
 * more finely. `choose` offers the method's tiles. */
int ig_cut_bands(const ig_product *product, ig_cut choose(const ig_product *), ig_band bands[2]);

ig_jobs ig_jobs_of(const ig_band *band);

#endif
