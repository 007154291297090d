/* The ops that are one affine index map over their input, and slice_assign, which writes through
 * one. */
#include <inttypes.h>

#include "graph/core/record.h"
#include "ingot/shape.h"

typedef struct layout {
    ig_dims shape;
    int64_t map[IG_MAP_WORDS];
} layout;

ig_dims ig_shape(const ig_tensor *x) {
    ig_dims shape = IG_NO_DIMS;
    if (x) ig_load_shape(&shape, x);
    return shape;
}

ig_dtype ig_dtype_of(const ig_tensor *x) { return x ? x->header.dtype : IG_NO_DTYPE; }

ig_device *ig_device_of(const ig_tensor *x) { return x ? x->device : NULL; }

size_t ig_byte_count(const ig_tensor *x) {
    return x ? (size_t)(x->count * ig_width(x->header.dtype)) : 0;
}

static int64_t *strides_of(layout *view) { return view->map + IG_VIEW_STRIDES; }

static inline void view_whole(layout *view, const ig_tensor *x) {
    ig_load_shape(&view->shape, x);
    view->map[IG_VIEW_OFFSET] = 0;
    ig_dense_strides(view->shape.rank, x->shape, strides_of(view));
}

static ig_tensor *record_layout(const char *name, ig_tensor *x, const layout *view) {
    return ig_record_map(name, x, &view->shape, view->map);
}

ig_tensor *ig_reshape(ig_tensor *x, ig_dims shape) {
    const char *name = "reshape";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_rank(name, shape.rank)) return NULL;
    ig_dims sized = shape;
    int open = -1;
    for (int dim = 0; dim < shape.rank; dim++) {
        if (shape.values[dim] >= 0) continue;
        if (shape.values[dim] != -1 || open >= 0)
            return ig_refuse(
                "reshape: %s cannot take shape %s; use sizes of 0 or more, and one -1 at most",
                ig_show(x).text, ig_show_dims(&shape).text);
        sized.values[open = dim] = 1;
    }
    int64_t count = ig_check_shape(name, &sized);
    if (count < 0) return NULL;
    if (open >= 0) {
        if (count == 0)
            return ig_refuse(
                "reshape: beside a 0, the -1 in %s could be any size for %s; write the size",
                ig_show_dims(&shape).text, ig_show(x).text);
        sized.values[open] = x->count / count;
        count *= sized.values[open];
    }
    if (count != x->count)
        return ig_refuse("reshape: %s cannot take shape %s; the sizes must multiply to %" PRId64,
                         ig_show(x).text, ig_show_dims(&shape).text, x->count);
    return ig_record_reshape(name, x, &sized);
}

ig_tensor *ig_squeeze(ig_tensor *x, int dim) {
    const char *name = "squeeze";
    int axis = ig_check_axis(name, x, dim);
    if (axis < 0) return NULL;
    if (x->shape[axis] != 1)
        return ig_refuse("squeeze: dim %d of %s does not have size 1; slice or reduce it first",
                         dim, ig_show(x).text);
    ig_dims shape = ig_shape(x);
    shape.rank--;
    for (int i = axis; i < shape.rank; i++) shape.values[i] = x->shape[i + 1];
    return ig_record_reshape(name, x, &shape);
}

ig_tensor *ig_unsqueeze(ig_tensor *x, int dim) {
    const char *name = "unsqueeze";
    if (!x) return ig_refuse_null(name);
    ig_dims shape = ig_shape(x);
    int axis = ig_check_dim(name, x, ++shape.rank, dim);
    if (axis < 0 || !ig_check_rank(name, shape.rank)) return NULL;
    shape.values[axis] = 1;
    for (int i = axis + 1; i < shape.rank; i++) shape.values[i] = x->shape[i - 1];
    return ig_record_reshape(name, x, &shape);
}

ig_tensor *ig_expand(ig_tensor *x, ig_dims shape) {
    const char *name = "expand";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_rank(name, shape.rank)) return NULL;
    int64_t dense[IG_MAX_RANK] = {0}, map[IG_MAP_WORDS] = {0};
    ig_dense_strides(x->header.rank, x->shape, dense);
    int added = shape.rank - x->header.rank;
    for (int dim = added > 0 ? added : 0; dim < shape.rank; dim++) {
        int64_t size = x->shape[dim - added];
        if (shape.values[dim] == -1) shape.values[dim] = size;
        if (size != 1) map[IG_VIEW_STRIDES + dim] = dense[dim - added];
    }
    if (ig_check_shape(name, &shape) < 0 || !ig_check_expands(name, x, &shape)) return NULL;
    return ig_record_map(name, x, &shape, map);
}

ig_tensor *ig_permute(ig_tensor *x, ig_dims dims) {
    const char *name = "permute";
    if (ig_check_axes(name, x, &dims) < 0) return NULL;
    if (dims.rank != x->header.rank)
        return ig_refuse("permute: %s leaves out a dimension of %s; name each once",
                         ig_show_dims(&dims).text, ig_show(x).text);
    return ig_record_permute(name, x, dims.values);
}

ig_tensor *ig_swap_dims(ig_tensor *x, int first, int second) {
    const char *name = "swap_dims";
    int one = ig_check_axis(name, x, first);
    int other = one < 0 ? -1 : ig_check_axis(name, x, second);
    if (other < 0) return NULL;
    int64_t axes[IG_MAX_RANK];
    for (int dim = 0; dim < IG_MAX_RANK; dim++) axes[dim] = dim;
    axes[one] = other;
    axes[other] = one;
    return ig_record_permute(name, x, axes);
}

static int64_t clamp_bound(int64_t bound, int64_t size) {
    if (bound < 0) return bound < -size ? 0 : bound + size;
    return bound < size ? bound : size;
}

/* Cuts one axis down to a range whose step is not 0. A step that is never taken is left out of the
 * stride, as it may be of any size. */
static inline void narrow(layout *view, int axis, ig_range range) {
    int64_t size = view->shape.values[axis];
    int64_t start = clamp_bound(range.start, size), end = clamp_bound(range.end, size);
    if (start >= end) {
        view->shape.values[axis] = 0;
        return;
    }
    int64_t steps = (end - start - 1) / range.step;
    view->shape.values[axis] = (steps < 0 ? -steps : steps) + 1;
    view->map[IG_VIEW_OFFSET] += (range.step > 0 ? start : end - 1) * strides_of(view)[axis];
    if (steps) strides_of(view)[axis] *= range.step;
}

ig_tensor *ig_flip(ig_tensor *x, ig_dims dims) {
    const char *name = "flip";
    if (ig_check_axes(name, x, &dims) < 0) return NULL;
    layout view;
    view_whole(&view, x);
    for (int i = 0; i < dims.rank; i++)
        narrow(&view, (int)dims.values[i], (ig_range){0, IG_END, -1});
    return record_layout(name, x, &view);
}

static bool check_step(const char *name, const ig_tensor *x, int axis, int64_t step) {
    if (step == 0)
        ig_refuse("%s: the step for dim %d of %s is 0; use 1 for every element", name, axis,
                  ig_show(x).text);
    return step != 0;
}

static bool slice_layout(const char *name, const ig_tensor *x, const ig_slices *slices,
                         layout *view) {
    if (slices->rank < 0 || slices->rank > x->header.rank) {
        ig_refuse("%s: %d ranges do not suit %s; give at most one for each dimension", name,
                  slices->rank, ig_show(x).text);
        return false;
    }
    view_whole(view, x);
    for (int axis = 0; axis < slices->rank; axis++) {
        if (!check_step(name, x, axis, slices->ranges[axis].step)) return false;
        narrow(view, axis, slices->ranges[axis]);
    }
    return true;
}

ig_tensor *ig_slice(ig_tensor *x, ig_slices slices) {
    const char *name = "slice";
    if (!x) return ig_refuse_null(name);
    layout view;
    return slice_layout(name, x, &slices, &view) ? record_layout(name, x, &view) : NULL;
}

ig_tensor *ig_slice_dim(ig_tensor *x, int dim, int64_t start, int64_t end, int64_t step) {
    const char *name = "slice_dim";
    int axis = ig_check_axis(name, x, dim);
    if (axis < 0 || !check_step(name, x, axis, step)) return NULL;
    layout view;
    view_whole(&view, x);
    narrow(&view, axis, (ig_range){start, end, step});
    return record_layout(name, x, &view);
}

ig_tensor *ig_slice_assign(ig_tensor *x, ig_slices slices, ig_tensor *y) {
    const char *name = "slice_assign";
    if (!x || !y) return ig_refuse_null(name);
    layout view;
    if (!ig_check_alike(name, x, y) || !slice_layout(name, x, &slices, &view) ||
        !ig_check_expands(name, y, &view.shape))
        return NULL;
    int rank = x->header.rank;
    ig_composite composite = ig_composite_begin(name, x->device);
    bool sized =
        y->header.rank == rank && y->count == ig_product(view.shape.values, 0, rank) && y->count;
    ig_tensor *part = sized ? y : ig_expand(y, view.shape);
    return ig_composite_end(composite, ig_record_assign(name, x, part, view.map));
}

ig_tensor *ig_unfold(ig_tensor *x, int dim, int64_t size, int64_t step) {
    const char *name = "unfold";
    int axis = ig_check_axis(name, x, dim);
    if (axis < 0 || !ig_check_rank(name, x->header.rank + 1)) return NULL;
    if (size < 1 || step < 1)
        return ig_refuse("unfold: windows of size %" PRId64 " and step %" PRId64
                         " over %s; both must be 1 or more",
                         size, step, ig_show(x).text);
    layout view;
    view_whole(&view, x);
    int last = view.shape.rank++;
    int64_t windows = size > x->shape[axis] ? 0 : (x->shape[axis] - size) / step + 1;
    view.shape.values[last] = size;
    strides_of(&view)[last] = strides_of(&view)[axis];
    view.shape.values[axis] = windows;
    if (windows > 1) strides_of(&view)[axis] *= step;
    return ig_check_shape(name, &view.shape) < 0 ? NULL : record_layout(name, x, &view);
}
