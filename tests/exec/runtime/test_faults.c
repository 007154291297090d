/* Data faults stay with exactly the tensors that depend on them. Other failures pass.
 * `test_faults DEVICE [N]` tests only what their messages say, there, on every Nth example. */
#include <stdio.h>

#include "tests/support/noise.h"
#include "tests/support/runtime.h"
#include "tests/support/tool.h"

static const char *chosen_device; /* or NULL */
static int every = 1;

static void a_fault_names_its_op_and_repeats(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, ig_device_get(context, "reference"), open_remote(0)};
    for (int i = 0; i < 3; i++) {
        ig_tensor *x = VECTOR(devices[i], 1, 0, -1);
        ig_tensor *faulty[] = {ig_neg(ig_remainder(x, x)), ig_powi(x, x), ig_select(x, 0, x)};
        const char *messages[] = {"remainder: division by zero", "powi: an exponent is negative",
                                  "select: an index is out of range"};
        for (int attempt = 0; attempt < 6; attempt++) {
            int32_t out[] = {7, 7, 7};
            assert_fails(ig_read(faulty[attempt % 3], IG_I32, out, sizeof out), IG_DATA_FAULT,
                         messages[attempt % 3]);
            assert_memory_equal(out, I32S(7, 7, 7), sizeof out);
        }
        assert_reads(x, 1, 0, -1);
    }
}

static void siblings_are_committed_and_stay_good(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 4, 0);
    ig_tensor *shifted = ig_add_scalar(x, 1);
    ig_tensor *results[] = {ig_div(x, shifted), ig_div(shifted, x), shifted, ig_powi(x, ig_neg(x))};
    assert_fails(ig_eval(results, 4), IG_DATA_FAULT, "div:");
    uint64_t kernels = stats().kernels_run;
    assert_reads(results[0], 0, 0);
    assert_reads(results[2], 5, 1);
    assert_fails(evaluate(results[3]), IG_DATA_FAULT, "powi:");
    assert_int_equal(stats().kernels_run, kernels);
}

static void what_is_computed_from_a_faulted_tensor_faults(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 4, 0);
    ig_tensor *faulted = ig_div(x, x);
    assert_fails(evaluate(faulted), IG_DATA_FAULT, "div:");
    ig_tensor *later[] = {ig_mul_scalar(faulted, 0), ig_reshape(faulted, IG_DIMS(1, 2)), ig_neg(x)};
    assert_fails(ig_eval(later, 3), IG_DATA_FAULT, "div:");
    assert_fails(evaluate(later[0]), IG_DATA_FAULT, "div:");
    assert_null(ig_data(later[1], IG_I32, NULL));
    assert_error(IG_DATA_FAULT, "div:");
    assert_reads(later[2], -4, 0);
}

static void a_source_stays_good_when_a_faulted_result_has_its_bytes(void **state) {
    (void)state;
    ig_tensor *x = VECTOR(cpu, 4, 0);
    ig_tensor *same = ig_add(x, ig_mul_scalar(ig_div(x, x), 0));
    assert_fails(evaluate(same), IG_DATA_FAULT, "div:");
    assert_reads(x, 4, 0);
}

static void assign_leaves_a_fault_to_the_read(void **state) {
    (void)state;
    ig_tensor *zero = VECTOR(cpu, 0);
    ig_tensor *x = ig_div(zero, zero);
    for (int step = 0; step < 3000; step++) assert_int_equal(ig_assign(&x, ig_neg(x)), IG_OK);
    assert_int_not_equal(stats().plans_built, 0);
    assert_int_equal(ig_error_status(), IG_OK);
    assert_fails(evaluate(x), IG_DATA_FAULT, "div:");
}

static void a_read_that_failed_can_succeed_later(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *y = ig_scope_return(scope, ig_neg(VECTOR(device, 1, 2)));
    remote.next_failure = IG_NO_MEMORY;
    assert_fails(evaluate(y), IG_NO_MEMORY, "the run failed");
    assert_int_equal(stats().kernels_run, 0);
    assert_int_equal(stats().bytes_live, 8);
    remote.copies_fail = true;
    assert_null(ig_data(y, IG_I32, NULL));
    assert_error(IG_DEVICE_LOST, "the copy failed");
    assert_null(VECTOR(device, 1));
    assert_error(IG_DEVICE_LOST, "the copy failed");
    remote.copies_fail = false;
    assert_reads(y, -1, -2);
}

static void a_lost_device_spoils_only_what_it_might_have_overwritten(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_tensor *held = VECTOR(device, 1, 2);
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *y = ig_scope_return(scope, ig_add(held, VECTOR(device, 3, 4)));
    remote.next_failure = IG_DEVICE_LOST;
    assert_fails(evaluate(y), IG_DEVICE_LOST, "the run failed");
    assert_fails(evaluate(y), IG_DEVICE_LOST, "the run failed");
    assert_reads(ig_neg(held), -1, -2);
}

static void a_sort_of_equal_elements_moves_nothing_and_hides_no_fault(void **state) {
    (void)state;
    ig_tensor *x = ig_reshape(VECTOR(cpu, 4, 0), IG_DIMS(2, 1)), *places;
    ig_tensor *rows = ig_expand(x, IG_DIMS(2, 3));
    assert_reads(ig_topk_with_indices(rows, 1, 2, &places), 4, 4, 0, 0);
    assert_reads(ig_cast(places, IG_I32), 0, 1, 0, 1);
    assert_reads(ig_cast(ig_argsort(rows, 0, IG_ASCENDING), IG_I32), 1, 1, 1, 0, 0, 0);
    places = ig_argsort(ig_ones(cpu, IG_F32, IG_DIMS(3, 2)), 0, IG_DESCENDING);
    assert_reads(ig_cast(places, IG_I32), 0, 0, 1, 1, 2, 2);
    places = ig_argsort(ig_expand(ig_div(x, x), IG_DIMS(2, 3)), 1, IG_ASCENDING);
    assert_fails(evaluate(places), IG_DATA_FAULT, "div:");
}

/* Runs a test on the chosen device, or else in each tier of the CPU and on the reference. */
static void on_each_device(void test(ig_device *device)) {
    static const ig_isa isas[] = {IG_ISA_AVX2, IG_ISA_AVX512};
    test(ig_device_get(context, chosen_device ? chosen_device : "reference"));
    if (chosen_device) return;
    test(cpu);
    ig_set_jit(context, IG_JIT_EAGER);
    for (size_t i = 0; i < COUNT_OF(isas); i++) {
        ig_set_isa(context, isas[i]);
        test(cpu);
    }
}

static void assert_says(ig_tensor *tensor, const char *text) {
    assert_fails(evaluate(tensor), IG_DATA_FAULT, text);
}

static void name_values_and_labels(ig_device *device) {
    ig_tensor *table = ig_name(counting(device, 200), "table");
    ig_tensor *ids = ig_name(VECTOR(device, 5, 1234, 200, 0), "ids");
    ig_tensor *square = ig_reshape(ids, IG_DIMS(2, 2)), *bad = VECTOR(device, 1, -7, -3, 900);
    assert_says(ig_name(ig_neg(ig_select(table, 0, ig_cast(square, IG_I64))), "rows"),
                "select: an index is out of range: the indices \"ids\" hold 1234, outside [0, 200) "
                "of \"table\", in computing \"rows\"; keep them inside, with clamp");
    assert_says(ig_bincount(bad, 10), "bincount: an index is out of range: the indices hold -3, "
                                      "outside [0, 10); ");
    assert_says(ig_powi(ids, ig_name(bad, "n")), "the exponents \"n\" hold -3; ");
    assert_says(ig_div(square, ig_name(ig_sub_scalar(square, 200), "gaps")),
                "div: division by zero: the divisor \"gaps\" is 0 at [1, 0]; ");
    assert_says(ig_remainder(ids, ig_zeros(device, IG_I32, (ig_dims){0})), "the divisor is 0; ");
    assert_says(ig_gather_nd(ig_reshape(table, IG_DIMS(4, 50)),
                             ig_reshape(VECTOR(device, 3, 49, 0, 50), IG_DIMS(2, 2))),
                "gather_nd: an index is out of range: the indices hold 50, outside [0, 50); ");
    assert_says(ig_select(ig_zeros(device, IG_I32, IG_DIMS(0)), 0, VECTOR(device, 0)),
                "the indices are all outside [0, 0); ");
    assert_says(ig_select(table, 0, ig_cast(bad, IG_U64)), "hold 18446744073709551613, ");
    assert_says(ig_select(table, 0, ig_full(device, IG_I64, IG_DIMS(1), INT64_MIN)),
                "hold -9223372036854775808, ");

    ig_scope scope = ig_name_scope(ig_scope_begin(context), "layer 3");
    ig_tensor *inner = ig_scope_return(scope, ig_div(ids, ids));
    assert_says(ig_name(ig_neg(inner), "out"), "is 0 at [3], in computing \"layer 3\"; ");
}

static void a_fault_names_a_value_and_labels(void **state) {
    (void)state;
    on_each_device(name_values_and_labels);
}

enum { ROWS = 301, COLUMNS = 517, USES = 8 };

/* From 1 to 100, but for three elements, of which the first is at [row, column]. */
static ig_tensor *planted(ig_device *device, ig_dtype dtype, int row, int column, const int *bad) {
    ig_tensor *x = ig_add_scalar(noise_tensor(device, dtype, IG_DIMS(ROWS, COLUMNS), 1, 100), 1);
    const int places[][2] = {{row, column}, {row + 1, 0}, {ROWS - 1, COLUMNS - 1}};
    for (int k = 0; k < 3; k++) {
        int i = places[k][0], j = places[k][1];
        x = ig_slice_assign(x, IG_SLICES({i, i + 1, 1}, {j, j + 1, 1}),
                            ig_cast(ig_full(device, IG_I32, IG_DIMS(1, 1), bad[k]), dtype));
    }
    assert_int_equal(evaluate(x), IG_OK);
    return x;
}

/* Each meets all of x's elements, in an order of its own. */
static ig_tensor *use(ig_tensor *x, int which) {
    ig_dims two = IG_DIMS(2, 2);
    switch (which % USES) {
    case 0: return x;
    case 1: return ig_sum(x, IG_I64);
    case 2: return ig_flip(ig_swap_dims(x, 0, 1), IG_DIMS(0, 1));
    case 3: return ig_pad_reflect(x, two, two);
    case 4: return ig_pad(x, two, two, 0);
    case 5: return ig_cumsum(x, 0, IG_I64);
    case 6: return ig_select(x, 0, ig_arange(ig_device_of(x), IG_I32, ROWS - 1, -1, -1));
    default: return ig_max_dim(x, 1);
    }
}

/* The bad tensor is given up before the read, so a kernel may overwrite it. */
static void name_the_same_element(ig_device *device) {
    static const ig_dtype dtypes[] = {IG_I32, IG_I8, IG_I64, IG_I16};
    for (int turn = 0; turn < USES; turn += every) {
        int row = (int)(noise_at(2, (uint64_t)turn) % (ROWS - 2)), column = COLUMNS - 1 - 70 * turn;
        ig_dtype dtype = dtypes[turn % 4];
        char text[64];
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *x = planted(device, dtype, row, column, (const int[]){0, 0, 0});
        snprintf(text, sizeof text, "is 0 at [%d, %d];", row, column);
        assert_says(ig_scope_return(scope, use(ig_scalar_div(100, x), turn)), text);

        scope = ig_scope_begin(context);
        x = planted(device, dtype, row, column,
                    turn % 3 ? (const int[]){105, 120, 101} : (const int[]){-9, -2, 127});
        ig_tensor *table = ig_cast(counting(device, 101), dtype);
        assert_int_equal(evaluate(table), IG_OK);
        assert_says(ig_scope_return(scope, use(ig_select(table, 0, x), turn + 2)),
                    turn % 3 ? "hold 120, outside [0, 101)" : "hold -2, outside [0, 101)");
    }
    ig_tensor *x = planted(device, IG_I32, 7, 0, (const int[]){0, 0, 0});
    ig_tensor *column = ig_expand(ig_slice_dim(x, 1, 0, 1, 1), IG_DIMS(ROWS, COLUMNS));
    assert_says(ig_flip(ig_div(x, column), IG_DIMS(1)), "is 0 at [7, 0];");
    assert_says(ig_bincount(ig_arange(device, IG_I64, 0, 1 << 18, 1), 9), "hold 262143, ");
}

static void every_order_of_work_names_the_same_element(void **state) {
    (void)state;
    on_each_device(name_the_same_element);
}

static void a_deferred_read_keeps_the_labels_of_its_start(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_tensor *x = ig_name(VECTOR(device, 4, 0), "early");
    int32_t out[2];
    remote.paused = true;
    ig_future *future = ig_read_async(ig_to_device(ig_div(x, x), cpu), IG_I32, out, sizeof out);
    ig_name(x, "late");
    remote.paused = false;
    assert_fails(ig_future_wait(future), IG_DATA_FAULT, "the divisor \"early\" is 0 at [1]");
}

static void long_labels_leave_room_for_the_rest(void **state) {
    (void)state;
    char label[2002] = "\n";
    for (size_t at = 1; at < sizeof label - 1; at += 2) memcpy(label + at, "\xC3\xA9", 3);
    ig_tensor *x = ig_name(VECTOR(cpu, 2), label), *y = ig_name(ig_select(x, 0, x), label);
    assert_says(y, "the indices \"\\x0A\xC3\xA9");
    assert_says(y, "\xC3\xA9...\" hold 2, outside [0, 1) of ");
    assert_says(y, "\xC3\xA9...\"; keep them inside, with clamp");
}

int main(int count, char **words) {
    const struct CMUnitTest on_any_device[] = {
        RUNTIME_TEST(a_fault_names_a_value_and_labels),
        RUNTIME_TEST(every_order_of_work_names_the_same_element),
    };
    if (count > 2) every = (int)option_number("N", words[2], 1, USES);
    if (count > 1) {
        open_device(chosen_device = words[1], &context);
        ig_context_free(context);
    }
    int failed = cmocka_run_group_tests(on_any_device, NULL, NULL);
    if (chosen_device) return failed;
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_sort_of_equal_elements_moves_nothing_and_hides_no_fault),
        RUNTIME_TEST(a_fault_names_its_op_and_repeats),
        RUNTIME_TEST(a_deferred_read_keeps_the_labels_of_its_start),
        RUNTIME_TEST(long_labels_leave_room_for_the_rest),
        RUNTIME_TEST(siblings_are_committed_and_stay_good),
        RUNTIME_TEST(what_is_computed_from_a_faulted_tensor_faults),
        RUNTIME_TEST(a_source_stays_good_when_a_faulted_result_has_its_bytes),
        RUNTIME_TEST(assign_leaves_a_fault_to_the_read),
        RUNTIME_TEST(a_read_that_failed_can_succeed_later),
        RUNTIME_TEST(a_lost_device_spoils_only_what_it_might_have_overwritten),
    };
    return failed + cmocka_run_group_tests(tests, NULL, NULL);
}
