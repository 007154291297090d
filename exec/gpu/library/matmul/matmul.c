/* Chooses how to multiply matrices of any dtypes and strides. */
#include "exec/gpu/library/library.h"
#include "exec/gpu/library/matmul/product.h"

enum {
    LEAST_SIDE = 32, /* of a tile, along each of its three axes */
    /* Products in such a tile. A matrix and a vector have this many, and on an H100 are 1.3 to 1.8
     * times quicker as dots; batches of 8 by 8 are 4 times quicker. */
    MOST_SPARSE = 1024,
    TENSOR_CORES = 80, /* the compute capability from which they are used */
};

static ig_factor factor_of(const ig_matrix *matrix, int64_t outer, bool is_left) {
    return (ig_factor){
        .buffer = matrix->buffer,
        .dtype = matrix->dtype,
        .offset = matrix->offset,
        .outer = outer,
        .outer_stride = is_left ? matrix->row_stride : matrix->column_stride,
        .depth_stride = is_left ? matrix->column_stride : matrix->row_stride,
    };
}

/* Where a batch shares its right matrix, left ones that follow each other are one tall matrix. */
static void fold_batches(ig_product *product) {
    ig_factor *left = &product->left;
    for (; product->batch_rank; product->batch_rank--) {
        int axis = product->batch_rank - 1;
        if (product->right.batch_strides[axis]) return;
        if (left->outer == 1) left->outer_stride = left->batch_strides[axis];
        if (left->batch_strides[axis] != left->outer * left->outer_stride) return;
        left->outer *= product->batch_sizes[axis];
        product->batches /= product->batch_sizes[axis];
    }
}

static ig_product product_of(ig_gpu_builder *builder, const ig_matmul_step *step) {
    ig_product product = {
        .builder = builder,
        .dtype = step->dtype,
        .result = step->result,
        .batches = 1,
        .depth = step->depth,
        .left = factor_of(&step->left, step->rows, true),
        .right = factor_of(&step->right, step->columns, false),
    };
    for (int axis = 0; axis < step->batch_rank; axis++) {
        if (step->batch_sizes[axis] == 1) continue;
        product.left.batch_strides[product.batch_rank] = step->left.batch_strides[axis];
        product.right.batch_strides[product.batch_rank] = step->right.batch_strides[axis];
        product.batch_sizes[product.batch_rank++] = step->batch_sizes[axis];
        product.batches *= step->batch_sizes[axis];
    }
    fold_batches(&product);
    return product;
}

void ig_write_matmul(ig_gpu_builder *builder, const ig_matmul_step *step) {
    ig_product product = product_of(builder, step);
    int64_t fill = ig_lesser(product.left.outer, LEAST_SIDE) *
                   ig_lesser(product.right.outer, LEAST_SIDE) *
                   ig_lesser(product.depth, LEAST_SIDE);
    if (fill <= MOST_SPARSE)
        ig_multiply_by_dots(&product);
    else if (builder->traits->architecture >= TENSOR_CORES && !ig_is_float(product.dtype))
        ig_multiply_in_planes(&product);
    else
        ig_multiply_in_tiles(&product);
}
