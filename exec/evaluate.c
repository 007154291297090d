#include "exec/evaluate.h"

#include <stdlib.h>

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

/* Computes those of the tensors that are pending on `device`, with no transfer pending beneath. */
static ig_status compute_on(ig_device *device, ig_tensor *const *tensors, size_t count,
                            ig_stager *stager) {
    ig_walk *walk = &ig_context_of(device)->walk;
    if (!ig_walk_from(walk, tensors, count, device, false)) return ig_fail_memory("eval");
    return walk->count ? stager->compute(stager, ig_backend_of(device)) : IG_OK;
}

/* Each transfer of the walk, which this unmarks, comes after the stage that computes its input. A
 * transfer that is still to come is kept alive by its pending consumers. */
static ig_status make_transfers(ig_walk *walk, ig_stager *stager) {
    ig_walk_unmark(walk, false);
    if (!walk->has_transfer) return IG_OK;
    ig_tensor **transfers = malloc((size_t)walk->count * sizeof(ig_tensor *));
    if (!transfers) return ig_fail_memory("eval");
    size_t count = 0;
    for (int entry = 0; entry < walk->count; entry++)
        if (walk->nodes[entry]->form.op == IG_OP_TRANSFER && !walk->nodes[entry]->storage)
            transfers[count++] = walk->nodes[entry];
    ig_status status = IG_OK;
    for (size_t i = 0; i < count && status == IG_OK; i++) {
        ig_tensor *input = ig_inputs(transfers[i])[0];
        status = compute_on(input->device, &input, 1, stager);
        if (status == IG_OK) status = stager->transfer(stager, transfers[i]);
    }
    free(transfers);
    return status;
}

static bool share_a_device(ig_tensor *const *tensors, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (tensors[i]->device != tensors[0]->device) return false;
    return true;
}

ig_status ig_for_each_stage(ig_tensor *const *tensors, size_t count, ig_stager *stager) {
    ig_context *context = ig_context_of(tensors[0]->device);
    ig_walk *walk = &context->walk;
    ig_status status = IG_OK;
    if (!ig_walk_from(walk, tensors, count, NULL, false)) {
        status = ig_fail_memory("eval");
    } else if (walk->has_transfer || !share_a_device(tensors, count)) {
        status = make_transfers(walk, stager);
        for (ig_backend *each = context->backends; each && status == IG_OK; each = each->next)
            status = compute_on(&each->device, tensors, count, stager);
    } else if (walk->count) {
        status = stager->compute(stager, ig_backend_of(tensors[0]->device));
    }
    ig_walk_shrink(walk);
    return status;
}

typedef struct evaluator {
    ig_stager stager;
    ig_timing timing;
} evaluator;

static ig_status compute(ig_stager *stager, ig_backend *backend) {
    return ig_compute(backend, ((evaluator *)stager)->timing);
}

static ig_status transfer(ig_stager *stager, ig_tensor *node) {
    return ig_transfer(node, ((evaluator *)stager)->timing);
}

/* Waits for the devices that the tensors need, while the others go on. This comes before the stages
 * are found, since a job that failed makes its tensors pending again. */
static void wait_for_devices(ig_context *context, ig_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!tensors[i]->detached) ig_queue_drain(&ig_backend_of(tensors[i]->device)->queue);
    if (context->scheduler.in_flight == 0) return;
    bool walked = ig_walk_from(&context->walk, tensors, count, NULL, false);
    if (walked) ig_walk_unmark(&context->walk, false);
    if (!walked || context->walk.has_transfer) ig_scheduler_drain(&context->scheduler);
}

ig_status ig_evaluate(ig_tensor *const *tensors, size_t count, ig_timing timing) {
    ig_context *context = ig_context_of(tensors[0]->device);
    if (context->scheduler.in_flight) {
        ig_scheduler_retire(&context->scheduler);
        if (timing == IG_NOW) wait_for_devices(context, tensors, count);
    }
    return ig_for_each_stage(tensors, count, &(evaluator){{compute, transfer}, timing}.stager);
}
