/* Gathers and scatters of one tile. */
#include "exec/cpu/interpreter/hits.h"
#include "exec/cpu/simd.h"

/* X(the index's bits, its size class, ...) */
#define INDEX_WIDTHS(X, ...)                                                                       \
    X(8, 0, __VA_ARGS__) X(16, 1, __VA_ARGS__) X(32, 2, __VA_ARGS__) X(64, 3, __VA_ARGS__)

/* Scalar loads are at least as fast as the gather instructions, so these loops are only
 * unrolled. */
#define GATHER(index_bits, index_size, bits)                                                       \
    IG_INLINE void gather_row_##bits##_##index_bits(u##bits *to, const u##index_bits *at,          \
                                                    const u##bits *from, int64_t column,           \
                                                    int64_t step, int64_t width) {                 \
        _Pragma("GCC unroll 8") for (int64_t c = 0; c < width; c++) {                              \
            u##bits element = from[c * column + (int64_t)at[c] * step];                            \
            __asm__("" : "+r"(element));                                                           \
            to[c] = element;                                                                       \
        }                                                                                          \
    }                                                                                              \
    static void gather_##bits##_##index_bits(                                                      \
        void *tile, const void *indices, const ig_indexed *indexed, const ig_tile_block *shape) {  \
        ig_tile_block block = *shape;                                                              \
        ig_indexed table = *indexed;                                                               \
        for (int64_t r = 0; r < block.rows; r++) {                                                 \
            u##bits *to = (u##bits *)tile + r * block.pitch;                                       \
            const u##index_bits *at = (const u##index_bits *)indices + r * block.pitch;            \
            const u##bits *from = (const u##bits *)table.memory.start + r * table.memory.row;      \
            if (table.memory.column == 0 && table.step == 1)                                       \
                gather_row_##bits##_##index_bits(to, at, from, 0, 1, block.width);                 \
            else if (table.memory.column == 0)                                                     \
                gather_row_##bits##_##index_bits(to, at, from, 0, table.step, block.width);        \
            else                                                                                   \
                gather_row_##bits##_##index_bits(to, at, from, table.memory.column, table.step,    \
                                                 block.width);                                     \
        }                                                                                          \
    }
#define GATHERS(bits, size) INDEX_WIDTHS(GATHER, bits)
IG_WIDTHS(GATHERS)

/* A lookup shuffles each piece of the table by the indices, and keeps the lanes that lie in it. */
#if defined(__AVX512VBMI__)
enum { PIECE = 128, MOST_PIECES = 8 };
#define LOOK_IN_PIECE(bits, found, piece, at, first)                                               \
    (vector) _mm512_mask_mov_epi##bits(                                                            \
        (__m512i)found,                                                                            \
        _mm512_cmpge_epu##bits##_mask((__m512i)at, (__m512i)((vector){0} + (u##bits)(first))),     \
        _mm512_permutex2var_epi##bits(_mm512_load_si512(piece), (__m512i)at,                       \
                                      _mm512_load_si512((piece) + 64)))
#define LOOKUP_WIDTHS IG_WIDTHS
#elif defined(__AVX2__)
enum { PIECE = 16, MOST_PIECES = 16 };
/* The saturating addition sets the top bit, which makes the shuffle give 0, outside the piece. */
#define LOOK_IN_PIECE(bits, found, piece, at, first)                                               \
    (found | (vector)_mm256_shuffle_epi8(                                                          \
                 _mm256_broadcastsi128_si256(_mm_load_si128((const __m128i *)(piece))),            \
                 _mm256_adds_epu8((__m256i)(at - (u8)(first)), _mm256_set1_epi8(0x70))))
#define LOOKUP_WIDTHS(X) X(8, 0)
#else
#define LOOKUP_WIDTHS(X)
#endif

#define LOOKUP(bits, size)                                                                         \
    IG_INLINE void look_up_##bits(u##bits *to, const u##bits *indices, const u8 *pieces,           \
                                  int64_t count, int64_t lanes) {                                  \
        typedef IG_VECTOR_OF(u##bits, IG_LANES_##bits) vector;                                     \
        for (int64_t c = 0; c < lanes; c += IG_LANES_##bits) {                                     \
            vector at = *(const vector *)(indices + c), found = {0};                               \
            for (int64_t piece = 0; piece < count; piece++)                                        \
                found =                                                                            \
                    LOOK_IN_PIECE(bits, found, pieces + piece * PIECE, at, piece * PIECE >> size); \
            *(vector *)(to + c) = found;                                                           \
        }                                                                                          \
    }                                                                                              \
    static void lookup_##bits(void *tile, const void *indices, const ig_indexed *table,            \
                              const ig_tile_block *block) {                                        \
        _Alignas(64) u8 pieces[PIECE * MOST_PIECES];                                               \
        int64_t bytes = table->limit << size, count = (bytes + PIECE - 1) / PIECE;                 \
        if (bits == 8 && bytes > 256) bytes = 256, count = 256 / PIECE;                            \
        memset(pieces + (count - 1) * PIECE, 0, PIECE);                                            \
        memcpy(pieces, table->memory.start, (size_t)bytes);                                        \
        if (count == 1)                                                                            \
            look_up_##bits(tile, indices, pieces, 1, block->lanes);                                \
        else if (count == 2)                                                                       \
            look_up_##bits(tile, indices, pieces, 2, block->lanes);                                \
        else                                                                                       \
            look_up_##bits(tile, indices, pieces, count, block->lanes);                            \
    }
LOOKUP_WIDTHS(LOOKUP)

/* Updates of one place wait for each other's stores. Where a sample of a row's indices repeats,
 * neighbouring updates go to different replicas of the target. */
#define REPEATS(bits, size)                                                                        \
    IG_INLINE bool repeats_##bits(const u##bits *at, int64_t width) {                              \
        enum { SAMPLE = 32 };                                                                      \
        if (width < 2 * (int64_t)SAMPLE) return false;                                             \
        int equal = 0;                                                                             \
        for (int c = 0; c < SAMPLE; c++)                                                           \
            equal += (at[c] == at[c + 1]) + (at[c] == at[c + 2]) + (at[c] == at[c + 3]);           \
        return equal >= SAMPLE / 8;                                                                \
    }
IG_WIDTHS(REPEATS)

#define STORE(bits, size)                                                                          \
    IG_INLINE u##bits ig_store_u##bits(u##bits old, u##bits update) { return (void)old, update; }
IG_WIDTHS(STORE)

#define SCATTER(index_bits, index_size, combine, type)                                             \
    IG_INLINE void combine##_row_##type##_##index_bits(                                            \
        type *to, const u##index_bits *at, const type *from, bool is_scalar, int64_t column,       \
        int64_t step, int64_t replica, int64_t width) {                                            \
        type scalar = *from;                                                                       \
        int64_t c = 0;                                                                             \
        for (; c + IG_REPLICAS <= width; c += IG_REPLICAS) {                                       \
            IG_UNROLL for (int64_t k = 0; k < IG_REPLICAS; k++) {                                  \
                type *place = to + k * replica + (c + k) * column + (int64_t)at[c + k] * step;     \
                *place = ig_##combine##_##type(*place, is_scalar ? scalar : from[c + k]);          \
            }                                                                                      \
        }                                                                                          \
        for (; c < width; c++) {                                                                   \
            type *place = to + c * column + (int64_t)at[c] * step;                                 \
            *place = ig_##combine##_##type(*place, is_scalar ? scalar : from[c]);                  \
        }                                                                                          \
    }                                                                                              \
    IG_INLINE void combine##_rows_##type##_##index_bits(const type *from, bool is_scalar,          \
                                                        const u##index_bits *at, ig_indexed table, \
                                                        ig_tile_block block) {                     \
        type *to = table.memory.start;                                                             \
        for (; block.rows > 0; block.rows--, to += table.memory.row, at += block.pitch) {          \
            int64_t replica =                                                                      \
                table.replica && repeats_##index_bits(at, block.width) ? table.replica : 0;        \
            if (table.memory.column == 0 && table.step == 1)                                       \
                combine##_row_##type##_##index_bits(to, at, from, is_scalar, 0, 1, replica,        \
                                                    block.width);                                  \
            else                                                                                   \
                combine##_row_##type##_##index_bits(to, at, from, is_scalar, table.memory.column,  \
                                                    table.step, replica, block.width);             \
            if (!is_scalar) from += block.pitch;                                                   \
        }                                                                                          \
    }                                                                                              \
    static void combine##_##type##_##index_bits(                                                   \
        void *tile, const void *indices, const ig_indexed *table, const ig_tile_block *block) {    \
        combine##_rows_##type##_##index_bits(tile, false, indices, *table, *block);                \
    }
#define SCATTER_SCALAR(index_bits, index_size, combine, type)                                      \
    static void combine##_scalar_##type##_##index_bits(                                            \
        void *tile, const void *indices, const ig_indexed *table, const ig_tile_block *block) {    \
        combine##_rows_##type##_##index_bits(tile, true, indices, *table, *block);                 \
    }

#define SCATTERS(bits, size)                                                                       \
    INDEX_WIDTHS(SCATTER, add, u##bits)                                                            \
    INDEX_WIDTHS(SCATTER_SCALAR, add, u##bits)                                                     \
    INDEX_WIDTHS(SCATTER, store, u##bits)
#define EXTREME_SCATTERS(DTYPE, type, ...)                                                         \
    INDEX_WIDTHS(SCATTER, minimum, type) INDEX_WIDTHS(SCATTER, maximum, type)
IG_WIDTHS(SCATTERS)
#define FLOAT_SCATTERS(DTYPE, type, ...) INDEX_WIDTHS(SCATTER, add, type)
IG_NUMBER_DTYPES(EXTREME_SCATTERS, )
IG_FLOAT_DTYPES(FLOAT_SCATTERS, )

IG_INLINE void counted_add(ig_hits *hits, f32 *place, const f32 *terms, int64_t width) {
    f64 *totals = ig_count_hit(hits, place, width);
    if (totals) {
        IG_VECTORISE for (int64_t c = 0; c < width; c++) place[c] = (f32)(totals[c] += terms[c]);
    } else {
        IG_VECTORISE for (int64_t c = 0; c < width; c++) place[c] += terms[c];
    }
}

/* A search branches on its entry, so both that and the place are asked for early. */
#define COUNTED_SCATTER(bits, size)                                                                \
    static void counted_row_##bits(f32 *to, const u##bits *at, const f32 *from, ig_indexed table,  \
                                   int64_t width) {                                                \
        enum { AHEAD = 32 };                                                                       \
        f32 *places[AHEAD];                                                                        \
        for (int64_t c = 0; c < width + AHEAD; c++) {                                              \
            f32 **place = &places[c % AHEAD];                                                      \
            if (c >= AHEAD) counted_add(table.hits, *place, from + c - AHEAD, 1);                  \
            if (c >= width) continue;                                                              \
            *place = to + c * table.memory.column + (int64_t)at[c] * table.step;                   \
            __builtin_prefetch(*place, 1);                                                         \
            __builtin_prefetch(ig_first_entry(table.hits, *place), 1);                             \
        }                                                                                          \
    }                                                                                              \
    static void counted_scatter_##bits(void *tile, const void *indices, const ig_indexed *table,   \
                                       const ig_tile_block *block) {                               \
        for (int64_t r = 0; r < block->rows; r++)                                                  \
            counted_row_##bits((f32 *)table->memory.start + r * table->memory.row,                 \
                               (const u##bits *)indices + r * block->pitch,                        \
                               (const f32 *)tile + r * block->pitch, *table, block->width);        \
    }
IG_WIDTHS(COUNTED_SCATTER)

#define GATHER_ENTRY(index_bits, index_size, bits, size)                                           \
    .gather[size][index_size] = gather_##bits##_##index_bits,
#define LOOKUP_ENTRY(bits, size)                                                                   \
    .lookup[size] = lookup_##bits, .lookup_bytes[size] = (int64_t)PIECE * MOST_PIECES,
#define SCATTER_ENTRY(index_bits, index_size, op, DTYPE, is_scalar, name)                          \
    .scatter[op][IG_ROW(DTYPE)][index_size][is_scalar] = name##_##index_bits,
#define WIDTH_ENTRIES(bits, size)                                                                  \
    .counted_scatter[size] = counted_scatter_##bits,                                               \
    INDEX_WIDTHS(GATHER_ENTRY, bits, size)                                                         \
        INDEX_WIDTHS(SCATTER_ENTRY, IG_OP_ADD, IG_U##bits, 0, add_u##bits)                         \
            INDEX_WIDTHS(SCATTER_ENTRY, IG_OP_ADD, IG_U##bits, 1, add_scalar_u##bits)              \
                INDEX_WIDTHS(SCATTER_ENTRY, IG_TABLE_OP_COUNT, IG_U##bits, 0, store_u##bits)
#define FLOAT_ENTRIES(DTYPE, type, ...)                                                            \
    INDEX_WIDTHS(SCATTER_ENTRY, IG_OP_ADD, IG_##DTYPE, 0, add_##type)
#define EXTREME_ENTRIES(DTYPE, type, ...)                                                          \
    INDEX_WIDTHS(SCATTER_ENTRY, IG_OP_MINIMUM, IG_##DTYPE, 0, minimum_##type)                      \
    INDEX_WIDTHS(SCATTER_ENTRY, IG_OP_MAXIMUM, IG_##DTYPE, 0, maximum_##type)

/* clang-format off */
const ig_indexers IG_PER_ISA(ig_indexers) = {
    IG_WIDTHS(WIDTH_ENTRIES)
    IG_NUMBER_DTYPES(EXTREME_ENTRIES, )
    IG_FLOAT_DTYPES(FLOAT_ENTRIES, )
    LOOKUP_WIDTHS(LOOKUP_ENTRY)
    .counted_add = counted_add,
};
/* clang-format on */
