/* Chooses how to multiply matrices of any dtypes and strides. */
#include "exec/gpu/library/library.h"
#include "exec/gpu/library/matmul/product.h"

enum {
    /* Of f16 or bf16, in small tiles. On an H200, 29 million take 4.1 us so, and 6.4 in stages. */
    MOST_FEW_PRODUCTS = 1 << 27,
    NARROW = 32, /* rows or columns */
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

static ig_product product_of(ig_gpu_builder *builder, const ig_matmul_step *step) {
    ig_product product = {
        .builder = builder,
        .step = step,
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
    return product;
}

/* Whether most of the stages' large tiles would be empty, or their start would outweigh the work.
 */
static bool is_small_for_stages(const ig_product *product) {
    int64_t rows = product->left.outer, columns = product->right.outer;
    if (2 * product->batches >= product->builder->traits->units &&
        (ig_lesser(rows, columns) <= NARROW || ig_larger(rows, columns) <= 2 * NARROW))
        return true;
    if (product->dtype == IG_F64) return rows <= NARROW;
    return ig_count_tiles(product, 1, 1) <= MOST_FEW_PRODUCTS / product->depth;
}

void ig_write_matmul(ig_gpu_builder *builder, const ig_step *step) {
    ig_product product = product_of(builder, &step->matmul);
    if (step->has_epilogue) product.epilogue = step + 1;
    bool has_tensor_floats = ig_floats_suit_tensor_cores(&product);
    if (step->matmul.taps || (has_tensor_floats && is_small_for_stages(&product)))
        ig_multiply_implicitly(&product);
    else if (has_tensor_floats)
        ig_multiply_in_stages(&product);
    else if (builder->traits->architecture >= IG_TENSOR_CORES && !ig_is_float(product.dtype))
        ig_multiply_in_planes(&product);
    else
        ig_multiply_in_tiles(&product);
}
