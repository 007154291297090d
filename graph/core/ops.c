#include "graph/core/ops.h"

#include <math.h>

enum {
    ON_INTEGER = IG_ON_INTEGERS,
    ON_I16 = ON_INTEGER,
    ON_I32 = ON_INTEGER,
    ON_U32 = ON_INTEGER,
    ON_U64 = ON_INTEGER,
    ON_FLOAT = IG_ON_FLOATS,
    ON_NUMBER = ON_INTEGER | ON_FLOAT
};

#define ELEMENTWISE_ROW(id, name, arity, domain, visibility, traits)                               \
    {#name, arity, (traits) | ON_##domain | IG_ELEMENTWISE},
#define STRUCTURAL_ROW(id, name, traits) {#name, 0, traits},

const ig_op_info ig_ops[IG_OP_COUNT] = {IG_ELEMENTWISE_OPS(ELEMENTWISE_ROW)
                                            IG_STRUCTURAL_OPS(STRUCTURAL_ROW)};

ig_bits ig_identity(ig_op accumulator, ig_dtype dtype) {
    bool is_float = ig_is_float(dtype);
    switch (accumulator) {
    case IG_OP_MUL: return is_float ? ig_float_bits(dtype, 1) : 1;
    case IG_OP_MINIMUM:
        return is_float ? ig_float_bits(dtype, INFINITY) : (ig_bits)ig_highest(dtype);
    case IG_OP_MAXIMUM:
        return is_float ? ig_float_bits(dtype, -INFINITY) : (ig_bits)ig_lowest(dtype);
    default: return 0;
    }
}
