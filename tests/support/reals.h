/* Float tensors from and against numbers that the tests work out in long double. */
#ifndef INGOT_TESTS_SUPPORT_REALS_H
#define INGOT_TESTS_SUPPORT_REALS_H

#include <float.h>

#include "tests/support/devices.h"
#include "tests/support/noise.h"

typedef struct limits {
    double epsilon, least, most; /* the least is normal */
    int bias;
} limits;

static inline limits limits_of(ig_dtype dtype) {
    return dtype == IG_F32 ? (limits){FLT_EPSILON, FLT_MIN, FLT_MAX, FLT_MAX_EXP - 1}
                           : (limits){DBL_EPSILON, DBL_MIN, DBL_MAX, DBL_MAX_EXP - 1};
}

static inline double rounded(ig_dtype dtype, long double x) {
    return dtype == IG_F32 ? (float)x : (double)x;
}

/* From 0 up to 1. */
static inline double fraction_at(uint64_t seed, uint64_t index) {
    return ldexp((double)(noise_at(seed, index) >> 11), -53);
}

static inline size_t count_of(ig_dims shape) {
    size_t count = 1;
    for (int dim = 0; dim < shape.rank; dim++) count *= (size_t)shape.values[dim];
    return count;
}

/* Evaluated, so that no cast joins the kernels under test. */
static inline ig_tensor *tensor_of(ig_dtype dtype, ig_dims shape, const double *values) {
    size_t bytes = count_of(shape) * sizeof *values;
    ig_tensor *x = ig_cast(ig_from_data(device, IG_F64, shape, values, bytes), dtype);
    data_of(x);
    return x;
}

/* The gradient by x of the sum of y times `weights`. */
static inline ig_tensor *pulled_back(ig_tensor *y, ig_tensor *weights, ig_tensor *x) {
    ig_tensor *slope;
    if (ig_gradients(ig_sum(ig_mul(y, weights), ig_dtype_of(y)), &x, 1, &slope) != IG_OK)
        fail_msg("%s", ig_error_message());
    return slope;
}

/* Whether `got` is what some number within `error` of `exact` rounds to, give or take a few of the
 * least subnormals. */
static inline bool is_within(ig_dtype dtype, double got, long double exact, long double error) {
    if (isnan(exact) || isinf(exact)) return isnan(exact) ? isnan(got) : got == exact;
    error += 4.0L * limits_of(dtype).least * limits_of(dtype).epsilon;
    return got >= rounded(dtype, exact - error) && got <= rounded(dtype, exact + error);
}

/* The devices that compile each kernel take fewer cases, to keep the suites quick. */
static inline bool device_compiles(void) {
    return strcmp(device_name, "cpu") != 0 && strcmp(device_name, "reference") != 0;
}

#endif
