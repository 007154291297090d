/* A device's memory limit, and requests that no machine could meet. */
#include "tests/support/runtime.h"

enum { MEBIBYTE = 1 << 20, COUNT = MEBIBYTE / 4 };

static uint64_t held_by(ig_device *device) { return ig_backend_of(device)->memory.held; }

static void the_error_names_the_op_the_request_and_the_limit(void **state) {
    (void)state;
    assert_int_equal(ig_set_memory_limit(cpu, 1000000), IG_OK);
    ig_tensor *sums = ig_cumsum(ig_arange(cpu, IG_I32, 0, COUNT, 1), 0, IG_I32);
    assert_fails(evaluate(sums), IG_NO_MEMORY,
                 "cumsum: cannot allocate 1048576 bytes on cpu, where 0 are in use and the memory "
                 "limit is 1000000");
    assert_int_equal(ig_set_memory_limit(cpu, 0), IG_OK);
    assert_int_equal(evaluate(sums), IG_OK);
    assert_reads(ig_slice_dim(sums, 0, 0, 4, 1), 0, 1, 3, 6);
    assert_fails(ig_set_memory_limit(NULL, 1), IG_BAD_ARGUMENT, "set_memory_limit");
}

static void temporaries_and_copies_count_but_wrapped_memory_does_not(void **state) {
    (void)state;
    static int32_t numbers[COUNT];
    assert_int_equal(ig_set_memory_limit(cpu, MEBIBYTE / 2), IG_OK);
    assert_null(ig_from_data(cpu, IG_I32, IG_DIMS(COUNT), numbers, sizeof numbers));
    assert_error(IG_NO_MEMORY, "from_data: cannot allocate 1048576 bytes");
    ig_tensor *wrapped = ig_wrap(cpu, IG_I32, IG_DIMS(COUNT), IG_NO_DIMS, numbers, NULL, NULL);
    assert_reads(ig_max(wrapped), 0);
    assert_fails(evaluate(ig_max(ig_sort(wrapped, 0, IG_ASCENDING))), IG_NO_MEMORY,
                 "sort: cannot allocate");
}

static void each_device_has_its_own(void **state) {
    (void)state;
    ig_device *other = open_remote(0);
    assert_int_equal(ig_set_memory_limit(other, MEBIBYTE / 2), IG_OK);
    assert_fails(evaluate(ig_to_device(counting(cpu, COUNT), other)), IG_NO_MEMORY, "on remote");
    assert_in_range(remote.most_held, 0, MEBIBYTE / 2);
}

static void spare_blocks_make_way(void **state) {
    (void)state;
    assert_int_equal(ig_set_memory_limit(cpu, MEBIBYTE), IG_OK);
    for (int64_t count = COUNT / 8; count < COUNT - COUNT / 8; count += COUNT / 16) {
        ig_scope scope = ig_scope_begin(context);
        counting(cpu, count);
        assert_in_range(held_by(cpu), 4 * count, MEBIBYTE);
        ig_scope_end(scope);
    }
}

static void a_lowered_limit_keeps_tensors_and_reuses_nothing_beyond_it(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = counting(cpu, COUNT);
    assert_int_equal(ig_set_memory_limit(cpu, MEBIBYTE / 2), IG_OK);
    assert_non_null(ig_data(x, IG_I32, NULL));
    ig_scope_end(scope);
    assert_fails(evaluate(ig_arange(cpu, IG_I32, 0, COUNT, 1)), IG_NO_MEMORY, "arange");
    assert_int_equal(held_by(cpu), 0);
}

/* Planning must take no time or memory in proportion to the elements. */
static void the_largest_tensors_fail_at_once(void **state) {
    (void)state;
    assert_int_equal(ig_set_memory_limit(cpu, MEBIBYTE), IG_OK);
    ig_tensor *x = ig_reshape(ig_arange(cpu, IG_I64, 0, INT64_C(1) << 40, 1), IG_DIMS(1 << 20, -1));
    ig_tensor *results[] = {x,
                            ig_cumsum(x, 1, IG_I64),
                            ig_argsort(x, 0, IG_ASCENDING),
                            ig_matmul(x, x, IG_I64),
                            ig_gather(x, 0, x),
                            ig_scatter_add(x, 1, x, x),
                            ig_sum_dim(x, 0, IG_I64)};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        assert_fails(evaluate(results[i]), IG_NO_MEMORY, "cannot allocate");
    assert_refused(ig_repeat_dim(x, 0, 2), "2^40");
    assert_refused(ig_zeros(cpu, IG_U8, (ig_dims){.rank = IG_MAX_RANK + 1}), "zeros");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(the_error_names_the_op_the_request_and_the_limit),
        RUNTIME_TEST(temporaries_and_copies_count_but_wrapped_memory_does_not),
        RUNTIME_TEST(each_device_has_its_own),
        RUNTIME_TEST(spare_blocks_make_way),
        RUNTIME_TEST(a_lowered_limit_keeps_tensors_and_reuses_nothing_beyond_it),
        RUNTIME_TEST(the_largest_tensors_fail_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
