/* Floats with an exponent that cannot overflow, in which the executors multiply rows. Like
 * transcendentals.h, which comes first, this file is at once C11, CUDA and OpenCL C. */
#ifndef INGOT_GRAPH_CORE_SCALED_H
#define INGOT_GRAPH_CORE_SCALED_H

#ifndef IG_PRELUDE
#include "graph/core/transcendentals.h"
#endif

/* An ig_scaled is significand 2^exponent. Once it is normalised, its significand is 1 or more and
 * under 2 in size, or else is 0, infinite or NaN, and then the exponent means nothing.
 *
 * ig_scaled_of         normalises any float
 * ig_normalised        normalises a number whose significand is not subnormal
 * ig_raw_product       multiplies, and leaves the significand to grow or shrink
 * ig_scaled_product    multiplies and normalises
 * ig_scaled_value      rounds once to a float, if the significand is within 2^(bias / 4) of 1.
 *                      One within 2^600 will do for a result that is then rounded from f64 to f32
 */
#define IG_DEFINE_SCALED(real, word, digits, bias)                                                 \
    typedef struct ig_scaled {                                                                     \
        real significand;                                                                          \
        i64 exponent;                                                                              \
    } ig_scaled;                                                                                   \
    IG_FUNCTION ig_scaled ig_scaled_by(real significand, i64 exponent) {                           \
        ig_scaled number = {significand, exponent};                                                \
        return number;                                                                             \
    }                                                                                              \
    IG_FUNCTION int ig_is_regular(real a) {                                                        \
        return (a != 0) & (ig_abs_##real(a) < ig_infinity_##real());                               \
    }                                                                                              \
    IG_FUNCTION ig_scaled ig_normalised(ig_scaled a) {                                             \
        word bits = ig_##real##_to_bits(a.significand);                                            \
        word field = bits & ig_##real##_to_bits(ig_infinity_##real());                             \
        real near_one = ig_##real##_from_bits((bits ^ field) | (word)(bias) << (digits));          \
        return ig_scaled_by(ig_is_regular(a.significand) ? near_one : a.significand,               \
                            a.exponent + (i64)(field >> (digits)) - (bias));                       \
    }                                                                                              \
    IG_FUNCTION ig_scaled ig_scaled_of(real a) {                                                   \
        int subnormal = ig_abs_##real(a) < ig_two_to_##real(1 - (bias));                           \
        return ig_normalised(ig_scaled_by(a * (subnormal ? ig_two_to_##real(digits) : 1),          \
                                          subnormal ? -(i64)(digits) : 0));                        \
    }                                                                                              \
    IG_FUNCTION ig_scaled ig_raw_product(ig_scaled a, ig_scaled b) {                               \
        return ig_scaled_by(a.significand * b.significand, a.exponent + b.exponent);               \
    }                                                                                              \
    IG_FUNCTION ig_scaled ig_scaled_product(ig_scaled a, ig_scaled b) {                            \
        return ig_normalised(ig_raw_product(a, b));                                                \
    }                                                                                              \
    IG_FUNCTION real ig_scaled_value(ig_scaled a) {                                                \
        i64 most = 2 * (i64)(bias), sum = a.exponent + most;                                       \
        word fields = (word)ig_minimum_i64(ig_maximum_i64(sum, 2), 2 * most);                      \
        return ig_scale_##real(a.significand, ig_##real##_from_bits(fields));                      \
    }

#if IG_HAS_F64
IG_DEFINE_SCALED(f64, u64, 52, 1023)
#else
IG_DEFINE_SCALED(f32, u32, 23, 127)
#endif

#endif
