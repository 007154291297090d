/* Many short rows, or a few keys from each of many rows: a network takes one row in each lane, so
 * nothing is paid for each row. Keys that are not plain are packed and unpacked as one flat
 * array. */
#include "exec/cpu/library/sort/quicksort.h"

/* Top-k of rows with more keys than this for each lane is quicker one row at a time. */
enum { MOST_KEYS_PER_LANE = 256 };

static bool suits(const ig_sort_job *job) {
    ig_packing packing = ig_job_packing(job);
    int64_t tallest = packing.kernels->block * packing.kernels->block;
    int64_t lanes = packing.kernels->lanes;
    if (job->rows < lanes || job->length > MOST_KEYS_PER_LANE * lanes) return false;
    return job->length <= tallest ||
           job->kept + ig_may_drop(&packing, job->keys.width) <= tallest / 2;
}

static int64_t word_bytes(const ig_sort_job *job, int64_t per_row) {
    return ig_whole_lines(job->rows * per_row * ig_job_packing(job).kernels->width);
}

static int64_t workspace_bytes(const ig_sort_job *job, int threads) {
    (void)threads;
    ig_packing packing = ig_job_packing(job);
    if (ig_is_plain(&packing, job->keys.width)) return 0;
    return word_bytes(job, job->kept + 1) + word_bytes(job, job->length);
}

/* Has no branch, since ties come and go too fast to predict in short rows. */
static bool is_ordered(const ig_word_array *array, ig_keys keys) {
    const uint64_t *words = (const void *)array->words;
    uint64_t previous = 0, mask = ig_index_mask(&array->packing);
    bool ordered = true;
    for (int64_t i = 0; i < array->count; i++) {
        uint64_t rank = ig_rank_at(keys, (int64_t)(words[i] & mask));
        ordered &= previous <= rank;
        previous = rank;
    }
    return ordered;
}

/* Whether top-k may have lost a key to dropped bits. One word more than is kept is selected. If it
 * ties with the last kept word, words that were not selected may tie too, which matters unless
 * their keys are all equal. */
static bool may_miss_keys(const ig_word_array *array, ig_keys keys, int64_t length) {
    const ig_packing *packing = &array->packing;
    const uint64_t *last = (const void *)ig_word_address(array, array->kept - 1);
    if (array->count == length || (last[0] ^ last[1]) > ig_index_mask(packing)) return false;

    const uint64_t *data = (const void *)keys.data; /* only keys this wide drop bits in a batch */
    uint64_t bits = ig_rank_at(keys, (int64_t)(*last & ig_index_mask(packing))) - packing->base;
    uint64_t unequal = 0;
    for (int64_t i = 0; i < length; i++) {
        uint64_t difference = ((data[i] ^ keys.flip) - packing->base) ^ bits;
        unequal |= difference >> packing->dropped ? 0 : difference;
    }
    return unequal != 0;
}

/* For words that dropped bits. */
static void write_rows(const ig_sort_job *job, ig_word_array array, ig_team team) {
    for (int64_t i = 0; i < job->rows; i++, array.words = ig_word_address(&array, array.count)) {
        ig_sort_job row = ig_job_rows(*job, i, 1);
        if (may_miss_keys(&array, row.keys, job->length)) {
            ig_by_quicksort.run(&row, team);
            continue;
        }
        if (!is_ordered(&array, row.keys))
            ig_break_ties(&array.packing, row.keys, (void *)array.words, array.count);
        ig_write_outputs(&row, &array.packing, array.words, 0, job->kept);
    }
}

static void run(const ig_sort_job *job, ig_team team) {
    ig_packing packing = ig_job_packing(job);
    int64_t rows = job->rows, length = job->length;
    if (ig_is_plain(&packing, job->keys.width)) {
        packing.kernels->sort_rows(job->keys.data, job->values, rows, length, job->kept,
                                   job->keys.flip, 0);
        return;
    }
    char *sorted = team.workspace, *words = sorted + word_bytes(job, job->kept + 1);
    team.workspace = words; /* free again once the rows are sorted */
    ig_fit_packing(&packing, job->keys, rows * length);
    ig_pack(&packing, job->keys, 0, rows * length, 0, words);
    int64_t kept = ig_lesser(job->kept + (packing.dropped > 0), length);
    packing.kernels->sort_rows(words, sorted, rows, length, kept, 0, ig_index_mask(&packing));
    ig_word_array first_row = {packing, sorted, kept, job->kept, 0, NULL, NULL};
    if (packing.dropped)
        write_rows(job, first_row, team);
    else
        ig_write_outputs(job, &packing, sorted, 0, rows * kept);
}

const ig_sort_method ig_by_batches = {suits, workspace_bytes, run};
