/* Pictures and listings. */
#include "tests/support/runtime.h"

static char picture[1 << 17];

static const char *draw(ig_tensor *const *tensors, size_t count, ig_dot_view view) {
    FILE *stream = fmemopen(picture, sizeof picture, "w");
    assert_int_equal(ig_write_dot(tensors, count, view, stream), IG_OK);
    fclose(stream);
    return picture;
}

static int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

#define assert_shows(text, part) assert_int_not_equal(occurrences(text, part), 0)

/* That each end of each edge is a node that is declared once. */
static void assert_edges_meet_nodes(const char *text) {
    for (const char *arrow = text; (arrow = strstr(arrow, " -> n")); arrow++) {
        const char *ends[] = {(const char *)memrchr(text, 'n', (size_t)(arrow - text)), arrow + 4};
        for (int end = 0; end < 2; end++) {
            char declaration[40];
            snprintf(declaration, sizeof declaration, "  n%ld [label",
                     strtol(ends[end] + 1, NULL, 10));
            assert_int_equal(occurrences(text, declaration), 1);
        }
    }
}

static void the_graph_shows_ops_scalars_shapes_and_states(void **state) {
    (void)state;
    ig_tensor *x = ig_name(VECTOR(cpu, 1, 2, 3), "pixels");
    ig_tensor *y = ig_lower_scalar(ig_mul(ig_add_scalar(x, -7), x), -1);
    const char *text = draw(&y, 1, IG_DOT_GRAPH);
    assert_shows(text, "pixels = from_data\\ni32 [3]\\nevaluated on cpu");
    assert_shows(text, "add_scalar -7\\ni32 [3]\\npending on cpu");
    assert_shows(text, "lower_scalar -1\\nbool [3]\\npending");
    assert_int_equal(occurrences(text, "->"), 4);
    assert_int_equal(occurrences(text, "cluster"), 0);
    assert_edges_meet_nodes(text);

    assert_int_equal(evaluate(y), IG_OK);
    for (ig_dot_view view = IG_DOT_GRAPH; view <= IG_DOT_FUSED; view++) {
        assert_shows(draw(&y, 1, view), "lower_scalar\\nbool [3]\\nevaluated");
        assert_int_equal(occurrences(picture, "->") + occurrences(picture, "cluster"), 0);
    }
}

static void float_scalars_show_as_numbers(void **state) {
    (void)state;
    for (ig_dtype dtype = IG_F32; dtype <= IG_BF16; dtype++) {
        ig_tensor *x = ig_full(cpu, dtype, IG_NO_DIMS, -1.5);
        assert_shows(draw(&x, 1, IG_DOT_GRAPH), "constant -1.5\\n");
    }
}

static ig_tensor *several_kinds_of_step(ig_device *device) {
    ig_tensor *x = ig_reshape(counting(device, 100), IG_DIMS(10, 10));
    ig_tensor *sorted = ig_sort(ig_name(ig_neg(x), "negated"), 0, IG_ASCENDING);
    return ig_sum(ig_abs(ig_matmul(sorted, ig_cumsum(x, 1, IG_I32), IG_I32)), IG_I64);
}

static void there_is_a_cluster_for_each_kernel_that_then_runs(void **state) {
    (void)state;
    ig_tensor *total = several_kinds_of_step(cpu);
    ig_tensor *results[] = {total, ig_neg(ig_to_device(total, open_remote(0))),
                            ig_reshape(VECTOR(cpu, 1, 2), IG_DIMS(2, 1))};
    ig_stats before = stats();
    const char *text = draw(results, 3, IG_DOT_FUSED);
    ig_stats after = stats();
    assert_memory_equal(&before, &after, sizeof before);
    const char *parts[] = {"negated = neg", "\"sort", "\"matmul",  "cumsum",
                           "\"abs",         "\"sum",  "temporary", "transfer"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) assert_shows(text, parts[i]);
    assert_edges_meet_nodes(text);
    assert_int_equal(ig_eval(results, 3), IG_OK);
    assert_int_equal(occurrences(text, "subgraph cluster"),
                     stats().kernels_run - before.kernels_run);
}

static void the_reference_device_is_drawn_as_the_cpu_would_fuse_it(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(ig_device_get(context, "reference"), 1, 2);
    ig_tensor *y = ig_neg(ig_mul(x, x));
    assert_int_equal(occurrences(draw(&y, 1, IG_DOT_FUSED), "subgraph cluster"), 1);
}

static void any_label_stays_text(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 1);
    ig_name(x, "a\"]; b\\N\n&lt; \xC3\xA9\x01\xFF\xED\xA0\x80\xE2\x82");
    assert_shows(draw(&x, 1, IG_DOT_GRAPH), "\"a\\\"]; b\\\\N\\n&amp;lt; \xC3\xA9\\\\x01\\\\xFF"
                                            "\\\\xED\\\\xA0\\\\x80\\\\xE2\\\\x82 = from_data");
    ig_name(x, "{a|<b>} %s");
    assert_shows(draw(&x, 1, IG_DOT_GRAPH), "\"{a|<b>} %s = from_data");
    assert_int_equal(occurrences(picture, "record"), 0);
    static char endless[100000];
    memset(endless, '"', sizeof endless - 1);
    ig_name(x, endless);
    assert_in_range(strlen(draw(&x, 1, IG_DOT_GRAPH)), 1, 2000);
    assert_shows(picture, "\\\"... = from_data");
}

static void kernels_are_listed_without_running(void **state) {
    (void)state;
    ig_tensor *y = ig_name(ig_popcount(VECTOR(cpu, 3, 7)), "a label");
    ig_set_jit(context, IG_JIT_AUTO);
    FILE *stream = fmemopen(picture, sizeof picture, "w");
    assert_int_equal(ig_write_kernels(&y, 1, stream), IG_OK);
    fclose(stream);
    assert_shows(picture, "i32 = popcount %0");
    assert_shows(picture, " popcount i32 ");
    assert_int_equal(occurrences(picture, "a label"), 0);
    assert_int_equal(stats().kernels_run + stats().plans_built, 0);
    assert_reads(y, 2, 3);
}

static const char *tabulate(ig_tensor *tensor, ig_status expected) {
    FILE *stream = fmemopen(picture, sizeof picture, "w");
    assert_int_equal(ig_write_profile(&tensor, 1, stream), expected);
    fclose(stream);
    return picture;
}

static void edges_between_kernels_say_why(void **state) {
    (void)state;
    ig_tensor *total = several_kinds_of_step(cpu);
    assert_shows(draw(&total, 1, IG_DOT_FUSED), "not fused:\\l a sort or matmul reads it");
    assert_shows(picture, "a sort or matmul writes it");
    assert_int_equal(occurrences(picture, "not fused"), occurrences(picture, "temporary of"));
    assert_shows(tabulate(total, IG_OK), "stores matmul: a sort or matmul writes it");
}

static void ops_that_the_plan_merges_are_shown(void **state) {
    (void)state;
    ig_tensor *x = ig_reshape(counting(cpu, 6), IG_DIMS(2, 3));
    ig_tensor *turned = ig_slice_dim(ig_permute(x, IG_DIMS(1, 0)), 0, 1, 3, 1);
    ig_tensor *results[] = {ig_add(turned, ig_full(cpu, IG_I32, IG_DIMS(2, 2), 7)),
                            ig_reshape(ig_name(ig_reshape(x, IG_DIMS(6)), "flat"), IG_DIMS(1, 6))};
    const char *parts[] = {"\"reshape: view\\ni32 [2, 3]",
                           "\"permute",
                           "\"slice",
                           "constant 7",
                           "flat = reshape",
                           "same bytes"};
    draw(results, 2, IG_DOT_FUSED);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) assert_shows(picture, parts[i]);
    assert_edges_meet_nodes(picture);
}

static void a_profile_evaluates_and_gives_each_kernel_its_cost(void **state) {
    (void)state;
    ig_tensor *total = several_kinds_of_step(cpu);
    uint64_t before = stats().kernels_run;
    assert_int_equal(occurrences(draw(&total, 1, IG_DOT_PROFILE), "#f9d5d0"), 1);
    assert_int_equal(occurrences(picture, "GB/s, library"), 2);
    assert_int_equal(occurrences(picture, "GB/s, interpreter") + 2, stats().kernels_run - before);
    assert_edges_meet_nodes(picture);
    assert_shows(tabulate(total, IG_OK), "0 kernels");

    ig_tensor *x = counting(cpu, 1000);
    ig_tensor *half = ig_slice_dim(x, 0, 0, 500, 1);
    assert_shows(tabulate(ig_cast(ig_mul(half, half), IG_I64), IG_OK), " 6.00 kB ");
    assert_shows(tabulate(ig_div(x, x), IG_DATA_FAULT), "div\n");
    assert_error(IG_DATA_FAULT, "div");
    ig_set_cache_dir(context, NULL);
    ig_set_jit(context, IG_JIT_EAGER);
    tabulate(ig_popcount(ig_mul(x, x)), IG_OK);
    assert_shows(picture, stats().kernels_compiled ? " native " : " interpreter ");
}

static void a_profile_follows_transfers(void **state) {
    (void)state;
    ig_tensor *y = ig_neg(ig_to_device(ig_abs(VECTOR(cpu, -1, 2)), open_remote(0)));
    assert_shows(draw(&y, 1, IG_DOT_PROFILE), "transfer");
    assert_int_equal(occurrences(picture, "subgraph cluster"), 2);
    assert_int_equal(occurrences(picture, "->"), 5);
    assert_reads(y, -1, -2);
}

static void assert_folded(ig_tensor *const *tensors, size_t count) {
    for (ig_dot_view view = IG_DOT_GRAPH; view <= IG_DOT_PROFILE; view++) {
        assert_in_range(occurrences(draw(tensors, count, view), " [label"), 5, 300);
        assert_in_range(occurrences(picture, "->"), 1, 600);
        assert_edges_meet_nodes(picture);
    }
}

static void long_repetitive_and_wide_graphs_are_folded(void **state) {
    (void)state;
    ig_tensor *x = counting(cpu, 8), *chain = x, *sorted = x, *parts[1000];
    for (int i = 0; i < 2500; i++)
        chain = ig_bitwise_xor(ig_name(ig_add_scalar(chain, i), i == 1000 ? "middle" : NULL), x);
    assert_shows(draw(&chain, 1, IG_DOT_GRAPH), "middle = add_scalar 1000");
    assert_folded(&chain, 1);
    for (int i = 0; i < 100; i++) sorted = ig_sort(ig_neg(sorted), 0, IG_ASCENDING);
    assert_folded(&sorted, 1);
    assert_shows(picture, "kernels 3 to 200: like kernels 1 to 2");
    assert_shows(picture, "neg x99, sort x99");
    for (int i = 0; i < 1000; i++) parts[i] = ig_neg(counting(cpu, i + 1));
    assert_folded((ig_tensor *[]){ig_cat(0, parts, 1000)}, 1);
    assert_folded(parts, 1000);
}

static void a_call_is_one_box_and_a_scope_one_frame(void **state) {
    (void)state;
    ig_tensor *x = ig_cast(counting(cpu, 64), IG_F32);
    ig_scope scope = ig_name_scope(ig_scope_begin(context), "layer \"1\"");
    ig_tensor *y = ig_searchsorted(ig_softmax(x, 0), x, IG_LEFT);
    assert_shows(draw(&y, 1, IG_DOT_GRAPH), "layer \\\"1\\\"\\l");
    assert_int_equal(occurrences(picture, "searchsorted"), 1);
    assert_int_equal(occurrences(picture, "softmax"), 1);
    assert_int_equal(occurrences(picture, "subgraph cluster"), 1);
    assert_int_equal(occurrences(picture, "->"), 4);
    assert_edges_meet_nodes(picture);
    assert_shows(draw(&y, 1, IG_DOT_PROFILE), "layer \\\"1\\\"\\lkernel 1: ");
    assert_shows(picture, "by label\\l");
    assert_edges_meet_nodes(picture);

    char label[32];
    for (int layer = 0; layer < 20; layer++) {
        snprintf(label, sizeof label, "layer %d", layer);
        ig_name_scope(scope, label);
        for (int op = 0; op < 20; op++) y = ig_neg(y);
    }
    assert_int_equal(occurrences(draw(&y, 1, IG_DOT_GRAPH), "20 calls\\nneg x20"), 20);
    assert_edges_meet_nodes(picture);
}

static void a_region_encloses_its_kernels_and_their_tiles(void **state) {
    (void)state;
    ig_tensor *x = ig_reshape(counting(cpu, 1 << 21), IG_DIMS(-1, 512));
    ig_tensor *y = ig_topk(ig_mul(x, x), 1, 4);
    const char *region = strstr(draw(&y, 1, IG_DOT_FUSED), "cluster of region 1");
    assert_non_null(region);
    assert_shows(region, "kernel 2: sort of i32 [4096, 512], keeping 4");
    assert_true(strstr(region, "in tiles of") < strstr(region, "result on cpu"));
    assert_edges_meet_nodes(picture);
}

static void bad_arguments_and_streams_are_errors(void **state) {
    (void)state;
    ig_tensor *y = ig_neg(VECTOR(cpu, 1));
    FILE *full = fopen("/dev/full", "w");
    assert_fails(ig_write_dot(&y, 1, IG_DOT_GRAPH, NULL), IG_BAD_ARGUMENT, "stream");
    assert_fails(ig_write_dot(&y, 1, (ig_dot_view)7, full), IG_BAD_ARGUMENT, "IG_DOT_FUSED");
    assert_fails(ig_write_dot((ig_tensor *[]){y, NULL}, 2, IG_DOT_FUSED, full), IG_BAD_ARGUMENT,
                 "write_dot");
    assert_fails(ig_write_dot(&y, 1, IG_DOT_GRAPH, full), IG_IO_ERROR, "write_dot");
    assert_fails(ig_write_dot(&y, 1, IG_DOT_FUSED, full), IG_IO_ERROR, "write_dot");
    assert_fails(ig_write_kernels(&y, 1, full), IG_IO_ERROR, "write_kernels");
    fclose(full);
    assert_shows(draw(NULL, 0, IG_DOT_FUSED), "digraph");
    assert_reads(y, -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(the_graph_shows_ops_scalars_shapes_and_states),
        RUNTIME_TEST(float_scalars_show_as_numbers),
        RUNTIME_TEST(there_is_a_cluster_for_each_kernel_that_then_runs),
        RUNTIME_TEST(the_reference_device_is_drawn_as_the_cpu_would_fuse_it),
        RUNTIME_TEST(any_label_stays_text),
        RUNTIME_TEST(kernels_are_listed_without_running),
        RUNTIME_TEST(edges_between_kernels_say_why),
        RUNTIME_TEST(ops_that_the_plan_merges_are_shown),
        RUNTIME_TEST(a_profile_evaluates_and_gives_each_kernel_its_cost),
        RUNTIME_TEST(a_profile_follows_transfers),
        RUNTIME_TEST(long_repetitive_and_wide_graphs_are_folded),
        RUNTIME_TEST(a_call_is_one_box_and_a_scope_one_frame),
        RUNTIME_TEST(a_region_encloses_its_kernels_and_their_tiles),
        RUNTIME_TEST(bad_arguments_and_streams_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
