/* Counts the true bools in a mask, and lists their indices. A block has a span of the mask, which
 * it takes in rounds of 16 bools for each thread. */

#define IG_ROUND (256 * 16)

/* A bit for each of the 16 bools from `first` on that come before `end`. */
IG_FUNCTION u32 ig_true_bits(const IG_GLOBAL u8 *mask, i64 first, i64 end) {
    if (first >= end) return 0;
    const u32x4 words = *(const IG_GLOBAL u32x4 *)(mask + first);
    const u32 ones = 0x01010101U, gather = 0x01020408U; /* to the product's highest byte */
    const u32 low = ((words.x & ones) | (words.y & ones) << 4) * gather >> 24;
    const u32 high = ((words.z & ones) | (words.w & ones) << 4) * gather >> 24;
    return (low | high << 8) & ((1U << (int)min(end - first, (i64)16)) - 1);
}

IG_FUNCTION u32 ig_count_true(const IG_GLOBAL u8 *mask, i64 start, i64 end,
                              IG_LOCAL u64 *exchanged) {
    u32 total = 0;
    _Pragma("unroll 4") for (i64 first = start + 16 * IG_THREAD; first < end; first += IG_ROUND)
        total += IG_POPCOUNT_32(ig_true_bits(mask, first, end));
    ig_scan_subgroup(exchanged, &total, 1, 256);
    return total;
}

/* A round's indices pass through `offsets`, so that their stores coalesce. */
IG_FUNCTION void ig_list_true(const IG_GLOBAL u8 *mask, i64 start, i64 end,
                              const IG_GLOBAL u32 *counts, IG_GLOBAL u32 *indices,
                              IG_LOCAL u64 *exchanged, IG_LOCAL u16 *offsets) {
    u32 listed = 0, bits = ig_true_bits(mask, start + 16 * IG_THREAD, end);
    for (int block = IG_THREAD; block < IG_BLOCK_INDEX; block += 256) listed += counts[block];
    ig_scan_subgroup(exchanged, &listed, 1, 256);
    for (i64 round = start; round < end; round += IG_ROUND) {
        const u32 next_bits = ig_true_bits(mask, round + IG_ROUND + 16 * IG_THREAD, end);
        u32 total = IG_POPCOUNT_32(bits), rank = ig_scan_subgroup(exchanged, &total, 1, 256);
        IG_UNROLL
        for (int i = 0; i < 16; i++)
            if (bits >> i & 1) offsets[rank++] = (u16)(16 * IG_THREAD + i);
        IG_BARRIER();
        for (u32 i = IG_THREAD; i < total; i += 256)
            indices[(i64)listed + i] = (u32)round + offsets[i];
        listed += total;
        bits = next_bits;
    }
}
