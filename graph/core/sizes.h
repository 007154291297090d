/* Arithmetic on sizes and counts, for the executors. */
#ifndef INGOT_GRAPH_CORE_SIZES_H
#define INGOT_GRAPH_CORE_SIZES_H

#include <stdint.h>

static inline int64_t ig_lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t ig_larger(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t ig_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t ig_round_up(int64_t a, int64_t unit) { return ig_divide_up(a, unit) * unit; }

/* The greatest power of two that is at most `a`, which is below 2^31; or 1. */
static inline int ig_power_below(int64_t a) { return 1 << (31 - __builtin_clz((unsigned)a | 1)); }

/* Rounding without a division, for a `unit` that is a power of two. */
static inline int64_t ig_align_down(int64_t a, int64_t unit) { return a & -unit; }
static inline int64_t ig_align_up(int64_t a, int64_t unit) { return (a + unit - 1) & -unit; }

#endif
