#include "exec/runtime/run/variables.h"

#include <stdlib.h>

/* Filling this many takes some 20 us or more, so an evaluation adds little to it. */
enum { FEW_BYTES = 256 << 10 };

size_t ig_loop_budget(const ig_context *context) {
    size_t bytes = context->graph.carried.state_bytes;
    return bytes > FEW_BYTES ? bytes : FEW_BYTES;
}

/* What a scope returned is an ordinary intermediate if something has been built on it. */
static bool is_due(const ig_context *context, ig_tensor *tensor) {
    if (tensor->storage || ig_is_free_to_compute(tensor)) return false;
    return ig_has_mark(tensor, IG_VARIABLE) ||
           (ig_node_bytes(tensor) <= ig_loop_budget(context) &&
            (tensor->retains || (tensor->references == 1 && !tensor->passes)));
}

static bool reserve(ig_backlog *backlog, size_t count) {
    if (count <= backlog->capacity) return true;
    ig_tensor **list = reallocarray(backlog->list, 2 * count, sizeof(ig_tensor *));
    if (!list) return false;
    backlog->list = list;
    backlog->capacity = 2 * count;
    return true;
}

/* Takes the carried tensors of one device, or of all if that is NULL, and appends those that are
 * due to the `count` in the backlog's list, which has room. Returns the new count. Updates are left
 * for an evaluation that may overwrite their targets. */
static size_t take_due(ig_context *context, const ig_device *device, bool may_overwrite,
                       size_t count) {
    ig_backlog *backlog = &context->backlog;
    ig_carried *carried = &context->graph.carried;
    uint32_t left = 0;
    for (uint32_t i = 0; i < carried->count; i++) {
        ig_tensor *tensor = carried->tensors[i];
        tensor->carried = 0;
        if (!is_due(context, tensor)) continue;
        if ((!device || tensor->device == device) && (may_overwrite || !ig_is_update(tensor))) {
            backlog->list[count++] = tensor;
        } else {
            carried->tensors[left++] = tensor;
            tensor->carried = left;
        }
    }
    carried->count = left;
    if (left) return count;
    carried->state_bytes = 0;
    backlog->is_open = false;
    return count;
}

static bool any_in_loop(ig_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!tensors[i]->storage && (tensors[i]->marks & IG_HEREDITARY) == IG_IN_LOOP) return true;
    return false;
}

ig_tensor *const *ig_with_variables(ig_tensor *const *tensors, size_t *count, bool may_overwrite) {
    ig_context *context = ig_context_of(tensors[0]->device);
    ig_backlog *backlog = &context->backlog;
    if (!any_in_loop(tensors, *count) || !reserve(backlog, *count + context->graph.carried.count))
        return tensors;
    for (size_t i = 0; i < *count; i++) backlog->list[i] = tensors[i];
    *count = take_due(context, tensors[0]->device, may_overwrite, *count);
    return backlog->list;
}

bool ig_take_variables(ig_context *context, ig_tensor *const **list, size_t *count) {
    if (!reserve(&context->backlog, context->graph.carried.count)) return false;
    *count = take_due(context, NULL, true, 0);
    *list = context->backlog.list;
    return true;
}
