/* Keys of any integer dtype, and how they become the words that are sorted.
 *
 * A key's rank is `key ^ flip`, read as unsigned, so one ascending sort serves both signs and both
 * directions. Where indices are wanted, a word holds a rank above the key's index. Such words all
 * differ and their order is the stable one, whatever sorts them. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SORT_KEYS_H
#define INGOT_EXEC_CPU_LIBRARY_SORT_KEYS_H

#include "exec/cpu/library/sort/words.h"
#include "graph/core/sizes.h"

#define ig_rank_range IG_PER_ISA(ig_rank_range)
#define ig_block_minima IG_PER_ISA(ig_block_minima)
#define ig_trends IG_PER_ISA(ig_trends)
#define ig_copy_keys IG_PER_ISA(ig_copy_keys)
#define ig_fit_packing IG_PER_ISA(ig_fit_packing)
#define ig_pack IG_PER_ISA(ig_pack)
#define ig_unpack IG_PER_ISA(ig_unpack)

typedef struct ig_keys {
    const char *data;
    int64_t width; /* bytes */
    uint64_t flip;
} ig_keys;

typedef struct ig_rank_bounds {
    uint64_t lowest, highest;
} ig_rank_bounds;

/* A word is (rank - base) >> dropped << index_bits | index. */
typedef struct ig_packing {
    const ig_word_kernels *kernels;
    int index_bits; /* 0 if no indices are wanted */
    int dropped;    /* the low bits of a rank that found no room */
    uint64_t base;
} ig_packing;

static inline int ig_bit_length(uint64_t bits) { return bits ? 64 - __builtin_clzll(bits) : 0; }
static inline uint64_t ig_all_ones(int64_t width) { return UINT64_MAX >> (64 - 8 * width); }

static inline uint64_t ig_index_mask(const ig_packing *packing) {
    return ((uint64_t)1 << packing->index_bits) - 1;
}

static inline ig_keys ig_keys_from(ig_keys keys, int64_t start) {
    keys.data += start * keys.width;
    return keys;
}

static inline uint64_t ig_rank_at(ig_keys keys, int64_t index) {
    const void *data = keys.data;
    switch (keys.width) {
    case 1: return ((const uint8_t *)data)[index] ^ keys.flip;
    case 2: return ((const uint16_t *)data)[index] ^ keys.flip;
    case 4: return ((const uint32_t *)data)[index] ^ keys.flip;
    default: return ((const uint64_t *)data)[index] ^ keys.flip;
    }
}

/* The narrower of 32- and 64-bit words that suits rows of `length` keys. */
static inline ig_packing ig_packing_for(int64_t width, int64_t length, bool indexed) {
    int index_bits = indexed ? ig_bit_length((uint64_t)(length - 1) | 1) : 0;
    bool narrow = 8 * width + index_bits <= 32;
    return (ig_packing){narrow ? &IG_PER_ISA(ig_words32) : &IG_PER_ISA(ig_words64), index_bits, 0,
                        0};
}

/* Whether the keys are words as they stand. */
static inline bool ig_is_plain(const ig_packing *packing, int64_t width) {
    return packing->index_bits == 0 && packing->kernels->width == width;
}

/* Whether some keys of this width would lose bits. */
static inline bool ig_may_drop(const ig_packing *packing, int64_t width) {
    return 8 * width + packing->index_bits > 64;
}

ig_rank_bounds ig_rank_range(ig_keys keys, int64_t count);

/* Writes the key of least rank in each of `count` blocks of `size` keys. */
void ig_block_minima(ig_keys keys, int64_t count, int64_t size, void *minima);

/* What the ranks do between each of the first `pairs` keys and the next, as a set of these. */
enum { IG_RISES = 1, IG_TIES = 2, IG_FALLS = 4 };
unsigned ig_trends(ig_keys keys, int64_t pairs);

/* Copies the first key and those after it, or those before it. */
void ig_copy_keys(ig_keys keys, int64_t count, bool backwards, void *target);

/* Sets `base` and `dropped` so that these keys lose as few bits as they can. */
void ig_fit_packing(ig_packing *packing, ig_keys keys, int64_t count);

/* Packs `count` keys from `start` on, and merges each with its index, masked by `index_mask`. */
void ig_pack(const ig_packing *packing, ig_keys keys, int64_t start, int64_t count,
             uint64_t index_mask, void *words);

/* Either output may be NULL, and `indices` may be `words`. If bits were dropped, the values are
 * looked up in `keys`, which must then be the words' row. */
void ig_unpack(const ig_packing *packing, ig_keys keys, const void *words, int64_t count,
               void *values, int64_t *indices);

#endif
