/* NEON's multiplies, for product.h. Those that take one lane of a register spare a tile its
 * broadcasts. They are in assembly because gcc turns several of their intrinsics back into
 * broadcasts, and then reorders the loads until it runs out of registers. */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_NEON_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_NEON_H

#include "exec/cpu/library/matmul/kinds.h"

/* Defines a function that adds to `sums` what `text` makes of operands 1 and 2. */
#define DEFINE_MULTIPLY(name, text)                                                                \
    SPECIALISED vector name(vector sums, vector first, vector second) {                            \
        __asm__ volatile(text : "+w"(sums) : "w"(first), "w"(second));                             \
        return sums;                                                                               \
    }

/* Likewise, where operand 3 is a lane of the second. It must be a literal even when unoptimised. */
#define WITH_LANE(text, registers, literal)                                                        \
    if (lane == (literal))                                                                         \
    __asm__ volatile(text : "+w"(sums) : "w"(first), registers(second), "i"(literal))
#define DEFINE_MULTIPLY_BY_LANE(name, text, registers)                                             \
    SPECIALISED vector name(vector sums, vector first, vector second, int lane) {                  \
        WITH_LANE(text, registers, 0);                                                             \
        WITH_LANE(text, registers, 1);                                                             \
        WITH_LANE(text, registers, 2);                                                             \
        WITH_LANE(text, registers, 3);                                                             \
        return sums;                                                                               \
    }

/* Only the first 16 registers, "x", have room in the encoding for the number of a 16-bit lane. */
DEFINE_MULTIPLY_BY_LANE(smlal_by_even_half, "smlal %0.4s, %1.4h, %2.h[2 * %c3]", "x")
DEFINE_MULTIPLY_BY_LANE(smlal2_by_odd_half, "smlal2 %0.4s, %1.8h, %2.h[2 * %c3 + 1]", "x")
DEFINE_MULTIPLY_BY_LANE(mla_by_lane, "mla %0.4s, %1.4s, %2.s[%c3]", "w")
DEFINE_MULTIPLY_BY_LANE(smlal_by_lane, "smlal %0.2d, %1.2s, %2.s[%c3]", "w")
DEFINE_MULTIPLY_BY_LANE(umlal_by_lane, "umlal %0.2d, %1.2s, %2.s[%c3]", "w")
DEFINE_MULTIPLY_BY_LANE(fmla_by_float, "fmla %0.4s, %1.4s, %2.s[%c3]", "w")
DEFINE_MULTIPLY_BY_LANE(fmla_by_double, "fmla %0.2d, %1.2d, %2.d[%c3 / 2]", "w")

#ifdef IG_DOTPROD
DEFINE_MULTIPLY(udot, "udot %0.4s, %1.16b, %2.16b")
DEFINE_MULTIPLY(sdot, "sdot %0.4s, %1.16b, %2.16b")
DEFINE_MULTIPLY_BY_LANE(udot_by_lane, "udot %0.4s, %1.16b, %2.4b[%c3]", "w")
DEFINE_MULTIPLY_BY_LANE(sdot_by_lane, "sdot %0.4s, %1.16b, %2.4b[%c3]", "w")
#endif

#ifdef IG_I8MM
DEFINE_MULTIPLY(usdot, "usdot %0.4s, %1.16b, %2.16b")
DEFINE_MULTIPLY(ummla, "ummla %0.4s, %1.16b, %2.16b")
DEFINE_MULTIPLY(smmla, "smmla %0.4s, %1.16b, %2.16b")
DEFINE_MULTIPLY(usmmla, "usmmla %0.4s, %1.16b, %2.16b")
DEFINE_MULTIPLY_BY_LANE(usdot_by_lane, "usdot %0.4s, %1.16b, %2.4b[%c3]", "w")
DEFINE_MULTIPLY_BY_LANE(sudot_by_lane, "sudot %0.4s, %1.16b, %2.4b[%c3]", "w")
#endif

/* Of each 64-bit lane: the low halves side by side, and one half as the high half over zeros. */
SPECIALISED vector low_halves(vector wide) { return vuzp1q_u32(wide, wide); }
SPECIALISED vector high_over_zero(vector wide) { return (vector)((vector_64)wide >> 32 << 32); }
SPECIALISED vector low_over_zero(vector wide) { return (vector)((vector_64)wide << 32); }

/* NEON has no 64-bit multiply. The low halves give a whole product, and the two crossed products
 * count only in the high half of the sum. */
SPECIALISED vector add_wide_products(vector sums, vector left, vector right) {
    sums = (vector)vmlal_u32((uint64x2_t)sums, vmovn_u64((uint64x2_t)left),
                             vmovn_u64((uint64x2_t)right));
    return sums + high_over_zero(right) * vtrn1q_u32(left, left) + low_over_zero(right) * left;
}

/* For PRODUCT_I16, which lane gets which product is not specified. */
SPECIALISED vector add_products(product_kind product, vector sums, vector left, vector right) {
    switch (product) {
#ifdef IG_DOTPROD
    case PRODUCT_U8: return udot(sums, left, right);
    case PRODUCT_I8: return sdot(sums, left, right);
#endif
#ifdef IG_I8MM
    case PRODUCT_U8_I8: return usdot(sums, left, right);
    case PRODUCT_I8_U8: return usdot(sums, right, left);
    case PRODUCT_MATRIX_U8: return ummla(sums, left, right);
    case PRODUCT_MATRIX_I8: return smmla(sums, left, right);
    case PRODUCT_MATRIX_U8_I8: return usmmla(sums, left, right);
    case PRODUCT_MATRIX_I8_U8: return usmmla(sums, right, left); /* the sums are transposed */
#endif
    case PRODUCT_I16: {
        int16x8_t a = (int16x8_t)left, b = (int16x8_t)right;
        return (vector)vmlal_high_s16(vmlal_s16((int32x4_t)sums, vget_low_s16(a), vget_low_s16(b)),
                                      a, b);
    }
    case PRODUCT_32: return sums + left * right;
    case PRODUCT_F32: return (vector)vfmaq_f32((floats)sums, (floats)left, (floats)right);
    case PRODUCT_F64: return (vector)vfmaq_f64((doubles)sums, (doubles)left, (doubles)right);
    case PRODUCT_I32_TO_64:
        return (vector)vmlal_s32((int64x2_t)sums, vmovn_s64((int64x2_t)left),
                                 vmovn_s64((int64x2_t)right));
    default: return add_wide_products(sums, left, right);
    }
}

SPECIALISED int pass_count(product_kind product) {
    return product == PRODUCT_64 ? 3 : product == PRODUCT_I16 ? 2 : 1;
}

/* Keeps the sums out of six of the first 16 registers, which gcc does not do by itself. */
SPECIALISED void make_room_for_factors(product_kind product) {
    if (product == PRODUCT_I16) __asm__ volatile("" ::: "v0", "v1", "v2", "v3", "v4", "v5");
}

SPECIALISED vector load_factor(product_kind product, const char *from) {
    vector factor;
    if (lane_bytes(product) == 4)
        __asm__("ldr %s0, %1" : "=w"(factor) : "m"(*(const char(*)[4])from));
    else
        __asm__("ldr %d0, %1" : "=w"(factor) : "m"(*(const char(*)[8])from));
    return factor;
}

SPECIALISED vector add_scaled(product_kind product, int pass, vector sums, vector factors, int lane,
                              vector right) {
    switch (product) {
#ifdef IG_DOTPROD
    case PRODUCT_U8: return udot_by_lane(sums, right, factors, lane);
    case PRODUCT_I8: return sdot_by_lane(sums, right, factors, lane);
#endif
#ifdef IG_I8MM
    case PRODUCT_U8_I8: return sudot_by_lane(sums, right, factors, lane);
    case PRODUCT_I8_U8: return usdot_by_lane(sums, right, factors, lane);
#endif
    case PRODUCT_I16:
        return pass == 0 ? smlal_by_even_half(sums, right, factors, lane)
                         : smlal2_by_odd_half(sums, right, factors, lane);
    case PRODUCT_32: return mla_by_lane(sums, right, factors, lane);
    case PRODUCT_F32: return fmla_by_float(sums, right, factors, lane);
    case PRODUCT_F64: return fmla_by_double(sums, right, factors, 2 * lane);
    case PRODUCT_I32_TO_64: return smlal_by_lane(sums, low_halves(right), factors, 2 * lane);
    default: /* as in add_wide_products */
        return pass == 0   ? umlal_by_lane(sums, low_halves(right), factors, 2 * lane)
               : pass == 1 ? mla_by_lane(sums, high_over_zero(right), factors, 2 * lane)
                           : mla_by_lane(sums, low_over_zero(right), factors, 2 * lane + 1);
    }
}

#endif
