/* The ways to multiply and add. Each works on lanes of 32 or 64 bits, and a lane of an operand
 * holds a group of elements that are neighbours in depth. Everything else in matmul is written over
 * these few functions, so a new kind of product is a row in the table and a case in
 * `add_products`. */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_PRODUCT_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_PRODUCT_H

#include <math.h>

#include "exec/cpu/library/matmul/simd.h"

/* X(ID, bytes in an element, bytes in a lane). Bytes are named for the left operand's sign, and the
 * right operand has the other. */
#if HAS_BYTE_PRODUCTS
#define BYTE_PRODUCTS(X) X(PRODUCT_U8, 1, 4) X(PRODUCT_I8, 1, 4)
#else
#define BYTE_PRODUCTS(X)
#endif
/* clang-format off */
#define PRODUCTS(X)                                                                                \
    BYTE_PRODUCTS(X)                                                                               \
    X(PRODUCT_I16, 2, 4) X(PRODUCT_32, 4, 4) X(PRODUCT_I32_TO_64, 8, 8) X(PRODUCT_64, 8, 8)        \
    X(PRODUCT_F32, 4, 4) X(PRODUCT_F64, 8, 8)
/* clang-format on */

#define PRODUCT_ID(id, element, lane) id,
#define PRODUCT_ELEMENT(id, element, lane) element,
#define PRODUCT_LANE(id, element, lane) lane,

typedef enum product_kind { PRODUCTS(PRODUCT_ID) PRODUCT_COUNT } product_kind;

SPECIALISED int element_bytes(product_kind product) {
    static const uint8_t widths[] = {PRODUCTS(PRODUCT_ELEMENT)};
    return widths[product];
}

SPECIALISED int lane_bytes(product_kind product) {
    static const uint8_t widths[] = {PRODUCTS(PRODUCT_LANE)};
    return widths[product];
}

/* How many elements of `width` bytes, a power of two, fit in `bytes`. */
SPECIALISED int64_t elements_in(int64_t bytes, int width) {
    return bytes >> __builtin_ctz((unsigned)width);
}

SPECIALISED int64_t group_size(product_kind product) {
    return elements_in(lane_bytes(product), element_bytes(product));
}

SPECIALISED bool rounds(product_kind product) {
    return product == PRODUCT_F32 || product == PRODUCT_F64;
}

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

/* The lane at `from`, in every lane. */
SPECIALISED vector broadcast(product_kind product, const char *from) {
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (lane_bytes(product) == 4) {
        memcpy(&narrow, from, sizeof narrow);
        return (vector){0} + narrow;
    }
    memcpy(&wide, from, sizeof wide);
    return (vector)((vector_64){0} + wide);
}

/* Two operands of bytes with the same sign cannot be multiplied as they are. Flipping the top bit
 * of each right element gives it the other sign and moves it by 128. Every sum of a row is then off
 * by the same excess: what that row gives with a flipped column of zeros. */
SPECIALISED vector flipped(product_kind product, vector right, bool flips) {
    return element_bytes(product) == 1 ? right ^ (flips ? 0x80808080U : 0U) : right;
}

/* A panel is as many columns of the right operand as one tile of the result has. */
enum { PANEL_VECTORS = VECTOR_REGISTERS / 8, PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES };

SPECIALISED int64_t panel_columns(product_kind product) {
    return elements_in(PANEL_BYTES, lane_bytes(product));
}

/* Starts fetching what `load_group` will read at `from`, which may lie outside the operand. */
SPECIALISED void prefetch_group(product_kind product, const char *from, int64_t pitch) {
    int64_t group = group_size(product);
    int64_t bytes = PANEL_BYTES / group;
    UNROLLED for (int64_t row = 0; row < group; row++)
        UNROLLED for (int64_t at = 0; at < bytes; at += 64)
            __builtin_prefetch(from + row * pitch + at, 0, 2);
}

/* Reads a panel's part of one group of rows, which are `pitch` bytes apart, as a lane for each
 * column. Only the first `bytes` of the first `rows` are read. */
SPECIALISED void load_group(product_kind product, vector lanes[PANEL_VECTORS], const char *from,
                            int64_t pitch, int64_t rows, int64_t bytes, bool flips) {
    int64_t group = group_size(product);
    int64_t parts = PANEL_VECTORS / group;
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
        interleave(&lanes[part * group], group, element_bytes(product));
    }
}

#endif
