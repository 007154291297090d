/* Each method of the GPUs' matmul against the CPU, at shapes that choose it on a large GPU too.
 * usage: test_gpu_matmul DEVICE [TURN]. Each check takes the next dtypes and layouts, starting from
 * TURN, so the turns 0 to 15 together meet all of the dtypes below in every check. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tests/support/noise.h"
#include "tests/support/tool.h"

enum { TURNS = 16 };

typedef enum layout { DENSE, TRANSPOSED, SHIFTED, BACKWARDS, SPACED, LAYOUTS } layout;

typedef struct operand {
    ig_dtype dtype;
    layout layout;
    ig_dims shape;
    int64_t filling; /* every element, or 0 for noise */
} operand;

static ig_context *context;
static ig_device *gpu, *cpu;
static int64_t turn, copies = 1;

static bool is_real(ig_dtype dtype) {
    return dtype == IG_F16 || dtype == IG_BF16 || dtype == IG_F32 || dtype == IG_F64;
}

/* Floats are small whole numbers, whose sums are exact in any order. */
static ig_tensor *stored(ig_device *device, const operand *wanted, ig_dims shape, uint64_t seed) {
    ig_tensor *x = NULL;
    if (wanted->filling)
        x = ig_add_scalar(noise_tensor(cpu, IG_I64, shape, seed, 1), wanted->filling);
    else if (is_real(wanted->dtype))
        x = noise_tensor(cpu, IG_I8, shape, seed, 7);
    else
        return noise_tensor(device, wanted->dtype, shape, seed, 0);
    return ig_to_device(ig_cast(x, wanted->dtype), device);
}

static ig_tensor *make(ig_device *device, const operand *wanted, uint64_t seed) {
    ig_dims shape = wanted->shape;
    int64_t *last = &shape.values[shape.rank - 1], length = *last;
    if (wanted->layout == TRANSPOSED) *last = last[-1], last[-1] = length;
    if (wanted->layout == SHIFTED) *last += 3;
    if (wanted->layout == SPACED) *last *= 2;
    ig_tensor *x = stored(device, wanted, shape, seed);
    assert_int_equal(ig_eval(&x, 1), IG_OK);
    switch (wanted->layout) {
    case TRANSPOSED: return ig_swap_dims(x, -1, -2);
    case SHIFTED: return ig_slice_dim(x, -1, 1, -2, 1);
    case BACKWARDS: return ig_flip(x, IG_DIMS(0));
    case SPACED: return ig_slice_dim(x, -1, 0, IG_END, 2);
    default: return x;
    }
}

static void compare(operand left, operand right, ig_dtype dtype) {
    ig_scope scope = ig_scope_begin(context);
    size_t size = 0, expected_size = 0;
    ig_tensor *result = ig_matmul(make(gpu, &left, 1), make(gpu, &right, 2), dtype);
    const void *actual = ig_data(result, dtype, &size);
    if (!actual) fail_msg("%s", ig_error_message());
    result = ig_matmul(make(cpu, &left, 1), make(cpu, &right, 2), dtype);
    const void *expected = ig_data(result, dtype, &expected_size);
    if (!actual || !expected || size != expected_size || memcmp(actual, expected, size) != 0)
        fail_msg("wrong for %s [%ld, %ld, ...] in layout %d by %s in layout %d, as %s",
                 ig_dtype_name(left.dtype), left.shape.values[0], left.shape.values[1], left.layout,
                 ig_dtype_name(right.dtype), right.layout, ig_dtype_name(dtype));
    ig_scope_end(scope);
}

static void check(ig_dims left, ig_dims right) {
    static const ig_dtype triples[TURNS][3] = {
        {IG_I8, IG_I8, IG_I32},   {IG_I32, IG_I32, IG_I32}, {IG_U8, IG_I8, IG_I64},
        {IG_F32, IG_F32, IG_F32}, {IG_I16, IG_I16, IG_I32}, {IG_U8, IG_U8, IG_U8},
        {IG_I32, IG_U16, IG_I64}, {IG_I8, IG_U8, IG_I16},   {IG_I64, IG_U64, IG_I64},
        {IG_U16, IG_I8, IG_U32},  {IG_F64, IG_F64, IG_F64}, {IG_I64, IG_I32, IG_U16},
        {IG_I32, IG_I32, IG_I64}, {IG_U8, IG_U8, IG_I32},   {IG_I8, IG_I16, IG_U64},
        {IG_U32, IG_I16, IG_I8},
    };
    const ig_dtype *dtypes = triples[turn % TURNS];
    compare((operand){dtypes[0], (layout)(turn % LAYOUTS), left, 0},
            (operand){dtypes[1], (layout)((turn + turn / LAYOUTS) % LAYOUTS), right, 0}, dtypes[2]);
    turn++;
}

static void vectors_and_tiny_matrices(void **state) {
    (void)state;
    check(IG_DIMS(1001, 517), IG_DIMS(517, 1));
    check(IG_DIMS(1, 1024), IG_DIMS(1024, 528));
    check(IG_DIMS(1, 300001), IG_DIMS(300001, 1));
    check(IG_DIMS(5000, 4, 4), IG_DIMS(5000, 4, 4));
    check(IG_DIMS(50, 101, 3), IG_DIMS(3, 3));
    check(IG_DIMS(301, 1), IG_DIMS(1, 400));
}

static void small_and_narrow(void **state) {
    (void)state;
    check(IG_DIMS(32, 32), IG_DIMS(32, 32));
    check(IG_DIMS(3, 1, 67, 131), IG_DIMS(2, 131, 75));
    check(IG_DIMS(70, 1, 272), IG_DIMS(272, 128));
    check(IG_DIMS(600, 17), IG_DIMS(17, 9));
    check(IG_DIMS(20, 5003), IG_DIMS(5003, 40));
}

static void large(void **state) {
    (void)state;
    check(IG_DIMS(2200, 208), IG_DIMS(208, 2064));
    check(IG_DIMS(2, 1, 301, 531), IG_DIMS(9, 531, 275));
    check(IG_DIMS(130, 40001), IG_DIMS(40001, 132));
}

static const ig_dtype floats[] = {IG_F16, IG_F32, IG_BF16, IG_F64};

static ig_dtype sum_dtype(ig_dtype dtype) { return dtype == IG_F64 ? IG_F64 : IG_F32; }

/* Operands that are read in place: each turn is one float in one of the four transpositions. */
static void check_dense(ig_dims left, ig_dims right) {
    ig_dtype dtype = floats[turn % 4];
    compare((operand){dtype, (layout)(turn / 4 % 2), left, 0},
            (operand){dtype, (layout)(turn / 8 % 2), right, 0}, sum_dtype(dtype));
    turn++;
}

static void dense_floats(void **state) {
    (void)state;
    check_dense(IG_DIMS(2, 1, 136, 72), IG_DIMS(3, 72, 264));
    check_dense(IG_DIMS(8, 16), IG_DIMS(16, 4400));
    check_dense(IG_DIMS(1800, 24), IG_DIMS(24, 2568));
    check_dense(IG_DIMS(24, 8200), IG_DIMS(8200, 72));
    check_dense(IG_DIMS(3, 67, 131), IG_DIMS(3, 131, 75));
    check_dense(IG_DIMS(70, 28, 72), IG_DIMS(70, 72, 44));
    check_dense(IG_DIMS(67, 150, 35), IG_DIMS(67, 35, 14));
    /* One row of tiles more than an H100 takes at once, which becomes a band of its own. */
    if (copies > 1) check_dense(IG_DIMS(1576, 4000), IG_DIMS(4000, 2816));
}

static void scattered_floats(void **state) {
    (void)state;
    ig_dtype dtype = floats[turn % 4];
    compare((operand){dtype, (layout)(SHIFTED + turn % 3), IG_DIMS(2, 72, 200), 0},
            (operand){dtype, (layout)(turn % LAYOUTS), IG_DIMS(200, 136), 0}, sum_dtype(dtype));
    compare((operand){IG_F16, DENSE, IG_DIMS(200, 64), 0},
            (operand){floats[1 + turn % 2], DENSE, IG_DIMS(64, 48), 0}, IG_F32);
}

/* The corner of an aligned square of NaN, with values of every size up to 1. */
static ig_tensor *amid_nans(ig_dtype dtype, int64_t rows, int64_t columns, bool transposed) {
    enum { SIDE = 256 };
    ig_tensor *x = ig_random_uniform(cpu, IG_F64, IG_DIMS(rows, columns), -1, 1, (uint64_t)rows);
    x = ig_pad(ig_powi_scalar(x, 3), IG_DIMS(0, 0), IG_DIMS(SIDE - rows, SIDE - columns), NAN);
    x = ig_to_device(ig_cast(transposed ? ig_swap_dims(x, 0, 1) : x, dtype), gpu);
    assert_int_equal(ig_eval(&x, 1), IG_OK);
    x = transposed ? ig_swap_dims(x, 0, 1) : x;
    return ig_slice_dim(ig_slice_dim(x, 0, 0, rows, 1), 1, 0, columns, 1);
}

static ig_tensor *on_cpu(ig_tensor *x) { return ig_cast(ig_to_device(x, cpu), IG_F64); }

/* One rounding for each term, and as many again in f64, for the reference's own. */
static void rounding_of_floats(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_dtype dtype = floats[turn % 4];
    int64_t depth = turn % 3 ? 139 : 17;
    ig_tensor *x = amid_nans(dtype, 251, depth, turn / 4 % 2),
              *y = amid_nans(dtype, depth, 133, turn / 8 % 2);
    ig_tensor *actual = on_cpu(ig_matmul(x, y, sum_dtype(dtype)));
    ig_tensor *error = ig_abs(ig_sub(actual, ig_matmul(on_cpu(x), on_cpu(y), IG_F64)));
    ig_tensor *sizes = ig_matmul(ig_abs(on_cpu(x)), ig_abs(on_cpu(y)), IG_F64);
    double worst = NAN;
    assert_int_equal(ig_read(ig_max(ig_div(error, sizes)), IG_F64, &worst, sizeof worst), IG_OK);
    double roundings = worst / (dtype == IG_F64 ? 0x1p-52 : 0x1p-24);
    if (!(roundings <= (double)depth))
        fail_msg("%g roundings for %ld terms of %s", roundings, depth, ig_dtype_name(dtype));
    ig_scope_end(scope);
}

/* The greatest products of bytes, over more depth than an i32 or a u32 can add up. Given a TURN,
 * there are so many copies that even a large GPU does not cut the depth into parts. */
static void extremes(void **state) {
    static const operand operands[] = {{.dtype = IG_U8, .filling = 255},
                                       {.dtype = IG_I8, .filling = -128},
                                       {.dtype = IG_I16, .filling = -1}};
    enum { DEPTH = 70000, SIDE = 129 };
    (void)state;
    operand left = operands[turn % 3], right = operands[turn / 3 % 3];
    left.shape = IG_DIMS(SIDE, DEPTH), right.shape = IG_DIMS(DEPTH, SIDE);
    ig_scope scope = ig_scope_begin(context);
    ig_dims batch = IG_DIMS(copies, DEPTH, SIDE);
    ig_tensor *sums =
        ig_matmul(make(gpu, &left, 1), ig_expand(make(gpu, &right, 2), batch), IG_I64);
    size_t size = 0;
    const int64_t *values = ig_data(sums, IG_I64, &size);
    assert_int_equal(size, (size_t)batch.values[0] * SIDE * SIDE * sizeof *values);
    for (size_t i = 0; i < size / sizeof *values; i++)
        assert_int_equal(values[i], left.filling * right.filling * DEPTH);
    ig_scope_end(scope);
}

int main(int count, char **words) {
    if (count < 2) die(EXIT_USAGE, "usage: test_gpu_matmul DEVICE [TURN]");
    if (count > 2) turn = option_number("TURN", words[2], 0, TURNS - 1), copies = 22;
    gpu = open_device(words[1], &context);
    cpu = ig_device_get(context, "cpu");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_and_tiny_matrices),
        cmocka_unit_test(small_and_narrow),
        cmocka_unit_test(large),
        cmocka_unit_test(dense_floats),
        cmocka_unit_test(scattered_floats),
        cmocka_unit_test(rounding_of_floats),
        cmocka_unit_test(extremes),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failed;
}
