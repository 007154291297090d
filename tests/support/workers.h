/* Shares numbered tasks among processes, so that a crash costs one task. */
#ifndef INGOT_TESTS_SUPPORT_WORKERS_H
#define INGOT_TESTS_SUPPORT_WORKERS_H

#include <ingot.h>

typedef struct work {
    size_t task_count;
    int jobs;
    const char *device; /* each worker opens it for itself */
    bool small_stack;   /* workers run as run_on_small_stack has them */
    /* Runs in a worker. A worker whose task fails is replaced, as its device may be lost. */
    bool (*run)(void *user, size_t task, ig_context *context, ig_device *device);
    /* Runs in the caller's process. `crash` says how the worker died, or is NULL if `run` returned
     * false. Returns whether to start more tasks. */
    bool (*failed)(void *user, size_t task, const char *crash);
    void *user;
} work;

/* Runs the tasks, prints "N passed, M failed", and returns the exit status. A worker that fails on
 * its way out, as it does when a sanitizer finds a leak, counts as one more failure. */
int run_work(const work *plan);

#endif
