#include "exec/system/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exec/system/thread.h"

enum { HUGE_PAGE = 2 << 20 };

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/* A large block starts on a huge page, so that touching it takes 512 times fewer faults. Its last
 * part stays in small pages, so that it takes no more memory than it holds. */
void *ig_cpu_allocate(void *state, size_t bytes) {
    (void)state;
    bytes += IG_SLACK_BYTES;
    if (bytes < HUGE_PAGE) return aligned_alloc(IG_CACHE_LINE, round_up(bytes, IG_CACHE_LINE));
    bytes = round_up(bytes, (size_t)getpagesize());
    char *mapped =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return NULL;
    size_t before = -(uintptr_t)mapped % HUGE_PAGE;
    if (before) munmap(mapped, before);
    munmap(mapped + before + bytes, HUGE_PAGE - before);
    madvise(mapped + before, bytes, MADV_HUGEPAGE);
    return mapped + before;
}

void ig_cpu_release(void *state, void *memory, size_t bytes) {
    (void)state;
    bytes += IG_SLACK_BYTES;
    if (bytes < HUGE_PAGE)
        free(memory);
    else
        munmap(memory, bytes);
}
