/* The two ways to run one thread's part of a matmul: blocked, and many small matrices at once. */
#ifndef INGOT_EXEC_CPU_LIBRARY_MATMUL_DRIVERS_H
#define INGOT_EXEC_CPU_LIBRARY_MATMUL_DRIVERS_H

#include "exec/cpu/library/matmul/product.h"
#include "exec/cpu/library/matmul/view.h"

#define ig_choose_blocking IG_PER_ISA(ig_choose_blocking)
#define ig_multiply_blocked IG_PER_ISA(ig_multiply_blocked)
#define ig_orient IG_PER_ISA(ig_orient)
#define ig_choose_product IG_PER_ISA(ig_choose_product)
#define ig_product_for_panels IG_PER_ISA(ig_product_for_panels)
#define ig_needs_flipping IG_PER_ISA(ig_needs_flipping)
#define ig_is_small IG_PER_ISA(ig_is_small)
#define ig_multiply_small IG_PER_ISA(ig_multiply_small)

/* result[rows, columns] = left[rows, depth] x right[depth, columns] */
typedef struct problem {
    input_view left, right;
    output_view result;
    int64_t rows, depth, columns;
} problem;

/* One dimension of a batch of problems, with its steps in bytes. */
typedef struct batch_axis {
    int64_t size, left_step, right_step, result_step;
} batch_axis;

static inline void advance(problem *current, const batch_axis *axis, int64_t count) {
    current->left.start += count * axis->left_step;
    current->right.start += count * axis->right_step;
    current->result.start += count * axis->result_step;
}

/* How the right operand reaches the kernels. */
typedef enum route {
    ROUTE_PANELS, /* packed once for many rows */
    ROUTE_ROWS,   /* read once, row by row */
    ROUTE_COLUMNS /* read once, column by column */
} route;

/* The most rows in a block: whole tiles, and nearly a whole square of bytes for transposing. */
enum { STRIP_ROWS = 60 };
/* The most elements in a block's depth. Up to 32,768 products of bytes add up exactly in an i32. */
enum { MOST_DEPTH = 16384 };
/* Of a block of panels. Half of it is 14% slower at side 1024 on Zen 5: sums are stored twice. */
enum { PANEL_DEPTH_BYTES = 1024 };

typedef struct blocking {
    product_kind product;
    bool flips;         /* see `flipped` */
    bool is_transposed; /* the operands have changed places */
    route route;
    int64_t rows, depth, columns;   /* the most in one block */
    int64_t slice;                  /* the rows or columns read at a time, if read once */
    int64_t segment;                /* the most depth whose blocks may be added one after another */
    int64_t right_at, sums_at, end; /* offsets in the scratch memory; the left rows come first */
} blocking;

product_kind ig_choose_product(ig_dtype left, ig_dtype right, const output_view *result);
/* The same product, or a matrix product that is quicker. */
product_kind ig_product_for_panels(product_kind product, int64_t depth);
/* See `flipped`. */
bool ig_needs_flipping(product_kind product, ig_dtype left, ig_dtype right, int result_width);

/* Chooses how to run `whole` or any part of it, and may turn it into its transpose. */
blocking ig_choose_blocking(problem *whole);

/* Does to a part of that problem what choosing did to the whole. */
void ig_orient(const blocking *plan, problem *part);

/* Runs `first` and the problems that follow it along `axis`. */
void ig_multiply_blocked(const blocking *plan, const problem *first, const batch_axis *axis,
                         char *scratch);

enum { SMALL_SCRATCH_BYTES = 3 * 8192 };

bool ig_is_small(const problem *whole);

/* Likewise, for problems that are small and whose results are dense. */
void ig_multiply_small(const problem *first, const batch_axis *axis, char *scratch);

#endif
