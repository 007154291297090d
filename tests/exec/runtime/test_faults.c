/* Data faults stay with exactly the tensors that depend on them. Other failures pass. */
#include "tests/support/runtime.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(a_sort_of_equal_elements_moves_nothing_and_hides_no_fault),
        RUNTIME_TEST(a_fault_names_its_op_and_repeats),
        RUNTIME_TEST(siblings_are_committed_and_stay_good),
        RUNTIME_TEST(what_is_computed_from_a_faulted_tensor_faults),
        RUNTIME_TEST(a_source_stays_good_when_a_faulted_result_has_its_bytes),
        RUNTIME_TEST(assign_leaves_a_fault_to_the_read),
        RUNTIME_TEST(a_read_that_failed_can_succeed_later),
        RUNTIME_TEST(a_lost_device_spoils_only_what_it_might_have_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
