/* Simplifies the ops along an axis: reductions, means and scans. */
#ifndef INGOT_FUSE_SIMPLIFY_ALONG_H
#define INGOT_FUSE_SIMPLIFY_ALONG_H

#include "fuse/simplify/repeats.h"

/* The value of `entry`, which is not empty, given that of its input. */
ig_value *ig_simplify_along(ig_planner *planner, const ig_entry *entry, ig_value *x);

/* The element at `index` in each of the rows of x. */
ig_value *ig_element_of_rows(ig_planner *planner, ig_value *x, ig_rows along, int64_t index);

/* The sum of each of the rows of x, in its dtype; and the same as elementwise ops. `may_fuse`
 * allows fused multiply-adds. */
ig_value *ig_sum_rows(ig_planner *planner, ig_value *x, ig_rows along, bool may_fuse);
ig_value *ig_unroll_sums(ig_planner *planner, ig_value *x, ig_rows along);

#endif
