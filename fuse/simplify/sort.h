/* Simplifies sorts. */
#ifndef INGOT_FUSE_SIMPLIFY_SORT_H
#define INGOT_FUSE_SIMPLIFY_SORT_H

#include "fuse/planner.h"

/* The value of a SORT or ARGSORT `entry`, which is not empty, given that of its input.
 * `has_indices` says whether the trace has an ARGSORT of that input. */
ig_value *ig_simplify_sort(ig_planner *planner, const ig_entry *entry, ig_value *x,
                           bool has_indices);

/* The same elements as `view`. If it reads only a few ranks of a library's sort, they come from a
 * pruned network instead, or from a top-k if nothing else reads the sort. */
ig_value *ig_sort_what_is_read(ig_planner *planner, ig_value *view, bool is_sole_reader);

#endif
