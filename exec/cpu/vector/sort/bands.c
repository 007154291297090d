/* Many short rows, or a few keys from each of many rows: a network takes one row in each lane, so
 * nothing is paid for each row. Keys that are not plain are packed and unpacked as one flat array.
 */
#include "exec/cpu/vector/sort/quicksort.h"

enum { LONGEST_ROW = 4096 };

static bool suits(const ig_sort_job *job) {
    ig_packing packing = ig_job_packing(job);
    int64_t tallest = packing.kernels->block * packing.kernels->block;
    if (job->rows < packing.kernels->lanes) return false;
    if (job->length <= tallest) return true;
    return job->length <= LONGEST_ROW && job->kept <= tallest / 2 &&
           !ig_may_drop(&packing, job->keys.width);
}

static int64_t word_bytes(const ig_sort_job *job) {
    ig_packing packing = ig_job_packing(job);
    if (ig_is_plain(&packing, job->keys.width)) return 0;
    return ig_whole_lines(job->rows * job->length * packing.kernels->width);
}

static int64_t workspace_bytes(const ig_sort_job *job, int threads) {
    (void)threads;
    return 2 * word_bytes(job);
}

/* Asks with no branch, since ties come and go too fast to predict in short rows. */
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

static void deliver_rows(const ig_sort_job *job, ig_word_array array, ig_crew crew) {
    for (int64_t i = 0; i < job->rows; i++) {
        ig_sort_job row = ig_job_rows(*job, i, 1);
        if (!is_ordered(&array, row.keys)) ig_break_ties(array, row.keys, crew);
        ig_deliver(&row, &array.packing, array.words, 0, job->kept);
        array.words = ig_word_address(&array, job->length);
    }
}

static void run(const ig_sort_job *job, ig_crew crew) {
    ig_packing packing = ig_job_packing(job);
    int64_t rows = job->rows, length = job->length;
    if (ig_is_plain(&packing, job->keys.width)) {
        packing.kernels->sort_rows(job->keys.data, job->values, rows, length, job->kept,
                                   job->keys.flip, 0);
        return;
    }
    char *words = crew.workspace, *sorted = words + word_bytes(job);
    ig_fit_packing(&packing, job->keys, rows * length);
    ig_pack(&packing, job->keys, 0, rows * length, 0, words);
    int64_t kept = packing.dropped ? length : job->kept;
    packing.kernels->sort_rows(words, sorted, rows, length, kept, 0, ig_index_mask(&packing));
    if (packing.dropped)
        deliver_rows(job, (ig_word_array){packing, sorted, length, job->kept, 0, NULL, NULL}, crew);
    else
        ig_deliver(job, &packing, sorted, 0, rows * kept);
}

const ig_sort_method ig_by_bands = {suits, workspace_bytes, run};
