#include "exec/runtime/run/view.h"

#include "exec/runtime/context.h"
#include "exec/runtime/run/overlap.h"
#include "fuse/layout.h"
#include "fuse/schedule/scale.h"
#include "graph/core/record.h"

enum {
    /* Bytes. Storing a smaller view is about as quick as avoiding it, and leaves it aligned. */
    SMALLEST_UNSTORED = IG_SCALED(4 << 10),
    MOST_PINNED = 4, /* a shared range keeps at most this many times its own size alive */
    /* A view that stays pending makes an update of its base a copy, so it must be a fair part. */
    MOST_HELD = 8,
};

ig_tensor *ig_find_base(ig_tensor *tensor, ig_map *map) {
    ig_space space = {.rank = tensor->header.rank};
    ig_copy_words(space.sizes, tensor->shape, tensor->header.rank);
    *map = (ig_map){0};
    ig_dense_strides(tensor->header.rank, tensor->shape, map->strides);
    for (; !tensor->storage; tensor = ig_inputs(tensor)[0]) {
        if (tensor->header.op != IG_OP_VIEW || tensor->count == 0) return NULL;
        const int64_t *parameters = ig_parameters(tensor);
        ig_layout view = ig_layout_of(tensor->header.rank, tensor->shape,
                                      parameters[IG_VIEW_OFFSET], parameters + IG_VIEW_STRIDES);
        if (!ig_map_compose(&space, map, &view, map)) return NULL;
    }
    return tensor;
}

static bool is_dense(const ig_tensor *view, const ig_map *map) {
    int64_t stride = 1;
    for (int dim = view->header.rank - 1; dim >= 0; stride *= view->shape[dim--])
        if (view->shape[dim] != 1 && map->strides[dim] != stride) return false;
    return true;
}

/* Other devices' kernels expect aligned memory. */
void ig_share_range(ig_tensor *view) {
    ig_backend *backend = ig_backend_of(view->device);
    size_t bytes = ig_node_bytes(view);
    if (bytes < SMALLEST_UNSTORED || !ig_is_host(view->device)) return;
    ig_map map;
    const ig_tensor *base = ig_find_base(view, &map);
    /* The planner shares a whole buffer by itself, and leaves it free to be overwritten later. */
    if (!base || view->count >= base->count || !is_dense(view, &map)) return;
    const ig_contents *from = ig_contents_of(base);
    if (!from->block || from->fault.status != IG_OK || from->block->bytes > MOST_PINNED * bytes)
        return;
    ig_contents *contents = ig_contents_new(&backend->memory);
    if (!contents) return;
    contents->block =
        ig_block_part(from->block, (size_t)(map.offset * ig_width(view->header.dtype)));
    if (!contents->block) {
        ig_contents_release(contents);
        return;
    }
    view->storage = &contents->storage;
    ig_node_finish(view);
}

bool ig_can_compute_into(ig_tensor *tensor, const void *host, bool may_share) {
    size_t bytes = ig_node_bytes(tensor);
    if (tensor->storage || bytes < SMALLEST_UNSTORED || !ig_can_store(tensor->device) ||
        (uintptr_t)host % (uintptr_t)ig_width(tensor->header.dtype))
        return false;
    ig_tensor *base = tensor;
    while ((!base->storage && base->header.op == IG_OP_VIEW) || ig_is_borrowed_bools(base))
        base = ig_inputs(base)[0];
    ig_map map;
    if (!base->storage || (may_share && ig_find_base(tensor, &map) && is_dense(tensor, &map) &&
                           MOST_PINNED * tensor->count >= base->count))
        return false;
    const ig_contents *from = ig_contents_of(base);
    return from->block && (!from->block->owner || ig_node_bytes(base) <= MOST_HELD * bytes) &&
           !ig_spans_meet(host, bytes, from->block->memory, ig_node_bytes(base));
}
