/* For count_arm.py: runs each hand loop and then its workload on the same inputs, each between two
 * calls of `mark`, and prints the workload's name if their results are the same. */
#include <stdio.h>
#include <string.h>

#include "tests/bench/loops.h"
#include "tests/bench/workloads.h"
#include "tests/support/tool.h"

void *in[4], *out, *spare;

static __attribute__((noinline)) void mark(void) { __asm__ volatile("" ::: "memory"); }

/* The first read plans and emits, so the second is counted. Recording is not. */
static void run_both(const Loop *loop, int size, ig_device *device) {
    const workload *load = find_workload(loop->name);
    ig_tensor *inputs[MAX_INPUTS] = {0};
    if (make_inputs(load, size, device, inputs) != IG_OK) die(1, "%s has no inputs", loop->name);
    size_t bytes;
    for (int k = 0; k < MAX_INPUTS && inputs[k]; k++)
        in[k] = (void *)ig_data(inputs[k], ig_dtype_of(inputs[k]), &bytes);
    mark();
    size_t expected = loop->run((i64)1 << size, (i64)1 << size / 2);
    mark();
    ig_tensor *result = load->record(inputs);
    ig_eval(&result, 1);
    result = load->record(inputs);
    mark();
    ig_eval(&result, 1);
    mark();
    const void *got = ig_data(result, ig_dtype_of(result), &bytes);
    if (!got || bytes != expected || memcmp(got, out, bytes) != 0) die(1, "%s differs", loop->name);
    puts(loop->name);
}

int main(int argc, char **argv) {
    if (argc < 2) die(EXIT_USAGE, "usage: counted SIZE [WORKLOAD...]");
    int size = (int)option_number("SIZE", argv[1], SMALLEST_SIZE, LARGEST_SIZE);
    out = resize(NULL, (size_t)1 << size, sizeof(i32));
    spare = resize(NULL, (size_t)1 << size, sizeof(i32));
    ig_context *context;
    ig_device *device = open_device("cpu", &context);
    ig_set_threads(context, 1);
    ig_set_jit(context, IG_JIT_EAGER);
    for (const Loop *loop = loops; loop < loops + loop_count; loop++) {
        bool is_chosen = argc == 2;
        for (int k = 2; k < argc; k++) is_chosen |= !strcmp(argv[k], loop->name);
        ig_scope scope = ig_scope_begin(context);
        if (is_chosen) run_both(loop, size, device);
        ig_scope_end(scope);
    }
    ig_context_free(context);
}
