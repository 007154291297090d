#include "ingot/index.h"

#include <inttypes.h>
#include <string.h>

#include "graph/core/record.h"
#include "ingot/create.h"
#include "ingot/elementwise.h"
#include "ingot/shape.h"

/* The places in x that an op reads or writes: for each coordinate j of `shape`, the one at
 * index[j] * step + j . strides. Only those that differ along `axis` alone can be the same. */
typedef struct places {
    ig_dims shape;
    int axis;
    int64_t limit, step, strides[IG_MAX_RANK];
} places;

static bool check_indices(const char *name, const ig_tensor *x, const ig_tensor *indices) {
    if (!x || !indices) {
        ig_fail_null(name);
        return false;
    }
    if (ig_is_integer(indices->header.dtype)) return ig_check_same_device(name, x, indices);
    ig_refuse("%s: the indices are %s; cast them to an integer dtype", name, ig_show(indices).text);
    return false;
}

/* Fills in all but the shape, for indices along one dimension of x. */
static bool places_along(const char *name, const ig_tensor *x, int dim, const ig_tensor *indices,
                         places *at) {
    if (!check_indices(name, x, indices)) return false;
    int axis = ig_check_axis(name, x, dim);
    if (axis < 0) return false;
    *at = (places){.axis = axis, .limit = x->shape[axis]};
    ig_dense_strides(x->header.rank, x->shape, at->strides);
    at->step = at->strides[axis];
    at->strides[axis] = 0;
    return true;
}

static bool gather_places(const char *name, const ig_tensor *x, int dim, const ig_tensor *indices,
                          places *at) {
    if (!places_along(name, x, dim, indices, at)) return false;
    at->shape = ig_shape(indices);
    bool fits = indices->header.rank == x->header.rank;
    for (int axis = 0; fits && axis < x->header.rank; axis++)
        fits = axis == at->axis || indices->shape[axis] <= x->shape[axis];
    if (!fits)
        ig_refuse(
            "%s: indices %s do not suit dim %d of %s; they need its rank, and no larger sizes in "
            "the other dimensions",
            name, ig_show(indices).text, dim, ig_show(x).text);
    return fits;
}

/* The places of a select take its indices as one line. `shape` is the same places as the caller
 * sees them. */
static bool select_places(const char *name, const ig_tensor *x, int dim, const ig_tensor *indices,
                          places *at, ig_dims *shape) {
    if (!places_along(name, x, dim, indices, at) ||
        !ig_check_rank(name, x->header.rank - 1 + indices->header.rank))
        return false;
    at->shape = *shape = ig_shape(x);
    at->shape.values[at->axis] = indices->count;
    shape->rank = at->axis;
    for (int i = 0; i < indices->header.rank; i++) shape->values[shape->rank++] = indices->shape[i];
    for (int i = at->axis + 1; i < x->header.rank; i++) shape->values[shape->rank++] = x->shape[i];
    return ig_check_shape(name, shape) >= 0;
}

/* The indices in their order, laid along the axis and repeated along the others. */
static ig_tensor *spread(const char *name, ig_tensor *indices, const places *at) {
    if (!indices || (at->shape.rank == 1 && indices->header.rank == 1)) return indices;
    int64_t strides[IG_MAX_RANK] = {0};
    strides[at->axis] = 1;
    return ig_record_view(name, indices, &at->shape, 0, strides);
}

static ig_tensor *record_gather(const char *name, ig_tensor *x, ig_tensor *index,
                                const places *at) {
    return ig_record_gather(name, x, index, &at->shape, at->limit, at->step, at->strides);
}

ig_tensor *ig_gather(ig_tensor *x, int dim, ig_tensor *indices) {
    const char *name = "gather";
    places at;
    return gather_places(name, x, dim, indices, &at) ? record_gather(name, x, indices, &at) : NULL;
}

ig_tensor *ig_select(ig_tensor *x, int dim, ig_tensor *indices) {
    const char *name = "select";
    places at;
    ig_dims shape;
    if (!select_places(name, x, dim, indices, &at, &shape)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *slices = record_gather(name, x, spread(name, indices, &at), &at);
    if (indices->header.rank != 1) slices = ig_record_reshape(name, slices, &shape);
    return ig_composite_end(composite, slices);
}

static bool check_update(const char *name, const ig_tensor *x, const ig_tensor *y,
                         const ig_dims *shape, ig_update update) {
    if ((unsigned)update > IG_UPDATE_MAX) {
        ig_refuse("%s: %d is not an update; pass one such as IG_UPDATE_SET", name, (int)update);
        return false;
    }
    return (update == IG_UPDATE_SET || ig_check_number(name, x, true)) &&
           ig_check_alike(name, x, y) && ig_check_expands(name, y, shape);
}

static ig_tensor *record_scatter(const char *name, ig_tensor *x, ig_tensor *index, ig_tensor *y,
                                 const places *at, ig_update update) {
    static const ig_op accumulators[] = {[IG_UPDATE_SET] = IG_OP_STORE,
                                         [IG_UPDATE_ADD] = IG_OP_ADD,
                                         [IG_UPDATE_MIN] = IG_OP_MINIMUM,
                                         [IG_UPDATE_MAX] = IG_OP_MAXIMUM};
    if (!x) return NULL;
    if (x->header.dtype == IG_BOOL && update == IG_UPDATE_ADD) update = IG_UPDATE_MAX;
    int64_t parameters[IG_SCATTER_STRIDES + IG_MAX_RANK] = {[IG_SCATTER_OP] = accumulators[update],
                                                            [IG_SCATTER_AXIS] = at->axis,
                                                            [IG_SCATTER_LIMIT] = at->limit,
                                                            [IG_SCATTER_STEP] = at->step};
    memcpy(parameters + IG_SCATTER_STRIDES, at->strides, sizeof at->strides);
    return ig_record_scatter(name, x, index, y, parameters);
}

static ig_tensor *scatter(const char *name, ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y,
                          ig_update update) {
    if (!y) return ig_refuse_null(name);
    places at;
    if (!gather_places(name, x, dim, indices, &at) || !check_update(name, x, y, &at.shape, update))
        return NULL;
    return record_scatter(name, x, indices, y, &at, update);
}

ig_tensor *ig_scatter(ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y, ig_update update) {
    return scatter("scatter", x, dim, indices, y, update);
}

ig_tensor *ig_scatter_add(ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y) {
    return scatter("scatter_add", x, dim, indices, y, IG_UPDATE_ADD);
}

ig_tensor *ig_select_add(ig_tensor *x, int dim, ig_tensor *indices, ig_tensor *y) {
    const char *name = "select_add";
    if (!y) return ig_refuse_null(name);
    places at;
    ig_dims shape;
    if (!select_places(name, x, dim, indices, &at, &shape) ||
        !check_update(name, x, y, &shape, IG_UPDATE_ADD))
        return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *index = spread(name, indices, &at);
    if (indices->header.rank != 1) y = ig_record_reshape(name, ig_expand(y, shape), &at.shape);
    return ig_composite_end(composite, record_scatter(name, x, index, y, &at, IG_UPDATE_ADD));
}

ig_tensor *ig_bincount(ig_tensor *x, int64_t bins) {
    const char *name = "bincount";
    if (!check_indices(name, x, x) || ig_check_shape(name, &IG_DIMS(bins)) < 0) return NULL;
    places at = {.shape = IG_DIMS(x->count), .limit = bins, .step = 1};
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *zeros = ig_record_constant(name, x->device, IG_I64, &IG_DIMS(bins), 0);
    ig_tensor *ones = ig_record_constant(name, x->device, IG_I64, &at.shape, 1);
    ig_tensor *index = ig_record_reshape(name, x, &at.shape);
    return ig_composite_end(composite,
                            record_scatter(name, zeros, index, ones, &at, IG_UPDATE_ADD));
}

/* The places of an `_nd` op are a matrix: a row for each tuple of coordinates, and a column for
 * each element of the slice that a tuple names. `shape` is the same places as the caller sees
 * them. */
static bool tuple_places(const char *name, const ig_tensor *x, const ig_tensor *indices, places *at,
                         ig_dims *shape) {
    if (!check_indices(name, x, indices)) return false;
    int last = indices->header.rank - 1, rank = x->header.rank;
    if (last < 0 || indices->shape[last] < 1 || indices->shape[last] > rank) {
        ig_refuse(
            "%s: indices %s do not suit %s; their last size counts coordinates, from 1 to its rank",
            name, ig_show(indices).text, ig_show(x).text);
        return false;
    }
    int depth = (int)indices->shape[last];
    if (!ig_check_rank(name, last + rank - depth)) return false;
    *shape = ig_shape(indices);
    shape->rank = last;
    for (int dim = depth; dim < rank; dim++) shape->values[shape->rank++] = x->shape[dim];
    int64_t slice = ig_product(x->shape, depth, rank);
    *at = (places){.shape = IG_DIMS(indices->count / depth, slice),
                   .limit = ig_product(x->shape, 0, depth),
                   .step = slice,
                   .strides = {0, 1}};
    return ig_check_shape(name, shape) >= 0;
}

/* Gives the coordinates as they are, by way of a gather that faults on any outside [0, size). */
static ig_tensor *checked_coordinates(const char *name, ig_tensor *coordinates, int64_t size) {
    if (!coordinates) return NULL;
    ig_tensor *all = ig_arange(coordinates->device, IG_I64, 0, size, 1);
    places at = {.shape = ig_shape(coordinates), .limit = size, .step = 1};
    return record_gather(name, all, coordinates, &at);
}

/* Each tuple's place among the slices of `table`, which is x but may have one copy of a broadcast.
 * Each coordinate is checked, as it could otherwise carry into its neighbour and name a valid
 * slice. */
static ig_tensor *tuple_index(const char *name, const ig_tensor *x, const ig_tensor *table,
                              ig_tensor *indices, const places *at) {
    int64_t depth = indices->shape[indices->header.rank - 1];
    if (depth == 1)
        return spread(name, ig_record_reshape(name, indices, &IG_DIMS(indices->count)), at);
    ig_tensor *index = NULL;
    for (int64_t dim = 0; dim < depth; dim++) {
        ig_tensor *column =
            ig_record_view(name, indices, &IG_DIMS(at->shape.values[0]), dim, &depth);
        ig_tensor *coordinate =
            at->step ? checked_coordinates(name, column, x->shape[dim]) : ig_cast(column, IG_I64);
        if (table->shape[dim] < x->shape[dim]) coordinate = ig_mul_scalar(coordinate, 0);
        index = dim ? ig_add(ig_mul_scalar(index, table->shape[dim]), coordinate) : coordinate;
    }
    return spread(name, index, at);
}

/* x with one copy along each of its first dimensions that is a broadcast, which one index for them
 * all could not follow. A gradient needs x as it is. */
static ig_tensor *without_copies(ig_tensor *x, int64_t depth) {
    if (depth == 1 || x->header.op != IG_OP_VIEW || x->storage || !x->count ||
        ig_has_mark(x, IG_TRACKED))
        return x;
    ig_tensor *table = x;
    for (int dim = 0; dim < depth; dim++)
        if (!ig_parameters(x)[IG_VIEW_STRIDES + dim]) table = ig_slice_dim(table, dim, 0, 1, 1);
    return table;
}

ig_tensor *ig_gather_nd(ig_tensor *x, ig_tensor *indices) {
    const char *name = "gather_nd";
    places at;
    ig_dims shape;
    if (!tuple_places(name, x, indices, &at, &shape)) return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    int depth = (int)indices->shape[indices->header.rank - 1];
    ig_tensor *table = without_copies(x, depth);
    if (!table) return ig_composite_end(composite, NULL);
    at.limit = ig_product(table->shape, 0, depth);
    ig_tensor *slices = record_gather(name, table, tuple_index(name, x, table, indices, &at), &at);
    return ig_composite_end(composite, ig_record_reshape(name, slices, &shape));
}

ig_tensor *ig_scatter_nd(ig_tensor *x, ig_tensor *indices, ig_tensor *y, ig_update update) {
    const char *name = "scatter_nd";
    if (!y) return ig_refuse_null(name);
    places at;
    ig_dims shape;
    if (!tuple_places(name, x, indices, &at, &shape) || !check_update(name, x, y, &shape, update))
        return NULL;
    ig_composite composite = ig_composite_begin(name, x->device);
    ig_tensor *index = tuple_index(name, x, x, indices, &at);
    ig_tensor *slices = ig_record_reshape(name, ig_expand(y, shape), &at.shape);
    return ig_composite_end(composite, record_scatter(name, x, index, slices, &at, update));
}
