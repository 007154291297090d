/* Whether strided elements share memory. In general that is a knapsack problem, so the search is
 * bounded. It takes a few steps if each stride clears all that the smaller ones reach. */
#ifndef INGOT_EXEC_RUNTIME_RUN_OVERLAP_H
#define INGOT_EXEC_RUNTIME_RUN_OVERLAP_H

#include <stdint.h>

#include "ingot/types.h"

/* Host elements, which span at most 2^40 of their width. The strides count elements. */
typedef struct ig_host_elements {
    char *lowest;
    size_t bytes; /* from there to the end of the highest; 0 if there are none */
    int width, rank;
    int64_t sizes[IG_MAX_RANK], strides[IG_MAX_RANK];
} ig_host_elements;

typedef enum ig_overlap { IG_APART, IG_OVERLAPPING, IG_UNDECIDED } ig_overlap;

static inline bool ig_spans_meet(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
    return a_bytes && b_bytes && (uintptr_t)a < (uintptr_t)b + b_bytes &&
           (uintptr_t)b < (uintptr_t)a + a_bytes;
}

ig_overlap ig_overlap_within(const ig_host_elements *a);
ig_overlap ig_overlap_between(const ig_host_elements *a, const ig_host_elements *b);

#endif
