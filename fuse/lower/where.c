/* The canonical form of a choice. One between integers that a comparison of the same integers
 * decides is an op of the table, whichever way round it was spelt. */
#include "fuse/lower/builder.h"

/* `chosen` where low < high, and `other` where low > high. Where they are equal, `chosen` unless
 * the comparison is strict. */
typedef struct choice {
    int low, high, chosen, other;
    bool is_strict;
} choice;

static bool is_number(const ig_builder *builder, int value, ig_wide number) {
    return ig_is_constant(builder, value) && ig_range_at(builder, value).low == number;
}

static bool are_equal(const ig_builder *builder, int a, int b) {
    return ig_origin(builder, a) == ig_origin(builder, b) ||
           (ig_is_constant(builder, a) && is_number(builder, b, ig_range_at(builder, a).low));
}

static bool subtracts(const ig_builder *builder, int value, int a, int b) {
    const ig_instruction *own = ig_instruction_at(builder, value);
    return own->op == IG_OP_SUB && are_equal(builder, own->operands[0], a) &&
           are_equal(builder, own->operands[1], b);
}

/* Whether `value` is a - b, or wraps as that does. */
static bool is_difference(const ig_builder *builder, int value, int a, int b) {
    const ig_instruction *own = ig_instruction_at(builder, value);
    if (is_number(builder, b, 0) && are_equal(builder, value, a)) return true;
    if (own->op != IG_OP_NEG) return subtracts(builder, value, a, b);
    return subtracts(builder, own->operands[0], b, a) ||
           (is_number(builder, a, 0) && are_equal(builder, own->operands[0], b));
}

/* The choice between the constant `bound` and `x`, by a comparison of `compared` with the constant
 * `edge`: x wins up to the edge for a MINIMUM, and down to it for a MAXIMUM. It may have been
 * clamped on its other side already. */
static int as_clamp(ig_builder *builder, ig_op op, int compared, ig_wide edge, int x, int bound) {
    const ig_instruction *inner = ig_instruction_at(builder, x);
    ig_wide outward = op == IG_OP_MINIMUM ? 1 : -1, number = ig_range_at(builder, bound).low;
    if (!ig_is_constant(builder, bound) || (number != edge && number != edge + outward))
        return IG_NONE;
    bool is_clamped = inner->op == (op == IG_OP_MINIMUM ? IG_OP_MAXIMUM : IG_OP_MINIMUM) &&
                      ig_is_constant(builder, inner->operands[1]) &&
                      outward * (number - ig_range_at(builder, inner->operands[1]).low) >= 0;
    if (!are_equal(builder, x, compared) &&
        !(is_clamped && are_equal(builder, inner->operands[0], compared)))
        return IG_NONE;
    return ig_emit_op(builder, op, x, bound);
}

static int as_table_op(ig_builder *builder, choice own) {
    if (are_equal(builder, own.chosen, own.low) && are_equal(builder, own.other, own.high))
        return ig_emit_op(builder, IG_OP_MINIMUM, own.chosen, own.other);
    if (are_equal(builder, own.chosen, own.high) && are_equal(builder, own.other, own.low))
        return ig_emit_op(builder, IG_OP_MAXIMUM, own.chosen, own.other);
    if (is_difference(builder, own.chosen, own.high, own.low) &&
        is_difference(builder, own.other, own.low, own.high)) {
        if (is_number(builder, own.high, 0))
            return ig_emit_op(builder, IG_OP_ABS, own.other, IG_NONE);
        if (is_number(builder, own.low, 0))
            return ig_emit_op(builder, IG_OP_ABS, own.chosen, IG_NONE);
        const ig_instruction *sub = ig_instruction_at(builder, own.other);
        if (sub->op == IG_OP_NEG) sub = ig_instruction_at(builder, sub->operands[0]);
        return ig_emit_op(builder, IG_OP_DISTANCE, sub->operands[0], sub->operands[1]);
    }
    if (ig_is_constant(builder, own.low)) /* the same choice, with the constant on the right */
        own = (choice){own.high, own.low, own.other, own.chosen, !own.is_strict};
    if (!ig_is_constant(builder, own.high)) return IG_NONE;
    ig_wide last = ig_range_at(builder, own.high).low - own.is_strict;
    int value = as_clamp(builder, IG_OP_MINIMUM, own.low, last, own.chosen, own.other);
    if (value != IG_NONE) return value;
    return as_clamp(builder, IG_OP_MAXIMUM, own.low, last + 1, own.other, own.chosen);
}

static int by_comparison(ig_builder *builder, int mask, int a, int b) {
    const ig_instruction *test = ig_instruction_at(builder, mask);
    bool rises = test->op == IG_OP_LOWER || test->op == IG_OP_LOWER_EQUAL;
    if ((!rises && test->op != IG_OP_GREATER && test->op != IG_OP_GREATER_EQUAL) ||
        ig_is_float(ig_dtype_at(builder, test->operands[0])))
        return IG_NONE;
    return as_table_op(builder, (choice){test->operands[!rises], test->operands[rises], a, b,
                                         test->op == IG_OP_LOWER || test->op == IG_OP_GREATER});
}

static bool is_successor(const ig_builder *builder, int a, int b) {
    const ig_instruction *sum = ig_instruction_at(builder, a);
    if (sum->op == IG_OP_ADD)
        return sum->operands[0] == b && is_number(builder, sum->operands[1], 1);
    return ig_is_constant(builder, b) && is_number(builder, a, ig_range_at(builder, b).low + 1);
}

/* A product of 64 bits is made 0 by way of its narrower factor, so that the mask is not widened. */
static int masked_product(ig_builder *builder, int mask, int a, int b) {
    bool keeps_a = is_number(builder, b, 0);
    ig_instruction product = *ig_instruction_at(builder, keeps_a ? a : b);
    if ((!keeps_a && !is_number(builder, a, 0)) || product.op != IG_OP_MUL ||
        ig_interval_width(product.range) < 8)
        return IG_NONE;
    int second = ig_interval_width(ig_range_at(builder, product.operands[1])) <
                 ig_interval_width(ig_range_at(builder, product.operands[0]));
    int factor = product.operands[second];
    if (ig_interval_width(ig_range_at(builder, factor)) == 8 ||
        ig_instruction_at(builder, mask)->varies & ~ig_instruction_at(builder, factor)->varies)
        return IG_NONE;
    factor =
        ig_emit_derived(builder, ig_instruction_of(IG_OP_WHERE, product.dtype, mask,
                                                   keeps_a ? factor : a, keeps_a ? b : factor));
    return ig_emit_op(builder, IG_OP_MUL, factor, product.operands[!second]);
}

int ig_emit_where(ig_builder *builder, int mask, int a, int b) {
    const ig_instruction *test = ig_instruction_at(builder, mask);
    if (test->op == IG_OP_XOR && is_number(builder, test->operands[1], 1)) {
        int first = a;
        mask = test->operands[0], a = b, b = first;
    }
    if (ig_is_constant(builder, mask)) return ig_range_at(builder, mask).low ? a : b;
    if (a == b) return a;
    ig_dtype dtype = ig_dtype_at(builder, a);
    if (!ig_is_float(dtype)) {
        int value = by_comparison(builder, mask, a, b);
        if (value == IG_NONE) value = masked_product(builder, mask, a, b);
        if (value != IG_NONE) return value;
        if (is_successor(builder, a, b))
            return ig_emit_op(builder, IG_OP_ADD, b, ig_emit_cast(builder, mask, dtype));
    }
    return ig_emit_derived(builder, ig_instruction_of(IG_OP_WHERE, dtype, mask, a, b));
}
