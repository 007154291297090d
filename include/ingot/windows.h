/* Convolution and pooling, over 1 to 3 spatial dimensions.
 *
 * Channels come last: x is [spatial..., channels] or [batch, spatial..., channels], and so is the
 * result. For channels first, permute x and the result, which copies nothing. These ops record a
 * pad, windows and a matmul or a reduction, so they fuse and have gradients as those do. */
#ifndef INGOT_WINDOWS_H
#define INGOT_WINDOWS_H

#include "types.h"

/* How windows are placed. Each list has a value for each spatial dimension, or is empty:
 *
 *     (ig_windows){.strides = IG_DIMS(2, 2), .before = IG_DIMS(1, 1), .after = IG_DIMS(1, 1)}
 *
 * A window of k taps spans dilation * (k - 1) + 1 elements, which may not exceed the padded size.
 * There are (padded size - span) / stride + 1 of them. */
typedef struct ig_windows {
    ig_dims strides;       /* between windows; by default 1, or in pooling the window's sizes */
    ig_dims dilations;     /* between the taps of a window; by default 1 */
    ig_dims before, after; /* the padding; by default 0 */
} ig_windows;

/* The cross-correlation of x, padded with 0, and weights of [taps..., channels / groups, outputs].
 * The channels and the outputs are each cut into `groups` runs, and an output sees only its own
 * run: give 1 for a dense convolution, and the number of channels for a depthwise one. The dtypes
 * are as for ig_matmul. To pad with a zero point, call ig_pad first. */
IG_API ig_tensor *ig_conv(ig_tensor *x, ig_tensor *weights, ig_windows windows, int64_t groups,
                          ig_dtype dtype);

/* The largest element of each window of `sizes` taps. The padding is the dtype's lowest value. */
IG_API ig_tensor *ig_max_pool(ig_tensor *x, ig_dims sizes, ig_windows windows);

/* The same for the mean, as ig_mean rounds it. The padding is 0, and counts. */
IG_API ig_tensor *ig_average_pool(ig_tensor *x, ig_dims sizes, ig_windows windows);

#endif
