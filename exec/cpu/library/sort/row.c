/* The general method for one row: make words, quicksort them, and unpack them. The words lie in an
 * output whenever one is large enough, so a full sort of wide keys needs no other memory. */
#include "exec/cpu/library/sort/quicksort.h"

#include <string.h>

static bool suits(const ig_sort_job *job) {
    (void)job;
    return true;
}

static int64_t word_bytes(const ig_sort_job *job) {
    int64_t width = ig_row_packing(job).kernels->width;
    bool fits_output = job->kept == job->length && width == (job->indexed ? 8 : job->keys.width);
    return fits_output ? 0 : ig_whole_lines(job->length * width);
}

static int64_t workspace_bytes(const ig_sort_job *job, int threads) {
    return word_bytes(job) + ig_quicksort_bytes(threads);
}

static void run(const ig_sort_job *job, ig_team team) {
    if (ig_copy_if_ordered(job, team)) return;
    ig_word_array array = {
        ig_row_packing(job), team.workspace, job->length, job->kept, 0, &job->keys, NULL};
    if (word_bytes(job) == 0) array.words = job->indexed ? (char *)job->indices : job->values;
    team.workspace += word_bytes(job);
    ig_fit_packing(&array.packing, job->keys, job->length);

    if (ig_is_plain(&array.packing, job->keys.width)) {
        array.flip = job->keys.flip;
        ig_quicksort(array, team);
        if (array.words != job->values)
            memcpy(job->values, array.words, (size_t)(job->kept * job->keys.width));
    } else {
        array.sink = job;
        ig_quicksort(array, team);
    }
}

const ig_sort_method ig_by_quicksort = {suits, workspace_bytes, run};
