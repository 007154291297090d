/* The emitter's input: a kernel, or the part of one that lies between two of the interpreter's
 * loops, over the block of points that one call covers. */
#ifndef INGOT_EXEC_CPU_EMITTER_FRAGMENT_H
#define INGOT_EXEC_CPU_EMITTER_FRAGMENT_H

#include "exec/cpu/emitter/workspace.h"
#include "fuse/kernel.h"

/* How an access should treat the caches. */
typedef struct ig_hint {
    bool streams;  /* a store is non-temporal */
    int64_t ahead; /* unless 0, a load prefetches what lies this many elements on */
} ig_hint;

typedef struct ig_fragment {
    /* Its sizes are the most that a call covers. Only the instructions that its stages list count.
     * Accesses with the same `buffer` are in the same memory. A CHECK has one for its flag, and an
     * ARG_REDUCE one whose position is the place in the row. */
    ig_kernel kernel;
    const ig_hint *hints; /* by access */
    unsigned cut_axes;    /* on which a call may cover less */
    unsigned loose_axes;  /* on which strides may change from call to call */
    bool overwrites;      /* it may store where it has loaded */
    bool merges;          /* its last stage combines each row's total with one in memory */
} ig_fragment;

/* Whether the instruction's op can be emitted for its dtypes, given a schedule that suits it. Sums
 * and products of floats cannot: their roundings must follow the interpreter's order. */
bool ig_can_emit(const ig_instruction_set *set, const ig_kernel *kernel,
                 const ig_instruction *instruction);

#endif
