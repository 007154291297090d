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

/* Whether `old` is being replaced in the variable of the first pending assignment. A tensor that is
 * in two variables, as after `previous = current`, counts only when it leaves the second. */
static bool is_first_variable(const ig_pending_steps *pending_steps, const ig_tensor *old) {
    return old->serial == pending_steps->first_variable && old->retains == 1;
}

/* Whether to evaluate the pending steps before `old` is replaced. The best moment is when the first
 * variable is assigned again: a step is then complete and the next has assigned nothing, so no work
 * is done twice and the plan is the same as last time. That variable's loop may have ended, though,
 * so any variable that is assigned again will do once twice as much is pending. */
static bool should_evaluate(const ig_context *context, const ig_tensor *old) {
    const ig_pending_steps *pending_steps = &context->pending_steps;
    uint32_t nodes = context->graph.recorded - pending_steps->serial;
    bool comes_again = ig_has_mark(old, IG_VARIABLE) && old->serial - pending_steps->serial < nodes;
    size_t factor = is_first_variable(pending_steps, old) ? 1 : 2;
    return pending_steps->is_open && (is_first_variable(pending_steps, old) || comes_again) &&
           (nodes >= factor * MOST_NODES ||
            pending_steps->bytes >= factor * ig_loop_budget(context));
}

/* Comes before the assignment, so that the variables are evaluated as the last step left them. */
static ig_status note_replacement(const ig_tensor *old, ig_tensor *tensor) {
    ig_context *context = ig_context_of(tensor->device);
    ig_pending_steps *pending_steps = &context->pending_steps;
    ig_status status = should_evaluate(context, old) ? evaluate_variables(context) : IG_OK;
    if (!pending_steps->is_open || is_first_variable(pending_steps, old))
        pending_steps->first_variable = tensor->serial;
    if (!pending_steps->is_open) {
        pending_steps->is_open = true;
        pending_steps->serial = context->graph.recorded;
        pending_steps->bytes = 0;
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
