/* The ops that only floats have, and gradients. ops.h explains a row. */
#ifndef INGOT_TESTS_CONFORMANCE_FLOAT_OPS_H
#define INGOT_TESTS_CONFORMANCE_FLOAT_OPS_H

#include <ingot.h>

static inline ig_tensor *one_gradient(ig_tensor *loss, ig_tensor *input) {
    ig_tensor *gradient;
    return ig_gradients(loss, &input, 1, &gradient) == IG_OK ? gradient : NULL;
}

#define FLOAT_OPS(OP)                                                                              \
    UNARY(OP, exp)                                                                                 \
    UNARY(OP, log)                                                                                 \
    UNARY(OP, sqrt)                                                                                \
    UNARY(OP, tanh)                                                                                \
    BINARY(OP, pow)                                                                                \
    UNARY(OP, floor)                                                                               \
    UNARY(OP, ceil)                                                                                \
    UNARY(OP, round)                                                                               \
    UNARY(OP, track)                                                                               \
    UNARY(OP, detach)                                                                              \
    OP(gradient, tt, one_gradient(TENSOR(0), TENSOR(1)))

#endif
