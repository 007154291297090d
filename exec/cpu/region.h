/* Runs a region (fuse/region.h): each thread takes tiles, and slides its windows along them. */
#ifndef INGOT_EXEC_CPU_REGION_H
#define INGOT_EXEC_CPU_REGION_H

#include "exec/cpu/program.h"

/* How a region uses the workspace: a part for each thread, and after the scratch memory its packed
 * matrices. */
typedef struct ig_region_memory {
    int threads;
    int64_t packed[IG_MAX_MEMBERS + 1];   /* by member, where its packed operand starts */
    int64_t windows, frame, thread_bytes; /* the first two are offsets in a thread's part */
    size_t bytes;                         /* of the threads' parts */
} ig_region_memory;

/* For the region that begins at step `first`, whose kernels have been assembled. */
ig_region_memory ig_lay_out_region(const ig_cpu_program *program, int first);

/* The scratch memory that its kernels need to run as emitted code; 0 if none does. */
size_t ig_region_scratch_bytes(const ig_cpu_program *program, int first);

/* Without that `emitted` memory, its kernels are interpreted. Unless `spent` is NULL, the
 * nanoseconds that all threads spend in each member are added to it. */
void ig_run_region(const ig_cpu_program *program, int first, ig_flag *faults, ig_scratch workspace,
                   ig_scratch emitted, ig_pool *pool, int64_t *spent);

#endif
