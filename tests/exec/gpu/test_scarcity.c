/* Fails each allocation of opening a GPU, writing its kernels and compiling one, in turn. The
 * linker wraps the allocator for Ingot alone, since drivers do not survive this. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "tests/support/tool.h"

static atomic_long countdown; /* the allocation that brings this to 0 fails */

static bool fails(void) { return atomic_fetch_sub(&countdown, 1) == 1; }

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*)
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_malloc(size_t size) { return fails() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}
void *__wrap_realloc(void *memory, size_t size) {
    return fails() ? NULL : __real_realloc(memory, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

static bool write_and_read(ig_context *context, FILE *stream) {
    ig_device *device = ig_device_get(context, "opencl");
    ig_tensor *x = ig_arange(device, IG_I32, 0, 1 << 16, 1);
    ig_tensor *square = ig_reshape(ig_cumsum(x, 0, IG_I32), IG_DIMS(256, 256));
    ig_tensor *many = ig_sum(ig_sort(ig_matmul(square, square, IG_I32), 1, IG_ASCENDING), IG_I64);
    int32_t highest = 0;
    if (ig_write_kernels(&many, 1, stream) != IG_OK ||
        ig_read(ig_max(ig_slice_dim(x, 0, 0, 10, 1)), IG_I32, &highest, sizeof highest) != IG_OK)
        return false;
    assert_int_equal(highest, 9);
    return true;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    FILE *nowhere = fopen("/dev/null", "w");
    long turn = 0, refusals = 0;
    for (bool reached = true; reached;) {
        ig_context *context = NULL;
        open_device("cpu", &context);
        countdown = ++turn;
        bool done = write_and_read(context, nowhere);
        reached = atomic_exchange(&countdown, 0) <= 0;
        if (!done) {
            refusals++;
            assert_int_equal(ig_error_status(), IG_NO_MEMORY);
            assert_true(write_and_read(context, nowhere));
        }
        ig_context_free(context);
    }
    assert_in_range(refusals, 30, turn);
    fclose(nowhere);
}

int main(void) {
    ig_context *keeper = NULL; /* keeps the driver loaded, and skips the suite if there is none */
    open_device("opencl", &keeper);
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ig_context_free(keeper);
    return failed;
}
