/* Runs the group_by example, named by the first argument, on columns that are made here. */
#include <setjmp.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ingot.h>

#include <cmocka.h>

enum { ROWS = 100003, STORES = 37 };

static char *example;

static int run_example(void) {
    char *arguments[] = {example, "store.npy", "quantity.npy", "price.npy", "totals.npy", NULL};
    pid_t child;
    int status;
    assert_int_equal(posix_spawn(&child, example, NULL, NULL, arguments, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static const void *column(ig_device *device, const char *path, ig_dtype dtype, int low, int high) {
    ig_tensor *values = ig_random_uniform(device, dtype, IG_DIMS(ROWS), low, high, (uint64_t)high);
    assert_int_equal(ig_save_npy(values, path), IG_OK);
    return ig_data(values, dtype, NULL);
}

static void totals_equal_a_plain_loop(void **state) {
    (void)state;
    ig_context *context = ig_context_new();
    ig_device *device = ig_device_get(context, "cpu");
    const uint16_t *store = column(device, "store.npy", IG_U16, 0, STORES);
    const uint8_t *quantity = column(device, "quantity.npy", IG_U8, 0, 30);
    const int32_t *price = column(device, "price.npy", IG_I32, -1000, INT32_MAX);
    int64_t expected[STORES] = {0}, found[STORES];
    for (int row = 0; row < ROWS; row++)
        if (quantity[row] >= 10) expected[store[row]] += (int64_t)quantity[row] * price[row];

    assert_int_equal(run_example(), 0);
    assert_int_equal(ig_read(ig_load_npy(device, "totals.npy"), IG_I64, found, sizeof found),
                     IG_OK);
    assert_memory_equal(found, expected, sizeof found);

    column(device, "store.npy", IG_I16, -1, STORES); /* no store has the number -1 */
    assert_int_equal(run_example(), 1);
    ig_context_free(context);
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    example = argv[1];
    const struct CMUnitTest tests[] = {cmocka_unit_test(totals_equal_a_plain_loop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
