/* Quicksort on several threads, in place.
 *
 * While a piece is more than one thread's share, all split it together: each partitions a stripe
 * around the same pivot, and then they swap the words that lie on the wrong side of the border. The
 * first such split also makes the words from the keys. Then each piece is cut into a few more, so
 * that the pool can even out the work, and each of those is sorted by one thread. */
#include "exec/cpu/library/sort/quicksort.h"

enum {
    LEAST_STRIPE = 8192, /* words; about 6 us of sorting, against four runs of the pool */
    FETCHED_WORDS = 1024,
    PIECES_PER_THREAD = 3, /* the most that splitting together may leave */
    FANOUT = 8             /* what each of those is then cut into */
};

typedef struct shared_sort {
    ig_word_array array;
    ig_piece *pieces; /* every FANOUT-th is in use until they are fanned out */
    int64_t piece_count;

    /* The split that the threads are making together. */
    ig_piece piece;
    uint64_t pivot;
    int64_t stripes, border, misplaced;
    int64_t *middles; /* where each stripe's high words start */
} shared_sort;

typedef struct span {
    int64_t start, count;
} span;

static int64_t stripe_start(const shared_sort *sort, int64_t stripe) {
    return sort->piece.start + ig_share_start(sort->piece.count, sort->stripes, stripe);
}

/* Makes the words from `start` to `end` and partitions them on their way in. Returns how many are
 * low. */
static int64_t fetch_partitioned(const ig_word_array *array, int64_t start, int64_t end,
                                 uint64_t pivot) {
    const ig_word_kernels *kernels = array->packing.kernels;
    _Alignas(64) char buffer[FETCHED_WORDS * sizeof(uint64_t)];
    ig_gap gap = {ig_word_address(array, start), ig_word_address(array, end)};
    for (int64_t next = start, count; next < end; next += count) {
        count = (end - next - 1) % FETCHED_WORDS + 1;
        gap = kernels->distribute(ig_fetch_words(array, next, count, buffer), count, array->flip,
                                  pivot, gap);
    }
    return ((char *)gap.start - ig_word_address(array, start)) / kernels->width;
}

static void part_stripe(void *argument, int64_t stripe, int thread) {
    (void)thread;
    shared_sort *sort = argument;
    const ig_word_array *array = &sort->array;
    int64_t start = stripe_start(sort, stripe), end = stripe_start(sort, stripe + 1);
    int64_t lows = array->source
                       ? fetch_partitioned(array, start, end, sort->pivot)
                       : array->packing.kernels->partition(ig_word_address(array, start),
                                                           end - start, array->flip, sort->pivot);
    sort->middles[stripe] = start + lows;
}

/* A stripe's high words before the border, or its low words after it. */
static span misplaced_of(const shared_sort *sort, int64_t stripe, bool high) {
    int64_t middle = sort->middles[stripe];
    int64_t start = high ? middle : ig_larger(stripe_start(sort, stripe), sort->border);
    int64_t end = high ? ig_lesser(stripe_start(sort, stripe + 1), sort->border) : middle;
    return (span){start, ig_larger(end - start, 0)};
}

/* The misplaced words of one side that follow the first `skipped`, as far as they are adjacent. */
static span misplaced_after(const shared_sort *sort, int64_t skipped, bool high) {
    for (int64_t stripe = 0;; stripe++) {
        span misplaced = misplaced_of(sort, stripe, high);
        if (skipped < misplaced.count)
            return (span){misplaced.start + skipped, misplaced.count - skipped};
        skipped -= misplaced.count;
    }
}

static void swap_bytes(char *restrict a, char *restrict b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        char held = a[i];
        a[i] = b[i];
        b[i] = held;
    }
}

static void swap_misplaced(void *argument, int64_t share, int thread) {
    (void)thread;
    const shared_sort *sort = argument;
    int64_t end = ig_share_start(sort->misplaced, sort->stripes, share + 1);
    for (int64_t next = ig_share_start(sort->misplaced, sort->stripes, share), count; next < end;
         next += count) {
        span highs = misplaced_after(sort, next, true), lows = misplaced_after(sort, next, false);
        count = ig_lesser(end - next, ig_lesser(highs.count, lows.count));
        swap_bytes(ig_word_address(&sort->array, highs.start),
                   ig_word_address(&sort->array, lows.start),
                   count * sort->array.packing.kernels->width);
    }
}

static void split_together(shared_sort *sort, ig_piece *piece, ig_team team) {
    ig_cut cut = ig_choose_cut(&sort->array, piece);
    sort->piece = *piece;
    sort->pivot = cut.pivot;
    sort->stripes = ig_lesser(team.threads, piece->count / LEAST_STRIPE);
    ig_pool_run(team.pool, sort->stripes, part_stripe, sort);
    sort->array.source = NULL;

    sort->border = piece->start;
    sort->misplaced = 0;
    for (int64_t i = 0; i < sort->stripes; i++)
        sort->border += sort->middles[i] - stripe_start(sort, i);
    for (int64_t i = 0; i < sort->stripes; i++)
        sort->misplaced += misplaced_of(sort, i, true).count;
    ig_pool_run(team.pool, sort->stripes, swap_misplaced, sort);
    sort->pieces[FANOUT * sort->piece_count++] =
        ig_apply_cut(&sort->array, piece, cut, sort->border - piece->start);
}

/* The largest piece that is too much for one thread, or NULL. */
static ig_piece *oversized_piece(const shared_sort *sort, int threads) {
    ig_piece *largest = NULL;
    int64_t limit = ig_larger(sort->array.kept / threads * 3 / 2, 2 * LEAST_STRIPE - 1);
    for (int64_t i = 0; i < sort->piece_count; i++) {
        ig_piece *piece = &sort->pieces[FANOUT * i];
        if (piece->count <= limit || !ig_needs_split(&sort->array, piece)) continue;
        largest = piece;
        limit = piece->count;
    }
    return largest;
}

static void fan_out(void *argument, int64_t index, int thread) {
    (void)thread;
    const shared_sort *sort = argument;
    ig_piece *pieces = &sort->pieces[FANOUT * index];
    for (int step = FANOUT; step > 1; step /= 2) {
        for (int i = 0; i < FANOUT; i += step) {
            bool splits = ig_prepare_split(&sort->array, &pieces[i], IG_ALONE);
            pieces[i + step / 2] =
                splits ? ig_split_piece(&sort->array, &pieces[i]) : (ig_piece){0};
        }
    }
}

static void sort_piece(void *argument, int64_t index, int thread) {
    (void)thread;
    const shared_sort *sort = argument;
    ig_sort_piece(&sort->array, sort->pieces[index]);
}

static int64_t piece_bytes(int threads) {
    return ig_whole_lines((int64_t)sizeof(ig_piece) * FANOUT * PIECES_PER_THREAD * threads);
}

int64_t ig_quicksort_bytes(int threads) {
    if (threads == 1) return 0;
    return piece_bytes(threads) + ig_whole_lines((int64_t)sizeof(int64_t) * threads);
}

void ig_quicksort(ig_word_array array, ig_team team) {
    if (team.threads == 1 || array.count < 2 * LEAST_STRIPE) {
        ig_quicksort_alone(array);
        return;
    }
    shared_sort sort = {.array = array,
                        .pieces = (void *)team.workspace,
                        .piece_count = 1,
                        .middles = (void *)(team.workspace + piece_bytes(team.threads))};
    ig_piece *piece = sort.pieces;
    *piece = ig_whole_piece(&array);

    while (piece && sort.piece_count < (int64_t)PIECES_PER_THREAD * team.threads) {
        ig_spread_ties(&sort.array, piece, team);
        split_together(&sort, piece, team);
        piece = oversized_piece(&sort, team.threads);
    }
    ig_pool_run(team.pool, sort.piece_count, fan_out, &sort);
    ig_pool_run(team.pool, FANOUT * sort.piece_count, sort_piece, &sort);
}
