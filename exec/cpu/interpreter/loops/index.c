/* Gathers and scatters of one tile. */
#include "exec/cpu/interpreter/hits.h"
#include "exec/cpu/interpreter/jumps.h"
#include "exec/cpu/interpreter/loops.h"
#include "exec/cpu/library/search/search.h"
#include "exec/cpu/simd.h"
#include "graph/core/sizes.h"

/* X(the index's bits, its size class, ...) */
#define INDEX_WIDTHS(X, ...)                                                                       \
    X(8, 0, __VA_ARGS__) X(16, 1, __VA_ARGS__) X(32, 2, __VA_ARGS__) X(64, 3, __VA_ARGS__)

/* The functions here take the bytes of an element and of an index, and perhaps the function that
 * updates one element. Those are constants in each copy that a macro makes. */
typedef struct widths {
    int element, index;
} widths;

IG_INLINE int64_t index_at(const void *indices, int64_t c, int width) {
    return (int64_t)ig_load_unsigned(indices, c, width);
}

/* A core overlaps few misses by itself. On Zen 5, asking this far ahead makes random gathers 1.6
 * times as quick and scatters 2 times; 32 gains a third as much. */
enum { FAR_AHEAD = 128, FAR_RUN = 16 };

IG_INLINE void prefetch_elements(const char *table, const void *indices, int64_t first, int64_t end,
                                 widths of) {
#pragma GCC unroll 8
    for (int64_t c = first; c < end; c++)
        __builtin_prefetch(table + index_at(indices, c, of.index) * of.element, 0, 2);
}

/* Prefetches for the run of a far table's indices that starts at c. */
IG_INLINE void prefetch_run(const void *table, const void *indices, int64_t c, int64_t count,
                            widths of) {
    prefetch_elements(table, indices, c ? c + FAR_AHEAD : 0,
                      ig_lesser(c + FAR_AHEAD + FAR_RUN, count), of);
}

/* Scalar loads are at least as fast as the gather instructions, so this is only unrolled. */
IG_INLINE void gather_row(void *to, const void *indices, const void *from, int64_t column,
                          int64_t step, int64_t count, widths of) {
#pragma GCC unroll 8
    for (int64_t c = 0; c < count; c++) {
        int64_t position = c * column + index_at(indices, c, of.index) * step;
        u64 element = ig_load_unsigned(from, position, of.element);
        __asm__("" : "+r"(element));
        ig_store_unsigned(to, c, of.element, element);
    }
}

IG_INLINE void gather(char *tile, const char *indices, ig_indexed table, ig_tile_block block,
                      widths of) {
    for (int64_t r = 0; r < block.rows; r++) {
        void *to = tile + r * block.pitch * of.element;
        const void *at = indices + r * block.pitch * of.index;
        const void *from = (const char *)table.memory.start + r * table.memory.row * of.element;
        if (table.is_far && ig_indices_jump(at, block.width, of.index))
            for (int64_t c = 0; c < block.width; c += FAR_RUN) {
                prefetch_run(from, at, c, block.width, of);
                gather_row((char *)to + c * of.element, (const char *)at + c * of.index, from, 0, 1,
                           ig_lesser(block.width - c, FAR_RUN), of);
            }
        else if (table.memory.column == 0 && table.step == 1)
            gather_row(to, at, from, 0, 1, block.width, of);
        else if (table.memory.column == 0)
            gather_row(to, at, from, 0, table.step, block.width, of);
        else
            gather_row(to, at, from, table.memory.column, table.step, block.width, of);
    }
}

/* Defines an ig_index_tile. */
#define INDEX_TILE(name, function, ...)                                                            \
    static void name(void *tile, const void *indices, const ig_indexed *table,                     \
                     const ig_tile_block *block) {                                                 \
        function(tile, indices, *table, *block, __VA_ARGS__);                                      \
    }

#define GATHER(index_bits, index_size, bits)                                                       \
    INDEX_TILE(gather_##bits##_##index_bits, gather, (widths){bits / 8, index_bits / 8})
#define GATHERS(bits, size) INDEX_WIDTHS(GATHER, bits)
IG_WIDTHS(GATHERS)

static void probe(void *tile, const void *keys, const ig_indexed *index,
                  const ig_tile_block *block) {
    for (int64_t r = 0; r < block->rows; r++)
        ig_probe(index->memory.start, (const i64 *)keys + r * block->pitch, block->width,
                 (i64 *)tile + r * block->pitch);
}

/* A lookup shuffles each piece of the table by the indices, and keeps the lanes that lie in it. */
#if defined(__AVX512VBMI__)
enum { PIECE = 128, MOST_PIECES = 8 };
#define LOOKUP_WIDTHS IG_WIDTHS

#define LOOK(bits, splat)                                                                          \
    (ig_bytes) _mm512_mask_mov_epi##bits(                                                          \
        (__m512i)found, _mm512_cmpge_epu##bits##_mask((__m512i)at, splat((i##bits)first)),         \
        _mm512_permutex2var_epi##bits(low, (__m512i)at, high))

IG_INLINE ig_bytes look_in_piece(ig_bytes found, const u8 *piece, ig_bytes at, int64_t first,
                                 int width) {
    __m512i low = _mm512_load_si512(piece), high = _mm512_load_si512(piece + 64);
    switch (width) {
    case 1: return LOOK(8, _mm512_set1_epi8);
    case 2: return LOOK(16, _mm512_set1_epi16);
    case 4: return LOOK(32, _mm512_set1_epi32);
    default: return LOOK(64, _mm512_set1_epi64);
    }
}

IG_INLINE void prepare_pieces(const u8 *pieces, int64_t count) { (void)pieces, (void)count; }

/* Each piece replaces what was found for the indices from its own first element on. */
IG_INLINE ig_bytes look_in_pieces(const u8 *pieces, int64_t count, ig_bytes at, int width) {
    ig_bytes found = {0};
    for (int64_t piece = 0; piece < count; piece++)
        found = look_in_piece(found, pieces + piece * PIECE, at, piece * (PIECE / width), width);
    return found;
}
#elif defined(__AVX2__)
enum { PIECE = 16, MOST_PIECES = 16 };
#define LOOKUP_WIDTHS(X) X(8, 0)

/* A shuffle gives 0 for a negative index, so a piece counts for its own indices and all later ones
 * in its half of the table. It therefore holds its difference from the piece before it. */
enum { PIECES_IN_HALF = MOST_PIECES / 2 };

IG_INLINE void prepare_pieces(u8 *pieces, int64_t count) {
    typedef IG_VECTOR_OF(u8, PIECE) entries;
    for (int64_t piece = count - 1; piece > 0; piece--)
        if (piece != PIECES_IN_HALF) ((entries *)pieces)[piece] ^= ((entries *)pieces)[piece - 1];
}

IG_INLINE ig_bytes look_in_pieces(const u8 *pieces, int64_t count, ig_bytes at, int width) {
    (void)width;
    ig_bytes halves[2] = {{0}, {0}}, within = at & INT8_MAX;
#pragma GCC unroll 8
    for (int64_t piece = 0; piece < count && piece < PIECES_IN_HALF; piece++, within -= PIECE)
        for (int64_t own = piece; own < count; own += PIECES_IN_HALF) {
            __m128i entries = _mm_load_si128((const __m128i *)(pieces + own * PIECE));
            halves[own >= PIECES_IN_HALF] ^= (ig_bytes)_mm256_shuffle_epi8(
                _mm256_broadcastsi128_si256(entries), (__m256i)within);
        }
    if (count <= PIECES_IN_HALF) return halves[0];
    return (ig_bytes)_mm256_blendv_epi8((__m256i)halves[0], (__m256i)halves[1], (__m256i)at);
}
#elif defined(__aarch64__)
enum { PIECE = 64, MOST_PIECES = 4 };
#define LOOKUP_WIDTHS(X) X(8, 0) X(16, 1) X(32, 2)

IG_INLINE void prepare_pieces(const u8 *pieces, int64_t count) { (void)pieces, (void)count; }

/* A wider index becomes the places of its element's bytes. */
IG_INLINE ig_bytes look_in_pieces(const u8 *pieces, int64_t count, ig_bytes at, int width) {
    if (width == 2) at = (ig_bytes)((uint16x8_t)at * 0x0202 + 0x0100);
    if (width == 4) at = (ig_bytes)((uint32x4_t)at * 0x04040404 + 0x03020100);
    uint8x16_t found = ig_look_up_bytes(pieces, 4, (uint8x16_t)at);
    for (int64_t piece = 1; piece < count; piece++)
        found = vqtbx4q_u8(found, vld1q_u8_x4(pieces + piece * PIECE), (uint8x16_t)(at -= PIECE));
    return (ig_bytes)found;
}
#else
#define LOOKUP_WIDTHS(X)
#endif

/* Where a vector is 16 bytes, scalar loads are as quick for a larger table of wider elements. */
#define MOST_PIECES_FOR(width) (IG_VECTOR_BYTES > 16 ? MOST_PIECES : MOST_PIECES / (width))

#if defined(__AVX2__) || defined(__aarch64__)
IG_INLINE void look_up_lanes(u8 *to, const u8 *indices, u8 *pieces, int64_t count, int64_t lanes,
                             int width) {
    prepare_pieces(pieces, count);
    for (int64_t byte = 0; byte < lanes * width; byte += IG_VECTOR_BYTES)
        *(ig_bytes *)(to + byte) =
            look_in_pieces(pieces, count, *(const ig_bytes *)(indices + byte), width);
}

/* A few counts of pieces have their loops unrolled. Small pieces are rounded up to those. */
IG_INLINE void look_up(void *tile, const void *indices, ig_indexed table, ig_tile_block block,
                       int width) {
    _Alignas(64) u8 pieces[PIECE * MOST_PIECES];
    int64_t bytes = width == 1 && table.limit > 256 ? 256 : table.limit * width;
    int64_t count = (bytes + PIECE - 1) / PIECE;
    if (count > 2 && MOST_PIECES == 16) count = count <= 4 ? 4 : count <= 8 ? 8 : 16;
    memcpy(pieces, table.memory.start, (size_t)bytes);
    memset(pieces + bytes, 0, (size_t)(count * PIECE - bytes));
    if (count == 1)
        look_up_lanes(tile, indices, pieces, 1, block.lanes, width);
    else if (count == 2)
        look_up_lanes(tile, indices, pieces, 2, block.lanes, width);
    else if (count == 4)
        look_up_lanes(tile, indices, pieces, 4, block.lanes, width);
    else if (count == 8 && MOST_PIECES >= 8)
        look_up_lanes(tile, indices, pieces, 8, block.lanes, width);
    else
        look_up_lanes(tile, indices, pieces, MOST_PIECES == 16 ? 16 : count, block.lanes, width);
}
#endif

#define LOOKUP(bits, size) INDEX_TILE(lookup_##bits, look_up, bits / 8)
LOOKUP_WIDTHS(LOOKUP)

/* Updates of one element wait for each other's stores. Where a sample of a row's indices repeats,
 * neighbouring updates go to different replicas of the target. */
IG_INLINE bool repeats(const void *indices, int64_t count, int width) {
    enum { SAMPLE = 32 };
    if (count < 2 * (int64_t)SAMPLE) return false;
    int equal = 0;
    for (int c = 0; c < SAMPLE; c++) {
        u64 index = ig_load_unsigned(indices, c, width);
        equal += (index == ig_load_unsigned(indices, c + 1, width)) +
                 (index == ig_load_unsigned(indices, c + 2, width)) +
                 (index == ig_load_unsigned(indices, c + 3, width));
    }
    return equal >= SAMPLE / 8;
}

/* Not inlined, since that would only repeat it in each scatter. */
__attribute__((noinline)) static bool row_repeats(const void *indices, int64_t count, int width) {
    switch (width) {
    case 1: return repeats(indices, count, 1);
    case 2: return repeats(indices, count, 2);
    case 4: return repeats(indices, count, 4);
    default: return repeats(indices, count, 8);
    }
}

typedef union any_element {
    u8 bytes;
    u16 shorts;
    u32 words;
    u64 longs;
    f32 floats;
    f64 doubles;
} any_element;

/* Combines target[position] with updates[c]. */
typedef void updater(void *target, int64_t position, const void *updates, int64_t c);

/* The indices of a batch are loaded, in whole words, before any of its updates. Loaded between
 * them, indices that came from beyond the L2 cache made a histogram 4 times as slow on an AMD EPYC.
 */
enum { BATCH = 8 };

/* With `is_scalar`, the first update stands for all. */
IG_INLINE void scatter_row(void *to, const void *indices, const void *from, int64_t column,
                           int64_t step, int64_t replica, int64_t ahead, int64_t count, widths of,
                           updater *update, bool is_scalar) {
    any_element scalar; /* a copy, which the compiler knows that no store changes */
    if (is_scalar) from = memcpy(&scalar, from, (size_t)of.element);
    int64_t c = 0;
    for (; c + BATCH <= count; c += BATCH) {
        if (!is_scalar) __builtin_prefetch((const char *)from + c * of.element + ahead, 0, 2);
        u64 words[sizeof(u64)];
#pragma GCC unroll 8
        for (int k = 0; k < of.index; k++) {
            memcpy(&words[k], (const char *)indices + c * of.index + k * 8, sizeof(u64));
            __asm__("" : "+r"(words[k]));
        }
#pragma GCC unroll 8
        for (int k = 0; k < BATCH; k++) {
            u64 word = words[k * of.index / 8] >> k * of.index % 8 * 8;
            int64_t index = (int64_t)(word & UINT64_MAX >> (64 - 8 * of.index));
            update(to, k % IG_REPLICAS * replica + (c + k) * column + index * step, from,
                   is_scalar ? 0 : c + k);
        }
    }
    for (; c < count; c++)
        update(to, c * column + index_at(indices, c, of.index) * step, from, is_scalar ? 0 : c);
}

/* Whether nearly all of a sample of the indices equal their neighbours, as sorted keys do. */
__attribute__((noinline)) static bool has_runs(const void *indices, int64_t count, int width) {
    enum { SAMPLES = 16 };
    int changes = 0;
    if (count < 4 * (int64_t)SAMPLES) return false;
    for (int64_t k = 0, at = 0; k < SAMPLES && changes < 2; k++, at += count / SAMPLES)
        changes += index_at(indices, at, width) != index_at(indices, at + 2, width);
    return changes < 2;
}

/* Where the run of equal indices that starts at `c` ends. */
__attribute__((noinline)) static int64_t end_of_run(const char *indices, int64_t c, int64_t count,
                                                    int width) {
    int64_t byte = c * width, last = (count - 1) * width;
    for (; byte + IG_VECTOR_BYTES <= last; byte += IG_VECTOR_BYTES) {
        ig_bytes own = *(const ig_bytes *)(indices + byte);
        int first =
            ig_first_set_byte((ig_bytes)(own != *(const ig_bytes *)(indices + byte + width)));
        if (first < IG_VECTOR_BYTES) return (byte + first) / width + 1;
    }
    while (byte < last && indices[byte] == indices[byte + width]) byte++;
    return byte / width + 1;
}

/* Each run's element stays in a register. The updates keep their order. */
IG_INLINE void scatter_runs(char *to, const void *indices, const void *from, int64_t step,
                            int64_t count, widths of, updater *update, bool is_scalar) {
    for (int64_t c = 0; c < count;) {
        char *place = to + index_at(indices, c, of.index) * step * of.element;
        any_element total;
        memcpy(&total, place, (size_t)of.element);
        for (int64_t end = end_of_run(indices, c, count, of.index); c < end; c++)
            update(&total, 0, from, is_scalar ? 0 : c);
        memcpy(place, &total, (size_t)of.element);
    }
}

IG_INLINE void scatter(const char *from, const char *at, ig_indexed table, ig_tile_block block,
                       widths of, updater *update, bool is_scalar) {
    char *to = table.memory.start;
    for (; block.rows > 0; block.rows--) {
        int64_t replica =
            table.replica && row_repeats(at, block.width, of.index) ? table.replica : 0;
        if (table.memory.column == 0 && has_runs(at, block.width, of.index))
            scatter_runs(to, at, from, table.step, block.width, of, update, is_scalar);
        else if (table.is_far && ig_indices_jump(at, block.width, of.index))
            for (int64_t c = 0; c < block.width; c += FAR_RUN) {
                prefetch_run(to, at, c, block.width, of);
                scatter_row(to, at + c * of.index, is_scalar ? from : from + c * of.element, 0, 1,
                            replica, table.ahead, ig_lesser(block.width - c, FAR_RUN), of, update,
                            is_scalar);
            }
        else if (table.memory.column == 0 && table.step == 1)
            scatter_row(to, at, from, 0, 1, replica, table.ahead, block.width, of, update,
                        is_scalar);
        else
            scatter_row(to, at, from, table.memory.column, table.step, replica, table.ahead,
                        block.width, of, update, is_scalar);
        to += table.memory.row * of.element;
        at += block.pitch * of.index;
        if (!is_scalar) from += block.pitch * of.element;
    }
}

#define STORE(bits, size)                                                                          \
    IG_INLINE u##bits ig_store_u##bits(u##bits old, u##bits update) { return (void)old, update; }
IG_WIDTHS(STORE)

#define SCATTER(index_bits, index_size, name, combine, type, is_scalar)                            \
    INDEX_TILE(name##_##index_bits, scatter, (widths){sizeof(type), index_bits / 8},               \
               update_##combine##_##type, is_scalar)
#define SCATTERS(combine, type)                                                                    \
    static inline void update_##combine##_##type(void *target, int64_t position,                   \
                                                 const void *updates, int64_t c) {                 \
        type *element = (type *)target + position;                                                 \
        *element = ig_##combine##_##type(*element, ((const type *)updates)[c]);                    \
    }                                                                                              \
    INDEX_WIDTHS(SCATTER, combine##_##type, combine, type, false)

#define UNSIGNED_SCATTERS(bits, size)                                                              \
    SCATTERS(add, u##bits)                                                                         \
    SCATTERS(store, u##bits)                                                                       \
    INDEX_WIDTHS(SCATTER, add_scalar_u##bits, add, u##bits, true)
#define EXTREME_SCATTERS(DTYPE, type, ...) SCATTERS(minimum, type) SCATTERS(maximum, type)
#define FLOAT_SCATTERS(DTYPE, type, ...) SCATTERS(add, type)
IG_WIDTHS(UNSIGNED_SCATTERS)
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

/* The search of the hash table branches on its entry, so that and the element are prefetched. */
IG_INLINE void counted_row(f32 *to, const void *indices, const f32 *from, ig_indexed table,
                           int64_t count, int index_width) {
    enum { AHEAD = 32 };
    f32 *queued[AHEAD];
    for (int64_t c = 0; c < count + AHEAD; c++) {
        f32 **element = &queued[c % AHEAD];
        if (c >= AHEAD) counted_add(table.hits, *element, from + c - AHEAD, 1);
        if (c >= count) continue;
        *element = to + c * table.memory.column + index_at(indices, c, index_width) * table.step;
        __builtin_prefetch(*element, 1);
        __builtin_prefetch(ig_first_entry(table.hits, *element), 1);
    }
}

IG_INLINE void counted_scatter(const f32 *tile, const char *indices, ig_indexed table,
                               ig_tile_block block, int index_width) {
    for (int64_t r = 0; r < block.rows; r++)
        counted_row((f32 *)table.memory.start + r * table.memory.row,
                    indices + r * block.pitch * index_width, tile + r * block.pitch, table,
                    block.width, index_width);
}

#define COUNTED_SCATTER(bits, size) INDEX_TILE(counted_scatter_##bits, counted_scatter, bits / 8)
IG_WIDTHS(COUNTED_SCATTER)

#ifdef __AVX512F__
/* Eight elements of any width, in lanes of 64 bits. */
IG_INLINE __m512i load_eight(const char *from, int width) {
    switch (width) {
    case 1: return _mm512_cvtepu8_epi64(_mm_loadl_epi64((const __m128i *)from));
    case 2: return _mm512_cvtepu16_epi64(_mm_loadu_si128((const __m128i *)from));
    case 4: return _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)from));
    default: return _mm512_loadu_si512(from);
    }
}

IG_INLINE void store_chosen(char *to, __mmask8 chosen, __m512i eight, int width) {
    eight = _mm512_mask_compress_epi64(eight, chosen, eight);
    switch (width) {
    case 1: _mm_storel_epi64((__m128i *)to, _mm512_cvtepi64_epi8(eight)); break;
    case 2: _mm_storeu_si128((__m128i *)to, _mm512_cvtepi64_epi16(eight)); break;
    case 4: _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi64_epi32(eight)); break;
    default: _mm512_storeu_si512(to, eight);
    }
}
#endif

IG_INLINE int64_t filter(ig_updates to, ig_updates from, int64_t count, u64 first, u64 length,
                         widths of) {
    int64_t c = 0, kept = 0;
#ifdef __AVX512F__
    for (; c + 8 <= count; c += 8) {
        __m512i indices = load_eight((char *)from.indices + c * of.index, of.index);
        __mmask8 chosen =
            _mm512_cmplt_epu64_mask(indices - (i64)first, _mm512_set1_epi64((i64)length));
        store_chosen((char *)to.indices + kept * of.index, chosen, indices, of.index);
        if (from.values)
            store_chosen((char *)to.values + kept * of.element, chosen,
                         load_eight((char *)from.values + c * of.element, of.element), of.element);
        kept += __builtin_popcount(chosen);
    }
#endif
    for (; c < count; c++) {
        u64 index = ig_load_unsigned(from.indices, c, of.index);
        ig_store_unsigned(to.indices, kept, of.index, index);
        if (from.values)
            ig_store_unsigned(to.values, kept, of.element,
                              ig_load_unsigned(from.values, c, of.element));
        kept += index - first < length;
    }
    return kept;
}

#define FILTER(index_bits, index_size, bits)                                                       \
    static int64_t filter_##bits##_##index_bits(ig_updates to, ig_updates from, int64_t count,     \
                                                u64 first, u64 end) {                              \
        return filter(to, from, count, first, end - first, (widths){bits / 8, index_bits / 8});    \
    }
#define FILTERS(bits, size) INDEX_WIDTHS(FILTER, bits)
IG_WIDTHS(FILTERS)

#define GATHER_ENTRY(index_bits, index_size, bits, size)                                           \
    .gather[size][index_size] = gather_##bits##_##index_bits,                                      \
    .filter[size][index_size] = filter_##bits##_##index_bits,
#define LOOKUP_ENTRY(bits, size)                                                                   \
    .lookup[size] = lookup_##bits,                                                                 \
    .lookup_bytes[size] = (int64_t)PIECE * MOST_PIECES_FOR((bits) / 8),
#define SCATTER_ENTRY(index_bits, index_size, op, DTYPE, is_scalar, name)                          \
    .scatter[op][IG_DTYPE_INDEX(DTYPE)][index_size][is_scalar] = name##_##index_bits,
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
    .probe = probe,
    .counted_add = counted_add,
};
/* clang-format on */
