/* Products over windows, and sums of products, as library steps. The floats that are compared with
 * the reference are small whole numbers, so no order rounds them. */
#include <math.h>

#include "tests/support/programs.h"
#include "tests/support/tool.h"

typedef enum spelling { MATMUL, SUM, CONV, SPELLINGS } spelling;

/* The input is [batch, height, width, channels], or a permutation of that. */
static struct {
    spelling spelling;
    ig_dtype pixels, weights, sums;
    ig_dims shape;
    int64_t outputs, groups, fill, taps[2], strides[2], dilations[2], before[2], after[2];
    bool is_planar, channels_come_first, outputs_come_first, clamps, has_epilogue;
} layer;

static int64_t draw(uint64_t seed, int64_t least, int64_t most) {
    static uint64_t index;
    return least + (int64_t)(noise_at(seed, index++) % (uint64_t)(most - least + 1));
}

static ig_tensor *stored(ig_tensor *x) {
    assert_int_equal(evaluate(x), IG_OK);
    return x;
}

static ig_tensor *numbers(ig_device *device, ig_dtype dtype, ig_dims shape, uint64_t seed) {
    if (!ig_is_float(dtype)) return noise_tensor(device, dtype, shape, seed, 0);
    return stored(ig_cast(noise_tensor(device, IG_U8, shape, seed, 16), dtype));
}

static ig_tensor *padded(ig_tensor *x) {
    ig_dims before = IG_DIMS(0, layer.before[0], layer.before[1], 0);
    ig_dims after = IG_DIMS(0, layer.after[0], layer.after[1], 0);
    return layer.clamps ? ig_pad_edge(x, before, after) : ig_pad(x, before, after, layer.fill);
}

/* [places, terms] */
static ig_tensor *patches(ig_tensor *x) {
    for (int dim = 0; dim < 2; dim++) {
        int64_t span = (layer.taps[dim] - 1) * layer.dilations[dim] + 1;
        x = ig_unfold(x, 1 + dim, span, layer.strides[dim]);
        x = ig_slice_dim(x, -1, 0, IG_END, layer.dilations[dim]);
    }
    if (!layer.channels_come_first) x = ig_permute(x, IG_DIMS(0, 1, 2, 4, 5, 3));
    return ig_reshape(x, IG_DIMS(-1, layer.taps[0] * layer.taps[1] * layer.shape.values[3]));
}

static ig_tensor *weigh(ig_tensor *x) {
    ig_device *device = ig_device_of(x);
    int64_t channels = layer.shape.values[3], terms = layer.taps[0] * layer.taps[1] * channels;
    if (layer.spelling == CONV) {
        ig_dims shape = IG_DIMS(layer.taps[0], layer.taps[1], channels / layer.groups,
                                layer.outputs * layer.groups);
        ig_windows windows = {.strides = IG_DIMS(layer.strides[0], layer.strides[1]),
                              .dilations = IG_DIMS(layer.dilations[0], layer.dilations[1])};
        return ig_conv(x, numbers(device, layer.weights, shape, 2), windows, layer.groups,
                       layer.sums);
    }
    ig_tensor *weights =
        layer.outputs_come_first
            ? ig_swap_dims(numbers(device, layer.weights, IG_DIMS(layer.outputs, terms), 2), 0, 1)
            : numbers(device, layer.weights, IG_DIMS(terms, layer.outputs), 2);
    if (layer.spelling == MATMUL) return ig_matmul(patches(x), weights, layer.sums);
    ig_tensor *left = ig_unsqueeze(ig_cast(patches(x), layer.sums), 2);
    return ig_sum_dim(ig_mul(ig_cast(weights, layer.sums), left), 1, layer.sums);
}

/* Makes its own input, on the device of the one that it is given. */
static ig_tensor *convolve(ig_tensor *any) {
    const int64_t *sizes = layer.shape.values;
    ig_dims shape = layer.is_planar ? IG_DIMS(sizes[0], sizes[3], sizes[1], sizes[2]) : layer.shape;
    ig_tensor *x = numbers(ig_device_of(any), layer.pixels, shape, 1);
    if (layer.is_planar) x = ig_permute(x, IG_DIMS(0, 2, 3, 1));
    if (!layer.has_epilogue) return weigh(padded(x));
    return ig_cast(ig_add_scalar(weigh(padded(ig_maximum_scalar(x, 2))), 3), IG_F64);
}

static void choose_dtypes(uint64_t seed) {
    static const ig_dtype dtypes[][3] = {
        {IG_U8, IG_I8, IG_I32},   {IG_U8, IG_I8, IG_I32},   {IG_I8, IG_U8, IG_I32},
        {IG_I8, IG_I8, IG_I32},   {IG_U8, IG_U8, IG_I64},   {IG_U8, IG_I8, IG_I16},
        {IG_I8, IG_I8, IG_I8},    {IG_I16, IG_I8, IG_I32},  {IG_I32, IG_I32, IG_I32},
        {IG_I32, IG_I16, IG_I64}, {IG_F32, IG_F32, IG_F32}, {IG_F64, IG_F64, IG_F64}};
    const ig_dtype *chosen = dtypes[draw(seed, 0, COUNT_OF(dtypes) - 1)];
    layer.pixels = chosen[0];
    layer.weights = chosen[1];
    layer.sums = chosen[2];
}

static void choose_layer(uint64_t seed) {
    static const int64_t channels[] = {1, 2, 3, 4, 8, 12, 20, 36};
    choose_dtypes(seed);
    layer.spelling = (spelling)(seed % SPELLINGS);
    layer.groups = layer.spelling == CONV ? draw(seed, 1, 3) : 1;
    layer.outputs = draw(seed, 0, 4) ? draw(seed, 2, 24) : draw(seed, 60, 140);
    layer.fill = draw(seed, 0, 2) ? 0 : 7;
    layer.is_planar = !draw(seed, 0, 5);
    layer.channels_come_first = !draw(seed, 0, 3);
    layer.outputs_come_first = draw(seed, 0, 1);
    layer.clamps = !draw(seed, 0, 7);
    layer.has_epilogue = draw(seed, 0, 1);
    layer.shape = IG_DIMS(draw(seed, 0, 2) ? 1 : 2, 0, 0,
                          layer.groups * channels[draw(seed, 0, COUNT_OF(channels) - 1)]);
    for (int dim = 0; dim < 2; dim++) {
        layer.taps[dim] = draw(seed, 1, 4);
        layer.strides[dim] = draw(seed, 0, 2) ? 1 : draw(seed, 2, 3);
        layer.dilations[dim] = draw(seed, 0, 3) ? 1 : 2;
        layer.before[dim] = draw(seed, 0, 3);
        layer.after[dim] = draw(seed, 0, 2);
        layer.shape.values[1 + dim] =
            layer.taps[dim] * layer.dilations[dim] + draw(seed, 0, layer.outputs > 20 ? 8 : 18);
    }
}

static void layers_of_any_shape_are_right(void **state) {
    (void)state;
    int with_borders = 0;
    for (uint64_t seed = 0; seed < (SANITIZED ? 90 : 360); seed++) {
        choose_layer(seed);
        assert_equals_reference(convolve, IG_U8, IG_DIMS(1));
        const char *sum = strstr(plan_for(convolve(input(IG_U8, IG_DIMS(1)))), "= sum of");
        const char *fill = sum ? strstr(sum, " fill(") : NULL;
        with_borders += fill && fill < strchr(sum, '\n');
    }
    assert_true(with_borders > (SANITIZED ? 30 : 120));
}

static void plain_layer(spelling how, int64_t side, int64_t channels) {
    memset(&layer, 0, sizeof layer);
    layer.spelling = how;
    layer.pixels = IG_U8;
    layer.weights = IG_I8;
    layer.sums = IG_I32;
    layer.shape = IG_DIMS(1, side, side, channels);
    layer.outputs = 32;
    layer.groups = 1;
    for (int dim = 0; dim < 2; dim++) {
        layer.taps[dim] = 3;
        layer.strides[dim] = layer.dilations[dim] = layer.before[dim] = layer.after[dim] = 1;
    }
}

static void no_spelling_copies_windows_or_padding(void **state) {
    (void)state;
    for (int choice = 0; choice < 4 * SPELLINGS; choice++) {
        plain_layer((spelling)(choice / 4), 30, 16);
        layer.strides[0] = layer.dilations[1] = 1 + choice % 2;
        layer.channels_come_first = choice & 2;
        const char *plan = plan_for(convolve(input(IG_U8, IG_DIMS(1))));
        if (count_in(plan, "\nstep ") != 1 || count_in(plan, " fill(") != 2) fail_msg("%s", plan);
    }
}

static void the_consumer_runs_on_each_tile_of_sums(void **state) {
    (void)state;
    plain_layer(MATMUL, 90, 4);
    layer.has_epilogue = true;
    const char *plan = plan_for(convolve(input(IG_U8, IG_DIMS(1))));
    if (!count_in(plan, "i32[259200] in windows")) fail_msg("%s", plan);
    for (layer.fill = 0; layer.fill < 2; layer.fill++)
        assert_equals_reference(convolve, IG_U8, IG_DIMS(1));
}

/* Zero times infinity is NaN, in the padding too. */
static void floats_are_multiplied_by_the_padding(void **state) {
    (void)state;
    ig_tensor *x = stored(ig_ones(cpu, IG_F32, IG_DIMS(20, 4)));
    ig_tensor *weights = stored(ig_full(cpu, IG_F32, IG_DIMS(3, 4, 8), INFINITY));
    const float *sums =
        ig_data(ig_conv(x, weights, (ig_windows){.before = IG_DIMS(1)}, 1, IG_F32), IG_F32, NULL);
    assert_true(isnan(sums[0]) && isinf(sums[8]));
}

static int arrangement;

/* x is [3, 24, 40]. */
static ig_tensor *spelt_out(ig_tensor *x) {
    ig_tensor *y = noise_tensor(ig_device_of(x), IG_I8, IG_DIMS(3, 17, 40), 2, 0);
    ig_dtype dtype = arrangement == 1 ? IG_I16 : IG_I32;
    ig_tensor *a = ig_unsqueeze(ig_cast(x, dtype), 2), *b = ig_unsqueeze(ig_cast(y, dtype), 1);
    if (arrangement == 2) return ig_sum_dim(ig_mul(b, ig_sub_scalar(a, 100)), 3, IG_I32);
    if (arrangement == 3) return ig_sum_dims(ig_mul(a, b), IG_DIMS(0, 3), IG_I32);
    if (arrangement == 4)
        return ig_sum_dim(ig_permute(ig_mul(a, b), IG_DIMS(2, 3, 0, 1)), 1, IG_I32);
    return ig_sum_dim(ig_mul(a, b), 3, IG_I32);
}

static ig_tensor *wrapping_products(ig_tensor *x) {
    ig_tensor *y = noise_tensor(ig_device_of(x), IG_U8, IG_DIMS(3, 1, 17, 40), 2, 0);
    return ig_sum_dim(ig_mul(ig_unsqueeze(x, 2), y), 3, IG_I32);
}

static void a_sum_of_products_is_a_matmul(void **state) {
    (void)state;
    ig_dims shape = IG_DIMS(3, 24, 40);
    for (arrangement = 0; arrangement < 5; arrangement++) {
        const char *plan = plan_for(spelt_out(input(IG_U8, shape)));
        if (count_in(plan, ": matmul") != 1 || count_in(plan, ": reduce")) fail_msg("%s", plan);
        assert_equals_reference(spelt_out, IG_U8, shape);
    }
    assert_equals_reference(wrapping_products, IG_U8, shape);
}

static ig_dims activations;

/* The weights are [outputs, depth]. */
static ig_tensor *linear(ig_tensor *bytes) {
    ig_tensor *x = numbers(ig_device_of(bytes), layer.pixels, activations, 2);
    ig_tensor *weights = ig_cast(ig_bitwise_right_shift_scalar(bytes, 4), layer.weights);
    return ig_matmul(x, ig_swap_dims(weights, 0, 1), layer.sums);
}

static void computed_weights_are_never_stored_whole(void **state) {
    (void)state;
    layer.pixels = layer.weights = layer.sums = IG_F32;
    for (int64_t rows = 5; rows < 200; rows *= 3) {
        activations = IG_DIMS(rows, 512);
        const char *plan = plan_for(linear(input(IG_U8, IG_DIMS(1000, 512))));
        if (!count_in(plan, "f32[512000] in windows")) fail_msg("%s", plan);
    }
}

static void products_by_columns_are_right(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < (SANITIZED ? 12 : 40); seed++) {
        choose_dtypes(seed);
        int64_t depth = draw(seed, 64, 300);
        activations = IG_DIMS(draw(seed, 1, 2), draw(seed, 5, 44), depth);
        assert_equals_reference(linear, IG_U8, IG_DIMS(draw(seed, 90, 700), depth));
    }
}

/* Few rows go by dot products, and more by panels. Neither may follow the regions or the threads.
 */
static void float_sums_have_the_same_bits_on_any_threads(void **state) {
    (void)state;
    ig_tensor *bytes = input(IG_U8, IG_DIMS(100, 9000));
    ig_tensor *x = stored(ig_sqrt(ig_cast(input(IG_U8, IG_DIMS(40, 9000)), IG_F32)));
    for (int choice = 0; choice < 3; choice++) {
        const void *first = NULL;
        for (int threads = 1; threads < 5; threads++) {
            assert_int_equal(ig_set_threads(context, threads), IG_OK);
            ig_tensor *weights = ig_swap_dims(ig_cast(bytes, IG_F32), 0, 1);
            ig_tensor *y = ig_matmul(ig_slice_dim(x, 0, 0, choice ? 40 : 7, 1), weights, IG_F32);
            if (choice == 2)
                y = ig_conv(ig_reshape(x, IG_DIMS(100, 100, 36)),
                            ig_reshape(ig_slice_dim(x, 1, 0, 324, 1), IG_DIMS(3, 3, 36, 40)),
                            (ig_windows){.before = IG_DIMS(1, 2)}, 1, IG_F32);
            size_t size;
            const void *sums = ig_data(ig_neg(y), IG_F32, &size);
            if (!first) first = sums;
            assert_memory_equal(sums, first, size);
        }
    }
}

/* The largest products, in the longest sum that is packed whole. */
static void long_sums_of_bytes_do_not_overflow(void **state) {
    (void)state;
    enum { TAPS = 4, CHANNELS = IG_MAX_PACKED_TERMS / TAPS };
    ig_tensor *x = stored(ig_full(cpu, IG_U8, IG_DIMS(TAPS + 7, CHANNELS), 255));
    ig_tensor *weights = stored(ig_full(cpu, IG_U8, IG_DIMS(TAPS, CHANNELS, 8), 255));
    const int64_t *sums =
        ig_data(ig_conv(x, weights, (ig_windows){.after = IG_DIMS(1)}, 1, IG_I64), IG_I64, NULL);
    assert_int_equal(sums[0], 255 * 255 * (int64_t)TAPS * CHANNELS);
    assert_int_equal(sums[64], 255 * 255 * (int64_t)(TAPS - 1) * CHANNELS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(layers_of_any_shape_are_right),
        RUNTIME_TEST(no_spelling_copies_windows_or_padding),
        RUNTIME_TEST(the_consumer_runs_on_each_tile_of_sums),
        RUNTIME_TEST(floats_are_multiplied_by_the_padding),
        RUNTIME_TEST(a_sum_of_products_is_a_matmul),
        RUNTIME_TEST(computed_weights_are_never_stored_whole),
        RUNTIME_TEST(products_by_columns_are_right),
        RUNTIME_TEST(float_sums_have_the_same_bits_on_any_threads),
        RUNTIME_TEST(long_sums_of_bytes_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
