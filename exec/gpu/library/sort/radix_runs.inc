/* Ends the attempt of radix_attempt.inc for keys of 64 bits. The prefix has about as many values as
 * there are keys, so the items that share one make a short run, in which each counts its rank. */

#if !IG_READS_ITEMS
/* The prefixes that recur in the sample tell how long runs will be; the table sees most of them.
 * Keys that are little wider than a prefix take as few passes with no attempt. */
IG_FUNCTION void ig_begin_attempt(ig_sorting job, int bits, ig_attempt *attempt) {
    enum { SAMPLES = 256 * IG_SAMPLED, SLOT_BITS = 13, MOST_MEAN_RUN = 8, CHANCE_REPEATS = 3 };
    __shared__ u32 seen[1 << SLOT_BITS], repeats;
    IG_KEY keys[IG_SAMPLED];
    for (int i = IG_THREAD; i < 1 << SLOT_BITS; i += 256) seen[i] = 0;
    if (IG_THREAD == 0) repeats = 0;
    const int shift = ig_sample_keys(job, keys) - bits;
    IG_UNROLL
    for (int i = 0; i < IG_SAMPLED; i++) {
        const u32 prefix = max((u32)(keys[i] >> max(shift, 0)), 1U);
        if (atomicExch(&seen[prefix * 0x9E3779B9U >> (32 - SLOT_BITS)], prefix) == prefix)
            atomicAdd(&repeats, 1);
    }
    IG_BARRIER();
    const i64 most = CHANCE_REPEATS + (i64)MOST_MEAN_RUN * SAMPLES * SAMPLES / 2 / job.length;
    const bool tries = shift > 8 && repeats <= most;
    if (IG_THREAD == 0) *attempt = {tries ? shift : -1, !tries};
}
#else
#define IG_LONGEST_RUN 64 /* the halo on each side of a block's items */
#define IG_WINDOW (IG_TILE + 2 * IG_LONGEST_RUN)

/* `starts` has a bit for each place in the window where a run starts. Gives the bounds of the run
 * at `own`, which are more than IG_LONGEST_RUN apart if it leaves the halo. */
IG_FUNCTION int2 ig_run_at(const u32 *starts, int own) {
    const u32 *word = starts + own / 32, up_to_own = ~0U >> (31 - own % 32);
    const u32 before = *word & up_to_own, after = *word & ~up_to_own;
    const u64 earlier = (u64)word[-1] << 32 | word[-2], later = (u64)word[2] << 32 | word[1];
    const int first = before ? 31 - __clz(before) : -1 - __clzll(earlier);
    const int end = after ? __ffs(after) - 1 : 32 + __clzll(__brevll(later));
    return {own / 32 * 32 + first, own / 32 * 32 + end};
}

/* A block for each tile. A longer run stays as it is, which is right only if it is in order. */
IG_FUNCTION void ig_sort_runs(ig_sorting job, int tiles_per_row, ig_attempt *attempt) {
    __shared__ IG_KEY keys[IG_WINDOW];
    __shared__ u32 starts[IG_WINDOW / 32];
    if (__syncthreads_or(attempt->abandoned)) return;
    const IG_KEY prefix = (IG_KEY)-1 << attempt->shift;
    const i64 origin = (i64)(IG_BLOCK_INDEX % tiles_per_row) * IG_TILE - IG_LONGEST_RUN;
    const int least = (int)max(-origin, (i64)0),
              end = (int)min(job.length - origin, (i64)IG_WINDOW);
    job = ig_at_row(job, IG_BLOCK_INDEX / tiles_per_row);
    const ig_item *items = job.input + origin;
    IG_UNROLL
    for (int first = 0; first < IG_WINDOW; first += 256)
        if (first + IG_THREAD < IG_WINDOW)
            keys[first + IG_THREAD] = ig_key_of(items[min(max(first + IG_THREAD, least), end - 1)]);
    IG_BARRIER();
    for (int i = IG_THREAD; i < IG_WINDOW; i += 256) {
        const u32 bits =
            __ballot_sync(~0U, i <= least || i >= end || (keys[i] ^ keys[i - 1]) & prefix);
        if (IG_LANE == 0) starts[i / 32] = bits;
    }
    IG_BARRIER();
    IG_NO_UNROLL
    for (int own = IG_LONGEST_RUN + IG_THREAD; own < min(end, IG_LONGEST_RUN + IG_TILE);
         own += 256) {
        const IG_KEY key = keys[own];
        const i64 column = ig_column_of(items[own]);
        const int2 run = ig_run_at(starts, own);
        int place = run.y - run.x > IG_LONGEST_RUN ? own : run.x;
        if (run.y - run.x > IG_LONGEST_RUN) {
            if (own > run.x && keys[own - 1] > key) attempt->abandoned = 1;
        } else {
            IG_NO_UNROLL
            for (int i = run.x; i < run.y; i++)
                place += keys[i] < key || (keys[i] == key && i < own);
        }
        if (origin + place < job.kept) ig_write_item(job, origin + place, ig_item_of(key, column));
    }
}
#endif
