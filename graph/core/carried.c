#include "graph/core/carried.h"

#include <stdlib.h>

static bool grow(ig_carried *carried) {
    if (carried->capacity > INT32_MAX / 2) return false;
    uint32_t capacity = 2 * carried->capacity + 16;
    ig_tensor **tensors = reallocarray(carried->tensors, capacity, sizeof(ig_tensor *));
    if (!tensors) return false;
    carried->tensors = tensors;
    carried->capacity = capacity;
    return true;
}

void ig_carry(ig_carried *carried, ig_tensor *tensor) {
    if (tensor->carried || tensor->storage || (tensor->marks & IG_HEREDITARY) != IG_IN_LOOP ||
        (carried->count == carried->capacity && !grow(carried)))
        return;
    carried->tensors[carried->count++] = tensor;
    tensor->carried = carried->count;
}

void ig_note_release(ig_carried *carried, ig_tensor *tensor) {
    tensor->marks = (uint16_t)((tensor->marks & ~IG_VARIABLE) | IG_RELEASED);
    if (tensor->carried) ig_stop_carrying(carried, tensor);
    if (ig_has_mark(tensor, IG_IN_LOOP) && ig_node_bytes(tensor) > carried->state_bytes)
        carried->state_bytes = ig_node_bytes(tensor);
}
