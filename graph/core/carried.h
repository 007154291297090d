/* The pending tensors that a loop carries from step to step: those that were computed from a
 * variable, and then retained or returned from a scope. */
#ifndef INGOT_GRAPH_CORE_CARRIED_H
#define INGOT_GRAPH_CORE_CARRIED_H

#include "graph/core/node.h"

/* It holds no references: a node leaves it when it is released or freed. */
typedef struct ig_carried {
    ig_tensor **tensors;
    uint32_t count, capacity;
    size_t state_bytes; /* of the largest tensor that a loop has lately released */
} ig_carried;

/* Adds the tensor if it belongs here. If memory runs out, it is left to be evaluated when read. */
void ig_carry(ig_carried *carried, ig_tensor *tensor);

/* Notes that the tensor is no longer retained. */
void ig_note_release(ig_carried *carried, ig_tensor *tensor);

/* Removes a tensor that is here, and puts the last in its place. */
static inline void ig_stop_carrying(ig_carried *carried, ig_tensor *tensor) {
    ig_tensor *last = carried->tensors[--carried->count];
    carried->tensors[tensor->carried - 1] = last;
    last->carried = tensor->carried;
    tensor->carried = 0;
}

#endif
