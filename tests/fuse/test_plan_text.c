/* The text of each pass. */
#include "fuse/print.h"
#include "fuse/schedule/scale.h"
#include "tests/support/noise.h"
#include "tests/support/plans.h"
#include "tests/support/runtime.h"

static ig_tensor *input(ig_dtype dtype, ig_dims shape) {
    return noise_tensor(cpu, dtype, shape, 1, 0);
}

static const char *after(ig_pass pass, ig_tensor *tensor) {
    return pass_text(&tensor, 1, &ig_cpu_executor.target, pass);
}

static void assert_has(const char *text, const char *lines) {
    if (!strstr(text, lines)) fail_msg("\n%s\nis not in\n%s", lines, text);
}

static void a_program_is_shown_after_each_pass(void **state) {
    (void)state;
    ig_tensor *x = ig_slice_dim(input(IG_U8, IG_DIMS(30, 50)), 1, 1, IG_END, 1);
    ig_tensor *sums = ig_sum_dim(ig_bitwise_xor_scalar(x, 5), 1, IG_I32);
    assert_string_equal(after(IG_PASS_DECODE, sums), "e0: u8[30, 50] = source {0}\n"
                                                     "e1: u8[30, 49] = view e0 {1, 50, 1}\n"
                                                     "e2: u8[30, 49] = bitwise_xor e1, scalar {5}\n"
                                                     "e3: i32[30, 49] = cast e2\n"
                                                     "e4: i32[30, 1] = reduce e3 {0, 30, 49, 1}\n"
                                                     "result 0: e4\n");
    assert_string_equal(after(IG_PASS_SIMPLIFY, sums),
                        "v0: u8[1500] = source in slot 0\n"
                        "v1: u8[1470] = view v0 at [50*i + j + 1] over i < 30, j < 49\n"
                        "v3: u8[1470] = bitwise_xor v1, 5\n"
                        "v4: i32[1470] = cast v3\n"
                        "v5: i32[30] = reduce.add v4, along 49 in steps of 1\n"
                        "result 0: v5\n");
    assert_string_equal(after(IG_PASS_GROUP, sums), "group 1: reduce over i < 30, row j < 49\n"
                                                    "  loads v0[50*i + j + 1]\n"
                                                    "  computes v1[49*i + j]\n"
                                                    "  computes v3[49*i + j]\n"
                                                    "  computes v4[49*i + j]\n"
                                                    "  computes v5[i]\n"
                                                    "  stores v5[i]\n");
    const char *plan = after(IG_PASS_MEMORY, sums);
    assert_has(plan, "buffer b0: i32[30] in slot 1, asked for\n"
                     "buffer b1: u8[1500] in slot 0, already evaluated\n"
                     "step 1: reduce over i < 30, row j < 49\n");
    assert_has(plan, "%0: u8 = load b1[50*i + j + 1]");
    assert_has(plan, "u16 = reduce.add ");
    assert_has(plan, "  for each row:\n");
    assert_has(plan, "result 0: slot 1\n");
}

static void indices_checks_and_library_steps_are_shown(void **state) {
    (void)state;
    ig_tensor *rows = ig_select(input(IG_I32, IG_DIMS(200, 80)), 0, input(IG_U8, IG_DIMS(90)));
    assert_has(after(IG_PASS_MEMORY, rows), "check %0 <= 199, flag 0\n");
    assert_has(after(IG_PASS_MEMORY, rows), "gather b2[j + 80*(%3 < 200)]");
    ig_tensor *product =
        ig_matmul(input(IG_I8, IG_DIMS(20, 30)), input(IG_I8, IG_DIMS(30, 40)), IG_I32);
    const char *plan = after(IG_PASS_MEMORY, ig_topk(product, 1, 3));
    assert_has(plan, "matmul over i < 20, j < 40, row k < 30\n");
    assert_has(plan, "b1: i32 = sum of b3[30*i + k] * b2[j + 40*k]\n");
    assert_has(plan, "sort 20 rows of 40 i32, descending, keeping 3\n");
}

static void borders_follow_their_access(void **state) {
    (void)state;
    ig_tensor *x = ig_neg(input(IG_I32, IG_DIMS(30, 50)));
    ig_plan *plan = plan_of(&x, 1, &ig_cpu_executor.target, NULL, NULL);
    ig_access *load = &plan->steps[0].kernel.accesses[0];
    load->map.offset = -100;
    load->borders = &(ig_border){IG_FILL, load->map, .unit = 50, .size = 30, .step = 50};
    load->border_count = 1;
    load->fill = (ig_bits)-7;
    char text[1024];
    FILE *stream = fmemopen(text, sizeof text, "w");
    ig_print_plan(plan, stream);
    fclose(stream);
    ig_plan_free(plan);
    assert_has(text, "load b1[i - 100] fill((i - 100) / 50, size 30, step 50) with -7");
}

static char *read_architecture(void) {
    char *page = NULL;
    FILE *stream = fopen(ARCHITECTURE_PAGE, "r");
    assert_non_null(stream);
    assert_true(getdelim(&page, &(size_t){0}, '\0', stream) > 0);
    fclose(stream);
    return page;
}

static void the_architecture_page_shows_real_output(void **state) {
    (void)state;
    static const char fence[] = "```text\n";
    static const ig_pass passes[] = {IG_PASS_DECODE, IG_PASS_SIMPLIFY, IG_PASS_GROUP,
                                     IG_PASS_LOWER,  IG_PASS_MEMORY,   IG_PASS_MEMORY};
    ig_target target = ig_cpu_executor.target;
    target.threads = 2;
    target.vector_bytes = 32;
    target.caches = (ig_caches){32 << 10, 512 << 10, 8 << 20};
    ig_tensor *x = input(IG_U8, IG_DIMS(1000, 2000));
    ig_tensor *padded = ig_cast(ig_pad_edge(x, IG_DIMS(1, 0), IG_DIMS(0, 0)), IG_I32);
    ig_tensor *sum =
        ig_add(ig_slice_dim(padded, 0, 0, -1, 1), ig_slice_dim(padded, 0, 1, IG_END, 1));
    ig_tensor *best = ig_topk(ig_cast(ig_div_scalar(ig_add_scalar(sum, 1), 2), IG_U8), 1, 4);
    char *page = read_architecture(), *next = page;
    assert_int_equal(count_in(page, fence), sizeof passes / sizeof *passes);
    for (size_t k = 0; k < sizeof passes / sizeof *passes; k++) {
        char *block = strstr(next, fence) + strlen(fence);
        next = strstr(block, "```");
        *next++ = '\0';
        /* A miniature build has other tiles. */
        if (IG_SCALE_DOWN == 1 || passes[k] != IG_PASS_MEMORY)
            assert_has(pass_text(&best, 1, &target, passes[k]), block);
    }
    free(page);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_program_is_shown_after_each_pass),
        RUNTIME_TEST(indices_checks_and_library_steps_are_shown),
        RUNTIME_TEST(borders_follow_their_access),
        RUNTIME_TEST(the_architecture_page_shows_real_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
