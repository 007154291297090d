/* What applications.c and application_loops.c agree on. `n` is a power of four and `side` its root;
 * the sizes made from them are a little smaller, and are not powers of two. */
#ifndef INGOT_TESTS_BENCH_APPLICATION_SIZES_H
#define INGOT_TESTS_BENCH_APPLICATION_SIZES_H

#include <stdint.h>

enum {
    CHANNELS = 24,
    GROUP_BYTES = 16, /* of 4-bit weights that share a scale */
    CUSTOMERS = 20011,
    NATIONS = 25,
    LAYERS = 13,
    HEAT_STEPS = 4,
    PAGES = 50021,
    KMER = 11,
    WINDOW = 10,
};

static inline int64_t length_of(int64_t n) { return n / 16 * 15 + 3; }
static inline int64_t height_of(int64_t side) { return side / 4 * 3 + 1; }
static inline int64_t width_of(int64_t side) { return side / 4 * 5 - 3; }
static inline int64_t groups_of(int64_t side) { return width_of(side) / GROUP_BYTES; }

#endif
