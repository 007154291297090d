#include "fuse/simplify/matmul.h"

#include "fuse/schedule/short_axes.h"
#include "fuse/schedule/tuning.h"
#include "fuse/simplify/along.h"
#include "fuse/simplify/broadcasts.h"
#include "fuse/simplify/contraction.h"
#include "fuse/simplify/value.h"
#include "graph/core/sizes.h"

/* Measured on an H100. A matrix and a vector fill THIN_TILE products of a tile, and are 1.3 to
 * 1.8 times quicker as a reduction; batches of 8 by 8 are 4 times quicker. */
enum { TILE_SIDE = 32, THIN_TILE = 1024, UNIT_PRODUCTS = 4096 };

/* If x is a cast of f16 or bf16 to f32, as graph/ops/half.c records one, gives the u16 that it
 * widens and sets `half`. Otherwise NULL. */
static ig_value *widened(const ig_value *x, ig_dtype *half) {
    if (x->recipe.op != IG_OP_REINTERPRET || x->recipe.dtype != IG_F32) return NULL;
    const ig_recipe *bits = &x->recipe.inputs[0]->recipe;
    bool shifts = bits->op == IG_OP_LEFT_SHIFT && bits->inputs[1]->recipe.op == IG_OP_CONSTANT &&
                  bits->inputs[1]->recipe.bits == 16;
    if (!shifts && bits->op != IG_OP_FROM_HALF) return NULL;
    const ig_recipe *cast = &bits->inputs[0]->recipe;
    if (cast->op != IG_OP_CAST || cast->inputs[0]->recipe.dtype != IG_U16) return NULL;
    *half = shifts ? IG_BF16 : IG_F16;
    return cast->inputs[0];
}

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
        ig_value *bits = halves ? widened(x, &matrix->dtype) : NULL;
        if (bits) x = bits, halves = false;
        if (x->stored) break;
        if (ig_is_lossless_cast(x) && !ig_is_half(matrix->dtype)) continue;
        if (!ig_may_look_through(planner, x)) break;
        const ig_value *whole = x->recipe.inputs[0];
        bool is_free = whole->stored || ig_is_lossless_cast(whole) ||
                       (halves && widened(whole, &(ig_dtype){0}));
        if (!is_free && whole->recipe.count > x->recipe.count) break;
        /* The digits of a value that is stored no longer split the view's axes. */
        const ig_layout *split = x->recipe.layout;
        ig_layout view = ig_layout_of((int)split->space.rank, split->space.sizes, split->map.offset,
                                      split->map.strides);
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
static bool may_be_windows(const ig_planner *planner, const ig_value *x) {
    return ig_is_cpu(planner->target) && x->recipe.op == IG_OP_VIEW && !x->stored && !x->wanted &&
           x->recipe.count != x->recipe.inputs[0]->recipe.count;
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

/* Whether a GPU would leave most of each tile of the library empty, or have too few tiles to hide
 * the wait for their loads. Batches that share the right operand count as more rows. */
static bool is_thin(const ig_target *target, const ig_entry *entry, const ig_matrix *right,
                    int64_t depth) {
    int64_t rows = entry->shape[entry->rank - 2], columns = entry->shape[entry->rank - 1];
    for (int dim = entry->rank - 3; dim >= 0; dim--) {
        if (right->batch_strides[dim] && entry->shape[dim] > 1) break;
        rows *= entry->shape[dim];
    }
    int64_t fill =
        ig_lesser(rows, TILE_SIDE) * ig_lesser(columns, TILE_SIDE) * ig_lesser(depth, TILE_SIDE);
    double products = (double)entry->count * (double)depth;
    return target->gpu.compute_units &&
           (fill <= THIN_TILE || products <= UNIT_PRODUCTS * target->gpu.compute_units);
}

/* Puts f16 or bf16 in place of each operand that is a cast of one. */
static void take_halves(ig_planner *planner, const ig_entry *entry, ig_matmul_step *step,
                        ig_value *operands[2]) {
    ig_matmul_step narrow = *step;
    ig_matrix *matrices[] = {&narrow.left, &narrow.right};
    ig_value *bits[2];
    for (int k = 0; k < 2; k++) bits[k] = matrix(planner, entry, k, true, matrices[k]);
    ig_fold_batches(&narrow);
    if (!ig_fills_tiles(&narrow)) return;
    *step = narrow;
    for (int k = 0; k < 2; k++) operands[k] = bits[k];
}

ig_value *ig_simplify_matmul(ig_planner *planner, const ig_entry *entry) {
    const ig_entry *left = ig_input_entry(planner, entry, 0);
    int64_t depth = left->shape[left->rank - 1], columns = entry->shape[entry->rank - 1];
    if (depth == 0) return ig_value_constant(planner, entry->dtype, entry->count, 0);
    ig_rows along = {entry->count / columns, depth, columns};
    if (ig_unrolls_matmul(entry, depth))
        return ig_unroll_sums(planner, products(planner, entry, depth), along);

    ig_matmul_step *step = IG_SCRATCH(planner, ig_matmul_step, 1);
    ig_value *operands[] = {matrix(planner, entry, 0, false, &step->left),
                            matrix(planner, entry, 1, false, &step->right)};
    for (int k = 0; k < 2; k++) operands[k]->products += (double)entry->count * (double)depth;
    int64_t strides[] = {step->left.column_stride, step->right.row_stride};
    bool streams = depth >= IG_LONG_AXIS && (is_streamed(operands[0], strides[0], strides[1]) ||
                                             is_streamed(operands[1], strides[1], strides[0]));
    if (streams || is_thin(planner->target, entry, &step->right, depth))
        return ig_sum_rows(planner, products(planner, entry, depth), along, true);
    if (may_be_windows(planner, operands[0]) && columns > 1) {
        ig_value *windows = factors(planner, entry, 0, depth);
        ig_value *convolved =
            ig_contract(planner, windows, factors(planner, entry, 1, depth), entry->dtype, along);
        if (convolved) return convolved;
    }

    step->dtype = entry->dtype;
    step->batch_rank = entry->rank - 2;
    for (int dim = 0; dim < step->batch_rank; dim++) step->batch_sizes[dim] = entry->shape[dim];
    step->rows = entry->shape[entry->rank - 2];
    step->depth = depth;
    step->columns = columns;
    if (planner->target->gpu.multiplies_halves && step->dtype == IG_F32)
        take_halves(planner, entry, step, operands);
    return ig_value_matmul(planner, step, operands[0], operands[1]);
}
