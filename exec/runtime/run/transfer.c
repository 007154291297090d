/* Copies between the host and a device, and the jobs that make them. */
#include <stdlib.h>
#include <string.h>

#include "exec/runtime/device/fault.h"
#include "exec/runtime/run/job.h"
#include "graph/core/sizes.h"

/* On two cores, sharing a copy is twice as fast from here on, or even if the other is asleep. */
enum { SMALLEST_SHARED_COPY = IG_SCALED(512 << 10), COPY_PIECE = IG_SCALED(64 << 10) };

typedef struct host_copy {
    void *(*copy)(void *restrict to, const void *restrict from, size_t bytes);
    char *to;
    const char *from;
    size_t bytes;
} host_copy;

static void copy_piece(void *argument, int64_t index, int thread) {
    (void)thread;
    const host_copy *whole = argument;
    size_t start = (size_t)index * COPY_PIECE, left = whole->bytes - start;
    whole->copy(whole->to + start, whole->from + start, left < COPY_PIECE ? left : COPY_PIECE);
}

static inline void copy_on_host(const ig_backend *host, bool has_threads, host_copy whole) {
    if (has_threads && whole.bytes >= SMALLEST_SHARED_COPY)
        host->executor->parallel_for(host->state, ig_divide_up((int64_t)whole.bytes, COPY_PIECE),
                                     copy_piece, &whole);
    else
        whole.copy(whole.to, whole.from, whole.bytes);
}

static void *copy_bools(void *restrict target, const void *restrict source, size_t count) {
    enum { RUN = 64 }; /* a loop of known length is vectorised at any level of optimisation */
    uint8_t *to = target;
    const uint8_t *from = source;
    size_t done = 0;
    for (; done + RUN <= count; done += RUN)
        for (size_t i = 0; i < RUN; i++) to[done + i] = from[done + i] != 0;
    for (; done < count; done++) to[done] = from[done] != 0;
    return target;
}

/* A copy on a host reads and writes the same memory, so its bytes count twice. */
static ig_activity copying(const ig_backend *backend, ig_activity_kind kind, int64_t start,
                           size_t bytes) {
    bool is_host = backend->executor->host_memory;
    return (ig_activity){.kind = is_host ? IG_COPYING : kind,
                         .start = start,
                         .end = ig_nanoseconds(),
                         .bytes = (int64_t)bytes << is_host};
}

/* `node` is NULL for an upload, whose tensor is yet to be recorded. */
static ig_status copy_now(ig_backend *backend, const ig_tensor *node, host_copy whole) {
    ig_activity_kind kind = node ? IG_DOWNLOADING : IG_UPLOADING;
    const ig_executor *executor = backend->executor;
    if (!executor->host_memory) ig_queue_drain(&backend->queue);
    int64_t start = ig_profile_clock(backend);
    ig_status status = IG_OK;
    if (executor->host_memory)
        copy_on_host(backend, ig_may_run_parallel(backend), whole);
    else if (kind == IG_UPLOADING)
        status = executor->upload(backend->state, whole.to, whole.from, whole.bytes);
    else
        status = executor->download(backend->state, whole.to, (void *)whole.from, whole.bytes);
    if (start)
        ig_submit_activity(backend, copying(backend, kind, start, whole.bytes),
                           &(ig_subject){node, NULL});
    return status;
}

void ig_upload_bools(ig_backend *host, ig_block *block, const void *bytes, size_t count) {
    (void)copy_now(host, NULL, (host_copy){copy_bools, block->memory, bytes, count});
}

ig_status ig_upload(ig_backend *backend, ig_block *block, const void *host, size_t bytes) {
    return copy_now(backend, NULL, (host_copy){memcpy, block->memory, host, bytes});
}

ig_status ig_download(const ig_tensor *node, void *host) {
    host_copy whole = {memcpy, host, ig_contents_of(node)->block->memory, ig_node_bytes(node)};
    return copy_now(ig_backend_of(node->device), node, whole);
}

typedef struct download_job {
    ig_job job;
    const ig_backend *backend;
    ig_contents *from;
    void *host;
    size_t bytes;
    ig_fault *outcome;
    bool has_threads;  /* the executor's `parallel_for` may be used */
    ig_report *report; /* or NULL */
} download_job;

static void run_download(ig_job *base) {
    download_job *job = (download_job *)base;
    if (job->from->fault.status != IG_OK) {
        ig_fault_copy(job->outcome, &job->from->fault);
        return;
    }
    if (job->bytes == 0) return;
    const ig_backend *backend = job->backend;
    void *memory = job->from->block->memory;
    ig_activity_log *log = ig_log_of(job->report);
    int64_t start = ig_log_clock(log);
    ig_status status = ig_job_check(base);
    if (backend->executor->host_memory)
        copy_on_host(backend, job->has_threads, (host_copy){memcpy, job->host, memory, job->bytes});
    else if (status == IG_OK)
        status = backend->executor->download(backend->state, job->host, memory, job->bytes);
    if (status != IG_OK) ig_fault_record(job->outcome, status);
    if (log) ig_log_add(log, copying(backend, IG_DOWNLOADING, start, job->bytes));
}

static void retire_download(ig_job *base) {
    download_job *job = (download_job *)base;
    if (job->report) ig_submit_report(job->report, NULL);
    ig_contents_release(job->from);
    free(job);
}

static ig_status start_download(ig_tensor *node, void *host, ig_fault *outcome, ig_timing timing) {
    download_job *job = malloc(sizeof *job);
    if (!job) return ig_fail_memory("read");
    ig_backend *backend = ig_backend_of(node->device);
    *job = (download_job){.job = {.run = run_download, .retire = retire_download},
                          .backend = backend,
                          .from = ig_contents_hold(ig_contents_of(node)),
                          .host = host,
                          .bytes = host ? ig_node_bytes(node) : 0,
                          .outcome = outcome,
                          .has_threads = backend->executor->parallel_for &&
                                         backend->executor->ready_threads(backend->state),
                          .report = ig_begin_copy_report(backend, &(ig_subject){node, NULL})};
    ig_dispatch(backend, &job->job, timing);
    return IG_OK;
}

ig_status ig_download_deferred(ig_tensor *node, void *host, ig_fault *outcome) {
    return start_download(node, host, outcome,
                          ig_timing_for(ig_backend_of(node->device), host ? node->count : 0));
}

/* A transfer's job on the receiving device, which holds that device's later jobs back until the
 * sender is done. From a host it uploads, or has nothing to copy as two hosts share the block. From
 * any other device it follows that device's download. */
typedef struct receive_job {
    ig_job job;
    const ig_backend *backend;
    ig_tensor *node;
    ig_contents *from; /* NULL after a download */
    ig_contents *to;
    size_t bytes;
    ig_report *report; /* or NULL */
} receive_job;

static void run_receive(ig_job *base) {
    receive_job *job = (receive_job *)base;
    if (!job->from) return;
    ig_fault_copy(&job->to->fault, &job->from->fault);
    if (job->backend->executor->host_memory || ig_fault_is_failure(&job->to->fault)) return;
    ig_activity_log *log = ig_log_of(job->report);
    int64_t start = ig_log_clock(log);
    ig_status status = ig_job_check(base);
    if (status == IG_OK && job->bytes)
        status = job->backend->executor->upload(job->backend->state, job->to->block->memory,
                                                job->from->block->memory, job->bytes);
    if (status != IG_OK) ig_fault_record(&job->to->fault, status);
    if (log) ig_log_add(log, copying(job->backend, IG_UPLOADING, start, job->bytes));
}

static void retire_receive(ig_job *base) {
    receive_job *job = (receive_job *)base;
    if (job->report) ig_submit_report(job->report, NULL);
    ig_release_result(job->node, !ig_fault_is_failure(&job->to->fault));
    ig_contents_release(job->from);
    free(job);
}

/* Finds the memory that the transfer fills, and has the sender start on its part. */
static ig_status send(ig_tensor *input, ig_tensor *node, ig_contents *to, ig_timing timing) {
    size_t bytes = ig_node_bytes(node);
    if (ig_is_host(input->device) && ig_is_host(node->device)) {
        to->block = ig_block_hold(ig_contents_of(input)->block);
    } else if (bytes) {
        to->block = ig_backend_allocate(ig_backend_of(node->device), bytes, node->name);
        if (!to->block) return IG_NO_MEMORY;
    }
    if (ig_is_host(input->device)) return IG_OK;
    return start_download(input, bytes ? to->block->memory : NULL, &to->fault, timing);
}

ig_status ig_transfer(ig_tensor *node, ig_timing timing) {
    ig_tensor *input = ig_inputs(node)[0];
    ig_backend *backend = ig_backend_of(node->device);
    ig_report_transfer(node);
    receive_job *job = malloc(sizeof *job);
    ig_contents *to = ig_contents_new(&backend->memory);
    ig_status status = job && to ? send(input, node, to, timing) : ig_fail_memory(node->name);
    if (!job || !to || status != IG_OK) {
        free(job);
        ig_contents_release(to);
        return status;
    }
    *job = (receive_job){.job = {.run = run_receive,
                                 .retire = retire_receive,
                                 .after = ig_queue_event(&ig_backend_of(input->device)->queue)},
                         .backend = backend,
                         .node = ig_node_hold(node),
                         .from = ig_is_host(input->device) ? ig_contents_hold(ig_contents_of(input))
                                                           : NULL,
                         .to = to,
                         .bytes = ig_node_bytes(node),
                         .report = ig_begin_copy_report(backend, &(ig_subject){node, input})};
    node->storage = &ig_contents_hold(to)->storage;
    ig_dispatch(backend, &job->job, timing);
    if (timing == IG_NOW && ig_fault_is_failure(&to->fault)) status = ig_fault_report(&to->fault);
    ig_contents_release(to);
    return status;
}
