/* Sorting networks for a batch: LANES rows side by side, one in each column of the table. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SORT_BATCH_NETWORK_H
#define INGOT_EXEC_CPU_LIBRARY_SORT_BATCH_NETWORK_H

#include "exec/cpu/library/sort/network.h"

typedef struct batch {
    vector flip, index_mask;
    const word *source;
    int64_t length;
} batch;

/* The sorted block of the words from `start` on in each row. */
IG_INLINE void read_batch(vector *block, const batch *rows, int64_t start) {
    IG_UNROLL for (int i = 0; i < BLOCK; i++) {
        const word *row = rows->source + i % LANES * rows->length;
        block[i] = load_ranks(row, start + (i - i % LANES), rows->length, rows->flip);
    }
    transpose_block(block);
    IG_UNROLL for (int i = 0; i < BLOCK; i++) block[i] |=
        splat((word)(start + i)) & rows->index_mask;
    sort_block(block);
}

static void sort_batch(vector *table, int64_t height, const batch *rows, int64_t start) {
    for (int64_t top = 0; top < height; top += BLOCK) {
        vector block[BLOCK];
        read_batch(block, rows, start + top);
        store_block(block, table + top, 1, BLOCK);
    }
    merge_blocks(table, height);
}

/* Leaves the `height` least words of each row in its column. The lesser of each pair from one
 * ascending and one descending run are the least of both, and are bitonic. */
static void select_batch(vector *table, int64_t height, const batch *rows) {
    sort_batch(table, height, rows, 0);
    for (int64_t start = height; start < rows->length; start += height) {
        if (height == BLOCK) {
            vector block[BLOCK], least[BLOCK];
            read_batch(block, rows, start);
            IG_UNROLL for (int i = 0; i < BLOCK; i++) least[i] =
                lesser(table[i], block[BLOCK - 1 - i]);
            clean_block(least, BLOCK);
            store_block(least, table, 1, BLOCK);
        } else {
            sort_batch(table + height, height, rows, start);
            for (int64_t i = 0; i < height; i++)
                table[i] = lesser(table[i], table[2 * height - 1 - i]);
            merge_columns(table, height, 1, splat(0));
        }
    }
}

static void sort_rows(const void *source, void *target, int64_t count, int64_t length, int64_t kept,
                      uint64_t flip, uint64_t index_mask) {
    vector table[TALLEST], block[BLOCK];
    batch rows = {splat(to_signed(flip)), splat((word)index_mask), source, length};
    for (int64_t next = 0; next < count; next += LANES) {
        int64_t first = next + LANES <= count ? next : count - LANES; /* the last batch overlaps */
        rows.source = (const word *)source + first * length;
        select_batch(table, height_for(kept), &rows);
        for (int64_t top = 0; top < kept; top += BLOCK) {
            load_block(block, table + top, 1, BLOCK);
            transpose_block(block);
            IG_UNROLL for (int i = 0; i < BLOCK; i++) {
                word *row = (word *)target + (first + i % LANES) * kept;
                store_ranks(row, top + (i - i % LANES), kept, block[i], rows.flip);
            }
        }
    }
}

#endif
