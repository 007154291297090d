/* Fails each allocation of a program in turn, and the start of every thread. */
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "tests/support/runtime.h"

#if SANITIZED /* which brings its own allocator */
int main(void) { return SKIPPED; }
#else

static atomic_long countdown; /* the allocation that brings this to 0 fails */
static atomic_long live;
static atomic_bool no_threads;

/* These stand in for the C library's functions throughout this program. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-*)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

static bool fails(void) {
    if (atomic_fetch_sub(&countdown, 1) != 1) return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory) {
    live += memory != NULL;
    return memory;
}

void *malloc(size_t size) { return fails() ? NULL : counted(__libc_malloc(size)); }

void *calloc(size_t count, size_t size) {
    return fails() ? NULL : counted(__libc_calloc(count, size));
}

void *aligned_alloc(size_t alignment, size_t size) {
    return fails() ? NULL : counted(__libc_memalign(alignment, size));
}

void *realloc(void *memory, size_t size) {
    if (!memory) return malloc(size);
    return fails() ? NULL : __libc_realloc(memory, size);
}

void free(void *memory) {
    live -= memory != NULL;
    __libc_free(memory);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument) {
    int (*create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *) = NULL;
    *(void **)&create = dlsym(RTLD_NEXT, "pthread_create");
    return no_threads ? EAGAIN : create(thread, attributes, body, argument);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-*)

/* Only one allocation fails, so a step that runs out of memory must succeed when it is repeated. */
#define retried(succeeded)                                                                         \
    do {                                                                                           \
        if (succeeded) break;                                                                      \
        assert_int_equal(ig_error_status(), IG_NO_MEMORY);                                         \
        ig_error_clear();                                                                          \
        assert_true(succeeded);                                                                    \
    } while (0)

static void count_release(void *user) { ++*(int *)user; }

static void use_a_captured_function(ig_tensor *x) {
    ig_tensor *input = NULL;
    ig_tensor *outputs[2] = {0};
    ig_function *function = NULL;
    retried((input = outputs[0] = ig_placeholder(ig_device_of(x), IG_I32, IG_DIMS(3))));
    retried((outputs[1] = ig_add(input, ig_neg(x))));
    retried((function = ig_capture(&input, 1, outputs, 2)));
    retried(ig_call_all(function, (ig_tensor *[]){ig_add(x, x)}, 1, outputs, 2) == IG_OK);
    int32_t out[3] = {0};
    retried(ig_read(outputs[1], IG_I32, out, sizeof out) == IG_OK);
    assert_memory_equal(out, I32S(2, 5, 9), sizeof out);
    ig_tensor *variables[2] = {NULL, outputs[1]};
    for (int step = 0; step < 3; step++)
        retried(ig_call_assign(function, &variables[1], 1, variables, 2) == IG_OK);
    retried(ig_read(variables[1], IG_I32, out, sizeof out) == IG_OK);
    assert_memory_equal(out, I32S(-4, -10, -18), sizeof out);
    int32_t pairs[6] = {0};
    ig_destination planes[] = {{IG_I32, pairs, IG_DIMS(2)}, {IG_I32, pairs + 1, IG_DIMS(2)}};
    retried(ig_call_into(function, (ig_tensor *[]){ig_add(x, x)}, 1, planes, 2) == IG_OK);
    assert_memory_equal(pairs, I32S(4, 2, 10, 5, 18, 9), sizeof pairs);
}

static void exchange(ig_tensor *x, FILE *stream) {
    char path[] = "/tmp/ingot-scarcity-XXXXXX";
    close(mkstemp(path));
    ig_tensor *y = NULL;
    struct DLManagedTensorVersioned *lent = NULL;
    retried(ig_save_npy(x, path) == IG_OK);
    retried((y = ig_load_npy(ig_device_of(x), path)));
    retried(ig_print(y, stream) == IG_OK);
    retried((y = ig_map_npy(cpu, path)));
    retried((lent = ig_to_dlpack(y)));
    retried(ig_from_dlpack(context, lent));
    struct DLManagedTensor *unversioned = NULL;
    retried((unversioned = ig_to_dlpack_unversioned(y)));
    retried(ig_from_dlpack_unversioned(context, unversioned));
    unlink(path);
}

static void take_a_gradient(ig_tensor *whole) {
    ig_tensor *x = NULL;
    ig_tensor *results[2] = {0};
    ig_tensor *loss = NULL;
    float out[3] = {0};
    ig_set_checkpoint(context, IG_CHECKPOINT_RECOMPUTE);
    retried((x = ig_track(ig_cast(ig_cast(whole, IG_F16), IG_F32))));
    retried((loss = ig_prod(ig_cumsum(ig_abs(ig_unfold(x, 0, 2, 1)), 1, IG_F32), IG_F32)));
    retried(ig_data(loss, IG_F32, NULL));
    retried(ig_gradients(loss, (ig_tensor *[]){x, loss}, 2, results) == IG_OK);
    retried(ig_eval(results, 2) == IG_OK);
    retried(ig_read(results[0], IG_F32, out, sizeof out) == IG_OK);
    assert_memory_equal(out, ((float[]){630, 406, 70}), sizeof out);
}

static void run_equal_layers(FILE *stream) {
    ig_tensor *identity = NULL, *x = NULL;
    int32_t out[64] = {0};
    retried((x = ig_arange(cpu, IG_I32, 0, 64, 1)));
    retried((identity = ig_cast(ig_equal(x, ig_unsqueeze(x, 1)), IG_I32)));
    retried(evaluate(identity) == IG_OK);
    retried((x = ig_reshape(ig_arange(cpu, IG_I32, 0, 64, 1), IG_DIMS(1, 64))));
    for (int layer = 0; layer < 70; layer++) {
        ig_tensor *last = x;
        retried((x = ig_add_scalar(ig_matmul(last, identity, IG_I32), 1)));
    }
    retried(ig_write_kernels(&x, 1, stream) == IG_OK);
    retried(ig_read(x, IG_I32, out, sizeof out) == IG_OK);
    assert_int_equal(out[5], 75);
}

static bool profile_once(ig_tensor *x, FILE *stream) {
    int32_t out[3];
    ig_scope scope = ig_name_scope(ig_scope_begin(context), "outer/inner");
    ig_profile *profile = ig_profile_begin(context);
    ig_tensor *y = ig_to_device(ig_name(ig_abs(ig_neg(x)), "size"), cpu);
    bool is_written = profile && ig_future_wait(ig_read_async(y, IG_I32, out, sizeof out)) == IG_OK;
    for (ig_profile_view view = 0; is_written && view <= IG_PROFILE_TIMELINE; view++)
        is_written = ig_profile_write(profile, view, stream) == IG_OK;
    is_written = is_written && ig_error_status() == IG_OK;
    ig_profile_free(profile);
    ig_scope_end(scope);
    return is_written;
}

static void use_every_path(FILE *stream) {
    static const int32_t numbers[] = {3, 1, 2};
    int releases = 0;
    int32_t out[3] = {0};
    ig_device *device = NULL;
    ig_tensor *wrapped = NULL;
    ig_tensor *x = NULL;
    ig_tensor *y = NULL;
    retried((context = ig_context_new()));
    ig_set_jit(context, IG_JIT_OFF);
    retried((cpu = ig_device_get(context, "cpu")));
    retried((device = ig_device_open(context, &remote.executor, 0)));
    retried((wrapped = ig_wrap(device, IG_I32, IG_DIMS(3), IG_DIMS(-1), numbers + 2, count_release,
                               &releases)));
    retried((x = ig_cumsum(ig_sort(ig_add(wrapped, VECTOR(device, 1, 1, 1)), 0, IG_ASCENDING), 0,
                           IG_I32)));
    retried((y = ig_neg(ig_to_device(ig_div(x, x), cpu))));
    retried(ig_write_dot(&y, 1, IG_DOT_GRAPH, stream) == IG_OK);
    retried(ig_write_dot(&y, 1, IG_DOT_FUSED, stream) == IG_OK);
    retried(ig_future_wait(ig_read_async(y, IG_I32, out, sizeof out)) == IG_OK);
    assert_memory_equal(out, I32S(-1, -1, -1), sizeof out);
    retried(ig_read(ig_to_device(ig_neg(x), cpu), IG_I32, out, sizeof out) == IG_OK);
    assert_memory_equal(out, I32S(-2, -5, -9), sizeof out);
    retried(ig_data(x, IG_I32, NULL));
    retried(ig_write_profile((ig_tensor *[]){ig_abs(y)}, 1, stream) == IG_OK);
    retried(profile_once(x, stream));
    use_a_captured_function(x);
    exchange(x, stream);
    take_a_gradient(x);
    run_equal_layers(stream);
    retried(ig_write_kernels((ig_tensor *[]){ig_add(y, y)}, 1, stream) == IG_OK);
    assert_int_equal(close_context(NULL), 0);
    assert_int_equal(releases, 1);
}

static void each_allocation_may_fail(void **state) {
    FILE *nowhere = fopen("/dev/null", "w");
    close_context(state);
    use_every_path(nowhere); /* lets the C library make what it keeps for good */
    long before = live;
    long turn = 0;
    do {
        countdown = ++turn;
        use_every_path(nowhere);
        assert_int_equal(live, before);
    } while (atomic_exchange(&countdown, 0) <= 0);
    assert_in_range(turn, 50, 10000);
    fclose(nowhere);
}

static void reads_work_with_no_threads(void **state) {
    (void)state;
    enum { COUNT = 1 << 20 };
    int32_t out[2] = {0};
    no_threads = true;
    assert_int_equal(ig_set_threads(context, 4), IG_OK);
    ig_tensor *x = counting(cpu, COUNT);
    ig_tensor *back = ig_to_device(ig_max(ig_to_device(x, open_remote(0))), cpu);
    ig_future *polled = ig_read_async(back, IG_I32, &out[0], sizeof *out);
    ig_future *awaited = ig_read_async(ig_neg(back), IG_I32, &out[1], sizeof *out);
    assert_true(ig_future_ready(polled));
    assert_int_equal(ig_future_wait(awaited), IG_OK);
    assert_memory_equal(out, I32S(COUNT - 1, 1 - COUNT), sizeof out);
    no_threads = false;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNTIME_TEST(each_allocation_may_fail),
        RUNTIME_TEST(reads_work_with_no_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
