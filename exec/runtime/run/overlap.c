#include "exec/runtime/run/overlap.h"

#include "fuse/layout.h"

#include <stdlib.h>

enum { MOST_TERMS = 2 * IG_MAX_RANK + 1, MOST_TRIES = 1 << 16 /* about a millisecond */ };

/* Any multiple of `step`, from 0 to `most` times it. */
typedef struct term {
    int64_t step, most;
    int64_t reach, divisor; /* the largest sum of the terms after it, and what divides every sum */
} term;

typedef struct sum {
    int count, tries;
    term terms[MOST_TERMS]; /* the largest step first */
} sum;

/* Terms of one step become one. */
static void add_term(sum *self, int64_t step, int64_t most) {
    if (most == 0) return;
    int place = 0;
    while (place < self->count && self->terms[place].step > step) place++;
    if (place == self->count || self->terms[place].step != step) {
        for (int k = self->count++; k > place; k--) self->terms[k] = self->terms[k - 1];
        self->terms[place] = (term){.step = step};
    }
    self->terms[place].most += most;
}

static void summarise_tails(sum *self) {
    int64_t reach = 0, divisor = 0;
    for (int k = self->count - 1; k >= 0; k--) {
        term *own = &self->terms[k];
        own->reach = reach;
        own->divisor = divisor = ig_common_divisor(own->step, divisor);
        reach += own->step * own->most;
    }
}

/* Whether the terms from `first` on can add up to `total`. */
// NOLINTNEXTLINE(misc-no-recursion): once for each term
static ig_overlap find_total(sum *self, int first, int64_t total) {
    if (total <= 0 || first == self->count) return total ? IG_APART : IG_OVERLAPPING;
    const term *own = &self->terms[first];
    if (total % own->divisor) return IG_APART;
    int64_t times = total / own->step < own->most ? total / own->step : own->most;
    for (; times >= 0 && total - times * own->step <= own->reach; times--) {
        if (++self->tries > MOST_TRIES) return IG_UNDECIDED;
        ig_overlap found = find_total(self, first + 1, total - times * own->step);
        if (found != IG_APART) return found;
    }
    return IG_APART;
}

/* Two elements meet if one is ahead along some dimension, and the dimensions of smaller strides,
 * along which they may differ either way, make up for that. */
ig_overlap ig_overlap_within(const ig_host_elements *a) {
    sum self = {0};
    for (int dim = 0; a->bytes && dim < a->rank; dim++) {
        if (a->sizes[dim] == 1) continue;
        int before = self.count;
        add_term(&self, llabs(a->strides[dim]), 2 * (a->sizes[dim] - 1));
        if (a->strides[dim] == 0 || self.count == before) return IG_OVERLAPPING;
    }
    summarise_tails(&self);
    for (int k = 0; k < self.count; k++) {
        term *own = &self.terms[k];
        own->most = own->most / 2 - 1;
        ig_overlap found = find_total(&self, k, own->reach / 2 - own->step);
        if (found != IG_APART) return found;
    }
    return IG_APART;
}

static void add_bytes_of(sum *self, const ig_host_elements *a) {
    add_term(self, 1, a->width - 1);
    for (int dim = 0; dim < a->rank; dim++)
        add_term(self, llabs(a->strides[dim]) * a->width, a->sizes[dim] - 1);
}

/* A byte of a is counted up from its lowest, and one of b down from its highest. */
ig_overlap ig_overlap_between(const ig_host_elements *a, const ig_host_elements *b) {
    if (!ig_spans_meet(a->lowest, a->bytes, b->lowest, b->bytes)) return IG_APART;
    sum self = {0};
    add_bytes_of(&self, a);
    add_bytes_of(&self, b);
    summarise_tails(&self);
    return find_total(&self, 0,
                      (int64_t)((uintptr_t)b->lowest + b->bytes - 1 - (uintptr_t)a->lowest));
}
