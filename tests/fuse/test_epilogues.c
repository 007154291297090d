/* What the planner gives a GPU's matmul: windows, and the maps that run on its sums. */
#include "exec/gpu/gpu.h"
#include "tests/support/programs.h"

static const char *gpu_plan(ig_tensor *const *results, size_t count) {
    ig_target target = IG_GPU_TARGET;
    target.gpu.compute_units = 132;
    return pass_text(results, count, &target, IG_PASS_MEMORY);
}

static void assert_steps(ig_tensor *result, int steps, int epilogues) {
    const char *plan = gpu_plan(&result, 1);
    if (count_in(plan, "\nstep ") != steps || count_in(plan, ": epilogue, map") != epilogues)
        fail_msg("%s", plan);
}

static ig_tensor *product(int64_t rows, int64_t columns) {
    return ig_matmul(input(IG_U8, IG_DIMS(rows, 256)), input(IG_I8, IG_DIMS(256, columns)), IG_I32);
}

static ig_tensor *requantised(ig_tensor *sums) {
    ig_tensor *bias = input(IG_I32, IG_DIMS(ig_shape(sums).values[ig_shape(sums).rank - 1]));
    return ig_cast_saturating(ig_bitwise_right_shift_scalar(ig_add(sums, bias), 9), IG_U8);
}

static ig_tensor *convolved(ig_tensor *x) {
    ig_windows same = {.before = IG_DIMS(1, 1), .after = IG_DIMS(1, 1)};
    return ig_conv(x, input(IG_I8, IG_DIMS(3, 3, 32, 32)), same, 1, IG_I32);
}

static void a_layer_stores_no_pad_no_windows_and_no_sums(void **state) {
    (void)state;
    ig_tensor *y = requantised(convolved(input(IG_U8, IG_DIMS(20, 30, 32))));
    assert_steps(y, 2, 1);
    const char *plan = gpu_plan(&y, 1);
    assert_int_equal(count_in(plan, "fill("), 2);
    assert_int_equal(count_in(plan, "i32[19200] in windows of 4"), 1);
    assert_int_equal(count_in(plan, "grid: vectors of 4"), 1);
}

static void windows_are_copied_only_where_that_is_quicker(void **state) {
    (void)state;
    assert_steps(convolved(input(IG_I16, IG_DIMS(20, 30, 32))), 1, 0);
    assert_steps(convolved(input(IG_I16, IG_DIMS(60, 60, 32))), 2, 0);
    assert_steps(convolved(ig_cast(input(IG_U8, IG_DIMS(60, 60, 32)), IG_I32)), 1, 0);
    for (int64_t outputs = 128; outputs <= 256; outputs *= 2) {
        ig_tensor *x = input(IG_U8, IG_DIMS(200, 200, 64));
        ig_tensor *weights = input(IG_I8, IG_DIMS(3, 3, 64, outputs));
        assert_steps(ig_conv(x, weights, (ig_windows){0}, 1, IG_I32), outputs < 256 ? 1 : 2, 0);
    }
}

static void what_a_stencil_would_compute_again_becomes_an_epilogue(void **state) {
    (void)state;
    ig_tensor *y = requantised(product(100, 48));
    assert_steps(ig_maximum(ig_slice_dim(y, 0, 0, -1, 1), ig_slice_dim(y, 0, 1, IG_END, 1)), 3, 1);
}

static void rows_that_one_kernel_revisits_stay_in_it(void **state) {
    (void)state;
    assert_steps(ig_softmax(ig_cast(product(100, 48), IG_F32), -1), 2, 0);
}

static void a_map_follows_the_later_of_two_matmuls(void **state) {
    (void)state;
    ig_tensor *first = product(100, 48), *second = product(100, 48);
    assert_steps(ig_add(first, second), 3, 1);
}

static void a_matmul_waits_for_its_epilogue(void **state) {
    (void)state;
    ig_tensor *sums = product(100, 48);
    assert_steps(ig_add(sums, ig_sort(input(IG_I32, IG_DIMS(48)), 0, IG_ASCENDING)), 3, 1);
}

static void sums_that_are_needed_otherwise_are_stored(void **state) {
    (void)state;
    ig_tensor *sums = product(64, 64), *both[] = {sums, requantised(sums)};
    assert_int_equal(count_in(gpu_plan(both, 2), "epilogue"), 0);
    assert_steps(ig_add(sums, ig_swap_dims(sums, 0, 1)), 2, 0);
    assert_steps(ig_neg(ig_flip(sums, IG_DIMS(0))), 2, 0);
    assert_steps(ig_neg(ig_slice_dim(sums, 0, 0, 63, 1)), 2, 0);
    assert_steps(ig_add(sums, input(IG_I32, IG_DIMS(2, 64, 64))), 2, 0);
    assert_steps(ig_sum_dim(sums, 0, IG_I32), 2, 0);
}

static void only_a_small_epilogue_transposes(void **state) {
    (void)state;
    assert_steps(ig_swap_dims(requantised(product(100, 48)), 0, 1), 2, 1);
    assert_steps(ig_swap_dims(requantised(product(1000, 480)), 0, 1), 2, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_layer_stores_no_pad_no_windows_and_no_sums),
        RUNTIME_TEST(windows_are_copied_only_where_that_is_quicker),
        RUNTIME_TEST(what_a_stencil_would_compute_again_becomes_an_epilogue),
        RUNTIME_TEST(rows_that_one_kernel_revisits_stay_in_it),
        RUNTIME_TEST(a_map_follows_the_later_of_two_matmuls),
        RUNTIME_TEST(a_matmul_waits_for_its_epilogue),
        RUNTIME_TEST(sums_that_are_needed_otherwise_are_stored),
        RUNTIME_TEST(only_a_small_epilogue_transposes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
