/* The calls that evaluate tensors. */
#include <stdlib.h>
#include <utlist.h>

#include "exec/runtime/calls/store.h"
#include "exec/runtime/device/fault.h"
#include "exec/runtime/run/evaluate.h"
#include "exec/runtime/run/view.h"
#include "graph/core/check.h"

static ig_status check_dtype(const char *op, const ig_tensor *tensor, ig_dtype dtype) {
    if (!tensor) return ig_fail_null(op);
    if (dtype == tensor->header.dtype) return IG_OK;
    return ig_fail(
        IG_BAD_ARGUMENT,
        "%s: the tensor is %s, but %s was asked for; ask for its dtype, or cast it first", op,
        ig_show(tensor).text, ig_dtype_name(dtype));
}

static ig_status check_read(const char *op, const ig_tensor *tensor, ig_dtype dtype,
                            const void *data, size_t size) {
    ig_status status = check_dtype(op, tensor, dtype);
    if (status != IG_OK) return status;
    if (size != ig_node_bytes(tensor))
        return ig_fail(IG_BAD_ARGUMENT,
                       "%s: %s has %zu bytes, but the buffer has %zu; size it with ig_byte_count",
                       op, ig_show(tensor).text, ig_node_bytes(tensor), size);
    if (size && !data)
        return ig_fail(IG_BAD_ARGUMENT, "%s: the buffer is NULL; pass room for %zu bytes", op,
                       size);
    return IG_OK;
}

/* Whether evaluating the tensors would gain nothing. */
static bool are_ready(ig_tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool sound = ig_has_mark(tensors[i], IG_EVALUATED) &&
                     ig_contents_of(tensors[i])->fault.status == IG_OK;
        if (!sound && !ig_is_borrowed_bools(tensors[i])) return false;
    }
    return true;
}

ig_status ig_eval(ig_tensor *const *tensors, size_t count) {
    ig_status status = ig_check_tensors("eval", tensors, count);
    return status != IG_OK || are_ready(tensors, count) ? status : ig_evaluate_now(tensors, count);
}

/* Makes a read's outcome this thread's error, and frees what it holds. */
static ig_status conclude(ig_fault *outcome) {
    if (outcome->status == IG_OK) return IG_OK;
    ig_status status = ig_fault_report(outcome);
    free(outcome->message);
    return status;
}

/* It is too late to fail, as the data is being written. So without memory for a job, this waits. */
static void fetch_fault(ig_tensor *store, ig_fault *outcome) {
    ig_error earlier;
    ig_error_save(&earlier);
    if (ig_download_deferred(store, NULL, outcome) == IG_OK) return;
    ig_error_restore(&earlier);
    ig_contents *contents = ig_contents_hold(ig_contents_of(store));
    ig_queue_drain(&ig_backend_of(store->device)->queue);
    ig_fault_copy(outcome, &contents->fault);
    ig_contents_release(contents);
}

/* Starts a STORE of a tensor for which ig_can_compute_into holds. The outcome of the run goes to
 * `outcome`, which must last until it has run. */
static ig_status start_store(const char *name, ig_tensor *tensor, void *data, ig_fault *outcome,
                             ig_timing timing) {
    ig_room room;
    if (!ig_find_room(name, tensor, &(ig_destination){.data = data}, &room))
        return ig_error_status();
    ig_composite composite = ig_composite_begin(name, tensor->device);
    ig_tensor *store = ig_record_store(name, tensor, &room);
    if (!store || ig_evaluate_only(&store, 1, timing) != IG_OK) {
        ig_composite_drop(composite);
        return ig_error_status();
    }
    if (timing == IG_NOW)
        ig_fault_copy(outcome, &ig_contents_of(store)->fault);
    else
        fetch_fault(store, outcome);
    ig_composite_drop(composite);
    return IG_OK;
}

static ig_status read_through(ig_tensor *tensor, void *data) {
    ig_fault outcome = {0};
    ig_status status = start_store("read", tensor, data, &outcome, IG_NOW);
    return status == IG_OK ? conclude(&outcome) : status;
}

ig_status ig_read(ig_tensor *tensor, ig_dtype dtype, void *data, size_t size) {
    ig_status status = check_read("read", tensor, dtype, data, size);
    if (status != IG_OK) return status;
    if (!tensor->storage) ig_queue_drain(&ig_backend_of(tensor->device)->queue);
    if (ig_can_compute_into(tensor, data, true)) return read_through(tensor, data);
    status = ig_evaluate_now(&tensor, 1);
    if (status != IG_OK || size == 0) return status;
    return ig_download(tensor, data);
}

ig_status ig_read_into(ig_tensor *x, ig_dtype dtype, void *data, ig_dims strides) {
    const char *name = "read_into";
    ig_room room;
    if (check_dtype(name, x, dtype) != IG_OK ||
        !ig_find_room(name, x, &(ig_destination){dtype, data, strides}, &room))
        return ig_error_status();
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_status status = ig_store_all(name, &x, &room, 1);
    ig_composite_drop(composite);
    return status;
}

static const void *host_bytes(const ig_tensor *tensor) {
    static const max_align_t nothing;
    ig_contents *contents = ig_contents_of(tensor);
    size_t bytes = ig_node_bytes(tensor);
    if (bytes == 0) return &nothing;
    if (ig_is_host(tensor->device)) return contents->block->memory;
    if (contents->host_copy) return contents->host_copy;
    void *copy = malloc(bytes);
    if (!copy)
        ig_fail(IG_NO_MEMORY,
                "data: cannot allocate %zu bytes for a host copy of %s; read it in slices", bytes,
                ig_show(tensor).text);
    else if (ig_download(tensor, copy) == IG_OK)
        contents->host_copy = copy;
    else
        free(copy);
    return contents->host_copy;
}

const void *ig_data(ig_tensor *tensor, ig_dtype dtype, size_t *size) {
    const void *data = NULL;
    if (check_dtype("data", tensor, dtype) == IG_OK && ig_evaluate_now(&tensor, 1) == IG_OK)
        data = host_bytes(tensor);
    if (size) *size = data ? ig_node_bytes(tensor) : 0;
    return data;
}

static ig_status start_read(ig_tensor *tensor, void *data, ig_fault *outcome) {
    if (ig_can_compute_into(tensor, data, false))
        return start_store("read_async", tensor, data, outcome,
                           ig_timing_for(ig_backend_of(tensor->device), tensor->count));
    ig_status status = ig_evaluate(&tensor, 1, IG_DEFERRED);
    return status == IG_OK ? ig_download_deferred(tensor, data, outcome) : status;
}

ig_future *ig_read_async(ig_tensor *tensor, ig_dtype dtype, void *data, size_t size) {
    if (check_read("read_async", tensor, dtype, data, size) != IG_OK) return NULL;
    ig_future *future = calloc(1, sizeof *future);
    if (!future) {
        ig_fail_memory("read_async");
        return NULL;
    }
    if (start_read(tensor, data, &future->fault) != IG_OK) {
        free(future);
        return NULL;
    }
    future->backend = ig_backend_of(tensor->device);
    future->event = ig_queue_event(&future->backend->queue);
    DL_PREPEND(ig_context_of(tensor->device)->futures, future);
    return future;
}

bool ig_future_ready(ig_future *future) { return !future || ig_event_poll(future->event); }

ig_status ig_future_wait(ig_future *future) {
    if (!future) return ig_fail_null("future_wait");
    int64_t start = ig_profile_clock(future->backend);
    ig_event_wait(future->event);
    ig_report_since(future->backend, IG_WAITING, start, 0, NULL);
    ig_status status = conclude(&future->fault);
    DL_DELETE(ig_context_of(&future->backend->device)->futures, future);
    free(future);
    return status;
}
