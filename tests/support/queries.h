/* Columns of i64 keys that are spread in awkward ways, and queries of two such columns. */
#ifndef INGOT_TESTS_SUPPORT_QUERIES_H
#define INGOT_TESTS_SUPPORT_QUERIES_H

#include <stdlib.h>

#include "tests/support/noise.h"
#include "tests/support/tool.h"

typedef ig_tensor *T;

typedef enum spread {
    SPARSE,
    DENSE,
    HIGH_BITS,
    LOW_BITS,
    SKEWED,
    EXTREMES,
    OUTLIER,
    SPREADS
} spread;

static inline int64_t key_at(spread kind, uint64_t seed, int64_t row, int64_t rows) {
    uint64_t random = noise_at(seed, (uint64_t)row), id = random % (uint64_t)rows;
    switch (kind) {
    case SPARSE: return (int64_t)noise_at(0, id);
    case DENSE: return (int64_t)id - 100;
    case HIGH_BITS: return (int64_t)(id << 44);
    case LOW_BITS: return INT64_MIN + (int64_t)(id * 4099);
    case SKEWED: return (int64_t)noise_at(0, random >> 60 ? id % 20 : id);
    case EXTREMES: return (int64_t)((uint64_t)INT64_MAX * (id % 2) + id % 5 - 2);
    default: return row == 1 ? INT64_MAX : (int64_t)id;
    }
}

static inline T keys_of(ig_device *device, spread kind, uint64_t seed, int64_t rows) {
    int64_t *keys = resize(NULL, (size_t)rows, sizeof *keys);
    for (int64_t row = 0; row < rows; row++) keys[row] = key_at(kind, seed, row, rows);
    T x = ig_from_data(device, IG_I64, IG_DIMS(rows), keys, (size_t)rows * sizeof *keys);
    free(keys);
    return x;
}

typedef T query(T x, T y);

static inline T find(T x, T y) { return ig_find(x, y); }
static inline T find_narrow(T x, T y) { return ig_find(ig_cast(x, IG_U32), ig_cast(y, IG_U32)); }
static inline T search(T x, T y) {
    T sorted = ig_sort(ig_cast(x, IG_U64), 0, IG_ASCENDING);
    return ig_cat(0,
                  (T[]){ig_searchsorted(sorted, ig_cast(y, IG_U64), IG_LEFT),
                        ig_searchsorted(ig_sort(x, 0, IG_ASCENDING), y, IG_RIGHT)},
                  2);
}
static inline T search_unsorted(T x, T y) {
    return ig_sub(ig_searchsorted(x, y, IG_LEFT), ig_searchsorted(y, x, IG_RIGHT));
}
static inline T group(T x, T y) {
    (void)y;
    T inverse, values = ig_unique_with_inverse(x, &inverse);
    return ig_cat(0, (T[]){values, inverse}, 2);
}
static inline T order(T x, T y) {
    return ig_lexsort((T[]){ig_greater(x, y), x, y},
                      (ig_order[]){IG_DESCENDING, IG_ASCENDING, IG_DESCENDING}, 3);
}
static inline T filter(T x, T y) { return ig_mask_select(x, ig_lower(ig_div_scalar(y, 2), x)); }

#endif
