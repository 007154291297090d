/* Float products and running products of one tile. Their totals are ig_scaled, so that a result is
 * 0 or infinite only if the true one rounds to that. */
#include "exec/cpu/interpreter/loops.h"
#include "exec/cpu/simd.h"
#include "graph/core/scaled.h"

enum {
    LANES = 32, /* a fixed number, so that the order is the same on every instruction set */
    RUN = 4,    /* factors between normalisations; that many f32 stay within an f64's range */
};

/* A running significand is left as it is while it lies within this factor of 1. */
#define SLACK 0x1p255

/* The iterations of the next loop are independent. */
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

#define NAMED(name) IG_JOIN(name, ELEMENT)
#define ELEMENT f32
#include "exec/cpu/interpreter/loops/products_of.h"
#define ELEMENT f64
#include "exec/cpu/interpreter/loops/products_of.h"

#define ENTRY(DTYPE, type, ...)                                                                    \
    .by_dtype[IG_DTYPE_INDEX(IG_##DTYPE)] = {                                                      \
        .fold = {fold_along_##type, fold_across_##type},                                           \
        .scan = {scan_along_##type, scan_across_##type},                                           \
        .wide = {sizeof(stored), start, merge, round_##type}},

const ig_products IG_PER_ISA(ig_products) = {IG_FLOAT_DTYPES(ENTRY, )};
