/* All that the planner knows of a device. It is fixed while a context's settings are. */
#ifndef INGOT_FUSE_TARGET_H
#define INGOT_FUSE_TARGET_H

#include <stdbool.h>
#include <stdint.h>

#include "graph/core/traits.h"

/* In bytes. One core has the first two, and may share the last with others. */
typedef struct ig_caches {
    int64_t l1, l2, last_level;
} ig_caches;

typedef struct ig_gpu_target {
    int compute_units;     /* multiprocessors; 0 for a device that is no GPU */
    int64_t cache_bytes;   /* of the cache that they all share; 0 if it is not known */
    bool forward_progress; /* a block that has started goes on while others wait for it */
    bool wide_atomics;     /* of 64 bits */
    bool doubles;
} ig_gpu_target;

typedef struct ig_target {
    ig_device_traits traits; /* the same for all of an executor's devices */
    bool unfused;            /* plan no steps: the executor evaluates the trace itself */
    bool divides_in_floats;  /* converting and multiplying is quicker than a high product */
    bool widens_scatters;    /* many f32 updates are added quickest to an f64 copy of the target */
    bool dots_bytes;         /* a dot product weighs four neighbouring bytes, and not two i16 */
    int narrowest_lane;      /* bytes; arithmetic is never narrowed below this */
    int64_t longest_row;     /* points that a kernel may visit again; 0 if `caches` decide that */
    int64_t step_cost;       /* what starting a step costs, in additions of one element */

    /* These describe a CPU, and are 0 for other devices. They differ between machines, so the order
     * of float roundings must not depend on them. */
    int threads;
    int vector_bytes;
    ig_caches caches;

    ig_gpu_target gpu;
} ig_target;

static inline bool ig_is_cpu(const ig_target *target) {
    return target->threads && !target->gpu.compute_units;
}

#endif
