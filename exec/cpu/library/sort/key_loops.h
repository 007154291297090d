/* Template: the loops of keys.c for keys of KEY_BITS, which it then forgets. */

static inline ig_rank_bounds FOR_KEY(range)(ig_keys keys, int64_t count) {
    const KEY *data = (const void *)keys.data;
    KEY lowest = (KEY)UINT64_MAX, highest = 0;
    for (int64_t i = 0; i < count; i++) {
        KEY rank = data[i] ^ (KEY)keys.flip;
        lowest = rank < lowest ? rank : lowest;
        highest = rank > highest ? rank : highest;
    }
    return (ig_rank_bounds){lowest, highest};
}

static void FOR_KEY(minima)(ig_keys keys, int64_t count, int64_t size, void *minima) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t lowest = FOR_KEY(range)(ig_keys_from(keys, i * size), size).lowest;
        ((KEY *)minima)[i] = (KEY)(lowest ^ keys.flip);
    }
}

static unsigned FOR_KEY(trends)(ig_keys keys, int64_t pairs) {
    const KEY *data = (const void *)keys.data;
    KEY trends = 0;
    for (int64_t i = 0; i < pairs; i++) {
        KEY rank = data[i] ^ (KEY)keys.flip, next = data[i + 1] ^ (KEY)keys.flip;
        trends |= rank < next ? (KEY)IG_RISES : rank == next ? (KEY)IG_TIES : (KEY)IG_FALLS;
    }
    return (unsigned)trends;
}

static void FOR_KEY(reverse)(ig_keys keys, int64_t count, void *restrict target) {
    for (int64_t i = 0; i < count; i++) ((KEY *)target)[i] = ((const KEY *)keys.data)[-i];
}

#if KEY_BITS < 32
#define WORD_BITS 32
#include "exec/cpu/library/sort/key_packing.h"
#endif
#define WORD_BITS 64
#include "exec/cpu/library/sort/key_packing.h"

#undef KEY_BITS
