/* Sorting and searching, of bool (false first), integers, f32 and f64. NaN counts as the largest
 * float, and -0 as equal to +0.
 *
 * Sorts are stable in both directions, so ties go to the first index. Indices are i64. An op with
 * two results gives the second through `indices`, which is set to NULL if it fails. */
#ifndef INGOT_ORDER_H
#define INGOT_ORDER_H

#include "types.h"

typedef enum ig_order { IG_ASCENDING, IG_DESCENDING } ig_order;

/* The elements of x, in order along dim. */
IG_API ig_tensor *ig_sort(ig_tensor *x, int dim, ig_order order);
/* Where along dim each element of the sorted tensor came from. */
IG_API ig_tensor *ig_argsort(ig_tensor *x, int dim, ig_order order);
/* Both, from one sort. */
IG_API ig_tensor *ig_sort_with_indices(ig_tensor *x, int dim, ig_order order, ig_tensor **indices);

/* The k largest along dim, largest first. k is from 0 to the size. */
IG_API ig_tensor *ig_topk(ig_tensor *x, int dim, int64_t k);
IG_API ig_tensor *ig_argtopk(ig_tensor *x, int dim, int64_t k);
IG_API ig_tensor *ig_topk_with_indices(ig_tensor *x, int dim, int64_t k, ig_tensor **indices);

/* The k smallest along dim, smallest first. */
IG_API ig_tensor *ig_bottomk(ig_tensor *x, int dim, int64_t k);
IG_API ig_tensor *ig_argbottomk(ig_tensor *x, int dim, int64_t k);
IG_API ig_tensor *ig_bottomk_with_indices(ig_tensor *x, int dim, int64_t k, ig_tensor **indices);

typedef enum ig_side { IG_LEFT, IG_RIGHT } ig_side;

/* For each value, how many elements of `sorted` are lower (IG_LEFT), or lower or equal (IG_RIGHT).
 * `sorted` ascends along its last dimension, which is not checked. It has rank 1, or else the same
 * sizes as `values` in all but that dimension, and each row of values searches its own row. */
IG_API ig_tensor *ig_searchsorted(ig_tensor *sorted, ig_tensor *values, ig_side side);

/* Each key's first place in `table`, or -1: i64, with the keys' shape. The table has rank 1, any
 * order, and the keys' dtype. Every NaN finds every other. Nothing is evaluated. */
IG_API ig_tensor *ig_find(ig_tensor *table, ig_tensor *keys);

/* The stable argsort of the rows of a table, whose columns are `count` keys of rank 1 and one
 * length. keys[0] decides first. Their dtypes may differ. NULL `orders` means all ascending.
 *
 * Keys of over 32 bits in all are packed by their ranges, so this evaluates them, and waits; unless
 * they are computed from a placeholder. */
IG_API ig_tensor *ig_lexsort(ig_tensor *const *keys, const ig_order *orders, size_t count);

/* The distinct elements of x, ascending, with rank 1. That shape depends on the data, so this
 * evaluates x, and waits. */
IG_API ig_tensor *ig_unique(ig_tensor *x);
/* The same, and each element's place among them: i64, with x's shape. That is left pending. */
IG_API ig_tensor *ig_unique_with_inverse(ig_tensor *x, ig_tensor **inverse);

#endif
