/* What the image programs share: the helpers that the library lacks, and the choice of a pipeline.
 */
#ifndef INGOT_TESTS_BENCH_PROGRAMS_PIXELS_H
#define INGOT_TESTS_BENCH_PROGRAMS_PIXELS_H

#include "tests/bench/programs/harness.h"

static inline T i32(T x) { return ig_cast(x, IG_I32); }
static inline T u8(T x) { return ig_cast(x, IG_U8); }
static inline T saturate(T x) { return u8(ig_clamp(x, 0, 255)); }
static inline T shr(T x, int n) { return ig_bitwise_right_shift_scalar(x, n); }
static inline T round_shr(T x, int n) { return shr(ig_add_scalar(x, 1 << (n - 1)), n); }
static inline T iota(int64_t n) { return ig_arange(device, IG_I32, 0, n, 1); }
static inline T part(T x, int dim, int64_t at, int64_t n) {
    return ig_slice_dim(x, dim, at, at + n, 1);
}
static inline T crop(T x, int y0, int x0, int64_t h, int64_t w) {
    return part(part(x, 0, y0, h), 1, x0, w);
}
static inline T constants(ig_dims shape, const int32_t *v, size_t bytes) {
    return ig_from_data(device, IG_I32, shape, v, bytes);
}
static inline T edge(T x, int r) { return ig_pad_edge(x, IG_DIMS(r, r), IG_DIMS(r, r)); }
static inline T windows(T x, int n) { return ig_unfold(ig_unfold(x, 0, n, 1), 1, n, 1); }

/* OpenCV's BORDER_REFLECT_101. */
static inline T reflect_dim(T x, int dim, int r) {
    T parts[] = {ig_slice_dim(x, dim, 1, r + 1, -1), x, ig_slice_dim(x, dim, -r - 1, -1, -1)};
    return ig_cat(dim, parts, 3);
}
static inline T reflect(T x, int r) { return reflect_dim(reflect_dim(x, 0, r), 1, r); }

/* A filter along one dimension; NULL weights are all 1. */
static inline T fir(T x, int dim, const int *weights, int taps, int step) {
    int64_t n = size(x, dim) - taps + 1;
    T sum = NULL;
    for (int k = 0; k < taps; k++) {
        T tap = ig_slice_dim(x, dim, k, k + n, step);
        if (weights) tap = ig_mul_scalar(tap, weights[k]);
        sum = k ? ig_add(sum, tap) : tap;
    }
    return sum;
}

static inline T window_sum(T x, int dim, int n) {
    return ig_squeeze(ig_sum_dim(ig_unfold(x, dim, n, 1), -1, IG_I32), -1);
}

static const int binomial[] = {1, 4, 6, 4, 1};
static inline T smooth(T x, int step) {
    return round_shr(fir(fir(i32(reflect(x, 2)), 0, binomial, 5, step), 1, binomial, 5, step), 8);
}

typedef struct pipeline {
    const char *name;
    T (*record)(void);
} pipeline;

static T (*chosen)(void);
static inline table record_chosen(void) { return TABLE(chosen()); }

static inline void choose(const char *name, const pipeline *pipelines, size_t count) {
    for (size_t p = 0; p < count; p++)
        if (!strcmp(name, pipelines[p].name)) chosen = pipelines[p].record;
    if (!chosen) unknown_workload(name);
}

#endif
