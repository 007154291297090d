#include "exec/reference/element.h"

#include <math.h>

__extension__ typedef unsigned __int128 unsigned_wide;

static ig_wide divide(ig_op op, ig_wide a, ig_wide b, bool *fault) {
    if (b == 0) {
        *fault = true;
        return 0;
    }
    ig_wide quotient = a / b;
    if (op == IG_OP_DIV) return quotient;
    if (quotient * b != a && (a < 0) != (b < 0)) quotient--;
    return op == IG_OP_FLOOR_DIV ? quotient : a - quotient * b;
}

static ig_wide power(ig_wide base, ig_wide exponent, bool *fault) {
    if (exponent < 0) *fault = true;
    uint64_t result = 1;
    for (int bit = 63; bit >= 0; bit--) {
        result *= result;
        if (exponent >> bit & 1) result *= (uint64_t)base;
    }
    return result;
}

static int count_ones(ig_wide a, int bits) {
    int ones = 0;
    for (int bit = 0; bit < bits; bit++) ones += (int)(a >> bit & 1);
    return ones;
}

static int count_leading_zeros(ig_wide a, int bits) {
    int zeros = 0;
    while (zeros < bits && !(a >> (bits - 1 - zeros) & 1)) zeros++;
    return zeros;
}

static ig_wide philox(uint64_t counter, uint64_t seed, int first_word) {
    uint32_t words[4] = {(uint32_t)counter, (uint32_t)(counter >> 32), 0, 0};
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t first = 0xD2511F53ULL * words[0], second = 0xCD9E8D57ULL * words[2];
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ ((uint32_t)seed + round * 0x9E3779B9U);
        words[1] = (uint32_t)second;
        words[2] =
            (uint32_t)(first >> 32) ^ words[3] ^ ((uint32_t)(seed >> 32) + round * 0xBB67AE85U);
        words[3] = (uint32_t)first;
    }
    return (ig_wide)words[first_word + 1] << 32 | words[first_word];
}

static double rounded(ig_dtype dtype, double a) { return dtype == IG_F32 ? (float)a : a; }

static double extreme(bool greatest, double a, double b) {
    if (isnan(a) || isnan(b)) return NAN;
    bool a_is_greater = a == b ? signbit(b) : a > b;
    return a_is_greater == greatest ? a : b;
}

/* NumPy's rule, which rounds each step to the dtype. */
static double floor_divide(ig_dtype dtype, double a, double b) {
    if (b == 0) return a / b;
    double rest = fmod(a, b);
    double quotient = rounded(dtype, rounded(dtype, a - rest) / b);
    if (rest != 0 && (rest < 0) != (b < 0)) quotient = rounded(dtype, quotient - 1);
    if (quotient == 0) return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static double modulo(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0) return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* A double has over twice the digits of a float, so rounding this again spoils no arithmetic. */
static double apply_real(ig_op op, ig_dtype dtype, double a, double b) {
    switch (op) {
    case IG_OP_ADD: return a + b;
    case IG_OP_SUB: return a - b;
    case IG_OP_MUL: return a * b;
    case IG_OP_DIV: return a / b;
    case IG_OP_FLOOR_DIV: return floor_divide(dtype, a, b);
    case IG_OP_REMAINDER: return modulo(a, b);
    case IG_OP_MINIMUM:
    case IG_OP_MAXIMUM: return extreme(op == IG_OP_MAXIMUM, a, b);
    case IG_OP_EQUAL: return a == b;
    case IG_OP_NOT_EQUAL: return a != b;
    case IG_OP_GREATER: return a > b;
    case IG_OP_GREATER_EQUAL: return a >= b;
    case IG_OP_LOWER: return a < b;
    case IG_OP_LOWER_EQUAL: return a <= b;
    case IG_OP_NEG: return -a;
    case IG_OP_ABS: return fabs(a);
    case IG_OP_SIGN: return isnan(a) ? a : (a > 0) - (a < 0);
    case IG_OP_EXP: return exp(a);
    case IG_OP_LOG: return log(a);
    case IG_OP_SQRT: return sqrt(a);
    case IG_OP_TANH: return tanh(a);
    case IG_OP_EXPM1: return expm1(a);
    case IG_OP_LOG1P: return log1p(a);
    case IG_OP_SIN: return (double)sinl(a); /* glibc's doubles can be 8 ulp out near a zero */
    case IG_OP_COS: return (double)cosl(a);
    case IG_OP_ERF: return erf(a);
    case IG_OP_POW: return pow(a, b);
    case IG_OP_FLOOR: return floor(a);
    case IG_OP_CEIL: return ceil(a);
    case IG_OP_ROUND: return rint(a);
    default: return NAN; /* only the planner makes the rest */
    }
}

static ig_wide saturated(ig_dtype dtype, ig_wide a) {
    return a < ig_lowest(dtype) ? ig_lowest(dtype) : a > ig_highest(dtype) ? ig_highest(dtype) : a;
}

static ig_wide rotated(ig_wide a, int count, int bits) {
    unsigned_wide moved = ((unsigned_wide)a & (((unsigned_wide)1 << bits) - 1)) << count;
    return (uint64_t)(moved | moved >> bits);
}

static ig_wide single_of_half(int half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    ig_wide sign = (ig_wide)(half >> 15 & 1) << 31;
    if (exponent == 31) return sign | (fraction ? 0x7FC00000 | fraction << 13 : 0x7F800000);
    return sign | ig_float_bits(IG_F32, exponent ? ldexp(1024 + fraction, exponent - 25)
                                                 : ldexp(fraction, -24));
}

/* The nearest float of 16 bits that has so many digits after the point. */
static ig_wide half_of_single(ig_bits single, int digits) {
    int sign = (int)(single >> 31) << 15, infinity = 0x7FFF >> digits << digits;
    int least = 1 - (infinity >> digits) / 2;
    double size = fabs(ig_float_value(IG_F32, single));
    if (!isfinite(size)) return sign | infinity | (isnan(size) ? 1 << (digits - 1) : 0);
    int exponent = size < ldexp(1, least) ? least : ilogb(size);
    int bits = ((exponent - least) << digits) + (int)nearbyint(ldexp(size, digits - exponent));
    return sign | (bits < infinity ? bits : infinity);
}

ig_wide ig_reference_apply(ig_op op, ig_dtype dtype, ig_wide a, ig_wide b, bool *fault) {
    if (ig_is_float(dtype) && op != IG_OP_STORE) {
        double result = apply_real(op, dtype, ig_float_value(dtype, (ig_bits)a),
                                   ig_float_value(dtype, (ig_bits)b));
        return ig_op_has(op, IG_GIVES_BOOL) ? result != 0 : ig_float_bits(dtype, result);
    }
    int bits = 8 * ig_width(dtype);
    switch (op) {
    case IG_OP_ADD: return a + b;
    case IG_OP_SUB: return a - b;
    case IG_OP_MUL: return (uint64_t)a * (uint64_t)b;
    case IG_OP_DIV:
    case IG_OP_FLOOR_DIV:
    case IG_OP_REMAINDER: return divide(op, a, b, fault);
    case IG_OP_POWI: return power(a, b, fault);
    case IG_OP_MINIMUM: return a < b ? a : b;
    case IG_OP_MAXIMUM: return a > b ? a : b;
    case IG_OP_AND: return a & b;
    case IG_OP_OR: return a | b;
    case IG_OP_XOR: return a ^ b;
    case IG_OP_LEFT_SHIFT: return (uint64_t)a << (b & (bits - 1));
    case IG_OP_RIGHT_SHIFT: return a >> (b & (bits - 1));
    case IG_OP_EQUAL: return a == b;
    case IG_OP_NOT_EQUAL: return a != b;
    case IG_OP_GREATER: return a > b;
    case IG_OP_GREATER_EQUAL: return a >= b;
    case IG_OP_LOWER: return a < b;
    case IG_OP_LOWER_EQUAL: return a <= b;
    case IG_OP_NEG: return -a;
    case IG_OP_ABS: return a < 0 ? -a : a;
    case IG_OP_SIGN: return (a > 0) - (a < 0);
    case IG_OP_NOT: return dtype == IG_BOOL ? !a : ~a;
    case IG_OP_POPCOUNT: return count_ones(a, bits);
    case IG_OP_LEADING_ZEROS: return count_leading_zeros(a, bits);
    case IG_OP_MUL_HIGH: return (ig_wide)((unsigned_wide)a * (unsigned_wide)b >> bits);
    case IG_OP_MUL_HIGH_ROUNDED: return (a * b + (1 << 14)) >> 15;
    case IG_OP_ADD_SATURATING: return saturated(dtype, a + b);
    case IG_OP_SUB_SATURATING: return saturated(dtype, a - b);
    case IG_OP_AVERAGE: return (a + b + 1) >> 1;
    case IG_OP_ROTATE: return rotated(a, (int)(b & (bits - 1)), bits);
    case IG_OP_DISTANCE: return a > b ? a - b : b - a;
    case IG_OP_FROM_HALF: return single_of_half((int)(a & 0xFFFF));
    case IG_OP_TO_HALF: return half_of_single((ig_bits)a, 10);
    case IG_OP_TO_BFLOAT: return half_of_single((ig_bits)a, 7);
    case IG_OP_PHILOX: return philox((uint64_t)a, (uint64_t)b, 0);
    case IG_OP_PHILOX_UPPER: return philox((uint64_t)a, (uint64_t)b, 2);
    default: return b; /* STORE, as the accumulator of a scatter */
    }
}

static ig_wide from_real(ig_dtype to, double real) {
    if (ig_is_float(to)) return ig_float_bits(to, real);
    if (to == IG_BOOL) return real != 0;
    if (isnan(real)) return 0;
    if (real <= (double)ig_lowest(to)) return ig_lowest(to);
    return real >= (double)(ig_highest(to) + 1) ? ig_highest(to) : (ig_wide)real;
}

ig_wide ig_reference_cast(ig_dtype from, ig_dtype to, ig_wide a) {
    if (from == to) return a;
    if (ig_is_float(from)) return from_real(to, ig_float_value(from, (ig_bits)a));
    if (ig_is_float(to)) return ig_float_bits(to, to == IG_F32 ? (float)a : (double)a);
    return to == IG_BOOL ? a != 0 : a;
}
