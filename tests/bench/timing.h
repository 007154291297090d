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

#endif
