/* Who holds a tensor, and when it is freed. */
#include <pthread.h>

#include "graph/core/graph.h"
#include "tests/support/devices.h"

/* Storage that shows when its tensor has been freed. */
static void forget(ig_storage *storage) { (void)storage; }

static ig_tensor *watched(ig_storage *storage, int64_t bytes) {
    *storage = (ig_storage){1, forget};
    return ig_handle_of(ig_record_source("watched", device, IG_U8, &IG_DIMS(bytes), storage));
}

static bool alive(const ig_storage *storage) { return storage->references > 0; }

static void a_scope_closes_those_left_open_inside_it(void **state) {
    (void)state;
    static ig_storage outside, outer, inner;
    watched(&outside, 1);
    ig_scope scope = ig_scope_begin(context);
    watched(&outer, 1);
    ig_scope_begin(context);
    watched(&inner, 1);
    ig_scope_end(scope);
    assert_true(alive(&outside) && !alive(&outer) && !alive(&inner));
}

static void an_ended_scope_is_ignored(void **state) {
    (void)state;
    static ig_storage storage;
    ig_scope first = ig_scope_begin(context), nested = ig_scope_begin(context);
    ig_scope_end(first);
    ig_scope second = ig_scope_begin(context);
    ig_scope_begin(context);
    ig_tensor *x = watched(&storage, 1);
    ig_scope_end(first);
    ig_scope_end(nested);
    ig_scope_end(ig_scope_begin(NULL));
    assert_ptr_equal(ig_scope_return(first, x), x);
    assert_true(alive(&storage));
    ig_scope_end(second);
    assert_false(alive(&storage));
}

static void a_returned_tensor_keeps_only_its_inputs(void **state) {
    (void)state;
    static ig_storage used, unused;
    ig_scope outer = ig_scope_begin(context), inner = ig_scope_begin(context);
    watched(&unused, 1);
    ig_tensor *result = ig_scope_return(inner, ig_neg(watched(&used, 1)));
    assert_true(alive(&used) && !alive(&unused));
    for (int i = 0; i < 200; i++)
        assert_ptr_equal(ig_scope_return(ig_scope_begin(context), result), result);
    ig_scope_end(outer);
    assert_false(alive(&used));
}

static void returning_a_bad_tensor_still_closes_the_scope(void **state) {
    (void)state;
    static ig_storage storage;
    ig_context *other = ig_context_new();
    ig_tensor *bad[] = {NULL, ig_zeros(ig_device_get(other, "reference"), IG_U8, IG_NO_DIMS)};
    for (int i = 0; i < 2; i++) {
        ig_error_clear();
        ig_scope scope = ig_scope_begin(context);
        watched(&storage, 1);
        assert_null(ig_scope_return(scope, bad[i]));
        assert_int_equal(ig_error_status(), IG_BAD_ARGUMENT);
        assert_false(alive(&storage));
    }
    ig_context_free(other);
}

static void retains_are_counted_apart_from_the_scope(void **state) {
    (void)state;
    static ig_storage storage;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = watched(&storage, 1);
    ig_release(x);
    ig_release(NULL);
    assert_true(alive(&storage));
    ig_retain(ig_retain(x));
    ig_scope_end(scope);
    ig_release(x);
    assert_true(alive(&storage));
    ig_release(x);
    assert_false(alive(&storage));
}

static void a_context_frees_whatever_is_held(void **state) {
    enum { COUNT = 3000 }; /* several slabs */
    static ig_storage storages[COUNT];
    static ig_tensor *parts[COUNT];
    for (int i = 0; i < COUNT; i++) {
        ig_scope scope = ig_scope_begin(context);
        parts[i] = ig_retain(ig_name(ig_unsqueeze(watched(&storages[i], 1), 0), "part"));
        ig_name(ig_cat(0, parts, (size_t)i % 50 + 1), "joined");
        if (i % 3) ig_scope_end(scope);
    }
    free_context(state);
    for (int i = 0; i < COUNT; i++) assert_int_equal(storages[i].references, 0);
    open_context(state);
}

static void a_composed_op_leaves_one_tensor_under_its_name(void **state) {
    (void)state;
    ig_tensor *x = ig_zeros(device, IG_U8, IG_DIMS(2, 3, 4));
    size_t held = ig_graph_of(context)->held_count;
    ig_tensor *node = ig_node_of(ig_sum_dims(x, IG_DIMS(0, 2), IG_I64));
    assert_int_equal(ig_graph_of(context)->held_count, held + 1);
    for (; node != ig_node_of(x); node = ig_inputs(node)[0]) {
        assert_string_equal(node->name, "sum_dims");
        assert_int_equal(node->references, 1);
    }
    assert_string_equal(ig_node_of(x)->name, "zeros");
}

static void a_label_is_a_copy(void **state) {
    (void)state;
    char label[] = "first";
    ig_tensor *x = ig_name(ig_zeros(device, IG_U8, IG_NO_DIMS), label);
    label[0] = 'w';
    assert_string_equal(ig_node_of(ig_name(x, ig_node_of(x)->label->text))->label->text, "first");
    assert_null(ig_node_of(ig_name(x, NULL))->label);
}

static void *record_and_free_a_chain(void *storage) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = watched(storage, 1);
    for (int i = 0; i < 500000; i++) x = ig_add(ig_neg(x), x);
    ig_retain(x);
    ig_scope_end(scope);
    bool kept = alive(storage);
    ig_release(x);
    return kept ? storage : NULL;
}

static void a_million_ops_are_freed_on_a_small_stack(void **state) {
    (void)state;
    static ig_storage storage;
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    assert_int_equal(pthread_create(&thread, &attributes, record_and_free_a_chain, &storage), 0);
    pthread_join(thread, &result);
    pthread_attr_destroy(&attributes);
    assert_non_null(result);
    assert_false(alive(&storage));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_scope_closes_those_left_open_inside_it),
        DEVICE_TEST(an_ended_scope_is_ignored),
        DEVICE_TEST(a_returned_tensor_keeps_only_its_inputs),
        DEVICE_TEST(returning_a_bad_tensor_still_closes_the_scope),
        DEVICE_TEST(retains_are_counted_apart_from_the_scope),
        DEVICE_TEST(a_context_frees_whatever_is_held),
        DEVICE_TEST(a_composed_op_leaves_one_tensor_under_its_name),
        DEVICE_TEST(a_label_is_a_copy),
        DEVICE_TEST(a_million_ops_are_freed_on_a_small_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
