/* Conversions of the host's numbers. They use integer instructions alone, so the ops that take a
 * scalar need not pay to set the floating-point mode. */
#ifndef INGOT_GRAPH_CORE_SCALAR_H
#define INGOT_GRAPH_CORE_SCALAR_H

#include "graph/core/dtype.h"

/* A binary float, with `digits` bits after the point and an exponent offset by `bias`. */
typedef struct ig_float_format {
    int digits, bias;
} ig_float_format;

/* For f32, f64 or a half. */
static inline ig_float_format ig_format_of(ig_dtype dtype) {
    static const ig_float_format formats[] = {{23, 127}, {52, 1023}, {10, 15}, {7, 127}};
    return formats[dtype - IG_F32];
}

/* The bits of 2^exponent, which is not subnormal. */
static inline uint64_t ig_power_bits(ig_float_format of, int exponent) {
    return (uint64_t)(exponent + of.bias) << of.digits;
}

static inline uint64_t ig_infinity_bits(ig_float_format of) {
    return ig_power_bits(of, of.bias + 1);
}

static inline uint64_t ig_nan_bits(ig_float_format of) {
    return ig_infinity_bits(of) | (uint64_t)1 << (of.digits - 1);
}

/* The nearest element of f32, f64 or a half, with ties to even. False if the rounding overflows. */
bool ig_round_scalar(ig_dtype dtype, ig_scalar number, ig_bits *bits);

/* Reals saturate at 2 to this power, which keeps both their order against any element and their low
 * 64 bits. */
enum { IG_WHOLE_BITS = 120 };

/* The number's value. False if it is a fraction or NaN. */
bool ig_whole_scalar(ig_scalar number, ig_wide *value);

#endif
