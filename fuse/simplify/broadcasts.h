/* Broadcasts, and the axis along which a value repeats as one does. */
#ifndef INGOT_FUSE_SIMPLIFY_BROADCASTS_H
#define INGOT_FUSE_SIMPLIFY_BROADCASTS_H

#include "fuse/planner.h"

/* The strides that read the dense `from` over `rank` dimensions, aligned at the last. */
void ig_broadcast_strides(const ig_entry *from, int rank, int64_t *strides);

/* The longest repeat that a new value's recipe shows. */
ig_repeat ig_find_repeat(const ig_recipe *recipe);

/* The longest repeat that both imply. */
ig_repeat ig_common_repeat(ig_repeat a, ig_repeat b);

#endif
