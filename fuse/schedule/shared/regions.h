/* Joins a GPU's steps into regions: see fuse/shared_region.h. */
#ifndef INGOT_FUSE_SCHEDULE_SHARED_REGIONS_H
#define INGOT_FUSE_SCHEDULE_SHARED_REGIONS_H

#include "fuse/schedule/lives.h"

/* True if it added steps and buffers, which stage inputs, so that `lives` no longer hold. */
bool ig_form_shared_regions(ig_planner *planner, const ig_life *lives);

#endif
