/* What a tensor is, and ops that rearrange elements of any dtype. A negative dim counts from the
 * last. Views fuse into the ops that read them, so they copy nothing. */
#ifndef INGOT_SHAPE_H
#define INGOT_SHAPE_H

#include "types.h"

/* These evaluate nothing. For NULL they give rank 0, IG_NO_DTYPE, NULL and 0. */
IG_API ig_dims ig_shape(const ig_tensor *x);
IG_API ig_dtype ig_dtype_of(const ig_tensor *x);
IG_API ig_device *ig_device_of(const ig_tensor *x);
IG_API size_t ig_byte_count(const ig_tensor *x);

/* The same elements in row-major order. One size may be -1, for what the others leave. */
IG_API ig_tensor *ig_reshape(ig_tensor *x, ig_dims shape);
/* Removes a dimension of size 1. */
IG_API ig_tensor *ig_squeeze(ig_tensor *x, int dim);
/* Adds a dimension of size 1, which is the result's `dim`. */
IG_API ig_tensor *ig_unsqueeze(ig_tensor *x, int dim);
/* Broadcasts x to the shape; -1 keeps the size of a dimension that x has. */
IG_API ig_tensor *ig_expand(ig_tensor *x, ig_dims shape);

/* Dimension i of the result is dimension dims[i] of x. Each is named once. */
IG_API ig_tensor *ig_permute(ig_tensor *x, ig_dims dims);
/* Exchanges two dimensions. */
IG_API ig_tensor *ig_swap_dims(ig_tensor *x, int first, int second);
/* Reverses each of `dims`. None may be named twice. */
IG_API ig_tensor *ig_flip(ig_tensor *x, ig_dims dims);

/* A range (see ig_range) of each leading dimension. A step of 0 is refused. */
IG_API ig_tensor *ig_slice(ig_tensor *x, ig_slices slices);
IG_API ig_tensor *ig_slice_dim(ig_tensor *x, int dim, int64_t start, int64_t end, int64_t step);
/* x with that slice replaced by y, which broadcasts to the slice's shape. */
IG_API ig_tensor *ig_slice_assign(ig_tensor *x, ig_slices slices, ig_tensor *y);
/* Cuts x along dim into `count` parts, whose `sizes` add up to its size there. After a failure
 * every part is NULL. */
IG_API ig_status ig_split(ig_tensor *x, int dim, const int64_t *sizes, size_t count,
                          ig_tensor **parts);
/* Every whole window of `size` elements along dim, `step` apart. dim counts the windows, and each
 * lies along a new last dimension. */
IG_API ig_tensor *ig_unfold(ig_tensor *x, int dim, int64_t size, int64_t step);

/* Tiles the whole dimension: [a b] becomes [a b a b]. `times` may be 0. */
IG_API ig_tensor *ig_repeat_dim(ig_tensor *x, int dim, int64_t times);
/* Moves each element `shift` places up along dim, wrapping round. `shift` may be negative. */
IG_API ig_tensor *ig_roll(ig_tensor *x, int dim, int64_t shift);

/* Joins one or more tensors along dim. Their dtypes, devices and other sizes are the same. */
IG_API ig_tensor *ig_cat(int dim, ig_tensor *const *tensors, size_t count);
/* Joins one or more tensors of one shape along a new dimension, which is the result's `dim`. */
IG_API ig_tensor *ig_stack(int dim, ig_tensor *const *tensors, size_t count);

/* Adds before[d] and after[d] elements at the ends of every dimension d: `value`, copies of the
 * nearest element, or those from the other end. No width is negative; any may exceed the size. */
IG_API ig_tensor *ig_pad(ig_tensor *x, ig_dims before, ig_dims after, ig_scalar value);
IG_API ig_tensor *ig_pad_edge(ig_tensor *x, ig_dims before, ig_dims after);
IG_API ig_tensor *ig_pad_wrap(ig_tensor *x, ig_dims before, ig_dims after);

/* The same with mirror images that do not repeat the edge, as NumPy's "reflect" and OpenCV's
 * BORDER_REFLECT_101 do: [a b c] becomes [c b a b c b a]. */
IG_API ig_tensor *ig_pad_reflect(ig_tensor *x, ig_dims before, ig_dims after);

#ifndef __cplusplus
#define ig_pad(x, before, after, value) ig_pad(x, before, after, IG_SCALAR(value))
#endif

#endif
