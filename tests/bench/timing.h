/* The measurements of build/bench, by the rules of README.md. Each prints JSON lines, and returns
 * false if one of them reports an error. */
#ifndef INGOT_TESTS_BENCH_TIMING_H
#define INGOT_TESTS_BENCH_TIMING_H

#include "tests/bench/serve.h"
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

/* Work that is not one exact result. `record` is called within a scope. */
typedef struct task {
    char name[64];
    void (*prepare)(struct task *self, ig_device *device);
    table (*record)(struct task *self, ig_context *context);
} task;

typedef bool task_action(task *work, const timing_options *options);

task_action time_task;

/* Acts on each float workload whose name contains `filter`. */
bool for_floats(const char *filter, task_action *act, const timing_options *options);

/* In place of a measurement, these answer the commands of serve.h until the input ends. */
bool serve_workload(const workload *load, int size, const timing_options *options);
task_action serve_task;

#endif
