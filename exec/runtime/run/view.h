/* Views of evaluated tensors, which can be had without running anything. */
#ifndef INGOT_EXEC_RUNTIME_RUN_VIEW_H
#define INGOT_EXEC_RUNTIME_RUN_VIEW_H

#include "exec/runtime/device/memory.h"

/* The tensor with storage that a run of pending views leads down to, which may be `tensor` itself,
 * and the map into it. NULL if there is none, or if no one map will do. */
ig_tensor *ig_find_base(ig_tensor *tensor, ig_map *map);

/* Evaluates a pending view by sharing its base's memory, if it is a dense range of that and a large
 * part of it. Otherwise, and if memory runs out, the view stays pending. It sets no error.
 * The device is idle. */
void ig_share_range(ig_tensor *view);

/* Whether the tensor is dense borrowed bools. It stays a pending cast, which costs a consumer
 * nothing, until its own bytes are asked for. */
static inline bool ig_is_borrowed_bools(ig_tensor *tensor) {
    if (tensor->storage || tensor->header.op != IG_OP_CAST) return false;
    const ig_contents *bytes = ig_contents_of(ig_inputs(tensor)[0]);
    return bytes && bytes->is_raw_bools;
}

/* Whether a read should compute the tensor straight into `host` and leave it pending: it only
 * rearranges CPU data, so that nothing is gained by keeping it. If the read `may_share`, a view
 * that can share its base's memory is better evaluated. */
bool ig_can_compute_into(ig_tensor *tensor, const void *host, bool may_share);

#endif
