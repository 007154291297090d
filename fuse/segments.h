/* Cuts a long trace that repeats itself, as a network of equal layers does, into segments. Each is
 * a trace of its own, so equal ones share a plan, and when some sizes change from read to read,
 * only the segments that have those sizes are planned again. */
#ifndef INGOT_FUSE_SEGMENTS_H
#define INGOT_FUSE_SEGMENTS_H

#include "fuse/planner.h"

/* Sets the plan's segments and counts its sources, or returns false if it is best planned whole. */
bool ig_cut_into_segments(ig_planner *planner);

#endif
