/* Stale handles: every call refuses one, and none ever stands for another tensor. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/conformance/ops.h"
#include "tests/support/runtime.h"

static const char CAUSE[] = "its scope has ended or it has been released";

static ig_tensor *ones(void) { return ig_ones(cpu, IG_F32, IG_DIMS(1, 1)); }

/* A handle whose node's memory, and whose entry, another tensor has taken. */
static ig_tensor *stale_handle(void) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ones();
    ig_scope_end(scope);
    ones();
    return x;
}

/* Calls the op with a stale handle at `place`, and valid ones wherever else it takes a tensor. */
static void check_op(const op_row *row, size_t place) {
    ig_tensor *parts[] = {ones(), stale_handle()};
    op_call call = {.device = cpu, .rest = parts, .rest_count = 2};
    for (size_t k = 0; row->signature[k]; k++) {
        if (row->signature[k] == 't') call.arguments[k].tensor = ig_track(ones());
        if (row->signature[k] == 'm') call.arguments[k].tensor = ig_cast(ones(), IG_BOOL);
        if (row->signature[k] == 'x') call.arguments[k].tensor = ig_cast(ones(), IG_I32);
    }
    call.arguments[place].tensor = parts[1];
    ig_error_clear();
    if (row->record(&call) || call.second || !strstr(ig_error_message(), CAUSE))
        fail_msg("%s, operand %zu: \"%s\"", row->name, place, ig_error_message());
}

static void every_op_refuses_one_in_every_place(void **state) {
    (void)state;
    for (const op_row *row = op_rows; row < op_rows + op_row_count; row++)
        for (size_t place = 0; row->signature[place]; place++)
            if (strchr("tmxT", row->signature[place])) check_op(row, place);
}

#define assert_stale(call) assert_fails(call, IG_BAD_ARGUMENT, CAUSE)

static void reads_refuse_one(void **state) {
    (void)state;
    ig_tensor *x = stale_handle(), *pair[] = {ones(), x};
    float value = 7;
    assert_fails(ig_read(x, IG_F32, &value, sizeof value), IG_BAD_ARGUMENT, "read: a tensor is");
    assert_refused(ig_read_async(x, IG_F32, &value, sizeof value), CAUSE);
    assert_stale(ig_read_into(x, IG_F32, &value, IG_NO_DIMS));
    assert_true(value == 7);
    assert_refused(ig_data(x, IG_F32, NULL), CAUSE);
    assert_refused(ig_to_dlpack(x), CAUSE);
    assert_refused(ig_to_dlpack_unversioned(x), CAUSE);
    assert_refused(ig_to_device(x, cpu), CAUSE);
    assert_stale(ig_eval(pair, 2));
    assert_stale(ig_print(x, stdout));
    assert_stale(ig_save_npy(x, "/dev/null"));
    assert_stale(ig_write_dot(pair, 2, IG_DOT_GRAPH, stdout));
    assert_stale(ig_write_profile(pair, 2, stdout));
    assert_stale(ig_write_kernels(pair, 2, stdout));
}

static void questions_are_answered_as_for_null(void **state) {
    (void)state;
    ig_tensor *x = stale_handle();
    assert_refused(ig_device_of(x), CAUSE);
    int64_t answers[] = {ig_shape(x).rank, ig_dtype_of(x), (int64_t)ig_byte_count(x),
                         ig_is_tracked(x)};
    assert_memory_equal(answers, (int64_t[4]){0}, sizeof answers);
    assert_error(IG_BAD_ARGUMENT, CAUSE);
}

static void captured_functions_refuse_one(void **state) {
    (void)state;
    ig_tensor *x = stale_handle(), *input = ig_placeholder(cpu, IG_F32, IG_DIMS(1, 1));
    ig_tensor *output = ig_neg(input), *result = output;
    assert_refused(ig_capture(&x, 1, &output, 1), CAUSE);
    assert_refused(ig_capture(&input, 1, &x, 1), CAUSE);
    ig_function *function = ig_capture(&input, 1, &output, 1);
    assert_refused(ig_call(function, &x, 1), CAUSE);
    assert_stale(
        ig_call_into(function, &x, 1, &(ig_destination){IG_F32, &(float){0}, IG_NO_DIMS}, 1));
    assert_stale(ig_call_assign(function, &x, 1, &(ig_tensor *){NULL}, 1));
    assert_stale(ig_call_assign(function, &input, 1, &x, 1));
    assert_stale(ig_call_all(function, &x, 1, &result, 1));
    assert_null(result);
}

static void one_changes_no_other_tensors_ownership(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = ig_retain(VECTOR(cpu, 1));
    ig_scope_end(scope);
    ig_release(x);
    scope = ig_scope_begin(context);
    ig_tensor *heir = ig_retain(VECTOR(cpu, 2)), *variable = x;
    assert_refused(ig_scope_return(scope, x), CAUSE);
    assert_refused(ig_retain(x), CAUSE);
    assert_refused(ig_name(x, "label"), CAUSE);
    ig_release(x);
    assert_error(IG_BAD_ARGUMENT, CAUSE);
    assert_stale(ig_assign(&variable, heir));
    assert_ptr_equal(variable, x);
    variable = heir;
    assert_stale(ig_assign(&variable, x));
    assert_reads(variable, 2);
}

static void one_is_refused_while_its_node_is_an_input(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = VECTOR(cpu, 1), *y = ig_scope_return(scope, ig_neg(x));
    assert_refused(ig_abs(x), CAUSE);
    assert_reads(y, -1);
}

static void any_owner_keeps_a_handle_valid(void **state) {
    (void)state;
    ig_scope outer = ig_scope_begin(context);
    ig_tensor *x = VECTOR(cpu, 3);
    ig_release(ig_retain(x));
    ig_scope middle = ig_scope_begin(context);
    assert_ptr_equal(ig_scope_return(ig_scope_begin(context), x), x);
    ig_scope_end(middle);
    assert_ptr_equal(ig_retain(x), x);
    ig_scope_end(outer);
    assert_reads(x, 3);
    ig_release(x);
    assert_refused(ig_neg(x), CAUSE);
}

static void a_long_list_is_checked_too(void **state) {
    (void)state;
    ig_tensor *parts[100];
    for (size_t i = 0; i < 100; i++) parts[i] = ones();
    assert_int_equal(ig_shape(ig_cat(0, parts, 100)).values[0], 100);
    parts[99] = stale_handle();
    assert_refused(ig_cat(0, parts, 100), CAUSE);
}

static void one_stays_stale_when_its_entry_has_used_every_generation(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *first = ones();
    for (int turn = 0; turn < 2 * IG_GENERATIONS + 9; turn++) {
        ig_scope_end(scope);
        scope = ig_scope_begin(context);
        if (!ig_node_of(ones()) || ig_node_of(first)) fail_msg("in turn %d", turn);
    }
}

/* The entries skip to their last generation, which would take minutes to reach. */
static void retired_entries_give_their_memory_back(void **state) {
    (void)state;
    ig_tensor *first = NULL;
    for (int turn = 0; turn < 10000; turn++) {
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *x = ones();
        ig_handle_entry_of(x)->generation = IG_GENERATIONS - 1;
        if (turn == 0) first = x;
        ig_scope_end(scope);
    }
    unsigned char resident = 1;
    assert_int_equal(mincore(ig_handle_entry_of(first), (size_t)getpagesize(), &resident), 0);
    assert_int_equal(resident & 1, 0);
    assert_refused(ig_neg(first), CAUSE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(every_op_refuses_one_in_every_place),
        RUNTIME_TEST(reads_refuse_one),
        RUNTIME_TEST(questions_are_answered_as_for_null),
        RUNTIME_TEST(captured_functions_refuse_one),
        RUNTIME_TEST(one_changes_no_other_tensors_ownership),
        RUNTIME_TEST(one_is_refused_while_its_node_is_an_input),
        RUNTIME_TEST(any_owner_keeps_a_handle_valid),
        RUNTIME_TEST(a_long_list_is_checked_too),
        RUNTIME_TEST(one_stays_stale_when_its_entry_has_used_every_generation),
        RUNTIME_TEST(retired_entries_give_their_memory_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
