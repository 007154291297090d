/* The little that the CPU's vector loops need beyond what compilers vectorise by themselves. */
#ifndef INGOT_EXEC_CPU_SIMD_H
#define INGOT_EXEC_CPU_SIMD_H

#include <string.h>

#include "exec/system/isa.h"
#include "graph/core/dtype.h"
#include "graph/core/semantics.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* IG_LANES_<bits> is how many elements of that width a vector holds, as a plain number. */
#if defined(__AVX512F__)
#define IG_LANES_8 64
#define IG_LANES_16 32
#define IG_LANES_32 16
#define IG_LANES_64 8
#elif defined(__AVX2__)
#define IG_LANES_8 32
#define IG_LANES_16 16
#define IG_LANES_32 8
#define IG_LANES_64 4
#else
#define IG_LANES_8 16
#define IG_LANES_16 8
#define IG_LANES_32 4
#define IG_LANES_64 2
#endif

enum { IG_VECTOR_BYTES = IG_LANES_8 };

#define IG_INLINE static inline __attribute__((always_inline))
#define IG_VECTORISE _Pragma("omp simd")
#define IG_UNROLL _Pragma("GCC unroll 16")

/* X(bits, size class) */
#define IG_WIDTHS(X) X(8, 0) X(16, 1) X(32, 2) X(64, 3)

/* The integer types of semantics.h, for a macro that gives their bits. */
#define IG_UNSIGNED(bits) IG_TYPE_OF(u, bits)
#define IG_SIGNED(bits) IG_TYPE_OF(i, bits)
#define IG_TYPE_OF(sign, bits) sign##bits

/* Element `at` of an array of integers of `width` bytes. Where `width` is a constant, this is one
 * load or store, so an inline function can serve every width. */
IG_INLINE u64 ig_load_unsigned(const void *array, int64_t at, int width) {
    switch (width) {
    case 1: return ((const u8 *)array)[at];
    case 2: return ((const u16 *)array)[at];
    case 4: return ((const u32 *)array)[at];
    default: return ((const u64 *)array)[at];
    }
}

IG_INLINE void ig_store_unsigned(void *array, int64_t at, int width, u64 element) {
    switch (width) {
    case 1: ((u8 *)array)[at] = (u8)element; break;
    case 2: ((u16 *)array)[at] = (u16)element; break;
    case 4: ((u32 *)array)[at] = (u32)element; break;
    default: ((u64 *)array)[at] = element; break;
    }
}

/* A vector that may lie anywhere and alias anything. */
#define IG_VECTOR_OF(type, lanes)                                                                  \
    type __attribute__((vector_size(sizeof(type) * (lanes)), aligned(1), may_alias))

typedef IG_VECTOR_OF(u8, IG_LANES_8) ig_bytes;

/* f(0, ...), f(1, ...) and so on, for a plain number of lanes. */
#define IG_EACH_LANE(lanes, ...) IG_JOIN(IG_EACH, lanes)(0, __VA_ARGS__)
#define IG_EACH_2(at, f, ...) f((at), __VA_ARGS__), f((at) + 1, __VA_ARGS__)
#define IG_EACH_4(at, ...) IG_EACH_2(at, __VA_ARGS__), IG_EACH_2((at) + 2, __VA_ARGS__)
#define IG_EACH_8(at, ...) IG_EACH_4(at, __VA_ARGS__), IG_EACH_4((at) + 4, __VA_ARGS__)
#define IG_EACH_16(at, ...) IG_EACH_8(at, __VA_ARGS__), IG_EACH_8((at) + 8, __VA_ARGS__)
#define IG_EACH_32(at, ...) IG_EACH_16(at, __VA_ARGS__), IG_EACH_16((at) + 16, __VA_ARGS__)
#define IG_EACH_64(at, ...) IG_EACH_32(at, __VA_ARGS__), IG_EACH_32((at) + 32, __VA_ARGS__)

/* Lane i of the result is lane f(i, ...) of a followed by b. */
#ifdef __clang__
#define IG_SHUFFLE(a, b, lanes, ...) __builtin_shufflevector(a, b, IG_EACH_LANE(lanes, __VA_ARGS__))
#else
#define IG_SHUFFLE(a, b, lanes, ...)                                                               \
    __builtin_shuffle(a, b, (__typeof__(a)){IG_EACH_LANE(lanes, __VA_ARGS__)})
#endif

/* For IG_SHUFFLE: alternates the lanes of the first or the second `half` of a and b. */
#define IG_ZIP_LANE(lane, lanes, half) ((lane) / 2 + (lane) % 2 * (lanes) + (half) * (lanes) / 2)

#ifdef __aarch64__
/* These touch only the first `bytes`, from 0 to 16, and call nothing, which would spill every
 * vector. The rest of a loaded vector is zeros. */
IG_INLINE uint8x16_t ig_load_first_bytes(const void *memory, int64_t bytes) {
    const uint8_t *from = memory, *last = from + (bytes & 8);
    if (bytes == 16) return vld1q_u8(from);
    uint64_t rest = bytes & 1 ? last[bytes & 6] : 0, eight;
    uint32_t four;
    uint16_t two;
    if (bytes & 2) memcpy(&two, last + (bytes & 4), sizeof two), rest = rest << 16 | two;
    if (bytes & 4) memcpy(&four, last, sizeof four), rest = rest << 32 | four;
    if (!(bytes & 8)) return (uint8x16_t)(uint64x2_t){rest, 0};
    memcpy(&eight, from, sizeof eight);
    return (uint8x16_t)(uint64x2_t){eight, rest};
}

IG_INLINE void ig_store_first_bytes(void *memory, uint8x16_t vector, int64_t bytes) {
    uint8_t *to = memory;
    if (bytes == 16) {
        vst1q_u8(to, vector);
        return;
    }
    uint64_t rest = ((uint64x2_t)vector)[0];
    if (bytes & 8) memcpy(to, &rest, 8), to += 8, rest = ((uint64x2_t)vector)[1];
    if (bytes & 4) memcpy(to, &rest, 4), to += 4, rest >>= 32;
    if (bytes & 2) memcpy(to, &rest, 2), to += 2, rest >>= 16;
    if (bytes & 1) *to = (uint8_t)rest;
}

/* Looks bytes up in a table of one to four vectors. A place past its end gives 0. */
IG_INLINE uint8x16_t ig_look_up_bytes(const void *table, int64_t vectors, uint8x16_t places) {
    switch (vectors) {
    case 1: return vqtbl1q_u8(vld1q_u8(table), places);
    case 2: return vqtbl2q_u8(vld1q_u8_x2(table), places);
    case 3: return vqtbl3q_u8(vld1q_u8_x3(table), places);
    default: return vqtbl4q_u8(vld1q_u8_x4(table), places);
    }
}
#endif

/* The place of the first byte of a comparison's result that is set, or IG_VECTOR_BYTES. */
IG_INLINE int ig_first_set_byte(ig_bytes mask) {
#if defined(__AVX512F__)
    return (int)_tzcnt_u64(_mm512_movepi8_mask((__m512i)mask));
#elif defined(__AVX2__)
    return (int)_tzcnt_u32((unsigned)_mm256_movemask_epi8((__m256i)mask));
#elif defined(__x86_64__)
    return __builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)mask) | 1U << 16);
#elif defined(__aarch64__)
    u64 nibbles = vget_lane_u64((uint64x1_t)vshrn_n_u16((uint16x8_t)mask, 4), 0);
    return nibbles ? __builtin_ctzll(nibbles) / 4 : 16;
#else
    u64 halves[2];
    memcpy(halves, &mask, sizeof halves);
    return halves[0]   ? __builtin_ctzll(halves[0]) / 8
           : halves[1] ? 8 + __builtin_ctzll(halves[1]) / 8
                       : 16;
#endif
}

/* `to` is aligned to a vector. */
IG_INLINE void ig_stream_vector(void *to, ig_bytes bytes) {
#if defined(__AVX512F__)
    _mm512_stream_si512(to, (__m512i)bytes);
#elif defined(__AVX2__)
    _mm256_stream_si256(to, (__m256i)bytes);
#elif defined(__x86_64__)
    _mm_stream_si128(to, (__m128i)bytes);
#else
    *(ig_bytes *)to = bytes;
#endif
}

IG_INLINE void ig_stream_fence(void) {
#ifdef __x86_64__
    _mm_sfence();
#endif
}

#endif
