/* Borrowed memory. The numbers are constant, so a write to them would crash. */
#include "tests/support/runtime.h"

static const int32_t numbers[] = {0, 1, 2, 3, 4, 5};

static void count_release(void *user) { ++*(int *)user; }

static ig_tensor *wrap(ig_device *device, ig_dims shape, ig_dims strides, int first) {
    return ig_wrap(device, IG_I32, shape, strides, numbers + first, NULL, NULL);
}

static void dense_memory_is_not_copied(void **state) {
    (void)state;
    assert_ptr_equal(ig_data(wrap(cpu, IG_DIMS(2, 3), IG_NO_DIMS, 0), IG_I32, NULL), numbers);
    assert_ptr_equal(ig_data(wrap(cpu, IG_DIMS(2, 1, 3), IG_DIMS(3, 77, 1), 0), IG_I32, NULL),
                     numbers);
    assert_int_equal(stats().bytes_peak, 0);
}

static void strides_may_be_negative_or_zero(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, ig_device_get(context, "reference"), open_remote(0)};
    for (int i = 0; i < 3; i++) {
        assert_reads(wrap(devices[i], IG_DIMS(3, 2), IG_DIMS(1, 3), 0), 0, 3, 1, 4, 2, 5);
        assert_reads(wrap(devices[i], IG_DIMS(2, 2), IG_DIMS(-3, 2), 3), 3, 5, 0, 2);
        assert_reads(wrap(devices[i], IG_DIMS(2, 3), IG_DIMS(0, -2), 5), 5, 3, 1, 5, 3, 1);
        assert_reads(wrap(devices[i], IG_NO_DIMS, IG_NO_DIMS, 4), 4);
        assert_ptr_equal(ig_device_of(wrap(devices[i], IG_DIMS(1), IG_NO_DIMS, 0)), devices[i]);
    }
}

static void wrapped_bools_are_zero_or_one(void **state) {
    (void)state;
    static const uint8_t bytes[] = {0, 1, 2, 255};
    ig_tensor *flags = ig_wrap(cpu, IG_BOOL, IG_DIMS(4), IG_DIMS(-1), bytes + 3, NULL, NULL);
    assert_reads(ig_cast(flags, IG_I32), 1, 1, 1, 0);
}

static void wrapped_bools_are_stored_only_to_be_lent(void **state) {
    (void)state;
    static uint8_t bytes[10007], out[sizeof bytes];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)i;
    ig_tensor *flags = ig_wrap(cpu, IG_BOOL, IG_DIMS(sizeof bytes), IG_NO_DIMS, bytes, NULL, NULL);
    assert_int_equal(evaluate(flags), IG_OK);
    assert_int_equal(stats().kernels_run, 0);
    assert_int_equal(ig_read(flags, IG_BOOL, out, sizeof out), IG_OK);
    assert_int_equal(stats().bytes_live, 0);
    for (size_t i = 0; i < sizeof bytes; i++) assert_int_equal(out[i], i % 256 != 0);
    assert_memory_equal(ig_data(flags, IG_BOOL, NULL), out, sizeof out);

    ig_tensor *plain = ig_wrap(cpu, IG_U8, IG_DIMS(sizeof bytes), IG_NO_DIMS, bytes, NULL, NULL);
    assert_int_equal(evaluate(ig_cast(plain, IG_BOOL)), IG_OK);
    assert_int_equal(stats().bytes_live, 2 * sizeof bytes);
}

static void the_release_runs_once_when_nothing_needs_the_memory(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0)};
    for (int i = 0; i < 2; i++) {
        int releases = 0;
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *x =
            ig_wrap(devices[i], IG_I32, IG_DIMS(3), IG_NO_DIMS, numbers, count_release, &releases);
        ig_tensor *y = ig_scope_return(scope, ig_add_scalar(x, 1));
        assert_int_equal(releases, 0);
        assert_reads(y, 1, 2, 3);
        assert_int_equal(releases, 1);
    }
}

static void freeing_the_context_releases_even_an_empty_wrap(void **state) {
    int releases = 0;
    ig_retain(ig_wrap(cpu, IG_I32, IG_DIMS(3), IG_DIMS(2), numbers, count_release, &releases));
    assert_int_equal(evaluate(ig_wrap(cpu, IG_I32, IG_DIMS(0, 2), IG_DIMS(9, -9), NULL,
                                      count_release, &releases)),
                     IG_OK);
    close_context(state);
    assert_int_equal(releases, 2);
}

static void wrapping_again_sees_new_contents(void **state) {
    (void)state;
    for (int32_t value = 0; value < 3; value++) {
        ig_scope scope = ig_scope_begin(context);
        assert_reads(ig_neg(ig_wrap(cpu, IG_I32, IG_DIMS(1), IG_NO_DIMS, &value, NULL, NULL)),
                     -value);
        ig_scope_end(scope);
    }
}

static void a_refused_wrap_never_runs_the_release(void **state) {
    int releases = 0;
    const struct {
        ig_dims shape, strides;
        const void *data;
        const char *cause;
    } cases[] = {
        {IG_DIMS(2), IG_NO_DIMS, (const char *)numbers + 1, "aligned"},
        {IG_DIMS(2), IG_NO_DIMS, NULL, "NULL"},
        {IG_DIMS(2, 3), IG_DIMS(1), numbers, "strides"},
        {IG_DIMS(2), {.rank = 99}, numbers, "strides"},
        {IG_DIMS(3), IG_DIMS(INT64_MAX), numbers, "2^40"},
        {IG_DIMS(3), IG_DIMS(INT64_MIN), numbers, "2^40"},
        {IG_DIMS(2, 2), IG_DIMS(1LL << 39, -(1LL << 39)), numbers, "2^40"},
        {IG_DIMS(1LL << 40, 2), IG_DIMS(0, 0), numbers, "wrap"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(ig_wrap(cpu, IG_I32, cases[i].shape, cases[i].strides, cases[i].data,
                               count_release, &releases),
                       cases[i].cause);
    close_context(state);
    assert_int_equal(releases, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(dense_memory_is_not_copied),
        RUNTIME_TEST(strides_may_be_negative_or_zero),
        RUNTIME_TEST(wrapped_bools_are_zero_or_one),
        RUNTIME_TEST(wrapped_bools_are_stored_only_to_be_lent),
        RUNTIME_TEST(the_release_runs_once_when_nothing_needs_the_memory),
        RUNTIME_TEST(freeing_the_context_releases_even_an_empty_wrap),
        RUNTIME_TEST(wrapping_again_sees_new_contents),
        RUNTIME_TEST(a_refused_wrap_never_runs_the_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
