/* The ops beyond those of core_ops.h, whose shared signatures serve here too. ops.h explains a row.
 */
#ifndef INGOT_TESTS_CONFORMANCE_FURTHER_OPS_H
#define INGOT_TESTS_CONFORMANCE_FURTHER_OPS_H

#define FURTHER_OPS(OP)                                                                            \
    BINARY(OP, floor_div)                                                                          \
    UNARY(OP, popcount)                                                                            \
    UNARY(OP, leading_zeros)

#endif
