/* Emitted code, by its nest. A zeroed cache is empty.
 *
 * Calls on a cache come from one thread at a time, but any thread may let go of an entry. */
#ifndef INGOT_EXEC_CPU_EMITTER_CACHE_H
#define INGOT_EXEC_CPU_EMITTER_CACHE_H

#include "exec/cpu/emitter/emitter.h"

typedef struct ig_emitted_cache {
    struct ig_cache_entry *entries, *oldest;
    size_t bytes;
    bool is_forbidden; /* the host allows no executable pages */
} ig_emitted_cache;

/* Holds the nest's code, or gives NULL if the cache lacks it. */
const ig_emitted *ig_find_emitted(ig_emitted_cache *cache, const ig_nest *nest);

/* Emits and holds the code of a nest that the cache lacks. Room is made by dropping what nobody
 * holds, the least recently used first. NULL if there is none, or no memory. */
const ig_emitted *ig_add_emitted(ig_emitted_cache *cache, const ig_instruction_set *set,
                                 const ig_nest *nest);

void ig_release_emitted(const ig_emitted *emitted);

/* Drops every entry, held or not. */
void ig_free_emitted_cache(ig_emitted_cache *cache);

#endif
