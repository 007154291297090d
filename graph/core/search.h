/* Search indexes: what a BUILD makes of a table of i64, for a PROBE to look keys up in. Their
 * layout is the executor's own, and it chooses one when it sees the table. Only their size is fixed
 * here. */
#ifndef INGOT_GRAPH_CORE_SEARCH_H
#define INGOT_GRAPH_CORE_SEARCH_H

#include <stdint.h>

/* What a probe gives. For a table that does not ascend, the counts are whatever the binary search
 * of graph/ops/search.c comes to. */
typedef enum ig_search {
    IG_FIRST_PLACE, /* of the key in the table, or -1 */
    IG_COUNT_LOWER
} ig_search;

enum { IG_LONGEST_INDEXED = INT32_MAX };

/* In i64: a hash table that is half full, or a B-tree and its directory, and a few KiB besides. */
static inline int64_t ig_index_words(ig_search search, int64_t length) {
    return 512 + (search == IG_FIRST_PLACE ? length * 16 / 5 : length * 10 / 7);
}

#endif
