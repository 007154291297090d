/* Orders words that tie only because they dropped bits.
 *
 * A wide key and its index can need more than 64 bits, and then words hold its leading bits. Words
 * that lie close together have room for more, and are packed again. Quicksort does so to a whole
 * piece that is crowded with ties, before it spends time on ordering those by index. The few ties
 * that remain are fixed after the network, where two words are found out of order. */
#include "exec/cpu/library/sort/quicksort.h"

/* Up to this many words are sorted by insertion, which is then quicker than the least network. */
enum { FEW_WORDS = 8 };

typedef struct repacking {
    ig_packing packing;
    ig_keys keys;
    uint64_t *words;
    int64_t count, shares;
} repacking;

static void repack_share(void *argument, int64_t share, int thread) {
    (void)thread;
    repacking all = *(const repacking *)argument;
    int64_t end = ig_share_start(all.count, all.shares, share + 1);
    for (int64_t place = ig_share_start(all.count, all.shares, share); place < end; place++) {
        uint64_t index = all.words[place] & ig_index_mask(&all.packing);
        uint64_t rank = ig_rank_at(all.keys, (int64_t)index) - all.packing.base;
        all.words[place] = rank >> all.packing.dropped << all.packing.index_bits | index;
    }
}

/* The packing for words whose leading bits are from `lowest` to `highest`. */
static ig_packing closer_packing(ig_packing packing, uint64_t lowest, uint64_t highest) {
    int spare_bits = 64 - packing.index_bits - ig_bit_length(highest - lowest);
    packing.base += lowest << packing.dropped;
    packing.dropped = (int)ig_larger(packing.dropped - spare_bits, 0);
    return packing;
}

void ig_spread_ties(const ig_word_array *array, ig_piece *piece, ig_team team) {
    while (piece->packing.dropped && !ig_is_settled(array, piece)) {
        uint64_t lowest = piece->bounds.lowest >> piece->packing.index_bits;
        uint64_t highest = piece->bounds.highest >> piece->packing.index_bits;
        if (highest - lowest >= (uint64_t)piece->count) return;
        ig_packing packing = closer_packing(piece->packing, lowest, highest);
        if (packing.dropped == piece->packing.dropped) return;
        repacking all = {packing, array->sink->keys, (void *)ig_word_address(array, piece->start),
                         piece->count, team.threads};
        ig_pool_run(team.pool, all.shares, repack_share, &all);
        piece->packing = packing;
        piece->rule = IG_PIVOT_BY_SIZE;
        ig_tighten(array, piece);
    }
}

static void insertion_sort(uint64_t *words, int64_t count) {
    for (int64_t next = 1; next < count; next++) {
        uint64_t word = words[next];
        int64_t place = next;
        for (; place > 0 && words[place - 1] > word; place--) words[place] = words[place - 1];
        words[place] = word;
    }
}

/* Asks for the keys of all the words that tie, so that their misses overlap. False if none does. */
static bool prefetch_ties(ig_keys keys, const uint64_t *words, int64_t count, uint64_t mask) {
    uint64_t ties = 0;
    for (int64_t place = 1; place < count; place++)
        ties += (words[place] ^ words[place - 1]) <= mask;
    for (int64_t place = 1; ties && place < count; place++) {
        uint64_t wanted = mask & -(uint64_t)((words[place] ^ words[place - 1]) <= mask);
        __builtin_prefetch(ig_keys_from(keys, (int64_t)(words[place - 1] & wanted)).data, 0, 2);
        __builtin_prefetch(ig_keys_from(keys, (int64_t)(words[place] & wanted)).data, 0, 2);
    }
    return ties;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for rows of up to 2^32 keys, and three for 2^48 */
void ig_break_ties(const ig_packing *packing, ig_keys keys, uint64_t *words, int64_t count) {
    int shift = packing->index_bits;
    int spare_bits = (int)ig_larger(64 - shift - packing->dropped, 0);
    uint64_t mask = ig_index_mask(packing);
    if (!prefetch_ties(keys, words, count, mask)) return;
    for (int64_t place = 1, fixed = 0; place < count; place++) {
        if ((words[place] ^ words[place - 1]) > mask ||
            ig_rank_at(keys, (int64_t)(words[place - 1] & mask)) <=
                ig_rank_at(keys, (int64_t)(words[place] & mask)))
            continue;

        /* Takes all the ties, and as many later ones as the new packing has room for. */
        uint64_t first = words[place] >> shift;
        int64_t start = place;
        while (start > fixed && words[start - 1] >> shift == first) start--;
        for (int64_t next = place;
             next < count && ((words[next] >> shift) - first) >> spare_bits == 0; next++)
            place = (words[next] ^ words[next - 1]) <= mask ? next + 1 : place;
        uint64_t *ties = words + start;
        repacking run = {closer_packing(*packing, first, words[place - 1] >> shift), keys, ties,
                         place - start, 1};
        repack_share(&run, 0, 0);
        if (run.count <= FEW_WORDS)
            insertion_sort(ties, run.count);
        else
            packing->kernels->sort(ties, ties, run.count, 0);
        if (run.packing.dropped) ig_break_ties(&run.packing, keys, ties, run.count);
        fixed = place;
    }
}
