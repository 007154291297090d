/* A bitonic network in shared memory, for what is too short to repay a radix sort's counters. */

/* Sorts each run of `size`, a power of two, among `count` items. It starts and ends at a barrier.
 */
IG_FUNCTION void ig_order_runs(IG_LOCAL ig_item *items, int count, int size) {
    for (int run = 2; run <= size; run *= 2)
        for (int apart = run / 2; apart > 0; apart /= 2) {
            IG_BARRIER();
            IG_NO_UNROLL
            for (int pair = IG_THREAD; pair < count / 2; pair += 256) {
                const int low = 2 * pair - (pair & (apart - 1));
                const int high = low ^ (2 * apart == run ? run - 1 : apart);
                const ig_item a = items[low], b = items[high];
                if (ig_precedes(b, a)) items[low] = b, items[high] = a;
            }
        }
    IG_BARRIER();
}

/* A block takes as many rows, each padded to 2^`bits`, as make `count` items. */
IG_FUNCTION void ig_sort_short_rows(ig_sorting job, int bits, IG_LOCAL ig_item *items, int count) {
    const int size = 1 << bits;
    const i64 first = (i64)IG_BLOCK_INDEX * (count >> bits);
    for (int i = IG_THREAD; i < count; i += 256) {
        const i64 row = first + (i >> bits), column = i & (size - 1);
        items[i] = IG_PADDING;
        if (row < job.rows && column < job.length)
            items[i] = ig_item_from(job, job.input[row * job.length + column], column);
    }
    ig_order_runs(items, count, size);
    for (int i = IG_THREAD; i < count; i += 256) {
        const i64 row = first + (i >> bits), rank = i & (size - 1);
        if (row < job.rows && rank < job.kept) ig_write_item(job, row * job.kept + rank, items[i]);
    }
}
