/* Sort, argsort and top-k: chooses a method for the rows' shape, and shares them among threads.
 *
 *   bands.c     many short rows, or a few keys from each of many: one row in each vector lane
 *   sieve.c     a few keys from a long row: a threshold from the minima of its blocks
 *   counting.c  a long row of 8- or 16-bit keys
 *   row.c       any other row: vectorised quicksort down to sorting networks
 *
 * Threads take rows of their own while there are enough, and otherwise work on each row together.
 */
#include "exec/cpu/library.h"
#include "exec/cpu/vector/sort/job.h"

enum {
    GROUP_KEYS = 2048, /* bands take this many keys at a time, so that their words stay in L1 */
    LEAST_SHARED_KEYS = 16384, /* fewer are done before another thread would be of use */
    TASKS_PER_THREAD = 8
};

/* A group is the rows that the method takes at once. The last group takes the remainder too. */
typedef struct schedule {
    ig_sort_job job;
    const ig_sort_method *method;
    int64_t group_rows, groups, tasks;
    int workers, crew_threads; /* how many groups run at once, and the threads on each */
    int64_t worker_bytes;
    ig_crew crew;
} schedule;

const ig_sort_method *ig_row_method(const ig_sort_job *job) {
    if (ig_by_sieve.suits(job)) return &ig_by_sieve;
    return ig_by_counting.suits(job) ? &ig_by_counting : &ig_by_quicksort;
}

static ig_sort_job job_for(const ig_sort_step *step) {
    int64_t width = ig_width(step->dtype);
    uint64_t ones = ig_all_ones(width), sign = ig_is_signed(step->dtype) ? ones ^ ones >> 1 : 0;
    return (ig_sort_job){.keys = {NULL, width, step->descending ? sign ^ ones : sign},
                         .rows = step->rows,
                         .length = step->length,
                         .kept = step->kept,
                         .valued = step->values != IG_NONE,
                         .indexed = step->indices != IG_NONE};
}

static schedule schedule_for(const ig_sort_step *step, int threads) {
    schedule plan = {.job = job_for(step), .group_rows = 1, .workers = 1, .crew_threads = 1};
    plan.method = ig_by_bands.suits(&plan.job) ? &ig_by_bands : ig_row_method(&plan.job);
    if (plan.method == &ig_by_bands) {
        int64_t lanes = ig_job_packing(&plan.job).kernels->lanes;
        plan.group_rows =
            ig_lesser(ig_greater(GROUP_KEYS / step->length / lanes, 1) * lanes, step->rows);
    }
    plan.groups = step->rows / plan.group_rows;

    bool rows_share_evenly =
        step->rows % threads == 0 || step->rows >= (int64_t)TASKS_PER_THREAD * threads;
    if (step->length >= LEAST_SHARED_KEYS && !rows_share_evenly)
        plan.crew_threads = threads;
    else if (step->rows * step->length >= LEAST_SHARED_KEYS)
        plan.workers = threads;
    plan.tasks =
        plan.workers == 1 ? 1 : ig_lesser(plan.groups, (int64_t)TASKS_PER_THREAD * threads);

    ig_sort_job largest = plan.job;
    largest.rows = plan.group_rows + step->rows % plan.group_rows;
    plan.worker_bytes = plan.method->workspace_bytes(&largest, plan.crew_threads);
    return plan;
}

static size_t workspace_bytes(const ig_sort_step *step, int threads) {
    schedule plan = schedule_for(step, threads);
    return (size_t)(ig_lesser(plan.workers, plan.tasks) * plan.worker_bytes);
}

static void sort_groups(void *argument, int64_t task, int thread) {
    const schedule *plan = argument;
    ig_crew crew = plan->crew;
    if (plan->worker_bytes)
        crew.workspace += (plan->tasks <= plan->workers ? task : thread) * plan->worker_bytes;
    int64_t end = ig_share_start(plan->groups, plan->tasks, task + 1);
    for (int64_t group = ig_share_start(plan->groups, plan->tasks, task); group < end; group++) {
        int64_t first = group * plan->group_rows;
        int64_t rows = group + 1 < plan->groups ? plan->group_rows : plan->job.rows - first;
        ig_sort_job job = ig_job_rows(plan->job, first, rows);
        plan->method->run(&job, crew);
    }
}

static void run(const ig_sort_step *step, const void *input, void *values, int64_t *indices,
                void *workspace, ig_pool *pool) {
    schedule plan = schedule_for(step, ig_pool_threads(pool));
    plan.job.keys.data = input;
    plan.job.values = values;
    plan.job.indices = indices;
    plan.crew = (ig_crew){plan.crew_threads > 1 ? pool : NULL, plan.crew_threads, workspace};
    ig_pool_run(plan.workers > 1 ? pool : NULL, plan.tasks, sort_groups, &plan);
}

const ig_sorter IG_PER_ISA(ig_sorter) = {workspace_bytes, run};
