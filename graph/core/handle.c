#include "graph/core/handle.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A chunk is whole pages, whatever their size. It is put to use 4 KiB at a time. */
enum { CHUNK_BYTES = 64 << 10, CHUNK_ENTRIES = CHUNK_BYTES / sizeof(ig_handle_entry), BATCH = 256 };

_Static_assert(sizeof(ig_handle_entry) << IG_ADDRESS_SHIFT == IG_GENERATIONS,
               "a generation takes the low bits of an entry's address");

struct ig_handle_chunk {
    ig_handle_chunk *older;
    ig_handle_entry *entries;
    size_t used, retired;
};

/* The entries are mapped, since malloc may tag the high bits of an address. */
static bool add_chunk(ig_handles *handles) {
    ig_handle_chunk *chunk = malloc(sizeof *chunk);
    if (!chunk) return false;
    void *entries =
        mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (entries == MAP_FAILED) {
        free(chunk);
        return false;
    }
    *chunk = (ig_handle_chunk){.older = handles->newest, .entries = entries};
    handles->newest = chunk;
    return true;
}

bool ig_handles_grow(ig_handles *handles) {
    if ((!handles->newest || handles->newest->used == CHUNK_ENTRIES) && !add_chunk(handles))
        return false;
    ig_handle_entry *batch = handles->newest->entries + handles->newest->used;
    handles->newest->used += BATCH;
    for (size_t i = BATCH; i-- > 0;) ig_handles_push(handles, &batch[i]);
    return true;
}

/* A chunk of retired entries keeps its addresses but not its memory. It then reads as zeros, which
 * are entries with no owner. */
void ig_handles_retire(ig_handles *handles, const ig_handle_entry *entry) {
    ig_handle_chunk *chunk = handles->newest;
    while ((uintptr_t)entry - (uintptr_t)chunk->entries >= CHUNK_BYTES) chunk = chunk->older;
    if (++chunk->retired == CHUNK_ENTRIES) madvise(chunk->entries, CHUNK_BYTES, MADV_DONTNEED);
}

void ig_handles_destroy(ig_handles *handles) {
    while (handles->newest) {
        ig_handle_chunk *chunk = handles->newest;
        handles->newest = chunk->older;
        munmap(chunk->entries, CHUNK_BYTES);
        free(chunk);
    }
}
