/* Sort, argsort and top-k: chooses a method for the rows' shape, and shares them among threads.
 *
 *   pairs.c     very short rows: every pair of keys is compared
 *   batches.c     many short rows, or a few keys from each of many: one row in each vector lane
 *   prefilter.c     a few keys from a long row: a threshold from the minima of its blocks
 *   counting.c  a long row of 8- or 16-bit keys
 *   row.c       any other row: vectorised quicksort down to sorting networks
 *
 * The last two first look whether the row is in order (ordered.c).
 * Threads take rows of their own while there are enough, and otherwise work on each row together.
 * Fewer threads work where their workspace would be more than twice the input and the results.
 */
#include "exec/cpu/library/library.h"
#include "exec/cpu/library/sort/job.h"

enum {
    CHUNK_KEYS = 2048, /* batches take this many keys at a time, so that their words stay in L1 */
    LEAST_SHARED_KEYS = 16384, /* fewer are done before another thread would be of use */
    TASKS_PER_THREAD = 8,
    STACK_BYTES = 16384 /* of workspace: enough for the words of any one network */
};

/* A chunk is the rows that the method takes at once. The last chunk takes the remainder too. */
typedef struct schedule {
    ig_sort_job job;
    const ig_sort_method *method;
    int64_t chunk_rows, chunks, tasks;
    int workers, team_threads; /* how many chunks run at once, and the threads on each */
    int64_t worker_bytes;
    ig_team team;
} schedule;

const ig_sort_method *ig_row_method(const ig_sort_job *job) {
    if (ig_by_prefilter.suits(job)) return &ig_by_prefilter;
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

static int64_t affordable_bytes(const ig_sort_job *job) {
    int64_t result_width = (job->valued ? job->keys.width : 0) + (job->indexed ? 8 : 0);
    int64_t row_bytes = job->length * job->keys.width + job->kept * result_width;
    return ig_larger(2 * job->rows * row_bytes, STACK_BYTES);
}

static int64_t worker_bytes(const schedule *plan) {
    ig_sort_job largest = plan->job;
    largest.rows = plan->chunk_rows + plan->job.rows % plan->chunk_rows;
    return plan->method->workspace_bytes(&largest, plan->team_threads);
}

static int64_t rows_in_chunk(const ig_sort_job *job) {
    int64_t lanes = ig_job_packing(job).kernels->lanes;
    return ig_larger(CHUNK_KEYS / job->length / lanes, 1) * lanes;
}

static void choose_method(schedule *plan) {
    plan->method = ig_by_pairs.suits(&plan->job) ? &ig_by_pairs : &ig_by_batches;
    if (plan->method->suits(&plan->job)) {
        plan->chunk_rows = ig_lesser(rows_in_chunk(&plan->job), plan->job.rows);
        if (worker_bytes(plan) <= affordable_bytes(&plan->job)) return;
    }
    plan->method = ig_row_method(&plan->job);
    plan->chunk_rows = 1;
}

static schedule schedule_for(const ig_sort_step *step, int threads) {
    schedule plan = {.job = job_for(step), .workers = 1, .team_threads = 1};
    choose_method(&plan);
    plan.chunks = step->rows / plan.chunk_rows;

    bool rows_share_evenly =
        step->rows % threads == 0 || step->rows >= (int64_t)TASKS_PER_THREAD * threads;
    if (step->length >= LEAST_SHARED_KEYS && !rows_share_evenly)
        plan.team_threads = threads;
    else if (step->rows * step->length >= LEAST_SHARED_KEYS)
        plan.workers = (int)ig_lesser(threads, plan.chunks);
    plan.tasks =
        plan.workers == 1 ? 1 : ig_lesser(plan.chunks, (int64_t)TASKS_PER_THREAD * threads);

    int64_t affordable = affordable_bytes(&plan.job);
    while (plan.team_threads > 1 && worker_bytes(&plan) > affordable) plan.team_threads /= 2;
    plan.worker_bytes = worker_bytes(&plan);
    if (plan.workers * plan.worker_bytes > affordable)
        plan.tasks = plan.workers = (int)ig_larger(affordable / plan.worker_bytes, 1);
    return plan;
}

static size_t allocated_bytes(const schedule *plan) {
    int64_t bytes = plan->workers * plan->worker_bytes;
    return bytes <= STACK_BYTES ? 0 : (size_t)bytes;
}

static size_t workspace_bytes(const ig_sort_step *step, int threads) {
    schedule plan = schedule_for(step, threads);
    return allocated_bytes(&plan);
}

/* Fewer rows may take another method, and a last chunk may be nearly twice as large. */
static size_t part_bytes(const ig_sort_step *step) {
    ig_sort_job job = job_for(step);
    job.rows = 2 * rows_in_chunk(&job) - 1;
    int64_t bytes = ig_by_batches.suits(&job) ? ig_by_batches.workspace_bytes(&job, 1) : 0;
    job.rows = 2;
    const ig_sort_method *for_several = ig_row_method(&job);
    job.rows = 1;
    bytes = ig_larger(bytes, for_several->workspace_bytes(&job, 1));
    return (size_t)ig_larger(bytes, ig_row_method(&job)->workspace_bytes(&job, 1));
}

static void sort_chunks(void *argument, int64_t task, int thread) {
    const schedule *plan = argument;
    ig_team team = plan->team;
    if (plan->worker_bytes)
        team.workspace += (plan->tasks <= plan->workers ? task : thread) * plan->worker_bytes;
    int64_t end = ig_share_start(plan->chunks, plan->tasks, task + 1);
    for (int64_t chunk = ig_share_start(plan->chunks, plan->tasks, task); chunk < end; chunk++) {
        int64_t first = chunk * plan->chunk_rows;
        int64_t rows = chunk + 1 < plan->chunks ? plan->chunk_rows : plan->job.rows - first;
        ig_sort_job job = ig_job_rows(plan->job, first, rows);
        plan->method->run(&job, team);
    }
}

static void run(const ig_sort_step *step, const void *input, void *values, int64_t *indices,
                void *workspace, ig_pool *pool) {
    schedule plan = schedule_for(step, ig_pool_threads(pool));
    plan.job.keys.data = input;
    plan.job.values = values;
    plan.job.indices = indices;
    _Alignas(64) char small[STACK_BYTES];
    if (allocated_bytes(&plan) == 0) workspace = small;
    plan.team = (ig_team){plan.team_threads > 1 ? pool : NULL, plan.team_threads, workspace};
    ig_pool_run(plan.workers > 1 ? pool : NULL, plan.tasks, sort_chunks, &plan);
}

const ig_sorter IG_PER_ISA(ig_sorter) = {workspace_bytes, run, part_bytes};
