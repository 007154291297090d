/* Data going in and out: ig_from_data, ig_read, ig_data and ig_eval. */
#include "tests/support/runtime.h"

static void nothing_runs_before_a_read_or_after_the_first(void **state) {
    (void)state;
    ig_tensor *y = ig_add_scalar(ig_mul_scalar(VECTOR(cpu, 1, 2, 3), 3), 1);
    assert_int_equal(stats().kernels_run, 0);
    assert_reads(y, 4, 7, 10);
    assert_reads(y, 4, 7, 10);
    assert_int_equal(stats().kernels_run, 1);
}

static void from_data_copies_at_once(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0)};
    for (int i = 0; i < 2; i++) {
        int32_t values[] = {1, 2};
        ig_tensor *x = ig_from_data(devices[i], IG_I32, IG_DIMS(2), values, sizeof values);
        memset(values, 0, sizeof values);
        assert_reads(x, 1, 2);
    }
}

static void any_byte_but_zero_is_true(void **state) {
    (void)state;
    enum { COUNT = 259 };
    uint8_t bytes[COUNT];
    for (int i = 0; i < COUNT; i++) bytes[i] = (uint8_t)i;
    ig_device *devices[] = {cpu, open_remote(0)};
    for (int device = 0; device < 2; device++) {
        const uint8_t *got = ig_data(
            ig_from_data(devices[device], IG_BOOL, IG_DIMS(COUNT), bytes, COUNT), IG_BOOL, NULL);
        assert_non_null(got);
        for (int i = 0; i < COUNT; i++) assert_int_equal(got[i], i % 256 != 0);
    }
}

static void large_copies_keep_every_byte(void **state) {
    (void)state;
    enum { COUNT = (5 << 20) + 37 };
    uint8_t *in = malloc(COUNT + 1);
    uint8_t *out = calloc(COUNT + 2, 1);
    for (uint32_t i = 0; i <= COUNT; i++) in[i] = (uint8_t)(i * 2654435761U >> 24 | 1);
    assert_int_equal(ig_set_threads(context, 3), IG_OK);
    ig_tensor *x = ig_from_data(cpu, IG_U8, IG_DIMS(COUNT), in + 1, COUNT);
    assert_int_equal(ig_read(x, IG_U8, out + 1, COUNT), IG_OK);
    assert_int_equal(memcmp(in + 1, out + 1, COUNT), 0);
    assert_int_equal(out[0] | out[COUNT + 1], 0);
    free(in);
    free(out);
}

static void bad_data_is_refused(void **state) {
    (void)state;
    int32_t values[6] = {0};
    assert_refused(ig_from_data(cpu, IG_I32, IG_DIMS(2, 3), values, 6), "takes 24 bytes");
    assert_refused(ig_from_data(cpu, IG_I32, IG_DIMS(2, 3), NULL, 24), "NULL");
    assert_refused(ig_from_data(cpu, IG_I32, IG_DIMS(-6), values, 24), "from_data");
    assert_refused(ig_from_data(cpu, (ig_dtype)3, IG_DIMS(6), values, 24), "from_data");
    assert_refused(ig_from_data(NULL, IG_I32, IG_DIMS(6), values, 24), "from_data");
}

static void bad_reads_are_refused_and_run_nothing(void **state) {
    (void)state;
    ig_tensor *x = ig_neg(VECTOR(cpu, 1, 2));
    int32_t out[3];
    size_t size = 1;
    assert_fails(ig_read(x, IG_U32, out, 8), IG_BAD_ARGUMENT, "i32 [2]");
    assert_fails(ig_read(x, IG_I32, out, 4), IG_BAD_ARGUMENT, "8 bytes");
    assert_fails(ig_read(x, IG_I32, out, 12), IG_BAD_ARGUMENT, "8 bytes");
    assert_fails(ig_read(x, IG_I32, NULL, 8), IG_BAD_ARGUMENT, "NULL");
    assert_fails(ig_eval(NULL, 2), IG_BAD_ARGUMENT, "NULL");
    assert_refused(ig_data(x, IG_I8, &size), "i8");
    assert_int_equal(size, 0);
    assert_int_equal(stats().kernels_run, 0);
    assert_reads(x, -1, -2);
}

static void a_read_of_null_reports_the_first_error(void **state) {
    (void)state;
    ig_tensor *bad = ig_neg(ig_add(VECTOR(cpu, 1, 2), VECTOR(cpu, 1, 2, 3)));
    ig_tensor *variable = NULL;
    int32_t out[2];
    assert_int_not_equal(ig_eval(&bad, 1), IG_OK);
    assert_int_not_equal(ig_assign(&variable, bad), IG_OK);
    assert_null(ig_data(bad, IG_I32, NULL));
    assert_null(ig_to_device(bad, cpu));
    assert_fails(ig_read(bad, IG_I32, out, sizeof out), IG_BAD_ARGUMENT, "add:");
}

static void empty_tensors_can_be_read(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, ig_device_get(context, "reference"), open_remote(0)};
    for (int i = 0; i < 3; i++) {
        ig_tensor *x = ig_from_data(devices[i], IG_I32, IG_DIMS(3, 0), NULL, 0);
        size_t size = 1;
        assert_int_equal(ig_read(ig_neg(x), IG_I32, NULL, 0), IG_OK);
        assert_non_null(ig_data(ig_abs(x), IG_I32, &size));
        assert_int_equal(size, 0);
        assert_reads(ig_sum_dim(x, 1, IG_I32), 0, 0, 0);
    }
}

static void data_lends_the_same_bytes_each_time(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0)};
    for (int i = 0; i < 2; i++) {
        ig_tensor *x = ig_neg(VECTOR(devices[i], 1, 2));
        size_t size = 0;
        const void *bytes = ig_data(x, IG_I32, &size);
        assert_int_equal(size, 8);
        assert_reads(ig_add(x, x), -2, -4);
        assert_ptr_equal(ig_data(x, IG_I32, NULL), bytes);
        assert_memory_equal(bytes, I32S(-1, -2), 8);
    }
    assert_int_equal(remote.downloads, 2);
}

static void eval_takes_repeated_nested_and_evaluated_tensors(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 1, 2);
    ig_tensor *inner = ig_mul(x, x);
    ig_tensor *outer = ig_add(inner, x);
    assert_int_equal(ig_eval(NULL, 0), IG_OK);
    assert_int_equal(ig_eval((ig_tensor *[]){outer, x, inner, outer, inner}, 5), IG_OK);
    uint64_t kernels = stats().kernels_run;
    assert_reads(inner, 1, 4);
    assert_reads(outer, 2, 6);
    assert_int_equal(stats().kernels_run, kernels);
}

static void results_that_share_bytes_outlive_each_other(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = VECTOR(cpu, 1, 2, 3, 4);
    ig_tensor *results[] = {ig_reshape(x, IG_DIMS(2, 2)), ig_neg(x), ig_neg(x)};
    assert_int_equal(ig_eval(results, 3), IG_OK);
    ig_retain(results[0]);
    ig_retain(results[2]);
    ig_scope_end(scope);
    assert_reads(ig_abs(VECTOR(cpu, 9, 9, 9, 9)), 9, 9, 9, 9);
    assert_reads(results[0], 1, 2, 3, 4);
    assert_reads(results[2], -1, -2, -3, -4);
    ig_release(results[0]);
    ig_release(results[2]);
    assert_int_equal(stats().bytes_live, 32);
}

static void eval_takes_several_devices_but_one_context(void **state) {
    (void)state;
    ig_tensor *both[] = {ig_neg(VECTOR(cpu, 1)), ig_neg(VECTOR(open_remote(0), 2))};
    assert_int_equal(ig_eval(both, 2), IG_OK);
    assert_int_equal(stats().kernels_run, 2);
    assert_reads(both[0], -1);
    assert_reads(both[1], -2);

    ig_context *other = ig_context_new();
    both[1] = VECTOR(ig_device_get(other, "cpu"), 3);
    assert_fails(ig_eval(both, 2), IG_BAD_ARGUMENT, "contexts");
    assert_refused(ig_to_device(both[1], cpu), "contexts");
    ig_context_free(other);
}

static void many_bools_come_in_as_0_or_1(void **state) {
    (void)state;
    static uint8_t bytes[1000003];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)(i % 3 * 100);
    assert_int_equal(ig_set_threads(context, 3), IG_OK);
    const uint8_t *got = ig_data(
        ig_from_data(cpu, IG_BOOL, IG_DIMS(sizeof bytes), bytes, sizeof bytes), IG_BOOL, NULL);
    assert_non_null(got);
    for (size_t i = 0; i < sizeof bytes; i++) assert_int_equal(got[i], i % 3 != 0);
}

enum { SIDE = 300, AREA = SIDE * SIDE };

static ig_status read_later(ig_tensor *tensor, ig_dtype dtype, void *data, size_t size) {
    return ig_future_wait(ig_read_async(tensor, dtype, data, size));
}

static ig_status (*const readers[])(ig_tensor *, ig_dtype, void *, size_t) = {ig_read, read_later};

static ig_tensor *transposed_square(ig_tensor *x) {
    return ig_swap_dims(ig_reshape(x, IG_DIMS(SIDE, SIDE)), 0, 1);
}

static void assert_is_transposed(const void *bytes) {
    for (int32_t i = 0, got; i < AREA; i++) {
        memcpy(&got, (const char *)bytes + sizeof got * (size_t)i, sizeof got);
        assert_int_equal(got, i % SIDE * SIDE + i / SIDE);
    }
}

static void a_view_is_read_without_being_stored(void **state) {
    (void)state;
    static int32_t out[AREA + 2];
    for (int turn = 0; turn < 2; turn++) {
        ig_tensor *view = transposed_square(counting(cpu, AREA));
        uint64_t live = stats().bytes_live;
        memset(out, 0, sizeof out);
        assert_int_equal(readers[turn](view, IG_I32, out + 1, AREA * sizeof *out), IG_OK);
        assert_is_transposed(out + 1);
        assert_int_equal(out[0] | out[AREA + 1], 0);
        assert_int_equal(stats().bytes_live, live);
        assert_is_transposed(ig_data(view, IG_I32, NULL));
    }
}

static void views_that_undo_each_other_are_read(void **state) {
    (void)state;
    static int32_t out[AREA];
    ig_tensor *x = counting(cpu, AREA);
    for (int turn = 0; turn < 2; turn++) {
        ig_tensor *view = ig_reshape(transposed_square(transposed_square(x)), IG_DIMS(-1));
        memset(out, 0, sizeof out);
        assert_int_equal(readers[turn](view, IG_I32, out, sizeof out), IG_OK);
        assert_memory_equal(out, ig_data(x, IG_I32, NULL), sizeof out);
    }
}

static void a_view_is_read_to_an_odd_address_or_over_its_own_source(void **state) {
    (void)state;
    static int32_t out[AREA + 1];
    for (int turn = 0; turn < 2; turn++) {
        char *odd = (char *)out + 1;
        size_t size = AREA * sizeof *out;
        assert_int_equal(readers[turn](transposed_square(counting(cpu, AREA)), IG_I32, odd, size),
                         IG_OK);
        assert_is_transposed(odd);

        for (int32_t i = 0; i < AREA; i++) out[i] = i;
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *view = ig_scope_return(
            scope, ig_wrap(cpu, IG_I32, IG_DIMS(SIDE, SIDE), IG_DIMS(1, SIDE), out, NULL, NULL));
        assert_int_equal(readers[turn](view, IG_I32, out, size), IG_OK);
        assert_is_transposed(out);
    }
}

static void a_view_of_a_faulted_tensor_writes_nothing(void **state) {
    (void)state;
    static int32_t out[AREA];
    ig_tensor *x = counting(cpu, AREA), *quotient = ig_div(x, x);
    assert_fails(evaluate(quotient), IG_DATA_FAULT, "div:");
    for (int turn = 0; turn < 2; turn++)
        assert_fails(readers[turn](transposed_square(quotient), IG_I32, out, sizeof out),
                     IG_DATA_FAULT, "div:");
    for (int i = 0; i < AREA; i++) assert_int_equal(out[i], 0);
}

static void a_view_in_flight_outlives_its_scope_and_an_update(void **state) {
    (void)state;
    static int32_t out[AREA];
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = counting(cpu, AREA);
    ig_future *future = ig_read_async(transposed_square(x), IG_I32, out, sizeof out);
    assert_int_equal(evaluate(ig_scope_return(scope, ig_neg(x))), IG_OK);
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_is_transposed(out);
    assert_int_equal(stats().bytes_live, sizeof out);
}

/* The trues are evenly spread, or all at the mask's end. */
static void nonzero_lists_masks_of_every_density(void **state) {
    (void)state;
    enum { COUNT = 20011 };
    static uint8_t mask[COUNT];
    static int64_t expected[COUNT];
    for (int period = 1; period < 300; period += 1 + period / 3)
        for (int is_bunched = 0; is_bunched < 2; is_bunched++) {
            size_t found = 0, size;
            for (int i = 0; i < COUNT; i++) {
                mask[i] = is_bunched ? i >= COUNT - COUNT / period : i % period == period - 1;
                if (mask[i]) expected[found++] = i;
            }
            ig_tensor *places = ig_nonzero(ig_from_data(cpu, IG_BOOL, IG_DIMS(COUNT), mask, COUNT));
            const void *listed = ig_data(places, IG_I64, &size);
            assert_int_equal(size, found * sizeof *expected);
            assert_memory_equal(listed, expected, size);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_view_is_read_without_being_stored),
        RUNTIME_TEST(views_that_undo_each_other_are_read),
        RUNTIME_TEST(a_view_is_read_to_an_odd_address_or_over_its_own_source),
        RUNTIME_TEST(a_view_of_a_faulted_tensor_writes_nothing),
        RUNTIME_TEST(a_view_in_flight_outlives_its_scope_and_an_update),
        RUNTIME_TEST(nonzero_lists_masks_of_every_density),
        RUNTIME_TEST(many_bools_come_in_as_0_or_1),
        RUNTIME_TEST(nothing_runs_before_a_read_or_after_the_first),
        RUNTIME_TEST(from_data_copies_at_once),
        RUNTIME_TEST(any_byte_but_zero_is_true),
        RUNTIME_TEST(large_copies_keep_every_byte),
        RUNTIME_TEST(bad_data_is_refused),
        RUNTIME_TEST(bad_reads_are_refused_and_run_nothing),
        RUNTIME_TEST(a_read_of_null_reports_the_first_error),
        RUNTIME_TEST(empty_tensors_can_be_read),
        RUNTIME_TEST(data_lends_the_same_bytes_each_time),
        RUNTIME_TEST(eval_takes_repeated_nested_and_evaluated_tensors),
        RUNTIME_TEST(results_that_share_bytes_outlive_each_other),
        RUNTIME_TEST(eval_takes_several_devices_but_one_context),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
