/* Lists the pending graph beneath some tensors, and writes its trace (fuse/trace.h). */
#ifndef INGOT_EXEC_RUNTIME_TRACE_WALK_H
#define INGOT_EXEC_RUNTIME_TRACE_WALK_H

#include "exec/runtime/trace/state.h"

/* Starts afresh from those of `tensors` that are pending and on `device`, or on any if that is
 * NULL. With `list_evaluated`, the evaluated ones are listed too. False, with nothing marked and no
 * error set, if memory runs out. */
bool ig_walk_from(ig_walk *walk, ig_tensor *const *tensors, size_t count, const ig_device *device,
                  bool list_evaluated);

/* Completes the trace with the sources that may be overwritten, and with the tensors to store
 * besides those requested. It may be called again with other choices. `is_idle` says that the
 * device is sure to have no job in flight; without that, nothing is overwritten. */
void ig_walk_finish(ig_walk *walk, bool is_idle, bool may_keep_extras);

/* Clears the nodes' positions. `computed` says that an evaluation is going through them. */
void ig_walk_unmark(ig_walk *walk, bool computed);

/* Frees the walk's arrays, and leaves it ready for use. */
void ig_walk_free(ig_walk *walk);

/* So that one huge graph does not cost memory for good. */
static inline void ig_walk_shrink(ig_walk *walk) {
    enum { MOST_KEPT_WORDS = 1 << 18 };
    if (walk->word_capacity > MOST_KEPT_WORDS) ig_walk_free(walk);
}

#endif
