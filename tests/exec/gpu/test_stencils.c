/* Regions through shared memory, pairs of lanes, and whole pixels, at sizes that choose them on a
 * large GPU too. */
#include <stdlib.h>
#include <string.h>

#include "tests/exec/gpu/trials.h"

enum { EDGE, REFLECT, FILL, WRAP, UNPADDED, MODES };

static ig_tensor *bytes(const trial *given) {
    return noise_tensor(given->device, IG_U8, given->shape, 1, 0);
}

/* The trial's `dim` is the first of an image's two. */
static ig_tensor *pad(const trial *given, ig_tensor *x, int64_t before, int64_t after) {
    ig_dims widths[2] = {{.rank = ig_shape(x).rank}, {.rank = ig_shape(x).rank}};
    for (int dim = given->dim; dim < given->dim + 2; dim++) {
        widths[0].values[dim] = before;
        widths[1].values[dim] = after;
    }
    switch (given->choice % MODES) {
    case EDGE: return ig_pad_edge(x, widths[0], widths[1]);
    case REFLECT: return ig_pad_reflect(x, widths[0], widths[1]);
    case FILL: return ig_pad(x, widths[0], widths[1], 77);
    case WRAP: return ig_pad_wrap(x, widths[0], widths[1]);
    default: return x;
    }
}

/* No two taps have the same weight, and they add up to 16. */
static ig_tensor *filter(ig_tensor *x, int dim, int64_t step) {
    static const int weights[] = {1, 2, 6, 4, 3};
    ig_tensor *sum = NULL;
    for (int tap = 0; tap < 5; tap++) {
        ig_tensor *part = ig_slice_dim(x, dim, tap, ig_shape(x).values[dim] - 4 + tap, step);
        part = ig_mul_scalar(part, weights[tap]);
        sum = sum ? ig_add(sum, part) : part;
    }
    return sum;
}

static ig_tensor *blur(const trial *given, ig_tensor *x, int64_t step) {
    x = ig_cast(pad(given, x, 3, 1), IG_I32);
    x = filter(filter(x, given->dim, step), given->dim + 1, step);
    return ig_cast(ig_bitwise_right_shift_scalar(x, 8), IG_U8);
}

/* The second pad is of an intermediate. */
static ig_tensor *blurred_twice(const trial *given) {
    return blur(given, blur(given, bytes(given), 1), 1);
}

static ig_tensor *halved(const trial *given) {
    return blur(given, blur(given, bytes(given), 1), 2);
}

/* Across first, so that the output's rows are merged. The trial's dtype wraps around. */
static ig_tensor *filtered_downward(const trial *given) {
    ig_tensor *x = filter(filter(input(given, 1, 0), 1, 1), 1, 1);
    return filter(filter(x, 0, 1), 0, 1);
}

static ig_tensor *windows(const trial *given, ig_tensor *x, int64_t side) {
    return ig_unfold(ig_unfold(pad(given, x, side / 2, side / 2), 0, side, 1), 1, side, 1);
}

/* A point of the first pass writes several rows. */
static ig_tensor *dilated(const trial *given) {
    return ig_max_dims(windows(given, bytes(given), 9), IG_DIMS(2, 3));
}

static ig_tensor *median(const trial *given) {
    ig_dims shape = IG_DIMS(given->shape.values[0], given->shape.values[1], 9);
    ig_tensor *sorted =
        ig_sort(ig_reshape(windows(given, bytes(given), 3), shape), 2, IG_ASCENDING);
    return ig_slice_dim(sorted, 2, 4, 5, 1);
}

/* Its sums fit a byte, so four share a word. */
static ig_tensor *automaton(const trial *given) {
    ig_tensor *cells = ig_bitwise_and_scalar(bytes(given), 1);
    for (int generation = 0; generation < 3; generation++) {
        ig_tensor *padded = ig_pad(cells, IG_DIMS(1, 1), IG_DIMS(1, 1), 0), *count = cells;
        for (int tap = 0; tap < 9; tap++)
            count = ig_add(
                count, ig_slice(padded, IG_SLICES({tap / 3, tap / 3 + given->shape.values[0], 1},
                                                  {tap % 3, tap % 3 + given->shape.values[1], 1})));
        cells = ig_cast(ig_bitwise_and(ig_not_equal_scalar(count, 5), ig_greater_scalar(count, 3)),
                        IG_U8);
    }
    return cells;
}

static void check_plan(program *record, ig_dims shape, int dim, int64_t choice, const char *part) {
    char *text = kernels_of(record(&(trial){gpu, IG_I32, shape, dim, choice}));
    if (!strstr(text, part)) fail_msg("no \"%s\" in %.3000s", part, text);
    free(text);
    check(record, shape, dim, choice);
}

static void check_region(program *record, ig_dims shape, int dim, int64_t choice) {
    check_plan(record, shape, dim, choice, "of shared memory");
}

static void regions_match_the_reference(void **state) {
    (void)state;
    int64_t first = turn;
    check_region(blurred_twice, IG_DIMS(301, 517), 0, first);
    check_region(blurred_twice, IG_DIMS(2, 203, 400), 1, first + 1);
    check_region(halved, IG_DIMS(403, 464, 3), 0, first + 2);
    check_region(dilated, IG_DIMS(640, 517), 0, first + 3);
    check_region(filtered_downward, IG_DIMS(301, 517), 0, 0);
    check_region(automaton, IG_DIMS(301, 518), 0, 0);
}

/* Each op that takes two lanes at once, up to the ends of their range, with loads that run forward
 * and backward, and one that is the same for a whole row. */
static ig_tensor *paired(const trial *given) {
    ig_tensor *x = ig_cast(bytes(given), IG_I32);
    ig_tensor *halves = ig_cast(noise_tensor(given->device, IG_U16, given->shape, 2, 0), IG_I32);
    ig_tensor *a = ig_slice_dim(x, 1, 0, -3, 1),
              *b = ig_flip(ig_slice_dim(x, 1, 3, IG_END, 1), IG_DIMS(1));
    ig_tensor *wide = ig_slice_dim(halves, 1, 1, -2, 1), *own = ig_slice_dim(x, 1, 7, 8, 1);
    ig_tensor *most = ig_add(ig_bitwise_left_shift_scalar(ig_abs(ig_sub(a, b)), 8), own);
    ig_tensor *least = ig_minimum(ig_scalar_sub(65535, wide), ig_mul_scalar(b, 257));
    ig_tensor *mixed =
        ig_bitwise_xor(ig_maximum(most, least), ig_bitwise_or(ig_bitwise_and(wide, a), b));
    return ig_cast(ig_bitwise_right_shift_scalar(mixed, given->choice),
                   given->dim ? IG_U8 : IG_U16);
}

static void pairs_match_the_reference(void **state) {
    (void)state;
    check_plan(paired, IG_DIMS(300, 515), 0, 0, "ig_distance_x2(y");
    check_plan(paired, IG_DIMS(300, 513), 1, 5, "ig_distance_x2(y");
    check(paired, IG_DIMS(300, 512), 0, 1);
    check(median, IG_DIMS(700, 768), 0, turn % UNPADDED);
}

/* Channels share a factor, and are stored together. */
static ig_tensor *shaded(const trial *given) {
    ig_tensor *x = bytes(given);
    return ig_mul(ig_slice_dim(x, 2, 1, IG_END, 1), ig_slice_dim(x, 2, 0, 1, 1));
}

/* Packing clamps the channels, unless the last is left to wrap around. */
static ig_tensor *clamped(const trial *given) {
    ig_dtype dtype = given->dim ? IG_I8 : IG_U8;
    ig_tensor *x = ig_sub_scalar(noise_tensor(given->device, IG_I16, given->shape, 1, 600), 300);
    ig_tensor *channels[] = {ig_cast_saturating(x, dtype),
                             ig_cast_saturating(ig_mul_scalar(ig_cast(x, IG_I32), -3), dtype),
                             (given->choice ? ig_cast : ig_cast_saturating)(ig_neg(x), dtype)};
    return ig_stack(2, channels, 3);
}

/* The two indices are joined into one. */
static ig_tensor *resampled(const trial *given) {
    ig_tensor *x = bytes(given);
    for (int dim = given->dim, left = 2; left; left--, dim = !dim) {
        int64_t size = given->shape.values[dim];
        x = ig_select(x, dim,
                      noise_tensor(given->device, IG_I32, IG_DIMS(size - 3), 2, (uint64_t)size));
    }
    return x;
}

/* The distances of 4 by 8 blocks from the 16 windows beside each. */
static ig_tensor *matched(const trial *given) {
    ig_tensor *x = ig_cast(bytes(given), IG_I32);
    ig_tensor *blocks = ig_unsqueeze(ig_slice_dim(x, 2, 24, 32, 1), 2);
    ig_tensor *others = ig_unfold(ig_slice_dim(x, 2, 1, 24, 1), 2, 8, 1);
    return ig_sum_dims(ig_abs(ig_sub(blocks, others)), IG_DIMS(1, 3), IG_I32);
}

static void short_axes_match_the_reference(void **state) {
    (void)state;
    check_plan(shaded, IG_DIMS(301, 333, 4), 0, 0, "[3*i + 2], %");
    check(shaded, IG_DIMS(401, 400, 3 + 2 * (turn % 2)), 0, 0);
    check(clamped, IG_DIMS(300, 516), (int)(turn % 2), turn % 3 == 2);
    check_plan(resampled, IG_DIMS(301, 403, 3), (int)(turn % 2), 0, " < 121303)]");
    check_plan(matched, IG_DIMS(700, 4, 32), 0, 0, "row j < 4, k < 16\n");
}

int main(int count, char **words) {
    begin_trials(count, words);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_match_the_reference),
        cmocka_unit_test(pairs_match_the_reference),
        cmocka_unit_test(short_axes_match_the_reference),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failed;
}
