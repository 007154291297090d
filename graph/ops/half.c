#include "graph/ops/half.h"

#include <math.h>

#include "graph/core/record.h"
#include "ingot/create.h"
#include "ingot/elementwise.h"

enum { SIGN_BIT = 0x8000 };

double ig_half_value(ig_dtype dtype, ig_bits bits) {
    ig_float_format half = ig_format_of(dtype);
    uint64_t magnitude = bits % SIGN_BIT;
    int exponent = (magnitude >> half.digits ? (int)(magnitude >> half.digits) : 1) - half.bias;
    double size =
        ldexp((double)(magnitude - ig_power_bits(half, exponent - 1)), exponent - half.digits);
    if (magnitude >= ig_infinity_bits(half))
        size = magnitude == ig_infinity_bits(half) ? INFINITY : NAN;
    return bits & SIGN_BIT ? -size : size;
}

static ig_tensor *widen(ig_tensor *x) {
    ig_tensor *bits = ig_cast(ig_record_reinterpret(x, IG_U16), IG_U32);
    bits = x->header.dtype == IG_BF16 ? ig_bitwise_left_shift_scalar(bits, 16)
                                      : ig_record_unary("cast", IG_OP_FROM_HALF, bits);
    return ig_record_reinterpret(bits, IG_F32);
}

/* Drops the low bits of a magnitude, rounding to nearest and ties to even. */
static ig_tensor *round_off(ig_tensor *magnitude, int dropped) {
    ig_tensor *odd = ig_bitwise_and_scalar(ig_bitwise_right_shift_scalar(magnitude, dropped), 1);
    ig_tensor *raised = ig_add_scalar(ig_add(magnitude, odd), ((uint64_t)1 << (dropped - 1)) - 1);
    return ig_bitwise_right_shift_scalar(raised, dropped);
}

/* x is f32 or f64. What would be subnormal is rounded by adding a float whose last digit is worth
 * the least half. */
static ig_tensor *narrow(ig_tensor *x, ig_dtype dtype) {
    if (!x) return NULL;
    ig_float_format wide = ig_format_of(x->header.dtype), half = ig_format_of(dtype);
    int width = ig_width(x->header.dtype), dropped = wide.digits - half.digits,
        least = 1 - half.bias;
    ig_dtype word = ig_integer_dtype(width, false);
    ig_tensor *size = ig_abs(x), *magnitude = ig_record_reinterpret(size, word);
    ig_tensor *bits = round_off(ig_sub_scalar(magnitude, ig_power_bits(wide, -half.bias)), dropped);
    if (wide.bias != half.bias) {
        ig_tensor *sum =
            ig_record_reinterpret(ig_add_scalar(size, ldexp(1, least + dropped)), word);
        bits = ig_mask_where(ig_minimum_scalar(bits, ig_infinity_bits(half)),
                             ig_lower_scalar(magnitude, ig_power_bits(wide, least)),
                             ig_sub_scalar(sum, ig_power_bits(wide, least + dropped)));
    }
    bits =
        ig_mask_fill(bits, ig_greater_scalar(magnitude, ig_infinity_bits(wide)), ig_nan_bits(half));
    ig_tensor *top = ig_bitwise_right_shift_scalar(ig_record_reinterpret(x, word), 8 * width - 16);
    bits = ig_bitwise_or(bits, ig_bitwise_and_scalar(top, SIGN_BIT));
    return ig_record_reinterpret(ig_cast(bits, IG_U16), dtype);
}

/* As `narrow`, for an f32 on a device that has an instruction for it. */
static ig_tensor *narrow_at_once(ig_tensor *x, ig_dtype dtype) {
    ig_tensor *bits = ig_record_unary("cast", dtype == IG_F16 ? IG_OP_TO_HALF : IG_OP_TO_BFLOAT,
                                      ig_record_reinterpret(x, IG_U32));
    return ig_record_reinterpret(ig_cast(bits, IG_U16), dtype);
}

/* An f32 that rounds to the same half as the integer x. What an f32 would round away becomes one
 * sticky bit first, so that nothing is rounded twice. */
static ig_tensor *integer_as_single(ig_tensor *x) {
    int width = ig_width(x->header.dtype), kept = ig_format_of(IG_F32).digits + 1;
    if (8 * width <= kept) return ig_cast(x, IG_F32);
    ig_dtype word = ig_integer_dtype(width, false);
    ig_tensor *magnitude = ig_cast(ig_abs(x), word);
    ig_tensor *zeros = ig_minimum_scalar(ig_leading_zeros(magnitude), 8 * width - kept);
    ig_tensor *low = ig_bitwise_right_shift(
        ig_full(x->device, word, IG_NO_DIMS, (uint64_t)ig_highest(word) >> kept), zeros);
    ig_tensor *sticky = ig_bitwise_or(magnitude, ig_add(ig_bitwise_and(magnitude, low), low));
    ig_tensor *single = ig_cast(ig_bitwise_and(sticky, ig_bitwise_not(low)), IG_F32);
    return ig_mask_where(single, ig_lower_scalar(x, 0), ig_neg(single));
}

ig_tensor *ig_cast_half(ig_tensor *x, ig_dtype dtype) {
    ig_composite composite = ig_composite_begin("cast", x->device);
    ig_dtype from = x->header.dtype;
    ig_tensor *real = ig_is_float(from) ? x : ig_is_half(from) ? widen(x) : integer_as_single(x);
    if (!ig_is_half(dtype)) return ig_composite_end(composite, ig_record_as(real, dtype));
    bool is_one_op = x->device->traits->rounds_to_halves && from != IG_F64;
    return ig_composite_end(composite, (is_one_op ? narrow_at_once : narrow)(real, dtype));
}
