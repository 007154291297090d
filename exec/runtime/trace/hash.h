/* uthash with XXH3, and utlist. An item that cannot be added for want of memory is left with a NULL
 * `hh.tbl`. */
#ifndef INGOT_EXEC_RUNTIME_TRACE_HASH_H
#define INGOT_EXEC_RUNTIME_TRACE_HASH_H

#include "graph/core/bytes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>
#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)XXH3_64bits(key, length))
#define HASH_KEYCMP(first, second, length) (!ig_same_bytes(first, second, length))
#include <uthash.h>
#include <utlist.h>

#endif
