/* Sorting networks, which take the same time for any data.
 *
 * The words lie in a table of vectors, and each lane is a column. A minimum and a maximum of two
 * vectors compare a pair in every column at once, with no shuffle, so nearly all the work is done
 * down the columns: an odd-even merge sort of each block in registers, then bitonic merges of two
 * passes each. Many short rows take a column each. One row is dealt over all the columns, which are
 * then merged with each other; only log2(LANES) such merges look across lanes. */
#ifndef INGOT_EXEC_CPU_VECTOR_SORT_NETWORK_H
#define INGOT_EXEC_CPU_VECTOR_SORT_NETWORK_H

#include "exec/cpu/vector/sort/lanes.h"

/* The tallest table that two passes can merge. */
enum { TALLEST = BLOCK * BLOCK };

/* Steps on a block in registers. */

INLINE void order(vector *low, vector *high) {
    vector least = lesser(*low, *high);
    *high = greater(*low, *high);
    *low = least;
}

INLINE void load_block(vector *block, const vector *table, int64_t stride, int count) {
    UNROLLED for (int i = 0; i < count; i++) block[i] = table[i * stride];
}

INLINE void store_block(const vector *block, vector *table, int64_t stride, int count) {
    UNROLLED for (int i = 0; i < count; i++) table[i * stride] = block[i];
}

/* Batcher's odd-even merge sort. */
INLINE void sort_block(vector *block) {
    UNROLLED for (int level = 0; level < BLOCK_BITS; level++) {
        UNROLLED for (int layer = 0; layer < BLOCK_BITS; layer++) {
            int distance = 1 << level >> layer;
            UNROLLED for (int i = 0; i < BLOCK; i++) {
                bool is_lower = ((i & distance) != 0) == (layer != 0);
                bool same_run = i >> (level + 1) == (i + distance) >> (level + 1);
                if (distance && is_lower && same_run) order(&block[i], &block[i + distance]);
            }
        }
    }
}

/* Sorts each bitonic run of `size` vectors. */
INLINE void clean_block(vector *block, int64_t size) {
    UNROLLED for (int bit = BLOCK_BITS - 1; bit >= 0; bit--) {
        if (size <= 1 << bit) continue;
        UNROLLED for (int i = 0; i < BLOCK; i++) {
            if (!(i >> bit & 1)) order(&block[i], &block[i | 1 << bit]);
        }
    }
}

/* Transposes each square of LANES vectors. */
INLINE void transpose_block(vector *block) {
    UNROLLED for (int bit = 0; bit < __builtin_ctz(LANES); bit++) {
        UNROLLED for (int i = 0; i < BLOCK; i++) {
            if (!(i >> bit & 1)) trade_lanes(&block[i], &block[i | 1 << bit], 1 << bit);
        }
    }
}

/* Passes over a table, whose height is a power of two from BLOCK to TALLEST. */

/* Sorts each bitonic run of `size` <= BLOCK vectors. */
static void clean_runs(vector *table, int64_t height, int64_t size) {
    for (int64_t top = 0; size > 1 && top < height; top += BLOCK) {
        vector block[BLOCK];
        load_block(block, table + top, 1, BLOCK);
        clean_block(block, size);
        store_block(block, table + top, 1, BLOCK);
    }
}

/* Sorts each column, given sorted blocks. */
static void merge_blocks(vector *table, int64_t height) {
    enum { HALF = BLOCK / 2 };
    for (int64_t stride = 2; stride * BLOCK <= height; stride *= 2) {
        for (vector *run = table; run < table + height; run += stride * BLOCK) {
            for (int64_t offset = 0; offset < stride; offset++) {
                vector block[BLOCK], *mirror = run + (HALF + 1) * stride - 1 - offset;
                load_block(block, run + offset, stride, HALF);
                load_block(block + HALF, mirror, stride, HALF);
                UNROLLED for (int i = 0; i < HALF; i++) order(&block[i], &block[BLOCK - 1 - i]);
                clean_block(block, HALF);
                store_block(block, run + offset, stride, HALF);
                store_block(block + HALF, mirror, stride, HALF);
            }
        }
        clean_runs(table, height, stride);
    }
}

/* Sorts each `group` of columns that, read one after the other and xored with `turn`, is bitonic.
 */
static void merge_columns(vector *table, int64_t height, int group, vector turn) {
    int64_t stride = height / BLOCK;
    for (int64_t offset = 0; offset < stride; offset++) {
        vector block[BLOCK];
        UNROLLED for (int i = 0; i < BLOCK; i++) block[i] = table[offset + i * stride] ^ turn;
        for (int distance = group / 2; distance > 0; distance /= 2) {
            UNROLLED for (int i = 0; i < BLOCK; i++) block[i] = order_lanes(block[i], distance);
        }
        clean_block(block, BLOCK);
        store_block(block, table + offset, stride, BLOCK);
    }
    clean_runs(table, height, stride);
}

/* Ways in and out. Words that are missing at the end count as the greatest. */

static int64_t height_for(int64_t vectors) {
    return vectors <= BLOCK ? BLOCK : (int64_t)2 << (63 - __builtin_clzll((uint64_t)vectors - 1));
}

INLINE vector load_ranks(const word *words, int64_t start, int64_t end, vector flip) {
    if (end - start >= LANES) return load(words + start) ^ flip;
    if (end <= start) return splat(WORD_MAX);
    return load_first(words + start, end - start, flip ^ WORD_MAX) ^ flip;
}

INLINE void store_ranks(word *words, int64_t start, int64_t end, vector ranks, vector flip) {
    if (end - start >= LANES)
        store(words + start, ranks ^ flip);
    else if (end > start)
        store_first(words + start, end - start, ranks ^ flip);
}

/* One row. A column that must descend for the next merge is held complemented. */
static void sort_words(const void *source, void *target, int64_t count, uint64_t unsigned_flip) {
    vector table[TALLEST], block[BLOCK], flip = splat(to_signed(unsigned_flip));
    int64_t height = height_for((count + LANES - 1) / LANES);
    for (int64_t top = 0; top < height; top += BLOCK) {
        UNROLLED for (int i = 0; i < BLOCK; i++) {
            block[i] = load_ranks(source, (top + i) * LANES, count, flip) ^ lanes_with(1);
        }
        sort_block(block);
        store_block(block, table + top, 1, BLOCK);
    }
    merge_blocks(table, height);
    for (int group = 2; group <= LANES; group *= 2) {
        merge_columns(table, height, group, lanes_with(group / 2) ^ lanes_with(group));
    }
    for (int64_t top = 0; top < height; top += BLOCK) {
        load_block(block, table + top, 1, BLOCK);
        transpose_block(block);
        UNROLLED for (int i = 0; i < BLOCK; i++) {
            store_ranks(target, i % LANES * height + top + (i - i % LANES), count, block[i], flip);
        }
    }
}

/* LANES rows side by side. */
typedef struct band {
    vector flip, index_mask;
    const word *source;
    int64_t length;
} band;

/* The sorted block of the words from `start` on in each row. */
INLINE void read_band(vector *block, const band *rows, int64_t start) {
    UNROLLED for (int i = 0; i < BLOCK; i++) {
        const word *row = rows->source + i % LANES * rows->length;
        block[i] = load_ranks(row, start + (i - i % LANES), rows->length, rows->flip);
    }
    transpose_block(block);
    UNROLLED for (int i = 0; i < BLOCK; i++) block[i] |=
        splat((word)(start + i)) & rows->index_mask;
    sort_block(block);
}

static void sort_band(vector *table, int64_t height, const band *rows, int64_t start) {
    for (int64_t top = 0; top < height; top += BLOCK) {
        vector block[BLOCK];
        read_band(block, rows, start + top);
        store_block(block, table + top, 1, BLOCK);
    }
    merge_blocks(table, height);
}

/* Leaves the `height` least words of each row in its column. The lesser of each pair from one
 * ascending and one descending run are the least of both, and are bitonic. */
static void select_band(vector *table, int64_t height, const band *rows) {
    sort_band(table, height, rows, 0);
    for (int64_t start = height; start < rows->length; start += height) {
        if (height == BLOCK) {
            vector block[BLOCK], least[BLOCK];
            read_band(block, rows, start);
            UNROLLED for (int i = 0; i < BLOCK; i++) least[i] =
                lesser(table[i], block[BLOCK - 1 - i]);
            clean_block(least, BLOCK);
            store_block(least, table, 1, BLOCK);
        } else {
            sort_band(table + height, height, rows, start);
            for (int64_t i = 0; i < height; i++)
                table[i] = lesser(table[i], table[2 * height - 1 - i]);
            merge_columns(table, height, 1, splat(0));
        }
    }
}

static void sort_rows(const void *source, void *target, int64_t count, int64_t length, int64_t kept,
                      uint64_t flip, uint64_t index_mask) {
    vector table[TALLEST], block[BLOCK];
    band rows = {splat(to_signed(flip)), splat((word)index_mask), source, length};
    for (int64_t next = 0; next < count; next += LANES) {
        int64_t first = next + LANES <= count ? next : count - LANES; /* the last band overlaps */
        rows.source = (const word *)source + first * length;
        select_band(table, height_for(kept), &rows);
        for (int64_t top = 0; top < kept; top += BLOCK) {
            load_block(block, table + top, 1, BLOCK);
            transpose_block(block);
            UNROLLED for (int i = 0; i < BLOCK; i++) {
                word *row = (word *)target + (first + i % LANES) * kept;
                store_ranks(row, top + (i - i % LANES), kept, block[i], rows.flip);
            }
        }
    }
}

#endif
