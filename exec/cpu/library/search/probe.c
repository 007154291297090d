/* Looks keys up in a search index, a batch at a time, so that their cache misses overlap. */
#include "exec/cpu/library/search/index.h"
#include "exec/cpu/library/search/search.h"

static void probe_direct(const ig_index *index, const i64 *keys, int64_t count, i64 *answers) {
    const u32 *places = (const u32 *)index->words;
    u32 slots[IG_KEY_BATCH];
    ig_first_slots(index, keys, count, slots);
    for (int64_t i = 0; i < count; i++) answers[i] = (i64)places[slots[i]] - 1;
}

/* A key that may have overflowed its bucket waits until the others are done. */
typedef struct overflow {
    i64 key;
    u32 slot, lane;
} overflow;

static i64 follow_overflow(const ig_index *index, overflow waiting) {
    for (u32 slot = waiting.slot;;) {
        slot = ig_next_bucket(index, slot);
        const ig_bucket *bucket = (const ig_bucket *)index->words + slot;
        u32 place = bucket->places[ig_entry_with(bucket, waiting.key)];
        if (place != IG_OVERFLOWED) return (i64)place - 1;
    }
}

static void probe_hashed(const ig_index *index, const i64 *keys, int64_t count, i64 *answers) {
    const ig_bucket *buckets = (const ig_bucket *)index->words;
    u32 slots[IG_KEY_BATCH + IG_KEYS_AHEAD];
    overflow waiting[IG_KEY_BATCH], *end = waiting;
    ig_first_slots(index, keys, count, slots);
    memset(slots + count, 0, IG_KEYS_AHEAD * sizeof *slots);
    for (int64_t i = 0; i < IG_KEYS_AHEAD; i++) __builtin_prefetch(buckets + slots[i]);
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(buckets + slots[i + IG_KEYS_AHEAD]);
        const ig_bucket *bucket = buckets + slots[i];
        u32 place = bucket->places[ig_entry_with(bucket, keys[i])];
        *end = (overflow){keys[i], slots[i], (u32)i};
        end += place == IG_OVERFLOWED;
        answers[i] = (i64)place - 1;
    }
    for (const overflow *each = waiting; each < end; each++)
        __builtin_prefetch(buckets + each->slot + 1);
    for (const overflow *each = waiting; each < end; each++)
        answers[each->lane] = follow_overflow(index, *each);
}

/* Of the IG_NODE_KEYS from `node` on, which ascend. */
IG_INLINE i64 count_lower(const i64 *node, i64 key) {
#if defined(__AVX512F__)
    return __builtin_popcount(
        _mm512_cmplt_epi64_mask(_mm512_loadu_si512(node), _mm512_set1_epi64(key)));
#elif defined(__AVX2__)
    __m256i sought = _mm256_set1_epi64x(key);
    __m256i lower = _mm256_packs_epi32(
        _mm256_cmpgt_epi64(sought, _mm256_loadu_si256((const void *)node)),
        _mm256_cmpgt_epi64(sought, _mm256_loadu_si256((const void *)(node + 4))));
    return __builtin_popcount((unsigned)_mm256_movemask_ps((__m256)lower));
#elif defined(__aarch64__)
    int64x2_t lower = {0};
    IG_UNROLL for (int k = 0; k < IG_NODE_KEYS; k += 2) lower += vld1q_s64(node + k) < key;
    return -vaddvq_s64(lower);
#else
    i64 lower = 4 * (i64)(node[3] < key);
    lower += 2 * (i64)(node[lower + 1] < key);
    return lower + (node[lower] < key) + (node[IG_NODE_KEYS - 1] < key);
#endif
}

/* Counts the lower keys. All go down one level together, and each asks for its next node as it
 * leaves the last. */
static void descend(const ig_index *index, const i64 *keys, int64_t count, i64 *restrict lower) {
    memset(lower, 0, (size_t)count * sizeof *lower);
    for (int level = index->level_count - 1; level > 0; level--) {
        const i64 *own = index->words + index->levels[level];
        const i64 *children = index->words + index->levels[level - 1];
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) {
            lower[i] = (lower[i] + count_lower(own + lower[i], keys[i])) * IG_NODE_KEYS;
            __builtin_prefetch(children + lower[i]);
        }
    }
    for (int64_t i = 0; i < count; i++) lower[i] += count_lower(index->words + lower[i], keys[i]);
}

/* The same, from the leaves that the directory names. A key that lies past them descends. */
static void jump(const ig_index *index, const i64 *keys, int64_t count, i64 *restrict lower) {
    const u32 *directory = (const u32 *)(index->words + index->directory);
    const i64 *leaves = index->words;
    u32 starts[IG_KEY_BATCH + IG_KEYS_AHEAD], lanes[IG_KEY_BATCH];
    ig_first_slots(index, keys, count, starts);
    for (int64_t i = 0; i < count; i++) starts[i] = directory[starts[i]];
    memset(starts + count, 0, IG_KEYS_AHEAD * sizeof *starts);
    int64_t left = 0;
    for (int64_t i = -IG_KEYS_AHEAD; i < count; i++) {
        __builtin_prefetch(leaves + starts[i + IG_KEYS_AHEAD]);
        __builtin_prefetch(leaves + starts[i + IG_KEYS_AHEAD] + IG_NODE_KEYS - 1);
        if (i < 0) continue;
        i64 passed = count_lower(leaves + starts[i], keys[i]);
        lower[i] = starts[i] + passed;
        lanes[left] = (u32)i;
        left += passed == IG_NODE_KEYS;
    }
    if (left < 1) return;
    i64 further[IG_KEY_BATCH], found[IG_KEY_BATCH];
    for (int64_t k = 0; k < left; k++) further[k] = keys[lanes[k]];
    descend(index, further, left, found);
    for (int64_t k = 0; k < left; k++) lower[lanes[k]] = found[k];
}

/* The steps of the binary search that other devices take, so that they all agree. */
static void probe_unsorted(const ig_index *index, const i64 *keys, int64_t count, i64 *answers) {
    for (int64_t i = 0; i < count; i++) {
        int64_t passed = 0;
        for (int64_t choices = index->length + 1; choices > 1; choices -= choices / 2) {
            i64 found = index->words[passed + choices / 2 - 1];
            if (found < keys[i]) passed += choices / 2;
        }
        answers[i] = passed;
    }
}

void ig_probe(const void *memory, const int64_t *keys, int64_t count, int64_t *answers) {
    static void (*const probes[])(const ig_index *, const i64 *, int64_t,
                                  i64 *) = {[IG_DIRECT] = probe_direct,
                                            [IG_HASHED] = probe_hashed,
                                            [IG_TREE] = descend,
                                            [IG_RADIX] = jump,
                                            [IG_UNSORTED] = probe_unsorted};
    const ig_index *index = memory;
    for (int64_t first = 0; first < count; first += IG_KEY_BATCH)
        probes[index->layout](index, keys + first, ig_lesser(count - first, IG_KEY_BATCH),
                              answers + first);
}
