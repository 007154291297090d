#include "ingot/order.h"

#include <inttypes.h>
#include <math.h>

#include "graph/core/record.h"
#include "ingot/elementwise.h"
#include "ingot/index.h"
#include "ingot/reduce.h"
#include "ingot/shape.h"

/* The first `*k` of a stable sort, or all of it if k is NULL. */
typedef struct sorting {
    const char *name;
    int dim;
    ig_order order;
    const int64_t *k;
} sorting;

bool ig_check_order(const char *name, int order) {
    if (order == IG_ASCENDING || order == IG_DESCENDING) return true;
    ig_refuse("%s: %d is not an order; pass IG_ASCENDING or IG_DESCENDING", name, order);
    return false;
}

/* Returns the axis, or -1. */
static int check_sorting(const sorting *how, const ig_tensor *x) {
    int axis = ig_check_axis(how->name, x, how->dim);
    if (axis < 0 || !ig_check_number(how->name, x, true)) return -1;
    if (!ig_check_order(how->name, (int)how->order)) return -1;
    if (how->k && (*how->k < 0 || *how->k > x->shape[axis])) {
        ig_refuse("%s: k is %" PRId64 " for dim %d of %s; use 0 to %" PRId64, how->name, *how->k,
                  axis, ig_show(x).text, x->shape[axis]);
        return -1;
    }
    return axis;
}

ig_tensor *ig_record_keys(ig_tensor *x, bool nan_is_highest) {
    if (!x || !ig_is_float(x->header.dtype)) return x;
    ig_dtype word = ig_integer_dtype(ig_width(x->header.dtype), true);
    int64_t highest = (int64_t)ig_highest(word);
    ig_tensor *bits = ig_record_reinterpret(x, word);
    ig_tensor *magnitude = ig_bitwise_and_scalar(bits, highest);
    ig_tensor *keys = ig_mask_where(magnitude, ig_lower_scalar(bits, 0), ig_neg(magnitude));
    return ig_mask_fill(keys,
                        ig_greater_scalar(magnitude, ig_float_bits(x->header.dtype, INFINITY)),
                        nan_is_highest ? highest : -highest);
}

/* Moves one dimension to another place. The others keep their order, and so their locality. */
static ig_tensor *move_axis(const char *name, ig_tensor *x, int from, int to) {
    if (!x || from == to) return x;
    int64_t axes[IG_MAX_RANK] = {0};
    for (int dim = 0, next = 0; dim < x->header.rank; dim++) {
        if (next == from) next++;
        axes[dim] = dim == to ? from : next++;
    }
    return ig_record_permute(name, x, axes);
}

static bool keeps_one(const sorting *how) { return how->k && *how->k == 1; }

/* The keys of x, laid out for sort_rows. */
static ig_tensor *rows_of(const sorting *how, ig_tensor *x, int axis) {
    return ig_record_keys(move_axis(how->name, x, axis, keeps_one(how) ? axis : x->header.rank - 1),
                          true);
}

/* The first of a sort is a reduction, which fuses and runs along any axis. */
static ig_tensor *first_of(const sorting *how, ig_op op, ig_tensor *keys, int axis) {
    if (how->order == IG_DESCENDING)
        return op == IG_OP_SORT ? ig_max_dim(keys, axis) : ig_argmax(keys, axis);
    return op == IG_OP_SORT ? ig_min_dim(keys, axis) : ig_argmin(keys, axis);
}

/* A SORT or ARGSORT of `rows`, whose last axis then goes back to `axis`. */
static ig_tensor *sort_rows(const sorting *how, ig_op op, ig_tensor *rows, int axis) {
    if (!rows) return NULL;
    if (keeps_one(how)) return first_of(how, op, rows, axis);
    ig_dims shape = ig_shape(rows);
    int last = shape.rank - 1;
    if (how->k) shape.values[last] = *how->k;
    ig_node_recipe recipe = {.name = how->name,
                             .device = rows->device,
                             .op = op,
                             .dtype = op == IG_OP_SORT ? rows->header.dtype : IG_I64,
                             .rank = shape.rank,
                             .shape = shape.values,
                             .parameter_count = 1,
                             .parameters = (int64_t[]){how->order == IG_DESCENDING},
                             .input_count = 1,
                             .inputs = &rows};
    return move_axis(how->name, ig_record(&recipe), last, axis);
}

/* Whether sort_floats can do it, and saves more than its ops cost. A gradient needs the indices. */
static bool sorts_as_keys(const sorting *how, const ig_tensor *x, int axis) {
    enum { SHORTEST_ROW = 512, FEWEST = 2048 }; /* where the two ways break even on a CPU */
    ig_dtype word = ig_integer_dtype(ig_width(x->header.dtype), true);
    return !how->k && !ig_has_mark(x, IG_TRACKED) && x->shape[axis] >= SHORTEST_ROW &&
           x->count >= FEWEST &&
           ig_holds(word, (ig_wide)ig_float_bits(x->header.dtype, INFINITY) + x->shape[axis]);
}

/* Sorts floats without indices, by keys from which they can be had again. Zeros and NaNs tie but
 * keep their own bits, so their keys hold their indices in the row, and they are fetched from
 * there. In a row of n, the keys are: 1 - n - magnitude if negative; 1 - n + index if zero; the
 * bits if positive; and infinity's bits + 1 + index if NaN. */
static ig_tensor *sort_floats(const sorting *how, ig_tensor *x, int axis) {
    ig_dtype real = x->header.dtype, word = ig_integer_dtype(ig_width(real), true);
    int64_t last = x->shape[axis] - 1, infinity = (int64_t)ig_float_bits(real, INFINITY);
    bool descends = how->order == IG_DESCENDING;
    ig_tensor *turns = ig_record_iota(how->name, x->device, word, &IG_DIMS(last + 1),
                                      descends ? (ig_bits)last : 0, descends ? (ig_bits)-1 : 1);
    ig_tensor *bits =
        ig_record_reinterpret(move_axis(how->name, x, axis, x->header.rank - 1), word);
    ig_tensor *magnitude = ig_bitwise_and_scalar(bits, (int64_t)ig_highest(word));
    ig_tensor *keys =
        ig_mask_where(bits, ig_lower_scalar(bits, 0), ig_scalar_sub(-last, magnitude));
    keys = ig_mask_where(keys, ig_equal_scalar(magnitude, 0), ig_sub_scalar(turns, last));
    keys = ig_mask_where(keys, ig_greater_scalar(magnitude, infinity),
                         ig_add_scalar(turns, infinity + 1));

    keys = sort_rows(how, IG_OP_SORT, keys, axis);
    ig_tensor *raised = ig_add_scalar(keys, last);
    turns =
        ig_mask_where(raised, ig_greater_scalar(keys, infinity), ig_sub_scalar(keys, infinity + 1));
    ig_tensor *held = ig_clamp(turns, 0, last);
    ig_tensor *fetched = ig_gather(x, axis, descends ? ig_scalar_sub(last, held) : held);
    bits = ig_mask_where(keys, ig_lower_scalar(keys, 0),
                         ig_scalar_sub((int64_t)ig_lowest(word), raised));
    return ig_mask_where(ig_record_reinterpret(bits, real), ig_equal(held, turns), fetched);
}

/* Whether x is known to repeat one element all along the axis, so that a sort moves nothing. */
static bool is_broadcast_along(ig_tensor *x, int axis) {
    if (x->count == 0) return false;
    return x->shape[axis] == 1 || x->header.op == IG_OP_CONSTANT ||
           (x->header.op == IG_OP_VIEW && ig_parameters(x)[IG_VIEW_STRIDES + axis] == 0);
}

/* The SORT or ARGSORT of such an x. The indices have x times zero added, so that they share x's
 * fault. */
static ig_tensor *sort_broadcast(const sorting *how, ig_op op, ig_tensor *x, int axis) {
    int64_t kept = how->k ? *how->k : x->shape[axis], strides[IG_MAX_RANK] = {0};
    ig_tensor *values = ig_slice_dim(x, axis, 0, kept, 1);
    if (!values || op == IG_OP_SORT) return values;
    ig_dims shape = ig_shape(values);
    strides[axis] = 1;
    ig_tensor *places = ig_record_iota(how->name, x->device, IG_I64, &IG_DIMS(kept), 0, 1);
    return ig_add(ig_record_view(how->name, places, &shape, 0, strides),
                  ig_mul_scalar(ig_cast(values, IG_I64), 0));
}

static ig_tensor *sort_one(sorting how, ig_op op, ig_tensor *x) {
    int axis = check_sorting(&how, x);
    if (axis < 0) return NULL;
    ig_composite composite = ig_composite_begin(how.name, x->device);
    if (is_broadcast_along(x, axis))
        return ig_composite_end(composite, sort_broadcast(&how, op, x, axis));
    bool gives_floats = op == IG_OP_SORT && ig_is_float(x->header.dtype);
    if (gives_floats && sorts_as_keys(&how, x, axis))
        return ig_composite_end(composite, sort_floats(&how, x, axis));
    ig_tensor *rows = rows_of(&how, x, axis);
    if (gives_floats)
        return ig_composite_end(composite,
                                ig_gather(x, axis, sort_rows(&how, IG_OP_ARGSORT, rows, axis)));
    return ig_composite_end(composite, sort_rows(&how, op, rows, axis));
}

static ig_tensor *sort_both(sorting how, ig_tensor *x, ig_tensor **indices) {
    if (indices) *indices = NULL;
    int axis = check_sorting(&how, x);
    if (axis < 0) return NULL;
    ig_composite composite = ig_composite_begin(how.name, x->device);
    if (is_broadcast_along(x, axis)) {
        ig_tensor *values = sort_broadcast(&how, IG_OP_SORT, x, axis);
        return ig_composite_end_pair(composite, values,
                                     sort_broadcast(&how, IG_OP_ARGSORT, x, axis), indices);
    }
    ig_tensor *rows = rows_of(&how, x, axis);
    ig_tensor *places = sort_rows(&how, IG_OP_ARGSORT, rows, axis);
    ig_tensor *values = ig_is_float(x->header.dtype) ? ig_gather(x, axis, places)
                                                     : sort_rows(&how, IG_OP_SORT, rows, axis);
    return ig_composite_end_pair(composite, values, places, indices);
}

ig_tensor *ig_sort(ig_tensor *x, int dim, ig_order order) {
    return sort_one((sorting){"sort", dim, order, NULL}, IG_OP_SORT, x);
}

ig_tensor *ig_argsort(ig_tensor *x, int dim, ig_order order) {
    return sort_one((sorting){"argsort", dim, order, NULL}, IG_OP_ARGSORT, x);
}

ig_tensor *ig_sort_with_indices(ig_tensor *x, int dim, ig_order order, ig_tensor **indices) {
    return sort_both((sorting){"sort_with_indices", dim, order, NULL}, x, indices);
}

ig_tensor *ig_topk(ig_tensor *x, int dim, int64_t k) {
    return sort_one((sorting){"topk", dim, IG_DESCENDING, &k}, IG_OP_SORT, x);
}

ig_tensor *ig_argtopk(ig_tensor *x, int dim, int64_t k) {
    return sort_one((sorting){"argtopk", dim, IG_DESCENDING, &k}, IG_OP_ARGSORT, x);
}

ig_tensor *ig_topk_with_indices(ig_tensor *x, int dim, int64_t k, ig_tensor **indices) {
    return sort_both((sorting){"topk_with_indices", dim, IG_DESCENDING, &k}, x, indices);
}

ig_tensor *ig_bottomk(ig_tensor *x, int dim, int64_t k) {
    return sort_one((sorting){"bottomk", dim, IG_ASCENDING, &k}, IG_OP_SORT, x);
}

ig_tensor *ig_argbottomk(ig_tensor *x, int dim, int64_t k) {
    return sort_one((sorting){"argbottomk", dim, IG_ASCENDING, &k}, IG_OP_ARGSORT, x);
}

ig_tensor *ig_bottomk_with_indices(ig_tensor *x, int dim, int64_t k, ig_tensor **indices) {
    return sort_both((sorting){"bottomk_with_indices", dim, IG_ASCENDING, &k}, x, indices);
}
