/* Moves tiles between memory of any strides and registers. */
#include "exec/cpu/vector/simd.h"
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
    if (to_row == bytes && from_row == bytes) {
        bytes *= rows;
        rows = 1;
    }
    IG_UNROLL for (size_t piece = IG_VECTOR_BYTES; piece > 0; piece /= 2) {
        if (bytes < (int64_t)piece) continue;
        copy_in_pieces(to, to_row, from, from_row, rows, bytes, piece);
        return;
    }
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

/* Lane i is element i * step, from vectors 0 and 1 or 2 and 3. The last vector is read `step - 1`
 * elements early, so as to end on the last element that is wanted. */
#define PICKED(lane, lanes, step)                                                                  \
    ((lane) * (step) + ((lane) * (step) >= ((step)-1) * (lanes) ? (step)-1 : 0))
#define PICKED_LANE(lane, lanes, step) (PICKED(lane, lanes, step) % (2 * (lanes)))
#define PICKED_HALF(lane, lanes, step)                                                             \
    ((lane) + (PICKED(lane, lanes, step) >= 2 * (lanes)) * (lanes))

/* to[c] = from[c * step], for a width of at least a vector. With fewer than `step - 1` lanes it
 * would read past the last element. */
#define DEINTERLEAVE(bits, lanes, step)                                                            \
    static void pick_every_##step##_##bits(u##bits *to, const u##bits *from, int64_t width) {      \
        typedef IG_VECTOR_OF(u##bits, lanes) vector;                                               \
        for (int64_t next = 0; next < width; next += lanes) {                                      \
            int64_t c = next + lanes > width ? width - lanes : next;                               \
            vector parts[4];                                                                       \
            IG_UNROLL for (int64_t k = 0; k < 4; k++) parts[k] =                                   \
                *(const vector *)(from + c * step +                                                \
                                  (k < step - 1 ? k * lanes : (int64_t)(step - 1) * (lanes - 1))); \
            vector low = IG_SHUFFLE(parts[0], parts[1], lanes, PICKED_LANE, lanes, step);          \
            vector high = IG_SHUFFLE(parts[2], parts[3], lanes, PICKED_LANE, lanes, step);         \
            *(vector *)(to + c) = IG_SHUFFLE(low, high, lanes, PICKED_HALF, lanes, step);          \
        }                                                                                          \
    }

#define MIRRORED_LANE(lane, lanes) ((lanes)-1 - (lane))

#define MOVERS(bits, size)                                                                         \
    DEINTERLEAVE(bits, IG_LANES_##bits, 2)                                                         \
    DEINTERLEAVE(bits, IG_LANES_##bits, 3)                                                         \
    DEINTERLEAVE(bits, IG_LANES_##bits, 4)                                                         \
    static bool transpose_##bits(u##bits *to, int64_t to_row, const u##bits *from,                 \
                                 int64_t from_row, const int64_t rows, int64_t width) {            \
        return transpose_large_##bits(to, to_row, from, from_row, rows, width) ||                  \
               transpose_small_##bits(to, to_row, from, from_row, rows, width);                    \
    }                                                                                              \
    /* With a literal stride or width, the compiler shuffles whole vectors. */                     \
    IG_INLINE void pick_##bits(u##bits *restrict to, int64_t pitch, const u##bits *restrict from,  \
                               int64_t row, int64_t column, int64_t rows, int64_t width) {         \
        for (int64_t r = 0; r < rows; r++)                                                         \
            for (int64_t c = 0; c < width; c++) to[r * pitch + c] = from[r * row + c * column];    \
    }                                                                                              \
    static void by_columns_##bits(u##bits *restrict to, int64_t to_row, int64_t to_column,         \
                                  const u##bits *restrict from, int64_t row, int64_t column,       \
                                  ig_block block) {                                                \
        for (int64_t c = 0; c < block.width; c++)                                                  \
            _Pragma("GCC unroll 4") for (int64_t r = 0; r < block.rows; r++)                       \
                to[r * to_row + c * to_column] = from[r * row + c * column];                       \
    }                                                                                              \
    /* to[c] = from[-c] */                                                                         \
    static void reverse_##bits(u##bits *to, const u##bits *from, int64_t width) {                  \
        typedef IG_VECTOR_OF(u##bits, IG_LANES_##bits) vector;                                     \
        int64_t c = 0;                                                                             \
        for (; c + IG_LANES_##bits <= width; c += IG_LANES_##bits) {                               \
            vector lanes = *(const vector *)(from - c - (IG_LANES_##bits - 1));                    \
            *(vector *)(to + c) =                                                                  \
                IG_SHUFFLE(lanes, lanes, IG_LANES_##bits, MIRRORED_LANE, IG_LANES_##bits);         \
        }                                                                                          \
        for (; c < width; c++) to[c] = from[-c];                                                   \
    }                                                                                              \
    static void spread_##bits(u##bits *to, ig_block block, const u##bits *from, int64_t row) {     \
        typedef IG_VECTOR_OF(u##bits, IG_LANES_##bits) vector;                                     \
        IG_UNROLL for (int64_t width = 2; width <= 4; width++) {                                   \
            if (row != 1 || block.pitch != width) continue;                                        \
            pick_##bits(to, width, from, 1, 0, block.rows, width);                                 \
            return;                                                                                \
        }                                                                                          \
        for (int64_t r = 0; r < block.rows; r++) {                                                 \
            vector same = (vector){0} + from[r * row];                                             \
            for (int64_t c = 0; c < block.width; c += IG_LANES_##bits)                             \
                *(vector *)(to + r * block.pitch + c) = same;                                      \
        }                                                                                          \
    }                                                                                              \
    static void load_##bits(void *tile, ig_strided memory, const ig_block *shape) {                \
        ig_block block = *shape;                                                                   \
        u##bits *from = memory.start;                                                              \
        if (memory.row == block.width * memory.column && block.pitch == block.width)               \
            block = (ig_block){1, block.rows * block.width, 0, block.lanes};                       \
        if (memory.column == 1) {                                                                  \
            copy_rows(tile, block.pitch << size, memory.start, memory.row * (bits / 8),            \
                      block.rows, block.width << size);                                            \
            return;                                                                                \
        }                                                                                          \
        if (memory.column == 0) {                                                                  \
            spread_##bits(tile, block, from, memory.row);                                          \
            return;                                                                                \
        }                                                                                          \
        if (memory.row == 1 &&                                                                     \
            transpose_##bits(tile, block.pitch, from, memory.column, block.rows, block.width))     \
            return;                                                                                \
        static void (*const every[])(u##bits *, const u##bits *, int64_t) = {                      \
            pick_every_2_##bits, pick_every_3_##bits, pick_every_4_##bits};                        \
        if (memory.column >= 2 && memory.column <= 4 && memory.column <= IG_LANES_##bits + 1 &&    \
            block.width >= IG_LANES_##bits)                                                        \
            for (int64_t r = 0; r < block.rows; r++)                                               \
                every[memory.column - 2]((u##bits *)tile + r * block.pitch, from + r * memory.row, \
                                         block.width);                                             \
        else if (block.width < FEW_COLUMNS && block.rows > block.width)                            \
            by_columns_##bits(tile, block.pitch, 1, from, memory.row, memory.column, block);       \
        else if (memory.column == -1)                                                              \
            for (int64_t r = 0; r < block.rows; r++)                                               \
                reverse_##bits((u##bits *)tile + r * block.pitch, from + r * memory.row,           \
                               block.width);                                                       \
        else                                                                                       \
            pick_##bits(tile, block.pitch, from, memory.row, memory.column, block.rows,            \
                        block.width);                                                              \
    }                                                                                              \
    static void store_##bits(void *tile, ig_strided memory, const ig_block *shape) {               \
        ig_block block = *shape;                                                                   \
        u##bits *restrict to = memory.start;                                                       \
        const u##bits *restrict from = tile;                                                       \
        if (memory.column == 1) {                                                                  \
            copy_rows(memory.start, memory.row *(bits / 8), tile, block.pitch << size, block.rows, \
                      block.width << size);                                                        \
            return;                                                                                \
        }                                                                                          \
        if (memory.row == 1 &&                                                                     \
            transpose_##bits(to, memory.column, from, block.pitch, block.width, block.rows))       \
            return;                                                                                \
        if (block.width < FEW_COLUMNS && block.rows > block.width) {                               \
            by_columns_##bits(to, memory.row, memory.column, from, block.pitch, 1, block);         \
            return;                                                                                \
        }                                                                                          \
        for (int64_t r = 0; r < block.rows; r++, to += memory.row, from += block.pitch) {          \
            if (memory.column == -1)                                                               \
                reverse_##bits(to + 1 - block.width, from + block.width - 1, block.width);         \
            else                                                                                   \
                for (int64_t c = 0; c < block.width; c++) to[c * memory.column] = from[c];         \
        }                                                                                          \
    }                                                                                              \
    static void stream_##bits(void *tile, ig_strided memory, const ig_block *block) {              \
        stream_rows(memory.start, memory.row *(bits / 8), tile, block->pitch << size, block->rows, \
                    block->width << size);                                                         \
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
