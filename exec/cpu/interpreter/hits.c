#include "exec/cpu/interpreter/hits.h"

#include <string.h>

#include "graph/core/sizes.h"

static int64_t capacity_for(ig_hit_bounds bounds) { return 2 * bounds.places; }

int64_t ig_hits_bytes(ig_hit_bounds bounds) {
    int64_t carried = ig_lesser(bounds.places, bounds.updates / IG_PLAIN_TERMS);
    return (int64_t)sizeof(ig_hits) + capacity_for(bounds) * (int64_t)sizeof(ig_hit_count) +
           carried * bounds.width * (int64_t)sizeof(double);
}

void ig_clear_hits(ig_hits *hits, ig_hit_bounds bounds) {
    ig_hit_count *entries = (ig_hit_count *)(hits + 1);
    int64_t capacity = capacity_for(bounds);
    memset(entries, 0, (size_t)capacity * sizeof *entries);
    *hits = (ig_hits){entries, capacity, (double *)(entries + capacity), 0};
}

double *ig_totals_of(ig_hits *hits, ig_hit_count *entry, int64_t width) {
    if (entry->count == IG_PLAIN_TERMS) {
        entry->count += 1 + hits->total_count;
        for (int64_t c = 0; c < width; c++) hits->totals[hits->total_count++] = entry->place[c];
    }
    return hits->totals + (entry->count - IG_PLAIN_TERMS - 1);
}
