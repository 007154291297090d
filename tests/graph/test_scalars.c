/* The conversions of the host's numbers, against the processor's own. */
#include "graph/core/scalar.h"
#include "graph/ops/half.h"
#include "tests/support/devices.h"

enum { SAMPLES = 300000 };

/* Any bits, or a few with runs of zeros and ones between them, which make ties and near ties. */
static uint64_t next_bits(void) {
    static uint64_t state = 1;
    uint64_t bits = state = state * 6364136223846793005U + 1442695040888963407U;
    if (bits >> 63) return bits ^ bits << 1 ^ bits >> 29;
    return (bits << 1 & ~(uint64_t)0 << (bits >> 30) % 64) + (bits >> 40) % 3 - 1;
}

static ig_scalar next_scalar(int turn) {
    ig_scalar number = {.kind = (ig_scalar_kind)(turn % 3), .as.u64 = next_bits()};
    if (number.kind != IG_SCALAR_REAL) number.as.i64 >>= turn % 61;
    if (number.kind == IG_SCALAR_REAL && turn % 2 && isfinite(number.as.f64)) {
        int exponent;
        double fraction = frexp(number.as.f64, &exponent);
        number.as.f64 = ldexp(fraction, exponent % 160);
    }
    return number;
}

/* A long double holds every scalar. */
static long double exact(ig_scalar number) {
    if (number.kind == IG_SCALAR_REAL) return number.as.f64;
    return number.kind == IG_SCALAR_SIGNED ? (long double)number.as.i64
                                           : (long double)number.as.u64;
}

static void floats_round_as_a_cast_does(void **state) {
    (void)state;
    for (int turn = 0; turn < SAMPLES; turn++) {
        ig_scalar number = next_scalar(turn);
        volatile long double value = exact(number); /* stored, so that a NaN is made quiet */
        ig_bits bits;
        assert_true(ig_round_scalar(IG_F64, number, &bits));
        assert_int_equal(bits, ig_float_bits(IG_F64, (double)value));
        bool overflows = isinf((float)value) && !isinf(value);
        assert_int_equal(ig_round_scalar(IG_F32, number, &bits), !overflows);
        if (!overflows) assert_int_equal(bits, ig_float_bits(IG_F32, (float)value));
    }
}

static ig_bits rounded(ig_dtype dtype, ig_scalar number) {
    ig_bits bits;
    return ig_round_scalar(dtype, number, &bits) ? bits : UINT64_MAX;
}

static void halves_round_to_nearest_and_ties_to_even(void **state) {
    (void)state;
    for (ig_dtype dtype = IG_F16; dtype <= IG_BF16; dtype++) {
        for (ig_bits low = 0; low + 1 < ig_infinity_bits(ig_format_of(dtype)); low++) {
            double tie = (ig_half_value(dtype, low) + ig_half_value(dtype, low + 1)) / 2;
            assert_int_equal(rounded(dtype, IG_SCALAR(nextafter(tie, 0))), low);
            assert_int_equal(rounded(dtype, IG_SCALAR(-tie)), 0x8000 + low + low % 2);
            assert_int_equal(rounded(dtype, IG_SCALAR(nextafter(tie, INFINITY))), low + 1);
        }
    }
    assert_int_equal(rounded(IG_F16, IG_SCALAR(65520)), UINT64_MAX);
    assert_int_equal(rounded(IG_F16, IG_SCALAR(-INFINITY)), 0xfc00);
    assert_int_equal(rounded(IG_BF16, IG_SCALAR((UINT64_C(257) << 55) + 1)), 0x5f01);
}

static void whole_numbers_are_exact_until_they_saturate(void **state) {
    (void)state;
    long double most = ldexpl(1, IG_WHOLE_BITS);
    for (int turn = 0; turn < SAMPLES; turn++) {
        ig_scalar number = next_scalar(turn);
        ig_wide value;
        bool is_whole = truncl(exact(number)) == exact(number);
        assert_int_equal(ig_whole_scalar(number, &value), is_whole);
        if (is_whole) assert_true(value == (ig_wide)fmaxl(-most, fminl(exact(number), most)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_round_as_a_cast_does),
        cmocka_unit_test(halves_round_to_nearest_and_ties_to_even),
        cmocka_unit_test(whole_numbers_are_exact_until_they_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
