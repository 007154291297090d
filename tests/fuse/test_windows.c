/* Reductions over overlapping windows share their work where that pays, and stay exact.
 *
 * A program is a printf format for statements of tests/cases/README.md, parted by semicolons, whose
 * result is r. */
#include <stdio.h>

#include "tests/conformance/script.h"
#include "tests/support/noise.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

static char program[2048];

__attribute__((format(printf, 1, 2))) static void set_program(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(program, sizeof program, format, arguments);
    va_end(arguments);
    assert_in_range(length, 1, sizeof program - 1);
}

/* The result is the caller's to release. */
static ig_tensor *record(ig_device *device) {
    script names = {.context = context, .device = device};
    char *lines = copy_text(program), *rest = lines;
    for (const char *line; (line = strsep(&rest, ";"));)
        if (!script_run(&names, line)) fail_msg("`%s`: %s", line, names.failure);
    free(lines);
    ig_tensor *result = ig_retain(script_find(&names, "r"));
    script_clear(&names);
    return result;
}

/* 0 for a result that has a fault. */
static uint64_t digest_on(ig_device *device) {
    ig_tensor *result = record(device);
    size_t size;
    const void *bytes = ig_data(result, ig_dtype_of(result), &size);
    if (!bytes) assert_int_equal(ig_error_status(), IG_DATA_FAULT);
    uint64_t digest = bytes ? digest_of(ig_dtype_of(result), bytes, size) : 0;
    ig_release(result);
    return digest;
}

/* How often `text` stands in the plan for two threads. */
static int mentions(const char *text) {
    ig_target target = ig_cpu_executor.target;
    target.threads = 2;
    target.vector_bytes = 32;
    target.caches = (ig_caches){32 << 10, 512 << 10, 8 << 20};
    ig_tensor *result = record(cpu);
    int count = count_in(plan_text(result, &target), text);
    ig_release(result);
    return count;
}

/* Interpreted on one thread, and emitted on three. Returns the digest. */
static uint64_t assert_exact(void) {
    uint64_t expected = digest_on(ig_device_get(context, "reference"));
    for (int emits = 0; emits < 2; emits++) {
        assert_int_equal(ig_set_jit(context, emits ? IG_JIT_EAGER : IG_JIT_OFF), IG_OK);
        assert_int_equal(ig_set_threads(context, emits ? 3 : 1), IG_OK);
        if (digest_on(cpu) != expected) fail_msg("`%s` is wrong", program);
    }
    return expected;
}

static uint64_t assert_shared(void) {
    if (mentions("= reduce")) fail_msg("`%s` still reduces each window", program);
    return assert_exact();
}

static void windows_along_a_row_double_at_every_length(void **state) {
    (void)state;
    static const int lengths[] = {17, 25, 27, 33, 64, 97, 125, 1000};
    for (const int *length = lengths; length < lengths + COUNT_OF(lengths); length++) {
        set_program("x = noise i8 [%d] 1 0; w = unfold x 0 %d 1; r = sum_dim w 1 i32",
                    *length + 300000 / *length, *length);
        assert_shared();
    }
}

/* Eight windows make a block, and the rows are padded to a multiple of 64. */
static void windows_down_columns_go_in_blocks_with_any_remainder(void **state) {
    (void)state;
    static const int lengths[] = {7, 8, 9, 15, 32};
    for (const int *length = lengths; length < lengths + COUNT_OF(lengths); length++)
        for (int count = 16; count < 24; count += 1 + (*length != 9) * 4) {
            set_program("x = noise u8 [%d,%d] 1 0; w = unfold x 0 %d 1; r = min_dim w 2",
                        count + *length - 1, 16000 / *length + count % 2, *length);
            assert_shared();
        }
    set_program("x = noise u8 [79,1024] 1 0; w = unfold x 0 16 1; r = min_dim w 2");
    assert_int_equal(mentions("= minimum"), 15 + 6 + 7);
}

#define SQUARES "w = unfold x 0 9 1; w = unfold w 1 9 1;"

static void every_exact_reduction_is_separable(void **state) {
    (void)state;
    static const char *const reductions[] = {
        SQUARES "r = max_dims w [2,3]",
        SQUARES "r = mean_dims w [2,3]",
        SQUARES "r = sum_dims w [2,3] i8",
        SQUARES "w = cast w u8; w = cast w i16; r = sum_dims w [2,3] u64",
        "x = bitwise_or x 1;" SQUARES "r = prod_dims w [2,3] i32",
        "x = greater x 32000;" SQUARES "r = any_dims w [2,3]",
        "x = lower x 32000;" SQUARES "r = all_dims w [2,3]"};
    for (size_t k = 0; k < COUNT_OF(reductions); k++) {
        set_program("x = noise i16 [19,270] 1 0; %s", reductions[k]);
        assert_shared();
    }
}

static void extremes_of_floats_keep_nan_and_the_sign_of_zero(void **state) {
    (void)state;
    static const char floats[] =
        "t = data f32 [4] nan 0 -0.0 %s; i = noise i32 [5130] 1 1000; j = remainder i 150;"
        "k = remainder i 499; k = sign k; j = clamp j 1 3; j = mul j k; x = select t 0 j;"
        "x = reshape x [19,270];" SQUARES "r = %s";
    set_program(floats, "-1", "max_dims w [2,3]");
    assert_shared();
    set_program(floats, "inf", "min_dims w [2,3]");
    assert_shared();
    set_program(floats, "0.1", "prod_dims w [2,3] f32"); /* a part of it could overflow */
    assert_int_not_equal(mentions("= reduce"), 0);
}

static void windows_may_be_strided_dilated_flipped_and_transposed(void **state) {
    (void)state;
    static const char *const views[] = {
        "w = unfold x 0 10 2; w = unfold w 1 40 2",
        "w = unfold x 0 13 1; w = unfold w 1 25 1; w = slice w [0:end:1,0:end:1,0:end:2,0:end:3]",
        "x = flip x [0,1];" SQUARES "w = flip w [0,2]",
        "x = swap_dims x 0 1;" SQUARES "w = swap_dims w 2 3",
        SQUARES "w = swap_dims w 0 1",
        SQUARES "w = flip w [2,3]",
        "x = pad_reflect x [4,4] [4,4]; x = slice x [0:16:1];" SQUARES "w = flip w [1]"};
    for (size_t k = 0; k < COUNT_OF(views); k++) {
        set_program("x = strided_noise u8 [24,270] [270,1] %zu 0; %s; r = sum_dims w [2,3] i32", k,
                    views[k]);
        assert_shared();
    }
    set_program("x = noise u8 [14,90,3] 1 0; w = unfold x 0 5 1; w = unfold w 1 11 1;"
                "r = max_dims w [3,4]");
    assert_shared();
    set_program("x = noise u8 [13,17,23] 1 0; w = unfold x 0 5 1; w = unfold w 1 4 1;"
                "w = unfold w 2 11 1; r = sum_dims w [3,4,5] u16");
    assert_shared();
}

/* The first block's first window has only bytes. */
static void a_block_holds_the_range_of_all_its_windows(void **state) {
    (void)state;
    set_program("a = noise u8 [1,4096] 1 0; a = cast a i32; b = bitwise_xor a 1;"
                "c = noise i32 [1,4096] 2 0; x = cat 0 a b a b b a b a c a b c a b c a;"
                "w = unfold x 0 8 1; r = max_dim w 2");
    assert_shared();
}

static void a_fault_beneath_any_window_is_reported(void **state) {
    (void)state;
    static const int places[] = {0, 2700, 19 * 270 - 1, 19 * 270};
    for (size_t k = 0; k < COUNT_OF(places); k++) {
        set_program("d = arange i32 0 5130 1; d = reshape d [19,270]; d = sub d %d;"
                    "x = div 9999 d;" SQUARES "r = max_dims w [2,3]",
                    places[k]);
        assert_int_equal(assert_shared() == 0, places[k] < 19 * 270);
    }
}

static void few_long_windows_are_reduced_directly(void **state) {
    (void)state;
    static const char sums[] =
        "x = noise u8 [%d] 1 0; w = unfold x 0 100000 %d; r = sum_dim w 1 i64";
    set_program(sums, 100002, 1);
    assert_int_not_equal(mentions("= reduce"), 0);
    set_program(sums, 101000, 100);
    assert_int_not_equal(mentions("= reduce"), 0);
    set_program(sums, 200000, 1);
    assert_int_equal(mentions("= reduce"), 0);
    assert_true(mentions("step ") < 40);
}

static void an_empty_tensor_has_empty_windows(void **state) {
    (void)state;
    set_program("x = noise u8 [19,270,0] 1 0;" SQUARES "r = sum_dims w [3,4] i32");
    assert_shared();
}

/* The last block has a writer of its own, with nothing to do in most tiles. */
static void passes_run_in_one_region(void **state) {
    (void)state;
    set_program("x = noise u8 [211,8000] 1 0; w = unfold x 0 9 1; w = unfold w 1 3 1;"
                "r = max_dims w [2,3]");
    assert_int_equal(mentions("region of steps 1 to"), 1);
    ig_tensor *x = noise_tensor(cpu, IG_U8, IG_DIMS(211, 8000), 1, 0), *slices = NULL;
    for (int tap = 0; tap < 27; tap++) {
        ig_tensor *rows = ig_slice_dim(x, 0, tap / 3, 203 + tap / 3, 1);
        ig_tensor *slice = ig_slice_dim(rows, 1, tap % 3, 7998 + tap % 3, 1);
        slices = slices ? ig_maximum(slices, slice) : slice;
    }
    const void *expected = ig_data(slices, IG_U8, NULL);
    for (int threads = 1; threads <= 5; threads += 2) {
        assert_int_equal(ig_set_threads(context, threads), IG_OK);
        ig_tensor *got = ig_max_dims(ig_unfold(ig_unfold(x, 0, 9, 1), 1, 3, 1), IG_DIMS(2, 3));
        assert_memory_equal(ig_data(got, IG_U8, NULL), expected, ig_byte_count(slices));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(windows_along_a_row_double_at_every_length),
        RUNTIME_TEST(windows_down_columns_go_in_blocks_with_any_remainder),
        RUNTIME_TEST(every_exact_reduction_is_separable),
        RUNTIME_TEST(extremes_of_floats_keep_nan_and_the_sign_of_zero),
        RUNTIME_TEST(windows_may_be_strided_dilated_flipped_and_transposed),
        RUNTIME_TEST(a_block_holds_the_range_of_all_its_windows),
        RUNTIME_TEST(a_fault_beneath_any_window_is_reported),
        RUNTIME_TEST(few_long_windows_are_reduced_directly),
        RUNTIME_TEST(an_empty_tensor_has_empty_windows),
        RUNTIME_TEST(passes_run_in_one_region),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
