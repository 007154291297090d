/* Schedules and the cost model, for machines of several sizes. */
#include "exec/system/caches.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

static ig_target machine(int threads, int vector_bytes, ig_caches caches) {
    ig_target target = ig_cpu_executor.target;
    target.threads = threads;
    target.vector_bytes = vector_bytes;
    target.caches = caches;
    return target;
}

static ig_target small(void) { return machine(1, 16, (ig_caches){16 * KIB, 256 * KIB, 2 * MIB}); }
static ig_target large(void) { return machine(4, 64, (ig_caches){48 * KIB, MIB, 32 * MIB}); }

static ig_tensor *input(ig_dtype dtype, ig_dims shape) {
    ig_tensor *x = ig_add_scalar(ig_zeros(cpu, dtype, shape), 1);
    assert_int_equal(evaluate(x), IG_OK);
    return x;
}

static int count_for(ig_target target, ig_tensor *tensor, const char *part) {
    return count_in(plan_text(tensor, &target), part);
}

static void assert_has(ig_target target, ig_tensor *tensor, const char *part) {
    const char *text = plan_text(tensor, &target);
    if (!strstr(text, part)) fail_msg("\n%s\nis not in\n%s", part, text);
}

static void reported_caches_are_made_plausible(void **state) {
    (void)state;
    ig_caches usual = {48 * KIB, MIB, 32 * MIB}, same = ig_plausible_caches(usual);
    assert_memory_equal(&same, &usual, sizeof usual);
    ig_caches odd[] = {
        {0, 0, 0}, {-1, 1, 1}, {INT64_MAX, INT64_MAX, INT64_MAX}, ig_system_caches()};
    for (size_t k = 0; k < sizeof odd / sizeof *odd; k++) {
        ig_caches made = ig_plausible_caches(odd[k]);
        assert_in_range(made.l1, 16 * KIB, 128 * KIB);
        assert_in_range(made.l2, 2 * made.l1, 2 * MIB);
        assert_in_range(made.last_level, made.l2, 64 * MIB);
    }
}

static void tiles_fit_the_first_cache(void **state) {
    (void)state;
    ig_tensor *y = ig_neg(input(IG_I32, IG_DIMS(1 << 18)));
    assert_has(small(), y, "tiles of 2048 i,");
    assert_has(large(), y, "tiles of 4096 i,");
}

static void only_what_is_touched_outgrows_the_caches(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I32, IG_DIMS(384, 1024)), *other = input(IG_I32, IG_DIMS(384, 1024));
    assert_has(small(), ig_add(x, other), "past the caches");
    assert_int_equal(count_for(large(), ig_add(x, other), "past the caches"), 0);
    ig_tensor *row = ig_slice_dim(other, 0, 0, 1, 1);
    assert_int_equal(count_for(small(), ig_add(x, row), "past the caches"), 0);
}

static void threads_follow_the_cost_of_the_ops(void **state) {
    (void)state;
    ig_tensor *x = input(IG_F32, IG_DIMS(1 << 15));
    assert_int_equal(count_for(large(), ig_neg(x), "threads"), 0);
    assert_has(large(), ig_exp(x), "on 4 threads");
}

static void long_rows_are_split_for_the_threads(void **state) {
    (void)state;
    ig_tensor *x = input(IG_I32, IG_DIMS(1 << 20));
    assert_has(large(), ig_sum(x, IG_I32),
               "tiles of 4096 i, boxes of 90112, on 4 threads, with partial totals");
    assert_has(large(), ig_cumsum(x, 0, IG_I32), "on 4 threads, with chained totals");
    assert_has(large(), ig_bincount(x, 100), "on 4 threads, with private bins");
    assert_has(large(), ig_bincount(x, 1 << 22), "on 4 threads, with 4 shares of the target");
    ig_tensor *sums = ig_scatter_add(input(IG_F64, IG_DIMS(100)), 0, x, ig_cast(x, IG_F64));
    assert_has(large(), sums, "boxes of 131072, on 8 threads, with bins for each part");
    assert_has(small(), sums, "boxes of 131072, on 8 threads, with bins for each part");
    assert_int_equal(count_for(small(), ig_sum(x, IG_I32), "totals"), 0);
    ig_tensor *narrow = ig_slice_dim(input(IG_I64, IG_DIMS(15, 1024, 16)), 2, 0, 7, 1);
    assert_int_equal(count_for(large(), ig_sum_dim(narrow, 0, IG_I64), "totals"), 0);
}

static ig_tensor *centred(ig_dtype dtype) {
    ig_tensor *x = input(dtype, IG_DIMS(4, 40000));
    return ig_sub(x, ig_sum_dim(ig_mul(x, x), 1, dtype));
}

static void the_second_cache_decides_which_rows_are_revisited(void **state) {
    (void)state;
    assert_int_equal(count_for(small(), centred(IG_I32), "step "), 2);
    assert_int_equal(count_for(large(), centred(IG_I32), "step "), 1);
}

/* Where stores go changes no rounding, so the last level is the same for both. */
static void float_sums_are_planned_alike_on_every_machine(void **state) {
    (void)state;
    ig_tensor *x = input(IG_F32, IG_DIMS(512, 1024));
    ig_tensor *sums[] = {centred(IG_F32), ig_sum(x, IG_F32), ig_sum_dim(ig_exp(x), 0, IG_F32),
                         ig_prod_dim(x, 1, IG_F32)};
    ig_target one = small(), other = large();
    one.caches.last_level = other.caches.last_level;
    for (size_t k = 0; k < sizeof sums / sizeof *sums; k++) {
        char *text = strdup(plan_text(sums[k], &one));
        assert_string_equal(text, plan_text(sums[k], &other));
        free(text);
    }
}

static void short_rows_are_unrolled_or_lie_across_the_tile(void **state) {
    (void)state;
    assert_has(large(), ig_sum_dim(input(IG_U8, IG_DIMS(4096, 3)), 1, IG_I32),
               "map over i < 4096\n");
    assert_has(large(), ig_argmax(input(IG_U8, IG_DIMS(256, 8)), 1), "tiles of 8 j by 256 i");
    assert_has(large(), ig_argmax(input(IG_U8, IG_DIMS(64, 40)), 1), " i by 40 j");
    ig_tensor *windows = ig_unfold(ig_unfold(input(IG_F32, IG_DIMS(10, 100)), 0, 3, 1), 1, 3, 1);
    assert_has(large(), ig_sum_dims(windows, IG_DIMS(2, 3), IG_F32), "map over i < 8, j < 98\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reported_caches_are_made_plausible),
        RUNTIME_TEST(tiles_fit_the_first_cache),
        RUNTIME_TEST(only_what_is_touched_outgrows_the_caches),
        RUNTIME_TEST(threads_follow_the_cost_of_the_ops),
        RUNTIME_TEST(long_rows_are_split_for_the_threads),
        RUNTIME_TEST(the_second_cache_decides_which_rows_are_revisited),
        RUNTIME_TEST(float_sums_are_planned_alike_on_every_machine),
        RUNTIME_TEST(short_rows_are_unrolled_or_lie_across_the_tile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
