/* Rewrites that are exact, nearly all for wrapping integers. A rewrite calls back into the emitter
 * only with a simpler op, so the depth of those calls is a small constant. */
// NOLINTBEGIN(misc-no-recursion)
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "fuse/lower/builder.h"

int ig_emit_cast(ig_builder *builder, int a, ig_dtype dtype) {
    if (ig_dtype_at(builder, a) == dtype) return a;
    ig_interval range = ig_interval_of(dtype);
    if (!ig_is_float(ig_dtype_at(builder, a)) && !ig_is_float(dtype)) {
        range = ig_interval_wrap(ig_range_at(builder, a), dtype);
        const ig_instruction *instruction = &builder->built[a].instruction;
        int before = instruction->operands[0];
        if (instruction->op == IG_OP_CAST && !ig_is_float(ig_dtype_at(builder, before)) &&
            (ig_width(dtype) <= ig_width(instruction->dtype) ||
             ig_interval_fits(ig_range_at(builder, before), instruction->dtype)))
            a = before;
    }
    if (ig_dtype_at(builder, a) == dtype) return ig_assume(builder, a, range);
    return ig_assume(
        builder,
        ig_emit_derived(builder, ig_instruction_of(IG_OP_CAST, dtype, a, IG_NONE, IG_NONE)), range);
}

int ig_emit_op_scalar(ig_builder *builder, ig_op op, int a, ig_bits b) {
    return ig_emit_op(builder, op, a, ig_emit_constant(builder, ig_dtype_at(builder, a), b));
}

/* The op that gives the same with its operands swapped, or IG_OP_COUNT. */
static ig_op mirrored(ig_op op) {
    switch (op) {
    case IG_OP_GREATER: return IG_OP_LOWER;
    case IG_OP_GREATER_EQUAL: return IG_OP_LOWER_EQUAL;
    case IG_OP_LOWER: return IG_OP_GREATER;
    case IG_OP_LOWER_EQUAL: return IG_OP_GREATER_EQUAL;
    default: return ig_op_has(op, IG_COMMUTATIVE) ? op : IG_OP_COUNT;
    }
}

static int power(ig_builder *builder, int base, ig_bits exponent) {
    int result = ig_emit_constant(builder, ig_dtype_at(builder, base), 1);
    for (; exponent; exponent >>= 1, base = ig_emit_op(builder, IG_OP_MUL, base, base))
        if (exponent & 1) result = ig_emit_op(builder, IG_OP_MUL, result, base);
    return result;
}

static bool is_power_of_two(ig_wide number) { return number > 0 && !(number & (number - 1)); }

static bool associates(ig_op op) {
    return (ig_op_has(op, IG_MODULAR) && ig_op_has(op, IG_COMMUTATIVE)) || op == IG_OP_MINIMUM ||
           op == IG_OP_MAXIMUM;
}

/* The rewrites below return IG_NONE where none applies. */
static int merge_constants(ig_builder *builder, ig_op op, int a, ig_bits bits) {
    const ig_instruction *own = ig_instruction_at(builder, a);
    if (own->op != op || !ig_is_constant(builder, own->operands[1])) return IG_NONE;
    ig_bits inner = ig_instruction_at(builder, own->operands[1])->immediate;
    ig_bits lane_bits = 8 * (ig_bits)ig_width(own->dtype);
    if (associates(op))
        return ig_emit_op_scalar(builder, op, own->operands[0],
                                 ig_fold(op, own->dtype, inner, bits));
    if (!ig_op_has(op, IG_SHIFTS) || bits >= lane_bits || inner + bits >= lane_bits) return IG_NONE;
    return ig_emit_op_scalar(builder, op, own->operands[0], inner + bits);
}

static int with_constant(ig_builder *builder, ig_op op, int a, ig_wide number) {
    ig_interval range = ig_range_at(builder, a);
    ig_bits bits = (ig_bits)number, width_mask = 8 * (ig_bits)ig_width(ig_dtype_at(builder, a)) - 1;
    int merged = merge_constants(builder, op, a, bits);
    if (merged != IG_NONE) return merged;
    switch (op) {
    case IG_OP_ADD:
    case IG_OP_OR:
    case IG_OP_XOR: return number == 0 ? a : IG_NONE;
    case IG_OP_SUB: return ig_emit_op_scalar(builder, IG_OP_ADD, a, 0 - bits);
    case IG_OP_MUL:
        if (number == -1) return ig_emit_op(builder, IG_OP_NEG, a, IG_NONE);
        if (!is_power_of_two(number)) return IG_NONE;
        return ig_emit_op_scalar(builder, IG_OP_LEFT_SHIFT, a, (ig_bits)__builtin_ctzll(bits));
    case IG_OP_AND:
        return is_power_of_two(number + 1) && range.low >= 0 && range.high <= number ? a : IG_NONE;
    case IG_OP_LEFT_SHIFT:
    case IG_OP_RIGHT_SHIFT:
        if (bits > width_mask) return ig_emit_op_scalar(builder, op, a, bits & width_mask);
        return number == 0 ? a : IG_NONE;
    case IG_OP_EQUAL:
    case IG_OP_NOT_EQUAL:
        if (!ig_interval_fits(range, IG_BOOL) || number != (op == IG_OP_EQUAL)) return IG_NONE;
        return ig_emit_cast(builder, a, IG_U8);
    case IG_OP_DIV:
    case IG_OP_FLOOR_DIV:
    case IG_OP_REMAINDER: return number ? ig_emit_division(builder, op, a, number) : a;
    case IG_OP_POWI: return power(builder, a, bits);
    default: return IG_NONE;
    }
}

static int with_itself(ig_builder *builder, ig_op op, int a) {
    ig_dtype dtype = ig_dtype_at(builder, a);
    if (ig_op_has(op, IG_GIVES_BOOL))
        return ig_emit_constant(builder, IG_U8, ig_fold(op, dtype, 0, 0));
    switch (op) {
    case IG_OP_SUB:
    case IG_OP_XOR: return ig_emit_constant(builder, dtype, 0);
    case IG_OP_AND:
    case IG_OP_OR:
    case IG_OP_MINIMUM:
    case IG_OP_MAXIMUM: return a;
    default: return IG_NONE;
    }
}

/* The absolute value of a difference that cannot wrap needs no wider lane than its operands. */
static int absolute(ig_builder *builder, int a) {
    ig_instruction instruction = builder->built[a].instruction;
    if (ig_range_at(builder, a).low >= 0) return a;
    if (instruction.op != IG_OP_SUB) return IG_NONE;
    ig_interval x = ig_range_at(builder, instruction.operands[0]),
                y = ig_range_at(builder, instruction.operands[1]);
    ig_interval difference = {x.low - y.high, x.high - y.low};
    if (!ig_interval_fits(difference, instruction.dtype) ||
        ig_interval_width(ig_interval_union(x, y)) >= ig_interval_width(difference))
        return IG_NONE;
    return ig_emit_op(builder, IG_OP_DISTANCE, instruction.operands[0], instruction.operands[1]);
}

/* max(a, -a), or a * sign(a). */
static bool spells_absolute(const ig_builder *builder, ig_op op, int a, int b) {
    const ig_instruction *own = ig_instruction_at(builder, b);
    return ig_is_signed(own->dtype) && own->operands[0] == a &&
           ((op == IG_OP_MAXIMUM && own->op == IG_OP_NEG) ||
            (op == IG_OP_MUL && own->op == IG_OP_SIGN));
}

static int difference(ig_builder *builder, int a, int b) {
    ig_instruction x = *ig_instruction_at(builder, a), y = *ig_instruction_at(builder, b);
    if (x.op == IG_OP_CONSTANT && !x.immediate) return ig_emit_op(builder, IG_OP_NEG, b, IG_NONE);
    if (x.op != IG_OP_MAXIMUM || y.op != IG_OP_MINIMUM || x.operands[0] != y.operands[0] ||
        x.operands[1] != y.operands[1])
        return IG_NONE;
    return ig_emit_op(builder, IG_OP_DISTANCE, x.operands[0], x.operands[1]);
}

/* The value that this one is a constant right shift of, with the count; otherwise itself and 0. */
static int unshifted(const ig_builder *builder, int value, ig_bits *count) {
    const ig_instruction *own = ig_instruction_at(builder, value);
    bool shifts = own->op == IG_OP_RIGHT_SHIFT && ig_is_constant(builder, own->operands[1]);
    *count = shifts ? ig_instruction_at(builder, own->operands[1])->immediate : 0;
    return shifts ? own->operands[0] : value;
}

/* (x >> n) + (x >> (n - 1) & 1) rounds without overflow. Where none can happen, adding half first
 * is shorter. */
static int rounding_shift(ig_builder *builder, int whole, int carry) {
    const ig_instruction *bit = ig_instruction_at(builder, carry);
    if (bit->op != IG_OP_AND || !ig_is_constant(builder, bit->operands[1]) ||
        ig_instruction_at(builder, bit->operands[1])->immediate != 1)
        return IG_NONE;
    ig_bits count, below;
    int x = unshifted(builder, whole, &count);
    if (x != unshifted(builder, bit->operands[0], &below) || below >= count || count - below > 1 ||
        ig_range_at(builder, x).high + ((ig_wide)1 << below) > ig_highest(bit->dtype))
        return IG_NONE;
    return ig_emit_op_scalar(builder, IG_OP_RIGHT_SHIFT,
                             ig_emit_op_scalar(builder, IG_OP_ADD, x, (ig_bits)1 << below), count);
}

static int rewrite(ig_builder *builder, ig_op op, int a, int b) {
    if (op == IG_OP_ABS) return absolute(builder, a);
    if (b == IG_NONE) return IG_NONE;
    if (a == b) return with_itself(builder, op, a);
    ig_interval x = ig_range_at(builder, a), y = ig_range_at(builder, b);
    if (op == IG_OP_MINIMUM || op == IG_OP_MAXIMUM) {
        if (x.high <= y.low) return op == IG_OP_MINIMUM ? a : b;
        if (y.high <= x.low) return op == IG_OP_MINIMUM ? b : a;
    }
    if (ig_is_constant(builder, b)) return with_constant(builder, op, a, y.low);
    if (op == IG_OP_AND) return ig_join_bounds(builder, a, b);
    if (spells_absolute(builder, op, a, b)) return ig_emit_op(builder, IG_OP_ABS, a, IG_NONE);
    if (op == IG_OP_ADD && ig_instruction_at(builder, b)->op == IG_OP_NEG)
        return ig_emit_op(builder, IG_OP_SUB, a, ig_instruction_at(builder, b)->operands[0]);
    if (op == IG_OP_ADD) {
        int rounded = rounding_shift(builder, a, b);
        return rounded == IG_NONE ? rounding_shift(builder, b, a) : rounded;
    }
    return op == IG_OP_SUB ? difference(builder, a, b) : IG_NONE;
}

/* a - a / c * c is a remainder, which ranges alone do not show. */
static void bound_remainder(ig_builder *builder, int difference, int a, int b) {
    const ig_instruction *product = &builder->built[b].instruction;
    bool shifted = product->op == IG_OP_LEFT_SHIFT;
    if ((!shifted && product->op != IG_OP_MUL) || !ig_is_constant(builder, product->operands[1]))
        return;
    const ig_built *quotient = &builder->built[product->operands[0]];
    ig_wide factor = ig_range_at(builder, product->operands[1]).low;
    if (shifted) factor = (ig_wide)1 << (int)factor;
    if (quotient->dividend != a || quotient->divisor != factor || factor <= 0) return;
    ig_assume(builder, difference,
              (ig_interval){ig_range_at(builder, a).low < 0 ? 1 - factor : 0, factor - 1});
}

/* The constant that two values add up to, if one is that less the other; otherwise 0. */
static ig_wide total_weight(const ig_builder *builder, int a, int b) {
    for (int k = 0; k < 2; k++) {
        const ig_instruction *rest = ig_instruction_at(builder, ig_origin(builder, k ? a : b));
        int other = ig_origin(builder, k ? b : a);
        if (rest->op == IG_OP_SUB && rest->is_exact && ig_is_constant(builder, rest->operands[0]) &&
            ig_origin(builder, rest->operands[1]) == other)
            return ig_range_at(builder, rest->operands[0]).low;
        if (rest->op == IG_OP_NOT && !ig_is_signed(rest->dtype) &&
            ig_origin(builder, rest->operands[0]) == other)
            return ig_highest(rest->dtype);
    }
    return 0;
}

/* w * x + (c - w) * y lies between c * x and c * y, unless a weight is negative. */
static void bound_interpolation(ig_builder *builder, int sum, int a, int b) {
    const ig_instruction *first = ig_instruction_at(builder, ig_origin(builder, a)),
                         *second = ig_instruction_at(builder, ig_origin(builder, b));
    if (first->op != IG_OP_MUL || second->op != IG_OP_MUL || !first->is_exact || !second->is_exact)
        return;
    for (int k = 0; k < 4; k++) {
        int w = first->operands[k / 2], rest = second->operands[k % 2];
        ig_wide total = total_weight(builder, w, rest);
        if (!total || ig_range_at(builder, w).low < 0 || ig_range_at(builder, rest).low < 0)
            continue;
        ig_interval ends = ig_interval_union(ig_range_at(builder, first->operands[1 - k / 2]),
                                             ig_range_at(builder, second->operands[1 - k % 2]));
        ig_assume(builder, sum,
                  ig_interval_apply(IG_OP_MUL, ig_dtype_at(builder, sum),
                                    (ig_interval){total, total}, ends));
    }
}

/* Only what changes no bit of any number is rewritten. */
static int float_op(ig_builder *builder, ig_op op, int a, int b) {
    ig_dtype dtype = ig_dtype_at(builder, a);
    if ((op == IG_OP_MUL || op == IG_OP_DIV) && ig_is_constant(builder, b)) {
        int exponent;
        double number = ig_float_value(dtype, builder->built[b].instruction.immediate);
        if (number == 1) return a;
        if (op == IG_OP_DIV && fabs(frexp(number, &exponent)) == 0.5 &&
            abs(exponent) < FLT_MAX_EXP - 2)
            return ig_emit_op_scalar(builder, IG_OP_MUL, a, ig_float_bits(dtype, 1 / number));
    }
    ig_dtype result = ig_op_has(op, IG_GIVES_BOOL) ? IG_U8 : dtype;
    return ig_emit_derived(builder, ig_instruction_of(op, result, a, b, IG_NONE));
}

int ig_emit_plain_nan(ig_builder *builder, int a) {
    return builder->built[a].has_any_nan ? ig_emit_op(builder, IG_OP_PLAIN_NAN, a, IG_NONE) : a;
}

int ig_emit_reinterpret(ig_builder *builder, int a, ig_dtype dtype) {
    ig_instruction instruction = builder->built[a].instruction;
    if (ig_is_float(instruction.dtype) == ig_is_float(dtype))
        return ig_emit_cast(builder, a, dtype);
    if (instruction.op == IG_OP_CONSTANT)
        return ig_emit_constant(builder, dtype, instruction.immediate);
    if (instruction.op == IG_OP_REINTERPRET)
        return ig_emit_cast(builder, instruction.operands[0], dtype);
    return ig_emit(builder,
                   ig_instruction_of(IG_OP_REINTERPRET, dtype, ig_emit_plain_nan(builder, a),
                                     IG_NONE, IG_NONE),
                   NULL, ig_interval_of(dtype));
}

int ig_emit_op(ig_builder *builder, ig_op op, int a, int b) {
    ig_dtype dtype = ig_dtype_at(builder, a);
    bool gives_bool = ig_op_has(op, IG_GIVES_BOOL);
    ig_dtype result = gives_bool ? IG_U8 : dtype;

    int second = b == IG_NONE ? a : b;
    if (ig_is_constant(builder, a) && ig_is_constant(builder, second)) {
        ig_bits x = builder->built[a].instruction.immediate,
                y = builder->built[second].instruction.immediate;
        return ig_emit_constant(builder, result, ig_fold(op, dtype, x, y));
    }
    bool swap = ig_is_constant(builder, a) || (second < a && !ig_is_constant(builder, second));
    if (swap && mirrored(op) != IG_OP_COUNT) return ig_emit_op(builder, mirrored(op), b, a);

    if (ig_is_float(dtype)) return float_op(builder, op, a, b);
    int value = rewrite(builder, op, a, b);
    if (value != IG_NONE) return value;
    value = ig_emit_derived(builder, ig_instruction_of(op, result, a, b, IG_NONE));
    if (op == IG_OP_SUB) bound_remainder(builder, value, a, b);
    if (op == IG_OP_ADD) bound_interpolation(builder, value, a, b);
    return value;
}
// NOLINTEND(misc-no-recursion)
