/* The exponentials, logarithms and sines of the op table. This goes on from semantics.h, in the
 * same dialect, and with the same promise: their bits do not depend on how they are vectorised. */
#ifndef INGOT_GRAPH_CORE_TRANSCENDENTALS_H
#define INGOT_GRAPH_CORE_TRANSCENDENTALS_H

#ifndef IG_PRELUDE
#include "graph/core/semantics.h"
#endif

/* Minimax polynomials, each with the relative error that it leaves in the function it serves.
 *
 * For |r| <= ln(2) / 2, `ig_exp_tail` is (e^r - 1 - r) / r^2 and `ig_small_expm1` is e^r - 1.
 * With z = s^2:
 *     for |s| <= 3 - sqrt(8),   2 atanh(s) = 2 s + s z (2 / 3 + z ig_atanh_tail(z))
 *     for |s| <= 0.8,           sin(s) = s + s z ig_sin_tail(z)
 *                               cos(s) = 1 - z / 2 + z z ig_cos_tail(z)
 *     for |s| <= 1,             erf(s) = s + s ig_erf_tail(z)
 * From 1 to IG_ERF_TOP, where it rounds to 1, erf(s) is 1 - e^ig_log_erfc(s - 1).
 *
 * The high part of ln(2) is short enough for its product with any exponent to be exact. */
#define IG_ERF_TOP_f32 4
#define IG_ERF_TOP_f64 6
#define IG_LN2_HIGH_f32 0x1.62E4p-1F
#define IG_LN2_LOW_f32 0x1.7F7D1Cp-20F
#define IG_LN2(real) (IG_LN2_HIGH_##real + IG_LN2_LOW_##real)
#define IG_ROOT_OF_HALF 0.70710677F

IG_FUNCTION f32 ig_exp_tail_f32(f32 r) { /* 1.3e-8 */
    f32 upper = (0.00138824678F * r + 0.00836658012F) * r + 0.0416672006F;
    return (upper * r + 0.166665435F) * r + 0.49999997F;
}
IG_FUNCTION f32 ig_small_expm1_f32(f32 r) { /* 9.2e-8 */
    f32 upper = (0.00829019956F * r + 0.0418983884F) * r + 0.166676402F;
    return ((upper * r + 0.499991447F) * r + 0.999999702F) * r;
}
IG_FUNCTION f32 ig_atanh_tail_f32(f32 z) { /* 8.5e-12 */
    return (0.234198183F * z + 0.285470843F) * z + 0.400001526F;
}
IG_FUNCTION f32 ig_sin_tail_f32(f32 z) { /* 4.6e-9 */
    return (-0.000195056986F * z + 0.00833209604F) * z - 0.166666538F;
}
IG_FUNCTION f32 ig_cos_tail_f32(f32 z) { /* 1.6e-10 */
    return (2.4414061e-5F * z - 0.00138871407F) * z + 0.0416666418F;
}
IG_FUNCTION f32 ig_erf_tail_f32(f32 z) { /* 4.0e-8 */
    f32 upper = (-0.000563121634F * z + 0.00491748378F) * z - 0.0267112274F;
    return ((upper * z + 0.112801753F) * z - 0.37612325F) * z + 0.128379121F;
}
IG_FUNCTION f32 ig_log_erfc_f32(f32 u) { /* 9.2e-9 */
    f32 upper = ((0.000176374946F * u - 0.00178778311F) * u + 0.00983285252F) * u - 0.0414612591F;
    return ((upper * u - 0.84313041F) * u - 2.63896537F) * u - 1.84960556F;
}

#if IG_HAS_F64
#define IG_LN2_HIGH_f64 0x1.62E42FEFA2p-1
#define IG_LN2_LOW_f64 0x1.9EF35793C7673p-41

IG_FUNCTION f64 ig_exp_tail_f64(f64 r) { /* 2.6e-19 */
    f64 sum = (2.0875293382038113e-9 * r + 2.5109081373700252e-8) * r + 2.755740304435971e-7;
    sum = (sum * r + 2.755724410419915e-6) * r + 2.4801587171733153e-5;
    sum = (sum * r + 1.984126988620801e-4) * r + 0.001388888888896295;
    sum = (sum * r + 0.008333333333321606) * r + 0.041666666666666505;
    return (sum * r + 0.16666666666666677) * r + 0.5;
}
IG_FUNCTION f64 ig_small_expm1_f64(f64 r) { return r + r * r * ig_exp_tail_f64(r); }
IG_FUNCTION f64 ig_atanh_tail_f64(f64 z) { /* 7.3e-23 */
    f64 sum = (0.11990432236353697 * z + 0.11674648311373527) * z + 0.13336325794576917;
    sum = (sum * z + 0.1538455665348968) * z + 0.1818181887350078;
    sum = (sum * z + 0.22222222217510507) * z + 0.2857142857144522;
    return sum * z + 0.3999999999999998;
}
IG_FUNCTION f64 ig_sin_tail_f64(f64 z) { /* 4.8e-18 */
    f64 sum = (1.589003280501219e-10 * z - 2.505064174133497e-8) * z + 2.755731295087863e-6;
    return ((sum * z - 1.9841269827678242e-4) * z + 0.008333333333319759) * z - 0.1666666666666662;
}
IG_FUNCTION f64 ig_cos_tail_f64(f64 z) { /* 7.5e-20 */
    f64 sum = (-1.1354274958229898e-11 * z + 2.0875618846565288e-9) * z - 2.7557313579033867e-7;
    sum = (sum * z + 2.4801587286786695e-5) * z - 0.0013888888888869775;
    return sum * z + 0.041666666666666574;
}
IG_FUNCTION f64 ig_erf_tail_f64(f64 z) { /* 1.3e-17 */
    f64 sum = (-7.768447284086616e-10 * z + 1.3704606295088118e-8) * z - 1.6204709916406945e-7;
    sum = (sum * z + 1.6446901367750001e-6) * z - 1.4924691536421945e-5;
    sum = (sum * z + 1.2055292354281587e-4) * z - 8.548325882063932e-4;
    sum = (sum * z + 0.005223977604943622) * z - 0.026866170642932553;
    return ((sum * z + 0.11283791670942665) * z - 0.3761263890318346) * z + 0.12837916709551256;
}
IG_FUNCTION f64 ig_log_erfc_f64(f64 u) { /* 3.2e-17 */
    f64 sum = (1.7615572590987428e-11 * u - 3.6679244527540846e-10) * u + 3.235230063368844e-9;
    sum = (sum * u - 1.4021070129919203e-8) * u + 8.464947809313403e-9;
    sum = (sum * u + 2.958310996372275e-7) * u - 2.253731540478362e-6;
    sum = (sum * u + 9.790526862104684e-6) * u - 2.728378219117393e-5;
    sum = (sum * u + 2.6339666740445545e-5) * u + 2.3730089465223795e-4;
    sum = (sum * u - 0.0019778974423792918) * u + 0.01003382459116136;
    sum = (sum * u - 0.04156109797103181) * u - 0.843107256361959;
    return (sum * u - 2.6389675142347286) * u - 1.8496055099332485;
}
#endif

/* e^a is 2^n e^r. Adding `ig_shifter` rounds a / ln(2) to n, and leaves n + offset in the low bits.
 * `ig_scale` multiplies by 2^n in two halves, so that the result overflows and underflows by
 * itself; its offset is twice the bias. e^a - 1 is 2^n (1 - 2^-n + e^r - 1). tanh(a) is t / (t +
 * 2), where t is e^2a - 1. */
#define IG_DEFINE_EXPONENTIALS(real, word, digits, bias)                                           \
    IG_FUNCTION real ig_shifter_##real(int offset) {                                               \
        return ig_two_to_##real(digits) * 1.5F + (real)offset;                                     \
    }                                                                                              \
    IG_FUNCTION real ig_exp_domain_##real(real a) {                                                \
        real below = a > (bias) ? (bias) : a;                                                      \
        return below < -(bias) ? -(bias) : below;                                                  \
    }                                                                                              \
    IG_FUNCTION real ig_scale_##real(real a, real shifted) {                                       \
        word sum = ig_##real##_to_bits(shifted), half_sum = sum >> 1 << (digits);                  \
        return a * ig_##real##_from_bits(half_sum) *                                               \
               ig_##real##_from_bits((sum << (digits)) - half_sum);                                \
    }                                                                                              \
    IG_FUNCTION real ig_exp_##real(real a) {                                                       \
        real x = ig_exp_domain_##real(a), shifter = ig_shifter_##real(2 * (bias));                 \
        real shifted = x * (1 / IG_LN2(real)) + shifter, n = shifted - shifter;                    \
        real r = x - n * IG_LN2_HIGH_##real - n * IG_LN2_LOW_##real;                               \
        return ig_scale_##real(1 + ig_small_expm1_##real(r), shifted);                             \
    }                                                                                              \
    IG_FUNCTION real ig_expm1_##real(real a) {                                                     \
        real x = ig_exp_domain_##real(a < -(digits) ? -(digits) : a);                              \
        real shifter = ig_shifter_##real(2 * (bias)), shifted = x * (1 / IG_LN2(real)) + shifter;  \
        real n = shifted - shifter, r = x - n * IG_LN2_HIGH_##real - n * IG_LN2_LOW_##real;        \
        real negated = ig_shifter_##real(bias) - (n > 2 * (digits) ? 2 * (digits) : n);            \
        real inverse = ig_##real##_from_bits(ig_##real##_to_bits(negated) << (digits));            \
        real sum = (1 - inverse + r) + r * r * ig_exp_tail_##real(r);                              \
        return ig_with_sign_##real(ig_scale_##real(sum, shifted), a);                              \
    }                                                                                              \
    IG_FUNCTION real ig_erf_##real(real a) {                                                       \
        real size = ig_abs_##real(a), x = size > IG_ERF_TOP_##real ? IG_ERF_TOP_##real : size;     \
        real small = x + x * ig_erf_tail_##real(x * x);                                            \
        real large = 1 - ig_exp_##real(ig_log_erfc_##real(x - 1));                                 \
        return ig_with_sign_##real(x < 1 ? small : large, a);                                      \
    }                                                                                              \
    IG_FUNCTION real ig_tanh_##real(real a) {                                                      \
        real twice = ig_abs_##real(a + a), x = twice > (digits) ? (digits) : twice;                \
        real shifter = ig_shifter_##real(bias), shifted = x * (1 / IG_LN2(real)) + shifter;        \
        real r = x - (shifted - shifter) * IG_LN2(real);                                           \
        real power = ig_##real##_from_bits(ig_##real##_to_bits(shifted) << (digits));              \
        real t = power * (r + r * r * ig_exp_tail_##real(r)) + (power - 1);                        \
        return ig_with_sign_##real(t / (t + 2), a);                                                \
    }

/* A positive a is 2^n m, with m between sqrt(1/2) and sqrt(2), and log(m) is 2 atanh(s), where s is
 * (m - 1) / (m + 1). `ig_log_or` gives the logarithms that are not finite. */
#define IG_DEFINE_LOGARITHM(real, word, digits, bias)                                              \
    IG_FUNCTION real ig_significand_##real(real a, real *n) {                                      \
        real least = ig_two_to_##real(1 - (bias));                                                 \
        word start = ig_##real##_to_bits((real)IG_ROOT_OF_HALF);                                   \
        word bits = ig_##real##_to_bits(a * (a < least ? ig_two_to_##real(digits) : 1));           \
        bits += ig_##real##_to_bits((real)1) - start;                                              \
        *n = (real)(i32)(bits >> (digits)) -                                                       \
             (a < least ? (real)((bias) + (digits)) : (real)(bias));                               \
        return ig_##real##_from_bits((bits & (((word)1 << (digits)) - 1)) + start);                \
    }                                                                                              \
    IG_FUNCTION real ig_log_or_##real(real a, real finite) {                                       \
        real others = a == 0 ? -ig_infinity_##real() : ig_nan_##real();                            \
        real positive = a < ig_infinity_##real() ? finite : a;                                     \
        return a > 0 ? positive : others;                                                          \
    }                                                                                              \
    IG_FUNCTION real ig_log_##real(real a) {                                                       \
        real n, f = ig_significand_##real(a, &n) - 1, s = f / (f + 2), z = s * s;                  \
        real rest = s * (f - z * ((real)2 / 3 + z * ig_atanh_tail_##real(z)));                     \
        return ig_log_or_##real(a, n * IG_LN2_HIGH_##real + (f - (rest - n * IG_LN2_LOW_##real))); \
    }                                                                                              \
    IG_FUNCTION real ig_log1p_##real(real a) {                                                     \
        real sum = 1 + a, lost = a - (sum - 1);                                                    \
        return ig_with_sign_##real(ig_log_or_##real(sum, ig_log_##real(sum) + lost / sum), a);     \
    }

/* pow(a, b) is e^(b log(a)), and needs a logarithm with more digits than a float has. So values go
 * as sums of two floats, the second named `_low`. `ig_product_low` is what rounding a * b loses,
 * by Dekker's method. The result is rounded once, so a power that a float holds is exact. */
#define IG_DEFINE_POWER(real, word, digits, bias)                                                  \
    IG_FUNCTION real ig_product_low_##real(real a, real b) {                                       \
        word head = ~(word)0 << ((digits) / 2 + 1);                                                \
        real a_high = ig_##real##_from_bits(ig_##real##_to_bits(a) & head), a_low = a - a_high;    \
        real b_high = ig_##real##_from_bits(ig_##real##_to_bits(b) & head), b_low = b - b_high;    \
        return a_high * b_high - a * b + a_high * b_low + a_low * b_high + a_low * b_low;          \
    }                                                                                              \
    IG_FUNCTION real ig_long_log_##real(real a, real *log_low) {                                   \
        real n, m = ig_significand_##real(a, &n), f = m - 1, d = m + 1, s = f / d, z = s * s;      \
        real s_low = (f - s * d - ig_product_low_##real(s, d) - s * (m - (d - 1))) / d;            \
        real cube = z * s, term = cube * ((real)2 / 3);                                            \
        real cube_low = ig_product_low_##real(z, s) + ig_product_low_##real(s, s) * s;             \
        real term_low = (cube - term - term * 0.5F + cube_low) * ((real)2 / 3);                    \
        real part = 2 * s + term, whole = n * IG_LN2_HIGH_##real, sum = whole + part;              \
        real low = (2 * s - part + term) + term_low + 2 * s_low * (1 + z + z * z) +                \
                   (whole - sum + part) + n * IG_LN2_LOW_##real +                                  \
                   cube * z * ig_atanh_tail_##real(z);                                             \
        *log_low = sum - (sum + low) + low;                                                        \
        return ig_log_or_##real(a, sum + low);                                                     \
    }                                                                                              \
    IG_FUNCTION real ig_long_exp_##real(real a, real a_low) {                                      \
        real x = ig_exp_domain_##real(a), shifter = ig_shifter_##real(2 * (bias));                 \
        real shifted = x * (1 / IG_LN2(real)) + shifter, n = shifted - shifter;                    \
        real r_high = x - n * IG_LN2_HIGH_##real, sum = 1 + r_high;                                \
        real r_low = (x == a ? a_low : 0) - n * IG_LN2_LOW_##real, r = r_high + r_low;             \
        real low = (1 - sum + r_high) + r_low + r * r * ig_exp_tail_##real(r);                     \
        return ig_scale_##real(sum + low, shifted);                                                \
    }                                                                                              \
    IG_FUNCTION real ig_pow_##real(real a, real b) {                                               \
        real base = ig_abs_##real(a), low, high = ig_long_log_##real(base, &low);                  \
        real power = ig_long_exp_##real(b * high, ig_product_low_##real(b, high) + b * low);       \
        power = ((base == 1) | (b == 0)) ? 1 : power;                                              \
        real if_whole =                                                                            \
            ig_floor_##real(b * 0.5F) * 2 == b ? power : ig_with_sign_##real(power, a);            \
        real if_fraction = ((a < 0) & (base < ig_infinity_##real())) ? ig_nan_##real() : power;    \
        return ig_floor_##real(b) == b ? if_whole : if_fraction;                                   \
    }

/* An angle is n quarter turns and a rest r of at most about pi / 4. Below IG_FAR_ANGLE, pi / 2 is
 * subtracted in parts whose products with n are exact (Cody and Waite). */
#define IG_FAR_ANGLE_f32 65536
#define IG_FAR_ANGLE_f64 1048576

IG_FUNCTION f32 ig_less_quarter_turns_f32(f32 a, f32 n) {
    f32 rest = a - n * 0x1.92p0F - n * 0x1.FCp-12F + n * 0x1.58p-21F;
    return rest - n * 0x1.1p-30F - n * 0x1.68C234p-39F;
}
#if IG_HAS_F64
IG_FUNCTION f64 ig_less_quarter_turns_f64(f64 a, f64 n) {
    f64 rest = a - n * 0x1.921FB544p0 - n * 0x1.0B4611A6p-34;
    return rest - n * 0x1.3198A2Ep-69 - n * 0x1.B839A252049C1p-104;
}
#endif

/* 1 / (2 pi), in words of 64 bits. Word 0 is before the point. An array would need an address
 * space. */
IG_FUNCTION u64 ig_turns_word(int word) {
    switch (word) {
    case 1: return 0x28BE60DB9391054AUL;
    case 2: return 0x7F09D5F47D4D3770UL;
    case 3: return 0x36D8A5664F10E410UL;
    case 4: return 0x7F9458EAF7AEF158UL;
    case 5: return 0x6DC91B8E909374B8UL;
    case 6: return 0x01924BBA82746487UL;
    case 7: return 0x3F877AC72C4A69CFUL;
    case 8: return 0xBA208D7D4BAED121UL;
    case 9: return 0x3A671C09AD17DF90UL;
    case 10: return 0x4E64758E60D4CE7DUL;
    case 11: return 0x272117E2EF7E4A0EUL;
    case 12: return 0xC7FE25FFF7816603UL;
    case 13: return 0xFBCBC462D6829B47UL;
    case 14: return 0xDB4D9FB3C9F2C26DUL;
    case 15: return 0xD3D18FD9A797FA8BUL;
    case 16: return 0x5D49EEB1FAF97C5EUL;
    case 17: return 0xCF41CE7DE294A4BAUL;
    case 18: return 0x9AFED7EC47E35742UL;
    case 19: return 0x1580CC11BF1EDAEAUL;
    default: return 0;
    }
}

/* The word that follows the point in 2^exponent / (2 pi), for an exponent of -64 or more. */
IG_FUNCTION u64 ig_turns_fraction(int exponent) {
    int word = (exponent + 64) / 64, shift = (exponent + 64) % 64;
    return ig_turns_word(word) << shift | ig_turns_word(word + 1) >> 1 >> (63 - shift);
}

/* Payne and Hanek's reduction of the angle m 2^exponent, which drops the whole turns unseen. It
 * gives n, and the size of r as `rest` / 2^`places`. No float leaves 64 leading zeros in r. */
typedef struct ig_reduced_angle {
    u64 n, rest;
    int places, negative;
} ig_reduced_angle;

IG_FUNCTION ig_reduced_angle ig_reduce_angle(u64 m, int exponent) {
    u64 middle = ig_turns_fraction(exponent + 64);
    u64 low = m * middle + ig_mul_high_u64(m, ig_turns_fraction(exponent + 128));
    u64 high = m * ig_turns_fraction(exponent) + ig_mul_high_u64(m, middle) + (low < m * middle);
    u64 flip = 0 - (high >> 61 & 1), upper = (high << 2 | low >> 62) ^ flip,
        lower = low << 2 ^ flip;
    int zeros = (int)ig_leading_zeros_u64(upper | 1);
    u64 top = upper << zeros | lower >> 1 >> (63 - zeros), quarter_of_pi = 0xC90FDAA22168C235UL;
    ig_reduced_angle angle = {(high >> 62) - flip, ig_mul_high_u64(top, quarter_of_pi) >> 1,
                              62 + zeros, flip != 0};
    return angle;
}

/* `ig_sine` is sin(r + n pi / 2). The near and far ones take the size of an angle, and add
 * `quarters` to its n. The near forms have no branch, so that a loop over them vectorises. */
#define IG_DEFINE_SINES(real, word, digits, bias)                                                  \
    IG_FUNCTION real ig_sine_##real(real r, word n) {                                              \
        real z = r * r, sine = r + r * z * ig_sin_tail_##real(z);                                  \
        real cosine = 1 + z * (z * ig_cos_tail_##real(z) - 0.5F);                                  \
        word sign = n >> 1 << (8 * sizeof n - 1);                                                  \
        return ig_##real##_from_bits(ig_##real##_to_bits(n & 1 ? cosine : sine) ^ sign);           \
    }                                                                                              \
    IG_FUNCTION real ig_near_sine_##real(real size, word quarters) {                               \
        real shifter = ig_shifter_##real(0), shifted = size * 0.63661975F + shifter;               \
        real r = ig_less_quarter_turns_##real(size, shifted - shifter);                            \
        return ig_sine_##real(r, ig_##real##_to_bits(shifted) + quarters);                         \
    }                                                                                              \
    IG_FUNCTION real ig_far_sine_##real(real size, word quarters) {                                \
        word bits = ig_##real##_to_bits(size), unit = (word)1 << (digits);                         \
        ig_reduced_angle angle =                                                                   \
            ig_reduce_angle(bits % unit + unit, (int)(bits / unit) - (bias) - (digits));           \
        real r = (real)(i64)angle.rest * ig_two_to_##real(-angle.places);                          \
        return ig_sine_##real(angle.negative ? -r : r, (word)angle.n + quarters) + (size - size);  \
    }                                                                                              \
    IG_FUNCTION int ig_is_far_##real(real a) { return ig_abs_##real(a) >= IG_FAR_ANGLE_##real; }   \
    IG_FUNCTION word ig_half_turn_if_negative_##real(real a) {                                     \
        return ig_##real##_to_bits(a) >> (8 * sizeof a - 1) << 1;                                  \
    }                                                                                              \
    IG_FUNCTION real ig_near_sin_##real(real a) {                                                  \
        return ig_near_sine_##real(ig_abs_##real(a), ig_half_turn_if_negative_##real(a));          \
    }                                                                                              \
    IG_FUNCTION real ig_near_cos_##real(real a) {                                                  \
        return ig_near_sine_##real(ig_abs_##real(a), 1);                                           \
    }                                                                                              \
    IG_FUNCTION real ig_sin_##real(real a) {                                                       \
        if (!ig_is_far_##real(a)) return ig_near_sin_##real(a);                                    \
        return ig_far_sine_##real(ig_abs_##real(a), ig_half_turn_if_negative_##real(a));           \
    }                                                                                              \
    IG_FUNCTION real ig_cos_##real(real a) {                                                       \
        return ig_is_far_##real(a) ? ig_far_sine_##real(ig_abs_##real(a), 1)                       \
                                   : ig_near_cos_##real(a);                                        \
    }

#define IG_DEFINE_TRANSCENDENTALS(real, word, digits, bias)                                        \
    IG_DEFINE_EXPONENTIALS(real, word, digits, bias)                                               \
    IG_DEFINE_LOGARITHM(real, word, digits, bias)                                                  \
    IG_DEFINE_POWER(real, word, digits, bias)                                                      \
    IG_DEFINE_SINES(real, word, digits, bias)

IG_DEFINE_TRANSCENDENTALS(f32, u32, 23, 127)
#if IG_HAS_F64
IG_DEFINE_TRANSCENDENTALS(f64, u64, 52, 1023)
#endif

#endif
