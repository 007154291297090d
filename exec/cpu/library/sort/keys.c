/* The loops over keys, stamped out for each width and left to the compiler to vectorise. */
#include "exec/cpu/library/sort/keys.h"

#define KEY IG_UNSIGNED(KEY_BITS)
#define WORD IG_UNSIGNED(WORD_BITS)
#define FOR_KEY(name) IG_JOIN(name, KEY_BITS)
#define FOR_BOTH(name) IG_JOIN(FOR_KEY(name), WORD_BITS)

#define KEY_BITS 8
#include "exec/cpu/library/sort/key_loops.h"
#define KEY_BITS 16
#include "exec/cpu/library/sort/key_loops.h"
#define KEY_BITS 32
#include "exec/cpu/library/sort/key_loops.h"
#define KEY_BITS 64
#include "exec/cpu/library/sort/key_loops.h"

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
