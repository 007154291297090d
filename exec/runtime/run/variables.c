#include "exec/runtime/run/variables.h"

#include <stdlib.h>

/* Filling this many takes some 20 us or more, so an evaluation adds little to it. */
enum { FEW_BYTES = 256 << 10 };

size_t ig_loop_budget(const ig_context *context) {
    size_t bytes = context->graph.carried.state_bytes;
    return bytes > FEW_BYTES ? bytes : FEW_BYTES;
}

/* Whether a carried tensor should be evaluated with the variables. One that a scope returned is an
 * ordinary intermediate once other ops use it. */
static bool is_due(const ig_context *context, ig_tensor *tensor) {
    if (tensor->storage || ig_is_free_to_compute(tensor)) return false;
    return ig_has_mark(tensor, IG_VARIABLE) ||
           (ig_node_bytes(tensor) <= ig_loop_budget(context) &&
            (tensor->retains || (tensor->references == 1 && !tensor->evaluations)));
}

static bool reserve(ig_pending_steps *pending_steps, size_t count) {
    if (count <= pending_steps->capacity) return true;
    ig_tensor **list = reallocarray(pending_steps->list, 2 * count, sizeof(ig_tensor *));
    if (!list) return false;
    pending_steps->list = list;
    pending_steps->capacity = 2 * count;
    return true;
}

/* Takes the carried tensors of one device, or of all if that is NULL, and appends those that are
 * due to the `count` in the list, which has room. Returns the new count. Updates are left
 * for an evaluation that may overwrite their targets. */
static size_t take_due(ig_context *context, const ig_device *device, bool may_overwrite,
                       size_t count) {
    ig_pending_steps *pending_steps = &context->pending_steps;
    ig_carried *carried = &context->graph.carried;
    uint32_t left = 0;
    for (uint32_t i = 0; i < carried->count; i++) {
        ig_tensor *tensor = carried->tensors[i];
        tensor->carried = 0;
        if (!is_due(context, tensor)) continue;
        if ((!device || tensor->device == device) && (may_overwrite || !ig_is_update(tensor))) {
            pending_steps->list[count++] = tensor;
        } else {
            carried->tensors[left++] = tensor;
            tensor->carried = left;
        }
    }
    carried->count = left;
    if (left) return count;
    carried->state_bytes = 0;
    pending_steps->is_open = false;
    return count;
}

static bool any_in_loop(ig_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!tensors[i]->storage && (tensors[i]->marks & IG_HEREDITARY) == IG_IN_LOOP) return true;
    return false;
}

ig_tensor *const *ig_with_variables(ig_tensor *const *tensors, size_t *count, bool may_overwrite) {
    ig_context *context = ig_context_of(tensors[0]->device);
    ig_pending_steps *pending_steps = &context->pending_steps;
    if (!any_in_loop(tensors, *count) ||
        !reserve(pending_steps, *count + context->graph.carried.count))
        return tensors;
    for (size_t i = 0; i < *count; i++) pending_steps->list[i] = tensors[i];
    *count = take_due(context, tensors[0]->device, may_overwrite, *count);
    return pending_steps->list;
}

bool ig_take_variables(ig_context *context, ig_tensor *const **list, size_t *count) {
    if (!reserve(&context->pending_steps, context->graph.carried.count)) return false;
    *count = take_due(context, NULL, true, 0);
    *list = context->pending_steps.list;
    return true;
}
