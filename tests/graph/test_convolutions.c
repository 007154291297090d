/* Convolution and pooling against plain loops, on seeded random shapes. */
#include <math.h>

#include "tests/support/noise.h"
#include "tests/support/runtime.h"

/* Always three spatial dimensions, of which the ops are given the last `rank`. */
typedef struct layer {
    int rank;
    bool has_batch;
    int64_t batch, groups, channels, outputs; /* the last two are a group's */
    int64_t sizes[3], taps[3], strides[3], dilations[3], before[3], after[3], places[3];
} layer;

static int64_t draw(uint64_t seed, int64_t least, int64_t most) {
    static uint64_t index;
    return least + (int64_t)(noise_at(seed, index++) % (uint64_t)(most - least + 1));
}

static layer random_layer(uint64_t seed) {
    layer own = {.rank = (int)draw(seed, 1, 3), .has_batch = draw(seed, 0, 1)};
    own.batch = own.has_batch ? draw(seed, 1, 3) : 1;
    own.groups = seed % 4 ? draw(seed, 1, 3) : 70;
    own.channels = seed % 2 ? draw(seed, 1, 9) : 1;
    own.outputs = draw(seed, 1, seed % 4 ? 9 : 2);
    for (int dim = 0; dim < 3; dim++) {
        int64_t most = dim >= 3 - own.rank ? 3 : 1;
        own.taps[dim] = draw(seed, 1, most);
        own.strides[dim] = draw(seed, 1, most);
        own.dilations[dim] = draw(seed, 1, most);
        own.before[dim] = draw(seed, 0, most - 1);
        own.after[dim] = draw(seed, 0, most - 1);
        int64_t span = own.dilations[dim] * (own.taps[dim] - 1) + 1;
        int64_t least = span - own.before[dim] - own.after[dim];
        own.sizes[dim] = (least > 1 ? least : 1) + draw(seed, 0, most > 1 ? 24 / own.rank : 0);
        own.places[dim] =
            (own.sizes[dim] + own.before[dim] + own.after[dim] - span) / own.strides[dim] + 1;
    }
    return own;
}

static ig_dims spatial(const layer *own, const int64_t *values) {
    ig_dims list = {.rank = own->rank};
    memcpy(list.values, values + 3 - own->rank, sizeof *values * (size_t)own->rank);
    return list;
}

static ig_dims image_shape(const layer *own, const int64_t *sizes, int64_t channels) {
    ig_dims shape = {own->has_batch, {own->batch}};
    for (int dim = 3 - own->rank; dim < 3; dim++) shape.values[shape.rank++] = sizes[dim];
    shape.values[shape.rank++] = channels;
    return shape;
}

static ig_windows windows_of(const layer *own) {
    return (ig_windows){spatial(own, own->strides), spatial(own, own->dilations),
                        spatial(own, own->before), spatial(own, own->after)};
}

static int64_t volume(const int64_t *sizes) { return sizes[0] * sizes[1] * sizes[2]; }

/* The pixel of x under a tap of a window, or -1 in the padding. Windows count across the batch. */
static int64_t pixel_under(const layer *own, int64_t window, int64_t tap) {
    int64_t pixel = 0, unit = 1;
    for (int dim = 2; dim >= 0; dim--) {
        int64_t at = window % own->places[dim] * own->strides[dim] - own->before[dim] +
                     tap % own->taps[dim] * own->dilations[dim];
        if (at < 0 || at >= own->sizes[dim]) return -1;
        pixel += at * unit;
        unit *= own->sizes[dim];
        window /= own->places[dim];
        tap /= own->taps[dim];
    }
    return pixel + window * unit;
}

static const double *reals(ig_tensor *x) {
    const double *values = ig_data(ig_cast(x, IG_F64), IG_F64, NULL);
    if (!values) fail_msg("%s", ig_error_message());
    return values;
}

static void assert_has_shape(ig_tensor *x, ig_dims expected) {
    ig_dims shape = ig_shape(x);
    assert_int_equal(shape.rank, expected.rank);
    assert_memory_equal(shape.values, expected.values, sizeof(int64_t) * (size_t)shape.rank);
}

static double convolved(const layer *own, const double *x, const double *weights, int64_t window,
                        int64_t output) {
    double sum = 0;
    for (int64_t tap = 0; tap < volume(own->taps); tap++) {
        int64_t pixel = pixel_under(own, window, tap), group = output / own->outputs;
        for (int64_t channel = 0; channel < own->channels && pixel >= 0; channel++)
            sum += x[(pixel * own->groups + group) * own->channels + channel] *
                   weights[(tap * own->channels + channel) * own->groups * own->outputs + output];
    }
    return sum;
}

static void convolutions_are_exact(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 240; seed++) {
        ig_scope scope = ig_scope_begin(context);
        assert_int_equal(ig_set_jit(context, seed % 5 ? IG_JIT_EAGER : IG_JIT_OFF), IG_OK);
        layer own = random_layer(seed);
        int64_t outputs = own.groups * own.outputs;
        ig_dims shape = spatial(&own, own.taps);
        shape.values[shape.rank++] = own.channels;
        shape.values[shape.rank++] = outputs;
        ig_tensor *weights = noise_tensor(cpu, IG_I8, shape, seed, 0);
        shape = image_shape(&own, own.sizes, own.groups * own.channels);
        ig_tensor *x = noise_tensor(cpu, IG_U8, shape, seed + 1, 0);
        ig_tensor *y =
            ig_conv(x, weights, windows_of(&own), own.groups, seed % 3 ? IG_I32 : IG_F32);
        const double *got = reals(y), *pixels = reals(x), *factors = reals(weights);
        assert_has_shape(y, image_shape(&own, own.places, outputs));
        for (int64_t k = 0; k < own.batch * volume(own.places) * outputs; k++)
            if (got[k] != convolved(&own, pixels, factors, k / outputs, k % outputs))
                fail_msg("element %d of seed %d", (int)k, (int)seed);
        ig_scope_end(scope);
    }
}

static void check_pools(const layer *own, ig_dtype dtype) {
    int64_t channels = own->groups * own->channels, taps = volume(own->taps);
    ig_tensor *x =
        ig_cast(noise_tensor(cpu, IG_I8, image_shape(own, own->sizes, channels), 1, 0), dtype);
    ig_tensor *largest = ig_max_pool(x, spatial(own, own->taps), windows_of(own));
    const double *means = reals(ig_average_pool(x, spatial(own, own->taps), windows_of(own)));
    const double *maxima = reals(largest), *pixels = reals(x);
    assert_has_shape(largest, image_shape(own, own->places, channels));
    for (int64_t k = 0; k < own->batch * volume(own->places) * channels; k++) {
        double sum = 0, most = dtype == IG_I8 ? INT8_MIN : -INFINITY;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t pixel = pixel_under(own, k / channels, tap);
            if (pixel < 0) continue;
            sum += pixels[pixel * channels + k % channels];
            most = fmax(most, pixels[pixel * channels + k % channels]);
        }
        double mean = sum / (double)taps;
        assert_true(maxima[k] == most && means[k] == (dtype == IG_I8 ? trunc(mean) : mean));
    }
}

static void pools_are_exact(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 160; seed++) {
        ig_scope scope = ig_scope_begin(context);
        assert_int_equal(ig_set_jit(context, seed % 5 ? IG_JIT_EAGER : IG_JIT_OFF), IG_OK);
        layer own = random_layer(seed);
        check_pools(&own, seed % 3 ? IG_I8 : IG_F64);
        ig_scope_end(scope);
    }
}

static void pools_tile_their_input_by_default(void **state) {
    (void)state;
    ig_tensor *x = ig_reshape(VECTOR(cpu, 1, 5, -2, -4, 9), IG_DIMS(5, 1));
    ig_tensor *ones = ig_ones(cpu, IG_I32, IG_DIMS(2, 1, 1));
    assert_reads(ig_max_pool(x, IG_DIMS(2), (ig_windows){0}), 5, -2);
    assert_reads(ig_average_pool(x, IG_DIMS(2), (ig_windows){0}), 3, -3);
    assert_reads(ig_conv(x, ones, (ig_windows){0}, 1, IG_I32), 6, 3, -6, 5);
}

static void empty_batches_and_channels_are_taken(void **state) {
    (void)state;
    ig_tensor *weights = ig_ones(cpu, IG_I8, IG_DIMS(2, 3, 4));
    assert_has_shape(
        ig_conv(ig_ones(cpu, IG_I8, IG_DIMS(0, 5, 3)), weights, (ig_windows){0}, 1, IG_I32),
        IG_DIMS(0, 4, 4));
    weights = ig_ones(cpu, IG_I8, IG_DIMS(2, 0, 1));
    assert_reads(ig_conv(ig_ones(cpu, IG_I8, IG_DIMS(3, 0)), weights, (ig_windows){0}, 1, IG_I32),
                 0, 0);
}

static void bad_windows_are_refused_with_their_cause(void **state) {
    (void)state;
    ig_tensor *x = ig_zeros(cpu, IG_U8, IG_DIMS(5, 6, 4));
    ig_tensor *weights = ig_zeros(cpu, IG_I8, IG_DIMS(3, 3, 2, 6));
    ig_windows plain = {0};
    assert_refused(ig_conv(x, weights, plain, 1, IG_I32), "channels / groups");
    assert_refused(ig_conv(x, weights, plain, 0, IG_I32), "in 0 groups");
    assert_refused(ig_conv(x, ig_zeros(cpu, IG_I8, IG_DIMS(3, 3, 2, 5)), plain, 2, IG_I32),
                   "outputs");
    assert_refused(ig_conv(x, ig_zeros(cpu, IG_I8, IG_DIMS(4)), plain, 1, IG_I32), "rank 0");
    assert_refused(ig_conv(x, weights, plain, 2, IG_BOOL), "conv");
    assert_refused(ig_conv(x, weights, (ig_windows){.strides = IG_DIMS(2)}, 2, IG_I32),
                   "1 strides");
    assert_refused(ig_conv(x, weights, (ig_windows){.dilations = IG_DIMS(1, 3)}, 2, IG_I32),
                   "dim 1");
    assert_refused(ig_max_pool(x, IG_DIMS(2, 0), plain), "window sizes");
    assert_refused(ig_max_pool(x, IG_DIMS(2, 2, 2), plain), "rank 3");
    assert_refused(ig_max_pool(x, (ig_dims){.rank = 99}, plain), "rank 99");
    assert_refused(ig_max_pool(x, IG_DIMS(2, 2), (ig_windows){.after = IG_DIMS(0, -1)}), "not -1");
    assert_refused(ig_max_pool(x, IG_DIMS(2, 2), (ig_windows){.after = IG_DIMS(0, INT64_MAX)}),
                   "2^40");
    assert_refused(ig_average_pool(ig_cast(x, IG_BOOL), IG_DIMS(2, 2), plain), "average_pool");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(convolutions_are_exact),
        RUNTIME_TEST(pools_are_exact),
        RUNTIME_TEST(pools_tile_their_input_by_default),
        RUNTIME_TEST(empty_batches_and_channels_are_taken),
        RUNTIME_TEST(bad_windows_are_refused_with_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
