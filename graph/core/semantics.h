/* What each elementwise op computes: `ig_<op>_<dtype>`, for the rows of the op table.
 *
 * Constant folding, the interpreter and all generated source use these functions, so this file is
 * at once C11, CUDA and OpenCL C. A GPU prelude defines IG_PRELUDE, the types, IG_FUNCTION and the
 * primitives of the first block. Every function is total: a divisor of 0 or a negative exponent
 * gives some value and never traps, and a separate check reports the fault.
 *
 * The float functions use only operations that IEEE 754 defines exactly, never fused, so they give
 * the same bits however they are vectorised. Only the sign and payload of a NaN are left open. */
#ifndef INGOT_GRAPH_CORE_SEMANTICS_H
#define INGOT_GRAPH_CORE_SEMANTICS_H

#ifndef IG_PRELUDE
typedef __INT8_TYPE__ i8;
typedef __INT16_TYPE__ i16;
typedef __INT32_TYPE__ i32;
typedef __INT64_TYPE__ i64;
typedef __UINT8_TYPE__ u8;
typedef __UINT16_TYPE__ u16;
typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64;
typedef float f32;
typedef double f64;
#define IG_FUNCTION static inline __attribute__((always_inline, unused))
#define IG_HAS_F64 1
#define IG_POPCOUNT_32(a) __builtin_popcount(a)
#define IG_POPCOUNT_64(a) __builtin_popcountll(a)
#define IG_LEADING_ZEROS_32(a) ((a) ? __builtin_clz(a) : 32)
#define IG_LEADING_ZEROS_64(a) ((a) ? __builtin_clzll(a) : 64)
#define IG_CUT_16(type, a) (type)(a)  /* to its low 16 bits */
#define IG_MUL_WIDE(a, b) ((a) * (b)) /* of two numbers below 2^32, as a u64 */
/* CPUs divide vectors of floats but not of integers. A float with more digits than the operands
 * cannot round a quotient across a whole number, so cutting it is exact. */
#define IG_QUOTIENT_16(type, a, b) (type)(i32)((f32)(a) / (f32)(b))
#define IG_QUOTIENT_32(type, a, b) (type)((f64)(a) / (f64)(b))
#ifdef __AVX512DQ__
/* These vectorise, where one wide product or division would keep its whole loop scalar. */
IG_FUNCTION u64 ig_high_product(u64 a, u64 b) {
    u64 a_low = (u32)a, a_high = a >> 32, b_low = (u32)b, b_high = b >> 32;
    u64 middle = a_high * b_low + (a_low * b_low >> 32);
    return a_high * b_high + (middle >> 32) + ((a_low * b_high + (u32)middle) >> 32);
}
/* The reciprocal is lowered by more than all the roundings together, so no guess is too high. The
 * first is short by under 2^16, and the second then by at most 1. */
IG_FUNCTION u64 ig_quotient_of_u64(u64 a, u64 b) {
    f64 reciprocal = (1 - 0x1p-49) / (f64)b;
    u64 quotient = (u64)((f64)a * reciprocal);
    quotient += (u64)((f64)(a - quotient * b) * reciprocal);
    return quotient + (a - quotient * b >= b);
}
IG_FUNCTION i64 ig_quotient_of_i64(i64 a, i64 b) {
    u64 quotient = ig_quotient_of_u64(a < 0 ? 0 - (u64)a : (u64)a, b < 0 ? 0 - (u64)b : (u64)b);
    return (i64)((a ^ b) < 0 ? 0 - quotient : quotient);
}
#define IG_MUL_HIGH_I64(a, b)                                                                      \
    (i64)(ig_high_product((u64)(a), (u64)(b)) - (u64)((a) >> 63 & (b)) - (u64)((b) >> 63 & (a)))
#define IG_MUL_HIGH_U64 ig_high_product
#define IG_QUOTIENT_64(type, a, b) ig_quotient_of_##type(a, b)
#else
#define IG_MUL_HIGH_I64(a, b) (i64)(__extension__(__int128)(a) * (b) >> 64)
#define IG_MUL_HIGH_U64(a, b) (u64)(__extension__(unsigned __int128)(a) * (b) >> 64)
#endif
#define IG_DEFINE_BIT_CASTS(real, word)                                                            \
    typedef union {                                                                                \
        word bits;                                                                                 \
        real value;                                                                                \
    } ig_either_##real;                                                                            \
    IG_FUNCTION real ig_##real##_from_bits(word a) { return (ig_either_##real){.bits = a}.value; } \
    IG_FUNCTION word ig_##real##_to_bits(real a) { return (ig_either_##real){.value = a}.bits; }
IG_DEFINE_BIT_CASTS(f32, u32)
IG_DEFINE_BIT_CASTS(f64, u64)
/* C's sqrt, floor, ceil or rint, for a float type. */
#define IG_MATH_f32(function, a) __builtin_##function##f(a)
#define IG_MATH_f64(function, a) __builtin_##function(a)
#endif

#define IG_CUT_8(type, a) (type)(a)
#define IG_CUT_32 IG_CUT_8
#define IG_CUT_64 IG_CUT_8
#define IG_QUOTIENT_8 IG_QUOTIENT_16
#ifndef IG_QUOTIENT_64
#define IG_QUOTIENT_64(type, a, b) ((a) / (b))
#endif

/* Philox4x32-10 (Salmon and others, 2011). Each u64 is two of its words, the first in the low half.
 * `low` and `high` are the counter; the result is the block's high half if `upper`, else its
 * low. */
#define IG_PHILOX_ROUNDS 10
#define IG_PHILOX_MULTIPLIER_0 0xD2511F53U
#define IG_PHILOX_MULTIPLIER_1 0xCD9E8D57U
#define IG_PHILOX_BUMP_0 0x9E3779B9U
#define IG_PHILOX_BUMP_1 0xBB67AE85U
IG_FUNCTION u64 ig_philox_block(u64 low, u64 high, u64 key, int upper) {
    const u64 mask = 0xFFFFFFFFU;
    u64 word0 = low & mask, word1 = low >> 32, word2 = high & mask, word3 = high >> 32;
    for (u64 turn = 0; turn < IG_PHILOX_ROUNDS; turn++) {
        u64 first = IG_MUL_WIDE(word0, IG_PHILOX_MULTIPLIER_0);
        u64 second = IG_MUL_WIDE(word2, IG_PHILOX_MULTIPLIER_1);
        word0 = (second >> 32 ^ word1 ^ (key + turn * IG_PHILOX_BUMP_0)) & mask;
        word2 = (first >> 32 ^ word3 ^ ((key >> 32) + turn * IG_PHILOX_BUMP_1)) & mask;
        word1 = second;
        word3 = first;
    }
    return upper ? word3 << 32 | word2 : word1 << 32 | word0;
}

/* A compiler that meets both halves of one block computes it once. */
IG_FUNCTION u64 ig_philox_u64(u64 a, u64 b) { return ig_philox_block(a, 0, b, 0); }
IG_FUNCTION u64 ig_philox_upper_u64(u64 a, u64 b) { return ig_philox_block(a, 0, b, 1); }

#define IG_DEFINE_COMPARISONS(type)                                                                \
    IG_FUNCTION u8 ig_equal_##type(type a, type b) { return a == b; }                              \
    IG_FUNCTION u8 ig_not_equal_##type(type a, type b) { return a != b; }                          \
    IG_FUNCTION u8 ig_greater_##type(type a, type b) { return a > b; }                             \
    IG_FUNCTION u8 ig_greater_equal_##type(type a, type b) { return a >= b; }                      \
    IG_FUNCTION u8 ig_lower_##type(type a, type b) { return a < b; }                               \
    IG_FUNCTION u8 ig_lower_equal_##type(type a, type b) { return a <= b; }

/* Squares a fixed number of times, so that it vectorises. By then the square of an even base is 0,
 * and that of an odd one is 1 + t with t^4 = 0, so four terms of the binomial series give the rest
 * of the power. `third` is the inverse of 3. */
#define IG_DEFINE_POWI(type, bits, word)                                                           \
    IG_FUNCTION type ig_powi_##type(type a, type b) {                                              \
        word power = 1, square = (word)a, rest = (u##bits)b, third = ~(word)0 / 3 * 2 + 1;         \
        for (int step = 0; step < ((bits) < 32 ? 4 : (bits) / 4 - 2); step++) {                    \
            power *= rest & 1 ? square : 1;                                                        \
            square *= square;                                                                      \
            rest >>= 1;                                                                            \
        }                                                                                          \
        word t = square - 1, pairs = (rest >> 1) * ((rest - 1) | 1);                               \
        word series = 1 + t * (rest + t * pairs * (1 + t * (rest - 2) * third));                   \
        return (type)(power * (square & 1 ? series : (word)(rest == 0)));                          \
    }

/* `word` is unsigned and at least 32 bits wide, so that nothing promotes to int and overflows. */
#define IG_DEFINE_COMMON(type, bits, word, word_bits)                                              \
    IG_FUNCTION type ig_add_##type(type a, type b) {                                               \
        return IG_CUT_##bits(type, (word)a + (word)b);                                             \
    }                                                                                              \
    IG_FUNCTION type ig_sub_##type(type a, type b) {                                               \
        return IG_CUT_##bits(type, (word)a - (word)b);                                             \
    }                                                                                              \
    IG_FUNCTION type ig_mul_##type(type a, type b) {                                               \
        return IG_CUT_##bits(type, (word)a * (word)b);                                             \
    }                                                                                              \
    IG_FUNCTION type ig_neg_##type(type a) { return IG_CUT_##bits(type, 0 - (word)a); }            \
    IG_FUNCTION type ig_minimum_##type(type a, type b) { return (type)(a < b ? a : b); }           \
    IG_FUNCTION type ig_maximum_##type(type a, type b) { return (type)(a > b ? a : b); }           \
    IG_FUNCTION type ig_bitwise_and_##type(type a, type b) { return (type)(a & b); }               \
    IG_FUNCTION type ig_bitwise_or_##type(type a, type b) { return (type)(a | b); }                \
    IG_FUNCTION type ig_bitwise_xor_##type(type a, type b) { return (type)(a ^ b); }               \
    IG_FUNCTION type ig_bitwise_not_##type(type a) { return (type)~a; }                            \
    IG_FUNCTION type ig_bitwise_left_shift_##type(type a, type b) {                                \
        return (type)((word)a << (b & ((bits)-1)));                                                \
    }                                                                                              \
    IG_FUNCTION type ig_bitwise_right_shift_##type(type a, type b) {                               \
        return (type)(a >> (b & ((bits)-1)));                                                      \
    }                                                                                              \
    IG_DEFINE_COMPARISONS(type)                                                                    \
    IG_FUNCTION type ig_distance_##type(type a, type b) {                                          \
        return ig_sub_##type(ig_maximum_##type(a, b), ig_minimum_##type(a, b));                    \
    }                                                                                              \
    IG_FUNCTION type ig_average_##type(type a, type b) { /* halves round up */                     \
        return ig_sub_##type((type)(a | b), (type)((type)(a ^ b) >> 1));                           \
    }                                                                                              \
    IG_FUNCTION type ig_rotate_##type(type a, type b) { /* to the left */                          \
        word own = (u##bits)a, count = (word)b & ((bits)-1);                                       \
        return (type)(own << count | own >> ((0 - count) & ((bits)-1)));                           \
    }                                                                                              \
    IG_FUNCTION type ig_popcount_##type(type a) {                                                  \
        return (type)IG_POPCOUNT_##word_bits((word)(u##bits)a);                                    \
    }                                                                                              \
    IG_FUNCTION type ig_leading_zeros_##type(type a) {                                             \
        return (type)(IG_LEADING_ZEROS_##word_bits((word)(u##bits)a) - ((word_bits) - (bits)));    \
    }                                                                                              \
    IG_DEFINE_POWI(type, bits, word)

#define IG_DEFINE_UNSIGNED(type, bits, word, word_bits)                                            \
    IG_DEFINE_COMMON(type, bits, word, word_bits)                                                  \
    IG_FUNCTION type ig_abs_##type(type a) { return a; }                                           \
    IG_FUNCTION type ig_add_saturating_##type(type a, type b) {                                    \
        return ig_add_##type(a, ig_minimum_##type(b, (type)~a));                                   \
    }                                                                                              \
    IG_FUNCTION type ig_sub_saturating_##type(type a, type b) {                                    \
        return ig_sub_##type(ig_maximum_##type(a, b), b);                                          \
    }                                                                                              \
    IG_FUNCTION type ig_sign_##type(type a) { return a != 0; }                                     \
    IG_FUNCTION type ig_div_##type(type a, type b) {                                               \
        type divisor = (type)(b | (b == 0));                                                       \
        return IG_QUOTIENT_##bits(type, a, divisor);                                               \
    }                                                                                              \
    IG_FUNCTION type ig_floor_div_##type(type a, type b) { return ig_div_##type(a, b); }           \
    IG_FUNCTION type ig_remainder_##type(type a, type b) {                                         \
        return ig_sub_##type(a, ig_mul_##type(ig_div_##type(a, b), b));                            \
    }

/* Dividing by -1 is a negation, which wraps where the machine's division would trap. */
#define IG_DEFINE_SIGNED(type, bits, word, word_bits)                                              \
    IG_DEFINE_COMMON(type, bits, word, word_bits)                                                  \
    IG_FUNCTION type ig_abs_##type(type a) { return (type)(a < 0 ? ig_neg_##type(a) : a); }        \
    IG_FUNCTION type ig_add_saturating_##type(type a, type b) {                                    \
        const type highest = (type)((u##bits) ~(word)0 >> 1);                                      \
        b = ig_maximum_##type(b, ig_sub_##type((type)~highest, ig_minimum_##type(a, 0)));          \
        b = ig_minimum_##type(b, ig_sub_##type(highest, ig_maximum_##type(a, 0)));                 \
        return ig_add_##type(a, b);                                                                \
    }                                                                                              \
    IG_FUNCTION type ig_sub_saturating_##type(type a, type b) {                                    \
        const type highest = (type)((u##bits) ~(word)0 >> 1);                                      \
        b = ig_maximum_##type(b, ig_sub_##type(ig_maximum_##type(a, -1), highest));                \
        b = ig_minimum_##type(b, ig_sub_##type(ig_minimum_##type(a, -1), (type)~highest));         \
        return ig_sub_##type(a, b);                                                                \
    }                                                                                              \
    IG_FUNCTION type ig_sign_##type(type a) { return (type)((a > 0) - (a < 0)); }                  \
    IG_FUNCTION type ig_div_##type(type a, type b) {                                               \
        type negate = (type)(0 - (b == -1));                                                       \
        type divisor = (type)((b | (b == 0)) + (negate & 2));                                      \
        type quotient = IG_QUOTIENT_##bits(type, a, divisor);                                      \
        return ig_sub_##type((type)(quotient ^ negate), negate);                                   \
    }                                                                                              \
    IG_FUNCTION type ig_floor_div_##type(type a, type b) {                                         \
        type quotient = ig_div_##type(a, b);                                                       \
        type rest = ig_sub_##type(a, ig_mul_##type(quotient, b));                                  \
        return ig_sub_##type(quotient, (type)((rest != 0) & ((rest ^ b) < 0)));                    \
    }                                                                                              \
    IG_FUNCTION type ig_remainder_##type(type a, type b) {                                         \
        return ig_sub_##type(a, ig_mul_##type(ig_floor_div_##type(a, b), b));                      \
    }

IG_DEFINE_UNSIGNED(u8, 8, u32, 32)
IG_DEFINE_UNSIGNED(u16, 16, u32, 32)
IG_DEFINE_UNSIGNED(u32, 32, u32, 32)
IG_DEFINE_UNSIGNED(u64, 64, u64, 64)
IG_DEFINE_SIGNED(i8, 8, u32, 32)
IG_DEFINE_SIGNED(i16, 16, u32, 32)
IG_DEFINE_SIGNED(i32, 32, u32, 32)
IG_DEFINE_SIGNED(i64, 64, u64, 64)

/* The upper half of the full product. */
#define IG_DEFINE_MUL_HIGH(type, bits, twice)                                                      \
    IG_FUNCTION type ig_mul_high_##type(type a, type b) {                                          \
        return (type)((twice)a * (twice)b >> (bits));                                              \
    }

IG_DEFINE_MUL_HIGH(u8, 8, u32)
IG_DEFINE_MUL_HIGH(u16, 16, u32)
IG_DEFINE_MUL_HIGH(u32, 32, u64)
IG_DEFINE_MUL_HIGH(i8, 8, i32)
IG_DEFINE_MUL_HIGH(i16, 16, i32)
IG_DEFINE_MUL_HIGH(i32, 32, i64)
IG_FUNCTION u64 ig_mul_high_u64(u64 a, u64 b) { return IG_MUL_HIGH_U64(a, b); }
IG_FUNCTION i64 ig_mul_high_i64(i64 a, i64 b) { return IG_MUL_HIGH_I64(a, b); }

/* The product of two Q15 fractions, rounded to the nearest. */
IG_FUNCTION i16 ig_mul_high_rounded_i16(i16 a, i16 b) {
    return (i16)((((i32)a * (i32)b >> 14) + 1) >> 1);
}

/* The bits of the f32 that equals the f16 in the low half of `a`. A subnormal one is a count of
 * 2^-24. A NaN keeps its payload and becomes quiet, as processors have it. */
IG_FUNCTION u32 ig_from_half_u32(u32 a) {
    u32 magnitude = a & 0x7FFF, bits = (magnitude << 13) + ((127 - 15) << 23);
    bits = magnitude < 0x400 ? ig_f32_to_bits((f32)(i32)magnitude * 0x1p-24F) : bits;
    bits |= magnitude >= 0x7C00 ? 0x7F800000U : 0;
    bits |= magnitude > 0x7C00 ? 0x400000U : 0;
    return bits | (a & 0x8000) << 16;
}

/* The nearest f16 to the f32 that has these bits, with ties to even. Adding 0.5 rounds one that
 * will be subnormal. A NaN keeps only its sign. */
IG_FUNCTION u32 ig_to_half_u32(u32 a) {
    u32 magnitude = a & 0x7FFFFFFF, bits = magnitude - ((127 - 15) << 23);
    bits = ig_minimum_u32((bits + 0xFFF + (bits >> 13 & 1)) >> 13, 0x7C00);
    u32 subnormal = ig_f32_to_bits(ig_f32_from_bits(magnitude) + 0.5F) - (126 << 23);
    bits = magnitude < (127 - 14) << 23 ? subnormal : bits;
    return (magnitude > 0x7F800000 ? 0x7E00 : bits) | (a >> 16 & 0x8000);
}

/* The same for bf16. */
IG_FUNCTION u32 ig_to_bfloat_u32(u32 a) {
    u32 bits = (a + 0x7FFF + (a >> 16 & 1)) >> 16;
    return (a & 0x7FFFFFFF) > 0x7F800000 ? (a >> 16 & 0x8000) | 0x7FC0 : bits;
}

/* a / b, for b above 2: in f32 where |a| < 2^21, and in f64 for any a. The reciprocal is raised
 * just enough for an exact multiple not to fall short, and too little to carry any other. */
IG_FUNCTION f32 ig_raised_reciprocal_f32(i32 b) {
    return 0x1.000004p0F / (f32)ig_maximum_i32(b, 3);
}
IG_FUNCTION i32 ig_div_in_f32_i32(i32 a, i32 b) {
    return (i32)((f32)a * ig_raised_reciprocal_f32(b));
}
#if IG_HAS_F64
IG_FUNCTION f64 ig_raised_reciprocal_f64(i32 b) {
    return 0x1.0000000001p0 / (f64)ig_maximum_i32(b, 3);
}
IG_FUNCTION i32 ig_div_in_f64_i32(i32 a, i32 b) {
    return (i32)((f64)a * ig_raised_reciprocal_f64(b));
}
#endif

/* Casts. From a float to an integer, `ig_<integer>_from_<float>` cuts toward zero and saturates,
 * and NaN gives 0. A cast to bool is `!= 0`. Every other cast is C's own. `beyond` is the power of
 * two just past the highest value, which both floats hold exactly. */
#define IG_DEFINE_SATURATE(type, real, lowest, highest, beyond)                                    \
    IG_FUNCTION type ig_##type##_from_##real(real a) {                                             \
        real inside = ((a > (real)(lowest)) & (a < (real)(beyond))) ? a : 0;                       \
        type cut = (type)inside;                                                                   \
        cut = (type)(a <= (real)(lowest) ? (type)(lowest) : cut);                                  \
        return (type)(a >= (real)(beyond) ? (type)(highest) : cut);                                \
    }

/* The same for 8 and 16 bits. It limits the magnitude by its bits, and so needs fewer masks. */
#define IG_DEFINE_CLAMP(type, real, word, lowest, highest)                                         \
    IG_FUNCTION type ig_##type##_from_##real(real a) {                                             \
        word bits = ig_##real##_to_bits(a), magnitude = bits & ~(word)0 >> 1,                      \
             sign = bits ^ magnitude;                                                              \
        magnitude = magnitude > ig_##real##_to_bits(ig_infinity_##real()) ? 0 : magnitude;         \
        magnitude = ig_minimum_##word(magnitude, ig_##real##_to_bits((real)65536));                \
        i32 cut = (i32)ig_##real##_from_bits(sign | magnitude);                                    \
        return (type)ig_minimum_i32(ig_maximum_i32(cut, lowest), highest);                         \
    }

#define IG_DEFINE_CASTS(real, word)                                                                \
    IG_DEFINE_CLAMP(u8, real, word, 0, 0xFF)                                                       \
    IG_DEFINE_CLAMP(u16, real, word, 0, 0xFFFF)                                                    \
    IG_DEFINE_SATURATE(u32, real, 0, 0xFFFFFFFFU, 4294967296.0F)                                   \
    IG_DEFINE_SATURATE(u64, real, 0, ~(u64)0, 18446744073709551616.0F)                             \
    IG_DEFINE_CLAMP(i8, real, word, -0x80, 0x7F)                                                   \
    IG_DEFINE_CLAMP(i16, real, word, -0x8000, 0x7FFF)                                              \
    IG_DEFINE_SATURATE(i32, real, -0x7FFFFFFF - 1, 0x7FFFFFFF, 2147483648.0F)                      \
    IG_DEFINE_SATURATE(i64, real, -0x7FFFFFFFFFFFFFFFL - 1, 0x7FFFFFFFFFFFFFFFL,                   \
                       9223372036854775808.0F)

/* Below, a float has `digits` bits after the point and an exponent offset by `bias`, and `word` is
 * the unsigned type of its width. minimum and maximum put -0 below +0 and give one NaN, so they are
 * commutative and associative bit for bit. */
#define IG_DEFINE_ARITHMETIC(real, word, digits, bias)                                             \
    IG_FUNCTION real ig_two_to_##real(int n) {                                                     \
        return ig_##real##_from_bits((word)(n + (bias)) << (digits));                              \
    }                                                                                              \
    IG_FUNCTION real ig_infinity_##real(void) { return ig_two_to_##real((bias) + 1); }             \
    IG_FUNCTION real ig_nan_##real(void) {                                                         \
        return ig_##real##_from_bits((word)(4 * (bias) + 3) << ((digits)-1));                      \
    }                                                                                              \
    IG_FUNCTION real ig_abs_##real(real a) {                                                       \
        return ig_##real##_from_bits(ig_##real##_to_bits(a) & ~(word)0 >> 1);                      \
    }                                                                                              \
    IG_FUNCTION real ig_with_sign_##real(real magnitude, real sign) {                              \
        return ig_##real##_from_bits(ig_##real##_to_bits(magnitude) |                              \
                                     (ig_##real##_to_bits(sign) & ~(~(word)0 >> 1)));              \
    }                                                                                              \
    IG_FUNCTION real ig_plain_nan_##real(real a) { return a != a ? ig_nan_##real() : a; }          \
    IG_FUNCTION real ig_add_##real(real a, real b) { return a + b; }                               \
    IG_FUNCTION real ig_sub_##real(real a, real b) { return a - b; }                               \
    IG_FUNCTION real ig_mul_##real(real a, real b) { return a * b; }                               \
    IG_FUNCTION real ig_div_##real(real a, real b) { return a / b; }                               \
    IG_FUNCTION real ig_neg_##real(real a) { return -a; }                                          \
    IG_FUNCTION real ig_sign_##real(real a) {                                                      \
        return ig_abs_##real(a) > 0 ? ig_with_sign_##real(1, a) : ig_abs_##real(a);                \
    }                                                                                              \
    IG_FUNCTION real ig_sqrt_##real(real a) { return IG_MATH_##real(sqrt, a); }                    \
    IG_FUNCTION real ig_floor_##real(real a) { return IG_MATH_##real(floor, a); }                  \
    IG_FUNCTION real ig_ceil_##real(real a) { return IG_MATH_##real(ceil, a); }                    \
    IG_FUNCTION real ig_round_##real(real a) { return IG_MATH_##real(rint, a); }                   \
    IG_FUNCTION real ig_minimum_##real(real a, real b) {                                           \
        word bits = ig_##real##_to_bits(a < b ? a : b) | ig_##real##_to_bits(b < a ? b : a);       \
        return ((a != a) | (b != b)) ? ig_nan_##real() : ig_##real##_from_bits(bits);              \
    }                                                                                              \
    IG_FUNCTION real ig_maximum_##real(real a, real b) {                                           \
        word bits = ig_##real##_to_bits(a > b ? a : b) & ig_##real##_to_bits(b > a ? b : a);       \
        return ((a != a) | (b != b)) ? ig_nan_##real() : ig_##real##_from_bits(bits);              \
    }                                                                                              \
    IG_DEFINE_COMPARISONS(real)

/* NumPy's remainder and floor division. Both start from the exact remainder of the magnitudes,
 * which is long division of their significands, as many bits at a time as a u64 has spare. */
#define IG_DEFINE_DIVISION(real, word, digits)                                                     \
    IG_FUNCTION real ig_leftover_##real(real a, real b) {                                          \
        real dividend = ig_abs_##real(a), divisor = ig_abs_##real(b);                              \
        if (!(dividend < ig_infinity_##real() && divisor > 0)) return ig_nan_##real();             \
        if (dividend < divisor) return a;                                                          \
        word top = ig_##real##_to_bits(dividend), bottom = ig_##real##_to_bits(divisor);           \
        word high = top >> (digits) ? top >> (digits) : 1;                                         \
        word low = bottom >> (digits) ? bottom >> (digits) : 1;                                    \
        u64 rest = top - ((high - 1) << (digits)), modulus = bottom - ((low - 1) << (digits));     \
        do {                                                                                       \
            word step = high - low < 63 - (digits) ? high - low : 63 - (digits);                   \
            rest = (rest << step) % modulus;                                                       \
            high -= step;                                                                          \
        } while (high > low);                                                                      \
        real fraction = (real)(i64)rest * ig_two_to_##real(-(digits));                             \
        return ig_with_sign_##real(fraction * ig_##real##_from_bits(low << (digits)), a);          \
    }                                                                                              \
    IG_FUNCTION real ig_remainder_##real(real a, real b) {                                         \
        real rest = ig_leftover_##real(a, b);                                                      \
        if (rest == 0) return ig_with_sign_##real(0, b);                                           \
        return (rest < 0) != (b < 0) ? rest + b : rest;                                            \
    }                                                                                              \
    IG_FUNCTION real ig_floor_div_##real(real a, real b) {                                         \
        if (b == 0) return a / b;                                                                  \
        real rest = ig_leftover_##real(a, b), quotient = (a - rest) / b;                           \
        if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;                                     \
        if (quotient == 0) return ig_with_sign_##real(0, a / b);                                   \
        real whole = ig_floor_##real(quotient);                                                    \
        return quotient - whole > 0.5F ? whole + 1 : whole;                                        \
    }

#define IG_DEFINE_FLOAT(real, word, digits, bias)                                                  \
    IG_DEFINE_ARITHMETIC(real, word, digits, bias)                                                 \
    IG_DEFINE_CASTS(real, word)                                                                    \
    IG_DEFINE_DIVISION(real, word, digits)

IG_DEFINE_FLOAT(f32, u32, 23, 127)
#if IG_HAS_F64
IG_DEFINE_FLOAT(f64, u64, 52, 1023)
#endif

#endif
