/* A lower and an upper bound on one integer are one unsigned comparison of its distance from the
 * lower. Filters and masks are full of such pairs. */
#include "fuse/lower/builder.h"
#include "graph/core/sizes.h"

/* If `test` compares an integer with a constant: that integer, with `passing` narrowed to the
 * values that pass. Otherwise IG_NONE. */
static int bounded_by(const ig_builder *builder, int test, ig_interval *passing) {
    const ig_instruction *own = ig_instruction_at(builder, test);
    bool is_upper = own->op == IG_OP_LOWER || own->op == IG_OP_LOWER_EQUAL;
    if ((!is_upper && own->op != IG_OP_GREATER && own->op != IG_OP_GREATER_EQUAL) ||
        !ig_is_constant(builder, own->operands[1]) ||
        ig_is_float(ig_dtype_at(builder, own->operands[0])))
        return IG_NONE;
    ig_wide edge = ig_range_at(builder, own->operands[1]).low;
    ig_interval side = ig_range_at(builder, own->operands[0]);
    if (is_upper)
        side.high = edge - (own->op == IG_OP_LOWER);
    else
        side.low = edge + (own->op == IG_OP_GREATER);
    *passing = ig_interval_intersection(*passing, side);
    return own->operands[0];
}

static int as_one_test(ig_builder *builder, int a, int b) {
    ig_interval passing = {INT64_MIN, UINT64_MAX};
    int x = bounded_by(builder, a, &passing);
    if (x == IG_NONE || x != bounded_by(builder, b, &passing)) return IG_NONE;
    if (passing.low > passing.high) return ig_emit_constant(builder, IG_U8, 0);
    int64_t width = ig_lesser(ig_larger(ig_interval_width(ig_range_at(builder, x)),
                                        builder->planner->target->narrowest_lane),
                              ig_width(ig_dtype_at(builder, x)));
    int lanes = ig_emit_cast(builder, x, ig_integer_dtype((int)width, false));
    return ig_emit_op_scalar(builder, IG_OP_LOWER_EQUAL,
                             ig_emit_op_scalar(builder, IG_OP_SUB, lanes, (ig_bits)passing.low),
                             (ig_bits)(passing.high - passing.low));
}

int ig_join_bounds(ig_builder *builder, int a, int b) {
    int joined = as_one_test(builder, a, b);
    ig_instruction earlier = *ig_instruction_at(builder, a);
    for (int k = 0; k < 2 && joined == IG_NONE && earlier.op == IG_OP_AND; k++) {
        joined = as_one_test(builder, earlier.operands[k], b);
        if (joined != IG_NONE)
            joined =
                ig_emit_derived(builder, ig_instruction_of(IG_OP_AND, IG_U8, earlier.operands[!k],
                                                           joined, IG_NONE));
    }
    return joined;
}
