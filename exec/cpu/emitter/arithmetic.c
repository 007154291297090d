/* Encodes the rows of the op table. An encoding calls back into ig_nest_apply only with a simpler
 * op or a narrower dtype. */
// NOLINTBEGIN(misc-no-recursion)
#include "exec/cpu/emitter/nest_builder.h"

#include <math.h>
#include <stdlib.h>

#include "exec/cpu/emitter/instruction_set.h"
#include "exec/cpu/emitter/legalise.h"
#include "fuse/reciprocal.h"
#include "graph/core/semantics.h"

/* Below this, a quotient of two integers in f32 cannot round to a whole number that it is not. */
enum { EXACT_IN_F32 = 1 << 22 };

bool ig_can_emit(const ig_instruction_set *set, const ig_kernel *kernel,
                 const ig_instruction *instruction) {
    ig_dtype dtype = instruction->dtype;
    switch (instruction->op) {
    case IG_OP_CAST:
        return ig_can_cast(set, dtype, kernel->instructions[instruction->operands[0]].dtype);
    case IG_OP_DIV:
    case IG_OP_FLOOR_DIV:
    case IG_OP_REMAINDER:
        return ig_is_float(dtype) ? instruction->op == IG_OP_DIV
                                  : ig_width(dtype) <= 2 || dtype == IG_I32;
    case IG_OP_REDUCE:
    case IG_OP_SCAN: return !ig_is_float(dtype) || !ig_op_has(instruction->combine, IG_MODULAR);
    case IG_OP_FROM_HALF:
    case IG_OP_DIV_IN_F32:
    case IG_OP_DIV_IN_F64:
    case IG_OP_ROTATE:
    case IG_OP_PHILOX:
    case IG_OP_PHILOX_UPPER: return true;
    case IG_OP_PROBE:
    case IG_OP_SCATTER: return false; /* as scalar code among vectors, it was 10 to 30% slower */
    default:
        return (int)instruction->op >= IG_TABLE_OP_COUNT ||
               ig_is_legalisable(set, instruction->op,
                                 kernel->instructions[instruction->operands[0]].dtype);
    }
}

static ig_interval range_of(const ig_nest_builder *builder, int value) {
    return builder->values[value].range;
}

static bool is_mask(const ig_nest_builder *builder, int value) {
    return builder->values[value].is_mask;
}

static int width_of(const ig_nest_builder *builder, int value) {
    return ig_width(ig_nest_dtype(builder, value));
}

static bool is_within(const ig_nest_builder *builder, int value, ig_wide low, ig_wide high) {
    return range_of(builder, value).low >= low && range_of(builder, value).high <= high;
}

static int plain(ig_nest_builder *builder, int op, ig_dtype dtype, int a, int b) {
    return ig_nest_add(builder, op, dtype, dtype, a, b);
}

int ig_nest_with(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, ig_bits b) {
    return ig_nest_apply(builder, op, dtype, a, ig_nest_constant(builder, dtype, b));
}

static int new_mask(ig_nest_builder *builder, int op, ig_dtype from, int a, int b) {
    int value = ig_nest_add(builder, op, ig_signed_lane(from), from, a, b);
    builder->values[value].is_mask = true;
    builder->values[value].range = ig_interval_of(IG_BOOL);
    return value;
}

int ig_nest_where(ig_nest_builder *builder, ig_dtype dtype, int mask, int a, int b) {
    a = ig_nest_cast(builder, a, dtype);
    b = ig_nest_cast(builder, b, dtype);
    int value = plain(builder, IG_OP_WHERE, dtype, ig_nest_mask(builder, mask, ig_width(dtype)), a);
    builder->values[value].op.operands[2] = (int16_t)b;
    return value;
}

/* The encodings below return IG_NONE where they do not apply. This one is for an `a` that is a
 * mask.
 */
static int with_mask(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b) {
    int width = width_of(builder, a);
    if (op == IG_OP_MINIMUM || op == IG_OP_MUL) op = is_within(builder, b, 0, 1) ? IG_OP_AND : op;
    if (op == IG_OP_MAXIMUM && is_within(builder, b, 0, 1)) op = IG_OP_OR;
    if (op == IG_OP_XOR && is_within(builder, b, 1, 1))
        return new_mask(builder, IG_OP_NOT, ig_nest_dtype(builder, a), a, IG_NONE);
    if (is_mask(builder, b) && (op == IG_OP_AND || op == IG_OP_OR || op == IG_OP_XOR)) {
        if (width_of(builder, b) < width) width = width_of(builder, b);
        return new_mask(builder, (int)op, ig_integer_dtype(width, true),
                        ig_nest_mask(builder, a, width), ig_nest_mask(builder, b, width));
    }
    if (op != IG_OP_ADD && op != IG_OP_MUL && !(op == IG_OP_AND && is_within(builder, b, 0, 1)))
        return IG_NONE;
    return plain(builder, op == IG_OP_ADD ? IG_OP_SUB : IG_OP_AND, dtype,
                 ig_nest_cast(builder, b, dtype), ig_nest_mask(builder, a, ig_width(dtype)));
}

/* Signed and strict comparisons are the ones that every set has. */
static int compare(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b) {
    if (ig_is_float(dtype)) return new_mask(builder, (int)op, dtype, a, b);
    ig_dtype lane = ig_signed_lane(dtype);
    if (!ig_nest_fits(builder, a, lane) || !ig_nest_fits(builder, b, lane)) lane = dtype;
    ig_wide bound = range_of(builder, b).low + (op == IG_OP_LOWER_EQUAL ? 1 : -1);
    if ((op == IG_OP_LOWER_EQUAL || op == IG_OP_GREATER_EQUAL) && ig_is_signed(lane) &&
        ig_nest_is_constant(builder, b) && ig_interval_fits((ig_interval){bound, bound}, lane))
        return new_mask(builder, op == IG_OP_LOWER_EQUAL ? IG_OP_LOWER : IG_OP_GREATER, lane, a,
                        ig_nest_constant(builder, lane, (ig_bits)bound));
    return new_mask(builder, (int)op, lane, a, b);
}

static int shift_by(ig_nest_builder *builder, ig_lane_op by, ig_dtype dtype, ig_dtype lane, int a,
                    int count) {
    int value = ig_nest_add(builder, by, dtype, lane, a, IG_NONE);
    builder->values[value].op.immediate = count;
    return value;
}

/* (a << count) & mask, of bytes; a negative count goes to the right. Bytes are shifted in pairs and
 * then masked, so a field is moved by one shift and one mask, however many it was spelt with. */
static int move_field(ig_nest_builder *builder, ig_dtype dtype, int a, int count, unsigned mask) {
    for (;; a = builder->values[a].op.operands[0]) {
        mask &= count < 0 ? 0xFFU >> -count : 0xFFU << count & 0xFF;
        const ig_nest_op *op = &builder->values[a].op;
        if (!mask) return ig_nest_constant(builder, dtype, 0);
        if (op->stage != builder->stage || op->dtype != dtype || is_mask(builder, a)) break;
        if (op->op == IG_OP_AND && ig_nest_is_constant(builder, op->operands[1])) {
            unsigned kept = (uint8_t)builder->values[op->operands[1]].bits;
            mask &= count < 0 ? kept >> -count : kept << count;
        } else if (op->from == IG_U16 && op->op == IG_LANE_LEFT_SHIFT_BY) {
            count += op->immediate;
        } else if (op->from == IG_U16 && op->op == IG_LANE_RIGHT_SHIFT_BY) {
            count -= op->immediate;
        } else {
            break;
        }
    }
    if (count)
        a = shift_by(builder, count < 0 ? IG_LANE_RIGHT_SHIFT_BY : IG_LANE_LEFT_SHIFT_BY, dtype,
                     IG_U16, a, abs(count));
    return plain(builder, IG_OP_AND, dtype, a, ig_nest_constant(builder, dtype, mask));
}

/* What a half of the last place of a shift by `count` was added to, without overflow; or IG_NONE.
 */
static int before_rounding(const ig_nest_builder *builder, ig_dtype lane, int value, int count) {
    const ig_nest_op *sum = &builder->values[value].op;
    if (!count || sum->op != IG_OP_ADD || sum->stage != builder->stage ||
        !ig_nest_is_constant(builder, sum->operands[1]))
        return IG_NONE;
    ig_wide half = (ig_wide)1 << (count - 1);
    return is_within(builder, sum->operands[1], half, half) &&
                   is_within(builder, sum->operands[0], ig_lowest(lane), ig_highest(lane) - half)
               ? sum->operands[0]
               : IG_NONE;
}

static int shift(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b) {
    ig_bits highest = 8 * (ig_bits)ig_width(dtype) - 1;
    ig_dtype lane = range_of(builder, a).low >= 0 ? ig_unsigned_lane(dtype) : dtype;
    if (!ig_nest_is_constant(builder, b)) {
        if (!is_within(builder, b, 0, highest))
            b = ig_nest_with(builder, IG_OP_AND, dtype, b, highest);
        return ig_nest_add(builder, (int)op, dtype, lane, a, b);
    }
    int count = (int)(builder->values[b].bits & highest);
    ig_lane_op by = op == IG_OP_LEFT_SHIFT    ? IG_LANE_LEFT_SHIFT_BY
                    : op == IG_OP_RIGHT_SHIFT ? IG_LANE_RIGHT_SHIFT_BY
                                              : IG_LANE_ROTATE_BY;
    if (op == IG_OP_RIGHT_SHIFT &&
        ig_has_instruction(builder->space->set, IG_LANE_ROUNDED_SHIFT_BY, lane)) {
        int exact = before_rounding(builder, lane, a, count);
        if (exact != IG_NONE)
            return shift_by(builder, IG_LANE_ROUNDED_SHIFT_BY, dtype, lane, exact, count);
    }
    bool is_emulated = ig_width(dtype) == 1 && !ig_has_instruction(builder->space->set, by, lane);
    if (is_emulated && op == IG_OP_LEFT_SHIFT && count > 1)
        return move_field(builder, dtype, a, count, 0xFF);
    if (is_emulated && op == IG_OP_RIGHT_SHIFT && lane == IG_U8)
        return move_field(builder, dtype, a, -count, 0xFF);
    return shift_by(builder, by, dtype, lane, a, count);
}

/* Whether the value is at hand as a `narrow`, or in narrower lanes still. */
static bool comes_as(const ig_nest_builder *builder, int value, ig_dtype narrow) {
    const ig_nest_op *op = &builder->values[value].op;
    bool is_widened = op->op == IG_OP_CAST && ig_width((ig_dtype)op->from) <= ig_width(narrow);
    return ig_nest_fits(builder, value, narrow) &&
           (is_widened || ig_nest_is_constant(builder, value));
}

/* Lanes of 64 bits have no product of their own, so their factors are worth narrowing. */
static int multiply_wide(ig_nest_builder *builder, ig_dtype dtype, int a, int b) {
    for (int is_signed = 0; is_signed < 2 && ig_width(dtype) > 1; is_signed++) {
        ig_dtype narrow = ig_integer_dtype(ig_width(dtype) / 2, is_signed);
        bool suits = ig_width(dtype) == 8
                         ? ig_nest_fits(builder, a, narrow) && ig_nest_fits(builder, b, narrow)
                         : comes_as(builder, a, narrow) && comes_as(builder, b, narrow);
        if (!suits) continue;
        a = ig_nest_cast(builder, a, narrow);
        return ig_nest_add(builder, IG_NEST_MUL_WIDE, dtype, narrow, a,
                           ig_nest_cast(builder, b, narrow));
    }
    return IG_NONE;
}

static int multiply(ig_nest_builder *builder, ig_dtype dtype, int a, int b) {
    if (ig_multiplies_wide(builder->space->set)) return multiply_wide(builder, dtype, a, b);
    if (ig_width(dtype) == 4 && ig_nest_fits(builder, a, IG_I16) &&
        is_within(builder, b, 0, INT16_MAX))
        return plain(builder, IG_LANE_MUL_SHORT, dtype, a, b);
    for (int is_signed = 0; is_signed < 2 && ig_width(dtype) == 8; is_signed++)
        if (ig_nest_fits(builder, a, ig_integer_dtype(4, is_signed)) &&
            ig_nest_fits(builder, b, ig_integer_dtype(4, is_signed)))
            return ig_nest_add(builder, IG_LANE_MUL_HALVES, dtype, ig_integer_dtype(8, is_signed),
                               a, b);
    return IG_NONE;
}

/* `real` cut toward zero, where an i32 holds that or it stands for the lowest i32. */
static int truncated(ig_nest_builder *builder, int real) {
    return ig_nest_add(builder, IG_OP_CAST, IG_I32, ig_nest_dtype(builder, real), real, IG_NONE);
}

/* a / b by b's reciprocal. Its error is outweighed by a small move: away from 0 for a quotient that
 * will be cut, as in ig_raised_reciprocal_f32, and upwards for one that will be floored. */
static int by_reciprocal(ig_nest_builder *builder, ig_dtype real, int a, int b, bool floors) {
    double move = real == IG_F32 ? 0x1p-22 : 0x1p-40;
    int one = ig_nest_constant(builder, real, ig_float_bits(real, floors ? 1 : 1 + move));
    int quotient = plain(builder, IG_OP_MUL, real, a, plain(builder, IG_OP_DIV, real, one, b));
    if (!floors) return quotient;
    int size = plain(builder, IG_OP_ABS, real, quotient, IG_NONE);
    int part = ig_nest_constant(builder, real, ig_float_bits(real, move));
    return plain(builder, IG_OP_ADD, real, quotient, plain(builder, IG_OP_MUL, real, size, part));
}

/* As in graph/core/semantics.h: in floats, with a divisor of 0 acting as 1. One that stays the same
 * from step to step is divided by only once. */
static int divide(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b) {
    bool stays = builder->values[b].stays;
    bool is_small = stays ? is_within(builder, a, 1 - EXACT_IN_F32 / 2, EXACT_IN_F32 / 2 - 1)
                          : is_within(builder, a, -EXACT_IN_F32, EXACT_IN_F32) &&
                                is_within(builder, b, -EXACT_IN_F32, EXACT_IN_F32);
    bool has_signs = range_of(builder, a).low < 0 || range_of(builder, b).low < 0;
    bool floors = has_signs && op != IG_OP_DIV;
    ig_dtype real = is_small ? IG_F32 : IG_F64;
    int divisor = b;
    if (range_of(builder, b).low <= 0)
        divisor = ig_nest_apply(builder, IG_OP_ADD, dtype, b,
                                ig_nest_with(builder, IG_OP_EQUAL, dtype, b, 0));
    int dividend = ig_nest_cast(builder, a, real);
    divisor = ig_nest_cast(builder, divisor, real);
    int quotient = stays ? by_reciprocal(builder, real, dividend, divisor, floors)
                         : plain(builder, IG_OP_DIV, real, dividend, divisor);
    if (floors) quotient = plain(builder, IG_OP_FLOOR, real, quotient, IG_NONE);
    ig_wide bound = ig_interval_magnitude(range_of(builder, a));
    quotient = truncated(builder, quotient);
    if (bound <= INT32_MAX)
        ig_nest_assume(builder, quotient, (ig_interval){has_signs ? -bound : 0, bound});
    quotient = ig_nest_cast(builder, quotient, dtype);
    if (op != IG_OP_REMAINDER) return quotient;
    return ig_nest_apply(builder, IG_OP_SUB, dtype, a,
                         ig_nest_apply(builder, IG_OP_MUL, dtype, quotient, b));
}

/* Where products widen, this takes half the instructions that f64 does. A signed high product
 * floors, so the quotient of a negative number gains its sign bit. */
static int divide_by_high_product(ig_nest_builder *builder, int a, ig_wide divisor) {
    ig_reciprocal high = ig_find_reciprocal(
        (ig_u128)divisor, (ig_u128)ig_interval_magnitude(range_of(builder, a)), 32);
    ig_dtype lane = range_of(builder, a).low < 0 ? IG_I32 : IG_U32;
    int product = ig_nest_with(builder, IG_OP_MUL_HIGH, lane, a, (ig_bits)high.multiplier);
    if (high.multiplier > (ig_u128)ig_highest(lane))
        product = plain(builder, IG_OP_ADD, lane, product, a);
    int quotient =
        shift_by(builder, IG_LANE_RIGHT_SHIFT_BY, IG_I32, lane, product, high.shift - 32);
    if (lane == IG_U32) return quotient;
    return plain(builder, IG_OP_ADD, lane, quotient,
                 shift_by(builder, IG_LANE_RIGHT_SHIFT_BY, lane, IG_U32, a, 31));
}

/* The planner makes these only with a constant divisor that is positive and no power of two, and a
 * dividend that suits the float. */
static int divide_by_reciprocal(ig_nest_builder *builder, ig_op op, int a, int b) {
    ig_dtype real = op == IG_OP_DIV_IN_F32 ? IG_F32 : IG_F64;
    ig_wide divisor = range_of(builder, b).low;
    if (real == IG_F64 && ig_multiplies_wide(builder->space->set))
        return divide_by_high_product(builder, a, divisor);
    int reciprocal =
        ig_nest_constant(builder, real,
                         real == IG_F32 ? ig_f32_to_bits(ig_raised_reciprocal_f32((i32)divisor))
                                        : ig_f64_to_bits(ig_raised_reciprocal_f64((i32)divisor)));
    return truncated(builder,
                     plain(builder, IG_OP_MUL, real, ig_nest_cast(builder, a, real), reciprocal));
}

/* Comparing 64-bit lanes is slow or missing, so that is done in 32 where they hold the numbers. */
static int in_narrower_lanes(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b) {
    bool compares = op == IG_OP_MINIMUM || op == IG_OP_MAXIMUM;
    if (!compares || ig_width(dtype) < 8 || !ig_nest_fits(builder, a, IG_I32) ||
        !ig_nest_fits(builder, b, IG_I32) ||
        ig_has_instruction(builder->space->set, (int)op, dtype))
        return IG_NONE;
    return ig_nest_cast(builder, ig_nest_apply(builder, op, IG_I32, a, b), dtype);
}

static int integer_op(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b) {
    if (ig_op_has(op, IG_SHIFTS)) return shift(builder, op, dtype, a, b);
    if (op == IG_OP_AND && ig_width(dtype) == 1 && ig_nest_is_constant(builder, b))
        return move_field(builder, dtype, a, 0, (uint8_t)builder->values[b].bits);
    if (ig_op_has(op, IG_DIVIDES)) return divide(builder, op, dtype, a, b);
    if (op == IG_OP_PHILOX || op == IG_OP_PHILOX_UPPER)
        return ig_nest_philox(builder, a, b, op == IG_OP_PHILOX_UPPER);
    if (op == IG_OP_DIV_IN_F32 || op == IG_OP_DIV_IN_F64)
        return divide_by_reciprocal(builder, op, a, b);
    if (op != IG_OP_MUL) return in_narrower_lanes(builder, op, dtype, a, b);
    int value = multiply(builder, dtype, a, b);
    return value == IG_NONE ? multiply(builder, dtype, b, a) : value;
}

/* Against a constant, one comparison keeps a NaN. Only the signs of zeros need care, and adding +0
 * leaves no -0. */
static int float_bound(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b) {
    if ((op != IG_OP_MINIMUM && op != IG_OP_MAXIMUM) ||
        builder->values[b].op.op != IG_OP_CONSTANT ||
        ig_has_instruction(builder->space->set, (ig_lane_op)op, dtype))
        return IG_NONE;
    ig_bits bits = builder->values[b].bits;
    double bound = dtype == IG_F32 ? (double)ig_f32_from_bits((u32)bits) : ig_f64_from_bits(bits);
    if (isnan(bound) || (bound == 0 && signbit(bound))) return IG_NONE;
    if (op == IG_OP_MINIMUM) return plain(builder, IG_LANE_IF_LOWER, dtype, b, a);
    int value = plain(builder, IG_LANE_IF_GREATER, dtype, b, a);
    return bound == 0 ? plain(builder, IG_OP_ADD, dtype, value, b) : value;
}

int ig_nest_apply(ig_nest_builder *builder, ig_op op, ig_dtype dtype, int a, int b) {
    int value = IG_NONE;
    bool on_integers = !ig_is_float(dtype) && b != IG_NONE;
    if (on_integers && is_mask(builder, a)) value = with_mask(builder, op, dtype, a, b);
    if (on_integers && value == IG_NONE && is_mask(builder, b) && ig_op_has(op, IG_COMMUTATIVE))
        value = with_mask(builder, op, dtype, b, a);
    if (value == IG_NONE) {
        a = ig_nest_cast(builder, a, dtype);
        if (b != IG_NONE) b = ig_nest_cast(builder, b, dtype);
        if (ig_op_has(op, IG_GIVES_BOOL)) return compare(builder, op, dtype, a, b);
        if (on_integers) value = integer_op(builder, op, dtype, a, b);
        if (!on_integers) value = float_bound(builder, op, dtype, a, b);
        if (value == IG_NONE) value = plain(builder, (int)op, dtype, a, b);
    }
    return value;
}
// NOLINTEND(misc-no-recursion)
