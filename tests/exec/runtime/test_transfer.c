/* Moves between devices. */
#include "tests/support/runtime.h"

enum { DEVICES = 4 };

static void for_each_pair(void (*check)(ig_device *from, ig_device *to)) {
    ig_device *devices[DEVICES] = {cpu, ig_device_get(context, "reference"), open_remote(0),
                                   open_remote(1)};
    for (int pair = 0; pair < DEVICES * DEVICES; pair++)
        check(devices[pair / DEVICES], devices[pair % DEVICES]);
}

static void check_values(ig_device *from, ig_device *to) {
    ig_tensor *x = ig_neg(VECTOR(from, 1, 2));
    ig_tensor *moved = ig_to_device(x, to);
    assert_ptr_equal(ig_device_of(moved), to);
    assert_reads(ig_add(moved, VECTOR(to, 10, 10)), 9, 8);

    int32_t out[2];
    ig_tensor *back = ig_add(x, ig_to_device(ig_mul_scalar(ig_to_device(ig_abs(x), to), 5), from));
    assert_int_equal(ig_future_wait(ig_read_async(back, IG_I32, out, sizeof out)), IG_OK);
    assert_memory_equal(out, I32S(4, 8), sizeof out);

    assert_reads(ig_sum(ig_to_device(ig_zeros(from, IG_I32, IG_DIMS(0, 2)), to), IG_I32), 0);
}

static void values_move_between_any_two_devices(void **state) {
    (void)state;
    for_each_pair(check_values);
}

static void check_faults(ig_device *from, ig_device *to) {
    ig_tensor *zero = VECTOR(from, 0);
    ig_tensor *both[] = {ig_to_device(ig_div(zero, zero), to), ig_to_device(zero, to)};
    assert_fails(ig_eval(both, 2), IG_DATA_FAULT, "div:");
    assert_fails(evaluate(ig_neg(both[0])), IG_DATA_FAULT, "div:");
    assert_reads(both[1], 0);
    int32_t out = 0;
    ig_tensor *deferred = ig_neg(ig_to_device(ig_remainder(zero, zero), to));
    assert_fails(ig_future_wait(ig_read_async(deferred, IG_I32, &out, sizeof out)), IG_DATA_FAULT,
                 "remainder:");
}

static void faults_move_with_them(void **state) {
    (void)state;
    for_each_pair(check_faults);
}

static void a_move_is_lazy_and_made_once(void **state) {
    (void)state;
    ig_tensor *moved = ig_to_device(VECTOR(cpu, 1, 2), open_remote(0));
    assert_int_equal(remote.uploads, 0);
    assert_reads(ig_neg(moved), -1, -2);
    assert_reads(ig_abs(moved), 1, 2);
    assert_int_equal(remote.uploads, 1);
}

static void tensors_that_move_together_share_their_work(void **state) {
    (void)state;
    ig_tensor *shared = ig_cumsum(VECTOR(open_remote(0), 1, 2), 0, IG_I32);
    ig_tensor *results[] = {ig_to_device(ig_neg(shared), cpu), ig_to_device(ig_abs(shared), cpu),
                            ig_max(shared)};
    assert_int_equal(ig_eval(results, 3), IG_OK);
    assert_int_equal(remote.runs_started, 1);
    assert_reads(ig_sub(results[1], results[0]), 2, 6);
    assert_reads(results[2], 3);
}

static void hosts_share_bytes_that_neither_overwrites(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(ig_device_get(context, "reference"), 1, 2);
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *moved = ig_to_device(x, cpu);
    assert_ptr_equal(ig_data(moved, IG_I32, NULL), ig_data(x, IG_I32, NULL));
    assert_reads(ig_scope_return(scope, ig_neg(moved)), -1, -2);
    assert_reads(x, 1, 2);
}

static void a_move_that_failed_can_be_made_later(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_tensor *up = ig_to_device(VECTOR(cpu, 1, 2), device);
    ig_tensor *down = ig_to_device(VECTOR(device, 3, 4), cpu);
    remote.limit = 1;
    assert_fails(evaluate(up), IG_NO_MEMORY, "to_device: cannot allocate 8 bytes");
    remote.limit = 0;
    remote.copies_fail = true;
    assert_fails(evaluate(up), IG_DEVICE_LOST, "the copy failed");
    assert_fails(evaluate(down), IG_DEVICE_LOST, "the copy failed");
    remote.copies_fail = false;
    assert_reads(up, 1, 2);
    assert_reads(down, 3, 4);
}

static void a_deferred_move_waits_for_its_sender(void **state) {
    (void)state;
    int32_t out = 0;
    ig_tensor *x = ig_neg(VECTOR(open_remote(0), 4));
    remote.paused = true;
    ig_future *future = ig_read_async(ig_add_scalar(ig_to_device(x, cpu), 1), IG_I32, &out, 4);
    while (remote.runs_started == 0) sched_yield();
    assert_false(ig_future_ready(future));
    remote.paused = false;
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_int_equal(out, -3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(values_move_between_any_two_devices),
        RUNTIME_TEST(faults_move_with_them),
        RUNTIME_TEST(a_move_is_lazy_and_made_once),
        RUNTIME_TEST(tensors_that_move_together_share_their_work),
        RUNTIME_TEST(hosts_share_bytes_that_neither_overwrites),
        RUNTIME_TEST(a_move_that_failed_can_be_made_later),
        RUNTIME_TEST(a_deferred_move_waits_for_its_sender),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
