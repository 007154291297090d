#include "exec/runtime/variables.h"

#include <stdlib.h>

#include "exec/runtime/evaluate.h"
#include "graph/gradients/track.h"
#include "ingot/scope.h"

/* Either takes some 20 us or more to record or to fill, so an evaluation adds little to it. */
enum { MOST_NODES = 1024, FEW_BYTES = 256 << 10 };

/* What a loop may spend without leaving the order of its own state. */
static size_t allowance(const ig_context *context) {
    size_t bytes = context->graph.carried.state_bytes;
    return bytes > FEW_BYTES ? bytes : FEW_BYTES;
}

/* What a scope returned is an ordinary intermediate if something has been built on it. */
static bool is_due(const ig_context *context, ig_tensor *tensor) {
    if (tensor->storage || ig_is_free_to_compute(tensor)) return false;
    return ig_has_mark(tensor, IG_VARIABLE) ||
           (ig_node_bytes(tensor) <= allowance(context) &&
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

static ig_status evaluate_variables(ig_context *context) {
    ig_backlog *backlog = &context->backlog;
    if (!reserve(backlog, context->graph.carried.count)) return ig_fail_memory("assign");
    size_t count = take_due(context, NULL, true, 0);
    return count ? ig_evaluate_only(backlog->list, count, IG_NOW) : IG_OK;
}

/* A tensor that is in two variables, as in `previous = current`, leaves the leader last. */
static bool leads(const ig_backlog *backlog, const ig_tensor *old) {
    return old->serial == backlog->leader && old->retains == 1;
}

/* When the leader's turn comes again, a step is complete and the next has assigned nothing. A
 * backlog that ends there leaves no work to be done twice, and has the same plan as the one before.
 * Any other variable that comes again may end a longer one, as the leader's loop may be over. */
static bool ends_backlog(const ig_context *context, const ig_tensor *old) {
    const ig_backlog *backlog = &context->backlog;
    uint32_t nodes = context->graph.recorded - backlog->serial;
    bool comes_again = ig_has_mark(old, IG_VARIABLE) && old->serial - backlog->serial < nodes;
    size_t patience = leads(backlog, old) ? 1 : 2;
    return backlog->is_open && (leads(backlog, old) || comes_again) &&
           (nodes >= patience * MOST_NODES || backlog->bytes >= patience * allowance(context));
}

/* Comes before the assignment, so that the variables are evaluated as the last step left them. */
static ig_status note_replacement(const ig_tensor *old, ig_tensor *tensor) {
    ig_context *context = ig_context_of(tensor->device);
    ig_backlog *backlog = &context->backlog;
    ig_status status = ends_backlog(context, old) ? evaluate_variables(context) : IG_OK;
    if (!backlog->is_open || leads(backlog, old)) backlog->leader = tensor->serial;
    if (!backlog->is_open) {
        backlog->is_open = true;
        backlog->serial = context->graph.recorded;
        backlog->bytes = 0;
    }
    tensor->marks |= IG_VARIABLE;
    return status;
}

ig_status ig_assign(ig_tensor **variable, ig_tensor *tensor) {
    if (!tensor) return ig_fail_null("assign");
    if (!variable)
        return ig_fail(IG_BAD_ARGUMENT, "assign: the variable's address is NULL; pass &variable");
    tensor = ig_record_update(*variable, tensor);
    if (!tensor) return ig_error_status();
    ig_status status = *variable ? note_replacement(*variable, tensor) : IG_OK;
    tensor->marks |= IG_IN_LOOP;
    ig_retain(tensor);
    ig_release(*variable);
    *variable = tensor;
    return status;
}
