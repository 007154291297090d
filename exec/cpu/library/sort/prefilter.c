/* Top-k of a row that is much longer than k, in one pass that only takes minima.
 *
 * The row is cut into blocks. The k-th least of the blocks' minima is a threshold: the k least keys
 * all lie in the blocks whose minimum is under it and the first few whose minimum equals it, k
 * blocks in all. Only those are searched. How the keys are ordered makes no difference. */
#include "exec/cpu/library/sort/job.h"

#include <string.h>

enum { LEAST_BLOCK = 64, LEAST_KEYS_PER_KEPT = 256, LEAST_LENGTH = 2048 };

typedef struct prefilter {
    const ig_sort_job *job;
    int block_bits;
    int64_t blocks, shares;
    ig_sort_job threshold; /* top-k of the minima */
    ig_sort_job finish;    /* top-k of the chosen blocks and the keys after the last whole block */
    int64_t minima_bytes, least_bytes, chosen_bytes, candidate_bytes;
    char *minima;
} prefilter;

static bool suits(const ig_sort_job *job) {
    return job->length >= LEAST_LENGTH && job->length / LEAST_KEYS_PER_KEPT >= job->kept;
}

/* Blocks of about sqrt(length / kept) keys make the two smaller searches equally long. */
static prefilter plan_prefilter(const ig_sort_job *job) {
    int64_t width = job->keys.width, kept = job->kept;
    prefilter plan = {.job = job, .threshold = *job, .finish = *job};
    plan.block_bits = (int)ig_larger(ig_bit_length((uint64_t)(job->length / kept)) / 2,
                                     __builtin_ctz(LEAST_BLOCK));
    plan.blocks = job->length >> plan.block_bits;
    plan.threshold.length = plan.blocks;
    plan.threshold.valued = true;
    plan.threshold.indexed = false;
    plan.finish.length = job->length - ((plan.blocks - kept) << plan.block_bits);
    plan.minima_bytes = ig_whole_lines(plan.blocks * width);
    plan.least_bytes = ig_whole_lines(kept * width);
    plan.chosen_bytes = ig_whole_lines((kept + 1) * (int64_t)sizeof(int64_t));
    plan.candidate_bytes = ig_whole_lines(plan.finish.length * width);
    return plan;
}

static int64_t workspace_bytes(const ig_sort_job *job, int threads) {
    prefilter plan = plan_prefilter(job);
    return plan.minima_bytes + plan.least_bytes + plan.chosen_bytes + plan.candidate_bytes +
           ig_larger(ig_row_method(&plan.threshold)->workspace_bytes(&plan.threshold, threads),
                     ig_row_method(&plan.finish)->workspace_bytes(&plan.finish, threads));
}

static void take_minima(void *argument, int64_t share, int thread) {
    (void)thread;
    const prefilter *plan = argument;
    ig_keys keys = plan->job->keys;
    int64_t start = ig_share_start(plan->blocks, plan->shares, share);
    int64_t end = ig_share_start(plan->blocks, plan->shares, share + 1);
    ig_block_minima(ig_keys_from(keys, start << plan->block_bits), end - start,
                    (int64_t)1 << plan->block_bits, plan->minima + start * keys.width);
}

/* Lists the k blocks in order, and then the partial one at the end. */
static void choose_blocks(const prefilter *plan, int64_t *chosen) {
    ig_keys minima = plan->threshold.keys,
            least = {plan->threshold.values, minima.width, minima.flip};
    int64_t kept = plan->job->kept, ties = 1;
    uint64_t threshold = ig_rank_at(least, kept - 1);
    while (ties < kept && ig_rank_at(least, kept - 1 - ties) == threshold) ties++;
    for (int64_t block = 0, count = 0; count < kept; block++) {
        uint64_t rank = ig_rank_at(minima, block);
        chosen[count] = block;
        count += (rank < threshold) | ((rank == threshold) & (ties > 0));
        ties -= rank == threshold;
    }
    chosen[kept] = plan->blocks;
}

static void copy_blocks(const prefilter *plan, const int64_t *chosen, char *candidates) {
    ig_keys keys = plan->job->keys;
    int64_t size = (int64_t)1 << plan->block_bits;
    for (int64_t i = 0; i <= plan->job->kept; i++) {
        int64_t count = ig_lesser(size, plan->finish.length - i * size);
        memcpy(candidates + i * size * keys.width, ig_keys_from(keys, chosen[i] * size).data,
               (size_t)(count * keys.width));
    }
}

static void run(const ig_sort_job *job, ig_team team) {
    prefilter plan = plan_prefilter(job);
    plan.threshold.keys.data = plan.minima = team.workspace;
    plan.threshold.values = plan.minima + plan.minima_bytes;
    int64_t *chosen = (void *)(plan.threshold.values + plan.least_bytes);
    char *candidates = (char *)chosen + plan.chosen_bytes;
    plan.finish.keys.data = candidates;
    team.workspace = candidates + plan.candidate_bytes;

    plan.shares = team.threads;
    ig_pool_run(team.pool, plan.shares, take_minima, &plan);
    ig_row_method(&plan.threshold)->run(&plan.threshold, team);
    choose_blocks(&plan, chosen);
    copy_blocks(&plan, chosen, candidates);
    ig_row_method(&plan.finish)->run(&plan.finish, team);
    for (int64_t i = 0; job->indexed && i < job->kept; i++) {
        int64_t place = job->indices[i] >> plan.block_bits;
        job->indices[i] += (chosen[place] - place) << plan.block_bits;
    }
}

const ig_sort_method ig_by_prefilter = {suits, workspace_bytes, run};
