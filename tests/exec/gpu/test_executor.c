/* What a GPU executor promises besides its results. usage: test_gpu_executor DEVICE */
#include <float.h>
#include <ftw.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/support/noise.h"
#include "tests/support/tool.h"

static const char *device_name;
static ig_context *context;
static ig_device *device;

static int open_context(void **state) {
    (void)state;
    device = open_device(device_name, &context);
    return ig_set_cache_dir(context, NULL) != IG_OK;
}

static int close_context(void **state) {
    (void)state;
    ig_context_free(context);
    return 0;
}

static void check_scaled(int64_t size, int32_t scale) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = noise_tensor(device, IG_I32, IG_DIMS(size), 1, 1000);
    const int32_t *y = ig_data(ig_add_scalar(ig_mul_scalar(x, scale), size), IG_I32, NULL);
    assert_non_null(y);
    for (int64_t i = 0; i < size; i += i + 997 < size ? 997 : 1)
        assert_int_equal(y[i], (int64_t)(noise_at(1, (uint64_t)i) % 1000) * scale + size);
    ig_scope_end(scope);
}

static void a_loop_over_scalars_and_sizes_compiles_a_handful(void **state) {
    (void)state;
    for (int i = 0; i < 1000; i++) check_scaled(100 + 101 * i, 2 * i + 3);
    assert_in_range(ig_context_stats(context).kernels_compiled, 1, 6);
}

static void a_loop_over_shapes_and_slices_compiles_a_bounded_number(void **state) {
    (void)state;
    for (int64_t i = 0; i < 300; i++) {
        ig_scope scope = ig_scope_begin(context);
        int64_t columns = 40 + i % 23, first = i % 7, expected = 0;
        ig_tensor *x = noise_tensor(device, IG_U8, IG_DIMS(2 + i % 29, columns), 1, 0);
        ig_tensor *sums = ig_sum_dim(ig_slice_dim(x, 1, first, IG_END, 1), 1, IG_I64);
        const int64_t *rows = ig_data(sums, IG_I64, NULL);
        for (int64_t j = first; j < columns; j++)
            expected += (uint8_t)noise_at(1, (uint64_t)(columns + j));
        assert_non_null(rows);
        assert_int_equal(rows[1], expected);
        ig_scope_end(scope);
    }
    assert_in_range(ig_context_stats(context).kernels_compiled, 1, 8);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void a_second_context_finds_kernels_on_disk(void **state) {
    char folder[] = P_tmpdir "/ingot-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (int round = 0; round < 2; round++) {
        assert_int_equal(ig_set_cache_dir(context, folder), IG_OK);
        check_scaled(100, 3);
        assert_int_equal(ig_context_stats(context).kernels_compiled, round == 0);
        close_context(state);
        open_context(state);
    }
    assert_int_equal(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

static void transfers_keep_every_byte(void **state) {
    (void)state;
    const size_t sizes[] = {1, 4097, (512 << 10) - 1, 512 << 10, (5 << 20) + 3, (37 << 20) + 5};
    assert_int_equal(ig_set_threads(context, 3), IG_OK);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i];
        uint8_t *sent = resize(NULL, size, 1), *received = resize(NULL, size + 1, 1);
        for (size_t j = 0; j < size; j++) sent[j] = (uint8_t)noise_at(i, j);
        received[size] = 42;
        ig_tensor *x = ig_from_data(device, IG_U8, IG_DIMS((int64_t)size), sent, size);
        assert_int_equal(ig_read(ig_bitwise_not(x), IG_U8, received, size), IG_OK);
        for (size_t j = 0; j < size; j++) sent[j] ^= 0xFF;
        assert_true(memcmp(sent, received, size) == 0);
        assert_int_equal(received[size], 42);
        free(sent);
        free(received);
    }
}

static void a_fault_is_not_seen_by_the_next_run(void **state) {
    (void)state;
    for (int round = 0; round < 4; round++) {
        int32_t divisors[] = {4, round % 2}, quotients[2];
        ig_tensor *x = ig_from_data(device, IG_I32, IG_DIMS(2), divisors, sizeof divisors);
        assert_int_equal(ig_read(ig_scalar_div(8, x), IG_I32, quotients, sizeof quotients),
                         round % 2 ? IG_OK : IG_DATA_FAULT);
    }
}

static void threads_with_no_row_do_not_fault(void **state) {
    (void)state;
    int32_t values[] = {1, 2, 3, 4, 5, 6};
    const int32_t expected[][2] = {{210 / 5, 210 / 7}, {210 / 6, 210 / 15}};
    ig_tensor *x = ig_from_data(device, IG_I32, IG_DIMS(2, 3), values, sizeof values);
    for (int dim = 0; dim < 2; dim++) {
        const int32_t *shares =
            ig_data(ig_scalar_div(210, ig_sum_dim(x, dim, IG_I32)), IG_I32, NULL);
        assert_non_null(shares);
        assert_memory_equal(shares, expected[dim], sizeof expected[dim]);
    }
}

/* Holding each result moves the next one, and the divisor of one round is 0. */
static void a_plan_that_runs_often_follows_its_buffers_and_faults(void **state) {
    (void)state;
    enum { ROUNDS = 30, FAULTY = 20, SIDE = 40 };
    ig_tensor *results[ROUNDS];
    for (int32_t round = 0; round < ROUNDS; round++) {
        int32_t values[SIDE * SIDE];
        for (int i = 0; i < SIDE * SIDE; i++) values[i] = round == FAULTY ? 0 : round + 1;
        ig_tensor *x = ig_from_data(device, IG_I32, IG_DIMS(SIDE, SIDE), values, sizeof values);
        results[round] = ig_cumsum(ig_cumsum(ig_scalar_div(1000, x), 0, IG_I32), 1, IG_I32);
        assert_int_equal(ig_eval(&results[round], 1), round == FAULTY ? IG_DATA_FAULT : IG_OK);
    }
    for (int round = 0; round < ROUNDS; round++) {
        if (round == FAULTY) continue;
        const int32_t *sums = ig_data(results[round], IG_I32, NULL);
        assert_non_null(sums);
        assert_int_equal(sums[SIDE * SIDE - 1], 1000 / (round + 1) * SIDE * SIDE);
    }
}

/* Each layer has two branches, and a sum over the first `length` rows of the weights. */
static ig_tensor *record_layers(ig_device *on, int32_t length) {
    enum { LAYERS = 40, WIDTH = 320 };
    ig_tensor *weights = ig_reshape(ig_arange(on, IG_I32, 0, WIDTH * WIDTH, 1), IG_DIMS(WIDTH, -1));
    ig_tensor *x = ig_arange(on, IG_I32, length, length + WIDTH, 1);
    weights = ig_mul(weights, weights);
    assert_int_equal(ig_eval((ig_tensor *[]){weights, x}, 2), IG_OK);
    x = ig_unsqueeze(x, 0);
    for (int layer = 0; layer < LAYERS; layer++) {
        ig_tensor *rows = ig_slice_dim(weights, 0, 0, length, 1);
        ig_tensor *left = ig_matmul(ig_slice_dim(x, 1, 0, length, 1), rows, IG_I32);
        ig_tensor *right = ig_matmul(x, ig_swap_dims(weights, 0, 1), IG_I32);
        x = ig_bitwise_xor(ig_bitwise_right_shift_scalar(left, 3), ig_cumsum(right, 1, IG_I32));
    }
    return x;
}

static void a_long_run_of_small_kernels_follows_its_sizes(void **state) {
    (void)state;
    for (int32_t length = 70; length < 100; length++) {
        ig_scope scope = ig_scope_begin(context);
        size_t bytes = 0;
        const void *wanted =
            ig_data(record_layers(ig_device_get(context, "cpu"), length), IG_I32, &bytes);
        const void *got = ig_data(record_layers(device, length), IG_I32, NULL);
        assert_true(wanted && got);
        assert_memory_equal(got, wanted, bytes);
        ig_scope_end(scope);
    }
}

/* Enough rows of bytes for a thread to take several: their sums, and where they are least. */
static const void *weigh_rows(ig_device *on, int64_t width, size_t *bytes) {
    ig_tensor *rows = ig_cast(noise_tensor(on, IG_I8, IG_DIMS(48004, width), 1, 0), IG_I64);
    ig_tensor *terms = ig_mul(rows, noise_tensor(on, IG_I64, IG_DIMS(width), 2, 0));
    ig_tensor *sums = ig_sum_dim(terms, 1, IG_I64);
    return ig_data(ig_add(sums, ig_argmin(terms, 1)), IG_I64, bytes);
}

static void rows_that_share_a_thread_keep_their_own_totals(void **state) {
    (void)state;
    for (int64_t width = 767; width <= 768; width++) {
        size_t bytes = 0;
        const void *wanted = weigh_rows(ig_device_get(context, "cpu"), width, &bytes);
        const void *got = weigh_rows(device, width, NULL);
        assert_true(wanted && got);
        assert_memory_equal(got, wanted, bytes);
    }
}

static const void *widen_every_half(ig_device *on, size_t *bytes) {
    ig_tensor *bits = ig_cast(ig_arange(on, IG_I32, 0, 1 << 18, 1), IG_U16);
    assert_int_equal(ig_eval(&bits, 1), IG_OK);
    return ig_data(ig_cast(ig_bitcast(bits, IG_F16), IG_F32), IG_F32, bytes);
}

static void halves_widen_to_the_same_bits_as_on_the_cpu(void **state) {
    (void)state;
    size_t bytes = 0;
    const void *wanted = widen_every_half(ig_device_get(context, "cpu"), &bytes);
    const void *got = widen_every_half(device, NULL);
    assert_true(wanted && got);
    assert_memory_equal(got, wanted, bytes);
}

/* A chain of plain additions would be wrong in the 13th digit, at best. */
static void long_sums_of_doubles_lose_next_to_nothing(void **state) {
    (void)state;
    const ig_dims shapes[] = {IG_DIMS(1, 1 << 22), IG_DIMS(1 << 16, 64)};
    for (int dim = 0; dim < 2; dim++) {
        ig_dims shape = shapes[1 - dim];
        ig_tensor *ones = ig_add_scalar(noise_tensor(device, IG_U8, shape, 1, 1), 1);
        ig_tensor *tenths = ig_mul_scalar(ig_cast(ones, IG_F64), 0.1);
        const double *sums = ig_data(ig_sum_dim(tenths, dim, IG_F64), IG_F64, NULL);
        double exact = 0.1 * (double)shape.values[dim];
        assert_true(sums && fabs(sums[0] - exact) <= 2 * DBL_EPSILON * exact);
    }
}

static void float_scatters_give_the_same_bits_in_any_order(void **state) {
    (void)state;
    ig_dims shape = IG_DIMS(100003);
    ig_tensor *indices = noise_tensor(device, IG_I32, shape, 1, 7);
    ig_tensor *x = ig_mul_scalar(ig_cast(noise_tensor(device, IG_I32, shape, 2, 0), IG_F64), 0.1);
    ig_tensor *zeros = ig_zeros(device, IG_F64, IG_DIMS(7));
    const double *forward = ig_data(ig_scatter_add(zeros, 0, indices, x), IG_F64, NULL);
    const double *backward =
        ig_data(ig_scatter_add(zeros, 0, ig_flip(indices, IG_DIMS(0)), ig_flip(x, IG_DIMS(0))),
                IG_F64, NULL);
    assert_true(forward && backward && forward[0] != 0);
    assert_memory_equal(forward, backward, 7 * sizeof *forward);
}

static void source_is_printed_without_compiling_or_labels(void **state) {
    (void)state;
    ig_tensor *x = noise_tensor(device, IG_I32, IG_DIMS(100), 1, 0);
    x = ig_name(ig_popcount(x), "a label");
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    assert_int_equal(ig_write_kernels(&x, 1, stream), IG_OK);
    fclose(stream);
    assert_non_null(strstr(text, "32(v"));
    assert_null(strstr(text, "a label"));
    assert_int_equal(ig_context_stats(context).kernels_compiled, 0);
    free(text);
}

static void an_absent_device_says_what_is_missing(void **state) {
    (void)state;
    char name[32];
    snprintf(name, sizeof name, "%s:99", device_name);
    assert_null(ig_device_get(context, name));
    assert_int_equal(ig_error_status(), IG_NO_DEVICE);
    assert_non_null(strstr(ig_error_message(), " 99"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)

int main(int count, char **words) {
    if (count != 2) die(EXIT_USAGE, "usage: test_gpu_executor DEVICE");
    device_name = words[1];
    const struct CMUnitTest tests[] = {
        TEST(a_loop_over_scalars_and_sizes_compiles_a_handful),
        TEST(a_loop_over_shapes_and_slices_compiles_a_bounded_number),
        TEST(a_second_context_finds_kernels_on_disk),
        TEST(transfers_keep_every_byte),
        TEST(a_fault_is_not_seen_by_the_next_run),
        TEST(threads_with_no_row_do_not_fault),
        TEST(a_plan_that_runs_often_follows_its_buffers_and_faults),
        TEST(halves_widen_to_the_same_bits_as_on_the_cpu),
        TEST(rows_that_share_a_thread_keep_their_own_totals),
        TEST(a_long_run_of_small_kernels_follows_its_sizes),
        TEST(long_sums_of_doubles_lose_next_to_nothing),
        TEST(float_scatters_give_the_same_bits_in_any_order),
        TEST(source_is_printed_without_compiling_or_labels),
        TEST(an_absent_device_says_what_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
