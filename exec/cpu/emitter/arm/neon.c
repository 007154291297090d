/* NEON's tables. The levels differ only in their dot products. */
#include "exec/cpu/emitter/arm/neon.h"

enum { ARM_SEQUENCE = IG_BY_SEQUENCE };

#define ROW(op, dtype, width, name)                                                                \
    [op][IG_DTYPE_INDEX(IG_##dtype)] = {ARM_##name, IG_ON_LANES(width, 0)}
#define UP_TO_32(op, sign, name)                                                                   \
    ROW(op, sign##8, 1, name), ROW(op, sign##16, 2, name), ROW(op, sign##32, 4, name)
#define UP_TO_64(op, sign, name) UP_TO_32(op, sign, name), ROW(op, sign##64, 8, name)
#define NARROW(op, if_signed, if_unsigned) UP_TO_32(op, I, if_signed), UP_TO_32(op, U, if_unsigned)
#define INTEGERS(op, if_signed, if_unsigned)                                                       \
    UP_TO_64(op, I, if_signed), UP_TO_64(op, U, if_unsigned)
#define FLOATS(op, name) ROW(op, F32, 4, name), ROW(op, F64, 8, name)
#define ANY_SIGN(op, bits, width, name) ROW(op, I##bits, width, name), ROW(op, U##bits, width, name)
#define BITS(op, name)                                                                             \
    ANY_SIGN(op, 8, 0, name), ANY_SIGN(op, 16, 0, name), ANY_SIGN(op, 32, 0, name),                \
        ANY_SIGN(op, 64, 0, name), ROW(op, F32, 0, name), ROW(op, F64, 0, name)

/* SQRDMULH saturates where MUL_HIGH_ROUNDED wraps, at -32768 squared, but the planner makes that op
 * only where its result fits. */
/* clang-format off */
#define SHARED_ROWS                                                                                \
    BITS(IG_OP_AND, AND),                                                                          \
    BITS(IG_LANE_AND_NOT, BIC),                                                                    \
    BITS(IG_OP_OR, ORR),                                                                           \
    BITS(IG_OP_XOR, EOR),                                                                          \
    ROW(IG_OP_WHERE, U32, 0, BSL),                                                                 \
    ROW(IG_LANE_LOOK_UP, U8, 0, TBL),                                                              \
    INTEGERS(IG_OP_ADD, ADD, ADD),                                                                 \
    INTEGERS(IG_OP_SUB, SUB, SUB),                                                                 \
    INTEGERS(IG_OP_NEG, NEG, NEG),                                                                 \
    INTEGERS(IG_OP_ADD_SATURATING, SQADD, UQADD),                                                  \
    INTEGERS(IG_OP_SUB_SATURATING, SQSUB, UQSUB),                                                  \
    INTEGERS(IG_OP_EQUAL, CMEQ, CMEQ),                                                             \
    INTEGERS(IG_OP_GREATER, CMGT, CMHI),                                                           \
    INTEGERS(IG_OP_GREATER_EQUAL, CMGE, CMHS),                                                     \
    INTEGERS(IG_OP_LEFT_SHIFT, USHL, USHL),                                                        \
    INTEGERS(IG_OP_RIGHT_SHIFT, SEQUENCE, SEQUENCE),                                               \
    INTEGERS(IG_LANE_LEFT_SHIFT_BY, SHL, SHL),                                                     \
    INTEGERS(IG_LANE_RIGHT_SHIFT_BY, SSHR, USHR),                                                  \
    INTEGERS(IG_LANE_ROUNDED_SHIFT_BY, SRSHR, URSHR),                                              \
    INTEGERS(IG_OP_POPCOUNT, SEQUENCE, SEQUENCE),                                                  \
    UP_TO_64(IG_OP_ABS, I, ABS),                                                                   \
    NARROW(IG_OP_MINIMUM, SMIN, UMIN),                                                             \
    NARROW(IG_OP_MAXIMUM, SMAX, UMAX),                                                             \
    NARROW(IG_OP_DISTANCE, SABD, UABD),                                                            \
    NARROW(IG_OP_AVERAGE, SRHADD, URHADD),                                                         \
    NARROW(IG_OP_LEADING_ZEROS, CLZ, CLZ),                                                         \
    NARROW(IG_OP_MUL, MUL, MUL),                                                                   \
    NARROW(IG_OP_MUL_HIGH, SEQUENCE, SEQUENCE),                                                    \
    NARROW(IG_LANE_MUL_LOWER, SMULL, UMULL),                                                       \
    NARROW(IG_LANE_MUL_UPPER, SMULL2, UMULL2),                                                     \
    ANY_SIGN(IG_LANE_MUL_HALVES, 64, 8, SEQUENCE),                                                 \
    ROW(IG_OP_MUL_HIGH_ROUNDED, I16, 2, SQRDMULH),                                                 \
    ROW(IG_LANE_ADD_DOT_PAIRS, I32, 0, SEQUENCE),                                                  \
    ROW(IG_LANE_SUM_PAIRS, U16, 1, UADDLP),                                                        \
    ROW(IG_LANE_SUM_DISTANCES, U64, 0, SEQUENCE),                                                  \
    FLOATS(IG_OP_ADD, FADD),                                                                       \
    FLOATS(IG_OP_SUB, FSUB),                                                                       \
    FLOATS(IG_OP_MUL, FMUL),                                                                       \
    FLOATS(IG_OP_FMA, FMLA),                                                                       \
    FLOATS(IG_OP_DIV, FDIV),                                                                       \
    FLOATS(IG_OP_SQRT, FSQRT),                                                                     \
    FLOATS(IG_OP_MINIMUM, SEQUENCE),                                                               \
    FLOATS(IG_OP_MAXIMUM, SEQUENCE),                                                               \
    FLOATS(IG_OP_EQUAL, FCMEQ),                                                                    \
    FLOATS(IG_OP_GREATER, FCMGT),                                                                  \
    FLOATS(IG_OP_GREATER_EQUAL, FCMGE),                                                            \
    FLOATS(IG_OP_ROUND, FRINTN),                                                                   \
    FLOATS(IG_OP_FLOOR, FRINTM),                                                                   \
    FLOATS(IG_OP_CEIL, FRINTP),                                                                    \
    FLOATS(IG_OP_CAST, FCVTZS),                                                                    \
    ROW(IG_OP_CAST, I32, 4, SCVTF),                                                                \
    ROW(IG_OP_CAST, I64, 8, SCVTF)
/* clang-format on */

#define LEVEL(set, level, text, signed_quads, unsigned_quads, mixed_quads)                         \
    static const ig_selection set##_table[IG_LANE_OP_COUNT][IG_DTYPE_COUNT] = {                    \
        SHARED_ROWS, ROW(IG_LANE_ADD_SIGNED_QUADS, I32, 0, signed_quads),                          \
        ROW(IG_LANE_ADD_UNSIGNED_QUADS, I32, 0, unsigned_quads),                                   \
        ROW(IG_LANE_ADD_DOT_QUADS, I32, 0, mixed_quads)};                                          \
    const ig_instruction_set set = {.name = (text),                                                \
                                    .isa = (level),                                                \
                                    .vector_bytes = IG_NEON_BYTES,                                 \
                                    .segment_bytes = IG_NEON_BYTES,                                \
                                    .table_bytes = 4 * IG_PIECE,                                   \
                                    .vector_registers = 32,                                        \
                                    .scalar_registers = IG_ARM_SCALAR_REGISTERS,                   \
                                    .is_load_store = true,                                         \
                                    .truncates_cheaply = true,                                     \
                                    .casts_saturate = true,                                        \
                                    .instructions = ig_arm_instructions,                           \
                                    .table = set##_table,                                          \
                                    .sequences = &ig_neon_sequences,                               \
                                    .encoder = &ig_arm_encoder}

LEVEL(ig_neon, IG_ISA_NEON, "neon", SEQUENCE, SEQUENCE, NONE);
LEVEL(ig_dotprod, IG_ISA_DOTPROD, "dotprod", SDOT, UDOT, NONE);
LEVEL(ig_i8mm, IG_ISA_I8MM, "i8mm", SDOT, UDOT, USDOT);
