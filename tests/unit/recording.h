/* What the suites of the recording layer share: a fresh context for each test. */
#ifndef INGOT_TESTS_UNIT_RECORDING_H
#define INGOT_TESTS_UNIT_RECORDING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ingot.h>

static ig_context *context;
static ig_device *device;

static int open_context(void **state) {
    (void)state;
    ig_error_clear();
    context = ig_context_new();
    device = ig_device_get(context, "reference");
    return device ? 0 : -1;
}

static int free_context(void **state) {
    (void)state;
    ig_context_free(context);
    return 0;
}

#define RECORDING_TEST(test) cmocka_unit_test_setup_teardown(test, open_context, free_context)

#endif
