/* Builds the index of search_index.inc in two launches: one with a thread for every IG_SLOTS_EACH
 * slots, which also writes the header, and then one with a thread for each key. */

/* The index's address seeds the hash, so no keys always collide. */
IG_FUNCTION void ig_clear_hash_table(IG_GLOBAL ig_index *index, const IG_GLOBAL i64 *table,
                                     u32 length, u32 slots, i64 thread) {
    ig_index header = {length, slots, ~0U >> IG_LEADING_ZEROS_32(length)};
    header.seed = (u64)(size_t)index * 0xD6E8FEB86659FD93UL;
    if (thread == 0) *index = header;
    IG_GLOBAL u64 *pairs = (IG_GLOBAL u64 *)(IG_INDEXED_KEYS(index) + length);
    for (int i = 0; i < IG_SLOTS_EACH / 2 && IG_SLOTS_EACH * thread < slots; i++)
        pairs[IG_SLOTS_EACH / 2 * thread + i] = 0;
}

/* An entry's slot is its key's for good, and equal keys differ only in their places, of which the
 * least stays. So the threads' order moves entries about, but changes no answer. */
IG_FUNCTION void ig_enter_key(IG_GLOBAL ig_index *index, const IG_GLOBAL i64 *table, u32 length,
                              u32 slots, i64 place) {
    if (place >= length) return;
    const i64 key = IG_INDEXED_KEYS(index)[place] = table[place];
    const u64 hash = ig_hash_key(key, index->seed);
    const u32 mask = index->place_mask, own = ((u32)hash & ~mask) | ((u32)place + 1);
    for (u32 slot = IG_MUL_HIGH_U32((u32)(hash >> 32), slots);;
         slot = slot + 1 < slots ? slot + 1 : 0) {
        volatile IG_GLOBAL u32 *entry = IG_SLOTS(index) + slot;
        u32 found = *entry; /* so that the copies of a common key do not queue for an atomic */
        if (!found) found = ig_atomic_swap_if_32((IG_GLOBAL u32 *)entry, 0U, own);
        if (!found) return;
        if ((found ^ own) > mask || table[(found & mask) - 1] != key) continue;
        if (own < found) ig_post_minimum_32((IG_GLOBAL u32 *)entry, own);
        return;
    }
}

/* A thread searches the table for the start of its first slot, and gallops on to those of the next
 * few. So no thread has much to do, however unevenly the keys are spread. One more slot ends the
 * last. */
IG_FUNCTION void ig_fill_directory(IG_GLOBAL ig_index *index, const IG_GLOBAL i64 *table,
                                   u32 length, u32 slots, i64 thread) {
    const u64 range = (u64)table[length - 1] - (u64)table[0];
    const u32 shift = (u32)IG_LEADING_ZEROS_64(range | 1);
    const u32 scale = (u32)(((u64)slots << 32) / ((range << shift >> 32) + 1));
    const ig_index header = {length, slots, 0, 0, shift, scale, table[0], range};
    if (thread == 0) *index = header;
    u32 lower = 0, step = length + 1;
    IG_NO_UNROLL
    for (i64 slot = IG_SLOTS_EACH * thread;
         slot < min(IG_SLOTS_EACH * (thread + 1), (i64)slots + 1); slot++, step = 1) {
        for (; step <= length - lower && ig_directory_slot(header, table[lower + step - 1]) < slot;
             step *= 2)
            lower += step;
        IG_NO_UNROLL
        for (u32 choices = min(step, length - lower + 1); choices > 1; choices -= choices / 2)
            if (ig_directory_slot(header, table[lower + choices / 2 - 1]) < slot)
                lower += choices / 2;
        ((IG_GLOBAL u32 *)(IG_INDEXED_KEYS(index) + length))[slot] = lower;
    }
}

IG_FUNCTION void ig_copy_key(IG_GLOBAL ig_index *index, const IG_GLOBAL i64 *table, u32 length,
                             u32 slots, i64 place) {
    if (place >= length) return;
    IG_INDEXED_KEYS(index)[place] = table[place];
    if (place && table[place] < table[place - 1] && !*(volatile IG_GLOBAL u32 *)&index->falls)
        ig_post_maximum_32(&index->falls, 1U);
}
