/* The clock, and the times of repeated calls. */
#ifndef INGOT_TESTS_BENCH_SAMPLES_H
#define INGOT_TESTS_BENCH_SAMPLES_H

#include <stddef.h>
#include <stdint.h>

int64_t nanoseconds(void);
double seconds_since(int64_t start);

typedef struct samples {
    double *values, sum;
    size_t count, capacity;
} samples;

void add_sample(samples *all, double value);

/* Frees the samples too. */
double take_median(samples *all);

#endif
