/* The micro-kernel. A tile of the result, up to six rows by one panel, stays in registers for the
 * whole depth: each step loads a group of the panel, and multiplies it by one broadcast lane of
 * each left row. Six rows fill three quarters of the registers. Smaller tiles, for the edges, are
 * the same code with other constants. */
#include "exec/cpu/library/matmul/kernels.h"

typedef struct tile_shape {
    product_kind product;
    int64_t rows, vectors;
    bool is_packed; /* or else the right operand is read where it lies */
} tile_shape;

typedef vector tile_sums[TILE_ROWS][PANEL_VECTORS];

SPECIALISED void start_tile(tile_shape shape, tile_sums sums, const block *work) {
    bool has_excess = element_bytes(shape.product) == 1 && work->excess;
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        vector first = (vector){0} - (has_excess ? work->excess[row] : 0);
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) sums[row][index] = first;
    }
}

SPECIALISED void add_group(tile_shape shape, tile_sums sums, const block *work, const char *left,
                           const char *right) {
    vector lanes[PANEL_VECTORS];
    if (shape.is_packed) {
        __builtin_prefetch(right + work->ahead, 0, 2);
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) {
            lanes[index] = load(right + index * VECTOR_BYTES);
        }
    } else {
        prefetch_group(shape.product, right + work->depth * work->right_pitch, work->right_pitch);
        load_group(shape.product, lanes, right, work->right_pitch, group_size(shape.product),
                   PANEL_BYTES, work->flips);
    }
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        vector factor = broadcast(shape.product, left + row * work->left_pitch);
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) {
            sums[row][index] = add_products(shape.product, sums[row][index], factor, lanes[index]);
        }
    }
}

/* Writes `bytes` of each row, which end in the tile's last vector. */
SPECIALISED void finish_tile(tile_shape shape, tile_sums sums, const block *work, char *to,
                             int64_t bytes) {
    int64_t last = shape.vectors - 1;
    int64_t last_bytes = bytes - last * VECTOR_BYTES;
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        char *target = to + row * work->sums_pitch;
        char *end = target + last * VECTOR_BYTES;
        vector *line = sums[row];
        if (work->adds) {
            UNROLLED for (int64_t index = 0; index < last; index++) {
                line[index] =
                    add_lanes(shape.product, line[index], load(target + index * VECTOR_BYTES));
            }
            line[last] = add_lanes(shape.product, line[last], load_part(end, last_bytes));
        }
        UNROLLED for (int64_t index = 0; index < last; index++)
            store(target + index * VECTOR_BYTES, with_plain_nans(shape.product, line[index]));
        store_part(end, with_plain_nans(shape.product, line[last]), last_bytes);
    }
}

SPECIALISED void add_chain(tile_shape shape, tile_sums sums, const block *work, const char *right,
                           run part) {
    int64_t right_step =
        shape.is_packed ? PANEL_BYTES : group_size(shape.product) * work->right_pitch;
    int64_t at = elements_in(part.level, (int)group_size(shape.product)) * right_step;
    const char *left = work->left + part.offset;
    const char *end = left + part.length * element_bytes(shape.product);
    do {
        add_group(shape, sums, work, left, right + at);
        left += lane_bytes(shape.product);
        at += right_step;
    } while (left < end);
}

/* Starts another chain, and then adds the earlier ones to it. They wait in memory, since the
 * compiler would otherwise give them registers that the chain needs. */
SPECIALISED void add_new_chain(tile_shape shape, tile_sums sums, const block *work,
                               const char *right, run part) {
    volatile tile_sums earlier;
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) {
            earlier[row][index] = sums[row][index];
        }
    }
    start_tile(shape, sums, work);
    add_chain(shape, sums, work, right, part);
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) {
            sums[row][index] = add_lanes(shape.product, sums[row][index], earlier[row][index]);
        }
    }
}

SPECIALISED void multiply_tile(tile_shape shape, const block *work, const char *right, char *to,
                               int64_t bytes) {
    int64_t depth = work->depth, width = element_bytes(shape.product);
    tile_sums sums;
    start_tile(shape, sums, work);
    if (rounds(shape.product) && !(shape.is_packed && work->runs)) {
        add_chain(shape, sums, work, right, (run){0, 0, ig_lesser(CHAIN, depth)});
        for (int64_t level = CHAIN; level < depth; level += CHAIN)
            add_new_chain(shape, sums, work, right,
                          (run){level * width, level, ig_lesser(CHAIN, depth - level)});
    } else {
        for (int k = 0; k < work->run_count; k++)
            add_chain(shape, sums, work, right, work->runs[k]);
    }
    finish_tile(shape, sums, work, to, bytes);
}

/* One vector of columns leaves the multipliers idle, so they find the excess on the way. */
SPECIALISED void multiply_finding_excess(product_kind product, int64_t rows, const block *work) {
    tile_shape shape = {product, rows, 1, true};
    vector zeros = flipped(product, (vector){0}, true);
    vector excess[TILE_ROWS] = {0};
    tile_sums sums;
    start_tile(shape, sums, work);
    for (int64_t at = 0; at < work->depth; at += 4) {
        add_group(shape, sums, work, work->left + at, work->right + at / 4 * PANEL_BYTES);
        UNROLLED for (int64_t row = 0; row < rows; row++) {
            vector factor = broadcast(product, work->left + at + row * work->left_pitch);
            excess[row] = add_products(product, excess[row], factor, zeros);
        }
    }
    UNROLLED for (int64_t row = 0; row < rows; row++) sums[row][0] -= excess[row];
    finish_tile(shape, sums, work, work->sums, work->columns * 4);
}

/* All the tiles of `rows` rows, from row `top`. */
SPECIALISED void multiply_strip(product_kind product, int64_t rows, bool is_packed,
                                const block *shared, int64_t top) {
    block work = *shared; /* a copy that stores cannot alias */
    work.left += top * work.left_pitch;
    work.sums += top * work.sums_pitch;
    if (work.excess) work.excess += top;
    work.ahead += work.tile % PANEL_VECTORS * VECTOR_BYTES;
    if (element_bytes(product) == 1 && is_packed && work.finds_excess) {
        multiply_finding_excess(product, rows, &work);
        return;
    }
    int64_t bytes = work.columns * lane_bytes(product);
    int64_t panel_step =
        is_packed ? work.right_pitch : panel_columns(product) * element_bytes(product);
    for (int64_t at = 0, panel = 0; at < bytes; at += PANEL_BYTES, panel++) {
        const char *right = work.right + panel * panel_step;
        int64_t part = is_packed ? ig_lesser(PANEL_BYTES, bytes - at) : PANEL_BYTES;
        UNROLLED for (int64_t vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
            if (ig_align_up(part, VECTOR_BYTES) == vectors * VECTOR_BYTES)
                multiply_tile((tile_shape){product, rows, vectors, is_packed}, &work, right,
                              work.sums + at, part);
        }
    }
}

typedef void strip_kernel(const block *work, int64_t top);

#define DEFINE_STRIP(name, product, rows, is_packed)                                               \
    static void name##_##product##_##rows(const block *work, int64_t top) {                        \
        multiply_strip(product, rows, is_packed, work, top);                                       \
    }
/* clang-format off */
#define PACKED_HEIGHTS(X, product)                                                                 \
    X(packed, product, 1, true) X(packed, product, 2, true) X(packed, product, 3, true)            \
    X(packed, product, 4, true) X(packed, product, 5, true) X(packed, product, 6, true)
#define UNPACKED_HEIGHTS(X, product)                                                               \
    X(unpacked, product, 1, false) X(unpacked, product, 2, false)                                  \
    X(unpacked, product, 4, false) X(unpacked, product, 6, false)
/* clang-format on */
#define DEFINE_STRIPS(product, element, lane)                                                      \
    PACKED_HEIGHTS(DEFINE_STRIP, product) UNPACKED_HEIGHTS(DEFINE_STRIP, product)
PRODUCTS(DEFINE_STRIPS)

#define STRIP_ENTRY(name, product, rows, is_packed) [rows] = name##_##product##_##rows,
#define PACKED_STRIPS(product, element, lane) {PACKED_HEIGHTS(STRIP_ENTRY, product)},
#define UNPACKED_STRIPS(product, element, lane) {UNPACKED_HEIGHTS(STRIP_ENTRY, product)},

/* `kernels` are indexed by their rows. The rows are shared out evenly, since a short tile waits for
 * its loads. */
static void multiply_strips(strip_kernel *const *kernels, block work) {
    run whole = {0, 0, work.depth};
    if (!work.runs && !rounds(work.product)) work.runs = &whole, work.run_count = 1;
    for (int64_t top = 0, rows; top < work.rows; top += rows, work.tile++) {
        int64_t rest = work.rows - top;
        int64_t tiles = ig_divide_up(rest, TILE_ROWS);
        rows = TILE_ROWS;
        while (rows > 1 && tiles * (rows - 1) >= rest) rows--;
        if (!kernels[rows]) rows = ig_align_down(ig_lesser(TILE_ROWS, rest), 2);
        kernels[rows](&work, top);
    }
}

void ig_multiply_panels(const block *work) {
    static strip_kernel *const kernels[PRODUCT_COUNT][TILE_ROWS + 1] = {PRODUCTS(PACKED_STRIPS)};
    multiply_strips(kernels[work->product], *work);
}

void ig_multiply_rows(const block *work) {
    static strip_kernel *const kernels[PRODUCT_COUNT][TILE_ROWS + 1] = {PRODUCTS(UNPACKED_STRIPS)};
    multiply_strips(kernels[work->product], *work);
}
