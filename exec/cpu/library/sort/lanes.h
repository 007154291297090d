/* All that sorting asks of an instruction set, for signed words of WORD_BITS bits. The portable
 * vector has one lane.
 *
 *   lesser, greater  lane by lane
 *   load_first       the first `count` words, from 0 to LANES, and `padding` in the other lanes
 *   store_first      likewise
 *   order_lanes      on x86: orders each pair of lanes whose numbers differ in the bit `distance`
 *   swap_lanes       swaps the lanes of `low` that have that bit with those of `high` that lack it
 *   store_sides      writes the words whose `ranks` are at most `pivot` from `start` on and the
 *                    others up to `end`, and counts the others. It may overwrite a whole vector at
 *                    each side; those two either coincide or do not meet. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SORT_LANES_H
#define INGOT_EXEC_CPU_LIBRARY_SORT_LANES_H

#include "exec/cpu/library/sort/words.h"

#if WORD_BITS == 16
typedef int16_t word;
#define WORD_MAX INT16_MAX
#elif WORD_BITS == 32
typedef int32_t word;
#define WORD_MAX INT32_MAX
#else
typedef int64_t word;
#define WORD_MAX INT64_MAX
#endif

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, BLOCK_BITS = 4 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32, BLOCK_BITS = 4 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, BLOCK_BITS = WORD_BITS == 64 ? 3 : 4 };
#else
enum { VECTOR_BYTES = sizeof(word), BLOCK_BITS = 3 };
#endif

/* A block is the vectors that a network holds in registers. AVX2 spills a few of its 16, and is
 * still a tenth faster than with 8. With two lanes, 16 would double the work for short rows. */
enum { LANES = VECTOR_BYTES / sizeof(word), BLOCK = 1 << BLOCK_BITS };

#if defined(__AVX2__) || defined(__aarch64__)
typedef word vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vector32 __attribute__((vector_size(VECTOR_BYTES)));
#else
typedef word vector;
#endif

IG_INLINE vector splat(word value) { return (vector){0} + value; }

IG_INLINE vector load(const word *source) {
    vector words;
    memcpy(&words, source, sizeof words);
    return words;
}

IG_INLINE void store(word *target, vector words) { memcpy(target, &words, sizeof words); }

IG_INLINE vector lane_numbers(void) {
    static const word numbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                                   16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return load(numbers);
}

/* All ones in the lanes whose number has `bit`. */
IG_INLINE vector lanes_with(int bit) { return (lane_numbers() & (word)bit) != 0; }

/* Flips the sign bit of a rank or a flip, so that a signed comparison gives the unsigned order. */
IG_INLINE word to_signed(uint64_t bits) { return (word)(bits ^ ((uint64_t)WORD_MAX + 1)); }

/* Where a lane goes when those that are clear in `mask` come first, and then the set ones. */
#define PLACE(mask, lane, lanes)                                                                   \
    ((mask) >> (lane)&1 ? (lanes)-__builtin_popcount((mask) >> (lane))                             \
                        : (lane)-__builtin_popcount((mask) & ((1 << (lane)) - 1)))

/* f(mask), f(mask + 1) and so on. */
#define MASKS_4(f, mask) f(mask), f((mask) + 1), f((mask) + 2), f((mask) + 3)
#define MASKS_16(f, mask)                                                                          \
    MASKS_4(f, mask), MASKS_4(f, (mask) + 4), MASKS_4(f, (mask) + 8), MASKS_4(f, (mask) + 12)
#define MASKS_64(f, mask)                                                                          \
    MASKS_16(f, mask), MASKS_16(f, (mask) + 16), MASKS_16(f, (mask) + 32), MASKS_16(f, (mask) + 48)
#define MASKS_256(f, mask)                                                                         \
    MASKS_64(f, mask), MASKS_64(f, (mask) + 64), MASKS_64(f, (mask) + 128),                        \
        MASKS_64(f, (mask) + 192)

#if defined(__AVX512F__)

#if WORD_BITS == 16
#define WORDWISE(name) _mm512_##name##_epi16
#define WORDWISE_MASK(name) _mm512_##name##_epi16_mask
typedef __mmask32 lane_mask;
#elif WORD_BITS == 32
#define WORDWISE(name) _mm512_##name##_epi32
#define WORDWISE_MASK(name) _mm512_##name##_epi32_mask
typedef __mmask16 lane_mask;
#else
#define WORDWISE(name) _mm512_##name##_epi64
#define WORDWISE_MASK(name) _mm512_##name##_epi64_mask
typedef __mmask8 lane_mask;
#endif

IG_INLINE lane_mask first_lanes(int64_t count) {
    return (lane_mask)_bzhi_u32(~0U, (unsigned)count);
}

IG_INLINE vector lesser(vector a, vector b) {
    return (vector)WORDWISE(min)((__m512i)a, (__m512i)b);
}
IG_INLINE vector greater(vector a, vector b) {
    return (vector)WORDWISE(max)((__m512i)a, (__m512i)b);
}

IG_INLINE vector load_first(const word *source, int64_t count, vector padding) {
    return (vector)WORDWISE(mask_loadu)((__m512i)padding, first_lanes(count), source);
}

IG_INLINE void store_first(word *target, int64_t count, vector words) {
    WORDWISE(mask_storeu)(target, first_lanes(count), (__m512i)words);
}

IG_INLINE vector order_lanes(vector words, int distance) {
    lane_mask upper = WORDWISE_MASK(test)((__m512i)lane_numbers(), (__m512i)splat((word)distance));
    __m512i partners =
        WORDWISE(permutexvar)((__m512i)(lane_numbers() ^ (word)distance), (__m512i)words);
    __m512i least = WORDWISE(min)((__m512i)words, partners);
    return (vector)WORDWISE(mask_max)(least, upper, (__m512i)words, partners);
}

IG_INLINE void swap_lanes(vector *low, vector *high, int distance) {
    __m512i a = (__m512i)*low, b = (__m512i)*high;
    switch (distance * WORD_BITS) {
    case 16:
        *low = (vector)_mm512_mask_blend_epi16(0xAAAAAAAA, a, _mm512_slli_epi32(b, 16));
        *high = (vector)_mm512_mask_blend_epi16(0x55555555, b, _mm512_srli_epi32(a, 16));
        break;
    case 32:
        *low = (vector)_mm512_mask_shuffle_epi32(a, 0xAAAA, b, _MM_PERM_CDAB);
        *high = (vector)_mm512_mask_shuffle_epi32(b, 0x5555, a, _MM_PERM_CDAB);
        break;
    case 64:
        *low = (vector)_mm512_unpacklo_epi64(a, b);
        *high = (vector)_mm512_unpackhi_epi64(a, b);
        break;
    case 128:
        *low = (vector)_mm512_mask_permutex_epi64(a, 0xCC, b, 0x4E);
        *high = (vector)_mm512_mask_permutex_epi64(b, 0x33, a, 0x4E);
        break;
    default:
        *low = (vector)_mm512_shuffle_i64x2(a, b, 0x44);
        *high = (vector)_mm512_shuffle_i64x2(a, b, 0xEE);
    }
}

/* Compressing straight to memory is microcoded on Zen 4, and masked stores that miss the cache are
 * a quarter slower than whole ones on Zen 5. */
IG_INLINE int64_t store_sides(vector words, vector ranks, vector pivot, word *start, word *end) {
    lane_mask high = WORDWISE_MASK(cmpgt)((__m512i)ranks, (__m512i)pivot);
    __m512i highs = WORDWISE(maskz_compress)(high, (__m512i)words);
    highs = WORDWISE(permutexvar)((__m512i)(lane_numbers() ^ splat(LANES - 1)), highs);
    vector partitioned = (vector)WORDWISE(mask_compress)(highs, (lane_mask)~high, (__m512i)words);
    store(start, partitioned);
    store(end - LANES, partitioned);
    return __builtin_popcountll(high);
}

#elif defined(__AVX2__)

IG_INLINE vector choose(vector mask, vector set, vector clear) {
    return (vector)_mm256_blendv_epi8((__m256i)clear, (__m256i)set, (__m256i)mask);
}

#if WORD_BITS == 32
IG_INLINE vector lesser(vector a, vector b) {
    return (vector)_mm256_min_epi32((__m256i)a, (__m256i)b);
}
IG_INLINE vector greater(vector a, vector b) {
    return (vector)_mm256_max_epi32((__m256i)a, (__m256i)b);
}
#else
IG_INLINE vector lesser(vector a, vector b) { return a ^ ((a ^ b) & (a > b)); }
IG_INLINE vector greater(vector a, vector b) { return b ^ ((a ^ b) & (a > b)); }
#endif

IG_INLINE vector load_first(const word *source, int64_t count, vector padding) {
    vector mask = lane_numbers() < (word)count;
    return (vector)_mm256_maskload_epi32((const int *)source, (__m256i)mask) | (padding & ~mask);
}

IG_INLINE void store_first(word *target, int64_t count, vector words) {
    _mm256_maskstore_epi32((int *)target, (__m256i)(lane_numbers() < (word)count), (__m256i)words);
}

IG_INLINE vector permute(vector words, vector32 sources) {
    return (vector)_mm256_permutevar8x32_epi32((__m256i)words, (__m256i)sources);
}

IG_INLINE vector order_lanes(vector words, int distance) {
    vector partners =
        permute(words, (vector32){0, 1, 2, 3, 4, 5, 6, 7} ^ (distance * WORD_BITS / 32));
    return choose((words > partners) ^ lanes_with(distance), partners, words);
}

IG_INLINE void swap_lanes(vector *low, vector *high, int distance) {
    __m256i a = (__m256i)*low, b = (__m256i)*high;
    switch (distance * WORD_BITS) {
    case 32:
        *low = (vector)_mm256_blend_epi32(a, _mm256_slli_epi64(b, 32), 0xAA);
        *high = (vector)_mm256_blend_epi32(b, _mm256_srli_epi64(a, 32), 0x55);
        break;
    case 64:
        *low = (vector)_mm256_unpacklo_epi64(a, b);
        *high = (vector)_mm256_unpackhi_epi64(a, b);
        break;
    default:
        *low = (vector)_mm256_permute2x128_si256(a, b, 0x20);
        *high = (vector)_mm256_permute2x128_si256(a, b, 0x31);
    }
}

/* For each mask of eight 32-bit lanes, a nibble a lane: the clear lanes, then the set ones. */
#define NIBBLE(mask, lane) ((uint32_t)(lane) << 4 * PLACE(mask, lane, 8))
#define SIDES(mask)                                                                                \
    (NIBBLE(mask, 1) | NIBBLE(mask, 2) | NIBBLE(mask, 3) | NIBBLE(mask, 4) | NIBBLE(mask, 5) |     \
     NIBBLE(mask, 6) | NIBBLE(mask, 7))

IG_INLINE int64_t store_sides(vector words, vector ranks, vector pivot, word *start, word *end) {
    static const uint32_t sides[] = {MASKS_256(SIDES, 0)};
    unsigned high = (unsigned)_mm256_movemask_ps((__m256)(ranks > pivot));
    vector32 nibbles = (vector32){0} + (int32_t)sides[high];
    vector partitioned = permute(words, nibbles >> (vector32){0, 4, 8, 12, 16, 20, 24, 28});
    store(start, partitioned);
    store(end - LANES, partitioned);
    return __builtin_popcount(high) / (WORD_BITS / 32);
}

#elif defined(__aarch64__)

/* BYTES_OF_LANE is a word of the numbers of a lane's bytes. */
#if WORD_BITS == 16
#define WORDWISE(name) name##_s16
#define EACH_MASK MASKS_256
#define BYTES_OF_LANE(lane) ((lane)*0x0202 + 0x0100)
#elif WORD_BITS == 32
#define WORDWISE(name) name##_s32
#define EACH_MASK MASKS_16
#define BYTES_OF_LANE(lane) ((lane)*0x04040404 + 0x03020100)
#else
#define WORDWISE(name) name##_s64
#define EACH_MASK MASKS_4
#define BYTES_OF_LANE(lane) ((lane)*0x0808080808080808 + 0x0706050403020100)
#endif

#if WORD_BITS == 64
IG_INLINE vector lesser(vector a, vector b) { return vbslq_s64(vcgtq_s64(a, b), b, a); }
IG_INLINE vector greater(vector a, vector b) { return vbslq_s64(vcgtq_s64(a, b), a, b); }
#else
IG_INLINE vector lesser(vector a, vector b) { return WORDWISE(vminq)(a, b); }
IG_INLINE vector greater(vector a, vector b) { return WORDWISE(vmaxq)(a, b); }
#endif

IG_INLINE vector load_first(const word *source, int64_t count, vector padding) {
    return (vector)ig_load_first_bytes(source, count * (WORD_BITS / 8)) |
           (padding & (lane_numbers() >= (word)count));
}

IG_INLINE void store_first(word *target, int64_t count, vector words) {
    ig_store_first_bytes(target, (uint8x16_t)words, count * (WORD_BITS / 8));
}

IG_INLINE void swap_lanes(vector *low, vector *high, int distance) {
    vector a = *low, b = *high;
    switch (distance * WORD_BITS) {
    case 16:
        *low = (vector)vtrn1q_s16((int16x8_t)a, (int16x8_t)b);
        *high = (vector)vtrn2q_s16((int16x8_t)a, (int16x8_t)b);
        break;
    case 32:
        *low = (vector)vtrn1q_s32((int32x4_t)a, (int32x4_t)b);
        *high = (vector)vtrn2q_s32((int32x4_t)a, (int32x4_t)b);
        break;
    default:
        *low = (vector)vtrn1q_s64((int64x2_t)a, (int64x2_t)b);
        *high = (vector)vtrn2q_s64((int64x2_t)a, (int64x2_t)b);
    }
}

#define SOURCE(lane, mask) [PLACE(mask, lane, LANES)] = BYTES_OF_LANE(lane)
#define SIDES(mask)                                                                                \
    { IG_EACH_LANE(IG_JOIN(IG_LANES, WORD_BITS), SOURCE, mask) }

/* NEON cannot gather a bit from each lane, but it can add the lanes up. So each high lane gives its
 * bit of the mask, and above those a 1 that counts it. */
IG_INLINE int64_t store_sides(vector words, vector ranks, vector pivot, word *start, word *end) {
    static const word sides[][LANES] = {EACH_MASK(SIDES, 0)};
    vector weights = (splat(1) << lane_numbers()) + 256;
    uint32_t high = (uint32_t)WORDWISE(vaddvq)((ranks > pivot) & weights);
    vector partitioned = (vector)vqtbl1q_u8((uint8x16_t)words, (uint8x16_t)load(sides[high % 256]));
    store(start, partitioned);
    store(end - LANES, partitioned);
    return high / 256;
}

#else

IG_INLINE vector lesser(vector a, vector b) { return a < b ? a : b; }
IG_INLINE vector greater(vector a, vector b) { return a < b ? b : a; }

IG_INLINE vector load_first(const word *source, int64_t count, vector padding) {
    return count ? *source : padding;
}

IG_INLINE void store_first(word *target, int64_t count, vector words) {
    if (count) *target = words;
}

/* One lane has no partner, so no loop reaches this. */
#define swap_lanes(low, high, distance) ((void)(low), (void)(distance))

IG_INLINE int64_t store_sides(vector words, vector ranks, vector pivot, word *start, word *end) {
    *start = end[-1] = words;
    return ranks > pivot;
}

#endif

#endif
