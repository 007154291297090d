/* The blocked driver. It takes a block of the right operand that fits in the second-level cache,
 * and runs the left operand past it a strip of rows at a time. Operands are read, and the result is
 * written, where they lie whenever a kernel can do so; otherwise they go through scratch memory. */
#include "exec/cpu/library/matmul/drivers.h"
#include "exec/cpu/library/matmul/kernels.h"

static bool has_whole_groups(const block *work) {
    return work->depth == ig_align_down(work->depth, group_size(work->product));
}

static void supply_left(block *work, const input_view *left, char *scratch) {
    int width = element_bytes(work->product);
    if (has_dense_rows(left, width) && has_whole_groups(work)) {
        work->left = left->start;
        work->left_pitch = left->row_step;
        return;
    }
    int64_t pitch = ig_align_up(work->depth * width, VECTOR_BYTES);
    for (int64_t row = 1; row <= work->rows && !has_whole_groups(work); row++)
        store(scratch + row * pitch - VECTOR_BYTES, (vector){0});
    ig_copy_in(scratch, pitch, width, left, work->rows, work->depth);
    work->left = scratch;
    work->left_pitch = pitch;
}

/* Sweeps across a slice of rows at a time, so that memory is read in long runs. What the kernel
 * cannot read where it lies is packed on the way. Uses up `work`. */
static void stream_rows(block *work, const input_view *right, int64_t slice, char *scratch) {
    product_kind product = work->product;
    int width = element_bytes(product);
    int64_t depth = work->depth;
    int64_t columns = work->columns;
    const char *left = work->left;
    char *sums = work->sums;
    for (int64_t top = 0; top < depth; top += slice) {
        work->depth = ig_lesser(slice, depth - top);
        work->left = left + top * width;
        bool is_ready = has_dense_rows(right, width) && has_whole_groups(work);
        int64_t ready = is_ready ? ig_align_down(columns, panel_columns(product)) : 0;
        if (ready > 0) {
            work->columns = ready;
            work->right = input_from(right, top, 0).start;
            work->right_pitch = right->row_step;
            work->sums = sums;
            ig_multiply_rows(work);
        }
        if (ready < columns) {
            input_view rest = input_from(right, top, ready);
            work->columns = columns - ready;
            work->right = scratch;
            work->right_pitch = packed_panel_bytes(product, work->depth);
            work->sums = sums + ready * lane_bytes(product);
            ig_pack_panels(scratch, product, work->flips, &rest, work->depth, work->columns);
            ig_multiply_panels(work);
        }
        work->adds = true;
        work->excess = NULL;
    }
}

/* Columns that are not dense are copied a slice at a time. Uses up `work`. */
static void stream_columns(block *work, const input_view *right, int64_t slice, char *scratch) {
    int width = element_bytes(work->product);
    input_view lines = transposed(right);
    if (has_dense_rows(&lines, width)) {
        work->right = lines.start;
        work->right_pitch = lines.row_step;
        ig_multiply_columns(work);
        return;
    }
    int64_t columns = work->columns;
    char *sums = work->sums;
    work->right_pitch = work->depth * width;
    for (int64_t column = 0; column < columns; column += slice) {
        input_view few = input_from(&lines, column, 0);
        work->columns = ig_lesser(slice, columns - column);
        work->sums = sums + column * lane_bytes(work->product);
        ig_copy_in(scratch, work->right_pitch, width, &few, work->columns, work->depth);
        ig_multiply_columns(work);
    }
}

/* On ROUTE_PANELS the right operand has been packed in the scratch memory. */
static void multiply_strip(const blocking *plan, const problem *strip, bool adds, char *scratch) {
    int width = lane_bytes(plan->product);
    const output_view *result = &strip->result;
    bool is_direct = result->width == width && result->column_step == width;
    char *right_scratch = scratch + plan->right_at;
    char *sums = is_direct ? result->start : scratch + plan->sums_at;
    uint32_t excess[STRIP_ROWS];
    int64_t pitch = is_direct ? result->row_step : plan->columns * width;
    block work = {.product = plan->product,
                  .flips = plan->flips,
                  .adds = adds && is_direct,
                  .rows = strip->rows,
                  .depth = strip->depth,
                  .columns = strip->columns,
                  .right = right_scratch,
                  .sums = sums,
                  .sums_pitch = pitch};
    supply_left(&work, &strip->left, scratch);
    if (plan->route == ROUTE_PANELS)
        work.right_pitch = packed_panel_bytes(work.product, work.depth);
    if (plan->flips) ig_supply_excess(&work, excess);
    switch (plan->route) {
    case ROUTE_PANELS: ig_multiply_panels(&work); break;
    case ROUTE_ROWS: stream_rows(&work, &strip->right, plan->slice, right_scratch); break;
    case ROUTE_COLUMNS: stream_columns(&work, &strip->right, plan->slice, right_scratch); break;
    }
    if (!is_direct) ig_copy_out(result, sums, pitch, width, strip->rows, strip->columns, adds);
}

static void multiply_problem(const blocking *plan, const problem *whole, char *scratch) {
    problem strip;
    for (int64_t column = 0; column < whole->columns; column += plan->columns) {
        strip.columns = ig_lesser(plan->columns, whole->columns - column);
        for (int64_t level = 0; level < whole->depth; level += plan->depth) {
            strip.depth = ig_lesser(plan->depth, whole->depth - level);
            strip.right = input_from(&whole->right, level, column);
            if (plan->route == ROUTE_PANELS)
                ig_pack_panels(scratch + plan->right_at, plan->product, plan->flips, &strip.right,
                               strip.depth, strip.columns);
            for (int64_t row = 0; row < whole->rows; row += plan->rows) {
                strip.rows = ig_lesser(plan->rows, whole->rows - row);
                strip.left = input_from(&whole->left, row, level);
                strip.result = output_from(&whole->result, row, column);
                multiply_strip(plan, &strip, level > 0, scratch);
            }
        }
    }
}

void ig_multiply_blocked(const blocking *plan, const problem *first, const batch_axis *axis,
                         char *scratch) {
    problem current = *first;
    for (int64_t index = 0; index < axis->size; index++) {
        if (index > 0) advance(&current, axis, 1);
        multiply_problem(plan, &current, scratch);
    }
}
