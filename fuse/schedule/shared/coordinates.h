/* Reads a flat buffer as an array with a coordinate for each axis of a region's tiles, and a
 * kernel's accesses in those terms. The axes of tiles are called levels, to tell them from a
 * kernel's. */
#ifndef INGOT_FUSE_SCHEDULE_SHARED_COORDINATES_H
#define INGOT_FUSE_SCHEDULE_SHARED_COORDINATES_H

#include "fuse/planner.h"
#include "fuse/shared_region.h"

/* A kernel with one of its axes for each level. */
typedef struct ig_tiled_kernel {
    ig_kernel kernel;
    int rank, axes[IG_TILE_RANK];
} ig_tiled_kernel;

/* An access's coordinate on each level, before the border that the level may have. */
typedef struct ig_coordinates {
    ig_map maps[IG_TILE_RANK];
    const ig_border *borders[IG_TILE_RANK];
} ig_coordinates;

/* A copy, in `arena`, that shares only its stages with the original. */
ig_kernel ig_copy_kernel(ig_planner *planner, ig_arena *arena, const ig_kernel *kernel);

/* These choose the axes of a copy of a region's output, and of a producer that stores an array with
 * these pitches. They split axes that were merged, and the output's first into `planes` if that is
 * more than 1. False if no axes will do. */
bool ig_tile_output(ig_planner *planner, const ig_kernel *kernel, int64_t planes,
                    ig_tiled_kernel *tiled);
bool ig_tile_producer(ig_planner *planner, const ig_kernel *kernel, int rank,
                      const int64_t *pitches, ig_tiled_kernel *tiled);

/* Finds pitches for a buffer, with which the kernel's loads of it lie close together. */
bool ig_choose_pitches(const ig_tiled_kernel *tiled, int buffer, int64_t *pitches);

/* False unless each tiled axis moves forward along its own level, which has at most one
 * border. */
bool ig_locate(const ig_tiled_kernel *tiled, const ig_access *access, const int64_t *pitches,
               ig_coordinates *place);

/* The coordinates that a level takes over the whole kernel, after its border. */
ig_span ig_bordered_span(const ig_tiled_kernel *tiled, const ig_coordinates *place,
                         const int64_t *pitches, int level);

/* The same before the border, where all the tiled axes are at 0. */
ig_span ig_span_at_origin(const ig_tiled_kernel *tiled, const ig_map *map);

/* Makes the access reach an array of these strides, whose first element has the coordinates
 * `firsts`. Its borders are left as they are. */
void ig_relocate(ig_access *access, const ig_coordinates *place, int rank, const int64_t *firsts,
                 const int64_t *strides);

static inline int64_t ig_divide_down(int64_t a, int64_t b) { return a / b - (a % b < 0); }

#endif
