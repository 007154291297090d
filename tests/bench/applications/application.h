/* What the files of applications are written with. Each holds the programs of one field, as a user
 * would first write them, and beside each the loop that a C programmer would fuse by hand.
 *
 * The tests run the loops on one thread. build/applications has them compiled for the processor,
 * with OpenMP. Signed arithmetic wraps in both. */
#ifndef INGOT_TESTS_BENCH_APPLICATIONS_APPLICATION_H
#define INGOT_TESTS_BENCH_APPLICATIONS_APPLICATION_H

#include <string.h>

#include "tests/bench/workloads.h"
#include "tests/support/tool.h"

typedef int8_t i8;
typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;

#define UNUSED __attribute__((unused))
#define PRAGMA(text) _Pragma(#text)
#define UNROLL PRAGMA(GCC unroll 64)

/* SHARE stands before a loop that threads share, in a function whose operands are named `on`. */
#ifdef _OPENMP
#include <omp.h>
#define OMP(...) PRAGMA(omp __VA_ARGS__)
#define THREADS (on->size > SMALLEST_SIZE ? omp_get_max_threads() : 1)
#else
#define OMP(...)
#define THREADS 1
#endif
#define SHARE(...) OMP(parallel for num_threads(THREADS) __VA_ARGS__)
#define SIMD(...) OMP(simd __VA_ARGS__)
#define SHARE_SIMD(...) OMP(parallel for simd num_threads(THREADS) __VA_ARGS__)

/* The size of one dimension of an input. */
#define EXTENT(input, dim) (on->shapes[input].values[dim])

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define CLAMPED(x, low, high) LESSER(GREATER(x, low), high)

/* Sizes near the nominal 2^size elements, which are not powers of two. */
static inline i64 length(int size) { return ((i64)1 << size) / 16 * 15 + 3; }
static inline i64 height(int size) { return ((i64)1 << size / 2) / 4 * 3 + 1; }
static inline i64 width(int size) { return ((i64)1 << size / 2) / 4 * 5 - 3; }
static inline ig_dims column(int size) { return IG_DIMS(length(size)); }
static inline ig_dims gray(int size) { return IG_DIMS(height(size), width(size)); }
static inline ig_dims rgb(int size) { return IG_DIMS(height(size), width(size), 3); }

enum { MOST_WIDTH = 5 << (LARGEST_SIZE / 2 - 2) };

/* What is left of a dimension without `before` elements at its start and `after` at its end. */
static inline ig_tensor *trim(ig_tensor *x, int dim, i64 before, i64 after) {
    return ig_slice_dim(x, dim, before, after ? -after : IG_END, 1);
}

/* One place of a dimension, which keeps size 1. */
static inline ig_tensor *at(ig_tensor *x, int dim, i64 place) {
    return ig_slice_dim(x, dim, place, place + 1, 1);
}

static inline i64 extent_of(const ig_tensor *x, int dim) { return ig_shape(x).values[dim]; }

#endif
