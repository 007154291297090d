#include "fuse/matmul.h"

#include "graph/core/sizes.h"

/* Measured on an H100. A matrix and a vector fill THIN_TILE products of a tile, and are 1.3 to
 * 1.8 times quicker as a reduction; batches of 8 by 8 are 4 times quicker. */
enum { TILE_SIDE = 32, THIN_TILE = 1024, UNIT_PRODUCTS = 4096 };

static ig_access access_of(const ig_matmul_step *step, int side, int row_axis, int column_axis) {
    const ig_matrix *matrix = side == IG_MATMUL_LEFT ? &step->left : &step->right;
    ig_access access = {.buffer = matrix->buffer, .map.offset = matrix->offset};
    int64_t *strides = access.map.strides, *own = strides + step->batch_rank;
    for (int axis = 0; axis < step->batch_rank; axis++) strides[axis] = matrix->batch_strides[axis];
    own[row_axis] = matrix->row_stride;
    own[column_axis] = matrix->column_stride;
    for (int axis = 0; step->taps && axis < step->taps->rank; axis++)
        own[IG_FIRST_TAP_AXIS + axis] = step->taps->strides[side][axis];
    return access;
}

ig_space ig_matmul_accesses(const ig_matmul_step *step, ig_access accesses[IG_MATMUL_ACCESSES]) {
    ig_space space = {0};
    while (space.rank < step->batch_rank) {
        space.sizes[space.rank] = step->batch_sizes[space.rank];
        space.rank++;
    }
    space.sizes[space.rank++] = step->rows;
    space.sizes[space.rank++] = step->columns;
    accesses[IG_MATMUL_RESULT] =
        (ig_access){.buffer = step->result, .map = ig_dense_map(&space, ~0U, 1)};
    space.sizes[space.rank++] = step->depth;
    accesses[IG_MATMUL_LEFT] = access_of(step, IG_MATMUL_LEFT, IG_ROWS_AXIS, IG_DEPTH_AXIS);
    accesses[IG_MATMUL_RIGHT] = access_of(step, IG_MATMUL_RIGHT, IG_DEPTH_AXIS, IG_COLUMNS_AXIS);
    if (!step->taps) return space;
    for (int axis = 0; axis < step->taps->rank; axis++)
        space.sizes[space.rank++] = step->taps->sizes[axis];
    accesses[IG_MATMUL_LEFT].border_count = step->taps->border_count;
    accesses[IG_MATMUL_LEFT].borders = step->taps->borders;
    accesses[IG_MATMUL_LEFT].fill = step->taps->fill;
    return space;
}

void ig_fold_batches(ig_matmul_step *step) {
    ig_matrix *left = &step->left;
    for (; step->batch_rank; step->batch_rank--) {
        int axis = step->batch_rank - 1;
        if (step->batch_sizes[axis] == 1) continue;
        if (step->right.batch_strides[axis]) return;
        if (step->rows == 1) left->row_stride = left->batch_strides[axis];
        if (left->batch_strides[axis] != step->rows * left->row_stride) return;
        step->rows *= step->batch_sizes[axis];
    }
}

/* Batches that share the right operand count as more rows. */
bool ig_is_thin(const ig_target *target, const ig_matmul_step *step) {
    int64_t rows = step->rows, matrices = 1, terms = ig_matmul_terms(step);
    for (int axis = step->batch_rank - 1; axis >= 0; axis--) {
        bool shares = matrices == 1 && !step->right.batch_strides[axis];
        *(shares ? &rows : &matrices) *= step->batch_sizes[axis];
    }
    int64_t fill = ig_lesser(rows, TILE_SIDE) * ig_lesser(step->columns, TILE_SIDE) *
                   ig_lesser(terms, TILE_SIDE);
    double products = (double)(matrices * rows * step->columns) * (double)terms;
    return target->gpu.compute_units &&
           (fill <= THIN_TILE || products <= UNIT_PRODUCTS * target->gpu.compute_units);
}
