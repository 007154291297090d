/* Pictures and listings. */
#include "tests/unit/runtime.h"

static char picture[1 << 16];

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

static ig_tensor *several_kinds_of_step(ig_device *device) {
    ig_tensor *x = ig_reshape(counting(device, 64), IG_DIMS(8, 8));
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
    static char endless[100000];
    memset(endless, '"', sizeof endless - 1);
    ig_name(x, endless);
    assert_in_range(strlen(draw(&x, 1, IG_DOT_GRAPH)), 1, 2000);
    assert_shows(picture, "\\\"... = from_data");
}

static void kernels_are_listed_without_running(void **state) {
    (void)state;
    ig_tensor *y = ig_popcount(VECTOR(cpu, 3, 7));
    FILE *stream = fmemopen(picture, sizeof picture, "w");
    assert_int_equal(ig_write_kernels(&y, 1, stream), IG_OK);
    fclose(stream);
    assert_shows(picture, "popcount");
    assert_int_equal(stats().kernels_run + stats().plans_built, 0);
    assert_reads(y, 2, 3);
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
        RUNTIME_TEST(there_is_a_cluster_for_each_kernel_that_then_runs),
        RUNTIME_TEST(the_reference_device_is_drawn_as_the_cpu_would_fuse_it),
        RUNTIME_TEST(any_label_stays_text),
        RUNTIME_TEST(kernels_are_listed_without_running),
        RUNTIME_TEST(bad_arguments_and_streams_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
