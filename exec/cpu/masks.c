#include "exec/cpu/masks.h"

#include "fuse/schedule/scale.h"
#include "graph/core/sizes.h"

enum { LEAST_STRIPE = IG_SCALED(128 << 10) }; /* bools; a few microseconds of listing */

static int64_t stripe_start(const ig_mask_count *self, int64_t stripe) {
    return self->count * stripe / self->stripes;
}

static void count_stripe(void *argument, int64_t stripe, int thread) {
    (void)thread;
    ig_mask_count *self = argument;
    int64_t start = stripe_start(self, stripe);
    self->before[stripe + 1] =
        self->loops->count(self->mask + start, stripe_start(self, stripe + 1) - start);
}

int64_t ig_count_mask(ig_mask_count *counted, ig_pool *pool) {
    counted->stripes = ig_larger(ig_lesser(counted->count / LEAST_STRIPE, IG_MASK_STRIPES), 1);
    ig_pool_run(pool, counted->stripes, count_stripe, counted);
    counted->before[0] = 0;
    for (int64_t stripe = 0; stripe < counted->stripes; stripe++)
        counted->before[stripe + 1] += counted->before[stripe];
    return counted->before[counted->stripes];
}

static void list_stripe(void *argument, int64_t stripe, int thread) {
    (void)thread;
    const ig_mask_count *self = argument;
    self->loops->list(self->mask, stripe_start(self, stripe), stripe_start(self, stripe + 1),
                      self->before[stripe + 1] - self->before[stripe],
                      self->places + self->before[stripe]);
}

void ig_list_mask(ig_mask_count *counted, uint32_t *places, ig_pool *pool) {
    counted->places = places;
    ig_pool_run(pool, counted->stripes, list_stripe, counted);
}
