/* The vector kernels that order words. words16.c, words32.c and words64.c build them from the same
 * text: lanes.h, network.h, batch_network.h and partition.h.
 *
 * Words are ordered by rank: `word ^ flip`, read as unsigned. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SORT_WORDS_H
#define INGOT_EXEC_CPU_LIBRARY_SORT_WORDS_H

#include "exec/cpu/simd.h"

/* The room left between the low words, which grow upward, and the high ones, which grow down. */
typedef struct ig_gap {
    void *start, *end;
} ig_gap;

typedef struct ig_word_kernels {
    int64_t width; /* bytes in a word */
    int64_t lanes; /* words in a vector */
    int64_t block; /* vectors that a network holds in registers */

    /* Sorts up to ig_largest_network words, in place or not. It takes as long as the next power of
     * two would, and never less than ig_smallest_network. */
    void (*sort)(const void *source, void *target, int64_t count, uint64_t flip);

    /* Writes the first `kept` words of each sorted row, densely, apart from the source. There are
     * at least `lanes` rows, and either length <= block * block or kept <= block * block / 2. Each
     * word is first merged with its place in the row, masked by `index_mask`. NULL for 16-bit
     * words, whose lanes may outnumber a block. */
    void (*sort_rows)(const void *source, void *target, int64_t rows, int64_t length, int64_t kept,
                      uint64_t flip, uint64_t index_mask);

    /* Moves the words of rank up to `pivot` to the front, and returns how many they are. */
    int64_t (*partition)(void *words, int64_t count, uint64_t flip, uint64_t pivot);

    /* Copies the words of rank up to `pivot` to the start of a gap and the others to its end. The
     * room that remains must be a multiple of `lanes`, and may be overwritten. */
    ig_gap (*distribute)(const void *source, int64_t count, uint64_t flip, uint64_t pivot,
                         ig_gap gap);
} ig_word_kernels;

static inline int64_t ig_smallest_network(const ig_word_kernels *kernels) {
    return kernels->lanes * kernels->block;
}

static inline int64_t ig_largest_network(const ig_word_kernels *kernels) {
    return ig_smallest_network(kernels) * kernels->block;
}

/* AVX2 cannot shuffle 16-bit words across its halves. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define IG_HAS_WORDS16
#endif

extern const ig_word_kernels IG_PER_ISA(ig_words16), IG_PER_ISA(ig_words32), IG_PER_ISA(ig_words64);

#endif
