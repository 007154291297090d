/* Running sums and adding scatters of f32 do not drift. Equal terms are the worst case, since their
 * roundings all lean one way. */
#include "tests/support/reals.h"

static const float term = 285.3F;
static const double most_drift = 256 * (FLT_EPSILON / 2);

static ig_tensor *terms(ig_dims shape) { return ig_full(device, IG_F32, shape, term); }

static void assert_sum(const char *what, double got, int64_t count) {
    double exact = (double)term * (double)count;
    if (!(fabs(got - exact) <= most_drift * exact))
        fail_msg("%s of %ld terms is %.9g, not %.9g", what, count, got, exact);
}

static void running_sums_do_not_drift(void **state) {
    (void)state;
    const ig_dims shapes[] = {IG_DIMS(1, 1000000, 1), IG_DIMS(1, 200000, 3), IG_DIMS(9, 50000, 1),
                              IG_DIMS(1, 20000, 70)};
    for (const ig_dims *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        ig_tensor *x = terms(*shape);
        data_of(x);
        const float *sums = data_of(ig_cumsum(x, 1, IG_F32));
        for (int64_t i = 0; i < (int64_t)count_of(*shape); i++)
            assert_sum("cumsum", sums[i], i / shape->values[2] % shape->values[1] + 1);
    }
}

/* Half of the updates go to one place, a quarter to another, and the rest anywhere. */
static int64_t skewed(uint64_t at, int64_t limit) {
    uint64_t bits = noise_at(7, at);
    return bits % 2 ? limit - 1 : bits % 4 ? 0 : (int64_t)(bits >> 2) % limit;
}

/* Updates of shape [outer, length, inner] go to a target with `limit` in place of `length`. */
typedef struct scattering {
    int64_t outer, length, inner, limit;
    bool by_slices; /* one index serves all that lie at its place along the length */
} scattering;

static const scattering scatterings[] = {
    {1, 400000, 1, 5, false},   {1, 60000, 1, 500000, false}, {3, 30000, 1, 200000, false},
    {1, 30000, 5, 7, false},    {1, 30000, 20, 9, true},      {1, 20000, 67, 9000, true},
    {2, 20000, 3, 90000, true}, {2, 20000, 16, 6000, true},   {1, 600, 5000, 400, true}};

static ig_tensor *indices_of(const scattering *how) {
    ig_dims shape =
        how->by_slices ? IG_DIMS(how->length) : IG_DIMS(how->outer, how->length, how->inner);
    int32_t *values = test_malloc(count_of(shape) * sizeof *values);
    for (size_t i = 0; i < count_of(shape); i++) values[i] = (int32_t)skewed(i, how->limit);
    ig_tensor *indices =
        ig_from_data(device, IG_I32, shape, values, count_of(shape) * sizeof *values);
    test_free(values);
    return indices;
}

/* Adds to a target that starts with one term in each place, or takes the gradient of a read. */
static ig_tensor *scattered(const scattering *how, bool as_gradient) {
    ig_tensor *x = terms(IG_DIMS(how->outer, how->limit, how->inner)), *at = indices_of(how);
    ig_tensor *y = terms(IG_DIMS(how->outer, how->length, how->inner));
    if (!as_gradient) return (how->by_slices ? ig_select_add : ig_scatter_add)(x, 1, at, y);
    x = ig_track(x);
    return ig_add(x, pulled_back((how->by_slices ? ig_select : ig_gather)(x, 1, at), y, x));
}

static void check_scatter(const scattering *how, bool as_gradient) {
    ig_scope scope = ig_scope_begin(context);
    const float *sums = data_of(scattered(how, as_gradient));
    int64_t count = how->outer * how->limit * how->inner, plane = how->length * how->inner;
    int32_t *hits = test_calloc((size_t)count, sizeof *hits);
    for (int64_t i = 0; i < how->outer * plane; i++) {
        int64_t index = skewed((uint64_t)(how->by_slices ? i % plane / how->inner : i), how->limit);
        hits[(i / plane * how->limit + index) * how->inner + i % how->inner]++;
    }
    for (int64_t i = 0; i < count; i++) assert_sum("a scatter", sums[i], 1 + hits[i]);
    test_free(hits);
    ig_scope_end(scope);
}

static void adding_scatters_do_not_drift(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(scatterings); i++) check_scatter(&scatterings[i], false);
}

static void gradients_of_gathers_do_not_drift(void **state) {
    (void)state;
    check_scatter(&scatterings[0], true);
    check_scatter(&scatterings[5], true);
}

static void tuples_do_not_drift(void **state) {
    (void)state;
    enum { UPDATES = 100000 };
    ig_tensor *corner = ig_zeros(device, IG_U8, IG_DIMS(UPDATES, 2));
    const float *sums = data_of(
        ig_scatter_nd(terms(IG_DIMS(3, 4, 2)), corner, terms(IG_DIMS(UPDATES, 2)), IG_UPDATE_ADD));
    for (int i = 0; i < 24; i++) assert_sum("scatter_nd", sums[i], i < 2 ? UPDATES + 1 : 1);
}

static void scatters_have_the_same_bits_under_any_setting(void **state) {
    (void)state;
    if (strcmp(device_name, "cpu") != 0) skip();
    for (const scattering *how = scatterings; how < scatterings + COUNT_OF(scatterings); how++) {
        ig_scope scope = ig_scope_begin(context);
        const void *expected = NULL;
        for (int isa = 0; isa <= IG_ISA_AVX512; isa++) {
            ig_set_isa(context, (ig_isa)isa);
            ig_set_threads(context, 1 + 2 * isa);
            ig_tensor *sums = scattered(how, false);
            if (!expected) expected = data_of(sums);
            assert_int_equal(memcmp(data_of(sums), expected, ig_byte_count(sums)), 0);
        }
        ig_scope_end(scope);
    }
}

static void a_scatter_leaves_the_sign_of_a_zero_that_it_misses(void **state) {
    (void)state;
    enum { UPDATES = 100000 };
    ig_tensor *x = ig_full(device, IG_F32, IG_DIMS(2), -0.0);
    ig_tensor *first = ig_zeros(device, IG_U8, IG_DIMS(UPDATES));
    const float *sums = data_of(ig_scatter_add(x, 0, first, terms(IG_DIMS(UPDATES))));
    assert_sum("a scatter", sums[0], UPDATES);
    assert_true(sums[1] == 0 && signbit(sums[1]));
}

static int run(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(running_sums_do_not_drift),
        DEVICE_TEST(adding_scatters_do_not_drift),
        DEVICE_TEST(gradients_of_gathers_do_not_drift),
        DEVICE_TEST(tuples_do_not_drift),
        DEVICE_TEST(a_scatter_leaves_the_sign_of_a_zero_that_it_misses),
        DEVICE_TEST(scatters_have_the_same_bits_under_any_setting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return on_every_device(run); }
