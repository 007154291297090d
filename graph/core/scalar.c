#include "graph/core/scalar.h"

/* significand * 2^exponent. Infinity and NaN are numbers too, above every finite double. */
typedef struct parts {
    bool is_negative, is_finite;
    uint64_t significand;
    int exponent;
} parts;

static inline parts take_apart(ig_scalar number) {
    uint64_t bits = number.as.u64;
    bool is_negative = number.kind != IG_SCALAR_UNSIGNED && bits >> 63;
    if (number.kind != IG_SCALAR_REAL)
        return (parts){is_negative, true, is_negative ? -bits : bits, 0};
    ig_float_format real = ig_format_of(IG_F64);
    uint64_t magnitude = bits & INT64_MAX;
    int exponent = (magnitude >> real.digits ? (int)(magnitude >> real.digits) : 1) - real.bias;
    return (parts){is_negative, magnitude < ig_infinity_bits(real),
                   magnitude - ig_power_bits(real, exponent - 1), exponent - real.digits};
}

/* The bits of a finite magnitude that is not 0, or more than infinity's if it is too large. */
static uint64_t round_magnitude(ig_float_format to, parts number) {
    int zeros = __builtin_clzll(number.significand), top = number.exponent + 63 - zeros;
    int exponent = top > 1 - to.bias ? top : 1 - to.bias;
    int dropped = 62 - to.digits + exponent - top;
    if (dropped > 63) return 0;
    uint64_t bits = number.significand << zeros;
    bits = bits >> 1 | (bits & 1); /* room for the carry; the last bit is sticky */
    bits += ((uint64_t)1 << (dropped - 1)) - 1 + (bits >> dropped & 1);
    return ig_power_bits(to, exponent - 1) + (bits >> dropped);
}

/* A NaN becomes quiet. It keeps what fits of its payload, but not in a half: as in a cast. */
static uint64_t infinity_or_nan(ig_dtype dtype, parts number) {
    ig_float_format to = ig_format_of(dtype), real = ig_format_of(IG_F64);
    uint64_t payload = number.significand % ((uint64_t)1 << real.digits);
    if (!payload) return ig_infinity_bits(to);
    return ig_nan_bits(to) | (ig_is_half(dtype) ? 0 : payload >> (real.digits - to.digits));
}

bool ig_round_scalar(ig_dtype dtype, ig_scalar number, ig_bits *bits) {
    ig_float_format to = ig_format_of(dtype);
    parts given = take_apart(number);
    uint64_t magnitude = !given.is_finite    ? infinity_or_nan(dtype, given)
                         : given.significand ? round_magnitude(to, given)
                                             : 0;
    *bits = (uint64_t)given.is_negative << (8 * ig_width(dtype) - 1) | magnitude;
    return magnitude < ig_infinity_bits(to) || !given.is_finite;
}

bool ig_whole_scalar(ig_scalar number, ig_wide *value) {
    parts given = take_apart(number);
    ig_wide size = given.significand;
    if (size && given.exponent + __builtin_ctzll(given.significand) < 0) return false;
    if (!given.is_finite && given.significand & (given.significand - 1)) return false;
    if (size && given.exponent + 63 - __builtin_clzll(given.significand) >= IG_WHOLE_BITS)
        size = (ig_wide)1 << IG_WHOLE_BITS;
    else if (size)
        size = given.exponent < 0 ? size >> -given.exponent : size << given.exponent;
    *value = given.is_negative ? -size : size;
    return true;
}
