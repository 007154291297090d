/* Gradients take the memory that they need: no copy of a shared operand for each member of a batch,
 * and none of a whole tensor for each row that a loop reads or writes. */
#include "tests/support/reals.h"

static ig_tensor *tracked(ig_dims shape, uint64_t seed) {
    ig_tensor *x = ig_track(ig_random(device, IG_F32, shape, seed));
    data_of(x);
    return x;
}

static double bytes_of(ig_tensor *x) { return (double)ig_byte_count(x); }

static void assert_peak(double most) {
    double peak = (double)ig_context_stats(context).bytes_peak;
    if (peak > most) fail_msg("the peak is %.0f bytes, and may be %.0f", peak, most);
}

static void assert_alike(ig_tensor *got, ig_tensor *expected) {
    const double *a = reals_of(got), *b = reals_of(expected);
    assert_int_equal(ig_byte_count(got), ig_byte_count(expected));
    for (size_t i = 0; i < count_of(ig_shape(got)); i++)
        if (!(fabs(a[i] - b[i]) <= 1e-4 * fabs(b[i])))
            fail_msg("element %zu is %g, not %g", i, a[i], b[i]);
}

static ig_tensor *sum_of_squares(ig_tensor *x) { return ig_sum(ig_mul(x, x), IG_F32); }

/* The same product as a sum of broadcast terms, whose gradient takes other rules. */
static ig_tensor *spelt_out(ig_tensor *left, ig_tensor *right) {
    ig_tensor *terms = ig_mul(ig_unsqueeze(left, -1), ig_unsqueeze(right, -3));
    return ig_sum_dim(terms, -2, IG_F32);
}

static void check_matmul(ig_dims left, ig_dims right) {
    ig_tensor *in[] = {tracked(left, 1), tracked(right, 2)}, *slopes[2], *expected[2];
    ig_tensor *product = ig_matmul(in[0], in[1], IG_F32);
    assert_int_equal(ig_gradients(sum_of_squares(product), in, 2, slopes), IG_OK);
    assert_int_equal(ig_eval(slopes, 2), IG_OK);
    assert_peak(6 * (bytes_of(in[0]) + bytes_of(in[1]) + bytes_of(product)) + (1 << 20));
    assert_int_equal(ig_gradients(sum_of_squares(spelt_out(in[0], in[1])), in, 2, expected), IG_OK);
    for (int k = 0; k < 2; k++) assert_alike(slopes[k], expected[k]);
}

static void shared_matrices_have_one_gradient(void **state) {
    const ig_dims pairs[][2] = {{IG_DIMS(128, 1, 96), IG_DIMS(96, 128)},
                                {IG_DIMS(128, 96), IG_DIMS(128, 96, 1)},
                                {IG_DIMS(128, 3, 2, 64), IG_DIMS(3, 64, 80)},
                                {IG_DIMS(3, 128, 2, 64), IG_DIMS(3, 1, 64, 80)},
                                {IG_DIMS(1, 3, 1, 64, 80), IG_DIMS(12, 3, 10, 80, 2)},
                                {IG_DIMS(32, 1, 5, 200), IG_DIMS(1, 40, 200, 6)},
                                {IG_DIMS(6, 7), IG_DIMS(5, 7, 300)}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        free_context(state);
        open_context(state);
        check_matmul(pairs[i][0], pairs[i][1]);
    }
}

static void a_dilated_convolution_has_a_gradient_for_its_taps_alone(void **state) {
    (void)state;
    ig_tensor *x = tracked(IG_DIMS(64, 64, 16), 1), *slope;
    ig_windows windows = {.dilations = IG_DIMS(12, 12)};
    ig_tensor *y = ig_conv(x, tracked(IG_DIMS(3, 3, 16, 16), 2), windows, 1, IG_F32);
    assert_int_equal(ig_gradients(sum_of_squares(y), &x, 1, &slope), IG_OK);
    data_of(slope);
    assert_peak(12 * bytes_of(x) + (1 << 20));
}

/* The gradient by the expanded tensor itself is still one for each copy. */
static void an_expanded_matrix_has_one_gradient(void **state) {
    (void)state;
    ig_tensor *w = tracked(IG_DIMS(96, 128), 1), *x = tracked(IG_DIMS(100, 128, 2), 2);
    ig_tensor *copies = ig_expand(w, IG_DIMS(100, 96, 128)),
              *product = ig_matmul(copies, x, IG_F32);
    ig_tensor *weights = ig_random(device, IG_F32, ig_shape(product), 3);
    ig_tensor *slope = pulled_back(product, weights, w);
    data_of(slope);
    assert_peak(6 * (bytes_of(w) + bytes_of(x) + bytes_of(product)) + (1 << 20));
    ig_tensor *each = ig_matmul(weights, ig_swap_dims(x, 1, 2), IG_F32);
    assert_alike(slope, ig_sum_dim(each, 0, IG_F32));
    assert_alike(pulled_back(product, weights, copies), each);
}

static ig_tensor *repeated(ig_tensor *w) { return ig_repeat_dim(w, 0, 100); }

static ig_tensor *expanded_and_transposed(ig_tensor *w) {
    return ig_flip(ig_swap_dims(ig_expand(w, IG_DIMS(100, 96, 96)), 1, 2), IG_DIMS(0));
}

static void views_of_an_expanded_matrix_have_one_gradient(void **state) {
    ig_tensor *(*const copiers[])(ig_tensor *) = {repeated, expanded_and_transposed};
    for (size_t i = 0; i < COUNT_OF(copiers); i++) {
        free_context(state);
        open_context(state);
        ig_tensor *w = tracked(IG_DIMS(1, 96, 96), 1), *x = tracked(IG_DIMS(100, 96, 2), 2);
        ig_tensor *weights = ig_random(device, IG_F32, ig_shape(x), 3);
        ig_tensor *slope = pulled_back(ig_matmul(copiers[i](w), x, IG_F32), weights, w);
        data_of(slope);
        assert_peak(6 * (bytes_of(w) + 2 * bytes_of(x)) + (1 << 20));
        assert_alike(slope, pulled_back(ig_squeeze(spelt_out(copiers[i](w), x), -2), weights, w));
    }
}

enum { STEPS = 200, HEIGHT = 16, WIDTH = 64 };

#define WHOLE IG_DIMS(STEPS, HEIGHT, WIDTH)

typedef ig_tensor *writer(ig_tensor *whole, int step, ig_tensor *row);
typedef ig_tensor *reader(ig_tensor *whole, int step);

static ig_tensor *index_of(ig_dims shape, int step) { return ig_full(device, IG_I32, shape, step); }

static ig_tensor *by_slice_assign(ig_tensor *whole, int step, ig_tensor *row) {
    return ig_slice_assign(whole, IG_SLICES({step, step + 1, 1}), row);
}

static ig_tensor *by_scatter(ig_tensor *whole, int step, ig_tensor *row) {
    return ig_scatter(whole, 0, index_of(IG_DIMS(1, HEIGHT, WIDTH), step), row, IG_UPDATE_SET);
}

static ig_tensor *by_scatter_nd(ig_tensor *whole, int step, ig_tensor *row) {
    return ig_scatter_nd(whole, index_of(IG_DIMS(1, 1), step), row, IG_UPDATE_SET);
}

static ig_tensor *by_the_later_of_two(ig_tensor *whole, int step, ig_tensor *row) {
    ig_tensor *both = ig_cat(0, (ig_tensor *[]){ig_neg(row), row}, 2);
    return ig_scatter_nd(whole, index_of(IG_DIMS(2, 1), step), both, IG_UPDATE_SET);
}

static ig_tensor *by_adding(ig_tensor *whole, int step, ig_tensor *row) {
    return ig_select_add(whole, 0, index_of(IG_DIMS(1), step), row);
}

static ig_tensor *by_slice(ig_tensor *whole, int step) {
    return ig_slice_dim(whole, 0, step, step + 1, 1);
}

static ig_tensor *by_select(ig_tensor *whole, int step) {
    return ig_select(whole, 0, index_of(IG_DIMS(1), step));
}

static ig_tensor *by_gather(ig_tensor *whole, int step) {
    return ig_gather(whole, 0, index_of(IG_DIMS(1, HEIGHT, WIDTH), step));
}

/* A recurrent layer. Each step reads a row of the input, and with `reads_back` takes its state from
 * the output. With no `write`, the output is stacked. */
static void layer_gradients(ig_tensor *const in[2], reader *read, writer *write, bool reads_back,
                            ig_tensor *slopes[2]) {
    ig_tensor *rows[STEPS], *out = ig_zeros(device, IG_F32, WHOLE);
    for (int step = 0; step < STEPS; step++) {
        ig_tensor *sum = read(in[0], step);
        if (step) {
            ig_tensor *last = reads_back ? read(out, step - 1) : rows[step - 1];
            sum = ig_add(sum, ig_mul_scalar(ig_matmul(last, in[1], IG_F32), 0.01));
        }
        rows[step] = ig_tanh(sum);
        if (write) out = write(out, step, rows[step]);
    }
    if (!write) out = ig_cat(0, rows, STEPS);
    assert_int_equal(ig_gradients(sum_of_squares(out), in, 2, slopes), IG_OK);
    assert_int_equal(ig_eval(slopes, 2), IG_OK);
}

static void check_layer(void **state, reader *read, writer *write) {
    for (int turn = 0; turn < 3; turn++) {
        bool reads_back = turn > 0;
        free_context(state);
        open_context(state);
        ig_set_checkpoint(context, turn == 2 ? IG_CHECKPOINT_RECOMPUTE : IG_CHECKPOINT_KEEP);
        ig_tensor *in[] = {tracked(WHOLE, 1), tracked(IG_DIMS(WIDTH, WIDTH), 2)};
        ig_tensor *slopes[2], *expected[2];
        layer_gradients(in, read, write, reads_back, slopes);
        assert_peak(16 * bytes_of(in[0]));
        layer_gradients(in, by_slice, NULL, false, expected);
        for (int k = 0; k < 2; k++) assert_alike(slopes[k], expected[k]);
    }
}

/* The loss takes each row as it was read back, and the square of one version whole. */
static ig_tensor *slope_of_written_rows(ig_tensor *x, writer *write, bool reads_each_step) {
    ig_tensor *out = ig_zeros(device, IG_F32, WHOLE), *loss = ig_zeros(device, IG_F32, IG_NO_DIMS);
    for (int step = 0; step < STEPS; step++) {
        ig_scope scope = ig_scope_begin(context);
        ig_assign(&out, write(out, step, ig_tanh(by_slice(x, step))));
        ig_assign(&loss, ig_add(loss, sum_of_squares(step == 5 ? out : by_slice(out, step / 2))));
        if (reads_each_step) data_of(loss);
        ig_scope_end(scope);
    }
    ig_tensor *slope;
    assert_int_equal(ig_gradients(ig_add(loss, sum_of_squares(out)), &x, 1, &slope), IG_OK);
    data_of(slope);
    return slope;
}

static void reads_between_writes_keep_no_versions(void **state) {
    writer *const writers[] = {by_slice_assign, by_scatter, by_adding};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        free_context(state);
        open_context(state);
        ig_tensor *x = tracked(WHOLE, 1), *slope = slope_of_written_rows(x, writers[i], true);
        assert_peak(16 * bytes_of(x));
        assert_alike(slope, slope_of_written_rows(x, writers[i], false));
    }
}

static void a_function_keeps_the_version_that_it_captured(void **state) {
    (void)state;
    ig_tensor *x = tracked(WHOLE, 1), *out = ig_zeros(device, IG_F32, WHOLE);
    ig_tensor *input = ig_placeholder(device, IG_F32, WHOLE);
    ig_scope scope = ig_scope_begin(context);
    ig_assign(&out, by_slice_assign(out, 0, by_slice(x, 0)));
    ig_tensor *sum = ig_add(out, input);
    ig_function *add = ig_capture(&input, 1, &sum, 1);
    ig_assign(&out, by_slice_assign(out, 0, by_slice(x, 1)));
    ig_scope_end(scope);
    data_of(out);
    assert_alike(by_slice(ig_call(add, &x, 1), 0), ig_mul_scalar(by_slice(x, 0), 2));
}

#define LOOPS(X)                                                                                   \
    X(by_slice, by_slice_assign)                                                                   \
    X(by_gather, by_scatter)                                                                       \
    X(by_select, by_scatter_nd) X(by_slice, by_the_later_of_two) X(by_select, by_adding)
#define DEFINE_LOOP(read, write)                                                                   \
    static void rows_read_##read##_and_written_##write(void **state) {                             \
        check_layer(state, read, write);                                                           \
    }
LOOPS(DEFINE_LOOP)
#define LIST_LOOP(read, write) DEVICE_TEST(rows_read_##read##_and_written_##write),

int main(void) {
    device_name = "cpu";
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(shared_matrices_have_one_gradient),
        DEVICE_TEST(a_dilated_convolution_has_a_gradient_for_its_taps_alone),
        DEVICE_TEST(an_expanded_matrix_has_one_gradient),
        DEVICE_TEST(views_of_an_expanded_matrix_have_one_gradient),
        DEVICE_TEST(reads_between_writes_keep_no_versions),
        DEVICE_TEST(a_function_keeps_the_version_that_it_captured),
        LOOPS(LIST_LOOP)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
