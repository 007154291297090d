/* Loads that clamp, wrap, reflect or fill, in each kind of GPU kernel. */
#include <stdlib.h>
#include <string.h>

#include "tests/exec/gpu/trials.h"

enum { EDGE, WRAP, REFLECT, FILL, MODES };

/* Pads one dimension, in the mode that the trial's choice gives. */
static ig_tensor *pad(const trial *given, ig_tensor *x, int dim, int64_t before, int64_t after) {
    ig_dims widths[2] = {{.rank = ig_shape(x).rank}, {.rank = ig_shape(x).rank}};
    widths[0].values[dim] = before;
    widths[1].values[dim] = after;
    switch (given->choice % MODES) {
    case EDGE: return ig_pad_edge(x, widths[0], widths[1]);
    case WRAP: return ig_pad_wrap(x, widths[0], widths[1]);
    case FILL: return ig_pad(x, widths[0], widths[1], 77);
    default: break;
    }
    ig_tensor *parts[] = {ig_flip(ig_slice_dim(x, dim, 1, before + 1, 1), IG_DIMS(dim)), x,
                          ig_flip(ig_slice_dim(x, dim, -after - 1, -1, 1), IG_DIMS(dim))};
    return ig_cat(dim, parts, 3);
}

/* A 3 by 3 blur, of every `dim`th column. */
static ig_tensor *blur(const trial *given, ig_tensor *x) {
    x = ig_cast(pad(given, pad(given, x, 0, 1, 1), 1, 1, 1), IG_I32);
    ig_tensor *sum = NULL;
    for (int i = 0; i < 9; i++) {
        ig_tensor *tap = ig_slice_dim(x, 0, i / 3, i / 3 + ig_shape(x).values[0] - 2, 1);
        tap = ig_slice_dim(tap, 1, i % 3, i % 3 + ig_shape(x).values[1] - 2, given->dim);
        sum = sum ? ig_add(sum, ig_mul_scalar(tap, i)) : tap;
    }
    return ig_cast(sum, given->dtype);
}

static ig_tensor *blurred(const trial *given) { return blur(given, input(given, 1, 0)); }

static ig_tensor *blurred_bytes(const trial *given) {
    return blur(given, noise_tensor(given->device, IG_U8, given->shape, 1, 0));
}

static ig_tensor *blurred_backward(const trial *given) {
    ig_tensor *x = input(given, 1, 0);
    return ig_sub(blur(given, ig_flip(x, IG_DIMS(1))), ig_flip(blur(given, x), IG_DIMS(1)));
}

/* Lanes are three elements apart, and share one coordinate of the border. */
static ig_tensor *padded_channels(const trial *given) {
    ig_tensor *x = pad(given, input(given, 1, 0), 1, 2, 3);
    return ig_sub(ig_slice_dim(x, 2, 0, 1, 1), ig_slice_dim(x, 2, 2, 3, 1));
}

/* Whole vectors lie outside, and far beyond an allocation's margins. */
static ig_tensor *padded_widely(const trial *given) {
    ig_tensor *x = pad(given, input(given, 1, 0), 1, 701, 900);
    return ig_sub(ig_slice_dim(x, 1, 3, IG_END, 1),
                  ig_flip(ig_slice_dim(x, 1, 0, -3, 1), IG_DIMS(1)));
}

/* Two borders along the lanes, coordinates in place of a load, a broadcast, and a transposition. */
static ig_tensor *padded_views(const trial *given) {
    int64_t rows = given->shape.values[0], columns = given->shape.values[1];
    ig_tensor *x = input(given, 1, 0);
    ig_tensor *counts = ig_arange(given->device, IG_I32, 0, rows * columns, 1);
    ig_tensor *views[] = {ig_roll(x, 1, 40),
                          ig_cast(ig_reshape(counts, given->shape), given->dtype),
                          ig_expand(ig_slice_dim(x, 1, 5, 6, 1), given->shape),
                          ig_swap_dims(ig_reshape(x, IG_DIMS(columns, rows)), 0, 1)};
    ig_tensor *sum = pad(given, pad(given, x, 0, 2, 1), 1, 3, 20);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        sum = ig_sub(pad(given, pad(given, views[i], 0, 2, 1), 1, 3, 20), sum);
    return sum;
}

/* Borders move along the row axes, or along both kinds. */
static ig_tensor *padded_rows(const trial *given) {
    int dim = given->dim;
    ig_tensor *x = pad(given, pad(given, input(given, 1, 0), 0, 2, 2), 1, 2, 2);
    ig_tensor *indices = noise_tensor(given->device, IG_I32, given->shape, 3, 50);
    switch (given->choice / MODES) {
    case 0: return ig_sum_dim(x, dim, IG_I64);
    case 1: return ig_max_dim(ig_unfold(x, dim, 41, 1), 2);
    case 2: return ig_cumsum(x, dim, given->dtype);
    default:
        return ig_scatter(x, dim, pad(&(trial){0}, pad(&(trial){0}, indices, 0, 1, 3), 1, 4, 0), x,
                          dim ? IG_UPDATE_SET : IG_UPDATE_ADD);
    }
}

static void every_mode_matches_the_reference(void **state) {
    (void)state;
    for (int mode = 0; mode < MODES; mode++) {
        check(blurred, IG_DIMS(300, 509), 1 + mode % 2, mode);
        check(blurred_bytes, mode % 2 ? IG_DIMS(300, 512) : IG_DIMS(100, 333, 3), 1, mode);
        check(padded_widely, IG_DIMS(50, 1001), 0, mode);
    }
    for (int i = 0; i < 2; i++) {
        check(blurred, IG_DIMS(3, 5, 2), 1, turn);
        check(blurred_backward, IG_DIMS(100, 333, 1 + 2 * i), 1, turn);
        check(padded_channels, IG_DIMS(300, 333, 3), 0, turn + i);
        check(padded_views, IG_DIMS(300, 333), 0, turn + i);
    }
    for (int i = 0; i < 8; i++)
        check(padded_rows, IG_DIMS(300, 252), i % 2, i / 2 * MODES + (turn + i / 4) % MODES);
}

static void a_padded_blur_is_one_launch_with_shared_windows(void **state) {
    (void)state;
    for (int mode = 0; mode < MODES; mode++) {
        char *text = kernels_of(blurred_bytes(&(trial){gpu, IG_U8, IG_DIMS(1024, 1024), 1, mode}));
        const char *launch = strstr(text, "/* step ");
        assert_non_null(launch);
        assert_null(strstr(launch + 1, "/* step "));
        int windows = 0;
        for (const char *at = launch; (at = strstr(at + 1, "*const a"));) windows++;
        assert_int_equal(windows, 3);
        assert_non_null(strstr(launch, "= IG_TAPS("));
        free(text);
    }
}

static void coordinates_may_pass_32_bits(void **state) {
    (void)state;
    static const int32_t expected[][9] = {{5, 5, 5, 5, 5, 9, 9, 9, 9},
                                          {77, 77, 77, 77, 5, 77, 77, 77, 77}};
    int32_t values[] = {5, 6, 7, 8, 9};
    ig_tensor *x = ig_from_data(gpu, IG_I32, IG_DIMS(5), values, sizeof values);
    for (int i = 0; i < 2; i++) {
        int64_t width = INT64_C(1) << 33;
        ig_tensor *padded = pad(&(trial){.choice = i ? FILL : EDGE}, x, 0, width, width);
        const void *actual = ig_data(ig_slice_dim(padded, 0, 0, IG_END, width / 4), IG_I32, NULL);
        assert_non_null(actual);
        assert_memory_equal(actual, expected[i], sizeof *expected);
    }
}

int main(int count, char **words) {
    begin_trials(count, words);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode_matches_the_reference),
        cmocka_unit_test(a_padded_blur_is_one_launch_with_shared_windows),
        cmocka_unit_test(coordinates_may_pass_32_bits),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failed;
}
