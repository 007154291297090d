#include "fuse/simplify/matmul.h"

#include <stdlib.h>

#include "fuse/schedule/short_axes.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/along.h"
#include "fuse/simplify/broadcasts.h"
#include "fuse/simplify/contraction.h"
#include "fuse/simplify/value.h"

/* Measured on an H200, where a copy of the windows makes a convolution of i16 2.5 times quicker,
 * and one of bytes or f16 with 512 outputs 1.5 to 1.8 times. */
enum { MANY_OUTPUTS = 256, MOST_COPIED_BYTES = 256 << 20 };
static const double many_wide_products = 1 << 24, many_narrow_products = 1U << 31;

/* Fills in a matrix and returns the value that it lies in. Matmul takes any strides and dtypes, so
 * views and widening casts need no copy, unless one lets the whole be updated in place. With
 * `halves`, it also goes beneath a cast of f16 or bf16, which is then the matrix's dtype. */
static ig_value *matrix(ig_planner *planner, const ig_entry *entry, int input, bool halves,
                        ig_matrix *matrix) {
    const ig_entry *from = ig_input_entry(planner, entry, input);
    ig_value *x = ig_input_value(planner, entry, input);
    int rank = entry->rank;
    ig_layout layout = {.space.rank = rank};
    ig_broadcast_strides(from, rank, layout.map.strides);
    for (int dim = 0; dim < rank; dim++)
        layout.space.sizes[dim] =
            dim < rank - 2 ? entry->shape[dim] : from->shape[from->rank - rank + dim];
    for (;; x = x->recipe.inputs[0]) {
        ig_value *bits = halves ? ig_widened_half(x, &matrix->dtype) : NULL;
        if (bits) x = bits, halves = false;
        if (x->stored) break;
        if (ig_is_lossless_cast(x) && !ig_is_half(matrix->dtype)) continue;
        if (!ig_may_look_through(planner, x)) break;
        const ig_value *whole = x->recipe.inputs[0];
        bool is_free = whole->stored || ig_is_lossless_cast(whole) ||
                       (halves && ig_widened_half(whole, &(ig_dtype){0}));
        if (!is_free && whole->recipe.count > x->recipe.count) break;
        /* The digits of a value that is stored no longer split the view's axes. */
        const ig_layout *split = x->recipe.layout;
        ig_layout view = ig_layout_merged(split);
        if (!ig_map_compose(&layout.space, &layout.map, &view, &layout.map)) break;
    }
    matrix->offset = layout.map.offset;
    matrix->row_stride = layout.map.strides[rank - 2];
    matrix->column_stride = layout.map.strides[rank - 1];
    for (int dim = 0; dim < rank - 2; dim++) matrix->batch_strides[dim] = layout.map.strides[dim];
    return x;
}

/* One factor of every product, over [batch..., rows, depth, columns]. */
static ig_value *factors(ig_planner *planner, const ig_entry *entry, int input, int64_t depth) {
    int64_t sizes[IG_MAX_RANK + 1], strides[IG_MAX_RANK + 1] = {0};
    int last = entry->rank;
    ig_broadcast_strides(ig_input_entry(planner, entry, input), last, strides);
    for (int dim = 0; dim < last; dim++) sizes[dim] = entry->shape[dim];
    sizes[last] = sizes[last - 1];
    sizes[last - 1] = depth;
    if (input == 1) {
        strides[last] = strides[last - 1];
        strides[last - 1] = strides[last - 2];
        strides[last - 2] = 0;
    }
    return ig_value_view(planner, ig_input_value(planner, entry, input),
                         ig_layout_of(last + 1, sizes, 0, strides));
}

static ig_value *products(ig_planner *planner, const ig_entry *entry, int64_t depth) {
    ig_value *left = ig_value_cast(planner, factors(planner, entry, 0, depth), entry->dtype);
    return ig_value_apply(planner, IG_OP_MUL, left,
                          ig_value_cast(planner, factors(planner, entry, 1, depth), entry->dtype));
}

/* Whether x, which no matrix can follow, may be the windows of a convolution. */
static bool may_be_windows(const ig_value *x) {
    return x->recipe.op == IG_OP_VIEW && !x->stored && !x->wanted &&
           x->recipe.count != x->recipe.inputs[0]->recipe.count;
}

/* Whether a GPU gains by storing the windows for its quickest matmul, which reads only matrices:
 * where integers must be split into bytes, or where each element serves many outputs. */
static bool repays_copying(const ig_target *target, const ig_matmul_step *step,
                           ig_value *const operands[2], double products) {
    if (!target->gpu.compute_units || ig_value_bytes(operands[0]) > (double)MOST_COPIED_BYTES)
        return false;
    bool is_narrow = true, splits = false;
    for (int k = 0; k < 2; k++) {
        is_narrow &= ig_width(operands[k]->recipe.dtype) <= (ig_is_float(step->dtype) ? 2 : 1);
        splits |= !ig_is_float(step->dtype) && ig_interval_width(operands[k]->range) > 1;
    }
    return splits ? products >= many_wide_products
                  : is_narrow && step->columns >= MANY_OUTPUTS && products >= many_narrow_products;
}

/* Whether x, which the library would have stored, is quicker computed in registers, since each of
 * its elements takes part in only a few products. Dequantised weights are such. The strides are its
 * own and the other operand's along the depth: rows share work where they are 1. */
static bool is_streamed(const ig_value *x, int64_t own, int64_t other) {
    int rows = other != 1 ? 1 : own != 1 ? IG_STREAMED_ROWS / 2 : IG_STREAMED_ROWS;
    return !x->stored && !x->wanted && !x->reduction && ig_op_has(x->recipe.op, IG_ELEMENTWISE) &&
           x->recipe.count >= IG_SCALED(IG_CALL_POINTS) &&
           x->products <= (double)x->recipe.count * rows;
}

/* Whether the library has nothing to reuse, as in a batch of dot products, or would copy a view,
 * such as windows, for one output. */
static bool is_plain_sum(const ig_entry *entry, const ig_matmul_step *step, const ig_value *left) {
    if (step->columns > 1 || entry->count * step->depth < IG_SCALED(IG_CALL_POINTS)) return false;
    return step->rows == 1 ? !ig_is_float(step->dtype)
                           : (left->recipe.op == IG_OP_VIEW && !left->stored && !left->wanted) ||
                                 llabs(step->left.row_stride) == llabs(step->left.column_stride);
}

ig_value *ig_simplify_matmul(ig_planner *planner, const ig_entry *entry) {
    const ig_entry *left = ig_input_entry(planner, entry, 0);
    int64_t depth = left->shape[left->rank - 1], columns = entry->shape[entry->rank - 1];
    if (depth == 0) return ig_value_constant(planner, entry->dtype, entry->count, 0);
    ig_rows along = {entry->count / columns, depth, columns};
    if (ig_unrolls_matmul(entry, depth)) {
        ig_value *terms = products(planner, entry, depth);
        return (columns == 1 && depth > IG_TINY_AXIS) || depth > IG_FEW_LANES
                   ? ig_sum_rows(planner, terms, along, true)
                   : ig_unroll_sums(planner, terms, along);
    }

    ig_matmul_step *step = IG_SCRATCH(planner, ig_matmul_step, 1);
    step->dtype = entry->dtype;
    step->batch_rank = entry->rank - 2;
    for (int dim = 0; dim < step->batch_rank; dim++) step->batch_sizes[dim] = entry->shape[dim];
    step->rows = entry->shape[entry->rank - 2];
    step->depth = depth;
    step->columns = columns;
    ig_value *operands[] = {matrix(planner, entry, 0, false, &step->left),
                            matrix(planner, entry, 1, false, &step->right)};
    for (int k = 0; k < 2; k++) operands[k]->products += (double)entry->count * (double)depth;
    int64_t strides[] = {step->left.column_stride, step->right.row_stride};
    bool streams = depth >= IG_LONG_AXIS && (is_streamed(operands[0], strides[0], strides[1]) ||
                                             is_streamed(operands[1], strides[1], strides[0]));
    if (streams || is_plain_sum(entry, step, operands[0]) || ig_is_thin(planner->target, step))
        return ig_sum_rows(planner, products(planner, entry, depth), along, true);
    if (planner->target->traits.multiplies_halves && step->dtype == IG_F32) {
        operands[0] = matrix(planner, entry, 0, true, &step->left);
        operands[1] = matrix(planner, entry, 1, true, &step->right);
    }
    if (may_be_windows(operands[0]) && columns > 1 &&
        !repays_copying(planner->target, step, operands, (double)entry->count * (double)depth)) {
        ig_value *windows = factors(planner, entry, 0, depth);
        ig_value *convolved =
            ig_contract(planner, windows, factors(planner, entry, 1, depth), entry->dtype, along);
        if (convolved) return convolved;
    }
    return ig_value_matmul(planner, step, operands[0], operands[1]);
}
