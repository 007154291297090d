/* The CPU's thread pool. */
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

#include "exec/cpu/pool.h"
#include "exec/system/thread.h"

enum { MOST_TASKS = 300, MOST_THREADS = 64 };

typedef struct tally {
    int threads;
    int runs[MOST_TASKS];
    atomic_int busy[MOST_THREADS];
    atomic_bool misnumbered;
} tally;

static void count_run(void *argument, int64_t index, int thread) {
    tally *seen = argument;
    if (thread >= seen->threads || atomic_fetch_add(&seen->busy[thread], 1) != 0)
        seen->misnumbered = true;
    seen->runs[index]++;
    if (index % 64 == 63) sched_yield();
    atomic_fetch_sub(&seen->busy[thread], 1);
}

static bool runs_each_task_once(ig_pool *pool, int count) {
    tally seen = {.threads = ig_pool_threads(pool)};
    ig_pool_run(pool, count, count_run, &seen);
    for (int index = 0; index < MOST_TASKS; index++)
        if (seen.runs[index] != (index < count)) return false;
    return !seen.misnumbered;
}

static void every_task_runs_once(void **state) {
    (void)state;
    static const int sizes[] = {1, 2, 3, 7, MOST_THREADS};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        ig_pool *pool = ig_pool_new(sizes[i]);
        for (int count = 0; count < MOST_TASKS; count += 1 + count / 16)
            assert_true(runs_each_task_once(pool, count));
        ig_pool_free(pool);
    }
    assert_true(runs_each_task_once(NULL, 10));
}

typedef struct meeting {
    int expected;
    atomic_int arrived, taking_signals;
} meeting;

/* Returns only if every thread of the pool comes. */
static void meet(void *argument, int64_t index, int thread) {
    (void)index;
    meeting *place = argument;
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    if (thread && !sigismember(&mask, SIGINT)) place->taking_signals++;
    place->arrived++;
    while (place->arrived < place->expected) sched_yield();
}

static void sleeping_workers_all_wake_and_take_no_signals(void **state) {
    (void)state;
    ig_pool *pool = ig_pool_new(9);
    for (int round = 0; round < 20; round++) {
        meeting place = {.expected = 9};
        ig_pool_run(pool, 9, meet, &place);
        assert_int_equal(place.taking_signals, 0);
        usleep((useconds_t)round * 100);
    }
    ig_pool_free(pool);
}

static int64_t nanoseconds_worked(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
}

/* Workers that went on spinning would fill every nap, however many there were. */
static void idle_workers_leave_the_cores_alone(void **state) {
    (void)state;
    enum { NAP_MICROSECONDS = 50000, MOST_NAPS = 100 };
    ig_pool *pool = ig_pool_new(4);
    ig_pool_run(pool, 4, meet, &(meeting){.expected = 4});
    bool is_quiet = false;
    for (int nap = 0; nap < MOST_NAPS && !is_quiet; nap++) {
        int64_t before = nanoseconds_worked();
        usleep(NAP_MICROSECONDS);
        is_quiet = nanoseconds_worked() - before < NAP_MICROSECONDS * INT64_C(1000) / 50;
    }
    ig_pool_free(pool);
    assert_true(is_quiet);
}

static void usable_cores_follow_the_affinity_mask(void **state) {
    (void)state;
    cpu_set_t all;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_in_range(ig_usable_cores(), 1, CPU_COUNT(&all));
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(ig_usable_cores(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once),
        cmocka_unit_test(sleeping_workers_all_wake_and_take_no_signals),
        cmocka_unit_test(idle_workers_leave_the_cores_alone),
        cmocka_unit_test(usable_cores_follow_the_affinity_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
