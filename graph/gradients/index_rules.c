/* The gradient rules of the ops that move elements. What reads part of a tensor adds to that part
 * of its total, so many small reads cost no more backward than forward. */
#include <stdlib.h>

#include "graph/core/record.h"
#include "graph/gradients/rules.h"
#include "ingot/create.h"
#include "ingot/elementwise.h"
#include "ingot/gradients.h"
#include "ingot/reduce.h"
#include "ingot/shape.h"

/* Windows that overlap are added in this many assignments at most, or else scattered. */
enum { MOST_ASSIGNMENTS = 16 };

enum { MOST_F32_TURNS = 0x7F000000 };

static const char name[] = "gradients";

static ig_tensor *total_or_zeros(const ig_backward *step) {
    ig_tensor *x = ig_inputs(step->node)[step->input];
    return step->total ? step->total : ig_zeros(x->device, x->header.dtype, ig_shape(x));
}

/* Lists the axes that have more than one element, but `skipped`, from the smallest stride up. */
static ig_dims by_stride(const ig_tensor *part, const int64_t *strides, int skipped) {
    ig_dims axes = IG_NO_DIMS;
    for (int axis = 0; axis < part->header.rank; axis++) {
        if (part->shape[axis] == 1 || axis == skipped) continue;
        int place = axes.rank++;
        for (; place && llabs(strides[axes.values[place - 1]]) > llabs(strides[axis]); place--)
            axes.values[place] = axes.values[place - 1];
        axes.values[place] = axis;
    }
    return axes;
}

bool ig_is_disjoint(const ig_tensor *part, const int64_t *strides, int skipped) {
    ig_dims axes = by_stride(part, strides, skipped);
    int64_t reach = 0;
    for (int i = 0; i < axes.rank; i++) {
        int64_t stride = llabs(strides[axes.values[i]]);
        if (stride <= reach) return false;
        reach += stride * (part->shape[axes.values[i]] - 1);
    }
    return true;
}

/* Undoes a view that names each element of its input once. */
static ig_tensor *inverse_view(ig_tensor *part, const int64_t *strides) {
    ig_dims axes = by_stride(part, strides, -1), shape = {axes.rank, {0}};
    int64_t dense[IG_MAX_RANK] = {0}, inverse[IG_MAX_RANK] = {0}, offset = 0;
    ig_dense_strides(part->header.rank, part->shape, dense);
    for (int dim = 0; dim < shape.rank; dim++) {
        int64_t axis = axes.values[shape.rank - 1 - dim];
        shape.values[dim] = part->shape[axis];
        inverse[dim] = strides[axis] < 0 ? -dense[axis] : dense[axis];
        if (strides[axis] < 0) offset += (part->shape[axis] - 1) * dense[axis];
    }
    return ig_record_view(name, part, &shape, offset, inverse);
}

static ig_tensor *add_at(ig_tensor *total, ig_tensor *part, const int64_t *map) {
    if (!total || !part) return NULL;
    ig_dims shape = ig_shape(part);
    return ig_record_assign(name, total, ig_add(ig_record_map(name, total, &shape, map), part),
                            map);
}

static ig_tensor *add_slices(ig_tensor *total, ig_tensor *part, const int64_t *map, int axis) {
    int64_t moved[IG_MAP_WORDS] = {0};
    ig_copy_words(moved, map, IG_VIEW_STRIDES + part->header.rank);
    for (int64_t i = 0; i < part->shape[axis]; i++) {
        total = add_at(total, ig_slice_dim(part, axis, i, i + 1, 1), moved);
        moved[IG_VIEW_OFFSET] += map[IG_VIEW_STRIDES + axis];
    }
    return total;
}

static ig_tensor *add_windows(ig_tensor *total, ig_tensor *part, const int64_t *map) {
    if (!total) return NULL;
    for (int axis = part->header.rank - 1; axis >= 0; axis--)
        if (part->shape[axis] <= MOST_ASSIGNMENTS &&
            ig_is_disjoint(part, map + IG_VIEW_STRIDES, axis))
            return add_slices(total, part, map, axis);
    ig_dims shape = ig_shape(part), flat = IG_DIMS(part->count);
    ig_tensor *places = ig_arange(part->device, IG_I64, 0, total->count, 1);
    int64_t parameters[IG_SCATTER_STRIDES + 1] = {
        [IG_SCATTER_OP] = IG_OP_ADD, [IG_SCATTER_LIMIT] = total->count, [IG_SCATTER_STEP] = 1};
    return ig_record_scatter(name, total,
                             ig_reshape(ig_record_map(name, places, &shape, map), flat),
                             ig_reshape(part, flat), parameters);
}

static ig_tensor *view(const ig_backward *step) {
    const int64_t *map = ig_parameters(step->node), *strides = map + IG_VIEW_STRIDES;
    ig_tensor *part = step->gradient;
    ig_dims repeated = IG_NO_DIMS;
    for (int axis = 0; axis < part->header.rank; axis++)
        if (strides[axis] == 0 && part->shape[axis] > 1) repeated.values[repeated.rank++] = axis;
    if (repeated.rank) part = ig_sum_dims(part, repeated, part->header.dtype);
    if (!part) return NULL;
    if (!ig_is_disjoint(part, strides, -1)) return add_windows(total_or_zeros(step), part, map);
    if (part->count == step->values[0]->count)
        return ig_accumulate(step, inverse_view(part, strides));
    return step->total ? add_at(step->total, part, map)
                       : ig_record_assign(name, total_or_zeros(step), part, map);
}

/* x, with a false dependency on `part`, which is read from the step's gradient. A small write to
 * the gradient then runs after that read and can be made in place. Otherwise a loop of writes would
 * copy the whole gradient in every turn. */
static ig_tensor *after_reading(const ig_backward *step, ig_tensor *part, ig_tensor *x) {
    if (!part || !ig_is_small_part(part->count, step->gradient->count)) return x;
    return ig_mask_where(x, ig_zeros(part->device, IG_BOOL, IG_NO_DIMS),
                         ig_cast(ig_detach(part), ig_dtype_of(x)));
}

static bool divide_assignment(ig_backward *step) {
    const int64_t *map = ig_parameters(step->node);
    ig_tensor *g = step->gradient;
    ig_dims shape = ig_shape(step->values[1]);
    ig_tensor *zeros = ig_zeros(g->device, g->header.dtype, shape);
    step->written = ig_record_map(name, g, &shape, map);
    step->kept = ig_record_assign(name, g, after_reading(step, step->written, zeros), map);
    return step->written && step->kept;
}

/* The axis that the index runs along is the one that has no stride. */
static ig_tensor *gather(const ig_backward *step) {
    const int64_t *from = ig_parameters(step->node);
    int64_t to[IG_SCATTER_STRIDES + IG_MAX_RANK] = {[IG_SCATTER_OP] = IG_OP_ADD,
                                                    [IG_SCATTER_LIMIT] = from[IG_GATHER_LIMIT],
                                                    [IG_SCATTER_STEP] = from[IG_GATHER_STEP]};
    for (int axis = 0; axis < step->node->header.rank; axis++) {
        to[IG_SCATTER_STRIDES + axis] = from[IG_GATHER_STRIDES + axis];
        if (from[IG_GATHER_STRIDES + axis] == 0) to[IG_SCATTER_AXIS] = axis;
    }
    return ig_record_scatter(name, total_or_zeros(step), step->values[1], step->gradient, to);
}

/* These two go through the places of the step's SCATTER. */
static ig_tensor *fetch(const ig_backward *step, ig_tensor *x) {
    const int64_t *at = ig_parameters(step->node);
    ig_dims shape = ig_shape(step->values[1]);
    return ig_record_gather(name, x, step->values[1], &shape, at[IG_SCATTER_LIMIT],
                            at[IG_SCATTER_STEP], at + IG_SCATTER_STRIDES);
}

static ig_tensor *update(const ig_backward *step, ig_op op, ig_tensor *x, ig_tensor *y) {
    int64_t parameters[IG_SCATTER_STRIDES + IG_MAX_RANK];
    ig_copy_words(parameters, ig_parameters(step->node), step->node->header.parameter_count);
    parameters[IG_SCATTER_OP] = op;
    return ig_record_scatter(name, x, step->values[1], y, parameters);
}

/* Of the updates to one place, only the last has a gradient. To find it, each update stores its
 * sequence number in the gradient's own elements, which are about to be cleared: as the bits of a
 * finite float. */
static bool divide_store(ig_backward *step) {
    ig_tensor *table = step->gradient, *index = step->values[1];
    ig_tensor *read = step->written = fetch(step, table);
    ig_dims shape = ig_shape(index);
    if (shape.values[ig_parameters(step->node)[IG_SCATTER_AXIS]] > 1) {
        ig_dtype real = index->count > MOST_F32_TURNS ? IG_F64 : table->header.dtype;
        ig_dtype word = ig_integer_dtype(ig_width(real), true);
        ig_tensor *turns = ig_record_iota(name, table->device, word, &shape, 0, 1);
        table = update(step, IG_OP_STORE, ig_record_as(table, real),
                       after_reading(step, read, ig_record_reinterpret(turns, real)));
        ig_tensor *last = ig_record_reinterpret(fetch(step, table), word);
        step->written = ig_only_where(ig_equal(last, turns), read);
    }
    ig_dtype dtype = step->gradient->header.dtype;
    ig_tensor *zero = ig_zeros(index->device, dtype, IG_NO_DIMS);
    step->kept = update(step, IG_OP_STORE, ig_record_as(table, dtype),
                        after_reading(step, step->written, zero));
    return step->written && step->kept;
}

/* The two inputs of a write share nodes, so that the order between them holds. */
static ig_tensor *through_write(ig_backward *step) {
    bool divided = step->kept || (step->node->header.op == IG_OP_ASSIGN ? divide_assignment(step)
                                                                        : divide_store(step));
    return !divided ? NULL : step->input == 0 ? step->kept : step->written;
}

/* All that attain a place's extreme share its gradient. */
static ig_tensor *through_extremes(const ig_backward *step) {
    ig_dtype dtype = step->node->header.dtype;
    ig_tensor *kept = ig_attains(step->values[0], step->result);
    ig_tensor *taken = ig_attains(step->values[2], fetch(step, step->result));
    ig_tensor *ties = update(step, IG_OP_ADD, ig_cast(kept, dtype), ig_cast(taken, dtype));
    ig_tensor *share = ig_div(step->gradient, ties);
    return step->input == 0 ? ig_only_where(kept, share) : ig_only_where(taken, fetch(step, share));
}

static ig_tensor *through_scatter(ig_backward *step) {
    switch (ig_parameters(step->node)[IG_SCATTER_OP]) {
    case IG_OP_ADD: return step->input == 0 ? step->gradient : fetch(step, step->gradient);
    case IG_OP_STORE: return through_write(step);
    default: return through_extremes(step);
    }
}

ig_tensor *ig_apply_index_rule(ig_backward *step) {
    switch (step->node->header.op) {
    case IG_OP_VIEW: return view(step);
    case IG_OP_ASSIGN: return ig_accumulate(step, through_write(step));
    case IG_OP_GATHER: return gather(step);
    default: return ig_accumulate(step, through_scatter(step));
    }
}
