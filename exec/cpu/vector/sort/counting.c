/* Counting sort, for a row of 8- or 16-bit keys that is long beside the number of their values.
 *
 * Each thread counts a stripe. The values are then written as runs, from the counts alone; the
 * indices are dealt out stripe by stripe, in order, which keeps the sort stable. */
#include "exec/cpu/vector/sort/quicksort.h"

#include <string.h>

/* Keys whose bins are all read before any is written. One at a time, each read waits for the last
 * write, and a row that is mostly one key takes 5 times as long as a random one; 1.9 with three. */
enum { GROUP = 3 };

typedef struct tally {
    const ig_sort_job *job;
    int64_t bins, stripes;
    int64_t *places; /* for each stripe and key: a count, then where the next such key goes */
} tally;

static int64_t bins_for(const ig_sort_job *job) { return (int64_t)1 << 8 * job->keys.width; }

/* Walking 65,536 bins costs about what quicksort takes for half as many vectors. Dealing indices to
 * them misses the cache, so it serves only to spare a long top-k the memory for 64-bit words. */
static bool suits(const ig_sort_job *job) {
    if (job->keys.width > 2 || job->length < 2 * bins_for(job)) return false;
    const ig_word_kernels *rival = ig_row_packing(job).kernels;
    if (job->keys.width == 1) return job->length > ig_largest_network(rival);
    return job->indexed ? job->kept < job->length / 4
                        : job->kept >= bins_for(job) * rival->lanes / 2;
}

static int64_t stripes_for(const ig_sort_job *job, int threads) {
    return ig_lesser(threads, job->length / (2 * bins_for(job)));
}

static int64_t workspace_bytes(const ig_sort_job *job, int threads) {
    return stripes_for(job, threads) * bins_for(job) * (int64_t)sizeof(int64_t);
}

static inline int64_t key_at(const void *keys, int64_t width, int64_t index) {
    return width == 1 ? ((const uint8_t *)keys)[index] : ((const uint16_t *)keys)[index];
}

static inline void take_group(const ig_sort_job *job, int64_t *bins, int64_t start, int count,
                              int64_t kept) {
    int64_t keys[GROUP], places[GROUP];
    for (int i = 0; i < count; i++) {
        keys[i] = key_at(job->keys.data, job->keys.width, start + i);
        places[i] = bins[keys[i]];
        for (int earlier = 0; earlier < i; earlier++) places[i] += keys[earlier] == keys[i];
    }
    for (int i = 0; i < count; i++) {
        bins[keys[i]] = places[i] + 1;
        if (kept && places[i] < kept) job->indices[places[i]] = start + i;
    }
}

/* Gives each key of a stripe the next place of its bin, and writes its index there if that is below
 * `kept`. */
static inline void take_places(const tally *all, int64_t stripe, int64_t kept) {

    ig_sort_job job = *all->job;
    int64_t *bins = all->places + stripe * all->bins;
    int64_t next = ig_share_start(job.length, all->stripes, stripe);
    int64_t end = ig_share_start(job.length, all->stripes, stripe + 1);
    for (; next + GROUP <= end; next += GROUP) take_group(&job, bins, next, GROUP, kept);
    for (; next < end; next++) take_group(&job, bins, next, 1, kept);
}

static void count_stripe(void *argument, int64_t stripe, int thread) {
    (void)thread;
    const tally *all = argument;
    memset(all->places + stripe * all->bins, 0, (size_t)all->bins * sizeof(int64_t));
    take_places(all, stripe, 0);
}

static void counts_to_places(tally all) {
    int64_t place = 0, flip = (int64_t)all.job->keys.flip;
    for (int64_t rank = 0; rank < all.bins; rank++) {
        for (int64_t stripe = 0; stripe < all.stripes; stripe++) {
            int64_t *entry = &all.places[stripe * all.bins + (rank ^ flip)], count = *entry;
            *entry = place;
            place += count;
        }
    }
}

/* Short runs have lengths that no branch predicts, so each is written as whole bursts, and the next
 * one writes over the excess. */
static inline void write_run(void *values, int64_t width, int64_t key, int64_t start, int64_t end,
                             int64_t limit) {
    enum { BURST = 32 };
    for (; start < end && start + BURST <= limit; start += BURST) {
        for (int64_t i = 0; i < BURST; i++) {
            if (width == 1)
                ((uint8_t *)values)[start + i] = (uint8_t)key;
            else
                ((uint16_t *)values)[start + i] = (uint16_t)key;
        }
    }
    for (; start < end; start++) {
        if (width == 1)
            ((uint8_t *)values)[start] = (uint8_t)key;
        else
            ((uint16_t *)values)[start] = (uint16_t)key;
    }
}

static void write_values(void *argument, int64_t share, int thread) {
    (void)thread;
    tally all = *(const tally *)argument;
    ig_sort_job job = *all.job;
    int64_t start = ig_share_start(job.kept, all.stripes, share), flip = (int64_t)job.keys.flip;
    int64_t limit = ig_share_start(job.kept, all.stripes, share + 1);
    for (int64_t rank = 0; start < limit; rank++) {
        int64_t end = rank + 1 < all.bins ? ig_lesser(all.places[(rank + 1) ^ flip], limit) : limit;
        write_run(job.values, job.keys.width, rank ^ flip, start, end, limit);
        start = ig_greater(start, end);
    }
}

static void deal_indices(void *argument, int64_t stripe, int thread) {
    (void)thread;
    const tally *all = argument;
    take_places(all, stripe, all->job->kept);
}

static void run(const ig_sort_job *job, ig_crew crew) {
    tally all = {job, bins_for(job), stripes_for(job, crew.threads), (void *)crew.workspace};
    ig_pool_run(crew.pool, all.stripes, count_stripe, &all);
    counts_to_places(all);
    if (job->valued) ig_pool_run(crew.pool, all.stripes, write_values, &all);
    if (job->indexed) ig_pool_run(crew.pool, all.stripes, deal_indices, &all);
}

const ig_sort_method ig_by_counting = {suits, workspace_bytes, run};
