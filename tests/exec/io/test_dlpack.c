/* Who owns memory that is lent or borrowed. tests/exchange checks the layout against real peers. */
#include <pthread.h>

#include "exec/io/dlpack.h"
#include "tests/support/runtime.h"

enum { COUNT = 5000, THREADS = 4 };

static atomic_int deletions;

static void count_deletion(ig_dl_managed *self) {
    (void)self;
    deletions++;
}

static ig_dl_managed offer(void *data, int64_t *size) {
    deletions = 0;
    return (ig_dl_managed){
        .major = 1,
        .minor = 9,
        .deleter = count_deletion,
        .tensor = {data, IG_DL_CPU, 0, 1, IG_DL_INT, 32, 1, size, NULL, 0},
    };
}

static ig_tensor *take(ig_dl_managed *managed) {
    return ig_from_dlpack(context, (struct DLManagedTensorVersioned *)managed);
}

static ig_dl_managed *lend(ig_tensor *tensor) {
    ig_dl_managed *managed = (ig_dl_managed *)ig_to_dlpack(tensor);
    assert_non_null(managed);
    return managed;
}

static void assert_counts(const int32_t *data) {
    for (int i = 0; i < COUNT; i++) assert_int_equal(data[i], i);
}

/* Ends the scope so that only x + 1 holds x, and says whether the sum then took x's memory. */
static bool is_overwritten(ig_scope scope, ig_tensor *x) {
    const void *before = ig_data(x, IG_I32, NULL);
    return ig_data(ig_scope_return(scope, ig_add_scalar(x, 1)), IG_I32, NULL) == before;
}

static void shared_memory_is_not_overwritten(void **state) {
    (void)state;
    ig_scope scope = ig_scope_begin(context);
    assert_true(is_overwritten(scope, counting(cpu, COUNT)));

    scope = ig_scope_begin(context);
    ig_tensor *x = counting(cpu, COUNT);
    ig_dl_managed *managed = lend(x);
    assert_ptr_equal(managed->tensor.data, ig_data(x, IG_I32, NULL));
    assert_false(is_overwritten(scope, x));
    assert_int_equal(evaluate(ig_zeros(cpu, IG_I32, IG_DIMS(COUNT))), IG_OK);
    assert_counts(managed->tensor.data);

    scope = ig_scope_begin(context);
    assert_false(is_overwritten(scope, take(managed)));
}

static void *check_and_delete(void *managed) {
    ig_dl_managed *self = managed;
    bool intact = ((const int32_t *)self->tensor.data)[COUNT - 1] == COUNT - 1;
    self->deleter(self);
    return intact ? &deletions : NULL;
}

static void deleters_race_with_the_context(void **state) {
    for (int round = 0; round < 50; round++) {
        ig_tensor *x = counting(cpu, COUNT);
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, check_and_delete, lend(x)), 0);
        close_context(state);
        for (int i = 0; i < THREADS; i++) {
            void *intact = NULL;
            pthread_join(threads[i], &intact);
            assert_non_null(intact);
        }
        open_context(state);
    }
}

static void the_deleter_runs_once_after_the_last_user(void **state) {
    (void)state;
    int32_t data[] = {1, 2, 3, 4};
    ig_dl_managed given = offer(data, &(int64_t){3});
    given.tensor.byte_offset = sizeof *data;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *x = take(&given);
    assert_reads(x, 2, 3, 4);
    ig_dl_managed *managed = lend(x);
    ig_scope_end(scope);
    assert_int_equal(deletions, 0);
    managed->deleter(managed);
    assert_int_equal(deletions, 1);
}

#define assert_refused_with(change, text)                                                          \
    do {                                                                                           \
        ig_dl_managed given = offer((int32_t[3]){0}, &(int64_t){3});                               \
        change;                                                                                    \
        assert_refused(take(&given), text);                                                        \
        assert_int_equal(deletions, 0);                                                            \
    } while (0)

static void a_refused_tensor_stays_the_callers(void **state) {
    (void)state;
    assert_refused_with(given.major = 2, "DLPack 2.9");
    assert_refused_with(given.tensor.lanes = 4, "4 lanes");
    assert_refused_with(given.tensor.device_type = 10, "device type 10");
    assert_refused_with(given.tensor.rank = -1, "from_dlpack: ");
    assert_refused_with(given.tensor.shape = NULL, "shape is NULL");
    assert_refused_with(given.tensor.shape[0] = -1, "from_dlpack: ");
    assert_refused_with(given.tensor.data = NULL, "data is NULL");
    assert_refused_with(given.tensor.byte_offset = UINT64_MAX, "address space");
    assert_refused_with(given.tensor.strides = &(int64_t){INT64_MIN}, "from_dlpack: the shape");
    assert_refused(take(NULL), "from_dlpack");
}

static void what_cannot_be_lent(void **state) {
    (void)state;
    assert_refused(ig_to_dlpack(VECTOR(open_remote(0), 1)), "ig_to_device");
    assert_refused(ig_to_dlpack_unversioned(NULL), "to_dlpack_unversioned");
    ig_tensor *faulted = ig_div(VECTOR(cpu, 1, 2), VECTOR(cpu, 1, 0));
    assert_null(ig_to_dlpack(faulted));
    assert_error(IG_DATA_FAULT, "div");
    assert_null(ig_to_dlpack(ig_slice_dim(faulted, 0, 1, 2, 1)));
    assert_error(IG_DATA_FAULT, "div");
}

static void a_shared_range_outlives_the_context(void **state) {
    ig_tensor *range = ig_slice_dim(counting(cpu, COUNT), 0, 3, IG_END, 1);
    assert_int_equal(evaluate(range), IG_OK);
    assert_int_equal(stats().bytes_live, COUNT * sizeof(int32_t));
    ig_dl_managed *lent = lend(range);
    close_context(state);
    assert_int_equal(*(int32_t *)lent->tensor.data, 3);
    lent->deleter(lent);
}

static void an_unversioned_export_is_dense_and_outlives_the_context(void **state) {
    ig_tensor *x = counting(cpu, COUNT);
    const int32_t *data = ig_data(x, IG_I32, NULL);
    ig_tensor *views[] = {x, ig_slice_dim(x, 0, 3, IG_END, 1), ig_slice_dim(x, 0, 1, IG_END, 2)};
    ig_dl_unversioned *lent[3];
    for (int i = 0; i < 3; i++) {
        lent[i] = (ig_dl_unversioned *)ig_to_dlpack_unversioned(views[i]);
        assert_non_null(lent[i]);
        assert_int_equal(lent[i]->tensor.strides[0], 1);
    }
    assert_ptr_equal(lent[0]->tensor.data, data);
    assert_ptr_equal(lent[1]->tensor.data, data + 3);
    close_context(state);
    assert_counts(lent[0]->tensor.data);
    assert_int_equal(((const int32_t *)lent[2]->tensor.data)[2], 5);
    for (int i = 0; i < 3; i++) lent[i]->deleter(lent[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(shared_memory_is_not_overwritten),
        RUNTIME_TEST(deleters_race_with_the_context),
        RUNTIME_TEST(the_deleter_runs_once_after_the_last_user),
        RUNTIME_TEST(a_refused_tensor_stays_the_callers),
        RUNTIME_TEST(a_shared_range_outlives_the_context),
        RUNTIME_TEST(an_unversioned_export_is_dense_and_outlives_the_context),
        RUNTIME_TEST(what_cannot_be_lent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
