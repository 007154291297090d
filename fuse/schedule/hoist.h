/* Moves small kernels ahead of large steps. A table that is computed between two stages of a
 * pipeline would otherwise keep them out of one region, or be computed again by each thread. */
#ifndef INGOT_FUSE_SCHEDULE_HOIST_H
#define INGOT_FUSE_SCHEDULE_HOIST_H

#include "fuse/plan.h"

void ig_hoist_small_steps(ig_plan *plan);

#endif
