/* Orders words that tie only because they dropped bits.
 *
 * A wide key and its index can need more than 64 bits. Sorting by the key's leading bits settles
 * nearly every pair. Where two words agree in those and are out of order, the stretch of words
 * whose keys lie close enough to theirs is packed again, with the bits that were dropped, and
 * sorted again. Rows of up to 2^32 keys need one such round, and a row of 2^48 three. */
#include "exec/cpu/vector/sort/quicksort.h"

/* Up to this many words are sorted by insertion, which is then quicker than the least network. */
enum { FEW_WORDS = 8 };

static uint64_t *words_of(const ig_word_array *array) { return (void *)array->words; }

static uint64_t leading_bits(const ig_word_array *array, int64_t place) {
    return words_of(array)[place] >> array->packing.index_bits;
}

static int64_t index_at(const ig_word_array *array, int64_t place) {
    return (int64_t)(words_of(array)[place] & ig_index_mask(&array->packing));
}

/* The first word, from `floor` on, that ties with the one at `place`. */
static int64_t first_tie(const ig_word_array *array, int64_t floor, int64_t place) {
    while (place > floor && leading_bits(array, place - 1) == leading_bits(array, place)) place--;
    return place;
}

static void insertion_sort(uint64_t *words, int64_t count) {
    for (int64_t next = 1; next < count; next++) {
        uint64_t word = words[next];
        int64_t place = next;
        for (; place > 0 && words[place - 1] > word; place--) words[place] = words[place - 1];
        words[place] = word;
    }
}

static void repack(ig_word_array array, ig_keys keys) {
    for (int64_t place = 0; place < array.count; place++) {
        int64_t index = index_at(&array, place);
        uint64_t bits = (ig_rank_at(keys, index) - array.packing.base) >> array.packing.dropped;
        words_of(&array)[place] = bits << array.packing.index_bits | (uint64_t)index;
    }
}

/* NOLINTBEGIN(misc-no-recursion): a level for each round */

static void sort_again(ig_word_array array, int64_t start, int64_t end, ig_keys keys,
                       ig_crew crew) {
    ig_packing *packing = &array.packing;
    packing->base += leading_bits(&array, start) << packing->dropped;
    packing->dropped = (int)ig_greater(packing->dropped - (64 - packing->index_bits), 0);
    array.words = ig_word_address(&array, start);
    array.count = end - start;
    array.kept = ig_lesser(array.kept, end) - start;
    repack(array, keys);
    if (array.count <= FEW_WORDS)
        insertion_sort(words_of(&array), array.count);
    else
        ig_quicksort(array, crew);
    if (packing->dropped) ig_break_ties(array, keys, crew);
}

/* Words that were not kept may tie with the last that was. Sorts all those, over the rest of the
 * words that were not kept, and returns where they start. */
static int64_t sort_last_ties(ig_word_array array, ig_keys keys, ig_crew crew) {
    uint64_t last = leading_bits(&array, array.kept - 1), *words = words_of(&array);
    int64_t ties = 0;
    for (int64_t place = array.kept; place < array.count; place++)
        ties += leading_bits(&array, place) == last;
    if (ties == 0) return array.kept;

    for (int64_t place = array.kept, end = array.kept; end < array.kept + ties; place++) {
        bool tied = leading_bits(&array, place) == last;
        words[end] = words[place];
        end += tied;
    }
    int64_t start = first_tie(&array, 0, array.kept - 1);
    sort_again(array, start, array.kept + ties, keys, crew);
    return start;
}

void ig_break_ties(ig_word_array array, ig_keys keys, ig_crew crew) {
    array.source = NULL;
    int64_t count = sort_last_ties(array, keys, crew);
    int spare_bits = (int)ig_greater(64 - array.packing.index_bits - array.packing.dropped, 0);
    for (int64_t place = 1, mended = 0; place < count; place++) {
        if (leading_bits(&array, place) != leading_bits(&array, place - 1)) continue;
        if (ig_rank_at(keys, index_at(&array, place - 1)) <=
            ig_rank_at(keys, index_at(&array, place)))
            continue;

        int64_t start = first_tie(&array, mended, place);
        uint64_t first = leading_bits(&array, start);
        while (place < count && (leading_bits(&array, place) - first) >> spare_bits == 0) place++;
        sort_again(array, start, place, keys, crew);
        mended = place;
    }
}

/* NOLINTEND(misc-no-recursion) */
