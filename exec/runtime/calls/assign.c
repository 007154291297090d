/* ig_assign, and the points at which it evaluates a loop's pending steps. */
#include "exec/runtime/run/evaluate.h"
#include "exec/runtime/run/variables.h"
#include "graph/gradients/track.h"
#include "ingot/scope.h"

/* Recording this many takes some 20 us or more, so an evaluation adds little to it. */
enum { MOST_NODES = 1024 };

static ig_status evaluate_variables(ig_context *context) {
    ig_tensor *const *due;
    size_t count;
    if (!ig_take_variables(context, &due, &count)) return ig_fail_memory("assign");
    return count ? ig_evaluate_only(due, count, IG_NOW) : IG_OK;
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
           (nodes >= patience * MOST_NODES || backlog->bytes >= patience * ig_loop_budget(context));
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
