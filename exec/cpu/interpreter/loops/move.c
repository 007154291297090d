/* Moves tiles of any strides. */
#include <stdlib.h>

#include "exec/cpu/interpreter/loops/shuffle.h"
#include "exec/system/thread.h"

enum { FAR_STRIDE = 4096 }; /* bytes */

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

/* The longer axis goes innermost if the rows are short. */
IG_INLINE void copy_elements(const ig_strided *to, const ig_strided *from, int64_t rows,
                             int64_t width, int64_t element) {
    bool transposes = width < IG_FEW_LANES && rows > width;
    int64_t to_outer = (transposes ? to->column : to->row) * element,
            to_inner = (transposes ? to->row : to->column) * element;
    int64_t from_outer = (transposes ? from->column : from->row) * element,
            from_inner = (transposes ? from->row : from->column) * element;
    int64_t count = transposes ? rows : width;
    char *line = to->start;
    const char *source = from->start;
    for (int64_t left = transposes ? width : rows; left > 0;
         left--, line += to_outer, source += from_outer)
        _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; k++)
            memcpy(line + k * to_inner, source + k * from_inner, (size_t)element);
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

#define NAME transpose_large_8
#define ELEMENT u8
#define SIDE 16
#include "exec/cpu/interpreter/loops/transpose.h"

#define NAME transpose_large_16
#define ELEMENT u16
#define SIDE 8
#include "exec/cpu/interpreter/loops/transpose.h"

#define NAME transpose_large_32
#define ELEMENT u32
#define SIDE IG_LANES_32
#include "exec/cpu/interpreter/loops/transpose.h"

#define NAME transpose_large_64
#define ELEMENT u64
#define SIDE IG_LANES_64
#include "exec/cpu/interpreter/loops/transpose.h"

#define NAME transpose_small_8
#define ELEMENT u8
#define SIDE 8
#include "exec/cpu/interpreter/loops/transpose.h"

#define NAME transpose_small_16
#define ELEMENT u16
#define SIDE 4
#include "exec/cpu/interpreter/loops/transpose.h"

#define NAME transpose_small_32
#define ELEMENT u32
#define SIDE 4
#include "exec/cpu/interpreter/loops/transpose.h"

#define NAME transpose_small_64
#define ELEMENT u64
#define SIDE 2
#include "exec/cpu/interpreter/loops/transpose.h"

/* The hardware cannot foresee lines that lie far apart, and squares would wait for each in turn. */
IG_INLINE void prefetch_lines(const char *start, int64_t stride, int64_t count, int64_t bytes) {
    for (; count > 0 && llabs(stride) >= FAR_STRIDE; count--, start += stride)
        for (int64_t at = 0; at < bytes + IG_CACHE_LINE - 1; at += IG_CACHE_LINE)
            __builtin_prefetch(start + at);
}

/* Copies the tile if one side is dense along its rows and the other along its columns. */
IG_INLINE bool transpose(const ig_strided *to, const ig_strided *from, int64_t rows, int64_t width,
                         int size) {
    static transposer *const squares[][2] = {{transpose_large_8, transpose_small_8},
                                             {transpose_large_16, transpose_small_16},
                                             {transpose_large_32, transpose_small_32},
                                             {transpose_large_64, transpose_small_64}};
    bool reads_down = to->column == 1 && from->row == 1 && llabs(from->column) > 1;
    bool writes_down = from->column == 1 && to->row == 1;
    if (!reads_down && !writes_down) return false;
    int64_t to_line = reads_down ? to->row : to->column,
            from_line = reads_down ? from->column : from->row;
    int64_t lines = reads_down ? rows : width, length = reads_down ? width : rows;
    prefetch_lines(from->start, from_line * (1 << size), length, lines << size);
    prefetch_lines(to->start, to_line * (1 << size), lines, length << size);
    return squares[size][0](to->start, to_line, from->start, from_line, lines, length) ||
           squares[size][1](to->start, to_line, from->start, from_line, lines, length);
}

IG_INLINE void copy_tile(const ig_strided *to, const ig_strided *from, int64_t rows, int64_t width,
                         int size) {
    int64_t element = 1 << size;
    if (to->row == width * to->column && from->row == width * from->column) width *= rows, rows = 1;
    int64_t to_row = to->row * element, from_row = from->row * element, bytes = width * element;
    bool is_dense = to->column == 1 && from->column == 1,
         is_thin = rows < IG_FEW_LANES || width < IG_FEW_LANES;
    if (to->column == 1 && from->column == 0 && bytes >= IG_VECTOR_BYTES) {
        spread_rows(to->start, to_row, from->start, from_row, rows, bytes, size);
        return;
    }
    if (!is_thin && transpose(to, from, rows, width, size)) return;
    if ((!is_dense || 2 * bytes <= IG_VECTOR_BYTES) &&
        ig_copy_by_shuffles(to, from, rows, width, element))
        return;
    if (is_thin && transpose(to, from, rows, width, size)) return;
    if (is_dense)
        copy_rows(to->start, to_row, from->start, from_row, rows, bytes);
    else
        copy_elements(to, from, rows, width, element);
}

#define COPY_LOOPS(bits, size)                                                                     \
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
                            const ig_tile_block *shape) {                                          \
        ig_tile_block block = *shape;                                                              \
        u##bits *to = tile, step = (u##bits)column;                                                \
        for (int64_t r = 0; r < block.rows; r++, to += block.pitch) {                              \
            u##bits next = (u##bits)(first + r * row);                                             \
            for (int64_t c = 0; c < block.width; c++, next += step) to[c] = next;                  \
        }                                                                                          \
    }
IG_WIDTHS(COPY_LOOPS)

const ig_copy_loops IG_PER_ISA(ig_copy_loops) = {
    .copy = {copy_8, copy_16, copy_32, copy_64},
    .stream = {stream_8, stream_16, stream_32, stream_64},
    .fence = fence,
    .iota = {iota_8, iota_16, iota_32, iota_64},
};
