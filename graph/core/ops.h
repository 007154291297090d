/* The op table: every primitive that a graph node or a kernel instruction can be. */
#ifndef INGOT_GRAPH_CORE_OPS_H
#define INGOT_GRAPH_CORE_OPS_H

#include "graph/core/dtype.h"

typedef enum ig_trait {
    IG_COMMUTATIVE = 1 << 0,
    IG_MODULAR = 1 << 1,      /* the result's low bits depend only on the operands' low bits */
    IG_WIDTH_BLIND = 1 << 2,  /* any dtype that holds the operands and the result gives the same */
    IG_TAKES_BOOL = 1 << 3,   /* bool operands are allowed */
    IG_GIVES_BOOL = 1 << 4,   /* the result is bool */
    IG_DIVIDES = 1 << 5,      /* faults where the second operand is 0 */
    IG_EXPONENT = 1 << 6,     /* faults where the second operand is negative */
    IG_SHIFTS = 1 << 7,       /* the second operand is masked to the width */
    IG_SLOW = 1 << 8,         /* costs many additions, more so in wide lanes */
    IG_INDEXES = 1 << 9,      /* faults where an index is out of range */
    IG_ELEMENTWISE = 1 << 10, /* set by the table for every op of that kind */
    IG_ON_INTEGERS = 1 << 11, /* these two are set by the table, from a row's domain */
    IG_ON_FLOATS = 1 << 12,
} ig_trait;

#define IG_BITWISE (IG_MODULAR | IG_TAKES_BOOL)
#define IG_COMPARES (IG_WIDTH_BLIND | IG_TAKES_BOOL | IG_GIVES_BOOL)

/* X(ID, name, arity, domain, visibility, traits). All operands have one dtype, which is in the list
 * IG_<domain>_DTYPES, and `ig_<name>_<dtype>` in semantics.h or transcendentals.h computes one
 * element. A PUBLIC row defines `ig_<name>` and, with two operands, `ig_<name>_scalar`. On floats
 * only IG_COMMUTATIVE, IG_GIVES_BOOL and IG_SLOW hold, and powi is recorded as POW or as products.
 */
#define IG_ELEMENTWISE_OPS(X)                                                                      \
    X(ADD, add, 2, NUMBER, PUBLIC, IG_MODULAR | IG_COMMUTATIVE)                                    \
    X(SUB, sub, 2, NUMBER, PUBLIC, IG_MODULAR)                                                     \
    X(MUL, mul, 2, NUMBER, PUBLIC, IG_MODULAR | IG_COMMUTATIVE)                                    \
    X(DIV, div, 2, NUMBER, PUBLIC, IG_WIDTH_BLIND | IG_DIVIDES | IG_SLOW)                          \
    X(FLOOR_DIV, floor_div, 2, NUMBER, PUBLIC, IG_WIDTH_BLIND | IG_DIVIDES | IG_SLOW)              \
    X(REMAINDER, remainder, 2, NUMBER, PUBLIC, IG_WIDTH_BLIND | IG_DIVIDES | IG_SLOW)              \
    X(POWI, powi, 2, INTEGER, PUBLIC, IG_EXPONENT | IG_SLOW)                                       \
    X(MINIMUM, minimum, 2, NUMBER, PUBLIC, IG_WIDTH_BLIND | IG_COMMUTATIVE)                        \
    X(MAXIMUM, maximum, 2, NUMBER, PUBLIC, IG_WIDTH_BLIND | IG_COMMUTATIVE)                        \
    X(AND, bitwise_and, 2, INTEGER, PUBLIC, IG_BITWISE | IG_COMMUTATIVE)                           \
    X(OR, bitwise_or, 2, INTEGER, PUBLIC, IG_BITWISE | IG_COMMUTATIVE)                             \
    X(XOR, bitwise_xor, 2, INTEGER, PUBLIC, IG_BITWISE | IG_COMMUTATIVE)                           \
    X(LEFT_SHIFT, bitwise_left_shift, 2, INTEGER, PUBLIC, IG_SHIFTS)                               \
    X(RIGHT_SHIFT, bitwise_right_shift, 2, INTEGER, PUBLIC, IG_SHIFTS)                             \
    X(EQUAL, equal, 2, NUMBER, PUBLIC, IG_COMPARES | IG_COMMUTATIVE)                               \
    X(NOT_EQUAL, not_equal, 2, NUMBER, PUBLIC, IG_COMPARES | IG_COMMUTATIVE)                       \
    X(GREATER, greater, 2, NUMBER, PUBLIC, IG_COMPARES)                                            \
    X(GREATER_EQUAL, greater_equal, 2, NUMBER, PUBLIC, IG_COMPARES)                                \
    X(LOWER, lower, 2, NUMBER, PUBLIC, IG_COMPARES)                                                \
    X(LOWER_EQUAL, lower_equal, 2, NUMBER, PUBLIC, IG_COMPARES)                                    \
    X(NEG, neg, 1, NUMBER, PUBLIC, IG_MODULAR)                                                     \
    X(ABS, abs, 1, NUMBER, PUBLIC, IG_WIDTH_BLIND)                                                 \
    X(SIGN, sign, 1, NUMBER, PUBLIC, IG_WIDTH_BLIND)                                               \
    X(NOT, bitwise_not, 1, INTEGER, PUBLIC, IG_BITWISE)                                            \
    X(POPCOUNT, popcount, 1, INTEGER, PUBLIC, 0)                                                   \
    X(LEADING_ZEROS, leading_zeros, 1, INTEGER, PUBLIC, 0)                                         \
    X(EXP, exp, 1, FLOAT, PUBLIC, IG_SLOW)                                                         \
    X(LOG, log, 1, FLOAT, PUBLIC, IG_SLOW)                                                         \
    X(SQRT, sqrt, 1, FLOAT, PUBLIC, IG_SLOW)                                                       \
    X(TANH, tanh, 1, FLOAT, PUBLIC, IG_SLOW)                                                       \
    X(EXPM1, expm1, 1, FLOAT, PUBLIC, IG_SLOW)                                                     \
    X(LOG1P, log1p, 1, FLOAT, PUBLIC, IG_SLOW)                                                     \
    X(SIN, sin, 1, FLOAT, PUBLIC, IG_SLOW)                                                         \
    X(COS, cos, 1, FLOAT, PUBLIC, IG_SLOW)                                                         \
    X(ERF, erf, 1, FLOAT, PUBLIC, IG_SLOW)                                                         \
    X(POW, pow, 2, FLOAT, PUBLIC, IG_SLOW)                                                         \
    X(FLOOR, floor, 1, FLOAT, PUBLIC, 0)                                                           \
    X(CEIL, ceil, 1, FLOAT, PUBLIC, 0)                                                             \
    X(ROUND, round, 1, FLOAT, PUBLIC, 0)                                                           \
    X(PHILOX, philox, 2, U64, INTERNAL, IG_SLOW)                                                   \
    X(PHILOX_UPPER, philox_upper, 2, U64, INTERNAL, IG_SLOW)                                       \
    X(PLAIN_NAN, plain_nan, 1, FLOAT, INTERNAL, 0)                                                 \
    X(FROM_HALF, from_half, 1, U32, INTERNAL, 0)                                                   \
    X(TO_HALF, to_half, 1, U32, INTERNAL, 0)                                                       \
    X(TO_BFLOAT, to_bfloat, 1, U32, INTERNAL, 0)                                                   \
    X(DIV_IN_F32, div_in_f32, 2, I32, INTERNAL, 0)                                                 \
    X(DIV_IN_F64, div_in_f64, 2, I32, INTERNAL, 0)                                                 \
    X(MUL_HIGH, mul_high, 2, INTEGER, PUBLIC, IG_COMMUTATIVE)                                      \
    X(MUL_HIGH_ROUNDED, mul_high_rounded, 2, I16, INTERNAL, IG_COMMUTATIVE)                        \
    X(ADD_SATURATING, add_saturating, 2, INTEGER, INTERNAL, IG_COMMUTATIVE)                        \
    X(SUB_SATURATING, sub_saturating, 2, INTEGER, INTERNAL, 0)                                     \
    X(AVERAGE, average, 2, INTEGER, INTERNAL, IG_WIDTH_BLIND | IG_COMMUTATIVE)                     \
    X(ROTATE, rotate, 2, INTEGER, INTERNAL, IG_SHIFTS)                                             \
    X(DISTANCE, distance, 2, INTEGER, INTERNAL, IG_WIDTH_BLIND | IG_COMMUTATIVE)

/* X(ID, name, traits). node.h gives each node's inputs and parameters, fuse/planner.h each value's
 * and fuse/kernel.h each instruction's operands. */
#define IG_STRUCTURAL_OPS(X)                                                                       \
    X(CAST, cast, IG_ELEMENTWISE)                                                                  \
    X(REINTERPRET, reinterpret, IG_ELEMENTWISE)                                                    \
    X(WHERE, where, IG_ELEMENTWISE)                                                                \
    X(SATURATE, saturate, IG_ELEMENTWISE)                                                          \
    X(MUL_ADD, mul_add, IG_ELEMENTWISE)                                                            \
    X(FMA, fma, IG_ELEMENTWISE)                                                                    \
    X(SOURCE, source, 0)                                                                           \
    X(CONSTANT, constant, 0)                                                                       \
    X(IOTA, iota, 0)                                                                               \
    X(VIEW, view, 0)                                                                               \
    X(GATHER, gather, IG_INDEXES)                                                                  \
    X(REDUCE, reduce, 0)                                                                           \
    X(ARG_REDUCE, arg_reduce, 0)                                                                   \
    X(MEAN, mean, 0)                                                                               \
    X(SCAN, scan, 0)                                                                               \
    X(CAT, cat, 0)                                                                                 \
    X(ASSIGN, assign, 0)                                                                           \
    X(SCATTER, scatter, IG_INDEXES)                                                                \
    X(SORT, sort, 0)                                                                               \
    X(ARGSORT, argsort, 0)                                                                         \
    X(BUILD, build, 0)                                                                             \
    X(PROBE, probe, 0)                                                                             \
    X(MATMUL, matmul, 0)                                                                           \
    X(TRANSFER, transfer, 0)                                                                       \
    X(PAD, pad, 0)                                                                                 \
    X(LOAD, load, 0)                                                                               \
    X(STORE, store, 0)                                                                             \
    X(CHECK, check, 0)

#define IG_OP_ID(id, ...) IG_OP_##id,
typedef enum ig_op { IG_ELEMENTWISE_OPS(IG_OP_ID) IG_STRUCTURAL_OPS(IG_OP_ID) IG_OP_COUNT } ig_op;
#undef IG_OP_ID

/* The rows of IG_ELEMENTWISE_OPS are the ops below this. */
enum { IG_TABLE_OP_COUNT = IG_OP_CAST };

/* X(ID, name, ...): the ops that reductions, scans and scatters accumulate with. Bool accumulates
 * with MINIMUM (and) and MAXIMUM (or). */
#define IG_ACCUMULATORS(X, ...)                                                                    \
    X(ADD, add, __VA_ARGS__)                                                                       \
    X(MUL, mul, __VA_ARGS__)                                                                       \
    X(MINIMUM, minimum, __VA_ARGS__)                                                               \
    X(MAXIMUM, maximum, __VA_ARGS__)

typedef struct ig_op_info {
    const char *name;
    int arity; /* of the rows of IG_ELEMENTWISE_OPS; otherwise 0 */
    unsigned traits;
} ig_op_info;

extern const ig_op_info ig_ops[IG_OP_COUNT];

static inline bool ig_op_has(ig_op op, unsigned traits) { return ig_ops[op].traits & traits; }

/* Whether an op whose result has this dtype can fault. Float arithmetic cannot. */
static inline bool ig_op_can_fault(ig_op op, ig_dtype dtype) {
    return ig_op_has(op, ig_is_float(dtype) ? IG_INDEXES : IG_DIVIDES | IG_EXPONENT | IG_INDEXES);
}

/* The value that leaves an accumulator of `dtype` unchanged. A float sum starts from +0, so zeros
 * of either sign add up to +0. */
ig_bits ig_identity(ig_op accumulator, ig_dtype dtype);

#endif
