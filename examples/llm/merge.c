#include "merge.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>

/* A tournament of the pairs, each at the byte where it starts. Node 1 is the root, the children of
 * node n are 2n and 2n + 1, and the leaves start at `leaves`. */
typedef struct tournament {
    size_t leaves;
    float *costs; /* the least below each node */
} tournament;

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) err(1, "cannot allocate %zu items", count);
    return memory;
}

static void set_cost(tournament *pairs, size_t start, float cost) {
    float *costs = pairs->costs;
    costs[pairs->leaves + start] = cost;
    for (size_t node = (pairs->leaves + start) / 2; node > 0; node /= 2)
        costs[node] = fminf(costs[2 * node], costs[2 * node + 1]);
}

static size_t find_cheapest(const tournament *pairs) {
    size_t node = 1;
    while (node < pairs->leaves) node = 2 * node + (pairs->costs[2 * node] != pairs->costs[node]);
    return node - pairs->leaves;
}

static tournament tournament_new(size_t length) {
    tournament pairs = {1, NULL};
    while (pairs.leaves < length) pairs.leaves *= 2;
    pairs.costs = allocate(2 * pairs.leaves, sizeof *pairs.costs);
    for (size_t node = 0; node < 2 * pairs.leaves; node++) pairs.costs[node] = INFINITY;
    return pairs;
}

size_t *merge_symbols(const char *text, size_t length, pair_cost *cost, const void *user) {
    size_t *ends = allocate(length, sizeof *ends),
           *previous = allocate(length + 1, sizeof *previous);
    tournament pairs = tournament_new(length);
    for (size_t start = 0, end = 0; start < length; start = end) {
        while (++end < length && (text[end] & 0xC0) == 0x80) continue;
        ends[start] = end;
        previous[end] = start;
        if (start > 0)
            set_cost(&pairs, previous[start],
                     cost(user, text + previous[start], text + start, text + end));
    }
    while (pairs.costs[1] < INFINITY) {
        size_t start = find_cheapest(&pairs), middle = ends[start], end = ends[middle];
        ends[start] = end;
        previous[end] = start;
        set_cost(&pairs, middle, INFINITY);
        set_cost(&pairs, start,
                 end < length ? cost(user, text + start, text + end, text + ends[end]) : INFINITY);
        if (start > 0)
            set_cost(&pairs, previous[start],
                     cost(user, text + previous[start], text + start, text + end));
    }
    free(pairs.costs);
    free(previous);
    return ends;
}
