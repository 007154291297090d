/* Finds the first k items of each part of a row, in one read. A block holds its part in registers,
 * IG_HELD items in each thread, spread over IG_GROUPS groups. The k-th of the groups' minima is a
 * threshold that at least k items reach, and that few others pass. Only those are sorted, by a
 * network with a fan of two, which needs few registers and places its items in order. */

#define IG_PART (256 * IG_HELD)
#define IG_MINIMA ((IG_GROUPS + 255) / 256) /* in a thread */

typedef struct __attribute__((aligned(IG_VECTOR * sizeof(ig_source)))) {
    ig_source at[IG_VECTOR];
} ig_sources;

typedef struct {
    ig_item items[IG_CANDIDATES + IG_HELD];
    u32 count;
} ig_candidates;

/* IG_VECTOR divides the row's length. */
IG_FUNCTION void ig_hold_part(ig_sorting job, i64 start, ig_item *held) {
    const int count = (int)min(job.length - start, (i64)IG_PART);
    IG_UNROLL
    for (int i = 0; i < IG_HELD; i += IG_VECTOR) {
        const int at = i * 256 + IG_THREAD * IG_VECTOR;
        const ig_sources loaded =
            *(const IG_GLOBAL ig_sources *)(job.input + start + min(at, count - IG_VECTOR));
        IG_UNROLL
        for (int lane = 0; lane < IG_VECTOR; lane++) {
            held[i + lane] = ig_item_from(job, loaded.at[lane], start + at + lane);
            if (at >= count) held[i + lane] = IG_PADDING;
        }
    }
}

IG_FUNCTION void ig_find_minima(const ig_item *held, IG_LOCAL ig_item *minima) {
    IG_UNROLL
    for (int group = 0; group < IG_MINIMA; group++) {
        ig_item least = held[group];
        IG_UNROLL
        for (int i = IG_MINIMA; i < IG_HELD; i += IG_MINIMA)
            least = ig_earlier(least, held[group + i]);
        minima[group * 256 + IG_THREAD] = least;
    }
    IG_BARRIER();
    if (IG_THREAD < IG_GROUPS)
        for (int i = IG_GROUPS; i < 256; i += IG_GROUPS)
            minima[IG_THREAD] = ig_earlier(minima[IG_THREAD], minima[IG_THREAD + i]);
}

/* Counts the items before `threshold`, and stores as many as there is room for. */
IG_FUNCTION int ig_gather_candidates(const ig_item *held, ig_item threshold,
                                     IG_LOCAL ig_candidates *found) {
    u32 passed = 0;
    if (IG_THREAD == 0) found->count = 0;
    IG_BARRIER();
    IG_UNROLL
    for (int i = 0; i < IG_HELD; i++) passed += ig_precedes(held[i], threshold);
    u32 place = passed ? ig_atomic_add_32(&found->count, passed) : IG_CANDIDATES;
    if (place < IG_CANDIDATES) {
        IG_UNROLL
        for (int i = 0; i < IG_HELD; i++)
            if (ig_precedes(held[i], threshold)) found->items[place++] = held[i];
    }
    IG_BARRIER();
    return (int)found->count;
}

/* Copies of the threshold stand for the items that equal it, so ties cost nothing. If too many
 * pass it, those that were stored give a stricter one. */
IG_FUNCTION void ig_select(ig_sorting job, int parts, int k, IG_LOCAL ig_candidates *found) {
    const int part = IG_BLOCK_INDEX % parts;
    ig_item held[IG_HELD];
    job = ig_at_row(job, IG_BLOCK_INDEX / parts);
    ig_hold_part(job, (i64)part * IG_PART, held);
    ig_find_minima(held, found->items);
    ig_order_runs(found->items, IG_GROUPS, IG_GROUPS);
    int count;
    do {
        const ig_item threshold = found->items[k - 1];
        count = ig_gather_candidates(held, threshold, found);
        const int size = min(1 << (32 - IG_LEADING_ZEROS_32(max(count, k) - 1)), IG_CANDIDATES);
        for (int i = count + IG_THREAD; i < size; i += 256) found->items[i] = threshold;
        ig_order_runs(found->items, size, size);
    } while (count > IG_CANDIDATES);
    for (int i = IG_THREAD; i < k; i += 256) ig_write_item(job, (i64)part * k + i, found->items[i]);
}
