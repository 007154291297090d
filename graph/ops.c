#include "graph/ops.h"

#define ELEMENTWISE_ROW(id, name, arity, visibility, traits)                                       \
    {#name, arity, (traits) | IG_ELEMENTWISE},
#define STRUCTURAL_ROW(id, name, traits) {#name, 0, traits},

const ig_op_info ig_ops[IG_OP_COUNT] = {IG_ELEMENTWISE_OPS(ELEMENTWISE_ROW)
                                            IG_STRUCTURAL_OPS(STRUCTURAL_ROW)};

ig_bits ig_identity(ig_op accumulator, ig_dtype dtype) {
    switch (accumulator) {
    case IG_OP_MUL: return 1;
    case IG_OP_MINIMUM: return (ig_bits)ig_highest(dtype);
    case IG_OP_MAXIMUM: return (ig_bits)ig_lowest(dtype);
    default: return 0;
    }
}
