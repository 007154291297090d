/* Each way of loading strided memory reads nothing before its first element or after its last. */
#include <sys/mman.h>

#include "exec/system/isa.h"
#include "tests/support/noise.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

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

static void assert_uses_agree(ig_tensor *const got[USES], ig_tensor *const expected[USES]) {
    for (int use = 0; use < USES; use++) {
        ig_dtype result = ig_dtype_of(got[use]);
        const void *bytes = ig_data(got[use], result, NULL);
        assert_non_null(bytes);
        assert_memory_equal(bytes, ig_data(expected[use], result, NULL), ig_byte_count(got[use]));
    }
}

/* The seed says which end of the memory lies at the guard page. */
static void check_layout(ig_dtype dtype, ig_dims shape, ig_dims strides, uint64_t seed) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *expected[USES], *got[USES];
    record_uses(strided_noise(ig_device_get(context, "reference"), dtype, shape, strides, seed, 0),
                expected);
    ig_tensor *x = strided_noise(cpu, dtype, shape, strides, seed, 0);
    for (int isa = IG_ISA_BASELINE; isa <= (int)ig_widest_isa(); isa++) {
        assert_int_equal(ig_set_isa(context, (ig_isa)isa), IG_OK);
        record_uses(x, got);
        assert_uses_agree(got, expected);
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

static void emitted_loads_stay_within_wrapped_memory(void **state) {
    assert_int_equal(ig_set_jit(context, IG_JIT_EAGER), IG_OK);
    loads_stay_within_wrapped_memory(state);
}

/* With this much work the device's own tables are read by whole words. A wrapped one of the same
 * shape must not be given their plan. */
static void gathered_pixels_stay_within_wrapped_memory(void **state) {
    (void)state;
    enum { COLOURS = 5, PIXELS = 1 << 19 };
    assert_int_equal(ig_set_jit(context, IG_JIT_EAGER), IG_OK);
    ig_tensor *places = noise_tensor(cpu, IG_U8, IG_DIMS(PIXELS), 1, COLOURS);
    const uint8_t *place = ig_data(places, IG_U8, NULL);
    ig_dims shape = IG_DIMS(COLOURS, 3);
    for (uint64_t way = 0; way < 3; way++) {
        ig_tensor *palette = way ? strided_noise(cpu, IG_U8, shape, IG_DIMS(3, 1), way, 0)
                                 : noise_tensor(cpu, IG_U8, shape, way, 0);
        const uint8_t *got = ig_data(ig_bitwise_not(ig_select(palette, 0, places)), IG_U8, NULL);
        assert_non_null(got);
        for (size_t k = 0; k < (size_t)3 * PIXELS; k++)
            if (got[k] != (uint8_t)~noise_at(way, (size_t)3 * place[k / 3] + k % 3))
                fail_msg("element %zu is wrong", k);
    }
}

/* Only the pages of the three rows can be touched, so this takes no memory to speak of. */
static void offsets_may_pass_32_bits(void **state) {
    (void)state;
    enum { ROWS = 3, WIDTH = 256 };
    const int64_t stride = (INT64_C(1) << 32) + (1 << 16);
    size_t bytes = (size_t)((ROWS - 1) * stride + WIDTH);
    uint8_t dense[ROWS][WIDTH];
    uint8_t *memory = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory != MAP_FAILED);
    for (int row = 0; row < ROWS; row++) {
        assert_int_equal(mprotect(memory + row * stride, WIDTH, PROT_READ | PROT_WRITE), 0);
        for (int i = 0; i < WIDTH; i++)
            memory[row * stride + i] = dense[row][i] =
                (uint8_t)noise_at((uint64_t)row, (uint64_t)i);
    }
    ig_dims shape = IG_DIMS(ROWS, WIDTH);
    ig_tensor *expected[USES], *got[USES];
    record_uses(ig_from_data(cpu, IG_U8, shape, dense, sizeof dense), expected);
    for (int emits = 0; emits < 2; emits++) {
        ig_set_jit(context, emits ? IG_JIT_EAGER : IG_JIT_OFF);
        record_uses(ig_wrap(cpu, IG_U8, shape, IG_DIMS(stride, 1), memory, NULL, NULL), got);
        assert_uses_agree(got, expected);
    }
    munmap(memory, bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {RUNTIME_TEST(loads_stay_within_wrapped_memory),
                                       RUNTIME_TEST(emitted_loads_stay_within_wrapped_memory),
                                       RUNTIME_TEST(gathered_pixels_stay_within_wrapped_memory),
                                       RUNTIME_TEST(offsets_may_pass_32_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
