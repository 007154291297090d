/* Comparing memory where it is long or hot. */
#ifndef INGOT_GRAPH_CORE_BYTES_H
#define INGOT_GRAPH_CORE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* glibc's memcmp uses vectors, but musl's takes a byte at a time. */
static inline bool ig_same_bytes(const void *first, const void *second, size_t count) {
    const char *a = first, *b = second;
#ifndef __GLIBC__
    for (uint64_t x[2], y[2]; count >= sizeof x; a += sizeof x, b += sizeof x, count -= sizeof x) {
        memcpy(x, a, sizeof x);
        memcpy(y, b, sizeof y);
        if ((x[0] ^ y[0]) | (x[1] ^ y[1])) return false;
    }
#endif
    return memcmp(a, b, count) == 0;
}

#endif
