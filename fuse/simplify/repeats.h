/* Reads a value as rows, and leaves out the copies in a broadcast one, so that an op along an axis
 * can do its work once. What is left out repeats the faults of what is kept, so none is lost. */
#ifndef INGOT_FUSE_SIMPLIFY_REPEATS_H
#define INGOT_FUSE_SIMPLIFY_REPEATS_H

#include "fuse/planner.h"

/* A value read as [outer, length, inner]. */
typedef struct ig_rows {
    int64_t outer, length, inner;
} ig_rows;

/* The element at `index` in each of the rows of x. */
ig_value *ig_element_of_rows(ig_planner *planner, ig_value *x, ig_rows along, int64_t index);

/* Whether each row is one element over and over. */
bool ig_has_uniform_rows(const ig_value *x, ig_rows rows);

/* Leaves out the copies within each row of `*x`, and returns how many of each element there
 * were. */
int64_t ig_drop_repeated_elements(ig_planner *planner, ig_value **x, ig_rows *rows);

/* Of the `outer` and `inner` coordinates. */
typedef struct ig_repeated_rows {
    ig_repeat outer, inner;
} ig_repeated_rows;

/* Leaves out the rows of `*x` that are copies, where that saves more than a step costs. */
ig_repeated_rows ig_drop_repeated_rows(ig_planner *planner, ig_value **x, ig_rows *rows);

/* Puts them back into `result`, which has rows of any length for those that were left. */
ig_value *ig_restore_repeated_rows(ig_planner *planner, ig_value *result, ig_rows left,
                                   ig_repeated_rows dropped);

#endif
