/* The workloads of workloads.py, stated with the same ops through the public API. */
#ifndef INGOT_TESTS_BENCH_WORKLOADS_H
#define INGOT_TESTS_BENCH_WORKLOADS_H

#include <ingot.h>

/* A size is the even power of two that `n`, the nominal element count, is. */
enum { MAX_INPUTS = 4, SMALLEST_SIZE = 12, LARGEST_SIZE = 28 };

typedef struct workload_input {
    ig_dtype dtype; /* IG_NO_DTYPE past the last input */
    ig_dims (*shape)(int size);
    uint64_t modulus;
} workload_input;

typedef struct workload {
    const char *name;
    ig_tensor *(*record)(ig_tensor *const *inputs); /* runs nothing */
    workload_input inputs[MAX_INPUTS];
} workload;

extern const workload workloads[];
extern const size_t workload_count;

/* Ten more, from applications.c, which the peers do not run. Recording one may evaluate it. */
extern const workload applications[];
extern const size_t application_count;

/* The workload or application of that name, or NULL. */
const workload *find_workload(const char *name);

/* Makes the inputs, and waits until they are on the device. */
ig_status make_inputs(const workload *load, int size, ig_device *device,
                      ig_tensor *inputs[MAX_INPUTS]);

#endif
