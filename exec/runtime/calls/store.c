#include "exec/runtime/calls/store.h"

#include "exec/runtime/device/fault.h"
#include "exec/runtime/run/evaluate.h"
#include "graph/core/record.h"

static bool check_places(const char *name, const ig_dims *shape, const ig_dims *strides,
                         const ig_room *room) {
    ig_overlap overlap = room->dense ? IG_APART : ig_overlap_within(&room->elements);
    if (overlap == IG_APART) return true;
    ig_refuse("%s: the shape %s with strides %s %s two elements one place; make each stride larger "
              "than all that the smaller ones reach",
              name, ig_show_dims(shape).text, ig_show_dims(strides).text,
              overlap == IG_OVERLAPPING ? "gives" : "is too intricate to check, and may give");
    return false;
}

bool ig_find_room(const char *name, const ig_tensor *x, const ig_destination *destination,
                  ig_room *room) {
    if (x->count && !destination->data) {
        ig_refuse("%s: the memory for %s is NULL; pass its address", name, ig_show(x).text);
        return false;
    }
    ig_dims shape;
    ig_load_shape(&shape, x);
    ig_host_range span;
    if (!ig_check_span(name, x->header.dtype, &shape, &destination->strides, x->count,
                       destination->data, &span))
        return false;
    int width = ig_width(x->header.dtype);
    ig_host_elements *elements = &room->elements;
    elements->lowest = x->count ? (char *)destination->data - span.offset * width : NULL;
    elements->bytes = (size_t)(span.extent * width);
    elements->width = width;
    elements->rank = shape.rank;
    ig_copy_words(elements->sizes, shape.values, shape.rank);
    if (span.dense)
        ig_dense_strides(shape.rank, shape.values, elements->strides);
    else
        ig_copy_words(elements->strides, span.strides, shape.rank);
    room->offset = span.offset;
    room->dense = span.dense;
    return check_places(name, &shape, &destination->strides, room);
}

/* No gradient is taken of a copy that only a read sees, so it saves nothing for one. */
static ig_tensor *untracked(ig_tensor *node) {
    if (node) node->marks &= IG_HEREDITARY;
    return node;
}

/* NULL, with the error set. */
static ig_tensor *on_cpu(const char *name, ig_tensor *x) {
    if (ig_can_store(x->device)) return x;
    ig_device *cpu = ig_device_get(ig_context_of(x->device), "cpu");
    return cpu ? untracked(ig_record_transfer(name, x, cpu)) : NULL;
}

/* Takes over a borrowed block of `count` elements, which is NULL if memory ran out. */
static ig_tensor *record_store(const char *name, ig_tensor *x, ig_block *block, int64_t count,
                               const int64_t *map) {
    if (!block) {
        ig_fail_memory(name);
        return NULL;
    }
    ig_dims span = IG_DIMS(count);
    ig_tensor *target = ig_record_block(name, x->device, x->header.dtype, &span, block);
    if (!target) return NULL;
    return untracked(
        ig_record_inline(&(ig_node_recipe){.name = name,
                                           .device = x->device,
                                           .op = IG_OP_STORE,
                                           .dtype = x->header.dtype,
                                           .rank = 1,
                                           .shape = span.values,
                                           .parameter_count = IG_VIEW_STRIDES + x->header.rank,
                                           .parameters = map,
                                           .input_count = 2,
                                           .inputs = (ig_tensor *[]){target, x}}));
}

ig_tensor *ig_record_store(const char *name, ig_tensor *x, const ig_room *room) {
    x = on_cpu(name, x);
    if (!x) return NULL;
    const ig_host_elements *elements = &room->elements;
    int64_t map[IG_MAP_WORDS] = {[IG_VIEW_OFFSET] = room->offset};
    ig_copy_words(map + IG_VIEW_STRIDES, elements->strides, elements->rank);
    return record_store(name, x, ig_block_borrow(elements->lowest),
                        (int64_t)elements->bytes / elements->width, map);
}

/* A dense STORE into new memory. Evaluating x would not do, since a view may share its base's. */
static ig_tensor *record_copy(const char *name, ig_tensor *x) {
    x = on_cpu(name, x);
    if (!x) return NULL;
    ig_block *own = ig_backend_allocate(ig_backend_of(x->device), ig_node_bytes(x), name);
    if (!own) return NULL;
    int64_t map[IG_MAP_WORDS] = {0};
    ig_dense_strides(x->header.rank, x->shape, map + IG_VIEW_STRIDES);
    ig_tensor *copy = record_store(name, x, ig_block_part(own, 0), x->count, map);
    ig_block_release(own);
    return copy;
}

static bool lies_in(const ig_tensor *node, const ig_room *rooms, size_t count) {
    const ig_block *block =
        node->storage && ig_is_host(node->device) ? ig_contents_of(node)->block : NULL;
    for (size_t i = 0; block && i < count; i++)
        if (ig_spans_meet(block->memory, ig_node_bytes(node), rooms[i].elements.lowest,
                          rooms[i].elements.bytes))
            return true;
    return false;
}

/* Finds whether the span of any room meets a source beneath the tensors. */
static bool find_aliasing(ig_tensor *const *tensors, const ig_room *rooms, size_t count,
                          bool *is_aliased) {
    ig_walk *walk = &ig_context_of(tensors[0]->device)->walk;
    if (!ig_walk_from(walk, tensors, count, NULL, true)) return false;
    for (int entry = 0; entry < walk->count && !*is_aliased; entry++)
        *is_aliased = lies_in(walk->nodes[entry], rooms, count);
    ig_walk_unmark(walk, false);
    return true;
}

/* The next three put stand-ins in the list, and leave its tensors as they are. */

static ig_status evaluate_stand_ins(const char *name, ig_tensor **tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (tensors[i]->storage) continue;
        ig_dims shape;
        ig_load_shape(&shape, tensors[i]);
        tensors[i] = untracked(ig_record_reshape(name, tensors[i], &shape));
        if (!tensors[i]) return ig_error_status();
    }
    return ig_evaluate(tensors, count, IG_NOW);
}

/* Completes each tensor in memory of its own. */
static ig_status evaluate_copies(const char *name, ig_tensor **tensors, const ig_room *rooms,
                                 size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (tensors[i]->count) tensors[i] = record_copy(name, tensors[i]);
        if (!tensors[i]) return ig_error_status();
    }
    ig_status status = ig_evaluate(tensors, count, IG_NOW);
    for (size_t i = 0; i < count && status == IG_OK; i++) {
        ig_dims shape = {rooms[i].elements.rank, {0}};
        ig_copy_words(shape.values, rooms[i].elements.sizes, shape.rank);
        tensors[i] = ig_record_reshape(name, tensors[i], &shape);
        if (!tensors[i]) status = ig_error_status();
    }
    return status;
}

/* Each tensor becomes a STORE, unless a plain copy will do. */
static ig_status record_stores(const char *name, ig_tensor **tensors, const ig_room *rooms,
                               size_t count) {
    for (size_t i = 0; i < count; i++) {
        ig_tensor *x = tensors[i];
        if (x->storage && ig_fault_is_failure(&ig_contents_of(x)->fault))
            return ig_fault_report(&ig_contents_of(x)->fault);
        if (x->storage && rooms[i].dense) continue;
        tensors[i] = ig_record_store(name, x, &rooms[i]);
        if (!tensors[i]) return ig_error_status();
    }
    return IG_OK;
}

static ig_status copy_the_rest(ig_tensor *const *tensors, const ig_room *rooms, size_t count) {
    ig_status status = IG_OK;
    for (size_t i = 0; i < count && status == IG_OK; i++) {
        const ig_contents *from = ig_contents_of(tensors[i]);
        if (tensors[i]->header.op != IG_OP_STORE && tensors[i]->count &&
            from->fault.status == IG_OK)
            status = ig_download(tensors[i], rooms[i].elements.lowest);
    }
    return status;
}

/* A deferred read on any device may still be reading the rooms. The plain copies come last, since
 * they need no memory. */
ig_status ig_store_all(const char *name, ig_tensor **tensors, const ig_room *rooms, size_t count) {
    ig_device *device = tensors[0]->device;
    ig_dispatcher_drain(&ig_context_of(device)->dispatcher);
    bool is_aliased = false;
    if (ig_is_host(device) && !find_aliasing(tensors, rooms, count, &is_aliased))
        return ig_fail_memory(name);
    ig_status status = ig_can_store(device) ? IG_OK : evaluate_stand_ins(name, tensors, count);
    if (status == IG_OK && is_aliased) status = evaluate_copies(name, tensors, rooms, count);
    if (status == IG_OK) status = record_stores(name, tensors, rooms, count);
    if (status == IG_OK) status = ig_evaluate(tensors, count, IG_NOW);
    if (status == IG_OK) status = copy_the_rest(tensors, rooms, count);
    return status == IG_OK ? ig_report_first_fault(tensors, count) : status;
}
