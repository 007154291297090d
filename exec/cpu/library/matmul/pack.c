/* Packs the right operand into panels, so that a tile reads it in order. It goes piece by piece, in
 * the order of its own memory. A piece whose rows are not dense elements of the product is first
 * converted, or transposed, into a buffer that stays in the first-level cache. */
#include "exec/cpu/library/matmul/kernels.h"

enum {
    PIECE_BYTES = 16384,
    TALL_PIECE_ROWS = 64, /* a whole square of the narrowest elements, for transposing */
    WIDE_PIECE_ROWS = 16, /* read side by side: few enough for the prefetchers to follow */
};

SPECIALISED void pack_dense_rows(product_kind product, char *to, int64_t panel_bytes, bool flips,
                                 const char *from, int64_t pitch, int64_t depth, int64_t columns) {
    int64_t group = group_size(product);
    int64_t bytes = columns * element_bytes(product);
    for (int64_t at = 0; at < bytes; at += panel_row_bytes(product), to += panel_bytes) {
        for (int64_t row = 0; row < depth; row += group) {
            panel_group lanes;
            prefetch_group(product, from + (row + WIDE_PIECE_ROWS) * pitch + at, pitch);
            load_group(product, lanes, from + row * pitch + at, pitch, depth - row, bytes - at,
                       flips);
            UNROLLED for (int64_t index = 0; index < group_vectors(product); index++)
                store(to + row * panel_row_bytes(product) + index * VECTOR_BYTES, lanes[index]);
        }
    }
}

/* Products with the same element and group are packed alike, so only the first has code. */
#define PACK_CASE(id, element, lane)                                                               \
    if (width == (element) && is_matrix(product) == is_matrix(id))                                 \
        pack_dense_rows(id, to, panel_bytes, flips, start, pitch, depth, columns);                 \
    else

static void pack_piece(product_kind product, char *to, int64_t panel_bytes, bool flips,
                       const input_view *from, int64_t depth, int64_t columns) {
    int width = element_bytes(product);
    _Alignas(VECTOR_BYTES) char staged[PIECE_BYTES];
    const char *start = from->start;
    int64_t pitch = from->row_step;
    if (!has_dense_rows(from, width)) {
        start = staged;
        pitch = ig_align_up(columns * width, VECTOR_BYTES);
        ig_copy_in(staged, pitch, width, from, depth, columns);
    }
    PRODUCTS(PACK_CASE) __builtin_unreachable();
}

void ig_pack_panels(char *to, product_kind product, bool flips, const input_view *from,
                    int64_t depth, int64_t columns) {
    int width = element_bytes(product);
    int64_t panel_bytes = packed_panel_bytes(product, depth);
    bool is_tall = columns * width <= PIECE_BYTES / TALL_PIECE_ROWS || is_column_major(from);
    int64_t height = is_tall ? TALL_PIECE_ROWS : WIDE_PIECE_ROWS;
    int64_t length =
        elements_in(is_tall ? PIECE_BYTES / TALL_PIECE_ROWS : PIECE_BYTES / WIDE_PIECE_ROWS, width);
    int64_t sweep = is_tall ? depth : height;
    for (int64_t top = 0; top < depth; top += sweep) {
        for (int64_t column = 0; column < columns; column += length) {
            char *panel = to + column * lane_bytes(product) / PANEL_BYTES * panel_bytes;
            for (int64_t row = top; row < ig_lesser(top + sweep, depth); row += height) {
                input_view piece = input_from(from, row, column);
                pack_piece(product, panel + packed_panel_bytes(product, row), panel_bytes, flips,
                           &piece, ig_lesser(height, depth - row),
                           ig_lesser(length, columns - column));
            }
        }
    }
}
