/* What is to be sorted, and the methods that sorter.c chooses from. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SORT_JOB_H
#define INGOT_EXEC_CPU_LIBRARY_SORT_JOB_H

#include "exec/cpu/library/sort/keys.h"
#include "exec/cpu/pool.h"

#define ig_by_batches IG_PER_ISA(ig_by_batches)
#define ig_by_counting IG_PER_ISA(ig_by_counting)
#define ig_by_pairs IG_PER_ISA(ig_by_pairs)
#define ig_by_quicksort IG_PER_ISA(ig_by_quicksort)
#define ig_by_prefilter IG_PER_ISA(ig_by_prefilter)
#define ig_copy_if_ordered IG_PER_ISA(ig_copy_if_ordered)
#define ig_row_method IG_PER_ISA(ig_row_method)

typedef struct ig_sort_job {
    ig_keys keys;
    int64_t rows, length, kept;
    bool valued, indexed; /* which outputs there are; sizing a workspace has no pointers to go by */
    char *values;
    int64_t *indices;
} ig_sort_job;

/* The threads that share one job, and their workspace. */
typedef struct ig_team {
    ig_pool *pool; /* NULL for the caller alone */
    int threads;
    char *workspace;
} ig_team;

#define IG_ALONE ((ig_team){NULL, 1, NULL})

typedef struct ig_sort_method {
    bool (*suits)(const ig_sort_job *job);
    /* A multiple of 64, which does not shrink as the threads or the rows grow. */
    int64_t (*workspace_bytes)(const ig_sort_job *job, int threads);
    void (*run)(const ig_sort_job *job, ig_team team);
} ig_sort_method;

/* Pairs and batches take several rows at once, on one thread. The others take one row. */
extern const ig_sort_method ig_by_batches, ig_by_counting, ig_by_pairs, ig_by_quicksort,
    ig_by_prefilter;

/* The best method for one row of a job. */
const ig_sort_method *ig_row_method(const ig_sort_job *job);

/* Finishes one row and returns true, if it is in order already or in the reverse order. */
bool ig_copy_if_ordered(const ig_sort_job *job, ig_team team);

static inline int64_t ig_whole_lines(int64_t bytes) { return ig_align_up(bytes, 64); }

/* Where share `index` starts when `total` is cut into `shares` nearly equal ones. */
static inline int64_t ig_share_start(int64_t total, int64_t shares, int64_t index) {
    return total / shares * index + ig_lesser(index, total % shares);
}

static inline ig_packing ig_job_packing(const ig_sort_job *job) {
    return ig_packing_for(job->keys.width, job->length, job->indexed);
}

/* Unpacks words into the outputs from element `start` on. */
static inline void ig_write_outputs(const ig_sort_job *job, const ig_packing *packing,
                                    const void *words, int64_t start, int64_t count) {
    ig_unpack(packing, job->keys, words, count,
              job->valued ? job->values + start * job->keys.width : NULL,
              job->indexed ? job->indices + start : NULL);
}

static inline ig_sort_job ig_job_rows(ig_sort_job job, int64_t first, int64_t count) {
    job.rows = count;
    job.keys = ig_keys_from(job.keys, first * job.length);
    if (job.valued) job.values += first * job.kept * job.keys.width;
    if (job.indexed) job.indices += first * job.kept;
    return job;
}

#endif
