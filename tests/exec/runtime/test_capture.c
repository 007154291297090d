/* Captured functions. */
#include "tests/bench/workloads.h"
#include "tests/support/runtime.h"

static ig_tensor *pair_of(ig_device *device) { return ig_placeholder(device, IG_I32, IG_DIMS(2)); }

/* x * 3 + 1, with nothing left in the scope. */
static ig_function *affine(ig_device *device) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = pair_of(device);
    ig_tensor *y = ig_add_scalar(ig_mul_scalar(x, 3), 1);
    ig_function *function = ig_capture(&x, 1, &y, 1);
    ig_scope_end(scope);
    assert_non_null(function);
    return function;
}

static ig_tensor *call_on(ig_function *function, ig_tensor *x) { return ig_call(function, &x, 1); }

static void calls_plan_nothing_and_leave_nothing_behind(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0), ig_device_get(context, "reference")};
    for (int device = 0; device < 3; device++) {
        ig_function *function = affine(devices[device]);
        ig_stats before = stats();
        for (int32_t i = 0; i < 10; i++) {
            ig_scope scope = ig_scope_begin(context);
            ig_tensor *x = VECTOR(devices[device], i, -i);
            assert_reads(call_on(function, x), 3 * i + 1, 1 - 3 * i);
            assert_reads(x, i, -i);
            ig_scope_end(scope);
        }
        assert_int_equal(stats().plans_built, before.plans_built);
        assert_int_equal(stats().bytes_live, 0);
    }
}

static void every_workload_gives_what_a_read_does(void **state) {
    (void)state;
    for (const workload *load = workloads; load < workloads + workload_count; load++) {
        ig_tensor *arguments[MAX_INPUTS] = {0}, *inputs[MAX_INPUTS] = {0};
        assert_int_equal(make_inputs(load, SMALLEST_SIZE, cpu, arguments), IG_OK);
        size_t count = 0, size = 0;
        for (; count < MAX_INPUTS && arguments[count]; count++)
            inputs[count] =
                ig_placeholder(cpu, ig_dtype_of(arguments[count]), ig_shape(arguments[count]));
        ig_tensor *output = load->record(inputs);
        ig_tensor *called = ig_call(ig_capture(inputs, count, &output, 1), arguments, count);
        const void *expected = ig_data(load->record(arguments), ig_dtype_of(output), &size);
        assert_int_equal(ig_byte_count(called), size);
        assert_memory_equal(ig_data(called, ig_dtype_of(output), NULL), expected, size);
    }
}

static void outputs_may_repeat_or_be_inputs_or_constants(void **state) {
    (void)state;
    ig_tensor *in[] = {pair_of(cpu), pair_of(cpu), pair_of(cpu)};
    ig_tensor *difference = ig_sub(in[0], in[2]);
    ig_tensor *out[] = {in[2],
                        difference,
                        VECTOR(cpu, 7),
                        ig_neg(difference),
                        difference,
                        ig_full(cpu, IG_I32, IG_DIMS(1), 9),
                        ig_slice_dim(in[0], 0, 0, 0, 1)};
    ig_function *function = ig_capture(in, 3, out, 7);
    assert_reads(out[5], 9);
    ig_tensor *x[7] = {ig_neg(VECTOR(cpu, 1, 2)), VECTOR(cpu, 0, 0), VECTOR(cpu, 10, 20)};
    assert_int_equal(ig_call_all(function, x, 3, x, 7), IG_OK);
    ig_function_free(function);
    assert_reads(x[0], 10, 20);
    assert_reads(x[1], -11, -22);
    assert_reads(x[2], 7);
    assert_reads(x[3], 11, 22);
    assert_reads(x[4], -11, -22);
    assert_reads(x[5], 9);
    assert_int_equal(ig_byte_count(x[6]), 0);
    assert_reads(call_on(ig_capture(in, 1, in, 1), x[0]), 10, 20);
    assert_reads(ig_call(ig_capture(NULL, 0, &out[2], 1), NULL, 0), 7);
}

static void constants_are_computed_once_and_kept_until_it_is_freed(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = pair_of(device);
    ig_tensor *sorted = ig_sort(ig_to_device(VECTOR(cpu, 30, 10, 20), device), 0, IG_ASCENDING);
    ig_tensor *view = ig_slice_dim(sorted, 0, 1, 3, 1);
    ig_tensor *y = ig_add(x, view);
    ig_function *function = ig_capture(&x, 1, &y, 1);
    assert_reads(view, 20, 30);
    ig_tensor *updated = ig_slice_assign(sorted, IG_SLICES({1, 2, 1}), VECTOR(device, 0));
    ig_retain(updated);
    ig_scope_end(scope);
    assert_reads(updated, 10, 0, 30);
    ig_release(updated);

    scope = ig_scope_begin(context);
    uint64_t kernels = stats().kernels_run;
    assert_reads(call_on(function, VECTOR(device, 1, 2)), 21, 32);
    assert_int_equal(stats().kernels_run, kernels + 1);
    ig_scope_end(scope);
    ig_function_free(function);
    assert_int_equal(stats().bytes_live, 0);
}

static void a_function_outlives_settings_and_the_plan_cache(void **state) {
    (void)state;
    ig_function *function = affine(open_remote(0));
    ig_tensor *x = VECTOR(&context->backends->device, 1, 2);
    for (int i = 0; i <= IG_MOST_CACHED_PLANS; i++)
        assert_int_equal(evaluate(ig_add_scalar(x, i)), IG_OK);
    uint64_t plans = stats().plans_built;
    assert_reads(call_on(function, x), 4, 7);
    assert_int_equal(stats().plans_built, plans);
    assert_int_equal(ig_set_threads(context, 3), IG_OK);
    assert_int_equal(remote.programs, 0);
    assert_reads(call_on(function, x), 4, 7);
}

static void faults_stay_with_the_results_that_have_them(void **state) {
    (void)state;
    ig_tensor *x = pair_of(cpu);
    ig_tensor *out[] = {ig_neg(x), ig_div(x, x)}, *results[2];
    ig_function *function = ig_capture(&x, 1, out, 2);
    assert_fails(ig_call_all(function, (ig_tensor *[]){VECTOR(cpu, 0, 5)}, 1, results, 2),
                 IG_DATA_FAULT, "div: division by zero");
    assert_reads(results[0], 0, -5);
    assert_fails(evaluate(results[1]), IG_DATA_FAULT, "div");
    assert_null(call_on(affine(cpu), results[1]));
    assert_error(IG_DATA_FAULT, "div");
    assert_int_equal(ig_call_all(function, (ig_tensor *[]){VECTOR(cpu, 4, 5)}, 1, results, 2),
                     IG_OK);
    assert_reads(results[1], 1, 1);
}

static void a_call_follows_deferred_reads_and_can_be_repeated_after_a_failure(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_function *function = affine(device);
    ig_tensor *x = ig_neg(VECTOR(device, 1, 2));
    int32_t out[2];
    remote.next_failure = IG_NO_MEMORY;
    ig_future *future = ig_read_async(x, IG_I32, out, sizeof out);
    assert_reads(call_on(function, x), -2, -5);
    assert_fails(ig_future_wait(future), IG_NO_MEMORY, "remote");
    remote.next_failure = IG_DEVICE_LOST;
    assert_null(call_on(function, x));
    assert_error(IG_DEVICE_LOST, "remote");
    assert_reads(call_on(function, x), -2, -5);
}

static void a_placeholder_cannot_be_evaluated(void **state) {
    (void)state;
    ig_device *devices[] = {cpu, open_remote(0)};
    for (int device = 0; device < 2; device++) {
        ig_tensor *x = pair_of(devices[device]);
        ig_tensor *needing[] = {x, ig_neg(x), ig_reshape(x, IG_DIMS(2)),
                                ig_to_device(x, devices[!device])};
        int32_t out[2];
        for (int i = 0; i < 4; i++) {
            assert_fails(ig_read(needing[i], IG_I32, out, sizeof out), IG_BAD_ARGUMENT,
                         "i32 [2] has no data");
            assert_fails(ig_future_wait(ig_read_async(needing[i], IG_I32, out, sizeof out)),
                         IG_BAD_ARGUMENT, "has no data");
        }
        assert_refused(ig_nonzero(x), "has no data");
        assert_refused(call_on(affine(devices[device]), x), "has no data");
        assert_refused(call_on(ig_capture(&x, 1, &x, 1), x), "has no data");
        assert_reads(call_on(ig_capture(&x, 1, &needing[1], 1), VECTOR(devices[device], 1, 2)), -1,
                     -2);
    }
}

static void a_long_loop_of_assignments_can_be_captured(void **state) {
    (void)state;
    ig_tensor *x = pair_of(cpu), *total = x;
    for (int i = 0; i < 3000; i++) assert_int_equal(ig_assign(&total, ig_add(total, x)), IG_OK);
    assert_reads(call_on(ig_capture(&x, 1, &total, 1), VECTOR(cpu, 1, -2)), 3001, -6002);
}

static void gradients_can_be_outputs(void **state) {
    (void)state;
    ig_tensor *input = ig_placeholder(cpu, IG_F32, IG_DIMS(2)), *x = ig_track(input), *slope = NULL;
    assert_int_equal(ig_gradients(ig_sum(ig_mul(x, x), IG_F32), &x, 1, &slope), IG_OK);
    ig_tensor *called =
        call_on(ig_capture(&input, 1, &slope, 1), ig_cast(VECTOR(cpu, 3, -4), IG_F32));
    assert_reads(ig_cast(called, IG_I32), 6, -8);
}

static uint64_t bytes_kept_for(ig_tensor *weights, int32_t expected) {
    uint64_t before = stats().bytes_live;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ig_placeholder(cpu, IG_I32, IG_DIMS(256, 1));
    ig_tensor *y = ig_max(ig_matmul(ig_cast(weights, IG_I32), x, IG_I32));
    ig_function *function = ig_capture(&x, 1, &y, 1);
    assert_reads(call_on(function, ig_ones(cpu, IG_I32, IG_DIMS(256, 1))), expected);
    ig_scope_end(scope);
    uint64_t kept = stats().bytes_live - before;
    ig_function_free(function);
    return kept;
}

static void
large_weights_stay_packed_unless_unpacking_is_slow_or_their_memory_may_go(void **state) {
    (void)state;
    static uint8_t bytes[256 * 256];
    memset(bytes, 0x35, sizeof bytes);
    ig_tensor *owned = ig_from_data(cpu, IG_U8, IG_DIMS(256, 256), bytes, sizeof bytes);
    ig_tensor *borrowed = ig_wrap(cpu, IG_U8, IG_DIMS(256, 256), IG_NO_DIMS, bytes, NULL, NULL);
    ig_tensor *part = ig_slice_dim(borrowed, 0, 0, 200, 1);
    assert_int_equal(evaluate(part), IG_OK);
    assert_true(bytes_kept_for(part, 0x35 * 256) >= 3 * sizeof bytes);
    assert_int_equal(bytes_kept_for(ig_bitwise_and_scalar(owned, 15), 5 * 256), 0);
    assert_true(bytes_kept_for(ig_div(owned, owned), 256) >= 4 * sizeof bytes);
    assert_true(bytes_kept_for(ig_bitwise_and_scalar(borrowed, 15), 5 * 256) >= 4 * sizeof bytes);
}

/* Takes (table, place) to the table with one added there, and the next place. */
static ig_function *marker(void) {
    ig_tensor *in[] = {ig_placeholder(cpu, IG_I32, IG_DIMS(4)),
                       ig_placeholder(cpu, IG_I32, IG_DIMS(1))};
    ig_tensor *out[] = {ig_select_add(in[0], 0, in[1], VECTOR(cpu, 1)), ig_add_scalar(in[1], 1)};
    return ig_capture(in, 2, out, 2);
}

static void variables_are_updated_in_place_unless_something_else_holds_them(void **state) {
    (void)state;
    ig_function *mark = marker();
    ig_tensor *first = VECTOR(cpu, 5, 5, 5, 5), *variables[] = {first, VECTOR(cpu, 0)}, *results[2];
    assert_int_equal(ig_call_assign(mark, variables, 2, variables, 2), IG_OK);
    assert_reads(first, 5, 5, 5, 5);
    const void *memory = ig_data(variables[0], IG_I32, NULL);
    assert_int_equal(ig_call_assign(mark, variables, 2, variables, 2), IG_OK);
    assert_ptr_equal(ig_data(variables[0], IG_I32, NULL), memory);

    assert_int_equal(ig_call_all(mark, variables, 2, results, 2), IG_OK);
    assert_reads(variables[0], 6, 6, 5, 5);
    ig_tensor *pending = ig_neg(variables[0]);
    assert_int_equal(ig_call_assign(mark, variables, 2, variables, 2), IG_OK);
    assert_reads(pending, -6, -6, -5, -5);
    ig_tensor *retained = ig_retain(variables[0]);
    assert_int_equal(ig_call_assign(mark, variables, 2, variables, 2), IG_OK);
    assert_reads(retained, 6, 6, 6, 5);
    assert_reads(variables[0], 6, 6, 6, 6);

    assert_fails(ig_call_assign(mark, variables, 2, variables, 1), IG_BAD_ARGUMENT, "gives 2");
    assert_fails(ig_call_assign(mark, variables, 2, NULL, 2), IG_BAD_ARGUMENT, "NULL");
    assert_fails(ig_call_assign(mark, variables, 2, variables, 2), IG_DATA_FAULT, "select_add");
    assert_reads(variables[1], 5);
}

static void an_argument_that_is_given_twice_or_handed_on_is_not_overwritten(void **state) {
    (void)state;
    ig_tensor *in[] = {pair_of(cpu), pair_of(cpu)};
    ig_tensor *out[] = {ig_add(in[0], ig_flip(in[1], IG_DIMS(0))), ig_neg(in[0]), in[0]};
    ig_function *twice = ig_capture(in, 2, out, 1), *handing_on = ig_capture(in, 1, out + 1, 2);
    ig_tensor *variables[] = {VECTOR(cpu, 1, 2), NULL};
    for (int step = 0; step < 2; step++) {
        const void *memory = ig_data(variables[0], IG_I32, NULL);
        ig_tensor *arguments[] = {variables[0], variables[0]};
        assert_int_equal(ig_call_assign(twice, arguments, 2, variables, 1), IG_OK);
        assert_ptr_not_equal(ig_data(variables[0], IG_I32, NULL), memory);
    }
    assert_int_equal(ig_call_assign(handing_on, variables, 1, variables, 2), IG_OK);
    assert_reads(variables[0], -6, -6);
    assert_reads(variables[1], 6, 6);
}

static void assigning_results_evaluates_no_other_variable(void **state) {
    (void)state;
    ig_tensor *x = pair_of(cpu), *y = ig_add_scalar(x, 1), *other = NULL,
              *count = VECTOR(cpu, 0, 0);
    ig_function *step = ig_capture(&x, 1, &y, 1);
    for (int k = 0; k < 2; k++) ig_assign(&other, ig_neg(other ? other : VECTOR(cpu, 1)));
    for (int k = 0; k < 3000; k++)
        assert_int_equal(ig_call_assign(step, &count, 1, &count, 1), IG_OK);
    assert_int_equal(stats().kernels_run, 3000);
    assert_reads(count, 3000, 3000);
}

static void bad_captures_are_refused(void **state) {
    (void)state;
    ig_device *device = open_remote(0);
    ig_tensor *x = pair_of(cpu), *data = VECTOR(cpu, 1, 2), *far = pair_of(device);
    ig_tensor *sum = ig_add(x, pair_of(cpu)), *moved = ig_to_device(ig_to_device(x, device), cpu);
    assert_refused(ig_placeholder(cpu, IG_I32, IG_DIMS(-1)), "placeholder");
    assert_refused(ig_capture(&x, 1, &sum, 1), "i32 [2] that is not among the inputs");
    assert_refused(ig_capture(&data, 1, &x, 1), "input 0, i32 [2] from from_data, is not a");
    assert_refused(ig_capture((ig_tensor *[]){x, x}, 2, &x, 1), "inputs 0 and 1");
    assert_refused(ig_capture(&far, 1, &x, 1), "input 0 is on remote");
    assert_refused(ig_capture(&x, 1, (ig_tensor *[]){x, far}, 2), "output 1 is on remote");
    assert_refused(ig_capture(&x, 1, &moved, 1), "to_device moves");
    assert_refused(ig_capture(&x, 1, NULL, 0), "no outputs");
    assert_refused(ig_capture(NULL, 1, &x, 1), "NULL");
}

static void bad_calls_are_refused(void **state) {
    (void)state;
    ig_function *function = affine(cpu);
    ig_tensor *x = VECTOR(cpu, 1, 2), *results[] = {x, x};
    ig_context *other = ig_context_new();
    assert_refused(call_on(function, VECTOR(cpu, 1)), "is i32 [1], but the function takes i32 [2]");
    assert_refused(call_on(function, ig_reshape(x, IG_DIMS(2, 1))), "i32 [2, 1]");
    assert_refused(call_on(function, ig_cast(x, IG_U32)), "u32 [2]");
    assert_refused(call_on(function, VECTOR(open_remote(0), 1, 2)), "ig_to_device");
    assert_refused(call_on(function, VECTOR(ig_device_get(other, "cpu"), 1, 2)), "another context");
    assert_refused(call_on(function, NULL), "call");
    assert_refused(call_on(NULL, x), "call");
    assert_refused(ig_call(function, NULL, 1), "NULL");
    assert_refused(ig_call(function, results, 2), "takes 1 arguments, not 2");
    assert_fails(ig_call_all(function, &x, 1, NULL, 1), IG_BAD_ARGUMENT, "results");
    assert_fails(ig_call_all(function, &x, 1, results, 2), IG_BAD_ARGUMENT, "gives 1 results");
    assert_true(!results[0] && !results[1]);
    ig_context_free(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(calls_plan_nothing_and_leave_nothing_behind),
        RUNTIME_TEST(every_workload_gives_what_a_read_does),
        RUNTIME_TEST(outputs_may_repeat_or_be_inputs_or_constants),
        RUNTIME_TEST(constants_are_computed_once_and_kept_until_it_is_freed),
        RUNTIME_TEST(a_function_outlives_settings_and_the_plan_cache),
        RUNTIME_TEST(faults_stay_with_the_results_that_have_them),
        RUNTIME_TEST(a_call_follows_deferred_reads_and_can_be_repeated_after_a_failure),
        RUNTIME_TEST(a_placeholder_cannot_be_evaluated),
        RUNTIME_TEST(a_long_loop_of_assignments_can_be_captured),
        RUNTIME_TEST(gradients_can_be_outputs),
        RUNTIME_TEST(large_weights_stay_packed_unless_unpacking_is_slow_or_their_memory_may_go),
        RUNTIME_TEST(variables_are_updated_in_place_unless_something_else_holds_them),
        RUNTIME_TEST(an_argument_that_is_given_twice_or_handed_on_is_not_overwritten),
        RUNTIME_TEST(assigning_results_evaluates_no_other_variable),
        RUNTIME_TEST(bad_captures_are_refused),
        RUNTIME_TEST(bad_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
