/* Sums as dot products, for a right operand whose columns are dense. Vectors run along the depth,
 * so neither operand is rearranged; the price is adding up the lanes of each sum at the end. */
#include "exec/cpu/library/matmul/kernels.h"
#include "fuse/schedule/tuning.h"

enum { DOT_ROWS = VECTOR_REGISTERS / 8 };

typedef struct dots_shape {
    product_kind product;
    int64_t rows, columns;
} dots_shape;

typedef vector dots_sums[DOT_ROWS][2 * DOT_COLUMNS];

SPECIALISED void add_part(dots_shape shape, dots_sums sums, const block *work, const char *left,
                          const char *right, int64_t bytes, int64_t chain) {
    vector factors[DOT_ROWS];
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        factors[row] = load_part(left + row * work->left_pitch, bytes);
    }
    UNROLLED for (int64_t column = 0; column < shape.columns; column++) {
        vector line = load_part(right + column * work->right_pitch, bytes);
        line = flipped(shape.product, line, work->flips);
        UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
            vector *sum = &sums[row][column + chain];
            *sum = add_products(shape.product, *sum, factors[row], line);
        }
    }
}

/* The totals of `count` vectors, in the first lanes of one. Zipping two vectors and adding the
 * halves keeps their sums apart in alternate lanes. The one vector that remains is then folded in
 * half. */
SPECIALISED vector add_up(product_kind product, vector *sums, int64_t count) {
    int width = lane_bytes(product);
    vector pair[2];
    UNROLLED for (int round = 1; round <= __builtin_ctzll((uint64_t)count); round++) {
        int64_t half = count >> round;
        UNROLLED for (int64_t index = 0; index < half; index++) {
            zip(pair, sums[index], sums[index + half], width);
            sums[index] = add_lanes(product, pair[0], pair[1]);
        }
    }
    vector total = sums[0];
    int folds = __builtin_ctzll((uint64_t)(VECTOR_BYTES / width / count));
    UNROLLED for (int round = 1; round <= folds; round++) {
        total = add_lanes(product, total, swap_runs(total, VECTOR_BYTES >> round));
    }
    return total;
}

SPECIALISED void finish_row(dots_shape shape, vector *sums, const block *work, int64_t row,
                            int64_t column) {
    int width = lane_bytes(shape.product);
    char *to = work->sums + row * work->sums_pitch + column * width;
    int64_t bytes = shape.columns * width;
    vector total = add_up(shape.product, sums, shape.columns);
    if (may_flip(shape.product) && work->excess) total -= work->excess[row];
    if (work->adds) total = add_lanes(shape.product, total, load_part(to, bytes));
    total = with_plain_nans(shape.product, total);
    memcpy(to, &total, (size_t)bytes);
}

/* A lone column of floats would wait for each of its own additions, so it is summed as several
 * chains. */
SPECIALISED void multiply_dots(dots_shape shape, const block *work, int64_t top, int64_t column) {
    const char *left = work->left + top * work->left_pitch;
    const char *right = work->right + column * work->right_pitch;
    int64_t bytes = work->depth * element_bytes(shape.product);
    int64_t whole = ig_align_down(bytes, VECTOR_BYTES);
    int64_t chains = shape.columns == 1 && rounds(shape.product) ? DOT_COLUMNS : 1;
    dots_sums sums;
    int64_t count = shape.columns * chains;
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        UNROLLED for (int64_t index = 0; index < count; index++) { sums[row][index] = (vector){0}; }
    }
    if (whole < bytes) add_part(shape, sums, work, left + whole, right + whole, bytes - whole, 0);
    int64_t spread = chains > 1 ? ig_align_down(bytes, chains * VECTOR_BYTES) : 0;
    for (int64_t at = 0; at < spread; at += chains * VECTOR_BYTES) {
        UNROLLED for (int64_t chain = 0; chain < chains; chain++) {
            int64_t next = at + chain * VECTOR_BYTES;
            add_part(shape, sums, work, left + next, right + next, VECTOR_BYTES, chain);
        }
    }
    for (int64_t at = spread; at < whole; at += VECTOR_BYTES)
        add_part(shape, sums, work, left + at, right + at, VECTOR_BYTES, 0);
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        UNROLLED for (int64_t chain = 1; chain < chains; chain++) {
            sums[row][0] = add_lanes(shape.product, sums[row][0], sums[row][chain]);
        }
        finish_row(shape, sums[row], work, top + row, column);
    }
}

/* Short columns are read a few lines at a time and then worked on for long, so the hardware's
 * prefetcher does not get ahead. */
SPECIALISED void prefetch_columns(const block *work, int64_t column, int64_t count) {
    if (work->right_pitch > IG_LONGEST_STRIDE) return;
    const char *next = work->right + column * work->right_pitch + IG_PREFETCHED_BYTES / 4;
    for (int64_t at = 0; at < count * work->right_pitch; at += 64) __builtin_prefetch(next + at);
}

SPECIALISED void multiply_all_rows(product_kind product, int64_t columns, const block *work,
                                   int64_t column) {
    int64_t row = 0;
    prefetch_columns(work, column, columns);
    for (; row + DOT_ROWS <= work->rows; row += DOT_ROWS)
        multiply_dots((dots_shape){product, DOT_ROWS, columns}, work, row, column);
    if (DOT_ROWS > 3 && rounds(product) && columns > 1 && work->rows - row == 3) {
        multiply_dots((dots_shape){product, DOT_ROWS - 1, columns}, work, row, column);
        return;
    }
    for (; row < work->rows; row++)
        multiply_dots((dots_shape){product, 1, columns}, work, row, column);
}

SPECIALISED void multiply_all(product_kind product, const block *shared, bool flips) {
    block work = *shared; /* a copy that stores cannot alias */
    work.flips = flips;
    int64_t lanes = VECTOR_BYTES / lane_bytes(product);
    int64_t together = ig_lesser(DOT_COLUMNS, lanes);
    int64_t column = 0;
    /* A single row leaves registers for twice the columns. */
    if (work.rows == 1 && 2 * together <= lanes) {
        for (; column + 2 * together <= work.columns; column += 2 * together)
            multiply_dots((dots_shape){product, 1, 2 * together}, &work, 0, column);
    }
    for (; column + together <= work.columns; column += together)
        multiply_all_rows(product, together, &work, column);
    for (; column < work.columns; column++) multiply_all_rows(product, 1, &work, column);
}

/* On NEON, to flip nothing would cost a lone row as much as its products. */
SPECIALISED void multiply_columns(product_kind product, const block *work) {
    if (IS_NEON && may_flip(product) && !work->flips)
        multiply_all(product, work, false);
    else
        multiply_all(product, work, work->flips);
}

#define DECLARE_DOTS(product, element, lane) void KERNEL(ig_dots_##product)(const block *work);
#define DEFINE_DOTS(product, element, lane)                                                        \
    void KERNEL(ig_dots_##product)(const block *work) { multiply_columns(product, work); }
#define DOTS_ENTRY(product, element, lane) [product] = KERNEL(ig_dots_##product),

LANE_PRODUCTS(DECLARE_DOTS)
OWN_LANE_PRODUCTS(DEFINE_DOTS)

void ig_multiply_columns(const block *work) {
    static void (*const kernels[PRODUCT_COUNT])(const block *) = {LANE_PRODUCTS(DOTS_ENTRY)};
    kernels[work->product](work);
}

#if HAS_BYTE_PRODUCTS
/* Multiplies `count` left rows by a flipped column of zeros. */
SPECIALISED void find_excess(const block *work, int64_t top, int64_t count, uint32_t *excess) {
    const run whole = {0, 0, work->depth}, *runs = work->runs ? work->runs : &whole;
    int run_count = work->runs ? work->run_count : 1;
    vector zeros = flipped(PRODUCT_U8, (vector){0}, true), sums[2 * DOT_COLUMNS] = {0};
    for (const run *part = runs; part < runs + run_count; part++)
        for (int64_t at = 0; at < part->length; at += VECTOR_BYTES) {
            const char *left = work->left + top * work->left_pitch + part->offset + at;
            int64_t bytes = ig_lesser(VECTOR_BYTES, part->length - at);
            UNROLLED for (int64_t row = 0; row < count; row++) {
                vector line = load_part(left + row * work->left_pitch, bytes);
                sums[row] = work->product == PRODUCT_U8
                                ? add_products(PRODUCT_U8, sums[row], line, zeros)
                                : add_products(PRODUCT_I8, sums[row], line, zeros);
            }
        }
    vector totals = add_up(PRODUCT_U8, sums, count);
    memcpy(excess + top, &totals, (size_t)count * sizeof *excess);
}
#endif

// NOLINTNEXTLINE(readability-non-const-parameter): only builds with byte products write it
void ig_supply_excess(block *work, uint32_t *excess) {
    work->finds_excess = work->right_pitch && !work->runs && work->columns * 4 <= VECTOR_BYTES;
    work->excess = work->finds_excess ? NULL : excess;
#if HAS_BYTE_PRODUCTS
    enum { TOGETHER = VECTOR_BYTES > 16 ? 2 * DOT_COLUMNS : DOT_COLUMNS }; /* a lane for each */
    int64_t top = work->finds_excess ? work->rows : 0;
    for (; top + TOGETHER <= work->rows; top += TOGETHER) find_excess(work, top, TOGETHER, excess);
    for (; top + 2 <= work->rows; top += 2) find_excess(work, top, 2, excess);
    if (top < work->rows) find_excess(work, top, 1, excess);
#endif
}
