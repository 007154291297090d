/* The cost model of a GPU's regions. Costs are in additions, as in cost.h. */
#ifndef INGOT_FUSE_SCHEDULE_SHARED_GAIN_H
#define INGOT_FUSE_SCHEDULE_SHARED_GAIN_H

#include "fuse/schedule/shared/draft.h"

/* Of a map that is a launch of its own. */
double ig_cost_alone(const ig_plan *plan, const ig_step *step);

/* Infers the draft's boxes for the tile that costs least, and returns that cost. It is infinite if
 * no tile will do. */
double ig_choose_tile(const ig_plan *plan, ig_draft_region *draft);

#endif
