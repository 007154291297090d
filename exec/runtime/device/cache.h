/* A device's plans, with the programs made of them, keyed on the whole trace.
 *
 * A loop whose offsets change makes plans that are never used again. So, as in the 2Q policy, a new
 * plan is on probation, where there is little room, until it is asked for a second time. */
#ifndef INGOT_EXEC_RUNTIME_DEVICE_CACHE_H
#define INGOT_EXEC_RUNTIME_DEVICE_CACHE_H

#include "exec/executor.h"
#include "graph/core/hash.h"

enum {
    IG_MOST_CACHED_PLANS = 1024,
    IG_MOST_CACHED_BYTES = 64 << 20,
    IG_LARGEST_CACHED_PLAN = IG_MOST_CACHED_BYTES / 4,
    IG_MOST_PROBATION_BYTES = IG_MOST_CACHED_BYTES / 8, /* or one plan of any size */
    IG_REMEMBERED_HASHES = 4 * IG_MOST_CACHED_PLANS,
};

/* Memory that a run needs: a slot, or after the last slot the workspace. */
typedef struct ig_allocation {
    size_t bytes;
    int slot;
} ig_allocation;

/* A plan that is ready to run. It lies in the plan's arena. */
typedef struct ig_prepared {
    size_t references; /* the cache's and the jobs' */
    ig_plan *plan;
    void *program;                 /* NULL if the plan has segments */
    struct ig_prepared **segments; /* of those; it holds the first of each set of equal ones */
    int step_count;                /* its segments' included */
    int most_blocks;               /* of one segment */
    size_t workspace_bytes;
    int *source_entries;
    int allocation_count;
    ig_allocation *allocations; /* all that is neither a source nor empty, the largest first */
    int packing_count;
    const ig_packed_form *packings; /* of each segment in turn; a slot may then be IG_NONE */
    uint64_t dump_number, profiled_runs;
    size_t bytes; /* that it counts for in its list */
    struct ig_plan_list *list;
    struct ig_prepared *newer, *older;
    UT_hash_handle hh;
} ig_prepared;

/* The slots, the workspace and the packed forms. */
static inline int ig_block_count(const ig_prepared *prepared) {
    return prepared->plan->slot_count + 1 + prepared->packing_count;
}

typedef struct ig_plan_list {
    ig_prepared *recent; /* the most recently used first */
    size_t bytes;
} ig_plan_list;

typedef struct ig_plan_cache {
    const ig_executor *executor;
    const ig_settings *settings;
    void *state;
    uint64_t plans_built;
    ig_prepared *table;
    ig_prepared *last; /* that was asked for, or NULL */
    ig_plan_list probation, reused;
    /* Of plans that were built, so that a cycle too long for probation is still found to repeat. */
    unsigned hashes[IG_REMEMBERED_HASHES];
} ig_plan_cache;

/* A new reference to the trace's plan, which is built if need be. NULL, with the error set. */
ig_prepared *ig_plan_cache_get(ig_plan_cache *cache, const int64_t *words, size_t word_count);
void ig_prepared_release(ig_plan_cache *cache, ig_prepared *prepared);
void ig_plan_cache_clear(ig_plan_cache *cache);

#endif
