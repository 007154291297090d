/* Integers that are an affine function of their own coordinates, as a range is, and most indices
 * that are computed from ranges. A gather or scatter by such indices goes through a view. */
#ifndef INGOT_FUSE_SIMPLIFY_AFFINE_H
#define INGOT_FUSE_SIMPLIFY_AFFINE_H

#include "fuse/planner.h"

/* Sets `numbers` to a layout whose positions are the elements of a new value, and returns true, if
 * its inputs' `affine` show one. */
bool ig_find_affine(const ig_recipe *recipe, ig_layout *numbers);

/* Adds `times` the positions of `other`, which has as many points. False if no space suits both. */
bool ig_add_layouts(ig_layout *sum, ig_layout other, int64_t times);

/* Adds `step` times the indices to a layout. False unless they are affine, and all below `limit`.
 */
bool ig_add_indices(ig_layout *places, const ig_value *indices, int64_t limit, int64_t step);

#endif
