/* Vectors and tiny matrices are bound by memory, not arithmetic. Their product is put in the kernel
 * form, as a sum of products along the depth, and the generator of reductions writes it. */
#include <string.h>

#include "exec/gpu/generate/skeletons.h"
#include "exec/gpu/library/matmul/product.h"
#include "fuse/layout.h"
#include "fuse/schedule/axes.h"

enum { LEFT, RIGHT, RESULT, ACCESSES, MOST_INSTRUCTIONS = 8 };

_Static_assert(IG_MOST_BATCH_AXES + 3 <= IG_MAX_AXES, "the batch, rows, columns and depth");

static void add_axis(ig_kernel *kernel, int64_t size, int64_t left_stride, int64_t right_stride) {
    if (size == 1) return;
    kernel->accesses[LEFT].map.strides[kernel->rank] = left_stride;
    kernel->accesses[RIGHT].map.strides[kernel->rank] = right_stride;
    kernel->sizes[kernel->rank++] = size;
}

/* The batch, the rows, the columns and the depth. */
static void add_axes(ig_kernel *kernel, const ig_product *product) {
    const ig_factor *left = &product->left, *right = &product->right;
    for (int axis = 0; axis < product->batch_rank; axis++)
        add_axis(kernel, product->batch_sizes[axis], left->batch_strides[axis],
                 right->batch_strides[axis]);
    add_axis(kernel, left->outer, left->outer_stride, 0);
    add_axis(kernel, right->outer, 0, right->outer_stride);
    int64_t stride = 1;
    for (int axis = kernel->rank - 1; axis >= 0; axis--) {
        kernel->accesses[RESULT].map.strides[axis] = stride;
        stride *= kernel->sizes[axis];
    }
    kernel->row_axes = (unsigned)(product->depth > 1) << kernel->rank;
    add_axis(kernel, product->depth, left->depth_stride, right->depth_stride);
}

static int emit(ig_kernel *kernel, ig_op op, ig_dtype dtype, int a, int b, int access) {
    ig_instruction *instruction = &kernel->instructions[kernel->instruction_count];
    *instruction = (ig_instruction){.op = op,
                                    .dtype = dtype,
                                    .operands = {a, b, IG_NONE},
                                    .access = access,
                                    .range = ig_interval_of(dtype)};
    if (op == IG_OP_CAST && ig_interval_fits(kernel->instructions[a].range, dtype))
        instruction->range = kernel->instructions[a].range;
    if (a != IG_NONE) instruction->varies |= kernel->instructions[a].varies;
    if (b != IG_NONE) instruction->varies |= kernel->instructions[b].varies;
    if (access != IG_NONE) instruction->varies |= ig_map_axes(&kernel->accesses[access].map);
    return kernel->instruction_count++;
}

static int convert(ig_kernel *kernel, int value, ig_dtype dtype) {
    if (kernel->instructions[value].dtype == dtype) return value;
    return emit(kernel, IG_OP_CAST, dtype, value, IG_NONE, IG_NONE);
}

static int load(ig_kernel *kernel, const ig_factor *factor, int access, ig_dtype dtype) {
    return convert(kernel, emit(kernel, IG_OP_LOAD, factor->dtype, IG_NONE, IG_NONE, access),
                   dtype);
}

static void add_instructions(ig_kernel *kernel, const ig_product *product) {
    static const int in_order[MOST_INSTRUCTIONS] = {0, 1, 2, 3, 4, 5, 6, 7};
    ig_dtype lane = product->dtype;
    if (!ig_is_float(lane)) lane = ig_width(lane) == 8 ? IG_I64 : IG_I32;
    bool has_bytes = ig_width(product->left.dtype) == 1 && ig_width(product->right.dtype) == 1;
    int left = load(kernel, &product->left, LEFT, has_bytes ? product->left.dtype : lane);
    int right = load(kernel, &product->right, RIGHT, has_bytes ? product->right.dtype : lane);
    int term = has_bytes ? emit(kernel, IG_OP_MUL_ADD, IG_I32, left, right, IG_NONE)
                         : emit(kernel, IG_OP_MUL, lane, left, right, IG_NONE);
    int sum = emit(kernel, IG_OP_REDUCE, lane, term, IG_NONE, IG_NONE);
    kernel->instructions[sum].combine = IG_OP_ADD;
    kernel->instructions[sum].varies &= ~kernel->row_axes;
    kernel->instructions[sum].row_value = true;
    emit(kernel, IG_OP_STORE, product->dtype, convert(kernel, sum, product->dtype), IG_NONE,
         RESULT);
    kernel->stages[0] = (ig_stage){true, sum + 1, in_order};
    kernel->stages[1] = (ig_stage){false, kernel->instruction_count - sum - 1, in_order + sum + 1};
    kernel->stage_count = 2;
}

void ig_multiply_by_dots(const ig_product *product) {
    ig_access accesses[ACCESSES] = {
        [LEFT] = {.buffer = product->left.buffer, .map.offset = product->left.offset},
        [RIGHT] = {.buffer = product->right.buffer, .map.offset = product->right.offset},
        [RESULT] = {.buffer = product->result},
    };
    ig_instruction instructions[MOST_INSTRUCTIONS];
    ig_kernel kernel = {.kind = IG_KERNEL_REDUCE,
                        .access_count = ACCESSES,
                        .accesses = accesses,
                        .instructions = instructions};
    add_axes(&kernel, product);
    add_instructions(&kernel, product);
    ig_space space = {.rank = kernel.rank};
    memcpy(space.sizes, kernel.sizes, sizeof space.sizes);
    ig_order_axes(&product->builder->plan->target, &kernel, &space, (ig_border_list){0});
    ig_grid grid;
    ig_write_reduce(product->builder, &kernel,
                    ig_choose_grid(product->builder->plan, &kernel, &grid));
}
