/* ig_assign, which evaluates as needed to keep a loop that never reads bounded. */
#include "exec/evaluate.h"
#include "exec/function.h"
#include "graph/track.h"
#include "ingot/scope.h"

enum {
    MOST_BACKLOG = 1024,        /* past this, ig_assign evaluates */
    MOST_INPUT_BYTES = 1 << 30, /* and past this, or that share of the device's limit */
    SHARES_OF_LIMIT = 4,
    BACKLOG_PER_WEIGHING = 4, /* weighing walks the graph, so it is not done at every step */
};

static uint64_t bytes_in_use(const ig_context *context) {
    uint64_t bytes = context->usage.live;
    for (const ig_backend *each = context->backends; each; each = each->next)
        bytes += each->memory.borrowed;
    return bytes;
}

/* A backlog follows one path, so it misses the batches of `total = add(total, sum(batch))`. */
static bool holds_many_inputs(ig_tensor *tensor) {
    ig_context *context = ig_context_of(tensor->device);
    ig_walk *walk = &context->walk;
    uint64_t most = ig_backend_of(tensor->device)->memory.limit / SHARES_OF_LIMIT, bytes = 0;
    if (most > MOST_INPUT_BYTES) most = MOST_INPUT_BYTES;
    if (bytes_in_use(context) <= most || !ig_walk_from(walk, &tensor, 1, NULL, false)) return false;
    ig_walk_unmark(walk, false);
    for (int entry = 0; entry < walk->count; entry++)
        if (walk->nodes[entry]->storage) bytes += ig_node_bytes(walk->nodes[entry]);
    return bytes > most;
}

ig_status ig_assign(ig_tensor **variable, ig_tensor *tensor) {
    if (!tensor) return ig_fail_null("assign");
    if (!variable)
        return ig_fail(IG_BAD_ARGUMENT, "assign: the variable's address is NULL; pass &variable");
    tensor = ig_record_update(*variable, tensor);
    if (!tensor) return ig_error_status();
    bool weighs = *variable && (*variable)->backlog / BACKLOG_PER_WEIGHING !=
                                   tensor->backlog / BACKLOG_PER_WEIGHING;
    ig_retain(tensor);
    ig_release(*variable);
    *variable = tensor;
    if (tensor->storage) return IG_OK;
    if (tensor->backlog <= MOST_BACKLOG && !(weighs && holds_many_inputs(tensor))) return IG_OK;
    if (!ig_awaits_arguments(tensor)) return ig_evaluate(&tensor, 1, IG_NOW);
    tensor->backlog = 0; /* it is being recorded for ig_capture */
    return IG_OK;
}
