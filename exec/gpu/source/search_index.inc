/* A GPU's search index (graph/core/search.h), and the probes of it. library/search.c builds one.
 *
 * After the header come a copy of the table and then the slots, which are u32. To find first
 * places they are a hash table, probed linearly. To count lower keys they are a directory: a slot
 * stands for an equal share of the keys' range, and holds the count of the keys below it. */

typedef struct {
    u32 length, slots;
    u32 place_mask; /* the bits of a hashed entry that hold its place plus 1; 0 is empty */
    u32 falls;      /* the table does not ascend, so its directory means nothing */
    u32 shift, scale;
    i64 lowest;
    u64 range, seed, unused[2];
} ig_index;

#define IG_INDEXED_KEYS(index) ((IG_GLOBAL i64 *)((index) + 1))
#define IG_SLOTS(index) ((IG_GLOBAL u32 *)(IG_INDEXED_KEYS(index) + (index)->length))

/* The upper half picks a slot. The lower fills the rest of an entry, so that a probe seldom reads a
 * key that is not its own. */
IG_FUNCTION u64 ig_hash_key(i64 key, u64 seed) {
    const u64 mixed = ((u64)key ^ seed) * 0x9E3779B97F4A7C15UL;
    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93UL;
}

IG_FUNCTION i64 ig_first_place(const IG_GLOBAL ig_index *index, i64 key) {
    const u64 hash = ig_hash_key(key, index->seed);
    const u32 slots = index->slots, mask = index->place_mask;
    for (u32 slot = IG_MUL_HIGH_U32((u32)(hash >> 32), slots);;
         slot = slot + 1 < slots ? slot + 1 : 0) {
        const u32 entry = IG_SLOTS(index)[slot], place = (entry & mask) - 1;
        if (!entry) return -1;
        if ((entry ^ (u32)hash) <= mask && IG_INDEXED_KEYS(index)[place] == key) return place;
    }
}

/* It never falls as the key rises, which is all that a directory needs. */
IG_FUNCTION u32 ig_directory_slot(ig_index header, i64 key) {
    const u64 distance = min((u64)max(key, header.lowest) - (u64)header.lowest, header.range);
    return IG_MUL_HIGH_U32((u32)(distance << header.shift >> 32), header.scale);
}

/* A binary search of the keys in one slot; or of them all, by the steps of graph/ops/search.c. */
IG_FUNCTION i64 ig_count_lower(const IG_GLOBAL ig_index *index, i64 key) {
    const IG_GLOBAL u32 *slot = IG_SLOTS(index) + ig_directory_slot(*index, key);
    u32 lower = index->falls ? 0 : slot[0];
    IG_NO_UNROLL
    for (u32 choices = (index->falls ? index->length : slot[1]) - lower + 1; choices > 1;
         choices -= choices / 2)
        if (IG_INDEXED_KEYS(index)[lower + choices / 2 - 1] < key) lower += choices / 2;
    return lower;
}
