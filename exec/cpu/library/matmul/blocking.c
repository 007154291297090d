/* Chooses how to run a matmul.
 *
 * The product is the narrowest that is exact: bytes, then pairs of i16, then whole lanes. 32-bit
 * operands use a multiply and an add, which on Zen 5 reach 0.87 vectors for each multiply slot; as
 * 16-bit halves they would reach 0.67 at best. The route depends on how often the right operand is
 * used and on its order in memory, after a problem with few columns has been transposed. */
#include "exec/cpu/library/matmul/drivers.h"
#include "exec/cpu/library/matmul/kernels.h"
#include "exec/system/caches.h"

/* Measured on Zen 5, which has 48 KiB and 1 MiB of cache for each core. */
enum {
    MOST_COLUMNS = 1024,    /* the sums of a few rows stay in the first-level cache */
    FEW_ROWS = 12,          /* beyond this, packing once beats interleaving for each tile */
    FEW_COLUMNS = 4,        /* so few leave three quarters of the widest vector empty */
    SLICE_ROWS = 16,        /* 8 store the sums too often; 64 outrun the prefetchers */
    SLICE_BYTES = 16384,    /* narrow slices are made taller, to spread the cost of a call */
    DOT_DEPTH_BYTES = 4096, /* a quarter of it is 20% slower: lanes are added up more often */
    DOT_BYTES_PER_ROW = 8,  /* see suits_dots */
};

/* The most blocks or slices of floats that are added one after another. */
enum { SEGMENT_BLOCKS = 32 };

/* Whether an operand is exact in signed elements of `width` bytes, as far as the result shows. */
static bool fits_signed(ig_dtype dtype, int width, int result_width) {
    int own = ig_width(dtype);
    return result_width <= width || own < width || (own == width && ig_is_signed(dtype));
}

product_kind ig_choose_product(ig_dtype left, ig_dtype right, const output_view *result) {
    int width = result->width;
    if (result->is_float) return width == 4 ? PRODUCT_F32 : PRODUCT_F64;
    /* Sums of bytes are exact in 32 bits over a block's depth, so they serve any result. */
    bool are_bytes = width == 1 || (ig_width(left) == 1 && ig_width(right) == 1);
#ifdef IG_I8MM
    if (are_bytes && ig_is_signed(left) != ig_is_signed(right))
        return ig_is_signed(left) ? PRODUCT_I8_U8 : PRODUCT_U8_I8;
#endif
#if HAS_BYTE_PRODUCTS
    if (are_bytes) return ig_is_signed(left) ? PRODUCT_I8 : PRODUCT_U8;
#endif
    if (are_bytes || (width <= 4 && fits_signed(left, 2, width) && fits_signed(right, 2, width)))
        return PRODUCT_I16;
    if (width <= 4) return PRODUCT_32;
    return fits_signed(left, 4, width) && fits_signed(right, 4, width) ? PRODUCT_I32_TO_64
                                                                       : PRODUCT_64;
}

product_kind ig_product_for_panels(product_kind product, int64_t depth) {
#ifdef IG_I8MM
    /* Half a group would have the left rows copied, which only long ones repay. */
    if (element_bytes(product) == 1 && (depth % 8 != 4 || depth > VECTOR_BYTES))
        return PRODUCT_MATRIX_U8 + (product - PRODUCT_U8);
#endif
    return (void)depth, product;
}

bool ig_needs_flipping(product_kind product, ig_dtype left, ig_dtype right, int result_width) {
    bool takes_equal_signs = IS_NEON;
    return may_flip(product) && result_width > 1 &&
           (ig_is_signed(left) == ig_is_signed(right)) != takes_equal_signs;
}

static void choose_product(blocking *plan, const problem *whole) {
    ig_dtype left = whole->left.dtype, right = whole->right.dtype;
    plan->product = ig_choose_product(left, right, &whole->result);
    plan->flips = ig_needs_flipping(plan->product, left, right, whole->result.width);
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

/* Dot products save transposing, whose cost grows with the depth, and have to add up lanes, whose
 * cost grows with the rows. */
static bool suits_dots(int64_t rows, int64_t depth_bytes) {
    return rows <= STRIP_ROWS && depth_bytes >= rows * DOT_BYTES_PER_ROW;
}

/* Too few columns leave lanes empty. Making them the rows costs scattered stores of the sums. */
static bool suits_transposing(const problem *whole, product_kind product) {
    if (whole->rows <= whole->columns) return false;
    if (whole->columns == 1) return true;
    if (is_column_major(&whole->left)) return whole->columns <= FEW_COLUMNS;
    return whole->columns * lane_bytes(product) < VECTOR_BYTES &&
           suits_dots(whole->columns, whole->depth * element_bytes(product) / 8);
}

static route choose_route(const problem *whole, product_kind product) {
    bool by_columns = is_column_major(&whole->right);
    bool is_narrow = whole->columns < FEW_COLUMNS && whole->depth >= VECTOR_BYTES;
    if ((by_columns || is_narrow) && suits_dots(whole->rows, whole->depth * element_bytes(product)))
        return ROUTE_COLUMNS;
    return whole->rows <= FEW_ROWS && !by_columns ? ROUTE_ROWS : ROUTE_PANELS;
}

/* Each of these sets the sizes of a block, and returns the right elements that it keeps in
 * scratch. */

static int64_t size_for_panels(blocking *plan, const problem *whole) {
    int width = element_bytes(plan->product);
    ig_caches caches = ig_system_caches(); /* they choose no depth, so they change no rounding */
    plan->depth = ig_lesser(plan->depth, elements_in(PANEL_DEPTH_BYTES, width));
    if (plan->depth * plan->columns * width > caches.l2 / 2)
        plan->columns =
            ig_align_down(caches.l2 / 2 / (plan->depth * width), panel_columns(plan->product));
    /* With little depth, converting the sums is most of the work, so they are kept close. */
    int64_t strip_bytes = TILE_ROWS * plan->columns * lane_bytes(plan->product);
    if (plan->depth * width <= VECTOR_BYTES && whole->result.width != lane_bytes(plan->product))
        plan->rows = ig_lesser(plan->rows, TILE_ROWS * ig_larger(1, caches.l1 / 2 / strip_bytes));
    return plan->depth * plan->columns;
}

static int64_t size_for_streaming(blocking *plan) {
    int width = element_bytes(plan->product);
    bool by_rows = plan->route == ROUTE_ROWS;
    int64_t most_bytes = plan->rows == 1 ? MOST_DEPTH : DOT_DEPTH_BYTES;
    if (rounds(plan->product) && !by_rows) most_bytes = CHAIN * VECTOR_BYTES;
    plan->depth = ig_lesser(plan->depth, elements_in(most_bytes, width));
    int64_t length = by_rows ? plan->columns : plan->depth;
    int64_t least = plan->rows <= 2 ? SLICE_ROWS : 2 * SLICE_ROWS;
    plan->slice =
        ig_larger(by_rows ? least : DOT_COLUMNS, ig_align_down(SLICE_BYTES / (length * width), 8));
    return plan->slice * length;
}

/* The step along a dimension of size one means nothing, so it is set to suit the other dimension:
 * a lone column counts as column-major, and a lone row as row-major. */
static void settle_steps(problem *whole) {
    if (whole->depth == 1) {
        whole->left.column_step = ig_width(whole->left.dtype);
        whole->right.row_step = 0;
    }
    if (whole->columns == 1) whole->right.column_step = 2 * whole->right.row_step;
}

void ig_orient(const blocking *plan, problem *part) {
    if (plan->is_transposed) transpose_problem(part);
    settle_steps(part);
}

blocking ig_choose_blocking(problem *whole) {
    blocking plan = {0};
    choose_product(&plan, whole);
    plan.is_transposed = suits_transposing(whole, plan.product);
    ig_orient(&plan, whole);
    if (plan.is_transposed) choose_product(&plan, whole);
    int width = element_bytes(plan.product);
    plan.route = choose_route(whole, plan.product);
    if (plan.route == ROUTE_PANELS)
        plan.product = ig_product_for_panels(plan.product, whole->depth);
    plan.rows = ig_lesser(whole->rows, STRIP_ROWS);
    plan.depth = ig_align_up(whole->depth, group_size(plan.product));
    plan.columns =
        ig_lesser(ig_align_up(whole->columns, panel_columns(plan.product)), MOST_COLUMNS);
    int64_t right_bytes = width * (plan.route == ROUTE_PANELS ? size_for_panels(&plan, whole)
                                                              : size_for_streaming(&plan));
    plan.segment = rounds(plan.product)
                       ? SEGMENT_BLOCKS * (plan.route == ROUTE_ROWS ? plan.slice : plan.depth)
                       : INT64_MAX;
    plan.right_at = ig_align_up(plan.rows * ig_align_up(plan.depth * width, VECTOR_BYTES), 64);
    plan.sums_at = plan.right_at + ig_align_up(right_bytes, 64);
    plan.end = plan.sums_at + ig_align_up(plan.rows * plan.columns * lane_bytes(plan.product), 64);
    return plan;
}
