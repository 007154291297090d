/* An executor's `count_true` and `list_true`, on the CPU's threads. */
#ifndef INGOT_EXEC_CPU_MASKS_H
#define INGOT_EXEC_CPU_MASKS_H

#include "exec/cpu/library/library.h"

enum { IG_MASK_STRIPES = 64 };

/* What the count leaves for the listing. The caller fills in the first three. */
typedef struct ig_mask_count {
    const ig_mask_loops *loops;
    const uint8_t *mask;
    int64_t count, stripes;
    int64_t before[IG_MASK_STRIPES + 1]; /* the trues ahead of each stripe */
    uint32_t *places;
} ig_mask_count;

int64_t ig_count_mask(ig_mask_count *counted, ig_pool *pool);
void ig_list_mask(ig_mask_count *counted, uint32_t *places, ig_pool *pool);

#endif
