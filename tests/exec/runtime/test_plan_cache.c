/* The plan cache: what hits, what misses, and what it lets go. */
#include "tests/support/runtime.h"

static void read_sum_with(ig_tensor *one, int32_t scalar) {
    ig_scope scope = ig_scope_begin(context);
    assert_reads(ig_add_scalar(one, scalar), 1 + scalar);
    ig_scope_end(scope);
}

static void the_same_graph_on_new_data_hits(void **state) {
    (void)state;
    for (int32_t i = 0; i < 10; i++) {
        assert_reads(ig_mul_scalar(VECTOR(cpu, i, 1), 2), 2 * i, 2);
        assert_reads(ig_mul_scalar(VECTOR(cpu, i, 1), 3), 3 * i, 3);
    }
    assert_int_equal(stats().plans_built, 2);
    assert_int_equal(stats().kernels_run, 20);
}

static void a_number_that_varies_in_a_tensor_soon_needs_no_plans(void **state) {
    (void)state;
    enum { COUNT = 1 << 18 };
    ig_tensor *ones = ig_ones(cpu, IG_I32, IG_DIMS(COUNT));
    assert_int_equal(ig_eval(&ones, 1), IG_OK);
    uint64_t early = 0;
    for (int32_t i = 0; i < 100; i++) {
        if (i == 20) early = stats().plans_built;
        assert_reads(ig_sum(ig_mul(ones, VECTOR(cpu, i)), IG_I32), i * COUNT);
    }
    assert_int_equal(stats().plans_built, early);
}

static void graphs_that_differ_only_in_wiring_miss(void **state) {
    (void)state;
    ig_tensor *a = VECTOR(cpu, 5);
    ig_tensor *b = VECTOR(cpu, 3);
    assert_reads(ig_mul(ig_sub(a, b), a), 10);
    assert_reads(ig_mul(ig_sub(a, b), b), 6);
    assert_reads(ig_mul(ig_sub(a, a), a), 0);
    assert_int_equal(stats().plans_built, 3);
    assert_reads(ig_mul(ig_sub(b, a), b), -6);
    assert_int_equal(stats().plans_built, 3);
}

static void the_least_recently_used_plan_goes_first(void **state) {
    (void)state;
    enum { MISSES = 2 * IG_MOST_CACHED_PLANS };
    ig_tensor *one = VECTOR(open_remote(0), 1);
    for (int32_t scalar = 1; scalar <= MISSES; scalar++) {
        read_sum_with(one, scalar);
        read_sum_with(one, -1);
    }
    assert_int_equal(stats().plans_built, MISSES + 1);
    assert_in_range(remote.programs, 2, IG_MOST_CACHED_PLANS);
    read_sum_with(one, MISSES);
    assert_int_equal(stats().plans_built, MISSES + 1);
    read_sum_with(one, 1);
    assert_int_equal(stats().plans_built, MISSES + 2);
}

static void read_chain(ig_tensor *x, int32_t length) {
    ig_scope scope = ig_scope_begin(context);
    for (int32_t i = 0; i < length; i++) x = ig_reshape(x, IG_DIMS(1));
    assert_reads(ig_add_scalar(x, length), length);
    ig_scope_end(scope);
}

static void large_plans_are_bounded_and_huge_ones_are_not_kept(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_tensor *zero = VECTOR(device, 0);
    read_chain(zero, IG_LARGEST_CACHED_PLAN / sizeof(ig_entry));
    assert_int_equal(remote.programs, 0);
    enum { PLANS = 24 };
    for (int32_t i = 0; i < 2 * PLANS; i++) read_chain(zero, 40000 + i / 2);
    assert_in_range(remote.programs, 2, PLANS - 1);
    const ig_plan_cache *cache = &ig_backend_of(device)->plans;
    assert_in_range(cache->probation.bytes + cache->reused.bytes, 1, IG_MOST_CACHED_BYTES);
}

/* Each number makes another plan of many kernels. */
static void read_scans(ig_tensor *x, int32_t number) {
    ig_scope scope = ig_scope_begin(context);
    for (int i = 0; i < 20; i++) x = ig_cumsum(ig_roll(ig_add_scalar(x, number), 0, 1), 0, IG_I32);
    assert_int_equal(evaluate(x), IG_OK);
    ig_scope_end(scope);
}

static void plans_that_are_used_once_take_little_memory(void **state) {
    (void)state;
    ig_tensor *x = counting(cpu, 100);
    size_t heap = heap_bytes();
    for (int32_t number = 0; number < 400; number++) read_scans(x, number);
    assert_in_range(heap_bytes(), 0, heap + IG_MOST_PROBATION_BYTES * 5 / 4);
}

static void a_cycle_too_long_for_probation_is_kept(void **state) {
    (void)state;
    enum { CYCLE = 150 };
    ig_tensor *x = counting(cpu, 100);
    for (int32_t turn = 0; turn < 2 * CYCLE; turn++) read_scans(x, turn % CYCLE);
    uint64_t built = stats().plans_built;
    assert_true(built > CYCLE + 1);
    for (int32_t turn = 0; turn < CYCLE; turn++) read_scans(x, turn);
    assert_int_equal(stats().plans_built, built);
}

static void a_plan_in_flight_survives_eviction(void **state) {
    (void)state;
    enum { READS = IG_MOST_CACHED_PLANS + 50 };
    static int32_t out[READS];
    static ig_future *futures[READS];
    ig_tensor *one = VECTOR(open_remote(0), 1);
    remote.paused = true;
    for (int32_t i = 0; i < READS; i++)
        futures[i] = ig_read_async(ig_add_scalar(one, i), IG_I32, &out[i], sizeof *out);
    assert_int_equal(remote.programs, READS);
    remote.paused = false;
    for (int32_t i = 0; i < READS; i++) {
        assert_int_equal(ig_future_wait(futures[i]), IG_OK);
        assert_int_equal(out[i], i + 1);
    }
    assert_in_range(remote.programs, 1, IG_MOST_CACHED_PLANS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(the_same_graph_on_new_data_hits),
        RUNTIME_TEST(a_number_that_varies_in_a_tensor_soon_needs_no_plans),
        RUNTIME_TEST(graphs_that_differ_only_in_wiring_miss),
        RUNTIME_TEST(the_least_recently_used_plan_goes_first),
        RUNTIME_TEST(large_plans_are_bounded_and_huge_ones_are_not_kept),
        RUNTIME_TEST(plans_that_are_used_once_take_little_memory),
        RUNTIME_TEST(a_cycle_too_long_for_probation_is_kept),
        RUNTIME_TEST(a_plan_in_flight_survives_eviction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
