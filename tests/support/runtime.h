/* What the runtime's suites share: a fresh context for each test, and a device that they
 * control. */
#ifndef INGOT_TESTS_SUPPORT_RUNTIME_H
#define INGOT_TESTS_SUPPORT_RUNTIME_H

#include <malloc.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "exec/runtime/context.h"
#include "ingot.h"

#ifndef __has_feature
#define __has_feature(feature) 0 // NOLINT: gcc lacks it
#endif
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__) ||                               \
    __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

enum { SKIPPED = 77 }; /* the exit status of a suite that cannot run here */

static ig_context *context;
static ig_device *cpu;

/* The remote device is the CPU's executor behind memory that the runtime may not touch: its
 * handles are addresses with every bit flipped. */
static struct {
    ig_executor executor;
    atomic_bool paused;      /* runs wait while this is set */
    atomic_int runs_started; /* counted before the wait */
    atomic_int next_failure; /* the status that the next run fails with */
    atomic_bool copies_fail;
    atomic_int uploads, downloads;
    size_t held, most_held, limit;
    int allocations, programs;
} remote;

static inline void *flip(void *memory) {
    uintptr_t bits = memory ? ~(uintptr_t)memory : 0;
    memcpy(&memory, &bits, sizeof memory);
    return memory;
}

static inline ig_status remote_open(ig_host *host, int index, void **state) {
    (void)index;
    return ig_cpu_executor.open(host, 0, state);
}

static inline void *remote_allocate(void *state, size_t bytes) {
    if (remote.limit && remote.held + bytes > remote.limit) return NULL;
    void *memory = ig_cpu_executor.allocate(state, bytes);
    if (!memory) return NULL;
    remote.allocations++;
    remote.held += bytes;
    if (remote.held > remote.most_held) remote.most_held = remote.held;
    return flip(memory);
}

static inline void remote_release(void *state, void *memory, size_t bytes) {
    remote.held -= bytes;
    ig_cpu_executor.release(state, flip(memory), bytes);
}

static inline ig_status remote_copy(void *to, const void *from, size_t bytes, atomic_int *count) {
    if (remote.copies_fail) return ig_fail(IG_DEVICE_LOST, "remote: the copy failed");
    ++*count;
    memcpy(to, from, bytes);
    return IG_OK;
}

static inline ig_status remote_upload(void *state, void *memory, const void *host, size_t bytes) {
    (void)state;
    return remote_copy(flip(memory), host, bytes, &remote.uploads);
}

static inline ig_status remote_download(void *state, void *host, void *memory, size_t bytes) {
    (void)state;
    return remote_copy(host, flip(memory), bytes, &remote.downloads);
}

typedef struct remote_program {
    void *program;
    int slot_count;
    void *slots[];
} remote_program;

static inline ig_status remote_prepare(void *state, const ig_plan *plan, void **program,
                                       size_t *workspace_bytes) {
    remote_program *made = malloc(sizeof *made + (size_t)(plan->slot_count + 1) * sizeof(void *));
    if (!made) return ig_fail_memory("remote");
    made->slot_count = plan->slot_count + 1;
    ig_status status = ig_cpu_executor.prepare(state, plan, &made->program, workspace_bytes);
    if (status != IG_OK) {
        free(made);
        return status;
    }
    *program = made;
    remote.programs++;
    return IG_OK;
}

static inline void remote_discard(void *state, void *program) {
    remote.programs--;
    ig_cpu_executor.discard(state, ((remote_program *)program)->program);
    free(program);
}

static inline ig_status remote_run(void *state, void *program, void *const *slots, ig_flag *faults,
                                   ig_activity_log *log) {
    remote.runs_started++;
    while (remote.paused) sched_yield();
    ig_status failure = (ig_status)atomic_exchange(&remote.next_failure, IG_OK);
    if (failure != IG_OK) return ig_fail(failure, "remote: the run failed");
    remote_program *made = program;
    for (int slot = 0; slot < made->slot_count; slot++) made->slots[slot] = flip(slots[slot]);
    return ig_cpu_executor.run(state, made->program, made->slots, faults, log);
}

static inline ig_device *open_remote(int index) {
    ig_device *device = ig_device_open(context, &remote.executor, index);
    assert_non_null(device);
    return device;
}

/* Only glibc can tell. Elsewhere the test is skipped. */
static inline size_t heap_bytes(void) {
#ifdef __GLIBC__
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#else
    skip();
    return 0;
#endif
}

static inline int open_context(void **state) {
    (void)state;
    memset(&remote, 0, sizeof remote);
    remote.executor = (ig_executor){.name = "remote",
                                    .target = ig_cpu_executor.target,
                                    .fit_target = ig_cpu_executor.fit_target,
                                    .open = remote_open,
                                    .close = ig_cpu_executor.close,
                                    .allocate = remote_allocate,
                                    .release = remote_release,
                                    .upload = remote_upload,
                                    .download = remote_download,
                                    .prepare = remote_prepare,
                                    .discard = remote_discard,
                                    .run = remote_run};
    remote.executor.target.traits.builds_indexes = false;
    ig_error_clear();
    context = ig_context_new();
    ig_set_jit(context, IG_JIT_OFF);
    cpu = ig_device_get(context, "cpu");
    return cpu == NULL;
}

/* Fails the test if the remote device's memory or programs leaked. */
static inline int close_context(void **state) {
    (void)state;
    remote.paused = false;
    ig_context_free(context);
    context = NULL;
    return remote.held != 0 || remote.programs != 0;
}

#define RUNTIME_TEST(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)

#define I32S(...) ((const int32_t[]){__VA_ARGS__})
#define VECTOR(device, ...)                                                                        \
    ig_from_data(device, IG_I32, IG_DIMS(IG_COUNT(int32_t, __VA_ARGS__)), I32S(__VA_ARGS__),       \
                 sizeof I32S(__VA_ARGS__))

#define assert_reads(tensor, ...)                                                                  \
    do {                                                                                           \
        int32_t got[IG_COUNT(int32_t, __VA_ARGS__)];                                               \
        assert_int_equal(ig_read(tensor, IG_I32, got, sizeof got), IG_OK);                         \
        assert_memory_equal(got, I32S(__VA_ARGS__), sizeof got);                                   \
    } while (0)

/* That the latest error has this status and mentions `text`. It is then cleared. */
#define assert_error(status, text)                                                                 \
    do {                                                                                           \
        assert_int_equal(ig_error_status(), status);                                               \
        if (!strstr(ig_error_message(), text))                                                     \
            fail_msg("\"%s\" is not in \"%s\"", text, ig_error_message());                         \
        ig_error_clear();                                                                          \
    } while (0)

#define assert_fails(call, status, text)                                                           \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        assert_error(status, text);                                                                \
    } while (0)

#define assert_refused(call, text)                                                                 \
    do {                                                                                           \
        assert_null(call);                                                                         \
        assert_error(IG_BAD_ARGUMENT, text);                                                       \
    } while (0)

static inline ig_status evaluate(ig_tensor *tensor) { return ig_eval(&tensor, 1); }

/* 0, 1, ... count - 1 as i32, evaluated, and with nothing else left in the scope. */
static inline ig_tensor *counting(ig_device *device, int64_t count) {
    ig_tensor *tensor = ig_arange(device, IG_I32, 0, count, 1);
    assert_int_equal(evaluate(tensor), IG_OK);
    return tensor;
}

static inline ig_stats stats(void) { return ig_context_stats(context); }

#endif
