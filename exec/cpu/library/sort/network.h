/* Sorting networks, which take the same time for any data.
 *
 * The words lie in a table of vectors, and each lane is a column. A minimum and a maximum of two
 * vectors compare a pair in every column at once, with no shuffle, so nearly all the work is done
 * down the columns: an odd-even merge sort of each block in registers, then bitonic merges of two
 * passes each. One row is spread over all the columns, which are
 * then merged with each other; only log2(LANES) such merges look across lanes. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SORT_NETWORK_H
#define INGOT_EXEC_CPU_LIBRARY_SORT_NETWORK_H

#include "exec/cpu/library/sort/lanes.h"

enum {
    TALLEST = BLOCK * BLOCK,             /* the tallest table that two passes can merge */
    SIDE = LANES < BLOCK ? LANES : BLOCK /* of the squares that a block is transposed in */
};

/* Steps on a block in registers. */

IG_INLINE void order(vector *low, vector *high) {
    vector least = lesser(*low, *high);
    *high = greater(*low, *high);
    *low = least;
}

IG_INLINE void load_block(vector *block, const vector *table, int64_t stride, int count) {
    IG_UNROLL for (int i = 0; i < count; i++) block[i] = table[i * stride];
}

IG_INLINE void store_block(const vector *block, vector *table, int64_t stride, int count) {
    IG_UNROLL for (int i = 0; i < count; i++) table[i * stride] = block[i];
}

/* Batcher's odd-even merge sort. */
IG_INLINE void sort_block(vector *block) {
    IG_UNROLL for (int level = 0; level < BLOCK_BITS; level++) {
        IG_UNROLL for (int layer = 0; layer < BLOCK_BITS; layer++) {
            int distance = 1 << level >> layer;
            IG_UNROLL for (int i = 0; i < BLOCK; i++) {
                bool is_lower = ((i & distance) != 0) == (layer != 0);
                bool same_run = i >> (level + 1) == (i + distance) >> (level + 1);
                if (distance && is_lower && same_run) order(&block[i], &block[i + distance]);
            }
        }
    }
}

/* Sorts each bitonic run of `size` vectors. */
IG_INLINE void clean_block(vector *block, int64_t size) {
    IG_UNROLL for (int bit = BLOCK_BITS - 1; bit >= 0; bit--) {
        if (size <= 1 << bit) continue;
        IG_UNROLL for (int i = 0; i < BLOCK; i++) {
            if (!(i >> bit & 1)) order(&block[i], &block[i | 1 << bit]);
        }
    }
}

/* Orders the pairs of lanes that are `distance` apart in each vector. Where a swap is two
 * instructions, it is cheaper to bring those of two vectors face to face, and back. */
IG_INLINE void order_within(vector *block, int distance) {
#ifdef __AVX2__
    IG_UNROLL for (int i = 0; i < BLOCK; i++) block[i] = order_lanes(block[i], distance);
#else
    IG_UNROLL for (int i = 0; i < BLOCK; i += 2) {
        swap_lanes(&block[i], &block[i + 1], distance);
        order(&block[i], &block[i + 1]);
        swap_lanes(&block[i], &block[i + 1], distance);
    }
#endif
}

/* Transposes each square of SIDE vectors by SIDE lanes. */
IG_INLINE void transpose_block(vector *block) {
    IG_UNROLL for (int bit = 0; bit < __builtin_ctz(SIDE); bit++) {
        IG_UNROLL for (int i = 0; i < BLOCK; i++) {
            if (!(i >> bit & 1)) swap_lanes(&block[i], &block[i | 1 << bit], 1 << bit);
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
                IG_UNROLL for (int i = 0; i < HALF; i++) order(&block[i], &block[BLOCK - 1 - i]);
                clean_block(block, HALF);
                store_block(block, run + offset, stride, HALF);
                store_block(block + HALF, mirror, stride, HALF);
            }
        }
        clean_runs(table, height, stride);
    }
}

/* Sorts each `group` of columns that, read one after the other and xored with `turn`, is
 * bitonic. */
IG_INLINE void merge_columns(vector *table, int64_t height, int group, vector turn) {
    int64_t stride = height / BLOCK;
    for (int64_t offset = 0; offset < stride; offset++) {
        vector block[BLOCK];
        IG_UNROLL for (int i = 0; i < BLOCK; i++) block[i] = table[offset + i * stride] ^ turn;
        for (int distance = group / 2; distance > 0; distance /= 2) order_within(block, distance);
        clean_block(block, BLOCK);
        store_block(block, table + offset, stride, BLOCK);
    }
    clean_runs(table, height, stride);
}

/* Loads and stores of a table. Words that are missing at the end count as the greatest. */

static int64_t height_for(int64_t vectors) {
    return vectors <= BLOCK ? BLOCK : (int64_t)2 << (63 - __builtin_clzll((uint64_t)vectors - 1));
}

IG_INLINE vector load_ranks(const word *words, int64_t start, int64_t end, vector flip) {
    if (end - start >= LANES) return load(words + start) ^ flip;
    if (end <= start) return splat(WORD_MAX);
    return load_first(words + start, end - start, flip ^ WORD_MAX) ^ flip;
}

/* Stores the first SIDE lanes. */
IG_INLINE void store_ranks(word *words, int64_t start, int64_t end, vector ranks, vector flip) {
    vector stored = ranks ^ flip;
    if (end - start >= SIDE)
        memcpy(words + start, &stored, SIDE * sizeof(word));
    else if (end > start)
        store_first(words + start, end - start, stored);
}

/* One row. A column that must descend for the next merge is held complemented. */
static void sort_words(const void *source, void *target, int64_t count, uint64_t unsigned_flip) {
    vector table[TALLEST], block[BLOCK], flip = splat(to_signed(unsigned_flip));
    int64_t height = height_for((count + LANES - 1) / LANES);
    for (int64_t top = 0; top < height; top += BLOCK) {
        IG_UNROLL for (int i = 0; i < BLOCK; i++) {
            block[i] = load_ranks(source, (top + i) * LANES, count, flip) ^ lanes_with(1);
        }
        sort_block(block);
        store_block(block, table + top, 1, BLOCK);
    }
    merge_blocks(table, height);
    IG_UNROLL for (int bit = 0; bit < __builtin_ctz(LANES); bit++) {
        merge_columns(table, height, 2 << bit, lanes_with(1 << bit) ^ lanes_with(2 << bit));
    }
    for (int64_t top = 0; top < height; top += BLOCK) {
        load_block(block, table + top, 1, BLOCK);
        transpose_block(block);
        IG_UNROLL for (int i = 0; i < BLOCK; i++) {
            int64_t start = i % SIDE * height + top + (i - i % SIDE);
            if (LANES / SIDE == 2) { /* the vector holds stretches of two columns */
                vector upper = block[i];
                swap_lanes(&block[i], &upper, SIDE);
                store_ranks(target, start + SIDE * height, count, upper, flip);
            }
            store_ranks(target, start, count, block[i], flip);
        }
    }
}

#endif
