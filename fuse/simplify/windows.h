/* Rewrites a reduction over overlapping windows so that neighbouring windows share their work: a
 * pass for each axis of the window, and within a pass far fewer ops than the window has elements.
 * Nothing is subtracted, so a sum of floats loses no accuracy. */
#ifndef INGOT_FUSE_SIMPLIFY_WINDOWS_H
#define INGOT_FUSE_SIMPLIFY_WINDOWS_H

#include "fuse/simplify/repeats.h"

/* `combine` over each of the rows of x. NULL unless they are windows, and that saves work. */
ig_value *ig_reduce_windows(ig_planner *planner, ig_op combine, ig_value *x, ig_rows along);

/* Windows with two axes. Each of the `height` lines is a value with the elements at one height in
 * every window, in which neighbours across overlap: they lie along its `rows`. */
typedef struct ig_patches {
    int height, width;
    ig_rows rows;
    ig_value **lines;
} ig_patches;

/* False unless each of the rows of x is such a window. */
bool ig_find_patches(ig_planner *planner, ig_value *x, ig_rows along, ig_patches *patches);

/* One column's element for each window, from a line or from a value of the same shape. */
ig_value *ig_patch_column(ig_planner *planner, const ig_patches *patches, ig_value *line,
                          int column);

#endif
