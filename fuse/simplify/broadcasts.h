/* Finds the axis along which a value repeats, as a broadcast does. */
#ifndef INGOT_FUSE_SIMPLIFY_BROADCASTS_H
#define INGOT_FUSE_SIMPLIFY_BROADCASTS_H

#include "fuse/planner.h"

/* The longest repeat that a new value's recipe shows. */
ig_repeat ig_find_repeat(const ig_recipe *recipe);

/* The longest repeat that both imply. */
ig_repeat ig_common_repeat(ig_repeat a, ig_repeat b);

#endif
