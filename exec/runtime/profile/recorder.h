/* Where the runtime reports its work to a context's profiles. While there is none, each call here
 * costs a branch. They belong on the context's thread, but for ig_log_of, and set no error. */
#ifndef INGOT_EXEC_RUNTIME_PROFILE_RECORDER_H
#define INGOT_EXEC_RUNTIME_PROFILE_RECORDER_H

#include "exec/runtime/profile/report.h"

/* When an activity starts; or 0 if it is not to be reported. */
static inline int64_t ig_profile_clock(const ig_backend *backend) {
    return ig_context_of(&backend->device)->running_profiles ? ig_nanoseconds() : 0;
}

/* What an activity is for: a tensor that it makes from `input`, or copies out if there is no input;
 * or else the call in progress. */
typedef struct ig_subject {
    const ig_tensor *tensor, *input;
} ig_subject;

void ig_submit_activity(ig_backend *backend, ig_activity activity, const ig_subject *subject);

/* Reports an activity that ends now. `subject` may be NULL. */
static inline void ig_report_since(ig_backend *backend, ig_activity_kind kind, int64_t start,
                                   size_t bytes, const ig_subject *subject) {
    if (start)
        ig_submit_activity(
            backend, (ig_activity){.kind = kind, .start = start, .bytes = (int64_t)bytes}, subject);
}

/* ig_plan_cache_get, which reports the planning that it needs. */
static inline ig_prepared *ig_find_plan(ig_backend *backend, const int64_t *words,
                                        size_t word_count) {
    int64_t start = ig_profile_clock(backend);
    uint64_t built = backend->plans.plans_built;
    ig_prepared *prepared = ig_plan_cache_get(&backend->plans, words, word_count);
    if (backend->plans.plans_built != built) ig_report_since(backend, IG_PLANNING, start, 0, NULL);
    return prepared;
}

/* A job's report is begun when the job is made, and submitted when it is retired. */

static inline bool ig_is_profiled(const ig_backend *backend) {
    const ig_context *context = ig_context_of(&backend->device);
    return context->running_profiles || context->dump;
}

/* Both give NULL if the job is not to be timed. */
ig_report *ig_begin_run_report(ig_backend *backend, ig_prepared *prepared);
ig_report *ig_begin_copy_report(ig_backend *backend, const ig_subject *subject);

/* The log for the thread that runs the job, or NULL. The child of a fork runs a job again that was
 * cut short, and cannot trust what was logged, not even to free it. */
static inline ig_activity_log *ig_log_of(ig_report *report) {
    if (!report) return NULL;
    report->is_queued = !pthread_equal(report->caller, pthread_self());
    report->log = (ig_activity_log){0};
    return &report->log;
}

/* Takes over the report. A run's `nodes` still have their inputs; a copy has none. */
void ig_submit_report(ig_report *report, ig_tensor *const *nodes);

/* Draws a transfer that is about to start in the profiles that have a picture. */
void ig_report_transfer(ig_tensor *node);

#endif
