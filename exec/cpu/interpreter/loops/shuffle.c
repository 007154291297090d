/* A step loads a window of up to MOST_PARTS vectors, picks one vector's worth of bytes from it, and
 * stores those. It covers several whole rows, or a piece of one. All the steps of a copy have one
 * pattern, because the last overlaps the one before. */
#include "exec/cpu/interpreter/loops/shuffle.h"

#include <stdlib.h>

#include "exec/system/thread.h"
#include "graph/core/sizes.h"

/* Its strides are in bytes. */
typedef struct copy_axis {
    int64_t count, to, from;
} copy_axis;

typedef struct tile_copy {
    char *to;
    const char *from;
    int64_t element;
    copy_axis rows, columns;
} tile_copy;

#if defined(__AVX2__) || defined(__aarch64__)

/* With masks, a step touches only the bytes that it wants, so it may leave gaps where it writes. */
#ifdef __AVX512VBMI__
enum { PART = 64, HAS_MASKS = true };
#else
enum { PART = 16, HAS_MASKS = false };
#endif
enum { MOST_PARTS = 4, WINDOW = MOST_PARTS * PART };
/* In bytes. Left to the hardware, a large sum that runs backwards takes 1.8 times as long. */
enum { PREFETCH_DISTANCE = 2048 };
enum { FEWEST_MOVES = 48 }; /* a plain loop makes about this many while a pattern is worked out */

typedef IG_VECTOR_OF(u8, PART) part;

typedef struct step {
    int64_t rows, columns;
    int64_t to_bytes, from_bytes; /* from the first that it touches to the last */
} step;

typedef struct pattern {
    part sources; /* where in the window each byte comes from */
    part is_written;
    int64_t to_bytes, from_bytes;
    int64_t window;       /* its start, from the step's first element */
    const char *from_end; /* of the whole copy */
} pattern;

#ifdef __AVX512VBMI__
IG_INLINE void run_step(char *to, const char *to_end, const char *window, const pattern *how,
                        int64_t parts) {
    (void)to_end;
    __m512i sources = (__m512i)how->sources, picked = sources;
    __mmask64 last = _bzhi_u64(~0ULL, (unsigned)(how->from_bytes - (parts - 1) * PART));
    IG_UNROLL for (int64_t k = 0; k < parts; k++) {
        __m512i loaded = _mm512_maskz_loadu_epi8(k == parts - 1 ? last : ~0ULL, window + k * PART);
        __mmask64 here = _mm512_cmpge_epu8_mask(sources, _mm512_set1_epi8((char)(k * PART)));
        picked = k ? _mm512_mask_permutexvar_epi8(picked, here, sources, loaded)
                   : _mm512_permutexvar_epi8(sources, loaded);
    }
    _mm512_mask_storeu_epi8(to, _mm512_movepi8_mask((__m512i)how->is_written), picked);
}
#else
IG_INLINE part pick(const char *window, part sources, int64_t parts) {
#ifdef __aarch64__
    return (part)ig_look_up_bytes(window, parts, (uint8x16_t)sources);
#else
    part picked = {0};
    IG_UNROLL for (int64_t k = 0; k < parts; k++) {
        /* A source outside this part gets its top bit set, and so gives 0. */
        __m128i own = _mm_adds_epu8((__m128i)(sources - (u8)(k * PART)), _mm_set1_epi8(0x70));
        picked |= (part)_mm_shuffle_epi8((__m128i) * (const part *)(window + k * PART), own);
    }
    return picked;
#endif
}

__attribute__((noinline)) static void run_exact_step(char *to, const char *window, part sources,
                                                     int64_t to_bytes, int64_t from_bytes) {
    char copied[WINDOW] = {0};
    memcpy(copied, window, (size_t)from_bytes);
    part picked = pick(copied, sources, MOST_PARTS);
    memcpy(to, &picked, (size_t)to_bytes);
}

/* What it writes past its own bytes, up to `to_end`, a later step writes again. */
IG_INLINE void run_step(char *to, const char *to_end, const char *window, const pattern *how,
                        int64_t parts) {
    if (to_end - to >= PART && how->from_end - window >= parts * PART)
        *(part *)to = pick(window, how->sources, parts);
    else
        run_exact_step(to, window, how->sources, how->to_bytes, how->from_bytes);
}
#endif

/* Takes `each` along `inner` at a step. */
IG_INLINE void run_steps(const tile_copy *copy, copy_axis outer, copy_axis inner, int64_t each,
                         pattern how, int64_t parts) {
    int64_t last = inner.count - each;
    char *line = copy->to;
    const char *source = copy->from + how.window;
    int64_t ahead = inner.from < 0 ? -PREFETCH_DISTANCE : PREFETCH_DISTANCE;
    bool is_dense = outer.to == inner.count * inner.to;
    for (int64_t left = outer.count; left > 0; left--, line += outer.to, source += outer.from) {
        const char *to_end =
            line + (is_dense ? (left - 1) * outer.to : 0) + last * inner.to + how.to_bytes;
        for (int64_t at = 0; at < last; at += each) {
            for (int64_t k = 0; k < parts * PART; k += IG_CACHE_LINE)
                __builtin_prefetch(source + at * inner.from + ahead + k);
            run_step(line + at * inner.to, to_end, source + at * inner.from, &how, parts);
        }
        run_step(line + last * inner.to, to_end, source + last * inner.from, &how, parts);
    }
}

/* How many along the axis fit a step that already spans these bytes. */
IG_INLINE int64_t count_fitting(copy_axis axis, int64_t to_bytes, int64_t from_bytes) {
    int64_t more = axis.count - 1, from = llabs(axis.from);
    if (axis.to < to_bytes || (!HAS_MASKS && axis.to > to_bytes)) return 1;
    if (axis.to > PART - to_bytes || from > WINDOW - from_bytes) return 1;
    if (more * axis.to > PART - to_bytes) more = (u32)(PART - to_bytes) / (u32)axis.to;
    if (more * from > WINDOW - from_bytes) more = (u32)(WINDOW - from_bytes) / (u32)from;
    return more + 1;
}

IG_INLINE step largest_step(copy_axis rows, copy_axis columns, int64_t element) {
    step size = {1, count_fitting(columns, element, element), element, element};
    size.to_bytes += (size.columns - 1) * columns.to;
    size.from_bytes += (size.columns - 1) * llabs(columns.from);
    if (size.columns == columns.count)
        size.rows = count_fitting(rows, size.to_bytes, size.from_bytes);
    size.to_bytes += (size.rows - 1) * rows.to;
    size.from_bytes += (size.rows - 1) * llabs(rows.from);
    return size;
}

/* A byte's place over a stride, as a high product that vectorises. Both are at most PART. */
IG_INLINE u16 reciprocal_of(u16 stride) { return (u16)((0x8000U + stride - 1) / stride); }
IG_INLINE u16 divide(u16 place, u16 reciprocal) {
    return (u16)((u32)(u16)(2 * place) * reciprocal >> 16);
}

IG_INLINE int64_t lowest_of(int64_t count, int64_t stride) {
    return stride < 0 ? (count - 1) * stride : 0;
}

IG_INLINE pattern pattern_of(const tile_copy *copy, step size) {
    copy_axis rows = copy->rows, columns = copy->columns;
    pattern how = {.to_bytes = size.to_bytes,
                   .from_bytes = size.from_bytes,
                   .window =
                       lowest_of(size.rows, rows.from) + lowest_of(size.columns, columns.from),
                   .from_end = copy->from + copy->element - lowest_of(rows.count, -rows.from) -
                               lowest_of(columns.count, -columns.from)};
    u16 row = (u16)(size.rows > 1 ? rows.to : PART), per_row = reciprocal_of(row);
    u16 column = (u16)(size.columns > 1 ? columns.to : PART), per_column = reciprocal_of(column);
    u8 sources[PART], is_written[PART];
    for (int lane = 0; lane < PART; lane++) {
        u16 r = divide((u16)lane, per_row), in_row = (u16)(lane - r * row);
        u16 c = divide(in_row, per_column), byte = (u16)(in_row - c * column);
        sources[lane] = (u8)(r * (u8)rows.from + c * (u8)columns.from + byte - (u8)how.window);
        is_written[lane] =
            (u8) - ((r < (u16)size.rows) & (c < (u16)size.columns) & (byte < (u16)copy->element));
    }
    memcpy(&how.sources, sources, PART);
    memcpy(&how.is_written, is_written, PART);
    return how;
}

/* Has the copy write upwards along the axis. */
IG_INLINE void turn_upwards(tile_copy *copy, copy_axis *axis) {
    if (axis->to >= 0) return;
    copy->to += (axis->count - 1) * axis->to;
    copy->from += (axis->count - 1) * axis->from;
    *axis = (copy_axis){axis->count, -axis->to, -axis->from};
}

IG_INLINE bool copy_by_shuffles(tile_copy copy) {
    /* A plain loop moves a dense row in about the time of two elements. */
    bool by_rows = copy.columns.to == copy.element && copy.columns.from == copy.element;
    if (copy.rows.count * (by_rows ? 2 : copy.columns.count) < FEWEST_MOVES) return false;
    turn_upwards(&copy, &copy.rows);
    turn_upwards(&copy, &copy.columns);
    step size = largest_step(copy.rows, copy.columns, copy.element);
    if (size.rows == 1 && !by_rows) {
        step transposed = largest_step(copy.columns, copy.rows, copy.element);
        if (transposed.rows * transposed.columns > size.columns) {
            copy = (tile_copy){copy.to, copy.from, copy.element, copy.columns, copy.rows};
            size = transposed;
        }
    }
    int64_t parts = ig_divide_up(size.from_bytes, PART);
    if (size.rows * (by_rows ? 2 : size.columns) <= parts + by_rows) return false;

    pattern how = pattern_of(&copy, size);
    copy_axis outer = size.rows > 1 ? (copy_axis){1, 0, 0} : copy.rows;
    copy_axis inner = size.rows > 1 ? copy.rows : copy.columns;
    int64_t each = size.rows > 1 ? size.rows : size.columns;
    IG_UNROLL for (int64_t literal = 1; literal <= MOST_PARTS; literal++) {
        if (parts == literal) run_steps(&copy, outer, inner, each, how, literal);
    }
    return true;
}

#else
IG_INLINE bool copy_by_shuffles(tile_copy copy) { return (void)copy, false; }
#endif

bool ig_copy_by_shuffles(const ig_strided *to, const ig_strided *from, int64_t rows, int64_t width,
                         int64_t element) {
    return copy_by_shuffles((tile_copy){to->start,
                                        from->start,
                                        element,
                                        {rows, to->row * element, from->row * element},
                                        {width, to->column * element, from->column * element}});
}
