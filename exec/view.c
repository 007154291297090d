#include "exec/view.h"

#include "exec/context.h"
#include "exec/cpu/scale.h"
#include "fuse/layout.h"
#include "graph/record.h"

enum {
    SMALLEST_SHARED =
        IG_SCALED(4 << 10), /* bytes; a smaller copy is about as quick, and stays aligned */
    MOST_PINNED = 2,        /* a range keeps at most this many times its own size alive */
};

ig_tensor *ig_find_base(ig_tensor *tensor, ig_map *map) {
    ig_space space = {.rank = tensor->form.rank};
    ig_copy_words(space.sizes, tensor->shape, tensor->form.rank);
    *map = (ig_map){0};
    ig_dense_strides(tensor->form.rank, tensor->shape, map->strides);
    for (; !tensor->storage; tensor = ig_inputs(tensor)[0]) {
        if (tensor->form.op != IG_OP_VIEW || tensor->count == 0) return NULL;
        const int64_t *parameters = ig_parameters(tensor);
        ig_layout view = ig_layout_of(tensor->form.rank, tensor->shape, parameters[IG_VIEW_OFFSET],
                                      parameters + IG_VIEW_STRIDES);
        if (!ig_map_compose(&space, map, &view, map)) return NULL;
    }
    return tensor;
}

static bool is_dense(const ig_tensor *view, const ig_map *map) {
    int64_t stride = 1;
    for (int dim = view->form.rank - 1; dim >= 0; stride *= view->shape[dim--])
        if (view->shape[dim] != 1 && map->strides[dim] != stride) return false;
    return true;
}

/* Other devices' kernels expect aligned memory. A job in flight may list the view and its inputs,
 * and may still be writing the base. */
void ig_share_range(ig_tensor *view) {
    ig_backend *backend = ig_backend_of(view->device);
    size_t bytes = ig_node_bytes(view);
    if (bytes < SMALLEST_SHARED || !ig_is_host(view->device) || !ig_queue_is_idle(&backend->queue))
        return;
    ig_map map;
    const ig_tensor *base = ig_find_base(view, &map);
    /* The planner shares a whole buffer by itself, and leaves it free to be overwritten later. */
    if (!base || view->count >= base->count || !is_dense(view, &map)) return;
    const ig_contents *from = ig_contents_of(base);
    if (!from->block || from->fault.status != IG_OK || from->block->bytes > MOST_PINNED * bytes)
        return;
    ig_contents *contents = ig_contents_new(&backend->memory);
    if (!contents) return;
    contents->block = ig_block_part(from->block, (size_t)(map.offset * ig_width(view->form.dtype)));
    if (!contents->block) {
        ig_contents_release(contents);
        return;
    }
    view->storage = &contents->storage;
    ig_node_finish(view);
}
