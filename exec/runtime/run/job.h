/* The work that evaluation gives to a device: running a plan, a transfer, or a copy to the host. */
#ifndef INGOT_EXEC_RUNTIME_RUN_JOB_H
#define INGOT_EXEC_RUNTIME_RUN_JOB_H

#include "exec/runtime/profile/recorder.h"
#include "fuse/schedule/scale.h"

typedef enum ig_timing {
    IG_NOW,     /* on the caller's thread; the queues of the devices involved are idle */
    IG_DEFERRED /* through the device's queue */
} ig_timing;

/* When to do deferred work that touches so many elements. Handing a job to the queue's thread and
 * getting it back takes 3 us or more, so an idle host does a small job at once, unless eager
 * compiling may make it slow. */
static inline ig_timing ig_timing_for(const ig_backend *backend, int64_t elements) {
    enum { MOST_AT_ONCE = IG_SCALED(1 << 13) };
    return elements <= MOST_AT_ONCE && backend->executor->host_memory &&
                   ig_queue_is_idle(&backend->queue) &&
                   ig_context_of(&backend->device)->host.settings.jit != IG_JIT_EAGER
               ? IG_NOW
               : IG_DEFERRED;
}

/* Each of these gives storage to the tensors that it evaluates. A data fault is not its error: that
 * stays with the storage. After any other failure the tensors are pending again. */

/* Evaluates the results of the context's walk, which is on this one device, and unmarks it.
 * Deferred work may be done at once, by the same plan. */
ig_status ig_compute(ig_backend *backend, ig_timing timing);
/* Evaluates a TRANSFER whose input has storage. One of its two devices is a host. */
ig_status ig_transfer(ig_tensor *node, ig_timing timing);

/* Runs a plan at once on an idle device, and changes no node. `nodes` has one for each entry, and
 * those of the sources have storage. Unless it fails, `results` gets a reference to each result. */
ig_status ig_run_prepared(ig_backend *backend, ig_prepared *prepared, ig_tensor **nodes,
                          ig_contents **results);

/* Copies a tensor that has storage to `host`, unless it turns out to be faulted. The fault or
 * failure goes to `outcome`, which must last until the job has run. If `host` is NULL, only that is
 * done. */
ig_status ig_download_deferred(ig_tensor *node, void *host, ig_fault *outcome);

/* Copy 1 byte or more at once, between the host and a device's memory or an evaluated tensor. On a
 * device that is not a host, they first wait for its queue. */
ig_status ig_upload(ig_backend *backend, ig_block *block, const void *host, size_t bytes);
ig_status ig_download(const ig_tensor *node, void *host);
/* ig_upload to a host, which makes each byte 0 or 1. */
void ig_upload_bools(ig_backend *host, ig_block *block, const void *bytes, size_t count);

static inline void ig_dispatch(ig_backend *backend, ig_job *job, ig_timing timing) {
    if (timing == IG_DEFERRED) {
        ig_queue_submit(&backend->queue, job);
    } else {
        job->run(job);
        job->retire(job);
    }
}

/* Ends the job's hold on a tensor that it evaluated, which is finished or pending again. */
static inline void ig_release_result(ig_tensor *node, bool evaluated) {
    if (evaluated) {
        ig_node_finish(node);
    } else {
        ig_storage_release(node->storage);
        node->storage = NULL;
    }
    ig_node_drop(node);
}

#endif
