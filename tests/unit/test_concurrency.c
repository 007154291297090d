/* The native tier among threads, processes, forks, and hosts with habits of their own. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/folder.h"
#include "tests/unit/runtime.h"

enum { COUNT = 1 << 17, RIVALS = 4, READS = 8, FORKS = 6, SECONDS_BEFORE_A_HANG = 120 };

static folder cache;

static ig_context *new_context(ig_jit jit) {
    ig_context *own = ig_context_new();
    ig_set_threads(own, 3);
    ig_set_jit(own, jit);
    ig_set_cache_dir(own, cache.path);
    return own;
}

/* One kernel for each `length`. Its value is `length`, as xor only permutes the counted values. */
static ig_tensor *record_count(ig_context *own, int length) {
    ig_tensor *x = ig_arange(ig_device_get(own, "cpu"), IG_I32, 0, COUNT, 1);
    for (int step = 0; step < length; step++)
        x = ig_bitwise_and_scalar(ig_add_scalar(ig_bitwise_xor_scalar(x, 0x5555), 7), COUNT - 1);
    return ig_sum(ig_lower_scalar(x, length), IG_I32);
}

static bool read_works(ig_context *own, int length) {
    ig_scope scope = ig_scope_begin(own);
    int32_t got = 0;
    bool passed = ig_read(record_count(own, length), IG_I32, &got, sizeof got) == IG_OK;
    ig_scope_end(scope);
    return passed && got == length;
}

static bool works_when_compiled(void) {
    ig_context *own = new_context(IG_JIT_EAGER);
    bool passed = read_works(own, 1) && read_works(own, 2);
    ig_context_free(own);
    return passed;
}

static pid_t start_child(bool (*body)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_BEFORE_A_HANG);
        _exit(!body());
    }
    return child;
}

static void assert_child_passes(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void *run_rival(void *passed) {
    *(bool *)passed = works_when_compiled();
    return NULL;
}

static void assert_the_cache_is_whole(void) {
    ig_context *own = new_context(IG_JIT_EAGER);
    assert_true(read_works(own, 1) && read_works(own, 2));
    assert_int_equal(ig_context_stats(own).kernels_compiled, 0);
    ig_context_free(own);
}

static void contexts_compile_side_by_side(void **state) {
    (void)state;
    pthread_t threads[RIVALS];
    bool passed[RIVALS];
    for (int i = 0; i < RIVALS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_rival, &passed[i]), 0);
    for (int i = 0; i < RIVALS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < RIVALS; i++) assert_true(passed[i]);
    assert_the_cache_is_whole();
}

static void processes_share_a_cache_folder(void **state) {
    (void)state;
    pid_t children[RIVALS];
    for (int i = 0; i < RIVALS; i++) children[i] = start_child(works_when_compiled);
    for (int i = 0; i < RIVALS; i++) assert_child_passes(children[i]);
    assert_the_cache_is_whole();
}

static void freeing_a_context_ends_its_reads_and_its_compiler(void **state) {
    (void)state;
    for (int turn = 0; turn < 6; turn++) {
        int32_t out[10 * READS] = {0};
        int reads = turn ? 10 * READS : READS, length = 8 + turn;
        ig_context *own = new_context(turn ? IG_JIT_AUTO : IG_JIT_EAGER);
        for (int i = 0; i < reads; i++)
            assert_non_null(ig_read_async(record_count(own, length), IG_I32, &out[i], sizeof *out));
        ig_context_free(own);
        for (int i = 0; i < reads; i++) assert_int_equal(out[i], length);
        assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    }
}

static ig_future *pending;
static int32_t pending_value;
static int pending_length;

static bool finishes_the_pending_read(void) {
    return ig_future_wait(pending) == IG_OK && pending_value == pending_length &&
           read_works(context, pending_length);
}

static bool carries_on_and_frees(void) {
    bool passed = finishes_the_pending_read();
    ig_context_free(context);
    return passed;
}

/* The read waits for its compiler on the queue's thread, and the forks come ever later in that. */
static void a_child_carries_on_from_a_compile(void **state) {
    (void)state;
    if (SANITIZED) skip(); /* a sanitizer's own locks may be held at the fork */
    context = new_context(IG_JIT_EAGER);
    for (pending_length = 1; pending_length <= FORKS; pending_length++) {
        pending = ig_read_async(record_count(context, pending_length), IG_I32, &pending_value, 4);
        usleep(20U << 2 * pending_length);
        pid_t child = start_child(carries_on_and_frees);
        assert_true(finishes_the_pending_read());
        assert_child_passes(child);
    }
    ig_context_free(context);
}

/* Here the compiler works in the background, so the child inherits a build that nobody serves. */
static bool compiles_for_itself(void) {
    bool passed = true;
    while (passed && !stats().kernels_compiled) passed = read_works(context, READS);
    ig_context_free(context);
    return passed;
}

static void a_child_restarts_a_background_compile(void **state) {
    (void)state;
    if (SANITIZED) skip();
    context = new_context(IG_JIT_AUTO);
    ig_set_cache_dir(context, NULL);
    siginfo_t compiler;
    while (waitid(P_ALL, 0, &compiler, WEXITED | WNOHANG | WNOWAIT) < 0 &&
           !stats().kernels_compiled)
        assert_true(read_works(context, READS));
    pid_t child = start_child(compiles_for_itself);
    assert_true(compiles_for_itself());
    assert_child_passes(child);
}

static bool works_with_small_files(void) {
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0 && works_when_compiled();
}

static bool works_with_few_descriptors(void) {
    bool passed = true;
    for (rlim_t most = 8; most >= 3; most--)
        passed &=
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0 && works_when_compiled();
    return passed;
}

static void a_host_may_have_tight_limits(void **state) {
    (void)state;
    assert_child_passes(start_child(works_with_small_files));
    assert_child_passes(start_child(works_with_few_descriptors));
}

static int make_cache(void **state) {
    (void)state;
    cache = make_folder();
    return 0;
}

static int remove_cache(void **state) {
    (void)state;
    remove_folder(&cache);
    return 0;
}

#define CACHE_TEST(test) cmocka_unit_test_setup_teardown(test, make_cache, remove_cache)

int main(void) {
    const struct CMUnitTest tests[] = {
        CACHE_TEST(contexts_compile_side_by_side),
        CACHE_TEST(processes_share_a_cache_folder),
        CACHE_TEST(freeing_a_context_ends_its_reads_and_its_compiler),
        CACHE_TEST(a_child_carries_on_from_a_compile),
        CACHE_TEST(a_child_restarts_a_background_compile),
        CACHE_TEST(a_host_may_have_tight_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
