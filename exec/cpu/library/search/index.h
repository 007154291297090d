/* The layouts of a search index (graph/core/search.h). Each step of a search reads one cache line,
 * and takes no branch on what it finds there. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SEARCH_INDEX_H
#define INGOT_EXEC_CPU_LIBRARY_SEARCH_INDEX_H

#include "exec/cpu/simd.h"
#include "graph/core/search.h"
#include "graph/core/sizes.h"

enum {
    IG_BUCKET_KEYS = 5,
    IG_NODE_KEYS = 8,
    IG_MOST_LEVELS = 11,
    IG_KEY_BATCH = 1024,
    IG_KEYS_AHEAD = 96, /* whose lines are on their way */
};

typedef enum ig_index_layout {
    IG_DIRECT,   /* a u32 for each key from `lowest` on: its place plus 1, or 0. Then one more 0 */
    IG_HASHED,   /* buckets, probed linearly within a part that one thread has filled */
    IG_TREE,     /* a static B-tree, whose leaves are the table and a node or more of INT64_MAX */
    IG_RADIX,    /* that, and for each value of a key's leading bits, the u32 count of lower keys */
    IG_UNSORTED, /* those leaves alone */
} ig_index_layout;

#define IG_OVERFLOWED UINT32_MAX

/* It fills from the front. An empty entry has the key 0 and no place, so it is a right answer. */
typedef struct ig_bucket {
    i64 keys[IG_BUCKET_KEYS];
    u32 places[IG_BUCKET_KEYS + 1]; /* plus 1; the last is for all other keys: 0 or IG_OVERFLOWED */
} ig_bucket;

typedef struct ig_index {
    ig_index_layout layout;
    int64_t length; /* of the table */
    i64 lowest;
    u64 seed;
    u32 slots, part_slots; /* buckets, or else all the u32 but the last */
    int shift;             /* leaves those leading bits */
    int64_t directory;     /* where those counts start among the words */
    int level_count;
    int64_t levels[IG_MOST_LEVELS]; /* where each starts among the words, the leaves first */
    _Alignas(64) i64 words[];       /* an inner node has the highest key of each child */
} ig_index;

IG_INLINE u32 ig_direct_slot(i64 key, i64 lowest, u32 slots) {
    u64 distance = (u64)key - (u64)lowest;
    return (u32)(distance < slots ? distance : slots);
}

IG_INLINE u32 ig_radix_slot(i64 key, i64 lowest, int shift, u32 slots) {
    u64 leading = ((u64)ig_larger(key, lowest) - (u64)lowest) >> shift;
    return (u32)(leading < slots ? leading : slots);
}

/* Every bit of the key reaches the high half of the second product. */
IG_INLINE u32 ig_hashed_slot(i64 key, u64 seed, u32 slots) {
    u64 mixed = ((u64)key ^ seed) * 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93U;
    return (u32)((mixed >> 32) * slots >> 32);
}

/* Where the search for each key starts, unless that is the root of a tree. */
static inline void ig_first_slots(const ig_index *index, const i64 *keys, int64_t count,
                                  u32 *restrict found) {
    i64 lowest = index->lowest;
    u64 seed = index->seed;
    u32 slots = index->slots;
    int shift = index->shift;
    if (index->layout == IG_RADIX)
        for (int64_t i = 0; i < count; i++) found[i] = ig_radix_slot(keys[i], lowest, shift, slots);
    else if (index->layout == IG_DIRECT)
        for (int64_t i = 0; i < count; i++) found[i] = ig_direct_slot(keys[i], lowest, slots);
    else
        for (int64_t i = 0; i < count; i++) found[i] = ig_hashed_slot(keys[i], seed, slots);
}

IG_INLINE u32 ig_next_bucket(const ig_index *index, u32 slot) {
    return ++slot % index->part_slots ? slot : slot - index->part_slots;
}

/* The first entry that has this key, or else IG_BUCKET_KEYS. */
IG_INLINE int ig_entry_with(const ig_bucket *bucket, i64 key) {
#ifdef __aarch64__
    /* Narrows to a byte for each key. The byte after the fifth then stands for no match. */
    int64x2x3_t keys = vld1q_s64_x3((const void *)bucket);
    uint32x4_t four =
        vuzp1q_u32((uint32x4_t)(keys.val[0] == key), (uint32x4_t)(keys.val[1] == key));
    uint8x8_t equal = vmovn_u16(vuzp1q_u16((uint16x8_t)four, (uint16x8_t)(keys.val[2] == key)));
    return __builtin_ctzll(vget_lane_u64((uint64x1_t)equal, 0) | UINT64_C(1)
                                                                     << 8 * IG_BUCKET_KEYS) /
           8;
#else
#if defined(__AVX512F__)
    unsigned equal = _mm512_cmpeq_epi64_mask(_mm512_load_si512(bucket), _mm512_set1_epi64(key));
#elif defined(__AVX2__)
    __m256i four =
        _mm256_cmpeq_epi64(_mm256_load_si256((const void *)bucket), _mm256_set1_epi64x(key));
    unsigned equal = (unsigned)_mm256_movemask_pd((__m256d)four) | (bucket->keys[4] == key) * 16U;
#else
    unsigned equal = 0;
    IG_UNROLL for (int k = 0; k < IG_BUCKET_KEYS; k++) equal |= (unsigned)(bucket->keys[k] == key)
                                                                << k;
#endif
    return __builtin_ctz(equal | 1U << IG_BUCKET_KEYS);
#endif
}

#endif
