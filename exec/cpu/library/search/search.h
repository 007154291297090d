/* Builds search indexes and looks keys up in them, under the rules of library.h. */
#ifndef INGOT_EXEC_CPU_LIBRARY_SEARCH_SEARCH_H
#define INGOT_EXEC_CPU_LIBRARY_SEARCH_SEARCH_H

#include "exec/cpu/pool.h"
#include "exec/system/isa.h"
#include "graph/core/search.h"

typedef struct ig_searcher {
    /* `index` has ig_index_words words, aligned to 64 bytes. `length` is not 0. */
    void (*build)(ig_search search, const int64_t *table, int64_t length, void *index,
                  ig_pool *pool);
} ig_searcher;

IG_DECLARE_PER_ISA(ig_searcher, ig_searcher);

/* `memory` holds an index. `answers` may be `keys`. */
#define ig_probe IG_PER_ISA(ig_probe)
void ig_probe(const void *memory, const int64_t *keys, int64_t count, int64_t *answers);

#endif
