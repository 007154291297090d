/* Elementwise loops. Each runs over whole groups of lanes, so none has a tail. */
#include "exec/cpu/interpreter/loops.h"
#include "exec/cpu/simd.h"
#include "graph/core/transcendentals.h"

/* `element` is the result at lane i, from x, y and z, or from the scalars y0 and z0. */
#define LOOP(...) LOOP_IF(true, __VA_ARGS__)
#define PRAGMA(text) _Pragma(#text)
#define LOOP_IF(vectorised, name, result, first, second, element)                                  \
    static void name(void *out, const void *a, const void *b, const void *c, int64_t lanes) {      \
        result *results = out;                                                                     \
        const first *x = a;                                                                        \
        const second *y = b, *z = c;                                                               \
        __attribute__((unused)) const second y0 = *y, z0 = *z;                                     \
        for (int64_t group = 0; group < lanes; group += IG_LANE_MULTIPLE) {                        \
            PRAGMA(omp simd if (vectorised))                                                       \
            for (int64_t lane = 0; lane < IG_LANE_MULTIPLE; lane++) {                              \
                int64_t i = group + lane;                                                          \
                results[i] = element;                                                              \
            }                                                                                      \
        }                                                                                          \
    }

/* The exact remainder of floats is a loop of its own, which no compiler can vectorise. */
#define HAS_NO_LOOP(OP, DTYPE)                                                                     \
    ((IG_OP_##OP != IG_OP_REMAINDER && IG_OP_##OP != IG_OP_FLOOR_DIV) || IG_##DTYPE < IG_F32)
#define LOOPS_1(DTYPE, type, name, OP)                                                             \
    LOOP(name##_##type, __typeof__(ig_##name##_##type(0)), type, type, ig_##name##_##type(x[i]))
#define LOOPS_2(DTYPE, type, name, OP)                                                             \
    LOOP_IF(HAS_NO_LOOP(OP, DTYPE), name##_##type, __typeof__(ig_##name##_##type(0, 0)), type,     \
            type, ig_##name##_##type(x[i], y[i]))                                                  \
    LOOP_IF(HAS_NO_LOOP(OP, DTYPE), name##_scalar_##type, __typeof__(ig_##name##_##type(0, 0)),    \
            type, type, ig_##name##_##type(x[i], y0))
#define OP_LOOPS(OP, name, arity, domain, ...) IG_##domain##_DTYPES(LOOPS_##arity, name, OP)
IG_ELEMENTWISE_OPS(OP_LOOPS)

/* The sines' own loops branch, and so are scalar. A group with no far angle need not take them. */
#define SINE(ID, type, name)                                                                       \
    LOOP(near_##name##_##type, type, type, type, ig_near_##name##_##type(x[i]))                    \
    static void screened_##name##_##type(void *out, const void *a, const void *b, const void *c,   \
                                         int64_t lanes) {                                          \
        for (int64_t group = 0; group < lanes; group += IG_LANE_MULTIPLE) {                        \
            const type *x = (const type *)a + group;                                               \
            int far = 0;                                                                           \
            for (int lane = 0; lane < IG_LANE_MULTIPLE; lane++) far |= ig_is_far_##type(x[lane]);  \
            (far ? name##_##type : near_##name##_##type)((type *)out + group, x, b, c,             \
                                                         IG_LANE_MULTIPLE);                        \
        }                                                                                          \
    }
IG_FLOAT_DTYPES(SINE, sin)
IG_FLOAT_DTYPES(SINE, cos)

/* The dtype lists cannot nest in themselves, so the inner loop of the casts is spelt out. */
#define CAST(from, to) LOOP(from##_to_##to, to, from, from, (to)x[i])
#define CASTS_FROM_INTEGER(ID, from, ...)                                                          \
    CAST(from, u8) CAST(from, u16) CAST(from, u32) CAST(from, u64) CAST(from, f32) CAST(from, f64)
#define SATURATE(ID, to, from) LOOP(from##_to_##to, to, from, from, ig_##to##_from_##from(x[i]))
#define CASTS_FROM_FLOAT(ID, from, ...)                                                            \
    IG_INTEGER_DTYPES(SATURATE, from) CAST(from, f32) CAST(from, f64)
IG_INTEGER_DTYPES(CASTS_FROM_INTEGER, )
IG_FLOAT_DTYPES(CASTS_FROM_FLOAT, )

#define NARROW(DTYPE, to, from)                                                                    \
    LOOP(from##_clamped_to_##to, to, from, from,                                                   \
         (to)ig_minimum_##from(ig_maximum_##from(x[i], (from)ig_lowest(IG_##DTYPE)),               \
                               (from)ig_highest(IG_##DTYPE)))
#define NARROW_ENTRY(DTYPE, to, from)                                                              \
    .saturations[sizeof(from) / 4][IG_DTYPE_INDEX(IG_##DTYPE)] = from##_clamped_to_##to,
#define SATURATIONS(X)                                                                             \
    X(I8, i8, i16) X(U8, u8, i16) X(I8, i8, i32) X(U8, u8, i32) X(I16, i16, i32) X(U16, u16, i32)
SATURATIONS(NARROW)

LOOP(product, u32, i16, i16, (u32)(x[i] * y[i]))
LOOP(product_scalar, u32, i16, i16, (u32)(x[i] * y0))
LOOP(mul_add, u32, i16, i16, (u32)(x[i] * y[i]) + ((const u32 *)c)[i])
LOOP(mul_add_scalar, u32, i16, i16, (u32)(x[i] * y0) + ((const u32 *)c)[i])

#if defined(__FMA__) || defined(__aarch64__)
LOOP(fma_f32, f32, f32, f32, __builtin_fmaf(y[i], z[i], x[i]))
LOOP(fma_f64, f64, f64, f64, __builtin_fma(y[i], z[i], x[i]))
#else
LOOP(fma_f32, f32, f32, f32, x[i] + y[i] * z[i])
LOOP(fma_f64, f64, f64, f64, x[i] + y[i] * z[i])
#endif

/* Both arms are read first, so that choosing needs no branch. */
#define WHERE(bits, size)                                                                          \
    IG_INLINE u##bits choose_##bits(u8 mask, u##bits a, u##bits b) { return mask ? a : b; }        \
    LOOP(where_##bits, u##bits, u8, u##bits, choose_##bits(x[i], y[i], z[i]))                      \
    LOOP(where_first_scalar_##bits, u##bits, u8, u##bits, choose_##bits(x[i], y0, z[i]))           \
    LOOP(where_second_scalar_##bits, u##bits, u8, u##bits, choose_##bits(x[i], y[i], z0))
IG_WIDTHS(WHERE)

#define ENTRY_1(DTYPE, type, ID, name)                                                             \
    .vectors[IG_OP_##ID][IG_DTYPE_INDEX(IG_##DTYPE)] = name##_##type,
#define ENTRY_2(DTYPE, type, ID, name)                                                             \
    ENTRY_1(DTYPE, type, ID, name).with_scalar[IG_OP_##ID][IG_DTYPE_INDEX(IG_##DTYPE)] =           \
        name##_scalar_##type,
#define OP_ENTRIES(ID, name, arity, domain, ...) IG_##domain##_DTYPES(ENTRY_##arity, ID, name)
#define CAST_ROW(DTYPE, from, sign)                                                                \
    .casts[IG_DTYPE_INDEX(IG_##DTYPE)] = {NULL,                                                    \
                                          from##_to_##sign##8,                                     \
                                          from##_to_##sign##16,                                    \
                                          from##_to_##sign##32,                                    \
                                          from##_to_##sign##64,                                    \
                                          from##_to_u8,                                            \
                                          from##_to_u16,                                           \
                                          from##_to_u32,                                           \
                                          from##_to_u64,                                           \
                                          from##_to_f32,                                           \
                                          from##_to_f64},
#define WHERE_ENTRIES(bits, size)                                                                  \
    .where[0][size] = where_##bits, .where[1][size] = where_first_scalar_##bits,                   \
    .where[2][size] = where_second_scalar_##bits,

#pragma GCC diagnostic ignored "-Woverride-init" /* the screened sines replace the table's */
/* clang-format off */
const ig_arithmetic IG_PER_ISA(ig_arithmetic) = {
    IG_ELEMENTWISE_OPS(OP_ENTRIES)
    IG_FLOAT_DTYPES(ENTRY_1, SIN, screened_sin)
    IG_FLOAT_DTYPES(ENTRY_1, COS, screened_cos)
    IG_INTEGER_DTYPES(CAST_ROW, u)
    IG_FLOAT_DTYPES(CAST_ROW, i)
    IG_WIDTHS(WHERE_ENTRIES)
    SATURATIONS(NARROW_ENTRY)
    .fma = {fma_f32, fma_f64},
    .mul_add = {{product, mul_add}, {product_scalar, mul_add_scalar}},
};
/* clang-format on */
