#include "graph/core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t ig_hash(const void *bytes, size_t count, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, count, seed);
}

ig_wide_hash ig_wide_hash_of(const void *bytes, size_t count, uint64_t seed) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, count, seed);
    return (ig_wide_hash){hash.low64, hash.high64};
}
