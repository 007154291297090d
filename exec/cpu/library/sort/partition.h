/* Partitions words around a pivot, a vector at a time and with no branch on a word. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SORT_PARTITION_H
#define INGOT_EXEC_CPU_LIBRARY_SORT_PARTITION_H

#include "exec/cpu/library/sort/lanes.h"

enum {
    BURST = 8, /* vectors read from one side before the side is chosen again */
    BURST_WORDS = BURST * LANES,
    /* Prefetching this far ahead partitions 64 MiB four times as fast as the hardware's alone. */
    AHEAD_WORDS = 8192 / sizeof(word)
};

IG_INLINE void deal(vector words, vector flip, vector pivot, word **start, word **end) {
    int64_t highs = store_sides(words, words ^ flip, pivot, *start, *end);
    *start += LANES - highs;
    *end -= highs;
}

static ig_gap distribute(const void *source, int64_t count, uint64_t unsigned_flip,
                         uint64_t unsigned_pivot, ig_gap gap) {
    word flip = to_signed(unsigned_flip), pivot = to_signed(unsigned_pivot);
    word *start = gap.start, *end = gap.end;
    const word *words = source;
    int64_t next = 0;
    for (; next < count % LANES; next++) {
        word odd = words[next];
        *start = end[-1] = odd;
        start += (odd ^ flip) <= pivot;
        end -= (odd ^ flip) > pivot;
    }
    for (; next < count; next += LANES) {
        if (LANES > 1 && end - start > AHEAD_WORDS) {
            __builtin_prefetch(start + AHEAD_WORDS / 4, 1);
            __builtin_prefetch(end - AHEAD_WORDS / 4, 1);
        }
        deal(load(words + next), splat(flip), splat(pivot), &start, &end);
    }
    return (ig_gap){start, end};
}

/* Setting aside a burst from each end opens room to write in. Reading on from the end that has less
 * room then leaves enough at both, wherever the words go. */
static int64_t partition(void *array, int64_t count, uint64_t unsigned_flip,
                         uint64_t unsigned_pivot) {
    vector flip = splat(to_signed(unsigned_flip)), pivot = splat(to_signed(unsigned_pivot));
    word aside[3 * BURST_WORDS], *words = array, *start = words, *end = words + count;
    int64_t front = count < 2 * BURST_WORDS ? count : BURST_WORDS + count % BURST_WORDS;
    int64_t back = count < 2 * BURST_WORDS ? 0 : BURST_WORDS;
    const word *unread = start + front, *unread_end = end - back;
    memcpy(aside, start, (size_t)front * sizeof(word));
    memcpy(aside + front, unread_end, (size_t)back * sizeof(word));

    while (unread < unread_end) {
        const word *source = unread;
        int64_t ahead = unread_end - unread > AHEAD_WORDS ? AHEAD_WORDS : 0;
        if (unread - start <= end - unread_end) {
            unread += BURST_WORDS;
        } else {
            source = unread_end -= BURST_WORDS;
            ahead = -ahead;
        }
        vector burst[BURST];
        IG_UNROLL for (int64_t i = 0; i < BURST; i++) {
            burst[i] = load(source + i * LANES);
            if (i * VECTOR_BYTES % 64 == 0) __builtin_prefetch(source + ahead + i * LANES);
        }
        IG_UNROLL for (int i = 0; i < BURST; i++) deal(burst[i], flip, pivot, &start, &end);
    }
    ig_gap gap =
        distribute(aside, front + back, unsigned_flip, unsigned_pivot, (ig_gap){start, end});
    return (word *)gap.start - words;
}

#endif
