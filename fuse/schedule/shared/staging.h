/* Gives a stencil its input through shared memory. One kernel copies a tile with its borders, once,
 * so the stencil's many rows of loads need neither those nor shifting into place. */
#ifndef INGOT_FUSE_SCHEDULE_SHARED_STAGING_H
#define INGOT_FUSE_SCHEDULE_SHARED_STAGING_H

#include "fuse/schedule/grid.h"
#include "fuse/schedule/shared/coordinates.h"

/* If that pays for the loads of `buffer`, replaces the stencil's kernel with one that loads the new
 * buffer `staged` in its place, makes the kernel that stores this, and returns true. */
bool ig_stage_input(ig_planner *planner, ig_tiled_kernel *stencil, int buffer, int staged,
                    ig_kernel *copy);

/* Of such a copy: see ig_shared_member. */
ig_span ig_staged_interior(const ig_kernel *copy, const ig_grid *grid);

#endif
