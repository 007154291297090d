/* Tensors that need no data. Like every op, these record a node and run nothing.
 *
 * A shape has rank 0 to 8 and no negative size, and its non-zero sizes multiply to 2^40 at most. */
#ifndef INGOT_CREATE_H
#define INGOT_CREATE_H

#include "types.h"

/* Zeros, since no tensor shows stale memory. */
IG_API ig_tensor *ig_empty(ig_device *device, ig_dtype dtype, ig_dims shape);
/* Every element 0, and every element 1. */
IG_API ig_tensor *ig_zeros(ig_device *device, ig_dtype dtype, ig_dims shape);
IG_API ig_tensor *ig_ones(ig_device *device, ig_dtype dtype, ig_dims shape);
/* A value that the dtype cannot hold is refused; a float dtype rounds it. */
IG_API ig_tensor *ig_full(ig_device *device, ig_dtype dtype, ig_dims shape, ig_scalar value);

/* start, start + step, ... up to but not including end, in an integer dtype that holds each of
 * them. `step` may be negative, but not 0. In f32 or f64, element i is i * step + start. */
IG_API ig_tensor *ig_arange(ig_device *device, ig_dtype dtype, ig_scalar start, ig_scalar end,
                            ig_scalar step);

/* Random tensors come from Philox4x32-10, with the seed as its key and each element's row-major
 * place as its counter, so they are the same on every device and thread count. Tensors that must
 * be independent need different seeds. */

/* Uniform over every value of bool or an integer dtype, or over [0, 1) for f32 and f64. */
IG_API ig_tensor *ig_random(ig_device *device, ig_dtype dtype, ig_dims shape, uint64_t seed);
/* Uniform over [low, high), which the dtype must hold. */
IG_API ig_tensor *ig_random_uniform(ig_device *device, ig_dtype dtype, ig_dims shape, ig_scalar low,
                                    ig_scalar high, uint64_t seed);
/* 1 with the given probability, else 0, in any dtype. */
IG_API ig_tensor *ig_random_bernoulli(ig_device *device, ig_dtype dtype, ig_dims shape,
                                      double probability, uint64_t seed);
/* A normal variate. For an integer dtype it is rounded to the nearest and clamped, and the mean and
 * the deviation are below 2^53 in size. The tails end at 6.66 deviations. */
IG_API ig_tensor *ig_random_normal(ig_device *device, ig_dtype dtype, ig_dims shape, double mean,
                                   double deviation, uint64_t seed);

#ifndef __cplusplus
#define ig_full(device, dtype, shape, value) ig_full(device, dtype, shape, IG_SCALAR(value))
#define ig_arange(device, dtype, start, end, step)                                                 \
    ig_arange(device, dtype, IG_SCALAR(start), IG_SCALAR(end), IG_SCALAR(step))
#define ig_random_uniform(device, dtype, shape, low, high, seed)                                   \
    ig_random_uniform(device, dtype, shape, IG_SCALAR(low), IG_SCALAR(high), seed)
#endif

#endif
