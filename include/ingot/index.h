/* Reading and writing at places that a tensor names.
 *
 * Indices may have any integer dtype. One outside [0, size) is a fault: the read fails with
 * IG_DATA_FAULT. No op changes x; the scatters give a new tensor. */
#ifndef INGOT_INDEX_H
#define INGOT_INDEX_H

#include "types.h"

/* PyTorch's gather: for dim 0, result[i][j] = x[indices[i][j]][j]. The indices have x's rank and
 * are no larger than x in the other dimensions. The result has their shape. */
IG_API ig_tensor *ig_gather(ig_tensor *x, int dim, ig_tensor *indices);
/* NumPy's take: the slices of x along dim that the indices name. In the result, the indices'
 * dimensions stand in the place of dim. */
IG_API ig_tensor *ig_select(ig_tensor *x, int dim, ig_tensor *indices);
/* The last dimension of the indices holds coordinates in the first k dimensions of x. The result's
 * shape is the indices' other dimensions and then x's other dimensions. */
IG_API ig_tensor *ig_gather_nd(ig_tensor *x, ig_tensor *indices);

/* What a scatter does with each value. All that meet at one place count, and so does x's own
 * element, except under IG_UPDATE_SET, where the last wins. Only that takes f16 and bf16. */
typedef enum ig_update {
    IG_UPDATE_SET,
    IG_UPDATE_ADD, /* wraps; on bool it is or */
    IG_UPDATE_MIN,
    IG_UPDATE_MAX
} ig_update;

/* x, updated by y at the places that ig_gather would read. y broadcasts to the indices' shape. */
IG_API ig_tensor *ig_scatter(ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y,
                             ig_update update);
/* ig_scatter with IG_UPDATE_ADD. */
IG_API ig_tensor *ig_scatter_add(ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y);
/* x, with y added at the places that ig_select would read. y broadcasts to that op's shape. */
IG_API ig_tensor *ig_select_add(ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y);
/* x, updated by y at the places that ig_gather_nd would read. y broadcasts to that op's shape. */
IG_API ig_tensor *ig_scatter_nd(ig_tensor *x, ig_tensor *indices, ig_tensor *y, ig_update update);

/* How often each of 0 to bins - 1 occurs in x, as i64 of shape [bins]. Other values fault. */
IG_API ig_tensor *ig_bincount(ig_tensor *x, int64_t bins);

/* The shapes of the rest depend on the data, so they evaluate x, the mask or the counts, and wait.
 */

/* The coordinates of the elements that are not 0, in row-major order, as i64 [found, rank]. */
IG_API ig_tensor *ig_nonzero(ig_tensor *x);
/* The elements of x where the bool mask is true, in row-major order, with rank 1. The two
 * broadcast. */
IG_API ig_tensor *ig_mask_select(ig_tensor *x, ig_tensor *mask);
/* NumPy's repeat: each slice of x along dim, as many times over as its own count. The counts have
 * any integer dtype and rank 1, with one for each slice or one for all. None may be negative. */
IG_API ig_tensor *ig_repeat_each(ig_tensor *x, int dim, ig_tensor *counts);

#endif
