/* Functions of a narrow integer, as tables. */
#include "tests/support/noise.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"

enum { COUNT = 1 << 13, PIECE = 2 };

static ig_tensor *gamma_curve(ig_tensor *x) {
    ig_tensor *level = ig_pow_scalar(ig_div_scalar(ig_cast(x, IG_F32), 255), 0.45);
    return ig_cast(ig_mul_scalar(level, 255), IG_U8);
}

static ig_tensor *linear_light(ig_tensor *x) {
    return ig_add_scalar(ig_pow_scalar(ig_cast(ig_div_scalar(x, 3), IG_F64), 2.2), 1);
}

static ig_tensor *quantised_swish(ig_tensor *x) {
    float number = 0.04F;
    ig_tensor *scale = ig_from_data(cpu, IG_F32, IG_NO_DIMS, &number, sizeof number);
    ig_tensor *real = ig_mul(ig_cast(x, IG_F32), scale);
    return ig_cast(ig_round(ig_div(ig_mul(real, ig_sigmoid(real)), scale)), IG_I8);
}

/* Its argument has 24 values. */
static ig_tensor *of_a_wide_argument(ig_tensor *x) {
    ig_tensor *few = ig_sub_scalar(ig_remainder_scalar(ig_cast(x, IG_I64), 24), 900);
    return ig_greater(ig_sin(ig_cast(few, IG_F32)), ig_cos(ig_cast(few, IG_F32)));
}

static bool is_tabulated(ig_tensor *y) {
    ig_backend *backend = ig_backend_of(cpu);
    ig_target target = ig_target_of(backend->executor, backend->plans.settings, backend->state);
    return count_in(plan_text(y, &target), "gather") > 0;
}

/* A few elements at a time are computed directly. */
static void assert_table_agrees(ig_tensor *(*function)(ig_tensor *), ig_dtype dtype) {
    ig_tensor *x = noise_tensor(cpu, dtype, IG_DIMS(COUNT), 1, 0), *y = function(x);
    assert_true(is_tabulated(y));
    const char *whole = ig_data(y, ig_dtype_of(y), NULL);
    assert_non_null(whole);
    for (int first = 0; first + PIECE <= COUNT; first += 7 * PIECE) {
        size_t bytes;
        ig_tensor *part = function(ig_slice_dim(x, 0, first, first + PIECE, 1));
        assert_false(first == 0 && is_tabulated(part));
        const void *direct = ig_data(part, ig_dtype_of(y), &bytes);
        assert_memory_equal(whole + first * ig_dtype_size(ig_dtype_of(y)), direct, bytes);
    }
}

static void a_table_gives_the_bits_of_its_function(void **state) {
    (void)state;
    for (ig_jit jit = IG_JIT_OFF; jit <= IG_JIT_EAGER; jit += IG_JIT_EAGER) {
        assert_int_equal(ig_set_jit(context, jit), IG_OK);
        assert_table_agrees(gamma_curve, IG_U8);
        assert_table_agrees(gamma_curve, IG_I8);
        assert_table_agrees(linear_light, IG_U8);
        assert_table_agrees(quantised_swish, IG_I8);
        assert_table_agrees(of_a_wide_argument, IG_I32);
    }
}

static void what_is_cheap_wide_or_can_fault_is_computed(void **state) {
    (void)state;
    ig_tensor *x = noise_tensor(cpu, IG_U8, IG_DIMS(COUNT), 1, 0);
    ig_tensor *other = noise_tensor(cpu, IG_U8, IG_DIMS(COUNT), 2, 0);
    assert_false(is_tabulated(ig_div_scalar(ig_mul_scalar(x, 3), 7)));
    assert_false(is_tabulated(ig_exp(ig_cast(x, IG_F32))));
    assert_false(is_tabulated(gamma_curve(ig_add(ig_cast(x, IG_I32), ig_cast(other, IG_I32)))));
    ig_tensor *odd = ig_bitwise_or_scalar(x, 1), *zero = ig_sub(x, x);
    assert_int_equal(evaluate(odd), IG_OK);
    assert_int_equal(evaluate(gamma_curve(ig_scalar_div(200, odd))), IG_OK);
    assert_fails(evaluate(gamma_curve(ig_scalar_div(200, zero))), IG_DATA_FAULT, "div");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_table_gives_the_bits_of_its_function),
        RUNTIME_TEST(what_is_cheap_wide_or_can_fault_is_computed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
