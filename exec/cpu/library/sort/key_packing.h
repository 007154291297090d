/* Template: packs keys of KEY_BITS into words of WORD_BITS, and unpacks them. */

static void FOR_BOTH(pack)(ig_packing packing, ig_keys keys, int64_t start, int64_t count,
                           uint64_t index_mask, void *words) {
    const KEY *data = (const KEY *)keys.data + start;
    WORD index = (WORD)start;
    for (int64_t i = 0; i < count; i++, index++) {
        WORD rank = ((WORD)data[i] ^ (WORD)keys.flip) - (WORD)packing.base;
        ((WORD *)words)[i] =
            rank >> packing.dropped << packing.index_bits | (index & (WORD)index_mask);
    }
}

static void FOR_BOTH(unpack)(ig_packing packing, ig_keys keys, const void *source, int64_t count,
                             void *target, int64_t *indices) {
    const WORD *words = source, mask = (WORD)ig_index_mask(&packing);
    KEY *values = target;
    if (values && packing.dropped) {
        for (int64_t i = 0; i < count; i++)
            __builtin_prefetch((const KEY *)keys.data + (words[i] & mask), 0, 2);
        for (int64_t i = 0; i < count; i++) values[i] = ((const KEY *)keys.data)[words[i] & mask];
    } else if (values) {
        for (int64_t i = 0; i < count; i++) {
            WORD rank = (words[i] >> packing.index_bits) + (WORD)packing.base;
            values[i] = (KEY)(rank ^ (WORD)keys.flip);
        }
    }
    if (indices) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            indices[i] = (int64_t)(words[i] & mask);
        }
    }
}

#undef WORD_BITS
