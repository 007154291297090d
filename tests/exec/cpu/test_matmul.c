/* The CPU's matmul against a plain triple loop, on every instruction set that this CPU has. Every
 * buffer ends at an unreadable page, because sanitizers do not see masked loads and stores. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exec/cpu/library/library.h"
#include "graph/core/dtype.h"
#include "tests/support/noise.h"
#include "tests/support/sample.h"

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))

typedef enum layout {
    ROW_MAJOR,
    COLUMN_MAJOR,
    PADDED_ROWS,
    PADDED_COLUMNS,
    ROWS_REVERSED,
    ALL_REVERSED,
    SPACED,
    SPACED_COLUMN_MAJOR,
    ONE_ROW,
    ONE_COLUMN,
    LAYOUT_COUNT
} layout;

typedef enum contents {
    RANDOM,
    LOWEST,
    HIGHEST,
    TENTHS,  /* floats whose sum drifts if they are added one after another */
    SPECIALS /* random floats, with some zeros, infinities and NaNs */
} contents;

typedef struct operand {
    ig_dtype dtype;
    layout layout;
    contents contents;
    unsigned repeats; /* a bit for each batch dimension that is broadcast */
} operand;

typedef struct example {
    ig_dtype dtype;
    operand left, right;
    int64_t rows, depth, columns;
    ig_dims batch;
} example;

/* Memory that ends at a guard page. */
typedef struct arena {
    char *start;
    size_t size;
} arena;

enum { ARENA_BYTES = 32 << 20 };
enum {
    LEFT,
    RIGHT,
    RESULT,
    WORKSPACE,
    PACKED,
    EXPECTED,
    FIRST_RESULT,
    LEFT_VALUES,
    RIGHT_VALUES,
    ARENA_COUNT
};

static arena arenas[ARENA_COUNT];
static ig_pool *pools[4];
static uint64_t seed;

/* One (left, right, result) for each kind of product, and for each way to store a sum. */
static const ig_dtype triples[][3] = {
    {IG_I8, IG_I8, IG_I32},   {IG_U8, IG_U8, IG_I64},   {IG_U8, IG_I8, IG_I8},
    {IG_I16, IG_I16, IG_I32}, {IG_I8, IG_U16, IG_U16},  {IG_I32, IG_I32, IG_I32},
    {IG_I16, IG_I32, IG_I64}, {IG_U64, IG_I64, IG_U64}, {IG_F32, IG_F32, IG_F32},
    {IG_F64, IG_F64, IG_F64},
};

static uint64_t random_bits(void) { return noise_at(0, seed++); }

static int64_t below(int64_t bound) { return (int64_t)((random_bits() >> 8) % (uint64_t)bound); }

static void *last_bytes(int which, int64_t bytes) {
    assert_in_range(bytes, 0, ARENA_BYTES);
    return arenas[which].start + ARENA_BYTES - bytes;
}

static uint64_t element_at(const char *data, ig_dtype dtype, int64_t index) {
    const void *place = data + index * ig_width(dtype);
    switch (ig_width(dtype)) {
    case 1: return ig_wrap_bits(dtype, *(const uint8_t *)place);
    case 2: return ig_wrap_bits(dtype, *(const uint16_t *)place);
    case 4: return ig_wrap_bits(dtype, *(const uint32_t *)place);
    default: return *(const uint64_t *)place;
    }
}

static double real_of(ig_dtype dtype, uint64_t bits) {
    float single = 0;
    double twice = 0;
    memcpy(&single, &bits, sizeof single);
    memcpy(&twice, &bits, sizeof twice);
    return dtype == IG_F32 ? single : twice;
}

static uint64_t make_float(operand given, int64_t depth) {
    static const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN};
    double twice = given.contents == TENTHS ? 0.1 : (double)(int64_t)random_bits() * 0x1p-63;
    if (given.contents == SPECIALS && below(depth) == 0) twice = specials[below(COUNT(specials))];
    float single = (float)twice;
    uint64_t bits = 0;
    memcpy(&bits, given.dtype == IG_F32 ? (void *)&single : &twice, (size_t)ig_width(given.dtype));
    return bits;
}

static uint64_t make_element(operand given, int64_t depth) {
    if (ig_is_float(given.dtype)) return make_float(given, depth);
    if (given.contents == RANDOM) return random_bits();
    return (uint64_t)(given.contents == LOWEST ? ig_lowest(given.dtype) : ig_highest(given.dtype));
}

static ig_matrix lay_out(operand given, int64_t rows, int64_t columns) {
    const int64_t strides[LAYOUT_COUNT][2] = {[ROW_MAJOR] = {columns, 1},
                                              [COLUMN_MAJOR] = {1, rows},
                                              [PADDED_ROWS] = {columns + 3, 1},
                                              [PADDED_COLUMNS] = {1, rows + 5},
                                              [ROWS_REVERSED] = {-columns, 1},
                                              [ALL_REVERSED] = {-columns, -1},
                                              [SPACED] = {2 * columns, 2},
                                              [SPACED_COLUMN_MAJOR] = {-2, 2 * rows},
                                              [ONE_ROW] = {0, 1},
                                              [ONE_COLUMN] = {1, 0}};
    return (ig_matrix){.dtype = given.dtype,
                       .row_stride = strides[given.layout][0],
                       .column_stride = strides[given.layout][1]};
}

/* Describes an operand in `matrix` and returns its buffer, which has no element to spare. */
static const char *make_operand(ig_matrix *matrix, int which, operand given, int64_t rows,
                                int64_t columns, ig_dims batch) {
    *matrix = lay_out(given, rows, columns);
    int64_t reaches[] = {(rows - 1) * matrix->row_stride, (columns - 1) * matrix->column_stride};
    int64_t count = 1;
    for (int dim = 0; dim < 2; dim++) {
        count += reaches[dim] < 0 ? -reaches[dim] : reaches[dim];
        matrix->offset -= reaches[dim] < 0 ? reaches[dim] : 0;
    }
    for (int dim = batch.rank - 1; dim >= 0; dim--) {
        if (given.repeats >> dim & 1) continue;
        matrix->batch_strides[dim] = count;
        count *= batch.values[dim];
    }
    int width = ig_width(given.dtype);
    char *data = last_bytes(which, count * width);
    for (int64_t index = 0; index < count; index++) {
        uint64_t bits = make_element(given, which == LEFT ? columns : rows);
        memcpy(data + index * width, &bits, (size_t)width);
    }
    return data;
}

/* The values of one matrix of the batch, row by row. */
static const uint64_t *values_of(int which, const ig_matmul_step *step, const ig_matrix *matrix,
                                 const char *data, int64_t index, int64_t rows, int64_t columns) {
    int64_t start = matrix->offset;
    for (int dim = step->batch_rank - 1; dim >= 0; dim--) {
        start += index % step->batch_sizes[dim] * matrix->batch_strides[dim];
        index /= step->batch_sizes[dim];
    }
    uint64_t *values = last_bytes(which, rows * columns * 8);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            values[row * columns + column] =
                element_at(data, matrix->dtype,
                           start + row * matrix->row_stride + column * matrix->column_stride);
    return values;
}

/* What a float sum should be, and how far from that it may lie. */
typedef struct estimate {
    double sum, tolerance;
} estimate;

static estimate estimate_sum(ig_dtype dtype, const uint64_t *left, const uint64_t *right,
                             int64_t depth, int64_t columns) {
    long double sum = 0, magnitude = 0;
    for (int64_t top = 0; top < depth; top += 1024) {
        long double part = 0;
        for (int64_t level = top; level < depth && level < top + 1024; level++) {
            long double product =
                (long double)real_of(dtype, left[level]) * real_of(dtype, right[level * columns]);
            part += product;
            magnitude += fabsl(product);
        }
        sum += part;
    }
    double roundings = fmin((double)depth + 1, 128 + log2((double)depth));
    double unit = (dtype == IG_F32 ? FLT_EPSILON : DBL_EPSILON) / 2;
    return (estimate){(double)sum, roundings * unit * (double)magnitude};
}

static bool are_close(ig_dtype dtype, const char *result, const estimate *expected, int64_t count) {
    for (int64_t index = 0; index < count; index++) {
        double sum = real_of(dtype, element_at(result, dtype, index));
        estimate wanted = expected[index];
        bool is_close = isfinite(wanted.sum)
                            ? fabs(sum - wanted.sum) <= wanted.tolerance
                            : sum == wanted.sum || (isnan(sum) && isnan(wanted.sum));
        if (!is_close) return false;
    }
    return true;
}

/* Returns integers, or an estimate for each float. */
static const void *multiply_plainly(const ig_matmul_step *step, const char *left, const char *right,
                                    int64_t count) {
    int64_t rows = step->rows, depth = step->depth, columns = step->columns;
    int width = ig_is_float(step->dtype) ? (int)sizeof(estimate) : ig_width(step->dtype);
    char *expected = last_bytes(EXPECTED, count * rows * columns * width);
    char *next = expected;
    for (int64_t index = 0; index < count; index++) {
        const uint64_t *a = values_of(LEFT_VALUES, step, &step->left, left, index, rows, depth);
        const uint64_t *b =
            values_of(RIGHT_VALUES, step, &step->right, right, index, depth, columns);
        for (int64_t row = 0; row < rows; row++) {
            for (int64_t column = 0; column < columns; column++, next += width) {
                if (ig_is_float(step->dtype)) {
                    *(estimate *)next =
                        estimate_sum(step->dtype, a + row * depth, b + column, depth, columns);
                    continue;
                }
                uint64_t sum = 0;
                for (int64_t level = 0; level < depth; level++)
                    sum += a[row * depth + level] * b[level * columns + column];
                memcpy(next, &sum, (size_t)width);
            }
        }
    }
    return expected;
}

/* Floats must be close on one thread, and have the same bits on more, and when packed ahead. */
static void check(example given) {
    if (skips_example()) return;
    ig_matmul_step step = {.dtype = given.dtype,
                           .batch_rank = given.batch.rank,
                           .rows = given.rows,
                           .depth = given.depth,
                           .columns = given.columns};
    int64_t count = 1;
    for (int dim = 0; dim < given.batch.rank; dim++)
        count *= step.batch_sizes[dim] = given.batch.values[dim];
    const char *left =
        make_operand(&step.left, LEFT, given.left, given.rows, given.depth, given.batch);
    const char *right =
        make_operand(&step.right, RIGHT, given.right, given.depth, given.columns, given.batch);
    const void *expected = multiply_plainly(&step, left, right, count);
    size_t bytes = (size_t)(count * given.rows * given.columns * ig_width(given.dtype));
    char *result = last_bytes(RESULT, (int64_t)bytes);
    char *first_result = last_bytes(FIRST_RESULT, (int64_t)bytes);
    for (ig_isa isa = IG_ISA_BASELINE; isa <= ig_widest_isa(); isa++) {
        if (!ig_has_isa(isa)) continue;
        const ig_multiplier *multiplier = ig_multiplier_for(isa);
        for (int64_t pool = 0; pool < COUNT(pools); pool++) {
            int threads = pools[pool] ? ig_pool_threads(pools[pool]) : 1;
            size_t needed = multiplier->workspace_bytes(&step, threads);
            char *workspace = last_bytes(WORKSPACE, (int64_t)(needed + 63) / 64 * 64);
            memset(workspace, 0xA5, needed);
            memset(result, 0x5A, bytes);
            ig_matmul_memory memory = {left, right, NULL, result, {workspace, needed}};
            ig_packed_form form;
            if (pool % 2 && multiplier->packing(&step, &form)) {
                char *packed = last_bytes(PACKED, (int64_t)(form.bytes + 63) / 64 * 64);
                multiplier->pack(&step, right, packed, pools[pool]);
                memory.packed = packed;
            }
            multiplier->run(&step, &memory, pools[pool]);
            if (pool == 0) memcpy(first_result, result, bytes);
            bool is_right =
                pool == 0 && ig_is_float(given.dtype)
                    ? are_close(given.dtype, result, expected, count * given.rows * given.columns)
                    : memcmp(result, pool == 0 ? expected : first_result, bytes) == 0;
            if (is_right) continue;
            fail_msg(
                "isa %d, %d threads: %d of %d x %d x %d, dtypes %d x %d -> %d, layouts %d x %d",
                (int)isa, threads, (int)count, (int)given.rows, (int)given.depth,
                (int)given.columns, (int)given.left.dtype, (int)given.right.dtype, (int)given.dtype,
                (int)given.left.layout, (int)given.right.layout);
        }
    }
}

static example example_of(const ig_dtype dtypes[3], const int64_t sizes[3]) {
    return (example){.left.dtype = dtypes[0],
                     .right.dtype = dtypes[1],
                     .dtype = dtypes[2],
                     .rows = sizes[0],
                     .depth = sizes[1],
                     .columns = sizes[2]};
}

/* Checks all four pairs of row- and column-major operands. */
static void check_both_orders(example given) {
    for (given.left.layout = ROW_MAJOR; given.left.layout <= COLUMN_MAJOR; given.left.layout++)
        for (given.right.layout = ROW_MAJOR; given.right.layout <= COLUMN_MAJOR;
             given.right.layout++)
            check(given);
}

static void every_dtype_triple_is_exact(void **state) {
    (void)state;
    static const int64_t shapes[][3] = {{3, 3, 3}, {13, 21, 35}, {2, 37, 70}, {19, 70, 1}};
    for (int index = 0; index < 8 * 8 * 8; index++) {
        ig_dtype dtypes[] = {(ig_dtype)(IG_I8 + index % 8), (ig_dtype)(IG_I8 + index / 8 % 8),
                             (ig_dtype)(IG_I8 + index / 64)};
        for (int64_t shape = 0; shape < COUNT(shapes); shape++) {
            example given = example_of(dtypes, shapes[shape]);
            check_both_orders(given);
            for (int extremes = 0; extremes < 4; extremes++) {
                given.left.contents = extremes & 1 ? LOWEST : HIGHEST;
                given.right.contents = extremes & 2 ? LOWEST : HIGHEST;
                check(given);
            }
        }
    }
}

/* 140,000 products of the largest bytes overflow 32 bits, signed or not. */
static void long_sums_of_bytes_do_not_overflow(void **state) {
    (void)state;
    static const int64_t shapes[][3] = {{1, 140000, 1}, {1, 140000, 3}, {7, 140000, 8}};
    for (int signs = 0; signs < 4; signs++) {
        ig_dtype dtypes[] = {signs & 1 ? IG_I8 : IG_U8, signs & 2 ? IG_I8 : IG_U8, IG_I64};
        for (int64_t shape = 0; shape < COUNT(shapes); shape++) {
            example given = example_of(dtypes, shapes[shape]);
            given.left.contents = signs & 1 ? LOWEST : HIGHEST;
            given.right.contents = signs & 2 ? LOWEST : HIGHEST;
            check(given);
        }
    }
}

/* One side at a time lies below, at and above each size that a tile, a panel or a block may
 * have. */
static void every_edge_is_right(void **state) {
    (void)state;
    static const int64_t edges[] = {2,  4,  6,   8,   12,  16,   24,   32,   48,
                                    60, 64, 128, 256, 512, 1024, 2048, 4096, 16384};
    static const int64_t others[] = {1, 2, 3, 4, 5, 7, 17, 18, 66};
    for (int64_t triple = 0; triple < COUNT(triples); triple++) {
        for (int side = 0; side < 3; side++) {
            for (int64_t edge = 0; edge < 3 * COUNT(edges); edge++) {
                int64_t size = edges[edge / 3] + edge % 3 - 1;
                int64_t choices = size > 2000 ? 4 : COUNT(others) - (size > 200);
                int64_t sizes[3];
                for (int index = 0; index < 3; index++)
                    sizes[index] = index == side ? size : others[below(choices)];
                check_both_orders(example_of(triples[triple], sizes));
            }
        }
    }
}

static void every_pair_of_layouts_is_right(void **state) {
    (void)state;
    static const int64_t shapes[][3] = {
        {2, 3, 5}, {19, 20, 67}, {3, 68, 65}, {65, 68, 2}, {9, 1, 70}};
    for (int64_t triple = 0; triple < COUNT(triples); triple++) {
        for (int64_t shape = 0; shape < COUNT(shapes); shape++) {
            example given = example_of(triples[triple], shapes[shape]);
            for (int pair = 0; pair < LAYOUT_COUNT * LAYOUT_COUNT; pair++) {
                given.left.layout = (layout)(pair / LAYOUT_COUNT);
                given.right.layout = (layout)(pair % LAYOUT_COUNT);
                check(given);
            }
        }
    }
}

static operand random_operand(void) {
    operand chosen = {.dtype = (ig_dtype)(IG_I8 + below(8))};
    chosen.layout = (layout)below(below(2) ? 2 : LAYOUT_COUNT);
    chosen.repeats = below(2) ? (unsigned)below(64) : 0;
    return chosen;
}

static void batches_broadcast(void **state) {
    (void)state;
    for (int round = 0; round < 1500; round++) {
        example given = {.dtype = (ig_dtype)(IG_I8 + below(8))};
        given.left = random_operand();
        given.right = random_operand();
        if (round % 5 == 0)
            given.left.dtype = given.right.dtype = given.dtype = below(2) ? IG_F32 : IG_F64;
        int64_t most = round % 2 ? 4 : 20;
        given.rows = 1 + below(most);
        given.depth = 1 + below(most);
        given.columns = 1 + below(most);
        given.batch.rank = 1 + (int)below(IG_MAX_RANK - 2);
        for (int dim = 0; dim < given.batch.rank; dim++)
            given.batch.values[dim] = 1 + below(given.batch.rank > 3 ? 2 : 4);
        check(given);
    }
}

/* Each is long enough for threads, and is best cut along another axis. */
static void threads_cut_every_axis(void **state) {
    (void)state;
    static const int64_t shapes[][4] = {{150, 530, 270, 1}, {3001, 90, 31, 1}, {1, 700, 2100, 1},
                                        {2100, 700, 1, 1},  {3, 90001, 5, 1},  {1, 600001, 1, 1},
                                        {700, 1, 900, 1},   {3, 3, 3, 9001},   {17, 33, 18, 301},
                                        {2, 50001, 2, 3},   {7, 1100, 1030, 1}};
    for (int64_t triple = 0; triple < COUNT(triples); triple++) {
        for (int64_t shape = 0; shape < COUNT(shapes); shape++) {
            example given = example_of(triples[triple], shapes[shape]);
            given.batch = IG_DIMS(shapes[shape][3]);
            given.left.layout = (layout)below(2);
            given.right.layout = (layout)below(2);
            check(given);
        }
    }
}

static void check_floats(const int64_t shape[4], contents filling) {
    for (ig_dtype dtype = IG_F32; dtype <= IG_F64; dtype++) {
        example given = example_of((ig_dtype[]){dtype, dtype, dtype}, shape);
        given.batch = IG_DIMS(shape[3]);
        given.left.contents = given.right.contents = filling;
        check_both_orders(given);
    }
}

static void long_float_sums_do_not_drift(void **state) {
    (void)state;
    static const int64_t shapes[][4] = {{1, 1000003, 1, 1},
                                        {1, 70001, 17, 1},
                                        {19, 40001, 3, 1},
                                        {61, 17000, 5, 1},
                                        {2, 9001, 9, 3}};
    for (int64_t shape = 0; shape < COUNT(shapes); shape++) {
        check_floats(shapes[shape], TENTHS);
        check_floats(shapes[shape], RANDOM);
    }
}

static void infinities_and_nans_spread_to_their_own_sums(void **state) {
    (void)state;
    static const int64_t shapes[][4] = {{3, 3, 3, 2001},   {5, 9, 1, 901},   {13, 21, 35, 1},
                                        {151, 70, 131, 1}, {901, 333, 1, 1}, {3, 2101, 67, 1}};
    for (int64_t shape = 0; shape < COUNT(shapes); shape++) check_floats(shapes[shape], SPECIALS);
}

static int set_up(void **state) {
    (void)state;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (int which = 0; which < ARENA_COUNT; which++) {
        char *start = mmap(NULL, ARENA_BYTES + page, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED || mprotect(start + ARENA_BYTES, page, PROT_NONE) != 0) return -1;
        arenas[which] = (arena){start, ARENA_BYTES + page};
    }
    seed = 1;
    pools[1] = ig_pool_new(2);
    pools[2] = ig_pool_new(6);
    pools[3] = ig_pool_new(16);
    return pools[1] && pools[2] && pools[3] ? 0 : -1;
}

static int tear_down(void **state) {
    (void)state;
    for (int which = 0; which < ARENA_COUNT; which++)
        munmap(arenas[which].start, arenas[which].size);
    for (int64_t pool = 0; pool < COUNT(pools); pool++) ig_pool_free(pools[pool]);
    return 0;
}

int main(int argc, char **argv) {
    choose_sample(argc, argv);
    const struct CMUnitTest tests[] = {
        SAMPLED_TEST(every_dtype_triple_is_exact),
        SAMPLED_TEST(long_sums_of_bytes_do_not_overflow),
        SAMPLED_TEST(every_edge_is_right),
        SAMPLED_TEST(every_pair_of_layouts_is_right),
        SAMPLED_TEST(batches_broadcast),
        SAMPLED_TEST(threads_cut_every_axis),
        SAMPLED_TEST(long_float_sums_do_not_drift),
        SAMPLED_TEST(infinities_and_nans_spread_to_their_own_sums),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
