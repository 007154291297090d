/* The float functions against libm, the half casts against a table of every half, and random
 * floats. */
#include <float.h>

#include "tests/support/devices.h"
#include "tests/support/noise.h"

enum { SAMPLES = 1 << 15, HALVES = 1 << 16, HALF_SIGN = 1 << 15 };

typedef struct function {
    const char *name;
    ig_tensor *(*unary)(ig_tensor *x);
    long double (*exact)(long double x);
    double ulps[2]; /* f32, f64 */
} function;

static const double specials[] = {0,       INFINITY, NAN,    1,     2,          3,
                                  0.5,     2.5,      1e-310, 1e-42, FLT_MIN,    DBL_MIN,
                                  FLT_MAX, DBL_MAX,  88.72,  88.73, 103.9,      104,
                                  709.78,  709.79,   745.1,  745.2, 0x1p23 + 1, 0x1p52 + 1};
enum { SPECIALS = 2 * COUNT_OF(specials) };

static double special(size_t i) { return i % 2 ? -specials[i / 2] : specials[i / 2]; }

/* Specials first, each `repeats` times in turn; then both signs of every size, and of sizes near
 * 1. */
static ig_tensor *samples(ig_dtype dtype, uint64_t seed, size_t repeats) {
    static double values[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        int reach = i % 4 ? 10 : dtype == IG_F32 ? 150 : 1075;
        int exponent = (int)(noise_at(seed, i) % (uint64_t)(2 * reach)) - reach;
        values[i] = i < (size_t)SPECIALS * SPECIALS
                        ? special(i / repeats % SPECIALS)
                        : ldexp((double)(int64_t)noise_at(seed + 1, i), exponent - 62);
    }
    ig_tensor *x =
        ig_cast(ig_from_data(device, IG_F64, IG_DIMS(SAMPLES), values, sizeof values), dtype);
    data_of(x);
    return x;
}

/* Infinite where a NaN, an infinity or the sign of a zero is wrong. */
static double ulps_between(ig_dtype dtype, double got, long double exact) {
    double rounded = dtype == IG_F32 ? (float)exact : (double)exact;
    if (isnan(rounded) || isnan(got)) return isnan(rounded) && isnan(got) ? 0 : INFINITY;
    if (got == rounded) return !signbit(got) == !signbit(rounded) ? 0 : INFINITY;
    if (exact == 0 || isinf(rounded)) return INFINITY;
    int exponent = ilogb(fmax(fabs(rounded), dtype == IG_F32 ? FLT_MIN : DBL_MIN));
    return (double)ldexpl(fabsl(got - exact), (dtype == IG_F32 ? 23 : 52) - exponent);
}

static long double rsqrt_of(long double x) { return 1 / sqrtl(x); }
static long double sigmoid_of(long double x) { return 1 / (1 + expl(-x)); }

static void functions_are_within_their_bounds(void **state) {
    (void)state;
    static const function functions[] = {{"exp", ig_exp, expl, {3, 1.5}},
                                         {"log", ig_log, logl, {1, 1}},
                                         {"tanh", ig_tanh, tanhl, {3, 3}},
                                         {"sqrt", ig_sqrt, sqrtl, {0.501, 0.501}},
                                         {"floor", ig_floor, floorl, {0, 0}},
                                         {"ceil", ig_ceil, ceill, {0, 0}},
                                         {"round", ig_round, rintl, {0, 0}},
                                         {"sin", ig_sin, sinl, {4, 3}},
                                         {"cos", ig_cos, cosl, {4, 3}},
                                         {"erf", ig_erf, erfl, {2, 2}},
                                         {"expm1", ig_expm1, expm1l, {2, 2}},
                                         {"log1p", ig_log1p, log1pl, {2, 2}},
                                         {"rsqrt", ig_rsqrt, rsqrt_of, {1.5, 1.5}},
                                         {"sigmoid", ig_sigmoid, sigmoid_of, {4, 3}}};
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        ig_tensor *x = samples(dtype, 1, 1);
        const double *inputs = reals_of(x);
        for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
            const double *results = reals_of(f->unary(x));
            for (size_t i = 0; i < SAMPLES; i++)
                if (ulps_between(dtype, results[i], f->exact(inputs[i])) > f->ulps[dtype - IG_F32])
                    fail_msg("%s %s(%a) is %a", ig_dtype_name(dtype), f->name, inputs[i],
                             results[i]);
        }
    }
}

/* The floats nearest to multiples of pi / 2 lose the most digits as they are reduced. The last two
 * are the worst of all in f32 and in f64. */
static void sines_keep_their_digits_near_their_zeros(void **state) {
    (void)state;
    enum { TURNS = 1 << 16 };
    static double angles[TURNS];
    for (int i = 0; i < TURNS; i++) angles[i] = (double)(M_PI_2l * (i % 4 ? i : i * 23));
    angles[TURNS - 2] = 0x1.F37C8Ap95;
    angles[TURNS - 1] = 0x1.6AC5B262CA1FFp849;
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        ig_tensor *x =
            ig_cast(ig_from_data(device, IG_F64, IG_DIMS(TURNS), angles, sizeof angles), dtype);
        const double *inputs = reals_of(x), *sines = reals_of(ig_sin(x)),
                     *cosines = reals_of(ig_cos(x));
        for (int i = 0; i < TURNS; i++)
            if (fmax(ulps_between(dtype, sines[i], sinl(inputs[i])),
                     ulps_between(dtype, cosines[i], cosl(inputs[i]))) > (dtype == IG_F32 ? 4 : 3))
                fail_msg("%a has the sine %a and the cosine %a", inputs[i], sines[i], cosines[i]);
    }
}

static void powers_are_within_one_ulp(void **state) {
    (void)state;
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        ig_tensor *x = samples(dtype, 3, 1), *y = samples(dtype, 5, SPECIALS);
        const double *bases = reals_of(x), *exponents = reals_of(y),
                     *results = reals_of(ig_pow(x, y));
        for (size_t i = 0; i < SAMPLES; i++)
            if (ulps_between(dtype, results[i], powl(bases[i], exponents[i])) > 1)
                fail_msg("pow(%a, %a) is %a", bases[i], exponents[i], results[i]);
    }
}

static void simple_powers_are_within_one_ulp(void **state) {
    (void)state;
    const double exponents[] = {-1, 1, 0.5, -0.5};
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        ig_tensor *x = samples(dtype, 7, 1);
        const double *bases = reals_of(x);
        for (const double *e = exponents; e < exponents + COUNT_OF(exponents); e++) {
            const double *results = reals_of(ig_pow_scalar(x, *e));
            for (size_t i = 0; i < SAMPLES; i++)
                if (ulps_between(dtype, results[i], powl(bases[i], *e)) > 1)
                    fail_msg("pow(%a, %g) is %a", bases[i], *e, results[i]);
        }
    }
}

static void a_running_sum_of_one_negative_zero_is_positive(void **state) {
    (void)state;
    ig_tensor *sums = ig_cumsum(ig_full(device, IG_F32, IG_DIMS(1), -0.0), 0, IG_F32);
    assert_false(signbit(*reals_of(sums)));
}

static void an_odd_exponent_of_any_size_keeps_the_sign(void **state) {
    (void)state;
    const double bases[] = {-1, -2, -0.5, -0.0, 1};
    const double rising[] = {-1, -INFINITY, -0.0, -0.0, 1};
    const double falling[] = {-1, -0.0, -INFINITY, -INFINITY, 1};
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        ig_tensor *x =
            ig_cast(ig_from_data(device, IG_F64, IG_DIMS(5), bases, sizeof bases), dtype);
        assert_memory_equal(reals_of(ig_powi_scalar(x, (1 << 24) + 1)), rising, sizeof rising);
        assert_memory_equal(reals_of(ig_powi_scalar(x, UINT64_MAX)), rising, sizeof rising);
        assert_memory_equal(reals_of(ig_powi_scalar(x, -INT64_MAX)), falling, sizeof falling);
    }
}

static void arithmetic_is_the_references(void **state) {
    (void)state;
    ig_tensor *(*const ops[])(ig_tensor *, ig_tensor *) = {
        ig_add, ig_mul, ig_div, ig_floor_div, ig_remainder, ig_minimum, ig_maximum, ig_lower_equal};
    ig_device *reference = ig_device_get(context, "reference");
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        ig_tensor *x = samples(dtype, 7, 1), *y = samples(dtype, 9, SPECIALS);
        for (size_t op = 0; op < COUNT_OF(ops); op++) {
            const double *got = reals_of(ops[op](x, y));
            const double *exact =
                reals_of(ops[op](ig_to_device(x, reference), ig_to_device(y, reference)));
            for (size_t i = 0; i < SAMPLES; i++)
                if (ulps_between(dtype, got[i], exact[i]) > 0)
                    fail_msg("op %zu of %a and %a is %a, not %a", op, reals_of(x)[i],
                             reals_of(y)[i], got[i], exact[i]);
        }
    }
}

static ig_tensor *all_functions(ig_dtype dtype) {
    ig_tensor *x = samples(dtype, 11, 1), *size = ig_abs(x);
    ig_tensor *all =
        ig_stack(0,
                 (ig_tensor *[]){ig_exp(x), ig_log(size), ig_tanh(x),
                                 ig_pow(size, ig_flip(x, IG_DIMS(0))), ig_sin(x), ig_cos(x),
                                 ig_erf(x), ig_expm1(x), ig_log1p(size), ig_sigmoid(x)},
                 10);
    return ig_mask_fill(all, ig_not_equal(all, all), 0);
}

static void every_tier_gives_the_same_bits(void **state) {
    (void)state;
    if (strcmp(device_name, "cpu") != 0) skip();
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        ig_tensor *first = all_functions(dtype);
        const void *expected = data_of(first);
        for (int choice = 0; choice < 2 * (IG_ISA_AVX512 + 1); choice++) {
            ig_set_isa(context, (ig_isa)(choice / 2));
            ig_set_jit(context, choice % 2 ? IG_JIT_EAGER : IG_JIT_OFF);
            assert_int_equal(memcmp(data_of(all_functions(dtype)), expected, ig_byte_count(first)),
                             0);
        }
    }
}

static int infinity_of(ig_dtype half) { return half == IG_F16 ? 0x7C00 : 0x7F80; }

/* The number that a positive half stands for, as if there were no infinity. */
static double half_value(ig_dtype half, int bits) {
    int digits = half == IG_F16 ? 10 : 7, bias = half == IG_F16 ? 15 : 127;
    int exponent = bits >> digits, fraction = bits - (exponent << digits);
    return exponent ? ldexp(fraction + (1 << digits), exponent - bias - digits)
                    : ldexp(fraction, 1 - bias - digits);
}

static void every_half_widens_exactly(void **state) {
    (void)state;
    static uint16_t halves[HALVES];
    for (int i = 0; i < HALVES; i++) halves[i] = (uint16_t)i;
    for (ig_dtype half = IG_F16; half <= IG_BF16; half++) {
        const double *values =
            reals_of(ig_from_data(device, half, IG_DIMS(HALVES), halves, sizeof halves));
        for (int i = 0; i < HALVES; i++) {
            int size = i % HALF_SIGN, infinity = infinity_of(half);
            double exact = size < infinity    ? half_value(half, size)
                           : size == infinity ? INFINITY
                                              : NAN;
            assert_true(ulps_between(IG_F64, values[i], i == size ? exact : -exact) == 0);
        }
    }
}

/* The midpoint above each half, moved by the least step of `dtype` down, not at all, and up. */
static void assert_rounds_midpoints(ig_dtype half, ig_dtype dtype) {
    static double values[3 * HALF_SIGN];
    int count = 3 * infinity_of(half);
    for (int i = 0; i < count; i++) {
        double middle = (half_value(half, i / 3) + half_value(half, i / 3 + 1)) / 2;
        double toward = i % 3 == 0 ? 0 : i % 3 == 1 ? middle : INFINITY;
        values[i] =
            dtype == IG_F32 ? nextafterf((float)middle, (float)toward) : nextafter(middle, toward);
    }
    ig_tensor *x = ig_cast(
        ig_from_data(device, IG_F64, IG_DIMS(count), values, (size_t)count * sizeof *values),
        dtype);
    const uint16_t *positive = data_of(ig_cast(x, half)),
                   *negative = data_of(ig_cast(ig_neg(x), half));
    for (int i = 0; i < count; i++) {
        int expected = i / 3 + (i % 3 == 1 ? i / 3 % 2 : i % 3 == 2);
        assert_int_equal(positive[i], expected);
        assert_int_equal(negative[i], expected + HALF_SIGN);
    }
}

static void floats_round_once_to_halves(void **state) {
    (void)state;
    for (ig_dtype half = IG_F16; half <= IG_BF16; half++) {
        assert_rounds_midpoints(half, IG_F32);
        assert_rounds_midpoints(half, IG_F64);
        ig_tensor *x = samples(IG_F64, 13, 1);
        const double *inputs = reals_of(x), *results = reals_of(ig_cast(x, half));
        for (size_t i = 0; i < SPECIALS; i++) {
            ig_tensor *scalar = ig_full(device, half, IG_NO_DIMS, inputs[i]);
            double expected = scalar ? *reals_of(scalar) : copysign(INFINITY, inputs[i]);
            assert_true(ulps_between(IG_F64, results[i], expected) == 0);
        }
    }
}

/* Going by way of f32 or f64 would lose the last bit, and make a tie. */
static void integers_round_once_to_halves(void **state) {
    (void)state;
    const int64_t tie = 0x4040000000000000, step = (int64_t)1 << 55, down = (int64_t)1 << 62;
    const int64_t values[] = {tie, tie + 1, -tie - 1, tie - 1, INT64_MIN, 0x1010001, 65519, 0};
    const double nearest[] = {(double)down,
                              (double)(down + step),
                              (double)(-down - step),
                              (double)down,
                              -0x1p63,
                              0x1020000,
                              65536,
                              0};
    ig_tensor *x = ig_from_data(device, IG_I64, IG_DIMS(COUNT_OF(values)), values, sizeof values);
    assert_memory_equal(reals_of(ig_cast(x, IG_BF16)), nearest, sizeof nearest);
    const int32_t *narrow = data_of(ig_cast(ig_cast(ig_cast(x, IG_I32), IG_F16), IG_I32));
    assert_int_equal(narrow[5], INT32_MAX);
    assert_int_equal(narrow[6], 65504);
}

/* An f64 would lose the last bit, and leave a tie that rounds down. */
static void integers_round_once_to_f32(void **state) {
    (void)state;
    const uint64_t above_a_tie = 0x4000004000000001;
    for (ig_dtype dtype = IG_I64; dtype <= IG_U64; dtype += IG_U64 - IG_I64) {
        ig_tensor *x = ig_from_data(device, dtype, IG_NO_DIMS, &above_a_tie, sizeof above_a_tie);
        assert_true(*(const float *)data_of(ig_cast(x, IG_F32)) == 0x1.000002p62F);
    }
}

static void assert_moments(ig_tensor *x, double mean, double deviation) {
    ig_tensor *centred = ig_sub_scalar(ig_cast(x, IG_F64), mean);
    double error = 5 * deviation / sqrt(SAMPLES);
    assert_true(fabs(*reals_of(ig_mean(centred))) < error);
    assert_true(fabs(sqrt(*reals_of(ig_mean(ig_mul(centred, centred)))) - deviation) < error);
}

static void random_floats_have_their_distributions(void **state) {
    (void)state;
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        assert_moments(ig_random(device, dtype, IG_DIMS(SAMPLES), 1), 0.5, sqrt(1.0 / 12));
        assert_moments(ig_random_uniform(device, dtype, IG_DIMS(SAMPLES), -3, 9, 2), 3, sqrt(12));
        assert_moments(ig_random_normal(device, dtype, IG_DIMS(SAMPLES), -2, 0.25, 3), -2, 0.25);
    }
    ig_tensor *coarse = ig_random_uniform(device, IG_F32, IG_DIMS(64), 0x1p23, 0x1p23 + 2, 4);
    assert_true(*reals_of(ig_max(coarse)) == 0x1p23 + 1);
    assert_null(ig_random_uniform(device, IG_F32, IG_NO_DIMS, -FLT_MAX, FLT_MAX, 5));
}

static void assert_same_bytes(ig_tensor *got, ig_tensor *expected) {
    assert_int_equal(ig_byte_count(got), ig_byte_count(expected));
    assert_memory_equal(data_of(got), data_of(expected), ig_byte_count(got));
}

/* The samples have zeros and NaNs of both signs, which tie. */
static void sorts_agree_with_their_indices(void **state) {
    (void)state;
    for (int turn = 0; turn < 8; turn++) {
        int dim = turn / 2 % 2;
        ig_order order = turn / 4 ? IG_DESCENDING : IG_ASCENDING;
        ig_tensor *x = ig_reshape(samples(turn % 2 ? IG_F64 : IG_F32, 1, 1),
                                  dim ? IG_DIMS(32, -1) : IG_DIMS(-1, 32));
        ig_tensor *places = ig_argsort(x, dim, order), *sorted = ig_gather(x, dim, places), *first;
        assert_same_bytes(ig_sort(x, dim, order), sorted);
        ig_tensor *best =
            (turn / 4 ? ig_topk_with_indices : ig_bottomk_with_indices)(x, dim, 1, &first);
        assert_same_bytes(best, ig_slice_dim(sorted, dim, 0, 1, 1));
        assert_same_bytes(first, ig_slice_dim(places, dim, 0, 1, 1));
    }
}

static int run(void) {
    const struct CMUnitTest tests[] = {DEVICE_TEST(functions_are_within_their_bounds),
                                       DEVICE_TEST(sines_keep_their_digits_near_their_zeros),
                                       DEVICE_TEST(powers_are_within_one_ulp),
                                       DEVICE_TEST(simple_powers_are_within_one_ulp),
                                       DEVICE_TEST(a_running_sum_of_one_negative_zero_is_positive),
                                       DEVICE_TEST(an_odd_exponent_of_any_size_keeps_the_sign),
                                       DEVICE_TEST(arithmetic_is_the_references),
                                       DEVICE_TEST(every_tier_gives_the_same_bits),
                                       DEVICE_TEST(every_half_widens_exactly),
                                       DEVICE_TEST(floats_round_once_to_halves),
                                       DEVICE_TEST(integers_round_once_to_halves),
                                       DEVICE_TEST(integers_round_once_to_f32),
                                       DEVICE_TEST(sorts_agree_with_their_indices),
                                       DEVICE_TEST(random_floats_have_their_distributions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return on_every_device(run); }
