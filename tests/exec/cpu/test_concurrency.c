/* Emitted code among threads, forks, and hosts with tight limits. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/runtime.h"

enum { COUNT = 1 << 17, RIVALS = 4, READS = 8, FORKS = 24, SECONDS_BEFORE_A_HANG = 120 };

static ig_context *new_context(ig_jit jit) {
    ig_context *own = ig_context_new();
    ig_set_threads(own, 3);
    ig_set_jit(own, jit);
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

static bool works_when_emitted(void) {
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
    *(bool *)passed = works_when_emitted();
    return NULL;
}

static void contexts_emit_side_by_side(void **state) {
    (void)state;
    pthread_t threads[RIVALS];
    bool passed[RIVALS];
    for (int i = 0; i < RIVALS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_rival, &passed[i]), 0);
    for (int i = 0; i < RIVALS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < RIVALS; i++) assert_true(passed[i]);
}

static void freeing_a_context_ends_its_reads(void **state) {
    (void)state;
    for (int turn = 0; turn < 6; turn++) {
        int32_t out[10 * READS] = {0};
        int reads = turn ? 10 * READS : READS, length = 8 + turn;
        ig_context *own = new_context(turn ? IG_JIT_AUTO : IG_JIT_EAGER);
        for (int i = 0; i < reads; i++)
            assert_non_null(ig_read_async(record_count(own, length), IG_I32, &out[i], sizeof *out));
        ig_context_free(own);
        for (int i = 0; i < reads; i++) assert_int_equal(out[i], length);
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

/* The read emits its code on the queue's thread, and the forks come ever later in that. */
static void a_child_carries_on_from_an_emission(void **state) {
    (void)state;
    if (SANITIZED) skip(); /* a sanitizer's own locks may be held at the fork */
    context = new_context(IG_JIT_EAGER);
    for (pending_length = 1; pending_length <= FORKS; pending_length++) {
        pending = ig_read_async(record_count(context, pending_length), IG_I32, &pending_value, 4);
        usleep(15U * (unsigned)pending_length);
        pid_t child = start_child(carries_on_and_frees);
        assert_true(finishes_the_pending_read());
        assert_child_passes(child);
    }
    ig_context_free(context);
}

static bool reuses_code_and_emits_more(void) {
    uint64_t inherited = stats().kernels_compiled;
    bool passed = read_works(context, 1) && stats().kernels_compiled == inherited &&
                  read_works(context, 2) && stats().kernels_compiled == 2 * inherited;
    ig_context_free(context);
    return passed;
}

static void a_child_keeps_its_parents_code(void **state) {
    (void)state;
    if (SANITIZED) skip();
    context = new_context(IG_JIT_EAGER);
    assert_true(read_works(context, 1));
    assert_child_passes(start_child(reuses_code_and_emits_more));
    assert_true(reuses_code_and_emits_more());
}

static bool works_with_small_files(void) {
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}) == 0 && works_when_emitted();
}

static bool works_with_few_descriptors(void) {
    bool passed = true;
    for (rlim_t most = 8; most >= 3; most--)
        passed &=
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0 && works_when_emitted();
    return passed;
}

static void a_host_may_have_tight_limits(void **state) {
    (void)state;
    assert_child_passes(start_child(works_with_small_files));
    assert_child_passes(start_child(works_with_few_descriptors));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(contexts_emit_side_by_side),
        cmocka_unit_test(freeing_a_context_ends_its_reads),
        cmocka_unit_test(a_child_carries_on_from_an_emission),
        cmocka_unit_test(a_child_keeps_its_parents_code),
        cmocka_unit_test(a_host_may_have_tight_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
