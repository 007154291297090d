/* The planner's tuning constants. What stands for a cache is not here: see cost.h. */
#ifndef INGOT_FUSE_SCHEDULE_TUNING_H
#define INGOT_FUSE_SCHEDULE_TUNING_H

#include "fuse/schedule/scale.h"

/* Costs, in additions. */
enum {
    IG_SEQUENCE_COST = 4, /* an op that is a short sequence of instructions */
    IG_SLOW_COST = 16,    /* an op that has the trait IG_SLOW */
    IG_PHILOX_COST = 80,  /* ten rounds of eight ops */
    IG_STORE_COST = 8,    /* writing an element and reading it back, within the caches */
};

/* Costs, in a CPU's cycles. */
enum {
    IG_TASK_CYCLES = IG_SCALED(6000), /* several times what handing out a task costs */
    IG_MATMUL_CALL_CYCLES = 200,      /* of each matrix of a batch */
};

/* Bytes. A larger last level is shared by many cores, or by other guests of the same host. */
enum { IG_MOST_CACHED_FOOTPRINT = 36 << 20 };

/* Lengths of an axis, in elements. */
enum {
    IG_FEW_LANES = 8,   /* a shorter axis holds channels, which shuffles take apart */
    IG_SHORT_AXIS = 16, /* a shorter one does not pay for a loop of its own */
};

#endif
