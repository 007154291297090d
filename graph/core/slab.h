/* Memory for nodes: slabs, with a free list for each size. A free node has no references, and keeps
 * its header, so that a slab can be walked. */
#ifndef INGOT_GRAPH_CORE_SLAB_H
#define INGOT_GRAPH_CORE_SLAB_H

#include "graph/core/node.h"

enum { IG_FREE_LISTS = 32 };

/* A node with this many words after its fixed fields, or more, has an allocation of its own. Under
 * AddressSanitizer all do, so that it sees the use of a freed node. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define IG_SINGLE_NODES
#endif
#endif
#if defined(IG_SINGLE_NODES) || defined(__SANITIZE_ADDRESS__)
enum { IG_SINGLE_WORDS = 1 };
#else
enum { IG_SINGLE_WORDS = IG_FREE_LISTS };
#endif

typedef struct ig_slab ig_slab;

typedef struct ig_slabs {
    ig_tensor *free[IG_FREE_LISTS]; /* by words */
    ig_slab *shared, *single;       /* the newest of each kind */
} ig_slabs;

/* The words after a node's fixed fields; at least 1. */
static inline size_t ig_node_words(ig_node_header header) {
    size_t words = (size_t)header.rank + header.parameter_count + header.input_count;
    return words ? words : 1;
}

/* Nodes with no references are linked into lists through their `device` field. */
static inline void ig_dead_push(ig_tensor **list, ig_tensor *node) {
    node->device = (ig_device *)*list;
    *list = node;
}

static inline ig_tensor *ig_dead_pop(ig_tensor **list) {
    ig_tensor *node = *list;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it loses sight of the callers' checks
    *list = (ig_tensor *)node->device;
    return node;
}

ig_tensor *ig_slabs_take_fresh(ig_slabs *slabs, size_t words);
void ig_slabs_free_single(ig_slabs *slabs, ig_tensor *node);

static inline bool ig_slabs_can_reuse(const ig_slabs *slabs, size_t words) {
    return words < IG_SINGLE_WORDS && slabs->free[words];
}

/* Room for a node, whose header the caller must set at once; or NULL, with no error. */
static inline ig_tensor *ig_slabs_take(ig_slabs *slabs, size_t words) {
    if (ig_slabs_can_reuse(slabs, words)) return ig_dead_pop(&slabs->free[words]);
    return ig_slabs_take_fresh(slabs, words);
}

static inline void ig_slabs_give(ig_slabs *slabs, ig_tensor *node) {
    size_t words = ig_node_words(node->header);
    if (words < IG_SINGLE_WORDS)
        ig_dead_push(&slabs->free[words], node);
    else
        ig_slabs_free_single(slabs, node);
}

/* Calls `finish` on each node that still has references, and frees all the memory. */
void ig_slabs_destroy(ig_slabs *slabs, void (*finish)(ig_tensor *node));

#endif
