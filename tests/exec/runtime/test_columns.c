/* Finding, grouping, ordering and filtering rows: each method against the reference device, which
 * only sorts and bisects; and the work and memory that they take. */
#include "tests/support/queries.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

enum { ROWS = 70001 };

static void compare_with_reference(query *record, spread kind, int64_t rows) {
    ig_scope scope = ig_scope_begin(context);
    ig_device *reference = ig_device_get(context, "reference");
    T expected = record(keys_of(reference, kind, 1, rows), keys_of(reference, kind, 2, rows));
    const void *bytes = ig_data(expected, IG_I64, NULL);
    assert_non_null(bytes);
    for (ig_isa isa = IG_ISA_BASELINE; isa <= IG_ISA_AVX512; isa++) {
        if (ig_set_isa(context, isa) != IG_OK) continue;
        assert_int_equal(ig_set_threads(context, 1 + (int)(isa + kind) % 3), IG_OK);
        T got = record(keys_of(cpu, kind, 1, rows), keys_of(cpu, kind, 2, rows));
        assert_int_equal(ig_byte_count(got), ig_byte_count(expected));
        assert_memory_equal(ig_data(got, IG_I64, NULL), bytes, ig_byte_count(got));
    }
    ig_scope_end(scope);
}

static void every_spread_of_keys_gives_the_references_bits(void **state) {
    (void)state;
    query *const queries[] = {find, find_narrow, search, search_unsorted, group, order, filter};
    const int64_t sizes[] = {1, 6, 129, 511, 512, 4096};
    for (spread kind = 0; kind < SPREADS; kind++) {
        for (size_t k = 0; k < COUNT_OF(queries) * COUNT_OF(sizes); k++)
            compare_with_reference(queries[k % COUNT_OF(queries)], kind,
                                   sizes[k / COUNT_OF(queries)]);
        compare_with_reference(find, kind, ROWS);
        compare_with_reference(group, kind, ROWS);
    }
    compare_with_reference(search, SKEWED, ROWS);
}

static void a_table_that_falls_once_is_searched_as_elsewhere(void **state) {
    (void)state;
    T sides[2];
    for (int side = 0; side < 2; side++) {
        ig_device *device = ig_device_get(context, side ? "reference" : "cpu");
        T line = ig_arange(device, IG_I32, 0, 3 << 14, 1);
        sides[side] = ig_to_device(ig_searchsorted(ig_roll(line, 0, 1 << 14), line, IG_LEFT), cpu);
    }
    assert_reads(ig_sum(ig_not_equal(sides[0], sides[1]), IG_I32), 0);
}

static void find_treats_floats_as_sorts_do(void **state) {
    (void)state;
    const float table[] = {1.5F, __builtin_nanf("1"), -0.0F},
                keys[] = {0, -__builtin_nanf(""), 1.5F, 2};
    T at = ig_find(ig_from_data(cpu, IG_F32, IG_DIMS(3), table, sizeof table),
                   ig_from_data(cpu, IG_F32, IG_DIMS(4), keys, sizeof keys));
    assert_reads(ig_cast(at, IG_I32), 2, 1, 0, -1);
}

static void find_is_lazy_and_stores_no_keys_or_places(void **state) {
    (void)state;
    T table = VECTOR(cpu, 7, 1 << 30, 21), keys = ig_arange(cpu, IG_I32, 0, 1 << 22, 1);
    T total = ig_sum(ig_add_scalar(ig_find(table, ig_mul_scalar(keys, 7)), 1), IG_I32);
    assert_int_equal(stats().kernels_run, 0);
    assert_reads(total, 4);
    assert_in_range(stats().kernels_run, 1, 3);
    assert_in_range(stats().bytes_peak, 0, 1 << 21);
    assert_reads(ig_mask_select(keys, ig_greater_equal_scalar(ig_find(table, keys), 0)), 7, 21);
    assert_in_range(stats().bytes_peak, 0, 3 << 21);
}

static void find_and_lexsort_can_be_captured(void **state) {
    (void)state;
    T inputs[] = {ig_placeholder(cpu, IG_I32, IG_DIMS(3)), ig_placeholder(cpu, IG_I32, IG_DIMS(3))};
    T places = ig_find(inputs[0], inputs[1]);
    T output = ig_cast(ig_lexsort((T[]){places, inputs[0]}, NULL, 2), IG_I32);
    ig_function *function = ig_capture(inputs, 2, &output, 1);
    assert_reads(ig_call(function, (T[]){VECTOR(cpu, 5, 4, 3), VECTOR(cpu, 4, 4, 9)}, 2), 2, 1, 0);
    assert_reads(ig_call(function, (T[]){VECTOR(cpu, 1 << 30, 0, -7), VECTOR(cpu, 0, -7, 1)}, 2), 2,
                 0, 1);
}

static void evaluated_views_are_taken(void **state) {
    (void)state;
    T x = ig_flip(counting(cpu, ROWS), IG_DIMS(0));
    assert_int_equal(evaluate(x), IG_OK);
    assert_reads(ig_mask_select(x, ig_lower_scalar(x, 2)), 1, 0);
    assert_reads(ig_max(ig_unique(x)), ROWS - 1);
}

static void a_mask_is_listed_once(void **state) {
    (void)state;
    T x = counting(cpu, ROWS), mask = ig_greater_scalar(x, 0), first = ig_mask_select(x, mask);
    ig_stats before = stats();
    T second = ig_mask_select(ig_neg(x), mask);
    assert_int_equal(stats().kernels_run, before.kernels_run);
    assert_int_equal(stats().bytes_live, before.bytes_live);
    assert_reads(ig_max(ig_abs(ig_add(first, second))), 0);
}

static void aggregates_by_one_key_are_evaluated_together(void **state) {
    (void)state;
    T x = counting(cpu, ROWS), key = ig_bitwise_and_scalar(x, 1);
    T sums = ig_scatter_add(ig_zeros(cpu, IG_I32, IG_DIMS(3)), 0, key, key);
    T faulty = ig_scatter_add(ig_zeros(cpu, IG_I32, IG_DIMS(1)), 0, key, key);
    T present = ig_mask_select(sums, ig_greater_scalar(ig_bincount(key, 3), 0));
    uint64_t kernels = stats().kernels_run;
    assert_reads(sums, 0, ROWS / 2, 0);
    assert_int_equal(stats().kernels_run, kernels);
    assert_reads(present, 0, ROWS / 2);
    assert_fails(evaluate(faulty), IG_DATA_FAULT, "scatter_add");
}

static void an_aggregate_of_other_work_stays_pending(void **state) {
    (void)state;
    T key = ig_bitwise_and_scalar(counting(cpu, ROWS), 1);
    T other = ig_sort(ig_random(cpu, IG_I32, IG_DIMS(20 * ROWS), 1), 0, IG_ASCENDING);
    assert_non_null(ig_scatter_add(ig_zeros(cpu, IG_I32, IG_DIMS(2)), 0, key,
                                   ig_slice_dim(other, 0, 0, IG_END, 20)));
    assert_non_null(ig_mask_select(key, ig_greater_scalar(key, 0)));
    assert_in_range(stats().bytes_peak, 0, 20 * ROWS);
}

static void companions_that_do_not_fit_leave_no_error(void **state) {
    (void)state;
    T key = counting(cpu, ROWS), zeros = ig_zeros(cpu, IG_I64, IG_DIMS(ROWS / 64));
    assert_int_equal(evaluate(key), IG_OK);
    T sums[31];
    for (int k = 0; k < 31; k++)
        sums[k] = ig_scatter_add(zeros, 0, key, ig_full(cpu, IG_I64, IG_NO_DIMS, k));
    assert_non_null(sums[30]);
    ig_set_memory_limit(cpu, stats().bytes_live + 3 * ROWS);
    ig_error_clear();
    assert_reads(ig_mask_select(key, ig_equal_scalar(key, 5)), 5);
    assert_int_equal(ig_error_status(), IG_OK);
}

static void both_sides_search_one_index(void **state) {
    (void)state;
    T x = counting(cpu, ROWS);
    assert_int_equal(evaluate(x), IG_OK);
    T left = ig_searchsorted(x, x, IG_LEFT), right = ig_searchsorted(x, x, IG_RIGHT);
    uint64_t before = stats().kernels_run;
    assert_int_equal(evaluate(ig_neg(ig_searchsorted(x, x, IG_LEFT))), IG_OK);
    uint64_t one_side = stats().kernels_run - before;
    T matches = ig_sub(right, left);
    assert_int_equal(evaluate(matches), IG_OK);
    assert_int_equal(stats().kernels_run - before, 2 * one_side);
    assert_reads(ig_sum(matches, IG_I32), ROWS);
}

static void a_sort_beneath_a_mask_runs_once(void **state) {
    (void)state;
    T from, sorted = ig_sort_with_indices(ig_neg(counting(cpu, ROWS)), 0, IG_ASCENDING, &from);
    T last = ig_mask_select(from, ig_equal_scalar(sorted, -5));
    uint64_t kernels = stats().kernels_run;
    assert_int_equal(ig_eval((T[]){sorted, from}, 2), IG_OK);
    assert_int_equal(stats().kernels_run, kernels);
    assert_reads(ig_cast(last, IG_I32), 5);
}

static void a_selective_filter_stores_no_gather_of_all_the_rows(void **state) {
    (void)state;
    enum { MANY = 1 << 22 };
    T keys = ig_bitwise_and_scalar(ig_arange(cpu, IG_I32, 0, MANY, 1), 0xFFFFF);
    T gathered =
        ig_mul_scalar(ig_select(VECTOR(cpu, 0, 7), 0, ig_cast(ig_equal_scalar(keys, 9), IG_U8)), 3);
    assert_reads(ig_mask_select(gathered, ig_greater_scalar(gathered, 0)), 21, 21, 21, 21);
    assert_in_range(stats().bytes_peak, 0, MANY * 3 / 2);
}

static void counts_are_checked(void **state) {
    (void)state;
    T x = VECTOR(cpu, 1, 2, 3);
    assert_refused(ig_repeat_each(x, 0, VECTOR(cpu, 2, -1, 2)), "repeat_each: 1 of the counts");
    assert_refused(ig_repeat_each(x, 0, ig_full(cpu, IG_U64, IG_DIMS(3), UINT64_MAX)), "2^40");
    T long_x = ig_zeros(cpu, IG_U8, IG_DIMS(1 << 24)); /* its counts add up to 2^64 */
    assert_refused(ig_repeat_each(long_x, 0, ig_full(cpu, IG_I64, IG_DIMS(1), 1LL << 40)), "2^40");
    assert_reads(ig_repeat_each(x, 0, VECTOR(cpu, 0, 2, 0)), 2, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(every_spread_of_keys_gives_the_references_bits),
        RUNTIME_TEST(a_table_that_falls_once_is_searched_as_elsewhere),
        RUNTIME_TEST(find_treats_floats_as_sorts_do),
        RUNTIME_TEST(find_is_lazy_and_stores_no_keys_or_places),
        RUNTIME_TEST(find_and_lexsort_can_be_captured),
        RUNTIME_TEST(evaluated_views_are_taken),
        RUNTIME_TEST(a_mask_is_listed_once),
        RUNTIME_TEST(aggregates_by_one_key_are_evaluated_together),
        RUNTIME_TEST(an_aggregate_of_other_work_stays_pending),
        RUNTIME_TEST(companions_that_do_not_fit_leave_no_error),
        RUNTIME_TEST(both_sides_search_one_index),
        RUNTIME_TEST(a_sort_beneath_a_mask_runs_once),
        RUNTIME_TEST(a_selective_filter_stores_no_gather_of_all_the_rows),
        RUNTIME_TEST(counts_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
