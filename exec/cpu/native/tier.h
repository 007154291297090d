/* The native tier: kernels that have used enough interpreter time are compiled in the background
 * and swapped in. No call here fails; a kernel that cannot be compiled stays interpreted. */
#ifndef INGOT_EXEC_CPU_NATIVE_TIER_H
#define INGOT_EXEC_CPU_NATIVE_TIER_H

#include "exec/cpu/bytecode.h"
#include "exec/executor.h"

typedef struct ig_tier ig_tier;

/* A way to run a kernel: as a nest, as compiled tiles, or interpreted. */
typedef struct ig_contender {
    const ig_bytecode *bytecode;
    struct ig_code *code; /* NULL for the interpreter */
    int64_t best_time;    /* 0 until it has run */
} ig_contender;

/* A kernel's way from the interpreter to the fastest of its forms. */
typedef struct ig_promotion {
    const ig_bytecode *interpreted, *next;
    enum { IG_COLD, IG_BUILDING, IG_RACING, IG_RESTING, IG_SETTLED } state;
    unsigned family; /* the same for kernels that differ only in their numbers */
    float cycles, spent;
    int contender_count, turn, races, rest;
    ig_contender contenders[3];
    ig_arena arena;
} ig_promotion;

/* NULL if memory runs out. It starts no thread and looks for no compiler until a kernel is hot. */
ig_tier *ig_tier_new(ig_host *host);
/* Stops the compiler if it is running. Every promotion has been ended. */
void ig_tier_free(ig_tier *tier);

void ig_promotion_begin(ig_promotion *promotion, const ig_bytecode *interpreted);
void ig_promotion_end(ig_tier *tier, ig_promotion *promotion);

/* Counts one more run of the kernel, and sets `next` to the form for it. This may be called beside
 * the two above, but not beside itself. */
void ig_promote(ig_tier *tier, ig_promotion *promotion);

/* Reports the time of a run while the state is IG_RACING. The forms take turns, since what a
 * compiler will vectorise cannot be foreseen, and the rest is many times slower than
 * interpreting. */
void ig_promotion_report(ig_promotion *promotion, int64_t nanoseconds);

/* Writes the C that the kernel would be compiled from, if any. False if memory runs out. */
bool ig_print_promoted(const ig_bytecode *interpreted, int threads, FILE *stream);

#endif
