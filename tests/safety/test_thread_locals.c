/* A host with THREAD_LOCAL_KIB of thread-local data, which glibc takes out of each stack. */
#include <dirent.h>

#include "exec/system/thread.h"
#include "tests/support/runtime.h"

enum { STACK_BYTES = 1 << 20 };

static _Thread_local volatile char hosts_data[(size_t)THREAD_LOCAL_KIB << 10];

static void *use_most_of_the_stack(void *done) {
    volatile char frame[STACK_BYTES - (64 << 10)];
    for (size_t place = sizeof frame; place; place -= 1024) frame[place - 1] = hosts_data[0];
    return done;
}

static void a_thread_has_the_stack_that_was_asked_for(void **state) {
    pthread_t thread;
    void *result = NULL;
    assert_true(ig_thread_start(&thread, STACK_BYTES, use_most_of_the_stack, state));
    pthread_join(thread, &result);
    assert_ptr_equal(result, state);
}

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void the_workers_and_the_queues_thread_start(void **state) {
    (void)state;
    enum { COUNT = 1 << 22 };
    int before = count_threads();
    ig_set_threads(context, 3);
    ig_tensor *sorted = ig_sort(ig_arange(cpu, IG_I32, COUNT, 0, -1), 0, IG_ASCENDING);
    int32_t first = 0;
    ig_future *future = ig_read_async(ig_slice_dim(sorted, 0, 0, 1, 1), IG_I32, &first, 4);
    assert_int_equal(ig_future_wait(future), IG_OK);
    assert_int_equal(first, 1);
    assert_int_equal(count_threads(), before + 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(the_workers_and_the_queues_thread_start),
        cmocka_unit_test(a_thread_has_the_stack_that_was_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
