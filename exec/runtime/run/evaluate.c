#include "exec/runtime/run/evaluate.h"

#include <stdlib.h>

#include "exec/runtime/device/fault.h"
#include "exec/runtime/run/variables.h"
#include "exec/runtime/run/view.h"

ig_status ig_check_tensors(const char *op, ig_tensor *const *tensors, size_t count) {
    if (count && !tensors)
        return ig_fail(IG_BAD_ARGUMENT, "%s: the list of %zu tensors is NULL; pass an array", op,
                       count);
    for (size_t i = 0; i < count; i++)
        if (!tensors[i]) return ig_fail_null(op);
    for (size_t i = 1; i < count; i++)
        if (tensors[i]->device->graph != tensors[0]->device->graph)
            return ig_fail(
                IG_BAD_ARGUMENT,
                "%s: tensors 0 and %zu are of different contexts; make one call for each "
                "context",
                op, i);
    return IG_OK;
}

/* A graph that spans devices goes in rounds: first all that needs no transfer is computed, then the
 * transfers of that are made, and so on. What one round computes on a device is one plan, so that
 * it shares work. A node's round is even, and a transfer is made in the odd round before. */
typedef struct work_item {
    int64_t round;
    int entry;
} work_item;

typedef struct worklist {
    size_t count;
    work_item *items;
    ig_tensor **nodes; /* of the items; the caller or a later work item keeps each alive */
} worklist;

static int earliest_first(const void *left, const void *right) {
    const work_item *a = left;
    const work_item *b = right;
    if (a->round != b->round) return a->round < b->round ? -1 : 1;
    return a->entry - b->entry;
}

static int64_t latest_round(ig_tensor *node, const int64_t *rounds) {
    int64_t latest = 0;
    ig_tensor **inputs = ig_inputs(node);
    for (uint32_t i = 0; i < node->header.input_count; i++)
        if (inputs[i] && rounds[inputs[i]->position - 1] > latest)
            latest = rounds[inputs[i]->position - 1];
    return latest;
}

static void list_items(const ig_walk *walk, int64_t *rounds, worklist *list) {
    for (int entry = 0; entry < walk->count; entry++) {
        ig_tensor *node = walk->nodes[entry];
        if (node->storage) continue;
        rounds[entry] = latest_round(node, rounds);
        if (node->header.op == IG_OP_TRANSFER) {
            int input = (int)ig_inputs(node)[0]->position - 1;
            list->items[list->count++] = (work_item){rounds[entry], input};
            list->items[list->count++] = (work_item){rounds[entry] + 1, entry};
            rounds[entry] += 2;
        } else if (walk->visits[entry].is_result) {
            list->items[list->count++] = (work_item){rounds[entry], entry};
        }
    }
    qsort(list->items, list->count, sizeof(work_item), earliest_first);
    for (size_t i = 0; i < list->count; i++) list->nodes[i] = walk->nodes[list->items[i].entry];
}

static ig_status compute_round(ig_context *context, ig_tensor *const *nodes, size_t count,
                               ig_subgraph_visitor *visitor) {
    ig_status status = IG_OK;
    for (ig_backend *each = context->backends; each && status == IG_OK; each = each->next) {
        if (!ig_walk_from(&context->walk, nodes, count, &each->device, false))
            return ig_fail_memory("eval");
        if (context->walk.count) status = visitor->compute(visitor, each);
    }
    return status;
}

static ig_status transfer_round(ig_tensor *const *nodes, size_t count,
                                ig_subgraph_visitor *visitor) {
    ig_status status = IG_OK;
    for (size_t i = 0; i < count && status == IG_OK; i++)
        status = visitor->transfer(visitor, nodes[i]);
    return status;
}

/* Takes over the context's walk. */
static ig_status go_in_rounds(ig_context *context, ig_subgraph_visitor *visitor) {
    ig_walk *walk = &context->walk;
    ig_arena arena = {0};
    int64_t *rounds = IG_NEW(&arena, int64_t, walk->count);
    worklist list = {.items = IG_NEW(&arena, work_item, 2 * (size_t)walk->count),
                     .nodes = IG_NEW(&arena, ig_tensor *, 2 * (size_t)walk->count)};
    ig_status status = IG_OK;
    if (rounds && list.items && list.nodes)
        list_items(walk, rounds, &list);
    else
        status = ig_fail_memory("eval");
    ig_walk_unmark(walk, false);
    for (size_t first = 0, end = 0; first < list.count && status == IG_OK; first = end) {
        int64_t round = list.items[first].round;
        while (end < list.count && list.items[end].round == round) end++;
        status = round % 2 ? transfer_round(list.nodes + first, end - first, visitor)
                           : compute_round(context, list.nodes + first, end - first, visitor);
    }
    ig_arena_free(&arena);
    return status;
}

static bool share_a_device(ig_tensor *const *tensors, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (tensors[i]->device != tensors[0]->device) return false;
    return true;
}

ig_status ig_for_each_subgraph(ig_tensor *const *tensors, size_t count,
                               ig_subgraph_visitor *visitor) {
    ig_context *context = ig_context_of(tensors[0]->device);
    ig_walk *walk = &context->walk;
    ig_status status = IG_OK;
    if (!ig_walk_from(walk, tensors, count, NULL, false)) {
        status = ig_fail_memory("eval");
    } else if (walk->has_transfer || !share_a_device(tensors, count)) {
        status = go_in_rounds(context, visitor);
    } else if (walk->count) {
        status = visitor->compute(visitor, ig_backend_of(tensors[0]->device));
    }
    ig_walk_shrink(walk);
    return status;
}

typedef struct evaluator {
    ig_subgraph_visitor visitor;
    ig_timing timing;
} evaluator;

static ig_status compute(ig_subgraph_visitor *visitor, ig_backend *backend) {
    return ig_compute(backend, ((evaluator *)visitor)->timing);
}

static ig_status transfer(ig_subgraph_visitor *visitor, ig_tensor *node) {
    return ig_transfer(node, ((evaluator *)visitor)->timing);
}

/* Waits for the devices that the tensors need, while the others go on. This comes before the
 * subgraphs are found, since a job that failed makes its tensors pending again. */
static void wait_for_devices(ig_context *context, ig_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!ig_has_mark(tensors[i], IG_EVALUATED))
            ig_queue_drain(&ig_backend_of(tensors[i]->device)->queue);
    if (context->dispatcher.in_flight == 0) return;
    bool walked = ig_walk_from(&context->walk, tensors, count, NULL, false);
    if (walked) ig_walk_unmark(&context->walk, false);
    if (!walked || context->walk.has_transfer) ig_dispatcher_drain(&context->dispatcher);
}

ig_status ig_evaluate_only(ig_tensor *const *tensors, size_t count, ig_timing timing) {
    ig_context *context = ig_context_of(tensors[0]->device);
    ig_backend *backend = ig_backend_of(tensors[0]->device);
    int64_t start = ig_profile_clock(backend);
    if (context->dispatcher.in_flight) {
        ig_dispatcher_retire(&context->dispatcher);
        if (timing == IG_NOW) wait_for_devices(context, tensors, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (tensors[i]->storage) continue;
        ig_count_data(tensors[i]);
        if (tensors[i]->header.op == IG_OP_VIEW && timing == IG_NOW) ig_share_range(tensors[i]);
    }
    ig_status status =
        ig_for_each_subgraph(tensors, count, &(evaluator){{compute, transfer}, timing}.visitor);
    ig_report_since(backend, IG_READING, start, 0, NULL);
    return status;
}

/* If memory runs out with the variables included, the read is tried again without them. */
ig_status ig_evaluate(ig_tensor *const *tensors, size_t count, ig_timing timing) {
    size_t total = count;
    ig_tensor *const *all = ig_with_variables(tensors, &total, timing == IG_NOW);
    if (total > count) {
        ig_error earlier;
        ig_error_save(&earlier);
        ig_status status = ig_evaluate_only(all, total, timing);
        if (status != IG_NO_MEMORY) return status;
        ig_error_restore(&earlier);
    }
    return ig_evaluate_only(tensors, count, timing);
}

ig_status ig_evaluate_now(ig_tensor *const *tensors, size_t count) {
    ig_status status = ig_evaluate(tensors, count, IG_NOW);
    return status == IG_OK ? ig_report_first_fault(tensors, count) : status;
}
