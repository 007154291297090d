/* Chooses the product, the route and the block sizes for a matmul. */
#include "exec/cpu/vector/matmul/drivers.h"
#include "exec/cpu/vector/matmul/kernels.h"

/* Measured on Zen 5, with 48 KiB and 1 MiB of cache for each core. */
enum {
    PANEL_DEPTH_BYTES = 1024,
    PACKED_BYTES = 512 * 1024,
    MOST_COLUMNS = 1024,
    SLICE_ROWS = 16,
    SLICE_BYTES = 16384,
    FEW_ROWS = 6,
    FEW_COLUMNS = 4,
    MOST_DOT_ROWS = 16,
    DOT_DEPTH_BYTES = 4096,
    SHALLOW_SUMS_BYTES = 24 * 1024,
};

/* Whether an operand is exact in signed elements of `width` bytes, as far as the result shows. */
static bool fits_signed(const input_view *operand, int width, int result_width) {
    int own = ig_width(operand->dtype);
    return result_width <= width || own < width || (own == width && ig_is_signed(operand->dtype));
}

static void choose_product(blocking *plan, const problem *whole) {
    const input_view *left = &whole->left;
    const input_view *right = &whole->right;
    int width = whole->result.width;
    /* Sums of bytes are exact in 32 bits over a block's depth, so they serve any result. */
    bool are_bytes = width == 1 || (ig_width(left->dtype) == 1 && ig_width(right->dtype) == 1);
#if HAS_BYTE_PRODUCTS
    if (are_bytes) {
        plan->product = ig_is_signed(left->dtype) ? PRODUCT_I8 : PRODUCT_U8;
        plan->flips = width > 1 && ig_is_signed(left->dtype) == ig_is_signed(right->dtype);
        return;
    }
#endif
    if (are_bytes || (width <= 4 && fits_signed(left, 2, width) && fits_signed(right, 2, width)))
        plan->product = PRODUCT_I16;
    else if (width <= 4)
        plan->product = PRODUCT_32;
    else if (fits_signed(left, 4, width) && fits_signed(right, 4, width))
        plan->product = PRODUCT_I32_TO_64;
    else
        plan->product = PRODUCT_64;
}

static void transpose_problem(problem *whole) {
    problem old = *whole;
    whole->left = transposed(&old.right);
    whole->right = transposed(&old.left);
    whole->result.row_step = old.result.column_step;
    whole->result.column_step = old.result.row_step;
    whole->rows = old.columns;
    whole->columns = old.rows;
}

/* Dot products save packing, once for each vector of the depth, and cost adding up lanes, once for
 * each row. */
static bool suits_dots(const input_view *right, int64_t rows, int64_t depth_bytes) {
    return is_column_major(right) && rows <= MOST_DOT_ROWS &&
           depth_bytes >= rows * VECTOR_BYTES / 4;
}

/* Too few columns would leave lanes empty, so the long side is made the columns. */
static bool suits_transposing(const problem *whole, product_kind product) {
    if (whole->rows <= whole->columns) return false;
    input_view right = transposed(&whole->left);
    return whole->columns <= FEW_COLUMNS ||
           (whole->columns * lane_bytes(product) < VECTOR_BYTES &&
            suits_dots(&right, whole->columns, whole->depth * element_bytes(product) / 8));
}

/* Sets the sizes of a block and returns the bytes of scratch that its right operand needs. */
static int64_t size_blocks(blocking *plan, const problem *whole) {
    int width = element_bytes(plan->product);
    int64_t panel = panel_columns(plan->product);
    plan->rows = smaller(whole->rows, STRIP_ROWS);
    plan->columns = smaller(round_up(whole->columns, panel), MOST_COLUMNS);
    int64_t depth_bytes = plan->route == ROUTE_PANELS ? PANEL_DEPTH_BYTES
                          : plan->rows == 1           ? MOST_DEPTH
                                                      : DOT_DEPTH_BYTES;
    plan->depth = smaller(round_up(whole->depth, 4), elements_in(depth_bytes, width));
    if (plan->route == ROUTE_COLUMNS) return DOT_COLUMNS * plan->depth * width;
    if (plan->route == ROUTE_ROWS) {
        plan->slice = larger(SLICE_ROWS, round_down(SLICE_BYTES / (plan->columns * width), 4));
        return plan->slice * plan->columns * width;
    }
    int64_t band_bytes = TILE_ROWS * plan->columns * lane_bytes(plan->product);
    if (plan->depth * width <= VECTOR_BYTES && whole->result.width != lane_bytes(plan->product))
        plan->rows = smaller(plan->rows, TILE_ROWS * larger(1, SHALLOW_SUMS_BYTES / band_bytes));
    if (plan->depth * plan->columns * width > PACKED_BYTES)
        plan->columns = round_down(PACKED_BYTES / (plan->depth * width), panel);
    return plan->depth * plan->columns * width;
}

/* The step along a dimension of one is free: this makes the other dimension look like what it is.
 */
static void settle_steps(problem *whole) {
    if (whole->depth == 1) whole->left.column_step = ig_width(whole->left.dtype);
    if (whole->depth == 1) whole->right.row_step = 0;
    if (whole->columns == 1) whole->right.column_step = llabs(whole->right.row_step) + 8;
}

blocking IG_PER_ISA(ig_choose_blocking)(problem *whole) {
    blocking plan = {0};
    choose_product(&plan, whole);
    plan.is_transposed = suits_transposing(whole, plan.product);
    if (plan.is_transposed) {
        transpose_problem(whole);
        choose_product(&plan, whole);
    }
    settle_steps(whole);
    int width = element_bytes(plan.product);
    if (suits_dots(&whole->right, whole->rows, whole->depth * width))
        plan.route = ROUTE_COLUMNS;
    else if (whole->rows <= FEW_ROWS && !is_column_major(&whole->right))
        plan.route = ROUTE_ROWS;
    int64_t right_bytes = size_blocks(&plan, whole);
    plan.right_at = round_up(plan.rows * round_up(plan.depth * width, VECTOR_BYTES), 64);
    plan.sums_at = plan.right_at + round_up(right_bytes, 64);
    plan.end = plan.sums_at + round_up(plan.rows * plan.columns * lane_bytes(plan.product), 64);
    return plan;
}
