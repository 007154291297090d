/* Deferred work: one in-order queue for each device, with a thread that starts at the first job.
 *
 * A job runs on the queue's thread, where it touches no node and no reference count. It is retired
 * on the context's thread, in order, by a later call. Whoever waits for a job that has not begun
 * runs it instead. If there is no queue thread, because it could not start or was lost to a fork,
 * so does whoever polls. */
#ifndef INGOT_EXEC_RUNTIME_DEVICE_QUEUE_H
#define INGOT_EXEC_RUNTIME_DEVICE_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "ingot/types.h"

/* The moment at which a queue has finished its first `jobs` jobs. A zeroed one is past. */
typedef struct ig_event {
    struct ig_queue *queue;
    uint64_t jobs;
} ig_event;

typedef struct ig_job {
    void (*run)(struct ig_job *job);
    void (*retire)(struct ig_job *job); /* and free */
    ig_event after;                     /* work on another device that must come first */
    bool abandoned;                     /* its device did not survive a fork */
    struct ig_job *next;
} ig_job;

typedef struct ig_queue {
    struct ig_dispatcher *dispatcher;
    struct ig_queue *next;
    bool is_host, has_thread;
    pthread_t thread;
    ig_job *oldest, *newest; /* of those not yet retired */
    uint64_t submitted, retired;
    ig_job *next_to_run; /* under the lock, as is whether it has begun */
    bool has_begun;
    _Atomic uint64_t finished;
} ig_queue;

/* The queues of one context. */
typedef struct ig_dispatcher {
    pthread_mutex_t lock;
    pthread_cond_t progress;
    atomic_uint notifications; /* of progress, for those who spin before they sleep */
    ig_queue *queues;
    size_t in_flight; /* jobs not yet retired */
    unsigned generation;
    bool closing;
} ig_dispatcher;

void ig_dispatcher_init(ig_dispatcher *dispatcher);
/* Finishes every job and ends the threads. */
void ig_dispatcher_close(ig_dispatcher *dispatcher);
/* Retires the jobs that have finished. */
void ig_dispatcher_retire(ig_dispatcher *dispatcher);
/* Waits for every job, and retires it. */
void ig_dispatcher_drain(ig_dispatcher *dispatcher);

void ig_queue_init(ig_queue *queue, ig_dispatcher *dispatcher, bool is_host);
void ig_queue_submit(ig_queue *queue, ig_job *job);

static inline bool ig_queue_is_idle(const ig_queue *queue) { return !queue->oldest; }

/* The event for all that has been submitted. */
static inline ig_event ig_queue_event(ig_queue *queue) {
    return (ig_event){queue, queue->submitted};
}

/* Both retire the jobs that have finished. */
bool ig_event_poll(ig_event event);
void ig_event_wait(ig_event event);

static inline void ig_queue_drain(ig_queue *queue) {
    if (!ig_queue_is_idle(queue)) ig_event_wait(ig_queue_event(queue));
}

/* Fails if the job's device may not be used. */
ig_status ig_job_check(const ig_job *job);

#endif
