/* A row that is in order already, or in the reverse order, is only copied. Most other rows show
 * what they are within a few keys, and none costs more than one pass to tell. */
#include "exec/cpu/library/sort/job.h"

#include <stdatomic.h>

enum { FIRST_PAIRS = 64, MORE_PAIRS = 4096 };

typedef struct order_check {
    const ig_sort_job *job;
    int64_t shares;
    atomic_uint trends; /* while the tasks run, only a hint to stop early */
} order_check;

/* Reversing a row would reverse the indices of its ties. */
static bool is_ordered(const ig_sort_job *job, unsigned trends) {
    unsigned irreversible = job->indexed ? IG_RISES | IG_TIES : IG_RISES;
    return !(trends & IG_FALLS) || !(trends & irreversible);
}

static void check_share(void *argument, int64_t share, int thread) {
    (void)thread;
    order_check *all = argument;
    int64_t pairs = all->job->length - 1, end = ig_share_start(pairs, all->shares, share + 1);
    for (int64_t next = ig_share_start(pairs, all->shares, share); next < end; next += MORE_PAIRS) {
        unsigned known = atomic_load_explicit(&all->trends, memory_order_relaxed);
        if (!is_ordered(all->job, known)) return;
        unsigned found =
            ig_trends(ig_keys_from(all->job->keys, next), ig_lesser(MORE_PAIRS, end - next));
        if (found & ~known) atomic_fetch_or_explicit(&all->trends, found, memory_order_relaxed);
    }
}

static void copy_share(void *argument, int64_t share, int thread) {
    (void)thread;
    const order_check *all = argument;
    ig_sort_job job = *all->job;
    int64_t start = ig_share_start(job.kept, all->shares, share);
    int64_t count = ig_share_start(job.kept, all->shares, share + 1) - start;
    bool reverses = all->trends & IG_FALLS;
    int64_t first = reverses ? job.length - 1 - start : start, step = reverses ? -1 : 1;
    if (job.valued)
        ig_copy_keys(ig_keys_from(job.keys, first), count, reverses,
                     job.values + start * job.keys.width);
    for (int64_t i = 0; job.indexed && i < count; i++, first += step)
        job.indices[start + i] = first;
}

bool ig_copy_if_ordered(const ig_sort_job *job, ig_team team) {
    if (job->length <= FIRST_PAIRS || !is_ordered(job, ig_trends(job->keys, FIRST_PAIRS)))
        return false;
    order_check all = {job, team.threads, 0};
    ig_pool_run(team.pool, all.shares, check_share, &all);
    if (!is_ordered(job, all.trends)) return false;
    ig_pool_run(team.pool, all.shares, copy_share, &all);
    return true;
}
