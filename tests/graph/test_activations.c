/* Softmax against its formula, gradients that the plain formulas lose, and products of halves. */
#include "tests/support/reals.h"

enum { ROWS = 6, COLUMNS = 50 };

/* Each row has another offset and spread, and a masked element. */
static ig_tensor *scores(ig_dtype dtype) {
    static const double offsets[ROWS] = {0, 1000, -1000, 0, 3e30, 0};
    static const double spreads[ROWS] = {1, 10, 10, 300, 1e30, 0};
    double values[ROWS][COLUMNS];
    for (size_t row = 0; row < ROWS; row++)
        for (size_t i = 0; i < COLUMNS; i++)
            values[row][i] =
                i == row ? -INFINITY : offsets[row] + spreads[row] * fraction_at(row, i);
    return tensor_of(dtype, IG_DIMS(ROWS, COLUMNS), &values[0][0]);
}

static void check_row(ig_dtype dtype, const double *x, const double *shares, const double *logs) {
    long double largest = -INFINITY, total = 0;
    for (int i = 0; i < COLUMNS; i++) largest = fmaxl(largest, x[i]);
    for (int i = 0; i < COLUMNS; i++) total += expl(x[i] - largest);
    for (int i = 0; i < COLUMNS; i++) {
        long double exact = x[i] - largest - logl(total);
        long double error = (8 + fminl(largest - x[i], 1000)) * limits_of(dtype).epsilon;
        assert_true(is_within(dtype, shares[i], expl(exact), error * expl(exact)));
        assert_true(is_within(dtype, logs[i], exact, error * fmaxl(1, -exact)));
    }
}

static void softmax_is_within_its_bound(void **state) {
    (void)state;
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        ig_tensor *x = scores(dtype);
        const double *values = reals_of(x), *shares = reals_of(ig_softmax(x, -1));
        const double *logs = reals_of(ig_swap_dims(ig_log_softmax(ig_swap_dims(x, 0, 1), 0), 0, 1));
        for (int at = 0; at < ROWS * COLUMNS; at += COLUMNS)
            check_row(dtype, values + at, shares + at, logs + at);
    }
}

static void softmax_has_finite_gradients(void **state) {
    (void)state;
    ig_tensor *x = ig_track(scores(IG_F32));
    ig_tensor *weights = ig_random(device, IG_F32, IG_DIMS(ROWS, COLUMNS), 1),
              *y = ig_softmax(x, 1);
    ig_tensor *expected[] = {ig_mul(y, ig_sub(weights, ig_sum_dim(ig_mul(weights, y), 1, IG_F32))),
                             ig_sub(weights, ig_mul(y, ig_sum_dim(weights, 1, IG_F32)))};
    ig_tensor *got[] = {pulled_back(y, weights, x), pulled_back(ig_log_softmax(x, 1), weights, x)};
    for (int i = 0; i < 2; i++)
        assert_true(*reals_of(ig_max(ig_abs(ig_sub(got[i], expected[i])))) < 1e-5);
}

static void sigmoid_has_a_slope_everywhere(void **state) {
    (void)state;
    const double places[] = {-INFINITY, -1000, -100, -0.0, 0, 30, 100, INFINITY};
    ig_tensor *x = ig_track(tensor_of(IG_F32, IG_DIMS(COUNT_OF(places)), places));
    const double *got =
        reals_of(pulled_back(ig_sigmoid(x), ig_ones(device, IG_F32, IG_NO_DIMS), x));
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        long double exact = 0.25L / powl(coshl(places[i] / 2), 2);
        assert_true(is_within(IG_F32, got[i], exact, 1e-6 * exact));
    }
}

static void softmax_takes_empty_rows_and_names_its_refusals(void **state) {
    (void)state;
    ig_tensor *empty = ig_log_softmax(ig_zeros(device, IG_F32, IG_DIMS(3, 0)), 1);
    assert_int_equal(ig_eval(&empty, 1), IG_OK);
    assert_int_equal(ig_shape(empty).values[0], 3);
    assert_null(ig_softmax(empty, 2));
    assert_non_null(strstr(ig_error_message(), "softmax: dim 2"));
    assert_null(ig_sigmoid(ig_zeros(device, IG_I32, IG_NO_DIMS)));
    assert_non_null(strstr(ig_error_message(), "sigmoid: takes f32 or f64"));
}

/* Small whole numbers, whose products are exact in every dtype here. */
static void products_take_halves(void **state) {
    (void)state;
    ig_tensor *x = noise_tensor(device, IG_U8, IG_DIMS(7, 70), 1, 100);
    ig_tensor *y = noise_tensor(device, IG_U8, IG_DIMS(70, 9), 2, 100);
    ig_tensor *brains = ig_cast(x, IG_BF16), *halves = ig_cast(y, IG_F16);
    ig_tensor *got[] = {
        ig_matmul(brains, halves, IG_F32), ig_matmul(x, halves, IG_I32),
        ig_conv(brains, ig_unsqueeze(halves, 0), (ig_windows){.strides = IG_DIMS(1)}, 1, IG_F32)};
    const double *expected = reals_of(ig_matmul(x, y, IG_I32));
    for (size_t i = 0; i < COUNT_OF(got); i++)
        assert_memory_equal(reals_of(got[i]), expected, sizeof(double[7][9]));
    assert_null(ig_matmul(brains, halves, IG_F16));
}

static int run(void) {
    const struct CMUnitTest tests[] = {DEVICE_TEST(softmax_is_within_its_bound),
                                       DEVICE_TEST(softmax_has_finite_gradients),
                                       DEVICE_TEST(sigmoid_has_a_slope_everywhere),
                                       DEVICE_TEST(softmax_takes_empty_rows_and_names_its_refusals),
                                       DEVICE_TEST(products_take_halves)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return on_every_device(run); }
