/* The CPU device in the child of a fork. */
#include <sys/wait.h>
#include <unistd.h>

#include "exec/cpu/pool.h"
#include "tests/support/runtime.h"

enum { COUNT = 1 << 20, READS = 16, FORKS = 10 };

static int32_t out[READS];
static ig_future *futures[READS];

static void assert_passes_in_a_child(bool (*body)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(120); /* turns a hang into a failure */
        bool passed = body();
        ig_context_free(context);
        _exit(!passed);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* Large enough to be shared among threads. */
static ig_tensor *largest(ig_device *device, int32_t offset) {
    ig_tensor *x = ig_arange(device, IG_I32, 0, COUNT, 1);
    return ig_add_scalar(ig_max(ig_bitwise_xor_scalar(x, 0x5555)), offset - (COUNT - 1));
}

static bool reads_work_in(ig_context *own) {
    ig_scope scope = ig_scope_begin(own);
    ig_device *device = ig_device_get(own, "cpu");
    int32_t now = 0;
    int32_t later = 0;
    bool passed = ig_read(largest(device, 1), IG_I32, &now, 4) == IG_OK &&
                  ig_future_wait(ig_read_async(largest(device, 2), IG_I32, &later, 4)) == IG_OK;
    ig_scope_end(scope);
    return passed && now == 1 && later == 2;
}

static bool reads_work(void) { return reads_work_in(context); }

static bool futures_finish(void) {
    bool passed = true;
    while (!ig_future_ready(futures[0])) sched_yield();
    for (int32_t i = 0; i < READS; i++)
        passed &= ig_future_wait(futures[i]) == IG_OK && out[i] == i;
    return passed && reads_work();
}

static void a_child_finishes_the_reads_in_flight(void **state) {
    (void)state;
    assert_int_equal(ig_set_threads(context, 3), IG_OK);
    assert_true(reads_work());
    for (int turn = 0; turn < FORKS; turn++) {
        memset(out, -1, sizeof out);
        for (int32_t i = 0; i < READS; i++)
            futures[i] = ig_read_async(largest(cpu, i), IG_I32, &out[i], 4);
        usleep((useconds_t)turn * 100);
        assert_passes_in_a_child(turn % 2 ? reads_work : futures_finish);
        assert_true(futures_finish());
    }
}

static void *keep_reading(void *stop) {
    ig_context *own = ig_context_new();
    ig_set_threads(own, 3);
    ig_set_jit(own, IG_JIT_OFF);
    while (!*(atomic_bool *)stop) reads_work_in(own);
    ig_context_free(own);
    return NULL;
}

static bool old_and_new_contexts_work(void) {
    ig_context *fresh = ig_context_new();
    bool passed = reads_work_in(fresh) && reads_work();
    ig_context_free(fresh);
    return passed;
}

static void a_child_works_although_another_thread_was_reading(void **state) {
    (void)state;
    atomic_bool stop = false;
    pthread_t reader;
    assert_true(reads_work());
    assert_int_equal(pthread_create(&reader, NULL, keep_reading, &stop), 0);
    for (int turn = 0; turn < FORKS; turn++) assert_passes_in_a_child(old_and_new_contexts_work);
    stop = true;
    pthread_join(reader, NULL);
}

static bool the_remote_read_fails(void) {
    return reads_work() && ig_future_wait(futures[0]) == IG_DEVICE_LOST;
}

static void a_child_gives_up_on_other_devices(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(open_remote(0), 1);
    remote.paused = true;
    futures[0] = ig_read_async(ig_neg(x), IG_I32, &out[0], 4);
    while (remote.runs_started == 0) sched_yield();
    assert_passes_in_a_child(the_remote_read_fails);
    remote.paused = false;
    assert_int_equal(ig_future_wait(futures[0]), IG_OK);
}

static ig_pool *pool;

/* Returns only if every thread of the pool comes. */
static void meet(void *arrived, int64_t index, int thread) {
    (void)index;
    (void)thread;
    ++*(atomic_int *)arrived;
    while (*(atomic_int *)arrived < ig_pool_threads(pool)) sched_yield();
}

static bool all_workers_come(void) {
    atomic_int arrived = 0;
    ig_pool_run(pool, ig_pool_threads(pool), meet, &arrived);
    return arrived == ig_pool_threads(pool);
}

static void a_child_starts_its_own_workers(void **state) {
    (void)state;
    pool = ig_pool_new(4);
    assert_true(all_workers_come());
    assert_passes_in_a_child(all_workers_come);
    ig_pool_free(pool);
}

int main(void) {
    /* A sanitizer's own locks may be held at the fork. */
    if (SANITIZED) return SKIPPED;
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_child_finishes_the_reads_in_flight),
        RUNTIME_TEST(a_child_works_although_another_thread_was_reading),
        RUNTIME_TEST(a_child_gives_up_on_other_devices),
        RUNTIME_TEST(a_child_starts_its_own_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
