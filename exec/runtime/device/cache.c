#include "exec/runtime/device/cache.h"

#include <utlist.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "graph/core/error.h"

static int largest_first(const void *left, const void *right) {
    const ig_allocation *a = left;
    const ig_allocation *b = right;
    return a->bytes == b->bytes ? a->slot - b->slot : a->bytes < b->bytes ? 1 : -1;
}

static void list_allocations(ig_prepared *prepared, size_t workspace_bytes) {
    const ig_plan *plan = prepared->plan;
    for (int slot = plan->source_count; slot <= plan->slot_count; slot++) {
        size_t bytes = slot < plan->slot_count ? plan->slot_bytes[slot] : workspace_bytes;
        if (bytes)
            prepared->allocations[prepared->allocation_count++] = (ig_allocation){bytes, slot};
    }
    qsort(prepared->allocations, (size_t)prepared->allocation_count, sizeof(ig_allocation),
          largest_first);
}

static ig_prepared *prepare(const ig_plan_cache *cache, ig_plan *plan) {
    ig_prepared *prepared = IG_NEW(&plan->arena, ig_prepared, 1);
    int *sources = IG_NEW(&plan->arena, int, plan->source_count);
    ig_allocation *allocations =
        IG_NEW(&plan->arena, ig_allocation, plan->slot_count - plan->source_count + 1);
    if (!prepared || !sources || !allocations) {
        ig_fail_memory("eval");
        return NULL;
    }
    *prepared = (ig_prepared){
        .references = 1, .plan = plan, .source_entries = sources, .allocations = allocations};
    for (int entry = 0; entry < plan->trace.entry_count; entry++)
        if (plan->trace.entries[entry].op == IG_OP_SOURCE) *sources++ = entry;
    size_t workspace_bytes = 0;
    if (cache->executor->prepare(cache->state, plan, &prepared->program, &workspace_bytes) != IG_OK)
        return NULL;
    list_allocations(prepared, workspace_bytes);
    if (cache->executor->list_packings)
        prepared->packing_count =
            cache->executor->list_packings(prepared->program, &prepared->packings);
    return prepared;
}

void ig_prepared_release(ig_plan_cache *cache, ig_prepared *prepared) {
    if (--prepared->references) return;
    cache->executor->discard(cache->state, prepared->program);
    ig_plan_free(prepared->plan);
}

static size_t bytes_held(const ig_plan_cache *cache, const ig_prepared *prepared) {
    size_t (*program_bytes)(const void *) = cache->executor->program_bytes;
    return prepared->plan->arena.bytes + (program_bytes ? program_bytes(prepared->program) : 0);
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
    if (!found || found->hh.keylen != key_bytes || memcmp(found->hh.key, words, key_bytes) != 0) {
        unsigned hash = (unsigned)XXH3_64bits(words, key_bytes);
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

void ig_plan_cache_clear(ig_plan_cache *cache) {
    while (cache->table) evict_oldest(cache);
}
