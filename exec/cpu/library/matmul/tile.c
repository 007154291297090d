/* The micro-kernel. A tile of the result, up to six rows by one panel, stays in registers for the
 * whole depth: each step loads a group of the panel, and multiplies it by one group of
 * each left row. Six rows fill three quarters of the registers. Smaller tiles, for the edges, are
 * the same code with other constants. */
#include "exec/cpu/library/matmul/kernels.h"

typedef struct tile_shape {
    product_kind product;
    int64_t rows, vectors;
    bool is_packed; /* or else the right operand is read where it lies */
} tile_shape;

/* While a matrix product runs, each pair of rows holds squares of two by two sums instead: the
 * even row has those of the first two columns of each vector. */
typedef vector tile_sums[TILE_ROWS][PANEL_VECTORS];

/* The rows of sums. A matrix product pairs an odd row with itself. */
SPECIALISED int64_t rows_held(tile_shape shape) {
    return is_matrix(shape.product) ? ig_align_up(shape.rows, 2) : shape.rows;
}

SPECIALISED void start_tile(tile_shape shape, tile_sums sums, const block *work) {
    bool has_excess = may_flip(shape.product) && work->excess;
    UNROLLED for (int64_t row = 0; row < rows_held(shape); row++) {
        vector first = (vector){0} - (has_excess ? work->excess[row] : 0);
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) sums[row][index] = first;
    }
}

SPECIALISED void add_group(tile_shape shape, tile_sums sums, const block *work, const char *left,
                           const char *right) {
    panel_group lanes;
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
        vector factor = load_factor(shape.product, left + row * work->left_pitch);
        UNROLLED for (int pass = 0; pass < pass_count(shape.product); pass++) {
            UNROLLED for (int64_t index = 0; index < shape.vectors; index++) {
                sums[row][index] =
                    add_scaled(shape.product, pass, sums[row][index], factor, 0, lanes[index]);
            }
        }
    }
}

/* A step for NEON, which can multiply by any lane: one load of each left row serves several groups.
 * Those take six of the eight registers that the sums leave. The panel takes turns in the other
 * two, a vector ahead, so that a core that runs in order does not wait for it. */
SPECIALISED void add_groups(tile_shape shape, tile_sums sums, const block *work, const char *left,
                            const char *right) {
    int64_t count = elements_in(VECTOR_BYTES, lane_bytes(shape.product)) * shape.vectors;
    make_room_for_factors(shape.product);
    vector factors[TILE_ROWS], next = load(right);
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) factors[row] =
        load(left + row * work->left_pitch);
    UNROLLED for (int64_t turn = 0; turn < count; turn++) {
        int64_t index = turn % shape.vectors, later = turn + 1;
        vector columns = next;
        if (later < count)
            next = load(right + later / shape.vectors * PANEL_BYTES +
                        later % shape.vectors * VECTOR_BYTES);
        UNROLLED for (int pass = 0; pass < pass_count(shape.product); pass++) {
            UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
                sums[row][index] = add_scaled(shape.product, pass, sums[row][index], factors[row],
                                              (int)(turn / shape.vectors), columns);
            }
        }
    }
}

/* A step of a matrix product, over one or two groups. */
SPECIALISED void add_matrices(tile_shape shape, tile_sums sums, const block *work, const char *left,
                              const char *right, int64_t groups) {
    vector factors[TILE_ROWS / 2][2];
    UNROLLED for (int64_t row = 0; row < shape.rows; row += 2) {
        const char *even = left + row * work->left_pitch;
        const char *odd = row + 1 < shape.rows ? left + (row + 1) * work->left_pitch : even;
        zip(factors[row / 2], load_part(even, 8 * groups), load_part(odd, 8 * groups), 8);
    }
    UNROLLED for (int64_t group = 0; group < groups; group++) {
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) {
            const char *from = right + 2 * (group * PANEL_BYTES + index * VECTOR_BYTES);
            vector pair[2] = {load(from), load(from + VECTOR_BYTES)};
            UNROLLED for (int64_t row = 0; row < rows_held(shape); row++) {
                sums[row][index] = add_products(shape.product, sums[row][index],
                                                factors[row / 2][group], pair[row % 2]);
            }
        }
    }
}

SPECIALISED void squares_to_rows(tile_shape shape, tile_sums sums) {
    UNROLLED for (int64_t row = 0; row < shape.rows; row += 2) {
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) {
            vector pair[2] = {sums[row][index], sums[row + 1][index]};
            if (has_transposed_sums(shape.product)) interleave(pair, 2, 4);
            interleave(pair, 2, has_transposed_sums(shape.product) ? 4 : 8);
            sums[row][index] = pair[0];
            sums[row + 1][index] = pair[1];
        }
    }
}

/* Writes `bytes` of each row, which end in the tile's last vector. */
SPECIALISED void write_tile(tile_shape shape, tile_sums sums, const block *work, char *to,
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

/* NEON stores a part of a vector in several branches, so all its tiles share this copy of them. */
__attribute__((noinline)) static void finish_ragged_tile(tile_shape shape, tile_sums sums,
                                                         bool adds, char *to, int64_t pitch,
                                                         int64_t bytes) {
    for (int64_t row = 0; row < shape.rows; row++, to += pitch) {
        for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
            int64_t part = ig_lesser(VECTOR_BYTES, bytes - at);
            vector sum = sums[row][at / VECTOR_BYTES];
            if (adds) sum = add_lanes(shape.product, sum, load_part(to + at, part));
            store_part(to + at, with_plain_nans(shape.product, sum), part);
        }
    }
}

SPECIALISED void finish_tile(tile_shape shape, tile_sums sums, const block *work, char *to,
                             int64_t bytes) {
    if (!IS_NEON || bytes == shape.vectors * VECTOR_BYTES) {
        write_tile(shape, sums, work, to, IS_NEON ? shape.vectors * VECTOR_BYTES : bytes);
        return;
    }
    tile_sums copy; /* so that `sums` needs no address */
    UNROLLED for (int64_t row = 0; row < shape.rows; row++) {
        UNROLLED for (int64_t index = 0; index < shape.vectors; index++) copy[row][index] =
            sums[row][index];
    }
    finish_ragged_tile(shape, copy, work->adds, to, work->sums_pitch, bytes);
}

/* What a vector of each left row meets of a panel. */
SPECIALISED int64_t whole_step_bytes(product_kind product) {
    return elements_in(VECTOR_BYTES, element_bytes(product)) * panel_row_bytes(product);
}

SPECIALISED void add_whole_steps(tile_shape shape, tile_sums sums, const block *work,
                                 const char *left, const char *right, int64_t steps) {
    for (const char *end = left + steps * VECTOR_BYTES; left != end; left += VECTOR_BYTES) {
        __asm__("" : "+r"(left), "+r"(right)); /* these two stay the only counters */
        __builtin_prefetch(right + work->ahead, 0, 2);
        if (is_matrix(shape.product))
            add_matrices(shape, sums, work, left, right, 2);
        else
            add_groups(shape, sums, work, left, right);
        right += whole_step_bytes(shape.product);
    }
}

SPECIALISED void add_chain(tile_shape shape, tile_sums sums, const block *work, const char *right,
                           run part) {
    int64_t right_step = shape.is_packed ? group_vectors(shape.product) * VECTOR_BYTES
                                         : group_size(shape.product) * work->right_pitch;
    int64_t at = elements_in(part.level, (int)group_size(shape.product)) * right_step;
    const char *left = work->left + part.offset;
    int64_t length = IS_NEON ? ig_align_up(part.length, group_size(shape.product)) : part.length;
    const char *end = left + length * element_bytes(shape.product);
    if (IS_NEON && shape.is_packed) {
        int64_t steps = (end - left) / VECTOR_BYTES;
        add_whole_steps(shape, sums, work, left, right + at, steps);
        left += steps * VECTOR_BYTES;
        at += steps * whole_step_bytes(shape.product);
        if (left >= end) return;
    }
    if (is_matrix(shape.product)) {
        add_matrices(shape, sums, work, left, right + at, 1);
        return;
    }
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
    if (is_matrix(shape.product)) squares_to_rows(shape, sums);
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
            vector factor = load_factor(product, work->left + at + row * work->left_pitch);
            excess[row] = add_scaled(product, 0, excess[row], factor, 0, zeros);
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
    work.ahead += work.tile % PANEL_VECTORS * (IS_NEON ? PANEL_BYTES : VECTOR_BYTES);
    if (may_flip(product) && is_packed && work.finds_excess) {
        multiply_finding_excess(product, rows, &work);
        return;
    }
    int64_t bytes = work.columns * lane_bytes(product);
    int64_t panel_step = is_packed ? work.right_pitch : panel_row_bytes(product);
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
#define STRIP_ENTRY(name, product, rows, is_packed) [rows] = name##_##product##_##rows,
#define DEFINE_PACKED(product, element, lane)                                                      \
    PACKED_HEIGHTS(DEFINE_STRIP, product)                                                          \
    strip_kernel *const KERNEL(ig_packed_##product)[] = {PACKED_HEIGHTS(STRIP_ENTRY, product)};
#define DEFINE_UNPACKED(product, element, lane)                                                    \
    UNPACKED_HEIGHTS(DEFINE_STRIP, product)                                                        \
    strip_kernel *const KERNEL(ig_unpacked_##product)[] = {UNPACKED_HEIGHTS(STRIP_ENTRY, product)};
#define DECLARE_STRIPS(product, element, lane)                                                     \
    extern strip_kernel *const KERNEL(ig_packed_##product)[TILE_ROWS + 1],                         \
        *const KERNEL(ig_unpacked_##product)[TILE_ROWS + 1];
#define PACKED_STRIPS(product, element, lane) [product] = KERNEL(ig_packed_##product),
#define UNPACKED_STRIPS(product, element, lane) [product] = KERNEL(ig_unpacked_##product),

PRODUCTS(DECLARE_STRIPS)
OWN_PRODUCTS(DEFINE_PACKED)
OWN_LANE_PRODUCTS(DEFINE_UNPACKED)

/* `kernels` are indexed by their rows. The rows are shared out evenly, since a short tile waits for
 * its loads. */
static void multiply_strips(strip_kernel *const *kernels, bool is_packed, block work) {
    run whole = {0, 0, work.depth};
    if (!work.runs && !rounds(work.product)) work.runs = &whole, work.run_count = 1;
    for (int64_t top = 0, rows; top < work.rows; top += rows, work.tile++) {
        int64_t rest = work.rows - top;
        int64_t tiles = ig_divide_up(rest, TILE_ROWS);
        rows = TILE_ROWS;
        while (rows > 1 && tiles * (rows - 1) >= rest) rows--;
        /* Unpacked tiles lack two odd heights, and a matrix product's cost as much as the next. */
        bool is_missing = !is_packed && (rows == 3 || rows == 5);
        if (rows < rest && (is_missing || is_matrix(work.product)))
            rows = ig_align_up(rows, 2);
        else if (is_missing)
            rows--;
        kernels[rows](&work, top);
    }
}

void ig_multiply_panels(const block *work) {
    static strip_kernel *const *const kernels[] = {PRODUCTS(PACKED_STRIPS)};
    multiply_strips(kernels[work->product], true, *work);
}

void ig_multiply_rows(const block *work) {
    static strip_kernel *const *const kernels[] = {LANE_PRODUCTS(UNPACKED_STRIPS)};
    multiply_strips(kernels[work->product], false, *work);
}
