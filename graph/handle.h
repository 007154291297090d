/* The handle table. What the host holds as an `ig_tensor *` is not a node's address, which is soon
 * another node's. It is the address of the node's entry in this table, with the entry's generation
 * in the bits that an address leaves over. An entry stays readable while its context lives, and no
 * generation of it is used twice, so a stale handle is always known for one. */
#ifndef INGOT_GRAPH_HANDLE_H
#define INGOT_GRAPH_HANDLE_H

#include "graph/node.h"

/* Linux maps memory below 2^48 unless it is asked not to, and entries are aligned to 16 bytes. */
enum { IG_ADDRESS_SHIFT = 16, IG_GENERATIONS = 16 << IG_ADDRESS_SHIFT };

struct ig_handle_entry {
    union {
        ig_tensor *node;
        ig_handle_entry *next_free;
    };
    uint32_t generation;
    uint32_t owners; /* the scopes that hold the node, and 1 if it is retained */
};

typedef struct ig_handle_chunk ig_handle_chunk;

typedef struct ig_handles {
    ig_handle_entry *free;
    ig_handle_chunk *newest;
} ig_handles;

/* Adds free entries. False, with no error, if memory runs out. */
bool ig_handles_grow(ig_handles *handles);
/* Takes an entry that has used all of its generations out of service. */
void ig_handles_retire(ig_handles *handles, const ig_handle_entry *entry);
void ig_handles_destroy(ig_handles *handles);

/* A free entry, of which there must be one, for a node with one owner. */
static inline ig_handle_entry *ig_handles_take(ig_handles *handles, ig_tensor *node) {
    ig_handle_entry *entry = handles->free;
    handles->free = entry->next_free;
    entry->node = node;
    entry->owners = 1;
    return entry;
}

static inline void ig_handles_give(ig_handles *handles, ig_handle_entry *entry) {
    if (++entry->generation == IG_GENERATIONS) {
        ig_handles_retire(handles, entry);
        return;
    }
    entry->next_free = handles->free;
    handles->free = entry;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
/* NULL for NULL. */
static inline ig_tensor *ig_handle_of(const ig_tensor *node) {
    if (!node) return NULL;
    return (ig_tensor *)((uintptr_t)node->entry << IG_ADDRESS_SHIFT | node->entry->generation);
}

/* NULL for NULL, and for a stale handle: one whose node has no owner, even if it lives on as the
 * input of another. */
static inline ig_tensor *ig_node_of(const ig_tensor *handle) {
    uintptr_t generation = (uintptr_t)handle % IG_GENERATIONS;
    const ig_handle_entry *entry =
        (const ig_handle_entry *)(((uintptr_t)handle - generation) >> IG_ADDRESS_SHIFT);
    return entry && entry->generation == generation && entry->owners ? entry->node : NULL;
}
// NOLINTEND(performance-no-int-to-ptr)

#endif
