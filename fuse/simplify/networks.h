/* Sorting networks, as minima and maxima. What leads to no rank that is used is never computed. */
#ifndef INGOT_FUSE_SIMPLIFY_NETWORKS_H
#define INGOT_FUSE_SIMPLIFY_NETWORKS_H

#include "fuse/simplify/repeats.h"

/* Sets `ranks[k]` to the element of each row of x that has k others below it. A row has at most
 * IG_LONGEST_NETWORK elements. */
void ig_rank_rows(ig_planner *planner, ig_value *x, ig_rows rows, ig_value **ranks);

#endif
