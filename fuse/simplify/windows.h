/* Rewrites a reduction over overlapping windows so that neighbouring windows share their work: a
 * pass for each axis of the window, and within a pass far fewer ops than the window has elements.
 * That is exact for integers, and for minima and maxima of floats. */
#ifndef INGOT_FUSE_SIMPLIFY_WINDOWS_H
#define INGOT_FUSE_SIMPLIFY_WINDOWS_H

#include "fuse/simplify/repeats.h"

/* `combine` over each of the rows of x. NULL unless they are windows, and that saves work. */
ig_value *ig_reduce_windows(ig_planner *planner, ig_op combine, ig_value *x, ig_rows along);

#endif
