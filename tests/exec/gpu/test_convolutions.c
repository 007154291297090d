/* Implicit GEMM and epilogues against the CPU.
 * usage: test_gpu_convolutions DEVICE [TURN]. Each check takes the next dtypes, layout and
 * epilogue, starting from TURN, so the turns 0 to 32 together meet all of them in every check. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tests/support/noise.h"
#include "tests/support/tool.h"

enum { DTYPES = 11, TURNS = 3 * DTYPES };

typedef enum layout { CHANNELS_LAST, OUTPUTS_FIRST, CHANNELS_FIRST, LAYOUTS } layout;
typedef enum ending { RESIDUAL, NONE, TRANSPOSE, LOOK_UP, TWO_RESULTS, ENDINGS } ending;

typedef struct layer {
    ig_dims input, weights; /* as ig_conv takes them, or with no taps as ig_matmul does */
    int64_t stride, dilation, pad, fill, groups;
} layer;

static ig_context *context;
static ig_device *gpu, *cpu;
static int64_t turn;

/* Noise whose dimensions lie in memory with `outermost` first. Floats are small whole numbers,
 * whose sums are exact in any order. */
static ig_tensor *operand(ig_device *device, ig_dtype dtype, ig_dims shape, int outermost) {
    int64_t size = shape.values[outermost];
    shape.values[outermost] = shape.values[0], shape.values[0] = size;
    bool is_float = dtype == IG_F16 || dtype == IG_BF16 || dtype == IG_F32 || dtype == IG_F64;
    ig_tensor *x = noise_tensor(cpu, is_float ? IG_I8 : dtype, shape, (uint64_t)size, 7 * is_float);
    x = ig_to_device(ig_cast(x, dtype), device);
    assert_int_equal(ig_eval(&x, 1), IG_OK);
    return ig_swap_dims(x, 0, outermost);
}

static ig_tensor *sums_of(ig_device *device, const layer *given) {
    static const ig_dtype triples[DTYPES][3] = {
        {IG_U8, IG_I8, IG_I32},     {IG_F32, IG_F32, IG_F32}, {IG_I8, IG_I8, IG_I32},
        {IG_I16, IG_I8, IG_I32},    {IG_U8, IG_U8, IG_I64},   {IG_F64, IG_F64, IG_F64},
        {IG_I8, IG_U8, IG_I16},     {IG_I32, IG_U16, IG_I64}, {IG_F16, IG_F16, IG_F32},
        {IG_BF16, IG_BF16, IG_F32}, {IG_F32, IG_F16, IG_F32},
    };
    const ig_dtype *dtypes = triples[turn % DTYPES];
    layout order = (layout)(turn % LAYOUTS);
    int last = (int)given->input.rank - 1, outputs = (int)given->weights.rank - 1;
    ig_tensor *x = operand(device, dtypes[0], given->input, order == CHANNELS_FIRST ? last : 0);
    ig_tensor *weights = operand(device, dtypes[1], given->weights, order ? outputs : 0);
    if (!given->stride) return ig_matmul(x, weights, dtypes[2]);
    ig_windows windows = {.strides.rank = outputs - 1, .dilations.rank = outputs - 1};
    ig_dims margins = {.rank = last + 1};
    for (int dim = 0; dim < outputs - 1; dim++) {
        windows.strides.values[dim] = given->stride;
        windows.dilations.values[dim] = given->dilation;
        margins.values[last - 1 - dim] = given->pad;
    }
    x = ig_pad(x, margins, margins, given->fill);
    return ig_conv(x, weights, windows, given->groups, dtypes[2]);
}

static ig_tensor *finish(ig_tensor *sums) {
    ig_device *device = ig_device_of(sums);
    ig_dtype dtype = ig_dtype_of(sums);
    ig_dims shape = ig_shape(sums);
    ig_tensor *bias = operand(device, dtype, IG_DIMS(shape.values[shape.rank - 1]), 0);
    ig_tensor *y = ig_add(sums, bias), *bytes = ig_cast(ig_cast(y, IG_I64), IG_U8);
    switch ((ending)(turn % ENDINGS)) {
    case RESIDUAL: return ig_add(bytes, operand(device, IG_U8, shape, 0));
    case TRANSPOSE: return ig_swap_dims(y, 0, -1);
    case LOOK_UP: return ig_select(operand(device, IG_I16, IG_DIMS(256), 0), 0, bytes);
    case TWO_RESULTS:
        assert_int_equal(ig_eval((ig_tensor *[]){y, bytes}, 2), IG_OK);
        return ig_add(y, ig_cast(bytes, dtype));
    default: return sums;
    }
}

static void check(layer given) {
    ig_scope scope = ig_scope_begin(context);
    size_t size = 0, expected_size = 0;
    ig_tensor *result = finish(sums_of(gpu, &given));
    const void *actual = ig_data(result, ig_dtype_of(result), &size);
    if (!actual) fail_msg("%s", ig_error_message());
    result = finish(sums_of(cpu, &given));
    const void *expected = ig_data(result, ig_dtype_of(result), &expected_size);
    if (!actual || !expected || size != expected_size || memcmp(actual, expected, size) != 0)
        fail_msg("wrong for [%ld, %ld, ...] by [%ld, %ld, ...] in turn %ld", given.input.values[0],
                 given.input.values[1], given.weights.values[0], given.weights.values[1], turn);
    ig_scope_end(scope);
    turn++;
}

static void channels_in_whole_vectors(void **state) {
    (void)state;
    check((layer){IG_DIMS(13, 11, 32), IG_DIMS(3, 3, 32, 48), 1, 1, 1, 0, 1});
    check((layer){IG_DIMS(3, 20, 17, 24), IG_DIMS(3, 2, 24, 40), 2, 2, 3, 5, 1});
    check((layer){IG_DIMS(2, 9, 9, 64), IG_DIMS(1, 1, 64, 132), 2, 1, 0, 0, 1});
}

static void odd_channels(void **state) {
    (void)state;
    check((layer){IG_DIMS(37, 41, 3), IG_DIMS(7, 7, 3, 17), 2, 1, 3, 114, 1});
    check((layer){IG_DIMS(2, 5, 6, 7, 5), IG_DIMS(2, 3, 2, 5, 9), 1, 1, 1, 1, 1});
    check((layer){IG_DIMS(301, 12), IG_DIMS(5, 4, 30), 1, 3, 6, 0, 3});
}

static void few_places_and_many_terms(void **state) {
    (void)state;
    check((layer){IG_DIMS(7, 7, 272), IG_DIMS(3, 3, 272, 80), 1, 1, 1, 3, 1});
    check((layer){IG_DIMS(4, 5, 3600), IG_DIMS(3, 3, 3600, 10), 1, 1, 1, 0, 1});
}

static void many_places(void **state) {
    (void)state;
    check((layer){IG_DIMS(5, 61, 90, 16), IG_DIMS(2, 2, 16, 144), 1, 1, 1, 0, 1});
    check((layer){IG_DIMS(111, 113, 8), IG_DIMS(3, 3, 8, 18), 1, 1, 1, 0, 1});
}

static void matmuls_with_epilogues(void **state) {
    (void)state;
    check((layer){.input = IG_DIMS(3, 67, 80), .weights = IG_DIMS(3, 80, 48)});
    check((layer){.input = IG_DIMS(20, 5003), .weights = IG_DIMS(5003, 41)});
    check((layer){.input = IG_DIMS(2200, 208), .weights = IG_DIMS(208, 2062)});
}

int main(int count, char **words) {
    if (count < 2) die(EXIT_USAGE, "usage: test_gpu_convolutions DEVICE [TURN]");
    if (count > 2) turn = option_number("TURN", words[2], 0, TURNS - 1);
    gpu = open_device(words[1], &context);
    cpu = ig_device_get(context, "cpu");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(channels_in_whole_vectors), cmocka_unit_test(odd_channels),
        cmocka_unit_test(few_places_and_many_terms), cmocka_unit_test(many_places),
        cmocka_unit_test(matmuls_with_epilogues),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(context);
    return failed;
}
