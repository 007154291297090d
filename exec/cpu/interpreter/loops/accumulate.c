/* Reductions, arg-reductions and scans of one tile. */
#include "exec/cpu/simd.h"

/* Rows narrower than NARROW are folded STACK at a time, as one wide row. */
enum { NARROW = 32, STACK = 32 };
/* Rows of up to SHORT are halved together, by joining neighbours, BATCH elements at a time. */
enum { SHORT = 64, BATCH = 2048 };

/* So few columns are scanned one by one, since a total in memory makes each row wait for the
 * last. */
enum { FEW_COLUMNS = 8 };

/* Whole lane groups, so that the loops have no tail. A batch starts on one. */
IG_INLINE int64_t pairs_in(int64_t elements) {
    return ((elements + IG_LANE_GROUP - 1) & -IG_LANE_GROUP) / 2;
}

/* Compilers leave up to half a vector of a row to a scalar loop. */
enum { TAIL_BYTES = 32, LONGEST_SCALAR_TAIL = 8 };
#define ALL_ONES(lane, unused) 0xFF
static const u8 zeros_then_ones[2 * TAIL_BYTES] = {[TAIL_BYTES] = IG_EACH_LANE(32, ALL_ONES, 0)};

/* The analyser loses track of which part of a local array a loop has filled. */
// NOLINTBEGIN(clang-analyzer-core.CallAndMessage)
/* One round over `count` rows, which leaves `width` a half or a quarter of what it was. */
#define JOINED_PAIR(from, at, combine, partial)                                                    \
    ig_##combine##_##partial((partial)(from)[at], (partial)(from)[(at) + 1])
#define JOIN_NEIGHBOURS(to, from, combine, partial, count, width)                                  \
    do {                                                                                           \
        int64_t pairs = pairs_in((count) * (width)), by_four = (width) % 4 == 0;                   \
        IG_VECTORISE for (int64_t i = 0; i < pairs * !by_four; i++)(to)[i] =                       \
            JOINED_PAIR(from, 2 * i, combine, partial);                                            \
        IG_VECTORISE for (int64_t i = 0; i < pairs / 2 * by_four; i++)(to)[i] =                    \
            ig_##combine##_##partial(JOINED_PAIR(from, 4 * i, combine, partial),                   \
                                     JOINED_PAIR(from, 4 * i + 2, combine, partial));              \
        (width) /= by_four ? 4 : 2;                                                                \
    } while (0)

/* A row's total is gathered in `partial`, which no tile overflows unless `total` does. */
#define FOLD_ALONG(name, combine, type, partial, total, identity)                                  \
    /* A long tail is taken as a group that overlaps the one before, less the lanes seen twice. */ \
    IG_INLINE partial name##_row(const type *row, int64_t width) {                                 \
        enum { GROUP = TAIL_BYTES / sizeof(type) };                                                \
        int64_t tail = width > GROUP && width % GROUP > LONGEST_SCALAR_TAIL ? width % GROUP : 0;   \
        partial sum = identity;                                                                    \
        for (int64_t c = 0; c < width - tail; c++)                                                 \
            sum = ig_##combine##_##partial(sum, (partial)row[c]);                                  \
        if (!tail) return sum;                                                                     \
        _Pragma("GCC unroll 1") for (int64_t k = 0; k < GROUP; k++) {                              \
            type keep;                                                                             \
            memcpy(&keep, zeros_then_ones + (tail + k) * (int64_t)sizeof(type), sizeof keep);      \
            type element = (type)((row[width - GROUP + k] & keep) | ((type)(identity) & ~keep));   \
            sum = ig_##combine##_##partial(sum, (partial)element);                                 \
        }                                                                                          \
        return sum;                                                                                \
    }                                                                                              \
    /* A round waits for the stores of the one before, so it joins four where it can. */           \
    static void name##_halving(total *to, const type *rows, int64_t count, int64_t width) {        \
        _Alignas(IG_VECTOR_BYTES) partial larger[BATCH / 2], smaller[BATCH / 4];                   \
        partial *from = larger, *spare = smaller;                                                  \
        JOIN_NEIGHBOURS(from, rows, combine, partial, count, width);                               \
        while (width % 2 == 0) {                                                                   \
            JOIN_NEIGHBOURS(spare, from, combine, partial, count, width);                          \
            partial *joined = spare;                                                               \
            spare = from;                                                                          \
            from = joined;                                                                         \
        }                                                                                          \
        for (int64_t r = 0; r < count && width == 1; r++)                                          \
            to[r] = ig_##combine##_##total(to[r], (total)from[r]);                                 \
        for (int64_t c = 0; c < width && width > 1; c++)                                           \
            for (int64_t r = 0; r < count; r++)                                                    \
                to[r] = ig_##combine##_##total(to[r], (total)from[r * width + c]);                 \
    }                                                                                              \
    static void name##_along(void *totals, int64_t stride, const void *tile,                       \
                             const ig_tile_block *shape) {                                         \
        ig_tile_block block = *shape;                                                              \
        if (stride == 0 && block.pitch == block.width)                                             \
            block = (ig_tile_block){1, block.rows * block.width, 0, 0};                            \
        if (stride == 1 && block.pitch == block.width && block.width % 2 == 0 &&                   \
            block.width <= SHORT) {                                                                \
            for (int64_t r = 0, count = BATCH / block.width & -(IG_LANE_GROUP / 2);                \
                 r < block.rows; r += count)                                                       \
                name##_halving((total *)totals + r, (const type *)tile + r * block.width,          \
                               count < block.rows - r ? count : block.rows - r, block.width);      \
            return;                                                                                \
        }                                                                                          \
        for (int64_t r = 0; r < block.rows; r++) {                                                 \
            partial sum = name##_row((const type *)tile + r * block.pitch, block.width);           \
            total *to = (total *)totals + r * stride;                                              \
            *to = ig_##combine##_##total(*to, (total)sum);                                         \
        }                                                                                          \
    }

#define FOLD_ACROSS(name, combine, type, total, identity)                                          \
    static void name##_across(void *totals, int64_t stride, const void *tile,                      \
                              const ig_tile_block *shape) {                                        \
        ig_tile_block block = *shape;                                                              \
        const type *row = tile;                                                                    \
        total *to = totals;                                                                        \
        if (stride == block.width && block.pitch == block.width)                                   \
            block = (ig_tile_block){1, block.rows * block.width, 0, 0};                            \
        if (stride == 0 && block.pitch > 0 && block.pitch < NARROW &&                              \
            block.rows > 2 * (int64_t)STACK) {                                                     \
            total stacked[NARROW * STACK];                                                         \
            int64_t span = block.pitch * STACK;                                                    \
            for (int64_t i = 0; i < span; i++) stacked[i] = identity;                              \
            for (; block.rows > STACK; block.rows -= STACK, row += span)                           \
                for (int64_t i = 0; i < span; i++)                                                 \
                    stacked[i] = ig_##combine##_##total(stacked[i], (total)row[i]);                \
            for (int64_t half = span / 2; half >= block.pitch; half /= 2)                          \
                for (int64_t i = 0; i < half; i++)                                                 \
                    stacked[i] = ig_##combine##_##total(stacked[i], stacked[half + i]);            \
            for (int64_t c = 0; c < block.width; c++)                                              \
                to[c] = ig_##combine##_##total(to[c], stacked[c]);                                 \
        }                                                                                          \
        for (; block.rows > 0; block.rows--, row += block.pitch, to += stride) {                   \
            IG_VECTORISE for (int64_t c = 0; c < block.width; c++) to[c] =                         \
                ig_##combine##_##total(to[c], (total)row[c]);                                      \
        }                                                                                          \
    }

#define FOLD(name, combine, type, partial, total, identity)                                        \
    FOLD_ALONG(name, combine, type, partial, total, identity)                                      \
    FOLD_ACROSS(name, combine, type, total, identity)

/* Floats fold in lanes of a fixed number, and then in a tree, so the order is the same on every
 * instruction set. */
#define FOLD_IN_LANES(name, combine, type, identity)                                               \
    static type name##_row(const type *row, int64_t width) {                                       \
        enum { LANES = 256 / sizeof(type), FEW = LANES / 4 };                                      \
        type total = identity, lanes[LANES];                                                       \
        int64_t c = 0;                                                                             \
        if (width >= FEW) {                                                                        \
            for (int k = 0; k < LANES; k++) lanes[k] = identity;                                   \
            for (; c + LANES <= width; c += LANES)                                                 \
                for (int k = 0; k < LANES; k++)                                                    \
                    lanes[k] = ig_##combine##_##type(lanes[k], row[c + k]);                        \
            for (; c + FEW <= width; c += FEW)                                                     \
                IG_VECTORISE for (int k = 0; k < FEW; k++) lanes[k] =                              \
                    ig_##combine##_##type(lanes[k], row[c + k]);                                   \
            IG_UNROLL for (int half = LANES / 2; half > 0; half /= 2)                              \
                IG_VECTORISE for (int k = 0; k < half; k++) lanes[k] =                             \
                    ig_##combine##_##type(lanes[k], lanes[half + k]);                              \
            total = lanes[0];                                                                      \
        }                                                                                          \
        for (; c < width; c++) total = ig_##combine##_##type(total, row[c]);                       \
        return total;                                                                              \
    }                                                                                              \
    static void name##_along(void *totals, int64_t stride, const void *tile,                       \
                             const ig_tile_block *block) {                                         \
        for (int64_t r = 0; r < block->rows; r++) {                                                \
            type *to = (type *)totals + r * stride;                                                \
            *to = ig_##combine##_##type(                                                           \
                *to, name##_row((const type *)tile + r * block->pitch, block->width));             \
        }                                                                                          \
    }

/* Each tile is summed plainly, and the tiles by Kahan's method. The error of a sum that is no
 * longer finite is dropped, or it would turn an infinity into NaN. */
#define COMPENSATED_SUM(DTYPE, type, ...)                                                          \
    IG_INLINE void compensate_##type(type *total, type *error, type term) {                        \
        type corrected = term - *error, sum = *total + corrected, lost = sum - *total - corrected; \
        *error = ig_abs_##type(lost) < ig_infinity_##type() ? lost : 0;                            \
        *total = sum;                                                                              \
    }                                                                                              \
    static void sum_##type##_along(void *totals, void *errors, int64_t stride, const void *tile,   \
                                   const ig_tile_block *shape) {                                   \
        ig_tile_block block = *shape;                                                              \
        if (stride == 0 && block.pitch == block.width)                                             \
            block = (ig_tile_block){1, block.rows * block.width, 0, 0};                            \
        for (int64_t r = 0; r < block.rows; r++)                                                   \
            compensate_##type(                                                                     \
                (type *)totals + r * stride, (type *)errors + r * stride,                          \
                add_##type##_row((const type *)tile + r * block.pitch, block.width));              \
    }                                                                                              \
    static void sum_##type##_across(void *totals, void *errors, int64_t stride, const void *tile,  \
                                    const ig_tile_block *shape) {                                  \
        enum { WIDEST_FOLDED = 512 };                                                              \
        ig_tile_block block = *shape;                                                              \
        type folded[WIDEST_FOLDED], *total = totals, *error = errors;                              \
        const type *row = tile;                                                                    \
        if (stride == 0 && block.rows > 1 && block.width <= WIDEST_FOLDED) {                       \
            memset(folded, 0, sizeof(type) * (size_t)block.width);                                 \
            add_##type##_across(folded, 0, tile, shape);                                           \
            row = folded;                                                                          \
            block.rows = 1;                                                                        \
        }                                                                                          \
        for (; block.rows > 0;                                                                     \
             block.rows--, row += block.pitch, total += stride, error += stride) {                 \
            IG_VECTORISE for (int64_t c = 0; c < block.width; c++)                                 \
                compensate_##type(total + c, error + c, row[c]);                                   \
        }                                                                                          \
    }

#define SHIFTED_LANE(lane, lanes, by) ((lane) < (by) ? 0 : (lanes) + (lane) - (by))
#define LAST_LANE(lane, lanes) ((lanes)-1)

/* Combines each lane with the one `by` lanes before it. */
#define SCAN_ROUND(name, lanes, by)                                                                \
    if (by < lanes)                                                                                \
    sums = name##_lanes(sums, IG_SHUFFLE(nothing, sums, lanes, SHIFTED_LANE, lanes, (by) % (lanes)))

/* Within a vector, a scan takes log2(lanes) rounds, and only one op a vector waits for the last. */
#define SCAN_IN_LANES(name, combine, type, lanes, identity)                                        \
    typedef IG_VECTOR_OF(type, lanes) name##_vector;                                               \
    IG_INLINE name##_vector name##_lanes(name##_vector a, name##_vector b) {                       \
        return LANES_##combine(name##_vector, a, b);                                               \
    }                                                                                              \
    static type name##_scan_row(type *out, const type *row, int64_t width, type total) {           \
        const name##_vector nothing = (name##_vector){0} + (type)(identity);                       \
        name##_vector carried = (name##_vector){0} + total;                                        \
        int64_t c = 0;                                                                             \
        for (; c + lanes <= width; c += lanes) {                                                   \
            name##_vector sums = *(const name##_vector *)(row + c);                                \
            SCAN_ROUND(name, lanes, 1);                                                            \
            SCAN_ROUND(name, lanes, 2);                                                            \
            SCAN_ROUND(name, lanes, 4);                                                            \
            SCAN_ROUND(name, lanes, 8);                                                            \
            SCAN_ROUND(name, lanes, 16);                                                           \
            SCAN_ROUND(name, lanes, 32);                                                           \
            *(name##_vector *)(out + c) = name##_lanes(carried, sums);                             \
            carried = name##_lanes(carried, IG_SHUFFLE(sums, sums, lanes, LAST_LANE, lanes));      \
        }                                                                                          \
        if (c) total = carried[0];                                                                 \
        for (; c < width; c++) out[c] = total = ig_##combine##_##type(total, row[c]);              \
        return total;                                                                              \
    }

/* Floats are scanned one after another, with totals of the type `wide`. */
#define SCAN_IN_ORDER(name, combine, type, wide)                                                   \
    static wide name##_scan_row(type *out, const type *row, int64_t width, wide total) {           \
        for (int64_t c = 0; c < width; c++)                                                        \
            out[c] = (type)(total = ig_##combine##_##wide(total, row[c]));                         \
        return total;                                                                              \
    }

#define SCAN(name, combine, type, wide)                                                            \
    static void name##_scan_along(void *out, void *totals, int64_t stride, const void *tile,       \
                                  const ig_tile_block *shape) {                                    \
        ig_tile_block block = *shape;                                                              \
        for (int64_t r = 0; r < block.rows; r++) {                                                 \
            wide *total = (wide *)totals + r * stride;                                             \
            *total = name##_scan_row((type *)out + r * block.pitch,                                \
                                     (const type *)tile + r * block.pitch, block.width, *total);   \
        }                                                                                          \
    }                                                                                              \
    static void name##_scan_across(void *out, void *totals, int64_t stride, const void *tile,      \
                                   const ig_tile_block *shape) {                                   \
        ig_tile_block block = *shape;                                                              \
        const type *row = tile;                                                                    \
        type *to = out;                                                                            \
        wide *total = totals;                                                                      \
        if (stride == 0 &&                                                                         \
            (block.width < FEW_COLUMNS || block.width * (int64_t)sizeof(type) < NARROW)) {         \
            for (int64_t c = 0; c < block.width; c++) {                                            \
                wide running = total[c];                                                           \
                _Pragma("GCC unroll 4") for (int64_t at = c; at < block.rows * block.pitch;        \
                                             at += block.pitch) to[at] =                           \
                    (type)(running = ig_##combine##_##wide(running, row[at]));                     \
                total[c] = running;                                                                \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        for (; block.rows > 0; block.rows--, row += block.pitch, to += block.pitch) {              \
            IG_VECTORISE for (int64_t c = 0; c < block.width; c++) to[c] =                         \
                (type)(total[c] = ig_##combine##_##wide(total[c], row[c]));                        \
            total += stride;                                                                       \
        }                                                                                          \
    }

/* The accumulators on whole vectors. Sums and products are only ever of unsigned lanes. */
#define LANES_add(vector, a, b) ((a) + (b))
#define LANES_mul(vector, a, b) ((a) * (b))
#define LANES_minimum(vector, a, b) ((b) ^ (((a) ^ (b)) & (vector)((a) < (b))))
#define LANES_maximum(vector, a, b) ((b) ^ (((a) ^ (b)) & (vector)((a) > (b))))

/* Along a row, the best element is found first, and its place only if it is a new best. */
#define FIND(name, combine, beats, type, lanes)                                                    \
    IG_INLINE int name##_place_in_vector(const type *row, type wanted) {                           \
        return ig_first_set_byte((ig_bytes)(*(const name##_vector *)row == wanted)) /              \
               (int)sizeof(type);                                                                  \
    }                                                                                              \
    IG_INLINE int64_t name##_place(const type *row, int64_t width, type wanted) {                  \
        int64_t c = 0;                                                                             \
        for (; c + lanes <= width; c += lanes) {                                                   \
            int at = name##_place_in_vector(row + c, wanted);                                      \
            if (at < lanes) return c + at;                                                         \
        }                                                                                          \
        if (c) return width - lanes + name##_place_in_vector(row + width - lanes, wanted);         \
        while (row[c] != wanted) c++;                                                              \
        return c;                                                                                  \
    }                                                                                              \
    static void name##_find_along(void *best, int64_t *places, int64_t stride, const void *tile,   \
                                  const ig_tile_block *shape, int64_t first,                       \
                                  uint64_t unbeatable) {                                           \
        ig_tile_block block = *shape;                                                              \
        for (int64_t r = 0; r < block.rows; r++) {                                                 \
            const type *row = (const type *)tile + r * block.pitch;                                \
            type *known = (type *)best + r * stride, found = *known;                               \
            if (found == (type)unbeatable) continue;                                               \
            int early =                                                                            \
                block.width < lanes ? lanes : name##_place_in_vector(row, (type)unbeatable);       \
            if (early < lanes) {                                                                   \
                *known = (type)unbeatable;                                                         \
                places[r * stride] = first + early;                                                \
                continue;                                                                          \
            }                                                                                      \
            found = ig_##combine##_##type(found, name##_row(row, block.width));                    \
            if (found == *known) continue;                                                         \
            *known = found;                                                                        \
            places[r * stride] = first + name##_place(row, block.width, found);                    \
        }                                                                                          \
    }                                                                                              \
    static void name##_find_across(void *best, int64_t *places, int64_t stride, const void *tile,  \
                                   const ig_tile_block *shape, int64_t first,                      \
                                   uint64_t unbeatable) {                                          \
        ig_tile_block block = *shape;                                                              \
        const type *row = tile;                                                                    \
        type *known = best;                                                                        \
        (void)unbeatable;                                                                          \
        if (stride == 0 && block.pitch < NARROW && block.rows > 2 * (int64_t)STACK) {              \
            type found[NARROW];                                                                    \
            memcpy(found, known, sizeof(type) * (size_t)block.width);                              \
            name##_across(found, 0, tile, shape);                                                  \
            for (int64_t c = 0; c < block.width; known[c] = found[c], c++) {                       \
                if (found[c] == known[c]) continue;                                                \
                int64_t r = 0;                                                                     \
                while (row[r * block.pitch + c] != found[c]) r++;                                  \
                places[c] = first + r;                                                             \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        for (; block.rows > 0; block.rows--, row += block.pitch, first += !stride) {               \
            IG_VECTORISE for (int64_t c = 0; c < block.width; c++) {                               \
                int64_t place = places[c];                                                         \
                places[c] = ig_##beats##_##type(row[c], known[c]) ? first : place;                 \
                known[c] = ig_##combine##_##type(known[c], row[c]);                                \
            }                                                                                      \
            known += stride;                                                                       \
            places += stride;                                                                      \
        }                                                                                          \
    }                                                                                              \
    static void name##_merge(void *best, int64_t *places, const void *later_best,                  \
                             const int64_t *later_places, int64_t count) {                         \
        type *known = best;                                                                        \
        const type *later = later_best;                                                            \
        for (int64_t c = 0; c < count; c++) {                                                      \
            if (!ig_##beats##_##type(later[c], known[c])) continue;                                \
            known[c] = later[c];                                                                   \
            places[c] = later_places[c];                                                           \
        }                                                                                          \
    }

#define ACCUMULATOR(combine, type, bits, identity)                                                 \
    FOLD(combine##_##type, combine, type, type, type, identity)                                    \
    SCAN_IN_LANES(combine##_##type, combine, type, IG_LANES_##bits, identity)                      \
    SCAN(combine##_##type, combine, type, type)
#define EXTREMES(type, bits, lowest, highest)                                                      \
    ACCUMULATOR(minimum, type, bits, highest)                                                      \
    ACCUMULATOR(maximum, type, bits, lowest)                                                       \
    FIND(minimum_##type, minimum, lower, type, IG_LANES_##bits)                                    \
    FIND(maximum_##type, maximum, greater, type, IG_LANES_##bits)
#define ACCUMULATORS(bits, size)                                                                   \
    ACCUMULATOR(add, u##bits, bits, 0)                                                             \
    ACCUMULATOR(mul, u##bits, bits, 1)                                                             \
    EXTREMES(u##bits, bits, 0, UINT##bits##_MAX)                                                   \
    EXTREMES(i##bits, bits, INT##bits##_MIN, INT##bits##_MAX)
IG_WIDTHS(ACCUMULATORS)

#define FLOAT_ACCUMULATOR(combine, type, identity)                                                 \
    FOLD_IN_LANES(combine##_##type, combine, type, identity)                                       \
    FOLD_ACROSS(combine##_##type, combine, type, type, identity)                                   \
    SCAN_IN_ORDER(combine##_##type, combine, type, type)                                           \
    SCAN(combine##_##type, combine, type, type)
#define FLOAT_ACCUMULATORS(DTYPE, type, ...)                                                       \
    FLOAT_ACCUMULATOR(add, type, 0)                                                                \
    FLOAT_ACCUMULATOR(minimum, type, ig_infinity_##type())                                         \
    FLOAT_ACCUMULATOR(maximum, type, -ig_infinity_##type())                                        \
    COMPENSATED_SUM(DTYPE, type, )
IG_FLOAT_DTYPES(FLOAT_ACCUMULATORS, )

SCAN_IN_ORDER(long_sum, add, f32, f64)
SCAN(long_sum, add, f32, f64)
static void start_long_sum(void *totals, int64_t count) {
    memset(totals, 0, (size_t)count * sizeof(f64));
}

/* X(DTYPE, type, partial, total, the total's size class) */
/* clang-format off */
#define WIDENING_SUMS(X)                                                                           \
    X(U8, u8, u16, u16, 1)   X(U8, u8, u32, u32, 2)   X(U8, u8, u32, u64, 3)                       \
    X(I8, i8, u16, u16, 1)   X(I8, i8, i32, u32, 2)   X(I8, i8, i32, u64, 3)                       \
    X(U16, u16, u32, u32, 2) X(U16, u16, u32, u64, 3) X(U32, u32, u64, u64, 3)                     \
    X(I16, i16, i32, u32, 2) X(I16, i16, i32, u64, 3) X(I32, i32, u64, u64, 3)
/* clang-format on */
#define WIDENING_SUM(DTYPE, type, partial, total, size)                                            \
    FOLD(sum_##type##_##total, add, type, partial, total, 0)
WIDENING_SUMS(WIDENING_SUM)

#define FUNCTIONS(name)                                                                            \
    .fold = {name##_along, name##_across}, .scan = {name##_scan_along, name##_scan_across}
#define EXTREME(name)                                                                              \
    {                                                                                              \
        FUNCTIONS(name), .find = {name##_find_along, name##_find_across},                          \
                         .merge_found = name##_merge                                               \
    }
#define ENTRIES(DTYPE, type, bits)                                                                 \
    .by_op[IG_OP_ADD][IG_ROW(DTYPE)] = {FUNCTIONS(add_u##bits)},                                   \
    .by_op[IG_OP_MUL][IG_ROW(DTYPE)] = {FUNCTIONS(mul_u##bits)},                                   \
    .by_op[IG_OP_MINIMUM][IG_ROW(DTYPE)] = EXTREME(minimum_##type),                                \
    .by_op[IG_OP_MAXIMUM][IG_ROW(DTYPE)] = EXTREME(maximum_##type),
#define WIDTH_ENTRIES(bits, size)                                                                  \
    ENTRIES(IG_U##bits, u##bits, bits) ENTRIES(IG_I##bits, i##bits, bits)
#define FLOAT_ENTRIES(DTYPE, type, ...)                                                            \
    .by_op[IG_OP_ADD][IG_ROW(IG_##DTYPE)] = {FUNCTIONS(add_##type),                                \
                                             .sum = {sum_##type##_along, sum_##type##_across}},    \
    .by_op[IG_OP_MINIMUM][IG_ROW(IG_##DTYPE)] = {FUNCTIONS(minimum_##type)},                       \
    .by_op[IG_OP_MAXIMUM][IG_ROW(IG_##DTYPE)] = {FUNCTIONS(maximum_##type)},
#define WIDENING_ENTRY(DTYPE, type, partial, total, size)                                          \
    .widening_sums[IG_ROW(IG_##DTYPE)][size] = {sum_##type##_##total##_along,                      \
                                                sum_##type##_##total##_across},
// NOLINTEND(clang-analyzer-core.CallAndMessage)

/* clang-format off */
const ig_accumulators IG_PER_ISA(ig_accumulators) = {
    IG_WIDTHS(WIDTH_ENTRIES)
    IG_FLOAT_DTYPES(FLOAT_ENTRIES, )
    WIDENING_SUMS(WIDENING_ENTRY)
    .long_running_sum = {.scan = {long_sum_scan_along, long_sum_scan_across},
                         .wide = {.width = sizeof(f64), .start = start_long_sum}},
};
/* clang-format on */
