/* What each elementwise op computes: `ig_<op>_<dtype>`, for the rows of the op table.
 *
 * Constant folding, the interpreter and all generated source use these functions, so this file is
 * at once C11, CUDA and OpenCL C. A GPU prelude defines IG_PRELUDE, the types, IG_FUNCTION and the
 * primitives of the first block. Every function is total: a divisor of 0 or a negative exponent
 * gives some value and never traps, and a separate check reports the fault. */
#ifndef INGOT_GRAPH_SEMANTICS_H
#define INGOT_GRAPH_SEMANTICS_H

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
#define IG_MUL_HIGH_I64(a, b) (i64)(__extension__(__int128)(a) * (b) >> 64)
#define IG_MUL_HIGH_U64(a, b) (u64)(__extension__(unsigned __int128)(a) * (b) >> 64)
/* CPUs divide vectors of floats but not of integers. A float with more digits than the operands
 * cannot round a quotient across a whole number, so cutting it is exact. */
#define IG_QUOTIENT_16(type, a, b) (type)(i32)((f32)(a) / (f32)(b))
#define IG_QUOTIENT_32(type, a, b) (type)((f64)(a) / (f64)(b))
#endif

#define IG_QUOTIENT_8 IG_QUOTIENT_16
#define IG_QUOTIENT_64(type, a, b) ((a) / (b))

/* Philox4x32-10 (Salmon and others, 2011). Each u64 is two of its words, the first in the low half.
 * `low` and `high` are the counter; the result is the block's high half if `upper`, else its low.
 */
IG_FUNCTION u64 ig_philox_block(u64 low, u64 high, u64 key, int upper) {
    const u64 mask = 0xFFFFFFFFU;
    u64 word0 = low & mask, word1 = low >> 32, word2 = high & mask, word3 = high >> 32;
    for (u64 turn = 0; turn < 10; turn++) {
        u64 first = word0 * 0xD2511F53U, second = word2 * 0xCD9E8D57U;
        word0 = (second >> 32 ^ word1 ^ (key + turn * 0x9E3779B9U)) & mask;
        word2 = (first >> 32 ^ word3 ^ ((key >> 32) + turn * 0xBB67AE85U)) & mask;
        word1 = second;
        word3 = first;
    }
    return upper ? word3 << 32 | word2 : word1 << 32 | word0;
}

/* `word` is unsigned and at least 32 bits wide, so that nothing promotes to int and overflows. */
#define IG_DEFINE_COMMON(type, bits, word, word_bits)                                              \
    IG_FUNCTION type ig_add_##type(type a, type b) { return (type)((word)a + (word)b); }           \
    IG_FUNCTION type ig_sub_##type(type a, type b) { return (type)((word)a - (word)b); }           \
    IG_FUNCTION type ig_mul_##type(type a, type b) { return (type)((word)a * (word)b); }           \
    IG_FUNCTION type ig_neg_##type(type a) { return (type)(0 - (word)a); }                         \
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
    IG_FUNCTION u8 ig_equal_##type(type a, type b) { return a == b; }                              \
    IG_FUNCTION u8 ig_not_equal_##type(type a, type b) { return a != b; }                          \
    IG_FUNCTION u8 ig_greater_##type(type a, type b) { return a > b; }                             \
    IG_FUNCTION u8 ig_greater_equal_##type(type a, type b) { return a >= b; }                      \
    IG_FUNCTION u8 ig_lower_##type(type a, type b) { return a < b; }                               \
    IG_FUNCTION u8 ig_lower_equal_##type(type a, type b) { return a <= b; }                        \
    IG_FUNCTION type ig_distance_##type(type a, type b) {                                          \
        return ig_sub_##type(ig_maximum_##type(a, b), ig_minimum_##type(a, b));                    \
    }                                                                                              \
    IG_FUNCTION type ig_popcount_##type(type a) {                                                  \
        return (type)IG_POPCOUNT_##word_bits((word)(u##bits)a);                                    \
    }                                                                                              \
    IG_FUNCTION type ig_leading_zeros_##type(type a) {                                             \
        return (type)(IG_LEADING_ZEROS_##word_bits((word)(u##bits)a) - ((word_bits) - (bits)));    \
    }                                                                                              \
    IG_FUNCTION type ig_philox_##type(type a, type b) {                                            \
        return (type)ig_philox_block((u64)a, 0, (u64)b, 0);                                        \
    }                                                                                              \
    IG_FUNCTION type ig_powi_##type(type a, type b) {                                              \
        word power = 1, square = (word)a;                                                          \
        for (word rest = (u##bits)b; rest; rest >>= 1, square *= square)                           \
            power *= rest & 1 ? square : 1;                                                        \
        return (type)power;                                                                        \
    }

#define IG_DEFINE_UNSIGNED(type, bits, word, word_bits)                                            \
    IG_DEFINE_COMMON(type, bits, word, word_bits)                                                  \
    IG_FUNCTION type ig_abs_##type(type a) { return a; }                                           \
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

#define IG_DEFINE_FLOAT(real)                                                                      \
    IG_FUNCTION u8 ig_not_equal_##real(real a, real b) { return a != b; }                          \
    IG_DEFINE_SATURATE(u8, real, 0, 0xFF, 256.0F)                                                  \
    IG_DEFINE_SATURATE(u16, real, 0, 0xFFFF, 65536.0F)                                             \
    IG_DEFINE_SATURATE(u32, real, 0, 0xFFFFFFFFU, 4294967296.0F)                                   \
    IG_DEFINE_SATURATE(u64, real, 0, ~(u64)0, 18446744073709551616.0F)                             \
    IG_DEFINE_SATURATE(i8, real, -0x80, 0x7F, 128.0F)                                              \
    IG_DEFINE_SATURATE(i16, real, -0x8000, 0x7FFF, 32768.0F)                                       \
    IG_DEFINE_SATURATE(i32, real, -0x7FFFFFFF - 1, 0x7FFFFFFF, 2147483648.0F)                      \
    IG_DEFINE_SATURATE(i64, real, -0x7FFFFFFFFFFFFFFFL - 1, 0x7FFFFFFFFFFFFFFFL,                   \
                       9223372036854775808.0F)

IG_DEFINE_FLOAT(f32)
#if IG_HAS_F64
IG_DEFINE_FLOAT(f64)
#endif

#endif
