/* Keeps a scatter that adds f32 from drifting. It counts the hits on each place, and carries a
 * place that has had IG_PLAIN_TERMS of them in f64 from then on. A place is an element, or a run of
 * them that is always updated whole. Time and memory follow the updates, however large the target.
 */
#ifndef INGOT_EXEC_CPU_INTERPRETER_HITS_H
#define INGOT_EXEC_CPU_INTERPRETER_HITS_H

#include "fuse/kernel.h"

typedef struct ig_hit_count {
    const float *place; /* NULL in a free entry */
    int64_t count;      /* past IG_PLAIN_TERMS, that plus 1 plus where its totals start */
} ig_hit_count;

/* A hash table with linear probing, followed in memory by its entries and totals. */
typedef struct ig_hits {
    ig_hit_count *entries;
    int64_t capacity;
    double *totals;
    int64_t total_count;
} ig_hits;

/* The most that one table must hold. */
typedef struct ig_hit_bounds {
    int64_t places, updates, width;
} ig_hit_bounds;

int64_t ig_hits_bytes(ig_hit_bounds bounds);

/* Makes an empty table in that many bytes. */
void ig_clear_hits(ig_hits *hits, ig_hit_bounds bounds);

/* Where the search for a place starts: Fibonacci hashing, scaled to the capacity. */
static inline ig_hit_count *ig_first_entry(const ig_hits *hits, const float *place) {
    uint64_t hash = (uint64_t)(uintptr_t)place * 0x9E3779B97F4A7C15U;
    return hits->entries + (int64_t)((ig_wide)hash * hits->capacity >> 64);
}

/* The totals of a place that has had its plain terms. The first call makes them. */
double *ig_totals_of(ig_hits *hits, ig_hit_count *entry, int64_t width);

/* Counts a hit. Returns the place's totals, which the caller adds to and rounds into the place, or
 * NULL while it may add to the place itself. */
static inline double *ig_count_hit(ig_hits *hits, const float *place, int64_t width) {
    ig_hit_count *entry = ig_first_entry(hits, place);
    while (entry->place && entry->place != place)
        if (++entry == hits->entries + hits->capacity) entry = hits->entries;
    if (entry->count >= IG_PLAIN_TERMS) return ig_totals_of(hits, entry, width);
    *entry = (ig_hit_count){place, entry->count + 1};
    return NULL;
}

#endif
