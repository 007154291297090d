/* A fresh context and device for each test: the reference, or each device that is present. */
#ifndef INGOT_TESTS_SUPPORT_DEVICES_H
#define INGOT_TESTS_SUPPORT_DEVICES_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <ingot.h>

#include "tests/support/tool.h"

static const char *device_name = "reference";
static ig_context *context;
static ig_device *device;

static inline int open_context(void **state) {
    (void)state;
    ig_error_clear();
    context = ig_context_new();
    device = ig_device_get(context, device_name);
    return device ? 0 : -1;
}

static inline int free_context(void **state) {
    (void)state;
    ig_context_free(context);
    return 0;
}

#define DEVICE_TEST(test) cmocka_unit_test_setup_teardown(test, open_context, free_context)

/* Calls `run` with `device_name` set to each device in turn, or to $INGOT_DEVICE alone, and
 * returns the exit status. */
static inline int on_every_device(int (*run)(void)) {
    static ig_device_info devices[16];
    const char *only = getenv("INGOT_DEVICE");
    if (only && *only) {
        device_name = only;
        bool present = open_context(NULL) == 0;
        free_context(NULL);
        return present ? run() != 0 : EXIT_ABSENT;
    }
    size_t count = ig_device_list(devices, COUNT_OF(devices));
    int failures = 0;
    for (size_t i = 0; i < count && i < COUNT_OF(devices); i++) {
        device_name = devices[i].name;
        print_message("On %s:\n", device_name);
        failures += run();
    }
    return failures != 0;
}

static inline const void *data_of(ig_tensor *x) {
    const void *data = ig_data(x, ig_dtype_of(x), NULL);
    if (!data) fail_msg("%s", ig_error_message());
    return data;
}

static inline const double *reals_of(ig_tensor *x) {
    return data_of(ig_dtype_of(x) == IG_F64 ? x : ig_cast(x, IG_F64));
}

#endif
