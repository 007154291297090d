/* The native tier: kernels that have used enough interpreter time are compiled in the background
 * and swapped in. No call here fails; a kernel that cannot be compiled stays interpreted. */
#ifndef INGOT_EXEC_CPU_NATIVE_TIER_H
#define INGOT_EXEC_CPU_NATIVE_TIER_H

#include "exec/cpu/bytecode.h"
#include "exec/executor.h"

typedef struct ig_tier ig_tier;

/* A kernel's way from the interpreter to compiled code. */
typedef struct ig_promotion {
    const ig_bytecode *interpreted;
    ig_bytecode *compiled; /* usable once `is_ready` */
    bool is_ready, is_settled;
    unsigned family; /* the same for kernels that differ only in their numbers */
    float cycles, spent;
    int trials; /* the runs still to be timed, taking turns, before the faster form stays */
    int64_t best_times[2]; /* by whether it was compiled */
    ig_arena arena;
    struct ig_code *code;
} ig_promotion;

/* NULL if memory runs out. It starts no thread and looks for no compiler until a kernel is hot. */
ig_tier *ig_tier_new(ig_host *host);
/* Stops the compiler if it is running. Every promotion has been ended. */
void ig_tier_free(ig_tier *tier);

void ig_promotion_begin(ig_promotion *promotion, const ig_bytecode *interpreted);
void ig_promotion_end(ig_tier *tier, ig_promotion *promotion);

/* Counts one more run of the kernel, and returns the bytecode for it. This may be called beside the
 * two above, but not beside itself. */
const ig_bytecode *ig_promote(ig_tier *tier, ig_promotion *promotion);

/* Reports the time of a run while there are `trials`. A compiler that fails to vectorise a loop
 * makes code many times slower than the interpreter's. */
void ig_promotion_report(ig_promotion *promotion, const ig_bytecode *bytecode, int64_t nanoseconds);

/* Writes the C that the kernel would be compiled from, if any. False if memory runs out. */
bool ig_print_promoted(const ig_bytecode *interpreted, int threads, FILE *stream);

#endif
