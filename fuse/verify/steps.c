/* The rules of plan.h on each step alone. */
#include "fuse/schedule/epilogues.h"
#include "fuse/schedule/grid.h"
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

static void verify_build(ig_verifier *verifier, const ig_build_step *build) {
    ig_require(verifier, ig_is_below(build->length - 1, IG_LONGEST_INDEXED),
               "its table is empty or too long");
    require_dense(verifier, build->table, IG_I64, build->length);
    require_dense(verifier, build->index, IG_I64, ig_index_words(build->search, build->length));
}

static bool can_multiply(const ig_target *target, const ig_matmul_step *matmul, ig_dtype operand) {
    if (ig_is_half(operand)) return matmul->dtype == IG_F32 && target->traits.multiplies_halves;
    return operand == matmul->dtype || (ig_is_integer(operand) && ig_is_integer(matmul->dtype));
}

static void verify_matmul(ig_verifier *verifier, const ig_matmul_step *matmul) {
    const ig_taps *taps = matmul->taps;
    ig_require(verifier, ig_is_below(matmul->batch_rank, IG_MAX_RANK - 1), "too many batch axes");
    ig_require(verifier, !matmul->by_columns || (!taps && !matmul->batch_rank),
               "a product by columns has no batch or taps");
    ig_require(verifier, !matmul->by_columns || ig_is_cpu(&verifier->plan->target),
               "only a CPU goes by columns");
    ig_require(verifier,
               (!taps && !matmul->by_columns) || ig_matmul_terms(matmul) <= IG_MAX_PACKED_TERMS,
               "its shared operand cannot be packed whole");
    ig_access accesses[IG_MATMUL_ACCESSES];
    ig_space space = ig_matmul_accesses(matmul, accesses);
    ig_require(verifier, ig_space_points(&space, ~0U) > 0, "a product is empty");
    ig_kernel kernel = {.rank = (int)space.rank};
    for (int axis = 0; axis < kernel.rank; axis++) kernel.sizes[axis] = space.sizes[axis];
    for (int side = IG_MATMUL_LEFT; side <= IG_MATMUL_RIGHT; side++) {
        ig_dtype dtype = side == IG_MATMUL_LEFT ? matmul->left.dtype : matmul->right.dtype;
        ig_require(verifier, can_multiply(&verifier->plan->target, matmul, dtype),
                   "a float product has one dtype");
        const ig_buffer *buffer =
            ig_require_buffer(verifier, accesses[side].buffer, ig_is_half(dtype) ? IG_U16 : dtype);
        ig_require(
            verifier,
            ig_lies_within(ig_positions_of(verifier, &kernel, &accesses[side]), buffer->count),
            "a matrix leaves its buffer");
    }
    require_dense(verifier, matmul->result, matmul->dtype,
                  ig_space_points(&space, ig_map_axes(&accesses[IG_MATMUL_RESULT].map)));
}

static void verify_epilogue(ig_verifier *verifier, const ig_step *step) {
    const ig_step *before = step - 1;
    ig_require(verifier,
               before->kind == IG_STEP_MATMUL && step->kind == IG_STEP_KERNEL && step->grid,
               "an epilogue is a GPU's kernel after a matmul");
    const ig_kernel *kernel = &step->kernel;
    int access = ig_find_sums(verifier->plan, &before->matmul, kernel);
    ig_require(verifier, access != IG_NONE, "an epilogue is a map that loads each sum once");
    int lanes = step->grid->lanes, last = kernel->rank - 1;
    ig_require(verifier,
               lanes == 1 || (lanes <= IG_MOST_RUN && before->matmul.columns % lanes == 0 &&
                              kernel->sizes[last] % lanes == 0 &&
                              kernel->accesses[access].map.strides[last] == 1),
               "its vectors are not runs of sums");
}

void ig_verify_steps(ig_verifier *verifier) {
    const ig_plan *plan = verifier->plan;
    for (int number = 0; number < plan->step_count; number++) {
        const ig_step *step = &plan->steps[number];
        verifier->outer = (ig_subject){"step ", number + 1};
        switch (step->kind) {
        case IG_STEP_KERNEL: ig_verify_kernel(verifier, &step->kernel); break;
        case IG_STEP_SORT: verify_sort(verifier, &step->sort); break;
        case IG_STEP_BUILD: verify_build(verifier, &step->build); break;
        case IG_STEP_MATMUL: verify_matmul(verifier, &step->matmul); break;
        }
        if (step->grid) ig_verify_grid(verifier, &step->kernel, step->grid);
        if (ig_is_epilogue(plan, step)) verify_epilogue(verifier, step);
        for (int k = 0; k < step->entry_count; k++)
            ig_require(verifier, ig_is_below(step->entries[k], plan->trace.entry_count),
                       "its entries are not those of the trace");
    }
}
