/* Quicksort of an array of words, on one thread (quicksort.c) or several (parallel.c), and the
 * fixing of words that dropped bits (ties.c). */
#ifndef INGOT_EXEC_CPU_LIBRARY_SORT_QUICKSORT_H
#define INGOT_EXEC_CPU_LIBRARY_SORT_QUICKSORT_H

#include "exec/cpu/library/sort/job.h"

#define ig_fetch_words IG_PER_ISA(ig_fetch_words)
#define ig_needs_split IG_PER_ISA(ig_needs_split)
#define ig_prepare_split IG_PER_ISA(ig_prepare_split)
#define ig_choose_cut IG_PER_ISA(ig_choose_cut)
#define ig_apply_cut IG_PER_ISA(ig_apply_cut)
#define ig_split_piece IG_PER_ISA(ig_split_piece)
#define ig_sort_piece IG_PER_ISA(ig_sort_piece)
#define ig_quicksort_alone IG_PER_ISA(ig_quicksort_alone)
#define ig_quicksort_bytes IG_PER_ISA(ig_quicksort_bytes)
#define ig_quicksort IG_PER_ISA(ig_quicksort)
#define ig_tighten IG_PER_ISA(ig_tighten)
#define ig_spread_ties IG_PER_ISA(ig_spread_ties)
#define ig_break_ties IG_PER_ISA(ig_break_ties)

/* The `kept` least words end up sorted at the front, and the others behind them in any order. */
typedef struct ig_word_array {
    ig_packing packing;
    char *words;
    int64_t count, kept;
    uint64_t flip;
    const ig_keys *source; /* the keys that the words are made from, or NULL once they are packed */
    const ig_sort_job *sink; /* gets words as they are finished, while in cache; NULL if plain */
} ig_word_array;

typedef enum ig_pivot_rule {
    IG_PIVOT_BY_SIZE, /* interpolated for a small piece and sampled for a large one */
    IG_PIVOT_SAMPLED,
    IG_PIVOT_MIDWAY
} ig_pivot_rule;

/* Words that are in their final place as a whole. Those that tie in their leading bits because
 * they dropped others are never in two pieces. */
typedef struct ig_piece {
    int64_t start, count;
    ig_rank_bounds bounds; /* not always tight */
    ig_pivot_rule rule;
    ig_packing packing; /* the array's, or one that drops fewer bits */
} ig_piece;

typedef struct ig_cut {
    uint64_t pivot;
    int64_t aim; /* how many words should lie up to the pivot */
    bool sampled;
} ig_cut;

static inline char *ig_word_address(const ig_word_array *array, int64_t index) {
    return array->words + index * array->packing.kernels->width;
}

static inline ig_piece ig_whole_piece(const ig_word_array *array) {
    return (ig_piece){0,
                      array->count,
                      {0, ig_all_ones(array->packing.kernels->width)},
                      IG_PIVOT_BY_SIZE,
                      array->packing};
}

static inline bool ig_is_settled(const ig_word_array *array, const ig_piece *piece) {
    return piece->count < 2 || piece->start >= array->kept ||
           piece->bounds.lowest == piece->bounds.highest;
}

/* The packing for quicksort, which can also take 16-bit keys as they stand. */
static inline ig_packing ig_row_packing(const ig_sort_job *job) {
    ig_packing packing = ig_job_packing(job);
#ifdef IG_HAS_WORDS16
    if (job->keys.width == 2 && !job->indexed) packing.kernels = &IG_PER_ISA(ig_words16);
#endif
    return packing;
}

/* Some of the words before they are sorted. If the keys have not been packed yet, these are packed
 * into `buffer`. */
const void *ig_fetch_words(const ig_word_array *array, int64_t start, int64_t count, void *buffer);

void ig_tighten(const ig_word_array *array, ig_piece *piece);
bool ig_needs_split(const ig_word_array *array, const ig_piece *piece);

/* Likewise, after ig_spread_ties, which must come before a cut. */
bool ig_prepare_split(const ig_word_array *array, ig_piece *piece, ig_team team);
ig_cut ig_choose_cut(const ig_word_array *array, const ig_piece *piece);

/* These leave the low words in `piece` and return the high ones. Applying a cut is for words that
 * have been partitioned already. They, and ig_sort_piece, need the keys to have been packed. */
ig_piece ig_apply_cut(const ig_word_array *array, ig_piece *piece, ig_cut cut, int64_t lows);
ig_piece ig_split_piece(const ig_word_array *array, ig_piece *piece);

void ig_sort_piece(const ig_word_array *array, ig_piece piece);
void ig_quicksort_alone(ig_word_array array);

int64_t ig_quicksort_bytes(int threads);
void ig_quicksort(ig_word_array array, ig_team team);

/* Packs a piece again if its words dropped bits and outnumber the values that are left. */
void ig_spread_ties(const ig_word_array *array, ig_piece *piece, ig_team team);

/* Given up to a network of sorted words that dropped bits of `keys`, puts their indices in the
 * order of the whole keys. The bits above the indices are lost. */
void ig_break_ties(const ig_packing *packing, ig_keys keys, uint64_t *words, int64_t count);

#endif
