/* The kinds of product. Each sums in lanes of 32 or 64 bits, and takes from each row and column a
 * group of elements that are neighbours in depth. But for a matrix product, a group fills a lane.
 */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_KINDS_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_KINDS_H

#include "exec/cpu/library/matmul/simd.h"

/* X(ID, bytes in an element, bytes in a lane). Bytes are named for the left operand's sign. Unless
 * it is named too, the right operand's is the other on x86 and the same on Arm. A matrix product
 * multiplies two rows by two columns of eight bytes, and gives their four sums. */
/* clang-format off */
#define BYTE_PRODUCTS(X) X(PRODUCT_U8, 1, 4) X(PRODUCT_I8, 1, 4)
#define MIXED_PRODUCTS(X) X(PRODUCT_U8_I8, 1, 4) X(PRODUCT_I8_U8, 1, 4)
#define MATRIX_PRODUCTS(X)                                                                         \
    X(PRODUCT_MATRIX_U8, 1, 4) X(PRODUCT_MATRIX_I8, 1, 4)                                          \
    X(PRODUCT_MATRIX_U8_I8, 1, 4) X(PRODUCT_MATRIX_I8_U8, 1, 4)
#define WIDER_PRODUCTS(X)                                                                          \
    X(PRODUCT_I16, 2, 4) X(PRODUCT_32, 4, 4) X(PRODUCT_I32_TO_64, 8, 8) X(PRODUCT_64, 8, 8)        \
    X(PRODUCT_F32, 4, 4) X(PRODUCT_F64, 8, 8)
/* clang-format on */

/* Matrix products serve only panels, and lane products everything. Arm's three sets share their
 * kernels, named by KERNEL: each compiles only the OWN products, which it is the first to have. */
#ifdef IG_NEON
#define LANE_PRODUCTS(X) BYTE_PRODUCTS(X) MIXED_PRODUCTS(X) WIDER_PRODUCTS(X)
#define PRODUCTS(X) BYTE_PRODUCTS(X) MIXED_PRODUCTS(X) MATRIX_PRODUCTS(X) WIDER_PRODUCTS(X)
#define KERNEL(name) name##_neon
#else
#if HAS_BYTE_PRODUCTS
#define LANE_PRODUCTS(X) BYTE_PRODUCTS(X) WIDER_PRODUCTS(X)
#else
#define LANE_PRODUCTS WIDER_PRODUCTS
#endif
#define PRODUCTS LANE_PRODUCTS
#define KERNEL IG_PER_ISA
#endif

#if defined(IG_I8MM)
#define OWN_LANE_PRODUCTS MIXED_PRODUCTS
#define OWN_PRODUCTS(X) MIXED_PRODUCTS(X) MATRIX_PRODUCTS(X)
#elif defined(IG_DOTPROD)
#define OWN_LANE_PRODUCTS BYTE_PRODUCTS
#define OWN_PRODUCTS BYTE_PRODUCTS
#elif defined(IG_NEON)
#define OWN_LANE_PRODUCTS WIDER_PRODUCTS
#define OWN_PRODUCTS WIDER_PRODUCTS
#else
#define OWN_LANE_PRODUCTS PRODUCTS
#define OWN_PRODUCTS PRODUCTS
#endif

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

#ifdef IG_NEON
enum { MOST_GROUP_VECTORS = 2 }; /* for each vector of sums */

SPECIALISED bool is_matrix(product_kind product) {
    return product >= PRODUCT_MATRIX_U8 && product <= PRODUCT_MATRIX_I8_U8;
}
SPECIALISED bool has_transposed_sums(product_kind product) {
    return product == PRODUCT_MATRIX_I8_U8;
}
SPECIALISED bool may_flip(product_kind product) { return product <= PRODUCT_I8; }
#else
enum { MOST_GROUP_VECTORS = 1 };

SPECIALISED bool is_matrix(product_kind product) { return (void)product, false; }
SPECIALISED bool has_transposed_sums(product_kind product) { return (void)product, false; }
SPECIALISED bool may_flip(product_kind product) { return element_bytes(product) == 1; }
#endif

/* How many elements of `width` bytes, a power of two, fit in `bytes`. */
SPECIALISED int64_t elements_in(int64_t bytes, int width) {
    return bytes >> __builtin_ctz((unsigned)width);
}

SPECIALISED int group_bytes(product_kind product) {
    return is_matrix(product) ? 8 : lane_bytes(product);
}

SPECIALISED int64_t group_size(product_kind product) {
    return elements_in(group_bytes(product), element_bytes(product));
}

SPECIALISED bool rounds(product_kind product) {
    return product == PRODUCT_F32 || product == PRODUCT_F64;
}

#endif
