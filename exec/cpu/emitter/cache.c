#include "exec/cpu/emitter/cache.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "graph/core/hash.h"
#include "graph/core/sizes.h"

/* Most kernels take one page or two, so large pages need more room for a program's worth. */
enum { MOST_BYTES = 32 << 20, FEWEST_PAGES = 2048 };

static bool has_room(const ig_emitted_cache *cache) {
    return (int64_t)cache->bytes < ig_larger(MOST_BYTES, (int64_t)FEWEST_PAGES * getpagesize());
}

typedef struct ig_cache_entry {
    ig_emitted emitted; /* first, so that a holder's pointer is the entry's */
    atomic_size_t holders;
    size_t bytes;
    UT_hash_handle hh;
    struct ig_cache_entry *prev, *next; /* from `oldest`, in order of use */
    char key[];
} entry;

const ig_emitted *ig_find_emitted(ig_emitted_cache *cache, const ig_nest *nest) {
    entry *found;
    HASH_FIND(hh, cache->entries, nest, ig_nest_bytes(nest), found);
    if (!found) return NULL;
    DL_DELETE(cache->oldest, found);
    DL_APPEND(cache->oldest, found);
    found->holders++;
    return &found->emitted;
}

static void shrink(ig_emitted_cache *cache, bool all) {
    entry *victim, *next;
    DL_FOREACH_SAFE(cache->oldest, victim, next) {
        if (!cache->entries || !cache->oldest || (!all && has_room(cache))) return;
        if (!all && victim->holders) continue;
        HASH_DELETE(hh, cache->entries, victim);
        DL_DELETE(cache->oldest, victim);
        cache->bytes -= victim->bytes;
        ig_free_emitted(&victim->emitted);
        free(victim);
    }
}

const ig_emitted *ig_add_emitted(ig_emitted_cache *cache, const ig_instruction_set *set,
                                 const ig_nest *nest) {
    shrink(cache, false);
    size_t key_bytes = ig_nest_bytes(nest);
    entry *added = has_room(cache) ? calloc(1, sizeof *added + key_bytes) : NULL;
    ig_emission emission = added ? ig_emit_nest(set, nest, &added->emitted) : IG_NOT_NOW;
    cache->is_forbidden |= emission == IG_FORBIDDEN;
    if (emission == IG_EMITTED) {
        memcpy(added->key, nest, key_bytes);
        HASH_ADD_KEYPTR(hh, cache->entries, added->key, key_bytes, added);
        if (!added->hh.tbl) ig_free_emitted(&added->emitted);
    }
    if (emission != IG_EMITTED || !added->hh.tbl) {
        free(added);
        return NULL;
    }
    DL_APPEND(cache->oldest, added);
    cache->bytes += added->bytes = sizeof *added + key_bytes + added->emitted.page_bytes;
    added->holders = 1;
    return &added->emitted;
}

void ig_release_emitted(const ig_emitted *emitted) { ((entry *)emitted)->holders--; }

void ig_free_emitted_cache(ig_emitted_cache *cache) { shrink(cache, true); }
