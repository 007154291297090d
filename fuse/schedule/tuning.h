/* The planner's tuning constants, but for the GPU's, which are in grid.c. What stands for a cache
 * is derived from the target in cost.h. Ratios are against having no such rule, on one core of an
 * AMD EPYC with AVX2 and data that fits its caches. */
#ifndef INGOT_FUSE_SCHEDULE_TUNING_H
#define INGOT_FUSE_SCHEDULE_TUNING_H

#include "fuse/schedule/lanes.h"
#include "fuse/schedule/scale.h"

/* Costs, in additions. The addition of one vector is one instruction. */
enum {
    IG_SEQUENCE_COST = 4,                      /* an op that is a short sequence of instructions */
    IG_WHOLE_FOLD_COST = 4 * IG_SEQUENCE_COST, /* reducing a vector to one lane, by halves */
    IG_SLOW_COST = 16,                         /* an op that has the trait IG_SLOW */
    IG_PHILOX_COST = 80,                       /* ten rounds of eight ops */
    IG_STORE_COST = 8,     /* writing an element and reading it back, within the caches */
    IG_ROW_COST = 8,       /* starting or ending a loop over a row */
    IG_DISPATCH_COST = 40, /* interpreting one instruction, for a tile */
    IG_SHARED_AHEAD_COST = 6 * IG_STORE_COST, /* half of it pays for a store past the caches */
    IG_MOST_REPEATED = 64,                    /* the code that computing a value again may add */
    IG_PARTITION_COST = IG_SCALED(40000),     /* the two strips beside an interior */
    IG_PAYING_RUN = 4, /* the ops in a narrow lane that pay for converting to it */
};

/* Costs, in a CPU's cycles. */
enum {
    IG_TASK_CYCLES = IG_SCALED(6000),  /* several times what handing out a task costs */
    IG_PROBE_CYCLES = 8,               /* for one key, in a search index that is in the cache */
    IG_MATMUL_CALL_CYCLES = 200,       /* for each matrix of a batch */
    IG_LAUNCH_CYCLES = IG_SCALED(400), /* of a region's member, in each tile */
    /* Choosing a kernel's vectors takes about 10 us, and emitting 30 instructions 100 us. */
    IG_FINDING_CYCLES = 20 * 1000,
    IG_EMITTING_CYCLES = 4 * 1000, /* for each instruction */
};

/* Bytes in a short row. */
enum {
    IG_NETWORK_ROW_BYTES =
        32, /* under this, a network sorts dense rows: 2 to 25x quicker, emitted */
    IG_CROSSED_ROW_BYTES = 32, /* tiles lie across a sum's odd rows: 1.1 to 3.3x quicker */
};

/* Windows. */
enum {
    IG_MOST_TAPS = 10,   /* elements that are combined directly; for more, doubling is quicker */
    IG_WINDOW_BLOCK = 8, /* neighbours that share their terms, in half of AVX2's registers */
    IG_WINDOW_PASS_COST = 32768, /* in additions: planning and emitting a pass */
};

/* Sums of products. */
enum {
    IG_STREAMED_ROWS = 4,    /* up to this many, a computed operand is not stored for the library */
    IG_SEARCHED_VALUES = 24, /* under a product, for cats */
    IG_MOST_TERMS = 16,      /* products of one block that are added with no loop */
    IG_LEAST_REUSE = 8,      /* of each factor's elements, for the sum to be a matmul */
    IG_COLUMN_UNIT = 16,     /* of a product that goes by columns: a cache line of its sums */
};

/* Segments. */
enum {
    IG_FEWEST_CUT_ENTRIES = 128,  /* a shorter trace is planned in about 0.1 ms */
    IG_MOST_CUT_BYTES = 64 << 10, /* that one cut stores: they stay in L2, with no region */
    IG_CUT_VALUE_BYTES = 64,      /* what storing one more value counts for */
    IG_WORK_PER_CUT_BYTE = 8,     /* products that must follow, to hide the store */
};

/* Groups. */
enum {
    IG_MOST_OPS = 384, /* in a kernel: keeps a GPU's compiler to a few hundred milliseconds */
    /* A cut stores every live value, so on a CPU a kernel with many goes on for longer. They also
     * hide each other's latency, where one chain needs room for several vectors in a step. */
    IG_MANY_LIVE_VALUES = 12,
    IG_MOST_WIDE_OPS = 4096,
    IG_MOST_REDUCTIONS = 16,  /* in a kernel */
    IG_JOINING_ROOM = 8,      /* ops that a group must still have room for, to be joined */
    IG_MOST_LIVE_INPUTS = 8,  /* temporaries for one kernel; one store more per 8 costs little */
    IG_LONG_LIVED_WEIGHT = 3, /* temporaries that a shared one counts for */
    IG_COLUMN_BLOCK = 32,     /* rows that lie across memory and are revisited together */
    /* How far back a group to join, or an equal use, is looked for: planning stays linear. */
    IG_RECENT_GROUPS = 8,
    IG_RECENT_USES = 64,
};

/* Tiles, in points. */
enum {
    IG_FEWEST_LANES = 256,       /* below this, dispatch costs more than missing L1 */
    IG_FLOAT_SUM_LANES = 2048,   /* a tile is summed plainly, so this also bounds the error */
    IG_IN_PLACE_LANES = 1 << 17, /* where no register is needed: 1.1x quicker than L1's worth */
    IG_LONG_ROW = 768,           /* pays for a tile of its own: up to 1.35x quicker than a copy */
    IG_GATHERED_WIDTH = 64,      /* of a tile that gathers across rows: 4x quicker in a rotation */
    IG_CALL_POINTS = 8192,       /* pay for a call of emitted code of their own */
};

/* Tasks. */
enum {
    IG_TASKS_PER_THREAD = 32,     /* enough to even out the threads' finishing times */
    IG_PARTS_PER_THREAD = 4,      /* fewer, where each has totals to merge or halos */
    IG_OVERHEAD_SHARE = 16,       /* a region's tiles grow until they add this part of its time */
    IG_NARROWEST_COLUMNS = 128,   /* of a thread: it shares no cache lines, and streams its rows */
    IG_SHORTEST_SCATTERED = 1536, /* bytes of a scattered row for each thread */
    IG_MOST_SHARES = 8,           /* of a scatter's target: every thread reads all the indices */
    IG_UPDATES_PER_PART = 4,      /* of a bin, in a sum of floats that may have only one thread */
    IG_UPDATES_PER_REPLICA = 16,  /* of a bin: pay for clearing and merging one more copy */
};

/* Memory. */
enum {
    IG_MOST_CACHED_FOOTPRINT = 36 << 20, /* bytes; a larger cache serves many cores, or guests */
    IG_TRANSPOSED_BYTES = 256,           /* read at a time from each row of a transposed operand */
    IG_PREFETCHED_BYTES = 16 << 10,      /* ahead of a slow loop: 1.5 to 2.3x quicker, on Zen 5 */
    IG_MOST_STREAMS = 16,                /* rows, far apart, that prefetchers follow at once */
    IG_ROWS_FROM_MEMORY = 2, /* that a sum goes down at once: 1.5x quicker than 4 or 8, on Zen 5 */
};

/* One step of emitted code. */
enum {
    IG_LONGEST_STRIDE =
        512,             /* bytes; a longer one changes with a tensor's size, so is not built in */
    IG_MOST_VECTORS = 8, /* of one value */
    IG_LARGEST_STEP = 1100, /* instructions; half of what the smallest decoded-op cache holds */
    IG_LEAST_GAIN = 4,      /* percent that a longer step must gain, as it takes longer to emit */
};

#endif
