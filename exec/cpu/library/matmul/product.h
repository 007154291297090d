/* The ways to multiply and add. Everything else in matmul is written over these few functions, so a
 * new kind of product is a row in the table of kinds.h and a case in each of the first two.
 *
 *   add_products  lane by lane, for dot products
 *   add_scaled    multiplies a vector of a panel by one `lane` of `factors`. It must be called for
 *                 each pass up to `pass_count`, which a tile does far apart, as each waits for the
 *                 last. Only NEON has more than one pass, or a lane other than 0
 *   load_factor   the group at `from`, as that lane 0 */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_PRODUCT_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_PRODUCT_H

#include <math.h>

#include "exec/cpu/library/matmul/kinds.h"

#ifdef IG_NEON
#include "exec/cpu/library/matmul/neon.h"
#endif

/* The most float products that are added one after another in a lane. */
enum { CHAIN = 64 };

/* Which of two NaNs an addition keeps depends on how the compiler ordered them in that copy of a
 * loop, and so on where threads cut the result. Every NaN is therefore stored as the plain one. */
SPECIALISED vector with_plain_nans(product_kind product, vector sums) {
    if (!rounds(product)) return sums;
    floats narrow = (floats)sums;
    doubles wide = (doubles)sums;
    vector is_nan =
        product == PRODUCT_F32 ? (vector) ~(narrow <= INFINITY) : (vector) ~(wide <= INFINITY);
    vector plain =
        product == PRODUCT_F32 ? (vector)((floats){0} + NAN) : (vector)((doubles){0} + NAN);
    return (sums & ~is_nan) | (plain & is_nan);
}

SPECIALISED vector add_lanes(product_kind product, vector left, vector right) {
    if (product == PRODUCT_F32) return (vector)((floats)left + (floats)right);
    if (product == PRODUCT_F64) return (vector)((doubles)left + (doubles)right);
    return lane_bytes(product) == 4 ? left + right : (vector)((vector_64)left + (vector_64)right);
}

#ifndef IG_NEON
SPECIALISED vector add_products(product_kind product, vector sums, vector left, vector right) {
    switch (product) {
#if HAS_BYTE_PRODUCTS
    case PRODUCT_U8: return add_byte_products(sums, left, right);
    case PRODUCT_I8: return add_byte_products(sums, right, left);
#endif
    case PRODUCT_I16: return add_half_products(sums, left, right);
    case PRODUCT_32: return sums + left * right;
    case PRODUCT_F32:
        return settled((vector)add_float_products((floats)sums, (floats)left, (floats)right));
    case PRODUCT_F64:
        return settled((vector)add_double_products((doubles)sums, (doubles)left, (doubles)right));
    case PRODUCT_I32_TO_64:
        return settled((vector)((vector_64)sums + multiply_widening(left, right)));
    default: return settled((vector)((vector_64)sums + (vector_64)left * (vector_64)right));
    }
}

SPECIALISED int pass_count(product_kind product) { return (void)product, 1; }

SPECIALISED vector add_scaled(product_kind product, int pass, vector sums, vector factors, int lane,
                              vector right) {
    return (void)pass, (void)lane, add_products(product, sums, factors, right);
}

SPECIALISED void make_room_for_factors(product_kind product) { (void)product; }

/* It is in every lane. */
SPECIALISED vector load_factor(product_kind product, const char *from) {
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (lane_bytes(product) == 4) {
        memcpy(&narrow, from, sizeof narrow);
        return (vector){0} + narrow;
    }
    memcpy(&wide, from, sizeof wide);
    return (vector)((vector_64){0} + wide);
}
#endif

/* Where no product takes the operands' two signs, flipping the top bit of each right element gives
 * it the other sign and moves it by 128. Every sum of a row is then off by the same excess: what
 * that row gives with a flipped column of zeros. */
SPECIALISED vector flipped(product_kind product, vector right, bool flips) {
    return may_flip(product) ? right ^ (flips ? 0x80808080U : 0U) : right;
}

/* A panel is as many columns of the right operand as one tile of the result has. */
enum { PANEL_VECTORS = VECTOR_REGISTERS / 8, PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES };

SPECIALISED int64_t panel_columns(product_kind product) {
    return elements_in(PANEL_BYTES, lane_bytes(product));
}

/* What one group of a panel's rows fills. */
SPECIALISED int64_t group_vectors(product_kind product) {
    return is_matrix(product) ? 2 * PANEL_VECTORS : PANEL_VECTORS;
}

typedef vector panel_group[MOST_GROUP_VECTORS * PANEL_VECTORS];

SPECIALISED int64_t panel_row_bytes(product_kind product) {
    return panel_columns(product) * element_bytes(product);
}

/* Starts fetching what `load_group` will read at `from`, which may lie outside the operand. */
SPECIALISED void prefetch_group(product_kind product, const char *from, int64_t pitch) {
    int64_t group = group_size(product);
    int64_t bytes = panel_row_bytes(product);
    UNROLLED for (int64_t row = 0; row < group; row++)
        UNROLLED for (int64_t at = 0; at < bytes; at += 64)
            __builtin_prefetch(from + row * pitch + at, 0, 2);
}

/* Reads a panel's part of one group of rows, which are `pitch` bytes apart, as a group for each
 * column. NEON's i16 multiplies take half a vector, so there each half has one row. Only the first
 * `bytes` of the first `rows` are read. */
SPECIALISED void load_group(product_kind product, panel_group lanes, const char *from,
                            int64_t pitch, int64_t rows, int64_t bytes, bool flips) {
    int64_t group = group_size(product);
    int64_t parts = group_vectors(product) / group;
    int width = IS_NEON && product == PRODUCT_I16 ? VECTOR_BYTES / 2 : element_bytes(product);
    UNROLLED for (int64_t part = 0; part < parts; part++) {
        int64_t at = part * VECTOR_BYTES;
        UNROLLED for (int64_t row = 0; row < group; row++) {
            vector elements = {0};
            if (row < rows && at + VECTOR_BYTES <= bytes)
                elements = load(from + row * pitch + at);
            else if (row < rows && at < bytes)
                elements = load_part(from + row * pitch + at, bytes - at);
            lanes[part * group + row] = flipped(product, elements, flips);
        }
        interleave(&lanes[part * group], group, width);
    }
}

#endif
