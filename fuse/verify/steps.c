/* The rules of plan.h on each step alone. */
#include "fuse/verify/verifier.h"

static void require_dense(ig_verifier *verifier, int buffer, ig_dtype dtype, int64_t count) {
    ig_require(verifier, ig_require_buffer(verifier, buffer, dtype)->count == count,
               "a buffer has another size");
}

static void verify_sort(ig_verifier *verifier, const ig_sort_step *sort) {
    ig_require(verifier, ig_is_integer(sort->dtype), "a sort takes integers");
    ig_require(verifier, sort->rows > 0 && ig_is_below(sort->kept - 1, sort->length),
               "a sort keeps from one element to all");
    ig_require(verifier, sort->values != IG_NONE || sort->indices != IG_NONE, "it has no output");
    require_dense(verifier, sort->input, sort->dtype, sort->rows * sort->length);
    if (sort->values != IG_NONE)
        require_dense(verifier, sort->values, sort->dtype, sort->rows * sort->kept);
    if (sort->indices != IG_NONE)
        require_dense(verifier, sort->indices, IG_I64, sort->rows * sort->kept);
}

static void verify_matrix(ig_verifier *verifier, const ig_matmul_step *matmul,
                          const ig_matrix *matrix, int64_t rows, int64_t columns) {
    ig_require(verifier,
               matrix->dtype == matmul->dtype ||
                   (ig_is_integer(matrix->dtype) && ig_is_integer(matmul->dtype)),
               "a float product has one dtype");
    ig_interval extent = {matrix->offset, matrix->offset};
    extent = ig_extend(extent, matrix->row_stride, (ig_interval){0, rows - 1});
    extent = ig_extend(extent, matrix->column_stride, (ig_interval){0, columns - 1});
    for (int axis = 0; axis < matmul->batch_rank; axis++)
        extent = ig_extend(extent, matrix->batch_strides[axis],
                           (ig_interval){0, matmul->batch_sizes[axis] - 1});
    const ig_buffer *buffer = ig_require_buffer(verifier, matrix->buffer, matrix->dtype);
    ig_require(verifier, ig_lies_within(extent, buffer->count), "a matrix leaves its buffer");
}

static void verify_matmul(ig_verifier *verifier, const ig_matmul_step *matmul) {
    ig_require(verifier, ig_is_below(matmul->batch_rank, IG_MAX_RANK - 1), "too many batch axes");
    int64_t count = matmul->rows * matmul->columns;
    for (int axis = 0; axis < matmul->batch_rank; axis++) count *= matmul->batch_sizes[axis];
    ig_require(verifier, count > 0 && matmul->depth > 0, "a product is empty");
    verify_matrix(verifier, matmul, &matmul->left, matmul->rows, matmul->depth);
    verify_matrix(verifier, matmul, &matmul->right, matmul->depth, matmul->columns);
    require_dense(verifier, matmul->result, matmul->dtype, count);
}

void ig_verify_steps(ig_verifier *verifier) {
    const ig_plan *plan = verifier->plan;
    for (int number = 0; number < plan->step_count; number++) {
        const ig_step *step = &plan->steps[number];
        verifier->outer = (ig_subject){"step ", number + 1};
        switch (step->kind) {
        case IG_STEP_KERNEL: ig_verify_kernel(verifier, &step->kernel); break;
        case IG_STEP_SORT: verify_sort(verifier, &step->sort); break;
        case IG_STEP_MATMUL: verify_matmul(verifier, &step->matmul); break;
        }
        if (step->grid) ig_verify_grid(verifier, &step->kernel, step->grid);
        for (int k = 0; k < step->entry_count; k++)
            ig_require(verifier, ig_is_below(step->entries[k], plan->trace.entry_count),
                       "its entries are not those of the trace");
    }
}
