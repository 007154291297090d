/* What the programs share. Each is started as `PROGRAM DATA_DIR NAME`, opens the device that
 * INGOT_DEVICE names, and then answers the commands of serve.h. */
#ifndef INGOT_TESTS_BENCH_PROGRAMS_HARNESS_H
#define INGOT_TESTS_BENCH_PROGRAMS_HARNESS_H

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ingot.h>

#include "tests/bench/serve.h"
#include "tests/support/tool.h"

typedef ig_tensor *T;
typedef table workload(void);

static ig_context *context;
static ig_device *device;
static const char *data_dir;

static inline _Noreturn void unknown_workload(const char *name) {
    die(EXIT_USAGE, "no workload is named '%s'", name);
}

static inline void check(bool ok) {
    if (!ok) die(EXIT_FAILURE, "%s", ig_error_message());
}

static inline int64_t size(T x, int dim) { return ig_shape(x).values[dim]; }

static inline T stored(T x) {
    check(ig_eval(&x, 1) == IG_OK);
    return x;
}

/* Loads DATA_DIR/NAME.npy onto the device, with the name formatted as by printf. */
__attribute__((format(printf, 1, 2))) static inline T load(const char *format, ...) {
    char name[64], path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    snprintf(path, sizeof path, "%s/%s.npy", data_dir, name);
    return stored(ig_load_npy(device, path));
}

/* Opens the context and the device, and returns the workload's name. */
static inline const char *start(int argc, char **argv) {
    if (argc != 3) die(EXIT_USAGE, "usage: %s DATA_DIR NAME < COMMANDS", argv[0]);
    data_dir = argv[1];
    device = open_device(NULL, &context);
    return argv[2];
}

/* One call outside the timing, for its effect on the program's state. */
static inline void call_once(workload *record) {
    ig_scope scope = ig_scope_begin(context);
    table results = record();
    check(ig_eval(results.column, results.count) == IG_OK);
    ig_scope_end(scope);
}

static inline table record_workload(void *record) { return (*(workload **)record)(); }

/* Answers commands until the input ends, and returns the program's status. */
static inline int serve(workload *record) {
    serve_commands(context, device, record_workload, &record);
    ig_context_free(context);
    return EXIT_SUCCESS;
}

#endif
