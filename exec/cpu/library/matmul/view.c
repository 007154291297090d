/* Copies that convert. Dense rows are left to the compiler's vectoriser, dense columns are
 * transposed in registers a square at a time, and anything else goes element by element. */
#include "exec/cpu/library/matmul/view.h"

#include "exec/cpu/library/matmul/product.h"

typedef void row_copier(char *to, int64_t pitch, const input_view *from, int64_t rows,
                        int64_t columns);

/* Rows shorter than this do not repay entering a vectorised loop. */
enum { SHORT_ROW = 8 };

/* Two moves of `size` bytes, which may overlap, cover each row. */
SPECIALISED void move_ends(char *to, int64_t pitch, input_view from, int64_t rows, int64_t bytes,
                           int64_t size) {
    for (int64_t row = 0; row < rows; row++) {
        const char *source = from.start + row * from.row_step;
        char *target = to + row * pitch;
        memcpy(target, source, (size_t)size);
        memcpy(target + bytes - size, source + bytes - size, (size_t)size);
    }
}

static void move_rows(char *to, int64_t pitch, input_view from, int64_t rows, int64_t bytes) {
    int power = 63 - __builtin_clzll((uint64_t)bytes);
    UNROLLED for (int known = 0; known < __builtin_ctz(VECTOR_BYTES); known++) {
        if (power == known) move_ends(to, pitch, from, rows, bytes, 1 << known);
    }
    if (bytes < VECTOR_BYTES) return;
    int64_t last = bytes - VECTOR_BYTES;
    for (int64_t row = 0; row < rows; row++) {
        const char *source = from.start + row * from.row_step;
        char *target = to + row * pitch;
        for (int64_t at = 0; at < last; at += VECTOR_BYTES) store(target + at, load(source + at));
        store(target + last, load(source + last));
    }
}

/* The integer types of a copy. They are constants in each function that a macro makes. */
typedef struct conversion {
    int from_width, to_width;
    bool is_signed; /* the source */
} conversion;

#define CONVERSION(source_type, target_type)                                                       \
    (conversion) { sizeof(source_type), sizeof(target_type), (source_type)-1 < 1 }

IG_INLINE uint64_t load_extended(const void *array, int64_t at, conversion types) {
    uint64_t bits = ig_load_unsigned(array, at, types.from_width);
    switch (types.is_signed ? types.from_width : 0) {
    case 1: return (uint64_t)(int8_t)bits;
    case 2: return (uint64_t)(int16_t)bits;
    case 4: return (uint64_t)(int32_t)bits;
    default: return bits;
    }
}

IG_INLINE void convert_run(char *to, const char *from, int64_t first, int64_t count,
                           conversion types) {
#pragma omp simd
    for (int64_t at = first; at < first + count; at++)
        ig_store_unsigned(to, at, types.to_width, load_extended(from, at, types));
}

/* The last run of a row overlaps the one before, so no elements are left to go one by one. */
IG_INLINE void convert(char *to, int64_t pitch, input_view from, int64_t rows, int64_t columns,
                       conversion types) {
    int64_t stride = elements_in(from.column_step, types.from_width);
    for (int64_t row = 0; row < rows; row++) {
        const char *source = from.start + row * from.row_step;
        char *target = to + row * pitch;
        if (stride == 1 && columns >= VECTOR_BYTES) {
            convert_run(target, source, 0, ig_align_down(columns - 1, VECTOR_BYTES), types);
            convert_run(target, source, columns - VECTOR_BYTES, VECTOR_BYTES, types);
        } else if (stride == 1 && columns >= SHORT_ROW) {
            for (int64_t at = 0; at < columns; at += SHORT_ROW)
                convert_run(target, source, ig_lesser(at, columns - SHORT_ROW), SHORT_ROW, types);
        } else {
#pragma GCC unroll 4
            for (int64_t at = 0; at < columns; at++)
                ig_store_unsigned(target, at, types.to_width,
                                  load_extended(source, at * stride, types));
        }
    }
}

#define DEFINE_CONVERT(source_type, target_type)                                                   \
    static void convert_##source_type##_##target_type(                                             \
        char *to, int64_t pitch, const input_view *from, int64_t rows, int64_t columns) {          \
        convert(to, pitch, *from, rows, columns, CONVERSION(source_type, target_type));            \
    }

/* X(source, target). A source's sign matters only where it is extended. */
/* clang-format off */
#define CONVERSIONS(X)                                                                             \
    X(uint8_t, uint8_t)  X(uint8_t, uint16_t)  X(uint8_t, uint32_t)  X(uint8_t, uint64_t)          \
    X(uint16_t, uint8_t) X(uint16_t, uint16_t) X(uint16_t, uint32_t) X(uint16_t, uint64_t)         \
    X(uint32_t, uint8_t) X(uint32_t, uint16_t) X(uint32_t, uint32_t) X(uint32_t, uint64_t)         \
    X(uint64_t, uint8_t) X(uint64_t, uint16_t) X(uint64_t, uint32_t) X(uint64_t, uint64_t)         \
    X(int8_t, int16_t)   X(int8_t, int32_t)    X(int8_t, int64_t)                                  \
    X(int16_t, int32_t)  X(int16_t, int64_t)   X(int32_t, int64_t)
/* clang-format on */

CONVERSIONS(DEFINE_CONVERT)

#define CONVERT_ENTRY(source_type, target_type)                                                    \
    [(source_type)-1 < 1][sizeof(source_type) / 2][sizeof(target_type) / 2] =                      \
        convert_##source_type##_##target_type,

static void convert_rows(char *to, int64_t pitch, int width, const input_view *from, int64_t rows,
                         int64_t columns) {
    static row_copier *const converters[2][5][5] = {CONVERSIONS(CONVERT_ENTRY)};
    int from_width = ig_width(from->dtype);
    bool extends_sign = ig_is_signed(from->dtype) && from_width < width;
    converters[extends_sign][from_width / 2][width / 2](to, pitch, from, rows, columns);
}

/* Copies at most a vector's worth of rows and of columns out of dense columns. */
SPECIALISED void transpose_square(char *to, int64_t pitch, const input_view *from, int64_t rows,
                                  int64_t columns, int width) {
    int64_t side = VECTOR_BYTES / width;
    vector lines[VECTOR_BYTES];
    for (int64_t column = 0; column < side; column++) {
        const char *source = from->start + ig_lesser(column, columns - 1) * from->column_step;
        lines[column] = load_part(source, rows * width);
    }
    interleave(lines, side, width);
    for (int64_t row = 0; row < ig_lesser(rows, side); row++)
        store_part(to + row * pitch, lines[row], columns * width);
}

static void transpose_any_square(char *to, int64_t pitch, const input_view *from, int64_t rows,
                                 int64_t columns) {
    switch (ig_width(from->dtype)) {
    case 1: transpose_square(to, pitch, from, rows, columns, 1); break;
    case 2: transpose_square(to, pitch, from, rows, columns, 2); break;
    case 4: transpose_square(to, pitch, from, rows, columns, 4); break;
    default: transpose_square(to, pitch, from, rows, columns, 8); break;
    }
}

static void transpose(char *to, int64_t pitch, int width, const input_view *from, int64_t rows,
                      int64_t columns) {
    int from_width = ig_width(from->dtype);
    int64_t side = elements_in(VECTOR_BYTES, from_width);
    vector unconverted[VECTOR_BYTES];
    input_view staged = {(char *)unconverted, VECTOR_BYTES, from_width, from->dtype};
    for (int64_t column = 0; column < columns; column += side) {
        for (int64_t row = 0; row < rows; row += side) {
            input_view square = input_from(from, row, column);
            char *target = to + row * pitch + column * width;
            int64_t height = ig_lesser(side, rows - row);
            int64_t length = ig_lesser(side, columns - column);
            if (from_width == width) {
                transpose_any_square(target, pitch, &square, height, length);
            } else {
                transpose_any_square((char *)unconverted, VECTOR_BYTES, &square, height, length);
                convert_rows(target, pitch, width, &staged, height, length);
            }
        }
    }
}

/* A square costs as much as copying about six of its lines by elements, however empty it is. */
static bool repays_transposing(const input_view *from, int64_t rows, int64_t columns) {
    int width = ig_width(from->dtype);
    int64_t side = elements_in(VECTOR_BYTES, width);
    return from->row_step == width && from->column_step != width &&
           ig_lesser(rows, side) * ig_lesser(columns, side) >= side * ig_lesser(side, 6);
}

void ig_copy_in(char *to, int64_t pitch, int width, const input_view *from, int64_t rows,
                int64_t columns) {
    if (has_dense_rows(from, width))
        move_rows(to, pitch, *from, rows, columns * width);
    else if (repays_transposing(from, rows, columns))
        transpose(to, pitch, width, from, rows, columns);
    else
        convert_rows(to, pitch, width, from, rows, columns);
}

typedef void row_merger(output_view to, const char *from, int64_t pitch, int64_t rows,
                        int64_t columns, bool adds);

/* Sets target[to] to source[from], or to their sum if it `adds`. */
typedef void element_merger(void *target, int64_t to, const void *source, int64_t from, bool adds);

/* Dense rows come here only to be added to. */
IG_INLINE void merge_rows(output_view to, const char *from, int64_t pitch, int64_t rows,
                          int64_t columns, bool adds, int width, element_merger *merge) {
    int64_t stride = elements_in(to.column_step, width);
    for (int64_t row = 0; row < rows; row++) {
        const char *source = from + row * pitch;
        char *target = to.start + row * to.row_step;
        if (stride == 1) {
#pragma omp simd
            for (int64_t at = 0; at < columns; at++) merge(target, at, source, at, true);
        } else {
            for (int64_t at = 0; at < columns; at++) merge(target, at * stride, source, at, adds);
        }
    }
}

#define INTEGER_SUM(sum) (sum)
#define FLOAT_SUM(sum) (isnan(sum) ? NAN : (sum)) /* see `with_plain_nans` */

#define DEFINE_MERGE(source_type, target_type, stored)                                             \
    static inline void merge_one_##source_type##_##target_type(                                    \
        void *target, int64_t to, const void *source, int64_t from, bool adds) {                   \
        target_type *sum = (target_type *)target + to,                                             \
                    term = (target_type)((const source_type *)source)[from];                       \
        *sum = (target_type)(adds ? stored(*sum + term) : term);                                   \
    }                                                                                              \
    static void merge_##source_type##_##target_type(output_view to, const char *from,              \
                                                    int64_t pitch, int64_t rows, int64_t columns,  \
                                                    bool adds) {                                   \
        merge_rows(to, from, pitch, rows, columns, adds, sizeof(target_type),                      \
                   merge_one_##source_type##_##target_type);                                       \
    }
#define DEFINE_INTEGER_MERGE(source_type, target_type)                                             \
    DEFINE_MERGE(source_type, target_type, INTEGER_SUM)

/* clang-format off */
#define MERGES(X)                                                                                  \
    X(int32_t, uint8_t) X(int32_t, uint16_t) X(int32_t, uint32_t) X(int32_t, uint64_t)             \
    X(uint8_t, uint8_t) X(uint16_t, uint16_t) X(uint64_t, uint64_t)
/* clang-format on */

MERGES(DEFINE_INTEGER_MERGE)
DEFINE_MERGE(float, float, FLOAT_SUM)
DEFINE_MERGE(double, double, FLOAT_SUM)

#define MERGE_ENTRY(source_type, target_type)                                                      \
    [sizeof(source_type) / 2][sizeof(target_type) / 2] = merge_##source_type##_##target_type,

void ig_copy_out(const output_view *to, const char *from, int64_t pitch, int width, int64_t rows,
                 int64_t columns, bool adds) {
    if (!adds && to->column_step == to->width) {
        input_view sums = {from, pitch, width, ig_integer_dtype(width, true)};
        ig_copy_in(to->start, to->row_step, to->width, &sums, rows, columns);
        return;
    }
    if (!adds && to->row_step == to->width) {
        input_view sums = {from, width, pitch, ig_integer_dtype(width, true)};
        // NOLINTNEXTLINE(readability-suspicious-call-argument): it copies the transpose
        ig_copy_in(to->start, to->column_step, to->width, &sums, columns, rows);
        return;
    }
    static row_merger *const mergers[5][5] = {MERGES(MERGE_ENTRY)};
    row_merger *merge = mergers[width / 2][to->width / 2];
    if (to->is_float) merge = width == 4 ? merge_float_float : merge_double_double;
    merge(*to, from, pitch, rows, columns, adds);
}
