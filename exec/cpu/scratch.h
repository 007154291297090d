/* Scratch memory that successive steps share out among the threads. */
#ifndef INGOT_EXEC_CPU_SCRATCH_H
#define INGOT_EXEC_CPU_SCRATCH_H

#include <stddef.h>
#include <stdint.h>

typedef struct ig_scratch {
    char *start; /* aligned to 64 */
    size_t bytes;
} ig_scratch;

/* What a step that needs only `needed` bytes adds to each thread's part. Every step then gives a
 * thread about the same memory. Otherwise it would first write to lines in another core's cache,
 * which on a processor of several dies is slower than memory. */
static inline int64_t ig_spare_bytes(ig_scratch scratch, size_t needed, int threads) {
    return threads > 1 ? (int64_t)((scratch.bytes - needed) / (size_t)threads) & -64 : 0;
}

#endif
