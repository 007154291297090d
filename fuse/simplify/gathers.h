/* Simplifies gathers. Indices that are computed from ranges often spell a view, a pad or windows.
 */
#ifndef INGOT_FUSE_SIMPLIFY_GATHERS_H
#define INGOT_FUSE_SIMPLIFY_GATHERS_H

#include "fuse/planner.h"

/* The value of a GATHER entry that is not empty. */
ig_value *ig_simplify_gather(ig_planner *planner, const ig_entry *entry);

#endif
