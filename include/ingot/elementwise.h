/* Ops that compute each element from the same element of their operands.
 *
 * Operands broadcast as in NumPy, and must have one dtype and one device: ig_cast fuses, so it
 * costs nothing. They are integers, f32 or f64 unless an op says otherwise. A scalar is a plain
 * number, which is refused if the tensor's dtype cannot hold it; a float dtype rounds it. What is
 * refused as an integer scalar (a zero divisor, a negative exponent) is a fault as data: the read
 * fails with IG_DATA_FAULT. Floats never fault: they follow IEEE 754 and NumPy. */
#ifndef INGOT_ELEMENTWISE_H
#define INGOT_ELEMENTWISE_H

#include "types.h"

/* On integers these wrap modulo 2^width. */
IG_API ig_tensor *ig_add(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_add_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_sub(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_sub_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_mul(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_mul_scalar(ig_tensor *x, ig_scalar y);
/* The upper half of the exact product of two integers: (x * y) >> width. */
IG_API ig_tensor *ig_mul_high(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_mul_high_scalar(ig_tensor *x, ig_scalar y);

/* The product of two signed fixed-point fractions, as Arm's SQRDMULH gives it: the exact
 * (2 * x * y + 2^(width - 1)) >> width, but that MIN * MIN is MAX. It takes i8, i16 and i32. */
IG_API ig_tensor *ig_rounding_doubling_mul(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_rounding_doubling_mul_scalar(ig_tensor *x, ig_scalar y);

/* On integers, rounds toward zero, as C does; MIN / -1 is MIN. */
IG_API ig_tensor *ig_div(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_div_scalar(ig_tensor *x, ig_scalar y);
/* Rounds down, as NumPy's // does; MIN / -1 is MIN. */
IG_API ig_tensor *ig_floor_div(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_floor_div_scalar(ig_tensor *x, ig_scalar y);
/* What ig_floor_div leaves: it has the sign of y. */
IG_API ig_tensor *ig_remainder(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_remainder_scalar(ig_tensor *x, ig_scalar y);
/* x to the power y, wrapped; 0^0 is 1. A scalar y may be any integer that is not negative. On
 * floats this is ig_pow, and a scalar y may be any integer. */
IG_API ig_tensor *ig_powi(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_powi_scalar(ig_tensor *x, ig_scalar y);
/* The scalar on the left: x - y and x / y. */
IG_API ig_tensor *ig_scalar_sub(ig_scalar x, ig_tensor *y);
IG_API ig_tensor *ig_scalar_div(ig_scalar x, ig_tensor *y);

/* These wrap, so both leave MIN as it is. */
IG_API ig_tensor *ig_neg(ig_tensor *x);
IG_API ig_tensor *ig_abs(ig_tensor *x);
/* -1, 0 or 1; NaN for NaN. */
IG_API ig_tensor *ig_sign(ig_tensor *x);

/* These take f32 and f64. sqrt is correctly rounded, and docs/ops.md bounds the others' errors. */
IG_API ig_tensor *ig_exp(ig_tensor *x);
IG_API ig_tensor *ig_log(ig_tensor *x);
IG_API ig_tensor *ig_sqrt(ig_tensor *x);
IG_API ig_tensor *ig_tanh(ig_tensor *x);
IG_API ig_tensor *ig_erf(ig_tensor *x);
/* Of any finite angle, in radians. */
IG_API ig_tensor *ig_sin(ig_tensor *x);
IG_API ig_tensor *ig_cos(ig_tensor *x);
/* e^x - 1 and log(1 + x), which keep their digits near 0. */
IG_API ig_tensor *ig_expm1(ig_tensor *x);
IG_API ig_tensor *ig_log1p(ig_tensor *x);
/* 1 / sqrt(x), and 1 / (1 + e^-x) with a gradient that is never NaN. */
IG_API ig_tensor *ig_rsqrt(ig_tensor *x);
IG_API ig_tensor *ig_sigmoid(ig_tensor *x);
/* x to the power y, with the special cases of C's pow. */
IG_API ig_tensor *ig_pow(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_pow_scalar(ig_tensor *x, ig_scalar y);
/* To a whole number, in x's float dtype. ig_round takes halves to the even one. */
IG_API ig_tensor *ig_floor(ig_tensor *x);
IG_API ig_tensor *ig_ceil(ig_tensor *x);
IG_API ig_tensor *ig_round(ig_tensor *x);

/* The lesser and the greater of each pair. A NaN wins, and -0 is below +0. */
IG_API ig_tensor *ig_minimum(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_minimum_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_maximum(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_maximum_scalar(ig_tensor *x, ig_scalar y);
/* A bound beyond the dtype's range is allowed where it cuts nothing. min > max is refused. */
IG_API ig_tensor *ig_clamp(ig_tensor *x, ig_scalar min, ig_scalar max);
IG_API ig_tensor *ig_clamp_min(ig_tensor *x, ig_scalar min);
IG_API ig_tensor *ig_clamp_max(ig_tensor *x, ig_scalar max);

/* The bitwise ops refuse floats. On bool they are the logical ops. A scalar may fit the width
 * signed or unsigned, as ~0xFF does on u32. */
IG_API ig_tensor *ig_bitwise_and(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_bitwise_and_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_bitwise_or(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_bitwise_or_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_bitwise_xor(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_bitwise_xor_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_bitwise_not(ig_tensor *x);
/* The amount is y & (width - 1), and a scalar y may be any integer that is not negative. Signed
 * dtypes shift right arithmetically. */
IG_API ig_tensor *ig_bitwise_left_shift(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_bitwise_left_shift_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_bitwise_right_shift(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_bitwise_right_shift_scalar(ig_tensor *x, ig_scalar y);
/* x / 2^amount, rounded to the nearest and halves up. It never overflows. The amount is as above.
 */
IG_API ig_tensor *ig_rounding_right_shift(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_rounding_right_shift_scalar(ig_tensor *x, ig_scalar y);

/* The number of set bits, and of clear bits above the highest set one, in x's width and dtype. */
IG_API ig_tensor *ig_popcount(ig_tensor *x);
IG_API ig_tensor *ig_leading_zeros(ig_tensor *x);

/* Comparisons give bool, and take it too. Against integers, a scalar may be any integer: it
 * counts by its true value. */
IG_API ig_tensor *ig_equal(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_equal_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_not_equal(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_not_equal_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_greater(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_greater_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_greater_equal(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_greater_equal_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_lower(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_lower_scalar(ig_tensor *x, ig_scalar y);
IG_API ig_tensor *ig_lower_equal(ig_tensor *x, ig_tensor *y);
IG_API ig_tensor *ig_lower_equal_scalar(ig_tensor *x, ig_scalar y);

/* y where the bool mask is true, else x, in any dtype. A fault on either side fails the read, so
 * guard a divisor and not the quotient. */
IG_API ig_tensor *ig_mask_where(ig_tensor *x, ig_tensor *mask, ig_tensor *y);
IG_API ig_tensor *ig_mask_fill(ig_tensor *x, ig_tensor *mask, ig_scalar y);

/* Between any two dtypes. Integers keep their low bits or extend by their own sign; to bool is
 * `!= 0`; to a float rounds to nearest; from a float cuts toward zero and saturates, NaN giving 0.
 * f16 and bf16 count as floats here. */
IG_API ig_tensor *ig_cast(ig_tensor *x, ig_dtype dtype);

/* ig_cast, but an integer that an integer dtype cannot hold becomes its lowest or highest. */
IG_API ig_tensor *ig_cast_saturating(ig_tensor *x, ig_dtype dtype);

/* The same bytes as another dtype, as NumPy's view gives them. A new width rescales the last
 * dimension, whose bytes must then make whole elements. To bool, any byte but 0 is true. An
 * evaluated x shares its memory, so this waits for a deferred read that is computing x. */
IG_API ig_tensor *ig_bitcast(ig_tensor *x, ig_dtype dtype);

#ifndef __cplusplus
#define ig_add_scalar(x, y) ig_add_scalar(x, IG_SCALAR(y))
#define ig_sub_scalar(x, y) ig_sub_scalar(x, IG_SCALAR(y))
#define ig_mul_scalar(x, y) ig_mul_scalar(x, IG_SCALAR(y))
#define ig_mul_high_scalar(x, y) ig_mul_high_scalar(x, IG_SCALAR(y))
#define ig_rounding_doubling_mul_scalar(x, y) ig_rounding_doubling_mul_scalar(x, IG_SCALAR(y))
#define ig_rounding_right_shift_scalar(x, y) ig_rounding_right_shift_scalar(x, IG_SCALAR(y))
#define ig_div_scalar(x, y) ig_div_scalar(x, IG_SCALAR(y))
#define ig_floor_div_scalar(x, y) ig_floor_div_scalar(x, IG_SCALAR(y))
#define ig_remainder_scalar(x, y) ig_remainder_scalar(x, IG_SCALAR(y))
#define ig_powi_scalar(x, y) ig_powi_scalar(x, IG_SCALAR(y))
#define ig_pow_scalar(x, y) ig_pow_scalar(x, IG_SCALAR(y))
#define ig_minimum_scalar(x, y) ig_minimum_scalar(x, IG_SCALAR(y))
#define ig_maximum_scalar(x, y) ig_maximum_scalar(x, IG_SCALAR(y))
#define ig_bitwise_and_scalar(x, y) ig_bitwise_and_scalar(x, IG_SCALAR(y))
#define ig_bitwise_or_scalar(x, y) ig_bitwise_or_scalar(x, IG_SCALAR(y))
#define ig_bitwise_xor_scalar(x, y) ig_bitwise_xor_scalar(x, IG_SCALAR(y))
#define ig_bitwise_left_shift_scalar(x, y) ig_bitwise_left_shift_scalar(x, IG_SCALAR(y))
#define ig_bitwise_right_shift_scalar(x, y) ig_bitwise_right_shift_scalar(x, IG_SCALAR(y))
#define ig_equal_scalar(x, y) ig_equal_scalar(x, IG_SCALAR(y))
#define ig_not_equal_scalar(x, y) ig_not_equal_scalar(x, IG_SCALAR(y))
#define ig_greater_scalar(x, y) ig_greater_scalar(x, IG_SCALAR(y))
#define ig_greater_equal_scalar(x, y) ig_greater_equal_scalar(x, IG_SCALAR(y))
#define ig_lower_scalar(x, y) ig_lower_scalar(x, IG_SCALAR(y))
#define ig_lower_equal_scalar(x, y) ig_lower_equal_scalar(x, IG_SCALAR(y))
#define ig_scalar_sub(x, y) ig_scalar_sub(IG_SCALAR(x), y)
#define ig_scalar_div(x, y) ig_scalar_div(IG_SCALAR(x), y)
#define ig_clamp(x, min, max) ig_clamp(x, IG_SCALAR(min), IG_SCALAR(max))
#define ig_clamp_min(x, min) ig_clamp_min(x, IG_SCALAR(min))
#define ig_clamp_max(x, max) ig_clamp_max(x, IG_SCALAR(max))
#define ig_mask_fill(x, mask, y) ig_mask_fill(x, mask, IG_SCALAR(y))
#endif

#endif
