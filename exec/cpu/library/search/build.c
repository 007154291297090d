/* Builds a search index, in the layout that suits the table's data.
 *
 * In a direct or hashed index, each thread owns a part of the slots, goes through the whole table
 * and enters the keys that fall to it. That takes no atomics and no other memory. It goes from the
 * end, so a key's first place is the one that stays. */
#include "exec/cpu/library/search/index.h"
#include "exec/cpu/library/search/search.h"
#include "fuse/schedule/scale.h"

enum {
    MOST_PARTS = 16, /* each hashes every key, at a tenth of what entering one costs */
    CROWDED_SHARE = 4,
    LEAST_PART = IG_SCALED(16384),
};

typedef struct building {
    ig_index *index;
    const i64 *table;
    int64_t parts;
    struct {
        i64 lowest, highest;
        int64_t crowded; /* keys that follow a node of others within half a slot */
        bool fails;      /* the keys do not ascend, or the part is full */
    } of[MOST_PARTS];
} building;

static int64_t part_start(const building *self, int64_t part) {
    return self->index->length * part / self->parts;
}

static bool any_part_fails(const building *self) {
    bool fails = false;
    for (int64_t part = 0; part < self->parts; part++) fails |= self->of[part].fails;
    return fails;
}

IG_INLINE u32 slot_at(const ig_index *index, int64_t place) {
    return ig_radix_slot(index->words[place], index->lowest, index->shift, index->slots);
}

static void copy_leaves(void *argument, int64_t part, int thread) {
    (void)thread;
    building *self = argument;
    const i64 *table = self->table;
    i64 *leaves = self->index->words, falls = 0, crowded = 0;
    int64_t start = part_start(self, part), end = part_start(self, part + 1);
    for (int64_t i = ig_larger(start, 1); i < end; i++) {
        leaves[i] = table[i];
        falls |= table[i] < table[i - 1];
    }
    u64 span = (u64)1 << self->index->shift;
    for (int64_t i = ig_larger(start, IG_NODE_KEYS); i < end; i++)
        crowded += (u64)table[i] - (u64)table[i - IG_NODE_KEYS] < span / 2;
    self->of[part].fails = falls;
    self->of[part].crowded = crowded;
}

/* Fills the slots that lead to the part's keys. */
static void fill_directory(void *argument, int64_t part, int thread) {
    (void)thread;
    const building *self = argument;
    const ig_index *index = self->index;
    int64_t start = part_start(self, part), end = part_start(self, part + 1);
    int64_t first = start ? slot_at(index, start - 1) + 1 : 0, last = slot_at(index, end - 1);
    if (first > last) return;
    u32 *lower = (u32 *)(self->index->words + index->directory), slots[IG_KEY_BATCH];
    memset(lower + first, 0xFF, (size_t)(last + 1 - first) * sizeof *lower);
    for (int64_t count; end > start; end -= count) {
        count = ig_lesser(end - start, IG_KEY_BATCH);
        ig_first_slots(index, index->words + end - count, count, slots);
        for (int64_t i = count - 1; i >= 0 && slots[i] >= first; i--)
            lower[slots[i]] = (u32)(end - count + i);
    }
    for (int64_t slot = last, least = UINT32_MAX; slot >= first; slot--)
        lower[slot] = (u32)(least = ig_lesser(least, lower[slot]));
}

/* Returns the end of the root. */
static i64 *build_levels(ig_index *index) {
    i64 *level = index->words;
    int64_t count = index->length;
    for (int k = 0; k < IG_NODE_KEYS; k++) level[count++] = INT64_MAX;
    for (;; count /= IG_NODE_KEYS) {
        index->levels[index->level_count++] = level - index->words;
        while (count % IG_NODE_KEYS) level[count++] = INT64_MAX;
        if (count == IG_NODE_KEYS) return level + count;
        for (int64_t node = 0; node < count / IG_NODE_KEYS; node++)
            level[count + node] = level[(node + 1) * IG_NODE_KEYS - 1];
        level += count;
    }
}

/* A directory has a slot for every two to four keys, and is of use if they are spread evenly. */
static void build_tree(building *self, ig_pool *pool) {
    ig_index *index = self->index;
    index->lowest = index->words[0] = self->table[0];
    u64 range = (u64)self->table[index->length - 1] - (u64)index->lowest;
    while (range >> index->shift > (u64)index->length / 2 + 1) index->shift++;
    index->slots = (u32)(range >> index->shift);
    ig_pool_run(pool, self->parts, copy_leaves, self);
    index->directory = build_levels(index) - index->words;
    int64_t crowded = 0;
    for (int64_t part = 0; part < self->parts; part++) crowded += self->of[part].crowded;
    index->layout = any_part_fails(self)                      ? IG_UNSORTED
                    : crowded > index->length / CROWDED_SHARE ? IG_TREE
                                                              : IG_RADIX;
    if (index->layout == IG_RADIX) ig_pool_run(pool, self->parts, fill_directory, self);
}

static void find_bounds(void *argument, int64_t part, int thread) {
    (void)thread;
    building *self = argument;
    i64 lowest = INT64_MAX, highest = INT64_MIN;
    for (int64_t i = part_start(self, part), end = part_start(self, part + 1); i < end; i++) {
        lowest = ig_lesser(lowest, self->table[i]);
        highest = ig_larger(highest, self->table[i]);
    }
    self->of[part].lowest = lowest;
    self->of[part].highest = highest;
}

IG_INLINE int first_empty_entry(const ig_bucket *bucket) {
    int used = 0;
    IG_UNROLL for (int k = 0; k < IG_BUCKET_KEYS; k++) used += bucket->places[k] != 0;
    return used;
}

/* False if the part is full. */
IG_INLINE bool enter(ig_index *index, u32 home, i64 key, u32 place) {
    for (u32 slot = home;;) {
        ig_bucket *bucket = (ig_bucket *)index->words + slot;
        int64_t entry = ig_lesser(ig_entry_with(bucket, key), first_empty_entry(bucket));
        if (entry < IG_BUCKET_KEYS) {
            bucket->keys[entry] = key;
            bucket->places[entry] = place + 1;
            return true;
        }
        bucket->places[IG_BUCKET_KEYS] = IG_OVERFLOWED;
        if ((slot = ig_next_bucket(index, slot)) == home) return false;
    }
}

/* Enters those of `count` keys from `start` on whose slots are the part's. False if it is full. */
IG_INLINE bool enter_batch(const building *self, u32 first_slot, int64_t start, int64_t count,
                           size_t slot_bytes) {
    ig_index *index = self->index;
    u32 slots[IG_KEY_BATCH], own[IG_KEY_BATCH], part_slots = index->part_slots;
    ig_first_slots(index, self->table + start, count, slots);
    int64_t owned = 0;
    for (int64_t i = count - 1; i >= 0; i--) {
        own[owned] = (u32)i;
        owned += slots[i] - first_slot < part_slots;
    }
    for (int64_t k = -IG_KEYS_AHEAD; k < owned; k++) {
        if (k + IG_KEYS_AHEAD < owned)
            // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): it is owned
            __builtin_prefetch((char *)index->words + slots[own[k + IG_KEYS_AHEAD]] * slot_bytes,
                               1);
        if (k < 0) continue;
        u32 place = (u32)start + own[k];
        if (slot_bytes == sizeof(u32))
            ((u32 *)index->words)[slots[own[k]]] = place + 1;
        else if (!enter(index, slots[own[k]], self->table[place], place))
            return false;
    }
    return true;
}

IG_INLINE bool fill_slots(const building *self, int64_t part, size_t slot_bytes) {
    ig_index *index = self->index;
    u32 first_slot = (u32)part * index->part_slots;
    memset((char *)index->words + first_slot * slot_bytes, 0, index->part_slots * slot_bytes);
    for (int64_t end = index->length, count; end > 0; end -= count) {
        count = ig_lesser(end, IG_KEY_BATCH);
        if (!enter_batch(self, first_slot, end - count, count, slot_bytes)) return false;
    }
    return true;
}

static void fill_part(void *argument, int64_t part, int thread) {
    (void)thread;
    building *self = argument;
    self->of[part].fails = self->index->layout == IG_DIRECT
                               ? !fill_slots(self, part, sizeof(u32))
                               : !fill_slots(self, part, sizeof(ig_bucket));
}

/* Direct if the keys' range has room where the buckets would be. */
static void choose_layout(const building *self) {
    ig_index *index = self->index;
    i64 lowest = INT64_MAX, highest = INT64_MIN;
    for (int64_t part = 0; part < self->parts; part++) {
        lowest = ig_lesser(lowest, self->of[part].lowest);
        highest = ig_larger(highest, self->of[part].highest);
    }
    size_t room =
        (size_t)ig_index_words(IG_FIRST_PLACE, index->length) * sizeof(i64) - sizeof *index;
    u64 range = (u64)highest - (u64)lowest;
    if (range < (u64)ig_lesser((int64_t)(room / sizeof(u32)), INT32_MAX) - 2 * (u64)MOST_PARTS) {
        index->layout = IG_DIRECT;
        index->lowest = lowest;
        index->slots = (u32)range + 1;
        index->part_slots = (u32)ig_divide_up(index->slots + 1, self->parts);
    } else {
        index->layout = IG_HASHED;
        index->seed = (uintptr_t)index * 0xD6E8FEB86659FD93U; /* so that no keys always collide */
        index->part_slots = (u32)(room / sizeof(ig_bucket) / (size_t)self->parts);
        index->slots = index->part_slots * (u32)self->parts;
    }
}

static void build_places(building *self, ig_pool *pool) {
    ig_pool_run(pool, self->parts, find_bounds, self);
    choose_layout(self);
    ig_pool_run(pool, self->parts, fill_part, self);
    if (!any_part_fails(self)) return;
    self->index->part_slots = self->index->slots; /* one part has room for twice the keys */
    fill_part(self, 0, 0);
}

static void build(ig_search search, const int64_t *table, int64_t length, void *memory,
                  ig_pool *pool) {
    int64_t most_parts = ig_lesser(ig_pool_threads(pool), MOST_PARTS);
    building self = {.index = memory,
                     .table = table,
                     .parts = ig_larger(ig_lesser(most_parts, length / LEAST_PART), 1)};
    *self.index = (ig_index){.length = length};
    (search == IG_FIRST_PLACE ? build_places : build_tree)(&self, pool);
}

const ig_searcher IG_PER_ISA(ig_searcher) = {build};
