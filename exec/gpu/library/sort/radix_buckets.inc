/* Ends the attempt of radix_attempt.inc for evenly spread keys of 32 bits. The items that share a
 * prefix make a bucket, which fits a tile, and the rest of its sort takes place there. */

#if !IG_READS_ITEMS
/* The sample's chi-square, over the top 256 bins, is 255 +- 23 for even keys, and twice that where
 * the bins are 6% fuller than they would be. */
IG_FUNCTION void ig_begin_attempt(ig_sorting job, int bits, ig_attempt *attempt) {
    enum { EACH = IG_SAMPLED, MOST_CHI_SQUARE = 512 };
    __shared__ u32 counts[256], squares;
    IG_KEY keys[EACH];
    counts[IG_THREAD] = 0;
    if (IG_THREAD == 0) squares = 0;
    const int width = ig_sample_keys(job, keys);
    IG_UNROLL
    for (int i = 0; i < EACH; i++) atomicAdd(&counts[keys[i] >> (max(width, 8) - 8) & 255], 1);
    IG_BARRIER();
    atomicAdd(&squares, (counts[IG_THREAD] - EACH) * (counts[IG_THREAD] - EACH));
    IG_BARRIER();
    const int shift = squares <= MOST_CHI_SQUARE * EACH ? width - bits : -1;
    if (IG_THREAD == 0) *attempt = {shift, shift < 0};
}
#else
IG_FUNCTION u32 ig_bucket_of(ig_item item, int shift, int bits) {
    return (u32)(ig_key_of(item) >> shift) & ((1U << bits) - 1);
}

/* A thread for each bucket searches for its start. */
IG_FUNCTION void ig_find_buckets(ig_sorting job, int bits, int capacity, IG_PLACE *starts,
                                 ig_attempt *attempt) {
    const i64 own = (i64)IG_BLOCK_INDEX * 256 + IG_THREAD;
    const u32 bucket = (u32)own & ((1U << bits) - 1);
    const int shift = attempt->shift;
    if (own >> bits >= job.rows) return;
    job = ig_at_row(job, own >> bits);
    i64 low = 0, high = job.length;
    while (low < high) {
        const i64 middle = (low + high) / 2;
        if (ig_bucket_of(job.input[middle], shift, bits) < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    starts[own] = (IG_PLACE)low;
    if (low + capacity < job.length &&
        ig_bucket_of(job.input[low + capacity], shift, bits) == bucket)
        attempt->abandoned = 1;
}

/* A block for each bucket. */
IG_FUNCTION void ig_sort_bucket(ig_sorting job, int bits, int shift, const IG_PLACE *starts,
                                ig_tile *tile) {
    const bool last = ((IG_BLOCK_INDEX + 1) & ((1 << bits) - 1)) == 0;
    const i64 start = starts[IG_BLOCK_INDEX], end = last ? job.length : starts[IG_BLOCK_INDEX + 1];
    if (start < job.kept)
        ig_sort_in_tile(ig_at_row(job, IG_BLOCK_INDEX >> bits), start, (int)(end - start), shift,
                        tile);
}
#endif
