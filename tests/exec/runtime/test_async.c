/* Deferred reads. Pausing the remote device holds its jobs in flight. */
#include "fuse/schedule/scale.h"
#include "tests/support/runtime.h"

static ig_future *start(ig_tensor *tensor, int32_t *out) {
    ig_future *future = ig_read_async(tensor, IG_I32, out, ig_byte_count(tensor));
    assert_non_null(future);
    return future;
}

static void a_read_returns_at_once_and_outlives_its_tensor(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    int32_t out[2] = {0};
    remote.paused = true;
    ig_scope scope = ig_scope_begin(context);
    ig_future *future = start(ig_neg(VECTOR(device, 1, 2)), out);
    ig_scope_end(scope);
    assert_false(ig_future_ready(future));
    remote.paused = false;
    while (!ig_future_ready(future)) sched_yield();
    assert_memory_equal(out, I32S(-1, -2), sizeof out);
    assert_int_equal(stats().bytes_live, 0);
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_int_equal(stats().kernels_run, 1);
}

static void an_idle_host_defers_all_but_a_trifle(void **state) {
    (void)state;
    if (IG_SCALE_DOWN > 1) skip();
    const ig_queue *queue = &ig_backend_of(cpu)->queue;
    int32_t out[2] = {7, 7};
    ig_future *future = start(ig_neg(VECTOR(cpu, 1, 2)), out);
    assert_true(ig_future_ready(future));
    assert_memory_equal(out, I32S(-1, -2), sizeof out);
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_fails(ig_future_wait(start(ig_div(VECTOR(cpu, 1), VECTOR(cpu, 0)), out)), IG_DATA_FAULT,
                 "div:");
    assert_int_equal(queue->submitted, 0);

    static int32_t many[1 << 20];
    ig_tensor *x = counting(cpu, 1 << 20);
    assert_int_equal(ig_future_wait(start(ig_max(x), out)), IG_OK);
    assert_int_equal(queue->submitted, 2);
    assert_int_equal(ig_set_threads(context, 3), IG_OK);
    future = start(x, many);
    assert_int_equal(ig_future_wait(start(ig_min(x), out)), IG_OK);
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_memory_equal(many, ig_data(x, IG_I32, NULL), sizeof many);
}

static void reads_build_on_each_other_and_end_in_any_order(void **state) {
    (void)state;
    enum { READS = 50 };
    ig_device *devices[] = {cpu, ig_device_get(context, "reference"), open_remote(0)};
    for (int device = 0; device < 3; device++) {
        int32_t out[READS];
        ig_future *futures[READS];
        ig_tensor *x = VECTOR(devices[device], 0);
        remote.paused = true;
        for (int32_t i = 0; i < READS; i++) {
            ig_scope scope = ig_scope_begin(context);
            ig_assign(&x, ig_add(x, VECTOR(devices[device], i)));
            futures[i] = start(x, &out[i]);
            ig_scope_end(scope);
        }
        remote.paused = false;
        assert_reads(ig_neg(x), -READS * (READS - 1) / 2);
        for (int32_t i = READS - 1; i >= 0; i--) {
            assert_int_equal(ig_future_wait(futures[i]), IG_OK);
            assert_int_equal(out[i], i * (i + 1) / 2);
        }
    }
}

/* The kernels that two deferred reads take, and the bits of a sum that follows them. */
static uint64_t overlap_reads(int kind, bool overlaps, float *sums) {
    enum { ROWS = 300, COLUMNS = 200 };
    static float first_out[ROWS * COLUMNS], second_out[ROWS * COLUMNS];
    ig_device *device = kind == 2 ? cpu : open_remote(overlaps + 2 * kind);
    uint64_t kernels = stats().kernels_run;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ig_random(device, IG_F32, IG_DIMS(ROWS, COLUMNS), 1), *z = ig_swap_dims(x, 0, 1);
    if (kind != 2) assert_int_equal(evaluate(x), IG_OK);
    for (int i = 0; i < 4 && kind != 2; i++) z = ig_tanh(ig_add_scalar(z, 0.1));
    ig_tensor *first = ig_retain(kind == 2 ? x : ig_max(z));
    ig_tensor *second = ig_retain(kind == 0 ? ig_sum_dim(z, 1, IG_F32) : z);
    ig_scope_end(scope);
    remote.paused = overlaps;
    ig_future *earlier = ig_read_async(first, IG_F32, first_out, ig_byte_count(first));
    while (!overlaps && !ig_future_ready(earlier)) sched_yield();
    ig_future *later = ig_read_async(second, IG_F32, second_out, ig_byte_count(second));
    remote.paused = false;
    assert_int_equal(ig_future_wait(earlier), IG_OK);
    assert_int_equal(ig_future_wait(later), IG_OK);
    assert_int_equal(ig_read(ig_sum_dim(second, 1, IG_F32), IG_F32, sums, COLUMNS * sizeof *sums),
                     IG_OK);
    return stats().kernels_run - kernels;
}

static void plans_do_not_depend_on_whether_a_read_has_ended(void **state) {
    (void)state;
    for (int kind = 0; kind < 3; kind++) {
        float apart[200], overlapped[200];
        assert_int_equal(overlap_reads(kind, false, apart), overlap_reads(kind, true, overlapped));
        assert_memory_equal(apart, overlapped, sizeof apart);
    }
}

static void other_devices_go_on_meanwhile(void **state) {
    (void)state;
    int32_t slow = 0;
    int32_t quick = 0;
    ig_tensor *x = VECTOR(open_remote(0), 1);
    remote.paused = true;
    ig_future *future = start(ig_neg(x), &slow);
    assert_reads(ig_neg(VECTOR(cpu, 2)), -2);
    assert_int_equal(ig_future_wait(start(ig_neg(VECTOR(cpu, 3)), &quick)), IG_OK);
    assert_int_equal(quick, -3);
    remote.paused = false;
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_int_equal(slow, -1);
}

static void a_source_in_flight_is_not_overwritten(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    int32_t out[2];
    ig_tensor *first = VECTOR(device, 0, 0);
    remote.paused = true;
    ig_future *blocker = start(ig_neg(first), out);
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = VECTOR(cpu, 1, 2);
    ig_future *future = start(ig_to_device(x, device), out);
    assert_reads(ig_scope_return(scope, ig_neg(x)), -1, -2);
    remote.paused = false;
    assert_int_equal(ig_future_wait(blocker), IG_OK);
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_memory_equal(out, I32S(1, 2), sizeof out);
}

static void a_fault_reaches_the_reads_that_depend_on_it(void **state) {
    (void)state;
    int32_t out[3] = {7, 7, 7};
    ig_tensor *zero = VECTOR(open_remote(0), 0);
    ig_tensor *quotient = ig_div(zero, zero);
    remote.paused = true;
    ig_future *futures[] = {start(quotient, &out[0]), start(ig_neg(quotient), &out[1]),
                            start(ig_neg(zero), &out[2])};
    remote.paused = false;
    assert_int_equal(ig_future_wait(futures[2]), IG_OK);
    assert_int_equal(ig_error_status(), IG_OK);
    assert_fails(ig_future_wait(futures[1]), IG_DATA_FAULT, "div:");
    assert_fails(ig_future_wait(futures[0]), IG_DATA_FAULT, "div:");
    assert_memory_equal(out, I32S(7, 7, 0), sizeof out);
    assert_fails(evaluate(quotient), IG_DATA_FAULT, "div:");
}

static void a_failure_skips_what_depends_on_it_and_leaves_it_pending(void **state) {
    (void)state;
    int32_t out[4] = {0};
    ig_tensor *x = VECTOR(open_remote(0), 5);
    ig_tensor *first = ig_neg(x);
    ig_tensor *second = ig_add_scalar(first, 1);
    ig_tensor *third = ig_abs(ig_to_device(second, cpu));
    remote.paused = true;
    remote.next_failure = IG_NO_MEMORY;
    ig_future *futures[] = {start(first, &out[0]), start(second, &out[1]), start(third, &out[2]),
                            start(ig_add(x, x), &out[3])};
    remote.paused = false;
    for (int i = 2; i >= 0; i--)
        assert_fails(ig_future_wait(futures[i]), IG_NO_MEMORY, "the run failed");
    assert_int_equal(ig_future_wait(futures[3]), IG_OK);
    assert_memory_equal(out, I32S(0, 0, 0, 10), sizeof out);
    assert_int_equal(remote.runs_started, 2);
    assert_reads(third, 4);
    assert_reads(first, -5);
}

static void a_read_behind_a_failed_job_tries_again(void **state) {
    (void)state;
    int32_t out = 0;
    ig_tensor *y = ig_neg(VECTOR(open_remote(0), 5));
    remote.next_failure = IG_NO_MEMORY;
    ig_future *future = start(y, &out);
    assert_reads(ig_to_device(ig_abs(y), cpu), 5);
    assert_fails(ig_future_wait(future), IG_NO_MEMORY, "the run failed");
}

static void a_wait_that_succeeds_leaves_the_error_as_it_was(void **state) {
    (void)state;
    int32_t out[2];
    for (int index = 0; index < 10; index++) { /* a new queue's thread is late for its first job */
        ig_tensor *x = VECTOR(open_remote(index), 5);
        remote.next_failure = IG_NO_MEMORY;
        ig_future *failing = start(ig_neg(x), &out[0]), *sound = start(ig_abs(x), &out[1]);
        if (index % 2) assert_null(ig_reshape(x, IG_DIMS(2)));
        assert_int_equal(ig_future_wait(sound), IG_OK);
        assert_error(index % 2 ? IG_BAD_ARGUMENT : IG_OK, index % 2 ? "reshape:" : "");
        assert_fails(ig_future_wait(failing), IG_NO_MEMORY, "the run failed");
    }
}

static void a_refused_read_gives_a_null_future(void **state) {
    (void)state;
    int32_t out = 0;
    ig_future *future = ig_read_async(VECTOR(cpu, 1, 2), IG_I32, &out, sizeof out);
    assert_null(future);
    assert_true(ig_future_ready(future));
    assert_fails(ig_future_wait(future), IG_BAD_ARGUMENT, "read_async:");
    assert_int_not_equal(ig_future_wait(NULL), IG_OK);
}

static void changing_a_setting_or_freeing_the_context_drains(void **state) {
    int32_t out[2] = {0};
    ig_tensor *x = counting(cpu, 1 << 20);
    start(ig_max(ig_neg(ig_flip(ig_neg(x), IG_DIMS(0)))), &out[0]);
    assert_int_equal(ig_set_threads(context, 3), IG_OK);
    assert_int_equal(out[0], (1 << 20) - 1);
    start(ig_min(ig_neg(x)), &out[1]);
    close_context(state);
    assert_int_equal(out[1], 1 - (1 << 20));
}

static void *use_own_context(void *argument) {
    ig_context *own = ig_context_new();
    ig_tensor *x = ig_arange(ig_device_get(own, "cpu"), IG_I32, 0, 200000, 1);
    for (int turn = 0; turn < 20; turn++) {
        x = ig_add_scalar(x, 1);
        ig_future *future = ig_read_async(ig_max(x), IG_I32, argument, sizeof(int32_t));
        if (turn % 2) ig_future_wait(future);
    }
    ig_context_free(own);
    return NULL;
}

static void contexts_work_side_by_side(void **state) {
    (void)state;
    enum { THREADS = 4 };
    pthread_t threads[THREADS];
    int32_t out[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_own_context, &out[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(out[i], 200019);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_read_returns_at_once_and_outlives_its_tensor),
        RUNTIME_TEST(an_idle_host_defers_all_but_a_trifle),
        RUNTIME_TEST(reads_build_on_each_other_and_end_in_any_order),
        RUNTIME_TEST(plans_do_not_depend_on_whether_a_read_has_ended),
        RUNTIME_TEST(other_devices_go_on_meanwhile),
        RUNTIME_TEST(a_source_in_flight_is_not_overwritten),
        RUNTIME_TEST(a_fault_reaches_the_reads_that_depend_on_it),
        RUNTIME_TEST(a_failure_skips_what_depends_on_it_and_leaves_it_pending),
        RUNTIME_TEST(a_read_behind_a_failed_job_tries_again),
        RUNTIME_TEST(a_wait_that_succeeds_leaves_the_error_as_it_was),
        RUNTIME_TEST(a_refused_read_gives_a_null_future),
        RUNTIME_TEST(changing_a_setting_or_freeing_the_context_drains),
        RUNTIME_TEST(contexts_work_side_by_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
