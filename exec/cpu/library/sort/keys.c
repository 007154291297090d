/* The loops over keys, stamped out for each width and left to the compiler to vectorise. */
#include "exec/cpu/library/sort/keys.h"

#define DEFINE_SCANS(bits)                                                                         \
    static inline ig_rank_bounds range_##bits(ig_keys keys, int64_t count) {                       \
        typedef uint##bits##_t key;                                                                \
        const key *data = (const void *)keys.data;                                                 \
        key lowest = UINT##bits##_MAX, highest = 0;                                                \
        for (int64_t i = 0; i < count; i++) {                                                      \
            key rank = data[i] ^ (key)keys.flip;                                                   \
            lowest = rank < lowest ? rank : lowest;                                                \
            highest = rank > highest ? rank : highest;                                             \
        }                                                                                          \
        return (ig_rank_bounds){lowest, highest};                                                  \
    }                                                                                              \
    static void minima_##bits(ig_keys keys, int64_t count, int64_t size, void *minima) {           \
        for (int64_t i = 0; i < count; i++) {                                                      \
            uint64_t lowest = range_##bits(ig_keys_from(keys, i * size), size).lowest;             \
            ((uint##bits##_t *)minima)[i] = (uint##bits##_t)(lowest ^ keys.flip);                  \
        }                                                                                          \
    }                                                                                              \
    static unsigned trends_##bits(ig_keys keys, int64_t pairs) {                                   \
        typedef uint##bits##_t key;                                                                \
        const key *data = (const void *)keys.data;                                                 \
        key trends = 0;                                                                            \
        for (int64_t i = 0; i < pairs; i++) {                                                      \
            key rank = data[i] ^ (key)keys.flip, next = data[i + 1] ^ (key)keys.flip;              \
            trends |= rank < next ? (key)IG_RISES : rank == next ? (key)IG_TIES : (key)IG_FALLS;   \
        }                                                                                          \
        return (unsigned)trends;                                                                   \
    }                                                                                              \
    static void reverse_##bits(ig_keys keys, int64_t count, void *restrict target) {               \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((uint##bits##_t *)target)[i] = ((const uint##bits##_t *)keys.data)[-i];               \
    }

#define DEFINE_PACKING(key_bits, word_bits)                                                        \
    static void pack_##key_bits##_##word_bits(ig_packing packing, ig_keys keys, int64_t start,     \
                                              int64_t count, uint64_t index_mask, void *words) {   \
        typedef uint##word_bits##_t word;                                                          \
        const uint##key_bits##_t *data = (const uint##key_bits##_t *)keys.data + start;            \
        word index = (word)start;                                                                  \
        for (int64_t i = 0; i < count; i++, index++) {                                             \
            word rank = ((word)data[i] ^ (word)keys.flip) - (word)packing.base;                    \
            ((word *)words)[i] =                                                                   \
                rank >> packing.dropped << packing.index_bits | (index & (word)index_mask);        \
        }                                                                                          \
    }                                                                                              \
    static void unpack_##key_bits##_##word_bits(ig_packing packing, ig_keys keys,                  \
                                                const void *source, int64_t count, void *target,   \
                                                int64_t *indices) {                                \
        typedef uint##key_bits##_t key;                                                            \
        typedef uint##word_bits##_t word;                                                          \
        const word *words = source, mask = (word)ig_index_mask(&packing);                          \
        key *values = target;                                                                      \
        if (values && packing.dropped) {                                                           \
            for (int64_t i = 0; i < count; i++)                                                    \
                values[i] = ((const key *)keys.data)[words[i] & mask];                             \
        } else if (values) {                                                                       \
            for (int64_t i = 0; i < count; i++) {                                                  \
                word rank = (words[i] >> packing.index_bits) + (word)packing.base;                 \
                values[i] = (key)(rank ^ (word)keys.flip);                                         \
            }                                                                                      \
        }                                                                                          \
        if (indices) {                                                                             \
            IG_VECTORISE for (int64_t i = 0; i < count; i++) {                                     \
                indices[i] = (int64_t)(words[i] & mask);                                           \
            }                                                                                      \
        }                                                                                          \
    }

DEFINE_SCANS(8)
DEFINE_SCANS(16)
DEFINE_SCANS(32)
DEFINE_SCANS(64)
DEFINE_PACKING(8, 32)
DEFINE_PACKING(16, 32)
DEFINE_PACKING(8, 64)
DEFINE_PACKING(16, 64)
DEFINE_PACKING(32, 64)
DEFINE_PACKING(64, 64)

/* The arrays of two are for 32- and 64-bit words. Plain keys are never packed. */
typedef struct key_loops {
    ig_rank_bounds (*range)(ig_keys, int64_t);
    void (*minima)(ig_keys, int64_t, int64_t, void *);
    unsigned (*trends)(ig_keys, int64_t);
    void (*reverse)(ig_keys, int64_t, void *);
    void (*pack[2])(ig_packing, ig_keys, int64_t, int64_t, uint64_t, void *);
    void (*unpack[2])(ig_packing, ig_keys, const void *, int64_t, void *, int64_t *);
} key_loops;

static const key_loops *loops_for(ig_keys keys) {
    static const key_loops loops[] = {
        {range_8,
         minima_8,
         trends_8,
         reverse_8,
         {pack_8_32, pack_8_64},
         {unpack_8_32, unpack_8_64}},
        {range_16,
         minima_16,
         trends_16,
         reverse_16,
         {pack_16_32, pack_16_64},
         {unpack_16_32, unpack_16_64}},
        {range_32, minima_32, trends_32, reverse_32, {NULL, pack_32_64}, {NULL, unpack_32_64}},
        {range_64, minima_64, trends_64, reverse_64, {NULL, pack_64_64}, {NULL, unpack_64_64}},
    };
    return &loops[__builtin_ctzll((uint64_t)keys.width)];
}

ig_rank_bounds ig_rank_range(ig_keys keys, int64_t count) {
    return loops_for(keys)->range(keys, count);
}

void ig_block_minima(ig_keys keys, int64_t count, int64_t size, void *minima) {
    loops_for(keys)->minima(keys, count, size, minima);
}

unsigned ig_trends(ig_keys keys, int64_t pairs) { return loops_for(keys)->trends(keys, pairs); }

void ig_copy_keys(ig_keys keys, int64_t count, bool backwards, void *target) {
    if (backwards)
        loops_for(keys)->reverse(keys, count, target);
    else
        memcpy(target, keys.data, (size_t)(count * keys.width));
}

void ig_fit_packing(ig_packing *packing, ig_keys keys, int64_t count) {
    if (!ig_may_drop(packing, keys.width)) return;
    ig_rank_bounds bounds = ig_rank_range(keys, count);
    int excess = ig_bit_length(bounds.highest - bounds.lowest) + packing->index_bits - 64;
    packing->base = bounds.lowest;
    packing->dropped = excess > 0 ? excess : 0;
}

void ig_pack(const ig_packing *packing, ig_keys keys, int64_t start, int64_t count,
             uint64_t index_mask, void *words) {
    loops_for(keys)->pack[packing->kernels->width / 8](*packing, keys, start, count, index_mask,
                                                       words);
}

void ig_unpack(const ig_packing *packing, ig_keys keys, const void *words, int64_t count,
               void *values, int64_t *indices) {
    loops_for(keys)->unpack[packing->kernels->width / 8](*packing, keys, words, count, values,
                                                         indices);
}
