/* Convolution and pooling, spelt as a user would: pad, unfold, and then multiply or reduce. */
#include "ingot/windows.h"

#include <inttypes.h>
#include <math.h>

#include "graph/core/record.h"
#include "ingot/elementwise.h"
#include "ingot/reduce.h"
#include "ingot/shape.h"

enum { MOST_SPATIAL = 3 };

/* Checked arguments, with their defaults filled in. */
typedef struct placement {
    int first, rank; /* of x's spatial dimensions */
    ig_dims taps;
    ig_windows windows;
} placement;

static bool fill_in(const char *name, const char *what, ig_dims *list, int rank, int64_t least) {
    if (list->rank != 0 && list->rank != rank) {
        ig_refuse("%s: %d %s do not suit %d spatial dimensions; give one for each, or none", name,
                  list->rank, what, rank);
        return false;
    }
    for (int dim = 0; dim < rank; dim++) {
        if (!list->rank) list->values[dim] = least;
        if (list->values[dim] >= least && list->values[dim] <= IG_MAX_ELEMENTS) continue;
        ig_refuse("%s: %s must be from %" PRId64 " to 2^40, not %" PRId64, name, what, least,
                  list->values[dim]);
        return false;
    }
    list->rank = rank;
    return true;
}

static ig_wide span_of(const placement *self, int dim) {
    return (ig_wide)self->windows.dilations.values[dim] * (self->taps.values[dim] - 1) + 1;
}

static bool check_placement(const char *name, const ig_tensor *x, placement *self) {
    int rank = self->rank = self->taps.rank;
    self->first = x->header.rank - 1 - rank;
    if (rank < 1 || rank > MOST_SPATIAL || self->first < 0 || self->first > 1) {
        ig_refuse(
            "%s: windows of rank %d do not suit %s; it must be [spatial..., channels] with 1 to "
            "3 spatial dimensions, after at most one batch dimension",
            name, rank, ig_show(x).text);
        return false;
    }
    ig_windows *windows = &self->windows;
    if (!fill_in(name, "window sizes", &self->taps, rank, 1) ||
        !fill_in(name, "strides", &windows->strides, rank, 1) ||
        !fill_in(name, "dilations", &windows->dilations, rank, 1) ||
        !fill_in(name, "widths before", &windows->before, rank, 0) ||
        !fill_in(name, "widths after", &windows->after, rank, 0))
        return false;
    for (int dim = 0; dim < rank; dim++) {
        if (span_of(self, dim) <= (ig_wide)x->shape[self->first + dim] +
                                      windows->before.values[dim] + windows->after.values[dim])
            continue;
        ig_refuse("%s: windows of %s with dilations %s are longer than dim %d of %s; pad it more",
                  name, ig_show_dims(&self->taps).text, ig_show_dims(&windows->dilations).text,
                  self->first + dim, ig_show(x).text);
        return false;
    }
    return true;
}

/* An unfold of one spatial dimension that takes only the taps, and puts them before the channels.
 * As a slice of whole spans, its gradient would be as large as those are. */
static ig_tensor *unfold_taps(ig_tensor *x, const placement *self, int dim) {
    if (!x) return NULL;
    const char *name = "unfold";
    ig_dims shape = ig_shape(x);
    int64_t strides[IG_MAX_RANK], step = self->windows.strides.values[dim];
    int axis = self->first + dim, taps = shape.rank - 1;
    ig_dense_strides(shape.rank++, shape.values, strides);
    shape.values[taps + 1] = shape.values[taps];
    shape.values[taps] = self->taps.values[dim];
    shape.values[axis] = (shape.values[axis] - (int64_t)span_of(self, dim)) / step + 1;
    strides[taps + 1] = 1;
    strides[taps] =
        shape.values[taps] > 1 ? strides[axis] * self->windows.dilations.values[dim] : 0;
    if (shape.values[axis] > 1) strides[axis] *= step;
    return ig_check_shape(name, &shape) < 0 ? NULL : ig_record_view(name, x, &shape, 0, strides);
}

/* [batch, spatial..., channels] to [batch, windows..., taps..., channels]. */
static ig_tensor *windows_of(ig_tensor *x, const placement *self, ig_scalar fill) {
    const ig_windows *windows = &self->windows;
    int channels = self->first + self->rank;
    ig_dims before = {.rank = channels + 1}, after = before;
    for (int dim = 0; dim < self->rank; dim++) {
        before.values[self->first + dim] = windows->before.values[dim];
        after.values[self->first + dim] = windows->after.values[dim];
    }
    x = ig_pad(x, before, after, fill);
    for (int dim = 0; dim < self->rank; dim++) x = unfold_taps(x, self, dim);
    return x;
}

static bool check_groups(const ig_tensor *x, const ig_tensor *weights, int64_t groups) {
    int64_t channels = x->shape[x->header.rank - 1];
    const int64_t *last = &weights->shape[weights->header.rank - 2];
    if (groups >= 1 && (ig_wide)last[0] * groups == channels && last[1] % groups == 0) return true;
    ig_refuse("conv: weights of %s do not suit %s in %" PRId64 " groups; they must be [taps..., "
              "channels / groups, outputs], with as many outputs for each group",
              ig_show(weights).text, ig_show(x).text, groups);
    return false;
}

/* Patches of [places, taps, groups, channels] and weights of [taps, channels, groups, outputs], to
 * [places, groups, outputs]. Where a group has one channel, a matmul would be too thin. */
static ig_tensor *weigh(ig_tensor *patches, ig_tensor *weights, ig_dtype dtype) {
    if (!patches || !weights) return NULL;
    int64_t places = patches->shape[0], groups = patches->shape[2], outputs = weights->shape[3];
    int64_t depth = weights->shape[0] * weights->shape[1];
    if (groups > 1 && weights->shape[1] == 1)
        return ig_sum_dim(ig_mul(ig_cast(patches, dtype), ig_cast(ig_squeeze(weights, 1), dtype)),
                          1, dtype);
    patches = ig_reshape(ig_permute(patches, IG_DIMS(2, 0, 1, 3)), IG_DIMS(groups, places, depth));
    weights = ig_reshape(ig_permute(weights, IG_DIMS(2, 0, 1, 3)), IG_DIMS(groups, depth, outputs));
    return ig_swap_dims(ig_matmul(patches, weights, dtype), 0, 1);
}

ig_tensor *ig_conv(ig_tensor *x, ig_tensor *weights, ig_windows windows, int64_t groups,
                   ig_dtype dtype) {
    const char *name = "conv";
    if (!x || !weights) return ig_refuse_null(name);
    placement where = {.taps = ig_shape(weights), .windows = windows};
    where.taps.rank = where.taps.rank > 2 ? where.taps.rank - 2 : 0;
    if (!ig_check_number_dtype(name, dtype) || !ig_check_same_device(name, x, weights) ||
        !check_placement(name, x, &where) || !check_groups(x, weights, groups))
        return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *patches = windows_of(x, &where, IG_SCALAR(0));
    if (!patches) return ig_composite_end(composite, NULL);

    ig_dims shape = ig_shape(patches);
    int64_t places = 1, taps = 1;
    int64_t channels = weights->shape[where.rank], outputs = weights->shape[where.rank + 1];
    shape.rank = where.first + where.rank;
    for (int dim = 0; dim < shape.rank; dim++) places *= shape.values[dim];
    for (int dim = 0; dim < where.rank; dim++) taps *= where.taps.values[dim];
    shape.values[shape.rank++] = outputs;
    patches = ig_reshape(patches, IG_DIMS(places, taps, groups, channels));
    weights = ig_reshape(weights, IG_DIMS(taps, channels, groups, outputs / groups));
    return ig_composite_end(composite, ig_reshape(weigh(patches, weights, dtype), shape));
}

static ig_tensor *pool(const char *name, ig_tensor *(*reduce)(ig_tensor *, ig_dims), ig_tensor *x,
                       placement *where, ig_scalar fill) {
    if (!where->windows.strides.rank) where->windows.strides = where->taps;
    if (!check_placement(name, x, where)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_dims taps = {.rank = where->rank};
    for (int dim = 0; dim < where->rank; dim++) taps.values[dim] = -2 - dim;
    ig_tensor *result = reduce(windows_of(x, where, fill), taps);
    for (int dim = 0; dim < where->rank; dim++) result = ig_squeeze(result, -2);
    return ig_composite_end(composite, result);
}

ig_tensor *ig_max_pool(ig_tensor *x, ig_dims sizes, ig_windows windows) {
    const char *name = "max_pool";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_number(name, x, true)) return NULL;
    ig_dtype dtype = x->header.dtype;
    return pool(name, ig_max_dims, x, &(placement){.taps = sizes, .windows = windows},
                ig_is_float(dtype) ? IG_SCALAR(-INFINITY) : IG_SCALAR((int64_t)ig_lowest(dtype)));
}

ig_tensor *ig_average_pool(ig_tensor *x, ig_dims sizes, ig_windows windows) {
    const char *name = "average_pool";
    if (!x) return ig_refuse_null(name);
    if (!ig_check_number(name, x, false)) return NULL;
    return pool(name, ig_mean_dims, x, &(placement){.taps = sizes, .windows = windows},
                IG_SCALAR(0));
}
