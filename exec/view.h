/* Views of evaluated tensors, which can be had without running anything. */
#ifndef INGOT_EXEC_VIEW_H
#define INGOT_EXEC_VIEW_H

#include "fuse/kernel.h"
#include "graph/node.h"

/* The tensor with storage that a run of pending views leads down to, which may be `tensor` itself,
 * and the map into it. NULL if there is none, or if no one map will do. */
ig_tensor *ig_find_base(ig_tensor *tensor, ig_map *map);

/* Evaluates a pending view by sharing its base's memory, if it is a dense range of that and a large
 * part of it. Otherwise, and if memory runs out, the view stays pending. It sets no error. */
void ig_share_range(ig_tensor *view);

#endif
