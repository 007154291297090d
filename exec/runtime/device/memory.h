/* A device's memory, pooled by size class: a fresh page costs more than the arithmetic on it.
 * Only the context's thread calls these, and none of them sets an error. */
#ifndef INGOT_EXEC_RUNTIME_DEVICE_MEMORY_H
#define INGOT_EXEC_RUNTIME_DEVICE_MEMORY_H

#include "exec/executor.h"

enum { IG_BLOCK_CLASSES = 16 * 40 }; /* up to 2^49 bytes */

typedef struct ig_usage {
    uint64_t live, peak;
} ig_usage;

typedef struct ig_block {
    size_t references;
    void *memory;
    struct ig_memory *owner; /* NULL for borrowed memory, which is never written */
    struct ig_block *whole;  /* NULL, or the block that this one holds and borrows a part of */
    size_t bytes;            /* that it keeps alive: those asked for, borrowed, or of the whole */
    int size_class;
    bool is_mapped;                   /* it borrows a file that the library mapped for reading */
    struct ig_block *previous, *next; /* among the spare blocks of its class */
    struct ig_block *newer, *older;   /* among all spare blocks */
    void (*on_release)(void *user);   /* of borrowed memory */
    void *user;
} ig_block;

typedef struct ig_memory {
    const ig_executor *executor;
    void *state;
    ig_usage *total; /* the context's, in bytes that were asked for */
    ig_usage needed; /* this device's, with each request rounded up to its class */
    uint64_t held;   /* taken from the executor */
    uint64_t limit;  /* on `held` */
    ig_block *spares;
    ig_block *spares_of_class[IG_BLOCK_CLASSES];
    struct ig_contents *unused_contents;
    struct ig_kept_form *packed_forms; /* those that have a block */
    uint64_t packed_bytes;
    uint64_t runs; /* that have asked for packed forms */
} ig_memory;

typedef enum ig_lifetime {
    IG_LASTING,
    IG_TEMPORARY /* it comes back with its job, so a larger spare block may stand in */
} ig_lifetime;

/* A block with one reference, or NULL. `bytes` is not 0. */
ig_block *ig_block_new(ig_memory *memory, size_t bytes, ig_lifetime lifetime);
/* A block for the caller's memory, or NULL. */
ig_block *ig_block_borrow(const void *data);
/* A block for another's memory from `offset` on, or NULL. While it lives, neither is written. */
ig_block *ig_block_part(ig_block *block, size_t offset);
/* Takes a block's memory out of its pool for good, and returns the size that the executor's
 * `release` wants. The block then counts as borrowed. */
size_t ig_block_disown(ig_block *block);
/* Whether the host can neither change nor free the memory. False for NULL. */
static inline bool ig_block_is_ours(const ig_block *block) {
    if (block && block->whole) block = block->whole;
    return block && (block->owner || block->is_mapped);
}
/* NULL is ignored by both. */
void ig_block_release(ig_block *block);
static inline ig_block *ig_block_hold(ig_block *block) {
    if (block) block->references++;
    return block;
}

/* Why some elements cannot be read. */
typedef struct ig_fault {
    ig_status status; /* IG_OK if they can */
    ig_op op;         /* of an IG_DATA_FAULT, with the public name of that op */
    const char *name;
    char *message; /* of a data fault, only the details. Owned, and NULL if memory ran out */
} ig_fault;

/* What an evaluated tensor holds. Tensors with the same bytes share a block, but each has its own
 * fault. While the job that makes it is in flight, only jobs may look at the fault. */
typedef struct ig_contents {
    ig_storage storage;
    ig_memory *owner;
    ig_block *block; /* may be NULL if there are no elements, and is for a placeholder */
    void *host_copy; /* what ig_data lends on other devices than the host */
    ig_fault fault;
    bool is_raw_bools; /* borrowed bytes that stand for bools: the only consumer is the cast to
                          those */
    struct ig_kept_form *packed_forms;
    /* Of bools that have been counted: the u32 places of the true ones, or NULL. */
    ig_block *true_places;
    int64_t true_count;
    const ig_tensor *true_handle; /* of the latest tensor that was made of those */
    struct ig_contents *next_unused;
} ig_contents;

/* Contents with one reference, no block and no fault; or NULL. */
ig_contents *ig_contents_new(ig_memory *memory);

static inline ig_contents *ig_contents_of(const ig_tensor *node) {
    return (ig_contents *)node->storage;
}

static inline ig_contents *ig_contents_hold(ig_contents *contents) {
    contents->storage.references++;
    return contents;
}

static inline void ig_contents_release(ig_contents *contents) {
    if (contents) ig_storage_release(&contents->storage);
}

/* A new reference to the block of an ig_packed that is kept with the contents, or NULL.
 *
 * Contents never change, so neither does a packed form. One is kept from the second `run` that asks
 * for it, which shows that they live on; `run` tells runs apart. None is kept of the caller's
 * memory, which might change after all. They give way to any other block that needs the room. */
ig_block *ig_contents_packed(ig_contents *contents, const ig_packed_form *packing, uint64_t run);

/* Gives back all that is kept for reuse. */
void ig_memory_trim(ig_memory *memory);

/* Whether the elements may be overwritten once the one tensor that has them is gone. */
static inline bool ig_is_sole_owner(const ig_contents *contents) {
    const ig_block *block = contents->block;
    return contents->storage.references == 1 && block && block->owner && block->references == 1;
}

#endif
