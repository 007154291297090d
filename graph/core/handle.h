/* The handle table. What the host holds as an `ig_tensor *` is not a node's address, which is soon
 * another node's. It is the address of the node's entry in this table, with the entry's generation
 * in the bits that an address leaves over. An entry stays readable while its context lives, and no
 * generation of it is used twice, so a stale handle is always recognised. */
#ifndef INGOT_GRAPH_CORE_HANDLE_H
#define INGOT_GRAPH_CORE_HANDLE_H

#include "graph/core/node.h"

/* Linux maps memory below 2^48 unless it is asked not to, and entries are aligned to 16 bytes. */
enum { IG_ADDRESS_SHIFT = 16, IG_GENERATIONS = 16 << IG_ADDRESS_SHIFT };

typedef struct ig_handle_entry {
    ig_tensor *tensor; /* the node; in a free entry, the next free handle */
    uint32_t generation;
    uint32_t owners; /* the scopes that hold the node, and 1 if it is retained */
} ig_handle_entry;

typedef struct ig_handle_chunk ig_handle_chunk;

typedef struct ig_handles {
    ig_tensor *free; /* the handle to give out next, or NULL */
    ig_handle_chunk *newest;
} ig_handles;

/* Adds free entries. False, with no error, if memory runs out. */
bool ig_handles_grow(ig_handles *handles);
/* Takes an entry that has used all of its generations out of service. */
void ig_handles_retire(ig_handles *handles, const ig_handle_entry *entry);
void ig_handles_destroy(ig_handles *handles);

// NOLINTBEGIN(performance-no-int-to-ptr)
static inline ig_handle_entry *ig_handle_entry_of(const ig_tensor *handle) {
    return (ig_handle_entry *)((uintptr_t)handle / IG_GENERATIONS * sizeof(ig_handle_entry));
}

static inline void ig_handles_push(ig_handles *handles, ig_handle_entry *entry) {
    entry->tensor = handles->free;
    handles->free = (ig_tensor *)((uintptr_t)entry << IG_ADDRESS_SHIFT | entry->generation);
}
// NOLINTEND(performance-no-int-to-ptr)

/* A free handle, of which there must be one, for a node with one owner. */
static inline ig_tensor *ig_handles_take(ig_handles *handles, ig_tensor *node) {
    ig_tensor *handle = handles->free;
    ig_handle_entry *entry = ig_handle_entry_of(handle);
    handles->free = entry->tensor;
    entry->tensor = node;
    entry->owners = 1;
    return handle;
}

static inline void ig_handles_give(ig_handles *handles, const ig_tensor *handle) {
    ig_handle_entry *entry = ig_handle_entry_of(handle);
    if (++entry->generation < IG_GENERATIONS)
        ig_handles_push(handles, entry);
    else
        ig_handles_retire(handles, entry);
}

/* NULL for NULL. */
static inline ig_tensor *ig_handle_of(const ig_tensor *node) { return node ? node->handle : NULL; }

/* False for NULL, and for a stale handle: one whose node has no owner, even if it lives on as the
 * input of another. */
static inline bool ig_is_valid(const ig_tensor *handle) {
    const ig_handle_entry *entry = ig_handle_entry_of(handle);
    return handle && entry->generation == (uintptr_t)handle % IG_GENERATIONS && entry->owners;
}

/* The handle's node while that lives, with or without an owner; or NULL. */
static inline ig_tensor *ig_living_node_of(const ig_tensor *handle) {
    const ig_handle_entry *entry = ig_handle_entry_of(handle);
    return handle && entry->generation == (uintptr_t)handle % IG_GENERATIONS ? entry->tensor : NULL;
}

/* NULL unless the handle is valid. */
static inline ig_tensor *ig_node_of(const ig_tensor *handle) {
    return ig_is_valid(handle) ? ig_handle_entry_of(handle)->tensor : NULL;
}

#endif
