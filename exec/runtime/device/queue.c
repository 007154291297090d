#include "exec/runtime/device/queue.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "exec/system/thread.h"
#include "graph/core/error.h"

/* Jobs may call a driver's compiler, which expects a stack like the main thread's. */
enum { STACK_BYTES = 8 << 20 };

/* Sleeping on both sides made a small deferred read take 50 us. */
enum { SPIN_NANOSECONDS = 40000 };

/* This acquires what the finished jobs wrote, as jobs are retired without the lock. */
static bool is_past(ig_event event) {
    return !event.queue ||
           atomic_load_explicit(&event.queue->finished, memory_order_acquire) >= event.jobs;
}

static void reset_lock(ig_dispatcher *dispatcher) {
    pthread_mutex_init(&dispatcher->lock, NULL);
    pthread_cond_init(&dispatcher->progress, NULL);
    dispatcher->generation = ig_fork_generation();
}

void ig_dispatcher_init(ig_dispatcher *dispatcher) {
    *dispatcher = (ig_dispatcher){0};
    reset_lock(dispatcher);
}

void ig_queue_init(ig_queue *queue, ig_dispatcher *dispatcher, bool is_host) {
    *queue = (ig_queue){.dispatcher = dispatcher, .next = dispatcher->queues, .is_host = is_host};
    dispatcher->queues = queue;
}

/* The count of finished jobs is all that a child of fork can trust of what a queue thread wrote. A
 * job that was cut short runs again, which is sound as deferred jobs overwrite no source. */
static void recover_from_fork(ig_dispatcher *dispatcher) {
    if (dispatcher->generation == ig_fork_generation()) return;
    reset_lock(dispatcher);
    for (ig_queue *queue = dispatcher->queues; queue; queue = queue->next) {
        queue->has_thread = queue->has_begun = false;
        ig_job *job = queue->oldest;
        for (uint64_t done = queue->retired; job && done < queue->finished; done++) job = job->next;
        for (queue->next_to_run = job; job; job = job->next) job->abandoned = !queue->is_host;
    }
}

ig_status ig_job_check(const ig_job *job) {
    if (!job->abandoned) return IG_OK;
    return ig_fail(IG_DEVICE_LOST, "read: only the CPU can finish a read in the child of a fork; "
                                   "wait for the read before forking");
}

/* The lock is held only for a few stores, which is not worth a sleep. */
static void acquire(ig_dispatcher *dispatcher) {
    for (ig_spin spin = {0}; ig_spin_within(&spin, SPIN_NANOSECONDS);)
        if (pthread_mutex_trylock(&dispatcher->lock) == 0) return;
    pthread_mutex_lock(&dispatcher->lock);
}

/* For the context's thread. */
static void lock(ig_dispatcher *dispatcher) {
    recover_from_fork(dispatcher);
    acquire(dispatcher);
}

/* With the lock held, tells the other threads that something changed. They take the lock before
 * they look, so the count need order nothing. */
static void notify(ig_dispatcher *dispatcher) {
    atomic_fetch_add_explicit(&dispatcher->notifications, 1, memory_order_relaxed);
    pthread_cond_broadcast(&dispatcher->progress);
}

/* With the lock held, waits for the next notification. */
static void await_notification(ig_dispatcher *dispatcher, bool spins) {
    unsigned seen = dispatcher->notifications;
    if (spins) {
        pthread_mutex_unlock(&dispatcher->lock);
        for (ig_spin spin = {0}; dispatcher->notifications == seen;)
            if (!ig_spin_within(&spin, SPIN_NANOSECONDS)) break;
        acquire(dispatcher);
    }
    while (dispatcher->notifications == seen)
        pthread_cond_wait(&dispatcher->progress, &dispatcher->lock);
}

/* With the lock held, runs the queue's next job if it is ready. The caller then notifies. */
static bool run_next(ig_queue *queue) {
    ig_dispatcher *dispatcher = queue->dispatcher;
    ig_job *job = queue->next_to_run;
    if (!job || queue->has_begun || !is_past(job->after)) return false;
    queue->has_begun = true;
    pthread_mutex_unlock(&dispatcher->lock);
    job->run(job);
    acquire(dispatcher);
    queue->has_begun = false;
    queue->next_to_run = job->next;
    atomic_fetch_add_explicit(&queue->finished, 1, memory_order_release);
    return true;
}

/* A host's thread neither spins nor preempts, as either would take a core from the caller or the
 * pool: that added 10 us to a read of 20. musl's sched_getscheduler always fails. */
static void *serve(void *argument) {
    ig_queue *queue = argument;
    ig_dispatcher *dispatcher = queue->dispatcher;
    if (queue->is_host && syscall(SYS_sched_getscheduler, 0) == SCHED_OTHER)
        pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    acquire(dispatcher);
    while (!dispatcher->closing) {
        if (run_next(queue))
            notify(dispatcher);
        else
            await_notification(dispatcher, !queue->is_host);
    }
    pthread_mutex_unlock(&dispatcher->lock);
    return NULL;
}

/* run_next on the context's thread. It preserves that thread's error, which is the user's: a job's
 * error is kept in its outcome. */
static bool run_next_quietly(ig_queue *queue) {
    ig_error earlier;
    ig_error_save(&earlier);
    if (!run_next(queue)) return false;
    ig_error_restore(&earlier);
    return true;
}

/* With the lock held, runs one job: of the queue that is waited for, or of one with no thread. */
static bool run_one_job(ig_dispatcher *dispatcher, const ig_queue *awaited) {
    for (ig_queue *queue = dispatcher->queues; queue; queue = queue->next)
        if ((queue == awaited || !queue->has_thread) && run_next_quietly(queue)) return true;
    return false;
}

static bool has_work(const ig_dispatcher *dispatcher) {
    for (const ig_queue *queue = dispatcher->queues; queue; queue = queue->next)
        if (queue->next_to_run) return true;
    return false;
}

void ig_queue_submit(ig_queue *queue, ig_job *job) {
    ig_dispatcher *dispatcher = queue->dispatcher;
    job->next = NULL;
    lock(dispatcher);
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = job;
    queue->newest = job;
    if (!queue->next_to_run) queue->next_to_run = job;
    notify(dispatcher);
    pthread_mutex_unlock(&dispatcher->lock);
    queue->submitted++;
    dispatcher->in_flight++;
    if (!queue->has_thread)
        queue->has_thread = ig_thread_start(&queue->thread, STACK_BYTES, serve, queue);
}

void ig_dispatcher_retire(ig_dispatcher *dispatcher) {
    for (ig_queue *queue = dispatcher->queues; queue; queue = queue->next) {
        while (queue->oldest && is_past((ig_event){queue, queue->retired + 1})) {
            ig_job *job = queue->oldest;
            queue->oldest = job->next;
            queue->retired++;
            dispatcher->in_flight--;
            job->retire(job);
        }
    }
}

static bool advance_to(ig_event event, bool may_block) {
    ig_dispatcher *dispatcher = event.queue->dispatcher;
    lock(dispatcher);
    while (!is_past(event)) {
        if (run_one_job(dispatcher, may_block ? event.queue : NULL)) {
            if (has_work(dispatcher)) notify(dispatcher);
        } else if (may_block) {
            await_notification(dispatcher, true);
        } else {
            break;
        }
    }
    bool past = is_past(event);
    pthread_mutex_unlock(&dispatcher->lock);
    ig_dispatcher_retire(dispatcher);
    return past;
}

bool ig_event_poll(ig_event event) { return advance_to(event, false); }

void ig_event_wait(ig_event event) { advance_to(event, true); }

void ig_dispatcher_drain(ig_dispatcher *dispatcher) {
    for (ig_queue *queue = dispatcher->queues; queue; queue = queue->next) ig_queue_drain(queue);
}

void ig_dispatcher_close(ig_dispatcher *dispatcher) {
    ig_dispatcher_drain(dispatcher);
    lock(dispatcher);
    dispatcher->closing = true;
    notify(dispatcher);
    pthread_mutex_unlock(&dispatcher->lock);
    for (ig_queue *queue = dispatcher->queues; queue; queue = queue->next)
        if (queue->has_thread) pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&dispatcher->progress);
    pthread_mutex_destroy(&dispatcher->lock);
}
