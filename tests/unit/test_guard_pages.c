/* Each way of loading strided memory reads nothing before its first element or after its last. */
#include "tests/support/noise.h"
#include "tests/support/tool.h"
#include "tests/unit/runtime.h"

enum { USES = 5 };

static void record_uses(ig_tensor *x, ig_tensor *uses[USES]) {
    ig_dtype dtype = ig_dtype_of(x);
    ig_tensor *last = ig_full(ig_device_of(x), IG_I32, IG_DIMS(17), ig_shape(x).values[1] - 1);
    uses[0] = ig_neg(x);
    uses[1] = ig_sum_dim(x, 1, IG_I64);
    uses[2] = ig_select(x, 1, last);
    uses[3] = ig_sort(x, 1, IG_ASCENDING);
    uses[4] = ig_matmul(x, ig_swap_dims(x, 0, 1), dtype);
}

/* The seed says which end of the memory lies at the guard page. */
static void check_layout(ig_dtype dtype, ig_dims shape, ig_dims strides, uint64_t seed) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *expected[USES], *got[USES];
    record_uses(strided_noise(ig_device_get(context, "reference"), dtype, shape, strides, seed, 0),
                expected);
    ig_tensor *x = strided_noise(cpu, dtype, shape, strides, seed, 0);
    for (int isa = IG_ISA_BASELINE; isa <= IG_ISA_AVX512; isa++) {
        assert_int_equal(ig_set_isa(context, (ig_isa)isa), IG_OK);
        record_uses(x, got);
        for (int use = 0; use < USES; use++) {
            ig_dtype result = ig_dtype_of(got[use]);
            const void *bytes = ig_data(got[use], result, NULL);
            assert_non_null(bytes);
            assert_memory_equal(bytes, ig_data(expected[use], result, NULL),
                                ig_byte_count(got[use]));
        }
    }
    ig_scope_end(scope);
}

static void loads_stay_within_wrapped_memory(void **state) {
    (void)state;
    static const int64_t widths[] = {1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 63, 64, 65};
    for (ig_dtype dtype = IG_U8; dtype <= IG_U64; dtype++)
        for (const int64_t *width = widths; width < widths + COUNT_OF(widths); width++)
            for (uint64_t seed = 0; seed < 2; seed++) {
                for (int64_t step = -2; step <= 5; step++) {
                    check_layout(dtype, IG_DIMS(1, *width), IG_DIMS(0, step), seed);
                    check_layout(dtype, IG_DIMS(3, *width), IG_DIMS(*width * step + 1, step), seed);
                }
                check_layout(dtype, IG_DIMS(17, *width), IG_DIMS(1, 17), seed);
            }
}

int main(void) {
    const struct CMUnitTest tests[] = {RUNTIME_TEST(loads_stay_within_wrapped_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
