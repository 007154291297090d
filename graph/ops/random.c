/* Random tensors: Philox over each element's place, then a distribution in ops that give the same
 * bits on every device. */
#include <float.h>
#include <math.h>

#include "graph/core/record.h"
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

static bool check_request(const request *args) {
    return ig_check_creation(args->name, args->device, args->dtype, &args->shape);
}

/* One half of each element's block of 128 random bits. */
static ig_tensor *draw_half(const request *args, ig_op half) {
    ig_tensor *counters = ig_record_iota(args->name, args->device, IG_U64, &args->shape, 0, 1);
    return ig_record_with_scalar(args->name, half, counters, args->seed);
}

static ig_tensor *draw(const request *args) { return draw_half(args, IG_OP_PHILOX); }

static ig_tensor *upper_half(ig_tensor *x) { return ig_bitwise_right_shift_scalar(x, 32); }

static ig_tensor *mul_high_scalar(ig_tensor *x, ig_bits y) {
    return ig_record_with_scalar("mul_high", IG_OP_MUL_HIGH, x, y);
}

/* Each multiple of 2^-digits in [0, 1) is as likely. */
static ig_tensor *fraction(const request *args) {
    bool single = args->dtype == IG_F32;
    int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    ig_tensor *top = ig_bitwise_right_shift_scalar(draw(args), 64 - digits);
    return ig_mul_scalar(ig_cast(ig_cast(top, single ? IG_I32 : IG_I64), args->dtype),
                         ldexp(1, -digits));
}

ig_tensor *ig_random(ig_device *device, ig_dtype dtype, ig_dims shape, uint64_t seed) {
    request args = {"random", device, dtype, shape, seed};
    if (!check_request(&args) || (dtype != IG_BOOL && !ig_check_number_dtype(args.name, dtype)))
        return NULL;
    ig_composite composite = ig_composite_begin(args.name, device);
    if (ig_is_float(dtype)) return ig_composite_end(composite, fraction(&args));
    ig_tensor *bits = draw(&args);
    return ig_composite_end(
        composite, ig_cast(dtype == IG_BOOL ? ig_bitwise_and_scalar(bits, 1) : bits, dtype));
}

/* floor(span * fraction), where the random fraction has at least 64 bits more than the span. A
 * value's chance is then within one part in 2^64 of its share, and there is no rejection loop to
 * keep the op from fusing. A power of two divides one draw evenly. */
static ig_tensor *below(const request *args, ig_wide span) {
    ig_tensor *bits = draw(args);
    if (span > UINT64_MAX) return bits;
    uint64_t scale = (uint64_t)span;
    if (scale > 1 && (scale & (scale - 1)) == 0)
        return ig_bitwise_right_shift_scalar(bits, 64 - __builtin_ctzll(scale));
    ig_tensor *finer = draw_half(args, IG_OP_PHILOX_UPPER);
    if (scale <= UINT32_MAX) { /* in halves, as vectors have no 64-bit mul_high */
        ig_tensor *carry = upper_half(ig_mul_scalar(upper_half(finer), scale));
        ig_tensor *lower = ig_mul_scalar(ig_bitwise_and_scalar(bits, UINT32_MAX), scale);
        carry = upper_half(ig_add(lower, carry));
        return upper_half(ig_add(ig_mul_scalar(upper_half(bits), scale), carry));
    }
    ig_tensor *rest = ig_mul_scalar(bits, scale);
    ig_tensor *carry = ig_lower(ig_add(rest, mul_high_scalar(finer, scale)), rest);
    return ig_add(mul_high_scalar(bits, scale), ig_cast(carry, IG_U64));
}

/* Rounding could reach `high`, so the result is held just below it. */
static ig_tensor *uniform_floats(const request *args, ig_scalar low, ig_scalar high) {
    ig_bits low_bits, high_bits;
    if (!ig_check_scalar(args->name, args->dtype, low, &low_bits) ||
        !ig_check_scalar(args->name, args->dtype, high, &high_bits))
        return NULL;
    bool single = args->dtype == IG_F32;
    double first = ig_float_value(args->dtype, low_bits),
           beyond = ig_float_value(args->dtype, high_bits);
    if (!(first < beyond && beyond - first <= (single ? FLT_MAX : DBL_MAX)))
        return ig_refuse(
            "random_uniform: [%g, %g) is empty, or too wide for %s; use low < high, and "
            "a difference that the dtype holds",
            first, beyond, ig_dtype_name(args->dtype));
    double last = single ? nextafterf((float)beyond, -INFINITY) : nextafter(beyond, -INFINITY);
    ig_composite composite = ig_composite_begin(args->name, args->device);
    ig_tensor *values = ig_add_scalar(ig_mul_scalar(fraction(args), beyond - first), first);
    return ig_composite_end(composite, ig_minimum_scalar(values, last));
}

ig_tensor *(ig_random_uniform)(ig_device *device, ig_dtype dtype, ig_dims shape, ig_scalar low,
                               ig_scalar high, uint64_t seed) {
    request args = {"random_uniform", device, dtype, shape, seed};
    if (!check_request(&args) || !ig_check_number_dtype(args.name, dtype)) return NULL;
    if (ig_is_float(dtype)) return uniform_floats(&args, low, high);
    ig_wide first, beyond;
    if (!ig_check_whole(args.name, low, &first) || !ig_check_whole(args.name, high, &beyond))
        return NULL;
    if (first >= beyond || !ig_holds(dtype, first) || !ig_holds(dtype, beyond - 1))
        return ig_refuse(
            "random_uniform: [%s, %s) is empty, or not all in %s; use low < high, and a "
            "dtype that holds low and high - 1",
            ig_show_scalar(low).text, ig_show_scalar(high).text, ig_dtype_name(dtype));
    ig_composite composite = ig_composite_begin(args.name, device);
    ig_tensor *offsets = ig_cast(below(&args, beyond - first), dtype);
    return ig_composite_end(composite, ig_add_scalar(offsets, low));
}

ig_tensor *ig_random_bernoulli(ig_device *device, ig_dtype dtype, ig_dims shape, double probability,
                               uint64_t seed) {
    request args = {"random_bernoulli", device, dtype, shape, seed};
    if (!check_request(&args)) return NULL;
    if (!(probability >= 0 && probability <= 1))
        return ig_refuse("random_bernoulli: the probability is %g; use one from 0 to 1",
                         probability);
    ig_composite composite = ig_composite_begin(args.name, device);
    ig_tensor *hits = ig_lower_scalar(draw(&args), round(ldexp(probability, 64)));
    return ig_composite_end(composite, ig_cast(hits, dtype));
}

/* sqrt(-2 log(u)), where u is the odd multiple of 2^-32 in the upper half of the bits. */
static ig_tensor *radius(ig_tensor *bits) {
    ig_tensor *odd = ig_bitwise_or_scalar(ig_cast(upper_half(bits), IG_U32), 1);
    return ig_sqrt(ig_mul_scalar(ig_log(ig_mul_scalar(ig_cast(odd, IG_F32), 0x1p-32)), -2));
}

/* -cos(pi f), where f is the fraction in the lower half of the bits. That is sin(pi x) for x = f -
 * 1/2, which this odd polynomial gives to within 4e-9. */
static ig_tensor *direction(ig_tensor *bits) {
    static const double sine[] = {0.0772183862, -0.598044194, 2.55003119, -5.16770687, 3.14159258};
    ig_tensor *centred = ig_bitwise_xor_scalar(ig_cast(bits, IG_I32), INT32_MIN);
    ig_tensor *x = ig_mul_scalar(ig_cast(centred, IG_F32), 0x1p-32), *square = ig_mul(x, x);
    ig_tensor *sum = ig_add_scalar(ig_mul_scalar(square, sine[0]), sine[1]);
    for (size_t i = 2; i < sizeof sine / sizeof *sine; i++)
        sum = ig_add_scalar(ig_mul(sum, square), sine[i]);
    return ig_mul(sum, x);
}

/* Box and Muller's transform. Its two factors are f32, but any other dtype takes their product in
 * f64, so that a wide deviation leaves no gaps between the values. */
static ig_tensor *normal(const request *args, double mean, double deviation) {
    ig_dtype real = args->dtype == IG_F32 ? IG_F32 : IG_F64;
    ig_tensor *bits = draw(args);
    ig_tensor *length = ig_record_as(radius(bits), real);
    ig_tensor *standard = ig_mul(length, ig_record_as(direction(bits), real));
    ig_tensor *values = ig_add_scalar(ig_mul_scalar(standard, deviation), mean);
    return args->dtype == real ? values : ig_cast(ig_round(values), args->dtype);
}

ig_tensor *ig_random_normal(ig_device *device, ig_dtype dtype, ig_dims shape, double mean,
                            double deviation, uint64_t seed) {
    request args = {"random_normal", device, dtype, shape, seed};
    if (!check_request(&args) || !ig_check_number_dtype(args.name, dtype)) return NULL;
    double limit = ig_is_float(dtype) ? INFINITY : 0x1p53;
    if (!(fabs(mean) < limit && deviation >= 0 && deviation < limit))
        return ig_refuse("random_normal: the mean is %g and the deviation %g; both must be %s, and "
                         "the deviation not negative",
                         mean, deviation, ig_is_float(dtype) ? "finite" : "below 2^53 in size");
    ig_composite composite = ig_composite_begin(args.name, device);
    return ig_composite_end(composite, normal(&args, mean, deviation));
}
