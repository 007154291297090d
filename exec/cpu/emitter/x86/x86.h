/* What AVX2 and AVX-512 share. */
#ifndef INGOT_EXEC_CPU_EMITTER_X86_X86_H
#define INGOT_EXEC_CPU_EMITTER_X86_X86_H

#include "exec/cpu/emitter/x86/instructions.h"

enum { IG_X86_SCALAR_REGISTERS = 12 };

extern const ig_instruction_set ig_avx2, ig_avx512;
extern const ig_encoder ig_x86_encoder;

/* sequences.c: members of ig_sequences, and parts of them. */
int ig_x86_load_widened(ig_vector_form *form, ig_dtype to, ig_dtype from, ig_location address);
int ig_x86_load_repeated(ig_vector_form *form, ig_location address, int bytes);
void ig_x86_store(ig_vector_form *form, ig_location address, int value, int first, int bytes);
int ig_x86_insert_piece(ig_vector_form *form, int whole, int value, int place);
/* Widens the first lanes. */
int ig_x86_widen(ig_vector_form *form, ig_dtype to, ig_dtype from, int value);
/* Narrows a pair of vectors of f64. */
int ig_x86_narrow_doubles(ig_vector_form *form, ig_dtype to, const int *values);
/* Narrows i16 or i32, saturating. */
int ig_x86_pack(ig_vector_form *form, ig_dtype to, ig_dtype from, const int *values);
/* The piece at `place`, as the first of a vector. */
int ig_x86_extract_piece(ig_vector_form *form, int value, int place);

/* ternary.c */
void ig_x86_combine_bitwise(ig_vector_form *form);

/* The immediates of comparisons and roundings. No float comparison signals, and all but NOT_EQUAL
 * and UNORDERED are false for NaN. */
enum { X86_EQ, X86_LT, X86_LE, X86_NE = 4, X86_GE, X86_GT };
enum {
    X86_EQ_OQ,
    X86_UNORD_Q = 3,
    X86_NEQ_UQ,
    X86_LT_OQ = 17,
    X86_LE_OQ,
    X86_GE_OQ = 29,
    X86_GT_OQ
};
enum { X86_TO_NEAREST = 8, X86_DOWN, X86_UP };
/* Immediates that choose four elements: 0, 2, 1, 3; 0, 2, 0, 2; and 1, 3, 1, 3. */
enum { X86_MIDDLE_SWAPPED = 0xD8, X86_EVENS = 0x88, X86_ODDS = 0xDD };

/* Rows of an instruction set's table. */
#define X86_ROW(op, dtype, name, immediate)                                                        \
    [op][IG_DTYPE_INDEX(IG_##dtype)] = {X86_##name, immediate}
#define X86_WIDTH(op, bits, name) X86_ROW(op, I##bits, name, 0), X86_ROW(op, U##bits, name, 0)
#define X86_INTEGERS(op, stem)                                                                     \
    X86_WIDTH(op, 8, stem##B), X86_WIDTH(op, 16, stem##W), X86_WIDTH(op, 32, stem##D),             \
        X86_WIDTH(op, 64, stem##Q)
#define X86_UP_TO_16(op, sign, stem)                                                               \
    X86_ROW(op, sign##8, stem##B, 0), X86_ROW(op, sign##16, stem##W, 0)
#define X86_UP_TO_32(op, sign, stem) X86_UP_TO_16(op, sign, stem), X86_ROW(op, sign##32, stem##D, 0)
#define X86_FLOATS(op, stem, suffix, immediate)                                                    \
    X86_ROW(op, F32, stem##PS##suffix, immediate), X86_ROW(op, F64, stem##PD##suffix, immediate)
#define X86_BITS(op, name)                                                                         \
    X86_WIDTH(op, 8, name), X86_WIDTH(op, 16, name), X86_WIDTH(op, 32, name),                      \
        X86_WIDTH(op, 64, name), X86_ROW(op, F32, name, 0), X86_ROW(op, F64, name, 0)

#define X86_FLOAT_COMPARISONS(suffix)                                                              \
    X86_FLOATS(IG_OP_EQUAL, VCMP, suffix, X86_EQ_OQ),                                              \
        X86_FLOATS(IG_OP_NOT_EQUAL, VCMP, suffix, X86_NEQ_UQ),                                     \
        X86_FLOATS(IG_OP_LOWER, VCMP, suffix, X86_LT_OQ),                                          \
        X86_FLOATS(IG_OP_LOWER_EQUAL, VCMP, suffix, X86_LE_OQ),                                    \
        X86_FLOATS(IG_OP_GREATER, VCMP, suffix, X86_GT_OQ),                                        \
        X86_FLOATS(IG_OP_GREATER_EQUAL, VCMP, suffix, X86_GE_OQ),                                  \
        X86_FLOATS(IG_LANE_UNORDERED, VCMP, suffix, X86_UNORD_Q)
#define X86_ROUNDINGS(stem)                                                                        \
    X86_FLOATS(IG_OP_ROUND, stem, , X86_TO_NEAREST), X86_FLOATS(IG_OP_FLOOR, stem, , X86_DOWN),    \
        X86_FLOATS(IG_OP_CEIL, stem, , X86_UP)

/* clang-format off */
#define X86_SHARED_ROWS                                                                            \
    X86_INTEGERS(IG_OP_ADD, VPADD),                                                                \
    X86_INTEGERS(IG_OP_SUB, VPSUB),                                                                \
    X86_UP_TO_16(IG_OP_ADD_SATURATING, I, VPADDS),                                                 \
    X86_UP_TO_16(IG_OP_ADD_SATURATING, U, VPADDUS),                                                \
    X86_UP_TO_16(IG_OP_SUB_SATURATING, I, VPSUBS),                                                 \
    X86_UP_TO_16(IG_OP_SUB_SATURATING, U, VPSUBUS),                                                \
    X86_UP_TO_16(IG_OP_AVERAGE, U, VPAVG),                                                         \
    X86_ROW(IG_OP_MUL_HIGH_ROUNDED, I16, VPMULHRSW, 0),                                            \
    X86_ROW(IG_LANE_PACK, I16, VPACKSSDW, 0), X86_ROW(IG_LANE_ZIP_LOW, I16, VPUNPCKLWD, 0),                                                  \
    X86_ROW(IG_LANE_ZIP_HIGH, I16, VPUNPCKHWD, 0),                                                 \
    X86_WIDTH(IG_OP_MUL, 16, VPMULLW),                                                             \
    X86_WIDTH(IG_OP_MUL, 32, VPMULLD),                                                             \
    X86_ROW(IG_OP_MUL_HIGH, I16, VPMULHW, 0),                                                      \
    X86_ROW(IG_OP_MUL_HIGH, U16, VPMULHUW, 0),                                                     \
    X86_ROW(IG_LANE_MUL_HALVES, I64, VPMULDQ, 0),                                                  \
    X86_ROW(IG_LANE_MUL_HALVES, U64, VPMULUDQ, 0),                                                 \
    X86_WIDTH(IG_LANE_MUL_SHORT, 32, VPMADDWD),                                                    \
    X86_ROW(IG_LANE_DOT_BYTES, I16, VPMADDUBSW, 0),                                                \
    X86_ROW(IG_LANE_DOT_PAIRS, I32, VPMADDWD, 0),                                                  \
    X86_ROW(IG_LANE_SUM_DISTANCES, U64, VPSADBW, 0),                                               \
    X86_ROW(IG_LANE_LOOK_UP, U8, VPSHUFB, 0),                                                      \
    X86_ROW(IG_LANE_PERMUTE, U32, VPERMD, 0),                                                      \
    X86_UP_TO_32(IG_OP_MINIMUM, I, VPMINS),                                                        \
    X86_UP_TO_32(IG_OP_MINIMUM, U, VPMINU),                                                        \
    X86_UP_TO_32(IG_OP_MAXIMUM, I, VPMAXS),                                                        \
    X86_UP_TO_32(IG_OP_MAXIMUM, U, VPMAXU),                                                        \
    X86_UP_TO_32(IG_OP_ABS, I, VPABS),                                                             \
    X86_WIDTH(IG_LANE_LEFT_SHIFT_BY, 16, VPSLLW),                                                  \
    X86_WIDTH(IG_LANE_LEFT_SHIFT_BY, 32, VPSLLD),                                                  \
    X86_WIDTH(IG_LANE_LEFT_SHIFT_BY, 64, VPSLLQ),                                                  \
    X86_ROW(IG_LANE_RIGHT_SHIFT_BY, U16, VPSRLW, 0),                                               \
    X86_ROW(IG_LANE_RIGHT_SHIFT_BY, U32, VPSRLD, 0),                                               \
    X86_ROW(IG_LANE_RIGHT_SHIFT_BY, U64, VPSRLQ, 0),                                               \
    X86_ROW(IG_LANE_RIGHT_SHIFT_BY, I16, VPSRAW, 0),                                               \
    X86_ROW(IG_LANE_RIGHT_SHIFT_BY, I32, VPSRAD, 0),                                               \
    X86_WIDTH(IG_OP_LEFT_SHIFT, 32, VPSLLVD),                                                      \
    X86_WIDTH(IG_OP_LEFT_SHIFT, 64, VPSLLVQ),                                                      \
    X86_ROW(IG_OP_RIGHT_SHIFT, U32, VPSRLVD, 0),                                                   \
    X86_ROW(IG_OP_RIGHT_SHIFT, U64, VPSRLVQ, 0),                                                   \
    X86_ROW(IG_OP_RIGHT_SHIFT, I32, VPSRAVD, 0),                                                   \
    X86_FLOATS(IG_OP_ADD, VADD, , 0),                                                              \
    X86_FLOATS(IG_OP_SUB, VSUB, , 0),                                                              \
    X86_FLOATS(IG_OP_MUL, VMUL, , 0),                                                              \
    X86_FLOATS(IG_OP_FMA, VFMADD231, , 0),                                                         \
    X86_FLOATS(IG_OP_DIV, VDIV, , 0),                                                              \
    X86_FLOATS(IG_OP_SQRT, VSQRT, , 0),                                                            \
    X86_FLOATS(IG_LANE_IF_LOWER, VMIN, , 0),                                                       \
    X86_FLOATS(IG_LANE_IF_GREATER, VMAX, , 0),                                                     \
    X86_ROW(IG_OP_CAST, I32, VCVTDQ2PS, 0),                                                        \
    X86_ROW(IG_OP_CAST, F32, VCVTTPS2DQ, 0)
/* clang-format on */

#endif
