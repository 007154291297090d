/* Value ranges, and the value of an op on constants. */
#ifndef INGOT_FUSE_RANGE_H
#define INGOT_FUSE_RANGE_H

#include "graph/core/ops.h"

/* Bounds on the number that a value stands for. They hold even where a check has failed, because
 * loads that need no check rest on them. Floats get the range of a u64, which nothing narrows. */
typedef struct ig_interval {
    ig_wide low, high;
} ig_interval;

/* The dtype that kernels hold a dtype in. */
static inline ig_dtype ig_lane_dtype(ig_dtype dtype) { return dtype == IG_BOOL ? IG_U8 : dtype; }

extern const ig_interval ig_dtype_intervals[IG_F64 + 1];

static inline ig_interval ig_interval_of(ig_dtype dtype) { return ig_dtype_intervals[dtype]; }

static inline bool ig_interval_fits(ig_interval range, ig_dtype dtype) {
    return range.low >= ig_dtype_intervals[dtype].low &&
           range.high <= ig_dtype_intervals[dtype].high;
}

static inline ig_wide ig_interval_magnitude(ig_interval range) {
    return -range.low > range.high ? -range.low : range.high;
}

/* The bytes of the narrowest integer dtype that holds the range. */
static inline int ig_interval_width(ig_interval range) {
    ig_wide bits =
        range.low < 0 ? (~range.low | (range.high < 0 ? 0 : range.high)) * 2 : range.high;
    return bits <= UINT8_MAX ? 1 : bits <= UINT16_MAX ? 2 : bits <= UINT32_MAX ? 4 : 8;
}

static inline ig_interval ig_interval_union(ig_interval a, ig_interval b) {
    return (ig_interval){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

static inline ig_interval ig_interval_intersection(ig_interval a, ig_interval b) {
    return (ig_interval){a.low > b.low ? a.low : b.low, a.high < b.high ? a.high : b.high};
}

/* The range of the elements of `dtype` that the numbers in `range` wrap to. */
static inline ig_interval ig_interval_wrap(ig_interval range, ig_dtype dtype) {
    if (ig_interval_fits(range, dtype)) return range;
    ig_wide low = ig_true_value(dtype, ig_wrap_bits(dtype, (uint64_t)range.low));
    ig_interval moved = {low, low + (range.high - range.low)};
    return ig_interval_fits(moved, dtype) ? moved : ig_interval_of(dtype);
}

/* The same for numbers that saturate. */
ig_interval ig_interval_clamp(ig_interval range, ig_dtype dtype);

/* The range of a row of the op table over operands of the integer `dtype`: of the true result,
 * which `dtype` may not hold, and of what that wraps to. */
ig_interval ig_interval_unwrapped(ig_op op, ig_dtype dtype, ig_interval a, ig_interval b);
ig_interval ig_interval_apply(ig_op op, ig_dtype dtype, ig_interval a, ig_interval b);

/* The true range of a number's product with itself. */
ig_interval ig_interval_square(ig_interval range);

/* The range of what `combine` makes of between `fewest` and `most` elements in `range`. */
ig_interval ig_interval_accumulate(ig_op combine, ig_dtype dtype, ig_interval range, int64_t fewest,
                                   int64_t most);

/* A row of the op table on constants of a `dtype` in its domain. */
ig_bits ig_fold(ig_op op, ig_dtype dtype, ig_bits a, ig_bits b);

#endif
