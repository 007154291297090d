/* Deep and wide graphs, on a small stack. */
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

enum { MILLION = 1000000, MANY = 100000 };

/* `body` returns whether it passed, as cmocka's checks belong to the main thread. */
typedef struct trial {
    bool (*body)(void);
    bool passed;
} trial;

static void run_trial(void *argument) {
    trial *each = argument;
    ig_scope scope = ig_scope_begin(context);
    each->passed = each->body();
    ig_scope_end(scope);
}

static void assert_passes_on_a_small_stack(bool (*body)(void)) {
    trial each = {body, false};
    run_on_small_stack(run_trial, &each);
    assert_true(each.passed);
    assert_int_equal(stats().bytes_live, 0);
}

static bool holds(ig_tensor *tensor, int32_t expected) {
    int32_t got = 0;
    return ig_read(tensor, IG_I32, &got, sizeof got) == IG_OK && got == expected;
}

static bool long_chain(void) {
    ig_tensor *x = VECTOR(cpu, 1);
    uint32_t expected = 1;
    for (int32_t step = 0; step < MILLION / 2; step++) {
        x = ig_bitwise_xor_scalar(ig_mul_scalar(x, 3), step);
        expected = expected * 3 ^ (uint32_t)step;
    }
    return holds(x, (int32_t)expected);
}

static bool stacked_diamonds(void) {
    ig_tensor *x = VECTOR(cpu, 1);
    uint32_t expected = 1;
    for (int step = 0; step < MANY; step++) {
        x = ig_add(ig_mul(x, x), ig_bitwise_not(x));
        expected = expected * expected + ~expected;
    }
    return holds(x, (int32_t)expected);
}

static bool many_results(void) {
    static ig_tensor *results[MANY];
    ig_tensor *one = VECTOR(cpu, 1);
    for (int32_t i = 0; i < MANY; i++) results[i] = ig_add_scalar(one, i);
    bool passed = ig_eval(results, MANY) == IG_OK;
    for (int32_t i = 0; i < MANY; i++) passed &= holds(results[i], i + 1);
    return passed;
}

static ig_tensor *back_and_forth(int steps) {
    ig_device *devices[] = {ig_device_get(context, "reference"), cpu};
    ig_tensor *x = VECTOR(cpu, 0);
    for (int step = 0; step < steps; step++)
        x = ig_to_device(step % 3 ? x : ig_add_scalar(x, 1), devices[step % 2]);
    return x;
}

static bool many_transfers(void) { return holds(back_and_forth(MANY), MANY / 3 + 1); }

static bool many_deferred_transfers(void) {
    int32_t got = 0;
    ig_future *future = ig_read_async(back_and_forth(MANY / 10), IG_I32, &got, sizeof got);
    return ig_future_wait(future) == IG_OK && got == MANY / 30 + 1;
}

static bool long_pictures(void) {
    ig_tensor *x = VECTOR(cpu, 1);
    for (int step = 0; step < MANY / 2; step++) x = ig_mul(x, x);
    FILE *nowhere = fopen("/dev/null", "w");
    bool passed = ig_write_dot(&x, 1, IG_DOT_GRAPH, nowhere) == IG_OK &&
                  ig_write_dot(&x, 1, IG_DOT_FUSED, nowhere) == IG_OK;
    fclose(nowhere);
    return passed;
}

static void a_million_ops_in_a_chain(void **state) {
    (void)state;
    assert_passes_on_a_small_stack(long_chain);
}

static void shared_nodes_are_visited_once(void **state) {
    (void)state;
    assert_passes_on_a_small_stack(stacked_diamonds);
}

static void many_results_in_one_eval(void **state) {
    (void)state;
    assert_passes_on_a_small_stack(many_results);
}

static void a_chain_of_transfers(void **state) {
    (void)state;
    assert_passes_on_a_small_stack(many_transfers);
    assert_passes_on_a_small_stack(many_deferred_transfers);
}

static void pictures_of_a_long_chain(void **state) {
    (void)state;
    assert_passes_on_a_small_stack(long_pictures);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_million_ops_in_a_chain), RUNTIME_TEST(shared_nodes_are_visited_once),
        RUNTIME_TEST(many_results_in_one_eval), RUNTIME_TEST(a_chain_of_transfers),
        RUNTIME_TEST(pictures_of_a_long_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
