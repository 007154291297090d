/* The emitter's input: a kernel, or the part of one that lies between two of the interpreter's
 * loops, over the block of points that one call covers. */
#ifndef INGOT_EXEC_CPU_EMITTER_FRAGMENT_H
#define INGOT_EXEC_CPU_EMITTER_FRAGMENT_H

#include "exec/cpu/emitter/workspace.h"
#include "fuse/kernel.h"

typedef struct ig_fragment {
    /* Its sizes are the most that a call covers. Only the instructions that its stages list count.
     * Accesses with the same `buffer` are in the same memory, and a CHECK has one, for its flag. */
    ig_kernel kernel;
    const bool *streams; /* by access: whether its stores should be non-temporal */
    unsigned cut_axes;   /* on which a call may cover less */
    unsigned loose_axes; /* on which strides may change from call to call */
    bool overwrites;     /* it may store where it has loaded */
    bool merges;         /* its last stage combines each row's total with one in memory */
} ig_fragment;

/* Whether the instruction's op can be emitted for its dtypes, given a schedule that suits it. Sums
 * and products of floats cannot: their roundings must follow the interpreter's order. */
bool ig_can_emit(const ig_instruction_set *set, const ig_kernel *kernel,
                 const ig_instruction *instruction);

#endif
