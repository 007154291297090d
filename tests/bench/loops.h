// What the hand-written loops share with loops_main.c, which times one table of them.
#ifndef INGOT_TESTS_BENCH_LOOPS_H
#define INGOT_TESTS_BENCH_LOOPS_H

#include <stddef.h>
#include <stdint.h>

typedef int8_t i8;
typedef uint8_t u8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;

extern void *in[4], *out, *spare;

#define UNUSED __attribute__((unused))
#define PRAGMA(text) _Pragma(#text)
#define SHARE(...) PRAGMA(omp parallel for if (n > 4096) __VA_ARGS__)
#define SHARE_SIMD(...) PRAGMA(omp parallel for simd if (parallel : n > 4096) __VA_ARGS__)

typedef struct {
    int bytes;
    uint32_t modulus;
    int times; // times * n elements are made
} Input;

#define WORKLOAD(name, ...)                                                                        \
    {                                                                                              \
#name, name, { __VA_ARGS__ }                                                               \
    }

typedef struct {
    const char *name;
    // Gets the element count and its square root, and returns the result's size in bytes.
    size_t (*run)(i64 n, i64 side);
    Input inputs[4];
} Loop;

extern const Loop loops[];
extern const size_t loop_count;

#endif
