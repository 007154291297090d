/* Simplifies the ops along an axis: reductions, means and scans. */
#ifndef INGOT_FUSE_SIMPLIFY_ALONG_H
#define INGOT_FUSE_SIMPLIFY_ALONG_H

#include "fuse/simplify/repeats.h"

/* The value of `entry`, which is not empty. `is_sole_reader` says that nothing else needs its
 * input. */
ig_value *ig_simplify_along(ig_planner *planner, const ig_entry *entry, bool is_sole_reader);

/* `combine` over each of the rows of x. */
ig_value *ig_reduce_rows(ig_planner *planner, ig_op combine, ig_value *x, ig_rows along);

/* The sum of each of the rows of x, in its dtype; and the same as elementwise ops. `may_fuse`
 * allows fused multiply-adds. */
ig_value *ig_sum_rows(ig_planner *planner, ig_value *x, ig_rows along, bool may_fuse);
ig_value *ig_unroll_sums(ig_planner *planner, ig_value *x, ig_rows along);

#endif
