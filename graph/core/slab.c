#include "graph/core/slab.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Slabs double from a size that a small graph does not notice up to that of a huge page. */
enum { FIRST_SLAB_BYTES = 16 << 10, HUGE_PAGE_BYTES = 2 << 20 };

/* Nodes follow it, end to end. */
struct ig_slab {
    ig_slab *older, *newer;
    size_t bytes, used; /* with this header */
};

static size_t node_bytes(size_t words) { return sizeof(ig_tensor) + words * sizeof(int64_t); }

static void *allocate(size_t bytes) {
    if (bytes != HUGE_PAGE_BYTES) return malloc(bytes);
    void *memory = aligned_alloc(bytes, bytes);
    if (memory) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static ig_slab *add_slab(ig_slab **newest, size_t bytes) {
    ig_slab *slab = allocate(bytes);
    if (!slab) return NULL;
    *slab = (ig_slab){.older = *newest, .bytes = bytes, .used = sizeof *slab};
    if (*newest) (*newest)->newer = slab;
    return *newest = slab;
}

static size_t next_slab_bytes(const ig_slab *newest) {
    if (!newest) return FIRST_SLAB_BYTES;
    return newest->bytes < HUGE_PAGE_BYTES ? 2 * newest->bytes : HUGE_PAGE_BYTES;
}

ig_tensor *ig_slabs_take_fresh(ig_slabs *slabs, size_t words) {
    size_t bytes = node_bytes(words);
    ig_slab *slab = slabs->shared;
    if (words >= IG_SINGLE_WORDS)
        slab = add_slab(&slabs->single, sizeof *slab + bytes);
    else if (!slab || slab->bytes - slab->used < bytes)
        slab = add_slab(&slabs->shared, next_slab_bytes(slab));
    if (!slab) return NULL;
    ig_tensor *node = (ig_tensor *)((char *)slab + slab->used);
    slab->used += bytes;
    return node;
}

void ig_slabs_free_single(ig_slabs *slabs, ig_tensor *node) {
    ig_slab *slab = (ig_slab *)node - 1;
    if (slab->older) slab->older->newer = slab->newer;
    *(slab->newer ? &slab->newer->older : &slabs->single) = slab->older;
    free(slab);
}

static void destroy_list(ig_slab *slab, void (*finish)(ig_tensor *node)) {
    while (slab) {
        for (size_t place = sizeof *slab; place < slab->used;) {
            ig_tensor *node = (ig_tensor *)((char *)slab + place);
            if (node->references) finish(node);
            place += node_bytes(ig_node_words(node->header));
        }
        ig_slab *older = slab->older;
        free(slab);
        slab = older;
    }
}

void ig_slabs_destroy(ig_slabs *slabs, void (*finish)(ig_tensor *node)) {
    destroy_list(slabs->shared, finish);
    destroy_list(slabs->single, finish);
}
