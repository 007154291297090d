/* Which matmuls are given f16 or bf16 as they are, on a GPU. */
#include "exec/gpu/gpu.h"
#include "tests/support/programs.h"

static ig_tensor *stored(ig_dtype dtype, ig_dims shape) {
    ig_tensor *x = ig_cast(input(IG_U8, shape), dtype);
    assert_int_equal(evaluate(x), IG_OK);
    return x;
}

static ig_tensor *square(ig_dtype dtype) { return stored(dtype, IG_DIMS(128, 128)); }

/* `narrow` operands are f16 or bf16, and the product is made in so many steps. */
static void assert_plan(ig_tensor *result, int narrow, int steps) {
    ig_target target = IG_GPU_TARGET;
    target.gpu = (ig_gpu_target){.compute_units = 132};
    const char *plan = pass_text(&result, 1, &target, IG_PASS_MEMORY);
    if (count_in(plan, "f16 b") != narrow || count_in(plan, "\nstep ") != steps)
        fail_msg("%s", plan);
}

static void both_kinds_are_read_in_place(void **state) {
    (void)state;
    for (ig_dtype dtype = IG_F16; dtype <= IG_BF16; dtype++) {
        ig_tensor *x = square(dtype), *y = square(dtype);
        assert_plan(ig_matmul(x, ig_swap_dims(y, 0, 1), IG_F32), 2, 1);
        ig_tensor *part = ig_slice_dim(ig_swap_dims(ig_cast(y, IG_F32), 0, 1), 1, 8, 48, 1);
        assert_plan(ig_matmul(ig_cast(x, IG_F32), part, IG_F32), 2, 1);
    }
}

static void a_computed_operand_is_stored_narrow(void **state) {
    (void)state;
    ig_tensor *hidden = ig_cast(ig_matmul(square(IG_F16), square(IG_F16), IG_F32), IG_F16);
    assert_plan(ig_matmul(hidden, square(IG_F16), IG_F32), 4, 3);
}

static void single_rows_of_a_batch_count_together(void **state) {
    (void)state;
    assert_plan(ig_matmul(stored(IG_BF16, IG_DIMS(40, 1, 128)), square(IG_BF16), IG_F32), 2, 1);
}

static void each_operand_is_taken_on_its_own(void **state) {
    (void)state;
    assert_plan(ig_matmul(square(IG_F16), square(IG_BF16), IG_F32), 2, 1);
    assert_plan(ig_matmul(square(IG_F32), square(IG_F16), IG_F32), 1, 1);
}

static void a_convolution_reads_them_through_its_pad(void **state) {
    (void)state;
    ig_tensor *x = stored(IG_F16, IG_DIMS(20, 20, 16)), *w = stored(IG_F16, IG_DIMS(3, 3, 16, 32));
    ig_windows same = {.before = IG_DIMS(1, 1), .after = IG_DIMS(1, 1)};
    assert_plan(ig_conv(x, w, same, 1, IG_F32), 2, 1);
}

static void other_products_are_widened(void **state) {
    (void)state;
    ig_tensor *x = square(IG_F16), *tiny = stored(IG_F16, IG_DIMS(3, 10, 10));
    assert_plan(ig_matmul(x, x, IG_F64), 0, 2);
    assert_plan(ig_matmul(tiny, tiny, IG_F32), 0, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(both_kinds_are_read_in_place),
        RUNTIME_TEST(a_computed_operand_is_stored_narrow),
        RUNTIME_TEST(single_rows_of_a_batch_count_together),
        RUNTIME_TEST(each_operand_is_taken_on_its_own),
        RUNTIME_TEST(a_convolution_reads_them_through_its_pad),
        RUNTIME_TEST(other_products_are_widened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
