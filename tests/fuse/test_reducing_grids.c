/* How a GPU is given reductions, and products that are planned as reductions. */
#include "exec/gpu/gpu.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"

static ig_tensor *input(ig_dtype dtype, ig_dims shape) {
    ig_tensor *x = ig_add_scalar(ig_zeros(cpu, dtype, shape), 1);
    assert_int_equal(evaluate(x), IG_OK);
    return x;
}

static const char *plan_for_gpu(ig_tensor *tensor) {
    ig_target target = IG_GPU_TARGET;
    target.gpu = (ig_gpu_target){.compute_units = 132, .doubles = true};
    return plan_text(tensor, &target);
}

static void assert_one_step(ig_tensor *tensor, const char *part) {
    const char *text = plan_for_gpu(tensor);
    if (!strstr(text, part) || strstr(text, "step 2")) fail_msg("not only\n%s\nin\n%s", part, text);
}

static ig_tensor *product(int64_t rows, int64_t depth, int64_t columns) {
    return ig_matmul(input(IG_F32, IG_DIMS(rows, depth)), input(IG_F32, IG_DIMS(depth, columns)),
                     IG_F32);
}

static void thin_and_tiny_products_fuse_as_reductions(void **state) {
    (void)state;
    assert_one_step(ig_exp(product(1, 1024, 2048)), "step 1: reduce");
    assert_one_step(ig_exp(product(40, 64, 100)), "step 1: reduce");
    assert_non_null(strstr(plan_for_gpu(product(40, 640, 1000)), "step 1: matmul"));
}

static void rows_that_share_weights_are_neighbours(void **state) {
    (void)state;
    ig_tensor *blocks = ig_mul(ig_cast(input(IG_I8, IG_DIMS(512, 128, 32)), IG_F32),
                               input(IG_F32, IG_DIMS(512, 128, 1)));
    ig_tensor *weights = ig_swap_dims(ig_reshape(blocks, IG_DIMS(512, 4096)), 0, 1);
    assert_one_step(ig_matmul(input(IG_F32, IG_DIMS(3, 4096)), weights, IG_F32),
                    "reduce over i < 512, j < 3, row k < 128, row l < 32");
}

static void long_rows_of_narrow_weights_share_their_wider_operand(void **state) {
    (void)state;
    ig_tensor *weights = input(IG_I8, IG_DIMS(8192, 8192));
    assert_one_step(ig_matmul(weights, input(IG_I64, IG_DIMS(8192, 1)), IG_I64), "i < 2048, row");
    assert_one_step(ig_matmul(weights, input(IG_I32, IG_DIMS(8192, 1)), IG_I32), "i < 8192, row");
}

static void a_growing_row_keeps_its_lanes(void **state) {
    (void)state;
    for (int64_t length = 316; length <= 324; length++)
        assert_one_step(ig_softmax(input(IG_F32, IG_DIMS(9, length)), -1), "vectors of 1,");
    assert_one_step(ig_softmax(input(IG_F32, IG_DIMS(576)), -1), "vectors of 4, subgroups of 256");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(thin_and_tiny_products_fuse_as_reductions),
        RUNTIME_TEST(rows_that_share_weights_are_neighbours),
        RUNTIME_TEST(long_rows_of_narrow_weights_share_their_wider_operand),
        RUNTIME_TEST(a_growing_row_keeps_its_lanes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
