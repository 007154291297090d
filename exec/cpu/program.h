/* A plan as the CPU runs it. */
#ifndef INGOT_EXEC_CPU_PROGRAM_H
#define INGOT_EXEC_CPU_PROGRAM_H

#include "exec/cpu/library/library.h"
#include "exec/cpu/tier.h"

typedef struct ig_cpu_program {
    ig_arena arena;
    const ig_plan *plan;
    ig_loops loops;
    const ig_sorter *sorter;
    const ig_multiplier *multiplier;
    void **buffers; /* their memory in this run; NULL for an intermediate */
    int kernel_count;
    ig_promotion *kernels;             /* one for each partition of each step */
    int *first_kernels;                /* by step, and one more */
    float cycles;                      /* of interpreting them all */
    struct ig_region_memory **regions; /* by step: of the region that it begins, or NULL */
    size_t scratch_bytes;              /* of the workspace; the room for packing follows */
    int packing_count;
    ig_packed_form *packings;
    int *packing_numbers; /* by step, counting from 1; 0 for none */
    void *const *kept;    /* in this run: for each packing, an ig_packed or NULL */
} ig_cpu_program;

#endif
