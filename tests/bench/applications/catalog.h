/* Steps of real programs, each with a hand-written loop. Recording one may evaluate it. */
#ifndef INGOT_TESTS_BENCH_APPLICATIONS_CATALOG_H
#define INGOT_TESTS_BENCH_APPLICATIONS_CATALOG_H

#include "tests/bench/workloads.h"

/* NULL past the last. `field`, unless it is NULL, gets the name of the application's file. */
const workload *application_at(size_t index, const char **field);

/* An application with its inputs, ready for either side to run. */
typedef struct contest {
    const workload *load;
    ig_tensor *inputs[MAX_INPUTS];
    loop_operands operands;
} contest;

/* Runs both sides once, and returns whether they agree: integers exactly, and floats to within
 * 1e-4 of the largest. The inputs belong to the open scope. Exits if Ingot fails. */
bool open_contest(contest *self, const workload *load, int size, ig_device *device);
void close_contest(contest *self);

#endif
