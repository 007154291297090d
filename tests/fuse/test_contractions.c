/* Matmuls whose operands are computed, and the order of float sums. The floats that are compared
 * with the reference are small multiples of a power of two, so no order rounds them. */
#include "exec/system/isa.h"
#include "fuse/schedule/scale.h"
#include "tests/support/programs.h"
#include "tests/support/tool.h"

typedef enum packing { BYTES, PLANAR_NIBBLES, INTERLEAVED_NIBBLES, CRUMBS, PACKINGS } packing;

static struct {
    packing packing;
    ig_dtype dtype;
    int64_t rows;
    bool weights_come_first;
} layer;

static ig_tensor *field(ig_tensor *bytes, int first, int bits) {
    return ig_bitwise_and_scalar(ig_bitwise_right_shift_scalar(bytes, first), (1 << bits) - 1);
}

/* From u8 [outputs, blocks, bytes], with a scale for each block, to [outputs, depth]. */
static ig_tensor *dequantised(ig_tensor *bytes) {
    ig_tensor *nibbles[] = {field(bytes, 0, 4), field(bytes, 4, 4)}, *crumbs[4];
    for (int k = 0; k < 4; k++) crumbs[k] = field(bytes, 2 * k, 2);
    int64_t outputs = ig_shape(bytes).values[0], blocks = ig_shape(bytes).values[1];
    ig_tensor *codes = layer.packing == BYTES            ? bytes
                       : layer.packing == PLANAR_NIBBLES ? ig_cat(2, nibbles, 2)
                       : layer.packing == CRUMBS         ? ig_cat(2, crumbs, 4)
                                                         : ig_stack(3, nibbles, 2);
    codes = ig_reshape(ig_sub_scalar(ig_cast(codes, IG_I8), 8), IG_DIMS(outputs, blocks, -1));
    ig_tensor *scales = noise_tensor(ig_device_of(bytes), IG_U8, IG_DIMS(outputs, blocks, 1), 2, 4);
    if (ig_is_float(layer.dtype)) scales = ig_cast(scales, IG_F16);
    assert_int_equal(evaluate(scales), IG_OK);
    return ig_reshape(ig_mul(ig_cast(codes, layer.dtype), ig_cast(scales, layer.dtype)),
                      IG_DIMS(outputs, -1));
}

static ig_tensor *linear(ig_tensor *bytes) {
    ig_tensor *weights = dequantised(bytes);
    ig_dims shape = IG_DIMS(layer.rows, ig_shape(weights).values[1]);
    ig_tensor *x = ig_cast(noise_tensor(ig_device_of(bytes), IG_U8, shape, 3, 8), layer.dtype);
    assert_int_equal(evaluate(x), IG_OK);
    return layer.weights_come_first ? ig_matmul(weights, ig_swap_dims(x, 0, 1), layer.dtype)
                                    : ig_matmul(x, ig_swap_dims(weights, 0, 1), layer.dtype);
}

static void weights_that_serve_few_rows_are_never_stored(void **state) {
    (void)state;
    for (int choice = 0; choice < 8 * PACKINGS; choice++) {
        layer.packing = (packing)(choice / 8);
        layer.dtype = choice & 1 ? IG_F32 : IG_I32;
        layer.rows = choice & 2 ? 3 : 1;
        layer.weights_come_first = choice & 4;
        const char *plan = plan_for(linear(input(IG_U8, IG_DIMS(300, 18, 16))));
        if (count_in(plan, "step ") != 1 || count_in(plan, ": reduce over") != 1)
            fail_msg("%s", plan);
    }
}

static void weights_that_serve_many_rows_are_stored_as_they_lie(void **state) {
    (void)state;
    layer.packing = BYTES;
    layer.dtype = IG_F32;
    layer.rows = 40;
    layer.weights_come_first = false;
    const char *plan = plan_for(linear(input(IG_U8, IG_DIMS(300, 18, 32))));
    assert_int_equal(count_in(plan, ": matmul"), 1);
    assert_int_equal(count_in(plan, "step 1: map over i < 5400, j < 32\n"), 1);
}

static void a_long_row_is_summed_in_segments_of_whole_blocks(void **state) {
    (void)state;
    layer.packing = BYTES;
    layer.dtype = IG_F32;
    layer.rows = 1;
    const char *plan = plan_for(linear(input(IG_U8, IG_DIMS(20, 688, 32))));
    if (!count_in(plan, "reduce over i < 20, j < 2, row k < 43, row l < 32")) fail_msg("%s", plan);
    assert_int_equal(count_in(plan, " = fma "), 7);
    assert_equals_reference(linear, IG_U8, IG_DIMS(20, 688, 32));
}

static void layers_of_any_shape_are_right(void **state) {
    (void)state;
    static const int64_t bytes[] = {1, 3, 8, 16, 24, 32, 64, 130};
    static const ig_dtype dtypes[] = {IG_I16, IG_I32, IG_F32, IG_F64};
    for (uint64_t seed = 0; seed < 96; seed++) {
        layer.packing = (packing)(noise_at(seed, 0) % PACKINGS);
        layer.dtype = dtypes[noise_at(seed, 1) % COUNT_OF(dtypes)];
        layer.rows = seed % 2 ? 1 : (int64_t)(1 + noise_at(seed, 2) % 12);
        layer.weights_come_first = noise_at(seed, 3) % 2;
        int64_t block = bytes[noise_at(seed, 4) % COUNT_OF(bytes)];
        int64_t blocks = (int64_t)(1 + noise_at(seed, 5) % (uint64_t)(1500 / block));
        int64_t outputs = 1 + IG_SCALED(9000) / (block * blocks) + (int64_t)noise_at(seed, 6) % 2;
        assert_equals_reference(linear, IG_U8, IG_DIMS(outputs + 1, blocks, block));
    }
}

/* Blocks with two levels: each has `runs` of nibbles, with a scale for each, and two more bits. */
static ig_tensor *two_level_layer(ig_tensor *bytes) {
    ig_dims shape = ig_shape(bytes); /* [outputs, blocks, runs, bytes] */
    int64_t outputs = shape.values[0],
            depth = 2 * shape.values[1] * shape.values[2] * shape.values[3];
    ig_device *device = ig_device_of(bytes);
    ig_tensor *padded = noise_tensor(
        device, IG_U8, IG_DIMS(outputs, shape.values[1], shape.values[3] * shape.values[2] / 2 + 6),
        6, 0);
    ig_tensor *high = ig_slice_dim(padded, 2, 6, IG_END, 1), *crumbs[4];
    for (int k = 0; k < 4; k++) crumbs[k] = field(high, 2 * k, 2);
    ig_tensor *low = ig_cat(3, (ig_tensor *[]){field(bytes, 0, 4), field(bytes, 4, 4)}, 2);
    ig_tensor *codes = ig_bitwise_or(
        low, ig_reshape(ig_bitwise_left_shift_scalar(ig_cat(2, crumbs, 4), 4), ig_shape(low)));
    ig_tensor *weights =
        ig_mul(ig_cast(ig_reshape(codes, IG_DIMS(outputs, -1, 16)), IG_F32),
               ig_cast(noise_tensor(device, IG_U8, IG_DIMS(outputs, depth / 16, 1), 2, 4), IG_F32));
    ig_tensor *x = ig_cast(noise_tensor(device, IG_U8, IG_DIMS(depth, layer.rows), 3, 8), IG_F32);
    assert_int_equal(evaluate(x), IG_OK);
    return ig_matmul(ig_reshape(weights, IG_DIMS(outputs, depth)), x, IG_F32);
}

static void blocks_of_two_levels_store_no_cat(void **state) {
    (void)state;
    layer.rows = 1;
    const char *plan = plan_for(two_level_layer(input(IG_U8, IG_DIMS(100, 3, 2, 64))));
    if (count_in(plan, "written in pieces") || count_in(plan, " = fma ") != 15)
        fail_msg("%s", plan);
    for (int choice = 0; choice < 9; choice++)
        assert_equals_reference(two_level_layer, IG_U8,
                                IG_DIMS(70, 1 + choice % 4, 2 << choice / 3, 16 << choice % 3));
}

/* The weights are [blocks, 32, outputs], with a scale for each block and output. */
static ig_tensor *by_columns(ig_tensor *bytes) {
    ig_dims shape = ig_shape(bytes);
    ig_device *device = ig_device_of(bytes);
    ig_tensor *scales =
        noise_tensor(device, IG_U8, IG_DIMS(shape.values[0], 1, shape.values[2]), 2, 4);
    ig_tensor *weights = ig_reshape(ig_mul(ig_cast(bytes, IG_F32), ig_cast(scales, IG_F32)),
                                    IG_DIMS(-1, shape.values[2]));
    ig_tensor *x =
        ig_cast(noise_tensor(device, IG_U8, IG_DIMS(ig_shape(weights).values[0], 1), 3, 8), IG_F32);
    assert_int_equal(evaluate(x), IG_OK);
    return layer.weights_come_first ? ig_sum_dim(ig_mul(weights, x), 0, IG_F32)
                                    : ig_matmul(ig_swap_dims(x, 0, 1), weights, IG_F32);
}

static void sums_across_rows_add_several_terms_at_once_and_only_a_matmul_fuses(void **state) {
    (void)state;
    for (int choice = 0; choice < 8; choice++) {
        layer.weights_come_first = choice & 1;
        assert_equals_reference(by_columns, IG_U8,
                                IG_DIMS(17 + choice / 4, 2 + 15 * (choice & 2), 333));
        const char *plan = plan_for(by_columns(input(IG_U8, IG_DIMS(18, 32, 300))));
        assert_int_equal(count_in(plan, "row j < 4"), 1);
        assert_int_equal(count_in(plan, " = fma "), layer.weights_come_first ? 0 : 7);
    }
}

static void a_scaled_sum_of_columns_shares_its_kernel(void **state) {
    (void)state;
    ig_tensor *x = ig_cast(input(IG_U8, IG_DIMS(8192, 300)), IG_F32);
    ig_tensor *sums = ig_add(ig_sum_dim(ig_mul_scalar(x, 3), 0, IG_F32), ig_max_dim(x, 0));
    assert_int_equal(count_in(plan_for(sums), "step "), 1);
}

static ig_tensor *spelt_as_a_sum(ig_tensor *bytes) {
    ig_tensor *weights = dequantised(bytes);
    ig_tensor *x =
        noise_tensor(ig_device_of(bytes), IG_I32, IG_DIMS(ig_shape(weights).values[1]), 3, 0);
    return ig_sum_dim(ig_mul(weights, x), 1, IG_I32);
}

static void a_sum_of_products_stores_no_cat(void **state) {
    (void)state;
    layer.packing = PLANAR_NIBBLES;
    layer.dtype = IG_I32;
    assert_int_equal(count_in(plan_for(spelt_as_a_sum(input(IG_U8, IG_DIMS(99, 9, 16)))), "step "),
                     1);
    assert_equals_reference(spelt_as_a_sum, IG_U8, IG_DIMS(99, 9, 16));
}

static ig_tensor *rounding_sums(ig_dtype dtype, ig_dims shape) {
    ig_tensor *x = ig_div_scalar(ig_cast(input(IG_I32, shape), dtype), 3);
    ig_tensor *scales = ig_cast(input(IG_I8, IG_DIMS(shape.values[1], 1)), dtype);
    assert_int_equal(ig_eval((ig_tensor *[]){x, scales}, 2), IG_OK);
    return ig_sum_dims(ig_mul(x, scales), IG_DIMS(1, 2), dtype);
}

/* Returns whether one of the ways ran as one emitted function. */
static bool assert_same_bits(ig_dtype dtype, ig_dims shape) {
    ig_scope scope = ig_scope_begin(context);
    const void *first = NULL;
    for (int way = 0; way < 6; way++) {
        assert_int_equal(ig_set_isa(context, (ig_isa)(IG_ISA_BASELINE + way / 2)), IG_OK);
        assert_int_equal(ig_set_jit(context, way % 2 ? IG_JIT_EAGER : IG_JIT_OFF), IG_OK);
        size_t size;
        const void *bytes = ig_data(rounding_sums(dtype, shape), dtype, &size);
        assert_non_null(bytes);
        if (way) assert_memory_equal(bytes, first, size);
        first = bytes;
    }
    char *listing;
    FILE *stream = open_memstream(&listing, &(size_t){0});
    assert_int_equal(ig_write_kernels((ig_tensor *[]){rounding_sums(dtype, shape)}, 1, stream),
                     IG_OK);
    fclose(stream);
    bool is_whole = count_in(listing, "in one function");
    free(listing);
    ig_scope_end(scope);
    return is_whole;
}

static void float_sums_have_the_same_bits_in_emitted_code(void **state) {
    (void)state;
    int emitted = 0, tried = 0;
    for (int64_t width = 5; width < 2100; width += 1 + width / 24, tried += 2) {
        emitted += assert_same_bits(IG_F32, IG_DIMS(40, 1, width));
        emitted += assert_same_bits(IG_F64, IG_DIMS(40, 1, width));
    }
    for (int64_t width = 8; width <= 192; width += 8)
        for (int64_t blocks = 2; blocks < 200; blocks *= 3)
            assert_same_bits(width % 24 ? IG_F32 : IG_F64, IG_DIMS(40, blocks, width));
    if (ig_widest_isa() == IG_ISA_BASELINE || IG_SCALE_DOWN > 1) return;
    assert_true(emitted > tried * 3 / 4);
    assert_true(assert_same_bits(IG_F32, IG_DIMS(40, 18, 32)));
}

static void negative_zeros_add_up_to_a_positive_one(void **state) {
    (void)state;
    assert_int_equal(ig_set_jit(context, IG_JIT_EAGER), IG_OK);
    for (int64_t width = 16; width <= 128; width *= 2) {
        ig_tensor *zeros = ig_cast(noise_tensor(cpu, IG_U8, IG_DIMS(50, width), 1, 1), IG_F32);
        assert_int_equal(evaluate(zeros), IG_OK);
        const void *sums = ig_data(ig_sum_dim(ig_neg(zeros), 1, IG_F32), IG_F32, NULL);
        assert_non_null(sums);
        assert_memory_equal(sums, (uint32_t[50]){0}, sizeof(uint32_t[50]));
    }
}

static struct {
    int first, bits;
    bool is_signed, is_joined; /* to one more bit, from a word */
} code;

/* A field, with a scale and an offset for each row. */
static ig_tensor *decoded(ig_tensor *bytes) {
    ig_dims column = IG_DIMS(ig_shape(bytes).values[0], 1);
    ig_tensor *offsets = noise_tensor(ig_device_of(bytes), IG_I8, column, 4, 0);
    ig_tensor *scales = ig_cast(noise_tensor(ig_device_of(bytes), IG_I16, column, 5, 0), IG_F32);
    assert_int_equal(evaluate(scales), IG_OK);
    ig_tensor *codes = field(code.is_signed ? ig_cast(bytes, IG_I8) : bytes, code.first, code.bits);
    if (code.is_joined) {
        ig_tensor *words = noise_tensor(ig_device_of(bytes), IG_U16, column, 6, 0);
        ig_tensor *places = noise_tensor(ig_device_of(bytes), IG_U16, ig_shape(bytes), 7, 0);
        ig_tensor *bit = ig_bitwise_right_shift(words, ig_bitwise_and_scalar(places, 15));
        bit = ig_cast(ig_bitwise_and_scalar(bit, 1), ig_dtype_of(codes));
        codes = ig_bitwise_or(codes, ig_bitwise_left_shift_scalar(bit, code.bits));
    }
    return ig_div(ig_cast(ig_sub(ig_cast(codes, IG_I8), offsets), IG_F32), ig_abs(scales));
}

static void a_function_of_a_few_bits_is_looked_up(void **state) {
    (void)state;
    for (int choice = 0; choice < 80; choice++) {
        code.is_joined = choice / 20 % 2;
        code.bits = 1 + choice % 5;
        code.first = choice / 5 % 4 * 2;
        code.is_signed = choice >= 40;
        assert_equals_reference(decoded, IG_U8, IG_DIMS(9, 64 + 7 * choice));
    }
    if (ig_widest_isa() == IG_ISA_BASELINE) return;
    code.is_joined = false;
    code.bits = 3;
    code.first = 2;
    char *listing;
    FILE *stream = open_memstream(&listing, &(size_t){0});
    ig_tensor *result = decoded(input(IG_U8, IG_DIMS(9, 640)));
    assert_int_equal(ig_write_kernels(&result, 1, stream), IG_OK);
    fclose(stream);
    assert_int_equal(count_in(listing, "vdivps"), 1);
    assert_true(count_in(listing, "vpermd") > 1);
    free(listing);
}

static ig_tensor *search_beside_a_sum(ig_tensor *bytes) {
    ig_tensor *x = ig_cast(bytes, IG_F32);
    assert_int_equal(evaluate(x), IG_OK);
    return ig_argmax(ig_add(x, ig_sum_dim(x, 1, IG_F32)), 1);
}

static void a_search_shares_a_kernel_with_a_float_sum(void **state) {
    (void)state;
    for (int64_t width = 40; width <= 640; width *= 2)
        assert_equals_reference(search_beside_a_sum, IG_U8, IG_DIMS(50, width));
}

static void weights_that_many_products_share_go_to_the_library(void **state) {
    (void)state;
    ig_tensor *weights = ig_mul_scalar(ig_cast(input(IG_I8, IG_DIMS(128, 128)), IG_F32), 0.01);
    ig_tensor *x = ig_ones(cpu, IG_F32, IG_DIMS(1, 128));
    for (int step = 0; step < 12; step++) x = ig_matmul(x, weights, IG_F32);
    assert_in_range(count_in(plan_for(x), ": matmul"), 8, 12);
}

static int layout;

/* Each f16 once, as a dense, strided, repeated or computed operand. */
static ig_tensor *widened_halves(ig_tensor *x) {
    ig_tensor *bits = ig_cast(ig_arange(ig_device_of(x), IG_I32, 0, 3 * 21846, 1), IG_U16);
    ig_tensor *halves = ig_reshape(ig_bitcast(bits, IG_F16), IG_DIMS(-1, 3, 1));
    if (layout) assert_int_equal(evaluate(halves), IG_OK);
    if (layout == 2) halves = ig_swap_dims(halves, 0, 1);
    if (layout == 3) halves = ig_expand(halves, IG_DIMS(-1, -1, 19));
    if (layout == 4) halves = ig_flip(halves, IG_DIMS(0));
    return ig_bitwise_not(ig_bitcast(ig_cast(halves, IG_F32), IG_U32));
}

static void every_half_is_widened_exactly(void **state) {
    (void)state;
    for (layout = 0; layout < 5; layout++)
        assert_equals_reference(widened_halves, IG_U8, IG_DIMS(1));
    layout = 1;
    const uint32_t *inverted = ig_data(widened_halves(input(IG_U8, IG_DIMS(1))), IG_U32, NULL);
    assert_non_null(inverted);
    static const uint32_t known[][2] = {{0x0001, 0x33800000}, {0x3C00, 0x3F800000},
                                        {0x7BFF, 0x477FE000}, {0x8000, 0x80000000},
                                        {0xFC00, 0xFF800000}, {0x7C01, 0x7FC02000}};
    for (size_t k = 0; k < COUNT_OF(known); k++)
        assert_int_equal(~inverted[known[k][0]], known[k][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(weights_that_serve_few_rows_are_never_stored),
        RUNTIME_TEST(weights_that_serve_many_rows_are_stored_as_they_lie),
        RUNTIME_TEST(a_long_row_is_summed_in_segments_of_whole_blocks),
        RUNTIME_TEST(layers_of_any_shape_are_right),
        RUNTIME_TEST(blocks_of_two_levels_store_no_cat),
        RUNTIME_TEST(sums_across_rows_add_several_terms_at_once_and_only_a_matmul_fuses),
        RUNTIME_TEST(a_scaled_sum_of_columns_shares_its_kernel),
        RUNTIME_TEST(a_sum_of_products_stores_no_cat),
        RUNTIME_TEST(float_sums_have_the_same_bits_in_emitted_code),
        RUNTIME_TEST(negative_zeros_add_up_to_a_positive_one),
        RUNTIME_TEST(a_function_of_a_few_bits_is_looked_up),
        RUNTIME_TEST(a_search_shares_a_kernel_with_a_float_sum),
        RUNTIME_TEST(weights_that_many_products_share_go_to_the_library),
        RUNTIME_TEST(every_half_is_widened_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
