#include "exec/runtime/run/companions.h"

#include "exec/runtime/run/evaluate.h"
#include "fuse/schedule/scale.h"
#include "ingot.h"

enum {
    LEAST_ELEMENTS = IG_SCALED(1 << 16), /* less work costs about as much again as a plan */
    LATEST_TENSORS = 256,
    MOST_COMPANIONS = 31,
    MOST_ADDED_OPS = 64, /* for each of them */
    MOST_GROWTH = 4,     /* they take at most this many times the largest tensor that is stored */
};

static bool is_sort(const ig_tensor *node) {
    return node->header.op == IG_OP_SORT || node->header.op == IG_OP_ARGSORT;
}

/* Whether the evaluation goes through a node that costs far more to compute than to store. */
static bool is_costly(const ig_tensor *node) {
    ig_op op = node->header.op;
    return is_sort(node) || op == IG_OP_SCATTER || op == IG_OP_PROBE || op == IG_OP_MATMUL;
}

static ig_tensor *viewed(ig_tensor *node) {
    while (ig_is_whole_view(node) && !node->position) node = ig_inputs(node)[0];
    return node;
}

/* Whether all that a node needs, beyond the evaluation's own work, is a few cheap ops on at most
 * `count` elements. */
static bool adds_little(ig_tensor *node, int64_t count) {
    ig_tensor *needed[1 + MOST_ADDED_OPS] = {node};
    for (int next = 0, listed = 1; next < listed; next++) {
        for (uint32_t i = 0; i < needed[next]->header.input_count; i++) {
            ig_tensor *input = ig_inputs(needed[next])[i];
            if (!input || input->storage || input->position) continue;
            if (is_costly(input) || input->header.op == IG_OP_TRANSFER || input->count > count ||
                listed > MOST_ADDED_OPS)
                return false;
            needed[listed++] = input;
        }
    }
    return true;
}

/* Whether a node that the evaluation does not need would share a step with it: as the other half
 * of a sort, or as a small aggregate of something that it reads. */
static bool shares_a_step(const ig_walk *walk, ig_tensor *node) {
    ig_op op = node->header.op;
    if (is_sort(node)) {
        for (int entry = 0; ig_inputs(node)[0]->position && entry < walk->count; entry++) {
            ig_tensor *other = walk->nodes[entry];
            if (!other->storage && is_sort(other) && ig_inputs(other)[0] == ig_inputs(node)[0])
                return true;
        }
        return false;
    }
    if (op != IG_OP_SCATTER && op != IG_OP_REDUCE) return false;
    const ig_tensor *key = viewed(ig_inputs(node)[op == IG_OP_SCATTER]);
    return key->position && key->count >= LEAST_ELEMENTS &&
           ig_is_small_part(node->count, key->count) && adds_little(node, key->count);
}

/* Floats are left out, as their sums' bits depend on the plan. So is a tensor that a later update
 * may overwrite. */
static bool is_companion(ig_walk *walk, ig_tensor *node) {
    if (node->storage || ig_is_float(node->header.dtype) || ig_has_mark(node, IG_HEREDITARY))
        return false;
    if (!node->position) return shares_a_step(walk, node);
    if (ig_is_update(node)) walk->visits[ig_inputs(node)[0]->position - 1].superseded = true;
    return is_costly(node) && !walk->visits[node->position - 1].superseded;
}

/* The bytes of the largest tensor that is in memory anyway. A probe alone would be fused. */
static size_t largest_stored(const ig_walk *walk) {
    size_t largest = 0;
    for (int entry = 0; entry < walk->count; entry++) {
        const ig_tensor *node = walk->nodes[entry];
        bool is_stored = node->storage || walk->visits[entry].is_result ||
                         (is_costly(node) && node->header.op != IG_OP_PROBE);
        if (is_stored && ig_node_bytes(node) > largest) largest = ig_node_bytes(node);
    }
    return largest;
}

/* Appends to a list that has the one tensor, and returns the new count. */
static size_t add_companions(ig_context *context, ig_tensor **list) {
    ig_walk *walk = &context->walk;
    const ig_graph *graph = &context->graph;
    if (!ig_walk_from(walk, list, 1, NULL, false)) return 1;
    size_t count = 1,
           room = walk->elements >= LEAST_ELEMENTS ? MOST_GROWTH * largest_stored(walk) : 0;
    for (size_t age = 1;
         room && age <= graph->held_count && age <= LATEST_TENSORS && count <= MOST_COMPANIONS;
         age++) {
        ig_tensor *node = graph->held[graph->held_count - age];
        if (!is_companion(walk, node) || ig_node_bytes(node) > room) continue;
        room -= ig_node_bytes(node);
        list[count++] = node;
    }
    ig_walk_unmark(walk, false);
    return count;
}

/* A companion's fault stays with it, and without the memory for them all they are left out. */
ig_status ig_eval_for_op(const char *name, ig_tensor *tensor) {
    if (!tensor) return ig_fail_null(name);
    ig_context *context = ig_context_of(tensor->device);
    context->eager_name = context->graph.call_name;
    context->eager_call = context->graph.call;
    ig_tensor *list[1 + MOST_COMPANIONS] = {tensor};
    size_t count =
        tensor->storage || ig_has_mark(tensor, IG_SYMBOLIC) ? 1 : add_companions(context, list);
    if (count > 1) {
        ig_error earlier;
        ig_error_save(&earlier);
        ig_status status = ig_evaluate(list, count, IG_NOW);
        if (status != IG_OK && status != IG_NO_MEMORY) return status;
        ig_error_restore(&earlier);
    }
    return ig_evaluate_now(list, 1);
}

ig_status ig_read_for_op(const char *name, ig_tensor *const *scalars, size_t count,
                         int64_t *numbers) {
    ig_tensor *all = ig_stack(0, scalars, count);
    ig_status status = ig_eval_for_op(name, all);
    return status == IG_OK ? ig_read(all, IG_I64, numbers, count * sizeof *numbers) : status;
}
