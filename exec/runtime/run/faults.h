/* Finds the results that a run's faults reach, and says what was wrong with the data. */
#ifndef INGOT_EXEC_RUNTIME_RUN_FAULTS_H
#define INGOT_EXEC_RUNTIME_RUN_FAULTS_H

#include "exec/runtime/device/fault.h"
#include "fuse/plan.h"

typedef struct ig_faulted_run {
    const ig_plan *plan;
    const ig_flag *flags;
    ig_contents *const *sources, *const *results;
    ig_tensor *const *nodes; /* of each entry */
    /* Of each entry, as they were when the read began: the context's thread may since have named a
     * node. NULL on that thread, where the nodes' own are read. */
    ig_label *const *labels;
    int *origins; /* room for each entry */
} ig_faulted_run;

/* Faults exactly the results that are computed from a failed check or a faulted source. */
__attribute__((cold)) void ig_propagate_faults(const ig_faulted_run *run);

#endif
