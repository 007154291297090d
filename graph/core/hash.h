/* XXH3, uthash on top of it, and utlist. An item that cannot be added to a table for want of memory
 * is left with a NULL `hh.tbl`. */
#ifndef INGOT_GRAPH_CORE_HASH_H
#define INGOT_GRAPH_CORE_HASH_H

#include <stddef.h>

#include "graph/core/bytes.h"

uint64_t ig_hash(const void *bytes, size_t count, uint64_t seed);

/* Wide enough to stand for the bytes. */
typedef struct ig_wide_hash {
    uint64_t low, high;
} ig_wide_hash;

ig_wide_hash ig_wide_hash_of(const void *bytes, size_t count, uint64_t seed);

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)ig_hash(key, length, 0))
#define HASH_KEYCMP(first, second, length) (!ig_same_bytes(first, second, length))
#include <uthash.h>
#include <utlist.h>

#endif
