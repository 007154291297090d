#include "tests/bench/samples.h"

#include <stdlib.h>
#include <time.h>

#include "tests/support/tool.h"

int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

double seconds_since(int64_t start) { return (double)(nanoseconds() - start) * 1e-9; }

void add_sample(samples *all, double value) {
    if (all->count == all->capacity) {
        all->capacity = 2 * all->capacity + 1024;
        all->values = resize(all->values, all->capacity, sizeof *all->values);
    }
    all->values[all->count++] = value;
    all->sum += value;
}

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double take_median(samples *all) {
    if (all->count == 0) return 0;
    qsort(all->values, all->count, sizeof *all->values, ascending);
    double median = (all->values[(all->count - 1) / 2] + all->values[all->count / 2]) / 2;
    free(all->values);
    return median;
}
