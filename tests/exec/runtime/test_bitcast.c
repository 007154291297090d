/* ig_bitcast gives the same bytes whether it shares them or computes them. */
#include "exec/io/dlpack.h"
#include "tests/support/runtime.h"

/* Signalling and quiet NaNs of every float dtype, with payloads and of both signs. */
static const uint64_t words[] = {0x7FF000017F800001, 0xFFF8ABCDFFC12345, 0x7C01FE037F81FFC5,
                                 0x8000000000000100};

static ig_tensor *words_as(ig_device *device, ig_dtype dtype) {
    return ig_from_data(device, dtype, IG_DIMS(2, sizeof words / 2 / ig_dtype_size(dtype)), words,
                        sizeof words);
}

static const void *bytes_of(ig_tensor *x) { return ig_data(x, ig_dtype_of(x), NULL); }

static ig_tensor *pending(ig_tensor *x) { return ig_reshape(x, ig_shape(x)); }

static void check_pair(ig_tensor *x, ig_dtype dtype) {
    uint8_t expected[sizeof words];
    assert_int_equal(ig_read(x, ig_dtype_of(x), expected, sizeof expected), IG_OK);
    for (size_t i = 0; dtype == IG_BOOL && i < sizeof expected; i++) expected[i] = expected[i] != 0;
    ig_tensor *results[] = {ig_bitcast(x, dtype), ig_bitcast(pending(x), dtype)};
    for (int k = 0; k < 2; k++) {
        assert_int_equal(ig_dtype_of(results[k]), dtype);
        assert_int_equal(ig_shape(results[k]).values[1], sizeof words / 2 / ig_dtype_size(dtype));
        assert_memory_equal(bytes_of(results[k]), expected, sizeof expected);
    }
}

static void every_pair_of_dtypes_keeps_the_bytes(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, ig_device_get(context, "reference"), open_remote(0)};
    for (int i = 0; i < 3; i++)
        for (ig_dtype from = IG_BOOL; from <= IG_BF16; from++)
            for (ig_dtype to = IG_BOOL; to <= IG_BF16; to++)
                check_pair(words_as(devices[i], from), to);
}

static void evaluated_memory_is_shared(void **state) {
    (void)state;
    ig_tensor *x = words_as(cpu, IG_U8), *far = words_as(open_remote(0), IG_U8);
    assert_ptr_equal(bytes_of(ig_bitcast(x, IG_F64)), bytes_of(x));
    assert_memory_equal(bytes_of(ig_bitcast(far, IG_F64)), words, sizeof words);
    assert_int_equal(stats().kernels_run, 0);
    assert_int_equal(stats().bytes_live, 2 * sizeof words);
}

static void a_read_in_flight_is_shared_too(void **state) {
    (void)state;
    int32_t copy[4];
    ig_tensor *x = ig_arange(open_remote(0), IG_I32, 0, 4, 1);
    ig_future *future = ig_read_async(x, IG_I32, copy, sizeof copy);
    ig_tensor *wide = ig_bitcast(x, IG_I64);
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_memory_equal(bytes_of(wide), copy, sizeof copy);
    assert_int_equal(stats().bytes_live, sizeof copy);
}

static void borrowed_memory_is_shared_only_if_it_is_aligned(void **state) {
    (void)state;
    for (int offset = 0; offset <= 4; offset++) {
        const char *first = (const char *)words + offset;
        ig_tensor *x = ig_wrap(cpu, IG_U8, IG_DIMS(16), IG_NO_DIMS, first, NULL, NULL);
        const void *bytes = bytes_of(ig_bitcast(x, IG_F32));
        assert_memory_equal(bytes, first, 16);
        assert_int_equal(bytes == first, offset % 4 == 0);
    }
}

static void borrowed_bools_give_zeros_and_ones(void **state) {
    (void)state;
    static const _Alignas(int32_t) uint8_t bytes[] = {0, 1, 2, 255};
    ig_tensor *flags = ig_wrap(cpu, IG_BOOL, IG_DIMS(4), IG_NO_DIMS, bytes, NULL, NULL);
    assert_int_equal(evaluate(flags), IG_OK);
    assert_reads(ig_bitcast(flags, IG_I32), 0x01010100);
}

static void shared_memory_is_overwritten_only_by_its_last_owner(void **state) {
    (void)state;
    enum { COUNT = 4096 };
    ig_scope outer = ig_scope_begin(context);
    ig_tensor *x = counting(cpu, COUNT);
    const int32_t *memory = bytes_of(x);
    ig_scope inner = ig_scope_begin(context);
    ig_tensor *flipped = ig_scope_return(inner, ig_bitwise_not(ig_bitcast(x, IG_I16)));
    assert_int_equal(((const int32_t *)bytes_of(flipped))[5], ~5);
    assert_int_equal(memory[5], 5);
    flipped = ig_scope_return(outer, ig_bitwise_not(ig_bitcast(x, IG_U8)));
    assert_ptr_equal(bytes_of(flipped), memory);
    assert_int_equal(memory[COUNT - 1], ~(COUNT - 1));
}

static void an_export_outlives_both_tensors(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = words_as(cpu, IG_U64);
    ig_dl_managed *lent = (ig_dl_managed *)ig_to_dlpack(ig_bitcast(x, IG_U16));
    assert_ptr_equal(lent->tensor.data, bytes_of(x));
    assert_int_equal(evaluate(ig_scope_return(scope, ig_bitwise_not(x))), IG_OK);
    assert_int_equal(lent->tensor.bits, 16);
    assert_int_equal(lent->tensor.shape[1], 8);
    assert_memory_equal(lent->tensor.data, words, sizeof words);
    lent->deleter(lent);
}

static void a_fault_stays(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 4, 0), *faulted = ig_div(x, x);
    assert_fails(evaluate(faulted), IG_DATA_FAULT, "div:");
    assert_fails(evaluate(ig_bitcast(faulted, IG_U8)), IG_DATA_FAULT, "div:");
}

static void a_placeholder_stands_for_each_argument(void **state) {
    (void)state;
    ig_tensor *input = ig_placeholder(cpu, IG_U64, IG_DIMS(1)), *output = ig_bitcast(input, IG_I32);
    ig_tensor *argument = ig_bitcast(VECTOR(cpu, 7, -9), IG_U64);
    assert_reads(ig_call(ig_capture(&input, 1, &output, 1), &argument, 1), 7, -9);
}

static void no_gradient_passes(void **state) {
    (void)state;
    ig_tensor *x = ig_track(words_as(cpu, IG_F32));
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        assert_false(ig_is_tracked(ig_bitcast(x, dtype)) ||
                     ig_is_tracked(ig_bitcast(pending(x), dtype)));
        assert_int_equal(ig_error_status(), IG_OK);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(every_pair_of_dtypes_keeps_the_bytes),
        RUNTIME_TEST(evaluated_memory_is_shared),
        RUNTIME_TEST(a_read_in_flight_is_shared_too),
        RUNTIME_TEST(borrowed_memory_is_shared_only_if_it_is_aligned),
        RUNTIME_TEST(borrowed_bools_give_zeros_and_ones),
        RUNTIME_TEST(shared_memory_is_overwritten_only_by_its_last_owner),
        RUNTIME_TEST(an_export_outlives_both_tensors),
        RUNTIME_TEST(a_fault_stays),
        RUNTIME_TEST(a_placeholder_stands_for_each_argument),
        RUNTIME_TEST(no_gradient_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
