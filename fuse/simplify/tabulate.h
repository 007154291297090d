/* A costly function of one integer with at most 256 values, as a gamma curve or a quantised
 * activation is, becomes a look-up in a table of its results. The table is computed by the same
 * ops, so the bits are the same. */
#ifndef INGOT_FUSE_SIMPLIFY_TABULATE_H
#define INGOT_FUSE_SIMPLIFY_TABULATE_H

#include "fuse/planner.h"

/* The look-up for an elementwise value, or the value itself if that is no slower. */
ig_value *ig_tabulate(ig_planner *planner, ig_value *value);

#endif
