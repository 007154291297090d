#include "exec/runtime/device/queue.h"

#include <sched.h>
#include <string.h>

#include "exec/system/thread.h"
#include "graph/core/error.h"

/* Jobs may call a driver's compiler, which expects a stack like the main thread's. */
enum { STACK_BYTES = 8 << 20 };

/* Sleeping on both sides made a small deferred read take 50 us. */
enum { SPIN_NANOSECONDS = 40000 };

static bool is_past(ig_ticket ticket) {
    return !ticket.queue ||
           atomic_load_explicit(&ticket.queue->finished, memory_order_acquire) >= ticket.jobs;
}

static void reset_lock(ig_scheduler *scheduler) {
    pthread_mutex_init(&scheduler->lock, NULL);
    pthread_cond_init(&scheduler->progress, NULL);
    scheduler->generation = ig_fork_generation();
}

void ig_scheduler_init(ig_scheduler *scheduler) {
    *scheduler = (ig_scheduler){0};
    reset_lock(scheduler);
}

void ig_queue_init(ig_queue *queue, ig_scheduler *scheduler, bool is_host) {
    *queue = (ig_queue){.scheduler = scheduler, .next = scheduler->queues, .is_host = is_host};
    scheduler->queues = queue;
}

/* The count of finished jobs is all that a child of fork can trust of what a queue thread wrote. A
 * job that was cut short runs again, which is sound as deferred jobs overwrite no source. */
static void recover_from_fork(ig_scheduler *scheduler) {
    if (scheduler->generation == ig_fork_generation()) return;
    reset_lock(scheduler);
    for (ig_queue *queue = scheduler->queues; queue; queue = queue->next) {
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
static void acquire(ig_scheduler *scheduler) {
    for (ig_spin spin = {0}; ig_spin_within(&spin, SPIN_NANOSECONDS);)
        if (pthread_mutex_trylock(&scheduler->lock) == 0) return;
    pthread_mutex_lock(&scheduler->lock);
}

/* For the context's thread. */
static void lock(ig_scheduler *scheduler) {
    recover_from_fork(scheduler);
    acquire(scheduler);
}

/* With the lock held, tells the other threads that something changed. */
static void announce(ig_scheduler *scheduler) {
    atomic_fetch_add_explicit(&scheduler->announcements, 1, memory_order_relaxed);
    pthread_cond_broadcast(&scheduler->progress);
}

/* With the lock held, waits for the next announcement. */
static void await_news(ig_scheduler *scheduler, bool spins) {
    unsigned heard = scheduler->announcements;
    if (spins) {
        pthread_mutex_unlock(&scheduler->lock);
        for (ig_spin spin = {0}; scheduler->announcements == heard;)
            if (!ig_spin_within(&spin, SPIN_NANOSECONDS)) break;
        acquire(scheduler);
    }
    while (scheduler->announcements == heard)
        pthread_cond_wait(&scheduler->progress, &scheduler->lock);
}

/* With the lock held, runs the queue's next job if it is ready. The caller announces that. */
static bool run_next(ig_queue *queue) {
    ig_scheduler *scheduler = queue->scheduler;
    ig_job *job = queue->next_to_run;
    if (!job || queue->has_begun || !is_past(job->after)) return false;
    queue->has_begun = true;
    pthread_mutex_unlock(&scheduler->lock);
    job->run(job);
    acquire(scheduler);
    queue->has_begun = false;
    queue->next_to_run = job->next;
    atomic_fetch_add_explicit(&queue->finished, 1, memory_order_release);
    return true;
}

/* A host's thread neither spins nor preempts, as either would take a core from the caller or the
 * pool: that added 10 us to a read of 20. */
static void *serve(void *argument) {
    ig_queue *queue = argument;
    ig_scheduler *scheduler = queue->scheduler;
    if (queue->is_host && sched_getscheduler(0) == SCHED_OTHER)
        pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    acquire(scheduler);
    while (!scheduler->closing) {
        if (run_next(queue))
            announce(scheduler);
        else
            await_news(scheduler, !queue->is_host);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

/* run_next on the context's thread, whose error is the user's: a job's goes with its outcome. */
static bool run_next_quietly(ig_queue *queue) {
    char message[IG_MESSAGE_SIZE];
    ig_status status = ig_error_status();
    memcpy(message, ig_error_message(), strlen(ig_error_message()) + 1);
    if (!run_next(queue)) return false;
    if (status == IG_OK)
        ig_error_clear();
    else
        ig_fail(status, "%s", message);
    return true;
}

/* With the lock held, runs one job: of the queue that is waited for, or of one with no thread. */
static bool stand_in(ig_scheduler *scheduler, const ig_queue *awaited) {
    for (ig_queue *queue = scheduler->queues; queue; queue = queue->next)
        if ((queue == awaited || !queue->has_thread) && run_next_quietly(queue)) return true;
    return false;
}

static bool has_work(const ig_scheduler *scheduler) {
    for (const ig_queue *queue = scheduler->queues; queue; queue = queue->next)
        if (queue->next_to_run) return true;
    return false;
}

void ig_queue_submit(ig_queue *queue, ig_job *job) {
    ig_scheduler *scheduler = queue->scheduler;
    job->next = NULL;
    lock(scheduler);
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = job;
    queue->newest = job;
    if (!queue->next_to_run) queue->next_to_run = job;
    announce(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
    queue->submitted++;
    scheduler->in_flight++;
    if (!queue->has_thread)
        queue->has_thread = ig_thread_start(&queue->thread, STACK_BYTES, serve, queue);
}

void ig_scheduler_retire(ig_scheduler *scheduler) {
    for (ig_queue *queue = scheduler->queues; queue; queue = queue->next) {
        while (queue->oldest && is_past((ig_ticket){queue, queue->retired + 1})) {
            ig_job *job = queue->oldest;
            queue->oldest = job->next;
            queue->retired++;
            scheduler->in_flight--;
            job->retire(job);
        }
    }
}

static bool advance_to(ig_ticket ticket, bool may_block) {
    ig_scheduler *scheduler = ticket.queue->scheduler;
    lock(scheduler);
    while (!is_past(ticket)) {
        if (stand_in(scheduler, may_block ? ticket.queue : NULL)) {
            if (has_work(scheduler)) announce(scheduler);
        } else if (may_block) {
            await_news(scheduler, true);
        } else {
            break;
        }
    }
    bool past = is_past(ticket);
    pthread_mutex_unlock(&scheduler->lock);
    ig_scheduler_retire(scheduler);
    return past;
}

bool ig_ticket_poll(ig_ticket ticket) { return advance_to(ticket, false); }

void ig_ticket_wait(ig_ticket ticket) { advance_to(ticket, true); }

void ig_scheduler_drain(ig_scheduler *scheduler) {
    for (ig_queue *queue = scheduler->queues; queue; queue = queue->next) ig_queue_drain(queue);
}

void ig_scheduler_close(ig_scheduler *scheduler) {
    ig_scheduler_drain(scheduler);
    lock(scheduler);
    scheduler->closing = true;
    announce(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
    for (ig_queue *queue = scheduler->queues; queue; queue = queue->next)
        if (queue->has_thread) pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&scheduler->progress);
    pthread_mutex_destroy(&scheduler->lock);
}
