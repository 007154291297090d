/* Groups producers with their consumers into regions (fuse/region.h), and sizes their tiles. */
#ifndef INGOT_FUSE_SCHEDULE_REGIONS_H
#define INGOT_FUSE_SCHEDULE_REGIONS_H

#include "fuse/schedule/lives.h"

/* Sets `region` in the first step of each, and `window` in its intermediates. */
void ig_form_regions(ig_planner *planner, const ig_life *lives);

#endif
