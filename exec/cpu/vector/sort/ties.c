/* Orders words that tie only because they dropped bits.
 *
 * A wide key and its index can need more than 64 bits. Sorting by the key's leading bits settles
 * nearly every pair; a run of words that agree in those and is out of order is packed again with
 * the bits that follow, and sorted again. Rows of up to 2^32 keys need one such round. */
#include "exec/cpu/vector/sort/quicksort.h"

/* Runs up to this long are sorted by insertion, which is then quicker than the least network. */
enum { SHORT_RUN = 8 };

static uint64_t *words_of(const ig_word_array *array) { return (void *)array->words; }

static bool tie(const ig_word_array *array, uint64_t a, uint64_t b) {
    return (a ^ b) <= ig_index_mask(&array->packing);
}

static uint64_t rank_of(const ig_word_array *array, ig_keys keys, uint64_t word) {
    return ig_rank_at(keys, (int64_t)(word & ig_index_mask(&array->packing))) - array->packing.base;
}

static void insertion_sort(uint64_t *words, int64_t count) {
    for (int64_t next = 1; next < count; next++) {
        uint64_t word = words[next];
        int64_t place = next;
        for (; place > 0 && words[place - 1] > word; place--) words[place] = words[place - 1];
        words[place] = word;
    }
}

/* The bits that are shifted out at the top are the same throughout the run. */
static void sort_run(ig_word_array run, int64_t start, int64_t end, ig_keys keys, ig_crew crew) {
    ig_packing *packing = &run.packing;
    run.words = ig_word_address(&run, start);
    run.count = end - start;
    run.kept = ig_lesser(run.kept, end) - start;
    packing->dropped = (int)ig_greater(packing->dropped - (64 - packing->index_bits), 0);

    uint64_t *words = words_of(&run);
    for (int64_t i = 0; i < end - start; i++) {
        uint64_t bits = rank_of(&run, keys, words[i]) >> packing->dropped;
        words[i] = bits << packing->index_bits | (words[i] & ig_index_mask(packing));
    }
    if (run.count <= SHORT_RUN)
        insertion_sort(words, run.count);
    else
        ig_quicksort(run, crew);
    if (packing->dropped) ig_break_ties(run, keys, crew);
}

/* Words that were not kept may tie with the last that was. Sorts that run, and returns its start.
 */
static int64_t sort_last_run(ig_word_array array, ig_keys keys, ig_crew crew) {
    uint64_t *words = words_of(&array), last = words[array.kept - 1];
    int64_t start = array.kept - 1, end = array.kept, others = 0;
    for (int64_t i = end; i < array.count; i++) others += tie(&array, words[i], last);
    if (others == 0) return array.kept;

    for (int64_t i = end; end < array.kept + others; i++) {
        words[end] = words[i];
        end += tie(&array, words[end], last);
    }
    while (start > 0 && tie(&array, words[start - 1], last)) start--;
    sort_run(array, start, end, keys, crew);
    return start;
}

void ig_break_ties(ig_word_array array, ig_keys keys, ig_crew crew) {
    array.source = NULL;
    const uint64_t *words = words_of(&array);
    int64_t count = sort_last_run(array, keys, crew);
    for (int64_t start = 0, end; start < count; start = end) {
        bool disordered = false;
        for (end = start + 1; end < count && tie(&array, words[end], words[start]); end++) {
            disordered = disordered ||
                         rank_of(&array, keys, words[end]) < rank_of(&array, keys, words[end - 1]);
        }
        if (disordered) sort_run(array, start, end, keys, crew);
    }
}
