/* Encodes dot products and sums of distances. Where neighbouring lanes are in the same row, one
 * instruction can multiply or subtract narrow lanes, widen them and add them together. */
#include "exec/cpu/emitter/instruction_set.h"
#include "exec/cpu/emitter/nest_builder.h"

/* Lanes of different rows keep their products apart, even from odd, which this many terms pay for
 * putting back in order. */
enum { FEWEST_TERMS_APART = 8 };

static bool comes_as(const ig_instruction *value, ig_dtype dtype) {
    return ig_interval_fits(value->range, dtype) &&
           (ig_width(value->dtype) <= ig_width(dtype) || value->op == IG_OP_CONSTANT);
}

static ig_lane_op quads_of(ig_dtype byte) {
    return byte == IG_I8 ? IG_LANE_ADD_SIGNED_QUADS : IG_LANE_ADD_UNSIGNED_QUADS;
}

static bool has_quads_of(const ig_instruction_set *set, ig_dtype byte) {
    return ig_has_instruction(set, quads_of(byte), IG_I32);
}

static const ig_dtype bytes[] = {IG_U8, IG_I8};

/* ADD_DOT_QUADS takes a u8 and an i8. Of two i8, the first can give its sign to the second,
 * unless that may be -128. Without that instruction, two products must fit i16. */
static bool makes_quads(const ig_instruction_set *set, const ig_instruction *a,
                        const ig_instruction *b) {
    for (int k = 0; k < 2; k++)
        if (has_quads_of(set, bytes[k]) && comes_as(a, bytes[k]) && comes_as(b, bytes[k]))
            return true;
    bool moves_sign = comes_as(a, IG_I8) && b->range.low > INT8_MIN &&
                      ig_has_instruction(set, IG_LANE_COPY_SIGN, IG_I8);
    return (comes_as(a, IG_U8) || moves_sign) && comes_as(b, IG_I8) &&
           (ig_has_instruction(set, IG_LANE_ADD_DOT_QUADS, IG_I32) ||
            (!ig_multiplies_wide(set) &&
             2 * ig_interval_magnitude(a->range) * ig_interval_magnitude(b->range) <= INT16_MAX));
}

static ig_summation dot_product(bool takes_quads, bool takes_operands) {
    return (ig_summation){takes_quads ? IG_LANE_ADD_DOT_QUADS : IG_LANE_ADD_DOT_PAIRS, IG_I32,
                          takes_quads ? IG_U8 : IG_I16, takes_operands};
}

/* The links of a chain that starts from nothing, or 0. Clears `are_quads` unless all are. */
static int count_links(const ig_instruction_set *set, const ig_kernel *kernel,
                       const ig_instruction *link, bool *are_quads) {
    for (int count = 1; link->op == IG_OP_MUL_ADD && !link->row_value;
         link = ig_operand_of(kernel, link, 2), count++) {
        const ig_instruction *a = ig_operand_of(kernel, link, 0),
                             *b = ig_operand_of(kernel, link, 1);
        *are_quads &= makes_quads(set, a, b) || makes_quads(set, b, a);
        if (link->operands[2] == IG_NONE) return count;
    }
    return 0;
}

ig_summation ig_choose_summation(const ig_instruction_set *set, const ig_kernel *kernel,
                                 const ig_instruction *reduce, int in_row) {
    const ig_instruction *term = ig_operand_of(kernel, reduce, 0);
    ig_dtype total = reduce->dtype;
    if (reduce->combine != IG_OP_ADD || ig_is_float(total))
        return (ig_summation){(ig_lane_op)reduce->combine, total, total, false};
    int64_t terms = ig_kernel_points(kernel, kernel->row_axes);
    if (ig_width(total) == 8 && ig_width(term->dtype) < 8 &&
        ig_interval_magnitude(term->range) * terms <= INT32_MAX)
        total = IG_I32;
    bool joins = in_row > 1 && ig_width(total) <= 4, are_quads = in_row >= 4;
    int links = count_links(set, kernel, term, &are_quads);
    bool pays_apart = links == 1 && ig_width(total) == 4 && terms >= FEWEST_TERMS_APART;
    if (links && (ig_multiplies_wide(set) ? joins && are_quads : joins || pays_apart))
        return dot_product(are_quads, true);
    if (joins && ig_width(total) == 2 && comes_as(term, IG_U8) &&
        ig_has_instruction(set, IG_LANE_SUM_PAIRS, IG_U16))
        return (ig_summation){IG_LANE_SUM_PAIRS, IG_U16, IG_U8, false};
    if (joins && in_row >= 4 && ig_width(total) > 1 && comes_as(term, IG_U8) &&
        has_quads_of(set, IG_U8))
        return dot_product(true, false);
    if (in_row >= 8 && comes_as(term, IG_U8) && (ig_width(total) > 1 || in_row != IG_ALL_LANES))
        return (ig_summation){IG_LANE_SUM_DISTANCES, IG_U64, IG_U8,
                              term->op == IG_OP_DISTANCE && term->dtype == IG_U8};
    if (joins && ig_width(total) == 4 && comes_as(term, IG_I16))
        return dot_product(in_row >= 4 && ig_width(term->dtype) == 1, false);
    return (ig_summation){IG_OP_ADD, total, total, false};
}

static ig_term quads(ig_nest_builder *builder, int a, int b) {
    for (int k = 0; k < 2; k++) {
        if (!has_quads_of(builder->space->set, bytes[k]) || !ig_nest_fits(builder, a, bytes[k]) ||
            !ig_nest_fits(builder, b, bytes[k]))
            continue;
        a = ig_nest_cast(builder, a, bytes[k]);
        return (ig_term){quads_of(bytes[k]), IG_I32, a, ig_nest_cast(builder, b, bytes[k])};
    }
    bool is_mixed = ig_nest_fits(builder, a, IG_U8) && ig_nest_fits(builder, b, IG_I8);
    if (!is_mixed && ig_nest_fits(builder, a, IG_I8) &&
        (ig_nest_fits(builder, b, IG_U8) || builder->values[b].range.low == INT8_MIN)) {
        int first = a;
        a = b, b = first;
    }
    b = ig_nest_cast(builder, b, IG_I8);
    if (!ig_nest_fits(builder, a, IG_U8)) {
        a = ig_nest_cast(builder, a, IG_I8);
        b = ig_nest_add(builder, IG_LANE_COPY_SIGN, IG_I8, IG_I8, b, a);
        a = ig_nest_add(builder, IG_OP_ABS, IG_U8, IG_I8, a, IG_NONE);
    }
    return (ig_term){IG_LANE_ADD_DOT_QUADS, IG_I32, ig_nest_cast(builder, a, IG_U8), b};
}

ig_term ig_nest_term(ig_nest_builder *builder, const ig_summation *how, int a, int b) {
    if (how->op < IG_OP_COUNT) return ig_plain_term(builder, (ig_op)how->op, how->total, a);
    if (how->op == IG_LANE_SUM_PAIRS)
        return (ig_term){how->op, how->total, ig_nest_cast(builder, a, how->from), IG_NONE};
    if (b == IG_NONE) b = ig_nest_constant(builder, IG_U8, how->op != IG_LANE_SUM_DISTANCES);
    if (how->op == IG_LANE_ADD_DOT_QUADS) return quads(builder, a, b);
    a = ig_nest_cast(builder, a, how->from);
    return (ig_term){how->op, how->total, a, ig_nest_cast(builder, b, how->from)};
}

static int zip(ig_nest_builder *builder, ig_lane_op op, const int pair[2]) {
    int a = ig_nest_cast(builder, pair[0], IG_I16);
    int b = pair[1] == IG_NONE ? ig_nest_constant(builder, IG_I16, 0)
                               : ig_nest_cast(builder, pair[1], IG_I16);
    if (!ig_nest_is_constant(builder, a) || !ig_nest_is_constant(builder, b))
        return ig_nest_add(builder, op, IG_I16, IG_I16, a, b);
    return ig_nest_constant(builder, IG_U32,
                            (uint16_t)builder->values[a].bits | builder->values[b].bits << 16);
}

/* Whether the value is part of a gathered word of 32 bits. */
static bool is_field(const ig_nest_builder *builder, int value) {
    const ig_nest_op *op = &builder->values[value].op;
    while (op->op == IG_OP_CAST || op->op == IG_OP_SATURATE)
        op = &builder->values[op->operands[0]].op;
    return op->op == IG_NEST_FIELD && op->dtype == IG_U32;
}

/* Two i16 as the halves of an i32. */
static int paired(ig_nest_builder *builder, const int pair[2]) {
    int low = ig_nest_cast(builder, pair[0], IG_I32);
    if (builder->values[low].range.low < 0)
        low = ig_nest_with(builder, IG_OP_AND, IG_I32, low, UINT16_MAX);
    if (pair[1] == IG_NONE) return low;
    return ig_nest_apply(builder, IG_OP_OR, IG_I32, low,
                         ig_nest_with(builder, IG_OP_LEFT_SHIFT, IG_I32, pair[1], 16));
}

int ig_nest_dot_pairs(ig_nest_builder *builder, ig_dtype dtype, const int a[2], const int b[2],
                      int chain) {
    /* For what already lies in wide lanes, narrow ones are a detour. */
    if (is_field(builder, a[0]) || is_field(builder, b[0])) {
        int left = paired(builder, a);
        int dot = ig_nest_add(builder, IG_LANE_DOT_PAIRS, dtype, IG_I32, left, paired(builder, b));
        return chain == IG_NONE ? dot : ig_nest_apply(builder, IG_OP_ADD, dtype, dot, chain);
    }
    int halves[2];
    for (int high = 0; high < 2; high++) {
        ig_lane_op op = high ? IG_LANE_ZIP_HIGH : IG_LANE_ZIP_LOW;
        int left = zip(builder, op, a), right = zip(builder, op, b);
        if (chain == IG_NONE) {
            halves[high] = ig_nest_add(builder, IG_LANE_DOT_PAIRS, IG_I16, IG_I32, left, right);
            continue;
        }
        halves[high] = ig_nest_add(builder, IG_LANE_ADD_DOT_PAIRS, IG_I16, IG_I32,
                                   builder->values[chain].op.operands[high], left);
        builder->values[halves[high]].op.operands[2] = (int16_t)right;
    }
    return ig_nest_add(builder, IG_NEST_UNZIP, dtype, dtype, halves[0], halves[1]);
}
