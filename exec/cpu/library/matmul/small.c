/* Matrices so small that setting up a block would cost more than multiplying them. Many are
 * converted at once to dense lanes, multiplied four columns at a time, and copied out together. In
 * scratch memory a vector may run past the end of its row, so there are no edges. Where the
 * right operand is one long column, the dot product kernel takes over. */
#include "exec/cpu/library/matmul/drivers.h"
#include "exec/cpu/library/matmul/kernels.h"

enum {
    COLUMNS_AT_ONCE = 4,
    MOST_STEPS = 64,         /* multiplies of a vector for one matrix */
    SHORT_DOT = 8,           /* the least depth that repays adding up lanes */
    MOST_DOT_ELEMENTS = 256, /* in the left operand */
    AREA_BYTES = SMALL_SCRATCH_BYTES / 3
};

static bool is_dots(const problem *whole) {
    return whole->columns == 1 && whole->depth >= SHORT_DOT;
}

bool ig_is_small(const problem *whole) {
    if (is_dots(whole)) return whole->rows * whole->depth <= MOST_DOT_ELEMENTS;
    int64_t vectors = ig_align_up(whole->columns, COLUMNS_AT_ONCE) / COLUMNS_AT_ONCE;
    return ig_larger(whole->rows * vectors, whole->depth) <= MOST_STEPS &&
           whole->rows * vectors * whole->depth <= MOST_STEPS;
}

/* Multiplies `count` pairs of dense matrices into dense lanes. */
typedef void small_kernel(const problem *sizes, int64_t count, const char *lefts,
                          const char *rights, char *to);

#define NAME multiply_32
#define LANE uint32_t
#include "exec/cpu/library/matmul/small_kernel.h"

#define NAME multiply_64
#define LANE uint64_t
#include "exec/cpu/library/matmul/small_kernel.h"

#define NAME multiply_f32
#define LANE float
#include "exec/cpu/library/matmul/small_kernel.h"

#define NAME multiply_f64
#define LANE double
#include "exec/cpu/library/matmul/small_kernel.h"

/* The narrowest product that gives every bit of the result, whatever the operands are. */
static product_kind dots_product(const problem *sizes) {
    if (sizes->result.is_float) return sizes->result.width == 4 ? PRODUCT_F32 : PRODUCT_F64;
    switch (sizes->result.width) {
#if HAS_BYTE_PRODUCTS
    case 1: return PRODUCT_U8;
#endif
    case 4: return PRODUCT_32;
    case 8: return PRODUCT_64;
    default: return PRODUCT_I16;
    }
}

/* The operands change places, so that the sums of several rows are added up together. */
static void multiply_dots(const problem *sizes, int64_t count, const char *lefts,
                          const char *rights, char *to) {
    product_kind product = dots_product(sizes);
    int64_t pitch = sizes->depth * element_bytes(product);
    block work = {.product = product,
                  .rows = 1,
                  .depth = sizes->depth,
                  .columns = sizes->rows,
                  .right_pitch = pitch};
    for (int64_t matrix = 0; matrix < count; matrix++) {
        work.left = rights + matrix * pitch;
        work.right = lefts + matrix * sizes->rows * pitch;
        work.sums = to + matrix * sizes->rows * lane_bytes(product);
        ig_multiply_columns(&work);
    }
}

/* Returns `count` matrices that are `step` bytes apart as one dense array. Unless they are one
 * already and `may_stay`, they are copied to `to` in as few and as long runs as they allow. */
static const char *gather(char *to, int width, input_view from, int64_t rows, int64_t columns,
                          int64_t count, int64_t step, bool may_stay) {
    int64_t pitch = rows * columns * width;
    if (columns == 1) from.column_step = from.row_step;
    if (rows == 1 || from.row_step == columns * from.column_step) {
        columns *= rows;
        rows = 1;
    }
    if (rows == 1 && (count == 1 || step == columns * from.column_step)) {
        if (may_stay && has_dense_rows(&from, width)) return from.start;
        columns *= count;
        count = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        input_view across = {from.start + row * from.row_step, step, from.column_step, from.dtype};
        ig_copy_in(to + row * columns * width, pitch, width, &across, count, columns);
    }
    return to;
}

void ig_multiply_small(const problem *first, const batch_axis *axis, char *scratch) {
    int width = first->result.width == 8 ? 8 : 4;
    int64_t area = first->rows * first->columns;
    int64_t largest = ig_larger(area, first->depth * ig_larger(first->rows, first->columns));
    int64_t most = (elements_in(AREA_BYTES, width) - COLUMNS_AT_ONCE) / largest;
    bool is_dense = axis->result_step == area * first->result.width;
    bool overruns = !is_dots(first) && first->columns % COLUMNS_AT_ONCE != 0;
    small_kernel *multiply = width == 8 ? multiply_64 : multiply_32;
    if (first->result.is_float) multiply = width == 8 ? multiply_f64 : multiply_f32;
    int operand_width = width;
    if (is_dots(first)) {
        multiply = multiply_dots;
        operand_width = element_bytes(dots_product(first));
    }
    char *sums = scratch + AREA_BYTES + AREA_BYTES;
    for (int64_t done = 0; done < axis->size; done += most) {
        int64_t count = ig_lesser(most, axis->size - done);
        problem next = *first;
        advance(&next, axis, done);
        const char *lefts = gather(scratch, operand_width, next.left, next.rows, next.depth, count,
                                   axis->left_step, true);
        const char *rights = gather(scratch + AREA_BYTES, operand_width, next.right, next.depth,
                                    next.columns, count, axis->right_step, !overruns);
        multiply(first, count, lefts, rights, sums);
        next.result.row_step = axis->result_step;
        ig_copy_out(&next.result, sums, area * width, width, is_dense ? 1 : count,
                    is_dense ? count * area : area, false);
    }
}
