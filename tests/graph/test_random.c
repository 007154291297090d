/* The generator and its distributions. Seeds are fixed, and bounds are five standard errors. */
#include <math.h>

#include "graph/core/semantics.h"
#include "tests/support/devices.h"

enum { SAMPLES = 1 << 16 };
#define SHAPE IG_DIMS(SAMPLES)

static const int64_t *values_of(ig_tensor *x) {
    const int64_t *values = ig_data(ig_cast(x, IG_I64), IG_I64, NULL);
    assert_non_null(values);
    return values;
}

static void assert_share(ig_tensor *mask, double share) {
    double hits = (double)*values_of(ig_sum(mask, IG_I64));
    if (fabs(hits - SAMPLES * share) > 5 * sqrt(SAMPLES * share * (1 - share)))
        fail_msg("the share is %g, not %g", hits / SAMPLES, share);
}

/* Random123's known answers for philox4x32 with 10 rounds, with each pair of words as one u64. */
static void philox_gives_the_known_answers(void **state) {
    (void)state;
    static const struct {
        uint64_t counter[2], key, block[2];
    } answers[] = {
        {{0, 0}, 0, {0xE169C58D6627E8D5, 0x9B00DBD8BC57AC4C}},
        {{UINT64_MAX, UINT64_MAX}, UINT64_MAX, {0x41C83B0E408F276D, 0x6D5451FDA20BC7C6}},
        {{0x85A308D3243F6A88, 0x0370734413198A2E},
         0x299F31D0A4093822,
         {0x94FDCCEBD16CFE09, 0x24126EA15001E420}},
    };
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
        for (int half = 0; half < 2; half++)
            assert_int_equal(
                ig_philox_block(answers[i].counter[0], answers[i].counter[1], answers[i].key, half),
                answers[i].block[half]);
}

static void each_element_is_philox_of_its_place(void **state) {
    (void)state;
    const uint64_t seed = 0x0123456789ABCDEF;
    const int64_t *values = values_of(ig_random(device, IG_U64, IG_DIMS(10, 10), seed));
    for (uint64_t i = 0; i < 100; i++) assert_int_equal(values[i], ig_philox_block(i, 0, seed, 0));
    assert_share(ig_random(device, IG_BOOL, SHAPE, seed), 0.5);
}

/* With these spans, a remainder would favour the first third, and a short product every third. */
static void uniform_has_no_bias(void **state) {
    (void)state;
    for (int bits = 6; bits <= 62; bits += 8) {
        uint64_t third = (uint64_t)1 << bits;
        ig_tensor *x = ig_random_uniform(device, IG_U64, SHAPE, 0, 3 * third, 7);
        assert_share(ig_lower_scalar(x, third), 1.0 / 3);
        assert_share(ig_equal_scalar(ig_remainder_scalar(x, 3), 0), 1.0 / 3);
        assert_share(ig_lower_scalar(x, 3 * third), 1);
    }
}

/* With this seed and span, a fraction of 64 bits falls just short of the next value. */
static void uniform_draws_more_than_64_bits(void **state) {
    (void)state;
    const uint64_t seed = 3, span = 3278147308;
    assert_int_equal(*values_of(ig_random_uniform(device, IG_U32, IG_DIMS(1), 0, span, seed)),
                     ig_mul_high_u64(ig_philox_block(0, 0, seed, 0), span) + 1);
}

static void uniform_reaches_both_ends(void **state) {
    (void)state;
    ig_tensor *x = ig_random_uniform(device, IG_I8, SHAPE, -128, 128, 1);
    assert_share(ig_equal_scalar(x, -128), 1.0 / 256);
    assert_share(ig_equal_scalar(x, 127), 1.0 / 256);
    assert_share(ig_equal_scalar(ig_random_uniform(device, IG_I32, SHAPE, -9, -8, 1), -9), 1);
    assert_share(ig_lower_scalar(ig_random_uniform(device, IG_I64, SHAPE, INT64_MIN, 0x1p63, 1), 0),
                 0.5);
}

static void bernoulli_has_its_probability(void **state) {
    (void)state;
    const double probabilities[] = {0, 0.001, 0.7, 1};
    for (int i = 0; i < 4; i++)
        assert_share(ig_random_bernoulli(device, IG_BOOL, SHAPE, probabilities[i], 3),
                     probabilities[i]);
}

static void normal_is_box_and_muller_of_the_same_bits(void **state) {
    (void)state;
    const double mean = -3e14, deviation = 8e15;
    const int64_t *values = values_of(ig_random_normal(device, IG_I64, SHAPE, mean, deviation, 5));
    for (uint64_t i = 0; i < SAMPLES; i++) {
        uint64_t bits = ig_philox_block(i, 0, 5, 0);
        double radius = sqrt(-2 * log(ldexp((double)(bits >> 32 | 1), -32)));
        double expected = -radius * cos(M_PI * ldexp((uint32_t)bits, -32));
        /* The square root magnifies the logarithm's error where the radius is small. */
        assert_true(fabs(((double)values[i] - mean) / deviation - expected) <
                    4e-7 * radius + 1e-7 / radius);
    }
}

static void normal_rounds_and_clamps(void **state) {
    (void)state;
    ig_tensor *x = ig_random_normal(device, IG_I32, SHAPE, 0, 2, 11);
    for (int bound = -7; bound <= 7; bound++)
        assert_share(ig_lower_equal_scalar(x, bound), erfc(-(bound + 0.5) / 2 / M_SQRT2) / 2);
    assert_share(ig_equal_scalar(ig_random_normal(device, IG_U8, SHAPE, 254.5, 9, 1), 255), 0.5);
    assert_share(ig_equal_scalar(ig_random_normal(device, IG_U64, SHAPE, 0.5, 9, 1), 0), 0.5);
    assert_share(ig_equal_scalar(ig_random_normal(device, IG_I8, SHAPE, -2.6, 0, 1), -3), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_the_known_answers),
        DEVICE_TEST(each_element_is_philox_of_its_place),
        DEVICE_TEST(uniform_has_no_bias),
        DEVICE_TEST(uniform_draws_more_than_64_bits),
        DEVICE_TEST(uniform_reaches_both_ends),
        DEVICE_TEST(bernoulli_has_its_probability),
        DEVICE_TEST(normal_is_box_and_muller_of_the_same_bits),
        DEVICE_TEST(normal_rounds_and_clamps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
