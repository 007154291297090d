/* Division by a constant, as a multiplication and shifts. */
// NOLINTBEGIN(misc-no-recursion)
#include "fuse/lower/builder.h"
#include "fuse/reciprocal.h"

static int shift_right(ig_builder *builder, int x, int amount) {
    return ig_emit_op_scalar(builder, IG_OP_RIGHT_SHIFT, x, (ig_bits)amount);
}

/* x / divisor as an i32, which holds both. No value of x is further than `deepest` from 0. */
static int divide_in_floats(ig_builder *builder, int x, ig_wide deepest, ig_wide divisor) {
    ig_op op = deepest < 1 << 21 ? IG_OP_DIV_IN_F32 : IG_OP_DIV_IN_F64;
    return ig_emit_op_scalar(builder, op, ig_emit_cast(builder, x, IG_I32), (ig_bits)divisor);
}

/* x / divisor, for an unsigned x and a divisor that is no power of two. */
static int multiply(ig_builder *builder, int x, ig_u128 divisor, ig_u128 highest) {
    ig_dtype dtype = ig_dtype_at(builder, x);
    int bits = 8 * ig_width(dtype);
    ig_u128 lane = (ig_u128)ig_highest(dtype) + 1;
    /* Only 16-bit lanes have a high product that is as cheap as the low one. */
    ig_reciprocal low = ig_find_reciprocal(divisor, highest, 0);
    if (bits > 16 && low.multiplier < lane && low.multiplier * highest < lane) {
        x = ig_emit_op_scalar(builder, IG_OP_MUL, x, (ig_bits)low.multiplier);
        return shift_right(builder, x, low.shift);
    }
    if (bits == 32 && highest <= INT32_MAX && builder->planner->target->divides_in_floats)
        return divide_in_floats(builder, x, (ig_wide)highest, (ig_wide)divisor);
    ig_reciprocal high = low.shift >= bits ? low : ig_find_reciprocal(divisor, highest, bits);
    if (high.multiplier < lane) {
        x = ig_emit_op_scalar(builder, IG_OP_MUL_HIGH, x, (ig_bits)high.multiplier);
        return shift_right(builder, x, high.shift - bits);
    }
    /* The multiplier has one bit too many. Its top bit adds x, halved first so as not to carry. */
    int length = 64 - __builtin_clzll((uint64_t)divisor);
    ig_u128 rest = lane * (((ig_u128)1 << length) - divisor) / divisor + 1;
    int part = ig_emit_op_scalar(builder, IG_OP_MUL_HIGH, x, (ig_bits)rest);
    int half = shift_right(builder, ig_emit_op(builder, IG_OP_SUB, x, part), 1);
    return shift_right(builder, ig_emit_op(builder, IG_OP_ADD, half, part), length - 1);
}

/* x / divisor in x's dtype, where x's bits, read as unsigned, are at most `highest`. */
static int divide_unsigned(ig_builder *builder, int x, ig_wide highest, ig_wide divisor) {
    ig_dtype dtype = ig_dtype_at(builder, x);
    if (highest < divisor) return ig_emit_constant(builder, dtype, 0);
    x = ig_emit_cast(builder, x, ig_integer_dtype(ig_width(dtype), false));
    ig_assume(builder, x, (ig_interval){0, highest});
    if (!(divisor & (divisor - 1)))
        return ig_emit_cast(builder, shift_right(builder, x, __builtin_ctzll((uint64_t)divisor)),
                            dtype);
    int bits = builder->planner->target->narrowest_lane <= 2 ? 16 : 32;
    while (highest >> bits) bits *= 2;
    x = ig_emit_cast(builder, x, ig_integer_dtype(bits / 8, false));
    int quotient = multiply(builder, x, (ig_u128)divisor, (ig_u128)highest);
    ig_assume(builder, quotient, (ig_interval){0, highest / divisor});
    return ig_emit_cast(builder, quotient, dtype);
}

/* x / divisor, cut toward zero, as an i32 that holds both. A signed high product floors, and for a
 * negative x it is never whole, so it is one too low. */
static int cut_by_high_product(ig_builder *builder, int x, ig_wide deepest, ig_wide divisor) {
    ig_reciprocal high = ig_find_reciprocal((ig_u128)divisor, (ig_u128)deepest, 32);
    x = ig_emit_cast(builder, x, IG_I32);
    int product = ig_emit_op_scalar(builder, IG_OP_MUL_HIGH, x, (ig_bits)high.multiplier);
    if (high.multiplier > INT32_MAX) product = ig_emit_op(builder, IG_OP_ADD, product, x);
    return ig_emit_op(builder, IG_OP_SUB, shift_right(builder, product, high.shift - 32),
                      shift_right(builder, x, 31));
}

/* -1 or 0, by a shift that leaves a free to narrow. */
static int sign_of(ig_builder *builder, int a) {
    return shift_right(builder, a, 8 * ig_interval_width(ig_range_at(builder, a)) - 1);
}

static ig_wide floor_quotient(ig_wide a, ig_wide divisor) {
    return a / divisor - (a % divisor < 0);
}

static int divide_by_positive(ig_builder *builder, ig_op op, int a, ig_wide divisor) {
    if (divisor == 1) return a;
    ig_interval range = ig_range_at(builder, a);
    ig_wide deepest = ig_interval_magnitude(range);
    bool is_shift = !(divisor & (divisor - 1));
    int quotient;
    if (range.low >= 0) {
        quotient = divide_unsigned(builder, a, range.high, divisor);
    } else if (op == IG_OP_DIV && !is_shift && builder->planner->target->divides_in_floats &&
               ig_interval_width(range) == 4 && divisor < deepest) {
        quotient = ig_emit_cast(builder, divide_in_floats(builder, a, deepest, divisor),
                                ig_dtype_at(builder, a));
    } else if (op == IG_OP_DIV && !is_shift && builder->planner->target->narrowest_lane == 4 &&
               ig_interval_width(range) <= 4 && divisor < deepest) {
        quotient = ig_emit_cast(builder, cut_by_high_product(builder, a, deepest, divisor),
                                ig_dtype_at(builder, a));
    } else if (op == IG_OP_DIV && is_shift) {
        /* Cutting is flooring, once a negative number has gained divisor - 1. */
        int sign = sign_of(builder, a);
        int bias = ig_emit_op_scalar(builder, IG_OP_AND, sign, (ig_bits)(divisor - 1));
        quotient = shift_right(builder, ig_emit_op(builder, IG_OP_ADD, a, bias),
                               __builtin_ctzll((uint64_t)divisor));
    } else if (is_shift) {
        quotient = shift_right(builder, a, __builtin_ctzll((uint64_t)divisor));
    } else {
        /* Flooring divides the complement of a negative number, and cutting its magnitude. */
        int sign = sign_of(builder, a);
        int x = op == IG_OP_FLOOR_DIV ? ig_emit_op(builder, IG_OP_XOR, a, sign)
                                      : ig_emit_op(builder, IG_OP_ABS, a, IG_NONE);
        if (op == IG_OP_FLOOR_DIV && deepest > range.high) deepest--;
        quotient = divide_unsigned(builder, x, deepest, divisor);
        quotient = ig_emit_op(builder, IG_OP_XOR, quotient, sign);
        if (op == IG_OP_DIV) quotient = ig_emit_op(builder, IG_OP_SUB, quotient, sign);
    }
    builder->built[quotient].dividend = a;
    builder->built[quotient].divisor = divisor;
    if (op == IG_OP_DIV)
        return ig_assume(builder, quotient,
                         (ig_interval){range.low / divisor, range.high / divisor});
    return ig_assume(
        builder, quotient,
        (ig_interval){floor_quotient(range.low, divisor), floor_quotient(range.high, divisor)});
}

static int rest_of(ig_builder *builder, int a, int quotient, ig_wide divisor) {
    return ig_emit_op(builder, IG_OP_SUB, a,
                      ig_emit_op_scalar(builder, IG_OP_MUL, quotient, (ig_bits)divisor));
}

static int quotient_of(ig_builder *builder, ig_op op, int a, ig_wide divisor) {
    if (divisor > 0) return divide_by_positive(builder, op, a, divisor);
    int cut = divide_by_positive(builder, IG_OP_DIV, a, -divisor);
    cut = ig_emit_op(builder, IG_OP_NEG, cut, IG_NONE);
    if (op == IG_OP_DIV) return cut;
    int above = ig_emit_op_scalar(builder, IG_OP_GREATER, rest_of(builder, a, cut, divisor), 0);
    return ig_emit_op(builder, IG_OP_SUB, cut,
                      ig_emit_cast(builder, above, ig_dtype_at(builder, a)));
}

int ig_emit_division(ig_builder *builder, ig_op op, int a, ig_wide divisor) {
    if (op != IG_OP_REMAINDER) return quotient_of(builder, op, a, divisor);
    if (divisor > 0 && !(divisor & (divisor - 1)))
        return ig_emit_op_scalar(builder, IG_OP_AND, a, (ig_bits)(divisor - 1));
    int rest = rest_of(builder, a, quotient_of(builder, IG_OP_FLOOR_DIV, a, divisor), divisor);
    return ig_assume(builder, rest,
                     divisor > 0 ? (ig_interval){0, divisor - 1} : (ig_interval){divisor + 1, 0});
}
// NOLINTEND(misc-no-recursion)
