/* Bad arguments: each is refused with a message that names the op and the cause, and leaves
 * nothing behind. */
#include <math.h>
#include <string.h>

#include "graph/core/graph.h"
#include "tests/support/devices.h"

static size_t held_before;

static void prepare(void) {
    ig_error_clear();
    held_before = ig_graph_of(context)->held_count;
}

static void check_refusal(const ig_tensor *result, const char *op, const char *cause) {
    const char *message = ig_error_message();
    size_t length = strlen(op);
    if (strncmp(message, op, length) != 0 || message[length] != ':' || !strstr(message, cause) ||
        !strchr(message, ';'))
        fail_msg("\"%s\" is not \"%s: ...%s...\" with a mend", message, op, cause);
    assert_null(result);
    assert_int_equal(ig_error_status(), IG_BAD_ARGUMENT);
    assert_int_equal(ig_graph_of(context)->held_count, held_before);
}

#define REFUSED(cause, op, ...) (prepare(), check_refusal(ig_##op(__VA_ARGS__), #op, cause))
#define ZEROS(dtype, ...) ig_zeros(device, dtype, IG_DIMS(__VA_ARGS__))

static const int64_t MOST = (int64_t)1 << 40;

static void creation(void **state) {
    (void)state;
    REFUSED("3 is not a dtype", zeros, device, (ig_dtype)3, IG_DIMS(1));
    REFUSED("[2, -1]", ones, device, IG_I8, IG_DIMS(2, -1));
    REFUSED("rank 9", empty, device, IG_I8, (ig_dims){.rank = 9});
    REFUSED("2^40", zeros, device, IG_I8, IG_DIMS(MOST, 0, 2));
    REFUSED("2^40", zeros, device, IG_I8, IG_DIMS(4, (int64_t)1 << 62));
    REFUSED("u8 cannot hold 256", full, device, IG_U8, IG_NO_DIMS, 256);
    REFUSED("bool cannot hold 2", full, device, IG_BOOL, IG_NO_DIMS, 2);
    REFUSED("f32 cannot hold", full, device, IG_F32, IG_NO_DIMS, 1e39);
    REFUSED("0.5 is not a whole", full, device, IG_I32, IG_NO_DIMS, 0.5);
    REFUSED("nan is not a whole", full, device, IG_I32, IG_NO_DIMS, NAN);
    REFUSED("step is 0", arange, device, IG_I32, 0, 3, 0);
    REFUSED("u8 cannot hold", arange, device, IG_U8, 0, 257, 1);
    REFUSED("i64 cannot hold", arange, device, IG_I64, 0, INFINITY, 1);
    REFUSED("u8 cannot hold", arange, device, IG_U8, 0, 1e300, 1e299);
    REFUSED("i64 cannot hold", arange, device, IG_I64, 1e300, 2e300, 1);
    REFUSED("2^40", arange, device, IG_I64, INT64_MAX, INT64_MIN, -1);
    REFUSED("cannot be f16", random, device, IG_F16, IG_NO_DIMS, 1);
    REFUSED("[3, 3)", random_uniform, device, IG_U8, IG_NO_DIMS, 3, 3, 1);
    REFUSED("[0, 257)", random_uniform, device, IG_U8, IG_NO_DIMS, 0, 257, 1);
    REFUSED("nan", random_bernoulli, device, IG_U8, IG_NO_DIMS, NAN, 1);
    REFUSED("deviation -1", random_normal, device, IG_U8, IG_NO_DIMS, 0, -1, 1);
}

static void elementwise(void **state) {
    (void)state;
    ig_tensor *x = ZEROS(IG_U8, 2, 3), *wide = ZEROS(IG_I32, 2, 3), *row = ZEROS(IG_U8, 2);
    ig_tensor *mask = ZEROS(IG_BOOL, 3), *real = ZEROS(IG_F16, 3);
    ig_tensor *tall = ZEROS(IG_U8, MOST, 1);
    REFUSED("u8 [2, 3] and i32 [2, 3]", add, x, wide);
    REFUSED("[2, 3] and [2]", mul, x, row);
    REFUSED("2^40", sub, tall, row);
    REFUSED("not bool [3]", add, mask, mask);
    REFUSED("not bool [3]", minimum_scalar, mask, 1);
    REFUSED("not f16 [3]", neg, real);
    REFUSED("u8 cannot hold -1", add_scalar, x, -1);
    REFUSED("i32 cannot hold 18446744073709551615", mul_scalar, wide, UINT64_MAX);
    REFUSED("u8 cannot hold -129", bitwise_and_scalar, x, -129);
    REFUSED("bool cannot hold -1", bitwise_or_scalar, mask, -1);
    REFUSED("u8 cannot hold 300", scalar_sub, 300, x);
    REFUSED("2.5", greater_scalar, x, 2.5);
    REFUSED("divisor", floor_div_scalar, x, 0);
    REFUSED("exponent", powi_scalar, wide, -1);
    REFUSED("amount", bitwise_left_shift_scalar, x, INFINITY);
    REFUSED("min 2 is above max 1", clamp, x, 2, 1);
    REFUSED("u8 cannot hold -1", clamp, x, -5, -1);
    REFUSED("u8 cannot hold 256", clamp_min, x, 256);
    REFUSED("the mask is u8", mask_fill, x, x, 1);
    REFUSED("[2] and [3]", mask_where, row, mask, row);
    REFUSED("not a dtype", cast, x, (ig_dtype)1);
}

static void fixed_point_and_bits(void **state) {
    (void)state;
    ig_tensor *x = ZEROS(IG_I8, 2, 3), *row = ZEROS(IG_I8, 2), *wide = ZEROS(IG_I64, 3);
    ig_tensor *real = ZEROS(IG_F32, 3), *mask = ZEROS(IG_BOOL, 3), *bytes = ZEROS(IG_U8, 3);
    ig_tensor *point = ig_zeros(device, IG_I32, IG_NO_DIMS), *large = ZEROS(IG_U16, MOST);
    REFUSED("not f32 [3]", mul_high, real, real);
    REFUSED("u8 cannot hold 256", mul_high_scalar, bytes, 256);
    REFUSED("not bool [3]", rounding_right_shift, mask, mask);
    REFUSED("different dtypes", rounding_right_shift, x, wide);
    REFUSED("not f32 [3]", rounding_right_shift_scalar, real, 1);
    REFUSED("amount", rounding_right_shift_scalar, x, -1);
    REFUSED("i8, i16 or i32, not i64 [3]", rounding_doubling_mul, wide, wide);
    REFUSED("i8 [2, 3] and u8 [3]", rounding_doubling_mul, x, bytes);
    REFUSED("[2, 3] and [2]", rounding_doubling_mul, x, row);
    REFUSED("not u8 [3]", rounding_doubling_mul_scalar, bytes, 1);
    REFUSED("i8 cannot hold 128", rounding_doubling_mul_scalar, x, 128);
    REFUSED("not a dtype", cast_saturating, x, (ig_dtype)1);
    REFUSED("not a dtype", bitcast, x, (ig_dtype)1);
    REFUSED("i8 [2, 3] does not make whole elements of u16", bitcast, x, IG_U16);
    REFUSED("unsqueeze", bitcast, point, IG_U8);
    REFUSED("2^40", bitcast, large, IG_U8);
}

static void operands_share_a_device_and_a_context(void **state) {
    (void)state;
    ig_context *other = ig_context_new();
    ig_tensor *x = ZEROS(IG_U8, 1, 1);
    ig_tensor *on_cpu = ig_zeros(ig_device_get(context, "cpu"), IG_U8, IG_DIMS(1, 1));
    ig_tensor *foreign = ig_zeros(ig_device_get(other, "reference"), IG_U8, IG_DIMS(1, 1));
    REFUSED("ig_to_device", add, x, on_cpu);
    REFUSED("ig_to_device", gather, x, 0, on_cpu);
    REFUSED("two contexts", matmul, x, foreign, IG_I32);
    REFUSED("two contexts", stack, 0, (ig_tensor *[]){x, foreign}, 2);
    ig_context_free(other);
}

static void shapes(void **state) {
    (void)state;
    ig_tensor *x = ZEROS(IG_U8, 2, 3), *row = ZEROS(IG_U8, 2), *none = ZEROS(IG_U8, 0);
    ig_tensor *deep = ZEROS(IG_U8, 1, 1, 1, 1, 1, 1, 1, 1), *large = ZEROS(IG_U8, MOST);
    REFUSED("u8 [2, 3] cannot take shape [4, -1]", reshape, x, IG_DIMS(4, -1));
    REFUSED("[-1, -1]", reshape, x, IG_DIMS(-1, -1));
    REFUSED("any size", reshape, none, IG_DIMS(0, -1));
    REFUSED("u8 [2, 3] does not broadcast to [3]", expand, x, IG_DIMS(3));
    REFUSED("negative", expand, row, IG_DIMS(-1, 2));
    REFUSED("size 1", squeeze, x, 0);
    REFUSED("rank 9", unsqueeze, deep, 0);
    REFUSED("named twice", flip, x, IG_DIMS(1, -1));
    REFUSED("leaves out", permute, x, IG_DIMS(1));
    REFUSED("dim -3", swap_dims, x, 0, -3);
    REFUSED("step", slice_dim, x, 0, 0, 1, 0);
    REFUSED("2 ranges", slice, row, IG_SLICES({0, 1, 1}, {0, 1, 1}));
    REFUSED("u8 [2] does not broadcast to [1, 3]", slice_assign, x, IG_SLICES({0, 1, 1}), row);
    REFUSED("size 0", unfold, x, 0, 0, 1);
    REFUSED("rank 9", unfold, deep, 0, 1, 1);
    REFUSED("2^40", unfold, large, 0, MOST / 2, 1);
    REFUSED("-1 times", repeat_dim, x, 0, -1);
    REFUSED("times", repeat_dim, x, 0, INT64_MAX);
    REFUSED("0 tensors", cat, 0, NULL, 0);
    REFUSED("tensor 1 is u8 [2]", cat, 0, (ig_tensor *[]){x, row}, 2);
    REFUSED("2^40", stack, 0, (ig_tensor *[]){large, large}, 2);
    REFUSED("dim 3", stack, 3, (ig_tensor *[]){x, x}, 2);
    REFUSED("1 widths", pad_edge, x, IG_DIMS(1), IG_DIMS(1, 1));
    REFUSED("negative", pad, row, IG_DIMS(-1), IG_DIMS(1), 0);
    REFUSED("2^40", pad, row, IG_DIMS(INT64_MAX), IG_DIMS(INT64_MAX), 0);
    REFUSED("no elements", pad_wrap, none, IG_DIMS(1), IG_DIMS(0));
    REFUSED("no elements", pad_reflect, none, IG_DIMS(0), IG_DIMS(1));

    ig_tensor *parts[] = {x, x};
    prepare();
    assert_int_equal(ig_split(x, 1, (int64_t[]){1, 1}, 2, parts), IG_BAD_ARGUMENT);
    check_refusal(parts[1], "split", "add up to 2");
}

static void reductions_and_order(void **state) {
    (void)state;
    ig_tensor *x = ZEROS(IG_U8, 2, 3), *none = ZEROS(IG_U8, 2, 0), *row = ZEROS(IG_U8, 3);
    ig_tensor *mask = ZEROS(IG_BOOL, 3), *real = ZEROS(IG_F16, 3), *indices = x;
    ig_tensor *point = ig_zeros(device, IG_U8, IG_NO_DIMS), *column = ZEROS(IG_U8, 3, 1);
    ig_tensor *two = ZEROS(IG_U8, 2, 1, 1), *three = ZEROS(IG_U8, 3, 1, 1);
    REFUSED("dim 68", sum_dim, x, IG_I64, (ig_dtype)1);
    REFUSED("cannot be bool", sum, mask, IG_BOOL);
    REFUSED("not f16 [3]", cumsum, real, 0, IG_I64);
    REFUSED("not bool [3]", mean, mask);
    REFUSED("no elements", max, none);
    REFUSED("no elements", argmin, none, -1);
    REFUSED("named twice", any_dims, x, IG_DIMS(0, 0));
    REFUSED("unsqueeze", cummax, point, 0);
    REFUSED("no elements", max_dim_with_indices, none, 1, &indices);
    assert_null(indices);
    REFUSED("indices is NULL", sort_with_indices, x, 0, IG_ASCENDING, NULL);
    REFUSED("not an order", sort, x, 0, (ig_order)2);
    REFUSED("k is 4", topk, x, 1, 4);
    REFUSED("k is -1", bottomk, x, 1, -1);
    REFUSED("cannot search", searchsorted, x, column, IG_LEFT);
    REFUSED("not f16 [3]", unique, real);
    REFUSED("inverse is NULL", unique_with_inverse, x, NULL);
    REFUSED("rank 1", find, x, x);
    REFUSED("not f16 [3]", find, real, real);
    REFUSED("no keys", lexsort, &row, NULL, 0);
    REFUSED("one length", lexsort, (ig_tensor *[]){row, x}, NULL, 2);
    REFUSED("not an order", lexsort, &row, &(ig_order){(ig_order)2}, 1);
    REFUSED("rank 2", matmul, x, row, IG_I32);
    REFUSED("columns", matmul, x, x, IG_I32);
    REFUSED("leading", matmul, two, three, IG_I32);
}

static void indexing(void **state) {
    (void)state;
    ig_tensor *x = ZEROS(IG_U8, 2, 3), *tall = ZEROS(IG_U8, 3, 1), *row = ZEROS(IG_U8, 2);
    ig_tensor *mask = ZEROS(IG_BOOL, 2), *real = ZEROS(IG_F16, 2);
    ig_tensor *deep = ZEROS(IG_U8, 1, 1, 1, 1, 1, 1, 1, 1), *large = ZEROS(IG_U8, 1, MOST);
    REFUSED("indices are bool", select, x, 0, mask);
    REFUSED("rank 9", select, x, 0, deep);
    REFUSED("2^40", select, x, 0, large);
    REFUSED("u8 [2] does not broadcast to [2, 3, 3]", select_add, x, 0, x, row);
    REFUSED("indices u8 [3, 1]", gather, x, 1, tall);
    REFUSED("u8 [2] does not broadcast to [2, 3]", scatter_add, x, 0, x, row);
    REFUSED("not f16", select_add, real, 0, row, real);
    REFUSED("not an update", scatter, x, 0, x, x, (ig_update)4);
    REFUSED("coordinates", gather_nd, x, x);
    REFUSED("different dtypes", scatter_nd, x, row, real, IG_UPDATE_SET);
    REFUSED("negative", bincount, x, -1);
    REFUSED("[2, 3] and [2]", mask_select, x, mask);
    REFUSED("counts u8 [2]", repeat_each, x, 1, row);
    REFUSED("bool [2]", repeat_each, x, 0, mask);
}

static void null_keeps_the_first_error(void **state) {
    (void)state;
    REFUSED("NULL", neg, NULL);
    ig_tensor *x = ZEROS(IG_U8, 1), *indices = x, *lost = ig_div_scalar(x, 0);
    ig_tensor *results[] = {ig_add(x, lost),
                            ig_add(lost, x),
                            ig_clamp(lost, 0, 1),
                            ig_cast(lost, IG_I8),
                            ig_cast_saturating(lost, IG_I8),
                            ig_bitcast(lost, IG_I8),
                            ig_rounding_right_shift(x, lost),
                            ig_rounding_doubling_mul_scalar(lost, 1),
                            ig_mask_where(x, lost, x),
                            ig_zeros(NULL, IG_I8, IG_NO_DIMS),
                            ig_random(NULL, IG_I8, IG_NO_DIMS, 0),
                            ig_flip(lost, IG_NO_DIMS),
                            ig_roll(lost, 0, 1),
                            ig_pad(lost, IG_NO_DIMS, IG_NO_DIMS, 0),
                            ig_stack(0, (ig_tensor *[]){x, lost}, 2),
                            ig_sum(lost, IG_I8),
                            ig_matmul(x, lost, IG_I8),
                            ig_topk_with_indices(lost, 0, 1, &indices),
                            ig_searchsorted(x, lost, IG_LEFT),
                            ig_scatter_add(x, 0, x, lost),
                            ig_gather_nd(x, lost),
                            ig_nonzero(lost),
                            ig_retain(lost),
                            ig_name(lost, "a")};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) assert_null(results[i]);
    assert_null(indices);
    assert_int_equal(ig_split(lost, 0, (int64_t[]){1}, 1, &indices), IG_BAD_ARGUMENT);
    assert_non_null(strstr(ig_error_message(), "div_scalar: "));
}

static void extreme_arguments_that_are_valid(void **state) {
    (void)state;
    ig_tensor *x = ig_arange(device, IG_U64, 3, -1, -1);
    ig_tensor *parts[] = {
        ig_slice_dim(x, 0, INT64_MIN, INT64_MAX, INT64_MIN),
        ig_slice_dim(x, 0, 1, IG_END, INT64_MAX),
        ig_squeeze(ig_unfold(x, 0, 1, INT64_MAX), 1),
        ig_arange(device, IG_U64, 1, 0x1p64, UINT64_MAX - 1),
        ig_arange(device, IG_U64, -5, -9, 1),
        ig_sum(ig_clamp(x, -INFINITY, 1e300), IG_U64),
        ig_sum(ig_powi_scalar(x, 1e300), IG_U64),
        ig_sum(ig_bitwise_left_shift_scalar(x, UINT64_MAX - 62), IG_U64),
    };
    uint64_t expected[] = {0, 2, 3, 1, UINT64_MAX, 6, 2, 12}, actual[8];
    ig_tensor *joined = ig_cat(0, parts, sizeof parts / sizeof *parts);
    assert_int_equal(ig_read(joined, IG_U64, actual, sizeof actual), IG_OK);
    assert_memory_equal(actual, expected, sizeof actual);
}

static void a_fault_names_the_public_op(void **state) {
    (void)state;
    ig_tensor *x = ig_ones(device, IG_U8, IG_DIMS(1));
    assert_null(ig_data(ig_gather_nd(x, x), IG_U8, NULL));
    assert_non_null(strstr(ig_error_message(), "gather_nd"));
    assert_null(ig_nonzero(ig_scalar_div(1, ig_sub(x, x))));
    assert_int_equal(ig_error_status(), IG_DATA_FAULT);
    assert_non_null(strstr(ig_error_message(), "scalar_div"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(creation),
        DEVICE_TEST(elementwise),
        DEVICE_TEST(fixed_point_and_bits),
        DEVICE_TEST(operands_share_a_device_and_a_context),
        DEVICE_TEST(shapes),
        DEVICE_TEST(reductions_and_order),
        DEVICE_TEST(indexing),
        DEVICE_TEST(null_keeps_the_first_error),
        DEVICE_TEST(extreme_arguments_that_are_valid),
        DEVICE_TEST(a_fault_names_the_public_op),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
