/* Random tensors: Philox over each element's place, then a distribution in integer ops. Floats are
 * only scaled from those, so every device gives the same bits. */
#include <float.h>
#include <math.h>

#include "graph/record.h"
#include "ingot/create.h"
#include "ingot/elementwise.h"

/* What every random op is given. */
typedef struct request {
    const char *name;
    ig_device *device;
    ig_dtype dtype;
    ig_dims shape;
    uint64_t seed;
} request;

static bool check_request(const request *ask) {
    return ig_check_creation(ask->name, ask->device, ask->dtype, &ask->shape);
}

/* 64 random bits for each element. Draws 0 and 1 are independent. */
static ig_tensor *draw(const request *ask, uint64_t which) {
    ig_tensor *counters =
        ig_record_iota(ask->name, ask->device, IG_U64, &ask->shape, which << 63, 1);
    return ig_record_with_scalar(ask->name, IG_OP_PHILOX, counters, ask->seed);
}

static ig_tensor *mul_high(ig_tensor *x, ig_tensor *y) {
    return ig_record_binary(IG_OP_MUL_HIGH, x, y);
}

static ig_tensor *upper_half(ig_tensor *x) { return ig_bitwise_right_shift_scalar(x, 32); }

static ig_tensor *mul_high_scalar(ig_tensor *x, ig_bits y) {
    return ig_record_with_scalar("mul_high", IG_OP_MUL_HIGH, x, y);
}

/* Each multiple of 2^-digits in [0, 1) is as likely. */
static ig_tensor *fraction(const request *ask) {
    bool single = ask->dtype == IG_F32;
    int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    ig_tensor *top = ig_bitwise_right_shift_scalar(draw(ask, 0), 64 - digits);
    return ig_mul_scalar(ig_cast(ig_cast(top, single ? IG_I32 : IG_I64), ask->dtype),
                         ldexp(1, -digits));
}

ig_tensor *ig_random(ig_device *device, ig_dtype dtype, ig_dims shape, uint64_t seed) {
    request ask = {"random", device, dtype, shape, seed};
    if (!check_request(&ask) || (dtype != IG_BOOL && !ig_check_number_dtype(ask.name, dtype)))
        return NULL;
    ig_composite composite = ig_composite_begin(ask.name, device);
    if (ig_is_float(dtype)) return ig_composite_end(composite, fraction(&ask));
    ig_tensor *bits = draw(&ask, 0);
    return ig_composite_end(
        composite, ig_cast(dtype == IG_BOOL ? ig_bitwise_and_scalar(bits, 1) : bits, dtype));
}

/* floor(span * fraction), where the random fraction has at least 64 bits more than the span. A
 * value's chance is then within one part in 2^64 of its share, and there is no rejection loop to
 * keep the op from fusing. A power of two divides one draw evenly. */
static ig_tensor *below(const request *ask, ig_wide span) {
    ig_tensor *bits = draw(ask, 0);
    if (span > UINT64_MAX) return bits;
    uint64_t scale = (uint64_t)span;
    if (scale > 1 && (scale & (scale - 1)) == 0)
        return ig_bitwise_right_shift_scalar(bits, 64 - __builtin_ctzll(scale));
    if (scale <= UINT32_MAX) { /* in halves, as vectors have no 64-bit mul_high */
        ig_tensor *carry = upper_half(ig_mul_scalar(upper_half(draw(ask, 1)), scale));
        ig_tensor *lower = ig_mul_scalar(ig_bitwise_and_scalar(bits, UINT32_MAX), scale);
        carry = upper_half(ig_add(lower, carry));
        return upper_half(ig_add(ig_mul_scalar(upper_half(bits), scale), carry));
    }
    ig_tensor *rest = ig_mul_scalar(bits, scale);
    ig_tensor *carry = ig_lower(ig_add(rest, mul_high_scalar(draw(ask, 1), scale)), rest);
    return ig_add(mul_high_scalar(bits, scale), ig_cast(carry, IG_U64));
}

/* Rounding could reach `high`, so the result is held just below it. */
static ig_tensor *uniform_floats(const request *ask, ig_scalar low, ig_scalar high) {
    ig_bits low_bits, high_bits;
    if (!ig_check_scalar(ask->name, ask->dtype, low, &low_bits) ||
        !ig_check_scalar(ask->name, ask->dtype, high, &high_bits))
        return NULL;
    bool single = ask->dtype == IG_F32;
    double first = ig_float_value(ask->dtype, low_bits),
           beyond = ig_float_value(ask->dtype, high_bits);
    if (!(first < beyond && beyond - first <= (single ? FLT_MAX : DBL_MAX)))
        return ig_refuse(
            "random_uniform: [%g, %g) is empty, or too wide for %s; use low < high, and "
            "a difference that the dtype holds",
            first, beyond, ig_dtype_name(ask->dtype));
    double last = single ? nextafterf((float)beyond, -INFINITY) : nextafter(beyond, -INFINITY);
    ig_composite composite = ig_composite_begin(ask->name, ask->device);
    ig_tensor *values = ig_add_scalar(ig_mul_scalar(fraction(ask), beyond - first), first);
    return ig_composite_end(composite, ig_minimum_scalar(values, last));
}

ig_tensor *(ig_random_uniform)(ig_device *device, ig_dtype dtype, ig_dims shape, ig_scalar low,
                               ig_scalar high, uint64_t seed) {
    request ask = {"random_uniform", device, dtype, shape, seed};
    if (!check_request(&ask) || !ig_check_number_dtype(ask.name, dtype)) return NULL;
    if (ig_is_float(dtype)) return uniform_floats(&ask, low, high);
    ig_wide first, beyond;
    if (!ig_check_whole(ask.name, low, &first) || !ig_check_whole(ask.name, high, &beyond))
        return NULL;
    if (first >= beyond || !ig_holds(dtype, first) || !ig_holds(dtype, beyond - 1))
        return ig_refuse(
            "random_uniform: [%s, %s) is empty, or not all in %s; use low < high, and a "
            "dtype that holds low and high - 1",
            ig_show_scalar(low).text, ig_show_scalar(high).text, ig_dtype_name(dtype));
    ig_composite composite = ig_composite_begin(ask.name, device);
    ig_tensor *offsets = ig_cast(below(&ask, beyond - first), dtype);
    return ig_composite_end(composite, ig_add_scalar(offsets, low));
}

ig_tensor *ig_random_bernoulli(ig_device *device, ig_dtype dtype, ig_dims shape, double probability,
                               uint64_t seed) {
    request ask = {"random_bernoulli", device, dtype, shape, seed};
    if (!check_request(&ask)) return NULL;
    if (!(probability >= 0 && probability <= 1))
        return ig_refuse("random_bernoulli: the probability is %g; use one from 0 to 1",
                         probability);
    ig_composite composite = ig_composite_begin(ask.name, device);
    ig_tensor *hits = ig_lower_scalar(draw(&ask, 0), round(ldexp(probability, 64)));
    return ig_composite_end(composite, ig_cast(hits, dtype));
}

/* The normal distribution is Box and Muller's, in fixed point: "Qn" has n bits after the point.
 * Each polynomial interpolates its function of f in [0, 1) at Chebyshev points, to within 3e-7. Its
 * coefficients are of the powers of f - 1/2, the highest first. */

/* log2(1 + f), in Q25. */
static const int32_t logarithm[] = {-290773, 495618,    -697598,  1257167, -2391317,
                                    4782377, -10757500, 32272518, 19628084};
/* 8 sqrt(2 ln(2) (1 + f)), in Q27. */
static const int32_t root[] = {1707346,  -3230664,  5535385,   -11875640,
                               28675446, -86023884, 516121511, 1548364608};
/* -cos(pi f), in Q28. */
static const int32_t cosine[] = {20845600, 0,           -160602359, 0,         684531186,
                                 0,        -1387196611, 0,          843314853, 0};

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* f is a u32 in Q32. The result is an i32. */
static ig_tensor *polynomial(ig_tensor *f, const int32_t *coefficients, size_t count) {
    ig_tensor *centred = ig_cast(ig_bitwise_xor_scalar(f, 0x80000000U), IG_I32);
    ig_tensor *sum =
        ig_add_scalar(mul_high_scalar(centred, (ig_bits)coefficients[0]), coefficients[1]);
    for (size_t i = 2; i < count; i++) sum = ig_add_scalar(mul_high(sum, centred), coefficients[i]);
    return sum;
}

/* The bits of a u32 below its highest set one, as a fraction in Q32. */
static ig_tensor *mantissa(ig_tensor *x, ig_tensor *leading_zeros) {
    return ig_bitwise_left_shift_scalar(ig_bitwise_left_shift(x, leading_zeros), 1);
}

/* -log2(u) as a u32 in Q25, at least its last bit, for a u32 in Q32 that is not 0. */
static ig_tensor *information(ig_tensor *u) {
    ig_tensor *zeros = ig_leading_zeros(u);
    ig_tensor *whole = ig_bitwise_left_shift_scalar(ig_add_scalar(ig_cast(zeros, IG_I32), 1), 25);
    ig_tensor *part = polynomial(mantissa(u, zeros), logarithm, LENGTH(logarithm));
    return ig_cast(ig_maximum_scalar(ig_sub(whole, part), 1), IG_U32);
}

/* sqrt(2 ln(2) w) as a u32 in Q27, for w from `information`: that is (1 + f) 2^(6 - zeros). */
static ig_tensor *radius(ig_tensor *w) {
    const ig_bits root_of_half = 0xB504F334U; /* Q32 */
    ig_tensor *zeros = ig_leading_zeros(w);
    ig_tensor *even = ig_cast(polynomial(mantissa(w, zeros), root, LENGTH(root)), IG_U32);
    ig_tensor *odd = ig_cast(ig_bitwise_and_scalar(zeros, 1), IG_BOOL);
    ig_tensor *scaled = ig_mask_where(even, odd, mul_high_scalar(even, root_of_half));
    return ig_bitwise_right_shift(scaled, ig_bitwise_right_shift_scalar(zeros, 1));
}

enum { NORMAL_POINT = 27 + 28 };

/* An i64 with NORMAL_POINT bits after the point, between -6.7 and 6.7. */
static ig_tensor *standard_normal(const request *ask) {
    ig_tensor *bits = draw(ask, 0);
    ig_tensor *u =
        ig_bitwise_or_scalar(ig_cast(ig_bitwise_right_shift_scalar(bits, 32), IG_U32), 1);
    ig_tensor *direction = polynomial(ig_cast(bits, IG_U32), cosine, LENGTH(cosine));
    return ig_mul(ig_cast(radius(information(u)), IG_I64), ig_cast(direction, IG_I64));
}

static ig_tensor *normal_floats(const request *ask, double mean, double deviation) {
    if (!(isfinite(mean) && isfinite(deviation) && deviation >= 0))
        return ig_refuse("random_normal: the mean is %g and the deviation %g; both must be finite, "
                         "and the deviation not negative",
                         mean, deviation);
    ig_composite composite = ig_composite_begin(ask->name, ask->device);
    ig_tensor *standard =
        ig_mul_scalar(ig_cast(standard_normal(ask), ask->dtype), ldexp(1, -NORMAL_POINT));
    return ig_composite_end(composite, ig_add_scalar(ig_mul_scalar(standard, deviation), mean));
}

ig_tensor *ig_random_normal(ig_device *device, ig_dtype dtype, ig_dims shape, double mean,
                            double deviation, uint64_t seed) {
    request ask = {"random_normal", device, dtype, shape, seed};
    if (!check_request(&ask) || !ig_check_number_dtype(ask.name, dtype)) return NULL;
    if (ig_is_float(dtype)) return normal_floats(&ask, mean, deviation);
    if (!(fabs(mean) < 0x1p53 && deviation >= 0 && deviation < 0x1p53))
        return ig_refuse(
            "random_normal: the mean is %g and the deviation %g; both must be below 2^53 in "
            "size, and the deviation not negative",
            mean, deviation);
    /* As many bits after the point as leave room for the multiplier in an i64. */
    int point = NORMAL_POINT - 2 - ilogb(fmax(fmax(fabs(mean), deviation), 1));
    int64_t multiplier = llround(ldexp(deviation, point + 64 - NORMAL_POINT));
    int64_t centre = (int64_t)llround(ldexp(mean, point)) + ((int64_t)1 << (point - 1));

    ig_composite composite = ig_composite_begin(ask.name, device);
    ig_tensor *spread = mul_high_scalar(standard_normal(&ask), (ig_bits)multiplier);
    ig_tensor *rounded = ig_bitwise_right_shift_scalar(ig_add_scalar(spread, centre), point);
    ig_tensor *clamped = ig_clamp(rounded, (int64_t)ig_lowest(dtype), (uint64_t)ig_highest(dtype));
    return ig_composite_end(composite, ig_cast(clamped, dtype));
}
