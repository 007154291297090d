/* Moves tiles between memory of any strides and registers. */
#include <stdlib.h>

#include "exec/cpu/vector/shuffle.h"
#include "exec/thread.h"

enum { FEW_COLUMNS = 8 /* a loop over fewer costs more than it moves */ };

/* Rows of at least `piece` bytes; the last piece overlaps the one before. */
IG_INLINE void copy_in_pieces(char *to, int64_t to_row, const char *from, int64_t from_row,
                              int64_t rows, int64_t bytes, size_t piece) {
    int64_t last = bytes - (int64_t)piece;
    for (; rows > 0; rows--, to += to_row, from += from_row) {
        if (piece == IG_VECTOR_BYTES)
            for (int64_t at = 0; at < last; at += IG_VECTOR_BYTES)
                *(ig_bytes *)(to + at) = *(const ig_bytes *)(from + at);
        else
            memcpy(to, from, piece);
        memcpy(to + last, from + last, piece);
    }
}

static void copy_rows(char *to, int64_t to_row, const char *from, int64_t from_row, int64_t rows,
                      int64_t bytes) {
    IG_UNROLL for (size_t piece = IG_VECTOR_BYTES; piece > 0; piece /= 2) {
        if (bytes < (int64_t)piece) continue;
        copy_in_pieces(to, to_row, from, from_row, rows, bytes, piece);
        return;
    }
}

/* The strides are in bytes. */
IG_INLINE void copy_elements(char *to, int64_t to_row, int64_t to_column, const char *from,
                             int64_t from_row, int64_t from_column, int64_t rows, int64_t width,
                             size_t element) {
    for (; rows > 0; rows--, to += to_row, from += from_row)
        _Pragma("GCC unroll 4") for (int64_t c = 0; c < width; c++)
            memcpy(to + c * to_column, from + c * from_column, element);
}

static void stream_rows(char *to, int64_t to_row, const char *from, int64_t from_row, int64_t rows,
                        int64_t bytes) {
    if (to_row == bytes && from_row == bytes) {
        bytes *= rows;
        rows = 1;
    }
    for (; rows > 0; rows--, to += to_row, from += from_row) {
        int64_t head = (int64_t)(-(uintptr_t)to % IG_CACHE_LINE);
        if (head > bytes) head = bytes;
        int64_t end = head + (bytes - head) / IG_CACHE_LINE * IG_CACHE_LINE;
        if (head) copy_rows(to, 0, from, 0, 1, head);
        for (int64_t at = head; at < end; at += IG_VECTOR_BYTES)
            ig_stream_vector(to + at, *(const ig_bytes *)(from + at));
        if (end < bytes) copy_rows(to + end, 0, from + end, 0, 1, bytes - end);
    }
}

static void fence(void) { ig_stream_fence(); }

#define ZIP_LANE(lane, side, half) ((lane) / 2 + (lane) % 2 * (side) + (half) * (side) / 2)

/* to[r * to_row + c] = from[c * from_row + r], in squares of `side`; the last ones overlap. Zipping
 * the two halves of a square's rows, log2(side) times over, transposes it. */
#define TRANSPOSE(name, type, side)                                                                \
    static bool name(type *to, int64_t to_row, const type *from, int64_t from_row, int64_t rows,   \
                     int64_t width) {                                                              \
        typedef IG_VECTOR_OF(type, side) line;                                                     \
        if (rows < side || width < side) return false;                                             \
        for (int64_t left = 0; left < width; left += side) {                                       \
            int64_t c = left + side > width ? width - side : left;                                 \
            for (int64_t top = 0; top < rows; top += side) {                                       \
                int64_t r = top + side > rows ? rows - side : top;                                 \
                line lines[side], zipped[side];                                                    \
                IG_UNROLL for (int k = 0; k < side; k++) lines[k] =                                \
                    *(const line *)(from + (c + k) * from_row + r);                                \
                IG_UNROLL for (int round = 1; round < side; round *= 2) {                          \
                    IG_UNROLL for (int k = 0; k < side; k += 2) {                                  \
                        line upper = lines[k / 2], lower = lines[(k + side) / 2];                  \
                        zipped[k] = IG_SHUFFLE(upper, lower, side, ZIP_LANE, side, 0);             \
                        zipped[k + 1] = IG_SHUFFLE(upper, lower, side, ZIP_LANE, side, 1);         \
                    }                                                                              \
                    IG_UNROLL for (int k = 0; k < side; k++) lines[k] = zipped[k];                 \
                }                                                                                  \
                IG_UNROLL for (int k = 0; k < side; k++) * (line *)(to + (r + k) * to_row + c) =   \
                    lines[k];                                                                      \
            }                                                                                      \
        }                                                                                          \
        return true;                                                                               \
    }

TRANSPOSE(transpose_large_8, u8, 16)
TRANSPOSE(transpose_large_16, u16, 8)
TRANSPOSE(transpose_large_32, u32, IG_LANES_32)
TRANSPOSE(transpose_large_64, u64, IG_LANES_64)
TRANSPOSE(transpose_small_8, u8, 8)
TRANSPOSE(transpose_small_16, u16, 4)
TRANSPOSE(transpose_small_32, u32, 4)
TRANSPOSE(transpose_small_64, u64, 2)

#define MOVERS(bits, size)                                                                         \
    /* Squares of under FEW_COLUMNS are a last resort. */                                          \
    static bool transpose_##bits(const ig_strided *to, const ig_strided *from, int64_t rows,       \
                                 int64_t width, bool is_last_resort) {                             \
        bool reads_down = to->column == 1 && from->row == 1 && llabs(from->column) > 1;            \
        if (!reads_down && (from->column != 1 || to->row != 1)) return false;                      \
        int64_t to_line = reads_down ? to->row : to->column,                                       \
                from_line = reads_down ? from->column : from->row;                                 \
        int64_t lines = reads_down ? rows : width, length = reads_down ? width : rows;             \
        if (!is_last_resort && (lines < FEW_COLUMNS || length < FEW_COLUMNS)) return false;        \
        return transpose_large_##bits(to->start, to_line, from->start, from_line, lines,           \
                                      length) ||                                                   \
               transpose_small_##bits(to->start, to_line, from->start, from_line, lines, length);  \
    }                                                                                              \
    /* For rows of at least a vector. */                                                           \
    static void spread_##bits(u##bits *to, int64_t to_row, const u##bits *from, int64_t from_row,  \
                              int64_t rows, int64_t width) {                                       \
        typedef IG_VECTOR_OF(u##bits, IG_LANES_##bits) vector;                                     \
        for (; rows > 0; rows--, to += to_row, from += from_row) {                                 \
            vector same = (vector){0} + *from;                                                     \
            for (int64_t c = 0; c < width - IG_LANES_##bits; c += IG_LANES_##bits)                 \
                *(vector *)(to + c) = same;                                                        \
            *(vector *)(to + width - IG_LANES_##bits) = same;                                      \
        }                                                                                          \
    }                                                                                              \
    static void move_##bits(const ig_strided *to, const ig_strided *from, int64_t rows,            \
                            int64_t width) {                                                       \
        enum { BYTES = bits / 8 };                                                                 \
        if (to->row == width * to->column && from->row == width * from->column)                    \
            width *= rows, rows = 1;                                                               \
        bool is_dense = to->column == 1 && from->column == 1;                                      \
        if (to->column == 1 && from->column == 0 && width >= IG_LANES_##bits) {                    \
            spread_##bits(to->start, to->row, from->start, from->row, rows, width);                \
            return;                                                                                \
        }                                                                                          \
        if (transpose_##bits(to, from, rows, width, false)) return;                                \
        if ((!is_dense || width <= IG_LANES_##bits / 2) &&                                         \
            ig_copy_by_shuffles(to, from, rows, width, BYTES))                                     \
            return;                                                                                \
        if (transpose_##bits(to, from, rows, width, true)) return;                                 \
        int64_t to_row = to->row * BYTES, to_column = to->column * BYTES;                          \
        int64_t from_row = from->row * BYTES, from_column = from->column * BYTES;                  \
        if (is_dense)                                                                              \
            copy_rows(to->start, to_row, from->start, from_row, rows, width *BYTES);               \
        else if (width < FEW_COLUMNS && rows > width)                                              \
            copy_elements(to->start, to_column, to_row, from->start, from_column, from_row, width, \
                          rows, BYTES);                                                            \
        else                                                                                       \
            copy_elements(to->start, to_row, to_column, from->start, from_row, from_column, rows,  \
                          width, BYTES);                                                           \
    }                                                                                              \
    static void load_##bits(void *tile, const ig_strided *memory, const ig_block *block) {         \
        move_##bits(&(ig_strided){tile, block->pitch, 1}, memory, block->rows, block->width);      \
    }                                                                                              \
    static void store_##bits(void *tile, const ig_strided *memory, const ig_block *block) {        \
        move_##bits(memory, &(ig_strided){tile, block->pitch, 1}, block->rows, block->width);      \
    }                                                                                              \
    static void stream_##bits(void *tile, const ig_strided *memory, const ig_block *block) {       \
        stream_rows(memory->start, memory->row *(bits / 8), tile, block->pitch << size,            \
                    block->rows, block->width << size);                                            \
    }                                                                                              \
    static void iota_##bits(void *tile, int64_t first, int64_t row, int64_t column,                \
                            const ig_block *shape) {                                               \
        ig_block block = *shape;                                                                   \
        u##bits *to = tile, step = (u##bits)column;                                                \
        for (int64_t r = 0; r < block.rows; r++, to += block.pitch) {                              \
            u##bits next = (u##bits)(first + r * row);                                             \
            for (int64_t c = 0; c < block.width; c++, next += step) to[c] = next;                  \
        }                                                                                          \
    }
IG_WIDTHS(MOVERS)

const ig_movers IG_PER_ISA(ig_movers) = {
    .load = {load_8, load_16, load_32, load_64},
    .store = {store_8, store_16, store_32, store_64},
    .stream = {stream_8, stream_16, stream_32, stream_64},
    .fence = fence,
    .iota = {iota_8, iota_16, iota_32, iota_64},
};
