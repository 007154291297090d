/* The measurements of build/bench, by the rules of README.md. Each prints JSON lines, and returns
 * false if one of them reports an error. */
#ifndef INGOT_TESTS_BENCH_TIMING_H
#define INGOT_TESTS_BENCH_TIMING_H

#include "tests/bench/workloads.h"

typedef struct timing_options {
    const char *device;
    double seconds; /* spent on each figure */
    double warm_up; /* the seconds for which no kernel may have been compiled, before timing */
    bool captured;  /* call a captured function, in place of recording anew */
} timing_options;

bool time_workload(const workload *load, int size, const timing_options *options);

/* For chains of several lengths: the cost of recording an op and of freeing it unevaluated, and the
 * time to record, evaluate and free the whole chain once. */
bool time_chains(const timing_options *options);

/* Work that is not one exact result. `run` records, evaluates and frees it. The first run is given
 * a `norm` of 0, to which it adds a measure of its results; the others are given NULL. */
typedef struct task {
    char name[64];
    void (*prepare)(struct task *self, ig_device *device);
    ig_status (*run)(struct task *self, ig_context *context, double *norm);
} task;

bool time_task(task *work, const timing_options *options);

/* The float workloads whose names contain `filter`. */
bool time_floats(const char *filter, const timing_options *options);

#endif
