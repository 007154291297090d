/* Moves tiles of any strides. */
#include <stdlib.h>

#include "exec/cpu/vector/shuffle.h"
#include "exec/thread.h"

enum { FEW_COLUMNS = 8 /* a loop over fewer costs more than it moves */ };

/* A store that straddles two cache lines costs as much as two. */
IG_INLINE int64_t next_aligned(const char *to) {
    return IG_VECTOR_BYTES - (int64_t)((uintptr_t)to % IG_VECTOR_BYTES);
}

/* Rows of at least `piece` bytes; the last piece overlaps the one before. */
IG_INLINE void copy_in_pieces(char *to, int64_t to_row, const char *from, int64_t from_row,
                              int64_t rows, int64_t bytes, size_t piece) {
    int64_t last = bytes - (int64_t)piece;
    for (; rows > 0; rows--, to += to_row, from += from_row) {
        memcpy(to, from, piece);
        if (piece == IG_VECTOR_BYTES)
            for (int64_t at = next_aligned(to); at < last; at += IG_VECTOR_BYTES)
                *(ig_bytes *)(to + at) = *(const ig_bytes *)(from + at);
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

/* Fills rows of at least a vector, each with one element. */
IG_INLINE void spread_rows(char *to, int64_t to_row, const char *from, int64_t from_row,
                           int64_t rows, int64_t bytes, int size) {
    typedef IG_VECTOR_OF(u64, IG_LANES_64) words;
    u64 ones = UINT64_MAX / (UINT64_MAX >> (64 - (8 << size)));
    for (; rows > 0; rows--, to += to_row, from += from_row) {
        u64 element = 0;
        memcpy(&element, from, 1U << size);
        words same = (words){0} + element * ones;
        *(words *)to = same;
        for (int64_t at = next_aligned(to); at < bytes - IG_VECTOR_BYTES; at += IG_VECTOR_BYTES)
            *(words *)(to + at) = same;
        *(words *)(to + bytes - IG_VECTOR_BYTES) = same;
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

typedef bool transposer(void *to, int64_t to_row, const void *from, int64_t from_row, int64_t rows,
                        int64_t width);

#define ZIP_LANE(lane, side, half) ((lane) / 2 + (lane) % 2 * (side) + (half) * (side) / 2)

/* to[r * to_row + c] = from[c * from_row + r], in squares of `side`; the last ones overlap. Zipping
 * the two halves of a square's rows, log2(side) times over, transposes it. */
#define TRANSPOSE(name, type, side)                                                                \
    static bool name(void *target, int64_t to_row, const void *source, int64_t from_row,           \
                     int64_t rows, int64_t width) {                                                \
        type *to = target;                                                                         \
        const type *from = source;                                                                 \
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

/* Copies the tile if one side is dense along its rows and the other along its columns. */
IG_INLINE bool transpose(const ig_strided *to, const ig_strided *from, int64_t rows, int64_t width,
                         int size) {
    static transposer *const squares[][2] = {{transpose_large_8, transpose_small_8},
                                             {transpose_large_16, transpose_small_16},
                                             {transpose_large_32, transpose_small_32},
                                             {transpose_large_64, transpose_small_64}};
    bool reads_down = to->column == 1 && from->row == 1 && llabs(from->column) > 1;
    bool writes_down = from->column == 1 && to->row == 1;
    IG_UNROLL for (int k = 0; k < 2; k++) {
        if (reads_down &&
            squares[size][k](to->start, to->row, from->start, from->column, rows, width))
            return true;
        if (writes_down &&
            squares[size][k](to->start, to->column, from->start, from->row, width, rows))
            return true;
    }
    return false;
}

IG_INLINE void copy_tile(const ig_strided *to, const ig_strided *from, int64_t rows, int64_t width,
                         int size) {
    int64_t element = 1 << size;
    if (to->row == width * to->column && from->row == width * from->column) width *= rows, rows = 1;
    int64_t to_row = to->row * element, from_row = from->row * element, bytes = width * element;
    bool is_dense = to->column == 1 && from->column == 1,
         is_thin = rows < FEW_COLUMNS || width < FEW_COLUMNS;
    if (to->column == 1 && from->column == 0 && bytes >= IG_VECTOR_BYTES) {
        spread_rows(to->start, to_row, from->start, from_row, rows, bytes, size);
        return;
    }
    if (!is_thin && transpose(to, from, rows, width, size)) return;
    if ((!is_dense || 2 * bytes <= IG_VECTOR_BYTES) &&
        ig_copy_by_shuffles(to, from, rows, width, element))
        return;
    if (is_thin && transpose(to, from, rows, width, size)) return;
    int64_t to_column = to->column * element, from_column = from->column * element;
    if (is_dense)
        copy_rows(to->start, to_row, from->start, from_row, rows, bytes);
    else if (width < FEW_COLUMNS && rows > width)
        copy_elements(to->start, to_column, to_row, from->start, from_column, from_row, width, rows,
                      (size_t)element);
    else
        copy_elements(to->start, to_row, to_column, from->start, from_row, from_column, rows, width,
                      (size_t)element);
}

#define MOVERS(bits, size)                                                                         \
    static void copy_##bits(const ig_strided *to, const ig_strided *from, int64_t rows,            \
                            int64_t width) {                                                       \
        copy_tile(to, from, rows, width, size);                                                    \
    }                                                                                              \
    static void stream_##bits(const ig_strided *to, const ig_strided *from, int64_t rows,          \
                              int64_t width) {                                                     \
        stream_rows(to->start, to->row *(bits / 8), from->start, from->row *(bits / 8), rows,      \
                    width << size);                                                                \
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
    .copy = {copy_8, copy_16, copy_32, copy_64},
    .stream = {stream_8, stream_16, stream_32, stream_64},
    .fence = fence,
    .iota = {iota_8, iota_16, iota_32, iota_64},
};
