/* The ops of fixed-point arithmetic, which round or saturate where the plain ones would cut or
 * wrap. They are spelt as fuse/lower/ expects its idioms to be. */
#include "graph/core/record.h"
#include "ingot/elementwise.h"

/* x, within the range of an integer dtype. */
static ig_tensor *held_within(const char *name, ig_tensor *x, ig_dtype dtype) {
    ig_dtype from = x->header.dtype;
    if (ig_lowest(from) < ig_lowest(dtype))
        x = ig_record_with_scalar(name, IG_OP_MAXIMUM, x, (ig_bits)ig_lowest(dtype));
    if (ig_highest(from) > ig_highest(dtype))
        x = ig_record_with_scalar(name, IG_OP_MINIMUM, x, (ig_bits)ig_highest(dtype));
    return x;
}

ig_tensor *ig_cast_saturating(ig_tensor *x, ig_dtype dtype) {
    const char *name = "cast_saturating";
    if (!x) return ig_refuse_null(name);
    ig_composite composite = ig_composite_begin(name, x->device);
    if (ig_is_integer(x->header.dtype) && ig_is_integer(dtype)) x = held_within(name, x, dtype);
    return ig_composite_end(composite, ig_cast(x, dtype));
}

/* Adding the last bit that was shifted out cannot overflow, as adding a half beforehand could. */
static ig_tensor *add_lowest_bit(ig_tensor *whole, ig_tensor *halves) {
    return ig_add(whole, ig_bitwise_and_scalar(halves, 1));
}

ig_tensor *ig_rounding_right_shift(ig_tensor *x, ig_tensor *y) {
    const char *name = "rounding_right_shift";
    if (!x || !y) return ig_refuse_null(name);
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *whole = ig_bitwise_right_shift(x, y);
    if (!whole) return ig_composite_end(composite, NULL);
    /* Doubling x first leaves an amount of 0 with no bit to add. */
    ig_tensor *halves = ig_bitwise_right_shift(ig_bitwise_left_shift_scalar(x, 1), y);
    return ig_composite_end(composite, add_lowest_bit(whole, halves));
}

ig_tensor *(ig_rounding_right_shift_scalar)(ig_tensor *x, ig_scalar y) {
    const char *name = "rounding_right_shift_scalar";
    if (!x) return ig_refuse_null(name);
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *whole = ig_bitwise_right_shift_scalar(x, y);
    int64_t amount = whole ? ig_parameters(whole)[0] : 0; /* checked, and masked to the width */
    if (amount == 0) return ig_composite_end(composite, whole);
    return ig_composite_end(composite,
                            add_lowest_bit(whole, ig_bitwise_right_shift_scalar(x, amount - 1)));
}

static bool check_fraction(const char *name, const ig_tensor *x) {
    if (ig_is_signed(x->header.dtype) && x->header.dtype != IG_I64) return true;
    ig_refuse("%s: takes i8, i16 or i32, not %s; cast it to one of them", name, ig_show(x).text);
    return false;
}

static ig_tensor *widened(ig_tensor *x) {
    return ig_cast(x, ig_integer_dtype(2 * ig_width(x->header.dtype), true));
}

/* The exact product of two fractions of `dtype`, as one. Doubling it could overflow, so it is
 * shifted by one bit less. */
static ig_tensor *rescaled(ig_tensor *product, ig_dtype dtype) {
    int point = 8 * ig_width(dtype) - 1;
    ig_tensor *raised = ig_add_scalar(product, (int64_t)1 << (point - 1));
    return ig_cast_saturating(ig_bitwise_right_shift_scalar(raised, point), dtype);
}

ig_tensor *ig_rounding_doubling_mul(ig_tensor *x, ig_tensor *y) {
    const char *name = "rounding_doubling_mul";
    if (!x || !y) return ig_refuse_null(name);
    if (!check_fraction(name, x) || !ig_check_alike(name, x, y)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *wide = widened(x);
    return ig_composite_end(composite, rescaled(ig_mul(wide, widened(y)), x->header.dtype));
}

ig_tensor *(ig_rounding_doubling_mul_scalar)(ig_tensor *x, ig_scalar y) {
    const char *name = "rounding_doubling_mul_scalar";
    if (!x) return ig_refuse_null(name);
    ig_bits factor;
    if (!check_fraction(name, x) || !ig_check_scalar(name, x->header.dtype, y, &factor))
        return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *product = ig_record_with_scalar(name, IG_OP_MUL, widened(x), factor);
    return ig_composite_end(composite, rescaled(product, x->header.dtype));
}
