/* What each dtype is, and single values of any of them. */
#ifndef INGOT_GRAPH_CORE_DTYPE_H
#define INGOT_GRAPH_CORE_DTYPE_H

#include "ingot/types.h"

/* X(ID, name, ...). `name` is also the C type that semantics.h defines. */
#define IG_SIGNED_DTYPES(X, ...)                                                                   \
    X(I8, i8, __VA_ARGS__)                                                                         \
    X(I16, i16, __VA_ARGS__) X(I32, i32, __VA_ARGS__) X(I64, i64, __VA_ARGS__)
#define IG_UNSIGNED_DTYPES(X, ...)                                                                 \
    X(U8, u8, __VA_ARGS__)                                                                         \
    X(U16, u16, __VA_ARGS__) X(U32, u32, __VA_ARGS__) X(U64, u64, __VA_ARGS__)
#define IG_INTEGER_DTYPES(X, ...)                                                                  \
    IG_SIGNED_DTYPES(X, __VA_ARGS__) IG_UNSIGNED_DTYPES(X, __VA_ARGS__)
#define IG_I16_DTYPES(X, ...) X(I16, i16, __VA_ARGS__)
#define IG_I32_DTYPES(X, ...) X(I32, i32, __VA_ARGS__)
#define IG_U32_DTYPES(X, ...) X(U32, u32, __VA_ARGS__)
#define IG_U64_DTYPES(X, ...) X(U64, u64, __VA_ARGS__)
#define IG_FLOAT_DTYPES(X, ...) X(F32, f32, __VA_ARGS__) X(F64, f64, __VA_ARGS__)
#define IG_NUMBER_DTYPES(X, ...) IG_INTEGER_DTYPES(X, __VA_ARGS__) IG_FLOAT_DTYPES(X, __VA_ARGS__)

enum { IG_DTYPE_COUNT = IG_BF16 - IG_BOOL + 1 };

/* A dtype's index in a table of IG_DTYPE_COUNT entries. */
#define IG_DTYPE_INDEX(dtype) ((int)(dtype)-IG_BOOL)

/* One element of a known dtype. An integer is extended to 64 bits by its own sign; a float is its
 * IEEE bits, extended with zeros. */
typedef uint64_t ig_bits;

/* Holds every value of every integer dtype. */
__extension__ typedef __int128 ig_wide;

static inline bool ig_is_dtype(ig_dtype dtype) { return dtype >= IG_BOOL && dtype <= IG_BF16; }
static inline bool ig_is_signed(ig_dtype dtype) { return dtype >= IG_I8 && dtype <= IG_I64; }
static inline bool ig_is_integer(ig_dtype dtype) { return dtype >= IG_I8 && dtype <= IG_U64; }
static inline bool ig_is_float(ig_dtype dtype) { return dtype == IG_F32 || dtype == IG_F64; }
/* f16 and bf16 do not count as floats here. Only nodes have them: a plan holds them as u16. */
static inline bool ig_is_half(ig_dtype dtype) { return dtype == IG_F16 || dtype == IG_BF16; }

/* The bytes in one element of a valid dtype. */
static inline int ig_width(ig_dtype dtype) {
    static const uint8_t widths[IG_DTYPE_COUNT] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 2, 2};
    // NOLINTNEXTLINE(clang-analyzer-core.*): it cannot see that the dtype is valid
    return widths[IG_DTYPE_INDEX(dtype)];
}

/* The integer dtype of `width` bytes: 1, 2, 4 or 8. */
static inline ig_dtype ig_integer_dtype(int width, bool is_signed) {
    return (ig_dtype)((is_signed ? IG_I8 : IG_U8) + __builtin_ctz((unsigned)width));
}

/* The bounds of bool or an integer dtype. */
static inline ig_wide ig_highest(ig_dtype dtype) {
    return dtype == IG_BOOL ? 1 : ((ig_wide)1 << (8 * ig_width(dtype) - ig_is_signed(dtype))) - 1;
}
static inline ig_wide ig_lowest(ig_dtype dtype) {
    return ig_is_signed(dtype) ? -ig_highest(dtype) - 1 : 0;
}

/* The element of `dtype` that has the low bits of `bits`. */
static inline ig_bits ig_wrap_bits(ig_dtype dtype, uint64_t bits) {
    uint64_t mask = ~(uint64_t)0 >> (64 - 8 * ig_width(dtype));
    uint64_t sign = ig_is_signed(dtype) ? mask / 2 + 1 : 0;
    return ((bits & mask) ^ sign) - sign;
}

/* The number that an element of bool or an integer dtype stands for. */
static inline ig_wide ig_true_value(ig_dtype dtype, ig_bits bits) {
    return ig_is_signed(dtype) ? (ig_wide)(int64_t)bits : (ig_wide)bits;
}

typedef union ig_float_element {
    float single;
    double twice;
    uint32_t narrow;
    uint64_t wide;
} ig_float_element;

/* The element of a float dtype that is nearest to `number`. */
static inline ig_bits ig_float_bits(ig_dtype dtype, double number) {
    ig_float_element element = {.twice = number};
    if (dtype == IG_F64) return element.wide;
    element.single = (float)number;
    return element.narrow;
}

/* The number that an element of a float dtype stands for. */
static inline double ig_float_value(ig_dtype dtype, ig_bits bits) {
    ig_float_element element = {.wide = bits};
    if (dtype == IG_F64) return element.twice;
    element.narrow = (uint32_t)bits;
    return element.single;
}

#endif
