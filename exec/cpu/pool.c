/* Each thread has a mailbox: one cache line that holds its state, its share of the tasks and what
 * to run, so that offering work moves one line to each worker and no word is contended by all.
 *
 * Two edges order memory. An offer releases all that the caller wrote, and a worker's return to
 * IDLE releases all that its tasks wrote. */
#include "exec/cpu/pool.h"

#include <sched.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "exec/system/thread.h"

enum {
    STACK_BYTES = 1 << 20,
    /* Long enough for the caller to record and plan its next read. */
    WORKER_SPIN_NANOSECONDS = 80000,
    /* After this a nap is a small part of the wait. */
    CALLER_SPIN_NANOSECONDS = 2000000,
    CALLER_NAP_NANOSECONDS = 50000,
    RUNS_BEFORE_RETRY = 1024,
};

/* The caller moves a mailbox from IDLE to OFFERED, and back if the worker has not taken the
 * offer. */
typedef enum mailbox_state { IDLE, OFFERED, RUNNING, STOPPING } mailbox_state;

typedef struct mailbox {
    alignas(2 * IG_CACHE_LINE) _Atomic(mailbox_state) state; /* prefetchers fetch lines in pairs */
    atomic_bool asleep;
    bool is_timed;
    int team_size; /* the threads that this run is shared among */
    ig_task *task;
    void *argument;
    /* Lowering `unclaimed` claims one task. The owner takes them from `first` up and the others
     * from `end` down, so the owner reads memory in order. */
    _Atomic int64_t unclaimed, end;
    int64_t first;

    ig_pool *pool;
    pthread_t thread;
    sem_t wakeup;
    int64_t began, ended; /* of its part in a timed run; 0 if it took none */
} mailbox;

struct ig_pool {
    int threads;
    int started; /* mailboxes that have a thread, the caller's included */
    int runs_before_retry;
    int avoided_core; /* the caller's, when the workers were last told; -1 if some were not */
    unsigned generation;
    ig_activity_log *log;
    mailbox mailboxes[];
};

/* A thief may come before the share's owner is offered it, so this is what acquires `end`. */
static bool claim(mailbox *share) {
    return atomic_load_explicit(&share->unclaimed, memory_order_relaxed) > 0 &&
           atomic_fetch_sub_explicit(&share->unclaimed, 1, memory_order_acquire) > 0;
}

static void wake(mailbox *worker) {
    if (atomic_load(&worker->asleep) && atomic_exchange(&worker->asleep, false))
        sem_post(&worker->wakeup);
}

static void run_tasks(mailbox *mailboxes, int self) {
    mailbox *own = &mailboxes[self];
    /* Waking is a system call, so it spreads down a tree. */
    for (int child = 2 * self + 1; child <= 2 * self + 2 && child < own->team_size; child++)
        wake(&mailboxes[child]);
    for (int64_t index = own->first; claim(own); index++) own->task(own->argument, index, self);
    for (int distance = 1; distance < own->team_size; distance++) {
        mailbox *other = &mailboxes[(self + distance) % own->team_size];
        while (claim(other)) own->task(own->argument, atomic_fetch_sub(&other->end, 1) - 1, self);
    }
}

/* Each side stores and then loads what the other stores, in sequentially consistent order. So the
 * worker sees its new state or is seen to be asleep. Whoever clears `asleep` decides whether a post
 * comes. */
static void sleep_until_woken(mailbox *worker) {
    atomic_store(&worker->asleep, true);
    if (atomic_load(&worker->state) != IDLE && atomic_exchange(&worker->asleep, false)) return;
    while (sem_wait(&worker->wakeup) != 0) continue;
}

static void *work(void *argument) {
    mailbox *own = argument;
    mailbox *mailboxes = own->pool->mailboxes;
    ig_spin spin = {0};
    for (;;) {
        mailbox_state state = atomic_load_explicit(&own->state, memory_order_acquire);
        if (state == STOPPING) return NULL;
        if (state == OFFERED && atomic_compare_exchange_strong(&own->state, &state, RUNNING)) {
            ig_refetch_instructions();
            if (own->is_timed) own->began = ig_nanoseconds();
            run_tasks(mailboxes, (int)(own - mailboxes));
            if (own->is_timed) own->ended = ig_nanoseconds();
            atomic_store_explicit(&own->state, IDLE, memory_order_release);
            spin = (ig_spin){0};
        } else if (!ig_spin_within(&spin, WORKER_SPIN_NANOSECONDS)) {
            sleep_until_woken(own);
            spin = (ig_spin){0};
        }
    }
}

static void forget_workers_lost_to_fork(ig_pool *pool) {
    if (pool->generation != ig_fork_generation()) pool->started = 1;
}

/* Returns how many of `wanted` threads there are. */
static int start_workers(ig_pool *pool, int wanted) {
    forget_workers_lost_to_fork(pool);
    if (pool->runs_before_retry) pool->runs_before_retry--;
    while (pool->started < wanted && !pool->runs_before_retry) {
        mailbox *worker = &pool->mailboxes[pool->started];
        *worker = (mailbox){.pool = pool};
        sem_init(&worker->wakeup, 0, 0);
        if (ig_thread_start(&worker->thread, STACK_BYTES, work, worker)) {
            pool->generation = ig_fork_generation();
            pool->started++;
            pool->avoided_core = -1;
        } else {
            sem_destroy(&worker->wakeup);
            pool->runs_before_retry = RUNS_BEFORE_RETRY;
        }
    }
    return pool->started < wanted ? pool->started : wanted;
}

/* In a virtual machine the scheduler often wakes a worker on the caller's core and leaves it there
 * for milliseconds, though another is idle. So workers may use all of the caller's cores but
 * that. */
static void avoid_callers_core(ig_pool *pool) {
    int core = sched_getcpu();
    if (core == pool->avoided_core || core < 0) return;
    pool->avoided_core = core;
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) || CPU_COUNT(&cores) < pool->threads) return;
    CPU_CLR((size_t)core, &cores);
    for (int worker = 1; worker < pool->started; worker++)
        pthread_setaffinity_np(pool->mailboxes[worker].thread, sizeof cores, &cores);
}

/* A thread that tries to steal from a share before it is assigned finds it empty. Going down from
 * the last mailbox means that a worker has its tasks before its parent in the tree wakes it. */
static void assign_tasks(ig_pool *pool, int team_size, int64_t count, ig_task *task,
                         void *argument) {
    mailbox *mailboxes = pool->mailboxes;
    int64_t each = count / team_size;
    int64_t spare = count % team_size;
    for (int turn = team_size; turn > 0; turn--) {
        int owner = turn == team_size ? 0 : turn;
        mailbox *share = &mailboxes[owner];
        int64_t size = each + (owner < spare);
        share->is_timed = pool->log;
        share->team_size = team_size;
        share->task = task;
        share->argument = argument;
        share->first = owner * each + (owner < spare ? owner : spare);
        atomic_store_explicit(&share->end, share->first + size, memory_order_relaxed);
        atomic_store_explicit(&share->unclaimed, size, memory_order_release);
        if (owner > 1) atomic_store_explicit(&share->state, OFFERED, memory_order_release);
    }
    /* No look at `asleep` may pass these stores. On x86 the last is a full barrier, and on Arm a
     * release keeps its place before such a load. C promises less, but a worker that sleeps through
     * its offer only leaves its tasks to the others. */
    atomic_store(&mailboxes[1].state, OFFERED);
}

static void withdraw_or_wait(mailbox *worker) {
    ig_spin spin = {0};
    for (;;) {
        mailbox_state state = atomic_load_explicit(&worker->state, memory_order_acquire);
        if (state == IDLE) return;
        if (state == OFFERED && atomic_compare_exchange_strong(&worker->state, &state, IDLE))
            return;
        if (!ig_spin_within(&spin, CALLER_SPIN_NANOSECONDS))
            nanosleep(&(struct timespec){.tv_nsec = CALLER_NAP_NANOSECONDS}, NULL);
    }
}

static void log_workers(ig_pool *pool, int team_size) {
    for (int worker = 1; worker < team_size; worker++) {
        mailbox *own = &pool->mailboxes[worker];
        if (own->ended)
            ig_log_add(pool->log, (ig_activity){.kind = IG_HELPING,
                                                .start = own->began,
                                                .end = own->ended,
                                                .helper = worker});
        own->ended = 0;
    }
}

void ig_pool_run(ig_pool *pool, int64_t count, ig_task *task, void *argument) {
    int team_size = 1;
    if (pool && count > 1)
        team_size = start_workers(pool, count < pool->threads ? (int)count : pool->threads);
    if (team_size <= 1) {
        for (int64_t index = 0; index < count; index++) task(argument, index, 0);
        return;
    }
    avoid_callers_core(pool);
    assign_tasks(pool, team_size, count, task, argument);
    run_tasks(pool->mailboxes, 0);
    for (int worker = 1; worker < team_size; worker++) withdraw_or_wait(&pool->mailboxes[worker]);
    if (pool->log) log_workers(pool, team_size);
}

ig_pool *ig_pool_new(int threads) {
    if (threads < 1) threads = 1;
    ig_pool *pool =
        aligned_alloc(alignof(ig_pool), sizeof *pool + (size_t)threads * sizeof(mailbox));
    if (!pool) return NULL;
    *pool = (ig_pool){.threads = threads, .started = 1};
    pool->mailboxes[0] = (mailbox){.pool = pool};
    return pool;
}

void ig_pool_free(ig_pool *pool) {
    if (!pool) return;
    forget_workers_lost_to_fork(pool);
    for (int worker = 1; worker < pool->started; worker++) {
        atomic_store(&pool->mailboxes[worker].state, STOPPING);
        wake(&pool->mailboxes[worker]);
    }
    for (int worker = 1; worker < pool->started; worker++) {
        pthread_join(pool->mailboxes[worker].thread, NULL);
        sem_destroy(&pool->mailboxes[worker].wakeup);
    }
    free(pool);
}

void ig_pool_set_log(ig_pool *pool, ig_activity_log *log) {
    if (pool) pool->log = log;
}

int ig_pool_threads(const ig_pool *pool) { return pool ? pool->threads : 1; }
