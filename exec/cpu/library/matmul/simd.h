/* All that matmul knows of an instruction set: a vector of bytes, partial loads and stores, one
 * shuffle, and the multiplies that C has no operator for. None of them saturates. NEON's multiplies
 * are in neon.h. */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_SIMD_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_SIMD_H

#include "exec/cpu/simd.h"

/* For functions whose loops and branches fold away once the caller's constants are known, and for
 * those loops. Sanitizers keep vectors in memory, so there the copies would only slow the build. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__OPTIMIZE__)
#define SPECIALISED static inline
#define UNROLLED
#else
#define SPECIALISED IG_INLINE
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 64")
#endif
#endif

#define VECTOR_BYTES IG_LANES_8

#if VECTOR_BYTES == 64
#define INTRINSIC(name) _mm512_##name
typedef __m512i native;
#elif VECTOR_BYTES == 32
#define INTRINSIC(name) _mm256_##name
typedef __m256i native;
#elif defined(__x86_64__)
#define INTRINSIC(name) _mm_##name
typedef __m128i native;
#endif

#if VECTOR_BYTES == 64 || defined(IG_DOTPROD)
#define HAS_BYTE_PRODUCTS 1
#else
#define HAS_BYTE_PRODUCTS 0
#endif

/* The baseline counts 16 on every processor, so that its float sums have one order. */
#ifdef IG_NEON
enum { IS_NEON = true, VECTOR_REGISTERS = 32 };
#else
enum { IS_NEON = false, VECTOR_REGISTERS = VECTOR_BYTES == 64 ? 32 : 16 };
#endif

typedef uint32_t vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vector_64 __attribute__((vector_size(VECTOR_BYTES)));
typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));

SPECIALISED vector load(const char *from) {
    vector loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

SPECIALISED void store(char *to, vector value) { memcpy(to, &value, sizeof value); }

/* Makes the compiler finish `value` here. Otherwise gcc runs out of registers: with 64-bit lanes it
 * does all the multiplies of a tile before any addition, and it keeps float sums both as floats and
 * as bits. Narrower integers are slower with it. */
SPECIALISED vector settled(vector value) {
#ifdef __x86_64__
    __asm__ volatile("" : "+v"(value));
#endif
    return value;
}

/* Reads only the first `bytes`, from 0 to VECTOR_BYTES. The rest is zeros. */
SPECIALISED vector load_part(const char *from, int64_t bytes) {
#if VECTOR_BYTES == 64
    if (__builtin_constant_p(bytes) && bytes == VECTOR_BYTES) return load(from);
    return (vector)_mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, (unsigned)bytes), from);
#elif defined(__aarch64__)
    return (vector)ig_load_first_bytes(from, bytes);
#else
    if (bytes == VECTOR_BYTES) return load(from);
#if VECTOR_BYTES == 32
    if (bytes % 4 == 0) {
        native mask = (native)((vector){0, 4, 8, 12, 16, 20, 24, 28} < (uint32_t)bytes);
        return (vector)_mm256_maskload_epi32((const void *)from, mask);
    }
#else
    vector lanes = {0};
    UNROLLED for (int64_t lane = 0; lane < 3; lane++) {
        uint32_t value = 0;
        if (4 * lane + 4 <= bytes) memcpy(&value, from + 4 * lane, 4);
        lanes[lane] = value;
    }
    if (bytes % 4 == 0) return lanes;
#endif
    char padded[VECTOR_BYTES] = {0};
    memcpy(padded, from, (size_t)bytes);
    return load(padded);
#endif
}

SPECIALISED void store_part(char *to, vector value, int64_t bytes) {
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_epi8(to, _bzhi_u64(UINT64_MAX, (unsigned)bytes), (native)value);
#elif defined(__aarch64__)
    ig_store_first_bytes(to, (uint8x16_t)value, bytes);
#else
    if (bytes == VECTOR_BYTES)
        store(to, value);
    else
        memcpy(to, &value, (size_t)bytes);
#endif
}

/* Alternates the `width`-byte elements of two vectors: pair[0] has those of their first halves. */
SPECIALISED void zip(vector pair[2], vector even, vector odd, int width) {
#if VECTOR_BYTES == 64
    typedef uint8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
    const bytes place = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                         16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
                         32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47,
                         48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63};
    uint8_t size = (uint8_t)width;
    bytes source = place / size % 2 * 64 + place / size / 2 * size + place % size;
    pair[0] = (vector)_mm512_permutex2var_epi8((native)even, (native)source, (native)odd);
    pair[1] = (vector)_mm512_permutex2var_epi8((native)even, (native)(source + 32), (native)odd);
#elif defined(__x86_64__)
#define UNPACK(half)                                                                               \
    (width == 1   ? INTRINSIC(half##_epi8)((native)even, (native)odd)                              \
     : width == 2 ? INTRINSIC(half##_epi16)((native)even, (native)odd)                             \
     : width == 4 ? INTRINSIC(half##_epi32)((native)even, (native)odd)                             \
                  : INTRINSIC(half##_epi64)((native)even, (native)odd))
    native low = UNPACK(unpacklo);
    native high = UNPACK(unpackhi);
#if VECTOR_BYTES == 32
    pair[0] = (vector)_mm256_permute2x128_si256(low, high, 0x20);
    pair[1] = (vector)_mm256_permute2x128_si256(low, high, 0x31);
#else
    pair[0] = (vector)low;
    pair[1] = (vector)high;
#endif
#else
#define ZIP(bits, size)                                                                            \
    if (width == 1 << (size)) {                                                                    \
        typedef IG_UNSIGNED(bits) lanes __attribute__((vector_size(VECTOR_BYTES)));                \
        lanes a = (lanes)even, b = (lanes)odd;                                                     \
        pair[0] = (vector)IG_SHUFFLE(a, b, IG_LANES_##bits, IG_ZIP_LANE, IG_LANES_##bits, 0);      \
        pair[1] = (vector)IG_SHUFFLE(a, b, IG_LANES_##bits, IG_ZIP_LANE, IG_LANES_##bits, 1);      \
    }
    IG_WIDTHS(ZIP)
#endif
}

/* Takes an element from each of `count` vectors in turn, in place. `count` is a power of two; if it
 * is the number of elements in a vector, this transposes them. */
SPECIALISED void interleave(vector *vectors, int64_t count, int width) {
    int64_t half = count / 2;
    UNROLLED for (int round = 0; round < __builtin_ctzll((uint64_t)count); round++) {
        vector zipped[VECTOR_BYTES];
        UNROLLED for (int64_t index = 0; index < half; index++)
            zip(&zipped[2 * index], vectors[index], vectors[index + half], width);
        UNROLLED for (int64_t index = 0; index < count; index++) vectors[index] = zipped[index];
    }
}

/* Swaps neighbouring runs of `bytes`, a power of two from 4. */
SPECIALISED vector swap_runs(vector value, int bytes) {
#define SWAPPED(lane, distance) value[(lane) ^ (distance)]
    return (vector){IG_EACH_LANE(IG_LANES_32, SWAPPED, bytes / 4)};
}

#if VECTOR_BYTES == 64
/* Adds to each 32-bit lane the four products of its bytes. */
SPECIALISED vector add_byte_products(vector sums, vector unsigned_bytes, vector signed_bytes) {
    return (vector)_mm512_dpbusd_epi32((native)sums, (native)unsigned_bytes, (native)signed_bytes);
}
#endif

/* Adds to each 32-bit lane the two products of its signed halves. */
SPECIALISED vector add_half_products(vector sums, vector left, vector right) {
#if VECTOR_BYTES == 64
    return (vector)_mm512_dpwssd_epi32((native)sums, (native)left, (native)right);
#elif defined(__x86_64__)
    return sums + (vector)INTRINSIC(madd_epi16)((native)left, (native)right);
#else
    typedef int32_t lanes __attribute__((vector_size(VECTOR_BYTES)));
    return sums + (vector)(((lanes)left >> 16) * ((lanes)right >> 16)) +
           (vector)(((lanes)(left << 16) >> 16) * ((lanes)(right << 16) >> 16));
#endif
}

/* These round once where the instruction set has a fused multiply-add, and otherwise twice. */
#if VECTOR_BYTES > 16
SPECIALISED floats add_float_products(floats sums, floats left, floats right) {
    return INTRINSIC(fmadd_ps)(left, right, sums);
}
SPECIALISED doubles add_double_products(doubles sums, doubles left, doubles right) {
    return INTRINSIC(fmadd_pd)(left, right, sums);
}
#else
SPECIALISED floats add_float_products(floats sums, floats left, floats right) {
    return sums + left * right;
}
SPECIALISED doubles add_double_products(doubles sums, doubles left, doubles right) {
    return sums + left * right;
}
#endif

/* The products of 64-bit lanes whose values fit in an i32. */
SPECIALISED vector_64 multiply_widening(vector left, vector right) {
#if VECTOR_BYTES > 16
    return (vector_64)INTRINSIC(mul_epi32)((native)left, (native)right);
#else
    return (vector_64)left * (vector_64)right;
#endif
}

#endif
