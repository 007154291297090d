#include "exec/runtime/device/cache.h"

#include "graph/core/error.h"

static int largest_first(const void *left, const void *right) {
    const ig_allocation *a = left;
    const ig_allocation *b = right;
    return a->bytes == b->bytes ? a->slot - b->slot : a->bytes < b->bytes ? 1 : -1;
}

static void list_allocations(ig_prepared *prepared) {
    const ig_plan *plan = prepared->plan;
    for (int slot = plan->source_count; slot <= plan->slot_count; slot++) {
        size_t bytes = slot < plan->slot_count ? plan->slot_bytes[slot] : prepared->workspace_bytes;
        if (bytes)
            prepared->allocations[prepared->allocation_count++] = (ig_allocation){bytes, slot};
    }
    qsort(prepared->allocations, (size_t)prepared->allocation_count, sizeof(ig_allocation),
          largest_first);
}

// NOLINTBEGIN(misc-no-recursion): a segment has no segments of its own
static void discard_programs(ig_plan_cache *cache, const ig_prepared *prepared) {
    const ig_plan *plan = prepared->plan;
    if (prepared->program) cache->executor->discard(cache->state, prepared->program);
    for (int k = 0; prepared->segments && k < plan->segment_count; k++)
        if (prepared->segments[k] && plan->segments[k].first_equal == k)
            ig_prepared_release(cache, prepared->segments[k]);
}

static ig_status prepare_steps(ig_plan_cache *cache, ig_prepared *prepared) {
    const ig_executor *executor = cache->executor;
    ig_status status = executor->prepare(cache->state, prepared->plan, &prepared->program,
                                         &prepared->workspace_bytes);
    if (status == IG_OK && executor->list_packings)
        prepared->packing_count = executor->list_packings(prepared->program, &prepared->packings);
    return status;
}

static ig_status prepare_segments(ig_plan_cache *cache, ig_prepared *prepared) {
    ig_plan *plan = prepared->plan;
    prepared->segments = IG_NEW(&plan->arena, ig_prepared *, plan->segment_count);
    if (!prepared->segments) return ig_fail_memory("eval");
    for (int k = 0; k < plan->segment_count; k++) {
        ig_segment *segment = &plan->segments[k];
        const ig_prepared *own = prepared->segments[k] =
            segment->first_equal < k
                ? prepared->segments[segment->first_equal]
                : ig_plan_cache_get(cache, segment->words, segment->word_count);
        if (!own) return ig_error_status();
        segment->plan = own->plan;
        prepared->step_count += own->step_count;
        prepared->packing_count += own->packing_count;
        if (ig_block_count(own) > prepared->most_blocks)
            prepared->most_blocks = ig_block_count(own);
        if (own->workspace_bytes > prepared->workspace_bytes)
            prepared->workspace_bytes = own->workspace_bytes;
    }
    return ig_link_segments(plan) ? IG_OK : ig_fail_memory("eval");
}

static ig_status list_slots(ig_prepared *prepared) {
    ig_plan *plan = prepared->plan;
    int *sources = prepared->source_entries = IG_NEW(&plan->arena, int, plan->source_count);
    prepared->allocations =
        IG_NEW(&plan->arena, ig_allocation, plan->slot_count - plan->source_count + 1);
    if (!sources || !prepared->allocations) return ig_fail_memory("eval");
    for (int entry = 0; entry < plan->trace.entry_count; entry++)
        if (plan->trace.entries[entry].op == IG_OP_SOURCE) *sources++ = entry;
    list_allocations(prepared);
    return IG_OK;
}

/* What a segment takes for a source may not outlive the whole plan. */
static ig_status join_packings(ig_prepared *prepared) {
    ig_plan *plan = prepared->plan;
    ig_packed_form *next = IG_NEW(&plan->arena, ig_packed_form, prepared->packing_count);
    if (!(prepared->packings = next)) return ig_fail_memory("eval");
    for (int k = 0; k < plan->segment_count; k++)
        for (int own = 0; own < prepared->segments[k]->packing_count; own++, next++) {
            *next = prepared->segments[k]->packings[own];
            int slot = plan->segments[k].slots[next->slot];
            bool lasts = slot < plan->source_count &&
                         !ig_is_donated(&plan->trace.entries[prepared->source_entries[slot]]);
            next->slot = lasts ? slot : IG_NONE;
        }
    return IG_OK;
}

static ig_prepared *prepare(ig_plan_cache *cache, ig_plan *plan) {
    ig_prepared *prepared = IG_NEW(&plan->arena, ig_prepared, 1);
    if (!prepared) {
        ig_fail_memory("eval");
        return NULL;
    }
    *prepared = (ig_prepared){.references = 1, .plan = plan, .step_count = plan->step_count};
    ig_status status = (plan->segment_count ? prepare_segments : prepare_steps)(cache, prepared);
    if (status == IG_OK && list_slots(prepared) == IG_OK &&
        (!plan->segment_count || join_packings(prepared) == IG_OK))
        return prepared;
    discard_programs(cache, prepared);
    return NULL;
}

void ig_prepared_release(ig_plan_cache *cache, ig_prepared *prepared) {
    if (--prepared->references) return;
    discard_programs(cache, prepared);
    ig_plan_free(prepared->plan);
}

/* The plans that hold a segment share its bytes, since they keep it after it is evicted. */
static size_t bytes_held(const ig_plan_cache *cache, const ig_prepared *prepared) {
    size_t (*program_bytes)(const void *) = cache->executor->program_bytes;
    size_t bytes = prepared->plan->arena.bytes;
    for (int k = 0; k < prepared->plan->segment_count; k++)
        if (prepared->plan->segments[k].first_equal == k)
            bytes += prepared->segments[k]->bytes / prepared->segments[k]->references;
    return bytes + (program_bytes && prepared->program ? program_bytes(prepared->program) : 0);
}

static void add_to_list(ig_plan_list *list, ig_prepared *prepared) {
    DL_PREPEND2(list->recent, prepared, newer, older);
    list->bytes += prepared->bytes;
    prepared->list = list;
}

static void remove_from_list(ig_prepared *prepared) {
    DL_DELETE2(prepared->list->recent, prepared, newer, older);
    prepared->list->bytes -= prepared->bytes;
}

/* Plans on probation go first. */
static void evict_oldest(ig_plan_cache *cache) {
    const ig_plan_list *list = cache->probation.recent ? &cache->probation : &cache->reused;
    ig_prepared *oldest = list->recent->newer;
    remove_from_list(oldest);
    HASH_DELETE(hh, cache->table, oldest);
    if (cache->last == oldest) cache->last = NULL;
    ig_prepared_release(cache, oldest);
}

/* A program grows when its kernels are compiled, which is after it was kept. */
static void recount_last(ig_plan_cache *cache) {
    ig_prepared *last = cache->last;
    if (!last || last->references > 1) return;
    remove_from_list(last);
    last->bytes = bytes_held(cache, last);
    add_to_list(last->list, last);
}

static bool has_room(const ig_plan_cache *cache, const ig_plan_list *list, size_t bytes) {
    if (list == &cache->probation && list->recent && list->bytes + bytes > IG_MOST_PROBATION_BYTES)
        return false;
    return HASH_COUNT(cache->table) < IG_MOST_CACHED_PLANS &&
           cache->probation.bytes + cache->reused.bytes + bytes <= IG_MOST_CACHED_BYTES;
}

/* A plan that cannot be kept still runs. */
static void keep(ig_plan_cache *cache, ig_prepared *prepared, unsigned hash) {
    const ig_plan *plan = prepared->plan;
    prepared->bytes = bytes_held(cache, prepared);
    if (plan->arena.bytes > IG_LARGEST_CACHED_PLAN || prepared->bytes > IG_MOST_CACHED_BYTES)
        return;
    unsigned *remembered = &cache->hashes[hash % IG_REMEMBERED_HASHES];
    ig_plan_list *list = *remembered == hash ? &cache->reused : &cache->probation;
    *remembered = hash;
    recount_last(cache);
    while (cache->table && !has_room(cache, list, prepared->bytes)) evict_oldest(cache);
    unsigned key_bytes = (unsigned)(plan->word_count * sizeof(int64_t));
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, cache->table, plan->words, key_bytes, hash, prepared);
    if (!prepared->hh.tbl) return;
    add_to_list(list, prepared);
    cache->last = prepared;
    prepared->references++;
}

static ig_prepared *build(ig_plan_cache *cache, const int64_t *words, size_t word_count) {
    ig_target target = ig_target_of(cache->executor, cache->settings, cache->state);
    ig_plan *plan = ig_plan_new(words, word_count, &target);
    if (!plan) return NULL;
    cache->plans_built++;
    ig_prepared *prepared = prepare(cache, plan);
    if (!prepared) ig_plan_free(plan);
    return prepared;
}

ig_prepared *ig_plan_cache_get(ig_plan_cache *cache, const int64_t *words, size_t word_count) {
    size_t key_bytes = word_count * sizeof *words;
    if (key_bytes > IG_LARGEST_CACHED_PLAN) return build(cache, words, word_count);

    /* A loop usually asks for the same plan again, and then needs no hash. */
    ig_prepared *found = cache->last;
    if (!found || found->hh.keylen != key_bytes ||
        !ig_same_bytes(found->hh.key, words, key_bytes)) {
        unsigned hash = (unsigned)ig_hash(words, key_bytes, 0);
        HASH_FIND_BYHASHVALUE(hh, cache->table, words, (unsigned)key_bytes, hash, found);
        if (!found) {
            ig_prepared *built = build(cache, words, word_count);
            if (built) keep(cache, built, hash);
            return built;
        }
        cache->last = found;
    }
    if (found != cache->reused.recent) {
        remove_from_list(found);
        add_to_list(&cache->reused, found);
    }
    found->references++;
    return found;
}

// NOLINTEND(misc-no-recursion)

void ig_plan_cache_clear(ig_plan_cache *cache) {
    while (cache->table) evict_oldest(cache);
}
