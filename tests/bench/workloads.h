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

/* What a hand-written loop works on. `out` and `spare` each have room for the result, and for this
 * many more bytes for each nominal element. */
enum { SPARE_BYTES_PER_ELEMENT = 16 };
typedef struct loop_operands {
    int size;
    const void *in[MAX_INPUTS];
    ig_dims shapes[MAX_INPUTS];
    void *out, *spare;
} loop_operands;

typedef struct workload {
    const char *name;
    ig_tensor *(*record)(ig_tensor *const *inputs);
    workload_input inputs[MAX_INPUTS];
    /* Only applications have these. The first, if any, turns the noise into likelier inputs before
     * the clock starts. The loop returns its result's size in bytes. */
    void (*prepare)(ig_tensor **inputs);
    size_t (*loop)(const loop_operands *on);
} workload;

extern const workload workloads[]; /* recording one runs nothing */
extern const size_t workload_count;

/* Reads the option --sizes, and returns how many it lists. */
size_t parse_sizes(char *list, int *sizes, size_t capacity);

/* The workload or application of that name, or NULL. */
const workload *find_workload(const char *name);

/* Makes the inputs, and waits until they are on the device. */
ig_status make_inputs(const workload *load, int size, ig_device *device,
                      ig_tensor *inputs[MAX_INPUTS]);

#endif
