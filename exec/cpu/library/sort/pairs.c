/* Enumeration sort, for very short rows, which would leave most of a network idle. Each pair of
 * keys is compared, with no branch, and a key's place is the number of those that go before it. */
#include "exec/cpu/library/sort/job.h"

#include <string.h>

enum { LONGEST = 8, UNROLLED_KEYS = 512 };

typedef struct unrolled {
    uint64_t ranks[UNROLLED_KEYS];
    uint64_t sorted[UNROLLED_KEYS + LONGEST];
    int64_t order[UNROLLED_KEYS + LONGEST];
} unrolled;

/* Against a batch, this is quicker up to 3 keys for 32-bit words, and 5 for 64-bit ones. */
static bool suits(const ig_sort_job *job) {
    ig_packing packing = ig_job_packing(job);
    if (job->rows < packing.kernels->lanes || ig_may_drop(&packing, job->keys.width))
        return job->length <= LONGEST;
    return job->length <= (packing.kernels->width == 4 ? 3 : 5);
}

static int64_t workspace_bytes(const ig_sort_job *job, int threads) {
    (void)job, (void)threads;
    return 0;
}

/* Each row writes over those keys of the row before that are not kept. */
IG_INLINE void place_rows(unrolled *keys, int64_t rows, int length, int64_t kept, bool valued,
                          bool indexed) {
    for (int64_t row = 0; row < rows; row++) {
        uint64_t ranks[LONGEST];
        int64_t places[LONGEST];
        IG_UNROLL for (int i = 0; i < length; i++) {
            ranks[i] = keys->ranks[row * length + i];
            places[i] = i;
        }
        IG_UNROLL for (int i = 1; i < length; i++) {
            IG_UNROLL for (int earlier = 0; earlier < i; earlier++) {
                bool overtakes = ranks[i] < ranks[earlier];
                places[i] -= overtakes;
                places[earlier] += overtakes;
            }
        }
        IG_UNROLL for (int i = 0; i < length; i++) {
            if (valued) keys->sorted[row * kept + places[i]] = ranks[i];
            if (indexed) keys->order[row * kept + places[i]] = i;
        }
    }
}

static void place_unrolled(unrolled *keys, const ig_sort_job *job) {
#define PLACE(length) place_rows(keys, job->rows, length, job->kept, job->valued, job->indexed)
    switch (job->length) {
    case 1: PLACE(1); break;
    case 2: PLACE(2); break;
    case 3: PLACE(3); break;
    case 4: PLACE(4); break;
    case 5: PLACE(5); break;
    case 6: PLACE(6); break;
    case 7: PLACE(7); break;
    default: PLACE(LONGEST);
    }
#undef PLACE
}

static void run(const ig_sort_job *job, ig_team team) {
    (void)team;
    ig_packing ranks = {.kernels = &IG_PER_ISA(ig_words64)};
    unrolled keys;
    for (int64_t first = 0, rows = UNROLLED_KEYS / job->length; first < job->rows; first += rows) {
        ig_sort_job some = ig_job_rows(*job, first, ig_lesser(rows, job->rows - first));
        int64_t count = some.rows * some.kept;
        ig_pack(&ranks, some.keys, 0, some.rows * some.length, 0, keys.ranks);
        place_unrolled(&keys, &some);
        if (some.valued) ig_unpack(&ranks, some.keys, keys.sorted, count, some.values, NULL);
        if (some.indexed) memcpy(some.indices, keys.order, (size_t)count * sizeof *keys.order);
    }
}

const ig_sort_method ig_by_pairs = {suits, workspace_bytes, run};
