/* Counting sort, for a row of 8- or 16-bit keys that is long beside the number of their values.
 *
 * Each thread counts a stripe. The values are then written as runs, from the counts alone; the
 * indices are scattered stripe by stripe, in order, which keeps the sort stable. */
#include "exec/cpu/library/sort/quicksort.h"

#include <string.h>

/* Keys whose bins are all read before any is written. One at a time, each read waits for the last
 * write, and a row that is mostly one key takes 5 times as long as a random one; 1.9 with three. */
enum { GROUP = 3 };

/* Indices of bytes wait in a queue for each value, and are written a whole queue at a time. Written
 * singly, they take ten times as long if the values' runs are a power of two apart, and so share
 * one set of the cache. They wait as offsets into a segment of the row. */
enum { BYTE_VALUES = 256, QUEUE = 64, SEGMENT = 65536 };

typedef struct histogram {
    const ig_sort_job *job;
    int64_t bins, stripes;
    void *places;   /* for each stripe and key: a count, then where the next such key goes */
    bool is_narrow; /* they have 32 bits, not 64 */
} histogram;

typedef struct queues {
    uint16_t offsets[BYTE_VALUES][QUEUE]; /* by place, modulo QUEUE */
    int64_t written[BYTE_VALUES];         /* the place up to which each is done */
    int64_t segment;
} queues;

static int64_t bins_for(const ig_sort_job *job) { return (int64_t)1 << 8 * job->keys.width; }

/* Walking 65,536 bins costs about what quicksort takes for half as many vectors. Scattering indices
 * to them misses the cache, so it serves only to spare a long top-k the memory for 64-bit words. */
static bool suits(const ig_sort_job *job) {
    if (job->keys.width > 2 || job->length <= bins_for(job)) return false;
    const ig_word_kernels *quicksort = ig_row_packing(job).kernels;
    if (job->keys.width == 1) return job->length > ig_largest_network(quicksort);
    if (job->length < 2 * bins_for(job) && job->rows > 1) return false;
    return job->indexed ? job->kept < job->length / 3
                        : job->kept >= bins_for(job) * quicksort->lanes / 2;
}

/* The places take at most four bytes for each key. */
static histogram plan_histogram(const ig_sort_job *job, int threads) {
    int64_t most_stripes = job->length / (2 * bins_for(job));
    return (histogram){job, bins_for(job), ig_larger(ig_lesser(threads, most_stripes), 1), NULL,
                       most_stripes == 0};
}

static int64_t stripe_bytes(const histogram *all) { return all->bins * (all->is_narrow ? 4 : 8); }

static int64_t workspace_bytes(const ig_sort_job *job, int threads) {
    histogram all = plan_histogram(job, threads);
    return all.stripes * stripe_bytes(&all);
}

IG_INLINE int64_t place_at(const histogram *all, int64_t bin) {
    return all->is_narrow ? ((const int32_t *)all->places)[bin]
                          : ((const int64_t *)all->places)[bin];
}

IG_INLINE void set_place(const histogram *all, int64_t bin, int64_t place) {
    if (all->is_narrow)
        ((int32_t *)all->places)[bin] = (int32_t)place;
    else
        ((int64_t *)all->places)[bin] = place;
}

/* One stripe's share of the histogram. */
static histogram stripe_of(const histogram *all, int64_t stripe) {
    histogram own = *all;
    own.places = (char *)all->places + stripe * stripe_bytes(all);
    return own;
}

static inline int64_t key_at(const void *keys, int64_t width, int64_t index) {
    return width == 1 ? ((const uint8_t *)keys)[index] : ((const uint16_t *)keys)[index];
}

static void empty_queue(const ig_sort_job *job, queues *waiting, int64_t key, int64_t end) {
    int64_t start = waiting->written[key], count = ig_lesser(end, job->kept) - start;
    const uint16_t *offsets = &waiting->offsets[key][start % QUEUE];
    int64_t segment = waiting->segment;
    for (int64_t i = 0; i < count; i++) job->indices[start + i] = segment + offsets[i];
    waiting->written[key] = end;
}

IG_INLINE void take_group(const histogram *own, const ig_sort_job *job, int64_t start, int count,
                          queues *waiting) {
    int64_t keys[GROUP], places[GROUP];
    IG_UNROLL for (int i = 0; i < count; i++) {
        keys[i] = key_at(job->keys.data, job->keys.width, start + i);
        places[i] = place_at(own, keys[i]);
        for (int earlier = 0; earlier < i; earlier++) places[i] += keys[earlier] == keys[i];
    }
    IG_UNROLL for (int i = 0; i < count; i++) {
        set_place(own, keys[i], places[i] + 1);
        if (waiting) {
            waiting->offsets[keys[i]][places[i] & (QUEUE - 1)] = (uint16_t)(start + i);
            if ((places[i] + 1) % QUEUE == 0)
                empty_queue(own->job, waiting, keys[i], places[i] + 1);
        } else if (job->kept && places[i] < job->kept) {
            job->indices[places[i]] = start + i;
        }
    }
}

/* Gives each key from `start` to `end` the next place of its bin. Its index is written there if
 * that is below `kept`, by way of the queues if there are any. */
IG_INLINE void take_places(histogram own, int64_t start, int64_t end, int64_t kept,
                           queues *waiting) {
    ig_sort_job job = *own.job;
    job.kept = kept;
    if (waiting) job.keys.width = 1;
    for (; start + GROUP <= end; start += GROUP) take_group(&own, &job, start, GROUP, waiting);
    for (; start < end; start++) take_group(&own, &job, start, 1, waiting);
}

static int64_t stripe_start(const histogram *all, int64_t stripe) {
    return ig_share_start(all->job->length, all->stripes, stripe);
}

static void count_stripe(void *argument, int64_t stripe, int thread) {
    (void)thread;
    histogram own = stripe_of(argument, stripe);
    memset(own.places, 0, (size_t)stripe_bytes(&own));
    take_places(own, stripe_start(&own, stripe), stripe_start(&own, stripe + 1), 0, NULL);
}

static void counts_to_places(histogram all) {
    int64_t place = 0, flip = (int64_t)all.job->keys.flip;
    for (int64_t rank = 0; rank < all.bins; rank++) {
        for (int64_t stripe = 0; stripe < all.stripes; stripe++) {
            int64_t bin = stripe * all.bins + (rank ^ flip), count = place_at(&all, bin);
            set_place(&all, bin, place);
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
    histogram all = *(const histogram *)argument;
    ig_sort_job job = *all.job;
    int64_t start = ig_share_start(job.kept, all.stripes, share), flip = (int64_t)job.keys.flip;
    int64_t limit = ig_share_start(job.kept, all.stripes, share + 1);
    for (int64_t rank = 0; start < limit; rank++) {
        int64_t end =
            rank + 1 < all.bins ? ig_lesser(place_at(&all, (rank + 1) ^ flip), limit) : limit;
        write_run(job.values, job.keys.width, rank ^ flip, start, end, limit);
        start = ig_larger(start, end);
    }
}

static void scatter_indices(void *argument, int64_t stripe, int thread) {
    (void)thread;
    histogram own = stripe_of(argument, stripe);
    int64_t start = stripe_start(&own, stripe), end = stripe_start(&own, stripe + 1);
    if (own.bins > BYTE_VALUES || end - start < BYTE_VALUES * QUEUE) {
        take_places(own, start, end, own.job->kept, NULL);
        return;
    }
    queues waiting;
    for (int64_t key = 0; key < BYTE_VALUES; key++) waiting.written[key] = place_at(&own, key);
    for (waiting.segment = start - start % SEGMENT; waiting.segment < end;
         waiting.segment += SEGMENT) {
        take_places(own, ig_larger(start, waiting.segment),
                    ig_lesser(end, waiting.segment + SEGMENT), 0, &waiting);
        for (int64_t key = 0; key < BYTE_VALUES; key++)
            empty_queue(own.job, &waiting, key, place_at(&own, key));
    }
}

static void run(const ig_sort_job *job, ig_team team) {
    if (ig_copy_if_ordered(job, team)) return;
    histogram all = plan_histogram(job, team.threads);
    all.places = team.workspace;
    ig_pool_run(team.pool, all.stripes, count_stripe, &all);
    counts_to_places(all);
    if (job->valued) ig_pool_run(team.pool, all.stripes, write_values, &all);
    if (job->indexed) ig_pool_run(team.pool, all.stripes, scatter_indices, &all);
}

const ig_sort_method ig_by_counting = {suits, workspace_bytes, run};
