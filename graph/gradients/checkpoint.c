/* Chooses which forward values the backward pass reads, and which of those it computes again. */
#include "graph/core/graph.h"
#include "graph/gradients/rules.h"
#include "graph/gradients/track.h"

/* A longer run of cheap ops keeps a value, so that the part which is recomputed stays small. */
enum { MOST_DEPTH = 32 };

/* Recomputing a gather from a tensor that a loop updates would keep every version of that
 * tensor. */
static bool gathers_from_update(ig_tensor *gather) {
    const ig_tensor *table = ig_inputs(gather)[0];
    return (table->header.op == IG_OP_ASSIGN || table->header.op == IG_OP_SCATTER) &&
           ig_is_small_part(gather->count, table->count);
}

static bool is_cheap(ig_tensor *node) {
    ig_op op = node->header.op;
    return !node->storage && ig_has_path(node) &&
           (ig_op_has(op, IG_ELEMENTWISE) || op == IG_OP_VIEW ||
            (op == IG_OP_GATHER && !gathers_from_update(node)));
}

/* Recomputing a value from two large ones would keep two in place of one. Leaves, and what is not
 * tracked, cost nothing to keep. A view of a kept value needs no memory of its own. */
static void weigh(ig_tensor *node, ig_saved_value *saved_values) {
    ig_saved_value *own = &saved_values[node->position - 1];
    if (own->pinned || !is_cheap(node)) return;
    ig_tensor **inputs = ig_inputs(node);
    for (uint32_t i = 0; i < node->header.input_count; i++) {
        if (!inputs[i] || !ig_has_path(inputs[i])) continue;
        const ig_saved_value *input = &saved_values[inputs[i]->position - 1];
        ig_tensor *root = input->recomputed ? input->root : inputs[i];
        if (input->recomputed && input->depth > own->depth) own->depth = input->depth;
        if (!root || root->count < node->count) continue;
        if (own->root && own->root != root) return;
        own->root = root;
    }
    if (node->header.op == IG_OP_VIEW && own->depth == 0) return;
    own->recomputed = ++own->depth <= MOST_DEPTH;
}

void ig_choose_saved_values(ig_tensor *const *nodes, size_t count, ig_saved_value *saved_values) {
    for (size_t i = 0; i < count && nodes[i]->device->graph->recomputes; i++)
        if (is_cheap(nodes[i])) weigh(nodes[i], saved_values);
    for (size_t i = count; i-- > 0;) {
        ig_tensor *node = nodes[i], **inputs = ig_inputs(node);
        ig_saved_value *own = &saved_values[i];
        bool has_path = ig_has_path(node);
        if (has_path && ig_rule_reads_result(node)) own->needed = true;
        bool passes_on = own->needed && (own->recomputed || ig_is_whole_view(node));
        for (uint32_t k = 0; k < node->header.input_count; k++)
            if (inputs[k] && inputs[k]->position &&
                (passes_on || (has_path && ig_rule_reads_input(node, k))))
                saved_values[inputs[k]->position - 1].needed = true;
    }
}
