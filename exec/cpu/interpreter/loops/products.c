/* Float products and running products of one tile. Their totals are ig_scaled, so that a result is
 * 0 or infinite only if the true one rounds to that. */
#include "exec/cpu/simd.h"
#include "graph/core/scaled.h"

enum {
    LANES = 32,      /* a fixed number, so that the order is the same on every instruction set */
    RUN = 4,         /* factors between normalisations; that many f32 stay within an f64's range */
    FEW_COLUMNS = 8, /* are scanned one by one */
};

/* A running significand is left as it is while it lies within this factor of 1. */
#define SLACK 0x1p255

/* The turns of the next loop may run together. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Columns of totals, laid out for vectors. */
typedef struct lanes {
    f64 significands[LANES];
    i64 exponents[LANES];
} lanes;

IG_INLINE ig_scaled lane_at(const lanes *from, int64_t k) {
    return ig_scaled_by(from->significands[k], from->exponents[k]);
}

IG_INLINE void set_lane(lanes *to, int64_t k, ig_scaled value) {
    to->significands[k] = value.significand;
    to->exponents[k] = value.exponent;
}

/* Compilers vectorise a pair of words, but not the two types of an ig_scaled. */
typedef u64 stored[2];

IG_INLINE ig_scaled total_at(const void *totals, int64_t k) {
    const stored *all = totals;
    return ig_scaled_by(ig_f64_from_bits(all[k][0]), (i64)all[k][1]);
}

IG_INLINE void set_total(void *totals, int64_t k, ig_scaled value) {
    stored *all = totals;
    all[k][0] = ig_f64_to_bits(value.significand);
    all[k][1] = (u64)value.exponent;
}

IG_INLINE ig_scaled factor_f32(f32 a) { return ig_scaled_by(a, 0); }
IG_INLINE ig_scaled factor_f64(f64 a) { return ig_scaled_of(a); }

static void start(void *totals, int64_t count) {
    for (int64_t k = 0; k < count; k++) set_total(totals, k, ig_scaled_by(1, 0));
}

static void merge(void *restrict totals, const void *restrict later, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        set_total(totals, k, ig_scaled_product(total_at(totals, k), total_at(later, k)));
}

/* Multiplies `total` by the lanes, which are normalised. */
IG_INLINE ig_scaled join_lanes(ig_scaled total, lanes *all) {
    IG_UNROLL for (int half = LANES / 2; half > 0; half /= 2) for (int k = 0; k < half; k++)
        set_lane(all, k, ig_raw_product(lane_at(all, k), lane_at(all, half + k)));
    return ig_scaled_product(total, lane_at(all, 0));
}

#define PRODUCTS(DTYPE, type, ...)                                                                 \
    IG_INLINE ig_scaled times_run_##type(ig_scaled total, const type *from, int64_t step,          \
                                         int count) {                                              \
        IG_UNROLL for (int k = 0; k < count; k++) total =                                          \
            ig_raw_product(total, factor_##type(from[k * step]));                                  \
        return ig_normalised(total);                                                               \
    }                                                                                              \
    /* Lane k of `span` takes every element at k modulo `span`. */                                 \
    IG_INLINE void fill_lanes_##type(lanes *restrict to, const type *restrict from, int64_t count, \
                                     int64_t span) {                                               \
        for (int k = 0; k < LANES; k++) set_lane(to, k, ig_scaled_by(1, 0));                       \
        for (; count >= RUN * span; count -= RUN * span, from += RUN * span)                       \
            for (int64_t k = 0; k < span; k++)                                                     \
                set_lane(to, k, times_run_##type(lane_at(to, k), from + k, span, RUN));            \
        for (; count > 0; count -= span, from += span)                                             \
            for (int64_t k = 0, end = count < span ? count : span; k < end; k++)                   \
                set_lane(to, k, ig_raw_product(lane_at(to, k), factor_##type(from[k])));           \
        for (int k = 0; k < LANES; k++) set_lane(to, k, ig_normalised(lane_at(to, k)));            \
    }                                                                                              \
    static void fold_along_##type(void *totals, int64_t stride, const void *tile,                  \
                                  const ig_tile_block *block) {                                    \
        for (int64_t r = 0; r < block->rows; r++) {                                                \
            lanes all;                                                                             \
            fill_lanes_##type(&all, (const type *)tile + r * block->pitch, block->width, LANES);   \
            set_total(totals, r *stride, join_lanes(total_at(totals, r *stride), &all));           \
        }                                                                                          \
    }                                                                                              \
    /* Narrow rows go side by side, as many as fill the lanes. */                                  \
    static void fold_narrow_##type(stored *totals, const type *tile, ig_tile_block block) {        \
        int64_t span = LANES - LANES % block.pitch;                                                \
        lanes all;                                                                                 \
        fill_lanes_##type(&all, tile, (block.rows - 1) * block.pitch + block.width, span);         \
        for (int64_t first = 0; first < span; first += block.pitch)                                \
            for (int64_t c = 0; c < block.width; c++)                                              \
                set_total(totals, c,                                                               \
                          ig_scaled_product(total_at(totals, c), lane_at(&all, first + c)));       \
    }                                                                                              \
    IG_INLINE void times_rows_##type(stored *restrict totals, const type *restrict row,            \
                                     ig_tile_block block, int count) {                             \
        for (int64_t c = 0; c < block.width; c++)                                                  \
            set_total(totals, c,                                                                   \
                      times_run_##type(total_at(totals, c), row + c, block.pitch, count));         \
    }                                                                                              \
    static void fold_across_##type(void *totals, int64_t stride, const void *tile,                 \
                                   const ig_tile_block *shape) {                                   \
        ig_tile_block block = *shape;                                                              \
        const type *row = tile;                                                                    \
        stored *total = totals;                                                                    \
        if (stride == 0 && block.pitch <= LANES && block.rows >= LANES) {                          \
            fold_narrow_##type(total, row, block);                                                 \
            return;                                                                                \
        }                                                                                          \
        for (; stride == 0 && block.rows >= RUN; block.rows -= RUN, row += RUN * block.pitch)      \
            times_rows_##type(total, row, block, RUN);                                             \
        for (; block.rows > 0; block.rows--, row += block.pitch, total += stride)                  \
            times_rows_##type(total, row, block, 1);                                               \
    }                                                                                              \
    /* An element waits only for one multiplication, since normalising is a rare branch. */        \
    static void scan_line_##type(type *out, stored *total, const type *from, int64_t count,        \
                                 int64_t step) {                                                   \
        for (int64_t at = 0, end = count * step; at < end;) {                                      \
            ig_scaled begun = ig_scaled_product(total_at(total, 0), factor_##type(from[at]));      \
            f64 running = begun.significand, next = running;                                       \
            bool is_regular = ig_is_regular(running);                                              \
            do {                                                                                   \
                running = next;                                                                    \
                out[at] = (type)ig_scaled_value(ig_scaled_by(running, begun.exponent));            \
                if ((at += step) == end) break;                                                    \
                next = running * from[at];                                                         \
            } while (!is_regular ||                                                                \
                     (__builtin_fabs(next) > 1 / SLACK && __builtin_fabs(next) < SLACK));          \
            set_total(total, 0, ig_scaled_by(running, begun.exponent));                            \
        }                                                                                          \
    }                                                                                              \
    static void scan_along_##type(void *out, void *totals, int64_t stride, const void *tile,       \
                                  const ig_tile_block *block) {                                    \
        for (int64_t r = 0; r < block->rows; r++)                                                  \
            scan_line_##type((type *)out + r * block->pitch, (stored *)totals + r * stride,        \
                             (const type *)tile + r * block->pitch, block->width, 1);              \
    }                                                                                              \
    static void round_##type(void *restrict out, const void *restrict totals, int64_t count) {     \
        for (int64_t k = 0; k < count; k++)                                                        \
            ((type *)out)[k] = (type)ig_scaled_value(total_at(totals, k));                         \
    }                                                                                              \
    IG_INLINE void scan_rows_##type(type *to, stored *totals, const type *row,                     \
                                    ig_tile_block block, int count) {                              \
        INDEPENDENT for (int64_t c = 0; c < block.width; c++) {                                    \
            ig_scaled total = total_at(totals, c);                                                 \
            IG_UNROLL for (int k = 0; k < count; k++) {                                            \
                total = ig_raw_product(total, factor_##type(row[k * block.pitch + c]));            \
                to[k * block.pitch + c] = (type)ig_scaled_value(total);                            \
            }                                                                                      \
            set_total(totals, c, ig_normalised(total));                                            \
        }                                                                                          \
    }                                                                                              \
    static void scan_across_##type(void *out, void *totals, int64_t stride, const void *tile,      \
                                   const ig_tile_block *shape) {                                   \
        ig_tile_block block = *shape;                                                              \
        const type *row = tile;                                                                    \
        type *to = out;                                                                            \
        stored *total = totals;                                                                    \
        if (stride == 0 && block.width < FEW_COLUMNS) {                                            \
            for (int64_t c = 0; c < block.width; c++)                                              \
                scan_line_##type(to + c, total + c, row + c, block.rows, block.pitch);             \
            return;                                                                                \
        }                                                                                          \
        int64_t r = 0;                                                                             \
        for (; stride == 0 && r + RUN <= block.rows; r += RUN)                                     \
            scan_rows_##type(to + r * block.pitch, total, row + r * block.pitch, block, RUN);      \
        for (; r < block.rows; r++)                                                                \
            scan_rows_##type(to + r * block.pitch, total + r * stride, row + r * block.pitch,      \
                             block, 1);                                                            \
    }
IG_FLOAT_DTYPES(PRODUCTS, )

#define ENTRY(DTYPE, type, ...)                                                                    \
    .by_dtype[IG_ROW(IG_##DTYPE)] = {.fold = {fold_along_##type, fold_across_##type},              \
                                     .scan = {scan_along_##type, scan_across_##type},              \
                                     .wide = {sizeof(stored), start, merge, round_##type}},

const ig_products IG_PER_ISA(ig_products) = {IG_FLOAT_DTYPES(ENTRY, )};
