/* Counts and lists the true ones among bools. */
#include "exec/cpu/library/library.h"
#include "exec/cpu/simd.h"

enum { WORD = 64 }; /* bools */

static int64_t count_true(const u8 *mask, int64_t count) {
    enum { ROUNDS = 255, BLOCK = ROUNDS * IG_VECTOR_BYTES };
    int64_t found = 0, next = 0;
    for (; next + BLOCK <= count; next += BLOCK) {
        ig_bytes sums = {0};
        for (int64_t round = 0; round < ROUNDS; round++)
            sums += *(const ig_bytes *)(mask + next + round * IG_VECTOR_BYTES);
        for (int lane = 0; lane < IG_VECTOR_BYTES; lane++) found += sums[lane];
    }
    u32 rest = 0;
    for (; next < count; next++) rest += mask[next];
    return found + rest;
}

IG_INLINE u64 bits_of(const u8 *mask) {
#if defined(__AVX512F__)
    __m512i bools = _mm512_loadu_si512(mask);
    return _mm512_test_epi8_mask(bools, bools);
#elif defined(__aarch64__)
    const int8x16_t places = {0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7};
    uint8x16_t bits[4];
    IG_UNROLL for (int64_t k = 0; k < 4; k++) bits[k] = vshlq_u8(vld1q_u8(mask + 16 * k), places);
    uint8x16_t fours = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return ((uint64x2_t)vpaddq_u8(fours, fours))[0];
#else
    u64 bits = 0;
    IG_UNROLL for (int word = 0; word < 8; word++) {
        u64 bytes;
        memcpy(&bytes, mask + 8 * word, sizeof bytes);
        bits |= bytes * 0x0102040810204080U >> 56 << 8 * word;
    }
    return bits;
#endif
}

/* Writes `first` plus the number of each set bit, and returns the end. It may write a whole WORD of
 * places, which leaves few branches to mispredict. */
IG_INLINE u32 *list_bits(u64 bits, u32 first, u32 *places) {
    u32 *end = places + __builtin_popcountll(bits);
#if defined(__AVX512VBMI2__)
#define LANE(lane, unused) (lane)
    __m512i offsets =
        _mm512_maskz_compress_epi8(bits, (__m512i)(ig_bytes){IG_EACH_LANE(64, LANE, 0)});
    do {
        for (int half = 0; half < 2; half++, places += 16) {
            __m512i low = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(offsets));
            _mm512_storeu_si512(places, _mm512_add_epi32(low, _mm512_set1_epi32((int)first)));
            offsets = _mm512_alignr_epi32(offsets, offsets, 4);
        }
    } while (places < end);
#else
    typedef IG_VECTOR_OF(u32, 4) four;
    static const four set_bits[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                      {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                      {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    if (end - places <= 8) {
        IG_UNROLL for (int k = 0; k < 8; k++, bits &= bits - 1) places[k] =
            first + (u32)__builtin_ctzll(bits | UINT64_C(1) << 63);
        return end;
    }
    IG_UNROLL for (u32 at = 0; at < WORD; at += 4, bits >>= 4) {
        *(four *)places = set_bits[bits & 15] + (first + at);
        places += 0x4332322132212110U >> 4 * (bits & 15) & 15; /* their count */
    }
#endif
    return end;
}

/* While some trues are left, at least as many bools are. */
static void list_true(const u8 *mask, int64_t first, int64_t last, int64_t found, u32 *places) {
    const u32 *end = places + found;
    for (; end - places >= WORD; first += WORD) {
        u64 bits = bits_of(mask + first);
        if (bits) places = list_bits(bits, (u32)first, places);
    }
    for (; places < end; first++) {
        if (!mask[first])
            first = (const u8 *)memchr(mask + first, 1, (size_t)(last - first)) - mask;
        *places++ = (u32)first;
    }
}

const ig_mask_loops IG_PER_ISA(ig_mask_loops) = {count_true, list_true};
