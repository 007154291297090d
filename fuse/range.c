#include "fuse/range.h"

#include "graph/core/transcendentals.h"

static ig_wide least(ig_wide a, ig_wide b) { return a < b ? a : b; }
static ig_wide greatest(ig_wide a, ig_wide b) { return a > b ? a : b; }

/* Wider than every dtype. */
static const ig_interval unknown = {-((ig_wide)1 << 100), (ig_wide)1 << 100};

const ig_interval ig_dtype_intervals[IG_F64 + 1] = {[IG_BOOL] = {0, 1},
                                                    [IG_I8] = {INT8_MIN, INT8_MAX},
                                                    [IG_I16] = {INT16_MIN, INT16_MAX},
                                                    [IG_I32] = {INT32_MIN, INT32_MAX},
                                                    [IG_I64] = {INT64_MIN, INT64_MAX},
                                                    [IG_U8] = {0, UINT8_MAX},
                                                    [IG_U16] = {0, UINT16_MAX},
                                                    [IG_U32] = {0, UINT32_MAX},
                                                    [IG_U64] = {0, UINT64_MAX},
                                                    [IG_F32] = {0, UINT64_MAX},
                                                    [IG_F64] = {0, UINT64_MAX}};

ig_interval ig_interval_clamp(ig_interval range, ig_dtype dtype) {
    ig_wide lowest = ig_lowest(dtype), highest = ig_highest(dtype);
    return (ig_interval){least(greatest(range.low, lowest), highest),
                         least(greatest(range.high, lowest), highest)};
}

static ig_interval spanning(ig_wide w, ig_wide x, ig_wide y, ig_wide z) {
    return (ig_interval){least(least(w, x), least(y, z)), greatest(greatest(w, x), greatest(y, z))};
}

static ig_interval product(ig_interval a, ig_interval b) {
    ig_wide of_a = ig_interval_magnitude(a), of_b = ig_interval_magnitude(b);
    if ((of_a | of_b) >> 50 && of_b && of_a > unknown.high / of_b) return unknown;
    return spanning(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high);
}

/* The product of two u64 needs all 128 bits. */
static ig_wide high_half(int bits, ig_wide a, ig_wide b) {
    __extension__ typedef unsigned __int128 unsigned_wide;
    return a < 0 || b < 0 ? a * b >> bits : (ig_wide)((unsigned_wide)a * (unsigned_wide)b >> bits);
}

static ig_interval high_product(int bits, ig_interval a, ig_interval b) {
    return spanning(high_half(bits, a.low, b.low), high_half(bits, a.low, b.high),
                    high_half(bits, a.high, b.low), high_half(bits, a.high, b.high));
}

/* The least 2^k - 1 that bounds the numbers and their complements. */
static ig_wide bit_bound(ig_interval a) {
    uint64_t bits = (uint64_t)greatest(0, greatest(a.high, ~a.low));
    return bits ? UINT64_MAX >> __builtin_clzll(bits) : 0;
}

static int bit_length(ig_wide a) { return a ? 64 - __builtin_clzll((uint64_t)a) : 0; }

static ig_interval bitwise(ig_op op, ig_interval a, ig_interval b) {
    if (op == IG_OP_AND && (a.low >= 0 || b.low >= 0))
        return (ig_interval){0, least(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
    ig_wide bound = bit_bound(ig_interval_union(a, b));
    return (ig_interval){a.low >= 0 && b.low >= 0 ? 0 : ~bound, bound};
}

static ig_interval shift(ig_op op, int bits, ig_interval a, ig_interval amount) {
    if (amount.low < 0 || amount.high >= bits) amount = (ig_interval){0, bits - 1};
    int fewest = (int)amount.low, most = (int)amount.high;
    if (op == IG_OP_LEFT_SHIFT)
        return product(a, (ig_interval){(ig_wide)1 << fewest, (ig_wide)1 << most});
    return (ig_interval){least(a.low >> fewest, a.low >> most),
                         greatest(a.high >> fewest, a.high >> most)};
}

static ig_interval absolute(ig_interval a) {
    return (ig_interval){greatest(0, greatest(a.low, -a.high)), ig_interval_magnitude(a)};
}

ig_interval ig_interval_square(ig_interval range) {
    return product(absolute(range), absolute(range));
}

static ig_interval verdict(bool always, bool never) { return (ig_interval){always, !never}; }

/* A divisor of 0 acts as 1, but leaves the dividend as the remainder. */
static ig_interval division(ig_op op, ig_interval a, ig_interval b) {
    if (op == IG_OP_REMAINDER) {
        ig_interval rest = {least(0, b.low + 1), greatest(0, b.high - 1)};
        return b.low <= 0 && b.high >= 0 ? ig_interval_union(rest, a) : rest;
    }
    if (a.low >= 0 && b.low >= 0) return (ig_interval){0, a.high / greatest(b.low, 1)};
    return (ig_interval){-ig_interval_magnitude(a) - 1, ig_interval_magnitude(a)};
}

ig_interval ig_interval_unwrapped(ig_op op, ig_dtype dtype, ig_interval a, ig_interval b) {
    int bits = 8 * ig_width(dtype);
    bool apart = a.high < b.low || b.high < a.low;
    switch (op) {
    case IG_OP_ADD: return (ig_interval){a.low + b.low, a.high + b.high};
    case IG_OP_SUB: return (ig_interval){a.low - b.high, a.high - b.low};
    case IG_OP_NEG: return (ig_interval){-a.high, -a.low};
    case IG_OP_NOT: return (ig_interval){~a.high, ~a.low};
    case IG_OP_MUL: return product(a, b);
    case IG_OP_MUL_HIGH: return high_product(bits, a, b);
    case IG_OP_DIV:
    case IG_OP_FLOOR_DIV:
    case IG_OP_REMAINDER: return division(op, a, b);
    case IG_OP_MINIMUM: return (ig_interval){least(a.low, b.low), least(a.high, b.high)};
    case IG_OP_MAXIMUM: return (ig_interval){greatest(a.low, b.low), greatest(a.high, b.high)};
    case IG_OP_AND:
    case IG_OP_OR:
    case IG_OP_XOR: return bitwise(op, a, b);
    case IG_OP_LEFT_SHIFT:
    case IG_OP_RIGHT_SHIFT: return shift(op, bits, a, b);
    case IG_OP_EQUAL: return verdict(false, apart);
    case IG_OP_NOT_EQUAL: return verdict(apart, false);
    case IG_OP_GREATER: return verdict(a.low > b.high, a.high <= b.low);
    case IG_OP_GREATER_EQUAL: return verdict(a.low >= b.high, a.high < b.low);
    case IG_OP_LOWER: return verdict(a.high < b.low, a.low >= b.high);
    case IG_OP_LOWER_EQUAL: return verdict(a.high <= b.low, a.low > b.high);
    case IG_OP_ABS: return absolute(a);
    case IG_OP_DISTANCE: return absolute((ig_interval){a.low - b.high, a.high - b.low});
    case IG_OP_ADD_SATURATING:
        return ig_interval_clamp((ig_interval){a.low + b.low, a.high + b.high}, dtype);
    case IG_OP_SUB_SATURATING:
        return ig_interval_clamp((ig_interval){a.low - b.high, a.high - b.low}, dtype);
    case IG_OP_AVERAGE: return (ig_interval){(a.low + b.low + 1) >> 1, (a.high + b.high + 1) >> 1};
    case IG_OP_SIGN: return (ig_interval){-(a.low < 0), a.high > 0};
    case IG_OP_POPCOUNT: return (ig_interval){0, a.low < 0 ? bits : bit_length(a.high)};
    case IG_OP_LEADING_ZEROS:
        return a.low < 0 ? (ig_interval){0, bits}
                         : (ig_interval){bits - bit_length(a.high), bits - bit_length(a.low)};
    default: return unknown;
    }
}

ig_interval ig_interval_apply(ig_op op, ig_dtype dtype, ig_interval a, ig_interval b) {
    ig_interval range = ig_interval_unwrapped(op, dtype, a, b);
    return ig_interval_wrap(range, ig_op_has(op, IG_GIVES_BOOL) ? IG_BOOL : dtype);
}

ig_interval ig_interval_accumulate(ig_op combine, ig_dtype dtype, ig_interval range, int64_t fewest,
                                   int64_t most) {
    if (ig_is_float(dtype)) return ig_interval_of(dtype);
    if (combine == IG_OP_ADD)
        return ig_interval_wrap(product(range, (ig_interval){fewest, most}), dtype);
    return combine != IG_OP_MUL || ig_interval_fits(range, IG_BOOL) ? range : ig_interval_of(dtype);
}

/* clang-format off */
#define ELEMENT(type, bits)                                                                        \
    _Generic((type)0, f32: ig_f32_from_bits((u32)(bits)), f64: ig_f64_from_bits(bits),             \
             default: (type)(bits))
#define BITS(element)                                                                              \
    _Generic(element, f32: ig_f32_to_bits((f32)(element)), f64: ig_f64_to_bits((f64)(element)),    \
             default: (element))
/* clang-format on */
#define CALL_1(function, type) function(ELEMENT(type, a))
#define CALL_2(function, type) function(ELEMENT(type, a), ELEMENT(type, b))
#define FOLD_DTYPE(ID, type, name, arity)                                                          \
    case IG_##ID:                                                                                  \
        return (ig_bits)BITS(CALL_##arity(ig_##name##_##type, type));
#define FOLD_OP(ID, name, arity, domain, ...)                                                      \
    static ig_bits fold_##name(ig_dtype dtype, ig_bits a, ig_bits b) {                             \
        (void)b;                                                                                   \
        switch (dtype) { IG_##domain##_DTYPES(FOLD_DTYPE, name, arity) default : return 0; }       \
    }
IG_ELEMENTWISE_OPS(FOLD_OP)

ig_bits ig_fold(ig_op op, ig_dtype dtype, ig_bits a, ig_bits b) {
#define FOLDER(ID, name, ...) fold_##name,
    static ig_bits (*const folders[])(ig_dtype, ig_bits, ig_bits) = {IG_ELEMENTWISE_OPS(FOLDER)};
    return folders[op](dtype, a, b);
}
