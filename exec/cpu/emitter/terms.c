/* Chooses how a sum takes its terms. Where neighbouring lanes are in the same row, one instruction
 * can multiply or subtract narrow lanes, widen them and add them together. */
#include "exec/cpu/emitter/idioms.h"
#include "exec/cpu/emitter/instruction_set.h"

/* Lanes of different rows keep their products apart, even from odd, which this many terms pay for
 * putting back in order. */
enum { FEWEST_TERMS_APART = 8 };

/* Whether the value is made in lanes no wider than `dtype`, which holds it. */
static bool comes_as(const ig_nest_builder *builder, int value, ig_dtype dtype) {
    const ig_nest_op *op = &builder->values[ig_nest_origin(builder, value)].op;
    ig_dtype own = (ig_dtype)(op->op == IG_OP_LOAD ? op->from : op->dtype);
    return ig_nest_fits(builder, value, dtype) &&
           (ig_width(own) <= ig_width(dtype) || builder->values[value].is_mask ||
            ig_nest_is_constant(builder, value));
}

/* Sets `factors` if the value is a product that has not wrapped in fewer than `bytes` bytes. */
static bool is_product(const ig_nest_builder *builder, int value, int bytes, int factors[2]) {
    const ig_nest_op *op = &builder->values[ig_nest_origin(builder, value)].op;
    if (op->op != IG_OP_MUL && op->op != IG_LANE_MUL_SHORT && op->op != IG_LANE_MUL_HALVES)
        return false;
    factors[0] = op->operands[0];
    factors[1] = op->operands[1];
    ig_interval exact = ig_interval_apply(IG_OP_MUL, IG_I64, builder->values[factors[0]].range,
                                          builder->values[factors[1]].range);
    return ig_width((ig_dtype)op->dtype) >= bytes || ig_interval_fits(exact, (ig_dtype)op->dtype);
}

static ig_term term_of(ig_nest_builder *builder, ig_lane_op op, ig_dtype total, int a,
                       ig_dtype of_a, int b, ig_dtype of_b) {
    return (ig_term){op, total, ig_nest_cast(builder, a, of_a), ig_nest_cast(builder, b, of_b)};
}

static bool makes_quads(const ig_nest_builder *builder, int a, int b) {
    return comes_as(builder, a, IG_U8) && comes_as(builder, b, IG_I8) &&
           (ig_has_instruction(builder->space->set, IG_LANE_ADD_DOT_QUADS, IG_I32) ||
            2 * ig_interval_magnitude(builder->values[a].range) *
                    ig_interval_magnitude(builder->values[b].range) <=
                INT16_MAX);
}

/* A term of op IG_OP_ADD means that there is no dot product for a * b. */
static ig_term dot_product(ig_nest_builder *builder, int a, int b, int in_row) {
    if (in_row >= 4 && makes_quads(builder, a, b))
        return term_of(builder, IG_LANE_ADD_DOT_QUADS, IG_I32, a, IG_U8, b, IG_I8);
    if (in_row >= 4 && makes_quads(builder, b, a))
        return term_of(builder, IG_LANE_ADD_DOT_QUADS, IG_I32, b, IG_U8, a, IG_I8);
    if (comes_as(builder, a, IG_I16) && comes_as(builder, b, IG_I16))
        return term_of(builder, IG_LANE_ADD_DOT_PAIRS, IG_I32, a, IG_I16, b, IG_I16);
    return (ig_term){.op = IG_OP_ADD};
}

static ig_term sum_of_bytes(ig_nest_builder *builder, int value) {
    ig_nest_op op = builder->values[ig_nest_origin(builder, value)].op;
    bool is_distance = op.op == IG_OP_DISTANCE && ig_nest_fits(builder, op.operands[0], IG_U8) &&
                       ig_nest_fits(builder, op.operands[1], IG_U8);
    return term_of(builder, IG_LANE_SUM_DISTANCES, IG_U64, is_distance ? op.operands[0] : value,
                   IG_U8, is_distance ? op.operands[1] : ig_nest_constant(builder, IG_U8, 0),
                   IG_U8);
}

ig_term ig_choose_term(ig_nest_builder *builder, const ig_instruction *reduce, int value,
                       int in_row, int64_t terms) {
    ig_dtype total = reduce->dtype;
    if (reduce->combine == IG_OP_ADD) {
        ig_wide bound = ig_interval_magnitude(builder->values[value].range);
        if (ig_width(total) == 8 && bound * terms <= INT32_MAX &&
            ig_width(ig_nest_dtype(builder, ig_nest_origin(builder, value))) < 8)
            total = IG_I32;
        int factors[2];
        ig_term term = {.op = IG_OP_ADD};
        bool joins = in_row > 1 && ig_width(total) <= 4;
        bool multiplies = joins || (ig_width(total) == 4 && terms >= FEWEST_TERMS_APART);
        if (multiplies && is_product(builder, value, ig_width(reduce->dtype), factors))
            term = dot_product(builder, factors[0], factors[1], in_row);
        if (term.op == IG_OP_ADD && in_row >= 8 && comes_as(builder, value, IG_U8) &&
            (ig_width(total) > 1 || in_row != IG_ALL_LANES))
            term = sum_of_bytes(builder, value);
        if (term.op == IG_OP_ADD && joins && ig_width(total) == 4)
            term = dot_product(builder, ig_nest_constant(builder, IG_U8, 1), value, in_row);
        if (term.op != IG_OP_ADD) return term;
    }
    return ig_plain_term(builder, reduce->combine, total, value);
}
