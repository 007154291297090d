/* Reductions, scans and matrix products, of bool, integers, f32 and f64.
 *
 * A whole reduction has shape [1]. A `_dim` or `_dims` reduction keeps each dimension that it
 * reduces, with size 1. A negative dim counts from the last, and none may be named twice. An op
 * that takes a `dtype` converts its operands to that dtype. Integers wrap in it, so a wider one
 * gives the true result. Among floats, a NaN is both the largest and the smallest. Long
 * sums of f32 do not drift, and no partial product overflows or underflows. The roundings of a
 * float matmul depend on the CPU's instruction set. */
#ifndef INGOT_REDUCE_H
#define INGOT_REDUCE_H

#include "types.h"

/* 0 over no elements. */
IG_API ig_tensor *ig_sum(ig_tensor *x, ig_dtype dtype);
IG_API ig_tensor *ig_sum_dim(ig_tensor *x, int dim, ig_dtype dtype);
IG_API ig_tensor *ig_sum_dims(ig_tensor *x, ig_dims dims, ig_dtype dtype);

/* 1 over no elements. */
IG_API ig_tensor *ig_prod(ig_tensor *x, ig_dtype dtype);
IG_API ig_tensor *ig_prod_dim(ig_tensor *x, int dim, ig_dtype dtype);
IG_API ig_tensor *ig_prod_dims(ig_tensor *x, ig_dims dims, ig_dtype dtype);

/* The exact sum over the count, rounded toward zero, in x's dtype; of floats, the sum over the
 * count. Refused over no elements. */
IG_API ig_tensor *ig_mean(ig_tensor *x);
IG_API ig_tensor *ig_mean_dim(ig_tensor *x, int dim);
IG_API ig_tensor *ig_mean_dims(ig_tensor *x, ig_dims dims);

/* Refused over no elements. */
IG_API ig_tensor *ig_max(ig_tensor *x);
IG_API ig_tensor *ig_max_dim(ig_tensor *x, int dim);
IG_API ig_tensor *ig_max_dims(ig_tensor *x, ig_dims dims);
IG_API ig_tensor *ig_min(ig_tensor *x);
IG_API ig_tensor *ig_min_dim(ig_tensor *x, int dim);
IG_API ig_tensor *ig_min_dims(ig_tensor *x, ig_dims dims);

/* The first place of the largest or smallest along dim, as i64. Refused over no elements. */
IG_API ig_tensor *ig_argmax(ig_tensor *x, int dim);
IG_API ig_tensor *ig_argmin(ig_tensor *x, int dim);
/* The values, with their places in `*indices`, which is set to NULL on failure. */
IG_API ig_tensor *ig_max_dim_with_indices(ig_tensor *x, int dim, ig_tensor **indices);
IG_API ig_tensor *ig_min_dim_with_indices(ig_tensor *x, int dim, ig_tensor **indices);

/* Whether any element is not 0, as bool; false over no elements. */
IG_API ig_tensor *ig_any(ig_tensor *x);
IG_API ig_tensor *ig_any_dim(ig_tensor *x, int dim);
IG_API ig_tensor *ig_any_dims(ig_tensor *x, ig_dims dims);

/* Whether no element is 0, as bool; true over no elements. */
IG_API ig_tensor *ig_all(ig_tensor *x);
IG_API ig_tensor *ig_all_dim(ig_tensor *x, int dim);
IG_API ig_tensor *ig_all_dims(ig_tensor *x, ig_dims dims);

/* Running results along dim, each including its own element. They have x's shape. */
IG_API ig_tensor *ig_cumsum(ig_tensor *x, int dim, ig_dtype dtype);
IG_API ig_tensor *ig_cumprod(ig_tensor *x, int dim, ig_dtype dtype);
IG_API ig_tensor *ig_cummin(ig_tensor *x, int dim);
IG_API ig_tensor *ig_cummax(ig_tensor *x, int dim);

/* e^x over its sum along dim, and the logarithm of that, in x's shape. x is f32 or f64, and no
 * finite x overflows. An element of -inf has no weight; a row of nothing else is NaN. */
IG_API ig_tensor *ig_softmax(ig_tensor *x, int dim);
IG_API ig_tensor *ig_log_softmax(ig_tensor *x, int dim);

/* [..., rows, depth] x [..., depth, columns], with the leading dimensions broadcast. Both have
 * rank 2 or more, and their dtypes may differ. They may be f16 or bf16, although `dtype` may not.
 */
IG_API ig_tensor *ig_matmul(ig_tensor *x, ig_tensor *y, ig_dtype dtype);

#endif
